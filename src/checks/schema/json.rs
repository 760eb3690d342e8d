//! Whether a JSON file parses.

use crate::checks::pass::Pass;

const DEEPEST: usize = 128;
/// The parser needs several times a file's size in memory.
const LARGEST: usize = 8 << 20;

/// True if the file was parsed and is sound.
pub(super) fn check(pass: &mut Pass) -> bool {
    let text = pass.document.text;
    if text.len() > LARGEST {
        return false;
    }
    // The parser rewrites its input.
    let mut copy = text.as_bytes().to_vec();
    let mut buffers = simd_json::Buffers::with_max_depth(copy.len(), DEEPEST);
    if simd_json::to_tape_with_buffers(&mut copy, &mut buffers).is_ok() {
        return true;
    }
    // The slower parser has the last word, and knows the line.
    let Err(error) = serde_json::from_str::<serde_json::Value>(text) else { return true };
    let line_start: usize =
        text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let at = text.floor_char_boundary(line_start + error.column().saturating_sub(1));
    let stops_at_comment = text[at..].starts_with("//") || text[at..].starts_with("/*");
    if !stops_at_comment {
        let hint = crate::text::odd_space_hint(text, error.line());
        pass.hits
            .raise("schema/invalid-json", at..at)
            .saying(format!("The JSON does not parse: {error}{hint}"));
    }
    false
}
