//! Files that are not text: programs, bytecode and archives.

use crate::checks::checker::Checker;
use crate::checks::file_report::{Draft, FileReport, RelativeLink, safe_message};
use crate::checks::kind::{FileKind, Role, file_name};
use crate::checks::pass::Pass;
use crate::checks::skill_files::{CheckedFile, Findings, SkillFiles};
use crate::facts::Limit;
use crate::model::{CheckId, Severity};
use crate::rules::Signal;
use crate::skill::archive::{self, ArchiveError, Budget, Member};
use crate::skill::format::Format;
use crate::skill::office;
use crate::skill::pointer::Pointer;

const DEEPEST_ARCHIVE: usize = 3;
const MOST_FINDINGS_IN_AN_ARCHIVE: usize = 500;

pub fn check_binary(checker: &Checker, kind: FileKind, format: Format, bytes: &[u8]) -> FileReport {
    let draft = |rule| Draft::new(&checker.rules, rule);
    let mut report = FileReport::default();
    report.is_binary = true;
    report.drafts.extend(match format {
        Format::Executable(what) => {
            Some(draft("security/bundled-executable").saying(format!("The file is {what}")))
        }
        // With these flags Python loads the bytecode and never looks at the source.
        Format::PythonBytecode if bytes.get(4) == Some(&1) => Some(
            draft("security/bundled-executable")
                .saying("Python bytecode that is loaded without a check of its source"),
        ),
        Format::PythonBytecode if kind.role != Role::Bytecode => {
            Some(draft("security/bytecode-without-source"))
        }
        Format::Pickle => Some(draft("security/pickle")),
        _ => None,
    });
    report
}

pub fn check_archive(checker: &Checker, bytes: &[u8], depth: usize, budget: &mut Budget) -> FileReport {
    let mut report = FileReport::default();
    if depth >= DEEPEST_ARCHIVE {
        report.leave_unread(format!("archives nested deeper than the limit of {DEEPEST_ARCHIVE}"));
        return report;
    }
    let walked = archive::walk_all(bytes, budget, &mut |member, budget| {
        check_member(checker, member, depth, budget, &mut report)
    });
    if let Err(error) = walked {
        report.is_binary = true;
        report.drafts.extend(
            (error == ArchiveError::Encrypted)
                .then(|| Draft::new(&checker.rules, "security/encrypted-archive")),
        );
        report.leave_unread(error.to_string());
    }
    report.drafts.sort_by_key(|draft| std::cmp::Reverse(draft.severity));
    report.drafts.truncate(MOST_FINDINGS_IN_AN_ARCHIVE);
    report
}

fn check_member(
    checker: &Checker,
    member: Member,
    depth: usize,
    budget: &mut Budget,
    report: &mut FileReport,
) {
    let rules = &checker.rules;
    let prose = office::text_of(&member.name, &member.bytes);
    let kind = if prose.is_some() { FileKind::PLAIN_TEXT } else { FileKind::of(&member.name) };
    let mut inner = match &prose {
        Some(text) => checker.check_text(kind, text, 0),
        None => checker.check_bytes(kind, &member.bytes, depth + 1, budget),
    };
    if let Some(why) = Pointer::of(&member.bytes).and_then(|pointer| pointer.why_unread(&member.name)) {
        inner.leave_unread(why);
    }
    let climbs_out = |path: &str| path.starts_with('/') || path.split(['/', '\\']).any(|part| part == "..");
    if climbs_out(&member.name) || (member.is_link && member.bytes.starts_with(b"/")) {
        inner.drafts.push(Draft::new(rules, "security/archive-escape"));
    }
    inner.drafts.extend(crate::checks::names::check_member(rules, &member.name));
    if kind.role == Role::Bytecode {
        inner.drafts.push(Draft::new(rules, "security/bytecode-without-source"));
    }
    inner.unread = inner.unread.map(|why| safe_message(&format!("{}: {why}", member.name)));
    report.absorb_facts(&mut inner);
    let is_kept = |draft: &Draft| {
        let check = rules.get(draft.rule).check();
        (check.judges_harm() || check == CheckId::Pii)
            && (draft.severity >= Severity::High || report.drafts.len() < MOST_FINDINGS_IN_AN_ARCHIVE)
    };
    inner.drafts.retain(is_kept);
    for draft in inner.drafts {
        let line = draft.line_and_column.map_or(String::new(), |(line, _)| format!(":{line}"));
        let message = format!(
            "In {}{line}: {}",
            member.name,
            draft.message.as_deref().unwrap_or(&rules.get(draft.rule).title)
        );
        report.drafts.push(Draft { line_and_column: None, ..draft }.saying(message));
    }
}

/// Notes each interpreter that is given an image, a document or other data.
pub(super) fn note_run_files(pass: &mut Pass) {
    let document = pass.document;
    for found in pass.matches.of(Signal::RunsFile).iter().filter(|_| pass.budget.spend(Limit::Acts, 1)) {
        let target =
            document.text[found.span.clone()].rsplit([' ', '/', '"', '\'']).next().unwrap_or_default();
        pass.report.runs_files.push(RelativeLink {
            target: target.into(),
            line_and_column: document.locator.line_and_column(found.span.start),
        });
    }
}

pub(super) fn check_skill(checker: &Checker, skill: &SkillFiles, findings: &mut Findings) {
    let rules = &checker.rules;
    let mut sources: Option<foldhash::HashSet<&str>> = None;
    for (index, file, report) in skill.reports() {
        if file.kind.role == Role::Bytecode && !file.is_link() {
            let (folder, name) = file.row.file.rsplit_once('/').unwrap_or(("", &file.row.file));
            let folder = folder.trim_end_matches("__pycache__").trim_end_matches('/');
            let source = format!("{folder}/{}.py", name.split('.').next().unwrap_or_default());
            let sources = sources
                .get_or_insert_with(|| skill.files.iter().map(|file| file.row.file.as_str()).collect());
            if !sources.contains(source.trim_start_matches('/')) {
                findings.push((Some(index), Draft::new(rules, "security/bytecode-without-source")));
            }
        }
        for run in &report.runs_files {
            let is_unread = |(_, other, report): (usize, &CheckedFile, &FileReport)| {
                report.is_binary && file_name(&other.row.file) == run.target
            };
            if skill.reports().any(is_unread) {
                let draft = Draft::new(rules, "security/runs-disguised-file")
                    .saying(format!("`{}` is run as a script", run.target));
                findings.push((Some(index), Draft { line_and_column: Some(run.line_and_column), ..draft }));
            }
        }
    }
}
