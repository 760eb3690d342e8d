//! Splits text into the words that copies are compared by and searched by.
//!
//! Text is NFKC and lower case. A word is a run of letters and digits, or one Han, kana or Hangul
//! character.

use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfkc_quick};

const MULTIPLIER: u64 = 0x9E37_79B9_7F4A_7C15;
const ASCII_BLOCK: usize = 512;

/// Lower case for a letter or digit, and 0 for any other byte.
static FOLDED: [u8; 256] = {
    let mut table = [0; 256];
    let mut byte = 0u8;
    while byte < 128 {
        if byte.is_ascii_alphanumeric() {
            table[byte as usize] = byte.to_ascii_lowercase();
        }
        byte += 1;
    }
    table
};

/// Whether `c` is a word by itself: its script puts no spaces between words.
pub fn stands_alone(c: char) -> bool {
    matches!(c,
        '\u{1100}'..='\u{11FF}' | '\u{3005}'..='\u{3007}' | '\u{3040}'..='\u{30FF}' | '\u{3130}'..='\u{318F}'
        | '\u{31F0}'..='\u{31FF}' | '\u{3400}'..='\u{9FFF}' | '\u{A960}'..='\u{A97F}'
        | '\u{AC00}'..='\u{D7FF}' | '\u{F900}'..='\u{FAFF}' | '\u{1AFF0}'..='\u{1B16F}'
        | '\u{20000}'..='\u{3FFFF}')
}

/// Whether it is one of the commonest words of English, and of no other language.
pub fn is_common_in_english(word: &str) -> bool {
    matches!(word, "the" | "and" | "with" | "that" | "when" | "this" | "from" | "you" | "your")
}

/// Calls `each` with every word, in order.
pub fn for_each_word(text: &str, mut each: impl FnMut(&str)) {
    for_each_piece(text, |piece, is_ascii| {
        let folded = if is_ascii { piece.to_ascii_lowercase() } else { fold(piece) };
        split_folded(&folded, &mut each);
    });
}

pub fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for_each_word(text, |word| words.push(word.to_owned()));
    words
}

/// A hash of each of [`words`], without making the strings. It is the same on every machine.
pub fn word_hashes(text: &str) -> Vec<u64> {
    let mut hashes = Vec::with_capacity(text.len() / 6);
    for_each_piece(text, |piece, is_ascii| {
        if is_ascii {
            hash_ascii_words(piece.as_bytes(), &mut hashes);
        } else {
            split_folded(&fold(piece), &mut |word| hashes.push(word.bytes().fold(0, absorb)));
        }
    });
    hashes
}

fn absorb(hash: u64, byte: u8) -> u64 {
    (hash.rotate_left(23) ^ u64::from(byte)).wrapping_mul(MULTIPLIER)
}

/// Has no branch on a word's end, which the processor would mispredict once a word.
fn hash_ascii_words(bytes: &[u8], hashes: &mut Vec<u64>) {
    let mut ended = [0; ASCII_BLOCK];
    let (mut hash, mut was_word) = (0, false);
    for block in bytes.chunks(ASCII_BLOCK) {
        let mut count = 0;
        for byte in block {
            let folded = FOLDED[usize::from(*byte)];
            let is_word = folded != 0;
            ended[count % ASCII_BLOCK] = hash;
            count += usize::from(was_word & !is_word);
            hash = std::hint::select_unpredictable(is_word, absorb(hash, folded), 0);
            was_word = is_word;
        }
        hashes.extend_from_slice(&ended[..count]);
    }
    if was_word {
        hashes.push(hash);
    }
}

/// Cuts `text` at white space, so that only the stretches that are not ASCII pay for Unicode.
fn for_each_piece(text: &str, mut each: impl FnMut(&str, bool)) {
    let mut rest = text;
    while let Some(wide) = first_wide_byte(rest.as_bytes()) {
        let (before, after) = rest.as_bytes().split_at(wide);
        let start = before.iter().rposition(u8::is_ascii_whitespace).unwrap_or(0);
        let end = wide + after.iter().position(u8::is_ascii_whitespace).unwrap_or(after.len());
        each(&rest[..start], true);
        each(&rest[start..end], false);
        rest = &rest[end..];
    }
    each(rest, true);
}

fn first_wide_byte(bytes: &[u8]) -> Option<usize> {
    let clean = bytes.as_chunks::<16>().0.iter().take_while(|block| block.is_ascii()).count() * 16;
    bytes[clean..].iter().position(|byte| !byte.is_ascii()).map(|at| clean + at)
}

fn fold(piece: &str) -> String {
    match is_nfkc_quick(piece.chars()) {
        IsNormalized::Yes => piece.to_lowercase(),
        _ => piece.nfkc().collect::<String>().to_lowercase(),
    }
}

fn split_folded(folded: &str, each: &mut impl FnMut(&str)) {
    let mut start = 0;
    for (at, c) in folded.char_indices() {
        let is_wordy = matches!(c, '\u{4E00}'..='\u{9FFF}') || c.is_alphanumeric();
        if is_wordy && !stands_alone(c) {
            continue;
        }
        if start < at {
            each(&folded[start..at]);
        }
        start = at + c.len_utf8();
        if is_wordy {
            each(&folded[at..start]);
        }
    }
    if start < folded.len() {
        each(&folded[start..]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_folded_runs_or_single_wide_characters() {
        assert_eq!(words("Sort_ROWS, v2.0!"), ["sort", "rows", "v2", "0"]);
        assert_eq!(words("ＰＤＦ ﬁle cafe\u{301}—ok"), ["pdf", "file", "café", "ok"]);
        assert_eq!(words("读PDF表・かナ한글"), ["读", "pdf", "表", "か", "ナ", "한", "글"]);
    }

    #[test]
    fn the_quick_hashes_are_those_of_the_words() {
        let text = "Plain ASCII, ＷＩＤＥ and 表格 naïve\tx ".repeat(3) + &"a bc-DEF ".repeat(300) + "end";
        for (start, _) in text.char_indices().take(200) {
            let text = &text[start..];
            let slow: Vec<u64> = words(text).iter().map(|word| word.bytes().fold(0, absorb)).collect();
            assert_eq!(word_hashes(text), slow);
        }
    }
}
