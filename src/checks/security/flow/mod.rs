//! Follows a value through code by name: assignments, calls, pipes and the files it is saved in.
//!
//! It ignores the order of statements, so it can see a path that would never run.

mod calls;
mod expression;
mod lines;
mod shell;

use std::collections::VecDeque;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

pub use lines::by_lines;
pub use shell::INTERPRETERS;

use super::syntax::{Code, Node};
use crate::checks::kind::Language;

/// A trace that takes more steps than this gives up.
const MOST_STEPS: usize = 20_000;
/// By name alone, a longer path is more often a coincidence than a flow.
const MOST_HOPS: usize = 7;

/// One stretch of code among those that a value may cross.
pub struct Part<'a> {
    pub code: &'a Code<'a>,
    /// The name of its file, without folders.
    pub file_name: &'a str,
    pub file_text: &'a str,
}

impl<'a> Part<'a> {
    /// Code that is traced by itself.
    pub fn alone(code: &'a Code<'a>) -> [Self; 1] {
        [Self { code, file_name: "", file_text: "" }]
    }
}

/// A call, command or redirection that the value reaches.
pub struct Use<'a> {
    pub part: usize,
    /// The function or program, or `>` for a redirection.
    pub callee: &'a str,
    pub text: &'a str,
    /// In its file.
    pub span: Range<usize>,
    /// It gets there as a header or a login, not as the data.
    pub as_login: bool,
    /// It is the file that a redirection writes, not what is written.
    pub as_target: bool,
    /// It is the program or script that a command runs.
    pub is_program: bool,
    /// It is a command's standard input.
    pub is_piped: bool,
    /// How many variables and files it has been through.
    pub hops: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Value {
    Single,
    /// Picking one key out of it ends the trace.
    Collection,
}

/// How a shell command gets the value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Arrival {
    Argument,
    Program,
    Input,
}

pub enum Step {
    /// The result carries the value on.
    Through,
    Stop,
    Found,
}

pub enum Outcome<'a> {
    Found(Use<'a>),
    Nothing,
    /// The code could not be parsed, or the trace gave up.
    Unknown,
}

pub struct Trace<'a, 'j> {
    parts: &'a [Part<'a>],
    is_collection: bool,
    judge: &'j mut dyn FnMut(&Use) -> Step,
    /// A part, a node in it, whether the value is a login by now, and its hops.
    waiting: VecDeque<(usize, Node<'a>, bool, usize)>,
    seen_nodes: HashSet<(usize, usize)>,
    seen_names: HashSet<(usize, &'a str, usize)>,
    /// By a file's name, the parts that share names with its code.
    links: HashMap<(&'a str, Language), Vec<usize>>,
    steps: usize,
    hops: usize,
    arrival: Arrival,
    found: Option<Use<'a>>,
}

/// Follows the value that ends at `focus` in `parts[start]` until `judge` finds what it wants.
pub fn trace<'a>(
    parts: &'a [Part<'a>],
    start: usize,
    focus: usize,
    value: Value,
    judge: &mut dyn FnMut(&Use) -> Step,
) -> Outcome<'a> {
    let Some(node) = parts[start].code.node_before(focus) else { return Outcome::Unknown };
    let mut trace = Trace {
        parts,
        is_collection: value == Value::Collection,
        judge,
        waiting: [(start, node, false, 0)].into(),
        seen_nodes: HashSet::default(),
        seen_names: HashSet::default(),
        links: HashMap::default(),
        steps: 0,
        hops: 0,
        arrival: Arrival::Argument,
        found: None,
    };
    while let Some((part, node, as_login, hops)) = trace.waiting.pop_front() {
        (trace.hops, trace.arrival) = (hops, Arrival::Argument);
        trace.steps += 1;
        if trace.steps > MOST_STEPS {
            return Outcome::Unknown;
        }
        if node.kind() != "comment" && trace.seen_nodes.insert((part, node.id())) {
            match parts[part].code.language {
                Language::Shell => trace.climb_shell(part, node, as_login),
                _ => trace.climb_expression(part, node, as_login),
            }
        }
        if let Some(found) = trace.found {
            return Outcome::Found(found);
        }
    }
    Outcome::Nothing
}

impl<'a> Trace<'a, '_> {
    fn text(&self, part: usize, node: Node) -> &'a str {
        self.parts[part].code.text_of(node)
    }

    fn carry(&mut self, part: usize, node: Node<'a>, as_login: bool) {
        self.waiting.push_front((part, node, as_login, self.hops));
    }

    /// Carries the value to where a variable, function or file that holds it is used.
    fn hop(&mut self, part: usize, node: Node<'a>, as_login: bool) {
        if self.hops < MOST_HOPS {
            self.waiting.push_back((part, node, as_login, self.hops + 1));
        }
    }

    /// Asks the judge about a use. True if the value goes through it.
    fn passes(&mut self, part: usize, node: Node, callee: &'a str, as_login: bool, as_target: bool) -> bool {
        let used = Use {
            part,
            callee,
            text: self.text(part, node),
            span: self.parts[part].code.span_of(node),
            as_login,
            as_target,
            is_program: self.arrival == Arrival::Program,
            is_piped: self.arrival == Arrival::Input,
            hops: self.hops,
        };
        match (self.judge)(&used) {
            Step::Through => return true,
            Step::Stop => {}
            Step::Found => self.found = self.found.take().or(Some(used)),
        }
        false
    }

    /// Each place in `scope` where `word` stands by itself, as the smallest node there.
    fn occurrences(&mut self, part: usize, word: &'a str, scope: Range<usize>) -> Vec<Node<'a>> {
        let code = self.parts[part].code;
        if word.is_empty() || !code.text.contains(word) || !self.seen_names.insert((part, word, scope.start))
        {
            return Vec::new();
        }
        let bytes = code.text.as_bytes();
        let is_word = |at: Option<usize>| {
            at.and_then(|at| bytes.get(at)).is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
        };
        let starts = memchr::memmem::find_iter(&bytes[scope.clone()], word).map(|at| scope.start + at);
        let alone = starts.filter(|at| !is_word(at.checked_sub(1)) && !is_word(Some(at + word.len())));
        let nodes: Vec<Node> = alone
            .take(MOST_STEPS)
            .filter_map(|at| code.root()?.named_descendant_for_byte_range(at, at + word.len()))
            .collect();
        self.steps += scope.len() / 4096;
        nodes
    }

    /// The value is now in a file of this name, which any part may read.
    fn save_in_file(&mut self, path: &'a str, as_login: bool) {
        let path = path.trim_matches(['"', '\'', '`']).split('?').next().unwrap_or_default();
        let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        if name.is_empty() || path.starts_with("/dev/") || name.trim_matches('.').is_empty() {
            return;
        }
        for part in 0..self.parts.len() {
            let whole = 0..self.parts[part].code.text.len();
            for node in self.occurrences(part, name, whole) {
                if !matches!(node.kind(), "identifier" | "property_identifier" | "variable_name") {
                    self.hop(part, node, as_login);
                }
            }
        }
    }

    /// The value goes to standard output, so whoever runs this script has it.
    fn print(&mut self, part: usize, as_login: bool) {
        if self.parts[part].code.is_script && self.parts.len() > 1 {
            self.save_in_file(self.parts[part].file_name, as_login);
        }
    }

    /// The parts that can see the names that `part` declares, or declare the names that it sees.
    fn linked_parts(&mut self, part: usize) -> Vec<usize> {
        let (parts, this) = (self.parts, &self.parts[part]);
        let imports = |one: &Part, other: &Part| {
            let module = other.file_name.split('.').next().unwrap_or_default();
            other.code.is_script
                && memchr::memmem::find(one.file_text.as_bytes(), module.as_bytes()).is_some()
        };
        let find = || {
            let numbered: Vec<(usize, &Part)> = parts.iter().enumerate().collect();
            let files = numbered.chunk_by(|(_, one), (_, next)| std::ptr::eq(one.file_text, next.file_text));
            let linked = files.filter(|file| {
                let other = file[0].1;
                std::ptr::eq(other.file_text, this.file_text) || imports(this, other) || imports(other, this)
            });
            linked
                .flatten()
                .filter(|(_, other)| other.code.language == this.code.language)
                .map(|(index, _)| *index)
                .collect()
        };
        self.links.entry((this.file_name, this.code.language)).or_insert_with(find).clone()
    }
}

/// Whether `text` names one variable, such as `SERVICE_API_KEY`, and so picks it out of many.
fn names_one_variable(text: &str) -> bool {
    let is_variable = |word: &&str| {
        word.len() >= 4
            && word.contains(|c: char| c.is_ascii_uppercase())
            && !word.contains(|c: char| c.is_ascii_lowercase())
    };
    let mut variables = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(is_variable);
    variables.next().is_some_and(|word| word.trim_matches('_').contains('_')) && variables.next().is_none()
}
