//! `secrets`: tells a real-looking secret from a placeholder.

use std::ops::Range;

use base64::Engine;

use super::pass::Pass;
use crate::rules::{Match, RuleId, Verifier};
use crate::text::looks_random;

pub(super) fn verify(pass: &mut Pass, rule: RuleId, verifier: Verifier, found: &Match) {
    let text = pass.document.text;
    let cues = &pass.checker.rules.cues;
    let matched = &text[found.span.clone()];
    let secret = match verifier {
        Verifier::Password => password_span(matched),
        Verifier::AssignedSecret => value_span(matched),
        _ => found.focus - found.span.start..matched.len(),
    };
    let value = &matched[secret.clone()];
    let is_real = match verifier {
        Verifier::PrivateKey => holds_key_material(value),
        Verifier::Jwt => is_live_token(matched),
        Verifier::Password => is_strong_password(value) && !cues.placeholder.is_in(value),
        Verifier::AssignedSecret => {
            !cues.placeholder.is_in(value)
                && is_varied(value)
                && value.contains(|c: char| c.is_ascii_digit())
                && (looks_random(value.as_bytes())
                    || matched.to_ascii_lowercase().contains("passw") && is_strong_password(value))
                && cues.secret_name.is_in(&matched[..secret.start])
        }
        _ => is_varied(value) && looks_random(value.as_bytes()) && !cues.placeholder.is_in(value),
    };
    if is_real {
        pass.hits.masks.push(found.span.start + secret.start..found.span.start + secret.end);
        pass.hits.add(rule, found.span.clone());
    }
}

/// In `scheme://user:password@host`.
fn password_span(url: &str) -> Range<usize> {
    let user = url.find("://").map_or(0, |at| at + 3);
    let start = url[user..].find(':').map_or(user, |at| user + at + 1);
    start..url.rfind('@').unwrap_or(url.len()).max(start)
}

/// The last word of `name = "value"` or `Bearer value`.
fn value_span(assignment: &str) -> Range<usize> {
    let unquoted = assignment.trim_end_matches(['"', '\'']);
    let name_end = unquoted.find([':', '=', ' ']).unwrap_or(0);
    unquoted.len() - unquoted[name_end..].trim_start_matches([':', '=', ' ', '\t', '"', '\'', '\\']).len()
        ..unquoted.len()
}

/// Not one character over and over, and not mostly the alphabet or the digits in order.
fn is_varied(value: &str) -> bool {
    let bytes = value.to_ascii_lowercase().into_bytes();
    let in_order = |gap: usize| {
        bytes.iter().zip(bytes.iter().skip(gap)).filter(|(a, b)| b.wrapping_sub(**a) <= 1).count()
    };
    let mut distinct = bytes.clone();
    distinct.sort_unstable();
    distinct.dedup();
    distinct.len() >= 7 && in_order(1).max(in_order(2)) * 2 < bytes.len()
}

fn is_strong_password(value: &str) -> bool {
    let has = |test: fn(char) -> bool| usize::from(value.contains(test));
    let classes =
        has(|c| c.is_ascii_lowercase()) + has(|c| c.is_ascii_uppercase()) + has(|c| "!#%&*+^~@".contains(c));
    value.len() >= 8 && value.contains(|c: char| c.is_ascii_digit()) && classes >= 1 && is_varied(value)
}

fn holds_key_material(after_header: &str) -> bool {
    let body = after_header.split("-----END").next().unwrap_or_default();
    let runs = body.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '+' | '/'));
    !body.contains("...")
        && runs.filter(|run| run.len() >= 32 && is_varied(run)).map(str::len).sum::<usize>() >= 48
}

/// Signed, and not the sample that every JWT tutorial prints.
fn is_live_token(token: &str) -> bool {
    let mut parts = token.split('.').skip(1);
    let claims =
        parts.next().and_then(|claims| base64::engine::general_purpose::URL_SAFE_NO_PAD.decode(claims).ok());
    let is_sample = |claims: &[u8]| {
        ["John Doe", "1234567890"].iter().any(|mark| memchr::memmem::find(claims, mark.as_bytes()).is_some())
    };
    claims.is_some_and(|claims| !is_sample(&claims)) && parts.next().is_some_and(is_varied)
}
