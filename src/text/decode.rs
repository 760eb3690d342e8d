//! Bytes to text, so that a file saved another way reads the same.

use std::borrow::Cow;

use super::runs::{count_bytes, long_runs};

const SAMPLE_BYTES: usize = 8192;
const SHORTEST_STRETCH: usize = 8;

#[derive(Clone, Copy)]
enum Wide {
    Utf16(fn([u8; 2]) -> u16),
    Utf32(fn([u8; 4]) -> u32),
}

/// The wide encoding of `bytes`, by its mark or by where its zero bytes fall, and the mark's length.
fn wide_encoding(bytes: &[u8]) -> Option<(Wide, usize)> {
    match bytes {
        [0xFF, 0xFE, 0, 0, ..] => return Some((Wide::Utf32(u32::from_le_bytes), 4)),
        [0, 0, 0xFE, 0xFF, ..] => return Some((Wide::Utf32(u32::from_be_bytes), 4)),
        [0xFF, 0xFE, ..] => return Some((Wide::Utf16(u16::from_le_bytes), 2)),
        [0xFE, 0xFF, ..] => return Some((Wide::Utf16(u16::from_be_bytes), 2)),
        [0, _, _, _, ..] | [_, 0, _, _, ..] => {}
        _ => return None,
    }
    let units = bytes[..bytes.len().min(512)].as_chunks::<2>().0;
    let mostly_ascii = |unit: fn([u8; 2]) -> u16| {
        let ascii = units.iter().filter(|pair| matches!(unit(**pair), 9 | 10 | 13 | 32..=126));
        ascii.count() * 10 >= units.len() * 8
    };
    let orders: [fn([u8; 2]) -> u16; 2] = [u16::from_le_bytes, u16::from_be_bytes];
    orders.into_iter().find(|order| mostly_ascii(*order)).map(|order| (Wide::Utf16(order), 0))
}

/// Whether a file is data and not text, judged by its content alone.
pub fn looks_binary(bytes: &[u8]) -> bool {
    if wide_encoding(bytes).is_some() {
        return false;
    }
    let sample = &bytes[..bytes.len().min(SAMPLE_BYTES)];
    let controls = count_bytes(sample, |byte| (byte < 32) & !matches!(byte, 9..=13) & (byte != 27));
    // A few stray control bytes must not turn a script into something we skip.
    controls > 8 && controls * 25 > sample.len()
}

/// Decodes UTF-8, UTF-16 or UTF-32, drops the byte-order mark, and ends lines with `\n`.
/// A byte that is not UTF-8 is read as Windows-1252. Zero bytes are dropped, as a shell drops them;
/// that also reads the UTF-16 that PowerShell appends to a UTF-8 file.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let text = match wide_encoding(bytes) {
        Some((wide, mark)) => Cow::Owned(decode_wide(&bytes[mark..], wide)),
        None => decode_narrow(bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes)),
    };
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

/// What a program that reads byte by byte finds in a file that [`decode`] takes for UTF-16 or
/// UTF-32. A shell runs those lines whatever mark stands before them.
pub fn narrow_stretches(bytes: &[u8]) -> Option<String> {
    wide_encoding(bytes)?;
    let runs = long_runs(bytes, SHORTEST_STRETCH, |byte| matches!(byte, b' '..=b'~' | b'\t' | b'\n' | b'\r'));
    let stretches: Vec<_> = runs.map(|run| decode(&bytes[run])).collect();
    (!stretches.is_empty()).then(|| stretches.join("\n"))
}

fn decode_wide(bytes: &[u8], wide: Wide) -> String {
    match wide {
        Wide::Utf16(unit) => char::decode_utf16(bytes.as_chunks::<2>().0.iter().map(|pair| unit(*pair)))
            .map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER))
            .collect(),
        Wide::Utf32(unit) => (bytes.as_chunks::<4>().0.iter())
            .map(|quad| char::from_u32(unit(*quad)).unwrap_or(char::REPLACEMENT_CHARACTER))
            .collect(),
    }
}

fn decode_narrow(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = simdutf8::basic::from_utf8(bytes) {
        return Cow::Borrowed(text);
    }
    let mut text = String::with_capacity(bytes.len() + 16);
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| windows_1252(*byte)));
    }
    Cow::Owned(text)
}

fn windows_1252(byte: u8) -> char {
    const FROM_0X80: &str = "€\u{FFFD}‚ƒ„…†‡ˆ‰Š‹Œ\u{FFFD}Ž\u{FFFD}\u{FFFD}‘’“”•–—˜™š›œ\u{FFFD}žŸ";
    let special = byte.checked_sub(0x80).and_then(|index| FROM_0X80.chars().nth(index.into()));
    special.unwrap_or(char::from(byte))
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
            utf16(CLEAN, u16::to_le_bytes),
            marked.chars().flat_map(|c| u32::from(c).to_le_bytes()).collect(),
            b"name: caf\xE9\nsecond \x93line\x94\n".to_vec(),
        ];
        for bytes in saved {
            assert!(!looks_binary(&bytes));
            assert_eq!(decode(&bytes), CLEAN);
            assert_eq!(narrow_stretches(&bytes), None);
        }
    }

    #[test]
    fn no_mix_of_encodings_hides_a_line() {
        assert_eq!(decode(b"one\r\nt\0w\0o\0\r\0\n\0"), "one\ntwo\n");
        assert_eq!(narrow_stretches(b"\xFF\xFEa\0\necho hello\n").as_deref(), Some("\necho hello\n"));
    }

    #[test]
    fn a_stray_zero_byte_does_not_make_a_script_binary() {
        assert!(!looks_binary(b"#!/bin/sh\n\0\necho hello\n"));
        assert!(looks_binary(&(0..=255).cycle().take(4096).collect::<Vec<u8>>()));
    }
}
