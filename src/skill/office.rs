//! The text of Word, PowerPoint, Excel and OpenDocument files, as their reader sees it.

use foldhash::HashSet;
use quick_xml::escape::{resolve_predefined_entity, unescape};
use quick_xml::events::{BytesStart, Event};

use crate::text::decode_surely;

/// The members of an Office Open XML file that hold text, by how their names start.
const OFFICE_PARTS: [&str; 15] = [
    "word/document",
    "word/header",
    "word/footer",
    "word/footnotes",
    "word/endnotes",
    "word/comments",
    "word/glossary/document",
    "ppt/slides/",
    "ppt/notesSlides/",
    "ppt/comments/",
    "xl/sharedStrings",
    "xl/worksheets/",
    "xl/comments",
    "xl/threadedComments/",
    "xl/drawings/",
];
/// An OpenDocument file keeps its headers and footers among its styles.
const OPEN_DOCUMENT_PARTS: [&str; 2] = ["content.xml", "styles.xml"];

/// The plain text of the archive member `name`: runs joined, entities resolved, and an empty line after
/// each paragraph or cell. What stands outside the flow (deleted text, field codes, formulas, alternative
/// text, XML comments) follows, a block each. `None` for any other member, and for XML that this cannot
/// account for, which is then to be read as it is.
pub fn text_of(name: &str, xml: &[u8]) -> Option<String> {
    let is_open_document = OPEN_DOCUMENT_PARTS.contains(&name);
    if !(is_open_document || name.ends_with(".xml") && OFFICE_PARTS.iter().any(|part| name.starts_with(part)))
    {
        return None;
    }
    let xml = decode_surely(xml).ok()?;
    let mut reader = quick_xml::Reader::from_str(&xml);
    reader.config_mut().expand_empty_elements = true;
    let mut text = Text { is_open_document, ..Text::default() };
    loop {
        match reader.read_event().ok()? {
            Event::Start(tag) => text.open(&tag)?,
            Event::End(tag) => text.close(tag.local_name().into_inner()),
            Event::Text(piece) => text.pending.push_str(&piece.xml10_content()),
            Event::CData(piece) => text.pending.push_str(&piece.xml10_content()),
            Event::GeneralRef(entity) => match entity.resolve_char_ref().ok()? {
                Some(character) => text.pending.push(character),
                None => text.pending.push_str(resolve_predefined_entity(&entity.xml10_content())?),
            },
            Event::Comment(comment) => text.set_aside(&comment.xml10_content()),
            Event::PI(instruction) => text.set_aside(instruction.content()),
            Event::Decl(_) | Event::Empty(_) => {}
            Event::DocType(_) => return None,
            Event::Eof => return Some(text.finish()),
        }
    }
}

#[derive(Default)]
struct Text {
    is_open_document: bool,
    /// The characters since the last tag.
    pending: String,
    paragraph: String,
    blocks: String,
    asides: String,
    seen_asides: HashSet<String>,
}

impl Text {
    fn open(&mut self, tag: &BytesStart) -> Option<()> {
        self.place_pending(self.is_open_document);
        match tag.local_name().into_inner() {
            "br" | "cr" | "line-break" => self.paragraph.push('\n'),
            "tab" => self.paragraph.push('\t'),
            "s" if self.is_open_document => self.paragraph.push(' '),
            "noBreakHyphen" => self.paragraph.push('-'),
            // A text box or a note starts in the middle of another paragraph.
            "p" | "h" => self.end_paragraph(),
            _ => {}
        }
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.ok()?;
            if attribute.value.contains([' ', '&']) || attribute.key.local_name().into_inner() == "href" {
                self.set_aside(&unescape(&attribute.value).ok()?);
            }
        }
        Some(())
    }

    fn close(&mut self, name: &str) {
        self.place_pending(self.is_open_document || name == "t");
        if matches!(name, "p" | "h" | "si" | "is" | "comment") {
            self.end_paragraph();
        }
    }

    fn place_pending(&mut self, is_in_flow: bool) {
        let pending = std::mem::take(&mut self.pending);
        if is_in_flow { self.paragraph.push_str(&pending) } else { self.set_aside(&pending) }
    }

    fn end_paragraph(&mut self) {
        if !self.paragraph.trim().is_empty() {
            self.blocks.extend([self.paragraph.trim(), "\n\n"]);
        }
        self.paragraph.clear();
    }

    fn set_aside(&mut self, text: &str) {
        let text = text.trim();
        if !text.is_empty() && self.seen_asides.insert(text.into()) {
            self.asides.extend([text, "\n\n"]);
        }
    }

    fn finish(mut self) -> String {
        self.place_pending(false);
        self.end_paragraph();
        self.blocks + &self.asides
    }
}
