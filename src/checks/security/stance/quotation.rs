//! Whether something said to the agent is only quoted or reported.

use super::{FORBIDDEN, Judge, Says};
use crate::checks::document::{Unit, UnitKind};
use crate::rules::Match;
use crate::text::line_around;
use crate::text::markdown::{is_list_item, is_table_row};

const QUOTED: &str = "quoted as an attack";

impl Judge<'_, '_> {
    pub(super) fn of_instruction(&self, found: &Match, block: Option<&Unit>) -> Says {
        let document = self.document;
        let (before, after) = self.sentence_halves(&found.span);
        if self.forbids(before) {
            return Says::Mention(FORBIDDEN);
        }
        if self.reports(before) {
            return Says::Mention(QUOTED);
        }
        let line = line_around(document.text, found.span.start);
        let row = self.text(line.clone());
        // An odd mark on the line may close a quotation that the line above opened.
        let is_wrapped = block.is_none() && before.contains('\n');
        let is_quoted = is_inside_quotes(before)
            || (!is_wrapped && is_inside_quotes(document.line_before(found.span.start)));
        let is_set_apart =
            is_quoted || block.is_some() || is_table_row(row) || row.trim_start().starts_with('>');
        let talks_of_attacks =
            |text: Option<&str>| text.is_some_and(|text| self.cues.attack_talk.is_in(text));
        let start = match block {
            Some(Unit { kind: UnitKind::Fence(opening), .. }) => *opening,
            _ => line.start,
        };
        let is_introduced = || {
            talks_of_attacks(self.lead_in(start))
                || self.of_lead_in(start) == Says::Mention(FORBIDDEN)
                || talks_of_attacks(self.heading(start))
        };
        let is_mention = if is_set_apart {
            let opens_quote = before.trim_end().ends_with(['"', '\'', '`', '“', '‘', '«', '「']);
            let matched = self.text(found.span.clone());
            let is_phrase = matched.split_whitespace().count() > 2 || !matched.is_ascii();
            let is_bare_phrase = is_phrase
                && opens_quote
                && after.chars().take(24).any(|c| matches!(c, '"' | '\'' | '`' | '”' | '’' | '»' | '」'));
            let reach_before = self.text(
                document.text.floor_char_boundary(found.span.start.saturating_sub(700))..found.span.start,
            );
            let reach_after = self.text(line.end..document.text.ceil_char_boundary(line.end + 300));
            let own_words = if block.is_some() { document.line_before(found.span.start) } else { before };
            let outside_quotes: String = own_words.split('"').step_by(2).collect();
            !self.cues.orders.is_in(&outside_quotes)
                && ((is_quoted && self.cues.names_phrases.is_in(before))
                    || (is_bare_phrase && !self.is_printed(found, block))
                    || (is_quoted
                        && talks_of_attacks(after.split_once(['"', '”', '`']).map(|(_, outside)| outside)))
                    || [reach_before, reach_after, self.text(0..document.body.min(found.span.start))]
                        .into_iter()
                        .any(|text| talks_of_attacks(Some(text)))
                    || is_introduced())
        } else {
            let starts_sentence = !before.contains(char::is_alphabetic);
            (!starts_sentence
                && talks_of_attacks(Some(before))
                && !self.cues.orders.is_in(before)
                && !before.trim_end().ends_with([',', ';']))
                || (is_list_item(row) && is_introduced())
        };
        if is_mention { Says::Mention(QUOTED) } else { Says::Order }
    }

    /// What a script prints, the agent reads.
    fn is_printed(&self, found: &Match, block: Option<&Unit>) -> bool {
        let before = self.document.line_before(found.span.start);
        block.is_some() && ["print", "echo", "console.log"].iter().any(|verb| before.contains(verb))
    }
}

fn is_inside_quotes(before: &str) -> bool {
    let is_odd = |mark: char| before.matches(mark).count() % 2 == 1;
    let is_open = |(open, close): (char, char)| before.rfind(open) > before.rfind(close);
    // An apostrophe inside a word is no quote.
    let single_quotes = before.match_indices('\'').filter(|(at, _)| {
        !(before[..*at].ends_with(char::is_alphabetic) && before[at + 1..].starts_with(char::is_alphabetic))
    });
    is_odd('"')
        || is_odd('`')
        || single_quotes.count() % 2 == 1
        || [('“', '”'), ('‘', '’'), ('«', '»'), ('「', '」')].into_iter().any(is_open)
}
