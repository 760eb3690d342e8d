//! Gathers every row that a store has of one skill.

use crate::index::Corpus;
use crate::model::{
    ChangeRow, CheckRow, ClusterRow, DedupeRow, Dossier, DuplicateRow, Error, FileRow, FindingRow, Result,
    Sighting, SkillReport, SkillRow, Table, Verdict, row,
};
use crate::store::{Run, Store, TableReader};

row! {
    struct Seen {
        skill_id: String,
        digest: String,
        version: Option<String>,
        verdict: Option<Verdict>,
    }
}

/// The skill in the latest run or, if it has been removed, in the last run that had it.
pub fn dossier(store: &Store, wanted: &str) -> Result<Dossier> {
    let corpus = Corpus::latest(store)?;
    let found = corpus.find(wanted).map(|at| corpus.skills[at].skill_id.clone());
    let id = found.as_deref().unwrap_or(wanted);
    let (history, last_run) = history(store, id, &corpus.run)?;
    let Some(run) = last_run else { return Err(found.err().unwrap_or_else(|| gone(wanted))) };
    let report = SkillReport {
        skill: rows_of(&run, |row: &SkillRow| row.skill_id == id)?.pop().ok_or_else(|| gone(wanted))?,
        checks: rows_of(&run, |row: &CheckRow| row.skill_id == id)?,
        findings: rows_of(&run, |row: &FindingRow| row.skill_id == id)?,
        files: rows_of(&run, |row: &FileRow| row.skill_id == id)?,
        dependencies: run
            .rows_if_any(|row: &crate::model::DependencyRow| row.skill_id.as_deref() == Some(id))?,
    };
    let own = dedupe_rows(store, |row: &ClusterRow| row.skill_id == id)?;
    let mut campaigns = store.campaigns()?;
    let addresses: Vec<String> =
        campaigns.iter().filter(|row| row.skill_id == id).map(|row| row.address.clone()).collect();
    campaigns.retain(|row| addresses.contains(&row.address));
    Ok(Dossier {
        campaigns,
        dedupe_run_id: dedupe_rows(store, |_: &DedupeRow| true)?.pop().map(|row| row.run_id),
        duplicates: dedupe_rows(store, |row: &DuplicateRow| row.skill_a == id || row.skill_b == id)?,
        clusters: dedupe_rows(store, |row: &ClusterRow| {
            own.iter().any(|own| own.cluster_id == row.cluster_id)
        })?,
        lift: crate::lift::lift_of_skill(store, id)?,
        run_id: run.id,
        report,
        history,
    })
}

fn gone(wanted: &str) -> Error {
    Error::unfinished(format!("{wanted}: its run was removed while it was being read. Try again"))
}

/// Also gives the last run that has the skill.
fn history(store: &Store, id: &str, latest: &Run) -> Result<(Vec<Sighting>, Option<Run>)> {
    let (mut history, mut last_run) = (Vec::new(), None);
    for run in store.runs()?.into_iter().filter(|run| run.id <= latest.id) {
        let seen = run.reader::<SkillRow, Seen>()?.rows_where(|row| row.skill_id == id)?.pop();
        let Some(Seen { digest, version, verdict, .. }) = seen else { continue };
        let changes = store.changes_path(&run.id);
        let rows = changes
            .exists()
            .then(|| TableReader::open(&changes)?.rows_where(|row: &ChangeRow| row.skill_id == id));
        let change = rows.transpose()?.and_then(|mut rows| rows.pop());
        history.push(Sighting { run_id: run.id.clone(), digest, version, verdict, change });
        last_run = Some(run);
    }
    Ok((history, last_run))
}

fn rows_of<T: Table>(run: &Run, keep: impl FnMut(&T) -> bool) -> Result<Vec<T>> {
    run.reader::<T, T>()?.rows_where(keep)
}

fn dedupe_rows<T: Table>(store: &Store, keep: impl FnMut(&T) -> bool) -> Result<Vec<T>> {
    store.dedupe_table::<T, T>()?.rows_where(keep)
}

/// The latest run's package with this id, else its only one with this name. With the run's id.
pub fn package(store: &Store, wanted: &str) -> Result<Option<(String, crate::model::PackageReport)>> {
    let run = store.require_latest()?;
    let mut found = run.packages(|row| row.package_id == wanted || row.name.as_deref() == Some(wanted))?;
    let only = (found.len() == 1).then_some(0);
    let at = found.iter().position(|report| report.package.package_id == wanted).or(only);
    Ok(at.map(|at| (run.id, found.swap_remove(at))))
}
