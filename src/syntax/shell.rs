//! POSIX shells.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::tree::{Grammar, Node, Source, children, fields, unescaped};
use crate::facts::{Expr, Redirection};

pub(super) const GRAMMAR: Grammar = Grammar {
    tables: || tree_sitter_bash::LANGUAGE.into(),
    tidy,
    lower,
    strings: &["string", "raw_string", "heredoc_body", "regex", "extglob_pattern"],
};

const EXPANSIONS: &[&str] =
    &["simple_expansion", "expansion", "command_substitution", "arithmetic_expansion"];

/// A `<placeholder>` is no redirection, a prompt's `$` no program, and `<>` opens a file as `>` does.
fn tidy(code: &str) -> Cow<'_, str> {
    static NOT_SHELL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m-u)<[A-Za-z][\w -]{0,40}\w>|^[ \t]*\$ |<>").expect("a fixed pattern")
    });
    NOT_SHELL.replace_all(code, |found: &Captures| match &found[0] {
        "<>" => "> ".to_owned(),
        prompt if prompt.ends_with(' ') => " ".repeat(prompt.len()),
        // The elements of a launch agent's file.
        "<string>" | "<array>" => found[0].to_owned(),
        placeholder => placeholder.replace(['<', '>', ' '], "_"),
    })
}

fn lower(source: &Source, node: Node) -> Expr {
    let all = || children(node).map(|child| lower(source, child)).collect::<Vec<_>>();
    let field = |name| node.child_by_field_name(name).map_or(Expr::Unknown, |child| lower(source, child));
    let text = source.text_of(node);
    match node.kind() {
        "word" | "number" => Expr::Text(word(text)),
        "raw_string" => Expr::text(text.trim_matches('\'')),
        "ansi_c_string" => Expr::Text(unescaped(text.trim_start_matches('$').trim_matches('\''))),
        "string" => {
            let inside = node.end_byte() - text.trim_start().len() + 1..node.end_byte() - 1;
            source.interpolated(node, inside, EXPANSIONS, quoted, lower)
        }
        "heredoc_body" => source.interpolated(node, node.byte_range(), EXPANSIONS, quoted, lower),
        "concatenation" | "command_name" => Expr::of(all(), Expr::Join),
        "variable_name" | "special_variable_name" => Expr::Variable(text.trim().to_owned()),
        "simple_expansion" | "expansion" | "subscript" => Expr::of(all(), Expr::Any),
        "array" => Expr::List(all()),
        "variable_assignment" => Expr::assign(field("name"), field("value")),
        "declaration_command" if text.trim_end() == "export -p" => {
            Expr::Command(vec![Expr::text("printenv")], source.span(node))
        }
        "declaration_command" | "test_command" => Expr::Block(all()),
        "command" => command(source, node, Vec::new()),
        "pipeline" => Expr::Pipe(all(), source.span(node)),
        "redirected_statement" => redirected(source, node),
        "file_redirect" => Expr::Command(vec![Expr::text("cat"), field("destination")], source.span(node)),
        "function_definition" => Expr::function(source.field_text(node, "name"), Vec::new(), field("body")),
        "for_statement" => {
            let values = fields(node, "value").into_iter().map(|value| lower(source, value)).collect();
            Expr::Loop(field("variable").into(), Expr::of(values, Expr::List).into(), field("body").into())
        }
        "while_statement" => Expr::Loop(Expr::Unknown.into(), Expr::Unknown.into(), lines(all()).into()),
        "if_statement" | "case_statement" | "list" => Expr::Branch(lines(all()).into()),
        _ => lines(all()),
    }
}

/// Commands whose outputs follow one another.
fn lines(commands: Vec<Expr>) -> Expr {
    let parted = commands.into_iter().flat_map(|command| [Expr::text("\n"), command]).skip(1);
    Expr::of(parted.collect(), Expr::Join)
}

/// Outside quotes a backslash only protects the next character, except in a Windows path.
fn word(text: &str) -> String {
    let is_windows_path = text.contains(":\\") || text.contains("%\\") || text.starts_with("HK");
    if is_windows_path { text.to_owned() } else { text.replace('\\', "") }
}

fn quoted(text: &str) -> String {
    text.replace("\\\"", "\"").replace("\\$", "$").replace("\\\n", "")
}

fn command(source: &Source, node: Node, more_words: Vec<Expr>) -> Expr {
    let (mut words, mut settings, mut redirects) = (Vec::new(), Vec::new(), Redirects::default());
    for child in children(node) {
        match child.kind() {
            "variable_assignment" => settings.push(lower(source, child)),
            kind if kind.ends_with("_redirect") => redirects.add(source, child),
            _ => words.push(lower(source, child)),
        }
    }
    words.extend(std::mem::take(&mut redirects.words).into_iter().chain(more_words));
    let command = redirects.around(Expr::Command(words, source.span(node)), source, node);
    if settings.is_empty() { command } else { Expr::Any(vec![Expr::Block(settings), command]) }
}

fn redirected(source: &Source, node: Node) -> Expr {
    let mut redirects = Redirects::default();
    let is_redirect = |child: &Node| child.kind().ends_with("_redirect");
    children(node).filter(is_redirect).for_each(|child| redirects.add(source, child));
    match node.child_by_field_name("body") {
        Some(body) => redirected_body(source, node, body, redirects),
        None => redirects.around(Expr::Unknown, source, node),
    }
}

/// The grammar gives a redirection to a whole list or pipeline. A shell gives it to the last command.
fn redirected_body(source: &Source, whole: Node, body: Node, mut redirects: Redirects) -> Expr {
    let mut parts: Vec<Node> = children(body).collect();
    match (body.kind(), parts.pop()) {
        (kind @ ("list" | "pipeline"), Some(last)) => {
            let mut lowered: Vec<Expr> = parts.into_iter().map(|part| lower(source, part)).collect();
            lowered.push(redirected_body(source, whole, last, redirects));
            if kind == "list" { lines(lowered) } else { Expr::Pipe(lowered, source.span(whole)) }
        }
        ("command", _) => {
            let words = std::mem::take(&mut redirects.words);
            redirects.around(command(source, body, words), source, whole)
        }
        _ => redirects.around(lower(source, body), source, whole),
    }
}

#[derive(Default)]
struct Redirects {
    all: Vec<Redirection>,
    /// Arguments that follow a redirection.
    words: Vec<Expr>,
    /// What a command with a here-document is piped to.
    piped_to: Option<Expr>,
}

impl Redirects {
    fn add(&mut self, source: &Source, node: Node) {
        if node.kind() == "file_redirect" {
            return self.add_file(source, node);
        }
        for child in children(node) {
            match child.kind() {
                "heredoc_start" | "heredoc_end" => {}
                "file_redirect" => self.add_file(source, child),
                "pipeline" | "command" | "list" => self.piped_to = Some(lower(source, child)),
                _ => self.all.push(Redirection::FromText(lower(source, child))),
            }
        }
    }

    fn add_file(&mut self, source: &Source, node: Node) {
        let mut targets = fields(node, "destination").into_iter();
        let Some(first) = targets.next() else { return };
        let operator = source.between(node.start_byte(), first.start_byte()).trim();
        self.words.extend(targets.filter(|word| word.kind() != "number").map(|word| lower(source, word)));
        let descriptor = |number: &str| Expr::Text(format!("/dev/fd/{number}"));
        let target = match source.text_of(first) {
            "0" | "1" | "2" | "-" if operator.ends_with('&') => return,
            number if operator.ends_with('&') && first.kind() == "number" => descriptor(number),
            _ => lower(source, first),
        };
        match source.field_text(node, "descriptor") {
            Some("2") => {}
            // `exec 3<>file` makes the descriptor another name for the file.
            Some(number) if !matches!(number, "0" | "1") => {
                self.all.extend([Redirection::FromFile(target), Redirection::ToFile(descriptor(number))])
            }
            _ if first.kind() == "process_substitution" && operator.contains('<') => {
                self.all.push(Redirection::FromText(target))
            }
            _ if operator.contains('<') => self.all.push(Redirection::FromFile(target)),
            _ => self.all.push(Redirection::ToFile(target)),
        }
    }

    fn around(self, command: Expr, source: &Source, node: Node) -> Expr {
        let command = match self.all.is_empty() {
            true => command,
            false => Expr::Redirect(command.into(), self.all, source.span(node)),
        };
        match self.piped_to {
            Some(next) => Expr::Pipe(vec![command, next], source.span(node)),
            None => command,
        }
    }
}
