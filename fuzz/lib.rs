//! What the fuzz targets share.

use std::ops::Range;

use skill_catalog::internals::text::decode;

/// The input as the product would decode it, less any second byte-order mark.
pub fn text_of(bytes: &[u8]) -> String {
    decode(bytes).trim_start_matches('\u{FEFF}').to_owned()
}

/// `text` as Windows saves it: with CRLF, with a mark as well, and in UTF-16.
pub fn resaved(text: &str) -> [Vec<u8>; 3] {
    let crlf = text.replace('\n', "\r\n");
    let marked = format!("\u{FEFF}{crlf}");
    let wide = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    [crlf.into_bytes(), marked.into_bytes(), wide]
}

#[track_caller]
pub fn assert_is_slice(text: &str, range: &Range<usize>) {
    assert!(text.get(range.clone()).is_some(), "{range:?} is out of range, or splits a character");
}

pub fn line_breaks(text: &str) -> usize {
    text.matches('\n').count()
}
