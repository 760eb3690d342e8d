//! Folds copies into one hit, and shows the best of them.

use foldhash::HashMap;

use crate::index::{Entry, Hit, Roster, Shingles};
use crate::model::{Result, SearchHit, SkillRow};
use crate::skill::body_of;
use crate::store::Store;
use crate::triage::Rulings;

/// For skills that the last `dedupe` did not see.
const SAME_BODY: f64 = 0.9;
/// How many texts are read, beyond those of the hits themselves, to find their copies.
const MOST_READ: usize = 300;
/// Matches are put in order, and their texts looked up, so many at a time. One batch is mostly enough.
const MATCHES_AT_A_TIME: usize = 8192;

struct Fold<'a> {
    score: f64,
    shingles: Shingles,
    best: &'a Entry,
    members: usize,
}

impl<'a> Fold<'a> {
    fn add(&mut self, skill: &'a Entry) {
        self.members += 1;
        self.best = std::cmp::min_by_key(self.best, skill, |skill| skill.rank);
    }
}

/// `matches` are entries of the roster, in any order.
pub(super) fn fold(
    store: &Store,
    roster: &Roster,
    mut matches: Vec<Hit>,
    limit: usize,
    rulings: &Rulings,
) -> Result<Vec<SearchHit>> {
    let entries = roster.entries();
    let mut folds: Vec<Fold> = Vec::new();
    let mut place_of: HashMap<u32, usize> = HashMap::default();
    let (mut read, mut rest) = (0, &mut matches[..]);
    while !rest.is_empty() && (folds.len() < limit || read < MOST_READ) {
        let count = rest.len().min(MATCHES_AT_A_TIME);
        rest.select_nth_unstable_by(count - 1, Hit::rank);
        let best;
        (best, rest) = rest.split_at_mut(count);
        best.sort_unstable_by(Hit::rank);
        let content = store.content_of(best.iter().map(|hit| entries[hit.item].text()))?;
        for hit in best {
            let skill = &entries[hit.item];
            let mut place = place_of.get(&skill.fold).copied();
            if place.is_none() && (folds.len() < limit || read < MOST_READ) {
                read += 1;
                let shingles =
                    Shingles::of(body_of(&content.text(&skill.text().to_string()).unwrap_or_default()));
                place = folds.iter().position(|fold| fold.shingles.is_within(&shingles, SAME_BODY));
                if place.is_none() && folds.len() < limit {
                    place = Some(folds.len());
                    folds.push(Fold { score: hit.score, shingles, best: skill, members: 0 });
                }
            }
            if let Some(place) = place {
                place_of.insert(skill.fold, place);
                folds[place].add(skill);
            }
        }
    }
    for skill in rest.iter().map(|hit| &entries[hit.item]) {
        place_of.get(&skill.fold).into_iter().for_each(|place| folds[*place].add(skill));
    }
    let rows = roster.rows(&folds.iter().map(|fold| fold.best).collect::<Vec<_>>())?;
    let shown = |(fold, skill): (&Fold, SkillRow)| SearchHit {
        decision: rulings.decision(&skill.skill_id).map(|row| row.decision),
        skill_id: skill.skill_id,
        name: skill.name,
        description: skill.description,
        score: (fold.score * 1e4).round() / 1e4,
        verdict: skill.verdict,
        source: skill.source,
        license: skill.license,
        copies: fold.members - 1,
        tampered: fold.best.is_tampered(),
    };
    Ok(folds.iter().zip(rows).map(shown).collect())
}
