//! One text on its way through the checks.

use super::checker::Checker;
use super::document::Document;
use super::file_report::FileReport;
use super::hits::Hits;
use crate::facts::Budget;
use crate::rules::Matches;

pub(super) struct Pass<'a> {
    pub checker: &'a Checker,
    pub document: &'a Document<'a>,
    pub matches: &'a Matches,
    pub budget: &'a Budget,
    pub hits: Hits<'a>,
    pub report: FileReport,
}
