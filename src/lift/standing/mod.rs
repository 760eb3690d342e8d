//! Which score rows count. Each observation does so once, however its file grows, changes or moves.

mod likeness;
mod sheet;

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};

use super::columns::{Scores, TextColumn};
use super::holdings::{Holding, Holdings};
use super::import::IdKind;
use crate::model::{Result, Standing};
use likeness::{Likeness, Profile, are_other_trials, telling_figures};
use sheet::{Mark, Sheet, read_sheets};

/// What is known of an import beside its rows.
pub struct Arrival<'a> {
    /// What each file held before.
    pub earlier: &'a Holdings,
    /// What the files that were just read hold.
    pub read: &'a Holdings,
    /// Stored evaluations that are replaced whole, not row by row.
    pub replaced_whole: &'a HashSet<String>,
    /// Whether the file at a place has gone, or has changed since it was read.
    pub has_left: &'a dyn Fn(&str) -> bool,
    /// Whether to delete what the files held before.
    pub replace: bool,
}

pub struct Settled {
    /// That of each stored row, and then of each imported one. `None` for a row that goes, because
    /// an imported row takes its place or the user asked for that.
    pub standings: Vec<Option<Standing>>,
    /// The evaluations and skills that are left with a row.
    pub with_rows: HashSet<(String, String)>,
}

pub fn settle(stored: Option<&dyn Scores>, imported: &dyn Scores, arrival: &Arrival) -> Result<Settled> {
    let mut standings = Vec::new();
    let mut sheets = stored.map_or(Ok(Vec::new()), |stored| read_sheets(stored, &mut standings))?;
    let first_imported = sheets.len();
    sheets.extend(read_sheets(imported, &mut standings)?);
    let profiles = Vec::from_iter(sheets.iter().map(|_| Default::default()));
    let mut by_name: HashMap<_, Vec<usize>> = HashMap::default();
    sheets.iter().enumerate().for_each(|(at, sheet)| by_name.entry(sheet.name()).or_default().push(at));
    let known = Known { sheets: &sheets, first_imported, by_name, profiles: &profiles, arrival };
    let mut rulings =
        Rulings { standings, is_over: sheets.iter().map(|sheet| sheet.is_superseded).collect() };

    (0..first_imported).for_each(|old| known.replace_rows(old, &mut rulings));
    for (place, holdings) in arrival.read.by_place() {
        known.follow_file(place, holdings, &mut rulings);
    }
    known.end_renamed_jobs(&mut rulings);
    let mut by_skill: HashMap<&str, Vec<usize>> = HashMap::default();
    for (at, sheet) in sheets.iter().enumerate().filter(|(_, sheet)| sheet.kind != IdKind::Given) {
        by_skill.entry(&sheet.skill).or_default().push(at);
    }
    by_skill.values().for_each(|of_skill| known.compare_across_files(of_skill, &mut rulings));
    let standings = rulings.standings;
    let left =
        sheets.iter().filter(|sheet| sheet.marks.iter().any(|it| standings[it.row as usize].is_some()));
    let with_rows = left.map(|sheet| (sheet.evaluation_id.clone(), sheet.skill.clone())).collect();
    Ok(Settled { standings, with_rows })
}

/// Which of these rows would count in a store that held no others.
pub fn settle_alone(scores: &dyn Scores, read: &Holdings) -> Result<Vec<bool>> {
    let (earlier, replaced_whole) = (&Holdings::default(), &HashSet::default());
    let arrival = Arrival { earlier, read, replaced_whole, has_left: &|_| false, replace: false };
    Ok(settle(None, scores, &arrival)?
        .standings
        .into_iter()
        .map(|it| it == Some(Standing::Counted))
        .collect())
}

/// Which stored rows count. A table of 0.1.0 does not say, so its rows are settled as it is read.
pub fn counted_rows(scores: &dyn Scores) -> Result<Vec<bool>> {
    if !scores.has_column("standing") {
        return settle_alone(scores, &Holdings::default());
    }
    let mut counted = Vec::new();
    for part in 0..scores.part_sizes().len() {
        scores.read_part(part, &["standing"], &mut |batch| {
            let standing = TextColumn::of(batch, "standing")?;
            let counts = |row| standing.text(row).is_none_or(|word| word == Standing::Counted.as_str());
            counted.extend((0..batch.num_rows()).map(counts));
            Ok(())
        })?;
    }
    Ok(counted)
}

struct Rulings {
    standings: Vec<Option<Standing>>,
    /// By sheet: whether it no longer speaks for any file.
    is_over: Vec<bool>,
}

impl Rulings {
    /// A row that has gone stays gone.
    fn set(&mut self, rows: impl IntoIterator<Item = u32>, standing: Option<Standing>) {
        for row in rows {
            let slot = &mut self.standings[row as usize];
            *slot = slot.and(standing);
        }
    }

    fn end(&mut self, at: usize, sheet: &Sheet, standing: Option<Standing>) {
        self.set(sheet.marks.iter().map(|mark| mark.row), standing);
        self.is_over[at] = true;
    }
}

const SUPERSEDED: Option<Standing> = Some(Standing::Superseded);

/// Sheets go by their place in `sheets`: the stored ones, oldest first, and then the imported.
struct Known<'a> {
    sheets: &'a [Sheet],
    first_imported: usize,
    by_name: HashMap<(&'a str, &'a str), Vec<usize>>,
    /// Without dates and with them.
    profiles: &'a [[OnceCell<Profile>; 2]],
    arrival: &'a Arrival<'a>,
}

impl<'a> Known<'a> {
    fn likeness(&self, old: usize, new: usize) -> Likeness<'a> {
        // A table that gains its dates, or whose dates could not be read before, is the same table.
        let with_time = self.sheets[old].has_dates && self.sheets[new].has_dates;
        let profile = |at: usize| {
            self.profiles[at][usize::from(with_time)].get_or_init(|| Profile::of(&self.sheets[at], with_time))
        };
        Likeness::of(profile(old), profile(new))
    }

    fn named(&self, name: (&'a str, &'a str), imported: bool) -> impl Iterator<Item = usize> {
        let all = self.by_name.get(&name).into_iter().flatten().copied();
        all.filter(move |at| (*at >= self.first_imported) == imported)
    }

    /// The imported sheets of the same evaluation.
    fn twins(&self, old: usize) -> impl Iterator<Item = usize> {
        let sheet = &self.sheets[old];
        self.named(sheet.name(), true).filter(move |new| self.sheets[*new].may_be_version_of(sheet))
    }

    /// Within an evaluation, a row replaces the one for the same trial.
    fn replace_rows(&self, old: usize, rulings: &mut Rulings) {
        let sheet = &self.sheets[old];
        if self.arrival.replaced_whole.contains(&sheet.evaluation_id) {
            return rulings.end(old, sheet, None);
        }
        let trials: HashSet<u64> =
            self.twins(old).flat_map(|new| &self.sheets[new].marks).map(Mark::trial).collect();
        if !trials.is_empty() {
            let replaced = sheet.marks.iter().filter(|mark| trials.contains(&mark.trial()));
            rulings.set(replaced.map(|mark| mark.row), None);
            rulings.is_over[old] = true;
        }
    }

    /// A file that was read before now says what it holds, unless it was reused for other trials.
    fn follow_file(&self, place: &str, holdings: &'a [Holding], rulings: &mut Rulings) {
        let before = self.arrival.earlier.at(place);
        if before.is_empty() {
            return;
        }
        let mut now: HashMap<&str, Vec<usize>> = HashMap::default();
        for held in holdings {
            now.entry(&held.skill).or_default().extend(self.named(held.name(), true));
        }
        let (mut is_edit, mut without_successor) = (false, Vec::new());
        for (held, old) in before.iter().flat_map(|it| self.named(it.name(), false).map(move |old| (it, old)))
        {
            let sheet = &self.sheets[old];
            let is_only_here = self.arrival.earlier.holders(sheet.name()).all(|it| it.place == place);
            let of_skill = now.get(sheet.skill.as_str());
            let mut candidates = of_skill.into_iter().flatten().copied().filter(|new| {
                let new = &self.sheets[*new];
                new.may_be_version_of(sheet) && (sheet.kind != IdKind::Given || new.name() == sheet.name())
            });
            if self.twins(old).next().is_some() {
                let twin = candidates.find(|new| self.sheets[*new].name() == sheet.name());
                is_edit |= held.is_current && twin.is_some_and(|new| self.likeness(old, new).looks_edited());
                if let Some(new) = twin {
                    self.end_missing_rows(old, new, rulings);
                }
            } else if self.arrival.replace {
                rulings.end(old, sheet, SUPERSEDED.filter(|_| !is_only_here));
            } else if rulings.is_over[old] {
                continue;
            } else if sheet.kind == IdKind::Iteration || (sheet.kind == IdKind::Report && of_skill.is_some())
            {
                rulings.end(old, sheet, SUPERSEDED);
            } else if let Some(new) = candidates.find(|new| !are_other_trials(sheet, &self.sheets[*new])) {
                let likeness = self.likeness(old, new);
                is_edit |= held.is_current && likeness.looks_edited();
                self.hand_over(old, likeness, rulings);
            } else if held.is_current {
                without_successor.push(old);
            }
        }
        if without_successor.is_empty() {
            return;
        }
        let imported = || now.values().flatten().map(|new| &self.sheets[*new]);
        let figures: HashSet<u64> = imported().filter_map(telling_figures).collect();
        for old in without_successor {
            let sheet = &self.sheets[old];
            let is_relabelled = telling_figures(sheet).is_some_and(|code| figures.contains(&code));
            // The scores of a version that the file has moved on from can still be asked for.
            let is_earlier_version = now.get(sheet.skill.as_str()).is_some_and(|of_skill| {
                of_skill.iter().all(|new| !self.sheets[*new].may_be_version_of(sheet))
            });
            if (is_edit || is_relabelled) && !is_earlier_version {
                rulings.end(old, sheet, SUPERSEDED);
            }
        }
    }

    /// The rows that were taken out of a file whose evaluation keeps its id.
    fn end_missing_rows(&self, old: usize, new: usize, rulings: &mut Rulings) {
        let (old, new) = (&self.sheets[old], &self.sheets[new]);
        let origins_of = |sheet: &Sheet| HashSet::from_iter(sheet.marks.iter().map(|mark| mark.origin));
        // Other files may hold other parts of the evaluation, and only `origin` tells whose a row is.
        let are_files_distinct = origins_of(old).len() >= self.arrival.earlier.holders(old.name()).count();
        if are_files_distinct && (self.arrival.replace || !are_other_trials(old, new)) {
            let origins = origins_of(new);
            let own = old.marks.iter().filter(|mark| origins.contains(&mark.origin));
            rulings.set(own.map(|mark| mark.row), SUPERSEDED.filter(|_| !self.arrival.replace));
        }
    }

    /// The rows that an edit left alone live on in the new sheet. The others stay, superseded.
    fn hand_over(&self, old: usize, likeness: Likeness, rulings: &mut Rulings) {
        rulings.end(old, &self.sheets[old], SUPERSEDED);
        rulings.set(likeness.shared, None);
    }

    /// A Harbor job whose skill now goes by another name still ran only once.
    fn end_renamed_jobs(&self, rulings: &mut Rulings) {
        let is_job = |sheet: &&Sheet| sheet.kind == IdKind::HarborJob && sheet.has_dates;
        let (stored, imported) = self.sheets.split_at(self.first_imported);
        let trials = |sheet: &'a Sheet| {
            let job = sheet.origin.rsplit('/').next();
            sheet.marks.iter().map(move |mark| (job, mark.trial(), mark.time))
        };
        let now: HashSet<_> = imported.iter().filter(is_job).flat_map(trials).collect();
        for (old, sheet) in stored.iter().enumerate().filter(|(_, sheet)| is_job(sheet)) {
            if !rulings.is_over[old] && trials(sheet).all(|trial| now.contains(&trial)) {
                rulings.end(old, sheet, SUPERSEDED);
            }
        }
    }

    /// Holds each of a skill's sheets against the later ones, newest first.
    fn compare_across_files(&self, of_skill: &[usize], rulings: &mut Rulings) {
        let live: Vec<usize> = of_skill.iter().copied().filter(|at| !rulings.is_over[*at]).collect();
        for (position, &old) in live.iter().enumerate().rev() {
            let sheet = &self.sheets[old];
            rulings.set(sheet.marks.iter().map(|mark| mark.row), Some(Standing::Counted));
            let is_comparable = |new: &usize| {
                let new = &self.sheets[*new];
                new.kind == sheet.kind
                    && new.evaluation_id != sheet.evaluation_id
                    && new.may_be_skill_of(sheet)
                    && (sheet.digest.is_none() || sheet.digest == new.digest)
            };
            let later = || live[position + 1..].iter().copied().filter(is_comparable);
            let is_outdone = sheet.kind == IdKind::Iteration
                && live.iter().any(|new| is_next_iteration(sheet, &self.sheets[*new]));
            if is_outdone || later().any(|new| self.is_later_state(old, new)) {
                rulings.end(old, sheet, SUPERSEDED);
            } else if sheet.kind == IdKind::Table {
                for new in later() {
                    let likeness = self.likeness(old, new);
                    if !rulings.is_over[new] && likeness.is_beyond_chance() {
                        rulings.set(likeness.shared, Some(Standing::Repeat));
                    }
                }
            }
        }
    }

    /// Whether `new` is what became of the file that gave `old`, though it was not read at the same place.
    fn is_later_state(&self, old: usize, new: usize) -> bool {
        let (before, after) = (&self.sheets[old], &self.sheets[new]);
        let Arrival { earlier, read, has_left, replace, .. } = self.arrival;
        if read.holders(before.name()).next().is_some() {
            return false;
        }
        let is_namesake =
            ends_with(&before.origin, &after.origin) || ends_with(&after.origin, &before.origin);
        let is_report = before.kind == IdKind::Report;
        let mut holders = earlier.holders(before.name()).peekable();
        if holders.peek().is_some() {
            let is_fresh = self.named(after.name(), false).next().is_none();
            let has_moved = is_fresh && holders.all(|held| held.is_current && has_left(&held.place));
            return has_moved && if is_report { is_namesake } else { self.likeness(old, new).looks_edited() };
        }
        // Of rows that 0.1.0 stored, or another store gave, only `origin` tells the file.
        if before.is_settled && read.holders(after.name()).next().is_none() {
            return false;
        }
        let is_same_file = before.origin == after.origin
            && (before.origin.contains('/') || (*replace && new >= self.first_imported));
        if is_same_file && (is_report || !are_other_trials(before, after)) {
            return true;
        }
        is_namesake && {
            let likeness = self.likeness(old, new);
            likeness.looks_edited() || likeness.keeps_every_old_row()
        }
    }
}

/// Each of skill-creator's iterations tries a newer version of the skill.
fn is_next_iteration(old: &Sheet, new: &Sheet) -> bool {
    let (Some((here, first)), Some((there, second))) = (old.iteration(), new.iteration()) else {
        return false;
    };
    let is_one_workspace =
        here.is_empty() || there.is_empty() || ends_with(here, there) || ends_with(there, here);
    new.kind == old.kind && first < second && is_one_workspace && old.may_be_skill_of(new)
}

fn ends_with(origin: &str, end: &str) -> bool {
    origin.strip_suffix(end).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
}
