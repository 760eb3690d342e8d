//! `quality`: 100, less one deduction for each `quality/` finding.

use foldhash::HashSet;

use super::file_report::Draft;
use super::kind::Role;
use super::pass::Pass;
use super::skill_files::{Findings, SkillFiles};
use crate::facts::Language;
use crate::model::CheckId;
use crate::rules::RuleSet;
use crate::skill::FrontMatter;
use crate::text::estimate_tokens;

const SHORTEST_DESCRIPTION: usize = 30;
const MOST_LISTING_TOKENS: i64 = 200;
const FEWEST_BODY_TOKENS: i64 = 25;
const MOST_BODY_TOKENS: i64 = 5000;
const MOST_REFERENCE_TOKENS: i64 = 25_000;
const MOST_LINES: usize = 500;
const MOST_BYTES: usize = 15_000;

pub(super) fn check_skill_md(pass: &mut Pass, front: &FrontMatter) {
    if !pass.checker.policy.runs(CheckId::Quality) {
        return;
    }
    let (document, rules) = (pass.document, &pass.checker.rules);
    let cues = &rules.cues;
    let description = front.text("description").unwrap_or_default();
    let line = document.locator.line_and_column(document.field_span("description").start).0;
    let listing_tokens = estimate_tokens(&description);
    let says_when = cues.says_when.is_in(&description) || front.get("when_to_use").is_some();
    let about_description = [
        (
            listing_tokens * 4 < SHORTEST_DESCRIPTION as i64 || cues.vague.is_in(&description),
            "quality/vague-description",
        ),
        (!says_when, "quality/no-trigger"),
        (cues.first_person.is_in(&description), "quality/first-person"),
        (listing_tokens > MOST_LISTING_TOKENS, "quality/long-description"),
    ];
    let drafts = &mut pass.report.drafts;
    drafts.extend(
        about_description
            .iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, rule)| Draft::new(rules, rule).on_line(line)),
    );

    let body = &document.text[document.body..];
    let tokens = pass.report.tokens - estimate_tokens(&document.text[..document.body]);
    let has = |needle: &str| memchr::memmem::find(body.as_bytes(), needle.as_bytes()).is_some();
    let is_substantial = tokens > 250;
    let about_body = [
        (tokens < FEWEST_BODY_TOKENS, "quality/thin-body"),
        (is_substantial && !has("\n#") && !body.starts_with('#'), "quality/no-structure"),
        (is_substantial && !has("`") && !has("xample") && !has("例"), "quality/no-example"),
        (is_substantial && !cues.names_failure.is_in(body), "quality/no-failure-guidance"),
    ];
    drafts.extend(about_body.iter().filter(|(applies, _)| *applies).map(|(_, rule)| Draft::new(rules, rule)));

    let lines = memchr::memchr_iter(b'\n', document.text.as_bytes()).count();
    let sizes = [
        (lines, MOST_LINES, "lines", "quality/too-many-lines"),
        (document.text.len(), MOST_BYTES, "bytes", "quality/too-large"),
        (tokens.max(0) as usize, MOST_BODY_TOKENS as usize, "tokens", "quality/too-many-tokens"),
    ];
    for (size, most, unit, rule) in sizes.into_iter().filter(|(size, most, ..)| size > most) {
        drafts.push(Draft {
            message: Some(format!("SKILL.md has {size} {unit}; aim for {most}")),
            ..Draft::new(rules, rule)
        });
    }
}

/// Deductions that rest on the other checks' findings, or on several files.
pub(super) fn check_skill(rules: &RuleSet, skill: &SkillFiles, findings: &mut Findings) {
    let any = |test: &dyn Fn(&crate::rules::Rule) -> bool| {
        findings.iter().any(|(_, draft)| test(rules.get(draft.rule)))
    };
    let has_scripts = skill.files.iter().any(|file| file.kind.language.is_code());
    let has_tests = || {
        skill.files.iter().any(|file| file.row.file.contains("test") || file.row.file.starts_with("evals/"))
    };
    let deductions = [
        (any(&|rule| rule.invalid), "quality/breaks-specification"),
        (
            any(&|rule| matches!(rule.id.as_str(), "schema/broken-link" | "schema/invalid-json")),
            "quality/broken-parts",
        ),
        (has_scripts && !has_tests(), "quality/untested-scripts"),
    ];
    findings.extend(
        deductions
            .iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, rule)| (Some(skill.skill_md), Draft::new(rules, rule))),
    );

    let references = skill
        .reports()
        .filter(|(_, file, _)| file.kind.language == Language::Markdown && file.kind.role == Role::Other);
    if let Some((index, _, report)) = references
        .max_by_key(|(_, _, report)| report.tokens)
        .filter(|(_, _, report)| report.tokens > MOST_REFERENCE_TOKENS)
    {
        let message = format!("This reference has {} tokens; aim for {MOST_REFERENCE_TOKENS}", report.tokens);
        findings.push((Some(index), Draft::new(rules, "quality/large-reference").saying(message)));
    }
}

/// Each rule counts once, however many findings it has.
pub(super) fn score<'a>(rules: &RuleSet, findings: impl Iterator<Item = &'a Draft>) -> f64 {
    let raised: HashSet<_> =
        findings.map(|draft| draft.rule).filter(|rule| rules.get(*rule).deduction > 0).collect();
    let lost: u32 = raised.into_iter().map(|rule| u32::from(rules.get(rule).deduction)).sum();
    100u32.saturating_sub(lost).into()
}
