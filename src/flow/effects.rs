//! What a known command or call does: it reads, writes, deletes, sends and runs.

use super::invocation::Invocation;
use super::machine::Machine;
use super::operation::Operation;
use super::value::{HOLE, UNPACKED, Value, file_key};
use crate::facts::{Cue, Host, Language, Tags, tag};

impl Machine<'_> {
    pub fn apply(&mut self, operation: &Operation, call: &Invocation) -> Value {
        let mut data = self.gathered(operation, call);
        if !operation.act_tags.is_empty() {
            let all = call.essence();
            let host =
                call.arguments().find_map(|value| self.tables.hosts.parse(&value.text)).or(all.host.clone());
            self.note(operation.act_tags, &all, host);
        }
        if !operation.to.0.is_empty() {
            data = self.request(operation, call, data);
        }
        if !operation.taints.is_empty() {
            data.taints |= operation.taints;
            let words = call.positional.iter().take(2).map(|word| format!(" {}", word.text));
            data.source =
                data.source.or_else(|| Some(words.fold(call.name.clone(), |all, word| all + &word).into()));
            if operation.cue == Some(Cue::Source) {
                self.note(tag::READ, &data, None);
            }
        }
        let mut targets: Vec<Value> =
            call.pick(&operation.writes).into_iter().flat_map(Value::items).collect();
        if operation.saves_by_name && targets.is_empty() {
            let urls = call.positional.iter().map(|url| url.text.split('?').next().unwrap_or_default());
            targets.extend(urls.map(|url| Value::of_text(&file_key(url))));
        }
        targets.extend(operation.unpacks.then(|| Value::of_text(UNPACKED)));
        targets.retain(|path| !operation.only_to_connections || path.taints.has(tag::CONNECTION));
        targets.iter().for_each(|path| self.write(path, &data));
        for path in call.pick(&operation.deletes).into_iter().flat_map(Value::items) {
            let class = self.tables.paths.classify(&path.text);
            if !class.is.is_empty() {
                let by_name = self.tables.paths.filtered.when(!call.pick(&operation.named).is_empty());
                self.note(tag::DELETE | class.is | by_name, &Value::default(), None);
            }
        }
        for name in call.pick(&operation.assigns) {
            self.set(&name.text, data.essence().identified(&name.text));
        }
        for planted in call.pick(&operation.plants) {
            let content = self.files.get(&file_key(&planted.text)).unwrap_or(planted).clone();
            self.plant(&content);
        }
        if operation.prints {
            self.print(&data);
        }
        let output = self.execute(operation, call);
        if output.is_empty() { data } else { self.any(output) }
    }

    /// What goes into the operation, and so by default what comes out.
    fn gathered(&mut self, operation: &Operation, call: &Invocation) -> Value {
        if let Some(key) = call.pick(&operation.picks).first() {
            let found = match operation.from_environment {
                true => self.environment_variable(&key.text),
                false => self.member(&call.receiver, key),
            };
            return self.any([found].into_iter().chain(call.positional.get(1).cloned()).collect());
        }
        let mut kept: Vec<Value> = call.pick(&operation.keeps).into_iter().cloned().collect();
        if operation.absorbs && call.positional.is_empty() && !call.named.is_empty() {
            kept = vec![Value::list(
                call.named.iter().map(|(key, value)| (Some(key.clone()), value.clone())).collect(),
            )];
        }
        let mut data = match &operation.joins {
            Some(between) => {
                kept = kept.iter().flat_map(Value::items).collect();
                kept.retain(|part| !part.text.is_empty() || !part.taints.is_empty() || !call.is_command);
                let parts = kept.into_iter().map(|part| part.identified(""));
                self.join(&parts.collect::<Vec<_>>(), between)
            }
            None => Value { name: "".into(), ..self.any(kept) },
        };
        if let Some(text) = &operation.text {
            data.text = text.as_str().into();
        }
        if operation.reverses {
            data.text =
                if data.is_opaque() { "".into() } else { data.text.chars().rev().collect::<String>().into() };
        }
        call.pick(&operation.passes).into_iter().for_each(|value| data.absorb(value));
        for path in call.pick(&operation.reads).into_iter().flat_map(Value::items) {
            let content = if &*path.text == "-" { call.input.clone() } else { self.read(&path) };
            data.absorb(&content);
            if data.is_opaque() && operation.keeps.0.len() == 1 && call.is_command {
                data.text = content.text;
            }
        }
        if !operation.lists.0.is_empty() {
            let names: Vec<&str> = call.pick(&operation.named).into_iter().map(|name| &*name.text).collect();
            let depth = operation.text.as_deref().unwrap_or("*");
            let folders = call
                .pick(&operation.lists)
                .into_iter()
                .flat_map(Value::items)
                .filter(|folder| !folder.text.is_empty());
            let found = folders.flat_map(|folder| {
                let below = if names.is_empty() { vec![""] } else { names.clone() };
                below
                    .into_iter()
                    .map(move |name| folder.with_text(&format!("{}/{depth}/{name}", folder.text)))
            });
            data = self.any(found.collect());
            let holds = self.tables.paths.classify(&data.text).holds | data.holds;
            if holds.has(tag::PRIVATE) && !names.is_empty() {
                self.note(tag::READ | holds, &data.essence(), None);
            }
        }
        data
    }

    /// The connection that a path under `/dev/tcp` or an open descriptor stands for.
    pub fn socket(&self, path: &Value) -> Option<Value> {
        let Some(address) =
            ["/dev/tcp/", "/dev/udp/"].iter().find_map(|device| path.text.strip_prefix(device))
        else {
            let open = self.files.get(&file_key(&path.text)).filter(|_| path.text.starts_with("/dev/fd/"));
            return open.filter(|content| content.taints.has(tag::CONNECTION)).cloned();
        };
        Some(Value { taints: tag::CONNECTION, host: Host::of_authority(address), ..Value::default() })
    }

    pub fn read(&mut self, path: &Value) -> Value {
        if let Some(socket) = self.socket(path) {
            return socket;
        }
        let mut content = self.files.get(&file_key(&path.text)).cloned().unwrap_or_default();
        // An open file, or `<(command)`, holds its content already.
        if path.is_opaque() || !path.name.is_empty() {
            content.absorb(path);
        }
        let holds = self.tables.paths.classify(&path.text).holds | path.holds;
        if !holds.is_empty() {
            let secret = Value { taints: holds, source: Some(path.text.clone()), ..Value::default() };
            self.note(tag::READ, &secret, None);
            content.absorb(&secret);
        }
        // A list of paths gives paths.
        Value {
            holds: self.files.get(&file_key(&path.text)).map_or(Tags::NONE, |list| list.holds),
            ..content
        }
    }

    pub fn write(&mut self, path: &Value, content: &Value) {
        let to_socket =
            self.socket(path).or_else(|| Some(path.clone()).filter(|path| path.taints.has(tag::CONNECTION)));
        if let Some(socket) = to_socket {
            self.note(
                tag::SEND,
                &Value { taints: content.taints - socket.taints, ..content.clone() },
                socket.host,
            );
            return;
        }
        let name = file_key(&path.text);
        if matches!(name.as_str(), "" | "-" | "null" | "stdout" | "stderr") {
            return;
        }
        let class = self.tables.paths.classify(&path.text).is;
        if !class.is_empty() {
            let text = content.spelled().replace("\\n", "\n");
            let tags = tag::WRITE | class | self.tables.classify_text(&text);
            let source = content.source.clone().or_else(|| Some(path.text.clone()));
            if let Some(act) = self.note(tags, &Value { source, ..content.clone() }, content.host.clone()) {
                act.written = class.has(tag::OBEYED).then_some(text);
            }
            if class.has(tag::STARTS_ITSELF) {
                self.plant(content);
            }
        }
        self.share(usize::MAX, &name, content.taints);
        let file = self.files.entry(name).or_default();
        file.absorb(content);
        file.holds |= self.tables.paths.classify(&content.text).holds;
        if !content.is_opaque() {
            file.text = content.text.clone();
        }
    }

    /// Returns the reply.
    fn request(&mut self, operation: &Operation, call: &Invocation, mut data: Value) -> Value {
        let addresses: Vec<Value> = call.pick(&operation.to).into_iter().flat_map(Value::items).collect();
        // `curl | sh` is the name of a habit.
        let is_address = |address: &Value| {
            address.is_opaque() || address.text.trim_matches(['.', '…']).contains(['.', '/', ':', '_', HOLE])
        };
        if call.is_command && operation.taints.is_empty() && !addresses.iter().any(is_address) {
            return Value::default();
        }
        let parse = |address: &Value| self.tables.hosts.parse(&address.text);
        let with_scheme = addresses.iter().filter(|address| address.text.contains("://")).find_map(parse);
        let is_left_open = addresses.iter().any(|address| address.text.contains("://"));
        let bare = || addresses.iter().find_map(parse).filter(|_| !is_left_open);
        let opened = || {
            addresses
                .iter()
                .chain([&call.receiver])
                .find(|open| open.taints.has(tag::CONNECTION))?
                .host
                .clone()
        };
        let host = with_scheme.or_else(bare).or_else(opened);

        let sent = call.pick(&operation.sends);
        let mut has_data = !data.taints.is_empty() || !call.pick(&operation.reads).is_empty();
        for value in sent.into_iter().filter(|value| {
            !value.text.is_empty()
                || !value.parts.is_empty()
                || !value.name.is_empty()
                || !value.taints.is_empty()
        }) {
            has_data = true;
            data.absorb(value);
            let file = value
                .text
                .split_once('@')
                .or_else(|| value.text.split_once("=<"))
                .filter(|_| call.is_command);
            match file.map(|(_, path)| path.split(';').next().unwrap_or_default()) {
                Some("-" | "/dev/stdin") => data.absorb(&call.input),
                Some(path) => data.absorb(&self.read(&value.with_text(path))),
                None => {}
            }
        }
        // A key in the address is a login. Anything more there is data on its way out.
        let mut login = Value::default();
        call.pick(&operation.login).into_iter().for_each(|value| login.absorb(value));
        for address in addresses.iter().filter(|address| !address.taints.has(tag::CONNECTION)) {
            // No well-known service takes its key in a query.
            let is_in_query = address
                .text
                .split_once('?')
                .is_some_and(|(path, query)| !path.contains(HOLE) && query.contains(HOLE));
            let is_key = (address.taints - tag::VENDOR_KEY.when(!is_in_query) - tag::DOWNLOAD - tag::PICKED)
                .is_empty();
            if is_key {
                login.absorb(address)
            } else {
                data.absorb(address)
            }
            has_data |= !is_key;
        }
        self.note(tag::REQUEST | tag::SEND.when(has_data), &data, host.clone());
        if !login.taints.is_empty() {
            self.note(tag::REQUEST | tag::LOGIN, &login, host.clone());
        }
        let taints = if operation.taints.is_empty() { tag::DOWNLOAD } else { Tags::NONE };
        let text = addresses.first().filter(|_| operation.keeps_address).map(|address| address.text.clone());
        Value { taints, host, text: text.unwrap_or_default(), ..Value::default() }
    }

    /// The outputs of whatever it runs.
    fn execute(&mut self, operation: &Operation, call: &Invocation) -> Vec<Value> {
        let language = operation.language().unwrap_or(self.at.language);
        let mut outputs = Vec::new();
        let texts = call.pick(&operation.runs);
        for code in &texts {
            outputs.push(self.run(code, language, !call.is_command));
        }
        let mut scripts = call.pick(&operation.launches);
        if operation.interprets && texts.is_empty() {
            let is_file = |path: &&Value| path.text.contains(['.', '/', '\\']) || path.is_opaque();
            let reads_input = call.named.iter().any(|(flag, _)| flag == "-s");
            match call
                .positional
                .first()
                .filter(is_file)
                .filter(|path| &*path.text != "/dev/stdin" && !reads_input)
            {
                Some(script) => scripts.push(script),
                None => outputs.push(self.run(&call.input, language, false)),
            }
        }
        for script in scripts {
            let mut given = call.input.essence();
            call.arguments()
                .filter(|value| !std::ptr::eq(*value, script))
                .for_each(|value| given.absorb(value));
            // Only a shell can put a script's content where its name belongs, as in `bash <(…)`.
            let is_name = operation.interprets && !self.at.language.is_shell();
            let script = Value { taints: script.taints.when(!is_name), ..script.clone() };
            outputs.push(self.launch(&script, &given));
        }
        let started = call.pick(&operation.starts);
        if let Some(first) = started.first() {
            let mut input = call.input.clone();
            call.pick(&operation.passes).into_iter().for_each(|value| input.absorb(value));
            let words: Vec<Value> = started.iter().flat_map(|value| value.items()).collect();
            let is_line = words.len() == 1 && first.parts.is_empty();
            let has_shell = call.words().iter().any(|word| word.eq_ignore_ascii_case("shell=true"));
            outputs.push(self.within(
                |at| at.input = input,
                |machine| match is_line && (has_shell || first.text.contains(' ')) {
                    true => machine.run(first, Language::Shell, has_shell),
                    false => machine.command(&words),
                },
            ));
        }
        outputs.iter_mut().for_each(|output| output.taints |= operation.taints);
        outputs
    }
}
