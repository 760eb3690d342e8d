//! The morning page: one self-contained HTML file about the latest run.

mod browser_data;
mod clusters;
mod verdicts;

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use super::changes::{detail, version_note};
use super::lift::{forest_svg, rows_to_show};
use super::style::{counted, thousands};
use crate::model::{
    Change, ChangeRow, ChangeTotals, Error, LiftRow, Result, RunRow, SourceRow, SourceStatus, Verdict,
};
use crate::store::{Run, Store};
use crate::text::{inert_line, inert_lines};
use browser_data::{BrowserData, RuleTally};
use clusters::Duplicates;
use verdicts::{SourceLine, Trend};

const SCRIPT: &str = include_str!("../../../data/templates/registry.js");
const MOST_RUG_PULLS: usize = 100;
const MOST_CHANGES: usize = 200;
const MOST_RULES: usize = 10;

/// What the layers above work out for the page.
pub struct Analysis {
    /// `None` when there is no earlier run to compare with.
    pub changes: Option<Vec<ChangeRow>>,
    /// One row for each dimension.
    pub pooled_lift: Vec<LiftRow>,
    /// One row for each skill, over all dimensions.
    pub lift_by_skill: Vec<LiftRow>,
}

struct ChangeGroup<'a> {
    kind: Change,
    count: u64,
    rows: Vec<&'a ChangeRow>,
}

#[derive(Template)]
#[template(path = "registry.html")]
struct Page<'a> {
    run_id: &'a str,
    run: RunRow,
    script_hash: String,
    skill_count: u64,
    not_fresh: Vec<&'a SourceRow>,
    totals: Option<ChangeTotals>,
    rug_pulls: Vec<&'a ChangeRow>,
    change_groups: Vec<ChangeGroup<'a>>,
    trend: Trend,
    sources: Vec<SourceLine<'a>>,
    rule_groups: [(&'a str, Vec<&'a RuleTally>); 2],
    duplicates: Duplicates,
    forest_plot: Option<String>,
    plot_by_skill: Option<String>,
}

pub fn page(store: &Store, run: &Run, analysis: &Analysis) -> Result<String> {
    let changes = analysis.changes.as_deref().unwrap_or_default();
    let (data, rest) = rayon::join(
        || BrowserData::read(run),
        || -> Result<_> { Ok((Trend::read(store, run)?, Duplicates::read(store, run)?)) },
    );
    let (data, (trend, duplicates)) = (data?, rest?);
    let source_rows = run.read::<SourceRow>()?;
    let page = Page {
        run_id: &run.id,
        run: run.row()?,
        script_hash: BASE64_STANDARD.encode(Sha256::digest(SCRIPT)),
        skill_count: data.skill_count(),
        not_fresh: source_rows.iter().filter(|row| row.status != SourceStatus::Fresh).collect(),
        totals: analysis.changes.as_ref().map(ChangeTotals::of),
        rug_pulls: changes.iter().filter(|row| row.rug_pull).take(MOST_RUG_PULLS).collect(),
        change_groups: Change::ALL.iter().filter_map(|kind| change_group(changes, *kind)).collect(),
        trend,
        sources: verdicts::by_source(run, &source_rows)?,
        rule_groups: [("Harm", top_rules(&data.rules, true)), ("Hygiene", top_rules(&data.rules, false))],
        duplicates,
        forest_plot: (!analysis.pooled_lift.is_empty()).then(|| forest_svg(&analysis.pooled_lift)),
        plot_by_skill: (analysis.lift_by_skill.len() > 1)
            .then(|| forest_svg(&rows_to_show(&analysis.lift_by_skill, false))),
    };
    // The template escapes markup; this spells out what would hide or reorder text.
    let mut html = inert_lines(&page.render().map_err(Error::unfinished)?).into_owned();
    data.append_to(&mut html)?;
    html.extend(["<script>", SCRIPT, "</script>\n</body>\n</html>\n"]);
    Ok(html)
}

fn change_group(changes: &[ChangeRow], kind: Change) -> Option<ChangeGroup<'_>> {
    let of_kind = || changes.iter().filter(move |row| row.change == kind);
    let count = of_kind().count() as u64;
    (count > 0).then(|| ChangeGroup { kind, count, rows: of_kind().take(MOST_CHANGES).collect() })
}

/// The rules that reach most skills. Those that moved a verdict come first.
fn top_rules(rules: &[RuleTally], of_harm: bool) -> Vec<&RuleTally> {
    let mut top: Vec<_> =
        rules.iter().filter(|rule| rule.skills > 0 && rule.judges_harm == of_harm).collect();
    top.sort_by_key(|rule| std::cmp::Reverse((rule.skills_flagged, rule.skills)));
    top.truncate(MOST_RULES);
    top
}

/// What the template calls.
impl Page<'_> {
    fn number(&self, number: impl std::borrow::Borrow<u64>) -> String {
        thousands(*number.borrow())
    }

    fn counted(&self, number: impl std::borrow::Borrow<u64>, noun: &str) -> String {
        counted(*number.borrow(), noun)
    }

    /// A name as the script's index spells it, for a link.
    fn as_indexed(&self, name: &str) -> String {
        inert_line(name).into_owned()
    }

    fn verdict_of(&self, row: &ChangeRow) -> &'static str {
        let verdict = if row.change == Change::Removed { row.verdict_before } else { row.verdict_after };
        verdict.map_or(verdicts::NOT_JUDGED, Verdict::as_str)
    }

    fn detail(&self, row: &ChangeRow) -> String {
        detail(row)
    }

    fn version_note(&self, row: &ChangeRow) -> String {
        version_note(row)
    }
}
