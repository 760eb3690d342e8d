//! Python.

use std::borrow::Cow;

use super::tree::{Grammar, Node, Source, children, fields, unescaped};
use crate::facts::Expr;

pub(super) const GRAMMAR: Grammar = Grammar {
    tables: || tree_sitter_python::LANGUAGE.into(),
    tidy: |code| Cow::Borrowed(code),
    lower,
    strings: &["string"],
};

fn lower(source: &Source, node: Node) -> Expr {
    let all = || children(node).map(|child| lower(source, child)).collect::<Vec<_>>();
    let field = |name| node.child_by_field_name(name).map_or(Expr::Unknown, |child| lower(source, child));
    let field_text = |name| source.field_text(node, name).unwrap_or_default();
    match node.kind() {
        "identifier" => Expr::Name(source.text_of(node).to_owned()),
        "integer" | "true" | "false" => Expr::text(source.text_of(node)),
        "string" => string(source, node),
        "interpolation" => field("expression"),
        "concatenated_string" => Expr::Join(all()),
        "binary_operator" => match field_text("operator") {
            "/" => Expr::Join(vec![field("left"), Expr::text("/"), field("right")]),
            "+" | "%" => Expr::Join(vec![field("left"), field("right")]),
            _ => Expr::Any(all()),
        },
        "comparison_operator" | "not_operator" | "if_clause" | "module" | "block" => Expr::Block(all()),
        "conditional_expression" => {
            let test_apart = |(index, part)| if index == 1 { Expr::Block(vec![part]) } else { part };
            Expr::Any(all().into_iter().enumerate().map(test_apart).collect())
        }
        "list" | "tuple" | "set" | "dictionary" | "expression_list" | "pattern_list" | "tuple_pattern" => {
            Expr::List(all())
        }
        "keyword_argument" => Expr::Entry(field_text("name").to_owned(), field("value").into()),
        "pair" => match field("key") {
            Expr::Text(key) => Expr::Entry(key, field("value").into()),
            key => Expr::Any(vec![key, field("value")]),
        },
        "attribute" => Expr::member(field("object"), field_text("attribute"), source.span(node)),
        "subscript" if field_text("subscript") == "::-1" => {
            Expr::Call(Expr::Name("[::-1]".into()).into(), vec![field("value")], source.span(node))
        }
        "subscript" => Expr::Member(field("value").into(), field("subscript").into(), source.span(node)),
        "slice" => Expr::Block(all()),
        "call" => call(source, node),
        "assignment" => Expr::assign(field("left"), field("right")),
        "augmented_assignment" => {
            Expr::assign(field("left"), Expr::Join(vec![field("left"), field("right")]))
        }
        "named_expression" => Expr::Any(vec![Expr::assign(field("name"), field("value")), field("name")]),
        "as_pattern" => {
            Expr::assign(field("alias"), children(node).next().map_or(Expr::Unknown, |of| lower(source, of)))
        }
        "import_statement" | "import_from_statement" => imports(source, node),
        "for_statement" => Expr::Loop(field("left").into(), field("right").into(), field("body").into()),
        "while_statement" => {
            Expr::Loop(Expr::Unknown.into(), Expr::Unknown.into(), Expr::Block(all()).into())
        }
        "if_statement" | "try_statement" | "match_statement" => Expr::Branch(Expr::Block(all()).into()),
        "list_comprehension" | "set_comprehension" | "dictionary_comprehension" | "generator_expression" => {
            let within = |body: Expr, clause: Node| match clause.kind() {
                "for_in_clause" => {
                    let part =
                        |name| fields(clause, name).first().map_or(Expr::Unknown, |of| lower(source, *of));
                    Expr::Loop(part("left").into(), part("right").into(), body.into())
                }
                _ => Expr::Any(vec![Expr::Block(vec![lower(source, clause)]), body]),
            };
            children(node).skip(1).rev().fold(field("body"), within)
        }
        "function_definition" => {
            Expr::function(Some(field_text("name")), parameters(source, node), field("body"))
        }
        "lambda" => Expr::function(None, parameters(source, node), Expr::Return(field("body").into())),
        "return_statement" | "yield" => Expr::Return(Expr::of(all(), Expr::Any).into()),
        "type" => Expr::Unknown,
        _ => Expr::of(all(), Expr::Any),
    }
}

fn string(source: &Source, node: Node) -> Expr {
    let (Some(start), Some(end)) = (children(node).next(), children(node).last()) else {
        return Expr::Unknown;
    };
    let literal = if source.text_of(start).contains(['r', 'R']) { str::to_owned } else { unescaped };
    source.interpolated(node, start.end_byte()..end.start_byte(), &["interpolation"], literal, lower)
}

fn call(source: &Source, node: Node) -> Expr {
    let arguments = match node.child_by_field_name("arguments") {
        Some(list) if list.kind() == "argument_list" => {
            children(list).map(|each| lower(source, each)).collect()
        }
        other => Vec::from_iter(other.map(|generator| lower(source, generator))),
    };
    let callee = node.child_by_field_name("function");
    match (callee.map_or("", |callee| source.text_of(callee)), arguments.as_slice()) {
        ("__import__" | "import_module" | "importlib.import_module", [name, ..]) => {
            Expr::Module(name.clone().into())
        }
        ("getattr", [object, key, ..]) => {
            Expr::Member(object.clone().into(), key.clone().into(), source.span(node))
        }
        _ => {
            let callee = callee.map_or(Expr::Unknown, |callee| lower(source, callee));
            Expr::Call(callee.into(), arguments, source.span(node))
        }
    }
}

/// A method's first parameter is not one of its arguments.
fn parameters(source: &Source, function: Node) -> Vec<Expr> {
    let declared = function.child_by_field_name("parameters").into_iter().flat_map(children);
    let named = declared.filter(|each| !matches!(source.text_of(*each), "self" | "cls" | "*" | "/"));
    let parameter = |each: Node| {
        let name = Expr::Name(source.text_of(children(each).next().unwrap_or(each)).trim_matches('*').into());
        match each.child_by_field_name("value") {
            Some(default) => Expr::assign(name, lower(source, default)),
            None => name,
        }
    };
    named.map(parameter).collect()
}

fn imports(source: &Source, node: Node) -> Expr {
    let module = |name: &str| Expr::Module(Expr::text(name.trim_start_matches('.')).into());
    let import = |name: Node| {
        let alias = source.field_text(name, "alias");
        let imported = source.field_text(name, "name").unwrap_or(source.text_of(name));
        let (local, value) = match (source.field_text(node, "module_name"), alias) {
            (Some(from), _) => {
                (alias.unwrap_or(imported), Expr::member(module(from), imported, source.span(name)))
            }
            (None, Some(alias)) => (alias, module(imported)),
            (None, None) => {
                let top = imported.split('.').next().unwrap_or_default();
                (top, module(top))
            }
        };
        Expr::assign(Expr::Name(local.to_owned()), value)
    };
    let everything = children(node).any(|child| child.kind() == "wildcard_import").then(|| {
        Expr::assign(
            Expr::Name("*".into()),
            module(source.field_text(node, "module_name").unwrap_or_default()),
        )
    });
    Expr::Block(fields(node, "name").into_iter().map(import).chain(everything).collect())
}
