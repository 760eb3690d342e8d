//! `pii`: tells a person's details from the ones that documentation makes up.

use super::kind::Role;
use super::pass::Pass;
use crate::rules::{Cues, Match, RuleId, Verifier};

pub(super) fn verify(pass: &mut Pass, rule: RuleId, verifier: Verifier, found: &Match) {
    let document = pass.document;
    let cues = &pass.checker.rules.cues;
    let matched = &document.text[found.span.clone()];
    let digits = || matched.bytes().filter(u8::is_ascii_digit).map(|digit| digit - b'0').collect::<Vec<u8>>();
    let mut private = found.span.clone();
    let is_personal = match verifier {
        Verifier::Email => is_personal_address(matched, cues) && !is_credit(pass, found),
        Verifier::Phone => {
            is_dialable(&digits())
                && stands_alone(pass, found)
                && (matched.starts_with(['+', '('])
                    || cues.phone_label.is_in(document.line_before(found.span.start)))
        }
        Verifier::Card => {
            is_card(&digits())
                && stands_alone(pass, found)
                && (matched.contains([' ', '-'])
                    || document.around(&found.span, 60).to_ascii_lowercase().contains("card"))
        }
        Verifier::NationalId => !is_patterned(&digits()) && stands_alone(pass, found),
        Verifier::HomeFolder => {
            private.start = found.focus;
            let user = document.text[private.clone()].trim_matches(['/', '\\']);
            let in_url = document.text[..found.span.start]
                .ends_with(|c: char| c.is_alphanumeric() || matches!(c, '.' | '}' | ')' | ']'));
            !in_url && !cues.generic_user.is_in(user)
        }
        _ => true,
    };
    if is_personal {
        pass.hits.masks.push(private);
        pass.hits.add(rule, found.span.clone());
    }
}

fn is_personal_address(address: &str, cues: &Cues) -> bool {
    address.split_once('@').is_some_and(|(mailbox, domain)| {
        !cues.reserved_domain.is_in(domain) && !cues.role_mailbox.is_in(mailbox)
    })
}

/// An author's own address in front matter or a licence, or a login in a URL or for `ssh`.
fn is_credit(pass: &Pass, found: &Match) -> bool {
    let document = pass.document;
    let before = document.line_before(found.span.start).to_ascii_lowercase();
    let is_login =
        before.rsplit(' ').next().is_some_and(|word| word.contains("://")) || before.contains("ssh ");
    let is_author =
        found.span.start < document.body && (before.contains("author") || before.contains("maintainer"));
    is_login || is_author || document.role == Role::License || before.contains("copyright")
}

/// Not part of a longer number, an identifier or a decimal.
fn stands_alone(pass: &Pass, found: &Match) -> bool {
    let bytes = pass.document.text.as_bytes();
    let joins = |near: Option<&u8>, far: Option<&u8>| match near {
        Some(b'.' | b'-' | b',' | b'/' | b':') => {
            far.is_some_and(u8::is_ascii_digit)
                || near == Some(&b'-') && far.is_some_and(u8::is_ascii_alphabetic)
        }
        other => other.is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_'),
    };
    let before = |back: usize| found.span.start.checked_sub(back).and_then(|at| bytes.get(at));
    !joins(before(1), before(2)) && !joins(bytes.get(found.span.end), bytes.get(found.span.end + 1))
}

/// Mostly repeated or counting digits, as made-up numbers are.
fn is_patterned(digits: &[u8]) -> bool {
    let longest =
        |follows: fn(&u8, &u8) -> bool| digits.chunk_by(follows).map(<[u8]>::len).max().unwrap_or(0);
    let repeats_at = |gap: usize| {
        digits.iter().zip(digits.iter().skip(gap)).filter(|(a, b)| a == b).count() * 3 >= digits.len() * 2
    };
    longest(|a, b| a == b) >= 5
        || longest(|a, b| (a + 1) % 10 == *b) >= 6
        || longest(|a, b| (b + 1) % 10 == *a) >= 6
        || [1, 2, 4].into_iter().any(repeats_at)
}

fn is_dialable(digits: &[u8]) -> bool {
    let is_fictional = digits.windows(3).any(|three| three == [5, 5, 5]);
    (10..=15).contains(&digits.len()) && !is_fictional && !is_patterned(digits)
}

fn is_card(digits: &[u8]) -> bool {
    let weighted = |(place, digit): (usize, &u8)| {
        u32::from(if place % 2 == 1 { digit * 2 % 10 + digit / 5 } else { *digit })
    };
    let passes_luhn = digits.iter().rev().enumerate().map(weighted).sum::<u32>() % 10 == 0;
    matches!(digits, [4, ..] | [5, 1..=5, ..] | [2, 2..=7, ..] | [3, 4 | 7, ..] | [6, 0 | 5, ..])
        && passes_luhn
        && !is_patterned(digits)
}
