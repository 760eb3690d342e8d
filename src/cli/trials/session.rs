//! Where a run is kept, and the check that comes before any run.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::cli::{Context, Reply, Status};
use crate::disk::Scratch;
use crate::eval::cases::{Case, EVALS_DIR, find_cases_file, read_cases};
use crate::eval::{Journal, Refusal, SkillText, Subject, Tally};
use crate::model::{AtPath, Digest, Error, Observer, Result, Verdict};
use crate::report::style::{BAD, counted};
use crate::text::inert_line;

const RUNS_DIR: &str = "catalog-evals";
const MOST_CAUSES: usize = 5;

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

fn lies_inside(path: &Path, real_dir: &Path) -> bool {
    let path = std::path::absolute(path).unwrap_or_default();
    path.ancestors().find_map(|part| part.canonicalize().ok()).is_some_and(|real| real.starts_with(real_dir))
}

/// The skill's scanned copy, or the reply that refuses to run it.
pub fn admit(context: &Context, skill: &SkillText) -> Result<Result<Subject, Reply>> {
    let scanner = crate::cli::audit::scanner(context)?;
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

/// The cases in the file that was named, else the skill's own, whose inputs and grader are then
/// taken from the scanned copy.
pub fn cases_of(subject: &Subject, named: Option<&Path>) -> Result<Option<Vec<Case>>> {
    let names = subject.text.names();
    if let Some(path) = named {
        let dir = path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."));
        return read_cases(path, dir, &names).map(Some);
    }
    let Some(path) = find_cases_file(&subject.text.dir) else { return Ok(None) };
    if !lies_inside(&path, &subject.text.dir) {
        return Err(Error::usage(format!(
            "{}: is a link that leaves the skill; pass it with --cases",
            path.display()
        )));
    }
    read_cases(&path, &subject.dir().join(EVALS_DIR), &names).map(Some)
}

pub fn warn_of_errors(context: &Context, tally: &Tally) {
    let mut causes: Vec<_> = tally.errors.iter().collect();
    causes.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    for (cause, count) in causes.into_iter().take(MOST_CAUSES) {
        context.console.warn(&format!("{}: {cause}", counted(*count as u64, "trial")));
    }
}
