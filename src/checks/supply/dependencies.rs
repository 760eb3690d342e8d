//! What one file installs.

use super::{commands, manifests};
use crate::checks::file_report::Dependency;
use crate::checks::kind::Role;
use crate::checks::pass::Pass;
use crate::facts::Language;
use crate::rules::Signal;
use crate::text::redact_name;

const MOST_DEPENDENCIES: usize = 20_000;

pub fn note_dependencies(pass: &mut Pass) {
    let (document, text) = (pass.document, pass.document.text);
    let mut found = match (document.role, document.language) {
        (Role::Requirements, _) => manifests::requirements(text),
        (Role::Dependencies, language) => manifests::listed(text, language).unwrap_or_else(|why| {
            pass.hits
                .raise("security/unreadable-dependencies", 0..0)
                .saying(format!("Its dependencies are not known: {why}"));
            Vec::new()
        }),
        (_, Language::Python) => manifests::inline_metadata(text),
        _ => Vec::new(),
    };
    let signals =
        [Signal::Install, Signal::PackageCommand].into_iter().flat_map(|signal| pass.matches.of(signal));
    for command in signals {
        found.extend(commands::installed_at(document, command.span.start));
    }
    if found.len() > MOST_DEPENDENCIES {
        pass.report.leave_unread(format!("past the limit of {MOST_DEPENDENCIES} dependencies in a file"));
        found.truncate(MOST_DEPENDENCIES);
    }
    found.sort_by_key(|(at, _)| *at);
    let all = &mut pass.report.dependencies;
    all.extend(found.into_iter().map(|(at, wanted)| Dependency {
        ecosystem: wanted.ecosystem,
        name: redact_name(&wanted.name).into_owned(),
        version: wanted.version,
        line: document.locator.line_and_column(at).0,
    }));
    // Prose keeps each place, since one of them may only be a warning.
    let mut seen = foldhash::HashSet::default();
    let place = |line: u32| if document.language.is_prose() { line } else { 0 };
    all.retain(|each| {
        seen.insert((each.ecosystem, each.name.clone(), each.version.clone(), place(each.line)))
    });
}
