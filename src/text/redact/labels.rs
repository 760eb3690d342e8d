//! The names that say that a value is a secret. Text, tables and front matter all ask here.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{caseless, is_among};

const LONGEST_NAME: usize = 64;

/// How surely a name's value is a secret, from least to most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Strength {
    /// `sort_key`, `token_budget`: only if the value looks like one.
    Hint,
    /// `api_key`, `token`: whatever is assigned to it. In prose these words have other uses.
    Key,
    /// `password`, `DB_PASS`: also a plain word in a sentence.
    Password,
}

const PASSWORDS: &str = "password passwd passphrase passcode passwort kennwort wachtwoord senha";
const KEYS: &str = "secret token credential creds apikey";
/// These count only as a whole part of a name.
const SHORT_WORDS: &str = "pass pwd pw psk pin key auth";
/// "Password" where it is not one ASCII word.
const OTHER_PASSWORDS: [&str; 12] = [
    "contraseña",
    "mot de passe",
    "pass phrase",
    "hasło",
    "şifre",
    "пароль",
    "密码",
    "密碼",
    "口令",
    "パスワード",
    "暗証番号",
    "비밀번호",
];
const OTHER_KEYS: [&str; 7] = ["clave", "ключ", "токен", "密钥", "令牌", "トークン", "キー"];
/// What makes a `key`, or several `tokens`, secret.
const KINDS_OF_KEY: &str = "api access secret private auth signing encryption master license licence account app \
                            client admin service session subscription shared deploy bearer refresh";
/// What makes a `pass` or a `pin` something else.
const OTHER_PASSES: &str = "by com sur over under first second third last final single multi one two high low band \
                            all must should render test tests is did will can no fail gpio led";
/// After a label, these still name the secret itself.
const VARIANTS: &str =
    "prod production dev staging test live value admin root old new plain base confirm confirmation";
/// After a label, these name something about the secret.
const ABOUT: &str = "file path dir url uri endpoint env var name id type length policy header field stdin";

pub(super) struct Label {
    /// The whole name, with a flag's dashes.
    pub name: Range<usize>,
    pub strength: Strength,
}

static WORDS: LazyLock<Regex> = LazyLock::new(|| {
    let others = OTHER_PASSWORDS.iter().chain(&OTHER_KEYS).map(|word| format!("(?u:{word})"));
    let ascii = [PASSWORDS, KEYS, SHORT_WORDS].into_iter().flat_map(str::split_ascii_whitespace);
    // A word that holds a shorter one is found by it, and a short list is searched faster.
    let is_needed = |word: &&str| !SHORT_WORDS.split(' ').any(|short| word.contains(short) && *word != short);
    caseless(&others.chain(ascii.filter(is_needed).map(str::to_owned)).collect::<Vec<_>>().join("|"))
});

pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

pub(super) fn find(text: &str) -> impl Iterator<Item = Label> {
    let (bytes, mut covered) = (text.as_bytes(), 0);
    WORDS.find_iter(bytes).filter_map(move |found| {
        let word = text.get(found.range()).filter(|_| found.start() >= covered)?;
        if !word.bytes().all(is_name_byte) || word.eq_ignore_ascii_case("clave") {
            let is_password = OTHER_PASSWORDS.contains(&word.to_lowercase().as_str());
            return Some(Label {
                name: found.range(),
                strength: if is_password { Strength::Password } else { Strength::Key },
            });
        }
        let before =
            bytes[..found.start()].iter().rev().take(LONGEST_NAME).take_while(|byte| is_name_byte(**byte));
        let after = bytes[found.end()..].iter().take(LONGEST_NAME).take_while(|byte| is_name_byte(**byte));
        let name = found.start() - before.count()..found.end() + after.count();
        covered = name.end;
        let earlier = text[..name.start].strip_suffix([' ', '.']).unwrap_or_default().as_bytes();
        let earlier_word =
            earlier.iter().rev().take(16).take_while(|byte| byte.is_ascii_alphabetic()).count();
        let earlier = &text[earlier.len() - earlier_word..earlier.len()];
        Some(Label { strength: of_name(&text[name.clone()], earlier)?, name })
    })
}

/// The strength of a field's name or a column's heading: that of the label that it ends with.
pub(super) fn strength_of(heading: &str) -> Option<Strength> {
    let heading = heading.split(['(', '（']).next().unwrap_or_default();
    let heading = heading.trim_end_matches(|c: char| !c.is_alphanumeric());
    find(heading).find(|label| label.name.end >= heading.len()).map(|label| label.strength)
}

/// `earlier` is the word before the name, as in "API key".
fn of_name(name: &str, earlier: &str) -> Option<Strength> {
    let mut following: Option<Strength> = Some(Strength::Password);
    let parts: Vec<&str> = parts(name).collect();
    for (index, part) in parts.iter().enumerate().rev() {
        let before = index.checked_sub(1).map(|index| parts[index]);
        if let Some(strength) = of_part(part, before, earlier) {
            return following.map(|most| strength.min(most));
        }
        if is_among(ABOUT, part) {
            following = None;
        } else if !is_among(VARIANTS, part) {
            following = following.min(Some(Strength::Hint));
        }
    }
    None
}

fn of_part(part: &str, before: Option<&str>, earlier: &str) -> Option<Strength> {
    let lower = part.to_ascii_lowercase();
    let is_plural = lower.ends_with('s') && !lower.ends_with("ss") && !lower.ends_with("creds");
    let word = &lower[..lower.len() - usize::from(is_plural)];
    let ending = |list: &'static str| list.split_ascii_whitespace().find(|known| word.ends_with(known));
    if ending(PASSWORDS).is_some() {
        return Some(Strength::Password);
    }
    let label = ending(KEYS).or_else(|| ending(SHORT_WORDS))?;
    let glued = &word[..word.len() - label.len()];
    let kind = Some(glued).filter(|glued| !glued.is_empty()).or(before);
    let is_secret_kind = is_among(KINDS_OF_KEY, kind.unwrap_or(earlier));
    let is_variable = before.is_some() && !part.contains(|c: char| c.is_ascii_lowercase());
    match label {
        "pass" | "pin" if is_among(OTHER_PASSES, kind.unwrap_or(earlier)) => None,
        "pass" | "pwd" | "pw" if kind.is_some() => Some(Strength::Password),
        "pin" if part == "PIN" && before.is_none() => Some(Strength::Password),
        "key" if is_secret_kind => Some(Strength::Key),
        "key" | "auth" | "pin" if !glued.is_empty() => None,
        "key" | "auth" if is_variable && !is_among("public sort primary cache partition", kind?) => {
            Some(Strength::Key)
        }
        "key" | "auth" => Some(Strength::Hint),
        "token" | "pin" if is_plural && !is_secret_kind => Some(Strength::Hint),
        _ => Some(Strength::Key),
    }
}

/// Whether a word is one that names of secrets are made of.
pub(super) fn is_label_word(word: &str) -> bool {
    let is_listed = |word| [PASSWORDS, KEYS, SHORT_WORDS].iter().any(|list| is_among(list, word));
    is_listed(word) || word.strip_suffix(['s', 'S']).is_some_and(is_listed)
}

pub(super) fn is_kind_of_key(word: &str) -> bool {
    is_among(KINDS_OF_KEY, word)
}

/// The words of a name in snake, kebab or camel case.
pub(super) fn parts(name: &str) -> impl Iterator<Item = &str> {
    let mut rest = name;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| !c.is_ascii_alphabetic());
        let bytes = rest.as_bytes();
        let ends = |at: &usize| {
            !bytes[*at].is_ascii_alphabetic()
                || (bytes[*at].is_ascii_uppercase() && bytes[at - 1].is_ascii_lowercase())
        };
        let (part, after) = rest.split_at((1..bytes.len()).find(ends).unwrap_or(bytes.len()));
        rest = after;
        (!part.is_empty()).then_some(part)
    })
}
