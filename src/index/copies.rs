//! Finds the bodies that are copies of each other, or that hold one another. Unlike MinHash bands
//! this misses nothing, and works at any threshold.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::bodies::{Bodies, HELD_SHARE};
use super::near::Hit;
use super::pair_search::PairSearch;
use super::postings::{Leads, Relation, follow_leads};
use super::shingles::similarity_from;
use crate::model::Observer;

const MOST_HELD: usize = 16;

/// The highest score first, as [`Hit::rank`] has them. Those that are not asked for are not sorted.
fn best_first(hits: impl Iterator<Item = Hit>) -> impl Iterator<Item = Hit> {
    let mut heap: BinaryHeap<_> = hits.map(|hit| (hit.score.to_bits(), Reverse(hit.item))).collect();
    std::iter::from_fn(move || heap.pop())
        .map(|(score, Reverse(item))| Hit { item, score: f64::from_bits(score) })
}

/// Compares each row of `search` with every body.
pub fn search_copies(bodies: &Bodies, threshold: f64, search: &PairSearch, observer: &dyn Observer) {
    let compare = |_, leads: Leads| {
        let asker = leads.asker;
        let at_most = |item: &usize| Hit { item: *item, score: bodies.ceiling(asker, *item).similarity() };
        let hopes: Vec<Hit> =
            leads.others.iter().map(at_most).filter(|hope| hope.score >= threshold).collect();
        let verify = |hope: Hit| {
            let is_known = search.found.of(asker).iter().any(|hit| hit.item == hope.item);
            let other = (!is_known && leads.holds_marks_of(hope.item)).then(|| bodies.set(hope.item));
            if let Some(score) =
                other.and_then(|other| similarity_from(leads.runs.hashes(), other.hashes(), threshold))
            {
                search.found.link(asker, Hit { score, ..hope });
            }
        };
        // A body that is not open will not ask, so its list is this asker's to join.
        let is_theirs = |hope: &&Hit| {
            !search.is_open[hope.item] && search.found.would_take(hope.item, Hit { item: asker, ..**hope })
        };
        hopes.iter().filter(is_theirs).copied().for_each(verify);
        best_first(hopes.into_iter())
            .take_while(|hope| search.found.would_take(asker, *hope))
            .for_each(verify);
    };
    observer.begin("comparing bodies", search.rows.len() as u64);
    follow_leads(bodies, Relation::Copy(threshold), &search.rows, observer, compare);
    observer.end();
}

/// For each of `holders`, the nearest bodies that it holds [`HELD_SHARE`] of, among those that are
/// `wanted` by its place. Bodies that are not wanted cannot crowd out one that is.
pub fn held_by(
    bodies: &Bodies,
    holders: &[usize],
    wanted: impl Fn(usize, usize) -> bool + Sync,
    observer: &dyn Observer,
) -> Vec<Vec<usize>> {
    let held = |place: usize, leads: Leads| {
        let hope = |item: &usize| {
            let ceiling = bodies.ceiling(*item, leads.asker);
            (ceiling.first_in_second() >= HELD_SHARE && wanted(place, *item))
                .then(|| Hit { item: *item, score: ceiling.similarity() })
        };
        let is_held = |body: &usize| {
            leads.holds_marks_of(*body) && bodies.compare(*body, leads.asker).first_in_second() >= HELD_SHARE
        };
        best_first(leads.others.iter().filter_map(hope))
            .map(|hope| hope.item)
            .filter(is_held)
            .take(MOST_HELD)
            .collect()
    };
    observer.begin("looking for padded copies", holders.len() as u64);
    let found = follow_leads(bodies, Relation::Holder, holders, observer, held);
    observer.end();
    found
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

    use super::*;
    use crate::index::{Near, Shingles};
    use crate::model::{Digest, Silent};
    use crate::store::StoreWriter;

    /// Families of texts, each cut, edited or padded a little from the one before.
    fn families(seed: u64) -> Vec<String> {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut words: Vec<u32> = Vec::new();
        let next = |at: u32| {
            if at.is_multiple_of(10) {
                words = (0..random.random_range(3..150)).map(|_| random.random_range(0..40)).collect();
            }
            let place = random.random_range(0..words.len());
            match random.random_range(0..3) {
                0 => words[place] = 40 + at,
                1 => words.truncate(1 + place.max(words.len() * 9 / 10)),
                _ => words.extend((0..place / 3).map(|_| random.random_range(0..40))),
            }
            words.iter().map(|word| format!("w{word} ")).collect()
        };
        (0..80).map(next).collect()
    }

    fn from_template(count: usize, own_words: impl Fn(usize) -> usize) -> Vec<String> {
        let template: String = (0..100).map(|word| format!("t{word} ")).collect();
        (0..count).map(|at| format!("{template}{}", format!("own{at} ").repeat(own_words(at)))).collect()
    }

    fn with_bodies(
        store: &StoreWriter,
        texts: &[String],
        threshold: f64,
        check: impl FnOnce(&Bodies, &[Shingles]),
    ) {
        let digests: Vec<_> = texts.iter().map(|text| Some(Digest::of(text.as_bytes()))).collect();
        let content = store.content().unwrap();
        texts.iter().for_each(|text| content.keep(Digest::of(text.as_bytes()), text.as_bytes()).unwrap());
        let (bodies, placed) =
            Bodies::open(&store.index_dir(), &content, &digests, threshold, &Silent).unwrap();
        let mut exact = vec![Shingles::default(); bodies.count()];
        texts.iter().zip(placed).for_each(|(text, placed)| exact[placed.body] = Shingles::of(text));
        check(&bodies, &exact[..bodies.with_runs()]);
    }

    #[test]
    fn night_after_night_the_search_finds_just_what_comparing_all_pairs_does() {
        let dir = tempfile::tempdir().unwrap();
        let store = StoreWriter::open(dir.path(), &Silent).unwrap();
        let (mut pairs, mut capped, mut spared) = (0, 0, 0);
        let cases =
            (0..).zip([0.05, 0.5, 0.8, 0.9, 0.95, 1.0]).map(|(seed, threshold)| (families(seed), threshold));
        for (texts, threshold) in cases.chain([(from_template(130, |at| 1 + at % 5), 0.9)]) {
            for night in [&texts[..texts.len() - 15], &texts[..], &texts[9..]] {
                with_bodies(&store, night, threshold, |bodies, exact| {
                    let search = bodies.resume_copies(threshold, &Silent);
                    spared += exact.len() - search.to_compare();
                    search_copies(bodies, threshold, &search, &Silent);
                    let holders: Vec<usize> = (0..exact.len()).collect();
                    let held = held_by(bodies, &holders, |_, body| body % 3 > 0, &Silent);
                    for ((body, near), held) in search.keep().unwrap().into_iter().enumerate().zip(held) {
                        let others = (0..exact.len()).filter(|other| *other != body);
                        let likenesses: Vec<_> =
                            others.map(|other| (other, exact[other].compare(&exact[body]))).collect();
                        let hits = likenesses
                            .iter()
                            .map(|(item, likeness)| Hit { item: *item, score: likeness.similarity() });
                        assert_eq!(near, Near::best_of(hits.filter(|hit| hit.score >= threshold).collect()));
                        pairs += near.hits.len();
                        capped += usize::from(near.is_capped);

                        let due = likenesses.iter().filter(|(other, likeness)| {
                            other % 3 > 0 && likeness.first_in_second() >= HELD_SHARE
                        });
                        let due: Vec<usize> = due.map(|(other, _)| *other).collect();
                        assert!(
                            held.len() == due.len().min(MOST_HELD)
                                && held.iter().all(|body| due.contains(body))
                        );
                    }
                    bodies.keep_likenesses().unwrap();
                });
            }
        }
        assert!(pairs > 3000 && capped > 300 && spared > 600, "{pairs} {capped} {spared}");
    }

    #[test]
    fn a_template_that_stays_under_the_threshold_gives_no_leads() {
        let dir = tempfile::tempdir().unwrap();
        let mut texts = from_template(500, |_| 0);
        texts.iter_mut().enumerate().for_each(|(at, text)| *text += &format!("a{at} b c d{at} e f g{at} h"));
        with_bodies(&StoreWriter::open(dir.path(), &Silent).unwrap(), &texts, 0.9, |bodies, _| {
            assert!(bodies.compare(0, 1).similarity() > 0.85);
            assert_eq!(
                follow_leads(bodies, Relation::Copy(0.9), &[7], &Silent, |_, leads| leads.others.len()),
                [0]
            );
        });
    }
}
