#![no_main]

use serde_json::Value;
use skill_catalog::internals::skill::{FrontMatter, FrontMatterProblem, body_of, front_matter_range};
use skill_catalog::internals::text::decode;
use skill_catalog_fuzz::{assert_is_slice, line_breaks, resaved, text_of};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = text_of(bytes);
    let parsed = FrontMatter::parse(&text);
    let Some((yaml, body)) = front_matter_range(&text) else {
        assert!(parsed.fields.is_empty() && parsed.problem.is_some());
        return assert_eq!(body_of(&text), text);
    };
    assert_is_slice(&text, &yaml);
    assert_is_slice(&text, &(yaml.end..body));

    let same_as = |other: &str| {
        let other = FrontMatter::parse(other);
        assert_eq!((&other.fields, &other.problem), (&parsed.fields, &parsed.problem));
    };
    same_as(&text[..body]);
    same_as(&decode(&resaved(&text)[bytes.len() % 3]));

    let json = Value::from(parsed.fields.clone()).to_string();
    assert!(json.len() <= 16 * (text.len() + (1 << 20)), "it grew to {} bytes", json.len());
    if let Some(FrontMatterProblem::Yaml(error)) = &parsed.problem {
        return assert!((1..=line_breaks(&text) + 1).contains(&error.line), "{error}");
    }

    // No field is dropped without a word.
    let longer = FrontMatter::parse(&format!("---\n{}the-last-field: 1\n---\n", &text[yaml]));
    assert!(longer.problem.is_some() || longer.fields.contains_key("the-last-field"));

    // JSON is YAML, but for the merge key, long keys and characters that YAML must escape.
    if json.len() < 1000 && json.bytes().all(|byte| matches!(byte, b' '..=b'~')) && !json.contains("<<") {
        assert_eq!(FrontMatter::parse(&format!("---\n{json}\n---\n")).fields, parsed.fields);
    }
});
