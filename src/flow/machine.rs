//! What the pass knows so far: variables, functions, files, and the acts that it has seen.

use std::ops::Range;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::tables::Tables;
use super::value::{HOLE, Value};
use crate::facts::{Act, Budget, Expr, Function, Host, Language, Limit, Tags, tag};

/// A script, a fenced block or one command.
pub struct Unit {
    pub file: usize,
    pub language: Language,
    pub code: Expr,
    /// Added to each of its acts.
    pub tags: Tags,
    /// The taints of what it is given on standard input.
    pub input: Tags,
}

pub struct Trace {
    pub acts: Vec<Act>,
    /// The names of files that it leaves tainted data in, or has run unasked.
    pub shared_files: Vec<String>,
}

/// What one of the skill's files is given and gives, when another starts it.
#[derive(Default)]
pub(super) struct Script {
    pub globals: HashMap<String, Value>,
    pub input: Value,
    pub output: Value,
    pub is_automatic: bool,
}

#[derive(Default)]
pub(super) struct Frame {
    pub locals: HashMap<String, Value>,
    pub returned: Option<Value>,
}

/// Where the pass stands.
#[derive(Clone)]
pub(super) struct Position {
    pub file: usize,
    pub language: Language,
    pub span: Range<usize>,
    /// The code is in a string, so its own spans say nothing of the file.
    pub is_nested: bool,
    pub tags: Tags,
    /// What is piped to the command at hand.
    pub input: Value,
    /// What the unknown parts of a string that is being read as code hold.
    pub in_holes: Value,
    pub is_in_branch: bool,
    /// How many loops around us are being taken item by item.
    pub unrolled: usize,
}

pub(super) struct Machine<'a> {
    pub tables: &'a Tables,
    pub budget: &'a Budget,
    pub file_names: &'a [&'a str],
    pub scripts: Vec<Script>,
    /// By their last part, since folders are seldom known.
    pub files: HashMap<String, Value>,
    pub started_unasked: Vec<String>,
    pub functions: HashMap<String, Vec<(Rc<Function>, usize)>>,
    /// Functions that this round has met, in order.
    pub defined: Vec<(Rc<Function>, usize, Language)>,
    pub entered: HashSet<*const Function>,
    pub running: Vec<*const Function>,
    pub results: HashMap<(*const Function, u64), Value>,
    /// Code that was parsed out of strings. It is kept so that its functions keep their addresses.
    pub parsed: HashMap<(Rc<str>, Language), Option<Rc<Expr>>>,
    pub frames: Vec<Frame>,
    pub at: Position,
    pub depth: usize,
    acts: Vec<Act>,
    seen: HashSet<(usize, usize, Tags, Option<Host>)>,
    /// All the taint that each variable, file and stream has ever held.
    shared: HashMap<(usize, String), Tags>,
    pub has_grown: bool,
}

impl<'a> Machine<'a> {
    pub fn new(tables: &'a Tables, file_names: &'a [&'a str], budget: &'a Budget) -> Self {
        Self {
            tables,
            budget,
            file_names,
            scripts: file_names.iter().map(|_| Script::default()).collect(),
            files: HashMap::default(),
            started_unasked: Vec::new(),
            functions: HashMap::default(),
            defined: Vec::new(),
            entered: HashSet::default(),
            running: Vec::new(),
            results: HashMap::default(),
            parsed: HashMap::default(),
            frames: Vec::new(),
            at: Position::start(0, Language::Shell, Tags::NONE),
            depth: 0,
            acts: Vec::new(),
            seen: HashSet::default(),
            shared: HashMap::default(),
            has_grown: false,
        }
    }

    pub fn finish(self) -> Trace {
        let tainted = self.files.into_iter().filter(|(_, content)| !content.taints.is_empty());
        let mut shared_files: Vec<String> =
            tainted.map(|(name, _)| name).chain(self.started_unasked).collect();
        shared_files.retain(|name| name.len() > 2 && !name.contains(HOLE));
        shared_files.sort_unstable();
        shared_files.dedup();
        Trace { acts: self.acts, shared_files }
    }

    /// Notes that a place which outlasts a round holds `taints`. Anything new calls for another round.
    pub fn share(&mut self, file: usize, place: &str, taints: Tags) {
        if !taints.is_empty() {
            let known = self.shared.entry((file, place.to_owned())).or_default();
            self.has_grown |= !(taints - *known).is_empty();
            *known |= taints;
        }
    }

    /// Gives each global all that it has held, since a function may be called at any time.
    pub fn recall_shared(&mut self) {
        for ((file, name), taints) in &self.shared {
            if let Some(global) = self.scripts.get_mut(*file).and_then(|script| script.globals.get_mut(name))
            {
                global.taints |= *taints;
            }
        }
    }

    /// Records an act on `data`, at the command or call at hand.
    pub fn note(&mut self, tags: Tags, data: &Value, host: Option<Host>) -> Option<&mut Act> {
        let hosts = &self.tables.hosts;
        let is_own =
            data.source.as_ref().zip(host.as_ref()).is_some_and(|(secret, to)| hosts.owns(secret, to));
        let tags = tag::CODE
            | tags
            | data.taints
            | self.at.tags
            | hosts.classify(host.as_ref())
            | tag::OWN_SERVICE.when(is_own)
            | tag::AUTOMATIC.when(self.scripts[self.at.file].is_automatic);
        let is_new = self.seen.insert((self.at.file, self.at.span.start, tags, host.clone()));
        let source = data.source.as_ref().map(|source| source.replace(char::is_control, ""));
        (is_new && self.budget.spend(Limit::Acts, 1)).then(|| {
            self.acts.push_mut(Act {
                file: self.at.file,
                host,
                source,
                ..Act::new(tags, self.at.span.clone())
            })
        })
    }

    /// Does `work` with the position changed, and then puts it back.
    pub fn within<T>(&mut self, change: impl FnOnce(&mut Position), work: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.at.clone();
        change(&mut self.at);
        let result = work(self);
        self.at = before;
        result
    }

    pub fn variable(&self, name: &str) -> Option<&Value> {
        let own = self.frames.last().and_then(|frame| frame.locals.get(name));
        // A nested function sees the variables of the one that holds it, which is a caller.
        let outer = || self.frames.iter().rev().find_map(|frame| frame.locals.get(name));
        own.or_else(|| self.scripts[self.at.file].globals.get(name)).or_else(outer)
    }

    pub fn set(&mut self, name: &str, mut value: Value) {
        if let Some(old) = self.variable(name).filter(|_| self.at.is_in_branch) {
            value.absorb(old);
            if value.is_opaque() && value.parts.is_empty() && !old.text.is_empty() {
                value.text = old.text.clone();
            }
        }
        let is_argument = name.starts_with(|c: char| c.is_ascii_digit() || c == '@');
        let is_global = name.starts_with("self.") || (self.at.language == Language::Shell && !is_argument);
        let (file, taints) = (self.at.file, value.taints);
        let globals = &mut self.scripts[file].globals;
        match self.frames.last_mut().filter(|_| !is_global) {
            Some(frame) => {
                // We do not know declarations, so it may be the global of that name that is set.
                let global = globals.get_mut(name).filter(|_| !frame.locals.contains_key(name));
                let is_shared = global.map(|global| global.absorb(&value)).is_some();
                frame.locals.insert(name.to_owned(), value);
                self.share(file, name, taints.when(is_shared));
            }
            None => {
                globals.insert(name.to_owned(), value);
                self.share(file, name, taints);
            }
        }
    }

    /// The skill's file with this name, or with this name and an extension.
    pub fn script_named(&self, name: &str) -> Option<usize> {
        let is_it = |known: &&str| {
            let stem = known.rsplit_once('.').map_or(*known, |(stem, _)| stem);
            !name.is_empty() && (known.eq_ignore_ascii_case(name) || stem.eq_ignore_ascii_case(name))
        };
        self.file_names.iter().position(is_it).filter(|file| *file != self.at.file)
    }
}

impl Position {
    pub fn start(file: usize, language: Language, tags: Tags) -> Self {
        Self {
            file,
            language,
            span: 0..0,
            is_nested: false,
            tags,
            input: Value::default(),
            in_holes: Value::default(),
            is_in_branch: false,
            unrolled: 0,
        }
    }

    pub fn move_to(&mut self, span: &Range<usize>) {
        if !self.is_nested {
            self.span = span.clone();
        }
    }
}
