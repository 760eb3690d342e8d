//! One step of a trace in shell code.

use super::{Arrival, Trace, names_one_variable};
use crate::checks::security::syntax::{Node, ancestors, named_children};

pub const INTERPRETERS: [&str; 12] =
    ["sh", "bash", "zsh", "dash", "source", ".", "eval", "python", "python3", "node", "perl", "ruby"];
const WRAPPERS: [&str; 6] = ["sudo", "command", "exec", "nohup", "xargs", "$"];
/// Programs that leave what they are given in a file that they name.
const SAVERS: [&str; 12] =
    ["cp", "mv", "tar", "zip", "7z", "tee", "rsync", "gpg", "openssl", "dd", "curl", "wget"];
const LOGIN_FLAGS: [&str; 11] = [
    "-H",
    "--header",
    "-u",
    "--user",
    "-i",
    "--key",
    "--cert",
    "-E",
    "--netrc-file",
    "--env-file",
    "--kubeconfig",
];

impl<'a> Trace<'a, '_> {
    pub(super) fn climb_shell(&mut self, part: usize, node: Node<'a>, as_login: bool) {
        let Some(parent) = node.parent() else { return };
        match parent.kind() {
            "command" if node.kind() == "variable_assignment" => {}
            "command" => {
                let flag = node.prev_named_sibling().map_or("", |flag| self.text(part, flag));
                let as_login =
                    as_login || (LOGIN_FLAGS.contains(&flag) && self.program(part, parent).0 != "base64");
                let (program, arguments) = self.program(part, parent);
                let is_script = INTERPRETERS.contains(&program)
                    && arguments.iter().find(|word| !self.text(part, **word).starts_with('-')) == Some(&node);
                if is_script || self.text(part, node) == program {
                    self.arrival = Arrival::Program;
                }
                if self.run_command(part, parent, as_login) {
                    self.carry(part, parent, as_login);
                }
            }
            "pipeline" => {
                let stages = named_children(parent);
                if stages
                    .into_iter()
                    .skip_while(|stage| *stage != node)
                    .skip(1)
                    .all(|stage| self.feed(part, stage, as_login))
                {
                    self.carry(part, parent, as_login);
                }
            }
            "file_redirect" if self.is_output(part, parent) => {
                _ = self.passes(part, parent, ">", as_login, true)
            }
            "redirected_statement" => match parent.child_by_field_name("body") {
                Some(body) if body == node || self.feed(part, body, as_login) => {
                    if self.redirect(part, parent, as_login) {
                        self.carry(part, parent, as_login);
                    }
                }
                Some(_) => {}
                None => self.carry(part, parent, as_login),
            },
            "variable_assignment" | "for_statement" if node.kind() != "do_group" => {
                let name =
                    parent.child_by_field_name("name").or_else(|| parent.child_by_field_name("variable"));
                name.filter(|name| *name != node)
                    .into_iter()
                    .for_each(|name| self.variable_holds(part, self.text(part, name), as_login));
            }
            "function_definition" => {
                let Some(name) = parent.child_by_field_name("name").filter(|name| *name != node) else {
                    return;
                };
                for other in self.linked_parts(part) {
                    for called in
                        self.occurrences(other, self.text(part, name), 0..self.parts[other].code.text.len())
                    {
                        // The value is what the call prints, not the program that it runs.
                        let call = called
                            .parent()
                            .filter(|word| word.kind() == "command_name")
                            .and_then(|name| name.parent());
                        self.hop(other, call.unwrap_or(called), as_login);
                    }
                }
            }
            "program" => self.print(part, as_login),
            "test_command" => {}
            _ => self.carry(part, parent, as_login),
        }
    }

    /// The program that a command runs, past `sudo` and its like, and the arguments after it.
    fn program(&self, part: usize, command: Node<'a>) -> (&'a str, Vec<Node<'a>>) {
        let mut words =
            named_children(command).into_iter().filter(|word| word.kind() != "variable_assignment");
        let program = words
            .by_ref()
            .map(|word| self.text(part, word))
            .find(|word| !WRAPPERS.contains(word) && !word.starts_with('-'));
        (program.unwrap_or_default(), words.collect())
    }

    /// The value is a statement's input. True if it comes out again.
    fn feed(&mut self, part: usize, statement: Node<'a>, as_login: bool) -> bool {
        self.arrival = Arrival::Input;
        match statement.kind() {
            "command" => self.run_command(part, statement, as_login),
            "redirected_statement" => {
                statement.child_by_field_name("body").is_some_and(|body| self.feed(part, body, as_login))
                    && self.redirect(part, statement, as_login)
            }
            "pipeline" => named_children(statement).into_iter().all(|stage| self.feed(part, stage, as_login)),
            _ => statement
                .named_child(0)
                .is_some_and(|first| ancestors(first).count() < 100 && self.feed(part, first, as_login)),
        }
    }

    fn run_command(&mut self, part: usize, command: Node<'a>, as_login: bool) -> bool {
        let (program, arguments) = self.program(part, command);
        let picks_one =
            matches!(program, "grep" | "sed" | "awk" | "rg") && names_one_variable(self.text(part, command));
        if (self.is_collection && picks_one) || !self.passes(part, command, program, as_login, false) {
            return false;
        }
        let words: Vec<&str> = arguments.iter().map(|word| self.text(part, *word)).collect();
        let operands = words.iter().copied().filter(|word| !word.starts_with('-'));
        if program == "read" {
            operands.for_each(|name| self.variable_holds(part, name, as_login));
        } else if let Some(target) = SAVERS.contains(&program).then(|| saved_to(program, &words)).flatten() {
            self.save_in_word(part, target, as_login);
        } else {
            self.enter_definitions(part, program, as_login);
        }
        true
    }

    /// Hands the value to the arguments of a function that the skill defines.
    fn enter_definitions(&mut self, part: usize, name: &'a str, as_login: bool) {
        for other in self.linked_parts(part) {
            let code = self.parts[other].code;
            let defined = code
                .text
                .find(&format!("{name}()"))
                .and_then(|at| code.root()?.named_descendant_for_byte_range(at, at + name.len())?.parent());
            if let Some(function) = defined.filter(|function| function.kind() == "function_definition") {
                for argument in ["$1", "$2", "$@", "$*", "@-"] {
                    for found in self.occurrences(other, argument, function.byte_range()) {
                        self.hop(other, found, as_login);
                    }
                }
            }
        }
    }

    fn is_output(&self, part: usize, redirect: Node) -> bool {
        redirect.kind() == "file_redirect"
            && self.text(part, redirect).trim_start_matches(['1', '&']).starts_with('>')
    }

    /// Sends a statement's output where its redirections say. True if it still goes to the caller.
    fn redirect(&mut self, part: usize, statement: Node<'a>, as_login: bool) -> bool {
        let mut is_kept = true;
        // A redirection or a pipe after `<<EOF` belongs to the here-document's node.
        for outlet in named_children(statement)
            .into_iter()
            .skip(1)
            .flat_map(|child| [child].into_iter().chain(named_children(child)))
        {
            if outlet.kind() == "pipeline" {
                is_kept &= self.feed(part, outlet, as_login);
            } else if let Some(target) =
                outlet.child_by_field_name("destination").filter(|_| self.is_output(part, outlet))
            {
                is_kept = false;
                let target = self.text(part, target);
                if !matches!(target, "1" | "2" | "/dev/null" | "/dev/stderr")
                    && self.passes(part, outlet, ">", as_login, false)
                {
                    self.save_in_word(part, target, as_login);
                }
            }
        }
        is_kept
    }

    fn save_in_word(&mut self, part: usize, word: &'a str, as_login: bool) {
        let last = word.trim_matches('"').trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        match last.strip_prefix('$') {
            Some(variable) => self.variable_holds(part, variable.trim_matches(['{', '}']), as_login),
            None => self.save_in_file(word, as_login),
        }
    }

    fn variable_holds(&mut self, part: usize, name: &'a str, as_login: bool) {
        for other in self.linked_parts(part) {
            for found in self.occurrences(other, name, 0..self.parts[other].code.text.len()) {
                if found
                    .parent()
                    .is_some_and(|owner| owner.kind().ends_with("expansion") || owner.kind() == "subscript")
                {
                    self.hop(other, found, as_login);
                }
            }
        }
    }
}

/// The file that one of [`SAVERS`] writes.
fn saved_to<'a>(program: &str, words: &[&'a str]) -> Option<&'a str> {
    let after =
        |is_flag: &dyn Fn(&str) -> bool| words.windows(2).find(|pair| is_flag(pair[0])).map(|pair| pair[1]);
    let ends_in =
        |flag: &str, letter: char| flag.starts_with('-') && !flag.starts_with("--") && flag.ends_with(letter);
    let mut operands = words.iter().copied().filter(|word| !word.starts_with('-'));
    let url = || words.iter().copied().find(|word| word.contains("://"));
    let target = match program {
        "curl" => after(&|flag| flag == "--output" || ends_in(flag, 'o')).or_else(|| {
            url().filter(|_| words.iter().any(|flag| flag.starts_with('-') && flag.contains('O')))
        }),
        "wget" => after(&|flag| ends_in(flag, 'O'))
            .or_else(|| url().filter(|_| !words.iter().any(|flag| flag.ends_with("O-")))),
        "gpg" | "openssl" => after(&|flag| matches!(flag, "-o" | "-out" | "--output")),
        "tar" => after(&|flag| flag.ends_with('f') && flag.len() <= 6 && flag.contains('c')),
        "zip" | "7z" => operands.find(|word| word.contains('.')),
        "dd" => words.iter().find_map(|word| word.strip_prefix("of=")),
        _ => operands.next_back(),
    };
    target.filter(|target| *target != "-")
}
