//! Plain tables of scores. A table is read twice, to check it and then to pass it on, so that it
//! need not fit in memory and a bad row leaves nothing half imported.

mod delimited;
mod header;
mod json_rows;
mod long_form;
mod parquet_rows;
mod record;
mod scale;

use std::mem::swap;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::dates::Orders;
use super::find::Found;
use super::identity::Content;
use crate::model::{AtPath, Error, Observer, Result, ScoreRow};
use crate::text::inert_line;
use delimited::Delimited;
use header::{Field, Header, Record};
use json_rows::JsonRows;
pub use json_rows::json_format;
use long_form::Waiting;
use parquet_rows::ParquetRows;
use record::{Parsed, RecordReader, is_summary};
use scale::Range;

pub const FORM: &str = "table";
const MOST_FAULTS: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Format {
    Delimited,
    JsonLines,
    JsonList,
    /// What `eval run` writes.
    OwnOutput,
    Parquet,
}

#[expect(
    clippy::large_enum_variant,
    reason = "passed once to a callback; a box would cost an allocation a row"
)]
enum Line<'a> {
    Cells(Record<'a>),
    /// A sentence below or among the rows.
    Note,
    Bad(String),
}

type Visit<'a> = &'a mut dyn FnMut(usize, &Line) -> Result<()>;

/// A file of rows that can be read more than once.
trait Rows {
    fn header(&self) -> &Header;

    /// Visits each row with its line, or in Parquet its number.
    fn each(&self, visit: Visit) -> Result<()>;

    /// What follows the file's name in a message.
    fn place(&self, number: usize) -> String {
        format!(":{number}")
    }

    fn decimal_mark(&self) -> Option<char> {
        Some('.')
    }
}

pub fn is_delimited_scores(head: &str) -> bool {
    delimited::best_layout(head).is_some_and(|layout| layout.header.missing().is_empty())
}

pub fn is_parquet_of_scores(path: &Path) -> bool {
    ParquetRows::open(path).is_ok_and(|rows| rows.header().missing().is_empty())
}

/// What a text that is nearly a table of scores lacks.
pub fn missing_columns(head: &str) -> Option<String> {
    if head.trim_start().starts_with(['{', '[']) {
        let header = json_rows::header_of_keys(head).0;
        return header.fault().filter(|_| header.missing().len() == 1);
    }
    delimited::best_layout(head)?.header.fault()
}

/// Bad rows, gathered so that one run names several.
#[derive(Default)]
pub struct Faults(Vec<String>);

impl Faults {
    /// Fails once there are too many to list.
    pub fn add(&mut self, fault: String) -> Result<()> {
        if self.0.len() == MOST_FAULTS {
            return Err(Error::usage(self.0.join("\n") + "\nand more"));
        }
        self.0.push(fault);
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        if self.0.is_empty() { Ok(()) } else { Err(Error::usage(self.0.join("\n"))) }
    }
}

/// A table whose every row has been checked.
pub struct Table {
    path: PathBuf,
    origin: String,
    rows: Box<dyn Rows>,
    reader: RecordReader,
    /// By skill, for rows that bring no id of their own.
    evaluation_ids: HashMap<String, String>,
}

#[derive(Default)]
struct Survey {
    range: Range,
    skills: HashMap<String, (Content, Range)>,
    first_unread_date: Option<usize>,
    date_orders: Orders,
    /// The first row that holds no scores, and how many do not.
    passed_over: Option<(usize, usize)>,
}

impl Survey {
    fn add(&mut self, number: usize, Parsed { row, bare, has_unread_date, dates, .. }: &Parsed) {
        self.range.add(*bare);
        let (content, range) = match self.skills.get_mut(&row.skill) {
            Some(known) => known,
            None => self.skills.entry(row.skill.clone()).or_default(),
        };
        range.add(*bare);
        if row.evaluation_id.is_empty() {
            content.add(row, row.model.as_deref(), row.evaluated_at);
        }
        self.date_orders = self.date_orders.and(dates.orders());
        self.first_unread_date = self.first_unread_date.or(has_unread_date.then_some(number));
    }
}

impl Table {
    pub fn survey(
        found: &Found,
        format: Format,
        scale: Option<f64>,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let path = &found.path;
        let rows: Box<dyn Rows> = match format {
            Format::Delimited => Box::new(Delimited::open(path)?),
            Format::Parquet => Box::new(ParquetRows::open(path)?),
            _ => Box::new(JsonRows::open(path, format)?),
        };
        rows.header().fault().map_or(Ok(()), Err).at_input(path)?;
        let scale = if format == Format::OwnOutput { Some(100.0) } else { scale };
        let reader = RecordReader::new(rows.header(), scale.unwrap_or(100.0), rows.decimal_mark());
        let (origin, evaluation_ids) = (found.origin.clone(), HashMap::default());
        let mut table = Self { path: path.clone(), origin, rows, reader, evaluation_ids };

        let mut survey = table.look_over()?;
        // One `29/05/2026` tells how to read every `04/05/2026` in its column.
        if survey.first_unread_date.is_some() && survey.date_orders != Orders::default() {
            table.reader.date_orders = survey.date_orders;
            survey = table.look_over()?;
        }
        if scale.is_none() {
            table.check_scale(&survey, observer)?;
        }
        table.warn_of_doubts(&survey, observer);
        for (skill, (content, _)) in survey.skills {
            table.evaluation_ids.insert(skill.clone(), content.evaluation_id(FORM, &skill));
        }
        Ok(table)
    }

    fn look_over(&self) -> Result<Survey> {
        let mut survey = Survey::default();
        self.each(&mut |number, parsed| {
            match parsed {
                Some(parsed) => survey.add(number, parsed),
                None => survey.passed_over.get_or_insert((number, 0)).1 += 1,
            }
            Ok(())
        })?;
        Ok(survey)
    }

    /// Whether the rows carry their identity, whichever file they are in.
    pub fn is_exported(&self) -> bool {
        self.rows.header().is_exported()
    }

    pub fn skills(&self) -> impl Iterator<Item = &str> {
        self.evaluation_ids.keys().map(String::as_str)
    }

    pub fn emit(&self, push: &mut dyn FnMut(&ScoreRow) -> Result<()>) -> Result<()> {
        let (mut waiting, mut skill) = (Waiting::default(), String::new());
        let (mut id, mut origin) = (String::new(), Some(self.origin.clone()));
        self.each(&mut |number, parsed| {
            let Some(Parsed { row: read, arm, .. }) = parsed else { return Ok(()) };
            // What the table gives a row is lent to it, since the next row is read over this one.
            let (lacks_id, lacks_origin) = (read.evaluation_id.is_empty(), read.origin.is_none());
            if lacks_id && skill != read.skill {
                let of_skill = self.evaluation_ids.get(&read.skill).ok_or("it changed while being read");
                id.clone_from(of_skill.at_input(&self.path)?);
                skill.clone_from(&read.skill);
            }
            let mut trade = |read: &mut ScoreRow| {
                if lacks_id {
                    swap(&mut read.evaluation_id, &mut id);
                }
                if lacks_origin {
                    swap(&mut read.origin, &mut origin);
                }
            };
            trade(read);
            let pushed = match arm {
                Some(arm) => waiting.join(number, *arm, read.clone()).map_or(Ok(()), |row| push(&row)),
                None => push(read),
            };
            trade(read);
            pushed
        })?;
        waiting.left_over().try_for_each(|row| push(&row))
    }

    /// Visits `None` for a note or a row of totals.
    fn each(&self, visit: &mut dyn FnMut(usize, Option<&mut Parsed>) -> Result<()>) -> Result<()> {
        let (mut faults, mut parsed) = (Faults::default(), Parsed::default());
        self.rows.each(&mut |number, line| {
            let is_read = match line {
                Line::Cells(record) if !is_summary(record) => {
                    self.reader.read(record, &mut parsed).map(|()| true)
                }
                Line::Bad(cause) => Err(cause.clone()),
                _ => Ok(false),
            };
            match is_read {
                Ok(is_read) => visit(number, is_read.then_some(&mut parsed)),
                Err(cause) => faults.add(format!("{}: {cause}", self.place(number))),
            }
        })?;
        faults.finish()
    }

    fn place(&self, number: usize) -> String {
        format!("{}{}", self.path.display(), self.rows.place(number))
    }

    fn check_scale(&self, survey: &Survey, observer: &dyn Observer) -> Result<()> {
        let path = self.path.display();
        if survey.range.could_be_fractions() {
            return Err(Error::usage(format!(
                "{path}: the scores could run from 0 to 1 or from 0 to 100. Say which with --scale 1 or --scale 100"
            )));
        }
        let doubtful = survey.skills.iter().filter(|(_, (_, range))| range.could_be_fractions());
        if survey.range.could_be_ratings() {
            observer.warn(&format!(
                "{path}: no score is above 10, and all are read as points out of 100; --scale gives the full score"
            ));
        } else if let Some(skill) = doubtful.map(|(skill, _)| inert_line(skill)).min() {
            observer.warn(&format!(
                "{path}: the scores of `{skill}` look like fractions of 1, but are read on the table's scale of \
                 0 to 100; --scale 100 confirms that"
            ));
        }
        Ok(())
    }

    fn warn_of_doubts(&self, survey: &Survey, observer: &dyn Observer) {
        if let Some((first, count)) = survey.passed_over {
            observer.warn(&format!(
                "{}: read as a note or a total and left out ({count} in all)",
                self.place(first)
            ));
        }
        if let Some(first) = survey.first_unread_date {
            observer.warn(&format!(
                "{}: `evaluated_at` is left null; write dates as 2026-05-29",
                self.place(first)
            ));
        }
        if self.rows.header().is_long() && !self.rows.header().has(Field::CaseId) {
            let path = self.path.display();
            observer.warn(&format!(
                "{path}: there is no case_id column, so the arms pair in the order of the rows"
            ));
        }
    }
}
