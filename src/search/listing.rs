//! Searches a short list, such as a library's, by keyword and with no index.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use crate::text::words::words;

/// The items whose text has any word of the query, best first. The rarest words count most.
pub fn best_matches<'a, T>(items: &'a [T], text_of: impl Fn(&T) -> String, query: &str) -> Vec<&'a T> {
    let wanted: HashSet<String> = words(query).into_iter().collect();
    let matched = |item| words(&text_of(item)).iter().filter_map(|word| wanted.get(word)).collect();
    let matches: Vec<HashSet<&String>> = items.iter().map(matched).collect();
    let mut bearers = HashMap::<&String, usize>::default();
    matches.iter().flatten().for_each(|word| *bearers.entry(word).or_default() += 1);
    let score = |words: &HashSet<&String>| words.iter().map(|word| items.len() / bearers[word]).sum();
    let mut scored: Vec<(usize, &T)> = matches.iter().map(score).zip(items).collect();
    scored.retain(|(score, _)| *score > 0);
    scored.sort_by_key(|(score, _)| Reverse(*score));
    scored.into_iter().map(|(_, item)| item).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_rare_word_outweighs_a_common_one() {
        let texts = ["sort rows", "sort files", "draw maps", "send mail"];
        let found = super::best_matches(&texts, |text| text.to_string(), "Sort MAPS");
        assert_eq!(found, [&"draw maps", &"sort rows", &"sort files"]);
    }
}
