//! Whether a finding came or went because the skill changed, or because the rules did.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::side::Version;
use crate::model::{
    Cause, ChangedFinding, FindingRow, LISTS_SUBMODULES, OLDER_COPIES, Result, RuleRow, RunRow, Severity,
};
use crate::skill::is_skill_md;
use crate::store::{Content, Run, Store};

#[derive(Default)]
pub struct Attribution {
    changed_rules: BTreeSet<String>,
    /// Rules share code, word lists and each other's results, so a change to one can move any finding.
    judge_changed: bool,
    content: Option<Content>,
}

impl Attribution {
    pub fn between(store: &Store, earlier: (&Run, &RunRow), later: (&Run, &RunRow)) -> Result<Self> {
        let rules_of = |run: &Run| -> Result<BTreeSet<_>> {
            Ok(run
                .read::<RuleRow>()?
                .into_iter()
                .map(|rule| (rule.rule, rule.digest, rule.severity))
                .collect())
        };
        let differing = &rules_of(earlier.0)? ^ &rules_of(later.0)?;
        let changed_rules: BTreeSet<String> = differing.into_iter().map(|(rule, ..)| rule).collect();
        let (before, after) = (earlier.1, later.1);
        let judge_changed = before.tool_version != after.tool_version
            || ["policy", "exclude", "trust", "advisories", LISTS_SUBMODULES, OLDER_COPIES]
                .iter()
                .any(|key| setting(before, key) != setting(after, key))
            || before.rules_digest != after.rules_digest
            || !changed_rules.is_empty();
        // A published copy of a store has no `content/`; attribution then goes by file.
        let content = judge_changed.then(|| store.content().ok()).flatten();
        Ok(Self { changed_rules, judge_changed, content })
    }

    pub fn judge_changed(&self) -> bool {
        self.judge_changed
    }

    pub fn changed_rules(&self) -> Vec<String> {
        self.changed_rules.iter().cloned().collect()
    }

    /// A finding that became more severe is new. Neither removing a skill nor accepting a finding fixes it.
    pub fn new_and_fixed(
        &self,
        before: Option<&Version>,
        after: Option<&Version>,
    ) -> (Vec<ChangedFinding>, Vec<ChangedFinding>) {
        match (before, after) {
            (Some(before), Some(after)) => (
                self.only_in(after, before, |here, there| there < Some(here.severity)),
                self.only_in(before, after, |here, there| {
                    there.is_none() && !after.suppressed.contains(&here.fingerprint)
                }),
            ),
            (None, Some(after)) => {
                let findings = after.findings.iter().cloned();
                (
                    findings
                        .map(|finding| ChangedFinding { finding, cause: Cause::Skill, accepted: false })
                        .collect(),
                    Vec::new(),
                )
            }
            (_, None) => (Vec::new(), Vec::new()),
        }
    }

    fn only_in(
        &self,
        here: &Version,
        there: &Version,
        counts: impl Fn(&FindingRow, Option<Severity>) -> bool,
    ) -> Vec<ChangedFinding> {
        let severities: HashMap<&str, Severity> =
            there.findings.iter().map(|finding| (&*finding.fingerprint, finding.severity)).collect();
        let shared_lines = LazyCell::new(|| self.shared_lines(here, there).unwrap_or_default());
        let text_is_in_both = |finding: &FindingRow| match &finding.file {
            _ if here.skill.digest == there.skill.digest => true,
            Some(file) if here.has_same_file(there, file) => true,
            Some(file) if !file.contains('/') && is_skill_md(file) => {
                finding.line.is_some_and(|line| shared_lines.contains(&line))
            }
            // The other run's text is not kept. Blaming the rules could hide an attack.
            _ => false,
        };
        here.findings
            .iter()
            .filter(|finding| counts(finding, severities.get(&*finding.fingerprint).copied()))
            .map(|finding| {
                let cause =
                    if self.judge_changed && text_is_in_both(finding) { Cause::Rules } else { Cause::Skill };
                ChangedFinding { finding: finding.clone(), cause, accepted: false }
            })
            .collect()
    }

    /// The numbers of the lines of `here`'s SKILL.md that `there`'s has too.
    fn shared_lines(&self, here: &Version, there: &Version) -> Option<HashSet<i64>> {
        let text = |version: &Version| self.content.as_ref()?.text(version.skill.skill_md_digest.as_ref()?);
        let (here, there) = (text(here)?, text(there)?);
        let known: HashSet<&str> = there.lines().collect();
        Some((1..).zip(here.lines()).filter(|(_, line)| known.contains(line)).map(|(at, _)| at).collect())
    }
}

pub(super) fn setting(run: &RunRow, key: &str) -> serde_json::Value {
    serde_json::from_str::<serde_json::Value>(&run.settings).unwrap_or_default()[key].clone()
}
