//! What `dedupe` prints.

use super::{counted, score, tampered_text, thousands};
use crate::model::{ClusterLevel, Compared, DedupeSummary, NotCompared, ShareSummary};
use crate::report::style::{BAD, BOLD, Cell, DIM, PLAIN, columns};

const MOST_TAMPERED_SHOWN: usize = 10;
const MOST_CAMPAIGNS_SHOWN: usize = 10;

pub fn summary_text(summary: &DedupeSummary) -> String {
    let mut out = tampered_first(summary);
    out += &format!(
        "{BOLD}{} of {} redundant ({:.1}%){BOLD:#} at threshold {}\n",
        thousands(summary.redundant),
        counted(summary.skills, "skill"),
        100.0 * summary.redundant as f64 / summary.skills.max(1) as f64,
        summary.copy_threshold,
    );
    out += &totals(summary);
    out += &left_out(summary);
    out += &campaigns(summary);
    for level in ClusterLevel::ALL {
        let clusters = summary.largest_clusters.iter().filter(|cluster| cluster.level == *level);
        let mut rows =
            vec![["skills", "lowest", "canonical skill"].map(|title| Cell::text(title).styled(DIM)).into()];
        rows.extend(clusters.map(|cluster| {
            let numbers = [thousands(cluster.skills), score(cluster.lowest_similarity)].map(Cell::number);
            numbers.into_iter().chain([Cell::text(&cluster.canonical)]).collect::<Vec<_>>()
        }));
        if rows.len() > 1 {
            out += &format!("\n{BOLD}Largest {level} clusters{BOLD:#}\n{}", columns(&rows));
        }
    }
    let stages: Vec<String> =
        summary.stages.iter().map(|time| format!("{} {:.2} s", time.stage, time.seconds)).collect();
    out += &format!("\n{DIM}{}\n", stages.join(", "));
    if let Some(model) = summary.model.as_deref().filter(|_| summary.overlap_checked) {
        let model = crate::text::inert_line(model);
        out += &format!(
            "{model}: {} embedded, {} reused\n",
            thousands(summary.embedded),
            thousands(summary.reused)
        );
    }
    out += &compared_text(&summary.compared);
    out += &summary.index.map_or("\n".into(), |index| format!(" (--index {index})\n"));
    out + &format!(
        "Every row is in the store's dedupe/clusters.parquet, duplicates.parquet and campaigns.parquet{DIM:#}\n"
    )
}

pub fn share_text(share: &ShareSummary) -> String {
    format!(
        "Shard {} of run {}. {}\n`catalog dedupe`, with the same settings, joins the shards and writes the tables\n",
        share.shard,
        share.run_id,
        compared_text(&share.compared)
    )
}

fn compared_text(compared: &Compared) -> String {
    let descriptions = compared.descriptions.map(|count| format!(" and {}", counted(count, "description")));
    let bodies = if compared.bodies == 1 { "body" } else { "bodies" };
    format!(
        "Compared {} {bodies}{} with the rest",
        thousands(compared.bodies),
        descriptions.unwrap_or_default()
    )
}

/// Identical tampered skills are shown once.
fn tampered_first(summary: &DedupeSummary) -> String {
    let mut shown: Vec<&crate::model::TamperedCopy> = Vec::new();
    for copy in &summary.tampered_copies {
        let is_repeat = shown
            .iter()
            .any(|other| (&other.original, &other.added_lines) == (&copy.original, &copy.added_lines));
        if shown.len() < MOST_TAMPERED_SHOWN && !is_repeat {
            shown.push(copy);
        }
    }
    let mut out: String = shown.iter().map(|copy| tampered_text(copy)).collect();
    if summary.tampered > shown.len() {
        let more = counted(summary.tampered - shown.len(), "more tampered skill");
        out += &format!("{BAD}and {more}{BAD:#}: --format json lists them all\n\n");
    }
    out
}

fn totals(summary: &DedupeSummary) -> String {
    let row = |count: Option<usize>, label: &str, note: String, style| {
        vec![
            Cell::number(count.map_or("-".into(), thousands)).styled(style),
            Cell::text(label).styled(style),
            Cell::text(note),
        ]
    };
    let overlap_note = match summary.overlap_clusters {
        Some(clusters) => format!(
            "more compete for another skill's requests, in {} (cosine {} and up)",
            counted(clusters, "cluster"),
            summary.overlap_threshold
        ),
        None => "overlap was not checked".into(),
    };
    let clusters = counted(summary.copy_clusters, "cluster");
    columns(&[
        row(Some(summary.identical), "identical", "to their canonical skill in every file".into(), PLAIN),
        row(
            Some(summary.copies),
            "copies",
            format!("of its body; with the identical ones, in {clusters}"),
            PLAIN,
        ),
        row(
            Some(summary.derived),
            "derived",
            format!("more are reworded or translated, in {}", counted(summary.families, "family cluster")),
            PLAIN,
        ),
        row(
            Some(summary.license_dropped),
            "relicensed",
            "among all those lack their original's licence".into(),
            PLAIN,
        ),
        row(
            Some(summary.tampered),
            "tampered",
            "among all those add harm".into(),
            if summary.tampered > 0 { BAD } else { PLAIN },
        ),
        row(summary.overlapping, "overlaps", overlap_note, PLAIN),
    ])
}

fn campaigns(summary: &DedupeSummary) -> String {
    if summary.campaigns.is_empty() {
        return String::new();
    }
    let mut rows =
        vec![["skills", "not dangerous", "address"].map(|title| Cell::text(title).styled(DIM)).into()];
    rows.extend(summary.campaigns.iter().take(MOST_CAMPAIGNS_SHOWN).map(|campaign| {
        vec![
            Cell::number(thousands(campaign.skills)),
            Cell::number(thousands(campaign.unblocked)),
            Cell::text(&campaign.address),
        ]
    }));
    let count = counted(summary.campaigns.len(), "campaign");
    format!("\n{BAD}{count}{BAD:#}: skills that share an address from a critical finding\n{}", columns(&rows))
}

fn left_out(summary: &DedupeSummary) -> String {
    let NotCompared { empty, placeholder, not_english } = summary.not_compared;
    let mut out = String::new();
    if empty + placeholder + not_english > 0 {
        out += &format!(
            "Not checked for overlap: {} ({} empty, {} placeholder, {} not in English)\n",
            counted(empty + placeholder + not_english, "description"),
            thousands(empty),
            thousands(placeholder),
            thousands(not_english)
        );
    }
    if summary.unread + summary.lost > 0 {
        out += &format!(
            "Not checked for copies: {} with no readable SKILL.md\n",
            counted(summary.unread + summary.lost, "skill")
        );
    }
    out
}
