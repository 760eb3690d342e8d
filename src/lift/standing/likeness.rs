//! Whether two sheets hold the same observations, or only scores that happen to be equal.

use foldhash::{HashMap, HashSet};

use super::sheet::{Mark, Sheet, scramble};

/// Equal rows are taken for the same ones if separate trials would give them less often than this.
const CHANCE: f64 = 1e-4;
/// The bar when a whole sheet opens or closes the other, row for row, as a growing file leaves it.
const CHANCE_IF_WHOLE: f64 = 0.02;
/// The share of the shorter sheet that an edit leaves as it was.
const MOST: f64 = 0.75;
/// The same for rows that agree only by their order, as reruns of the same cases often do.
const NEARLY_ALL: f64 = 0.9;
/// With fewer different scores, two sheets may well be equal by chance.
const FEWEST_TELLING_FIGURES: usize = 5;

/// What comparing a sheet takes, worked out once.
pub struct Profile {
    in_order: Vec<u64>,
    /// Each observation and its row, sorted.
    sorted: Vec<(u64, u32)>,
    names_cases: bool,
    /// How likely a row from other trials is to equal some row here, by Good and Turing's estimate.
    familiarity: f64,
    /// How likely it is to equal one given row.
    collision: f64,
}

impl Profile {
    pub fn of(sheet: &Sheet, with_time: bool) -> Self {
        let in_order: Vec<u64> = sheet.marks.iter().map(|mark| mark.observation(with_time)).collect();
        let mut sorted: Vec<_> =
            in_order.iter().zip(&sheet.marks).map(|(code, it)| (*code, it.row)).collect();
        sorted.sort_unstable();
        let names_cases = sheet.marks.iter().all(|mark| mark.case != 0);
        // A rerun has the same cases, so only their scores are evidence.
        let mut counts: HashMap<u64, f64> = HashMap::default();
        for (mark, code) in sheet.marks.iter().zip(&in_order) {
            *counts.entry(if names_cases { mark.figures } else { *code }).or_default() += 1.0;
        }
        let rows = in_order.len() as f64;
        let once = counts.values().filter(|count| **count == 1.0).count() as f64;
        let collision = counts.values().map(|count| count * count).sum::<f64>() / (rows * rows);
        Self { in_order, sorted, names_cases, familiarity: 1.0 - once / (rows + 1.0), collision }
    }

    fn len(&self) -> usize {
        self.in_order.len()
    }
}

/// An earlier sheet held against a later one.
pub struct Likeness<'a> {
    old: &'a Profile,
    new: &'a Profile,
    /// The old rows that the new sheet has too. A row that it has twice stands for two.
    pub shared: Vec<u32>,
}

impl<'a> Likeness<'a> {
    pub fn of(old: &'a Profile, new: &'a Profile) -> Self {
        let mut rest = new.sorted.iter().map(|(code, _)| *code).peekable();
        let shared = old.sorted.iter().filter(|(code, _)| {
            while rest.next_if(|other| other < code).is_some() {}
            rest.next_if_eq(code).is_some()
        });
        Self { old, new, shared: shared.map(|(_, row)| *row).collect() }
    }

    pub fn keeps_every_old_row(&self) -> bool {
        self.shared.len() == self.old.len()
    }

    fn shorter(&self) -> usize {
        self.old.len().min(self.new.len())
    }

    fn longer(&self) -> &Profile {
        if self.old.len() > self.new.len() { self.old } else { self.new }
    }

    fn names_cases(&self) -> bool {
        self.old.names_cases && self.new.names_cases
    }

    /// The rows that are equal at the same distance from the start, or from the end.
    fn in_place(&self) -> usize {
        let (old, new) = (&self.old.in_order, &self.new.in_order);
        let from_start = old.iter().zip(new).filter(|(a, b)| a == b).count();
        from_start.max(old.iter().rev().zip(new.iter().rev()).filter(|(a, b)| a == b).count())
    }

    /// Whether the new sheet could be the old one after an edit. Files that merely exist side by
    /// side need more: see [`Self::is_beyond_chance`].
    pub fn looks_edited(&self) -> bool {
        let are_rows_telling = self.names_cases() || self.longer().familiarity < 0.5;
        let kept = if are_rows_telling { self.shared.len() } else { self.in_place() };
        kept as f64 >= MOST * self.shorter() as f64 && kept * 2 >= self.old.len()
    }

    /// Whether the shared rows are the same observations, whatever files they came from.
    pub fn is_beyond_chance(&self) -> bool {
        let (shared, rows) = (self.shared.len(), self.shorter());
        if self.names_cases() {
            let is_most = shared as f64 >= MOST * rows as f64;
            return shared == rows || (is_most && at_least(shared, rows, self.longer().familiarity) < CHANCE);
        }
        if shared == 0 {
            return false;
        }
        let in_place = self.in_place();
        let bar = if in_place == rows { CHANCE_IF_WHOLE } else { CHANCE };
        at_least(shared, rows, self.longer().familiarity) < CHANCE
            || (in_place as f64 >= NEARLY_ALL * rows as f64
                && at_least(in_place, rows, self.longer().collision) < bar)
    }
}

/// Chernoff's bound on the chance of so many hits.
fn at_least(hits: usize, tries: usize, chance: f64) -> f64 {
    let share = hits as f64 / tries as f64;
    if share <= chance {
        return 1.0;
    }
    let term = |seen: f64, expected: f64| if seen > 0.0 { seen * (seen / expected).ln() } else { 0.0 };
    (-(tries as f64) * (term(share, chance) + term(1.0 - share, 1.0 - chance))).exp()
}

/// Whether some column, filled in both, shows that they have no trial in common.
pub fn are_other_trials(old: &Sheet, new: &Sheet) -> bool {
    let labels = |mark: &Mark| {
        let [agent, model, dimension, attempt] = mark.setup.map(u64::from);
        [agent, model, dimension, attempt, mark.time.into(), mark.case]
    };
    (0..6).any(|column| {
        let values: HashSet<u64> = old.marks.iter().map(|mark| labels(mark)[column]).collect();
        let is_other = |value| value != 0 && !values.contains(&value);
        !values.contains(&0) && new.marks.iter().all(|mark| is_other(labels(mark)[column]))
    })
}

/// A code for a sheet's scores whatever their labels, if they are varied enough to know it by.
pub fn telling_figures(sheet: &Sheet) -> Option<u64> {
    let mut seen = HashSet::default();
    let is_varied =
        sheet.marks.iter().any(|mark| seen.insert(mark.figures) && seen.len() >= FEWEST_TELLING_FIGURES);
    is_varied.then(|| sheet.marks.iter().map(|mark| scramble(mark.figures)).fold(0, u64::wrapping_add))
}
