//! JSON results, parsed with simd-json.

use std::borrow::Cow;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;
use simd_json::{Buffers, Node, StaticNode};

use super::cell::Cell;
use crate::disk::read_limited;
use crate::model::{AtPath, Error, Result};
use crate::text::decode_surely;

/// Parsed, a file takes some 25 times its size.
const LARGEST_DOCUMENT: u64 = 64 << 20;
const DEEPEST: usize = 128;

/// Python writes these words for numbers, though JSON has none such.
static NOT_A_NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"([^\\]":\s*)(NaN|-?Infinity)(\s*[,}])"#).expect("a fixed pattern"));

/// `NaN` is a missing number. Infinity is a wrong one, and as text it is refused where it matters.
fn without_nan(text: &str) -> Cow<'_, str> {
    NOT_A_NUMBER.replace_all(text, |found: &Captures| {
        let value = if &found[2] == "NaN" { "null" } else { "\"Infinity\"" };
        [&found[1], value, &found[3]].concat()
    })
}

/// The line and cause of a syntax error. simd-json gives only an offset into a rewritten buffer.
fn syntax_error(text: &str) -> (usize, String) {
    let Err(error) = serde_json::from_str::<Value>(text) else { return (1, "not valid JSON".into()) };
    let message = error.to_string();
    (
        error.line().max(1),
        format!("not valid JSON: {}", message.split(" at line ").next().unwrap_or_default()),
    )
}

/// A whole JSON file.
pub struct Document<'a> {
    path: &'a Path,
    text: String,
    pub value: Value,
}

impl<'a> Document<'a> {
    pub fn read(path: &'a Path) -> Result<Self> {
        let bytes = read_limited(path, LARGEST_DOCUMENT).at_input(path)?;
        let text = without_nan(&decode_surely(&bytes).at_input(path)?).into_owned();
        let mut buffers = Buffers::with_max_depth(text.len(), DEEPEST);
        match simd_json::serde::from_slice_with_buffers(&mut text.clone().into_bytes(), &mut buffers) {
            Ok(value) => Ok(Self { path, text, value }),
            Err(_) => {
                let (line, cause) = syntax_error(&text);
                Err(Error::usage(format!("{}:{line}: {cause}", path.display())))
            }
        }
    }

    /// The items of the array under a top-level key, or of the document itself, each with its line.
    pub fn items(&self, key: Option<&str>) -> Result<impl Iterator<Item = (usize, &Value)>> {
        let items = key.map_or(&self.value, |key| &self.value[key]).as_array().ok_or_else(|| {
            Error::usage(format!("{}: `{}` is not a list", self.path.display(), key.unwrap_or("the file")))
        })?;
        Ok(item_lines(&self.text, key).into_iter().chain(std::iter::repeat(1)).zip(items))
    }

    /// An error at the first line that names `key`.
    pub fn fault(&self, key: &str, cause: &str) -> Error {
        let before = self.text.find(&format!("\"{key}\"")).map_or("", |at| &self.text[..at]);
        Error::usage(format!("{}:{}: {cause}", self.path.display(), before.matches('\n').count() + 1))
    }
}

/// Null if the file is absent or unreadable, for one that only adds detail.
pub fn optional_json(path: &Path) -> Value {
    Document::read(path).map(|document| document.value).unwrap_or_default()
}

/// `text` is valid JSON.
fn item_lines(text: &str, key: Option<&str>) -> Vec<usize> {
    let item_depth = if key.is_some() { 2 } else { 1 };
    let (mut lines, mut line, mut depth) = (Vec::new(), 1, 0);
    let (mut is_wanted, mut expects_item) = (key.is_none(), false);
    let mut bytes = text.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        if expects_item && !byte.is_ascii_whitespace() {
            lines.push(line);
            expects_item = false;
        }
        match byte {
            b'\n' => line += 1,
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            b'"' => {
                let mut is_escaped = false;
                let end = bytes.find(|(_, byte)| {
                    let is_end = *byte == b'"' && !is_escaped;
                    is_escaped = *byte == b'\\' && !is_escaped;
                    is_end
                });
                if depth == 1 && key.is_some() {
                    is_wanted = end.map(|(end, _)| &text[at + 1..end]) == key;
                }
            }
            _ => {}
        }
        expects_item |= is_wanted && depth == item_depth && matches!(byte, b'[' | b',');
    }
    lines
}

/// Parses the lines of a JSON Lines file, reusing its buffers.
pub struct LineParser {
    bytes: Vec<u8>,
    buffers: Buffers,
}

impl LineParser {
    pub fn new() -> Self {
        Self { bytes: Vec::new(), buffers: Buffers::with_max_depth(1024, DEEPEST) }
    }

    /// The keys and values of one object.
    pub fn fields(&mut self, line: &str) -> Result<Vec<(&str, Cell<'_>)>, String> {
        let line = without_nan(line);
        self.bytes.clear();
        self.bytes.extend_from_slice(line.as_bytes());
        let tape = simd_json::to_tape_with_buffers(&mut self.bytes, &mut self.buffers);
        let nodes = tape.map_err(|_| syntax_error(&line).1)?.0;
        let Some(Node::Object { len, .. }) = nodes.first() else { return Err("not a JSON object".into()) };
        let (mut fields, mut at) = (Vec::with_capacity(*len), 1);
        while let Some([Node::String(key), value]) = nodes.get(at..at + 2) {
            let (cell, nested) = match *value {
                Node::String(text) => (Cell::Text(text), 0),
                Node::Static(StaticNode::Null) => (Cell::Empty, 0),
                Node::Static(StaticNode::Bool(flag)) => (Cell::Flag(flag), 0),
                Node::Static(StaticNode::I64(number)) => (Cell::Whole(number.into()), 0),
                Node::Static(StaticNode::U64(number)) => (Cell::Whole(number.into()), 0),
                Node::Static(StaticNode::F64(number)) => (Cell::Number(number), 0),
                Node::Object { count, .. } | Node::Array { count, .. } => (Cell::Nested, count),
            };
            fields.push((*key, cell));
            at += 2 + nested;
        }
        Ok(fields)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_are_found_on_their_lines_past_strings_and_nesting() {
        let text = "{\"a\": [1,\n2], \"b\": \"rows\\\"[\",\n\"rows\": [\n{\"x\": [1,\n2]},\n\n\"],\", 3\n]}";
        assert_eq!(item_lines(text, Some("rows")), [4, 7, 7]);
        assert_eq!(item_lines("[{\"a\":1},\n{}]", None), [1, 2]);
    }

    #[test]
    fn a_line_gives_its_top_level_fields() {
        let mut parser = LineParser::new();
        let fields = parser.fields(r#"{"a": {"b": [1, 2]}, "c": NaN, "d": "e"}"#).unwrap();
        assert_eq!(fields, [("a", Cell::Nested), ("c", Cell::Empty), ("d", Cell::Text("e"))]);
        assert!(parser.fields(&"[".repeat(100_000)).is_err());
    }
}
