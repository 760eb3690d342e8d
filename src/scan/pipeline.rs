//! Walks the sources, checks bounded chunks of skills in parallel, and writes them in order.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use jiff::Timestamp;
use rayon::prelude::*;

use super::cache::{ResultCache, build_identity};
use super::carry::{Index, LastScan, Span};
use super::family::{Reader, skill_id};
use super::members::Members;
use super::plan::{Part, Planner, accepted};
use super::work::{Sink, Task};
use super::{RunTables, ScanSummary, Scanner, Source, Tally};
use crate::model::{
    Digest, Error, LISTS_SUBMODULES, OLDER_COPIES, Observer, PackageKind, PackageReport, Result, RunRow,
    SourceRow, Verdict,
};
use crate::origin::{Checkouts, Sightings};
use crate::rules::RuleSet;
use crate::store::{DamagedFolders, Depth, StagedRun, StoreWriter};

/// Tasks done at a time, for each job.
const CHUNK_FOR_A_JOB: usize = 256;
const MOST_DAMAGE_NAMED: usize = 10;

/// Checks the skills of `sources` and makes the result the store's latest run.
pub fn publish_run(
    scanner: &Scanner,
    sources: &[Source],
    store: &StoreWriter,
    observer: &dyn Observer,
) -> Result<ScanSummary> {
    let (staged, summary, index) = scan(scanner, sources, store, observer)?;
    store.remember_roots(sources.iter().map(|source| (source.name.as_str(), source.root.as_path())))?;
    store.heal(Depth::Glance, observer)?;
    let run = store.publish(staged)?;
    index.save(store, &run)?;
    Ok(ScanSummary { run_id: run.id.clone(), run, ..summary })
}

/// The same tables, in a run that nobody else sees.
pub fn stage_run(
    scanner: &Scanner,
    sources: &[Source],
    store: &StoreWriter,
    observer: &dyn Observer,
) -> Result<StagedRun> {
    Ok(scan(scanner, sources, store, observer)?.0)
}

fn scan(
    scanner: &Scanner,
    sources: &[Source],
    store: &StoreWriter,
    observer: &dyn Observer,
) -> Result<(StagedRun, ScanSummary, Index)> {
    let (started_at, clock) = (Timestamp::now(), Instant::now());
    let Scanner { checker, settings } = scanner;
    let mut sources: Vec<&Source> = sources.iter().collect();
    sources.sort_by_key(|source| &source.name);
    check_names(&sources)?;

    let rules_digest = RuleSet::digest(&checker.policy);
    let judge = (
        build_identity(),
        rules_digest,
        settings_without_advisories(scanner, None),
        &settings.excludes.globs,
    );
    let judge = Digest::of(format!("{judge:?}").as_bytes()).to_string();
    let has_mirror = sources.iter().any(|source| source.is_mirror());
    // A shard must list every skill, for `merge` to check.
    let may_carry = has_mirror && !settings.fresh && settings.shard.is_none();
    let last = if may_carry {
        LastScan::open(store, &judge, &settings.advisories.digest)?
    } else {
        LastScan::default()
    };
    let (store_dir, content) = (store.root().canonicalize().ok(), store.content()?);
    let (shard, store_dir) = (settings.shard, store_dir.as_deref());
    let planner = Planner { last: &last, content: &content, shard, store_dir, observer };
    let mut parts = Vec::new();
    for source in &sources {
        parts.extend(planner.parts(source)?);
    }
    let bound = planner.settle_baseline(&mut parts, settings);
    let accepted = accepted(&parts, bound);
    let tasks: Vec<Task> = parts.iter().flat_map(|part| Task::all_of(part, shard)).collect();
    let damaged = damaged_folders(&parts, observer);
    if has_mirror {
        store.remember_damaged_folders(&damaged)?;
    }

    let cache = ResultCache::open(&store.cache_dir(), rules_digest, settings.fresh)?;
    let checkouts = Checkouts::with_history(store.cache_dir());
    let reader = Reader {
        checker,
        settings,
        store: Some((&cache, &content)),
        find_repetitions: None,
        checkouts: Some(&checkouts),
        accepted,
    };
    let ids = parts.iter().flat_map(|part| part.paths().map(|path| skill_id(&part.source.name, path)));
    let sightings = Sightings::open(store, started_at, ids, observer)?;
    let staged = store.stage_run()?;
    let fail_on = checker.policy.fail_on.clone().unwrap_or_default();
    let (packages, members) = check_packages(&reader, &parts, observer)?;
    let (index, advisories) =
        (last.next_index(judge, settings.advisories.digest.clone()), settings.advisories.stock);
    let mut sink = Sink::new(
        RunTables::create(&staged)?,
        last.rows()?,
        index,
        sightings,
        (Tally::new(advisories), members),
        fail_on,
        observer,
    );
    observer.begin("scanning", tasks.iter().map(Task::skills).sum());
    let mut ready = Vec::new();
    for chunk in tasks.chunks(CHUNK_FOR_A_JOB * rayon::current_num_threads().min(16)) {
        let check_all =
            || chunk.par_iter().with_max_len(4).map(|task| Ok((task, task.check(&reader)?))).collect();
        // The last chunk is written while this one is checked.
        let (written, checked): (_, Result<Vec<_>>) =
            rayon::join(|| sink.write(std::mem::take(&mut ready)), check_all);
        ready = written.and(checked)?;
    }
    sink.write(ready)?;
    checkouts.warn(observer);
    let carried = || parts.iter().filter_map(|part| part.carried);
    let (skills_carried, files_carried): (u64, u64) =
        (carried().map(Span::skills).sum(), carried().map(|span| span.files).sum());
    let (files_checked, files_reused) = (cache.checked.load(Relaxed), cache.reused.load(Relaxed));
    let unlisted = parts.iter().map(|part| part.found.unlisted.len()).sum();
    let listing = shard.map(|_| listing_digest(&parts));
    // Sealing mostly waits for the disk, so it takes no job's place.
    let (totals, index) = std::thread::scope(|scope| {
        let sealing = [scope.spawn(|| content.seal()), scope.spawn(|| cache.seal(files_carried as usize))];
        let finished = sink.finish(&staged, packages, unlisted);
        sealing
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))?;
        finished
    })?;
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
        settings: with_older_copies(settings_json(scanner, listing), &sources),
        advisories: advisories.map(|stock| stock.records as i64),
        advisories_at: advisories.and_then(|stock| stock.newest),
    }])?;
    let summary = ScanSummary {
        run_id: String::new(),
        run: staged.as_run(""),
        seconds,
        skills_read: totals.skills - skills_carried,
        totals,
        files_checked,
        files_reused: files_reused + files_carried,
        damaged_folders: damaged.values().map(|paths| paths.len() as u64).sum(),
        rules_database_cached: checker.rules.database_was_cached(),
    };
    Ok((staged, summary, index))
}

/// This shard's, and what they need to know of its skills.
fn check_packages(
    reader: &Reader,
    parts: &[Part],
    observer: &dyn Observer,
) -> Result<(Vec<PackageReport>, Members)> {
    let all = || {
        parts.iter().flat_map(|part| {
            part.packages.iter().map(move |found| (part, found, skill_id(&part.source.name, &found.path)))
        })
    };
    let found: Vec<_> = all().map(|(part, found, _)| (part.source, found)).collect();
    let shard = reader.settings.shard;
    let mut reports =
        reader.check_packages(&found, |id| shard.is_none_or(|shard| shard.holds(id)), observer)?;
    let damaged: foldhash::HashSet<String> =
        all().filter(|(part, ..)| part.is_damaged).map(|(.., id)| id).collect();
    for row in
        reports.iter_mut().map(|report| &mut report.package).filter(|row| damaged.contains(&row.package_id))
    {
        (row.complete, row.verdict) = (false, row.verdict.map(|verdict| verdict.max(Verdict::Incomplete)));
    }
    let plugins = all().filter(|(_, found, _)| found.kind == PackageKind::Plugin).map(|(.., id)| id);
    let members = Members::new(plugins, reports.iter().map(|report| &report.package));
    Ok((reports, members))
}

fn damaged_folders(parts: &[Part], observer: &dyn Observer) -> DamagedFolders {
    let mut damaged = DamagedFolders::new();
    for (count, (source, path)) in
        parts.iter().filter_map(|part| Some((&part.source.name, part.damaged_path()?))).enumerate()
    {
        if count < MOST_DAMAGE_NAMED {
            let id = skill_id(source, path);
            observer.warn(&format!("the mirror's copy of {id} is damaged; the next sync fetches it again"));
        }
        damaged.entry(source.clone()).or_default().insert(path.into());
    }
    damaged
}

impl Scanner {
    /// Whether this would give the same bytes the rows that `run` gave them.
    pub fn judges_as(&self, run: &RunRow) -> bool {
        run.tool_version == env!("CARGO_PKG_VERSION")
            && run.rules_digest == RuleSet::digest(&self.checker.policy).to_string()
            && without_older_copies(&run.settings) == settings_json(self, None)
    }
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

/// Of every skill id in every shard, so that `merge` can tell shards of different registries.
fn listing_digest(parts: &[Part]) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        for skill in &part.found.skills {
            hasher.update(skill_id(&part.source.name, &skill.path).as_bytes()).update(b"\0");
        }
    }
    Digest::from(hasher.finalize()).to_string()
}

/// Until `sync` fetches a folder again, it has no digest. A source stands for its folders if all are so.
fn with_older_copies(settings: String, sources: &[&Source]) -> String {
    let mut ids = Vec::new();
    for Source { name, provenance, .. } in sources {
        let older = provenance.folders.iter().filter(|(_, origin)| origin.written.is_none());
        let older: Vec<String> = older.map(|(path, _)| skill_id(name, path)).collect();
        let is_whole = !older.is_empty() && older.len() == provenance.folders.len();
        ids.extend(if is_whole { vec![name.clone()] } else { older });
    }
    if ids.is_empty() {
        return settings;
    }
    let mut settings: serde_json::Value = serde_json::from_str(&settings).unwrap_or_default();
    settings[OLDER_COPIES] = ids.into();
    settings.to_string()
}

fn without_older_copies(settings: &str) -> String {
    let mut settings: serde_json::Map<_, _> = serde_json::from_str(settings).unwrap_or_default();
    settings.shift_remove(OLDER_COPIES);
    serde_json::Value::from(settings).to_string()
}

/// What shapes a run's rows besides the skills and the rule data. It holds no path and no pattern.
fn settings_json(scanner: &Scanner, listing: Option<String>) -> String {
    let mut json = settings_without_advisories(scanner, listing);
    json["advisories"] = scanner.settings.advisories.digest.clone().into();
    json.to_string()
}

/// Advisories change every night, and matter only to the skills that have dependencies.
fn settings_without_advisories(
    Scanner { checker, settings }: &Scanner,
    listing: Option<String>,
) -> serde_json::Value {
    let policy = serde_json::to_vec(&(&checker.policy, settings.baseline.listing())).unwrap_or_default();
    let excludes: Vec<_> = settings.excludes.globs.iter().map(|glob| crate::text::redact(glob)).collect();
    serde_json::json!({
        "checks": checker.policy.checks,
        "exclude": excludes,
        "listing": listing,
        "policy": Digest::of(&policy).to_string(),
        LISTS_SUBMODULES: true,
        "shard": settings.shard.map(|shard| shard.to_string()),
        "trust": settings.trust.digest(),
    })
}
