//! Folds copies into one hit, and shows the best of them.

use foldhash::HashMap;

use crate::index::{Corpus, Hit, Shingles, Standing, preference};
use crate::model::{SearchHit, SkillRow};
use crate::skill::body_of;

/// For skills that the last `dedupe` did not see.
const SAME_BODY: f64 = 0.9;
/// How many texts are read, beyond those of the hits themselves, to find their copies.
const MOST_READ: usize = 300;

struct Fold<'a> {
    score: f64,
    shingles: Shingles,
    members: Vec<&'a SkillRow>,
}

/// `ranked` is every match, best first.
pub(super) fn fold(corpus: &Corpus, standing: &Standing, ranked: &[Hit], limit: usize) -> Vec<SearchHit> {
    let mut folds: Vec<Fold> = Vec::new();
    let mut fold_of_key: HashMap<&str, usize> = HashMap::default();
    let mut read = 0;
    for hit in ranked {
        let skill = &corpus.skills[hit.item];
        let key = standing.copy_cluster(&skill.skill_id).unwrap_or(&skill.digest);
        let mut place = fold_of_key.get(key).copied();
        if place.is_none() && (folds.len() < limit || read < MOST_READ) {
            read += 1;
            let shingles = Shingles::of(body_of(&corpus.text(skill).unwrap_or_default()));
            place = folds.iter().position(|fold| fold.shingles.is_within(&shingles, SAME_BODY));
            if place.is_none() && folds.len() < limit {
                place = Some(folds.len());
                folds.push(Fold { score: hit.score, shingles, members: Vec::new() });
            }
        }
        if let Some(place) = place {
            fold_of_key.insert(key, place);
            folds[place].members.push(skill);
        }
    }
    let shown = |fold: &Fold| {
        let skill = fold
            .members
            .iter()
            .min_by_key(|skill| (standing.is_tampered(&skill.skill_id), preference(skill)))?;
        Some(SearchHit {
            skill_id: skill.skill_id.clone(),
            name: skill.name.clone(),
            description: skill.description.clone(),
            score: (fold.score * 1e4).round() / 1e4,
            verdict: skill.verdict,
            source: skill.source.clone(),
            license: skill.license.clone(),
            copies: fold.members.len() - 1,
            tampered: standing.is_tampered(&skill.skill_id),
        })
    };
    folds.iter().filter_map(shown).collect()
}
