//! What a search for one item's neighbours gives, whatever the measure.

/// The most pairs kept for one item.
pub const MOST_PAIRS: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Hit {
    pub item: usize,
    pub score: f64,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Near {
    /// Best first. Each is exact, and within the threshold.
    pub hits: Vec<Hit>,
    /// Whether more may be within the threshold.
    pub is_capped: bool,
}

impl Near {
    pub fn best_of(mut hits: Vec<Hit>, is_partial: bool) -> Self {
        hits.sort_unstable_by(|a, b| b.score.total_cmp(&a.score).then(a.item.cmp(&b.item)));
        let is_capped = is_partial || hits.len() > MOST_PAIRS;
        hits.truncate(MOST_PAIRS);
        hits.shrink_to_fit();
        Self { hits, is_capped }
    }
}
