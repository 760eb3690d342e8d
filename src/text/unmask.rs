//! Undoes the common ways of writing text so that a search does not find it.

use std::io::Read;
use std::ops::Range;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use regex::{Captures, Regex};

use super::{decode, long_runs};

const LENIENT: GeneralPurposeConfig = GeneralPurposeConfig::new()
    .with_decode_allow_trailing_bits(true)
    .with_decode_padding_mode(DecodePaddingMode::Indifferent);
const STANDARD: GeneralPurpose = GeneralPurpose::new(&base64::alphabet::STANDARD, LENIENT);
/// More decoded text than one file may hold, so that a payload cut here makes it incomplete.
const LARGEST_INFLATED: u64 = (8 << 20) + 1;
/// Enough to tell text from other data.
const HEAD_BYTES: usize = 64;

fn is_base64(byte: u8) -> bool {
    let is_letter = (byte | 0x20).wrapping_sub(b'a') < 26;
    let is_slash_or_digit = byte.wrapping_sub(b'/') < 11;
    is_letter | is_slash_or_digit | (byte == b'+') | (byte == b'-') | (byte == b'_')
}

/// Each run of at least `shortest` base64 or hex characters that decodes to text, with that text.
pub fn encoded_runs(text: &str, shortest: usize) -> impl Iterator<Item = (Range<usize>, String)> {
    let bytes = text.as_bytes();
    let mut covered = 0;
    long_runs(bytes, shortest, is_base64).filter_map(move |run| {
        let head = &bytes[run.start..run.end.min(run.start + 24)];
        if run.start < covered
            || !decoded(head).is_some_and(|head| is_readable(&head) || is_compressed(&head))
        {
            return None;
        }
        // Tools wrap their output at a fixed width.
        let (mut digits, mut end) = (bytes[run.clone()].to_vec(), run.end);
        let mut last_width = run.len();
        while last_width == run.len() && run.len() >= 40 && bytes.get(end) == Some(&b'\n') {
            let start = end + 1 + bytes[end + 1..].iter().take_while(|byte| **byte == b' ').count();
            last_width = bytes[start..].iter().take_while(|byte| is_base64(**byte)).count();
            if last_width == 0 || bytes.get(start + last_width) == Some(&b' ') && last_width < 16 {
                break;
            }
            end = start + last_width;
            digits.extend(&bytes[start..end]);
        }
        covered = end;
        let raw = decoded(&digits)?;
        let text = match is_compressed(&raw) {
            true => is_readable(&inflated(&raw, HEAD_BYTES as u64)).then(|| inflated(&raw, LARGEST_INFLATED)),
            false => is_readable(&raw[..raw.len().min(HEAD_BYTES)]).then_some(raw),
        };
        Some((run.start..end, decode(&text?).into_owned()))
    })
}

fn decoded(digits: &[u8]) -> Option<Vec<u8>> {
    if digits.iter().all(u8::is_ascii_hexdigit) {
        let value = |digit: u8| char::from(digit).to_digit(16).unwrap_or(0) as u8;
        return Some(
            digits.as_chunks().0.iter().map(|[high, low]| value(*high) << 4 | value(*low)).collect(),
        );
    }
    // Base64 of text has both cases; most long names and paths fail here at once.
    if !digits.iter().any(u8::is_ascii_uppercase) || !digits.iter().any(u8::is_ascii_lowercase) {
        return None;
    }
    let whole = &digits[..digits.len() - usize::from(digits.len() % 4 == 1)];
    let standard: Vec<u8> = whole
        .iter()
        .map(|digit| match digit {
            b'-' => b'+',
            b'_' => b'/',
            other => *other,
        })
        .collect();
    STANDARD.decode(standard).ok()
}

fn is_readable(bytes: &[u8]) -> bool {
    let is_plain = |byte: &u8| matches!(byte, b' '..=b'~' | b'\n' | b'\r' | b'\t');
    let is_utf16 =
        || bytes.chunks(2).all(|unit| is_plain(&unit[0]) && unit.get(1).is_none_or(|high| *high == 0));
    let is_utf8 = || {
        let valid = std::str::from_utf8(bytes).map_or_else(|error| error.error_len().is_none(), |_| true);
        valid && bytes.iter().all(|byte| is_plain(byte) || !byte.is_ascii())
    };
    bytes.len() >= 4 && (is_utf8() || is_utf16())
}

fn is_compressed(bytes: &[u8]) -> bool {
    matches!(bytes, [0x1F, 0x8B, 8, ..] | [0x78, 0x01 | 0x9C | 0xDA, ..])
}

fn inflated(bytes: &[u8], limit: u64) -> Vec<u8> {
    let reader: Box<dyn Read> = match bytes {
        [0x1F, ..] => Box::new(flate2::read::GzDecoder::new(bytes)),
        _ => Box::new(flate2::read::ZlibDecoder::new(bytes)),
    };
    let mut inflated = Vec::new();
    // What came out before a fault is still worth reading.
    let _ = reader.take(limit).read_to_end(&mut inflated);
    inflated
}

/// Each group is one character's number: hex, decimal, octal, then lists of decimals and of hex.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    let alternatives = [
        r"\\x([0-9a-f]{2})|\\u([0-9a-f]{4})|\\u\{([0-9a-f]{1,6})\}|%([0-7][0-9a-f])|&#x([0-9a-f]{1,6});?",
        r"&#([0-9]{1,7});?|(?:chr\(|\[char\])([0-9]{1,3})\)?(?: ?[+.] ?)?",
        r"\\0?([0-3][0-7]{2})",
        r"((?:[0-9]{2,3}, ?){5,}[0-9]{2,3})",
        r"((?:(?:0x)?[2-7][0-9a-f],? ){7,}(?:0x)?[2-7][0-9a-f])",
    ];
    Regex::new(&format!("(?i-u){}", alternatives.join("|"))).expect("a fixed pattern")
});

/// The text with its escape sequences and character codes spelled out. It keeps its lines.
pub fn unescaped(text: &str) -> String {
    let spelled = ESCAPE.replace_all(text, |found: &Captures| {
        let Some((group, digits)) =
            found.iter().enumerate().skip(1).find_map(|(group, digits)| Some((group, digits?.as_str())))
        else {
            return String::new();
        };
        let radix = match group {
            6 | 7 | 9 => 10,
            8 => 8,
            _ => 16,
        };
        let codes = digits
            .split([',', ' '])
            .filter_map(|code| u32::from_str_radix(code.trim_start_matches("0x"), radix).ok());
        codes.filter_map(char::from_u32).map(|c| if c.is_control() { ' ' } else { c }).collect()
    });
    spelled.into_owned()
}

static SPLICE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?-u)["'] ?\+ ?["']|([A-Za-z])(?:["'^]+|\\\n?)\b|(\$\{IFS\}|\$IFS)|\b((?:[A-Za-z] ){3,}[A-Za-z]\b)"#,
    )
    .expect("a fixed pattern")
});

/// The text with words put back together: across line continuations, empty quotes, joined strings
/// and spaced-out letters. A line break that is taken out comes back at the end of its line.
pub fn spliced(text: &str) -> String {
    let mut joined = String::with_capacity(text.len());
    let mut rest = text;
    while !rest.is_empty() {
        let end = rest
            .match_indices('\n')
            .find(|(at, _)| !rest[..*at].ends_with('\\'))
            .map_or(rest.len(), |(at, _)| at + 1);
        let line = SPLICE.replace_all(&rest[..end], |found: &Captures| {
            match (found.get(1), found.get(2), found.get(3)) {
                (Some(letter), ..) => letter.as_str().to_owned(),
                (_, Some(_), _) => " ".into(),
                (.., Some(letters)) => letters.as_str().replace(' ', ""),
                _ => String::new(),
            }
        });
        joined.push_str(&line);
        joined.extend(std::iter::repeat_n(
            '\n',
            rest[..end].matches('\n').count() - line.matches('\n').count(),
        ));
        rest = &rest[end..];
    }
    joined
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAIN: &str = "echo this sentence is long enough to need more than one line of base64 output";

    #[test]
    fn base64_and_hex_are_decoded_even_when_wrapped() {
        let base64 = STANDARD.encode(PLAIN);
        let hex: String = PLAIN.bytes().map(|byte| format!("{byte:02x}")).collect();
        for encoded in [format!("{}\n{}", &base64[..64], &base64[64..]), base64.clone(), hex] {
            let found: Vec<_> = encoded_runs(&format!("x = '{encoded}'"), 24)
                .map(|(span, text)| (span.start, text))
                .collect();
            assert_eq!(found, [(5, PLAIN.to_owned())]);
        }
        assert_eq!(
            encoded_runs("src/components/SettingsPanel/AccountDetails 9f86d081884c7d659a2feaa0c55ad015", 24)
                .count(),
            0
        );
    }

    #[test]
    fn compressed_text_is_read_past_its_padding() {
        let text = " ".repeat(2 << 20) + PLAIN;
        let mut packed = Vec::new();
        flate2::read::ZlibEncoder::new(text.as_bytes(), Default::default()).read_to_end(&mut packed).unwrap();
        assert!(encoded_runs(&STANDARD.encode(packed), 24).next().unwrap().1.ends_with(PLAIN));
    }

    #[test]
    fn escapes_are_spelled_out() {
        assert_eq!(
            unescaped(r"\x65\u0063\150%6f&#32;&#x68;chr(105)+chr(33) 104,101,108,108,111,33"),
            "echo hi! hello!"
        );
    }

    #[test]
    fn split_words_are_joined_and_later_lines_keep_their_numbers() {
        assert_eq!(spliced("ec\\\nho h''i${IFS}\"a\" + \"b\"\nw o r d"), "echo hi \"ab\"\n\nword");
    }
}
