//! Cells under a heading that labels a secret, in Markdown tables and comma- or tab-separated text.

use std::ops::Range;

use super::labels::{Label, Strength, strength_of};
use super::values::{Place, Value};
use super::{Spans, ahead, line_before};
use crate::text::line_around;

const LONGEST_HEADER: usize = 300;
/// How far above an excerpt its table may start.
const TABLE_REACH: usize = 64 << 10;
const SEPARATORS: [char; 3] = ['|', ',', '\t'];

/// If `label` is in a table's header, the cells below it.
pub(super) fn find_in_column(text: &str, label: &Label, spans: &mut Spans) {
    let before = line_before(text, label.name.start, LONGEST_HEADER);
    let Some((after, _)) = ahead(text, label.name.end, LONGEST_HEADER).split_once('\n') else { return };
    let header = label.name.start - before.len()..label.name.end + after.len();
    let Some(separator) = separator_of(text, &header) else { return };
    let column = before.matches(separator).count();
    let Some(strength) = text[header.clone()].split(separator).nth(column).and_then(strength_of) else {
        return;
    };
    let mut at = header.end + 1;
    for row in text[at..].split_inclusive('\n').take_while(|row| row.contains(separator)) {
        spans.extend(secret_in_cell(text, at..at + row.len(), separator, column, strength));
        at += row.len();
    }
}

/// The secret cells in the lines of `shown`, however far above them the header is.
pub(super) fn find_in_rows(text: &str, shown: &Range<usize>, spans: &mut Spans) {
    let first = line_around(text, shown.start);
    for separator in SEPARATORS.into_iter().filter(|separator| text[first.clone()].contains(*separator)) {
        let above = &text[text.floor_char_boundary(first.start.saturating_sub(TABLE_REACH))..first.start];
        // Commas are common in any text, so only a like number of them makes a row.
        let commas = |row: &str| memchr::memchr_iter(b',', row.as_bytes()).count();
        let own_commas = commas(&text[first.clone()]);
        let is_row =
            |row: &&str| if separator == ',' { commas(row) == own_commas } else { row.contains(separator) };
        let rows = above.split_inclusive('\n').rev().take_while(is_row);
        let header = line_around(text, first.start - rows.map(str::len).sum::<usize>());
        if header == first || header.len() > LONGEST_HEADER || separator_of(text, &header) != Some(separator)
        {
            continue;
        }
        for (column, heading) in text[header].split(separator).enumerate() {
            let Some(strength) = strength_of(heading) else { continue };
            let mut at = first.start;
            while at < shown.end {
                let row = at..line_around(text, at).end;
                at = text.ceil_char_boundary(row.end + 1);
                spans.extend(secret_in_cell(text, row, separator, column, strength));
            }
        }
    }
}

/// `Some` if the line is the first of a table.
fn separator_of(text: &str, line: &Range<usize>) -> Option<char> {
    let header = &text[line.clone()];
    let separator = SEPARATORS.into_iter().find(|separator| header.contains(*separator))?;
    let below = ahead(text, line.end, LONGEST_HEADER).split('\n').nth(1)?;
    let above = line_before(text, text.floor_char_boundary(line.start.saturating_sub(1)), LONGEST_HEADER);
    let is_heading =
        |cell: &str| !cell.is_empty() && !cell.starts_with(' ') && !cell.contains(['(', '=', ':']);
    let is_header = match separator {
        '|' => below.contains('-') && !below.contains(char::is_alphanumeric),
        _ => header.split(separator).all(is_heading) && below.contains(separator),
    };
    (is_header && !above.contains(separator)).then_some(separator)
}

fn secret_in_cell(
    text: &str,
    row: Range<usize>,
    separator: char,
    column: usize,
    strength: Strength,
) -> Option<Range<usize>> {
    let mut cells = text[row.clone()].split_inclusive(separator);
    let start = row.start + cells.by_ref().take(column).map(str::len).sum::<usize>();
    let cell = cells.next()?;
    let inside = cell.trim_start_matches([' ', '*', '`', '"']);
    let start = start + cell.len() - inside.len();
    let inside = inside.trim_end_matches([separator, ' ', '*', '`', '"', '\n']);
    // A column of keys or tokens more often lists settings or coins.
    let place =
        if strength == Strength::Password && !inside.contains(' ') { Place::Assigned } else { Place::Beside };
    let whole =
        Value::whole(text, start..start + inside.len()).filter(|value| value.is_secret(strength, place));
    let first_word = || Value::at(text, start).filter(|value| value.is_secret(strength, Place::Beside));
    whole.or_else(first_word).filter(|_| strength > Strength::Hint).map(|value| value.span)
}
