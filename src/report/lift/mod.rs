//! Lift as tables and forest plots.

mod axis;
mod forest;
mod page;
mod summary;
mod svg;

pub use forest::forest_text;
pub use page::{forest_html, ranking_html};
pub use summary::{lift_text, rows_to_show};
pub use svg::forest_svg_file;

use crate::model::{LiftRow, Version};
use crate::text::shorten;

const LONGEST_LABEL: usize = 48;

/// What the row was grouped by; empty for a pooled row.
fn group_label(row: &LiftRow) -> String {
    let version = match row.version {
        Some(Version::LatestEvaluated) => Some("latest evaluated version".to_owned()),
        Some(Version::Other) => row.skill_digest.as_ref().map(|digest| shorten(digest, 12).into_owned()),
        Some(Version::Current) | None => None,
    };
    let parts = [&row.skill, &version, &row.component, &row.agent, &row.model];
    parts.into_iter().flatten().map(|part| shorten(part, LONGEST_LABEL)).collect::<Vec<_>>().join(" · ")
}

/// A label for each row, naming the dimension unless the rows are groups within one.
fn labels(rows: &[LiftRow]) -> Vec<String> {
    let is_one_dimension = rows.iter().all(|row| row.dimension == rows[0].dimension);
    let label = |row: &LiftRow| match (group_label(row), shorten(&row.dimension, LONGEST_LABEL)) {
        (group, dimension) if group.is_empty() => dimension.into_owned(),
        (group, _) if is_one_dimension => group,
        (group, dimension) => format!("{group} · {dimension}"),
    };
    rows.iter().map(label).collect()
}

pub fn signed(points: Option<f64>) -> String {
    points.map_or("-".into(), |points| format!("{points:+.2}"))
}

pub fn interval_text(row: &LiftRow) -> String {
    row.ci_low.zip(row.ci_high).map_or("none".into(), |(low, high)| format!("{low:.2} to {high:.2}"))
}

/// `95% interval`.
pub fn interval_heading(rows: &[LiftRow]) -> String {
    let level = rows.first().map_or(0.95, |row| row.confidence_level);
    format!("{}% interval", (level * 1e6).round() / 1e4)
}
