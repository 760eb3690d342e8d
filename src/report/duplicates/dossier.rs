//! What `show` prints.

use super::{counted, score};
use crate::model::{
    AlarmRow, CampaignRow, CheckStatus, ClusterRow, DecisionRow, Dossier, DuplicateKind, FileStatus,
    FindingRow, PackageReport, SkillReport, SkillRow,
};
use crate::report::alarms;
use crate::report::style::{BAD, BOLD, Cell, DIM, columns, severity_style};
use crate::text::inert_line;

/// JSON has them all.
const MOST_ROWS: usize = 40;

/// What `triage` holds of one skill.
#[derive(serde::Serialize)]
pub struct Triaged<'a> {
    #[serde(serialize_with = "alarms::as_shown")]
    pub alarms: Vec<&'a AlarmRow>,
    /// The one in force.
    pub decision: Option<&'a DecisionRow>,
    pub decisions: Vec<&'a DecisionRow>,
    /// The fingerprints of its accepted findings.
    pub accepted: Vec<&'a String>,
}

pub fn package_text(report: &PackageReport, run_id: &str, triaged: &Triaged) -> String {
    let (package, mut out) = (&report.package, report_text(&report.as_skill(), run_id, triaged));
    let lists = [
        ("Hooks and servers", &package.launches),
        ("Holds", &package.members),
        ("Not fetched", &package.not_fetched),
    ];
    for (title, items) in lists.into_iter().filter(|(_, items)| !items.is_empty()) {
        out += &section(title, "", items.iter().map(|item| vec![Cell::text(item)]).collect());
    }
    out
}

/// What a skill and a package both have.
fn report_text(report: &SkillReport, run_id: &str, triaged: &Triaged) -> String {
    let skill = &report.skill;
    let mut out = format!("{BOLD}{}{BOLD:#}\n", inert_line(&skill.skill_id));
    if let Some(description) = &skill.description {
        out += &format!("{}\n", inert_line(description.trim_end()));
    }
    out += &format!("\n{}", columns(&facts(skill, run_id)));
    if !triaged.alarms.is_empty() {
        out += &format!("\n{BOLD}Alarms{BOLD:#}\n{}", alarms::text(&triaged.alarms, MOST_ROWS));
    }
    if !triaged.decisions.is_empty() {
        let decision = |row: &&DecisionRow| {
            let state = if triaged.decision == Some(row) { "in force" } else { "" };
            let time = row.decided_at.strftime("%Y-%m-%d %H:%M").to_string();
            [&time, &row.summary(), row.finding.as_deref().unwrap_or_default(), state].map(Cell::text).into()
        };
        out += &section("Decisions", "", triaged.decisions.iter().rev().map(decision).collect());
    }
    let mut findings: Vec<&FindingRow> = report.findings.iter().collect();
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    out += &section("Findings", "none", findings.into_iter().map(|found| finding(found, triaged)).collect());
    let gaps = gaps(report);
    if !gaps.is_empty() {
        out += &section("Not checked", "", gaps);
    }
    let dependencies = report.dependencies.iter().map(|row| {
        let place = format!("{}:{}", row.file, row.line);
        [row.ecosystem.as_str(), &row.name, row.version.as_deref().unwrap_or_default(), &place]
            .map(Cell::text)
            .into()
    });
    if !report.dependencies.is_empty() {
        out += &section("Dependencies", "", dependencies.collect());
    }
    out
}

pub fn dossier_text(dossier: &Dossier, triaged: &Triaged) -> String {
    let mut out = report_text(&dossier.report, &dossier.run_id, triaged);
    let no_duplicates = match &dossier.dedupe_run_id {
        Some(run) if *run == dossier.run_id => "none",
        _ => "none on record for this run; `catalog dedupe` looks for them",
    };
    out += &section("Duplicates", no_duplicates, duplicates(dossier));
    if !dossier.campaigns.is_empty() {
        out += &section("Campaigns", "", dossier.campaigns.iter().map(campaign).collect());
    }
    out += &match &dossier.lift[..] {
        [] => section("Lift", "no evaluation results; `catalog lift` imports them", Vec::new()),
        lift => format!("\n{BOLD}Lift{BOLD:#}\n{}", crate::report::lift::forest_text(lift)),
    };
    out + &section("History", "none", history(dossier))
}

fn section(title: &str, if_empty: &str, rows: Vec<Vec<Cell>>) -> String {
    let body = match rows.len() {
        0 => format!("  {DIM}{if_empty}{DIM:#}\n"),
        1..=MOST_ROWS => columns(&rows),
        all => format!("{}  and {} more in --format json\n", columns(&rows[..MOST_ROWS]), all - MOST_ROWS),
    };
    format!("\n{BOLD}{title}{BOLD:#}\n{body}")
}

fn facts(skill: &SkillRow, run_id: &str) -> Vec<Vec<Cell>> {
    let list = |items: &[String]| (!items.is_empty()).then(|| items.join(", "));
    let size =
        format!("{}, {}", counted(skill.file_count as usize, "file"), counted(skill.bytes as usize, "byte"));
    let facts = [
        ("name", skill.name.clone()),
        ("valid", skill.valid.map(|valid| if valid { "yes" } else { "no" }.into())),
        ("quality", skill.quality.map(|quality| format!("{quality:.0}"))),
        ("version", skill.version.clone()),
        ("author", skill.author.clone()),
        ("owner", skill.owner.clone()),
        ("first seen", skill.first_seen.map(|time| time.strftime("%F").to_string())),
        ("updated", skill.updated_at.map(|time| time.strftime("%F").to_string())),
        ("licence", skill.license.clone()),
        ("tags", list(&skill.tags)),
        ("inside", skill.parent_id.clone()),
        ("plugin", skill.package_id.clone()),
        ("signature", skill.signature.map(|status| status.to_string())),
        ("signer", skill.signer.clone()),
        ("size", Some(size)),
        ("tokens", skill.tokens.map(|tokens| tokens.to_string())),
        ("capabilities", list(&skill.capabilities)),
        ("hosts", list(&skill.hosts)),
        ("sends to", list(&skill.sends_to)),
        ("digest", Some(skill.digest.clone())),
        ("last seen in", Some(run_id.into())),
    ];
    let row = |label: &str, value| vec![Cell::text(label).styled(DIM), value];
    let known = facts.into_iter().filter_map(|(label, value)| Some(row(label, Cell::text(value?))));
    [row("verdict", Cell::verdict(skill.verdict))].into_iter().chain(known).collect()
}

fn finding(finding: &FindingRow, triaged: &Triaged) -> Vec<Cell> {
    let severity = match finding.suppressed {
        true => Cell::text("suppressed").styled(DIM),
        false if triaged.accepted.contains(&&finding.fingerprint) => Cell::text("accepted").styled(DIM),
        false => Cell::text(finding.severity.as_str()).styled(severity_style(finding.severity)),
    };
    let quote = finding.excerpt.as_ref().map(|excerpt| format!("  | {excerpt}")).unwrap_or_default();
    vec![
        severity,
        Cell::text(&finding.rule),
        Cell::text(finding.place()),
        Cell::text(&finding.fingerprint).styled(DIM),
        Cell::text(finding.message.clone() + &quote),
    ]
}

/// The checks and files that fell short.
fn gaps(report: &SkillReport) -> Vec<Vec<Cell>> {
    let row = |name: &str, status: &str, reason: &Option<String>| {
        [name, status, reason.as_deref().unwrap_or_default()].map(Cell::text).into()
    };
    let checks = report.checks.iter().filter(|check| check.status > CheckStatus::Failed);
    let files = report.files.iter().filter(|file| file.status > FileStatus::Binary);
    (checks.map(|check| row(check.check_id.as_str(), check.status.as_str(), &check.reason)))
        .chain(files.map(|file| row(&file.file, file.status.as_str(), &file.reason)))
        .collect()
}

/// The skill's clusters, then its pairs with skills outside them.
fn duplicates(dossier: &Dossier) -> Vec<Vec<Cell>> {
    let id = &dossier.report.skill.skill_id;
    let member = |row: &ClusterRow| {
        let (role, note) = match (row.kind, &row.original) {
            (_, Some(original)) => {
                (Cell::text("tampered").styled(BAD), format!("copies {original}: {}", row.reasons.join("; ")))
            }
            (None, None) => {
                let reason = row.canonical_reason.map(|reason| format!("decided by: {reason}"));
                (Cell::text("canonical").styled(BOLD), reason.unwrap_or_default())
            }
            (Some(kind), None) => (Cell::text(kind.as_str()), row.evidence.join(", ")),
        };
        let note = if row.license_dropped == Some(true) { note + " (licence dropped)" } else { note };
        let name = if row.skill_id == *id { "this skill" } else { &row.skill_id };
        let similarity = Cell::number(row.similarity.map(score).unwrap_or_default());
        vec![
            Cell::text(format!("{} cluster", row.level)),
            role,
            similarity,
            Cell::text(format!("{name}  {note}").trim_end()),
        ]
    };
    let mut members: Vec<&ClusterRow> = dossier.clusters.iter().collect();
    members.sort_by_key(|row| (row.level, !row.canonical, row.skill_id != *id, !row.tampered));
    let clustered: foldhash::HashSet<&String> = members.iter().map(|row| &row.skill_id).collect();
    let pairs = dossier.duplicates.iter().filter_map(|pair| {
        let other = if pair.skill_a == *id { &pair.skill_b } else { &pair.skill_a };
        let value = if pair.kind == DuplicateKind::Overlap { pair.cosine } else { pair.body_similarity };
        let value = Cell::number(value.map(score).unwrap_or_default());
        (!clustered.contains(other))
            .then(|| vec![Cell::text("pair"), Cell::text(pair.kind.as_str()), value, Cell::text(other)])
    });
    members.iter().map(|row| member(row)).chain(pairs).collect()
}

fn campaign(row: &CampaignRow) -> Vec<Cell> {
    let rule = Cell::text(row.rule.as_deref().unwrap_or_default()).styled(DIM);
    vec![Cell::text(&row.address), Cell::verdict(row.verdict), Cell::text(&row.skill_id), rule]
}

/// The runs in which something changed, newest first.
fn history(dossier: &Dossier) -> Vec<Vec<Cell>> {
    let spans = dossier.history.chunk_by(|a, b| (&a.digest, a.verdict) == (&b.digest, b.verdict));
    let mut before = None;
    let mut rows: Vec<Vec<Cell>> = Vec::new();
    for span in spans {
        let first = &span[0];
        let event =
            match (first.change.as_ref().filter(|change| change.rug_pull), before.replace(&first.digest)) {
                (Some(change), _) => {
                    Cell::text(format!("rug pull: {}", change.reasons.join("; "))).styled(BAD)
                }
                (None, None) => Cell::text("first seen"),
                (None, Some(digest)) => {
                    Cell::text(if *digest == first.digest { "rejudged" } else { "changed" })
                }
            };
        let version = Cell::text(first.version.as_deref().unwrap_or("-"));
        rows.push(vec![
            Cell::text(&first.run_id),
            Cell::verdict(first.verdict),
            version,
            Cell::text(counted(span.len(), "run")),
            event,
        ]);
    }
    rows.reverse();
    rows
}
