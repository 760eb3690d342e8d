//! The morning page: one self-contained HTML file about the latest run.

mod browser_data;
mod clusters;
mod details;
mod packages;
mod site;
mod standing;
mod verdicts;

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::{HashMap, HashSet};
use sha2::{Digest, Sha256};

use super::alarms;
use super::changes::{detail, version_note};
use super::lift::{forest_html, ranking_html};
use super::style::{counted, thousands};
use crate::model::{
    AlarmRow, Change, ChangeRow, ChangeTotals, DecisionKind, DecisionRow, Error, LiftRow, Result, ReviewRow,
    RunRow, SourceRow, SourceStatus, Urgency, Verdict,
};
use crate::store::{Run, Store};
use crate::text::{inert_line, inert_lines};
use browser_data::{BrowserData, RuleTally};
use clusters::Duplicates;
use details::Extras;
pub use site::site_files;
use standing::Standing;
use verdicts::{SourceLine, Trend};

const SCRIPT: &str = include_str!("../../../data/templates/registry.js");
/// Between these, it is the urgent ones that are not folded.
const FEWEST_UNFOLDED: usize = 4;
const MOST_UNFOLDED: usize = 25;
const MOST_ALARMS: usize = 300;
const ALARM_LINES: usize = 4;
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
    /// One row for each skill and dimension.
    pub lift_by_dimension: Vec<LiftRow>,
    /// In the order to read them.
    pub alarms: Vec<AlarmRow>,
    /// Those in force, by skill.
    pub decisions: HashMap<String, DecisionRow>,
    /// By digest.
    pub opinions: HashMap<String, ReviewRow>,
}

impl Analysis {
    fn standing(&self) -> Standing<'_> {
        Standing::of(&self.alarms, &self.decisions, &self.opinions)
    }
}

struct ChangeGroup<'a> {
    kind: Change,
    count: u64,
    /// These are never folded away.
    dangerous: Vec<&'a ChangeRow>,
    rows: Vec<&'a ChangeRow>,
}

impl ChangeGroup<'_> {
    fn left_out(&self) -> u64 {
        self.count - (self.dangerous.len() + self.rows.len()) as u64
    }
}

#[derive(Template)]
#[template(path = "registry.html")]
struct Page<'a> {
    run_id: &'a str,
    run: RunRow,
    script_hash: String,
    skill_count: u64,
    not_fresh: Vec<&'a SourceRow>,
    alarm_tally: String,
    alarms: &'a [&'a AlarmRow],
    more_alarms: &'a [&'a AlarmRow],
    more_alarm_count: u64,
    /// The skills that have an alarm and a dialog.
    listed: HashSet<&'a str>,
    standing: &'a Standing<'a>,
    totals: Option<ChangeTotals>,
    rug_pulls: Vec<&'a ChangeRow>,
    change_groups: Vec<ChangeGroup<'a>>,
    trend: Trend,
    sources: Vec<SourceLine<'a>>,
    rule_groups: [(&'a str, Vec<&'a RuleTally>); 2],
    packages: packages::Packages,
    duplicates: Duplicates,
    forest_plot: Option<String>,
    plot_by_skill: Option<String>,
}

pub fn page(store: &Store, run: &Run, analysis: &Analysis) -> Result<String> {
    let changes = analysis.changes.as_deref().unwrap_or_default();
    let (data, rest) = rayon::join(
        || BrowserData::read(run),
        || -> Result<_> { Ok((Trend::read(store, run)?, clusters::members(store)?)) },
    );
    let (data, (trend, members)) = (data?, rest?);
    let standing = analysis.standing();
    let open: Vec<&AlarmRow> = analysis.alarms.iter().filter(|alarm| alarm.is_open()).collect();
    let urgent = open.iter().filter(|alarm| alarm.urgency == Urgency::Act).count();
    let unfolded = urgent.clamp(FEWEST_UNFOLDED, MOST_UNFOLDED).min(open.len());
    let source_rows = run.read::<SourceRow>()?;
    let page = Page {
        run_id: &run.id,
        run: run.row()?,
        script_hash: BASE64_STANDARD.encode(Sha256::digest(SCRIPT)),
        skill_count: data.skill_count(),
        not_fresh: source_rows.iter().filter(|row| row.status != SourceStatus::Fresh).collect(),
        alarm_tally: alarms::tally(open.iter().copied(), "open alarm"),
        alarms: &open[..unfolded],
        more_alarms: &open[unfolded..open.len().min(MOST_ALARMS)],
        more_alarm_count: (open.len() - unfolded) as u64,
        listed: data.ids().filter(|id| standing.has_news_of(id)).collect(),
        standing: &standing,
        totals: analysis.changes.as_ref().map(ChangeTotals::of),
        rug_pulls: changes.iter().filter(|row| row.rug_pull).take(MOST_RUG_PULLS).collect(),
        change_groups: Change::ALL.iter().filter_map(|kind| change_group(changes, *kind)).collect(),
        trend,
        sources: verdicts::by_source(run, &source_rows)?,
        rule_groups: [("Harm", top_rules(&data.rules, true)), ("Hygiene", top_rules(&data.rules, false))],
        packages: packages::Packages::of(run)?,
        duplicates: Duplicates::of(store, run, &members)?,
        forest_plot: (!analysis.pooled_lift.is_empty()).then(|| forest_html(&analysis.pooled_lift)),
        plot_by_skill: (analysis.lift_by_skill.len() > 1).then(|| ranking_html(&analysis.lift_by_skill)),
    };
    // The template escapes markup; this spells out what would hide or reorder text.
    let mut html = inert_lines(&page.render().map_err(Error::unfinished)?).into_owned();
    data.append_to(&mut html, run, &standing, &Extras::of(&analysis.lift_by_dimension, &members))?;
    html.extend(["<script>", SCRIPT, "</script>\n</body>\n</html>\n"]);
    Ok(html)
}

fn change_group(changes: &[ChangeRow], kind: Change) -> Option<ChangeGroup<'_>> {
    let is_dangerous = |row: &&ChangeRow| {
        !row.rug_pull
            && row.verdict_after == Some(Verdict::Dangerous)
            && row.verdict_before != row.verdict_after
    };
    let (mut dangerous, mut rows): (Vec<_>, Vec<_>) =
        changes.iter().filter(|row| row.change == kind).partition(is_dangerous);
    let count = (dangerous.len() + rows.len()) as u64;
    dangerous.truncate(MOST_CHANGES);
    rows.truncate(MOST_CHANGES);
    (count > 0).then_some(ChangeGroup { kind, count, dangerous, rows })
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

    fn has_urgent_alarm(&self) -> bool {
        self.alarms.iter().any(|alarm| alarm.urgency == Urgency::Act)
    }

    fn is_listed(&self, id: &str) -> bool {
        self.listed.contains(id)
    }

    fn decided(&self, id: &str) -> Option<&'static str> {
        let decision = self.standing.decision_on(id)?.decision;
        Some(if decision == DecisionKind::Block { "blocked" } else { "accepted" })
    }

    fn age(&self, alarm: &AlarmRow) -> String {
        alarms::age(alarm, jiff::Timestamp::now())
    }

    fn command(&self, alarm: &AlarmRow) -> String {
        alarms::command(alarm)
    }

    fn first_lines(&self, alarm: &AlarmRow) -> String {
        let more = if alarm.lines.len() > ALARM_LINES { "\n…" } else { "" };
        alarm.lines[..alarm.lines.len().min(ALARM_LINES)].join("\n") + more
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
