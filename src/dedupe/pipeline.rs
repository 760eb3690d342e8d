//! The stages of `dedupe`, in order.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::campaigns::campaigns;
use super::clusters::{Clusters, mark_tampered};
use super::families::Relatives;
use super::groups::Groups;
use super::links::Links;
use super::precedence::Precedence;
use super::signs::Signs;
use super::stopwatch::Stopwatch;
use super::tampering::{Hunt, Original};
use super::{Settings, pairs};
use crate::index::{
    Corpus, Embedder, Keywords, MOST_PAIRS, Meaning, Pending, Roster, Unreadable, search_copies,
    search_overlaps,
};
use crate::model::{
    CampaignRow, CampaignSize, ClusterLevel, ClusterRow, ClusterSize, Compared, DedupeSummary, DuplicateKind,
    NotCompared, Observer, Result, TamperedCopy, Verdict,
};
use crate::store::{StoreWriter, write_table};

const LARGEST_CLUSTERS: usize = 10;

/// Finds the duplicates in `corpus` and replaces the store's `dedupe/` tables.
/// `embedder` is asked for once the copies are found, and gives `None` to leave overlap out.
pub fn run(
    store: &StoreWriter,
    corpus: &Corpus,
    settings: Settings,
    embedder: impl Fn() -> Option<Result<Embedder>>,
    observer: &dyn Observer,
) -> Result<DedupeSummary> {
    let mut watch = Stopwatch::start();
    let mut attempt = || {
        let groups = Groups::of(store, corpus, settings.thresholds.copy, observer)?;
        match write_tables(store, corpus, &groups, settings, &embedder, &mut watch, observer) {
            Err(cause) if groups.bodies.is_damaged() => Ok(Err(cause)),
            outcome => outcome.map(Ok),
        }
    };
    // After damage, the second attempt knows which texts are lost.
    let (summary, meaning) = attempt()?.or_else(|_| attempt()?)?;

    // Copies need no index for queries, so a run for them alone leaves that to the first search.
    if let Some(meaning) = meaning {
        Roster::build(store, corpus, Some(&meaning))?;
        drop(meaning);
        Keywords::open(store, corpus, observer)?;
        watch.lap("search index");
    }
    warn(&summary, observer);
    Ok(DedupeSummary { stages: watch.stages, ..summary })
}

fn write_tables(
    store: &StoreWriter,
    corpus: &Corpus,
    groups: &Groups,
    Settings { thresholds, index }: Settings,
    embedder: impl Fn() -> Option<Result<Embedder>>,
    watch: &mut Stopwatch,
    observer: &dyn Observer,
) -> Result<(DedupeSummary, Option<Meaning>)> {
    let mut search = groups.bodies.resume_copies(thresholds.copy, observer);
    search.take_shares(observer);
    let mut compared = Compared { bodies: search.to_compare(), ..Compared::default() };
    search_copies(&groups.bodies, thresholds.copy, &search, observer);
    groups.bodies.check()?;
    let copy_links = Links::new(search.keep()?, groups.bodies.count());

    let (signs, precedence) = (Signs::read(corpus)?, Precedence::of(&corpus.run)?);
    let mut clusters = Clusters::of_copies(corpus, groups, &precedence, &signs, &copy_links, thresholds);
    watch.lap("copies");
    let relatives = Relatives::find(store, corpus, clusters.canonicals(), observer)?;
    compared.traits = relatives.asked;
    watch.lap("families");

    let originals = Hunt::new(corpus, &signs, groups, &precedence, thresholds.copy).originals(
        &copy_links,
        &relatives,
        observer,
    );
    let mut tampered = describe(corpus, groups, &originals);
    let campaigns = campaigns(corpus, &signs, &precedence);
    watch.lap("tampering");

    clusters.demote(&originals, &copy_links);
    let mut rows = clusters.copy_rows();
    rows.extend(clusters.family_rows(&relatives));
    mark_tampered(&mut rows, &tampered);
    let mut pairs = pairs::copy_pairs(groups, &copy_links);
    tampered.sort_by_key(|copy| Reverse((copy.added_severity, copy.verdict)));
    let mut summary = DedupeSummary {
        run_id: corpus.run.id.clone(),
        skills: corpus.skills.len(),
        copy_threshold: thresholds.copy,
        overlap_threshold: thresholds.overlap,
        tampered: tampered.len(),
        tampered_copies: tampered,
        campaigns: campaign_sizes(&campaigns),
        capped: copy_links.capped(),
        unread: corpus.skills.iter().filter(|skill| skill.skill_md_digest.is_none()).count(),
        lost: groups.lost,
        compared,
        ..DedupeSummary::default()
    };
    count_copies(&rows, &mut summary);
    drop((originals, relatives, copy_links));
    groups.bodies.drop_sets();
    watch.lap("clusters");

    let meaning = embedder().and_then(|embedder| {
        let meaning = embedder.and_then(|embedder| embed(store, corpus, &embedder, &mut summary, observer));
        meaning.inspect_err(|cause| summary.overlap_error = Some(cause.to_string())).ok()
    });
    if let Some(meaning) = &meaning {
        watch.lap("embedding");
        let (search, index) =
            search_overlaps(&meaning.vectors, thresholds.overlap, index, &store.index_dir(), observer)?;
        (summary.index, summary.compared.descriptions) = (Some(index), Some(search.to_compare()));
        let links = Links::new(search.keep()?, meaning.vectors.count());
        watch.lap("overlaps");
        pairs.extend(pairs::overlap_pairs(groups, meaning, &links, thresholds.copy));
        let overlap_rows = clusters.overlap_rows(meaning, &links);
        count_overlaps(&overlap_rows, meaning, &mut summary);
        summary.capped += links.capped();
        rows.extend(overlap_rows);
    }
    groups.bodies.keep_likenesses()?;

    let staged = store.stage()?;
    summary.pairs = pairs::write(staged.path(), corpus, meaning.as_ref(), pairs)?;
    write_table(staged.path(), Some(&corpus.run.id), &rows)?;
    write_table(staged.path(), Some(&corpus.run.id), &campaigns)?;
    write_table(staged.path(), None, &[summary.row()])?;
    store.replace(staged, &store.dedupe_dir())?;
    summary.largest_clusters = largest(&rows);
    watch.lap("tables");
    Ok((summary, meaning))
}

/// Sorted by skill id.
fn describe(corpus: &Corpus, groups: &Groups, originals: &[Option<Original>]) -> Vec<TamperedCopy> {
    let describe = |(variant, original): (usize, &Option<Original>)| {
        let copy = original.as_ref()?.claim.describe();
        let ids =
            groups.skills_of_variant[variant].iter().map(|skill| corpus.skills[*skill].skill_id.clone());
        Some(ids.map(move |skill_id| TamperedCopy { skill_id, ..copy.clone() }))
    };
    let mut copies: Vec<_> = originals.par_iter().enumerate().filter_map(describe).flatten_iter().collect();
    copies.sort_unstable_by(|a, b| a.skill_id.cmp(&b.skill_id));
    copies
}

fn embed(
    store: &StoreWriter,
    corpus: &Corpus,
    embedder: &Embedder,
    summary: &mut DedupeSummary,
    observer: &dyn Observer,
) -> Result<Meaning> {
    let pending = Pending::for_update(store, corpus, embedder, observer)?;
    if pending.missing() > 0 {
        let DedupeSummary { redundant, skills, tampered, .. } = summary;
        observer.note(&format!(
            "copies are done: {redundant} of {skills} skills are redundant, {tampered} tampered"
        ));
    }
    summary.model = Some(embedder.name().into());
    pending.finish(observer)
}

fn campaign_sizes(rows: &[CampaignRow]) -> Vec<CampaignSize> {
    let size = |rows: &[CampaignRow]| CampaignSize {
        address: rows[0].address.clone(),
        skills: rows.len(),
        unblocked: rows.iter().filter(|row| row.verdict != Some(Verdict::Dangerous)).count(),
    };
    rows.chunk_by(|a, b| a.address == b.address).map(size).collect()
}

fn count_copies(rows: &[ClusterRow], summary: &mut DedupeSummary) {
    let at_level = |level| rows.iter().filter(move |row| row.level == level);
    let count = |kind| at_level(ClusterLevel::Copy).filter(|row| row.kind == kind).count();
    summary.derived = rows.iter().filter(|row| row.kind == Some(DuplicateKind::Derived)).count();
    summary.families = at_level(ClusterLevel::Family).filter(|row| row.canonical).count();
    let dropping = rows.iter().filter(|row| row.license_dropped == Some(true));
    summary.license_dropped = dropping.map(|row| &row.skill_id).collect::<foldhash::HashSet<_>>().len();
    summary.copy_clusters = count(None);
    summary.identical = count(Some(DuplicateKind::Identical));
    summary.copies = count(Some(DuplicateKind::Copy));
    summary.redundant = summary.identical + summary.copies;
}

fn count_overlaps(rows: &[ClusterRow], meaning: &Meaning, summary: &mut DedupeSummary) {
    let clusters = rows.iter().filter(|row| row.canonical).count();
    let left_out = |reason| meaning.text_of.iter().filter(|text| **text == Err(reason)).count();
    summary.overlap_checked = true;
    summary.overlap_clusters = Some(clusters);
    summary.overlapping = Some(rows.len() - clusters);
    summary.embedded = meaning.embedded;
    summary.reused = meaning.vectors.count() - meaning.embedded;
    summary.not_compared = NotCompared {
        empty: left_out(Unreadable::Empty),
        placeholder: left_out(Unreadable::Placeholder),
        not_english: left_out(Unreadable::NotEnglish),
    };
}

fn largest(rows: &[ClusterRow]) -> Vec<ClusterSize> {
    let size = |cluster: &[ClusterRow]| ClusterSize {
        level: cluster[0].level,
        canonical: cluster[0].skill_id.clone(),
        skills: cluster.len(),
        lowest_similarity: cluster.iter().filter_map(|row| row.similarity).fold(1.0, f64::min),
    };
    let mut sizes: Vec<ClusterSize> = rows.chunk_by(|a, b| a.cluster_id == b.cluster_id).map(size).collect();
    sizes.sort_by_key(|cluster| Reverse(cluster.skills));
    let at_level = |level: &ClusterLevel| -> Vec<_> {
        sizes.iter().filter(|cluster| cluster.level == *level).take(LARGEST_CLUSTERS).cloned().collect()
    };
    ClusterLevel::ALL.iter().flat_map(at_level).collect()
}

fn warn(summary: &DedupeSummary, observer: &dyn Observer) {
    if let Some(cause) = &summary.overlap_error {
        observer.warn(&format!(
            "overlap was not checked: {cause}. `catalog doctor` says what to install; --no-semantic asks for copies alone"
        ));
    }
    if summary.lost > 0 {
        observer.warn(&format!(
            "the text of {} skills is gone from the store's content/, so they were not checked for copies. \
             Run `catalog scan` again",
            summary.lost
        ));
    }
    if summary.capped > 0 {
        observer.warn(&format!(
            "{} texts have so many near neighbours that some pairs were left out of `duplicates`: each keeps \
             its best {MOST_PAIRS}",
            summary.capped
        ));
    }
}
