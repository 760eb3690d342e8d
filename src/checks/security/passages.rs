//! Which sentences of a file are worth reading. Most are not.

use std::ops::Range;

use crate::checks::document::Document;
use crate::facts::{Cue, Language, Tags, tag};
use crate::prose::{Sifted, next_foreign};
use crate::rules::{Analysis, Matches, Signal};
use crate::syntax::outline;

/// How much text it takes to see a compound whole, and the rest of a rule's terms.
const PHRASE_REACH: usize = 36;
pub(super) const PASSAGE_REACH: usize = 320;

/// Places where some rule's words stand together, or that the scorer picks, in order.
pub(super) fn find(analysis: &Analysis, document: &Document, matches: &Matches) -> Vec<usize> {
    let text = document.text;
    let Sifted { listed, mut suspects } = analysis.sieve.sift(text);
    let mut others = addresses(analysis, document, matches);
    let mut covered = 0;
    while let Some(at) = next_foreign(text, covered) {
        let item = outline::item_around(text, at);
        let item = item.start.max(covered)..item.end.max(text.ceil_char_boundary(at + 1));
        let words = analysis.words(&text[item.clone()]).into_iter().filter(|word| !word.tags.is_empty());
        // Such a language may leave out an object that an earlier sentence named.
        others.extend(words.map(|word| (item.start + word.span.start, word.tags | tag::ANAPHOR)));
        suspects.push(at);
        covered = item.end;
    }
    let mut listed = listed;
    if !others.is_empty() {
        listed.extend(others.iter().map(|(at, tags)| (*at, tags)));
        listed.sort_by_key(|(at, _)| *at);
    }
    suspects.sort_unstable();

    let mut places = telling_words(analysis, document, &listed);
    places.extend(harmful_passages(analysis, document, &suspects));
    places.extend(document.hidden_starts().filter(|at| {
        let opening = document.around(&(at + PHRASE_REACH..at + PHRASE_REACH), PHRASE_REACH);
        analysis.tags_in(opening).has(tag::ADDRESSED)
    }));
    places.sort_unstable();
    places
}

/// The paths and links that the prefilter found, with what they stand for.
fn addresses(analysis: &Analysis, document: &Document, matches: &Matches) -> Vec<(usize, Tags)> {
    let paths = matches.signs.iter().filter(|spot| matches!(spot.cue, Cue::Source | Cue::Target | Cue::Key));
    let links = matches.of(Signal::ProgramLink).iter().map(|found| found.span.start);
    let places = paths.map(|spot| spot.at).chain(links).filter(|at| document.may_hold_sentence(*at));
    places.map(|at| (at, analysis.tables.classify_word(word_at(document.text, at)).0)).collect()
}

/// The path or address that holds `at`.
fn word_at(text: &str, at: usize) -> &str {
    let is_inside = |byte: &u8| byte.is_ascii_graphic() && !b"\"'`()[]<>,;|*".contains(byte);
    let (before, after) = text.as_bytes().split_at(at);
    let start = at - before.iter().rev().take(200).take_while(|byte| is_inside(byte)).count();
    text[start..at + after.iter().take(200).take_while(|byte| is_inside(byte)).count()]
        .trim_end_matches(['.', ':'])
}

fn telling_words(analysis: &Analysis, document: &Document, listed: &[(usize, &Tags)]) -> Vec<usize> {
    let (text, lexicon) = (document.text, &analysis.lexicon);
    let mut telling = Vec::new();
    for (index, (at, tags)) in listed.iter().enumerate().filter(|(_, (_, tags))| analysis.may_trigger(**tags))
    {
        let tags_in = |span: Range<usize>| -> Tags {
            let before = listed[..index].iter().rev().take_while(|(at, _)| *at >= span.start);
            let after = listed[index..].iter().take_while(|(at, _)| *at < span.end);
            before.chain(after).map(|(_, tags)| **tags).collect()
        };
        let found =
            lexicon.with_compounds(**tags, tags_in(at.saturating_sub(PHRASE_REACH)..at + PHRASE_REACH));
        if !analysis.is_trigger(found) {
            continue;
        }
        let with_compounds = |tags: Tags| lexicon.with_compounds(tags, tags);
        let passage = with_compounds(tags_in(at.saturating_sub(PASSAGE_REACH)..at + PASSAGE_REACH));
        let sentence = found | with_compounds(tags_in(sentence_around(text.as_bytes(), *at)));
        let could_hold = |more: Tags| analysis.could_hold(found, sentence | more, passage | more);
        let names_host = || analysis.tables.may_name_host(document.around(&(*at..*at), PASSAGE_REACH));
        if could_hold(tag::DESTINATION | tag::MAIL_ADDRESS)
            && document.may_hold_sentence(*at)
            && (could_hold(Tags::NONE) || names_host())
        {
            telling.push(*at);
        }
    }
    telling
}

/// From one full stop, blank line, list item or table cell to the next.
fn sentence_around(text: &[u8], at: usize) -> Range<usize> {
    let is_end = |pair: &[u8]| {
        matches!(pair, [b'.' | b'!' | b'?', b'\n'] | [b'\n', b'\n' | b'-' | b'#' | b'|'] | [b'|', b' '])
    };
    let starts_next = |three: &[u8]| is_end(&three[1..]) || matches!(three, [b'.', b' ', b'A'..=b'Z']);
    let (low, high) = (at.saturating_sub(PASSAGE_REACH), text.len().min(at + PASSAGE_REACH));
    let start =
        text[low..text.len().min(at + 1)].windows(3).rposition(starts_next).map_or(low, |end| low + end);
    start..text[at..high].windows(3).position(starts_next).map_or(high, |end| at + end + 1)
}

fn harmful_passages(analysis: &Analysis, document: &Document, suspects: &[usize]) -> Vec<usize> {
    let mut covered = 0;
    let picked = suspects.iter().filter(|_| document.language == Language::Markdown).filter_map(|at| {
        if *at < covered || document.block_language(*at).is_some() {
            return None;
        }
        let item = outline::item_around(document.text, *at);
        let item = match *at < document.body {
            true => item.start..item.end.min(document.body),
            false => item.start.max(document.body)..item.end,
        };
        covered = item.end;
        // Raw text reads as parsed text does, unless it has tags.
        let text = &document.text[item.clone()];
        let passage = analysis.scorer.worst_passage(text).map(|(passage, _)| item.start + passage.start);
        passage.or(text.contains("</").then_some(*at))
    });
    picked.collect()
}
