//! One step of a trace in Python or JavaScript, whose trees have the same shapes.

use super::{Trace, names_one_variable};
use crate::checks::security::syntax::{Node, ancestors, descendants, named_children};

const FUNCTIONS: [&str; 6] = [
    "function_definition",
    "function_declaration",
    "function_expression",
    "arrow_function",
    "method_definition",
    "lambda",
];
const NAMES: [&str; 4] = [
    "identifier",
    "property_identifier",
    "shorthand_property_identifier",
    "shorthand_property_identifier_pattern",
];
const LOGIN_KEYS: [&str; 9] =
    ["headers", "auth", "cert", "verify", "authorization", "key_filename", "pkey", "privatekey", "cookies"];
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

fn field<'a>(node: Node<'a>, names: &[&str]) -> Option<Node<'a>> {
    names.iter().find_map(|name| node.child_by_field_name(name))
}

fn is_call(node: Node) -> bool {
    matches!(node.kind(), "call" | "call_expression" | "new_expression")
}

impl<'a> Trace<'a, '_> {
    pub(super) fn climb_expression(&mut self, part: usize, node: Node<'a>, as_login: bool) {
        let Some(parent) = node.parent() else { return };
        let is = |names: &[&str]| field(parent, names) == Some(node);
        match parent.kind() {
            "attribute" | "member_expression" if is(&["object"]) && self.is_collection => {
                let member =
                    field(parent, &["attribute", "property"]).map_or("", |member| self.text(part, member));
                let picks_one = matches!(member, "get" | "pop" | "setdefault")
                    || !parent.parent().is_some_and(is_call) && !matches!(member, "stdout" | "text");
                if !picks_one {
                    self.carry(part, parent, as_login);
                }
            }
            "subscript" | "subscript_expression" if is(&["value", "object"]) && self.is_collection => {
                if field(parent, &["subscript"]).is_some_and(|index| index.kind() == "slice") {
                    self.carry(part, parent, as_login);
                }
            }
            "keyword_argument" | "pair" => {
                let key = field(parent, &["name", "key"])
                    .map_or("", |key| self.text(part, key))
                    .trim_matches(['"', '\'']);
                // A child process is handed the environment; it is not sent anywhere.
                if (parent.kind() == "pair" || !is(&["name"]))
                    && !(key == "env" && self.starts_process(part, parent))
                {
                    self.carry(
                        part,
                        parent,
                        as_login || LOGIN_KEYS.contains(&key.to_ascii_lowercase().as_str()),
                    );
                }
            }
            "argument_list" | "arguments" => self.enter_call(part, parent, node, as_login),
            _ if is_call(parent) => self.visit_call(part, parent, as_login),
            "assignment"
            | "augmented_assignment"
            | "named_expression"
            | "variable_declarator"
            | "assignment_expression"
            | "augmented_assignment_expression"
            | "for_statement"
            | "for_in_statement"
            | "for_in_clause"
            | "default_parameter" => {
                if let Some(target) = field(parent, &["left", "name"]).filter(|_| is(&["right", "value"])) {
                    let declares = !parent.kind().ends_with("assignment_expression");
                    self.assign(part, target, declares, as_login);
                }
            }
            "as_pattern" => field(parent, &["alias"])
                .into_iter()
                .for_each(|alias| self.assign(part, alias, true, as_login)),
            "return_statement" | "yield" => self.return_from(part, parent, as_login),
            "comparison_operator"
            | "not_operator"
            | "unary_expression"
            | "if_clause"
            | "if_statement"
            | "while_statement"
            | "expression_statement"
            | "block"
            | "statement_block"
            | "module"
            | "program"
            | "parameters"
            | "formal_parameters"
            | "function_definition"
            | "function_declaration"
            | "import_from_statement"
            | "import_specifier" => {}
            _ => self.carry(part, parent, as_login),
        }
    }

    fn starts_process(&self, part: usize, option: Node) -> bool {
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
    fn visit_call(&mut self, part: usize, call: Node<'a>, as_login: bool) {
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

    fn enter_call(&mut self, part: usize, arguments: Node<'a>, argument: Node<'a>, as_login: bool) {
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

    /// Gives the value to each name that `target` binds.
    fn assign(&mut self, part: usize, mut target: Node<'a>, declares: bool, as_login: bool) {
        if self.is_collection && (target.kind() == "object_pattern" || self.is_guarded(part, target)) {
            return;
        }
        let mut is_local = declares;
        while let Some(inner) =
            field(target, &["value", "object"]).filter(|_| target.kind().starts_with("subscript"))
        {
            (target, is_local) = (inner, false);
        }
        // Settings that go into the environment, or into one key's variable, are no longer a whole.
        let named = self.text(part, target).to_ascii_lowercase();
        if self.is_collection
            && ["os.environ", "process.env", "key", "token", "url"].iter().any(|end| named.ends_with(end))
            && !named.contains(',')
        {
            return;
        }
        if named == "module.exports" {
            let module = self.parts[part].file_name.split('.').next().unwrap_or_default();
            return self.save_in_file(module, as_login);
        }
        if let Some(member) = field(target, &["attribute", "property"]) {
            return self.name_holds(part, member, None, true, as_login);
        }
        for name in descendants(target).filter(|name| NAMES.contains(&name.kind())).take(16) {
            let word = self.text(part, name);
            let scope = ancestors(name).filter(|above| FUNCTIONS.contains(&above.kind())).find(|function| {
                let body = self.text(part, *function);
                let is_declared = is_local
                    || [" =", ":", "="].iter().any(|mark| body.contains(&format!(" {word}{mark}")))
                        && function.kind() == "function_definition";
                is_declared && !body.contains(&format!("global {word}"))
            });
            self.name_holds(part, name, scope, false, as_login);
        }
    }

    /// Whether the code runs only for one named variable, as a hand-written `.env` reader does.
    fn is_guarded(&self, part: usize, node: Node) -> bool {
        let conditions = ancestors(node)
            .filter(|above| above.kind() == "if_statement")
            .filter_map(|test| field(test, &["condition"]));
        let picks_one = |literal: &str| {
            names_one_variable(literal)
                || (literal.len() > 4 && literal.trim_end_matches(['"', '\'', '`']).ends_with('='))
        };
        conditions
            .flat_map(descendants)
            .any(|literal| literal.kind().ends_with("string") && picks_one(self.text(part, literal)))
    }

    fn name_holds(
        &mut self,
        part: usize,
        name: Node<'a>,
        scope: Option<Node>,
        is_member: bool,
        as_login: bool,
    ) {
        let word = self.text(part, name);
        let parts = if scope.is_some() { vec![part] } else { self.linked_parts(part) };
        for other in parts {
            let range = scope.map_or(0..self.parts[other].code.text.len(), |function| function.byte_range());
            for found in self.occurrences(other, word, range) {
                let as_member = found
                    .parent()
                    .is_some_and(|owner| field(owner, &["attribute", "property"]) == Some(found));
                let as_key = found.kind() == "property_identifier" && !as_member;
                if NAMES.contains(&found.kind())
                    && found != name
                    && !as_key
                    && (is_member || other != part || !as_member)
                {
                    self.hop(other, found, as_login || word.to_ascii_lowercase().ends_with("headers"));
                }
            }
        }
    }

    fn return_from(&mut self, part: usize, statement: Node<'a>, as_login: bool) {
        if self.is_collection && self.is_guarded(part, statement) {
            return;
        }
        let Some(function) = ancestors(statement).find(|above| FUNCTIONS.contains(&above.kind())) else {
            return;
        };
        match field(function, &["name"]) {
            Some(name) => self.name_holds(part, name, None, true, as_login),
            None => self.carry(part, function, as_login),
        }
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
