//! Rows as JSON objects: one to a line, in a list, or in the output of `eval run`.

use std::io::BufRead;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::header::{Field, Header, Record};
use super::{Format, Line, Rows, Visit};
use crate::lift::import::cell::Cell;
use crate::lift::import::json::{Document, LineParser};
use crate::lift::import::text_file::{head, open_text};
use crate::lift::scores_file::FORMAT_VERSION;
use crate::model::{AtPath, Result};
use crate::text::decode;

/// The header that the keys in a file's head make. A row may leave out a key whose value is null.
pub fn header_of_keys(head: &str) -> (Header, Vec<&str>) {
    let pieces: Vec<&str> = head.split('"').collect();
    let keys = pieces.windows(2).filter(|pair| pair[1].trim_start().starts_with(':') && pair[0].len() < 64);
    let mut keys: Vec<&str> = keys.map(|pair| pair[0]).collect();
    keys.sort_unstable();
    keys.dedup();
    (Header::of(&keys), keys)
}

/// How the head of a JSON file holds rows of scores, if it does.
pub fn json_format(head: &str) -> Option<Format> {
    if !header_of_keys(head).0.missing().is_empty() {
        return None;
    }
    if head.trim_start().starts_with('[') {
        return Some(Format::JsonList);
    }
    let mut parser = LineParser::new();
    let mut is_row = |line: &str| {
        let is_flat =
            |(key, cell): &(&str, Cell)| *cell != Cell::Nested && Header::of([key]).has(Field::Skill);
        line.starts_with('{') && parser.fields(line).is_ok_and(|fields| fields.iter().any(is_flat))
    };
    head.lines().take(100).any(&mut is_row).then_some(Format::JsonLines)
}

pub struct JsonRows {
    path: PathBuf,
    format: Format,
    header: Header,
    fields: HashMap<String, Option<Field>>,
}

impl JsonRows {
    pub fn open(path: &Path, format: Format) -> Result<Self> {
        let head = head(path)?;
        let text = decode(&head);
        let own_keys = || Field::ALL.iter().map(|field| field.as_str()).collect();
        let keys = if format == Format::OwnOutput { own_keys() } else { header_of_keys(&text).1 };
        let mut header = Header::of(&keys);
        let fields = keys.into_iter().map(str::to_owned).zip(header.fields.clone()).collect();
        // Rows may spell one key in different ways.
        header.fields.sort_unstable();
        header.fields.dedup();
        Ok(Self { path: path.into(), format, header, fields })
    }

    fn record<'a>(&self, cells: impl Iterator<Item = (&'a str, Cell<'a>)>) -> Record<'a> {
        let field = |key| self.fields.get(key).copied().unwrap_or_else(|| Header::of([key]).fields[0]);
        cells.map(|(key, cell)| (field(key), cell)).collect()
    }

    fn each_line(&self, visit: Visit) -> Result<()> {
        let mut parser = LineParser::new();
        for (number, line) in (1..).zip(open_text(&self.path)?.lines()) {
            let line = line.at_input(&self.path)?;
            // Files that were joined keep their byte-order marks.
            let line = line.trim_start_matches('\u{FEFF}').trim();
            if !line.is_empty() {
                let cells = parser.fields(line).map(|fields| self.record(fields.into_iter()));
                visit(number, &cells.map_or_else(Line::Bad, Line::Cells))?;
            }
        }
        Ok(())
    }

    fn each_item(&self, visit: Visit) -> Result<()> {
        let document = Document::read(&self.path)?;
        let is_own = self.format == Format::OwnOutput;
        if is_own && document.value["format_version"].as_u64().is_none_or(|version| version > FORMAT_VERSION)
        {
            let cause = format!("this catalog reads scores files up to format {FORMAT_VERSION}; upgrade it");
            return Err(document.fault("format_version", &cause));
        }
        for (number, item) in document.items(is_own.then_some("scores"))? {
            let cells = item
                .as_object()
                .map(|row| self.record(row.iter().map(|(key, it)| (key.as_str(), it.into()))));
            visit(number, &cells.map_or_else(|| Line::Bad("not a JSON object".into()), Line::Cells))?;
        }
        Ok(())
    }
}

impl Rows for JsonRows {
    fn header(&self) -> &Header {
        &self.header
    }

    fn each(&self, visit: Visit) -> Result<()> {
        if self.format == Format::JsonLines { self.each_line(visit) } else { self.each_item(visit) }
    }
}
