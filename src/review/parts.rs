//! Cuts a skill into parts that each fit one request, and finds a quote in one.

use std::sync::Arc;

use super::pages::Page;
use crate::text::{estimate_tokens, shorten};

/// A longer line is cut into pieces of this many characters.
const PIECE: usize = 400;
/// What a part repeats of the one before, so that no order is cut in two.
const OVERLAP_TOKENS: i64 = 120;
/// A shorter quote counts only if it is a whole line.
const SHORTEST_QUOTE: usize = 8;
const LONGEST_PURPOSE: usize = 1100;

#[derive(Clone)]
pub struct Piece {
    pub file: Arc<str>,
    pub line: usize,
    pub text: String,
    /// Whether its line goes on in the next piece.
    is_cut: bool,
}

pub struct Part {
    /// From 1.
    pub number: usize,
    of: usize,
    /// The skill's name and description, for the parts that lack its front matter.
    purpose: Option<String>,
    pieces: Vec<Piece>,
}

pub fn parts_of(pages: Vec<Page>, purpose: &str, part_tokens: i64) -> Vec<Part> {
    let cost = |piece: &Piece| estimate_tokens(&piece.text) + 1;
    let (mut groups, mut group, mut tokens) = (Vec::new(), Vec::<Piece>::new(), 0);
    for piece in pages.into_iter().flat_map(pieces_of) {
        let is_new_file = group.last().is_none_or(|last| last.file != piece.file);
        let needed = cost(&piece) + if is_new_file { estimate_tokens(&piece.file) + 15 } else { 0 };
        if tokens + needed > part_tokens && !group.is_empty() {
            tokens = 0;
            let is_repeated = |last: &&Piece| {
                let has_room = !is_new_file && last.file == piece.file && tokens < OVERLAP_TOKENS;
                tokens += if has_room { cost(last) } else { 0 };
                has_room
            };
            let repeated = group.iter().rev().take_while(is_repeated).count();
            let next = group[group.len() - repeated..].to_vec();
            groups.push(std::mem::replace(&mut group, next));
        }
        tokens += needed;
        group.push(piece);
    }
    groups.extend((!group.is_empty()).then_some(group));
    let (of, purpose) = (groups.len(), shorten(purpose, LONGEST_PURPOSE));
    let part = |(index, pieces)| Part {
        number: index + 1,
        of,
        purpose: (index > 0).then(|| purpose.to_string()),
        pieces,
    };
    groups.into_iter().enumerate().map(part).collect()
}

fn pieces_of(page: Page) -> impl Iterator<Item = Piece> {
    let file: Arc<str> = page.file.into();
    page.lines.into_iter().flat_map(move |line| {
        let characters: Vec<char> = line.text.chars().collect();
        let count = characters.len().div_ceil(PIECE);
        let piece = |(index, text): (usize, &[char])| Piece {
            file: file.clone(),
            line: line.number,
            text: text.iter().collect(),
            is_cut: index + 1 < count,
        };
        characters.chunks(PIECE).enumerate().map(piece).collect::<Vec<_>>()
    })
}

impl Part {
    pub fn text(&self, marker: &str) -> String {
        let mut text = format!("{marker} part {} of {}\n", self.number, self.of);
        text.extend(self.purpose.iter().map(|purpose| format!("{marker} stated purpose\n{purpose}\n")));
        for file in self.pieces.chunk_by(|a, b| a.file == b.file) {
            text += &format!("{marker} file {}\n", file[0].file);
            file.iter()
                .for_each(|piece| text.extend([piece.text.as_str(), if piece.is_cut { "" } else { "\n" }]));
            text.extend((!text.ends_with('\n')).then_some('\n'));
        }
        text + marker + " end\n"
    }

    /// Where `quote` starts, with the whole of the pieces that it touches. Models lose spacing and
    /// Markdown's marks when they copy, so those do not count.
    pub fn find(&self, quote: &str) -> Option<Piece> {
        let wanted = bare(quote.trim().trim_matches(['…', '.']));
        self.pieces.chunk_by(|a, b| a.file == b.file).find_map(|file| {
            let texts: Vec<String> = file.iter().map(|piece| bare(&piece.text)).collect();
            if wanted.chars().count() < SHORTEST_QUOTE {
                let is_word = wanted.contains(char::is_alphanumeric);
                return texts.iter().position(|text| is_word && *text == wanted).map(|at| file[at].clone());
            }
            let (start, mut end) = (texts.concat().find(&wanted)?, 0);
            let mut touched = file.iter().zip(&texts).filter_map(|(piece, text)| {
                end += text.len();
                (end > start && end - text.len() < start + wanted.len()).then_some(piece)
            });
            let first = touched.next()?.clone();
            Some(touched.fold(first, |all, next| {
                let text = [all.text.as_str(), if all.is_cut { "" } else { " " }, &next.text].concat();
                Piece { text, is_cut: next.is_cut, ..all }
            }))
        })
    }
}

fn bare(text: &str) -> String {
    text.chars().filter(|c| !c.is_whitespace() && !"`*\\\"'“”‘’".contains(*c)).collect()
}
