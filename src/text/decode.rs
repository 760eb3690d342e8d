//! Bytes to text, so that a file saved another way reads the same.

use std::borrow::Cow;
use std::collections::BTreeSet;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::runs::{count_bytes, long_runs};

const SAMPLE_BYTES: usize = 8192;
const GUESSED_BYTES: usize = 64 << 10;
const SHORTEST_STRETCH: usize = 8;
/// With fewer different characters outside ASCII to go by, a guess is often wrong.
const CHARACTERS_FOR_A_GUESS: usize = 10;
/// This many bytes that make no sense are a word in another encoding, not a slip.
const WORD_BYTES: usize = 4;

/// A file as text.
pub struct Decoded<'a> {
    /// With no byte-order mark, and `\n` for every line end. Zero bytes are dropped, as a shell drops
    /// them; that also reads the UTF-16 that PowerShell appends to a UTF-8 file.
    pub text: Cow<'a, str>,
    bytes: &'a [u8],
    encoding: &'static Encoding,
    is_sure: bool,
}

impl<'a> Decoded<'a> {
    pub fn of(bytes: &'a [u8]) -> Self {
        let (marked, mark) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
        let body = &bytes[mark..];
        if let (true, Ok(text)) = (marked == UTF_8, simdutf8::basic::from_utf8(body)) {
            return Self { text: with_unix_lines(text.into()), bytes, encoding: UTF_8, is_sure: true };
        }
        let (encoding, is_sure) = if marked == UTF_8 { guess(body) } else { (marked, true) };
        let text = with_unix_lines(encoding.decode_without_bom_handling(body).0);
        Self { text, bytes, encoding, is_sure }
    }

    /// Whether the text is the bytes as they are, which then hold no zero byte and nothing compressed.
    pub fn is_verbatim(&self) -> bool {
        matches!(self.text, Cow::Borrowed(_))
    }

    pub fn is_utf16(&self) -> bool {
        self.encoding == UTF_16LE || self.encoding == UTF_16BE
    }

    /// Why the text may not be what its author wrote.
    pub fn doubt(&self) -> Option<String> {
        if self.is_verbatim() {
            return None;
        }
        // Without its zero bytes, wide text is right only where it is ASCII.
        let is_wide = !self.is_utf16() || self.bytes.starts_with(b"\xFF\xFE\0\0");
        let cause = if is_wide
            && count_bytes(self.bytes, |byte| byte == 0) > WORD_BYTES + self.bytes.len() / 8
            && !self.text.bytes().all(is_plain)
        {
            "UTF-32, UTF-16 with no byte-order mark, or binary data".into()
        } else if self.is_sure {
            return None;
        } else if self.encoding == UTF_8 {
            "partly UTF-8 and partly another encoding".into()
        } else {
            format!("not UTF-8, and its encoding cannot be told for sure (perhaps {})", self.encoding.name())
        };
        Some(format!("the text is {cause}; save it as UTF-8"))
    }

    /// What a program that knows only UTF-8 finds in a file of another encoding. A shell runs those
    /// lines whatever mark stands before them, and whatever byte would swallow their first letter.
    pub fn second_reading(&self) -> Option<String> {
        let read = |bytes| with_unix_lines(UTF_8.decode_without_bom_handling(bytes).0);
        if !self.is_utf16() {
            return (self.encoding != UTF_8).then(|| read(self.bytes).into_owned());
        }
        let runs = long_runs(self.bytes, SHORTEST_STRETCH, is_plain);
        let stretches: Vec<_> = runs.map(|run| read(&self.bytes[run])).collect();
        (!stretches.is_empty()).then(|| stretches.join("\n"))
    }
}

/// The best reading of any bytes. See [`Decoded`].
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    Decoded::of(bytes).text
}

/// The text, or why it may be garbled.
pub fn decode_surely(bytes: &[u8]) -> Result<Cow<'_, str>, String> {
    let decoded = Decoded::of(bytes);
    decoded.doubt().map_or(Ok(decoded.text), Err)
}

/// The encoding of bytes that are not valid UTF-8, and whether it can be relied on.
fn guess(bytes: &[u8]) -> (&'static Encoding, bool) {
    let lines = || bytes.split_inclusive(|byte| *byte == b'\n').filter(|line| !line.is_ascii());
    let stray = |bytes: &[u8]| bytes.utf8_chunks().map(|chunk| chunk.invalid().len()).sum::<usize>();
    let whole = bytes.utf8_chunks().map(|chunk| count_bytes(chunk.valid().as_bytes(), |byte| byte >= 0xC0));
    // The detector rules UTF-8 out at the first stray byte, which would garble all the rest.
    if whole.sum::<usize>() >= stray(bytes) {
        return (UTF_8, lines().all(|line| stray(line) < WORD_BYTES));
    }
    let sample: Vec<u8> = lines().flatten().copied().take(GUESSED_BYTES).collect();
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&sample, false);
    let guessed = detector.guess(None, Utf8Detection::Deny);
    let characters: BTreeSet<char> =
        guessed.decode_without_bom_handling(&sample).0.chars().filter(|c| !c.is_ascii()).collect();
    let is_crowded = |count, within| {
        sample.windows(within).any(|window| count_bytes(window, |byte| byte >= 0x80) >= count)
    };
    if guessed != WINDOWS_1252 && characters.len() >= CHARACTERS_FOR_A_GUESS {
        (guessed, guessed.decode_without_bom_handling(bytes).0.matches('\u{FFFD}').count() < WORD_BYTES)
    } else if guessed != WINDOWS_1252 && is_crowded(3, 5) {
        (guessed, false)
    } else {
        // A few accents or signs among ASCII give the detector nothing to go by.
        (WINDOWS_1252, !is_crowded(WORD_BYTES, WORD_BYTES))
    }
}

fn is_plain(byte: u8) -> bool {
    matches!(byte, b' '..=b'~' | b'\t' | b'\n' | b'\r')
}

/// Whether a file is data and not text, judged by its content alone.
pub fn looks_binary(bytes: &[u8]) -> bool {
    let sample = &bytes[..bytes.len().min(SAMPLE_BYTES)];
    let controls = count_bytes(sample, |byte| (byte < 32) & !matches!(byte, 9..=13) & (byte != 27));
    // A few stray control bytes must not turn a script into something we skip.
    if controls <= 8 || controls * 25 <= sample.len() {
        return false;
    }
    let head = &sample[..sample.len().min(512)];
    let (zeros, plain) = (count_bytes(head, |byte| byte == 0), count_bytes(head, is_plain));
    let unspaced = head.windows(2).filter(|pair| !pair.contains(&0)).count();
    let is_wide_ascii =
        plain * 5 >= head.len() && plain * 3 >= (head.len() - zeros) * 2 && unspaced * 5 <= head.len();
    let is_marked = matches!(bytes, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [0, 0, 0xFE, 0xFF, ..]);
    !(is_marked || is_wide_ascii && head[..2].contains(&0))
}

fn with_unix_lines(text: Cow<'_, str>) -> Cow<'_, str> {
    if memchr::memchr2(b'\r', 0, text.as_bytes()).is_none() {
        return text;
    }
    let text = if text.contains('\0') { Cow::Owned(text.replace('\0', "")) } else { text };
    let mut unix = String::with_capacity(text.len());
    let mut copied = 0;
    for at in memchr::memchr_iter(b'\r', text.as_bytes()) {
        unix.push_str(&text[copied..at]);
        if text.as_bytes().get(at + 1) != Some(&b'\n') {
            unix.push('\n');
        }
        copied = at + 1;
    }
    unix.push_str(&text[copied..]);
    Cow::Owned(unix)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "name: café\nsecond “line”\n";

    #[test]
    fn every_way_of_saving_reads_the_same() {
        let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| -> Vec<u8> {
            text.encode_utf16().flat_map(order).collect()
        };
        let marked = format!("\u{FEFF}{CLEAN}");
        let saved = [
            marked.clone().into_bytes(),
            CLEAN.replace('\n', "\r\n").into_bytes(),
            CLEAN.replace('\n', "\r").into_bytes(),
            utf16(&marked, u16::to_le_bytes),
            utf16(&marked, u16::to_be_bytes),
            b"name: caf\xE9\nsecond \x93line\x94\n".to_vec(),
        ];
        for bytes in saved {
            assert!(!looks_binary(&bytes));
            assert_eq!(decode_surely(&bytes).as_deref(), Ok(CLEAN));
        }
    }

    #[test]
    fn no_mix_of_encodings_hides_a_line() {
        assert_eq!(decode(b"one\r\nt\0w\0o\0\r\0\n\0"), "one\ntwo\n");
        let second = Decoded::of(b"\xFF\xFEa\0\necho hello\n").second_reading();
        assert_eq!(second.as_deref(), Some("\necho hello\n"));
    }

    #[test]
    fn a_stray_zero_byte_does_not_make_a_script_binary() {
        assert!(!looks_binary(b"#!/bin/sh\n\0\necho hello\n"));
        assert!(looks_binary(&(0..=255).cycle().take(4096).collect::<Vec<u8>>()));
    }
}
