//! Plain words for the prefilter. They are no findings: they say where code is worth parsing.

use crate::facts::Cue;

/// Where a sign starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    pub at: usize,
    pub cue: Cue,
}

pub(super) struct Sign {
    pub regex: String,
    length: usize,
    /// Whether no letter may stand before it, and after it.
    bounds: (bool, bool),
    cue: Cue,
}

impl Sign {
    pub fn new(word: &str, cue: Cue) -> Self {
        // A longer sign may be the start of a name: `writeFileSync`, `base64 -di`.
        let is_name = word.len() < 5 && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let is_dot_file = word.starts_with('.') && matches!(cue, Cue::Source | Cue::Target) && word.len() < 8;
        let is_word = word.starts_with(char::is_alphabetic) && !word.ends_with("code(");
        let bounds = (is_word || is_dot_file, is_name || is_dot_file);
        Self { regex: regex::escape(word), length: word.len(), bounds, cue }
    }

    /// The hit that ends at `end`, if it is one.
    pub fn spot(&self, text: &str, end: usize) -> Option<Spot> {
        let (bytes, at) = (text.as_bytes(), end.saturating_sub(self.length));
        // `\n` in a string is no letter.
        let follows_letter = match bytes[..at] {
            [.., b'\\', _] => false,
            [.., last] => last.is_ascii_alphanumeric(),
            [] => false,
        };
        let is_in_word = (self.bounds.0 && follows_letter)
            || (self.bounds.1 && bytes.get(end).is_some_and(u8::is_ascii_alphabetic));
        (!is_in_word).then(|| Spot { at: text.floor_char_boundary(at), cue: self.cue })
    }
}
