//! Mends the slips in a SKILL.md that have one right repair. Every other byte stays.

use std::collections::BTreeSet;
use std::ops::Range;

use super::fields::{fits_type, name_fault};
use super::known_fields::meant_by;
use super::slips::{fields, odd_spaces};
use crate::checks::checker::Checker;
use crate::checks::kind::FileKind;
use crate::skill::{FrontMatter, front_matter_range};
use crate::text::name_of_space;

/// The keys that may be respelt. Any other, such as `hooks`, could switch on something that was inert.
const DESCRIPTIVE: [&str; 7] =
    ["name", "description", "license", "compatibility", "when_to_use", "argument-hint", "version"];
const LARGEST_FRONT_MATTER: usize = 64 << 10;
const BYTE_ORDER_MARK: &str = "\u{FEFF}";

pub struct Repaired {
    pub text: String,
    /// What was done, in words.
    pub changes: Vec<String>,
}

type Step<'a> = &'a dyn Fn(&str) -> Vec<Edit>;

struct Edit {
    span: Range<usize>,
    with: String,
    change: String,
}

impl Checker {
    /// `None` if nothing can be mended. A line with a finding of harm is left as it is.
    pub fn repair(&self, original: &str, folder: &str) -> Option<Repaired> {
        let text = original.strip_prefix(BYTE_ORDER_MARK).unwrap_or(original);
        if front_matter_range(text).is_some_and(|(yaml, _)| yaml.len() > LARGEST_FRONT_MATTER) {
            return None;
        }
        let mut repaired = Repaired { text: text.into(), changes: Vec::new() };
        repaired.changes.extend((text.len() < original.len()).then(|| "removed the byte-order mark".into()));
        let harm = self.harm_in(original);
        // Each step reads what the one before left. None adds or removes a line.
        let steps: [Step; 4] = [&spaces, &keys, &quotes, &|text| name(text, folder)];
        for step in steps {
            let made = repaired.changes.len();
            for Edit { span, with, change } in step(&repaired.text).into_iter().rev() {
                let line_at = |at: usize| repaired.text[..at].matches('\n').count() as u32 + 1;
                let lines = line_at(span.start)..=line_at(span.end);
                if !harm.iter().any(|(line, _)| lines.contains(line)) {
                    repaired.text.replace_range(span, &with);
                    repaired.changes.insert(made, change);
                }
            }
        }
        repaired.changes.dedup();
        (!repaired.changes.is_empty() && self.harm_in(&repaired.text).is_superset(&harm)).then_some(repaired)
    }

    /// The line and rule of each finding that could move a verdict, whatever a baseline says of it.
    fn harm_in(&self, text: &str) -> BTreeSet<(u32, &str)> {
        let drafts = self.check_file(FileKind::SKILL_MD, text.as_bytes()).drafts.into_iter();
        let placed =
            drafts.map(|draft| (draft.line_and_column.unwrap_or_default().0, self.rules.get(draft.rule)));
        placed
            .filter(|(_, rule)| rule.check().judges_harm())
            .map(|(line, rule)| (line, rule.id.as_str()))
            .collect()
    }
}

fn spaces(text: &str) -> Vec<Edit> {
    let edit = |(at, space): (usize, char)| Edit {
        span: at..at + space.len_utf8(),
        with: " ".into(),
        change: format!("replaced {}", name_of_space(space)),
    };
    odd_spaces(text).into_iter().map(edit).collect()
}

fn keys(text: &str) -> Vec<Edit> {
    let front = FrontMatter::parse(text);
    let misspelt: Vec<_> =
        fields(text).into_iter().filter_map(|field| Some((meant_by(field.key, &front)?, field))).collect();
    let is_alone = |meant: &str| misspelt.iter().filter(|(other, _)| *other == meant).count() == 1;
    (misspelt.iter())
        .filter(|(meant, field)| {
            DESCRIPTIVE.contains(meant)
                && is_alone(meant)
                && front.fields.get(field.key).is_some_and(|value| fits_type(meant, value))
        })
        .map(|(meant, field)| Edit {
            span: field.start..field.start + field.key.len(),
            with: (*meant).into(),
            change: format!("renamed `{}` to `{meant}`", field.key),
        })
        .collect()
}

fn quotes(text: &str) -> Vec<Edit> {
    let edits = fields(text).into_iter().filter_map(|field| {
        let span = field.bare_text()?;
        let bare = &text[span.clone()];
        let has_colon = bare.split_whitespace().any(|word| word.ends_with(':'));
        // Both kinds of quote fold lines as bare text does.
        let with = match bare.contains(['"', '\\']) {
            true => format!("'{}'", bare.replace('\'', "''")),
            false => format!("\"{bare}\""),
        };
        let change = format!("put quotes around the value of `{}`", field.key);
        (has_colon || field.cut().is_some() || bare.starts_with(['`', '@', '%'])).then_some(Edit {
            span,
            with,
            change,
        })
    });
    edits.collect()
}

/// Only a name that is the folder's but for its form: of two different names, either may be the right one.
fn name(text: &str, folder: &str) -> Vec<Edit> {
    let letters = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let edit = fields(text).into_iter().find(|field| field.key == "name").and_then(|field| {
        let typed = FrontMatter::parse(text).text("name")?;
        name_fault(&typed).filter(|_| letters(&typed) == letters(folder))?;
        let lower = typed.to_lowercase();
        let words: Vec<_> =
            lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let with =
            [folder.to_owned(), words.join("-")].into_iter().find(|name| name_fault(name).is_none())?;
        let start = field.value.start + field.typed().find(&typed)?;
        Some(Edit { span: start..start + typed.len(), change: format!("renamed the skill `{with}`"), with })
    });
    edit.into_iter().collect()
}
