//! A forest plot for a page. Its rows are HTML, so that it fits any width.

use askama::Template;

use super::axis::Axis;
use super::summary::rows_to_show;
use super::{interval_heading, interval_text, labels, signed};
use crate::model::{Decision, LiftRow};
use crate::text::inert_line;

#[derive(Template)]
#[template(path = "forest.html")]
struct Forest {
    is_ranking: bool,
    heading: String,
    /// Places are in percent of the plot's width.
    zero: f64,
    ends: (f64, f64),
    marks: Vec<Mark>,
}

struct Mark {
    /// How many rows are left out before it.
    gap: usize,
    label: String,
    skill_id: Option<String>,
    tone: &'static str,
    point: Option<f64>,
    span: Option<(f64, f64)>,
    ranked_by: String,
    lift: String,
    interval: String,
    decision: String,
}

pub fn forest_html(rows: &[LiftRow]) -> String {
    forest(rows).to_string()
}

/// The two ends of one dimension's ranking.
pub fn ranking_html(rows: &[LiftRow]) -> String {
    let shown = rows_to_show(rows, false);
    let mut forest = Forest { is_ranking: true, ..forest(&shown) };
    if let Some(first_of_worst) = forest.marks.get_mut(super::summary::BEST) {
        first_of_worst.gap = rows.len() - shown.len();
    }
    forest.to_string()
}

fn forest(rows: &[LiftRow]) -> Forest {
    let axis = Axis::of(rows);
    let x = |points: f64| (1000.0 * axis.share(points)).round() / 10.0;
    let mark = |(row, label): (&LiftRow, String)| Mark {
        gap: 0,
        label: inert_line(&label).into_owned(),
        skill_id: row.skill_id.as_deref().map(|id| inert_line(id).into_owned()),
        tone: match row.decision {
            Decision::Helps => "safe",
            Decision::Harms => "dangerous",
            Decision::NoClearEffect | Decision::TooLittleEvidence => "unjudged",
        },
        point: row.lift.map(x),
        span: row.ci_low.map(x).zip(row.ci_high.map(|high| 100.0 - x(high))),
        ranked_by: signed(row.shrunk_lift),
        lift: signed(row.lift),
        interval: interval_text(row),
        decision: row.decision.in_words(),
    };
    let marks = rows.iter().zip(labels(rows)).map(mark).collect();
    Forest {
        is_ranking: false,
        heading: interval_heading(rows),
        zero: x(0.0),
        ends: (axis.low, axis.high),
        marks,
    }
}
