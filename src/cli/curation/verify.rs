//! `catalog library verify`.

use std::fmt::Write;

use super::libraries::{Libraries, Within};
use crate::cli::context::Context;
use crate::cli::reply::{Reply, Status};
use crate::library::Integrity;
use crate::model::{Error, Result};
use crate::report::style::{BAD, DIM, counted, thousands};
use crate::text::{inert_line, redact, redact_name};

/// Find installed skills that were altered; exit 1 if there is one
#[derive(clap::Args)]
pub struct Args {
    /// The skill to verify [default: every installed skill]
    name: Option<String>,
}

#[derive(serde::Serialize)]
struct Unmanaged {
    name: String,
    path: String,
}

pub fn run(args: Args, libraries: &Libraries, context: &Context) -> Result<Reply> {
    let (mut skills, mut unmanaged) = (Vec::new(), Vec::new());
    for library in libraries.all(context)? {
        library.settle(context.console)?;
        let installed = library.installed(args.name.as_deref())?;
        skills.extend(installed.iter().map(|skill| Within::new(&library, library.verify(skill), context)));
        for entry in if args.name.is_none() { library.unmanaged()? } else { Vec::new() } {
            let (name, path) = (redact(&entry.name).into_owned(), redact_name(&entry.path).into_owned());
            unmanaged.push(Within::new(&library, Unmanaged { name, path }, context));
        }
    }
    if let Some(name) = args.name.filter(|_| skills.is_empty()) {
        return Err(Error::usage(format!(
            "`{name}` is not an installed skill: the lock file does not have it"
        )));
    }
    let count = |status| skills.iter().filter(|skill| skill.item.status == status).count() as u64;
    let status = Status::of_gate(
        count(Integrity::Altered) + count(Integrity::Missing) > 0,
        count(Integrity::Unknown) > 0,
    );
    context.reply(status, &serde_json::json!({ "skills": skills, "unmanaged": unmanaged }), || {
        let mut text = String::new();
        for Within { library, item } in skills.iter().filter(|skill| skill.item.status != Integrity::Intact) {
            let reason = item.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
            let _ = writeln!(
                text,
                "{BAD}{}{BAD:#} {}",
                item.status,
                inert_line(&format!("{library}/{}{reason}", item.path))
            );
            for (mark, file) in item.files.marked() {
                let _ = writeln!(text, "  {mark} {}", inert_line(file));
            }
        }
        for Within { library, item } in &unmanaged {
            let _ =
                writeln!(text, "{DIM}not managed{DIM:#} {}", inert_line(&format!("{library}/{}", item.path)));
        }
        let all = counted(skills.len() as u64, "installed skill");
        format!("{text}{} of {all} intact\n", thousands(count(Integrity::Intact)))
    })
}
