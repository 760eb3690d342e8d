//! The look of terminal output. Write `{BOLD}text{BOLD:#}`; the console strips it when piped.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use crate::model::{Severity, Verdict};
use crate::text::inert_line;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const WARN: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

pub fn verdict_style(verdict: Option<Verdict>) -> Style {
    match verdict {
        Some(Verdict::Safe) => GOOD,
        Some(Verdict::Caution | Verdict::Incomplete) => WARN,
        Some(Verdict::Dangerous) => BAD,
        None => DIM,
    }
}

pub fn severity_style(severity: Severity) -> Style {
    match severity {
        Severity::Critical => BAD,
        Severity::High => WARN,
        Severity::Medium => PLAIN,
        Severity::Low | Severity::Info => DIM,
    }
}

/// `15,730`.
pub fn thousands(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// `1 skill`, `15,730 skills`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", thousands(number), if number == 1 { "" } else { "s" })
}

/// One cell of [`columns`]. Its text is made inert, so it may come from a skill.
pub struct Cell {
    text: String,
    style: Style,
    is_number: bool,
}

impl Cell {
    pub fn text(text: impl AsRef<str>) -> Self {
        Self { text: inert_line(text.as_ref()).into_owned(), style: PLAIN, is_number: false }
    }

    /// Aligned to the right.
    pub fn number(text: impl AsRef<str>) -> Self {
        Self { is_number: true, ..Self::text(text) }
    }

    pub fn verdict(verdict: Option<Verdict>) -> Self {
        Self::text(Verdict::name_of(verdict)).styled(verdict_style(verdict))
    }

    pub fn styled(self, style: Style) -> Self {
        Self { style, ..self }
    }
}

/// Lays rows out in indented, aligned columns.
pub fn columns(rows: &[Vec<Cell>]) -> String {
    let count = rows.iter().map(Vec::len).max().unwrap_or(0);
    let width_of =
        |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.text.width()).max();
    let widths: Vec<usize> = (0..count).filter_map(width_of).collect();
    let mut out = String::new();
    for row in rows {
        for (Cell { text, style, is_number }, width) in row.iter().zip(&widths) {
            let padding = " ".repeat(width - text.width());
            let (before, after) = if *is_number { (padding.as_str(), "") } else { ("", padding.as_str()) };
            // Escapes around nothing would keep the line's last spaces from being trimmed.
            let style = if text.is_empty() { &PLAIN } else { style };
            let _ = write!(out, "  {before}{style}{text}{style:#}{after}");
        }
        out.truncate(out.trim_end_matches(' ').len());
        out.push('\n');
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_last_cell_leaves_no_spaces_behind() {
        let rows =
            [vec![Cell::text("a"), Cell::text("").styled(DIM)], vec![Cell::text("bb"), Cell::text("c")]];
        assert_eq!(columns(&rows), "  a\n  bb  c\n");
    }
}
