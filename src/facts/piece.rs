//! Text taken out of a file, which still knows where each part of it stood.

use std::ops::Range;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Piece {
    pub text: String,
    /// An offset in `text`, and the offset in the file that it came from, in order.
    origins: Vec<(usize, usize)>,
}

impl Piece {
    pub fn new(text: impl Into<String>, origin: usize) -> Self {
        Self { text: text.into(), origins: vec![(0, origin)] }
    }

    pub fn push(&mut self, text: &str, origin: usize) {
        if self.origins.is_empty() || self.origin(self.text.len()) != origin {
            self.origins.push((self.text.len(), origin));
        }
        self.text.push_str(text);
    }

    /// Adds text that stands nowhere in the file.
    pub fn pad(&mut self, text: &str) {
        self.text.push_str(text);
    }

    /// Adds `range` of another piece.
    pub fn push_part(&mut self, other: &Self, range: Range<usize>) {
        let first = other.origins.partition_point(|(start, _)| *start <= range.start);
        let cuts = other.origins[first..].iter().map(|(start, _)| *start).take_while(|at| *at < range.end);
        let mut from = range.start;
        for to in cuts.chain([range.end]) {
            self.push(&other.text[from..to], other.origin(from));
            from = to;
        }
    }

    pub fn part(&self, range: Range<usize>) -> Self {
        let mut part = Self::default();
        part.push_part(self, range);
        part
    }

    /// Where an offset stood in the file. After a decoded escape it may be a few bytes early.
    pub fn origin(&self, at: usize) -> usize {
        let index = self.origins.partition_point(|(start, _)| *start <= at).saturating_sub(1);
        self.origins.get(index).map_or(0, |(start, origin)| origin + at.saturating_sub(*start))
    }

    pub fn span(&self, range: Range<usize>) -> Range<usize> {
        let start = self.origin(range.start);
        start..if range.is_empty() { start } else { start.max(self.origin(range.end - 1) + 1) }
    }

    pub fn whole_span(&self) -> Range<usize> {
        self.span(0..self.text.len())
    }

    /// The offset that is nearest to `origin` in the file.
    pub fn offset_of(&self, origin: usize) -> usize {
        let index = self.origins.partition_point(|(_, known)| *known <= origin).saturating_sub(1);
        let end = self.origins.get(index + 1).map_or(self.text.len(), |(next, _)| *next);
        let at = self.origins.get(index).map_or(0, |(start, known)| start + origin.saturating_sub(*known));
        self.text.floor_char_boundary(at.min(end))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_keeps_the_origins_of_its_text() {
        let mut piece = Piece::new("run ", 10);
        piece.push("this", 16);
        piece.push(" now", 22);
        let part = piece.part(2..10);
        assert_eq!((part.text.as_str(), part.span(2..6), part.whole_span()), ("n this n", 16..20, 12..24));
        assert_eq!([14, 17, 99].map(|origin| piece.offset_of(origin)), [4, 5, 12]);
    }
}
