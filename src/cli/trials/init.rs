//! `catalog eval init`.

use std::path::PathBuf;

use serde_json::json;

use crate::cli::context::Context;
use crate::cli::reply::{Reply, Status};
use crate::cli::setup::endpoint::{EndpointArgs, HOW_TO_SET};
use crate::eval::cases::{
    EVALS_DIR, cases_document, draft_cases, fill_in_kinds, find_cases_file, starter_cases,
};
use crate::eval::{Budget, SkillText};
use crate::model::{AtPath, Error, Observer, Result};
use crate::report::style::{Cell, columns, counted};
use crate::text::shorten;

const DEFAULT_COUNT: u16 = 8;
const EXAMPLES: &str = "\
Examples:
  catalog eval init my-skill/                four cases from the skill's own text
  catalog eval init my-skill/ --endpoint http://127.0.0.1:8080/v1 --count 20 --force";

/// Write a starter evals/evals.json with explicit, implicit, contextual and negative cases
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The skill's folder
    pub skill: PathBuf,
    /// Replace the cases that are there
    #[arg(long)]
    force: bool,
    /// How many cases to ask a model for [default: 8]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(4..=1000))]
    count: Option<u16>,
    /// Use only the skill's text, even if an endpoint is set
    #[arg(long, conflicts_with = "count")]
    no_model: bool,
    #[command(flatten)]
    endpoint: EndpointArgs,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Reply> {
        let skill = SkillText::read(&self.skill)?;
        let folder = if self.skill.is_dir() { self.skill.clone() } else { self.skill.with_file_name("") };
        let dir = folder.join(EVALS_DIR);
        let file = dir.join("evals.json");
        if let Some(existing) = find_cases_file(&folder).filter(|_| !self.force) {
            return Err("already holds cases; pass --force to replace them").at_input(&existing);
        }
        if dir.is_symlink() {
            return Err("is a link, and nothing is written through one").at_input(&dir);
        }
        let endpoint = if self.no_model { None } else { self.endpoint.resolve(context)? };
        let (cases, model) = match endpoint {
            None if self.count.is_some() => {
                return Err(Error::usage(format!("--count needs a model: {HOW_TO_SET}")));
            }
            None => (starter_cases(&skill), None),
            Some(endpoint) => {
                let model = endpoint.model(self.endpoint.model.as_deref(), "--model", &Budget::default())?;
                context.console.note(&format!("asking {} at {} for cases", model.name, model.chat.address()));
                match draft_cases(&model, &skill, self.count.unwrap_or(DEFAULT_COUNT).into()) {
                    Ok(cases) => (fill_in_kinds(cases, &skill), Some(model.name)),
                    // What is there may be better than a template.
                    Err(error) if file.exists() => return Err(error),
                    Err(error) => {
                        context
                            .console
                            .warn(&format!("{error}; the cases come from the skill's text instead"));
                        (starter_cases(&skill), None)
                    }
                }
            }
        };
        std::fs::create_dir_all(&dir).at(&dir)?;
        crate::disk::write_atomically(&file, cases_document(&skill.name, &cases).as_bytes())?;

        let shown = context.console.shown(&file);
        context.reply(Status::Done, &json!({"file": shown, "model": model, "cases": cases}), || {
            let rows: Vec<_> = cases
                .iter()
                .map(|case| vec![Cell::text(&case.id), Cell::text(shorten(&case.prompt, 80))])
                .collect();
            format!(
                "Wrote {} to {shown}\n{}Make them real tasks, add more, then: catalog eval run {}\n",
                counted(cases.len() as u64, "case"),
                columns(&rows),
                context.console.shown(&self.skill)
            )
        })
    }
}
