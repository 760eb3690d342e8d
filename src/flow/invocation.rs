//! A command or a call with its arguments, in one shape.

use super::operation::{Operation, Pick, Picks, is_name};
use super::value::Value;

#[derive(Default)]
pub(super) struct Invocation {
    pub name: String,
    pub receiver: Value,
    pub input: Value,
    pub positional: Vec<Value>,
    pub named: Vec<(String, Value)>,
    pub is_command: bool,
}

impl Invocation {
    /// Parts flags from operands, as `operation` reads them.
    pub fn of_command(name: &str, words: &[Value], input: &Value, operation: &Operation) -> Self {
        let mut command =
            Self { name: name.to_owned(), input: input.clone(), is_command: true, ..Self::default() };
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let text = &*word.text;
            let attached = |flag: &str, at: usize| (flag.to_owned(), word.with_text(&text[at..]));
            let is_flag = text.len() > 1 && text.starts_with('-');
            let last_letter = || {
                let letters = text.char_indices().skip(1).take_while(|(_, c)| c.is_ascii_alphabetic());
                letters.map(|(at, c)| (format!("-{c}"), at + 1)).find(|(flag, _)| operation.takes_value(flag))
            };
            let named = match text.split_once('=') {
                _ if text.starts_with(['-', '/']) && operation.takes_value(text) => {
                    words.next().map(|value| (text.to_owned(), value.clone()))
                }
                Some((flag, _)) if text.starts_with("--") || operation.takes_value(flag) => {
                    Some(attached(flag, flag.len() + 1))
                }
                _ if is_flag => match last_letter() {
                    Some((flag, end)) if end < text.len() => Some(attached(&flag, end)),
                    Some((flag, _)) => words.next().map(|value| (flag, value.clone())),
                    None => Some((text.to_owned(), Value::default())),
                },
                _ => {
                    command.positional.push(word.clone());
                    None
                }
            };
            command.named.extend(named);
        }
        command
    }

    /// An object among the arguments counts as named arguments too, as JavaScript uses it.
    pub fn of_call(name: &str, receiver: Value, arguments: Vec<(Option<String>, Value)>) -> Self {
        let mut call = Self { name: name.to_owned(), receiver, ..Self::default() };
        for (key, value) in arguments {
            match key {
                Some(key) => call.named.push((key, value)),
                None => {
                    let entries =
                        value.parts.iter().filter_map(|(key, value)| Some((key.clone()?, value.clone())));
                    call.named.extend(entries.map(|(key, value)| (format!(".{key}"), value)));
                    call.positional.push(value);
                }
            }
        }
        call
    }

    pub fn pick(&self, picks: &Picks) -> Vec<&Value> {
        let (all, count) = (&self.positional, self.positional.len());
        let mut picked = Vec::new();
        for pick in &picks.0 {
            match pick {
                Pick::At(index) => picked.extend(all.get(*index)),
                Pick::All => picked.extend(all),
                Pick::Last => picked.extend(all.last()),
                Pick::AllButLast => picked.extend(&all[..count.saturating_sub(1)]),
                Pick::AllButFirst => picked.extend(all.iter().skip(1)),
                Pick::Receiver => picked.push(&self.receiver),
                Pick::Input => picked.push(&self.input),
                Pick::Named(name) => {
                    let given =
                        self.named.iter().filter(|(key, _)| is_name(name, key.trim_start_matches('.')));
                    picked.extend(given.map(|(_, value)| value));
                }
            }
        }
        picked
    }

    pub fn arguments(&self) -> impl Iterator<Item = &Value> {
        self.positional.iter().chain(self.named.iter().map(|(_, value)| value))
    }

    /// What a result has of everything that went in.
    pub fn essence(&self) -> Value {
        let mut essence = self.receiver.essence();
        self.arguments().chain([&self.input]).for_each(|value| essence.absorb(value));
        essence
    }

    /// A call's arguments as words, for a [form](super::operation::Form) to match.
    pub fn words(&self) -> Vec<String> {
        let named =
            self.named.iter().map(|(key, value)| format!("{}={}", key.trim_start_matches('.'), value.text));
        self.positional.iter().map(|value| value.text.to_string()).chain(named).collect()
    }
}
