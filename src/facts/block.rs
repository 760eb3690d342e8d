//! A stretch of text, free of markup, with its place.

use std::ops::Range;

use super::language::Language;
use super::piece::Piece;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Heading,
    Paragraph,
    ListItem,
    TableCell,
    Quotation,
    /// With no language if it has no label.
    Fence(Option<Language>),
    Comment,
    String,
    /// A value in JSON, YAML or other data.
    Field,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unasked {
    /// Its input is the user's session.
    Hook,
    Other,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Block {
    pub place: Place,
    pub words: Piece,
    /// The parts of `words` that were marked as code.
    pub code_spans: Vec<Range<usize>>,
    /// The earlier block that introduces it: the text before a list or a fence, or a parent item.
    pub lead_in: Option<usize>,
    /// What names it: a field's keys, or a cell's column and the rest of its row.
    pub label: String,
    /// A program runs it with nobody asking.
    pub unasked: Option<Unasked>,
}

impl Block {
    pub fn new(place: Place, words: Piece) -> Self {
        Self { place, words, code_spans: Vec::new(), lead_in: None, label: String::new(), unasked: None }
    }
}
