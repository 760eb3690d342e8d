//! What 0.1.0 masked in an excerpt. It must stay as it is, faults and all: its output is only hashed.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use crate::text::{long_runs, looks_random, mask};

fn caseless(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).case_insensitive(true).build().expect("a fixed pattern")
}

static PATHS_AND_LOGINS: LazyLock<Regex> = LazyLock::new(|| {
    caseless(r#"://[^\s/:@"']*:([^\s/"']+)@|(?:/home/|/users/|:\\+users\\+)([\w-][\w.-]*)"#)
});

static LABELLED_VALUES: LazyLock<Regex> = LazyLock::new(|| {
    caseless(
        r#"(?:passw(?:or)?d|pwd|secret|token|[_-]key|apikey|accountkey)\w{0,20}\\?["']?\s{0,8}[:=]\s{0,8}\\?["']?([^\s"'$<{(\[`\\][^\s"'`]{7,})"#,
    )
});

static PLAIN_PASSWORDS: LazyLock<Regex> = LazyLock::new(|| {
    let quoted = r#" {0,8}[:=] {0,8}\\?["']([a-z0-9][^"'\n\\]{2,63})\\?["']"#;
    let bare = r#"=([a-z0-9]{3,64})(?:[\s&;"'`]|$)|: {1,8}([a-z0-9]{3,64}) *(?m:$)"#;
    caseless(&format!(r#"pass(?:wd|word|phrase)(?:\\?["'])?(?:{quoted}|{bare})"#))
});

const NOT_PASSWORDS: &str = "any false nil none null optional password required str string text true";

/// The group of each is what a `secrets` or `pii` rule masked, if it took the match for real.
static RULES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let patterns = [
        r"PRIVATE[ ]KEY((?:[ ]BLOCK)?-----(?:[^-]|-[^-])*)",
        r"\b(?-i:AKIA|ASIA)([A-Z0-9]{16})\b|\bAIza([\w-]{35})|\b(?:GOCSPX-|dop_v1_)([\w-]{28,})|AccountKey=([a-z0-9+/]{60,})",
        r"\b(?:gh[pousr]|[sr]k_live|hf|npm|gsk)_([a-z0-9]{20,})|\bgithub_pat_(\w{40,})|\bxox[abprs]-([a-z0-9-]{20,})",
        r"\bsk-((?:ant-|proj-|or-v1-|svcacct-)[\w-]{24,}|[a-z0-9]{32,})|\b(?:glpat-|nvapi-|pplx-|shpat_|whsec_|pypi-AgE)([\w-]{20,})",
        r"\bSG\.([\w-]{22}\.[\w-]{43})|\d{9}:AA([\w-]{33})|\beyJ([\w-]{10,}\.eyJ[\w-]{8,}\.[\w-]{20,})",
        r"hooks\.slack\.com/services/(T\w{6,}/B\w{6,}/\w{20,})|\.com/api/webhooks/(\d{15,}/[\w-]{40,})",
        r#"(?:key|secret|token)["']?[ ]?[:=][ ]*\\?["']?([\w+/-]{20,}={0,2})(?:["']|\b)|Bearer[ ]([\w+/-]{24,})"#,
        r#"passw(?:or)?d["']?[ ]?[:=][ ]*["']([^\s"']{8,})["']"#,
        r"([\w.+-]*\w@[a-z][a-z0-9-]*(?:\.[a-z0-9-]+)*\.[a-z]{2,})\b",
        r"(\+\d{10,15}|\+\d{1,3}[ -]\(?\d{1,4}\)?(?:[ .-]?\d{2,4}){2,4}|(?:\(\d{3}\)[ ]?|\b\d{3}-)\d{3}-\d{4})\b",
        r"\b(\d{4}(?:(?:[ -]\d{4}){3}|\d{11,12})|\d{3}-\d\d-\d{4})\b",
        r"(?:/home/|/Users/|\\Users\\)(\\?[a-z][\w.-]*)",
    ];
    patterns.map(caseless).into()
});

/// What the rules may have masked in `shown`, from its start and in order.
pub(super) fn rule_masks(text: &str, shown: Range<usize>) -> Vec<Range<usize>> {
    let from = text.floor_char_boundary(shown.start.saturating_sub(100));
    let around = &text[from..text.ceil_char_boundary(shown.end + 100)];
    let found =
        RULES.iter().flat_map(|rule| groups(rule, around)).map(|span| from + span.start..from + span.end);
    let within = found.filter(|span| span.start < shown.end && span.end > shown.start);
    let mut masks: Vec<_> = within
        .map(|span| span.start.saturating_sub(shown.start)..span.end.min(shown.end) - shown.start)
        .collect();
    masks.sort_by_key(|span| span.start);
    masks
}

pub(super) fn redact(text: &str) -> Cow<'_, str> {
    let bytes = text.as_bytes();
    let tokens = long_runs(bytes, 16, |byte| {
        byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'_' | b'-')
    });
    let mut spans: Vec<_> =
        tokens.filter(|run| looks_random(&bytes[run.clone()])).map(|run| run.start + 4..run.end).collect();
    spans.extend(groups(&PATHS_AND_LOGINS, text));
    spans.extend(groups(&LABELLED_VALUES, text).filter(|value| could_be_password(&text[value.clone()])));
    let is_value = |value: &Range<usize>| {
        !NOT_PASSWORDS.split(' ').any(|word| word.eq_ignore_ascii_case(&text[value.clone()]))
    };
    spans.extend(groups(&PLAIN_PASSWORDS, text).filter(is_value));
    mask(text, spans)
}

fn groups<'a>(regex: &'a Regex, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let captures = regex.is_match(text.as_bytes()).then(|| regex.captures_iter(text.as_bytes()));
    let groups = captures.into_iter().flatten().filter_map(|found| found.iter().skip(1).flatten().next());
    groups.map(|group| text.floor_char_boundary(group.start())..text.ceil_char_boundary(group.end()))
}

fn could_be_password(value: &str) -> bool {
    let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
    let is_mixed =
        has(u8::is_ascii_digit) || has(|byte| b"!@#%^&*".contains(byte)) || looks_random(value.as_bytes());
    value.is_ascii() && has(u8::is_ascii_alphabetic) && is_mixed && !value.contains("://")
}
