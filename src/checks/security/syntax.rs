//! Syntax trees for Python, shell and JavaScript, parsed only when a hit calls for one.

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;
use tree_sitter::{Parser, Tree};

pub use tree_sitter::Node;

use crate::checks::document::{Document, Unit, UnitKind};
use crate::checks::kind::Language;

/// Larger code is not parsed, and gets no benefit of the doubt.
const LARGEST_PARSED: usize = 512 << 10;
/// Nor does code nested deeper: finding a parent costs the depth.
const DEEPEST_TREE: usize = 256;
/// Nor do the hits of one file past this many.
const MOST_TRACES: usize = 100;

/// One script, fenced block or code span.
pub struct Code<'a> {
    pub text: &'a str,
    /// Where `text` starts in its file.
    pub offset: usize,
    pub language: Language,
    pub is_script: bool,
    tree: OnceCell<Option<Tree>>,
}

impl<'a> Code<'a> {
    pub fn new(file_text: &'a str, unit: &Unit) -> Self {
        Self {
            text: &file_text[unit.range.clone()],
            offset: unit.range.start,
            language: unit.language,
            is_script: unit.kind == UnitKind::Script,
            tree: OnceCell::new(),
        }
    }

    pub fn root(&self) -> Option<Node<'_>> {
        let parse = || {
            let grammar = match self.language {
                _ if self.text.len() > LARGEST_PARSED => return None,
                Language::Shell => tree_sitter_bash::LANGUAGE,
                Language::Python => tree_sitter_python::LANGUAGE,
                Language::JavaScript => tree_sitter_javascript::LANGUAGE,
                _ => return None,
            };
            let mut parser = Parser::new();
            parser.set_language(&grammar.into()).ok()?;
            parser.parse(self.text, None).filter(|tree| !is_deeper_than(tree.root_node(), DEEPEST_TREE))
        };
        self.tree.get_or_init(parse).as_ref().map(Tree::root_node)
    }

    /// The smallest node that ends at or after `focus`, an offset in the file.
    pub fn node_before(&self, focus: usize) -> Option<Node<'_>> {
        let at = focus.checked_sub(self.offset + 1)?;
        self.root()?.named_descendant_for_byte_range(at, at + 1)
    }

    pub fn text_of(&self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    /// Where a node is in the file.
    pub fn span_of(&self, node: Node) -> Range<usize> {
        self.offset + self.text.floor_char_boundary(node.start_byte())
            ..self.offset + self.text.ceil_char_boundary(node.end_byte())
    }
}

fn is_deeper_than(node: Node, levels: usize) -> bool {
    node.descendant_count() > levels
        && (levels == 0 || node.children(&mut node.walk()).any(|child| is_deeper_than(child, levels - 1)))
}

pub fn ancestors(node: Node) -> impl Iterator<Item = Node> {
    std::iter::successors(Some(node), Node::parent)
}

pub fn named_children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

/// The node and all below it, in order.
pub fn descendants(node: Node) -> impl Iterator<Item = Node> {
    let mut waiting = vec![node];
    std::iter::from_fn(move || {
        let next = waiting.pop()?;
        waiting.extend(named_children(next).into_iter().rev());
        Some(next)
    })
}

/// The code of one document, each unit parsed at most once.
pub struct Syntax<'a> {
    text: &'a str,
    parsed: RefCell<HashMap<usize, Rc<Code<'a>>>>,
    traces: Cell<usize>,
}

impl<'a> Syntax<'a> {
    pub fn new(document: &Document<'a>) -> Self {
        Self { text: document.text, parsed: RefCell::default(), traces: Cell::new(0) }
    }

    /// Counts one more trace. False once a document has had its share.
    pub(super) fn may_trace(&self) -> bool {
        self.traces.replace(self.traces.get() + 1) < MOST_TRACES
    }

    pub(super) fn code(&self, unit: &Unit) -> Rc<Code<'a>> {
        self.parsed
            .borrow_mut()
            .entry(unit.range.start)
            .or_insert_with(|| Rc::new(Code::new(self.text, unit)))
            .clone()
    }
}
