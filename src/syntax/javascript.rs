//! JavaScript and TypeScript, with or without JSX.

use std::borrow::Cow;

use super::tree::{Grammar, Node, Source, children, unescaped};
use crate::facts::Expr;

pub(super) const GRAMMAR: Grammar = Grammar {
    tables: || tree_sitter_typescript::LANGUAGE_TSX.into(),
    tidy: |code| Cow::Borrowed(code),
    lower,
    strings: &["string", "template_string", "regex"],
};

fn lower(source: &Source, node: Node) -> Expr {
    let all = || children(node).map(|child| lower(source, child)).collect::<Vec<_>>();
    let field = |name| node.child_by_field_name(name).map_or(Expr::Unknown, |child| lower(source, child));
    let field_text = |name| source.field_text(node, name).unwrap_or_default();
    let text = source.text_of(node);
    match node.kind() {
        "identifier" => Expr::Name(text.to_owned()),
        "this" => Expr::Name("self".into()),
        "number" | "true" | "false" => Expr::text(text),
        "string" | "template_string" => {
            let inside = node.start_byte() + 1..node.end_byte().saturating_sub(1);
            source.interpolated(node, inside, &["template_substitution"], unescaped, lower)
        }
        "binary_expression" => match field_text("operator") {
            "+" => Expr::Join(all()),
            "||" | "??" | "&&" | "^" => Expr::Any(all()),
            _ => Expr::Block(all()),
        },
        "ternary_expression" => {
            Expr::Any(vec![Expr::Block(vec![field("condition")]), field("consequence"), field("alternative")])
        }
        "program" | "statement_block" | "unary_expression" => Expr::Block(all()),
        "array" | "object" | "array_pattern" | "object_pattern" => Expr::List(all()),
        "pair" | "pair_pattern" => {
            Expr::Entry(field_text("key").trim_matches(['"', '\'']).to_owned(), field("value").into())
        }
        "shorthand_property_identifier" | "shorthand_property_identifier_pattern" => {
            Expr::Entry(text.to_owned(), Expr::Name(text.to_owned()).into())
        }
        "member_expression" => Expr::member(field("object"), field_text("property"), source.span(node)),
        "subscript_expression" => {
            Expr::Member(field("object").into(), field("index").into(), source.span(node))
        }
        "call_expression" | "new_expression" => {
            let mut arguments = match node.child_by_field_name("arguments") {
                Some(list) if list.kind() == "arguments" => {
                    children(list).map(|each| lower(source, each)).collect()
                }
                other => Vec::from_iter(other.map(|template| lower(source, template))),
            };
            if matches!(field_text("function"), "require" | "import") && !arguments.is_empty() {
                return Expr::Module(arguments.remove(0).into());
            }
            let callee = field(if node.kind() == "call_expression" { "function" } else { "constructor" });
            Expr::Call(callee.into(), arguments, source.span(node))
        }
        "variable_declarator" => assignment(field("name"), field("value")),
        "assignment_expression" => assignment(field("left"), field("right")),
        "augmented_assignment_expression" => {
            Expr::assign(field("left"), Expr::Join(vec![field("left"), field("right")]))
        }
        "import_statement" => Expr::Block(imports(source, node, &Expr::Module(field("source").into()))),
        "for_in_statement" => Expr::Loop(field("left").into(), field("right").into(), field("body").into()),
        "for_statement" | "while_statement" | "do_statement" => {
            Expr::Loop(Expr::Unknown.into(), Expr::Unknown.into(), Expr::Block(all()).into())
        }
        "if_statement" | "try_statement" | "switch_statement" => Expr::Branch(Expr::Block(all()).into()),
        "function_declaration"
        | "generator_function_declaration"
        | "method_definition"
        | "function_expression"
        | "arrow_function" => function(source, node),
        "required_parameter" | "optional_parameter" => match node.child_by_field_name("value") {
            Some(default) => Expr::assign(field("pattern"), lower(source, default)),
            None => field("pattern"),
        },
        "return_statement" => Expr::Return(Expr::of(all(), Expr::Any).into()),
        "type_annotation"
        | "type_arguments"
        | "interface_declaration"
        | "type_alias_declaration"
        | "regex" => Expr::Unknown,
        "as_expression" | "satisfies_expression" => {
            children(node).next().map_or(Expr::Unknown, |value| lower(source, value))
        }
        _ => Expr::of(all(), Expr::Any),
    }
}

/// A function that is put in a variable or exported takes that name.
fn assignment(target: Expr, value: Expr) -> Expr {
    let name = match &target {
        Expr::Name(name) => Some(name),
        Expr::Member(_, key, _) => match &**key {
            Expr::Text(name) => Some(name),
            _ => None,
        },
        _ => None,
    };
    match (name, value) {
        // A handler is called with what its object receives.
        (Some(name), handler @ Expr::Function(_))
            if name.starts_with("on") && matches!(target, Expr::Member(..)) =>
        {
            Expr::Call(target.into(), vec![handler], 0..0)
        }
        (Some(name), Expr::Function(function)) if name != "exports" => {
            Expr::function(Some(name), function.parameters.clone(), function.body.clone())
        }
        (_, value) => Expr::assign(target, value),
    }
}

fn function(source: &Source, node: Node) -> Expr {
    let listed = node.child_by_field_name("parameters").into_iter().flat_map(children);
    let parameters = listed.chain(node.child_by_field_name("parameter")).map(|each| lower(source, each));
    let body = node.child_by_field_name("body").map_or(Expr::Unknown, |body| match body.kind() {
        "statement_block" => lower(source, body),
        _ => Expr::Return(lower(source, body).into()),
    });
    Expr::function(source.field_text(node, "name"), parameters.collect(), body)
}

fn imports(source: &Source, node: Node, module: &Expr) -> Vec<Expr> {
    let name = |name: &str| Expr::Name(name.to_owned());
    let import = |child: Node| match (child.kind(), source.field_text(child, "name")) {
        ("identifier", _) => vec![Expr::assign(name(source.text_of(child)), module.clone())],
        ("import_specifier", Some(imported)) => vec![Expr::assign(
            name(source.field_text(child, "alias").unwrap_or(imported)),
            Expr::member(module.clone(), imported, source.span(child)),
        )],
        _ => imports(source, child, module),
    };
    children(node).flat_map(import).collect()
}
