//! Which parts of a file are worth parsing, by the words that the prefilter found. Most are not.

use std::ops::Range;

use super::passages;
use crate::checks::document::Document;
use crate::facts::{Cue, Cues, Language};
use crate::rules::{Analysis, Matches, Signal, Spot};
use crate::syntax::{self, outline};
use crate::text::{line_around, paragraph_around};

/// Cues that make code worth parsing whole if it has both.
const FLOWS: [(Cue, Cue); 12] = [
    (Cue::Serious, Cue::Starts),
    (Cue::Serious, Cue::Evaluates),
    (Cue::Source, Cue::Request),
    (Cue::Key, Cue::Request),
    (Cue::Request, Cue::Evaluates),
    (Cue::Request, Cue::Starts),
    (Cue::Decodes, Cue::Evaluates),
    (Cue::Input, Cue::Evaluates),
    (Cue::Writes, Cue::Target),
    (Cue::Source, Cue::Writes),
    (Cue::Deletes, Cue::Home),
    (Cue::Deletes, Cue::Source),
];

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
        let serious = serious.chain(more.iter().map(|at| Spot { at: *at, cue: Cue::Shared }));
        let mut code: Vec<Spot> = matches.signs.iter().copied().chain(serious).collect();
        code.sort_unstable();
        let addresses = [Signal::Url, Signal::AddressName].into_iter().flat_map(|signal| matches.of(signal));
        let mut addresses: Vec<usize> = addresses.map(|found| found.span.start).collect();
        addresses.sort_unstable();
        let prose = passages::find(analysis, document, matches);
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

    /// The cues in `span` that could be the ends of a flow.
    fn ends_of_flows(&self, span: &Range<usize>, language: Language) -> Cues {
        let cues = self.cues_in(span);
        // Outside a shell, a command's name is only a string until something starts it.
        let alone: &[Cue] = match language.is_shell() {
            true => &[Cue::Serious, Cue::Request, Cue::Decodes, Cue::Shared],
            false => &[Cue::Shared],
        };
        let paired = FLOWS.iter().filter(|(first, second)| cues.has(*first) && cues.has(*second));
        let paired = paired.flat_map(|(first, second)| [*first, *second]);
        alone.iter().copied().filter(|cue| cues.has(*cue)).chain(paired).collect()
    }

    /// The places in a script that is parsed whole without which a flow could be missed, in order.
    pub fn needed_in(&self, span: &Range<usize>, language: Language) -> Vec<usize> {
        let ends = self.ends_of_flows(span, language);
        // A download may be saved before it is started.
        let is_between = |cue: Cue| match cue {
            Cue::Starts | Cue::Evaluates => ends.has(Cue::Shared),
            Cue::Writes => ends.has(Cue::Shared) || (ends.has(Cue::Starts) && ends.has(Cue::Request)),
            _ => true,
        };
        let spots = self.code_in(span).iter().filter(|spot| ends.has(spot.cue) || is_between(spot.cue));
        let mut needed: Vec<usize> = spots.map(|spot| spot.at).chain(self.statements_in(span)).collect();
        needed.sort_unstable();
        needed
    }

    pub fn depth(&self, span: &Range<usize>, language: Language) -> Depth {
        let cues = self.cues_in(span);
        let is_whole = self.ends_of_flows(span, language) != Cues::default();
        let names_host = || !within(&self.addresses, span, |at| *at).is_empty();
        match () {
            _ if is_whole => Depth::Whole,
            _ if cues.has_any(&[Cue::Source, Cue::Serious]) || (cues.has(Cue::Request) && names_host()) => {
                Depth::Statements
            }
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
