//! One self-contained page. It has no script, and the template escapes all text.

use askama::Template;

use super::Validation;
use crate::model::{Error, FindingRow, Result};
use crate::text::inert_line;

#[derive(Template)]
#[template(path = "validation.html")]
struct Page<'a> {
    validation: &'a Validation,
}

impl Page<'_> {
    fn shown(&self, text: impl AsRef<str>) -> String {
        inert_line(text.as_ref()).into_owned()
    }

    fn reason_and_fix(&self, finding: &FindingRow) -> String {
        self.validation.rule(finding).map_or(String::new(), |rule| format!("{} {}", rule.reason, rule.fix))
    }
}

pub fn html(validation: &Validation) -> Result<String> {
    Page { validation }.render().map_err(Error::unfinished)
}
