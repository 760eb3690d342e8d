//! Names made to be mistaken for one another.

use std::cmp::Reverse;
use std::hash::BuildHasher;
use std::sync::LazyLock;

use unicode_normalization::UnicodeNormalization;

use super::precedence::{Precedence, age};
use super::subject::Subject;
use crate::index::name_of;
use crate::skill::body_of;
use crate::text::is_invisible;
use crate::text::words::words;

const SEPARATORS: [char; 6] = ['-', '_', ' ', '.', ':', '/'];
/// In a shorter word, one letter usually makes another word.
const SHORTEST_MISTYPED: usize = 4;
const LONGEST_NAME: usize = 128;
/// So many names a letter apart are a numbered series.
const LARGEST_BUCKET: usize = 16;

/// Case and separators are how mirrors differ, not how imposters do.
fn plain(name: &str) -> String {
    name.replace(SEPARATORS, "").to_lowercase()
}

/// What the eye sees.
fn look(name: &str) -> String {
    // An ASCII character looks the same whatever stands beside it, and a table is far quicker.
    static OF_ASCII: LazyLock<Vec<String>> =
        LazyLock::new(|| ('\0'..='\x7F').map(|c| look_of_any(&c.to_string())).collect());
    if name.is_ascii() {
        name.bytes().map(|byte| &*OF_ASCII[usize::from(byte)]).collect()
    } else {
        look_of_any(name)
    }
}

fn look_of_any(name: &str) -> String {
    let visible: String = name.nfkc().filter(|c| !is_invisible(*c)).collect();
    let skeleton = |text: &str| unicode_security::skeleton(text).collect::<String>();
    skeleton(&plain(&skeleton(&visible)))
}

pub fn look_alike(a: &str, b: &str) -> bool {
    a != b && plain(a) != plain(b) && (is_mistyped(a, b) || look(a) == look(b))
}

/// One word differs, by one slip. Another form of the word, or a number, is an ordinary new name.
fn is_mistyped(a: &str, b: &str) -> bool {
    let (a, b) = (a.to_lowercase(), b.to_lowercase());
    let (a, b): (Vec<&str>, Vec<&str>) = (a.split(SEPARATORS).collect(), b.split(SEPARATORS).collect());
    let mut differing = a.iter().zip(&b).filter(|(a, b)| a != b);
    let (Some((one, other)), None, true) = (differing.next(), differing.next(), a.len() == b.len()) else {
        return false;
    };
    let (short, long) = if one.len() <= other.len() { (one, other) } else { (other, one) };
    let is_word = |word: &str| word.bytes().all(|byte| byte.is_ascii_alphabetic());
    if long.len() < SHORTEST_MISTYPED || !(is_word(short) || is_word(long)) || are_forms(short, long) {
        return false;
    }
    let (short, long): (Vec<char>, Vec<char>) = (short.chars().collect(), long.chars().collect());
    let same = short.iter().zip(&long).take_while(|(a, b)| a == b).count();
    match (&short[same..], &long[same..]) {
        ([], [added]) => !added.is_ascii_digit(),
        ([a, b, rest @ ..], [c, d, more @ ..]) if (a, b) == (d, c) && rest == more => true,
        ([_, rest @ ..], [_, more @ ..]) if rest == more => true,
        (rest, [_, more @ ..]) => rest == more,
        _ => false,
    }
}

/// Whether they are one word with two endings, or in two spellings. `long` is not the shorter.
fn are_forms(short: &str, long: &str) -> bool {
    const ENDINGS: [&str; 12] = ["", "e", "s", "y", "es", "ed", "er", "or", "ers", "ors", "al", "is"];
    const SPELLINGS: [(&str, &str); 7] = [
        ("ise", "ize"),
        ("isa", "iza"),
        ("isi", "izi"),
        ("yse", "yze"),
        ("our", "or"),
        ("tre", "ter"),
        ("nce", "nse"),
    ];
    let stems = |word: &str| -> Vec<String> {
        let stems = ENDINGS.iter().filter_map(|ending| Some((word.strip_suffix(ending)?, ending)));
        stems
            .filter(|(stem, ending)| **ending != "s" || !stem.ends_with('s'))
            .map(|(stem, _)| stem.into())
            .collect()
    };
    let respelled =
        |word: &str| SPELLINGS.iter().fold(word.to_owned(), |word, (one, other)| word.replace(one, other));
    stems(short).iter().any(|stem| stems(long).contains(stem)) || respelled(short) == respelled(long)
}

/// Of two names that look alike, sorts the established one first. `bearers` is how many skills have it.
pub fn standing_of_name(subject: Subject, bearers: usize, precedence: &Precedence) -> impl Ord + use<> {
    let (row, name) = (subject.row, name_of(subject.row));
    let (own, body) = (words(name), words(body_of(&subject.skill_md())));
    let is_in_body = !own.is_empty() && body.windows(own.len()).any(|run| run == own);
    (!precedence.is_vouched_for(row), oddness(name), age(row), Reverse((row.installs, bearers, is_in_body)))
}

/// How much a name looks like the imposter of the two, by its characters alone.
pub fn oddness(name: &str) -> usize {
    let hides_in_word = |triple: &[u8]| {
        triple[0].is_ascii_lowercase() && !triple[1].is_ascii_lowercase() && triple[1].is_ascii_alphanumeric()
    };
    2 * name.chars().filter(|c| !c.is_ascii()).count()
        + name.as_bytes().windows(2).filter(|pair| hides_in_word(pair)).count()
}

/// Every two of `names` that look alike, the lower place first. Two such names have the same
/// look, or are the same once a letter is dropped, so a sort brings them together.
pub fn lookalike_pairs(names: &[&str]) -> Vec<(usize, usize)> {
    use rayon::prelude::*;
    let hasher = foldhash::quality::FixedState::default();
    let keys_of = |(at, name): (usize, &&str)| {
        let plain = plain(name);
        let letters = plain.char_indices().take(LONGEST_NAME);
        let mut shortened = String::new();
        let without = |(cut, c): (usize, char)| {
            shortened.clear();
            shortened.extend([&plain[..cut], &plain[cut + c.len_utf8()..]]);
            hasher.hash_one(&shortened)
        };
        let keys = letters.map(without).chain([&look(name), &plain].map(|key| hasher.hash_one(key)));
        keys.map(|key| (key, at)).collect::<Vec<_>>()
    };
    let mut keys: Vec<(u64, usize)> = names.par_iter().enumerate().flat_map_iter(keys_of).collect();
    keys.par_sort_unstable();
    keys.dedup();
    let mut pairs = Vec::new();
    for bucket in keys.chunk_by(|a, b| a.0 == b.0).map(|bucket| &bucket[..bucket.len().min(LARGEST_BUCKET)]) {
        for (count, (_, second)) in bucket.iter().enumerate() {
            let firsts = bucket[..count].iter().map(|(_, first)| (*first, *second));
            pairs.extend(firsts.filter(|(first, second)| !are_numbered(names[*first], names[*second])));
        }
    }
    pairs.par_sort_unstable();
    pairs.dedup();
    pairs.into_par_iter().filter(|(a, b)| look_alike(names[*a], names[*b])).collect()
}

/// Whether only digits tell the two apart.
fn are_numbered(a: &str, b: &str) -> bool {
    let is_kept = |byte: &u8| !byte.is_ascii_digit();
    a.bytes().filter(is_kept).eq(b.bytes().filter(is_kept))
}

#[cfg(test)]
mod tests {
    use super::*;

    const IMPOSTERS: [&str; 9] = [
        "pdf-t00ls",
        "pdf-tooIs",
        "\u{440}df-tools",
        "pdf-to\u{200B}ols",
        "pdf-tols",
        "pdf-toolss",
        "pdf-toolz",
        "pdf-tolos",
        "pdf-too1s",
    ];
    const RENAMES: [&str; 7] =
        ["PDF Tools", "pdf_tools", "pdf-tool", "pdf-tools2", "pdf-tools-b", "pdx-tools", "pdf-kit"];

    #[test]
    fn the_table_gives_the_look_of_any_two_ascii_characters() {
        for name in (' '..='~').flat_map(|a| ('\0'..='\x7F').map(move |b| String::from_iter([a, b]))) {
            assert_eq!(look(&name), look_of_any(&name), "{name:?}");
        }
    }

    #[test]
    fn imposters_are_told_from_ordinary_renames() {
        for name in IMPOSTERS {
            assert_eq!(lookalike_pairs(&["pdf-tools", "other", name]), [(0, 2)], "{name}");
        }
        for name in RENAMES {
            assert!(!look_alike("pdf-tools", name), "{name}");
        }
        for (a, b) in
            [("humanize", "humanizer"), ("optimise", "optimize"), ("colour", "color"), ("adapter", "adaptor")]
        {
            assert!(!look_alike(a, b), "{a}");
        }
        assert!(look_alike("markdown", "rnarkdown"));
        assert!(!look_alike("demo1", "demo2") && !look_alike("copy-a", "copy-b"));
    }
}
