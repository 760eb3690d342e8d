//! Where a call in Python or JavaScript takes the value: into a function, an object or a file.

use super::Trace;
use super::expression::{FUNCTIONS, NAMES, field, is_call};
use crate::checks::security::syntax::{Node, ancestors, descendants, named_children};

/// Methods that put their argument into their object.
const MUTATORS: [&str; 13] = [
    "append",
    "extend",
    "update",
    "add",
    "insert",
    "push",
    "set",
    "setdefault",
    "write",
    "writestr",
    "attach",
    "set_content",
    "end",
];

impl<'a> Trace<'a, '_> {
    pub(super) fn starts_process(&self, part: usize, option: Node) -> bool {
        let callee = ancestors(option)
            .find(|above| is_call(*above))
            .map_or("", |call| self.callee(part, call))
            .to_ascii_lowercase();
        ["run", "exec", "spawn", "popen", "call", "check_", "fork", "stdio"]
            .iter()
            .any(|verb| callee.contains(verb))
    }

    fn callee(&self, part: usize, call: Node) -> &'a str {
        field(call, &["function", "constructor"]).map_or("", |callee| self.text(part, callee))
    }

    /// The value is the call's object or one of its arguments.
    pub(super) fn visit_call(&mut self, part: usize, call: Node<'a>, as_login: bool) {
        if self.passes(part, call, self.callee(part, call), as_login, false) {
            self.carry_out_of(part, call, as_login);
        }
    }

    fn carry_out_of(&mut self, part: usize, call: Node<'a>, as_login: bool) {
        self.carry(part, call, as_login);
        let arguments = field(call, &["arguments"]).map(named_children).unwrap_or_default();
        for callback in arguments.into_iter().filter(|argument| FUNCTIONS.contains(&argument.kind())) {
            field(callback, &["parameters", "parameter"])
                .into_iter()
                .for_each(|names| self.assign(part, names, true, as_login));
        }
    }

    pub(super) fn enter_call(
        &mut self,
        part: usize,
        arguments: Node<'a>,
        argument: Node<'a>,
        as_login: bool,
    ) {
        let Some(call) = arguments.parent().filter(|call| is_call(*call)) else { return };
        let callee = self.callee(part, call);
        let method = callee.rsplit('.').next().unwrap_or(callee);
        let as_login = as_login || method.to_ascii_lowercase().contains("header");
        if !self.passes(part, call, callee, as_login, false)
            || self.enter_function(part, method, arguments, argument, as_login)
        {
            return;
        }
        self.carry_out_of(part, call, as_login);
        let object = field(call, &["function"]).and_then(|function| field(function, &["object"]));
        if matches!(callee, "print" | "console.log") || callee.ends_with("stdout.write") {
            self.print(part, as_login);
        } else if ["write", "dump", "copy", "appendFile", "make_archive"]
            .iter()
            .any(|verb| method.starts_with(verb))
            && method != "dumps"
        {
            self.save_where_named(part, call, as_login);
        }
        if let Some(object) = object.filter(|_| MUTATORS.contains(&method)) {
            self.assign(part, object, false, as_login);
        }
    }

    /// Hands the value to a function that the skill defines. False if it defines none of that name.
    fn enter_function(
        &mut self,
        part: usize,
        name: &'a str,
        arguments: Node,
        argument: Node,
        as_login: bool,
    ) -> bool {
        let position = named_children(arguments).iter().position(|each| *each == argument).unwrap_or(0);
        let keyword = field(argument, &["name"])
            .filter(|_| argument.kind() == "keyword_argument")
            .map(|name| self.text(part, name));
        let mut is_defined = false;
        for other in self.linked_parts(part) {
            for function in self.definitions(other, name) {
                is_defined = true;
                let parameters = field(function, &["parameters"])
                    .map(named_children)
                    .or_else(|| Some(vec![field(function, &["parameter"])?]));
                let names = parameters
                    .into_iter()
                    .flatten()
                    .filter_map(|parameter| descendants(parameter).find(|name| NAMES.contains(&name.kind())));
                let mut names = names.filter(|name| !matches!(self.text(other, *name), "self" | "cls"));
                let chosen = match keyword {
                    Some(keyword) => names.find(|name| self.text(other, *name) == keyword),
                    None => names.nth(position),
                };
                chosen.into_iter().for_each(|name| self.assign(other, name, true, as_login));
            }
        }
        is_defined
    }

    fn definitions(&mut self, part: usize, name: &str) -> Vec<Node<'a>> {
        let code = self.parts[part].code;
        self.steps += code.text.len() / 4096;
        let declares = |at: &usize| {
            let (before, after) = (code.text[..*at].trim_end_matches(' '), &code.text[at + name.len()..]);
            ["def", "function", "const", "async"].iter().any(|word| before.ends_with(word))
                && after.starts_with(['(', ' ', '='])
        };
        let starts = memchr::memmem::find_iter(code.text.as_bytes(), name)
            .filter(|_| !name.is_empty())
            .filter(declares);
        let owners = starts
            .take(16)
            .filter_map(|at| code.root()?.named_descendant_for_byte_range(at, at + name.len())?.parent());
        owners
            .map(|owner| field(owner, &["value"]).unwrap_or(owner))
            .filter(|function| FUNCTIONS.contains(&function.kind()))
            .collect()
    }

    /// A write: the value is in whichever file the call, or the `with` around it, names.
    fn save_where_named(&mut self, part: usize, call: Node<'a>, as_login: bool) {
        let opened = ancestors(call)
            .filter(|above| above.kind() == "with_statement")
            .filter_map(|with| with.named_child(0));
        for node in opened.chain([call]).flat_map(descendants).take(200).collect::<Vec<_>>() {
            let text = self.text(part, node);
            match node.kind() {
                "string" if text.contains(['.', '/']) && !text.contains([' ', '\n']) => {
                    self.save_in_file(text, as_login)
                }
                "identifier" => {
                    let code = self.parts[part].code.text;
                    let value = code
                        .split_once(&format!("{text} = "))
                        .and_then(|(_, rest)| rest.lines().next())
                        .unwrap_or_default();
                    let path = value
                        .split(['"', '\''])
                        .skip(1)
                        .step_by(2)
                        .last()
                        .filter(|path| path.contains('.') && !path.contains([' ', ':']));
                    path.into_iter().for_each(|path| self.save_in_file(path, as_login));
                }
                _ => {}
            }
        }
    }
}
