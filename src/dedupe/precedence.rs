//! Which of two skills is the one to keep, and which came first.

use std::cmp::Ordering;

use foldhash::HashSet;
use jiff::Timestamp;

use crate::index::preference;
use crate::model::{CanonicalReason, Result, Signature, SkillRow, SourceRow, Trust, Verdict};
use crate::origin::owner_in_path;
use crate::store::Run;

/// What is known of a copy, beside the skill that it is held against.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Descent {
    Later,
    Unknown,
    /// It is the older one, or the same owner's.
    Rightful,
}

#[derive(Default)]
pub struct Precedence {
    trusted_sources: HashSet<String>,
}

fn is_signed(skill: &SkillRow) -> bool {
    skill.signature == Some(Signature::Verified)
}

/// An author can forge a commit's date, so our own first sighting comes before it.
pub fn age(skill: &SkillRow) -> [Timestamp; 2] {
    [skill.first_scanned, skill.first_seen].map(|time| time.unwrap_or(Timestamp::MAX))
}

impl Precedence {
    pub fn of(run: &Run) -> Result<Self> {
        let trusted = run.read::<SourceRow>()?.into_iter().filter(|source| source.trust == Trust::Trusted);
        Ok(Self { trusted_sources: trusted.map(|source| source.source).collect() })
    }

    pub fn is_vouched_for(&self, skill: &SkillRow) -> bool {
        is_signed(skill) || self.trusted_sources.contains(&skill.source)
    }

    /// Sorts the skill to keep first.
    pub fn key<'a>(&self, skill: &'a SkillRow) -> impl Ord + Send + use<'a> {
        (
            skill.verdict == Some(Verdict::Dangerous),
            !self.is_vouched_for(skill),
            age(skill),
            preference(skill),
        )
    }

    /// What puts `kept` before `other`.
    pub fn reason(&self, kept: &SkillRow, other: &SkillRow) -> CanonicalReason {
        let safety = |skill: &SkillRow| skill.verdict.unwrap_or(Verdict::Incomplete);
        let quality = |skill: &SkillRow| skill.quality.map(|quality| (quality * 1000.0) as i64);
        let voucher =
            if is_signed(kept) { CanonicalReason::Signature } else { CanonicalReason::TrustedSource };
        let differences = [
            (safety(kept) != safety(other) && safety(other) == Verdict::Dangerous, CanonicalReason::Safer),
            (self.is_vouched_for(kept) != self.is_vouched_for(other), voucher),
            (age(kept) != age(other), CanonicalReason::FirstSeen),
            (safety(kept) != safety(other), CanonicalReason::Safer),
            (
                (kept.complete, kept.file_count) != (other.complete, other.file_count),
                CanonicalReason::MoreComplete,
            ),
            (quality(kept) != quality(other), CanonicalReason::Quality),
            (kept.tokens != other.tokens, CanonicalReason::Longer),
        ];
        differences
            .into_iter()
            .find(|(differs, _)| *differs)
            .map_or(CanonicalReason::Nothing, |(_, reason)| reason)
    }

    pub fn descent(&self, copy: &SkillRow, original: &SkillRow) -> Descent {
        if copy.owner.is_some() && copy.owner == original.owner {
            return Descent::Rightful;
        }
        // A skill may be of any age if only we have dated it, or somebody who collected it.
        let is_dated =
            |skill: &SkillRow| skill.first_seen < skill.first_scanned && owner_in_path(&skill.path).is_none();
        let date = |skill: &SkillRow| skill.first_seen.filter(|_| is_dated(skill));
        let by_dates =
            date(copy).zip(date(original)).map_or(Ordering::Equal, |(copy, original)| copy.cmp(&original));
        let by_trust = self.is_vouched_for(original).cmp(&self.is_vouched_for(copy));
        match by_trust.then(age(copy)[0].cmp(&age(original)[0])).then(by_dates) {
            Ordering::Greater => Descent::Later,
            Ordering::Equal => Descent::Unknown,
            Ordering::Less => Descent::Rightful,
        }
    }
}
