//! Front matter, read as leniently as agents read it.

use std::ops::Range;

use serde_json::{Map, Value};

use super::yaml::{Budget, YamlError, parse_within, parse_yaml};

const LARGEST_YAML: usize = 256 << 10;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FrontMatterProblem {
    Missing,
    Unclosed,
    /// Blank lines come before it.
    Late,
    /// The fields were recovered one by one. The line counts from the top of the file.
    Yaml(YamlError),
}

#[derive(Debug, Clone, Default)]
pub struct FrontMatter {
    pub fields: Map<String, Value>,
    pub problem: Option<FrontMatterProblem>,
}

/// The YAML between the two `---` lines, and where the body starts.
pub fn front_matter_range(text: &str) -> Option<(Range<usize>, usize)> {
    let opening = text.len() - text.trim_start().len();
    let mut lines = text[opening..].split_inclusive('\n');
    let first = lines.next().filter(|line| line.trim_end() == "---")?;
    let start = opening + first.len();
    let mut end = start;
    for line in lines {
        if matches!(line.trim_end(), "---" | "...") {
            return Some((start..end, end + line.len()));
        }
        end += line.len();
    }
    None
}

/// A decoded SKILL.md without its front matter.
pub fn body_of(text: &str) -> &str {
    front_matter_range(text).map_or(text, |(_, body)| &text[body..])
}

impl FrontMatter {
    /// `text` is a decoded SKILL.md.
    pub fn parse(text: &str) -> Self {
        let Some((range, _)) = front_matter_range(text) else {
            let is_opened = text.trim_start().lines().next().is_some_and(|line| line.trim_end() == "---");
            let problem = if is_opened { FrontMatterProblem::Unclosed } else { FrontMatterProblem::Missing };
            return Self { fields: Map::new(), problem: Some(problem) };
        };
        let lines_before = text[..range.start].matches('\n').count();
        let yaml = &text[range];
        let refusal = |cause: &str, over_budget| YamlError { line: 1, cause: cause.into(), over_budget };
        let parsed = match yaml.len() {
            ..=LARGEST_YAML => parse_yaml(yaml),
            _ => Err(refusal("larger than the limit of 256 KiB", true)),
        };
        let late = (lines_before > 1).then_some(FrontMatterProblem::Late);
        let mut error = match parsed {
            Ok(Value::Object(fields)) => return Self { fields, problem: late },
            Ok(Value::Null) => return Self { fields: Map::new(), problem: late },
            Ok(_) => refusal("not a set of `key: value` fields", false),
            Err(error) => error,
        };
        error.line += lines_before;
        let fields = recover_fields(&yaml[..yaml.floor_char_boundary(LARGEST_YAML)]);
        Self { fields, problem: Some(FrontMatterProblem::Yaml(error)) }
    }

    /// The value at a dotted path, such as `metadata.hermes.tags`.
    pub fn get(&self, path: &str) -> Option<&Value> {
        let mut keys = path.split('.');
        let top = self.fields.get(keys.next()?)?;
        keys.try_fold(top, |value, key| value.get(key))
    }

    /// A scalar as it was typed, trimmed. `None` if it is absent, empty or a collection.
    pub fn text(&self, path: &str) -> Option<String> {
        scalar_text(self.get(path)?)
    }

    /// A list of scalars, or one scalar split at its commas.
    pub fn list(&self, path: &str) -> Vec<String> {
        match self.get(path) {
            Some(Value::Array(items)) => items.iter().filter_map(scalar_text).collect(),
            other => {
                let text = other.and_then(scalar_text).unwrap_or_default();
                text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
            }
        }
    }
}

fn scalar_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// Parses each top-level field by itself; one that still fails is the text after its first colon.
fn recover_fields(yaml: &str) -> Map<String, Value> {
    let starts_field =
        |line: &str| line.starts_with(|c: char| c.is_alphanumeric() || c == '_') && line.contains(':');
    let mut blocks: Vec<String> = Vec::new();
    for line in yaml.split_inclusive('\n') {
        match blocks.last_mut() {
            Some(block) if !starts_field(line) => block.push_str(line),
            _ => blocks.push(line.to_owned()),
        }
    }
    let (mut fields, mut budget) = (Map::new(), Budget::default());
    for block in blocks.iter().filter(|block| starts_field(block)) {
        let parsed = parse_within(block, &mut budget).ok();
        if let Some(Value::Object(parsed)) = parsed {
            fields.extend(parsed);
        } else if let Some((key, rest)) = block.split_once(':') {
            let lines: Vec<&str> = rest.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
            let value = lines.join(" ");
            let unquoted =
                ['"', '\''].iter().find_map(|quote| value.strip_prefix(*quote)?.strip_suffix(*quote));
            fields.insert(key.trim().into(), unquoted.unwrap_or(&value).into());
        }
    }
    fields
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_broken_field_loses_no_other() {
        let parsed = FrontMatter::parse(
            "---\nname: a\ndescription: Use when: sorting\n  rows\ntags: [x, y]\n---\nBody",
        );
        assert_eq!(parsed.text("description").unwrap(), "Use when: sorting rows");
        assert_eq!(parsed.list("tags"), ["x", "y"]);
        assert!(matches!(parsed.problem, Some(FrontMatterProblem::Yaml(YamlError { line: 3, .. }))));
    }

    #[test]
    fn an_indented_rule_does_not_end_it() {
        let text = "---\ndescription: |-\n  One.\n\n  ---\n  Two.\nlicense: MIT\n---\nBody";
        assert_eq!(FrontMatter::parse(text).text("description").unwrap(), "One.\n\n---\nTwo.");
        assert_eq!(body_of(text), "Body");
    }
}
