//! CSV and its kin, as spreadsheets save them.

use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};

use super::header::{Field, Header};
use super::{Line, Rows, Visit};
use crate::lift::import::cell::{Cell, certain_decimal_mark, trimmed};
use crate::lift::import::text_file::{head, open_text};
use crate::model::{AtPath, Error, Result};
use crate::text::decode;

const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// Titles and notes may come before the header.
const LAST_HEADER_LINE: usize = 50;
/// Read after the file. If it does not come back as a row, an open quote has swallowed the rest.
const END_MARK: &str = "\u{1}end";

pub struct Delimited {
    path: PathBuf,
    layout: Layout,
    decimal_mark: Option<char>,
}

pub struct Layout {
    pub header: Header,
    delimiter: u8,
    lines_before: usize,
}

fn reader<R: Read>(text: R, delimiter: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text)
}

/// The line and delimiter that come nearest to a header of scores, if any names a needed column.
pub fn best_layout(head: &str) -> Option<Layout> {
    let mut rest = head;
    let mut layouts = Vec::new();
    for (lines_before, line) in head.split_inclusive('\n').take(LAST_HEADER_LINE).enumerate() {
        for delimiter in DELIMITERS.into_iter().filter(|delimiter| line.as_bytes().contains(delimiter)) {
            if let Some(Ok(names)) = reader(rest.as_bytes(), delimiter).records().next() {
                layouts.push(Layout { header: Header::of(&names), delimiter, lines_before });
            }
        }
        rest = &rest[line.len()..];
    }
    layouts.retain(|layout| layout.header.missing().len() < layout.header.required().len());
    layouts.into_iter().min_by_key(|layout| layout.header.missing().len())
}

impl Delimited {
    pub fn open(path: &Path) -> Result<Self> {
        let head = head(path)?;
        let text = decode(&head);
        let layout = best_layout(&text).ok_or("no header row").at_input(path)?;
        let sample = reader(text.as_bytes(), layout.delimiter).into_records().flatten();
        let mark_in = |row: csv::StringRecord| {
            let figures =
                [Field::Baseline, Field::WithSkill, Field::Score, Field::BaselineSeconds, Field::Seconds];
            let mut cells = layout.header.fields.iter().zip(&row);
            cells.find_map(|(field, cell)| {
                certain_decimal_mark(cell).filter(|_| field.is_some_and(|it| figures.contains(&it)))
            })
        };
        let decimal_mark = sample.filter_map(mark_in).next().or((layout.delimiter == b',').then_some('.'));
        Ok(Self { path: path.into(), layout, decimal_mark })
    }

    fn line<'a>(&self, row: &'a csv::StringRecord, names: &csv::StringRecord) -> Option<Line<'a>> {
        let header = &self.layout.header;
        let is_filled = |cell: &&str| !trimmed(cell).is_empty();
        let is_rule = |cell: &str| self.layout.delimiter == b'|' && cell.contains("---");
        if !row.iter().any(|cell| is_filled(&cell)) || row == names || row.iter().any(is_rule) {
            return None;
        }
        let lacks_required =
            || header.fields.iter().skip(row.len()).flatten().any(|it| header.required().contains(it));
        let is_too_long = row.iter().skip(header.fields.len()).any(|cell| is_filled(&cell));
        Some(if row.iter().filter(is_filled).nth(1).is_none() && row[0].contains(' ') {
            Line::Note
        } else if is_too_long || lacks_required() {
            Line::Bad(format!("the row has {} cells and the header {}", row.len(), header.fields.len()))
        } else {
            Line::Cells(header.fields.iter().copied().zip(row.iter().map(Cell::Text)).collect())
        })
    }
}

impl Rows for Delimited {
    fn header(&self) -> &Header {
        &self.layout.header
    }

    fn decimal_mark(&self) -> Option<char> {
        self.decimal_mark
    }

    fn each(&self, visit: Visit) -> Result<()> {
        let mut text = open_text(&self.path)?;
        for _ in 0..self.layout.lines_before {
            text.skip_until(b'\n').at_input(&self.path)?;
        }
        let end = format!("\n{END_MARK}\n");
        let mut rows = reader(text.chain(end.as_bytes()), self.layout.delimiter);
        let (mut names, mut row) = (csv::StringRecord::new(), csv::StringRecord::new());
        rows.read_record(&mut names).at_input(&self.path)?;
        while rows.read_record(&mut row).at_input(&self.path)? {
            // Counted back from the row's end: its recorded start lies before any empty lines.
            let spanned = 1 + memchr::memchr_iter(b'\n', row.as_slice().as_bytes()).count();
            let number = (self.layout.lines_before + rows.position().line() as usize).saturating_sub(spanned);
            if row.as_slice() == END_MARK {
                break;
            } else if row.as_slice().ends_with(&end) {
                let (path, number) = (self.path.display(), number + 1);
                return Err(Error::usage(format!("{path}:{number}: a quote is opened and never closed")));
            } else if let Some(line) = self.line(&row, &names) {
                visit(number, &line)?;
            }
        }
        Ok(())
    }
}
