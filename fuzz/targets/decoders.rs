//! Text encodings, the decoders of concealed text, and the redactor.

#![no_main]

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use skill_catalog::internals::text::{Decoded, Redacted, decode, redact, unmask};
use skill_catalog_fuzz::{assert_is_slice, line_breaks, resaved, text_of};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let decoded = decode(bytes);
    assert!(!decoded.contains(['\r', '\0']) && decoded.len() <= 3 * bytes.len());
    let text = text_of(bytes);
    resaved(&text).iter().for_each(|form| assert_eq!(decode(form), text));

    let reading = Decoded::of(bytes);
    assert!(reading.second_reading().is_none_or(|lines| lines.is_ascii() || !reading.is_utf16()));

    let mut last_end = 0;
    for (span, _) in unmask::encoded_runs(&decoded, 8) {
        assert_is_slice(&decoded, &span);
        assert!(span.start >= last_end);
        last_end = span.end;
    }
    // Findings in these are reported by their line.
    assert_eq!(line_breaks(&unmask::unescaped(&decoded)), line_breaks(&decoded));
    assert_eq!(line_breaks(&unmask::spliced(&decoded)), line_breaks(&decoded));

    check_round_trips(bytes);

    let secret = "q8Zr2LmX0vTb7KpW4nYc";
    let (before, after) = text.split_at(text.floor_char_boundary(text.len() / 2));
    assert!(!redact(&format!("{before} {secret} {after}")).contains(secret) || text.contains(&secret[..5]));
    assert!(!Redacted::new(&decoded).as_str().contains(['\n', '\x1b', '\u{202E}']));
});

/// Whatever command is concealed comes back whole.
fn check_round_trips(bytes: &[u8]) {
    let printable = bytes.iter().take(200).map(|byte| char::from(b' ' + byte % 95));
    let plain: String = "echo Concealed Text ".chars().chain(printable).collect();
    let spell = |one: fn(u8) -> String| plain.bytes().map(one).collect::<String>();
    let base64 = STANDARD.encode(&plain);
    let lines: Vec<_> = base64.as_bytes().chunks(76).map(String::from_utf8_lossy).collect();
    for encoded in [lines.join("\n"), URL_SAFE.encode(&plain), spell(|byte| format!("{byte:02x}"))] {
        let found: Vec<_> = unmask::encoded_runs(&format!("'{encoded}'"), 24).map(|(_, text)| text).collect();
        assert_eq!(found, [plain.as_str()]);
    }
    let escapes: [fn(u8) -> String; 4] = [
        |byte| format!("%{byte:02X}"),
        |byte| format!("\\x{byte:02x}"),
        |byte| format!("\\{byte:03o}"),
        |byte| format!("&#{byte};"),
    ];
    assert_eq!(unmask::unescaped(&spell(escapes[bytes.len() % 4])), plain);
}
