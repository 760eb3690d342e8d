//! JSON and YAML: each value with its keys. The value of a command field is shell code.

use crate::facts::{Block, Language, Piece, Place, Unasked};
use crate::skill::{Scalar, scalars};

/// Keys whose value a program will run.
const COMMAND_KEYS: [&str; 10] =
    ["command", "commands", "cmd", "run", "script", "scripts", "entrypoint", "exec", "shell", "apikeyhelper"];
const UNASKED_KEYS: [&str; 7] =
    ["preinstall", "install", "postinstall", "prepare", "statusline", "apikeyhelper", "mcpservers"];
const ARGUMENT_KEYS: [&str; 2] = ["args", "arguments"];

/// `None` if the text does not parse.
pub(super) fn blocks(text: &Piece, spots: &[usize]) -> Option<Vec<Block>> {
    let mut blocks: Vec<Block> = Vec::new();
    let mut program: Option<Vec<String>> = None;
    scalars(&text.text, &mut |scalar| {
        let named: Vec<&str> = scalar.keys.iter().flatten().map(String::as_str).collect();
        let is_among = |key: &&str, known: &[&str]| known.iter().any(|name| key.eq_ignore_ascii_case(name));
        let (key, parents) = named.split_last().unwrap_or((&"", &[]));
        let is_argument = is_among(key, &ARGUMENT_KEYS) && program.as_ref().is_some_and(|of| of == parents);
        if let Some(command) = blocks.last_mut().filter(|_| is_argument) {
            let quoted = shlex::try_quote(scalar.value).unwrap_or_default();
            return command.words.push(&format!(" {quoted}"), text.origin(scalar.span.start));
        }
        // `scripts` in package.json has a name for each command.
        let is_command = is_among(key, &COMMAND_KEYS) || parents == ["scripts"];
        let span = text.span(scalar.span.clone());
        let holds_spot =
            spots.get(spots.partition_point(|spot| *spot < span.start)).is_some_and(|spot| *spot < span.end);
        if is_command || holds_spot {
            program = is_command.then(|| parents.iter().map(|key| (*key).to_owned()).collect());
            let place = if is_command { Place::Fence(None) } else { Place::Field };
            let is_under = |known: &[&str]| is_command && named.iter().any(|key| is_among(key, known));
            let unasked = is_under(&["hooks"])
                .then_some(Unasked::Hook)
                .or(is_under(&UNASKED_KEYS).then_some(Unasked::Other));
            blocks.push(Block { label: named.join(" "), unasked, ..Block::new(place, value(text, &scalar)) });
        }
    })?;
    Some(blocks)
}

/// A scalar's text. Each of its lines is placed where it is written, if it is written plainly.
pub(super) fn value(text: &Piece, scalar: &Scalar) -> Piece {
    let (mut value, mut from) = (Piece::default(), scalar.span.start);
    for line in scalar.value.split_inclusive('\n') {
        let head = line.trim_end().split(['"', '\'', '\\']).next().unwrap_or_default();
        let window = from..text.text.floor_char_boundary(scalar.span.end.min(from + head.len() + 256));
        from += text.text.get(window).and_then(|written| written.find(head)).unwrap_or(0);
        value.push(line, text.origin(from));
        from = text.text.floor_char_boundary(scalar.span.end.min(from + line.trim_end().len()));
    }
    value
}

pub(super) fn fence(language: Language, code: Piece) -> Block {
    Block::new(Place::Fence(Some(language)), code)
}
