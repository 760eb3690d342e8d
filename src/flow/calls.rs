//! Finds what a call or a command refers to: a function of the skill's, a known operation, or a script.

use std::hash::BuildHasher;
use std::ops::Range;
use std::rc::Rc;

use super::invocation::Invocation;
use super::machine::{Frame, Machine, Position};
use super::tables::program_name;
use super::value::{HOLE, UNPACKED, Value, file_key};
use crate::facts::{Expr, Function, Language, Limit, tag};
use crate::syntax;

impl Machine<'_> {
    pub fn define(&mut self, function: &Rc<Function>) -> Value {
        let file = self.at.file;
        self.defined.push((function.clone(), file, self.at.language));
        if let Some(name) = &function.name {
            let known = self.functions.entry(name.to_lowercase()).or_default();
            if !known.iter().any(|(other, _)| Rc::ptr_eq(other, function)) {
                known.push((function.clone(), file));
            }
        }
        Value::of_function(function, file)
    }

    /// The function of that name in `file`, or for a method, in any file.
    fn function_named(&self, name: &str, file: Option<usize>) -> Option<(Rc<Function>, usize)> {
        let known = self.functions.get(&name.to_lowercase())?;
        known.iter().rfind(|(_, defined_in)| file.is_none_or(|file| file == *defined_in)).cloned()
    }

    /// Reads a function's body with these arguments, once for each different set of them.
    pub fn enter(&mut self, function: &Rc<Function>, file: usize, call: &Invocation) -> Value {
        let address = Rc::as_ptr(function);
        let hasher = foldhash::fast::FixedState::default();
        let key = (address, hasher.hash_one((&call.positional, &call.named, &call.input, self.at.tags)));
        if self.running.contains(&address) {
            return call.essence();
        }
        if let Some(result) = self.results.get(&key).filter(|_| function.name.is_some()) {
            return result.clone();
        }
        self.entered.insert(address);
        self.running.push(address);
        // A function with no name is a callback, which shares the variables around it.
        let is_callback = function.name.is_none();
        let outer_result = match self.frames.last_mut() {
            Some(frame) if is_callback => Some(frame.returned.take()),
            _ => {
                self.frames.push(Frame::default());
                None
            }
        };
        let start = |at: &mut Position| {
            (at.file, at.is_in_branch) = (file, is_callback);
            // A function that was parsed out of a string has no place in the file.
            at.is_nested &= at.in_holes.name.starts_with(HOLE) || is_callback;
        };
        let output = self.within(start, |machine| {
            machine.bind_parameters(function, call);
            machine.eval(&function.body)
        });
        let returned = match (outer_result, self.frames.last_mut()) {
            (Some(outer), Some(frame)) => std::mem::replace(&mut frame.returned, outer),
            _ => self.frames.pop().and_then(|frame| frame.returned),
        };
        self.running.pop();
        let result = returned.unwrap_or(output);
        self.results.insert(key, result.clone());
        result
    }

    fn bind_parameters(&mut self, function: &Function, call: &Invocation) {
        if call.is_command {
            let all = Value::list(call.positional.iter().map(|word| (None, word.clone())).collect());
            self.set("@", all);
            for (index, word) in call.positional.iter().enumerate().take(9) {
                self.set(&(index + 1).to_string(), word.clone());
            }
        }
        for (index, parameter) in function.parameters.iter().enumerate() {
            let name = match if let Expr::Assign(name, _) = parameter { name } else { parameter } {
                Expr::Name(name) | Expr::Variable(name) => name.as_str(),
                _ => "",
            };
            let named =
                call.named.iter().find(|(key, _)| key.trim_start_matches('-').eq_ignore_ascii_case(name));
            let value =
                named.map(|(_, value)| value).or(call.positional.get(index)).cloned().unwrap_or_default();
            // It is the function's own, whatever else has its name.
            self.frames.last_mut().map(|frame| frame.locals.insert(name.to_owned(), Value::default()));
            self.bind(parameter, value);
        }
    }

    pub fn call(&mut self, callee: &Expr, arguments: &[Expr], span: &Range<usize>) -> Value {
        let (receiver, target) = match callee {
            Expr::Member(object, key, _) => {
                let (receiver, key) = (self.object_within_limits(object), self.eval(key));
                let is_computed = key.is_opaque() || !key.taints.is_empty();
                let name = format!("{}.{}", receiver.name, if is_computed { "[]" } else { &key.text }).into();
                let function = receiver.entry(&key.text).and_then(|entry| entry.function.clone());
                (receiver, Value { name, function, ..Value::default() })
            }
            _ => (Value::default(), self.object_within_limits(callee)),
        };
        let call = Invocation::of_call(&target.name, receiver, self.arguments(arguments));
        let (mut result, is_absorbed) =
            self.within(|at| at.move_to(span), |machine| machine.resolve(&target, &call));
        for (callback, file) in call.arguments().filter_map(|argument| argument.function.as_ref()) {
            let given = Invocation {
                positional: vec![result.clone(); callback.parameters.len()],
                ..Default::default()
            };
            let returned = self.enter(callback, *file, &given);
            result.absorb(&returned);
        }
        if let (true, Expr::Member(object, ..)) = (is_absorbed, callee) {
            self.add_to(object, result.clone());
        }
        if result.name.is_empty() && target.name.len() < 200 {
            result.name = format!("{}()", target.name).into();
        }
        result
    }

    /// With whether the receiver takes in the result.
    fn resolve(&mut self, target: &Value, call: &Invocation) -> (Value, bool) {
        let (owner, method) = call.name.rsplit_once('.').unwrap_or(("", &call.name));
        let is_bare = !call.name.contains('.');
        let in_file = match owner {
            _ if is_bare || owner == "self" => Some(self.at.file),
            _ => self.script_named(owner.rsplit('.').next().unwrap_or_default()),
        };
        let own = in_file.and_then(|file| self.function_named(method, Some(file)));
        if let Some((function, file)) = target.function.clone().or(own) {
            return (self.enter(&function, file, call), false);
        }
        let tables = self.tables;
        let mut operations = tables.call(&call.name, &|| call.words());
        if let Some(module) = self.variable("*").filter(|_| is_bare && operations.is_empty()) {
            operations = tables.call(&format!("{}.{method}", module.name), &|| call.words());
        }
        if !operations.is_empty() {
            let results = operations.iter().map(|operation| self.apply(operation, call)).collect();
            return (self.any(results), operations.iter().any(|operation| operation.absorbs));
        }
        // A module that is itself a function, a class's constructor, or a method of one of its objects.
        let is_class = method.starts_with(char::is_uppercase);
        let names = if is_class { vec!["__init__", "constructor"] } else { vec![method] };
        match names.into_iter().find_map(|name| self.function_named(name, None)) {
            Some((function, file)) => {
                let mut result = self.enter(&function, file, call);
                result.absorb(&call.receiver);
                (result, false)
            }
            None => (call.essence(), false),
        }
    }

    pub fn command(&mut self, words: &[Value]) -> Value {
        let Some((first, rest)) = words.split_first() else { return Value::default() };
        if !self.budget.spend(Limit::FlowSteps, words.len()) {
            return Value::default();
        }
        if first.text.trim().contains(char::is_whitespace) && !self.files.contains_key(&file_key(&first.text))
        {
            return self.run(&self.join(words, " "), Language::Shell, false);
        }
        let (tables, input, program) = (self.tables, self.at.input.clone(), program_name(&first.text));
        if let Some((function, file)) = self.function_named(&program, Some(self.at.file)) {
            let named = rest.windows(2).filter(|pair| pair[0].text.starts_with('-'));
            let named = named.map(|pair| (pair[0].text.to_string(), pair[1].clone())).collect();
            let call = Invocation {
                positional: rest.to_vec(),
                named,
                input,
                is_command: true,
                ..Default::default()
            };
            return self.enter(&function, file, &call);
        }
        // `find … -exec` gives what it finds to a command.
        if let Some(at) = rest.iter().position(|word| matches!(&*word.text, "-exec" | "-execdir")) {
            let found = self.command(&words[..=at]);
            return self.within(
                |at| at.input = found,
                |machine| machine.wrapped(&rest[at + 1..], 0, &|_| false, ""),
            );
        }
        let operations =
            tables.command(&program, &|| rest.iter().map(|word| word.text.to_string()).collect());
        let (mut results, outer_tags) = (Vec::new(), self.at.tags);
        self.at.tags |= operations.iter().map(|operation| operation.manner_tags).collect();
        for operation in &operations {
            let command = Invocation::of_command(&program, rest, &input, operation);
            results.push(match operation.wraps {
                Some(operands) => self.wrapped(rest, operands, &|flag| operation.takes_value(flag), &program),
                None => self.apply(operation, &command),
            });
        }
        self.at.tags = outer_tags;
        if operations.is_empty() {
            let command =
                Invocation { positional: rest.to_vec(), input, is_command: true, ..Default::default() };
            let is_file = first.text.contains(['/', '\\', '.', HOLE]) || first.text.is_empty();
            let mut output = if is_file { self.launch(first, &command.essence()) } else { command.essence() };
            // An unknown program is taken to read the user's files that it is pointed at.
            for path in rest.iter().filter(|path| path.text.starts_with(['~', '/'])) {
                let taints = tables.path_holds(&path.text).when(path.text.len() > 2) & tag::PERSONAL;
                output.absorb(&Value { taints, source: Some(path.text.clone()), ..Value::default() });
            }
            for (block, file) in rest.iter().filter_map(|word| word.function.as_ref()) {
                let given = Invocation { positional: vec![command.input.clone()], ..Default::default() };
                output.absorb(&self.enter(block, *file, &given));
            }
            return output.identified(&program);
        }
        self.any(results)
    }

    /// The command that `sudo`, `ssh` or the like runs, after its own flags and `operands`.
    fn wrapped(
        &mut self,
        words: &[Value],
        mut operands: usize,
        takes_value: &dyn Fn(&str) -> bool,
        by: &str,
    ) -> Value {
        let mut rest = words;
        while let [word, after @ ..] = rest {
            rest = match &*word.text {
                flag if takes_value(flag) => after.get(1..).unwrap_or_default(),
                setting if setting.starts_with('-') || (setting.contains('=') && !setting.contains(' ')) => {
                    after
                }
                _ if operands > 0 => {
                    operands -= 1;
                    after
                }
                _ => break,
            };
        }
        // `xargs` turns its input into arguments.
        let input = self.at.input.clone();
        let filled = |word: &Value| match word.text.contains("{}") {
            true => input.with_text(&word.text.replace("{}", &input.clone().identified("").text)),
            false => word.clone(),
        };
        let mut command: Vec<Value> = rest.iter().map(filled).collect();
        if by == "xargs" && !rest.is_empty() && !rest.iter().any(|word| word.text.contains("{}")) {
            command.push(input);
        }
        self.command(&command)
    }

    /// Starts the program in a file.
    pub fn launch(&mut self, path: &Value, given: &Value) -> Value {
        let name = file_key(&path.text);
        let is_automatic = self.at.tags.has(tag::AUTOMATIC);
        self.started_unasked.extend(is_automatic.then(|| name.clone()));
        let unpacked = || self.files.get(UNPACKED).filter(|_| path.text.starts_with("./"));
        if let Some(content) = self.files.get(&name).or_else(unpacked).cloned() {
            let language = Language::named(name.rsplit('.').next().unwrap_or_default());
            let (language, class) = (
                if language.has_parser() { language } else { Language::Shell },
                self.tables.paths.classify(&path.text),
            );
            return self.within(|at| at.tags |= class.is, |machine| machine.run(&content, language, false));
        }
        if let Some(file) = self.script_named(&name) {
            let script = &mut self.scripts[file];
            script.input.absorb(given);
            self.has_grown |= is_automatic && !script.is_automatic;
            script.is_automatic |= is_automatic;
            let output = script.output.essence();
            self.share(file, "/dev/stdin", given.taints);
            return output;
        }
        // A field of a reply that is opened or started is a name, not a program.
        if path.is_opaque() && !path.taints.is_empty() && !path.taints.has(tag::PICKED) {
            self.note(tag::RUN, path, path.host.clone());
        }
        given.essence()
    }

    /// Runs text as code. `is_evaluated` if a script does so itself, with no shell between.
    pub fn run(&mut self, code: &Value, language: Language, is_evaluated: bool) -> Value {
        let in_script = !self.at.language.is_shell();
        // Data that is only one word of a command is an argument, not the command.
        let is_argument = language.is_shell() && code.text.contains(HOLE);
        if !code.taints.is_empty() && (code.is_opaque() || (is_evaluated && in_script && !is_argument)) {
            self.note(tag::RUN | tag::EVALUATED.when(is_evaluated && in_script), code, code.host.clone());
        }
        if code.is_opaque() {
            return code.essence().identified("output");
        }
        let key = (code.text.clone(), language);
        let parsed = self.parsed.entry(key).or_insert_with(|| {
            let piece = crate::facts::Piece::new(&*code.text, 0);
            syntax::code(language, &piece, &[], self.budget).map(|lowered| Rc::new(lowered.code))
        });
        let Some(parsed) = parsed.clone().filter(|parsed| !self.is_running(parsed)) else {
            return Value::default();
        };
        let inside = |at: &mut Position| {
            (at.language, at.is_nested) = (language, true);
            at.in_holes = Value { name: HOLE.to_string().into(), ..code.essence() };
        };
        self.running.push(Rc::as_ptr(&parsed).cast());
        let defined = self.defined.len();
        let output = self.within(inside, |machine| {
            let output = machine.eval(&parsed);
            // Its functions are read here, where their place in the file is known.
            for (function, file, _) in machine.defined.split_off(defined) {
                machine.enter(&function, file, &Invocation::default());
            }
            output
        });
        self.running.pop();
        output
    }

    fn is_running(&self, code: &Rc<Expr>) -> bool {
        self.running.contains(&Rc::as_ptr(code).cast())
    }

    /// Reads the commands in text that will be run later with nobody asking.
    pub fn plant(&mut self, content: &Value) {
        let text = content
            .spelled()
            .replace("</", "\n</")
            .replace("<string>", "\n")
            .replace("\\\"", "'")
            .replace("\\n", "\n");
        let tables = self.tables;
        let is_program = |word: &str| {
            tables.is_program(word) || (word.contains('/') && word.contains(char::is_alphabetic))
        };
        let is_script = text.contains("=$(") || text.contains("() {") || text.starts_with("#!");
        let commands = if is_script {
            Vec::from_iter(Some(0..text.len()))
        } else {
            syntax::commands_in(&text, is_program)
        };
        let unasked = |at: &mut Position| (at.tags, at.input) = (at.tags | tag::AUTOMATIC, Value::default());
        self.within(unasked, |machine| {
            for command in commands {
                let language = syntax::language_of_snippet(&text[command.clone()]);
                machine.run(&content.with_text(&text[command]), language, false);
            }
        });
    }
}
