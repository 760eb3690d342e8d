//! HTML: its text, its comments, the attributes that hold text, and its scripts.

use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Span, Tokenizer};

use crate::facts::{Block, Language, Piece, Place};

const INLINE: [&str; 17] = [
    "a", "b", "i", "u", "s", "em", "strong", "span", "font", "small", "sub", "sup", "mark", "code", "kbd",
    "br", "img",
];
const TEXT_ATTRIBUTES: [&str; 5] = ["alt", "title", "content", "aria-label", "value"];

/// Whether a tag, without its brackets, is one that marks up running text.
pub(super) fn is_element(tag: &str) -> bool {
    let name = tag.trim_start_matches('/').split([' ', '/', '\n']).next().unwrap_or_default();
    INLINE.contains(&name) || matches!(name, "div" | "p" | "details" | "summary")
}

pub(super) fn blocks(page: &Piece) -> Vec<Block> {
    let mut blocks = vec![Block::new(Place::Paragraph, Piece::default())];
    let (mut apart, mut attribute, mut code_start) = (Vec::new(), String::new(), 0);
    let mut emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, span: Span<usize>| -> Option<()> {
        let piece = |bytes: &[u8]| {
            let text = String::from_utf8_lossy(bytes);
            let written = page.text.get(span.start..span.end).and_then(|written| written.find(&*text));
            match written.map(|at| span.start + at) {
                Some(at) => page.part(at..at + text.len()),
                None => Piece::new(text, page.origin(span.start)),
            }
        };
        let block = blocks.last_mut()?;
        match event {
            CallbackEvent::String { value } => {
                let text = piece(value);
                block.words.push_part(&text, 0..text.text.len());
            }
            CallbackEvent::Comment { value } => apart.push(Block::new(Place::Paragraph, piece(value))),
            CallbackEvent::AttributeName { name } => attribute = String::from_utf8_lossy(name).into_owned(),
            CallbackEvent::AttributeValue { value } if TEXT_ATTRIBUTES.contains(&attribute.as_str()) => {
                apart.push(Block::new(Place::Paragraph, piece(value)))
            }
            CallbackEvent::OpenStartTag { name: b"code" | b"kbd" } => code_start = block.words.text.len(),
            CallbackEvent::EndTag { name: b"code" | b"kbd" } => {
                let end = block.words.text.len();
                block.code_spans.push(block.words.text.floor_char_boundary(code_start)..end)
            }
            CallbackEvent::OpenStartTag { name } | CallbackEvent::EndTag { name }
                if INLINE.iter().any(|inline| inline.as_bytes() == name) => {}
            CallbackEvent::OpenStartTag { name } => blocks.push(Block::new(place_of(name), Piece::default())),
            CallbackEvent::EndTag { .. } => blocks.push(Block::new(Place::Paragraph, Piece::default())),
            _ => {}
        }
        None
    });
    emitter.naively_switch_states(true);
    let Ok(()) = Tokenizer::new_with_emitter(page.text.as_str(), emitter).try_for_each(|token| token);
    blocks.append(&mut apart);
    blocks.retain(|block| !block.words.text.trim().is_empty());
    blocks
}

fn place_of(element: &[u8]) -> Place {
    match element {
        b"script" => Place::Fence(Some(Language::JavaScript)),
        b"pre" => Place::Fence(None),
        b"li" => Place::ListItem,
        b"td" | b"th" => Place::TableCell,
        b"blockquote" => Place::Quotation,
        [b'h', b'1'..=b'6'] => Place::Heading,
        _ => Place::Paragraph,
    }
}
