//! Which skill of the earlier run, or of one before it, is which of the later.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::identity::{Identity, Likeness};
use super::past::{Past, Sighting};
use crate::model::{Change, FindingRow, Result, Severity, row};
use crate::store::Run;

/// Keeps the pairing of a thousand moved copies linear.
const MOST_CANDIDATES: usize = 16;

row! {
    struct Mark {
        skill_id: String,
        fingerprint: String,
        severity: Severity,
        suppressed: bool,
    }
}

/// A skill's id in each run.
pub struct Pair {
    pub change: Change,
    pub source: String,
    pub before: Option<String>,
    pub after: Option<String>,
    /// For a skill that is back: which of [`Past::runs`] last had it.
    pub last_seen: Option<usize>,
}

impl Pair {
    fn new(change: Change, before: Option<Identity>, after: Option<Identity>) -> Self {
        let source = after.as_ref().or(before.as_ref()).map(|skill| skill.source.clone()).unwrap_or_default();
        let [before, after] = [before, after].map(|skill| skill.map(|skill| skill.skill_id));
        Self { change, source, before, after, last_seen: None }
    }

    fn back(change: Change, seen: Sighting, now: Identity) -> Self {
        let before = (change != Change::Added).then_some(seen.skill);
        Self { last_seen: Some(seen.run), ..Self::new(change, before, Some(now)) }
    }
}

pub struct Pairing {
    /// Every skill that differs.
    pub pairs: Vec<Pair>,
    /// The sources that were compared: those `shared`, and those that are back.
    pub sources: BTreeSet<String>,
    pub past: Past,
}

/// Findings are compared too when `judge_changed`. `recall` is given the ids of the earlier run.
pub fn pair(
    [earlier, later]: [&Run; 2],
    shared: &BTreeSet<String>,
    judge_changed: bool,
    recall: impl FnOnce(&HashSet<&str>) -> Result<Past>,
) -> Result<Pairing> {
    let read = |run: &Run| -> Result<_> {
        Ok((Identity::all_of(run)?, if judge_changed { finding_sums(run)? } else { HashMap::new() }))
    };
    let (before, after) = rayon::join(|| read(earlier), || read(later));
    let ((mut before, sums_before), (after, sums_after)) = (before?, after?);

    let present: HashSet<&str> = before.iter().map(|skill| &*skill.skill_id).collect();
    let has_arrivals = after.iter().any(|skill| !present.contains(&*skill.skill_id));
    let mut past = if has_arrivals { recall(&present)? } else { Past::default() };
    let known: HashSet<&str> = past.sightings.values().map(|seen| &*seen.skill.source).collect();
    let mut sources = shared.clone();
    for skills in after.chunk_by(|a, b| a.source == b.source) {
        sources.extend(known.contains(&*skills[0].source).then(|| skills[0].source.clone()));
    }
    let familiar: HashSet<Likeness> = before.iter().map(|skill| skill.likeness).collect();
    before.retain(|skill| shared.contains(&skill.source));

    let mut unmatched: BTreeMap<String, Identity> =
        before.into_iter().map(|skill| (skill.skill_id.clone(), skill)).collect();
    let (mut pairs, mut added, mut as_they_left) = (Vec::new(), Vec::new(), HashMap::new());
    for new in after.into_iter().filter(|skill| sources.contains(&skill.source)) {
        match (unmatched.remove(&new.skill_id), past.sightings.remove(&new.skill_id)) {
            (Some(old), _) if old.digest != new.digest => {
                pairs.push(Pair::new(Change::Changed, Some(old), Some(new)));
            }
            (Some(old), _) => {
                let sums = [&sums_before, &sums_after].map(|sums| sums.get(&new.skill_id));
                if old.judgement != new.judgement || sums[0] != sums[1] {
                    pairs.push(Pair::new(Change::Rejudged, Some(old), Some(new)));
                }
            }
            (None, Some(seen)) if seen.skill.digest != new.digest => {
                pairs.push(Pair::back(Change::Changed, seen, new));
            }
            // A source that is back was not reported as removed, so its skills are not added either.
            (None, Some(_)) if !shared.contains(&new.source) => {}
            (None, seen) => {
                as_they_left.extend(seen.map(|seen| (new.skill_id.clone(), seen)));
                added.push(new);
            }
        }
    }
    let mut moves = Moves { removed: unmatched.into_values().collect(), added, pairs };
    moves.join(|skill| (skill.digest.clone(), skill.source.clone(), skill.folder().to_owned()));
    moves.join(|skill| skill.digest.clone());
    // Moving a skill while editing it must not hide a rug pull.
    moves.join(|skill| (skill.source.clone(), skill.folder().to_owned(), skill.name.clone()));

    let Moves { removed, added, mut pairs } = moves;
    pairs.extend(removed.into_iter().map(|old| Pair::new(Change::Removed, Some(old), None)));
    // Nor must moving it while it is away. One that resembles a skill which stayed is only a copy.
    let mut away: Vec<Sighting> = std::mem::take(&mut past.sightings).into_values().collect();
    away.retain(|seen| !familiar.contains(&seen.skill.likeness));
    away.sort_by_key(|seen| std::cmp::Reverse(seen.run));
    let mut away: HashMap<_, _> = away.into_iter().map(|seen| (seen.skill.likeness, seen)).collect();
    pairs.extend(added.into_iter().map(|new| match as_they_left.remove(&new.skill_id) {
        Some(seen) => Pair::back(Change::Added, seen, new),
        None => match away.remove(&new.likeness).filter(|seen| seen.skill.digest != new.digest) {
            Some(seen) => Pair::back(Change::Moved, seen, new),
            None => Pair::new(Change::Added, None, Some(new)),
        },
    }));
    Ok(Pairing { pairs, sources, past })
}

/// For each skill, a number that changes when its set of findings does.
fn finding_sums(run: &Run) -> Result<HashMap<String, u64>> {
    let mut sums = HashMap::<String, u64>::new();
    for batch in run.reader::<FindingRow, Mark>()? {
        for mark in batch?.into_iter().filter(|mark| !mark.suppressed) {
            let sum = sums.entry(mark.skill_id).or_default();
            *sum = sum.wrapping_add(FixedState::default().hash_one((mark.fingerprint, mark.severity)));
        }
    }
    Ok(sums)
}

struct Moves {
    removed: Vec<Identity>,
    added: Vec<Identity>,
    pairs: Vec<Pair>,
}

impl Moves {
    /// Pairs removed with added skills that share a key, the most alike ids first.
    fn join<K: Ord>(&mut self, key: impl Fn(&Identity) -> K) {
        let mut groups = BTreeMap::<K, (Vec<Identity>, Vec<Identity>)>::new();
        for old in self.removed.drain(..) {
            groups.entry(key(&old)).or_default().0.push(old);
        }
        for new in self.added.drain(..) {
            groups.entry(key(&new)).or_default().1.push(new);
        }
        for (mut olds, mut news) in groups.into_values() {
            while let Some((old, new)) = closest(&olds, &news) {
                self.pairs.push(Pair::new(Change::Moved, Some(olds.remove(old)), Some(news.remove(new))));
            }
            self.removed.extend(olds);
            self.added.extend(news);
        }
    }
}

/// The two whose ids share the longest start and end, among the last few of each list.
fn closest(olds: &[Identity], news: &[Identity]) -> Option<(usize, usize)> {
    let last_few = |skills: &[Identity]| skills.len().saturating_sub(MOST_CANDIDATES)..skills.len();
    let candidates = last_few(olds).flat_map(|old| last_few(news).map(move |new| (old, new)));
    candidates.max_by_key(|&(old, new)| {
        let (old, new) = (olds[old].skill_id.bytes(), news[new].skill_id.bytes());
        let start = old.clone().zip(new.clone()).take_while(|(a, b)| a == b).count();
        start + old.rev().zip(new.rev()).take_while(|(a, b)| a == b).count()
    })
}
