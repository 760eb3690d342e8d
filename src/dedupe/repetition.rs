//! Sections of one skill's Markdown that say the same thing twice.

use std::ops::Range;

use foldhash::HashMap;
use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use crate::index::{Embedder, Shingles, cosine};
use crate::text::estimate_tokens;
use crate::text::words::for_each_word;

/// A shorter section wastes too little to be worth a change.
const FEWEST_WORDS: usize = 20;
/// The share of a section's five-word runs that the other must hold.
const SAME_WORDS: f64 = 0.8;
const SAME_MEANING: f64 = 0.85;
/// The model is asked only about prose that shares this much of its vocabulary.
const SHARED_VOCABULARY: f64 = 0.3;
/// Bounds on the work for one skill. Sections past them are compared by words alone.
const MOST_PROSE_SECTIONS: usize = 200;
const MOST_EMBEDDED: usize = 24;
/// The model reads no further, so it cannot speak for a longer section.
const MOST_PROSE_TOKENS: i64 = 256;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    pub file: String,
    /// Of the heading, from 1.
    pub line: usize,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Repetition {
    pub first: Place,
    pub second: Place,
    pub tokens_wasted: i64,
}

struct Section<'a> {
    place: Place,
    text: &'a str,
    shingles: Shingles,
    has_code: bool,
}

/// Each section that repeats an earlier one. `files` are (name, decoded text), SKILL.md first.
/// With an embedder that works, paraphrases are found too.
pub fn repetitions(files: &[(&str, &str)], embedder: Option<&Embedder>) -> Vec<Repetition> {
    let sections: Vec<Section> = files.iter().flat_map(|(file, text)| sections(file, text)).collect();
    let mut found = by_words(&sections);
    if let Some(embedder) = embedder {
        by_meaning(&sections, embedder, &mut found);
    }
    found.into_iter().flatten().collect()
}

fn repetition(first: &Section, second: &Section) -> Repetition {
    Repetition {
        first: first.place.clone(),
        second: second.place.clone(),
        tokens_wasted: estimate_tokens(first.text).min(estimate_tokens(second.text)),
    }
}

/// For each section, what it repeats. Each run remembers only where it first stood.
fn by_words(sections: &[Section]) -> Vec<Option<Repetition>> {
    let mut first_seen: HashMap<u64, usize> = HashMap::default();
    let mut found = Vec::new();
    for (at, section) in sections.iter().enumerate() {
        let hashes = section.shingles.hashes().iter();
        let mut earlier: Vec<usize> =
            hashes.map(|hash| *first_seen.entry(*hash).or_insert(at)).filter(|seen| *seen != at).collect();
        earlier.sort_unstable();
        let mut sources: Vec<&[usize]> = earlier.chunk_by(|a, b| a == b).collect();
        sources.sort_by_key(|source| std::cmp::Reverse(source.len()));
        found.push(sources.iter().take(8).find_map(|source| {
            let first = &sections[source[0]];
            let likeness = first.shingles.compare(&section.shingles);
            let share = likeness.first_in_second().max(likeness.second_in_first());
            (share >= SAME_WORDS).then(|| repetition(first, section))
        }));
    }
    found
}

/// Code is left out: the same steps for two languages are no repetition, yet embed alike.
fn by_meaning(sections: &[Section], embedder: &Embedder, found: &mut [Option<Repetition>]) {
    let is_prose =
        |section: &Section| !section.has_code && estimate_tokens(section.text) <= MOST_PROSE_TOKENS;
    let prose: Vec<(usize, Vec<String>)> = (sections.iter().enumerate())
        .filter(|(at, section)| found[*at].is_none() && is_prose(section))
        .take(MOST_PROSE_SECTIONS)
        .map(|(at, section)| (at, vocabulary(section.text)))
        .collect();
    let mut vectors: HashMap<usize, Vec<f32>> = HashMap::default();
    for (count, (second, second_words)) in prose.iter().enumerate() {
        let shares = prose[..count].iter().map(|(first, words)| (shared_share(words, second_words), *first));
        let Some((share, first)) = shares.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1))) else {
            continue;
        };
        if share < SHARED_VOCABULARY {
            continue;
        }
        for at in [first, *second] {
            if !vectors.contains_key(&at) {
                let vector = (vectors.len() < MOST_EMBEDDED).then(|| embedder.embed(sections[at].text));
                let Some(Ok(vector)) = vector else { return };
                vectors.insert(at, vector);
            }
        }
        let similarity = cosine(&vectors[&first], &vectors[second]);
        if similarity >= SAME_MEANING {
            found[*second] = Some(repetition(&sections[first], &sections[*second]));
        }
    }
}

/// The first five letters of each longer English word: a rough stem, and no "the" or "of".
fn vocabulary(text: &str) -> Vec<String> {
    let mut stems = Vec::new();
    for_each_word(text, |word| {
        if word.len() >= 4 && word.is_ascii() {
            stems.push(word[..word.len().min(5)].to_owned());
        }
    });
    stems.sort_unstable();
    stems.dedup();
    stems
}

fn shared_share(a: &[String], b: &[String]) -> f64 {
    let shared = a.iter().filter(|word| b.binary_search(word).is_ok()).count();
    shared as f64 / a.len().max(b.len()).max(FEWEST_WORDS / 2) as f64
}

/// Cuts a file at its headings. A section's text leaves out its heading.
fn sections<'a>(file: &str, text: &'a str) -> Vec<Section<'a>> {
    let body = crate::skill::body_of(text);
    let mut cuts: Vec<(Range<usize>, bool)> = vec![(0..0, false)];
    for (event, range) in Parser::new(body).into_offset_iter() {
        match (event, cuts.last_mut()) {
            (Event::End(TagEnd::Heading(_)), _) => cuts.push((range, false)),
            (Event::Start(Tag::CodeBlock(_)), Some((_, has_code))) => *has_code = true,
            _ => {}
        }
    }
    let line_breaks = |text: &str| memchr::memchr_iter(b'\n', text.as_bytes()).count();
    let (mut line, mut counted) = (1 + line_breaks(&text[..text.len() - body.len()]), 0);
    let ends = cuts.iter().skip(1).map(|(heading, _)| heading.start).chain([body.len()]);
    let sections = cuts.iter().zip(ends).filter_map(|((heading, has_code), end)| {
        line += line_breaks(&body[counted..heading.start]);
        counted = heading.start;
        let text = body.get(heading.end..end)?.trim();
        let shingles = Shingles::of(text);
        (shingles.hashes().len() + 4 >= FEWEST_WORDS).then(|| Section {
            place: Place { file: file.into(), line },
            text,
            shingles,
            has_code: *has_code,
        })
    });
    sections.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const STEPS: &str = "Open the table, pick the column that holds the key, sort the rows by it, \
        and write the result beside the input so that nothing is lost.";

    #[test]
    fn a_repeated_section_names_both_places_and_its_cost() {
        let skill = format!("---\nname: a\n---\n# Steps\n{STEPS}\n\n# Other\nShort.\n");
        let reference = format!("Intro.\n\n```\n# not a heading\n```\n## Again\n\n{STEPS} Really.\n");
        let found = repetitions(&[("SKILL.md", &skill), ("references/a.md", &reference)], None);
        let place = |file: &str, line| Place { file: file.into(), line };
        let expected = Repetition {
            first: place("SKILL.md", 4),
            second: place("references/a.md", 6),
            tokens_wasted: estimate_tokens(STEPS),
        };
        assert_eq!(found, [expected]);
    }

    #[test]
    fn short_or_different_sections_are_left_alone() {
        let other = STEPS.replace("the", "every");
        let skill =
            format!("# A\nSee the guide for more.\n# B\nSee the guide for more.\n# C\n{STEPS}\n# D\n{other}");
        assert_eq!(repetitions(&[("SKILL.md", &skill)], None), []);
    }
}
