//! Which items are within the threshold of which, and clusters of them that do not chain.

use rayon::prelude::*;

use crate::index::{Hit, Near};

/// A leader with capped pairs is compared with every free item only if this many of those pairs
/// are free. Each such pass then takes that many items, which bounds the number of passes.
const FREE_FOR_A_FULL_PASS: usize = 16;

pub struct Links {
    /// Both ends list each pair, sorted by item.
    hits: Vec<Vec<Hit>>,
    is_capped: Vec<bool>,
}

impl Links {
    /// Of `count` items. Those past the end of `found` have no neighbour.
    pub fn new(mut found: Vec<Near>, count: usize) -> Self {
        found.resize(count, Near::default());
        let is_capped = found.iter().map(|near| near.is_capped).collect();
        let mut hits: Vec<Vec<Hit>> = vec![Vec::new(); found.len()];
        for (item, near) in found.into_iter().enumerate() {
            near.hits.iter().for_each(|hit| hits[hit.item].push(Hit { item, score: hit.score }));
            hits[item].extend(near.hits);
        }
        hits.par_iter_mut().for_each(|hits| {
            hits.sort_unstable_by_key(|hit| hit.item);
            hits.dedup_by_key(|hit| hit.item);
        });
        Self { hits, is_capped }
    }

    pub fn of(&self, item: usize) -> &[Hit] {
        &self.hits[item]
    }

    /// Each pair once, the lower item first.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, Hit)> {
        let above =
            |item| self.of(item).iter().filter(move |hit| hit.item > item).map(move |hit| (item, *hit));
        (0..self.hits.len()).flat_map(above)
    }

    pub fn capped(&self) -> usize {
        self.is_capped.iter().filter(|is_capped| **is_capped).count()
    }

    /// Takes the items of `order` in turn. One that is still free becomes a leader, and takes every
    /// free item within the threshold of itself. Gives each item's leader, and its score with it.
    /// `score` is the exact measure, or `None` under the threshold.
    pub fn gather(
        &self,
        order: &[usize],
        score: impl Fn(usize, usize) -> Option<f64> + Sync,
    ) -> Vec<Option<Hit>> {
        let mut is_free = vec![false; self.hits.len()];
        order.iter().for_each(|item| is_free[*item] = true);
        let mut leaders = vec![None; self.hits.len()];
        for (turn, &leader) in order.iter().enumerate() {
            if !std::mem::take(&mut is_free[leader]) {
                continue;
            }
            let mut taken: Vec<Hit> =
                self.of(leader).iter().filter(|hit| is_free[hit.item]).copied().collect();
            if self.is_capped[leader] && taken.len() >= FREE_FOR_A_FULL_PASS {
                let free = order[turn..].par_iter().with_min_len(256).filter(|item| is_free[**item]);
                taken = free.filter_map(|&item| Some(Hit { item, score: score(leader, item)? })).collect();
            }
            for hit in taken.into_iter().chain([Hit { item: leader, score: 1.0 }]) {
                is_free[hit.item] = false;
                leaders[hit.item] = Some(Hit { item: leader, score: hit.score });
            }
        }
        leaders
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn leaders(points: &[f64], order: &[usize]) -> Vec<usize> {
        let score =
            |a: usize, b: usize| Some(1.0 - (points[a] - points[b]).abs()).filter(|score| *score >= 0.9);
        let near = |at| {
            let others = (0..points.len()).filter(|item| *item != at);
            Near::best_of(others.filter_map(|item| Some(Hit { item, score: score(at, item)? })).collect())
        };
        let links = Links::new((0..points.len()).map(near).collect(), points.len());
        links.gather(order, score).into_iter().flatten().map(|hit| hit.item).collect()
    }

    #[test]
    fn a_chain_does_not_melt_into_one_cluster() {
        assert_eq!(leaders(&[0.0, 0.08, 0.16, 0.24, 0.32], &[1, 0, 2, 3, 4]), [1, 1, 1, 3, 3]);
    }

    #[test]
    fn a_cluster_outgrows_the_cap_on_pairs() {
        let points: Vec<f64> = (0..400).map(|at| f64::from(at) / 1e4).collect();
        assert_eq!(leaders(&points, &(0..400).collect::<Vec<_>>()), [0; 400]);
    }
}
