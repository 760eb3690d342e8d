//! Where a run is kept, and the check that comes before any run.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::cli::context::Context;
use crate::cli::reply::{Reply, Status};
use crate::cli::setup::scanner::scanner;
use crate::disk::{Scratch, lies_inside};
use crate::eval::cases::EVALS_DIR;
use crate::eval::{Journal, Refusal, SkillText, Subject};
use crate::model::{AtPath, Digest, Observer, Result, Verdict};
use crate::report::style::BAD;
use crate::text::inert_line;

const RUNS_DIR: &str = "catalog-evals";

#[derive(clap::Args)]
pub struct OutArgs {
    /// The run's folder [default: under catalog-evals/, named after what is run]
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Start again: move the earlier run aside, and do not resume it
    #[arg(long)]
    fresh: bool,
}

impl OutArgs {
    /// A run is never kept inside the skill: it would change the skill's digest, and be installed with it.
    pub fn open(
        &self,
        context: &Context,
        skill: &SkillText,
        label: &str,
        fingerprint: Digest,
    ) -> Result<Journal> {
        let own = Path::new(&skill.name).join(Journal::folder_name(label, fingerprint));
        let mut dir = self.out.clone().unwrap_or_else(|| Path::new(RUNS_DIR).join(&own));
        if lies_inside(&dir, &skill.dir) {
            let cache = context.user_cache_dir.as_ref().filter(|_| self.out.is_none());
            let cache =
                cache.ok_or("is inside the skill; name a folder outside it with --out").at_input(&dir)?;
            dir = cache.join(EVALS_DIR).join(own);
        }
        Journal::open(&dir, fingerprint, self.fresh, context.console)
    }
}

/// The skill's scanned copy, or the reply that refuses to run it.
pub fn admit(context: &Context, skill: &SkillText) -> Result<Result<Subject, Reply>> {
    let scanner = scanner(context)?;
    let Refusal { verdict, reason } =
        match Subject::admit(skill, None, &scanner, Scratch::new("catalog-skill-")?)? {
            Ok(subject) => {
                if subject.verdict == Verdict::Caution {
                    context.console.warn(&format!(
                        "the verdict on {} is caution; `catalog validate` says why",
                        skill.name
                    ));
                }
                return Ok(Ok(subject));
            }
            Err(refusal) => refusal,
        };
    let message = format!("{} was not run: {reason}. `catalog validate` shows the details", skill.name);
    let status = Status::of_gate(verdict == Some(Verdict::Dangerous), true);
    let text = || format!("{BAD}refused{BAD:#}: {}\n", inert_line(&message));
    context.reply(status, &json!({"error": message, "skill": skill.name, "verdict": verdict}), text).map(Err)
}
