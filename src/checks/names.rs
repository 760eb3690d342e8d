//! `secrets`: keys in the names of a skill's files and folders.

use std::borrow::Cow;

use super::file_report::Draft;
use super::skill_files::{Findings, SkillFiles};
use crate::model::SkillRow;
use crate::rules::RuleSet;
use crate::text::redact_name;

const RULE: &str = "secrets/key-in-name";

/// Reports them and masks the files' names, so it comes after every check that goes by name.
pub(super) fn check_skill(rules: &RuleSet, row: &SkillRow, skill: &mut SkillFiles, findings: &mut Findings) {
    if [&row.path, skill.folder].into_iter().any(|name| redact_name(name) != name) {
        findings.push((None, Draft::new(rules, RULE).saying("The path of the skill's folder holds a key")));
    }
    for (index, file) in skill.files.iter_mut().enumerate() {
        if let Cow::Owned(masked) = redact_name(&file.row.file) {
            file.row.file = masked;
            findings.push((Some(index), Draft::new(rules, RULE)));
        }
    }
}

/// For an archive's member.
pub(super) fn check_member(rules: &RuleSet, name: &str) -> Option<Draft> {
    (redact_name(name) != name).then(|| Draft::new(rules, RULE))
}
