//! `catalog library list` and `view`.

use std::fmt::Write;

use super::libraries::{Libraries, Within, roots};
use crate::cli::context::Context;
use crate::cli::reply::{Reply, Status};
use crate::library::{Agent, Library, Stage, Verdicts, first_holding};
use crate::model::{Error, Result};
use crate::report::style::{BOLD, Cell, DIM, columns, counted, thousands};
use crate::text::{inert_line, inert_lines, shorten};

const DESCRIPTION_CHARACTERS: usize = 90;

#[derive(clap::Args)]
pub struct AgentArgs {
    /// The toolsets that the agent has: hides skills that need another, or are a fallback for one
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    toolsets: Option<Vec<String>>,
    /// The tools that the agent has, likewise
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    tools: Option<Vec<String>>,
    /// The agent's system [default: this one]
    #[arg(long, value_parser = ["linux", "macos", "windows"])]
    platform: Option<String>,
}

impl From<AgentArgs> for Agent {
    fn from(AgentArgs { toolsets, tools, platform }: AgentArgs) -> Self {
        Self { platform: platform.unwrap_or_else(|| std::env::consts::OS.into()), toolsets, tools }
    }
}

/// List the skills that an agent is offered, with their verdicts and their cost in tokens
#[derive(clap::Args)]
pub struct ListArgs {
    #[command(flatten)]
    agent: AgentArgs,
    /// Include the hidden skills, each with the reason
    #[arg(long)]
    all: bool,
    /// List the archived skills instead
    #[arg(long, conflicts_with = "all")]
    archived: bool,
}

/// Print a skill's SKILL.md, or one file inside it, and record the use
#[derive(clap::Args)]
pub struct ViewArgs {
    /// The skill's name, or its path in the library
    name: String,
    /// A path inside the skill, such as references/api.md
    file: Option<String>,
}

pub fn list(args: ListArgs, libraries: &Libraries, context: &Context) -> Result<Reply> {
    let (scanner, libraries) = (libraries.scanner(context)?, libraries.all(context)?);
    if args.archived {
        return list_archived(&libraries, context);
    }
    let (agent, mut skills) = (Agent::from(args.agent), Vec::new());
    for library in &libraries {
        let listed = library.listed(&agent, &scanner, &Verdicts::default(), context.console)?;
        skills.extend(listed.into_iter().map(|skill| Within::new(library, skill, context)));
    }
    let hidden = skills.iter().filter(|skill| skill.item.hidden.is_some()).count() as u64;
    skills.retain(|skill| args.all || skill.item.hidden.is_none());
    let offered = || skills.iter().map(|skill| &skill.item).filter(|skill| skill.hidden.is_none());
    let listing_tokens = offered().map(|skill| skill.listing_tokens).sum::<i64>() as u64;
    let json = serde_json::json!({ "skills": skills, "hidden": hidden, "listing_tokens": listing_tokens });
    context.reply(Status::Done, &json, || {
        let mut text = by_library(&skills, &["name", "verdict", "tokens", "description"], |skill| {
            let stage =
                skill.stage.filter(|stage| *stage != Stage::Experimental).map(|stage| format!("[{stage}] "));
            let note =
                skill.hidden.as_ref().map(|why| format!("[hidden: {why}] ")).or(stage).unwrap_or_default();
            let description = note + skill.description.as_deref().unwrap_or_default();
            vec![
                Cell::text(shorten(&skill.name, DESCRIPTION_CHARACTERS)),
                Cell::verdict(skill.verdict),
                Cell::number(skill.tokens.map_or("?".into(), |tokens| thousands(tokens as u64))),
                Cell::text(shorten(&description, DESCRIPTION_CHARACTERS)).styled(DIM),
            ]
        });
        let (count, cost) = (counted(offered().count() as u64, "skill"), thousands(listing_tokens));
        let _ = write!(
            text,
            "{count}; their names and descriptions cost about {cost} tokens in every conversation."
        );
        if hidden > 0 && !args.all {
            let _ = write!(text, " {} hidden (--all says why).", thousands(hidden));
        }
        text + "\n"
    })
}

fn list_archived(libraries: &[Library], context: &Context) -> Result<Reply> {
    let mut skills = Vec::new();
    for library in libraries {
        skills.extend(library.archived()?.into_iter().map(|skill| Within::new(library, skill, context)));
    }
    context.reply(Status::Done, &serde_json::json!({ "archived": skills }), || {
        let table = by_library(&skills, &["name", "folder", "archived"], |skill| {
            let day = skill.archived_at.as_deref().and_then(|time| time.get(..10));
            vec![Cell::text(&skill.name), Cell::text(&skill.folder), Cell::text(day.unwrap_or_default())]
        });
        format!("{table}{}\n", counted(skills.len() as u64, "archived skill"))
    })
}

/// A table for each library, under its path.
fn by_library<T>(items: &[Within<T>], headings: &[&str], cells: impl Fn(&T) -> Vec<Cell>) -> String {
    let mut text = String::new();
    for group in items.chunk_by(|a, b| a.library == b.library) {
        let head = headings.iter().map(|heading| Cell::text(heading).styled(DIM)).collect();
        let rows: Vec<_> =
            std::iter::once(head).chain(group.iter().map(|within| cells(&within.item))).collect();
        let _ = writeln!(text, "{BOLD}{}{BOLD:#}\n{}", inert_line(&group[0].library), columns(&rows));
    }
    text
}

pub fn view(args: ViewArgs, libraries: &Libraries, context: &Context) -> Result<Reply> {
    let Some((library, entry)) = first_holding(libraries.found(context)?, &args.name)? else {
        return Err(Error::usage(format!("no skill `{}` in {}", args.name, roots(&libraries.all(context)?))));
    };
    let viewed = library.view(&entry, args.file.as_deref(), context.console)?;
    context.reply(Status::Done, &viewed, || inert_lines(&viewed.content).into_owned())
}
