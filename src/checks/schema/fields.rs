//! Front matter against the Agent Skills specification.

use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use crate::checks::file_report::{Draft, Manifest};
use crate::checks::pass::Pass;
use crate::rules::RuleSet;
use crate::skill::{FrontMatter, FrontMatterProblem};

const LONGEST_NAME: usize = 64;
const LONGEST_DESCRIPTION: usize = 1024;
const LONGEST_COMPATIBILITY: usize = 500;

const SPECIFICATION: &[&str] =
    &["name", "description", "license", "compatibility", "metadata", "allowed-tools"];
const CLAUDE_CODE: &[&str] = &[
    "when_to_use",
    "argument-hint",
    "arguments",
    "disable-model-invocation",
    "user-invocable",
    "disallowed-tools",
    "model",
    "effort",
    "context",
    "agent",
    "background",
    "hooks",
    "paths",
    "shell",
];
const HERMES: &[&str] = &[
    "version",
    "author",
    "tags",
    "category",
    "platforms",
    "prerequisites",
    "dependencies",
    "related_skills",
    "setup",
    "required_environment_variables",
    "required_credential_files",
    "environments",
];
const OPENCLAW: &[&str] =
    &["homepage", "command-dispatch", "command-tool", "command-arg-mode", "emoji", "slug", "read_when"];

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
            raise(rule, field, format!("`{field}` is missing or empty"));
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
    let is_known =
        |key: &str| [SPECIFICATION, CLAUDE_CODE, HERMES, OPENCLAW].iter().any(|known| known.contains(&key));
    let unknown: Vec<&str> =
        front.fields.keys().map(String::as_str).filter(|key| !is_known(key)).take(12).collect();
    if let Some(first) = unknown.first() {
        raise(
            "schema/unknown-field",
            first,
            format!("Fields that no known agent reads: {}", unknown.join(", ")),
        );
    }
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

fn name_fault(name: &str) -> Option<String> {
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
pub fn check_names(rules: &RuleSet, manifest: &Manifest, folder: &str, skill_md: &str) -> Vec<Draft> {
    let mut drafts = Vec::new();
    if let Some((name, line)) = &manifest.typed_name
        && normalised(name) != normalised(folder)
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
