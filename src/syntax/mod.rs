//! Parsers, one file for each language. Each lowers text to [facts](crate::facts) and judges nothing.

mod data;
mod errors;
mod html;
mod javascript;
mod loose;
mod markdown;
mod notebook;
pub mod outline;
mod powershell;
mod python;
mod shell;
mod slice;
mod tree;

pub use errors::first_error;
pub use loose::{commands_in, language_of_snippet, statements_at};
pub use slice::without_idle_functions;
use tree::Lowered;

use crate::facts::{Block, Budget, Language, Piece};

/// Code in a language that [has a parser](Language::has_parser). `spots` are offsets in the file: the
/// strings and comments that hold one are given as text too.
pub fn code(language: Language, code: &Piece, spots: &[usize], budget: &Budget) -> Option<Lowered> {
    let grammar = match language {
        Language::Shell => &shell::GRAMMAR,
        Language::PowerShell => &powershell::GRAMMAR,
        Language::Python => &python::GRAMMAR,
        Language::JavaScript => &javascript::GRAMMAR,
        _ => return None,
    };
    tree::lower(grammar, code, spots, budget)
}

/// Anything else, as blocks of text and fenced code. Of plain lines, only those at `spots` are given.
pub fn blocks(language: Language, text: &Piece, spots: &[usize]) -> Vec<Block> {
    let parsed = match language {
        Language::Markdown | Language::Text => Some(markdown::blocks(text)),
        Language::Html => Some(html::blocks(text)),
        Language::Json | Language::Yaml => data::blocks(text, spots),
        Language::Notebook => notebook::blocks(text),
        _ => None,
    };
    parsed.unwrap_or_else(|| loose::lines_at(language, text, spots))
}
