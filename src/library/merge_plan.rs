//! Which duplicates could go, and what that would save and lose. It only proposes.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rayon::prelude::*;
use serde::Serialize;

use super::Entry;
use super::duplicates::{Comparer, Profile};
use super::tree::{self, FileChanges};
use crate::index::{Copies, MOST_PAIRS, copies_among, overlaps_among};
use crate::model::{BROKEN_LINK_RULE, DuplicateKind, Observer, Result, Verdict};
use crate::scan::Scanner;

#[derive(Debug, Serialize)]
pub struct Merge {
    pub keep: String,
    pub drop: String,
    pub similarity: f64,
    /// Of the dropped skill's SKILL.md.
    pub tokens_saved: i64,
    /// Of its name and description, which an agent carries in every conversation.
    pub listing_tokens_saved: i64,
    /// Files that only the dropped skill has, or that it has with other bytes.
    pub would_lose: Vec<String>,
}

/// Two skills that compete for the same requests. They may be siblings, so no merge is proposed.
#[derive(Debug, Serialize)]
pub struct Overlap {
    pub skills: [String; 2],
    pub cosine: f64,
}

#[derive(Debug, Serialize)]
pub struct DeadLink {
    pub skill: String,
    pub place: String,
    pub message: String,
}

#[derive(Debug, Default, Serialize)]
pub struct MergePlan {
    pub merges: Vec<Merge>,
    pub overlaps: Vec<Overlap>,
    pub dead_links: Vec<DeadLink>,
}

pub(super) struct Candidate {
    pub profile: Profile,
    pub is_protected: bool,
    pub last_activity: Option<jiff::Timestamp>,
}

pub(super) fn plan(
    candidates: Vec<Candidate>,
    comparer: &Comparer,
    scanner: &Scanner,
    observer: &dyn Observer,
) -> Result<MergePlan> {
    let mut plan = MergePlan::default();
    let reports: Vec<_> =
        candidates.par_iter().map(|one| scanner.check_folder(&one.profile.entry.dir)).collect();
    let mut ranked = Vec::new();
    for (candidate, reports) in candidates.into_iter().zip(reports) {
        // A skill that cannot be checked is neither kept in another's place nor dropped.
        let Some(report) = reports.ok().and_then(|reports| reports.into_iter().next()) else { continue };
        let dead =
            report.findings.iter().filter(|finding| finding.rule == BROKEN_LINK_RULE && !finding.suppressed);
        let skill = &candidate.profile.entry.path;
        let known = plan.dead_links.len();
        plan.dead_links.extend(dead.map(|link| DeadLink {
            skill: skill.clone(),
            place: link.place(),
            message: link.message.clone(),
        }));
        // The one to keep is safe, whole, protected, full and in use, in that order.
        let rank = (
            report.skill.verdict.unwrap_or(Verdict::Incomplete),
            plan.dead_links.len() - known,
            Reverse((candidate.is_protected, report.skill.file_count, candidate.last_activity)),
        );
        ranked.push((rank, candidate));
    }
    ranked.sort_by_key(|(rank, _)| *rank);

    let ranked: Vec<Candidate> = ranked.into_iter().map(|(_, candidate)| candidate).collect();
    let texts: Vec<&str> = ranked.iter().map(|candidate| candidate.profile.entry.text.as_str()).collect();
    let mut kept = Kept::new(copies_among(&texts, comparer.threshold, observer)?);
    let mut staying = Vec::new();
    // Each is compared with the skills kept so far, so that no chain joins unlike texts.
    for (place, Candidate { profile, is_protected, .. }) in ranked.iter().enumerate() {
        let as_copy_of = |other: usize| {
            let keeper = &ranked[other].profile;
            let found = comparer.compare(profile, keeper).filter(|found| found.kind == DuplicateKind::Copy);
            found.map(|found| (&keeper.entry, found.similarity))
        };
        let copy = if *is_protected { None } else { kept.leads(place).into_iter().find_map(as_copy_of) };
        if let Some((keep, similarity)) = copy {
            plan.merges.push(Merge::new(keep, &profile.entry, similarity)?);
        } else {
            kept.add(place);
            staying.push(profile);
        }
    }
    plan.overlaps = overlaps(&staying, comparer, observer);
    Ok(plan)
}

impl Merge {
    fn new(keep: &Entry, drop: &Entry, similarity: f64) -> Result<Self> {
        let changes = FileChanges::between(&tree::manifest(&drop.dir)?, &tree::manifest(&keep.dir)?);
        Ok(Self {
            keep: keep.path.clone(),
            drop: drop.path.clone(),
            similarity,
            tokens_saved: drop.tokens().unwrap_or(0),
            listing_tokens_saved: drop.listing_tokens(),
            would_lose: [changes.removed, changes.modified].concat(),
        })
    }
}

/// The skills that stay, by their places in the ranking, indexed by what they could absorb.
struct Kept {
    copies: Copies,
    /// For each body, the first skill kept with it.
    with_body: Vec<Option<usize>>,
    /// For each body, the skills kept whose lists name it.
    naming: Vec<Vec<usize>>,
    /// Those whose lists were cut short. Two such may be copies though neither names the other.
    crowded: Vec<usize>,
}

impl Kept {
    fn new(copies: Copies) -> Self {
        let count = copies.near.len();
        Self { copies, with_body: vec![None; count], naming: vec![Vec::new(); count], crowded: Vec::new() }
    }

    fn add(&mut self, place: usize) {
        let body = self.copies.body_of[place];
        if self.with_body[body].is_none() {
            self.with_body[body] = Some(place);
            let near = &self.copies.near[body];
            near.hits.iter().for_each(|hit| self.naming[hit.item].push(place));
            self.crowded.extend(near.is_capped.then_some(place));
        }
    }

    /// The skills kept that the one at `place` may be a copy of, best first.
    fn leads(&self, place: usize) -> BTreeSet<usize> {
        let body = self.copies.body_of[place];
        let near = &self.copies.near[body];
        let named =
            near.hits.iter().map(|hit| hit.item).chain([body]).filter_map(|body| self.with_body[body]);
        let crowded = if near.is_capped { &self.crowded[..] } else { &[] };
        named.chain(self.naming[body].iter().chain(crowded).copied()).collect()
    }
}

fn overlaps(staying: &[&Profile], comparer: &Comparer, observer: &dyn Observer) -> Vec<Overlap> {
    let (embedded, vectors): (Vec<&Profile>, Vec<&[f32]>) =
        staying.iter().filter_map(|profile| Some((*profile, profile.vector.as_deref()?))).unzip();
    let near = overlaps_among(&vectors, comparer.threshold, observer);
    if near.iter().any(|near| near.is_capped) {
        observer.warn(&format!(
            "some skills overlap with over {MOST_PAIRS} others; only their nearest are listed"
        ));
    }
    let pairs: BTreeSet<(usize, usize)> = (near.iter().enumerate())
        .flat_map(|(at, near)| near.hits.iter().map(move |hit| (at.max(hit.item), at.min(hit.item))))
        .collect();
    let describe = |(later, earlier): (usize, usize)| {
        let found = comparer.compare(embedded[later], embedded[earlier])?;
        let skills = [found.path, embedded[later].entry.path.clone()];
        (found.kind == DuplicateKind::Overlap).then_some(Overlap { skills, cosine: found.similarity })
    };
    pairs.into_par_iter().filter_map(describe).collect()
}
