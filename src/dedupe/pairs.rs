//! Turns links into the rows of `duplicates`. Skills with one text are paired with the first of them.

use std::path::Path;

use rayon::prelude::*;

use super::groups::{Groups, members};
use super::links::Links;
use crate::index::{Corpus, Meaning};
use crate::model::{DuplicateKind, DuplicateRow, PairCounts, Result, Table};
use crate::store::TableWriter;

const ROWS_AT_A_TIME: usize = 8192;
/// How many bearers of each of two descriptions are tried for a pair that is not a copy.
const MOST_TRIED: usize = 16;

#[derive(Clone, Copy)]
pub struct Pair {
    a: usize,
    b: usize,
    kind: DuplicateKind,
    body_similarity: f64,
}

impl Pair {
    fn new(a: usize, b: usize, kind: DuplicateKind, body_similarity: f64) -> Self {
        Self { a: a.min(b), b: a.max(b), kind, body_similarity }
    }
}

pub fn copy_pairs(groups: &Groups, links: &Links) -> Vec<Pair> {
    let mut pairs = Vec::new();
    for skills in &groups.skills_of_variant {
        pairs.extend(
            skills[1..].iter().map(|skill| Pair::new(skills[0], *skill, DuplicateKind::Identical, 1.0)),
        );
    }
    for (body, variants) in groups.variants_of_body.iter().enumerate() {
        let others = variants[1..].iter().map(|variant| groups.first_of_variant(*variant));
        pairs.extend(
            others.map(|skill| Pair::new(groups.first_of_body(body), skill, DuplicateKind::Copy, 1.0)),
        );
    }
    pairs.extend(links.pairs().map(|(body, hit)| {
        Pair::new(groups.first_of_body(body), groups.first_of_body(hit.item), DuplicateKind::Copy, hit.score)
    }));
    pairs
}

pub fn overlap_pairs(groups: &Groups, meaning: &Meaning, links: &Links, copy_threshold: f64) -> Vec<Pair> {
    // For each description, the first skill of each body that bears it.
    let mut bearers = members(meaning.text_of.iter().map(|text| text.ok()), meaning.vectors.count());
    for skills in &mut bearers {
        skills.sort_by_key(|skill| groups.body_of(*skill));
        skills.dedup_by_key(|skill| groups.body_of(*skill));
        skills.sort_unstable();
    }
    let overlap = |a: usize, b: usize| {
        let similarity = groups.similarity(a, b);
        (similarity < copy_threshold).then(|| Pair::new(a, b, DuplicateKind::Overlap, similarity))
    };
    let within = bearers
        .par_iter()
        .flat_map_iter(|skills| skills[1..].iter().filter_map(|skill| overlap(skills[0], *skill)));
    let between = links.pairs().collect::<Vec<_>>().into_par_iter().filter_map(|(text, hit)| {
        let tried = |text: usize| bearers[text].iter().copied().take(MOST_TRIED);
        let (one, other) =
            if bearers[text][0] < bearers[hit.item][0] { (text, hit.item) } else { (hit.item, text) };
        tried(one).find_map(|a| tried(other).find_map(|b| overlap(a, b)))
    });
    within.chain(between).collect()
}

pub fn write(
    dir: &Path,
    corpus: &Corpus,
    meaning: Option<&Meaning>,
    mut pairs: Vec<Pair>,
) -> Result<PairCounts> {
    pairs.par_sort_unstable_by_key(|pair| (pair.a, pair.b));
    let cosine = |pair: &Pair| {
        let Meaning { text_of, vectors, .. } = meaning?;
        Some(vectors.cosine(text_of[pair.a].ok()?, text_of[pair.b].ok()?))
    };
    let row = |pair: &Pair| DuplicateRow {
        skill_a: corpus.skills[pair.a].skill_id.clone(),
        skill_b: corpus.skills[pair.b].skill_id.clone(),
        kind: pair.kind,
        body_similarity: Some(pair.body_similarity),
        cosine: cosine(pair),
    };
    let mut table =
        TableWriter::create(&dir.join(format!("{}.parquet", DuplicateRow::NAME)), Some(&corpus.run.id))?;
    for pairs in pairs.chunks(ROWS_AT_A_TIME) {
        table.write(&pairs.iter().map(row).collect::<Vec<_>>())?;
    }
    table.finish()?;
    let count = |kind| pairs.iter().filter(|pair| pair.kind == kind).count();
    Ok(PairCounts {
        identical: count(DuplicateKind::Identical),
        copy: count(DuplicateKind::Copy),
        overlap: meaning.map(|_| count(DuplicateKind::Overlap)),
    })
}
