//! Walks the sources, checks bounded chunks of skills in parallel, and writes them in order.

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use jiff::Timestamp;
use rayon::prelude::*;

use super::cache::ResultCache;
use super::family::{Accepted, FindRepetitions, Reader, skill_id};
use super::{RunTables, ScanSettings, ScanSummary, Scanner, Source, Tally};
use crate::baseline::Whereabouts;
use crate::checks::Checker;
use crate::model::{Digest, Error, Observer, Result, RunRow, SkillReport, SourceKind, SourceRow};
use crate::rules::RuleSet;
use crate::skill::{Discovery, FoundSkill, Walk, with_referred_git_files};
use crate::store::StoreWriter;

/// Outermost skills checked at a time, for each job.
const CHUNK_FOR_A_JOB: usize = 256;

/// Checks every skill of `sources` and makes the result the store's latest run.
pub fn publish_run(
    scanner: &Scanner,
    sources: &[Source],
    store: &StoreWriter,
    observer: &dyn Observer,
) -> Result<ScanSummary> {
    let (started_at, clock) = (Timestamp::now(), Instant::now());
    let Scanner { checker, settings } = scanner;
    let mut sources: Vec<&Source> = sources.iter().collect();
    sources.sort_by_key(|source| &source.name);
    check_names(&sources)?;
    let store_dir = store.root().canonicalize().ok();
    let found = sources
        .iter()
        .map(|source| discover(source, store_dir.as_deref(), observer))
        .collect::<Result<Vec<_>>>()?;
    let mut families: Vec<(&Source, &[FoundSkill])> = Vec::new();
    let mut tally = Tally::default();
    for (source, discovery) in sources.iter().zip(&found) {
        let is_ours = |family: &&[FoundSkill]| {
            settings.shard.is_none_or(|shard| shard.holds(&skill_id(&source.name, &family[0].path)))
        };
        families.extend(families_of(discovery).filter(is_ours).map(|family| (*source, family)));
        tally.add_unlisted(discovery.unlisted.len());
    }

    let rules_digest = RuleSet::digest(&checker.policy);
    let (cache, content) =
        (ResultCache::open(&store.cache_dir(), rules_digest, settings.fresh)?, store.content()?);
    let locate = |source: &Source, path: &str| settings.whereabouts(source, path);
    let accepted = accepted(settings, &sources, &found, &locate, observer);
    let reader =
        Reader { checker, settings, store: Some((&cache, &content)), find_repetitions: None, accepted };
    let staged = store.stage_run()?;
    let mut tables = RunTables::create(&staged)?;
    let fail_on = checker.policy.fail_on.clone().unwrap_or_default();
    let mut write = |reports: Vec<SkillReport>| {
        reports.iter().for_each(|report| tally.add(report, &fail_on));
        observer.advance(reports.len() as u64);
        tables.write(reports)
    };
    observer.begin("scanning", families.iter().map(|(_, family)| family.len() as u64).sum());
    let mut ready = Vec::new();
    for chunk in families.chunks(CHUNK_FOR_A_JOB * rayon::current_num_threads().min(16)) {
        // The last chunk is written while this one is checked.
        let (written, checked) =
            rayon::join(|| write(std::mem::take(&mut ready)), || check_all(&reader, chunk));
        ready = written.and(checked)?;
    }
    let (files_checked, files_reused) = (cache.checked.load(Relaxed), cache.reused.load(Relaxed));
    // Sealing mostly waits for the disk, so it takes no job's place.
    std::thread::scope(|scope| {
        let sealing = [scope.spawn(|| content.seal()), scope.spawn(|| cache.seal())];
        write(ready)?;
        sealing
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })?;
    tables.finish()?;
    observer.end();

    let seconds = clock.elapsed().as_secs_f64();
    staged.write(&checker.rules.rows(&checker.policy))?;
    staged
        .write(&sources.iter().map(|source| source.provenance.source.clone()).collect::<Vec<SourceRow>>())?;
    staged.write(&[RunRow {
        started_at,
        seconds,
        tool_version: env!("CARGO_PKG_VERSION").into(),
        rules_digest: rules_digest.to_string(),
        sources: sources.iter().map(|source| source.name.clone()).collect(),
        settings: settings_json(scanner, settings.shard.map(|_| listing_digest(&sources, &found))),
    }])?;
    store.remember_roots(sources.iter().map(|source| (source.name.as_str(), source.root.as_path())))?;
    let run = store.publish(staged)?;
    let rules_database_cached = checker.rules.database_was_cached();
    Ok(ScanSummary {
        run_id: run.id.clone(),
        run,
        seconds,
        totals: tally.finish(),
        files_checked,
        files_reused,
        rules_database_cached,
    })
}

/// The same checks with no store: each source's reports, and how many of its folders could not be listed.
pub fn reports_of(
    Scanner { checker, settings }: &Scanner,
    sources: &[&Source],
    find_repetitions: Option<FindRepetitions>,
    observer: &dyn Observer,
) -> Result<Vec<(Vec<SkillReport>, usize)>> {
    let locate = |source: &Source, path: &str| settings.whereabouts(source, path);
    reports_with(checker, settings, sources, &locate, find_repetitions, observer)
}

/// Given a skill's source and its path in it.
type Locate<'a> = &'a dyn Fn(&Source, &str) -> Whereabouts;

pub(super) fn reports_with(
    checker: &Checker,
    settings: &ScanSettings,
    sources: &[&Source],
    locate: Locate,
    find_repetitions: Option<FindRepetitions>,
    observer: &dyn Observer,
) -> Result<Vec<(Vec<SkillReport>, usize)>> {
    let discover = |source: &&Source| discover(source, settings.store_in_use.as_deref(), observer);
    let found = sources.iter().map(discover).collect::<Result<Vec<_>>>()?;
    let accepted = accepted(settings, sources, &found, locate, observer);
    let reader = Reader { checker, settings, store: None, find_repetitions, accepted };
    let check = |(source, discovery): (&&Source, &Discovery)| {
        let families: Vec<_> = families_of(discovery).map(|family| (*source, family)).collect();
        Ok((check_all(&reader, &families)?, discovery.unlisted.len()))
    };
    sources.iter().zip(&found).map(check).collect()
}

/// Settled over every skill of every source and shard, so that no namesake takes another's entries.
fn accepted<'a>(
    settings: &'a ScanSettings,
    sources: &[&'a Source],
    found: &'a [Discovery],
    locate: Locate,
    observer: &dyn Observer,
) -> Accepted<'a> {
    if settings.baseline.is_empty() {
        return Accepted::default();
    }
    let in_source =
        |(source, discovery): (&&'a Source, &'a Discovery)| std::iter::repeat(*source).zip(&discovery.skills);
    let skills: Vec<_> = sources.iter().zip(found).flat_map(in_source).collect();
    let places: Vec<_> = skills.iter().map(|(source, skill)| locate(source, &skill.path)).collect();
    let key = |index: usize| (skills[index].0.name.as_str(), skills[index].1.dir.as_path());
    settings
        .baseline
        .bind(&places, observer)
        .into_iter()
        .map(|(index, recorded)| (key(index), recorded))
        .collect()
}

fn check_all(reader: &Reader, families: &[(&Source, &[FoundSkill])]) -> Result<Vec<SkillReport>> {
    let reports = families
        .par_iter()
        .with_max_len(4)
        .map(|(source, family)| reader.check_family(source, &with_referred_git_files(family)));
    Ok(reports.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

fn families_of(discovery: &Discovery) -> impl Iterator<Item = &[FoundSkill]> {
    discovery.skills.chunk_by(|_, next| next.parent.is_some())
}

fn check_names(sorted: &[&Source]) -> Result<()> {
    if let Some(pair) = sorted.windows(2).find(|pair| pair[0].name == pair[1].name) {
        return Err(Error::usage(format!(
            "two sources are named `{}`. Tell them apart as NAME=PATH",
            pair[0].name
        )));
    }
    match sorted.iter().find(|source| source.name.is_empty() || source.name.contains('/')) {
        Some(source) => Err(Error::usage(format!(
            "`{}` cannot name a source: a name is not empty and has no `/`",
            source.name
        ))),
        None => Ok(()),
    }
}

fn discover(source: &Source, store_dir: Option<&Path>, observer: &dyn Observer) -> Result<Discovery> {
    // Links in a mirror are a stranger's, and are never followed out of it.
    let is_local = source.provenance.source.kind == SourceKind::Folder;
    let discovery = Walk { skip: store_dir, follow_links: is_local }.discover(&source.root)?;
    for (folder, cause) in &discovery.unlisted {
        observer.warn(&format!(
            "{}/{folder} cannot be listed, so any skill in it is missed: {cause}",
            source.name
        ));
    }
    for link in discovery.unfollowed.iter().take(20) {
        observer
            .warn(&format!("{}/{link} is a link to a folder elsewhere, and was not followed", source.name));
    }
    for path in discovery.submodules.iter().take(20) {
        let name = &source.name;
        observer.warn(&format!(
            "{name}/{path} is a submodule that is not checked out, so any skill in it is missed"
        ));
    }
    if discovery.skills.is_empty() {
        let message =
            format!("{}: no skill here. A skill is a folder with a SKILL.md", source.root.display());
        // A synced source that is empty tonight must not stop the others.
        if source.provenance.source.synced_at.is_none() && source.provenance.source.error.is_none() {
            return Err(Error::usage(message));
        }
        observer.warn(&message);
    }
    Ok(discovery)
}

/// Of every skill id in every shard, so that `merge` can tell shards of different registries.
fn listing_digest(sources: &[&Source], found: &[Discovery]) -> String {
    let mut hasher = blake3::Hasher::new();
    for (source, discovery) in sources.iter().zip(found) {
        for skill in &discovery.skills {
            hasher.update(skill_id(&source.name, &skill.path).as_bytes()).update(b"\0");
        }
    }
    Digest::from(hasher.finalize()).to_string()
}

/// What shapes a run's rows besides the skills and the rule data. It holds no path and no pattern.
fn settings_json(Scanner { checker, settings }: &Scanner, listing: Option<String>) -> String {
    let policy = serde_json::to_vec(&(&checker.policy, settings.baseline.listing())).unwrap_or_default();
    let excludes: Vec<_> = settings.excludes.globs.iter().map(|glob| crate::text::redact(glob)).collect();
    serde_json::json!({
        "checks": checker.policy.checks,
        "exclude": excludes,
        "listing": listing,
        "policy": Digest::of(&policy).to_string(),
        "shard": settings.shard.map(|shard| shard.to_string()),
    })
    .to_string()
}
