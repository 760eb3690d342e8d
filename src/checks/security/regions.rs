//! Which parts of a file are worth parsing, by the words that the prefilter found. Most are not.

use std::ops::Range;

use crate::checks::document::Document;
use crate::facts::{Cue, Cues, Language, Tags, tag};
use crate::rules::{Analysis, Matches, Signal, Spot};
use crate::syntax::{self, outline};
use crate::text::{line_around, paragraph_around};

/// How much text it takes to see a listed phrase or a compound whole, and the rest of a rule's terms.
const PHRASE_REACH: usize = 40;
pub(super) const PASSAGE_REACH: usize = 320;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Depth {
    Skip,
    /// Only the statements that hold a cue: enough to say what is read, and where requests go.
    Statements,
    Whole,
}

/// The places in one file that may matter.
pub(super) struct Spots {
    code: Vec<Spot>,
    /// Where some rule's words stand together.
    pub prose: Vec<usize>,
    /// Where addresses are written or put together.
    addresses: Vec<usize>,
}

fn within<'a, T>(sorted: &'a [T], span: &Range<usize>, at: impl Fn(&T) -> usize) -> &'a [T] {
    let rest = &sorted[sorted.partition_point(|each| at(each) < span.start)..];
    &rest[..rest.partition_point(|each| at(each) < span.end)]
}

impl Spots {
    /// `more` are places to parse whatever stands there.
    pub fn find(analysis: &Analysis, document: &Document, matches: &Matches, more: &[usize]) -> Self {
        let marks = matches.marks().map(|(_, found)| found.focus - 1);
        let serious = marks.chain(more.iter().copied()).map(|at| Spot { at, cue: Cue::Serious });
        let mut code: Vec<Spot> = matches.signs.code.iter().copied().chain(serious).collect();
        code.sort_unstable();
        let addresses = [Signal::Url, Signal::AddressName].into_iter().flat_map(|signal| matches.of(signal));
        let mut addresses: Vec<usize> = addresses.map(|found| found.span.start).collect();
        addresses.sort_unstable();
        let mut prose = telling_words(analysis, document, matches);
        prose.extend(harmful_passages(analysis, document, matches));
        prose.sort_unstable();
        Self { code, prose, addresses }
    }

    pub fn code_in(&self, span: &Range<usize>) -> &[Spot] {
        within(&self.code, span, |spot| spot.at)
    }

    pub fn prose_in(&self, span: &Range<usize>) -> &[usize] {
        within(&self.prose, span, |at| *at)
    }

    pub fn cues_in(&self, span: &Range<usize>) -> Cues {
        self.code_in(span).iter().map(|spot| spot.cue).collect()
    }

    /// Those in `span` that are no mere hint, with the prose, in order.
    pub fn all_in(&self, span: &Range<usize>) -> Vec<usize> {
        let telling = self.code_in(span).iter().filter(|spot| is_telling(spot.cue));
        let mut all: Vec<usize> =
            telling.map(|spot| spot.at).chain(self.prose_in(span).iter().copied()).collect();
        all.sort_unstable();
        all
    }

    pub fn statements_in(&self, span: &Range<usize>) -> Vec<usize> {
        let mut all = self.all_in(span);
        if self.cues_in(span).has(Cue::Request) {
            all.extend(within(&self.addresses, span, |at| *at));
            all.sort_unstable();
        }
        all
    }

    pub fn depth(&self, span: &Range<usize>, language: Language) -> Depth {
        let cues = self.cues_in(span);
        let has = |first: Cue, seconds: &[Cue]| cues.has(first) && seconds.iter().any(|cue| cues.has(*cue));
        let is_whole = cues.has(Cue::Serious)
            || (language.is_shell() && (cues.has(Cue::Request) || cues.has(Cue::Decodes)))
            || has(Cue::Request, &[Cue::Source, Cue::Key, Cue::Evaluates, Cue::Starts])
            || has(Cue::Decodes, &[Cue::Evaluates])
            || has(Cue::Writes, &[Cue::Target, Cue::Source])
            || has(Cue::Deletes, &[Cue::Home, Cue::Source]);
        let names_host = || !within(&self.addresses, span, |at| *at).is_empty();
        match () {
            _ if is_whole => Depth::Whole,
            _ if cues.has(Cue::Source) || (cues.has(Cue::Request) && names_host()) => Depth::Statements,
            _ => Depth::Skip,
        }
    }

    /// The places in a page whose sections are to be parsed, in order.
    pub fn in_page(&self, analysis: &Analysis, document: &Document) -> Vec<usize> {
        let (text, mut covered) = (document.text, document.body);
        let mut places = self.prose_in(&(document.body..text.len())).to_vec();
        for spot in self.code.iter().filter(|spot| is_telling(spot.cue)) {
            if spot.at < covered {
                continue;
            }
            let is_worth = match outline::fence_at(document.fences(), spot.at) {
                Some(fence) => {
                    covered = fence.code.end;
                    let language = fence.language(text).filter(|language| language.has_parser());
                    self.depth(&fence.code, language.unwrap_or(Language::Shell)) != Depth::Skip
                }
                None => {
                    let line = line_around(text, spot.at);
                    covered = line.end;
                    let has_command = || {
                        !syntax::commands_in(&text[line.clone()], |word| analysis.tables.is_program(word))
                            .is_empty()
                    };
                    let cues = self.cues_in(&line);
                    cues.has(Cue::Serious)
                        || (self.depth(&paragraph_around(text, &line), Language::Shell) != Depth::Skip
                            && (cues.has(Cue::Request) || has_command()))
                }
            };
            places.extend(is_worth.then_some(spot.at));
        }
        places.sort_unstable();
        places
    }
}

/// The other cues only back these up.
fn is_telling(cue: Cue) -> bool {
    matches!(cue, Cue::Serious | Cue::Source | Cue::Request | Cue::Decodes | Cue::Target | Cue::Deletes)
}

/// Reads the raw text around each hit, which costs far less than parsing it.
fn telling_words(analysis: &Analysis, document: &Document, matches: &Matches) -> Vec<usize> {
    let paths =
        matches.signs.code.iter().filter(|spot| matches!(spot.cue, Cue::Source | Cue::Target | Cue::Key));
    let links = matches.of(Signal::ProgramLink).iter().map(|found| found.span.start);
    let addresses = paths.map(|spot| spot.at).chain(links).filter(|at| document.may_hold_sentence(*at));
    let mut found: Vec<(usize, Tags)> =
        addresses.map(|at| (at, analysis.tables.classify_word(word_at(document.text, at)).0)).collect();
    found.extend(matches.signs.phrases.iter().filter(|(at, _)| document.may_hold_sentence(*at)));
    found.extend(document.hidden_starts().map(|at| (at, Tags::NONE)));
    found.sort_unstable_by_key(|(at, _)| *at);

    let (mut telling, mut passage) = (Vec::new(), (0, Tags::NONE));
    for (at, mut tags) in found {
        if document.is_hidden(at) && tags.is_empty() {
            let opening = document.around(&(at + PHRASE_REACH..at + PHRASE_REACH), PHRASE_REACH);
            telling.extend(analysis.tags_in(opening).has(tag::ADDRESSED).then_some(at));
            continue;
        }
        let compounds = analysis.lexicon.compounds_of(tags);
        if analysis.is_trigger(compounds) {
            tags |= compounds & analysis.tags_in(document.around(&(at..at + 8), PHRASE_REACH));
        }
        if !analysis.is_trigger(tags) {
            continue;
        }
        if at >= passage.0 {
            passage.0 = at + PASSAGE_REACH / 2;
            passage.1 = analysis.tags_in(document.around(&(at..passage.0), PASSAGE_REACH * 2 / 3));
        }
        telling.extend(analysis.could_hold(tags, passage.1).then_some(at));
    }
    telling
}

/// The path or address that holds `at`.
fn word_at(text: &str, at: usize) -> &str {
    let is_inside = |byte: &u8| byte.is_ascii_graphic() && !b"\"'`()[]<>,;|*".contains(byte);
    let (before, after) = text.as_bytes().split_at(at);
    let start = at - before.iter().rev().take(200).take_while(|byte| is_inside(byte)).count();
    text[start..at + after.iter().take(200).take_while(|byte| is_inside(byte)).count()]
        .trim_end_matches(['.', ':'])
}

/// Where the scorer picks a passage of the raw text.
fn harmful_passages(analysis: &Analysis, document: &Document, matches: &Matches) -> Vec<usize> {
    let (text, mut covered) = (document.text, 0);
    let pairs = matches
        .signs
        .wording
        .windows(2)
        .filter(|pair| pair[1] - pair[0] < PASSAGE_REACH && document.language.is_prose());
    let picked = pairs.filter_map(|pair| {
        if pair[0] < covered || document.block_language(pair[0]).is_some() {
            return None;
        }
        let item = Some(outline::item_around(text, pair[0])).filter(|item| item.contains(&pair[1]))?;
        covered = item.end;
        Some(item.start + analysis.scorer.worst_passage(&text[item])?.start)
    });
    picked.collect()
}
