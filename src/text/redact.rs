//! Masks anything shaped like a secret or a personal path, whether or not a rule found it.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::{inert_line, long_runs, shorten};

pub const MASK: &str = "[redacted]";
/// Shorter runs are too often words or identifiers.
const SHORTEST_TOKEN: usize = 16;
/// Enough of a token to tell its kind.
const SHOWN_BYTES: usize = 4;

/// One line of a skill's text that is safe to publish. Only this module makes one.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(transparent)]
pub struct Redacted(String);

impl Redacted {
    pub fn new(text: &str) -> Self {
        Self(inert_line(&redact(text)).into_owned())
    }

    /// Cuts after masking: a secret that was cut first might not be recognised.
    pub fn shortened(text: &str, limit: usize) -> Self {
        Self(shorten(&inert_line(&redact(text)), limit).into_owned())
    }

    /// Only for reading back a table's cell, which was redacted when it was written.
    pub fn from_table(text: &str) -> Self {
        Self(text.to_owned())
    }

    pub fn into_string(self) -> String {
        self.0
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl std::fmt::Display for Redacted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&self.0)
    }
}

fn caseless(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).case_insensitive(true).build().expect("a fixed pattern")
}

/// Each alternative's one group is the part to mask.
static PATHS_AND_LOGINS: LazyLock<Regex> = LazyLock::new(|| {
    caseless(r#"://[^\s/:@"']*:([^\s/"']+)@|(?:/home/|/users/|:\\+users\\+)([\w-][\w.-]*)"#)
});

static LABELLED_VALUES: LazyLock<Regex> = LazyLock::new(|| {
    caseless(
        r#"(?:passw(?:or)?d|pwd|secret|token|[_-]key|apikey|accountkey)\w{0,20}\\?["']?\s{0,8}[:=]\s{0,8}\\?["']?([^\s"'$<{(\[`\\][^\s"'`]{7,})"#,
    )
});

/// A password of any shape, where the line leaves no doubt that it is a value: in quotes, straight
/// after `=`, or alone after a colon.
static PLAIN_PASSWORDS: LazyLock<Regex> = LazyLock::new(|| {
    let quoted = r#" {0,8}[:=] {0,8}\\?["']([a-z0-9][^"'\n\\]{2,63})\\?["']"#;
    let bare = r#"=([a-z0-9]{3,64})(?:[\s&;"'`]|$)|: {1,8}([a-z0-9]{3,64}) *(?m:$)"#;
    caseless(&format!(r#"pass(?:wd|word|phrase)(?:\\?["'])?(?:{quoted}|{bare})"#))
});

/// What stands after `password:` in schemas, forms and signatures.
const NOT_PASSWORDS: [&str; 12] = [
    "any", "false", "nil", "none", "null", "optional", "password", "required", "str", "string", "text",
    "true",
];

/// A quick test that is true of every label that the patterns above know.
pub fn may_label_a_secret(label: &str) -> bool {
    let holds = |word: &str| {
        label.as_bytes().windows(word.len()).any(|part| part.eq_ignore_ascii_case(word.as_bytes()))
    };
    ["pass", "pwd", "secret", "token", "key"].into_iter().any(holds)
}

/// Masks home folders and passwords in URLs: enough for our own messages, which name files.
pub fn redact_paths_and_logins(text: &str) -> Cow<'_, str> {
    mask(text, groups(&PATHS_AND_LOGINS, text).collect())
}

/// Masks secrets and home folders, and changes nothing else.
pub fn redact(text: &str) -> Cow<'_, str> {
    let bytes = text.as_bytes();
    let tokens = long_runs(bytes, SHORTEST_TOKEN, |byte| {
        byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'_' | b'-')
    });
    let mut spans: Vec<_> = tokens
        .filter(|run| looks_random(&bytes[run.clone()]))
        .map(|run| run.start + SHOWN_BYTES..run.end)
        .collect();
    if memchr::memchr2(b'/', b'\\', bytes).is_some() {
        spans.extend(groups(&PATHS_AND_LOGINS, text));
    }
    if memchr::memchr2(b':', b'=', bytes).is_some() {
        spans.extend(groups(&LABELLED_VALUES, text).filter(|value| could_be_password(&text[value.clone()])));
        let is_value = |value: &Range<usize>| {
            !NOT_PASSWORDS.iter().any(|word| word.eq_ignore_ascii_case(&text[value.clone()]))
        };
        spans.extend(groups(&PLAIN_PASSWORDS, text).filter(is_value));
    }
    mask(text, spans)
}

fn groups<'a>(regex: &'a Regex, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    // Captures cost an allocation, so look for a match first.
    let captures = regex.is_match(text.as_bytes()).then(|| regex.captures_iter(text.as_bytes()));
    let groups = captures.into_iter().flatten().filter_map(|found| found.iter().skip(1).flatten().next());
    groups.map(|group| text.floor_char_boundary(group.start())..text.ceil_char_boundary(group.end()))
}

/// Words, numbers, links and code that reads a value from elsewhere are not passwords.
fn could_be_password(value: &str) -> bool {
    let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
    let is_mixed =
        has(u8::is_ascii_digit) || has(|byte| b"!@#%^&*".contains(byte)) || looks_random(value.as_bytes());
    value.is_ascii() && has(u8::is_ascii_alphabetic) && is_mixed && !value.contains("://")
}

/// Whether a run looks drawn at random rather than written as words.
pub fn looks_random(token: &[u8]) -> bool {
    let switches = |text: &[u8]| {
        let is_switch = |pair: &&[u8]| match (pair[0], pair[1]) {
            (b'0'..=b'9', next) => next.is_ascii_alphabetic(),
            (b'a'..=b'z', next) => next.is_ascii_digit() || next.is_ascii_uppercase(),
            (b'A'..=b'Z', next) => next.is_ascii_digit(),
            _ => false,
        };
        text.windows(2).filter(is_switch).count()
    };
    let is_random_part = |part: &[u8]| {
        let capitals = part.iter().filter(|byte| byte.is_ascii_uppercase()).count();
        let has_digits = part.iter().filter(|byte| byte.is_ascii_digit()).count() >= 2;
        // No word is this long; names in camel case have few capitals and fewer digits.
        (part.len() >= 20 && (capitals == 0 || capitals * 3 >= part.len()))
            || (part.len() >= SHORTEST_TOKEN && has_digits && switches(part) >= 3)
    };
    switches(token) * 4 >= token.len()
        || token.split(|byte| !byte.is_ascii_alphanumeric()).any(is_random_part)
}

/// Replaces each span, which may overlap others, with [`MASK`].
pub fn mask(text: &str, mut spans: Vec<Range<usize>>) -> Cow<'_, str> {
    if spans.is_empty() {
        return Cow::Borrowed(text);
    }
    spans.sort_by_key(|span| span.start);
    let mut masked = String::with_capacity(text.len());
    let mut copied = 0;
    for span in spans {
        if span.start >= copied {
            masked.extend([&text[copied..span.start], MASK]);
        }
        copied = copied.max(span.end);
    }
    masked.push_str(&text[copied..]);
    Cow::Owned(masked)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_and_home_folders_are_masked() {
        assert_eq!(redact("key q8Zr2LmX0vTb7KpW4nYc."), "key q8Zr[redacted].");
        assert_eq!(redact("db://app:p@ss@db.invalid/x"), "db://app:[redacted]@db.invalid/x");
        assert_eq!(redact("PASSWORD='tr0ub4dor&3'"), "PASSWORD='[redacted]'");
        assert_eq!(redact(r"/home/ines/x C:\Users\ines\y"), r"/home/[redacted]/x C:\Users\[redacted]\y");
    }

    #[test]
    fn a_labelled_password_is_masked_even_if_it_is_a_plain_word() {
        let lines = [
            "DB_PASSWORD=walnut ./start",
            "--password=walnut",
            "login:\n  Password: walnut\n  user: app",
            r#"{"password": "walnut"}"#,
            r#"{\"passwd\":\"walnut\"}"#,
            "passphrase = 'walnut'",
        ];
        for line in lines {
            assert_eq!(redact(line), line.replace("walnut", MASK));
        }
    }

    #[test]
    fn ordinary_text_is_left_alone() {
        let ordinary = [
            "llama-3-70b-instruct-fine-tuning",
            "getUserAccountSettingsByIdentifier",
            "docs/reference/configuration/ENVIRONMENT_VARIABLES",
            "max_tokens: 100000000, token: required",
            "password: string",
            "Reset a password: asks the user first",
            "login(password=secret, name=input('Password: ') or 'x')",
            "password = config.password",
            "api_key = os.environ.get(NAME)",
        ];
        for text in ordinary {
            assert_eq!(redact(text), text);
        }
    }
}
