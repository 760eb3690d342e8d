//! Jupyter notebooks: each cell's source, as Markdown, Python or shell.

use super::{data, markdown};
use crate::facts::{Block, Language, Piece};
use crate::skill::scalars;

#[derive(Default)]
struct Cell {
    is_code: bool,
    source: Piece,
}

/// `None` if the text does not parse.
pub(super) fn blocks(text: &Piece) -> Option<Vec<Block>> {
    let mut cells: Vec<(usize, Cell)> = Vec::new();
    let mut blocks = Vec::new();
    scalars(&text.text, &mut |scalar| {
        let value = data::value(text, &scalar);
        let key = match scalar.keys {
            [Some(top), None, Some(key), ..] if top == "cells" => key.as_str(),
            _ => "",
        };
        if !matches!(key, "cell_type" | "source") {
            // Outputs and metadata are read too by whoever opens the file.
            return blocks.push(Block::new(crate::facts::Place::Field, value));
        }
        if cells.last().is_none_or(|(start, _)| *start != scalar.starts[2]) {
            cells.push((scalar.starts[2], Cell::default()));
        }
        let Some((_, cell)) = cells.last_mut() else { return };
        match key {
            "cell_type" => cell.is_code = scalar.value == "code",
            _ => cell.source.push_part(&value, 0..value.text.len()),
        }
    })?;
    let mut program = Piece::default();
    for (_, Cell { is_code, source }) in cells {
        if !is_code {
            let shift = blocks.len();
            let shifted = |block: Block| Block { lead_in: block.lead_in.map(|index| index + shift), ..block };
            blocks.extend(markdown::blocks(&source).into_iter().map(shifted));
            continue;
        }
        let is_shell_cell = ["%%bash", "%%sh", "%%script"].iter().any(|magic| source.text.starts_with(magic));
        let (mut shell, mut start) = (Piece::default(), 0);
        for line in source.text.split_inclusive('\n') {
            let (code, end) = (line.trim_start(), start + line.len());
            match code.chars().next() {
                Some('%') => {}
                Some('!') => shell.push_part(&source, end - code.len() + 1..end),
                _ if is_shell_cell => shell.push_part(&source, start..end),
                _ => program.push_part(&source, start..end),
            }
            start = end;
        }
        program.pad("\n");
        blocks.extend((!shell.text.is_empty()).then(|| data::fence(Language::Shell, shell)));
    }
    // The cells share their variables, so they are one program.
    blocks.push(data::fence(Language::Python, program));
    Some(blocks)
}
