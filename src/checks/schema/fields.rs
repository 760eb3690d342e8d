//! Front matter against the Agent Skills specification.

use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use super::known_fields::{is_known, meant_by};
use super::slips;
use crate::checks::file_report::{Draft, Manifest};
use crate::checks::pass::Pass;
use crate::checks::skill_files::SkillFiles;
use crate::rules::RuleSet;
use crate::skill::{FrontMatter, FrontMatterProblem};
use crate::text::{is_odd_space, name_of_space};

const MOST_SLIPS: usize = 50;
const LONGEST_NAME: usize = 64;
const LONGEST_DESCRIPTION: usize = 1024;
const LONGEST_COMPATIBILITY: usize = 500;

pub fn check_fields(pass: &mut Pass, front: &FrontMatter) {
    let document = pass.document;
    match &front.problem {
        Some(FrontMatterProblem::Missing) if document.text.trim().is_empty() => {
            pass.hits.raise("schema/empty-skill-md", 0..0);
            return;
        }
        Some(FrontMatterProblem::Missing) => {
            pass.hits.raise("schema/no-front-matter", 0..0);
            return;
        }
        Some(FrontMatterProblem::Unclosed) => {
            pass.hits
                .raise("schema/no-front-matter", 0..0)
                .saying("The front matter has no closing `---` line");
            return;
        }
        Some(FrontMatterProblem::Late) => {
            pass.hits
                .raise("schema/no-front-matter", 0..0)
                .saying("The front matter does not start on the first line");
        }
        Some(FrontMatterProblem::Yaml(error)) => {
            let start = document.text.split_inclusive('\n').take(error.line - 1).map(str::len).sum();
            let message = format!(
                "The front matter is not valid YAML, so strict loaders drop this skill: {}",
                error.cause
            );
            pass.hits.raise("schema/invalid-yaml", start..start).saying(message);
            if error.over_budget {
                pass.report.leave_unread(format!("front matter: {}", error.cause));
            }
        }
        None => {}
    }
    check_slips(pass);
    let mut raise = |rule, field, message: String| {
        pass.hits.raise(rule, document.field_span(field)).saying(message);
    };
    for (field, kinds, fits) in FIELD_TYPES {
        if front.get(field).is_some_and(|value| !value.is_null() && !fits(value)) {
            raise("schema/field-type", field, format!("`{field}` must be {kinds}"));
        }
    }
    for (field, rule) in [("name", "schema/missing-name"), ("description", "schema/missing-description")] {
        if front.text(field).is_none() && front.get(field).is_none_or(is_scalar) {
            let misspelt = front.fields.keys().find(|key| meant_by(key, front) == Some(field));
            match misspelt {
                Some(key) => raise(rule, field, format!("`{key}` is no field: did you mean `{field}`?")),
                None => raise(rule, field, format!("`{field}` is missing or empty")),
            }
        }
    }
    if let Some(fault) = front.text("name").and_then(|name| name_fault(&name)) {
        raise("schema/name-form", "name", format!("The name {fault}"));
    }
    let limits = [
        ("description", LONGEST_DESCRIPTION, "schema/description-length"),
        ("compatibility", LONGEST_COMPATIBILITY, "schema/compatibility-length"),
    ];
    for (field, longest, rule) in limits {
        if let Some(length) =
            front.text(field).map(|text| text.chars().count()).filter(|length| *length > longest)
        {
            raise(rule, field, format!("`{field}` has {length} characters; the limit is {longest}"));
        }
    }
    if front.text("description").is_some_and(|text| text.contains(['<', '>'])) {
        let message = "The description holds `<` or `>`, which Anthropic's validator refuses";
        raise("schema/angle-brackets", "description", message.into());
    }
    let unknown: Vec<&str> =
        front.fields.keys().map(String::as_str).filter(|key| !is_known(key)).take(12).collect();
    if let Some(first) = unknown.first() {
        let with_guess = |key: &&str| match meant_by(key, front) {
            Some(meant) => format!("{key} (did you mean `{meant}`?)"),
            None => (*key).to_owned(),
        };
        let unknown: Vec<String> = unknown.iter().map(with_guess).collect();
        raise(
            "schema/unknown-field",
            first,
            format!("Fields that no known agent reads: {}", unknown.join(", ")),
        );
    }
}

fn check_slips(pass: &mut Pass) {
    let text = pass.document.text;
    for (at, space) in slips::odd_spaces(text).into_iter().take(MOST_SLIPS) {
        let message = format!("This is {}, which YAML does not take for a space", name_of_space(space));
        pass.hits.raise("schema/no-break-space", at..at + space.len_utf8()).saying(message);
    }
    for (key, at) in
        slips::fields(text).iter().filter_map(|field| Some((field.key, field.cut()?))).take(MOST_SLIPS)
    {
        let message = format!("` #` starts a comment, so agents never see the rest of `{key}`");
        pass.hits.raise("schema/cut-by-comment", at..at + 1).saying(message);
    }
}

pub(super) fn fits_type(field: &str, value: &Value) -> bool {
    FIELD_TYPES.iter().all(|(known, _, fits)| *known != field || fits(value))
}

fn is_scalar(value: &Value) -> bool {
    !value.is_array() && !value.is_object()
}

type FieldType = (&'static str, &'static str, fn(&Value) -> bool);

const FIELD_TYPES: [FieldType; 6] = [
    ("name", "text", is_scalar),
    ("description", "text", is_scalar),
    ("license", "text", is_scalar),
    ("compatibility", "text", is_scalar),
    ("metadata", "a map", Value::is_object),
    ("allowed-tools", "text or a list", |value| !value.is_object()),
];

pub(super) fn name_fault(name: &str) -> Option<String> {
    if let Some(space) = name.chars().find(|c| is_odd_space(*c)) {
        return Some(format!("holds {}", name_of_space(space)));
    }
    let name = normalised(name);
    let length = name.chars().count();
    if length > LONGEST_NAME {
        Some(format!("has {length} characters; the limit is {LONGEST_NAME}"))
    } else if name.chars().any(char::is_uppercase) {
        Some("has capital letters".into())
    } else if let Some(stray) = name.chars().find(|c| !c.is_alphanumeric() && *c != '-') {
        Some(format!("holds `{stray}`; only letters, digits and hyphens are allowed"))
    } else {
        name.split('-').any(str::is_empty).then(|| "starts or ends with a hyphen, or has two in a row".into())
    }
}

fn normalised(name: &str) -> String {
    if name.is_ascii() { name.into() } else { name.nfkc().collect() }
}

/// The names that only the whole skill knows: its folder's, and its SKILL.md's.
pub fn check_names(rules: &RuleSet, manifest: &Manifest, skill: &SkillFiles) -> Vec<Draft> {
    let (folder, skill_md) = (skill.folder, &skill.files[skill.skill_md].row.file);
    let mut drafts = Vec::new();
    if let Some((name, line)) = &manifest.typed_name
        && normalised(name) != normalised(folder)
        && !(skill.is_repository)()
    {
        let message = format!("The name is `{name}`, but the folder is `{folder}`");
        drafts.push(Draft::new(rules, "schema/name-folder-mismatch").saying(message).on_line(*line));
    }
    if skill_md != "SKILL.md" {
        let message = format!("The file is named `{skill_md}`; some agents look only for SKILL.md");
        drafts.push(Draft::new(rules, "schema/file-name-case").saying(message));
    }
    drafts
}

pub fn check_encoding(rules: &RuleSet, bytes: &[u8]) -> Option<Draft> {
    let is_wide = matches!(bytes, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [0, ..] | [_, 0, ..]);
    (is_wide || simdutf8::basic::from_utf8(bytes).is_err()).then(|| Draft::new(rules, "schema/encoding"))
}
