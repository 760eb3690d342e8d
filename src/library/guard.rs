//! Which verdicts a source's trust level lets in.

use std::path::Path;

use super::lock_file::Locked;
use super::{Arrival, Event, Library, Outcome};
use crate::baseline::Whereabouts;
use crate::model::{FindingRow, Result, Severity, Signature, SkillReport, Trust, Verdict};
use crate::scan::Scanner;
use crate::skill::folder_digest;
use crate::triage::Rulings;

/// What every skill passes on its way into a library, for the first time or again.
#[derive(Clone, Copy)]
pub struct Guard<'a> {
    pub scanner: &'a Scanner,
    pub rulings: &'a Rulings,
    pub force: bool,
}

/// What came of bringing a version back.
pub enum Return {
    Done(Box<Event>),
    Refused(Box<Arrival>),
}

impl Guard<'_> {
    /// Scans `staged`, which is to be the skill `name` at `path`.
    pub(super) fn judge(
        self,
        staged: &Path,
        original: &Whereabouts,
        name: &str,
        path: &str,
        (trust, source): (Trust, Option<&str>),
    ) -> Result<(Arrival, Vec<SkillReport>)> {
        let reports = self.scanner.check_copy_from(staged, original, source)?;
        let verdict = reports.first().and_then(|report| report.skill.verdict);
        let decided = self.rulings.on_arrival(&reports, original.is_named.then_some(&original.id));
        let lacks_signature = source.is_some_and(|source| self.scanner.settings.trust.is_required_of(source))
            && reports[0].skill.signature != Some(Signature::Verified);
        let refusal = match decided {
            Err(_) => Some(Refusal::Blocked),
            Ok(_) if lacks_signature => Some(Refusal::Unsigned),
            Ok(verdict) => Refusal::of(verdict, trust, self.force),
        };
        let reason = match (decided, refusal) {
            (Err(block), _) => Some(format!("{}. It was {}", Refusal::Blocked.reason(), block.summary())),
            (Ok(decided), None) if decided != verdict => {
                Some("its findings were accepted in `catalog triage`".into())
            }
            _ => refusal.map(|refusal| refusal.reason().into()),
        };
        let outcome = match refusal {
            None => Outcome::Allowed,
            Some(Refusal::Unproven) => Outcome::Unproven,
            Some(Refusal::Caution | Refusal::Dangerous | Refusal::Blocked | Refusal::Unsigned) => {
                Outcome::Blocked
            }
        };
        let mut findings: Vec<FindingRow> =
            reports.iter().flat_map(|report| report.findings.clone()).collect();
        findings.retain(|found| {
            found.check_id.judges_harm() && found.severity >= Severity::High && !found.suppressed
        });
        findings.sort_by_key(|found| -found.severity_rank);
        let arrival = Arrival {
            path: Some(path.into()),
            verdict,
            trust: Some(trust),
            digest: Some(folder_digest(staged)?),
            findings,
            unchecked: super::validation::unchecked(&reports),
            ..Arrival::new(name, outcome, reason)
        };
        Ok((arrival, reports))
    }

    /// Why an earlier version may not come back, if it may not. It has the trust that it was installed with.
    pub(super) fn refusal_of_return(
        self,
        library: &Library,
        staged: &Path,
        name: &str,
        path: &str,
        locked: Option<&Locked>,
    ) -> Result<Option<Return>> {
        let trust = match locked.and_then(|locked| locked.text("trust_level")) {
            Some("trusted" | "builtin") => Trust::Trusted,
            _ => Trust::Community,
        };
        let (arrival, _) =
            self.judge(staged, &Whereabouts::of_held(&library.root.join(path)), name, path, (trust, None))?;
        Ok((arrival.outcome != Outcome::Allowed).then(|| Return::Refused(arrival.into())))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Refusal {
    /// By a person.
    Blocked,
    Unsigned,
    Dangerous,
    Caution,
    /// Something that could hide harm was not read.
    Unproven,
}

impl Refusal {
    fn of(verdict: Option<Verdict>, trust: Trust, force: bool) -> Option<Self> {
        match verdict {
            Some(Verdict::Safe) => None,
            Some(Verdict::Caution) => (trust != Trust::Trusted && !force).then_some(Self::Caution),
            Some(Verdict::Dangerous) => Some(Self::Dangerous),
            Some(Verdict::Incomplete) | None => Some(Self::Unproven),
        }
    }

    fn reason(self) -> &'static str {
        match self {
            Self::Blocked => "a decision keeps it out, which --force does not override",
            Self::Unsigned => "its source requires a verified signature, which --force does not override",
            Self::Dangerous => "it is dangerous, which --force does not override",
            Self::Caution => {
                "it needs caution and its source is not trusted. Read the findings; --force lets it in"
            }
            Self::Unproven => "it could not be checked in full, which --force does not override",
        }
    }
}
