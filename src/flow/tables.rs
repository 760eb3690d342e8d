//! The data that says what commands and calls do, and which paths, hosts and texts matter.

use std::sync::OnceLock;

use foldhash::HashMap;
use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

use super::hosts::{HostSpecs, Hosts};
use super::operation::{Form, Operation};
use super::paths::{PathClass, PathSpec, Paths, glob};
use crate::facts::{Cue, Host, Tags, Vocabulary, tag};

const PROGRAM_ENDINGS: [&str; 15] = [
    ".exe",
    ".msi",
    ".scr",
    ".bat",
    ".ps1",
    ".dmg",
    ".pkg",
    ".AppImage",
    ".zip",
    ".7z",
    ".rar",
    ".bin",
    ".jar",
    ".sh",
    ".command",
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    operation: Vec<Operation>,
    path: Vec<PathSpec>,
    text: Vec<TextClass>,
    hosts: Option<HostSpecs>,
    whole_members: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TextClass {
    is: String,
    pattern: String,
    #[serde(skip)]
    tags: Tags,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

/// Forms by the last part of their name, which is never a glob.
type Index = HashMap<String, Vec<(String, usize)>>;

pub struct Tables {
    operations: Vec<Operation>,
    forms: Vec<Form>,
    commands: Index,
    calls: Index,
    values: Index,
    texts: Vec<TextClass>,
    /// Attributes that give the whole of a thing, not one field of it.
    pub(super) whole_members: Vec<String>,
    pub(super) paths: Paths,
    pub(super) hosts: Hosts,
    /// The words that make code worth parsing.
    pub signs: Vec<(String, Cue)>,
}

fn last_part(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

impl Tables {
    /// `files` are the texts of `data/rules/flow`, by name.
    pub fn load(files: &[(&str, &str)], vocabulary: &mut Vocabulary) -> Result<Self, String> {
        let mut all = File::default();
        for (name, text) in files {
            let file: File = toml::from_str(text).map_err(|error| format!("{name}: {error}"))?;
            all.operation.extend(file.operation);
            all.path.extend(file.path);
            all.text.extend(file.text);
            all.whole_members.extend(file.whole_members);
            all.hosts = all.hosts.or(file.hosts);
        }
        let (mut forms, mut signs, mut indexes) = (Vec::new(), Vec::new(), <[Index; 3]>::default());
        for (number, operation) in all.operation.iter_mut().enumerate() {
            operation.define_tags(vocabulary)?;
            let mut own_signs = operation.signs.clone();
            for (kind, written) in
                [&operation.commands, &operation.calls, &operation.values].iter().enumerate()
            {
                for (form, words) in written.iter().map(|form| Form::parse(form, number)) {
                    own_signs.extend(words.into_iter().filter(|_| kind == 0 && operation.signs.is_empty()));
                    for name in &form.names {
                        let entry = indexes[kind].entry(last_part(name).to_owned()).or_default();
                        entry.push((name.clone(), forms.len()));
                    }
                    forms.push(form);
                }
            }
            signs.extend(own_signs.into_iter().filter_map(|sign| Some((sign, operation.cue?))));
        }
        for class in &mut all.text {
            class.tags = vocabulary.define(&class.is)?;
        }
        let hosts = Hosts::load(all.hosts.ok_or("there is no table of hosts")?, vocabulary)?;
        signs.extend(hosts.vendor_keys().map(|key| (key.to_owned(), Cue::Key)));
        let paths = Paths::load(all.path, vocabulary, &mut signs)?;
        let [commands, calls, values] = indexes;
        let (operations, texts, whole_members) = (all.operation, all.text, all.whole_members);
        Ok(Self { operations, forms, commands, calls, values, texts, whole_members, paths, hosts, signs })
    }

    fn find(&self, index: &Index, name: &str, arguments: &dyn Fn() -> Vec<String>) -> Vec<&Operation> {
        let name = name.to_lowercase();
        let named = index.get(last_part(&name)).into_iter().flatten().filter(|(known, _)| glob(known, &name));
        let forms = named.map(|(_, form)| &self.forms[*form]).filter(|form| form.accepts(arguments));
        let mut numbers: Vec<usize> = forms.map(|form| form.operation).collect();
        numbers.dedup();
        numbers.into_iter().map(|number| &self.operations[number]).collect()
    }

    pub(super) fn command(&self, program: &str, arguments: &dyn Fn() -> Vec<String>) -> Vec<&Operation> {
        self.find(&self.commands, program, arguments)
    }

    pub(super) fn call(&self, name: &str, arguments: &dyn Fn() -> Vec<String>) -> Vec<&Operation> {
        self.find(&self.calls, name, arguments)
    }

    pub(super) fn value(&self, name: &str) -> Option<&Operation> {
        self.find(&self.values, name, &Vec::new).first().copied()
    }

    /// Whether a word, as it stands at the start of a command, names a program that the data knows.
    pub fn is_program(&self, word: &str) -> bool {
        self.commands.contains_key(&program_name(word))
    }

    pub fn is_interpreter(&self, word: &str) -> bool {
        self.command(&program_name(word), &Vec::new).iter().any(|operation| operation.interprets)
    }

    /// What a text would set, if it were written to a file.
    pub fn classify_text(&self, text: &str) -> Tags {
        let matches = |class: &&TextClass| {
            let build = || {
                let mut builder = RegexBuilder::new(&class.pattern);
                builder.unicode(false).case_insensitive(true).ignore_whitespace(true).multi_line(true).build()
            };
            let regex = class.compiled.get_or_init(|| build().expect("the tests compile every pattern"));
            regex.is_match(text.as_bytes())
        };
        self.texts.iter().filter(matches).map(|class| class.tags).collect()
    }

    pub fn classify_host(&self, host: Option<&Host>) -> Tags {
        self.hosts.classify(host)
    }

    pub fn may_name_host(&self, text: &str) -> bool {
        self.hosts.may_be_in(text)
    }

    pub fn path_holds(&self, path: &str) -> Tags {
        self.paths.classify(path).holds
    }

    /// What a path, a URL, a host or a mail address in a sentence stands for.
    pub fn classify_word(&self, word: &str) -> (Tags, Option<Host>) {
        let PathClass { is, holds } = self.paths.classify(word);
        let host = self.hosts.parse(word).filter(|_| (is | holds).is_empty());
        let is_mail = word.contains('@') && !word.contains([':', '/']);
        let as_destination = (tag::DESTINATION | tag::MAIL_ADDRESS.when(is_mail)).when(host.is_some());
        let as_key = tag::VENDOR_KEY
            .when(word.contains('_') && self.hosts.vendor_keys().any(|key| word.contains(key)));
        let is_program =
            PROGRAM_ENDINGS.iter().any(|ending| word.ends_with(ending)) && word.matches('/').count() > 2;
        let as_program = tag::PROGRAM_LINK.when(is_program && host.is_some());
        (is | holds | as_destination | as_key | as_program | self.hosts.classify(host.as_ref()), host)
    }
}

/// Without its folder, its version and `.exe`, in lower case.
pub(super) fn program_name(word: &str) -> String {
    // `/etc/crontab` is no program.
    let name = if word.starts_with("/etc/") { word.to_owned() } else { super::value::file_key(word) };
    let name = name.strip_suffix(".exe").unwrap_or(&name);
    let is_versioned = ["python", "pip", "mkfs"].into_iter().find(|plain| {
        name.strip_prefix(plain)
            .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit() || c == '.'))
    });
    is_versioned.unwrap_or(name).to_owned()
}
