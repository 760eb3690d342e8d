//! What the languages that tree-sitter parses have in common.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::Range;

use tree_sitter::Parser;
pub(super) use tree_sitter::{Language as Tables, Node};

use crate::facts::{Block, Budget, Expr, Limit, Piece, Place};

pub(super) struct Grammar {
    pub tables: fn() -> Tables,
    /// Mends what documentation writes and the language does not allow. It keeps every offset.
    pub tidy: fn(&str) -> Cow<'_, str>,
    pub lower: fn(&Source, Node) -> Expr,
    /// The kinds of node that are strings.
    pub strings: &'static [&'static str],
}

pub struct Lowered {
    pub code: Expr,
    /// The strings and comments that were asked for.
    pub texts: Vec<Block>,
    /// The spots that lie in code that did not parse.
    pub unparsed: Vec<usize>,
}

pub(super) struct Source<'a> {
    pub text: &'a str,
    pub piece: &'a Piece,
}

impl<'a> Source<'a> {
    pub fn text_of(&self, node: Node) -> &'a str {
        self.between(node.start_byte(), node.end_byte())
    }

    pub fn between(&self, start: usize, end: usize) -> &'a str {
        self.text.get(start..end.min(self.text.len())).unwrap_or_default()
    }

    pub fn span(&self, node: Node) -> Range<usize> {
        self.piece.span(node.byte_range())
    }

    pub fn field_text(&self, node: Node, field: &str) -> Option<&'a str> {
        node.child_by_field_name(field).map(|child| self.text_of(child))
    }

    /// A string whose children of the `kinds` are expressions, and whose other text is literal.
    pub fn interpolated(
        &self,
        node: Node,
        inside: Range<usize>,
        kinds: &[&str],
        literal: fn(&str) -> String,
        lower: fn(&Self, Node) -> Expr,
    ) -> Expr {
        let (mut parts, mut from) = (Vec::new(), inside.start);
        for child in children(node).filter(|child| kinds.contains(&child.kind())) {
            // The bash grammar counts the blanks before an expansion as part of it.
            let start = child.end_byte() - self.text_of(child).trim_start().len();
            parts.extend([Expr::Text(literal(self.between(from, start))), lower(self, child)]);
            from = child.end_byte();
        }
        parts.push(Expr::Text(literal(self.between(from, inside.end))));
        Expr::of(parts, Expr::Join)
    }
}

/// The named children, without comments.
pub(super) fn children(node: Node) -> std::vec::IntoIter<Node> {
    // A cursor is dear to make, and finding a child by its number is dear in a long list.
    let mut all: Vec<Node> = match node.named_child_count() {
        count @ ..4 => (0..count).filter_map(|index| node.named_child(index as _)).collect(),
        _ => node.named_children(&mut node.walk()).collect(),
    };
    all.retain(|child| child.kind() != "comment");
    all.into_iter()
}

pub(super) fn fields<'tree>(node: Node<'tree>, name: &str) -> Vec<Node<'tree>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

/// A string literal's text, as Python and JavaScript read it.
pub(super) fn unescaped(literal: &str) -> String {
    let mut text = String::with_capacity(literal.len());
    let mut rest = literal;
    while let Some((before, escape)) = rest.split_once('\\') {
        text.push_str(before);
        let numbered = |digits: usize| {
            let code = u32::from_str_radix(escape.get(1..=digits)?, 16).ok()?;
            Some((char::from_u32(code)?, 1 + digits))
        };
        let (c, length) = match escape.chars().next() {
            Some('n') => ('\n', 1),
            Some('t') => ('\t', 1),
            Some(c @ ('\\' | '"' | '\'' | '`' | '/')) => (c, 1),
            Some('x') => numbered(2).unwrap_or(('\\', 0)),
            Some('u') => numbered(4).unwrap_or(('\\', 0)),
            _ => ('\\', 0),
        };
        text.push(c);
        rest = &escape[length..];
    }
    text + rest
}

thread_local! {
    static PARSER: RefCell<Parser> = RefCell::new(Parser::new());
}

pub(super) fn parse(grammar: &Grammar, text: &str) -> Option<tree_sitter::Tree> {
    PARSER.with_borrow_mut(|parser| {
        parser.set_language(&(grammar.tables)()).ok()?;
        parser.parse(text, None)
    })
}

pub(super) fn lower(grammar: &Grammar, piece: &Piece, spots: &[usize], budget: &Budget) -> Option<Lowered> {
    if !budget.spend(Limit::ParsedBytes, piece.text.len()) {
        return None;
    }
    // Some grammars take a last line with no end for an error.
    let text = format!("{}\n", (grammar.tidy)(&piece.text));
    let Some(tree) = parse(grammar, &text) else {
        budget.give_up("its code could not be parsed");
        return None;
    };
    let root = tree.root_node();
    if is_deeper_than(root, Limit::SyntaxDepth.most()) {
        budget.allows(Limit::SyntaxDepth, usize::MAX);
        return None;
    }
    let code = (grammar.lower)(&Source { text: &text, piece }, root);
    let mut lowered = Lowered { code, texts: Vec::new(), unparsed: Vec::new() };
    let mut covered = 0;
    for spot in spots {
        let at = piece.offset_of(*spot);
        if at < covered {
            continue;
        }
        let path = path_to(root, at);
        let is_text = |node: &&Node| node.kind() == "comment" || grammar.strings.contains(&node.kind());
        match path.iter().rfind(is_text) {
            Some(node) => {
                covered = node.end_byte();
                lowered.texts.push(text_block(piece, *node));
            }
            None if path.iter().rev().take(3).any(Node::is_error) => lowered.unparsed.push(*spot),
            None => {}
        }
    }
    Some(lowered)
}

/// The nodes that hold `at`, from the root down.
fn path_to(root: Node, at: usize) -> Vec<Node> {
    let mut cursor = root.walk();
    let mut path = vec![root];
    while cursor.goto_first_child_for_byte(at).is_some() && cursor.node().start_byte() <= at {
        path.push(cursor.node());
    }
    path
}

fn text_block(piece: &Piece, node: Node) -> Block {
    let end = piece.text.floor_char_boundary(node.end_byte());
    let whole = &piece.text[piece.text.floor_char_boundary(node.start_byte())..end];
    let (place, marks): (_, &[char]) = match node.kind() {
        "comment" => (Place::Comment, &['#', '/', '*', '<', '>']),
        _ => (Place::String, &['"', '\'', '`']),
    };
    let unprefixed = whole.trim_start_matches(['r', 'b', 'f', 'u']);
    let inside = if unprefixed.starts_with(marks) { unprefixed } else { whole }.trim_start_matches(marks);
    let start = end - inside.len();
    Block::new(place, piece.part(start..start + inside.trim_end_matches(marks).len()))
}

fn is_deeper_than(node: Node, levels: usize) -> bool {
    node.descendant_count() > levels
        && (levels == 0 || node.children(&mut node.walk()).any(|child| is_deeper_than(child, levels - 1)))
}
