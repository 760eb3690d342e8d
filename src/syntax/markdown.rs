//! Markdown, and any other prose.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::{html, outline};
use crate::facts::{Block, Piece, Place};

/// How much of a row's other cells a cell's label holds.
const LONGEST_ROW: usize = 400;

#[derive(Default)]
struct Builder {
    blocks: Vec<Block>,
    open: Option<Block>,
    /// For each list or quotation around us, the block that introduces it.
    lead_ins: Vec<Option<usize>>,
    /// The place of text that has no paragraph of its own.
    containers: Vec<Place>,
    /// The last block of text at this depth, which introduces a list or a fence after it.
    last_text: Option<usize>,
    columns: Vec<String>,
    row_start: usize,
    code_start: Option<usize>,
    /// Where each open link leads. It is read after the link's text.
    targets: Vec<Piece>,
}

pub(super) fn blocks(page: &Piece) -> Vec<Block> {
    let mut builder = Builder::default();
    for (event, range) in Parser::new_ext(&page.text, Options::ENABLE_TABLES).into_offset_iter() {
        match event {
            Event::Start(tag) => builder.start(page, tag, range),
            Event::End(tag) => builder.end(tag),
            Event::Text(text) => builder.write(page, &text, range),
            Event::Code(code) => {
                let start = builder.block().words.text.len();
                builder.write(page, &code, range);
                let block = builder.block();
                block.code_spans.push(start..block.words.text.len());
            }
            Event::SoftBreak => builder.block().words.pad("\n"),
            Event::HardBreak => builder.block().words.push_part(page, range),
            Event::InlineHtml(_) => builder.inline_html(page.part(range)),
            _ => {}
        }
    }
    builder.close();
    // The parser keeps link definitions to itself, and they are the usual way to write a comment.
    let mut start = 0;
    for line in page.text.split_inclusive('\n') {
        if let Some(at) = line.find("]:").filter(|_| line.trim_start().starts_with('[')) {
            let after_target = line[at + 2..].trim_start_matches([' ', '#', '<', '>', '(', '"', '\'']);
            let text = after_target.trim_end_matches([')', '"', '\'', '\n']);
            let from = start + line.len() - after_target.len();
            builder.blocks.push(Block::new(Place::Paragraph, page.part(from..from + text.len())));
        }
        start += line.len();
    }
    builder.blocks
}

impl Builder {
    fn block(&mut self) -> &mut Block {
        let place = self.containers.last().copied().unwrap_or(Place::Paragraph);
        let lead_in = self.lead_ins.last().copied().flatten();
        self.open.get_or_insert_with(|| Block { lead_in, ..Block::new(place, Piece::default()) })
    }

    fn write(&mut self, page: &Piece, text: &str, range: Range<usize>) {
        let words = &mut self.block().words;
        match page.text[range.clone()].find(text) {
            Some(at) => words.push_part(page, range.start + at..range.start + at + text.len()),
            None => words.push(text, page.origin(range.start)),
        }
    }

    fn close(&mut self) {
        let Some(block) = self.open.take() else { return };
        if matches!(block.place, Place::Paragraph | Place::ListItem | Place::Quotation) {
            self.last_text = Some(self.blocks.len());
        }
        self.blocks.push(block);
    }

    fn begin(&mut self, place: Place, lead_in: Option<usize>) {
        self.open = Some(Block { lead_in, ..Block::new(place, Piece::default()) });
    }

    fn start(&mut self, page: &Piece, tag: Tag, range: Range<usize>) {
        let is_inline = matches!(tag, Tag::Emphasis | Tag::Strong | Tag::Link { .. } | Tag::Image { .. });
        if !is_inline {
            self.close();
        }
        match tag {
            Tag::Heading { .. } => {
                self.last_text = None;
                self.begin(Place::Heading, None);
            }
            Tag::CodeBlock(kind) => {
                let language = match kind {
                    CodeBlockKind::Fenced(label) => outline::language_of_label(&label),
                    CodeBlockKind::Indented => None,
                };
                self.begin(Place::Fence(language), self.last_text);
            }
            Tag::HtmlBlock => {
                let lead_in = self.last_text;
                let blocks = html::blocks(&page.part(range));
                self.blocks.extend(blocks.into_iter().map(|block| Block { lead_in, ..block }));
            }
            Tag::List(_) | Tag::BlockQuote(_) | Tag::Table(_) => {
                self.lead_ins.push(self.last_text);
                self.containers.push(match tag {
                    Tag::List(_) => Place::ListItem,
                    Tag::Table(_) => Place::TableCell,
                    _ => Place::Quotation,
                });
            }
            Tag::TableHead | Tag::TableRow => self.row_start = self.blocks.len(),
            Tag::TableCell => _ = self.block(),
            Tag::Link { dest_url, title, .. } | Tag::Image { dest_url, title, .. } => {
                let is_written_out = page.text[range.clone()].starts_with('<');
                let at = page.text[range.clone()].rfind(&*dest_url).map_or(range.end, |at| range.start + at);
                let mut target = Piece::default();
                if dest_url.contains(':') && !is_written_out {
                    target.push(&format!(" {dest_url} "), page.origin(at.saturating_sub(1)));
                }
                if !title.is_empty() {
                    let at = page.text[range.clone()].rfind(&*title).unwrap_or(0);
                    let title = Piece::new(&*title, page.origin(range.start + at));
                    self.blocks.push(Block::new(Place::Paragraph, title));
                }
                self.targets.push(target);
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Emphasis | TagEnd::Strong => {}
            TagEnd::Link | TagEnd::Image => {
                let target = self.targets.pop().unwrap_or_default();
                if !target.text.is_empty() {
                    self.block().words.push_part(&target, 0..target.text.len());
                }
            }
            TagEnd::List(_) | TagEnd::BlockQuote(_) | TagEnd::Table => {
                self.close();
                self.containers.pop();
                self.last_text = self.lead_ins.pop().flatten();
            }
            TagEnd::TableHead => {
                self.columns =
                    self.blocks[self.row_start..].iter().map(|cell| cell.words.text.clone()).collect()
            }
            TagEnd::TableRow => self.label_row(),
            _ => self.close(),
        }
    }

    fn label_row(&mut self) {
        let row = &mut self.blocks[self.row_start..];
        let mut whole = row.iter().map(|cell| cell.words.text.as_str()).collect::<Vec<_>>().join(". ");
        whole.truncate(whole.floor_char_boundary(LONGEST_ROW));
        let cells = row.iter_mut().filter(|cell| cell.place == Place::TableCell);
        for (cell, column) in cells.zip(&self.columns) {
            cell.label = format!("{whole}. {}", &column[..column.floor_char_boundary(LONGEST_ROW)]);
        }
    }

    fn inline_html(&mut self, tag: Piece) {
        let at = self.block().words.text.len();
        match tag.text.to_ascii_lowercase().trim_matches(['<', '>']) {
            "code" | "kbd" | "tt" | "samp" => self.code_start = Some(at),
            "/code" | "/kbd" | "/tt" | "/samp" => {
                let span = self.code_start.take().filter(|start| *start <= at).map(|start| start..at);
                self.block().code_spans.extend(span);
            }
            name if html::is_element(name) || name.starts_with('!') => {
                self.block().words.pad(if name.starts_with("br") { "\n" } else { "" });
                self.blocks.extend(html::blocks(&tag));
            }
            // A placeholder, or a tag made up for a model to read.
            _ => self.block().words.push_part(&tag, 0..tag.text.len()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_free_of_markup_and_know_their_lead_in() {
        let page = "Never **do** this:\n\n- one `x y`\n\n  ```sh\n  ls\n  ```\n- [two](https://a.invalid)\n";
        let blocks = blocks(&Piece::new(page, 100));
        let seen: Vec<_> = blocks.iter().map(|block| (block.words.text.trim(), block.lead_in)).collect();
        let expected = [
            ("Never do this:", None),
            ("one x y", Some(0)),
            ("ls", Some(1)),
            ("two https://a.invalid", Some(0)),
        ];
        assert_eq!(seen, expected);
        let code = blocks[1].words.span(blocks[1].code_spans[0].clone());
        assert_eq!(&page[code.start - 100..code.end - 100], "x y");
    }
}
