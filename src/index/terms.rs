//! The terms that text is indexed and searched by.

use crate::text::words::{for_each_word, stands_alone};

/// Longer words are hashes or encoded data.
const LONGEST_WORD: usize = 64;
const STOP_WORDS: &str = "a an and are as at be by can do for from how i in into is it me my of on or that \
    the this to want what when with";

/// Calls `each` with every word's stem, and with every two neighbouring Han, kana or Hangul
/// characters, which stand in for the words of those scripts.
pub(super) fn for_each_term(text: &str, mut each: impl FnMut(&str)) {
    let mut pair = String::new();
    for_each_word(text, |word| {
        if !word.is_ascii() && word.starts_with(stands_alone) {
            if !pair.is_empty() {
                pair.push_str(word);
                each(&pair);
            }
            word.clone_into(&mut pair);
        } else {
            pair.clear();
        }
        if word.len() <= LONGEST_WORD {
            each(stem(word));
        }
    });
}

/// Drops the commonest English endings, so that "merge", "merges" and "merging" meet.
fn stem(word: &str) -> &str {
    let without = |ending| word.strip_suffix(ending).filter(|stem: &&str| stem.len() >= 3);
    match word.as_bytes() {
        [.., b's', b's'] => None,
        [.., b's'] => without("ies").or_else(|| without("es")).or_else(|| without("s")),
        [.., b'g'] => without("ing"),
        [.., b'd'] => without("ed"),
        [.., b'e'] => without("e"),
        [.., b'y'] => without("y"),
        _ => None,
    }
    .unwrap_or(word)
}

/// The distinct terms of a query, without its stop words unless it has no other.
pub(super) fn query_terms(query: &str) -> Vec<String> {
    let mut terms = Vec::new();
    for_each_term(query, |term| terms.push(term.to_owned()));
    terms.sort_unstable();
    terms.dedup();
    let is_telling = |term: &String| STOP_WORDS.split(' ').all(|word| stem(word) != term);
    if terms.iter().any(is_telling) {
        terms.retain(is_telling);
    }
    terms
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forms_of_a_word_meet_and_wide_characters_pair_up() {
        assert_eq!(query_terms("Merging the queries"), query_terms("merge query"));
        assert_eq!(query_terms("the"), ["the"]);
        assert_eq!(query_terms("表格 x"), ["x", "格", "表", "表格"]);
    }
}
