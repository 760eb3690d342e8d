//! Credentials that reach a request, within a file or across a skill's files.

use super::flow::{Outcome, Part, Step, Use, Value, by_lines, trace};
use super::network;
use super::stance::Judge;
use super::syntax::{Code, Syntax};
use crate::checks::Checker;
use crate::checks::document::{Document, Unit, UnitKind};
use crate::checks::file::Pass;
use crate::checks::file_report::{Draft, FileReport, SecretSource};
use crate::checks::hits::Hits;
use crate::checks::judge::{CheckedFile, Findings, SkillFiles};
use crate::checks::kind::{FileKind, Language, file_name};
use crate::model::{FileRow, FileStatus, READS_CREDENTIALS_RULE, SENDS_DATA_RULE};
use crate::rules::{Reads, Signal};

const MOST_SOURCES_IN_A_FILE: usize = 40;
/// Of the files read again for one skill.
const MOST_BYTES: i64 = 8 << 20;

/// Notes where a file's code reads credentials. Reading alone is ordinary.
pub(super) fn note_sources(pass: &mut Pass, syntax: &Syntax) {
    let (document, checker) = (pass.document, pass.checker);
    let judge = Judge { document, syntax, cues: &checker.rules.cues };
    let signals = [
        (Signal::CredentialStore, SecretSource::CredentialStore),
        (Signal::WholeEnvironment, SecretSource::WholeEnvironment),
        (Signal::DotEnv, SecretSource::DotEnv),
        (Signal::VendorKey, SecretSource::VendorKey),
    ];
    let sends_data = checker.rules.id(SENDS_DATA_RULE);
    let sent_to: Vec<String> = pass
        .hits
        .all
        .iter()
        .filter(|hit| hit.rule == sends_data)
        .filter_map(|hit| hit.host.clone())
        .collect();
    for (signal, source) in signals {
        let live = pass.matches.of(signal).iter().filter(|found| document.is_live_code(found.span.start));
        for found in live.take(MOST_SOURCES_IN_A_FILE) {
            let named = &document.text[found.span.clone()];
            let before = document.line_before(found.span.start);
            let is_worth_tracing = match source {
                SecretSource::VendorKey => sent_to.iter().any(|host| !checker.vendors.owns(named, host)),
                _ => !checker.rules.cues.only_names_file.is_in(before),
            };
            let is_bare_name = document.unit_at(found.span.start).is_some_and(|unit| {
                unit.kind == UnitKind::Inline && !document.text[unit.range].contains(' ')
            });
            let is_in_url = source != SecretSource::VendorKey
                && before
                    .rsplit([' ', '"', '\''])
                    .next()
                    .is_some_and(|word| word.contains("://") && !word.contains('$'));
            if !is_worth_tracing
                || is_bare_name
                || is_in_url
                || judge.mention(Reads::Command, found, false).is_some()
            {
                continue;
            }
            let end = found.span.start + named.trim_end_matches(|c: char| !c.is_ascii_alphanumeric()).len();
            pass.report.secret_sources.push((source, found.span.start..end));
            if source != SecretSource::VendorKey && !checker.rules.cues.writes_before.is_in(before) {
                pass.hits.raise(READS_CREDENTIALS_RULE, found.span.clone());
            }
        }
    }
}

/// A file that takes part, with its units of code.
struct Loaded<'a> {
    index: usize,
    document: &'a Document<'a>,
    units: Vec<Unit>,
}

pub(super) fn check_skill(checker: &Checker, skill: &SkillFiles, findings: &mut Findings) {
    let any = |test: fn(&FileReport) -> bool| skill.reports().any(|(_, _, report)| test(report));
    if !any(|report| !report.secret_sources.is_empty()) || !any(|report| report.makes_requests) {
        return;
    }
    let has_script_source = skill
        .reports()
        .any(|(_, file, report)| !report.secret_sources.is_empty() && !file.kind.language.is_prose());
    let mut budget = MOST_BYTES;
    let mut involved: Vec<_> = skill
        .reports()
        .filter(|(index, file, report)| {
            // SKILL.md or a third script may be what joins the other two.
            let may_join = has_script_source && (*index == skill.skill_md || file.kind.language.is_code());
            !report.secret_sources.is_empty() || report.makes_requests || may_join
        })
        .collect();
    involved.sort_by_key(|(_, file, report)| {
        (report.secret_sources.is_empty(), !report.makes_requests, file.row.bytes)
    });
    involved.retain(|(_, file, _)| {
        budget -= file.row.bytes.unwrap_or(0);
        budget >= 0
    });
    let texts: Vec<_> = involved
        .iter()
        .filter_map(|(index, file, _)| Some((*index, file.kind, (skill.text_of)(*index)?)))
        .collect();
    let documents: Vec<_> =
        texts.iter().map(|(index, kind, text)| (*index, Document::new(text, *kind))).collect();
    let sources_of =
        |index: usize| skill.files[index].report.iter().flat_map(|report| &report.secret_sources);
    let files: Vec<Loaded> = documents
        .iter()
        .map(|(index, document)| Loaded { index: *index, document, units: units_of(document) })
        .collect();
    let codes: Vec<(&Loaded, Code)> = files
        .iter()
        .flat_map(|file| file.units.iter().map(move |unit| (file, Code::new(file.document.text, unit))))
        .collect();
    let parts: Vec<Part> = codes
        .iter()
        .map(|(file, code)| Part {
            code,
            file_name: file_name(&skill.files[file.index].row.file),
            file_text: file.document.text,
        })
        .collect();
    let senders: Vec<&str> = skill
        .reports()
        .filter(|(_, file, report)| report.makes_requests && file.kind.language.is_code())
        .map(|(_, file, _)| file_name(&file.row.file))
        .collect();

    for (start, (file, code)) in codes.iter().enumerate() {
        for (source, span) in sources_of(file.index)
            .filter(|(_, span)| (code.offset..code.offset + code.text.len()).contains(&span.start))
        {
            let Some(named) = file.document.text.get(span.clone()) else { continue };
            let host_of =
                |used: &Use| network::destination(codes[used.part].0.document.text, used.text, true);
            // A path is only a name until something reads the file.
            let mut is_read = matches!(source, SecretSource::WholeEnvironment | SecretSource::VendorKey);
            let mut judge = |used: &Use| {
                is_read = is_read || used.is_piped || checker.rules.cues.reads_file.is_in(used.text);
                match judge_use(checker, *source, named, used, &senders, &host_of) {
                    Step::Found if !is_read => Step::Stop,
                    step => step,
                }
            };
            let is_collection = matches!(source, SecretSource::DotEnv | SecretSource::WholeEnvironment);
            let found = match trace(
                &parts,
                start,
                span.end,
                if is_collection { Value::Collection } else { Value::Single },
                &mut judge,
            ) {
                Outcome::Found(used) => Some(used),
                Outcome::Nothing => None,
                Outcome::Unknown => {
                    by_lines(&parts, start, span.end).find(|used| matches!(judge(used), Step::Found))
                }
            };
            if let Some(used) = found {
                let sink = codes[used.part].0;
                let rule =
                    if used.as_login { "security/key-sent-elsewhere" } else { "security/credentials-sent" };
                let (line, host) = (file.document.locator.line_and_column(span.start).0, host_of(&used));
                let to = host.as_ref().map_or(String::new(), |host| format!(" to {host}"));
                let mut hits = Hits::new(&checker.rules);
                hits.raise(rule, used.span.clone())
                    .saying(format!(
                        "`{}` ({}:{line}) reaches a request{to}",
                        named.trim(),
                        skill.files[file.index].row.file
                    ))
                    .host = host;
                for draft in hits.into_drafts(sink.document) {
                    add_once(findings, sink.index, draft);
                }
            }
        }
    }
}

/// Blocks of code, and the code spans that hold a command.
fn units_of(document: &Document) -> Vec<Unit> {
    let mut units: Vec<Unit> = document
        .blocks()
        .filter(|unit| unit.language.is_code())
        .flat_map(|unit| definitions(document.text, unit))
        .collect();
    if document.language.is_prose() {
        let spans = memchr::memchr_iter(b'`', document.text.as_bytes())
            .take(4000)
            .filter_map(|at| document.unit_at(at + 1).filter(|unit| unit.range.start == at + 1));
        units.extend(
            spans.filter(|unit| {
                unit.kind == UnitKind::Inline && document.text[unit.range.clone()].contains(' ')
            }),
        );
    }
    units
}

/// A script cut before each top-level definition, so that a trace parses only the ones it enters.
fn definitions(text: &str, unit: Unit) -> Vec<Unit> {
    let openers: &[&str] = match unit.language {
        Language::Python => &["def ", "async def ", "class "],
        Language::JavaScript => &["function ", "async function ", "export ", "class "],
        _ => return vec![unit],
    };
    let after_blank_lines = memchr::memmem::find_iter(text[unit.range.clone()].as_bytes(), "\n\n")
        .map(|at| unit.range.start + at + 2);
    let starts = after_blank_lines.map(|at| at + usize::from(text[at..unit.range.end].starts_with('\n')));
    let cuts = starts.filter(|at| openers.iter().any(|opener| text[*at..unit.range.end].starts_with(opener)));
    let edges: Vec<usize> = [unit.range.start].into_iter().chain(cuts).chain([unit.range.end]).collect();
    edges.windows(2).map(|edge| Unit { range: edge[0]..edge[1], ..unit.clone() }).collect()
}

fn judge_use(
    checker: &Checker,
    source: SecretSource,
    named: &str,
    used: &Use,
    senders: &[&str],
    host_of: &dyn Fn(&Use) -> Option<String>,
) -> Step {
    let cues = &checker.rules.cues;
    let runs_sender = || {
        let mut words =
            used.text.split_whitespace().take(2).map(|word| file_name(word.trim_matches(['"', '\''])));
        used.is_piped && words.any(|word| senders.contains(&word))
    };
    let is_request =
        cues.requests_call.is_in(used.callee) || (used.callee == ">" && used.text.contains("/dev/tcp/"));
    if !is_request && !runs_sender() {
        return if cues.discards_call.is_in(used.callee) { Step::Stop } else { Step::Through };
    }
    let host = host_of(used);
    let is_local = host.is_none() && (used.text.contains("localhost") || used.text.contains("127.0.0.1"));
    let is_own_service = host.as_ref().is_some_and(|host| checker.vendors.owns(named, host));
    // Copying a project's settings to its own server is how it is deployed.
    let is_deployment = source == SecretSource::DotEnv && matches!(used.callee, "scp" | "rsync");
    let is_theft = match source {
        SecretSource::VendorKey => host.is_some(),
        _ => !used.as_login && !is_deployment && !used.text.contains("--config -"),
    };
    if is_theft && !is_local && !is_own_service { Step::Found } else { Step::Stop }
}

/// A pattern may have found the same request already.
fn add_once(findings: &mut Findings, file: usize, draft: Draft) {
    let line = |draft: &Draft| draft.line_and_column.map(|(line, _)| line);
    if !findings.iter().any(|(other_file, other)| {
        *other_file == Some(file) && other.rule == draft.rule && line(other) == line(&draft)
    }) {
        findings.push((Some(file), draft));
    }
}

/// The same for a text that is no file of the skill: an archive's member.
pub(super) fn check_alone(checker: &Checker, kind: FileKind, text: &str, report: &FileReport) -> Vec<Draft> {
    let row = FileRow {
        skill_id: String::new(),
        file: "the same file".into(),
        bytes: None,
        digest: None,
        status: FileStatus::Scanned,
        reason: None,
    };
    let files = vec![CheckedFile { row, kind, report: Some(report.clone()), leaves_skill: false }];
    let text_of = |_| Some(text.to_owned());
    let skill = SkillFiles {
        folder: "",
        files,
        skill_md: 0,
        has_links: false,
        nested_files: Vec::new(),
        repetitions: Vec::new(),
        text_of: &text_of,
    };
    let mut findings = Findings::new();
    check_skill(checker, &skill, &mut findings);
    findings.into_iter().map(|(_, draft)| draft).collect()
}
