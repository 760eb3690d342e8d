//! PowerShell. Its names have no case, so they are lowered in lower case.

use std::borrow::Cow;

use super::tree::{Grammar, Node, Source, children};
use crate::facts::{Expr, Redirection};

pub(super) const GRAMMAR: Grammar = Grammar {
    tables: || tree_sitter_powershell::LANGUAGE.into(),
    tidy: |code| Cow::Borrowed(code),
    lower,
    strings: &["string_literal"],
};

fn lower(source: &Source, node: Node) -> Expr {
    let all = || children(node).map(|child| lower(source, child)).collect::<Vec<_>>();
    let nth = |index| children(node).nth(index).map_or(Expr::Unknown, |child| lower(source, child));
    let text = source.text_of(node);
    match node.kind() {
        "variable" => variable(text),
        "generic_token" | "command_name" | "command_parameter" | "path_command_name_token" => bare_word(text),
        "integer_literal" | "simple_name" => Expr::Text(text.to_lowercase()),
        "verbatim_string_characters" | "verbatim_here_string_characters" => {
            Expr::text(text.trim_matches('@').trim_matches('\''))
        }
        "expandable_string_literal" | "expandable_here_string_literal" => {
            let mark = 1 + usize::from(text.starts_with('@'));
            let inside = node.start_byte() + mark..node.end_byte().saturating_sub(mark);
            let literal = |text: &str| text.replace("`n", "\n").replace('`', "");
            source.interpolated(node, inside, &["variable", "sub_expression"], literal, lower)
        }
        "type_literal" => Expr::Name(text.trim_matches(['[', ']']).to_lowercase()),
        "additive_expression" | "additive_argument_expression" => Expr::of(all(), Expr::Join),
        "array_literal_expression" => Expr::of(all(), Expr::List),
        "hash_literal_body" => Expr::List(all()),
        "hash_entry" => {
            let key = children(node).next().map_or("", |key| source.text_of(key));
            Expr::Entry(key.trim_matches(['"', '\'']).to_lowercase(), nth(1).into())
        }
        "member_access" | "element_access" => Expr::Member(nth(0).into(), nth(1).into(), source.span(node)),
        "invokation_expression" => {
            let method = Expr::Member(nth(0).into(), nth(1).into(), source.span(node));
            call(source, method, children(node).nth(2), node)
        }
        "assignment_expression" => {
            let value = node.child_by_field_name("value").map_or(Expr::Unknown, |value| lower(source, value));
            let adds = children(node).nth(1).is_some_and(|operator| source.text_of(operator) != "=");
            Expr::assign(nth(0), if adds { Expr::Join(vec![nth(0), value]) } else { value })
        }
        "pipeline_chain" if node.named_child_count() > 1 => Expr::Pipe(all(), source.span(node)),
        "command" => command(source, node),
        "foreach_statement" => Expr::Loop(nth(0).into(), nth(1).into(), nth(2).into()),
        "while_statement" | "for_statement" | "do_statement" => {
            Expr::Loop(Expr::Unknown.into(), Expr::Unknown.into(), Expr::Any(all()).into())
        }
        "if_statement" | "try_statement" | "switch_statement" => Expr::Branch(Expr::Any(all()).into()),
        "script_block_expression" => {
            Expr::function(None, vec![variable("$_")], Expr::Return(Expr::Any(all()).into()))
        }
        "function_statement" => {
            let name = children(node).next().map(|name| source.text_of(name).to_lowercase());
            Expr::function(name.as_deref(), parameters(source, node), Expr::Return(Expr::Any(all()).into()))
        }
        _ => Expr::of(all(), Expr::Any),
    }
}

fn call(source: &Source, method: Expr, arguments: Option<Node>, whole: Node) -> Expr {
    let arguments = arguments.into_iter().flat_map(children).flat_map(children);
    Expr::Call(method.into(), arguments.map(|argument| lower(source, argument)).collect(), source.span(whole))
}

fn parameters(source: &Source, node: Node) -> Vec<Expr> {
    let within = |child: Node| match child.kind() {
        "variable" if node.kind() == "script_parameter" => vec![lower(source, child)],
        "script_block_body" => Vec::new(),
        _ => parameters(source, child),
    };
    children(node).flat_map(within).collect()
}

fn variable(text: &str) -> Expr {
    let name = text.trim_matches(['$', '@', '{', '}']).to_lowercase();
    match name.strip_prefix("env:") {
        Some(name) => Expr::Variable(name.to_uppercase()),
        None if matches!(name.as_str(), "home" | "profile") => Expr::Variable(name.to_uppercase()),
        None => Expr::Variable(name),
    }
}

/// An argument with no quotes, in which variables are expanded. The grammar fails on many of them.
fn bare_word(text: &str) -> Expr {
    let mut pieces = text.split('$');
    let mut parts = vec![Expr::text(pieces.next().unwrap_or_default().replace('`', ""))];
    for piece in pieces {
        let end =
            piece.find(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | ':')).unwrap_or(piece.len());
        parts.extend([variable(&piece[..end]), Expr::text(&piece[end..])]);
    }
    Expr::of(parts, Expr::Join)
}

fn command(source: &Source, node: Node) -> Expr {
    let name = node.child_by_field_name("command_name");
    let mut words: Vec<Expr> = name.map(|name| lower(source, name)).into_iter().collect();
    let mut outputs = Vec::new();
    let elements: Vec<Node> =
        node.child_by_field_name("command_elements").into_iter().flat_map(children).collect();
    for word in elements.split(|element| element.kind() == "command_argument_sep") {
        match word {
            [] => {}
            [only] if only.kind() == "redirection" => {
                let target = children(*only).last().and_then(|name| children(name).last());
                outputs.extend(target.map(|target| Redirection::ToFile(lower(source, target))));
            }
            [only] if !only.has_error() => words.push(lower(source, *only)),
            [method, arguments] if arguments.kind() == "argument_list" => {
                words.push(call(source, lower(source, *method), Some(*arguments), node))
            }
            [first, ..] if source.text_of(*first).starts_with(['(', '{', '@']) => {
                words.push(Expr::Any(word.iter().map(|part| lower(source, *part)).collect()))
            }
            [first, .., last] | [first @ last] => {
                words.push(bare_word(source.between(first.start_byte(), last.end_byte())))
            }
        }
    }
    let command = Expr::Command(words, source.span(node));
    if outputs.is_empty() { command } else { Expr::Redirect(command.into(), outputs, source.span(node)) }
}
