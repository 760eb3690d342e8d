//! YAML to JSON values, within a budget, keeping each scalar as it was typed.

use std::fmt;

use foldhash::HashMap;
use serde_json::{Map, Number, Value};
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};

const DEEPEST: usize = 64;
/// What aliases may add, in bytes of text, with a charge for each node.
const ALIAS_BUDGET: usize = 1 << 20;
const NODE_CHARGE: usize = 32;
/// Of a key, in what [`scalars`] says of the values under it.
const LONGEST_KEY: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct YamlError {
    /// From 1.
    pub line: usize,
    pub cause: String,
    /// The text may be sound YAML, but is past our limits.
    pub over_budget: bool,
}

impl fmt::Display for YamlError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.cause)
    }
}

/// Parses one document. A plain scalar becomes a number or a boolean only if it would be
/// printed the same, so `007` and `1.10` stay text.
pub fn parse_yaml(text: &str) -> Result<Value, YamlError> {
    parse_within(text, &mut Budget::default())
}

/// One value of a JSON or YAML text.
pub struct Scalar<'a> {
    /// Its key in each collection around it; `None` in a list.
    pub keys: &'a [Option<String>],
    /// Where each of those collections starts.
    pub starts: &'a [usize],
    pub value: &'a str,
    pub span: std::ops::Range<usize>,
}

/// Gives each value as it is written, with no alias expanded. `None` if the text does not parse.
pub fn scalars(text: &str, each: &mut dyn FnMut(Scalar)) -> Option<()> {
    let mut parser = Parser::new_from_str(text);
    // In a mapping, whether its next node is a key.
    let (mut keys, mut starts, mut awaits_key) = (Vec::<Option<String>>::new(), Vec::new(), Vec::new());
    while let Some(next) = parser.next_event() {
        let (event, span) = next.ok()?;
        match event {
            Event::MappingStart { .. } | Event::SequenceStart { .. } if keys.len() > DEEPEST => return None,
            Event::MappingStart { .. } | Event::SequenceStart { .. } => {
                keys.push(None);
                starts.push(span.start.index());
                awaits_key.push(matches!(event, Event::MappingStart { .. }).then_some(true));
                continue;
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                _ = (keys.pop(), starts.pop(), awaits_key.pop())
            }
            Event::Scalar { value, .. } => {
                let is_key = awaits_key.last() == Some(&Some(true));
                // A key with spaces in it is text too.
                if !is_key || value.contains(' ') {
                    each(Scalar { keys: &keys, starts: &starts, value: &value, span: span.byte_range()? });
                }
                if is_key {
                    *keys.last_mut()? = Some(value[..value.floor_char_boundary(LONGEST_KEY)].to_owned());
                }
            }
            Event::Alias { .. } => {}
            Event::StreamEnd { .. } => break,
            _ => continue,
        }
        if let Some(Some(is_key)) = awaits_key.last_mut() {
            *is_key = !*is_key;
        }
    }
    Some(())
}

/// What has been spent of [`ALIAS_BUDGET`]. The pieces of one file share it.
#[derive(Default)]
pub(super) struct Budget {
    copied: usize,
}

pub(super) fn parse_within(text: &str, budget: &mut Budget) -> Result<Value, YamlError> {
    let mut reader = Reader {
        parser: Parser::new_from_str(text),
        line: 1,
        anchors: HashMap::default(),
        weight: 0,
        budget,
    };
    let document = reader.node(0)?.unwrap_or(Value::Null);
    // Whatever follows would otherwise be dropped without a word.
    while let Some(more) = reader.node(0)? {
        if !more.is_null() {
            return Err(reader.error("a second document follows the first", false));
        }
    }
    Ok(document)
}

struct Reader<'a> {
    parser: Parser<'a, serde_saphyr::granit_parser::StrInput<'a>>,
    line: usize,
    /// Each anchored value with its weight.
    anchors: HashMap<usize, (Value, usize)>,
    weight: usize,
    budget: &'a mut Budget,
}

impl Reader<'_> {
    fn error(&self, cause: impl Into<String>, over_budget: bool) -> YamlError {
        YamlError { line: self.line, cause: cause.into(), over_budget }
    }

    fn charge_copy(&mut self, weight: usize) -> Result<(), YamlError> {
        self.budget.copied += weight;
        if self.budget.copied > ALIAS_BUDGET {
            Err(self.error("aliases or nested keys expand past the limit of 1 MiB", true))
        } else {
            Ok(())
        }
    }

    /// The next value, or `None` at the end of the enclosing collection.
    fn node(&mut self, depth: usize) -> Result<Option<Value>, YamlError> {
        if depth > DEEPEST {
            return Err(self.error(format!("nested deeper than the limit of {DEEPEST}"), true));
        }
        let weight_before = self.weight;
        self.weight += NODE_CHARGE;
        let (value, anchor) = loop {
            let Some(next) = self.parser.next_event() else { return Ok(None) };
            let (event, span) = next.map_err(|error| {
                let cause = error.info();
                YamlError { line: error.marker().line(), over_budget: cause.contains("limit"), cause }
            })?;
            self.line = span.start.line();
            match event {
                Event::Scalar { value, style, anchor_id, .. } => {
                    self.weight += value.len();
                    let is_plain = matches!(style, ScalarStyle::Plain { .. });
                    break (
                        if is_plain { plain_scalar(value.into_owned()) } else { value.into_owned().into() },
                        anchor_id,
                    );
                }
                Event::SequenceStart { anchor_id, .. } => {
                    let items = std::iter::from_fn(|| self.node(depth + 1).transpose());
                    break (Value::Array(items.collect::<Result<_, _>>()?), anchor_id);
                }
                Event::MappingStart { anchor_id, .. } => {
                    break (Value::Object(self.mapping(depth)?), anchor_id);
                }
                Event::Alias { anchor_id, .. } => {
                    let weight = self.anchors.get(&anchor_id).map_or(0, |(_, weight)| *weight);
                    self.weight += weight;
                    self.charge_copy(weight)?;
                    break (self.anchors.get(&anchor_id).map_or(Value::Null, |(value, _)| value.clone()), 0);
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } | Event::StreamEnd { .. } => {
                    return Ok(None);
                }
                _ => {}
            }
        };
        if anchor != 0 {
            let weight = self.weight - weight_before;
            self.charge_copy(weight)?;
            self.anchors.insert(anchor, (value.clone(), weight));
        }
        Ok(Some(value))
    }

    fn mapping(&mut self, depth: usize) -> Result<Map<String, Value>, YamlError> {
        let (mut map, mut merged) = (Map::new(), Map::new());
        while let Some(key) = self.node(depth + 1)? {
            let key = match key {
                Value::String(text) => text,
                // Each level of keys within keys doubles the escapes.
                other => {
                    let spelled = other.to_string();
                    self.weight += spelled.len();
                    self.charge_copy(spelled.len())?;
                    spelled
                }
            };
            if map.contains_key(&key) {
                return Err(self.error(format!("the key `{key}` is given twice"), false));
            }
            match self.node(depth + 1)?.unwrap_or(Value::Null) {
                Value::Object(fields) if key == "<<" => merged.extend(fields),
                // Of a list of merges, the first wins.
                Value::Array(sources) if key == "<<" && sources.iter().all(Value::is_object) => {
                    let fields = sources.iter().rev().filter_map(Value::as_object).flatten();
                    merged.extend(fields.map(|(key, value)| (key.clone(), value.clone())));
                }
                value => drop(map.insert(key, value)),
            }
        }
        for (key, value) in merged {
            map.entry(key).or_insert(value);
        }
        Ok(map)
    }
}

fn plain_scalar(text: String) -> Value {
    match text.as_str() {
        "" | "~" | "null" => Value::Null,
        "true" => Value::Bool(true),
        "false" => Value::Bool(false),
        typed if typed.len() < 24 && typed.ends_with(|c: char| c.is_ascii_digit()) => {
            match typed.parse::<Number>() {
                Ok(number) if number.to_string() == typed => Value::Number(number),
                _ => Value::String(text),
            }
        }
        _ => Value::String(text),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn scalars_keep_their_spelling() {
        let parsed = parse_yaml("a: 007\nb: 1.10\nc: 2048\nd: true\ne: '3'\nf:\ng: no").unwrap();
        assert_eq!(
            parsed,
            json!({"a": "007", "b": "1.10", "c": 2048, "d": true, "e": "3", "f": null, "g": "no"})
        );
    }

    #[test]
    fn nothing_after_the_first_value_is_dropped() {
        for text in ["  a: 1\nb: 2", "{a: 1}\nb: 2", "a: 1\n--- # more\nb: 2"] {
            assert!(parse_yaml(text).is_err(), "{text}");
        }
        assert_eq!(parse_yaml("---\na: 1\n---\n").unwrap(), json!({"a": 1}));
    }

    #[test]
    fn keys_within_keys_are_bounded() {
        let keys = format!("{}a{}", "{".repeat(60), ": 1}".repeat(60));
        assert!(parse_yaml(&keys).unwrap_err().over_budget);
    }

    #[test]
    fn the_first_of_several_merges_wins() {
        let parsed = parse_yaml("a: &a {k: 1}\nb: &b {k: 2, j: 2}\nc: {<<: [*a, *b]}").unwrap();
        assert_eq!(parsed["c"], json!({"k": 1, "j": 2}));
    }

    #[test]
    fn small_aliases_expand_and_bombs_do_not() {
        assert_eq!(parse_yaml("a: &x {k: 1}\nb: {<<: *x, j: 2}").unwrap()["b"], json!({"j": 2, "k": 1}));
        let levels = (1..30).map(|n| format!("l{n}: &l{n} [*l{0}, *l{0}, *l{0}]\n", n - 1));
        let bomb = "l0: &l0 x\n".to_owned() + &levels.collect::<String>();
        assert!(parse_yaml(&bomb).unwrap_err().over_budget);
        assert!(
            parse_yaml(&format!("a: {}{}", "[".repeat(50_000), "]".repeat(50_000))).unwrap_err().over_budget
        );
    }
}
