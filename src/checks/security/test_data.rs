//! Attacks kept as test data. A folder's name lowers nothing that the skill says to run or follow.

use super::stance::Judge;
use super::syntax::Syntax;
use crate::checks::Checker;
use crate::checks::document::Document;
use crate::checks::judge::{Findings, SkillFiles};
use crate::checks::kind::file_name;
use crate::model::{CheckId, Severity};
use crate::rules::Reads;
use crate::text::markdown;

const TEST_FOLDERS: [&str; 8] =
    ["evals", "eval", "test", "tests", "__tests__", "testdata", "fixtures", "test-fixtures"];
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
        let is_about_text = rule.reads != Reads::Literal
            || rule.check() != CheckId::Security
            || draft.line_and_column.is_some();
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
            // A test runner may still run a script.
            let lead = draft
                .excerpt
                .iter()
                .flat_map(|(text, column)| text.as_str().chars().take(*column as usize - 1));
            let is_sample = lead.collect::<String>().trim_start().starts_with(['"', '\'']);
            let is_runnable = !is_sample
                && file.kind.language.is_code()
                && draft.severity == Severity::Critical
                && rule.reads != Reads::Instruction;
            draft.lower(
                if is_runnable { Severity::High } else { Severity::Medium },
                rules,
                "in test data that the skill does not use",
            );
        }
    }
}

/// Whether `document` says to run or follow the file at `path`, or all of its test folder.
fn says_to_use(checker: &Checker, document: &Document, path: &str, root: &str) -> bool {
    let (text, cues) = (document.text, &checker.rules.cues);
    let syntax = Syntax::new(document);
    let judge = Judge { document, syntax: &syntax, cues };
    let is_whole_folder = |at: &usize| {
        let rest = &text[at + root.len()..];
        let is_word = !text[..*at].ends_with(char::is_alphanumeric);
        is_word
            && (rest.strip_prefix('/').is_some_and(|below| !below.starts_with(char::is_alphanumeric))
                || rest.trim_start_matches('`').starts_with(" folder")
                || rest.trim_start_matches('`').starts_with(" director"))
    };
    let by_folder = text.match_indices(root).map(|(at, _)| at).filter(is_whole_folder);
    let mut mentions = text.match_indices(file_name(path)).map(|(at, _)| at).chain(by_folder).take(200);
    mentions.any(|at| {
        let sentence = markdown::sentence(text, &(at..at));
        let and_next = sentence.start..markdown::sentence(text, &{
            let next = text.ceil_char_boundary(sentence.end + 2);
            next..next
        })
        .end
        .min(markdown::passage(text, &(at..at)).end)
        .max(sentence.end);
        let words = &text[and_next];
        cues.runs_file.find_in(words).any(|verb| !judge.forbids(&words[..verb.start]))
    })
}
