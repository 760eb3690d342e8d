//! Every cap on the analyser's work. Reaching one leaves something unread, and says so.

use std::cell::{Cell, OnceCell};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    PatternHits,
    SuspectCharacters,
    ParsedBytes,
    SyntaxDepth,
    FlowSteps,
    FlowDepth,
    Acts,
    Hosts,
    DecodedBytes,
    DecodedPieces,
    EncodingLayers,
    RereadBytes,
}

impl Limit {
    const COUNT: usize = Self::RereadBytes as usize + 1;

    /// The cap, and what it counts. Each is for one file, or for the pass over one skill's files.
    const fn cap(self) -> (usize, &'static str) {
        match self {
            Self::PatternHits => (250_000, "hits of one pattern"),
            Self::SuspectCharacters => (50_000, "invisible or look-alike characters"),
            Self::ParsedBytes => (4 << 20, "bytes of code to parse"),
            Self::SyntaxDepth => (256, "levels of nested code"),
            Self::FlowSteps => (4_000_000, "steps to follow its data"),
            Self::FlowDepth => (512, "levels of nested calls"),
            Self::Acts => (50_000, "acts to judge"),
            Self::Hosts => (20_000, "hosts"),
            Self::DecodedBytes => (8 << 20, "bytes of encoded text"),
            Self::DecodedPieces => (20_000, "pieces of encoded text"),
            Self::EncodingLayers => (4, "layers of encoding"),
            Self::RereadBytes => (16 << 20, "bytes of files that pass data to each other"),
        }
    }

    pub const fn most(self) -> usize {
        self.cap().0
    }
}

#[derive(Debug, Default)]
pub struct Budget {
    spent: [Cell<usize>; Limit::COUNT],
    unread: OnceCell<String>,
}

impl Budget {
    /// Adds to what was spent of `limit`. False once that is past it.
    pub fn spend(&self, limit: Limit, amount: usize) -> bool {
        let spent = &self.spent[limit as usize];
        spent.set(spent.get().saturating_add(amount));
        self.allows(limit, spent.get())
    }

    /// Whether `amount`, a depth or a total, is within `limit`.
    pub fn allows(&self, limit: Limit, amount: usize) -> bool {
        let (most, what) = limit.cap();
        if amount > most {
            self.unread.get_or_init(|| format!("it has more {what} than the limit of {most}"));
        }
        amount <= most
    }

    pub fn give_up(&self, why: impl Into<String>) {
        self.unread.get_or_init(|| why.into());
    }

    /// The first reason why something went unread.
    pub fn unread(&self) -> Option<&str> {
        self.unread.get().map(String::as_str)
    }
}
