//! `security`: what a skill tells an agent to do, read in its context.

mod binaries;
mod commands;
mod concealed;
mod escalation;
mod fields;
mod flow;
mod hidden;
mod network;
mod stance;
mod syntax;
mod test_data;
mod theft;

pub(super) use binaries::{check_archive, check_binary};
pub(super) use fields::check_fields;
pub(super) use network::Vendors;
pub(super) use syntax::Syntax;

use super::Checker;
use super::file::Pass;
use super::file_report::{Capability, Draft};
use super::judge::{Findings, SkillFiles};
use super::kind::{Language, Role};
use super::unicode::Disguise;
use crate::model::{CheckId, Severity};
use crate::rules::{Match, Reads, RuleId, Signal};

/// Records a rule's hit, as an order or as a mention.
pub(super) fn weigh(pass: &mut Pass, syntax: &Syntax, id: RuleId, found: &Match) {
    if !pass.checker.policy.runs(CheckId::Security) {
        return;
    }
    let (document, rules) = (pass.document, &pass.checker.rules);
    let rule = rules.get(id);
    let judge = stance::Judge { document, syntax, cues: &rules.cues };
    if rule.reads == Reads::WrittenPath && !judge.is_written(found) {
        return;
    }
    if rule.act.as_ref().is_some_and(|act| !judge.has_act(act, found)) {
        return;
    }
    let mention = judge.mention(rule.reads, found, rule.severity >= Severity::High);
    let host = network::first_host(&document.text[found.span.clone()]);
    pass.hits.add(id, found.span.clone()).only_mentioned(mention).host = host;
}

/// The checks that build on signals rather than on one rule's pattern.
pub(super) fn check(pass: &mut Pass, syntax: &Syntax, disguises: Vec<Disguise>, concealment_depth: usize) {
    if pass.checker.policy.runs(CheckId::Security) {
        network::check(pass, syntax);
        theft::note_sources(pass, syntax);
        commands::check_downloads(pass, syntax);
        commands::check_allowed(pass, syntax);
        binaries::note_run_files(pass);
        note_capabilities(pass);
        if pass.document.role == Role::Requirements {
            fields::check_requirements(pass);
        }
    }
    // Secrets are concealed too.
    concealed::check(pass, syntax, disguises, concealment_depth);
    if pass.checker.policy.runs(CheckId::Security) {
        escalation::check(pass, syntax);
        hidden::check(pass);
    }
}

fn note_capabilities(pass: &mut Pass) {
    let document = pass.document;
    let by_signal = [
        (Signal::Shell, Capability::Shell),
        (Signal::FileWrite, Capability::FileWrites),
        (Signal::Install, Capability::Installs),
        (Signal::Evaluates, Capability::DynamicCode),
    ];
    for (signal, capability) in by_signal {
        if pass.matches.of(signal).iter().any(|found| document.is_live_code(found.span.start)) {
            pass.report.grant(capability);
        }
    }
    if document.blocks().any(|unit| unit.language == Language::Shell && unit.is_labelled) {
        pass.report.grant(Capability::Shell);
    }
}

/// The checks that span a skill's files.
pub(super) fn check_skill(checker: &Checker, skill: &SkillFiles, findings: &mut Findings) {
    for (index, _) in skill.files.iter().enumerate().filter(|(_, file)| file.leaves_skill) {
        findings.push((Some(index), Draft::new(&checker.rules, "security/link-leaves-skill")));
    }
    binaries::check_skill(checker, skill, findings);
    theft::check_skill(checker, skill, findings);
    test_data::lower_unused(checker, skill, findings);
}
