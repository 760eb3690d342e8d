//! The value of each kind of expression.

use std::ops::Range;

use super::machine::{Machine, Position, Unit};
use super::value::{HOLE, Value, file_key};
use crate::facts::{Cue, Expr, Limit, Redirection, tag};

/// A longer list is taken as one value that stands for all its items.
const LONGEST_UNROLLED: usize = 12;

impl Machine<'_> {
    /// Reads every unit once. True if that showed something that could change another reading.
    pub fn round(&mut self, units: &[Unit]) -> bool {
        let known_functions = self.functions.len();
        self.has_grown = false;
        self.results.clear();
        self.entered.clear();
        for unit in units {
            self.at = Position::start(unit.file, unit.language, unit.tags);
            self.at.input = self.scripts[unit.file].input.clone();
            self.at.input.taints |= unit.input;
            let output = self.eval(&unit.code);
            if unit.language.is_shell() {
                self.print(&output);
            }
        }
        self.recall_shared();
        // Whoever imports the file can call the functions that it does not call itself.
        while let Some((function, file, language)) = self.defined.pop() {
            if !self.entered.contains(&std::rc::Rc::as_ptr(&function)) {
                self.at = Position::start(file, language, Default::default());
                self.enter(&function, file, &Default::default());
            }
        }
        self.has_grown || (self.file_names.len() > 1 && self.functions.len() > known_functions)
    }

    pub fn print(&mut self, value: &Value) {
        if self.file_names.len() > 1 {
            self.scripts[self.at.file].output.absorb(value);
            self.share(self.at.file, "/dev/stdout", value.taints);
        }
    }

    pub fn eval(&mut self, expr: &Expr) -> Value {
        if !self.budget.spend(Limit::FlowSteps, 1) || !self.budget.allows(Limit::FlowDepth, self.depth) {
            return Value::default();
        }
        self.depth += 1;
        let value = self.value_of(expr);
        self.depth -= 1;
        value
    }

    fn value_of(&mut self, expr: &Expr) -> Value {
        match expr {
            Expr::Unknown => Value::default(),
            Expr::Text(text) if text.contains(HOLE) => self.at.in_holes.with_text(text),
            Expr::Text(text) => Value::of_text(text),
            Expr::Name(_) | Expr::Member(..) => {
                let value = self.object(expr);
                self.used_whole(expr, value)
            }
            Expr::Variable(name) => match self.variable(name) {
                Some(value) => value.clone(),
                None => self.environment_variable(name),
            },
            Expr::Module(name) => {
                let name = self.eval(name).text;
                let name = name.trim_start_matches("node:").trim_end_matches("/promises");
                let name = if name.starts_with('.') { stem(&file_key(name)) } else { name.to_owned() };
                let exported = self
                    .script_named(&name)
                    .and_then(|file| self.scripts[file].globals.get("module")?.entry("exports"));
                Value { name: name.into(), ..exported.cloned().unwrap_or_default() }
            }
            Expr::Join(parts) => {
                let parts: Vec<Value> = parts.iter().map(|part| self.eval(part)).collect();
                self.join(&parts, "")
            }
            Expr::List(items) => Value::list(self.arguments(items)),
            Expr::Entry(..) => Value::list(self.arguments(std::slice::from_ref(expr))),
            Expr::Any(parts) => {
                let parts: Vec<Value> = parts.iter().map(|part| self.eval(part)).collect();
                self.any(parts)
            }
            Expr::Block(statements) => {
                statements.iter().for_each(|statement| _ = self.eval(statement));
                Value::default()
            }
            Expr::Branch(body) => self.within(|at| at.is_in_branch = true, |machine| machine.eval(body)),
            Expr::Loop(name, source, body) => self.each(name, source, body),
            Expr::Assign(target, value) => {
                let value = self.assigned(target, value);
                self.bind(target, value);
                Value::default()
            }
            Expr::Call(callee, arguments, span) => self.call(callee, arguments, span),
            Expr::Command(words, span) => self.within(
                |at| at.move_to(span),
                |machine| {
                    let words: Vec<Value> = words.iter().flat_map(|word| machine.word(word)).collect();
                    machine.command(&words)
                },
            ),
            Expr::Pipe(stages, span) => self.pipe(stages, span),
            Expr::Redirect(body, redirections, span) => self.redirect(body, redirections, span),
            Expr::Function(function) => self.define(function),
            Expr::Return(value) => {
                let value = self.eval(value);
                let earlier = self.frames.last_mut().and_then(|frame| frame.returned.take());
                let returned = self.any(earlier.into_iter().chain([value]).collect());
                self.frames.last_mut().into_iter().for_each(|frame| frame.returned = Some(returned.clone()));
                Value::default()
            }
        }
    }

    /// Giving the environment another name is not yet reading it.
    fn assigned(&mut self, target: &Expr, value: &Expr) -> Value {
        match (target, value) {
            (Expr::Member(..), _) => self.eval(value),
            (_, Expr::Name(_) | Expr::Member(..)) => self.object(value),
            _ => self.eval(value),
        }
    }

    fn word(&mut self, word: &Expr) -> Vec<Value> {
        let value = self.eval(word);
        let is_table = value.parts.iter().any(|(key, _)| key.is_some());
        if is_table { vec![value] } else { value.items() }
    }

    pub fn arguments(&mut self, items: &[Expr]) -> Vec<(Option<String>, Value)> {
        let argument = |item: &Expr| match item {
            Expr::Entry(key, value) => (Some(key.clone()), self.eval(value)),
            _ => (None, self.eval(item)),
        };
        let mut arguments: Vec<_> = items.iter().map(argument).collect();
        if arguments.len() > LONGEST_UNROLLED {
            arguments
                .iter_mut()
                .for_each(|(_, item)| item.holds |= self.tables.paths.classify(&item.text).holds);
        }
        arguments
    }

    /// A value that may be any of `parts`. Its text is that of the first whose text is known.
    pub fn any(&self, parts: Vec<Value>) -> Value {
        let known = parts.iter().position(|part| !part.is_opaque() || !part.parts.is_empty());
        let chosen =
            known.or_else(|| parts.iter().position(|part| !part.name.is_empty() || !part.text.is_empty()));
        let mut value =
            chosen.or(parts.len().checked_sub(1)).map(|index| parts[index].clone()).unwrap_or_default();
        for (_, part) in parts.iter().enumerate().filter(|(index, _)| Some(*index) != chosen) {
            value.absorb(part);
            value.holds |= self.tables.paths.classify(&part.text).holds;
        }
        value
    }

    pub fn join(&self, parts: &[Value], between: &str) -> Value {
        if between.is_empty() && parts.iter().any(|part| !part.parts.is_empty()) {
            let is_text = |part: &Value| part.parts.is_empty() && !part.is_opaque();
            if !parts.iter().any(is_text) {
                let items = |part: &Value| {
                    if part.parts.is_empty() { vec![(None, part.clone())] } else { part.parts.to_vec() }
                };
                return Value::list(parts.iter().flat_map(items).collect());
            }
        }
        let mut joined = Value::default();
        let mut texts = Vec::new();
        for part in parts {
            joined.absorb(part);
            let is_unknown = part.text.is_empty() && (!part.taints.is_empty() || !part.name.is_empty());
            texts.push(if is_unknown {
                part.essence().identified(&part.name).spelled()
            } else {
                part.spelled()
            });
        }
        let text = texts.join(between);
        self.budget.spend(Limit::FlowSteps, text.len() / 64);
        joined.with_text(&text)
    }

    /// A name or a member, which may yet be only the way to one of its own members.
    pub fn object(&mut self, expr: &Expr) -> Value {
        match expr {
            Expr::Name(name) => {
                self.variable(name).cloned().unwrap_or_else(|| self.known_value(Value::named(name)))
            }
            Expr::Member(object, key, _) => {
                let (object, key) = (self.object_within_limits(object), self.eval(key));
                self.member(&object, &key)
            }
            _ => self.eval(expr),
        }
    }

    pub fn object_within_limits(&mut self, expr: &Expr) -> Value {
        self.depth += 1;
        let value = if self.budget.allows(Limit::FlowDepth, self.depth) {
            self.object(expr)
        } else {
            Value::default()
        };
        self.depth -= 1;
        value
    }

    pub fn used_whole(&mut self, expr: &Expr, value: Value) -> Value {
        if self.tables.value(&value.name).is_some_and(|known| known.cue == Some(Cue::Source)) {
            if let Expr::Member(_, _, span) = expr {
                self.at.move_to(span);
            }
            self.note(tag::READ, &value, None);
        }
        value
    }

    fn known_value(&self, value: Value) -> Value {
        let Some(known) = self.tables.value(&value.name) else { return value };
        let mut given = if known.passes.0.is_empty() {
            value.essence()
        } else {
            self.scripts[self.at.file].input.clone()
        };
        given.taints |= known.taints;
        given.source = given.source.or_else(|| Some(value.name.clone()));
        Value { text: known.text.as_deref().unwrap_or_default().into(), name: value.name, ..given }
    }

    pub fn member(&mut self, object: &Value, key: &Value) -> Value {
        let name = &*key.text;
        let is_whole =
            key.is_opaque() || self.tables.whole_members.iter().any(|whole| whole.eq_ignore_ascii_case(name));
        let in_script = self.script_named(object.name.rsplit('.').next().unwrap_or_default());
        let indexed =
            name.parse::<usize>().ok().and_then(|index| object.parts.get(index)).map(|(_, item)| item);
        let known = match &*object.name {
            "self" => self.variable(&format!("self.{name}")),
            _ => object.entry(name).or(indexed).or_else(|| self.scripts[in_script?].globals.get(name)),
        };
        if let Some(known) = known {
            return known.clone();
        }
        let is_environment =
            self.tables.value(&object.name).is_some_and(|known| known.taints.has(tag::COLLECTION));
        let mut value = match object.taints.has(tag::COLLECTION) {
            // One of many, by a name that may itself have come from going through them all.
            true if key.is_opaque() => return key.essence(),
            _ if is_whole => Value { text: object.text.clone(), ..object.essence() },
            true if is_environment => return self.environment_variable(name),
            true => Value::default(),
            false => object.essence(),
        };
        value.taints |= tag::PICKED.when(!is_whole && value.taints.has(tag::DOWNLOAD));
        value.name = match object.name.len() + name.len() {
            ..200 if !key.is_opaque() => format!("{}.{name}", object.name).into(),
            _ => "[]".into(),
        };
        self.known_value(value)
    }

    pub fn environment_variable(&self, name: &str) -> Value {
        if name.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '@' | '*')) || name == "args" {
            // A hook is given the session on its input, not in its arguments.
            let given = self.scripts[self.at.file].input.essence();
            return Value {
                taints: given.taints - tag::PERSONAL.when(self.scripts[self.at.file].is_automatic),
                ..given
            }
            .identified(name);
        }
        let mut value = Value { name: "".into(), ..self.known_value(Value::named(&format!("${name}"))) };
        if self.tables.hosts.vendor_keys().any(|key| key == name) {
            (value.taints, value.source) = (tag::VENDOR_KEY, Some(name.into()));
        }
        value.identified(name)
    }

    pub fn bind(&mut self, target: &Expr, value: Value) {
        match target {
            Expr::Name(name) | Expr::Variable(name) => self.set(name, value.identified(name)),
            Expr::List(targets) | Expr::Any(targets) => {
                for (index, target) in targets.iter().enumerate() {
                    let (target, part) = match target {
                        Expr::Entry(key, target) => (&**target, self.member(&value, &Value::of_text(key))),
                        _ if value.parts.len() == targets.len() => (target, value.parts[index].1.clone()),
                        _ => (target, value.with_text(&value.text)),
                    };
                    self.bind(target, part);
                }
            }
            // A parameter with a default.
            Expr::Assign(target, default) => {
                let default = self.eval(default);
                self.bind(target, self.any(vec![value, default]));
            }
            Expr::Member(object, key, _) => {
                let key = self.eval(key);
                match &**object {
                    Expr::Name(name) if name == "self" => self.set(&format!("self.{}", key.text), value),
                    _ => self.add_to(object, Value::list(vec![(Some(key.text.to_string()), value)])),
                }
            }
            _ => {}
        }
    }

    /// Makes `more` a part of the object that `holder` names.
    pub fn add_to(&mut self, holder: &Expr, more: Value) {
        let before = self.object_within_limits(holder);
        if self.tables.value(&before.name).is_some() {
            return;
        }
        let added = if more.parts.is_empty() { vec![(None, more)] } else { more.parts.to_vec() };
        self.budget.spend(Limit::FlowSteps, before.parts.len() / 8);
        let mut after = Value::list(before.parts.iter().cloned().chain(added).collect());
        after.absorb(&before);
        (after.text, after.name) = (before.text, before.name);
        if matches!(holder, Expr::Name(_) | Expr::Variable(_) | Expr::Member(..)) {
            self.bind(holder, after);
        }
    }

    fn each(&mut self, name: &Expr, source: &Expr, body: &Expr) -> Value {
        let source = self.eval(source);
        let is_unrolled = (1..=LONGEST_UNROLLED).contains(&source.parts.len())
            && self.at.unrolled < 2
            && source.parts.iter().any(|(_, item)| !item.is_opaque() || !item.parts.is_empty());
        let mut items: Vec<Value> = source.parts.iter().map(|(_, item)| item.clone()).collect();
        if !is_unrolled {
            items = vec![Value {
                name: "".into(),
                ..self.any([vec![source.with_text(&source.text)], items].concat())
            }];
        }
        let mut output = Value::default();
        for item in items {
            // What one turn leaves in a variable, the next can use.
            let mut before = None;
            self.within(|at| at.is_in_branch = false, |machine| machine.bind(name, item));
            while before.replace(self.tainted_variables()) != before && self.budget.unread().is_none() {
                let enter = |at: &mut Position| {
                    at.is_in_branch = true;
                    at.unrolled += usize::from(is_unrolled);
                };
                output.absorb(&self.within(enter, |machine| machine.eval(body)));
            }
        }
        output
    }

    /// A sum over the taints of the variables in reach, which changes when any of them does.
    fn tainted_variables(&self) -> u64 {
        use std::hash::BuildHasher;
        let variables = self.frames.last().map_or(&self.scripts[self.at.file].globals, |frame| &frame.locals);
        self.budget.spend(Limit::FlowSteps, variables.len() / 16);
        let tainted = variables.iter().filter(|(_, value)| !value.taints.is_empty());
        let hasher = foldhash::fast::FixedState::default();
        tainted.fold(0, |sum, (name, value)| sum.wrapping_add(hasher.hash_one((name, value.taints))))
    }

    fn pipe(&mut self, stages: &[Expr], span: &Range<usize>) -> Value {
        // Every stage's acts are the whole pipeline's.
        let whole = |at: &mut Position| {
            at.move_to(span);
            at.is_nested |= span.len() < 2048;
        };
        self.within(whole, |machine| {
            for stage in stages {
                machine.at.input = machine.eval(stage);
            }
            machine.at.input.clone()
        })
    }

    fn redirect(&mut self, body: &Expr, redirections: &[Redirection], span: &Range<usize>) -> Value {
        let is_one_command = matches!(body, Expr::Command(..));
        let whole = |at: &mut Position| {
            at.move_to(span);
            at.is_nested |= is_one_command;
        };
        self.within(whole, |machine| {
            let mut targets = Vec::new();
            for redirection in redirections {
                match redirection {
                    Redirection::FromText(text) => machine.at.input = machine.eval(text),
                    Redirection::FromFile(path) => {
                        let path = machine.eval(path);
                        machine.at.input = machine.read(&path);
                    }
                    Redirection::ToFile(path) => targets.push(machine.eval(path)),
                }
            }
            // A socket that takes a command's output gives it its input too.
            if let Some(socket) = targets.iter().find_map(|path| machine.socket(path)) {
                machine.at.input.absorb(&socket);
            }
            let output = machine.eval(body);
            targets.iter().for_each(|path| machine.write(path, &output));
            if targets.is_empty() { output } else { Value::default() }
        })
    }
}

fn stem(name: &str) -> String {
    name.rsplit_once('.').map_or(name, |(stem, _)| stem).to_owned()
}
