//! Which skill of the earlier run is which of the later. Reads only narrow columns.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use crate::model::{Change, FindingRow, Result, Severity, SkillRow, Verdict, row};
use crate::store::Run;

/// Keeps the pairing of a thousand moved copies linear.
const MOST_CANDIDATES: usize = 16;

row! {
    struct Identity {
        skill_id: String,
        source: String,
        name: Option<String>,
        digest: String,
        verdict: Option<Verdict>,
    }
}

row! {
    struct Mark {
        skill_id: String,
        fingerprint: String,
        severity: Severity,
        suppressed: bool,
    }
}

impl Identity {
    fn folder(&self) -> &str {
        self.skill_id.rsplit('/').next().unwrap_or_default()
    }
}

/// A skill's id in each run.
pub struct Pair {
    pub change: Change,
    pub source: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Pair {
    fn new(change: Change, before: Option<Identity>, after: Option<Identity>) -> Self {
        let source = after.as_ref().or(before.as_ref()).map(|skill| skill.source.clone()).unwrap_or_default();
        Self { change, source, before: before.map(|old| old.skill_id), after: after.map(|new| new.skill_id) }
    }
}

/// Every skill of `sources` that differs. Findings are compared too when `judge_changed`.
pub fn pair(
    earlier: &Run,
    later: &Run,
    sources: &BTreeSet<String>,
    judge_changed: bool,
) -> Result<Vec<Pair>> {
    let read = |run: &Run| -> Result<_> {
        let skills =
            run.reader::<SkillRow, Identity>()?.rows_where(|skill| sources.contains(&skill.source))?;
        Ok((skills, if judge_changed { finding_sums(run)? } else { HashMap::new() }))
    };
    let (before, after) = rayon::join(|| read(earlier), || read(later));
    let ((before, sums_before), (after, sums_after)) = (before?, after?);

    let mut unmatched: BTreeMap<String, Identity> =
        before.into_iter().map(|skill| (skill.skill_id.clone(), skill)).collect();
    let (mut pairs, mut added) = (Vec::new(), Vec::new());
    for new in after {
        let Some(old) = unmatched.remove(&new.skill_id) else {
            added.push(new);
            continue;
        };
        if old.digest != new.digest {
            pairs.push(Pair::new(Change::Changed, Some(old), Some(new)));
        } else if old.verdict != new.verdict
            || sums_before.get(&old.skill_id) != sums_after.get(&new.skill_id)
        {
            pairs.push(Pair::new(Change::Rejudged, Some(old), Some(new)));
        }
    }
    let mut moves = Moves { removed: unmatched.into_values().collect(), added, pairs };
    moves.join(|skill| (skill.digest.clone(), skill.source.clone(), skill.folder().to_owned()));
    moves.join(|skill| skill.digest.clone());
    // Moving a skill while editing it must not hide a rug pull.
    moves.join(|skill| (skill.source.clone(), skill.folder().to_owned(), skill.name.clone()));

    let Moves { removed, added, mut pairs } = moves;
    pairs.extend(removed.into_iter().map(|old| Pair::new(Change::Removed, Some(old), None)));
    pairs.extend(added.into_iter().map(|new| Pair::new(Change::Added, None, Some(new))));
    Ok(pairs)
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
