//! The entries of a JSON, JSON Lines or YAML file, and their fields however they are spelled.

use std::path::Path;

use serde_json::{Map, Value};

use crate::text::{odd_space_hint, redact};

pub const PROMPT: &[&str] = &["prompt", "question", "task_input"];

pub type Fields = Map<String, Value>;
/// A fault in one case. The caller says which.
pub type Parsed<T> = Result<T, String>;

/// Each entry with the words that locate it.
pub fn entries_of(text: &str, path: &Path) -> Parsed<Vec<(String, Value)>> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let document = if extension == "yaml" || extension == "yml" {
        crate::skill::parse_yaml(text)
            .map_err(|error| redact(&error.to_string()).into_owned() + &odd_space_hint(text, error.line))?
    } else {
        let mut stream = serde_json::Deserializer::from_str(text).into_iter::<Value>();
        let (mut values, mut line, mut counted) = (Vec::new(), 1, 0);
        while let Some(value) = stream.next() {
            let value =
                value.map_err(|error| format!("not JSON: {error}{}", odd_space_hint(text, error.line())))?;
            line += text[counted..stream.byte_offset()].matches('\n').count();
            counted = stream.byte_offset();
            values.push((format!("line {line}"), value));
        }
        if values.len() != 1 {
            return Ok(values);
        }
        values.remove(0).1
    };
    let list = match document {
        Value::Array(list) => list,
        Value::Object(fields) => {
            let fields = tidy_names(fields);
            match field(&fields, &["evals", "cases"]) {
                Some(Value::Array(list)) => list.clone(),
                None if field(&fields, PROMPT).is_some() => vec![fields.into()],
                _ => return Err("expected `evals`, a list of cases".into()),
            }
        }
        Value::Null => Vec::new(),
        _ => return Err("expected a list of cases".into()),
    };
    Ok(list.into_iter().enumerate().map(|(index, entry)| (format!("case {}", index + 1), entry)).collect())
}

pub fn tidy_names(fields: Fields) -> Fields {
    fields.into_iter().map(|(name, value)| (snake_case(&name), value)).collect()
}

/// `expected_output` for `Expected Output`, `expected-output` and `expectedOutput`.
pub fn snake_case(name: &str) -> String {
    let mut spaced = String::new();
    for letter in name.trim().chars() {
        if letter.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push('_');
        }
        spaced.push(if letter.is_whitespace() || letter == '-' { '_' } else { letter });
    }
    spaced.to_lowercase()
}

/// The first of the fields that is there and not null.
pub fn field<'a>(fields: &'a Fields, names: &[&str]) -> Option<&'a Value> {
    names.iter().find_map(|name| fields.get(*name).filter(|value| !value.is_null()))
}

pub fn text(fields: &Fields, names: &[&str]) -> Option<String> {
    let text =
        field(fields, names).map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// The name of a skill or script. Generators write a missing one as a word.
pub fn name(fields: &Fields, key: &str) -> Option<String> {
    text(fields, &[key]).filter(|name| !matches!(name.to_lowercase().as_str(), "none" | "null"))
}

/// One value or a list of them.
pub fn list<'a>(fields: &'a Fields, names: &[&str]) -> &'a [Value] {
    field(fields, names)
        .map_or(&[], |value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice))
}
