//! One step of a trace in Python or JavaScript, whose trees have the same shapes.

use super::{Trace, names_one_variable};
use crate::checks::security::syntax::{Node, ancestors, descendants};

pub(super) const FUNCTIONS: [&str; 6] = [
    "function_definition",
    "function_declaration",
    "function_expression",
    "arrow_function",
    "method_definition",
    "lambda",
];
pub(super) const NAMES: [&str; 4] = [
    "identifier",
    "property_identifier",
    "shorthand_property_identifier",
    "shorthand_property_identifier_pattern",
];
const LOGIN_KEYS: [&str; 9] =
    ["headers", "auth", "cert", "verify", "authorization", "key_filename", "pkey", "privatekey", "cookies"];
pub(super) fn field<'a>(node: Node<'a>, names: &[&str]) -> Option<Node<'a>> {
    names.iter().find_map(|name| node.child_by_field_name(name))
}

pub(super) fn is_call(node: Node) -> bool {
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

    /// Gives the value to each name that `target` binds.
    pub(super) fn assign(&mut self, part: usize, mut target: Node<'a>, declares: bool, as_login: bool) {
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
}
