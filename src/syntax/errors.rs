//! Whether a whole script parses.

use super::tree::{self, Node};
use super::{javascript, python, shell};
use crate::facts::Language;

/// What opens a block of shell, and what must follow each.
const SHELL_PAIRS: [(&[&str], &str); 5] =
    [(&["if"], "fi"), (&["if", "elif"], "then"), (&["do"], "done"), (&["case"], "esac"), (&["{", "${"], "}")];

/// Where the first error is. The grammars let some errors pass, such as Python's of indentation.
pub fn first_error(language: Language, code: &str) -> Option<usize> {
    let grammar = match language {
        Language::Shell => &shell::GRAMMAR,
        Language::Python => &python::GRAMMAR,
        Language::JavaScript => &javascript::GRAMMAR,
        _ => return None,
    };
    let tree = tree::parse(grammar, &format!("{code}\n"))?;
    let mut node = tree.root_node();
    // The shell's grammar also refuses one sound script in thirty, so its word is not enough.
    if !node.has_error() || language == Language::Shell && !is_unbalanced(node, code) {
        return None;
    }
    while !node.is_error()
        && let Some(child) = node.children(&mut node.walk()).find(Node::has_error)
    {
        node = child;
    }
    Some(code.floor_char_boundary(node.start_byte().min(code.trim_end().len())))
}

/// Both by the parser's tokens, which know strings and comments, and by the bare text, which an error
/// cannot throw off.
fn is_unbalanced(root: Node, code: &str) -> bool {
    let (mut tokens, mut nodes) = (Vec::new(), vec![root]);
    while let Some(node) = nodes.pop() {
        nodes.extend(node.children(&mut node.walk()));
        if node.child_count() == 0 && (!node.is_named() || node.kind() == "word") {
            tokens.extend(code.get(node.byte_range()).map(str::trim));
        }
    }
    let lines = || code.lines().filter(|line| !line.trim_start().starts_with('#'));
    let statements = lines().flat_map(|line| line.split([';', '&', '|']));
    let mut bare: Vec<_> = statements.filter_map(|statement| statement.split_whitespace().next()).collect();
    bare.retain(|word| word.starts_with(char::is_alphabetic));
    // A jq program in a string has an `if` too, and ends it otherwise.
    bare.iter_mut().filter(|word| word.starts_with("end")).for_each(|word| *word = "fi");
    bare.extend(lines().flat_map(|line| line.matches(['{', '}', '"'])));
    let count = |all: &[&str], wanted: &[&str]| all.iter().filter(|word| wanted.contains(word)).count();
    let both = [&tokens, &bare];
    both.iter().all(|all| count(all, &["\""]) % 2 == 1)
        || SHELL_PAIRS
            .iter()
            .any(|(opens, closes)| both.iter().all(|all| count(all, opens) != count(all, &[closes])))
}
