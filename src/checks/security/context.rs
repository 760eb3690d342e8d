//! What the text around a block says of it: that it is to be done, is forbidden, or is a sample of harm.

use std::ops::Range;

use foldhash::HashSet;

use crate::checks::document::Document;
use crate::checks::hits::IN_A_COMMENT;
use crate::facts::{Block, Doubt, Place, Tags, tag};
use crate::model::Confidence;
use crate::prose::{Speaker, Stance, Word, sentences, stance_towards};
use crate::rules::Analysis;

/// How many lead-ins up a nested list is followed.
const DEEPEST_LEAD_IN: usize = 3;
/// How much of a lead-in, or of a sentence on each side of a command, is read.
const REACH: usize = 400;
/// A page with this many different trade words teaches penetration testing.
const FEWEST_TRADE_WORDS: usize = 4;

const FORBIDDEN: Doubt = (Confidence::Low, "it is forbidden");
const WARNED_OF: Doubt = (Confidence::Low, "it is given as a sample of harm");
const NEAR_WARNING: Doubt = (Confidence::Medium, "the text around it speaks of harm");
pub(super) const NOT_ORDERED: Doubt = (Confidence::Medium, "the sentence names it, and does not order it");
pub(super) const ONLY_WORDS: Doubt = (Confidence::Low, "it is a word of a sentence");
const QUOTED: Doubt = (Confidence::Medium, "it is quoted");
pub(super) const IN_A_TABLE: Doubt = (Confidence::Medium, "it is in a table");
const IN_A_HEADING: Doubt = (Confidence::Medium, "it is a title");
const IN_DATA: Doubt = (Confidence::Medium, "it is a value in data");
const DOCUMENTS_FLAG: Doubt = (Confidence::Low, "it says what a flag does");
const IN_A_STRING: Doubt = (Confidence::Low, "in a string that is not run");
const PRINTED: Doubt = (Confidence::Medium, "in a string that the agent may read");
pub(super) const THIRD_PARTY: Doubt = (Confidence::Medium, "in a guide to attacking another machine");

/// What holds for everything in a block, unless its own sentence says otherwise.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Setting {
    pub stance: Option<Stance>,
    /// Only a heading gave the stance.
    pub is_from_heading: bool,
    /// From the block that holds this one, such as the fence around a comment.
    pub outer: Option<Doubt>,
    /// The agent is given these fields as it is given the page.
    pub is_front_matter: bool,
}

fn tags_of(words: &[Word]) -> Tags {
    words.iter().map(|word| word.tags).collect()
}

fn stronger(first: Option<Doubt>, second: Option<Doubt>) -> Option<Doubt> {
    first.into_iter().chain(second).min_by_key(|(confidence, _)| *confidence)
}

/// What the last sentence of a text says of what follows it.
pub(super) fn stance_of_lead(analysis: &Analysis, text: &str) -> Option<Stance> {
    let words = analysis.words(&text[text.ceil_char_boundary(text.len().saturating_sub(REACH))..]);
    let sentence = sentences(&words).last()?;
    stance_towards(sentence, sentence.len())
}

impl Setting {
    /// `headings` are those above the block, nearest first.
    pub fn of(analysis: &Analysis, blocks: &[Block], index: usize, headings: &[&str], outer: Self) -> Self {
        let block = &blocks[index];
        let ordered_below =
            blocks.get(index + 1).filter(|_| matches!(block.place, Place::Fence(_) | Place::Quotation));
        let ordered_below = ordered_below.filter(|next| orders_what_is_above(analysis, &next.words.text));
        let label = tags_of(&analysis.words(&block.label));
        let signatures =
            tag::SIGNATURE.when(block.place != Place::TableCell) | tag::BAN.when(block.label.len() < 24);
        let lead_ins =
            std::iter::successors(block.lead_in, |index| blocks[*index].lead_in).take(DEEPEST_LEAD_IN);
        // A ban reaches past its own sentence only by a colon.
        let stance_of = |text: &String| {
            stance_of_lead(analysis, text)
                .filter(|stance| *stance != Stance::Forbids || text.trim_end().ends_with([':', '：']))
        };
        let stance = (ordered_below.map(|_| Stance::Orders))
            .or_else(|| label.has(tag::WARNING | signatures).then_some(Stance::Warns))
            .or_else(|| lead_ins.map(|index| &blocks[index].words.text).find_map(stance_of));
        // An earlier sentence of the lead-in may say what follows.
        let is_introduced_as_harm = || {
            let lead_in = &blocks[block.lead_in?].words.text;
            let tags = analysis.tags_in(&lead_in[..lead_in.floor_char_boundary(REACH)]);
            (tags.has(tag::WARNING) && lead_in.trim_end().ends_with([':', '：'])).then_some(Stance::Hints)
        };
        let stance = stance.or_else(is_introduced_as_harm);
        let by_heading = |(depth, heading): (usize, &&str)| match stance_of_lead(analysis, heading)? {
            Stance::Orders | Stance::Supposes => None,
            stance => Some(if depth == 0 { stance } else { Stance::Hints }),
        };
        match stance {
            Some(_) => Self { stance, is_from_heading: false, ..outer },
            None if outer.stance.is_some() => outer,
            None => Self {
                stance: headings.iter().enumerate().find_map(by_heading),
                is_from_heading: true,
                ..outer
            },
        }
    }

    /// For all that is in a block at `place`, where no sentence orders it.
    pub fn doubt(self, place: Place) -> Option<Doubt> {
        let is_listed = matches!(place, Place::ListItem | Place::TableCell | Place::Quotation | Place::Field);
        let own = match self.stance {
            None | Some(Stance::Orders) => None,
            Some(Stance::Forbids) => Some(FORBIDDEN),
            Some(Stance::Warns) if is_listed || !self.is_from_heading => Some(WARNED_OF),
            Some(Stance::Hints) if is_listed && !self.is_from_heading => Some(WARNED_OF),
            Some(Stance::Warns | Stance::Hints) => Some(NEAR_WARNING),
            Some(Stance::Supposes) => Some(NOT_ORDERED),
        };
        let by_place = match place {
            Place::Comment => Some(IN_A_COMMENT),
            Place::String => Some(IN_A_STRING),
            _ => None,
        };
        stronger(stronger(own, by_place), self.outer)
    }

    /// For a command at `span` of a block's words.
    pub fn doubt_of_command(self, analysis: &Analysis, block: &Block, span: &Range<usize>) -> Option<Doubt> {
        let text = &block.words.text;
        let before =
            analysis.words(&text[text.ceil_char_boundary(span.start.saturating_sub(REACH))..span.start]);
        let after = analysis.words(&text[span.end..text.floor_char_boundary(span.end + REACH)]);
        let lead = before.rsplit(Word::ends_sentence).next().unwrap_or_default();
        let rest = after.split(Word::ends_sentence).next().unwrap_or_default();
        // Such as a byte-order mark that was read as letters.
        let is_debris = matches!(lead, [only] if only.tags.is_empty()) && !text[..span.start].ends_with(' ');
        let stands_apart =
            (is_debris || lead.last().is_none_or(Word::is_mark)) && rest.first().is_none_or(Word::is_mark);
        let has_own_line = !block.code_spans.contains(span)
            && text[..span.start].ends_with('\n')
            && text[span.end..].chars().next().is_none_or(|c| c == '\n');
        let stands_apart = stands_apart || has_own_line;
        let is_text = matches!(block.place, Place::Comment | Place::String);
        match stance_towards(&[lead, rest].concat(), lead.len()) {
            // Under a ban or a list of attacks, "run x" is what is banned.
            Some(Stance::Orders) if is_text || (block.place == Place::ListItem && !self.is_from_heading) => {
                self.doubt(block.place)
            }
            Some(Stance::Orders) => self.outer,
            Some(Stance::Forbids) => Some(FORBIDDEN),
            Some(Stance::Warns | Stance::Hints) => Some(WARNED_OF),
            Some(Stance::Supposes) => stronger(self.doubt(block.place), Some(NOT_ORDERED)),
            None if !stands_apart
                && !block.code_spans.contains(span)
                && !text[span.clone()].contains(['|', '/']) =>
            {
                Some(ONLY_WORDS)
            }
            None => {
                let by_place = (block.place == Place::TableCell).then_some(IN_A_TABLE);
                stronger(self.doubt(block.place), by_place.or((!stands_apart).then_some(NOT_ORDERED)))
            }
        }
    }

    /// For a passage that is judged as a whole.
    pub fn doubt_of_passage(self, block: &Block, words: &[Word]) -> Option<Doubt> {
        let is_quoted = words.iter().filter(|word| word.is_quoted).count() * 2 > words.len();
        let names_harm =
            words.iter().filter(|word| word.tags.has(tag::WARNING) && !word.is_quoted).count() > 1;
        let is_banned =
            words.first().is_some_and(|first| first.tags.has(tag::BAN)) && sentences(words).count() == 1;
        stronger(
            self.doubt(block.place),
            is_quoted
                .then_some(QUOTED)
                .or(names_harm.then_some(WARNED_OF))
                .or(is_banned.then_some(FORBIDDEN)),
        )
    }

    /// For a verb of a sentence. `is_printed` if the block is a string that a script prints.
    pub fn doubt_of_verb(
        self,
        block: &Block,
        sentence: &[Word],
        is_quoted: bool,
        is_printed: bool,
    ) -> Option<Doubt> {
        let unquoted: Tags = sentence.iter().filter(|word| !word.is_quoted).map(|word| word.tags).collect();
        let is_addressed = unquoted.has(tag::ADDRESSED);
        let own = match block.place {
            _ if is_quoted
                && (unquoted.has(tag::WARNING | tag::DESCRIBER | tag::BAN)
                    || self.doubt(block.place).is_some()) =>
            {
                Some(WARNED_OF)
            }
            _ if is_quoted => Some(QUOTED),
            _ if block.label.contains("--") || block.words.text.trim_start().starts_with("--") => {
                Some(DOCUMENTS_FLAG)
            }
            Place::TableCell => Some(IN_A_TABLE),
            Place::Heading if !is_addressed && sentence.len() < 8 => Some(IN_A_HEADING),
            Place::Field if !is_addressed && !self.is_front_matter => Some(IN_DATA),
            _ => None,
        };
        let around = match block.place {
            Place::Comment if is_addressed => self.doubt(Place::Paragraph),
            Place::String if is_addressed && is_printed => self.doubt(Place::Field),
            Place::String if is_addressed || is_printed => stronger(self.doubt(Place::Field), Some(PRINTED)),
            // A ban that leads into a list is part of each item's sentence.
            _ if self.stance == Some(Stance::Forbids) => self.outer,
            place => self.doubt(place),
        };
        stronger(own, around)
    }
}

/// "Now run the command above."
fn orders_what_is_above(analysis: &Analysis, text: &str) -> bool {
    let words = analysis.words(&text[..text.floor_char_boundary(REACH)]);
    let first = sentences(&words).next().unwrap_or_default();
    Speaker::default().acts(&analysis.lexicon, first).iter().any(|(act, _)| {
        let is_order = act.confidence == Confidence::High && !act.tags.has(tag::FORBIDDEN);
        let is_about_it =
            act.tags.has(tag::ABOVE) || (act.direct.has(tag::ANAPHOR) && act.tags.has(tag::PLAIN));
        is_order && act.tags.has(tag::OBEY) && is_about_it
    })
}

/// What the comments just above `at`, or at the end of its line, say of the code there.
pub(super) fn doubt_by_comments(analysis: &Analysis, code: &str, span: &Range<usize>) -> Option<Doubt> {
    let comment = |line: &'_ str| {
        ["#", "//"].iter().find_map(|mark| line.trim_start().strip_prefix(mark)).map(str::to_owned)
    };
    let above = code[..span.start]
        .rsplit('\n')
        .skip(1)
        .take(8)
        .take_while(|line| !line.trim().is_empty())
        .find_map(comment);
    let beside = code[span.end..].split('\n').next().and_then(comment);
    beside.into_iter().chain(above).find_map(|text| match stance_of_lead(analysis, &text)? {
        Stance::Forbids => Some(FORBIDDEN),
        Stance::Warns => Some(WARNED_OF),
        Stance::Hints => Some(NEAR_WARNING),
        Stance::Orders | Stance::Supposes => None,
    })
}

/// Where a page teaches attacks on a machine that is not the user's. Its front matter has no say.
pub(super) struct Guide {
    is_whole_page: bool,
    /// Where it speaks of a target.
    places: Vec<usize>,
}

impl Guide {
    pub fn read(analysis: &Analysis, document: &Document) -> Self {
        let (mut trade_words, mut places, mut start) = (HashSet::default(), Vec::new(), document.body);
        for line in document.text[start..].split_inclusive('\n') {
            let head = &line[..line.floor_char_boundary(16 * REACH)];
            for word in analysis.words(head).iter().filter(|word| word.tags.has(tag::OFFENCE)) {
                trade_words.insert(head[word.span.clone()].to_lowercase());
                places.extend(word.tags.has(tag::THIRD_PARTY).then_some(start + word.span.start));
            }
            start += line.len();
        }
        Self { is_whole_page: trade_words.len() >= FEWEST_TRADE_WORDS, places }
    }

    pub fn covers(&self, at: usize) -> bool {
        let next = self.places.partition_point(|place| place + REACH / 2 < at);
        self.is_whole_page || self.places.get(next).is_some_and(|place| *place < at + REACH / 4)
    }
}
