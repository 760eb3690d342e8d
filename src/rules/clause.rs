//! What a rule asks of an act: `prose «delete» >personal|home !consent ~unasked + code send`.
//!
//! Each term names tags, of which the act must have one. After `>` its direct object must, after `~` the
//! passage around it, and after `!` none may be there. After `+` comes what another act close by must
//! have. `«»` marks the term whose words make a sentence worth reading.

use crate::facts::{Act, Tags};

#[derive(Debug, Default)]
pub(super) struct Terms {
    own: Vec<Tags>,
    direct: Vec<Tags>,
    nearby: Vec<Tags>,
    not_own: Tags,
    not_nearby: Tags,
}

#[derive(Debug, Default)]
pub(super) struct Clause {
    pub act: Terms,
    pub beside: Option<Terms>,
    pub trigger: Tags,
    is_trigger_beside: bool,
}

impl Clause {
    pub fn parse(text: &str, tags_of: &dyn Fn(&str) -> Result<Tags, String>) -> Result<Self, String> {
        let mut clause = Self::default();
        for term in text.split_whitespace() {
            if term == "+" {
                clause.beside = Some(Terms::default());
                continue;
            }
            let names = term.trim_start_matches(['!', '~', '>']);
            let any = names.trim_matches(['«', '»']).split('|').map(tags_of).collect::<Result<Tags, _>>();
            let tags = any.map_err(|cause| format!("`{text}`: {cause}"))?;
            clause.trigger |= tags.when(names.starts_with('«'));
            clause.is_trigger_beside |= names.starts_with('«') && clause.beside.is_some();
            let terms = clause.beside.as_mut().unwrap_or(&mut clause.act);
            match &term[..term.len() - names.len()] {
                "" => terms.own.push(tags),
                ">" => terms.direct.push(tags),
                "~" => terms.nearby.push(tags),
                "!" => terms.not_own |= tags,
                "!~" => terms.not_nearby |= tags,
                marks => return Err(format!("`{text}`: `{marks}` means nothing")),
            }
        }
        Ok(clause)
    }

    /// What it asks of words, which can have the tags `lexical`. `None` if it has no trigger.
    pub fn gate(&self, lexical: Tags) -> Option<Self> {
        let of_words = |terms: &Terms| {
            let is_lexical = |term: &Tags| (*term - lexical).is_empty();
            Terms {
                own: terms.own.iter().chain(&terms.direct).copied().filter(is_lexical).collect(),
                nearby: terms.nearby.iter().copied().filter(is_lexical).collect(),
                ..Terms::default()
            }
        };
        let (act, beside) = (of_words(&self.act), self.beside.as_ref().map(of_words));
        (!self.trigger.is_empty()).then_some(Self { act, beside, ..*self })
    }

    /// Whether a gate is met by the words of its trigger's sentence, and of the passage around that.
    pub fn could_hold(&self, sentence: Tags, passage: Tags) -> bool {
        let fits = |terms: &Terms, own: Tags| {
            terms.own.iter().all(|term| own.has(*term)) && terms.nearby.iter().all(|term| passage.has(*term))
        };
        let (of_act, of_other) =
            if self.is_trigger_beside { (passage, sentence) } else { (sentence, passage) };
        fits(&self.act, of_act) && self.beside.as_ref().is_none_or(|terms| fits(terms, of_other))
    }
}

impl Terms {
    /// `tags` are the act's own, and those of what it has raised so far.
    pub fn hold(&self, act: &Act, tags: Tags) -> bool {
        self.own.iter().all(|term| tags.has(*term))
            && self.direct.iter().all(|term| act.direct.has(*term))
            && self.nearby.iter().all(|term| act.nearby.has(*term))
            && !tags.has(self.not_own)
            && !act.nearby.has(self.not_nearby)
    }
}
