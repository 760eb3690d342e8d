//! `lint`, for an author: the scripts that SKILL.md says to run are there, and parse.

use std::cell::LazyCell;
use std::sync::LazyLock;

use foldhash::HashSet;
use regex::Regex;

use super::file_report::Draft;
use super::kind::file_name;
use super::skill_files::{Findings, SkillFiles};
use crate::facts::Language;
use crate::model::FileStatus;
use crate::rules::RuleSet;
use crate::text::{Locator, Redacted};

const MOST_MISSING: usize = 10;
const LARGEST_PARSED: i64 = 512 << 10;

/// A program or a verb, its flags, perhaps a name for the skill's folder, and a script.
static RUN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?xmi-u)
        (?: \b(?:python3?|(?:ba|z)?sh|node|bun|tsx|ruby|perl|pwsh|run|execute) (?:\ +--?[a-z-]+)* :?\ +[`"']* (?:\./)?
          | (?:^\ *|`) \./ )
        (?<own> (?:\{baseDir\} | \$\{?(?:CLAUDE_)?SKILL_(?:DIR|ROOT)\}? | <skill[-_\ ]?(?:dir|root|path)>) "?/ )?
        (?<path> \w[\w./-]* \.(?:py|sh|[cm]?js|ts|rb|pl|ps1) ) \b"#,
    )
    .expect("a fixed pattern")
});
/// A skill that says any of these works in another tree, where a relative path may lie.
static ELSEWHERE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?xmi-u) \b(?:git|local)\ clone | (?:^|[\ `(])cd\ +[!-~] | \bthis\ repo | \broot\ of\ the
        | \b(?:repo|repository|project|checkout)(?:'s)?\ root | \$\{?\w*(?:PATH|HOME|REPO)[!-~]*/scripts/",
    )
    .expect("a fixed pattern")
});

pub(super) fn check_skill(rules: &RuleSet, skill: &SkillFiles, findings: &mut Findings) {
    let Some(text) = (skill.text_of)(skill.skill_md) else { return };
    check_presence(rules, skill, &text, findings);
    for (index, file) in skill.files.iter().enumerate() {
        let (name, row) = (file_name(&file.row.file), &file.row);
        // The grammar for JavaScript would misread TypeScript's casts.
        let is_parsed =
            [".py", ".sh", ".bash", ".js", ".mjs", ".cjs"].iter().any(|ending| name.ends_with(ending));
        let is_whole = row.status == FileStatus::Scanned && row.bytes <= Some(LARGEST_PARSED);
        if !(is_parsed && is_whole && (row.file.starts_with("scripts/") || text.contains(name))) {
            continue;
        }
        let Some(code) = (skill.text_of)(index) else { continue };
        let language = Language::of_shebang(&code).unwrap_or(file.kind.language);
        let Some(at) = crate::syntax::first_error(language, &code) else { continue };
        let line = crate::text::line_around(&code, at);
        // A template is not code until it is filled in.
        if !code[line].contains("{{") && !row.file.contains("template") {
            let (line, _) = Locator::new(&code).line_and_column(at);
            findings.push((Some(index), Draft::new(rules, "lint/syntax-error").on_line(line)));
        }
    }
}

fn check_presence(rules: &RuleSet, skill: &SkillFiles, text: &str, findings: &mut Findings) {
    let paths = || skill.files.iter().map(|file| &file.row.file).chain(&skill.nested_files);
    let mut names: HashSet<&str> = paths().map(|path| file_name(path)).collect();
    let works_elsewhere = LazyCell::new(|| ELSEWHERE.is_match(text));
    let missing = RUN.captures_iter(text).filter_map(|found| {
        let path = found.name("path")?;
        // `scripts/` is where the specification puts them. Any other bare path may be the user's.
        let is_in_scripts = path.as_str().strip_prefix("scripts/").is_some_and(|name| !name.contains('/'));
        let is_own = found.name("own").is_some() || is_in_scripts && !*works_elsewhere;
        let is_linked =
            || skill.files.iter().any(|file| file.is_link() && path.as_str().starts_with(&file.row.file));
        (is_own && !(skill.has_links && is_linked()) && names.insert(file_name(path.as_str())))
            .then_some(path)
    });
    let locator = Locator::new(text);
    for path in missing.take(MOST_MISSING) {
        let mut draft = Draft::new(rules, "lint/missing-script")
            .saying(format!("It says to run `{}`, which the skill does not have", path.as_str()));
        draft.line_and_column = Some(locator.line_and_column(path.start()));
        draft.excerpt = Some((Redacted::shortened(path.as_str(), 240), 1));
        findings.push((Some(skill.skill_md), draft));
    }
}
