//! A forest plot as an SVG file.

use askama::Template;
use unicode_width::UnicodeWidthStr;

use super::axis::Axis;
use super::{interval_heading, interval_text, labels, signed};
use crate::model::{Decision, LiftRow};
use crate::text::inert_line;

const ROW_HEIGHT: usize = 26;
const TOP: usize = 34;
const BOTTOM: usize = 44;
const PLOT_WIDTH: usize = 340;
const FIGURES_WIDTH: usize = 330;
/// Generous, for 13-pixel text in an unknown font.
const CHARACTER_WIDTH: usize = 8;

#[derive(Template)]
#[template(path = "forest.svg")]
struct Forest {
    width: usize,
    height: usize,
    plot_left: usize,
    plot_right: usize,
    plot_bottom: usize,
    zero: f64,
    heading: String,
    ticks: Vec<(f64, f64)>,
    marks: Vec<Mark>,
}

struct Mark {
    y: usize,
    label: String,
    colour: &'static str,
    point: Option<f64>,
    span: Option<(f64, f64)>,
    lift: String,
    interval: String,
    decision: String,
}

pub fn forest_svg_file(rows: &[LiftRow]) -> String {
    // XML has no place for these two, even as references.
    let printable = |label: &String| inert_line(label).replace(['\u{FFFE}', '\u{FFFF}'], "\u{FFFD}");
    let labels: Vec<String> = labels(rows).iter().map(printable).collect();
    let plot_left = 28 + CHARACTER_WIDTH * labels.iter().map(|label| label.width()).max().unwrap_or(0);
    let axis = Axis::of(rows);
    let x = |points: f64| (10.0 * (plot_left as f64 + axis.share(points) * PLOT_WIDTH as f64)).round() / 10.0;
    let mark = |(index, (row, label)): (usize, (&LiftRow, String))| Mark {
        y: TOP + ROW_HEIGHT * index + ROW_HEIGHT / 2,
        label,
        colour: match row.decision {
            Decision::Helps => "#2a9d64",
            Decision::Harms => "#e0524d",
            Decision::NoClearEffect | Decision::TooLittleEvidence => "#868e96",
        },
        point: row.lift.map(x),
        span: row.ci_low.map(x).zip(row.ci_high.map(x)),
        lift: signed(row.lift),
        interval: interval_text(row),
        decision: row.decision.in_words(),
    };
    let plot_bottom = TOP + ROW_HEIGHT * rows.len();
    let forest = Forest {
        width: plot_left + PLOT_WIDTH + FIGURES_WIDTH,
        height: plot_bottom + BOTTOM,
        plot_left,
        plot_right: plot_left + PLOT_WIDTH,
        plot_bottom,
        zero: x(0.0),
        heading: interval_heading(rows),
        ticks: axis.ticks().map(|tick| (x(tick), tick)).collect(),
        marks: rows.iter().zip(labels).enumerate().map(mark).collect(),
    };
    forest.to_string() + "\n"
}
