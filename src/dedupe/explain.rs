//! Why two skills are, or are not, duplicates.

use std::time::Duration;

use super::precedence::Precedence;
use super::tampering::claim_against;
use super::{Party, Thresholds};
use crate::index::{Embedder, Kin, Lookup, cosine, embed_skill, kinship_between};
use crate::model::{Explanation, FileRow, Observer, Result};
use crate::store::Store;
use crate::text::redacted_diff;

const DIFF_TIME: Duration = Duration::from_secs(5);

/// What a store adds to a comparison: which traits are rare, and which sources are trusted.
#[derive(Default)]
pub struct Registry {
    kin: Option<Kin>,
    precedence: Precedence,
}

impl Registry {
    pub fn of(store: &Store, observer: &dyn Observer) -> Result<Self> {
        Ok(Self {
            kin: Some(Lookup::new(store, observer)?.kin()?),
            precedence: Precedence::of(&store.require_latest()?)?,
        })
    }
}

pub fn explain(
    a: &Party,
    b: &Party,
    thresholds: Thresholds,
    registry: &Registry,
    embedder: Option<&Embedder>,
) -> Result<Explanation> {
    let likeness = a.shingles.compare(&b.shingles);
    let vector = |party: &Party| embedder.map_or(Ok(None), |embedder| embed_skill(&party.row, embedder));
    let cosine = vector(a)?.zip(vector(b)?).map(|(a, b)| cosine(&a, &b));
    let mut ways = [(a.subject(), b.subject(), likeness), (b.subject(), a.subject(), likeness.swapped())];
    ways.sort_by_key(|(original, ..)| original.risk());
    let kinship = kinship_between(&a.traits(), &b.traits(), registry.kin.as_ref());
    let tampering = ways.into_iter().find_map(|(original, copy, likeness)| {
        claim_against([copy, original], likeness, kinship.is_some(), thresholds.copy, &registry.precedence)
    });
    Ok(Explanation {
        skill_a: a.row.skill_id.clone(),
        skill_b: b.row.skill_id.clone(),
        kind: thresholds.kind(a.row.digest == b.row.digest, likeness.similarity(), kinship.is_some(), cosine),
        body_similarity: likeness.similarity(),
        a_in_b: likeness.first_in_second(),
        b_in_a: likeness.second_in_first(),
        kinship: kinship.map(|kinship| kinship.score),
        evidence: kinship.map(|kinship| kinship.evidence()).unwrap_or_default(),
        cosine,
        copy_threshold: thresholds.copy,
        overlap_threshold: thresholds.overlap,
        tampered: tampering.map(|claim| claim.describe()),
        only_in_a: files_where(a, b, |_, twin| twin.is_none()),
        only_in_b: files_where(b, a, |_, twin| twin.is_none()),
        changed_files: files_where(a, b, |file, twin| twin.is_some_and(|twin| twin.digest != file.digest)),
        diff: redacted_diff([&a.skill_md, &b.skill_md], [&a.row.skill_id, &b.row.skill_id], 3, DIFF_TIME),
    })
}

/// The files of `party`, but for SKILL.md, that `keep` accepts given their twin in `other`.
fn files_where(
    party: &Party,
    other: &Party,
    keep: impl Fn(&FileRow, Option<&FileRow>) -> bool,
) -> Vec<String> {
    let twins: foldhash::HashMap<&str, &FileRow> =
        other.files.iter().map(|file| (&*file.file, file)).collect();
    let files =
        party.files.iter().filter(|file| file.file.contains('/') || !crate::skill::is_skill_md(&file.file));
    files.filter(|file| keep(file, twins.get(&*file.file).copied())).map(|file| file.file.clone()).collect()
}
