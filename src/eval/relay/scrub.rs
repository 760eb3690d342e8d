//! Takes keys out of a reply while it streams. Servers quote a key in their errors.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::SHORTEST_SECRET;

const MASK: &[u8] = b"[key]";
const ESCAPED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub(super) struct Scrubber {
    /// The longest first, in case one starts with another.
    spellings: Vec<String>,
    held: Vec<u8>,
}

impl Scrubber {
    pub fn new<'a>(secrets: impl Iterator<Item = &'a str>) -> Self {
        let spell = |secret: &str| {
            [
                secret.into(),
                secret.replace('/', "\\/"),
                utf8_percent_encode(secret, ESCAPED_IN_URLS).to_string(),
            ]
        };
        let mut spellings: Vec<String> =
            secrets.filter(|secret| secret.len() >= SHORTEST_SECRET).flat_map(spell).collect();
        spellings.sort_by_key(|spelling| std::cmp::Reverse(spelling.len()));
        spellings.dedup();
        Self { spellings, held: Vec::new() }
    }

    /// What may be sent on now. Only an end that could be the start of a key waits for more.
    pub fn push(&mut self, bytes: &[u8], is_last: bool) -> Vec<u8> {
        self.held.extend(bytes);
        let (mut clean, mut rest) = (Vec::with_capacity(self.held.len()), &self.held[..]);
        while let [first, after @ ..] = rest {
            let mut spellings = self.spellings.iter().map(String::as_bytes);
            if !is_last && spellings.clone().any(|key| key.len() > rest.len() && key.starts_with(rest)) {
                break;
            }
            match spellings.find_map(|key| rest.strip_prefix(key)) {
                Some(after_key) => {
                    clean.extend(MASK);
                    rest = after_key;
                }
                None => {
                    clean.push(*first);
                    rest = after;
                }
            }
        }
        self.held = rest.to_vec();
        clean
    }

    /// For a whole text, before any streaming.
    pub fn clean(&mut self, text: &str) -> String {
        String::from_utf8_lossy(&self.push(text.as_bytes(), true)).into_owned()
    }
}
