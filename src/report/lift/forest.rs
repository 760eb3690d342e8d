//! A forest plot for the terminal.

use anstyle::Style;

use super::axis::Axis;
use super::{interval_heading, interval_text, labels, signed};
use crate::model::{Decision, LiftRow};
use crate::report::style::{BAD, Cell, DIM, GOOD, PLAIN, columns, thousands};

const PLOT_WIDTH: usize = 25;

fn decision_style(decision: Decision) -> Style {
    match decision {
        Decision::Helps => GOOD,
        Decision::Harms => BAD,
        Decision::NoClearEffect => PLAIN,
        Decision::TooLittleEvidence => DIM,
    }
}

/// A line for each row: its figures, its interval drawn against zero, and its decision.
pub fn forest_text(rows: &[LiftRow]) -> String {
    let axis = Axis::of(rows);
    let (low, high) = (axis.low.to_string(), format!("{:+}", axis.high));
    let scale = format!("{low}{high:>width$}", width = PLOT_WIDTH - low.len());
    let figures = ["n", "without", "with", "lift", &interval_heading(rows)].map(Cell::number);
    let heading = [Cell::text("")].into_iter().chain(figures).chain([Cell::text(scale)]);
    let mut table = vec![heading.map(|cell| cell.styled(DIM)).collect()];
    let score =
        |points: Option<f64>| Cell::number(points.map_or("-".into(), |points| format!("{points:.2}")));
    for (row, label) in rows.iter().zip(labels(rows)) {
        let style = decision_style(row.decision);
        table.push(vec![
            Cell::text(label),
            Cell::number(thousands(row.n as u64)),
            score(row.baseline),
            score(row.with_skill),
            Cell::number(signed(row.lift)),
            Cell::number(interval_text(row)),
            Cell::text(bar(row, &axis)).styled(style),
            Cell::text(row.decision.in_words()).styled(style),
        ]);
    }
    columns(&table)
}

fn bar(row: &LiftRow, axis: &Axis) -> String {
    let place = |points: f64| (axis.share(points) * (PLOT_WIDTH - 1) as f64).round() as usize;
    let mut marks = [' '; PLOT_WIDTH];
    marks[place(0.0)] = '│';
    if let Some((low, high)) = row.ci_low.zip(row.ci_high) {
        marks[place(low)..=place(high).max(place(low))].fill('─');
        marks[place(0.0)] = if low <= 0.0 && 0.0 <= high { '┼' } else { '│' };
    }
    if let Some(lift) = row.lift {
        marks[place(lift)] = if row.ci_low.is_some() { '●' } else { '○' };
    }
    marks.iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interval_crosses_the_zero_line_only_if_it_holds_zero() {
        let row =
            |low, lift, high| LiftRow { ci_low: low, lift: Some(lift), ci_high: high, ..LiftRow::default() };
        let rows =
            [row(Some(-20.0), 10.0, Some(40.0)), row(Some(10.0), 20.0, Some(30.0)), row(None, -10.0, None)];
        let bars = rows.each_ref().map(|row| bar(row, &Axis::of(&rows)));
        assert_eq!(
            bars,
            ["────────┼───●────────────", "        │   ────●────    ", "    ○   │                "]
        );
    }
}
