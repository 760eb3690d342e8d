//! `security`: parse, then facts, then rules.

mod across;
mod allowed;
mod binaries;
mod concealed;
mod context;
mod fields;
mod findings;
mod hidden;
mod passages;
mod reach;
mod reading;
mod regions;
mod test_data;

pub(super) use binaries::{check_archive, check_binary};
pub(super) use fields::check_fields;

use super::checker::Checker;
use super::file_report::Draft;
use super::kind::Role;
use super::pass::Pass;
use super::skill_files::{Findings, SkillFiles};
use super::unicode::Disguise;
use crate::model::CheckId;

pub(super) fn check(pass: &mut Pass, disguises: Vec<Disguise>, concealment_depth: usize) {
    if pass.checker.policy.runs(CheckId::Security) {
        let analysis = &pass.checker.rules.analysis;
        hidden::note(pass);
        let (document, matches, budget) = (pass.document, pass.matches, pass.budget);
        let read = |more: &[usize]| reading::read(analysis, document, matches, more, budget);
        let reading = read(&[]);
        pass.report.reads_secrets = !reading.listed.is_empty();
        let parsed: Vec<_> = reading.code.iter().map(|stretch| stretch.span.clone()).collect();
        let (mut acts, mut shared_files) = findings::acts_of(analysis, vec![reading], &[""], budget);
        // One section of a page may run what another saved.
        let later = across::later_uses(analysis, document, &shared_files, &parsed);
        if !later.is_empty() {
            (acts, shared_files) = findings::acts_of(analysis, vec![read(&later)], &[""], budget);
        }
        findings::raise(&pass.checker.rules, &acts, &mut |_, hit| pass.hits.all.push(hit));
        pass.report.shared_files = shared_files;
        reach::note(pass, &acts);
        allowed::check(pass);
        binaries::note_run_files(pass);
        if pass.document.role == Role::Requirements {
            fields::check_requirements(pass);
        }
    }
    // Secrets are concealed too.
    concealed::check(pass, disguises, concealment_depth);
}

/// The checks that span a skill's files. Returns why something went unread, if it did.
pub(super) fn check_skill(checker: &Checker, skill: &SkillFiles, findings: &mut Findings) -> Option<String> {
    for (index, _) in skill.files.iter().enumerate().filter(|(_, file)| file.leaves_skill) {
        findings.push((Some(index), Draft::new(&checker.rules, "security/link-leaves-skill")));
    }
    binaries::check_skill(checker, skill, findings);
    let unread = across::check(checker, skill, findings);
    test_data::lower_unused(checker, skill, findings);
    unread
}
