//! Masks parsed data, such as front matter, where a value's label is a key or a sibling field.

use std::borrow::Cow;

use serde_json::{Map, Value as Json};

use super::labels::{Strength, strength_of};
use super::places::{VALUE_FIELDS, holds_the_secret};
use super::values::{Place, Value};
use super::{MASK, Spans, find_by_place, is_among, mask, redact};

/// The fields that name what a sibling field holds.
const NAME_FIELDS: &str = "name key id env var variable";

/// `known` are secrets to mask wherever they stand.
pub fn redact_fields(fields: &mut Map<String, Json>, known: &[&str]) {
    redact_map(fields, None, known);
}

/// `above` is the strength of the label that the map stands under.
fn redact_map(fields: &mut Map<String, Json>, above: Option<Strength>, known: &[&str]) {
    let names = fields.iter().filter(|(key, _)| is_among(NAME_FIELDS, key));
    let named = names.filter_map(|(_, name)| strength_of(name.as_str()?)).max();
    let is_marked = fields.iter().any(|(key, value)| is_among("secret sensitive", key) && *value == true);
    let named = named.max(is_marked.then_some(Strength::Password));
    let redact_field = |(mut key, mut value): (String, Json)| {
        let inherited = above.filter(|strength| holds_the_secret(&key, *strength));
        let strength = strength_of(&key).max(inherited).max(named.filter(|_| is_among(VALUE_FIELDS, &key)));
        redact_header(&key, &mut value);
        redact_value(&mut value, strength, known);
        redact_text(&mut key, known);
        (key, value)
    };
    *fields = std::mem::take(fields).into_iter().map(redact_field).collect();
}

fn redact_value(value: &mut Json, label: Option<Strength>, known: &[&str]) {
    let is_secret = |text: &str| {
        let value = Value::whole(text, 0..text.trim_end().len());
        label.zip(value).is_some_and(|(strength, value)| value.is_secret(strength, Place::Assigned))
    };
    match value {
        Json::String(text) if is_secret(text) => *value = MASK.into(),
        Json::String(text) => redact_text(text, known),
        Json::Number(number) => {
            let text = number.to_string();
            if is_secret(&text) || known.contains(&text.as_str()) {
                *value = MASK.into();
            }
        }
        Json::Array(items) => {
            redact_arguments(items);
            items.iter_mut().for_each(|item| redact_value(item, label, known));
        }
        Json::Object(fields) => redact_map(fields, label, known),
        Json::Null | Json::Bool(_) => {}
    }
}

/// A header's value holds more than the secret, so it is read as the line that it would be sent as.
fn redact_header(key: &str, value: &mut Json) {
    if is_among("authorization proxy-authorization cookie", key)
        && let Some(masked) = value
            .as_str()
            .and_then(|text| Some(redact(&format!("{key}: {text}")).split_once(": ")?.1.to_owned()))
    {
        *value = masked.into();
    }
}

/// A list with a flag in it is a command, and is read as one.
fn redact_arguments(items: &mut [Json]) {
    if !items.iter().any(|item| item.as_str().is_some_and(|text| text.starts_with('-'))) {
        return;
    }
    let words: Vec<String> =
        items.iter().map(|item| item.as_str().map_or_else(|| item.to_string(), str::to_owned)).collect();
    let (mut spans, mut start) = (Spans::new(), 0);
    find_by_place(&words.join(" "), &mut spans);
    spans.sort_by_key(|span| span.start);
    for (item, word) in items.iter_mut().zip(&words) {
        let end = start + word.len();
        let own = spans[spans.partition_point(|span| span.start < start)..]
            .iter()
            .take_while(|span| span.start < end);
        // An argument that starts with a secret is one, spaces and all.
        let own = own.map(|span| {
            let stop = if span.start == start { end } else { span.end.min(end) };
            span.start - start..stop - start
        });
        if let Cow::Owned(masked) = mask(word, own.collect())
            && !item.is_array()
            && !item.is_object()
        {
            *item = masked.into();
        }
        start = end + 1;
    }
}

fn redact_text(text: &mut String, known: &[&str]) {
    for secret in known {
        *text = text.replace(secret, MASK);
    }
    if let Cow::Owned(masked) = redact(text) {
        *text = masked;
    }
}
