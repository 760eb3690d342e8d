//! Which duplicates could go, and what that would save and lose. It only proposes.

use std::cmp::Reverse;

use rayon::prelude::*;
use serde::Serialize;

use super::duplicates::{Comparer, Profile};
use super::tree::{self, FileChanges};
use crate::model::{BROKEN_LINK_RULE, DuplicateKind, Result, Verdict};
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

pub(super) fn plan(candidates: Vec<Candidate>, comparer: &Comparer, scanner: &Scanner) -> Result<MergePlan> {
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

    // Each is compared with the skills kept so far, so that no chain joins unlike texts.
    let mut kept: Vec<Profile> = Vec::new();
    for (_, Candidate { profile, is_protected, .. }) in ranked {
        let alike: Vec<_> =
            kept.par_iter().filter_map(|other| Some((other, comparer.compare(&profile, other)?))).collect();
        let copy = alike.iter().find(|(_, found)| found.kind == DuplicateKind::Copy);
        if let Some((keeper, found)) = copy.filter(|_| !is_protected) {
            let (keep, drop) = (&keeper.entry, &profile.entry);
            let changes = FileChanges::between(&tree::manifest(&drop.dir)?, &tree::manifest(&keep.dir)?);
            plan.merges.push(Merge {
                keep: keep.path.clone(),
                drop: drop.path.clone(),
                similarity: found.similarity,
                tokens_saved: drop.tokens().unwrap_or(0),
                listing_tokens_saved: drop.listing_tokens(),
                would_lose: [changes.removed, changes.modified].concat(),
            });
            continue;
        }
        let overlaps =
            alike.into_iter().map(|(_, found)| found).filter(|found| found.kind == DuplicateKind::Overlap);
        let path = &profile.entry.path;
        plan.overlaps.extend(
            overlaps.map(|found| Overlap { skills: [found.path, path.clone()], cosine: found.similarity }),
        );
        kept.push(profile);
    }
    Ok(plan)
}
