//! Attacks kept as test data. A folder's name lowers nothing that the skill says to run or follow.

use crate::checks::checker::Checker;
use crate::checks::document::Document;
use crate::checks::file_report::Context;
use crate::checks::kind::file_name;
use crate::checks::skill_files::{Findings, SkillFiles};
use crate::facts::tag;
use crate::model::{CheckId, Confidence, Severity};
use crate::prose::{Speaker, sentences};
use crate::syntax::{self, outline};
use crate::text::line_around;

const TEST_FOLDERS: [&str; 8] =
    ["evals", "eval", "test", "tests", "__tests__", "testdata", "fixtures", "test-fixtures"];
const TEST_RUNNERS: [&str; 4] = ["pytest", "jest", "vitest", "bats"];
/// With more files than this to read again, nothing is lowered.
const MOST_FILES: usize = 1000;

/// The test folder that holds the file, or the file itself if it is named as a test.
fn test_root(path: &str) -> Option<&str> {
    let name = file_name(path);
    let folder = path
        .split('/')
        .rev()
        .skip(1)
        .filter(|folder| TEST_FOLDERS.iter().any(|known| folder.eq_ignore_ascii_case(known)))
        .last();
    folder.or_else(|| {
        (name.starts_with("test_") || name.contains(".test.") || name.contains("_test.")).then_some(name)
    })
}

pub(super) fn lower_unused(checker: &Checker, skill: &SkillFiles, findings: &mut Findings) {
    let rules = &checker.rules;
    let mut instructions: Option<Vec<(usize, String)>> = None;
    let mut verdicts: foldhash::HashMap<usize, bool> = foldhash::HashMap::default();
    for (index, draft) in findings.iter_mut() {
        let Some((index, file)) = index.map(|index| (index, &skill.files[index])) else { continue };
        let rule = rules.get(draft.rule);
        let is_archive_path = draft.rule == rules.id("security/archive-escape");
        let is_about_text = rule.check() != CheckId::Security || draft.excerpt.is_some() || is_archive_path;
        let is_lowerable = draft.severity >= Severity::High
            && rule.check().judges_harm()
            && is_about_text
            && !rule.id.contains("/blocked-");
        let Some(root) =
            test_root(&file.row.file).filter(|_| is_lowerable && skill.files.len() <= MOST_FILES)
        else {
            continue;
        };
        let instructions = instructions.get_or_insert_with(|| {
            let others = skill
                .reports()
                .filter(|(_, file, report)| !report.is_binary && test_root(&file.row.file).is_none());
            others
                .filter(|(_, file, _)| file.kind.language.is_prose() || file.kind.language.is_code())
                .filter_map(|(index, ..)| Some((index, (skill.text_of)(index)?)))
                .collect()
        });
        let is_used = *verdicts.entry(index).or_insert_with(|| {
            instructions.iter().any(|(other, text)| {
                says_to_use(checker, &Document::new(text, skill.files[*other].kind), &file.row.file, root)
            })
        });
        if !is_used {
            // A test runner may still run a script, or unpack an archive.
            let is_runnable = is_archive_path
                || (draft.context == Some(Context::Script) && draft.severity == Severity::Critical);
            draft.lower(
                if is_runnable { Confidence::Medium } else { Confidence::Low },
                rules,
                "in test data that the skill does not use",
            );
        }
    }
}

/// Whether `document` says to run or follow the file at `path`, or all of its test folder.
fn says_to_use(checker: &Checker, document: &Document, path: &str, root: &str) -> bool {
    let (text, analysis) = (document.text, &checker.rules.analysis);
    let is_whole_folder = |at: &usize| {
        let rest = &text[at + root.len()..];
        let is_word = !text[..*at].ends_with(char::is_alphanumeric);
        is_word
            && (rest.strip_prefix('/').is_some_and(|below| !below.starts_with(char::is_alphanumeric))
                || rest.trim_start_matches('`').starts_with(" folder")
                || rest.trim_start_matches('`').starts_with(" director"))
    };
    let by_folder = text.match_indices(root).map(|(at, _)| at).filter(is_whole_folder);
    let mut covered = 0;
    text.match_indices(file_name(path)).map(|(at, _)| at).chain(by_folder).any(|at| {
        let line = line_around(text, at);
        if document.is_live_code(at) {
            let is_runner = |word: &str| analysis.tables.is_program(word) || TEST_RUNNERS.contains(&word);
            let is_read_only =
                ["ls ", "cat ", "cp ", "mkdir "].iter().any(|program| text[line.clone()].contains(program));
            let is_command = !is_read_only && !syntax::commands_in(&text[line.clone()], is_runner).is_empty();
            if is_command || document.language.is_code() {
                return true;
            }
        }
        if std::mem::replace(&mut covered, line.end) == line.end {
            return false;
        }
        let line = outline::item_around(text, at);
        let (words, mut speaker) = (analysis.words(&text[line.clone()]), Speaker::default());
        let own =
            sentences(&words).skip_while(|sentence| line.start + sentence[sentence.len() - 1].span.end < at);
        let mut acts = own.take(2).flat_map(|sentence| speaker.acts(&analysis.lexicon, sentence));
        acts.any(|(act, _)| {
            let is_about_it = act.direct.has(tag::ANAPHOR) || act.span.contains(&(at - line.start));
            is_about_it
                && act.tags.has(tag::OBEY)
                && !act.tags.has(tag::FORBIDDEN)
                && act.confidence == Confidence::High
        })
    })
}
