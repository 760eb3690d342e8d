//! Gathers every row that a store has of one skill.

use std::path::Path;

use crate::index::Corpus;
use crate::model::{
    ChangeRow, CheckRow, ClusterRow, Dossier, DuplicateRow, Error, FileRow, FindingRow, Result, Row,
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

row! {
    struct Stamped {
        run_id: String,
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
    };
    let dedupe_table = |name| store.dedupe_dir().join(format!("{name}.parquet"));
    let clusters = dedupe_table(ClusterRow::NAME);
    let own = rows_in(&clusters, |row: &ClusterRow| row.skill_id == id)?;
    let mut is_first = true;
    Ok(Dossier {
        dedupe_run_id: rows_in(&clusters, |_: &Stamped| std::mem::take(&mut is_first))?
            .pop()
            .map(|row| row.run_id),
        duplicates: rows_in(&dedupe_table(DuplicateRow::NAME), |row: &DuplicateRow| {
            row.skill_a == id || row.skill_b == id
        })?,
        clusters: rows_in(&clusters, |row: &ClusterRow| {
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
        let changes = store.changes_dir().join(format!("{}.parquet", run.id));
        let change = rows_in(&changes, |row: &ChangeRow| row.skill_id == id)?.pop();
        history.push(Sighting { run_id: run.id.clone(), digest, version, verdict, change });
        last_run = Some(run);
    }
    Ok((history, last_run))
}

fn rows_of<T: Table>(run: &Run, keep: impl FnMut(&T) -> bool) -> Result<Vec<T>> {
    run.reader::<T, T>()?.rows_where(keep)
}

fn rows_in<R: Row>(path: &Path, keep: impl FnMut(&R) -> bool) -> Result<Vec<R>> {
    if path.exists() { TableReader::open(path)?.rows_where(keep) } else { Ok(Vec::new()) }
}
