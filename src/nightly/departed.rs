//! What must outlive a pruned run: the skills that were never seen after it.

use std::collections::{BTreeSet, HashSet};

use crate::model::{CheckRow, FileRow, FindingRow, Result, RuleRow, SkillRow, SourceRow, Table, row};
use crate::store::{Run, StagedRun, StoreWriter};

row! {
    struct Id {
        skill_id: String,
    }
}

fn ids_of(run: &Run) -> Result<HashSet<String>> {
    Ok(run.reader::<SkillRow, Id>()?.rows_where(|_| true)?.into_iter().map(|row| row.skill_id).collect())
}

/// The oldest of `runs` that is believed before `run`: a later one, and a night if that was.
fn successor<'a>(run: &Run, runs: &'a [Run], nights: &BTreeSet<String>) -> Option<&'a Run> {
    runs.iter().find(|next| next.id > run.id && (nights.contains(&next.id) || !nights.contains(&run.id)))
}

/// Keeps the rows of each skill of `run` that its successor among the `published` lacks.
pub(super) fn keep_departed(store: &StoreWriter, run: &Run, published: &[Run]) -> Result<()> {
    let next = successor(run, published, &store.nights()?).filter(|next| next.check_comparable().is_ok());
    let gone = &ids_of(run)? - &next.map(ids_of).transpose()?.unwrap_or_default();
    if gone.is_empty() {
        return Ok(());
    }
    let staged = store.stage_departed(run)?;
    copy_rows::<SkillRow>(run, &gone, &staged)?;
    copy_rows::<FileRow>(run, &gone, &staged)?;
    copy_rows::<FindingRow>(run, &gone, &staged)?;
    staged.write(&[run.row()?])?;
    staged.write(&run.read::<RuleRow>()?)?;
    staged.write::<SourceRow>(&[])?;
    staged.write::<CheckRow>(&[])?;
    store.keep_departed(staged)
}

fn copy_rows<T: Table>(run: &Run, ids: &HashSet<String>, staged: &StagedRun) -> Result<()> {
    staged.write(&run.reader::<T, T>()?.rows_of_skills(|id| ids.contains(id))?)
}

/// Removes what is left of a run once all of its skills are back.
pub(super) fn drop_returned(store: &StoreWriter) -> Result<()> {
    let (runs, nights) = (store.runs()?, store.nights()?);
    let mut known = None::<(&Run, HashSet<String>)>;
    for departed in store.departed_runs()? {
        let Some(next) = successor(&departed, &runs, &nights) else { continue };
        if known.as_ref().is_none_or(|(run, _)| *run != next) {
            known = Some((next, ids_of(next)?));
        }
        let gone = ids_of(&departed)?;
        if known.as_ref().is_some_and(|(_, back)| gone.is_subset(back)) {
            store.remove_run(&departed)?;
        }
    }
    Ok(())
}
