//! What is known of a value without running anything.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use crate::facts::{Function, Host, Tags};

/// These enclose a stretch of text that is not known, with a name that tells it from other such.
pub(super) const HOLE: char = '\u{1}';
const HOLE_END: char = '\u{2}';
/// The name under which the unknown files of an unpacked archive are kept.
pub(super) const UNPACKED: &str = "*";
/// A larger collection keeps its taints and forgets its parts.
const MOST_PARTS: usize = 5000;

type Parts = Rc<[(Option<String>, Value)]>;

#[derive(Debug, Clone)]
pub(super) struct Value {
    /// Empty if nothing is known.
    pub text: Rc<str>,
    /// What it is in the program's terms, with imports resolved: `requests.Session()`.
    pub name: Rc<str>,
    pub taints: Tags,
    /// What reading it would give, for paths among its parts that `text` does not show.
    pub holds: Tags,
    /// The secret or file that its taint came from.
    pub source: Option<Rc<str>>,
    /// Where a download came from, or a connection leads.
    pub host: Option<Host>,
    pub parts: Parts,
    /// How many parts it has in all, at any depth.
    pub size: usize,
    /// With the file that defines it.
    pub function: Option<(Rc<Function>, usize)>,
}

thread_local! {
    /// Every empty value shares these, or each would allocate its own.
    static NOTHING: (Rc<str>, Parts) = Default::default();
}

impl Default for Value {
    fn default() -> Self {
        let (text, parts) = NOTHING.with(Clone::clone);
        let (taints, holds, source, host, size, function) = Default::default();
        Self { name: text.clone(), text, taints, holds, source, host, parts, size, function }
    }
}

impl Value {
    pub fn of_text(text: &str) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn named(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub fn of_function(function: &Rc<Function>, file: usize) -> Self {
        Self { function: Some((function.clone(), file)), ..Self::default() }
    }

    pub fn list(parts: Vec<(Option<String>, Self)>) -> Self {
        let mut list = Self::default();
        for (_, part) in &parts {
            list.absorb(part);
            list.size += 1 + part.size + part.text.len() / 64;
        }
        if list.size > MOST_PARTS { Self { size: 0, ..list } } else { Self { parts: parts.into(), ..list } }
    }

    pub fn with_text(&self, text: &str) -> Self {
        Self { text: text.into(), ..self.essence() }
    }

    /// What a value that is made from this one in an unknown way has of it.
    pub fn essence(&self) -> Self {
        let mut essence = Self::default();
        essence.absorb(self);
        essence
    }

    pub fn absorb(&mut self, other: &Self) {
        if self.source.is_none() && !other.taints.is_empty() {
            self.source.clone_from(&other.source);
        }
        if self.host.is_none() {
            self.host.clone_from(&other.host);
        }
        self.taints |= other.taints;
        self.holds |= other.holds;
    }

    /// Gives a value of which no text is known a text of its own, so that it is known when met again.
    pub fn identified(self, name: &str) -> Self {
        if !self.text.is_empty() || !self.parts.is_empty() {
            return self;
        }
        let name: String = name.chars().filter(|c| c.is_alphanumeric()).collect();
        Self { text: format!("{HOLE}{name}{HOLE_END}").into(), ..self }
    }

    /// Whether none of its text is known.
    pub fn is_opaque(&self) -> bool {
        if !self.text.starts_with(|c: char| c == HOLE || c.is_whitespace()) {
            return self.text.is_empty();
        }
        let known = self.text.split(HOLE).enumerate().map(|(index, piece)| match index {
            0 => piece,
            _ => piece.split_once(HOLE_END).map_or("", |(_, after)| after),
        });
        known.into_iter().all(|piece| piece.trim().is_empty())
    }

    pub fn entry(&self, key: &str) -> Option<&Self> {
        let is_key = |known: &String| known.eq_ignore_ascii_case(key);
        self.parts.iter().rfind(|(known, _)| known.as_ref().is_some_and(is_key)).map(|(_, value)| value)
    }

    /// Its items, or itself if it is no list.
    pub fn items(&self) -> Vec<Self> {
        let items = self.parts.iter().filter(|(key, _)| key.is_none()).flat_map(|(_, item)| item.items());
        if self.parts.is_empty() { vec![self.clone()] } else { items.collect() }
    }

    /// About what it looks like when it is written out.
    pub fn spelled(&self) -> String {
        let part = |(key, value): &(Option<String>, Self)| match key {
            Some(key) => format!("{key}: {}\n", value.spelled()),
            None => value.spelled() + "\n",
        };
        self.parts.iter().map(part).fold(self.text.to_string(), |all, part| all + &part)
    }
}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.text, &self.name, self.taints, self.holds, &self.host, &self.parts).hash(state);
        self.function.as_ref().map(|(function, _)| Rc::as_ptr(function)).hash(state);
    }
}

/// The last part of a path, by which one file is told from another.
pub(super) fn file_key(path: &str) -> String {
    path.trim().trim_end_matches('/').rsplit(['/', '\\']).next().unwrap_or_default().to_lowercase()
}
