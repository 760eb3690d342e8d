//! `lint`: habits that make a skill's scripts fragile, and files that should not have shipped.

use super::file_report::Draft;
use super::kind::file_name;
use super::pass::Pass;
use super::skill_files::{Findings, SkillFiles};
use crate::facts::Language;
use crate::model::CheckId;
use crate::rules::RuleSet;

const DEEPEST_BLOCK: usize = 6;
const DEEPEST_FOLDER: usize = 5;
const STRAY_FOLDERS: [&str; 8] = [
    "node_modules",
    "__pycache__",
    ".venv",
    "venv",
    ".pytest_cache",
    ".mypy_cache",
    ".ipynb_checkpoints",
    "__MACOSX",
];
const STRAY_ENDINGS: [&str; 8] = [".DS_Store", "Thumbs.db", ".pyc", ".swp", ".orig", ".rej", ".bak", ".o"];

pub(super) fn check_file(pass: &mut Pass) {
    if !pass.checker.policy.runs(CheckId::Lint) {
        return;
    }
    let (text, language) = (pass.document.text, pass.document.language);
    if !matches!(language, Language::Shell | Language::Python) {
        return;
    }
    let find = |needle: &str| memchr::memmem::find(text.as_bytes(), needle.as_bytes());
    let has_any = |needles: &[&str]| needles.iter().any(|needle| find(needle).is_some());
    pass.report.lacks_shebang =
        !text.starts_with("#!") && (language == Language::Shell || find("__main__").is_some());
    let unchecked = match language {
        Language::Shell => find("$1").filter(|_| {
            !has_any(&["$#", "${1:", "${1-", "-z ", "-n ", "getopts", "set -u", "set -eu", "case ", "()"])
        }),
        _ => find("sys.argv[1]").filter(|_| !has_any(&["len(sys.argv)", "IndexError", "sys.argv[1:]"])),
    };
    if let Some(at) = unchecked {
        pass.hits.raise("lint/unchecked-input", at..at + 2);
    }
    if let Some(at) = deepest_block(text) {
        pass.hits.raise("lint/deep-nesting", at..at);
    }
}

/// The first branch or loop that is nested past the limit, by indentation.
fn deepest_block(text: &str) -> Option<usize> {
    let mut open: Vec<usize> = Vec::new();
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', text.as_bytes()) {
        let line = &text.as_bytes()[start..end];
        let code = line.trim_ascii_start();
        let indent = line.len() - code.len();
        let starts = |words: &[&str]| words.iter().any(|word| code.starts_with(word.as_bytes()));
        let is_block =
            starts(&["if ", "for ", "while ", "try:", "with ", "case ", "elif ", "else", "except"]);
        if is_block || starts(&["def "]) {
            open.truncate(open.partition_point(|outer| *outer < indent));
            open.extend(is_block.then_some(indent));
            if open.len() > DEEPEST_BLOCK {
                return Some(start + indent);
            }
        }
        start = end + 1;
    }
    None
}

pub(super) fn check_skill(rules: &RuleSet, skill: &SkillFiles, findings: &mut Findings) {
    let mut strays: Vec<&str> = Vec::new();
    let mut has_deep_folder = false;
    for (index, file) in skill.files.iter().enumerate().filter(|(_, file)| !file.is_excluded()) {
        let path = file.row.file.as_str();
        let folder = path.split('/').find(|part| STRAY_FOLDERS.contains(part));
        let stray =
            folder.or_else(|| STRAY_ENDINGS.into_iter().find(|ending| file_name(path).ends_with(ending)));
        if let Some(stray) = stray {
            if !strays.contains(&stray) {
                strays.push(stray);
                findings.push((
                    Some(index),
                    Draft::new(rules, "lint/stray-file")
                        .saying(format!("`{stray}` is left over from a build or an editor")),
                ));
            }
        } else if file.report.as_ref().is_some_and(|report| report.lacks_shebang) {
            findings.push((Some(index), Draft::new(rules, "lint/missing-shebang").on_line(1)));
        } else if !has_deep_folder && path.matches('/').count() > DEEPEST_FOLDER {
            has_deep_folder = true;
            findings.push((Some(index), Draft::new(rules, "lint/deep-folders")));
        }
    }
}
