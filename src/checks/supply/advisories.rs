//! Dependencies against the advisories. This is not cached with a file, so a new advisory rejudges it.

use crate::advisory::{Advisories, Standing};
use crate::checks::checker::Checker;
use crate::checks::file_report::{Draft, safe_message};
use crate::checks::skill_files::{Findings, SkillFiles};
use crate::facts::tag;
use crate::model::{Confidence, DependencyRow};
use crate::prose::{Speaker, sentences};
use crate::text::Redacted;

pub fn check_advisories(
    checker: &Checker,
    advisories: &Advisories,
    skill: &SkillFiles,
    findings: &mut Findings,
) {
    let rules = &checker.rules;
    for (index, file, report) in skill.reports().filter(|_| advisories.stock.is_some()) {
        let text = std::cell::OnceCell::new();
        for wanted in &report.dependencies {
            for found in advisories.matching(wanted.ecosystem, &wanted.name, wanted.version.as_deref()) {
                let package =
                    [&*wanted.name].into_iter().chain(wanted.version.as_deref()).collect::<Vec<_>>();
                // An advisory's id looks like a key to the redactor.
                let (id, package) = (found.id, safe_message(&package.join(" ")));
                let (rule, message) = match &found.standing {
                    Standing::Malicious => {
                        ("security/malicious-dependency", format!("{package} is malware ({id})"))
                    }
                    Standing::OnceMalicious => (
                        "security/once-malicious-dependency",
                        format!("{package} is not pinned, and some releases were malware ({id})"),
                    ),
                    Standing::Vulnerable { fixed } => {
                        let fix = fixed
                            .as_ref()
                            .map_or("with no fixed version".into(), |fixed| format!("fixed in {fixed}"));
                        let rest = safe_message(format!("{fix}. {}", found.summary).trim_end());
                        ("security/vulnerable-dependency", format!("{package} has {id}, {rest}"))
                    }
                };
                let excerpt = Some((Redacted::new(&package).with_label(id), 1));
                let mut draft =
                    Draft { excerpt, message: Some(message), ..Draft::new(rules, rule).on_line(wanted.line) };
                let line = || {
                    text.get_or_init(|| (skill.text_of)(index).unwrap_or_default())
                        .lines()
                        .nth(wanted.line as usize - 1)
                };
                let is_prose = found.standing == Standing::Malicious && file.kind.is_markdown();
                if is_prose && line().is_some_and(|line| is_warned_against(checker, line, &wanted.name)) {
                    draft.lower(Confidence::Low, rules, "in a warning against it");
                }
                findings.push((Some(index), draft));
            }
        }
    }
}

/// Whether the sentence that names the package forbids running something, and orders nothing.
fn is_warned_against(checker: &Checker, line: &str, name: &str) -> bool {
    let (analysis, mut speaker) = (&checker.rules.analysis, Speaker::default());
    let (words, Some(at)) = (analysis.words(line), line.rfind(name)) else { return false };
    let own = sentences(&words).find(|sentence| sentence[sentence.len() - 1].span.end > at);
    let acts = own.into_iter().flat_map(|sentence| speaker.acts(&analysis.lexicon, sentence));
    let before: Vec<_> = acts.map(|(act, _)| act).filter(|act| act.span.start <= at).collect();
    !before.is_empty() && before.iter().all(|act| act.tags.has(tag::FORBIDDEN))
}

/// Each package once for a file, with no owner yet.
pub fn dependency_rows(skill: &SkillFiles) -> Vec<DependencyRow> {
    let mut rows = Vec::new();
    for (_, file, report) in skill.reports().filter(|(_, _, report)| !report.dependencies.is_empty()) {
        let mut seen = foldhash::HashSet::default();
        let first = report
            .dependencies
            .iter()
            .filter(|each| seen.insert((each.ecosystem, &each.name, &each.version)));
        rows.extend(first.map(|each| DependencyRow {
            skill_id: None,
            package_id: None,
            ecosystem: each.ecosystem,
            name: each.name.clone(),
            version: each.version.clone(),
            file: file.row.file.clone(),
            line: each.line.into(),
        }));
    }
    rows
}
