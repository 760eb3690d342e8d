//! `catalog library remove`, `pin`, `unpin`, `restore`, `history` and `rollback`.

use serde_json::{Value, json};

use super::arrivals;
use super::libraries::{Libraries, Within};
use crate::cli::context::Context;
use crate::cli::reply::{Reply, Status};
use crate::cli::setup::alarms::rulings;
use crate::library::{Event, Guard, Library, Return};
use crate::model::{Error, Result};
use crate::report::style::{Cell, DIM, columns};
use crate::text::inert_line;

const DIGEST_CHARACTERS: usize = 15;

#[derive(clap::Args)]
pub struct Name {
    /// The skill's name, or its path in the library
    name: String,
}

/// Bring a skill back from .archive
#[derive(clap::Args)]
pub struct RestoreArgs {
    /// The archived skill's name
    name: String,
    /// Its folder under .archive, as `list --archived` shows [default: the newest of that name]
    #[arg(long, value_name = "FOLDER")]
    from: Option<String>,
    /// Let in a `caution` version whose source is not trusted. Never a `dangerous` or `incomplete` one
    #[arg(long)]
    force: bool,
}

/// Bring back an earlier version of a skill, byte for byte
#[derive(clap::Args)]
pub struct RollbackArgs {
    /// The skill's name, or its path in the library
    name: String,
    /// A number from `history` [default: the newest version that differs from the skill as it is]
    version: Option<usize>,
    /// Let in a `caution` version whose source is not trusted. Never a `dangerous` or `incomplete` one
    #[arg(long)]
    force: bool,
}

fn done(name: &str, event: &Event, text: String, context: &Context) -> Result<Reply> {
    let mut json = event.summary();
    json["name"] = name.into();
    context.reply(Status::Done, &json, || format!("{}\n", inert_line(&text)))
}

pub fn remove(Name { name }: Name, libraries: &Libraries, context: &Context) -> Result<Reply> {
    let library = libraries.holding(&name, context)?;
    let writer = library.writer(context.console)?;
    let event = writer.archive(&library.require(&name)?)?;
    let folder = event.archived_as.as_deref().unwrap_or_default();
    done(
        &name,
        &event,
        format!("Archived {name} as .archive/{folder}. `catalog library restore` brings it back."),
        context,
    )
}

pub fn pin(Name { name }: Name, pinned: bool, libraries: &Libraries, context: &Context) -> Result<Reply> {
    let library = libraries.holding(&name, context)?;
    let entry = library.require(&name)?;
    library.set_pinned(&entry, pinned)?;
    context.reply(Status::Done, &json!({ "name": entry.name, "pinned": pinned }), || {
        format!("{} {}\n", if pinned { "Pinned" } else { "Unpinned" }, inert_line(&entry.name))
    })
}

pub fn restore(args: RestoreArgs, libraries: &Libraries, context: &Context) -> Result<Reply> {
    let name = &args.name;
    let library = libraries.knowing(name, context, |library| {
        Ok(library.archived()?.iter().any(|archived| [&archived.name, &archived.folder].contains(&name)))
    })?;
    let guard =
        Guard { scanner: &libraries.scanner(context)?, rulings: &rulings(context)?, force: args.force };
    let outcome = library.writer(context.console)?.restore(name, args.from.as_deref(), guard)?;
    returned(name, outcome, |event| format!("Restored {name} to {}", event.path), &library, context)
}

fn with_history(name: &str, libraries: &Libraries, context: &Context) -> Result<Library> {
    libraries.knowing(name, context, |library| {
        Ok(!library.history(&library.history_name(name)?)?.events.is_empty())
    })
}

pub fn history(Name { name }: Name, libraries: &Libraries, context: &Context) -> Result<Reply> {
    let library = with_history(&name, libraries, context).or_else(|_| libraries.holding(&name, context))?;
    library.settle(context.console)?;
    let history = library.history(&library.history_name(&name)?)?;
    if history.events.is_empty() && library.find(&name)?.is_none() {
        return Err(Error::usage(format!(
            "no skill `{name}` in {}, and no history of one",
            library.root().display()
        )));
    }
    let versions: Vec<Value> = history.events.iter().map(Event::summary).collect();
    context.reply(Status::Done, &json!({ "name": history.name, "versions": versions }), || {
        if versions.is_empty() {
            return "No versions yet: one is saved whenever catalog changes the skill.\n".into();
        }
        let start = |text: &str, characters| text.chars().take(characters).collect::<String>();
        let rows = history.events.iter().map(|event| {
            let archive = event.archived_as.as_ref().map(|folder| format!(".archive/{folder}"));
            let note =
                archive.or_else(|| event.revision().map(|revision| start(revision, DIGEST_CHARACTERS)));
            vec![
                Cell::number(event.version.to_string()),
                Cell::text(start(&event.at, 16).replace('T', " ")),
                Cell::text(event.action.as_str()),
                Cell::text(start(&event.digest, DIGEST_CHARACTERS)),
                Cell::text(note.unwrap_or_default()).styled(DIM),
            ]
        });
        let head = ["version", "when (UTC)", "action", "digest"].map(|title| Cell::text(title).styled(DIM));
        columns(&std::iter::once(head.into()).chain(rows).collect::<Vec<_>>())
    })
}

pub fn rollback(args: RollbackArgs, libraries: &Libraries, context: &Context) -> Result<Reply> {
    let library = with_history(&args.name, libraries, context)?;
    let (name, guard) = (
        &args.name,
        Guard { scanner: &libraries.scanner(context)?, rulings: &rulings(context)?, force: args.force },
    );
    let outcome = library.writer(context.console)?.rollback(name, args.version, guard)?;
    let text = |event: &Event| format!("Rolled {name} back to version {}", event.version);
    returned(name, outcome, text, &library, context)
}

/// A refusal reads as that of `install` does.
fn returned(
    name: &str,
    outcome: Return,
    text: impl FnOnce(&Event) -> String,
    library: &Library,
    context: &Context,
) -> Result<Reply> {
    match outcome {
        Return::Done(event) => done(name, &event, text(&event), context),
        Return::Refused(arrival) => {
            arrivals::reply(vec![Within::new(library, *arrival, context)], true, context)
        }
    }
}
