//! What a SKILL.md says about its skill, redacted and ready for the `skills` row.

use super::file_report::{Declared, Manifest};
use super::pass::Pass;
use super::{quality, schema, security};
use crate::skill::FrontMatter;
use crate::text::redact_fields;

pub(super) fn read(pass: &mut Pass) {
    let mut front = FrontMatter::parse(pass.document.text);
    schema::check_fields(pass, &front);
    security::check_fields(pass, &front);
    quality::check_skill_md(pass, &front);

    let line_of = |field| pass.document.locator.line_and_column(pass.document.field_span(field).start).0;
    let typed_name = front.text("name").map(|name| (name, line_of("name")));
    let license = (front.text("license").or_else(|| front.text("metadata.license")))
        .map(|text| Declared::new(&text, line_of("license")));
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
