//! What a SKILL.md says about its skill, redacted and ready for the `skills` row.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::document::Document;
use super::file::Pass;
use super::{license, quality, schema, security};
use crate::skill::FrontMatter;
use crate::text::redact_fields;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub name: Option<String>,
    /// As typed, to compare with the folder's name, and its line.
    pub typed_name: Option<(String, u32)>,
    pub description: Option<String>,
    pub version: Option<String>,
    pub author: Option<String>,
    pub license: Option<license::Declared>,
    pub tags: Vec<String>,
    pub front_matter: Option<String>,
}

pub(super) fn read(pass: &mut Pass) {
    let mut front = FrontMatter::parse(pass.document.text);
    schema::check_fields(pass, &front);
    security::check_fields(pass, &front);
    quality::check_skill_md(pass, &front);

    let line_of = |field| pass.document.locator.line_and_column(field_span(pass.document, field).start).0;
    let typed_name = front.text("name").map(|name| (name, line_of("name")));
    let license = (front.text("license").or_else(|| front.text("metadata.license")))
        .map(|text| license::Declared::new(&text, line_of("license")));
    // A secret that a rule found by its label or its shape is masked wherever it stands.
    let in_front = pass.hits.masks.iter().filter(|span| span.start < pass.document.body && span.len() >= 8);
    let found: Vec<&str> = in_front
        .map(|span| &pass.document.text[span.clone()])
        .filter(|text| !is_address(text))
        .take(64)
        .collect();
    redact_fields(&mut front.fields, &found);

    let first = |paths: &[&str]| paths.iter().find_map(|path| front.text(path));
    let mut tags = ["tags", "metadata.tags", "metadata.hermes.tags"].iter().map(|path| front.list(path));
    pass.report.manifest = Some(Box::new(Manifest {
        name: front.text("name"),
        typed_name,
        description: front.text("description"),
        version: first(&["version", "metadata.version"]),
        author: first(&["author", "metadata.author", "author.name", "metadata.author.name"]),
        license,
        tags: tags.find(|tags| !tags.is_empty()).unwrap_or_default(),
        front_matter: (!front.fields.is_empty())
            .then(|| serde_json::to_string(&front.fields).unwrap_or_default()),
    }));
}

/// An address in front matter is the author's own credit.
fn is_address(text: &str) -> bool {
    text.split_once('@').is_some_and(|(_, domain)| domain.contains('.'))
}

/// The line that starts a top-level field, or else the file's first line.
pub(super) fn field_span(document: &Document, field: &str) -> Range<usize> {
    let mut start = 0;
    for line in document.text[..document.body].split_inclusive('\n') {
        let rest = line.trim_start_matches(['"', '\'']).strip_prefix(field);
        if rest.is_some_and(|rest| rest.trim_start_matches(['"', '\'', ' ']).starts_with(':')) {
            return start..start + line.trim_end().len();
        }
        start += line.len();
    }
    0..0
}
