//! The body of `catalog lift`: a forest plot, or one ranking for each dimension.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::{forest_text, labels};
use crate::model::{Decision, LiftRow};
use crate::report::style::{BOLD, Cell, DIM, columns, counted, thousands};
use crate::text::{inert_line, shorten};

/// Of a long ranking, this many from the top and from the bottom are shown.
pub(super) const BEST: usize = 15;
const WORST: usize = 5;
const MOST_NOTES: usize = 4;

/// Each dimension's rows, best first.
fn rankings(rows: &[LiftRow]) -> BTreeMap<&str, Vec<&LiftRow>> {
    let mut dimensions: BTreeMap<&str, Vec<&LiftRow>> = BTreeMap::new();
    rows.iter().for_each(|row| dimensions.entry(&row.dimension).or_default().push(row));
    dimensions.values_mut().for_each(|rows| rows.sort_by_key(|row| row.rank.unwrap_or(i64::MAX)));
    dimensions
}

fn ends(ranking: &[&LiftRow], all: bool) -> Vec<LiftRow> {
    let is_shown = |place: &usize| all || *place < BEST || place + WORST >= ranking.len();
    (0..ranking.len()).filter(is_shown).map(|place| ranking[place].clone()).collect()
}

/// The rows that [`lift_text`] shows, in its order.
pub fn rows_to_show(rows: &[LiftRow], all: bool) -> Vec<LiftRow> {
    rankings(rows).values().flat_map(|ranking| ends(ranking, all)).collect()
}

pub fn lift_text(rows: &[LiftRow], all: bool) -> String {
    let rankings = rankings(rows);
    let mut out = String::new();
    if rankings.values().all(|ranking| ranking.len() == 1) {
        out += &tables(rows, false);
    } else {
        for (dimension, ranking) in &rankings {
            let _ = writeln!(out, "{BOLD}{}{BOLD:#}: {}", inert_line(dimension), tally(ranking));
            let shown = ends(ranking, all);
            out += &tables(&shown, true);
            if shown.len() < ranking.len() {
                let _ = writeln!(
                    out,
                    "{DIM}  The best {BEST} and the worst {WORST}; --all shows every one.{DIM:#}\n"
                );
            }
        }
    }
    out + &notes(rows)
}

fn tally(ranking: &[&LiftRow]) -> String {
    let count = |holds: &dyn Fn(&LiftRow) -> bool| ranking.iter().filter(|row| holds(row)).count() as u64;
    let decided = Decision::ALL.iter().map(|decision| (count(&|row| row.decision == *decision), decision));
    let parts =
        decided.filter(|(count, _)| *count > 0).map(|(n, it)| format!("{} {}", it.in_words(), thousands(n)));
    parts.collect::<Vec<_>>().join(", ")
}

type Detail = (&'static str, fn(&LiftRow) -> Option<String>);

const RANK_DETAILS: [Detail; 3] = [
    ("rank", |row| row.rank.map(|rank| rank.to_string())),
    ("shrunk lift", |row| row.shrunk_lift.map(|lift| format!("{lift:+.1}"))),
    ("q", |row| row.q_value.map(|q| format!("{q:.3}"))),
];

const SKILL_DETAILS: [Detail; 6] = [
    ("cases", |row| row.n_cases.map(|cases| thousands(cases as u64))),
    ("worst regression", |row| {
        let case = row.worst_case_id.as_ref().map(|case| format!(" on {}", shorten(case, 24)));
        row.worst_regression.map(|fall| format!("{fall:.0}{}", case.unwrap_or_default()))
    }),
    ("pass@k", |row| {
        Some(format!("{:.0}% → {:.0}% @{}", row.baseline_pass_at_k?, row.with_skill_pass_at_k?, row.pass_k?))
    }),
    ("tokens", |row| row.tokens_change.map(|change| format!("{change:+.0}"))),
    ("seconds", |row| row.seconds_change.map(|change| format!("{change:+.1}"))),
    ("more cases to settle", |row| {
        row.more_cases.filter(|more| *more > 0).map(|more| thousands(more as u64))
    }),
];

/// The plot, and under it the details that any row has.
fn tables(rows: &[LiftRow], is_ranking: bool) -> String {
    let is_of_skills = rows.iter().any(|row| row.skill.is_some() || row.more_cases.is_some());
    let details =
        RANK_DETAILS.iter().filter(|_| is_ranking).chain(SKILL_DETAILS.iter().filter(|_| is_of_skills));
    let details: Vec<&Detail> = details.filter(|(_, of)| rows.iter().any(|row| of(row).is_some())).collect();
    let mut out = forest_text(rows) + "\n";
    if !details.is_empty() {
        let heading = details.iter().map(|(name, _)| Cell::number(name).styled(DIM));
        let mut table = vec![[Cell::text("")].into_iter().chain(heading).collect()];
        for (row, label) in rows.iter().zip(labels(rows)) {
            let cells = details.iter().map(|(_, of)| Cell::number(of(row).unwrap_or("-".into())));
            table.push([Cell::text(label)].into_iter().chain(cells).collect());
        }
        out += &(columns(&table) + "\n");
    }
    out
}

/// How the intervals were made, and why some rows have none.
fn notes(rows: &[LiftRow]) -> String {
    let mut methods: BTreeMap<(&str, &str), (i64, i64)> = BTreeMap::new();
    let mut reasons: BTreeMap<&str, u64> = BTreeMap::new();
    for row in rows {
        if row.ci_low.is_some() {
            let (fewest, most) = methods.entry((&row.method, &row.cluster_by)).or_insert((i64::MAX, 0));
            (*fewest, *most) = (row.n_clusters.min(*fewest), row.n_clusters.max(*most));
        } else if let Some(reason) = &row.reason {
            *reasons.entry(reason).or_default() += 1;
        }
    }
    let mut out = String::new();
    for ((method, cluster_by), (fewest, most)) in methods {
        let [fewest, most] = [fewest, most].map(|count| thousands(count as u64));
        let clusters = if fewest == most { most } else { format!("{fewest} to {most}") };
        let _ = writeln!(
            out,
            "{DIM}Intervals: {method}, clustered by {cluster_by} ({clusters} clusters).{DIM:#}"
        );
    }
    let is_withheld = |row: &&LiftRow| {
        row.discovery == Some(false)
            && row.ci_low.zip(row.ci_high).is_some_and(|(low, high)| low > 0.0 || high < 0.0)
    };
    if let withheld @ 1.. = rows.iter().filter(is_withheld).count() as u64 {
        let intervals = counted(withheld, "interval");
        let _ = writeln!(
            out,
            "No effect is claimed for {intervals} clear of zero: among so many rows, luck does that."
        );
    }
    for (reason, count) in reasons.into_iter().take(MOST_NOTES) {
        let _ = writeln!(
            out,
            "No interval for {} of {} rows: {}.",
            thousands(count),
            thousands(rows.len() as u64),
            inert_line(reason)
        );
    }
    out
}
