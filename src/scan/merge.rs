//! Joins the shards of one scan into the run that a single machine would have made.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::Shard;
use super::cursor::Cursor;
use super::members::Members;
use crate::model::{
    AtPath, CheckRow, DependencyRow, Digest, Error, FileRow, FindingRow, Observer, PackageFileRow,
    PackageFindingRow, PackageKind, PackageRow, Result, RuleRow, RunRow, SkillRow, SourceRow, Table,
};
use crate::origin::Sightings;
use crate::store::{Depth, Run, StagedRun, Store, StoreWriter};

const BATCH_ROWS: usize = 8192;
const MOST_MISSING_NAMED: usize = 20;

/// The latest run of one shard's store.
struct Part {
    store: Store,
    run: Run,
    row: RunRow,
    shard: Shard,
    settings: Map<String, Value>,
    sources: Vec<SourceRow>,
}

/// Every shard of one scan, once each.
pub struct Shards {
    parts: Vec<Part>,
}

#[derive(serde::Serialize)]
pub struct Merged {
    pub run_id: String,
    pub shards: usize,
    pub skills: u64,
    pub findings: u64,
}

impl Part {
    fn open(root: &Path) -> Result<Self> {
        let store = Store::open(root)?;
        let run = store.require_latest()?;
        run.check(Depth::EveryByte)?;
        let row = run.row()?;
        let mut settings: Map<String, Value> = serde_json::from_str(&row.settings).at(&run.dir)?;
        let shard = settings.get_mut("shard").map(Value::take).and_then(|shard| shard.as_str()?.parse().ok());
        let shard = shard.ok_or("its latest run is not a shard. Scan with --shard I/N").at_input(root)?;
        Ok(Self { sources: run.read()?, store, run, row, shard, settings })
    }

    /// What must be equal for two shards to be of one scan.
    fn difference_from(&self, other: &Self) -> Option<String> {
        let revisions =
            |part: &Self| part.sources.iter().map(|source| source.revision.clone()).collect::<Vec<_>>();
        let facts = [
            ("number of shards", self.shard.count == other.shard.count),
            ("version of catalog", self.row.tool_version == other.row.tool_version),
            ("rules", self.row.rules_digest == other.row.rules_digest),
            ("sources", self.row.sources == other.row.sources),
            ("revisions of their sources", revisions(self) == revisions(other)),
            ("list of skills", self.settings.get("listing") == other.settings.get("listing")),
        ];
        let mut keys = self.settings.keys().chain(other.settings.keys());
        let setting = keys.find(|key| self.settings.get(*key) != other.settings.get(*key));
        let fact = facts.into_iter().find(|(_, is_equal)| !is_equal).map(|(fact, _)| fact.to_owned());
        fact.or(setting.map(|key| format!("settings (`{key}`)")))
    }
}

impl Shards {
    /// Refuses a shard that is missing, doubled, or of another scan.
    pub fn open(roots: &[PathBuf]) -> Result<Self> {
        let mut parts = BTreeMap::<_, Part>::new();
        for root in roots {
            let part = Part::open(root)?;
            let both = |other: &Part| format!("{} and {}", other.store.root().display(), root.display());
            if let Some(first) = parts.values().next()
                && let Some(difference) = part.difference_from(first)
            {
                return Err(Error::usage(format!("{} differ in the {difference}", both(first))));
            }
            if let Some(twin) = parts.get(&part.shard.index) {
                return Err(Error::usage(format!("{} are both shard {}", both(twin), part.shard)));
            }
            parts.insert(part.shard.index, part);
        }
        let count =
            parts.values().next().ok_or_else(|| Error::usage("there is no shard to merge"))?.shard.count;
        let missing = (1..=count).filter(|index| !parts.contains_key(index)).take(MOST_MISSING_NAMED);
        let missing: Vec<String> = missing.map(|index| format!("{index}/{count}")).collect();
        if !missing.is_empty() {
            let given = parts.len();
            return Err(Error::usage(format!(
                "{given} of {count} shards were given. Missing: {}",
                missing.join(", ")
            )));
        }
        Ok(Self { parts: parts.into_values().collect() })
    }

    pub fn stores(&self) -> Vec<Store> {
        self.parts.iter().map(|part| part.store.clone()).collect()
    }

    /// Publishes the joined run in `out`.
    pub fn merge(&self, out: &StoreWriter, observer: &dyn Observer) -> Result<Merged> {
        let sightings =
            Sightings::open(out, self.run_row().started_at, self.skill_ids()?.into_iter(), observer)?;
        let staged = out.stage_run()?;
        let ((skills, findings), (files, checks)) = rayon::join(
            || {
                rayon::join(
                    || {
                        self.join_table::<SkillRow>(
                            &staged,
                            |row| row.skill_id.as_str().into(),
                            |row| sightings.stamp(row),
                        )
                    },
                    || self.join_table::<FindingRow>(&staged, |row| row.skill_id.as_str().into(), |_| {}),
                )
            },
            || {
                rayon::join(
                    || self.join_table::<FileRow>(&staged, |row| row.skill_id.as_str().into(), |_| {}),
                    || self.join_table::<CheckRow>(&staged, |row| row.skill_id.as_str().into(), |_| {}),
                )
            },
        );
        let (skills, findings, _, _) = (skills?, findings?, files?, checks?);
        self.join_packages(&staged)?;
        let first = &self.parts[0];
        staged.write(&first.run.read::<RuleRow>()?)?;
        staged.write(&first.sources)?;
        staged.write(&[self.run_row()])?;
        self.copy_texts(out)?;
        Ok(Merged { run_id: out.publish(staged)?.id, shards: self.parts.len(), skills, findings })
    }

    fn skill_ids(&self) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for part in &self.parts {
            for batch in part.run.reader::<SkillRow, SkillId>()? {
                ids.extend(batch?.into_iter().map(|row| row.skill_id));
            }
        }
        Ok(ids)
    }

    /// A plugin's skills may be in any shard, so only now is its verdict known.
    fn join_packages(&self, staged: &StagedRun) -> Result<()> {
        // Packages' dependencies follow those of every skill.
        self.join_table::<DependencyRow>(
            staged,
            |row| match (&row.skill_id, &row.package_id) {
                (Some(id), _) => id.into(),
                (None, id) => format!("{}{}", char::MAX, id.as_deref().unwrap_or_default()).into(),
            },
            |_| {},
        )?;
        self.join_table::<PackageFileRow>(staged, |row| row.0.skill_id.as_str().into(), |_| {})?;
        self.join_table::<PackageFindingRow>(staged, |row| row.0.skill_id.as_str().into(), |_| {})?;
        let mut packages = Vec::new();
        for part in &self.parts {
            packages.extend(part.run.read::<PackageRow>()?);
        }
        packages.sort_by_cached_key(|package| skill_order(&package.package_id));
        let plugins =
            packages.iter().filter(|row| row.kind == PackageKind::Plugin).map(|row| row.package_id.clone());
        let mut members = Members::new(plugins, packages.iter());
        for part in self.parts.iter().filter(|_| !packages.is_empty()) {
            for batch in part.run.reader::<SkillRow, SkillRow>()? {
                batch?.iter_mut().for_each(|skill| members.note(skill));
            }
        }
        members.settle(packages.iter_mut());
        staged.write(&packages)
    }

    fn run_row(&self) -> RunRow {
        let (first, rows) = (&self.parts[0], || self.parts.iter().map(|part| &part.row));
        let mut settings = first.settings.clone();
        settings.insert("listing".into(), Value::Null);
        RunRow {
            started_at: rows().map(|row| row.started_at).fold(first.row.started_at, Ord::min),
            seconds: rows().map(|row| row.seconds).sum(),
            settings: Value::from(settings).to_string(),
            ..first.row.clone()
        }
    }

    /// Each shard's rows are in order already, so one batch of each is enough to interleave them.
    fn join_table<T: Table>(
        &self,
        staged: &StagedRun,
        id_of: fn(&T) -> Cow<str>,
        amend: impl Fn(&mut T),
    ) -> Result<u64> {
        let mut cursors = Vec::new();
        let mut next = BinaryHeap::new();
        for part in &self.parts {
            let mut cursor = Cursor::<T>::of(&part.run)?;
            next.extend(cursor.peek()?.map(|row| Reverse((skill_order(&id_of(row)), cursors.len()))));
            cursors.push(cursor);
        }
        let (mut writer, mut batch, mut count) = (staged.writer::<T>()?, Vec::new(), 0);
        while let Some(Reverse((_, number))) = next.pop() {
            let cursor = &mut cursors[number];
            let skill_id = cursor.peek()?.map(|row| id_of(row).into_owned());
            while cursor.peek()?.is_some_and(|row| Some(&*id_of(row)) == skill_id.as_deref()) {
                batch.extend(cursor.rows.next());
                batch.last_mut().into_iter().for_each(&amend);
                count += 1;
            }
            next.extend(cursor.peek()?.map(|row| Reverse((skill_order(&id_of(row)), number))));
            if batch.len() >= BATCH_ROWS {
                writer.write(&std::mem::take(&mut batch))?;
            }
        }
        writer.write(&batch)?;
        writer.finish().map(|()| count)
    }

    fn copy_texts(&self, out: &StoreWriter) -> Result<()> {
        let merged = out.content()?;
        for part in &self.parts {
            let content = part.store.content()?;
            for batch in part.run.reader::<SkillRow, StoredText>()? {
                for name in batch?.into_iter().filter_map(|text| text.skill_md_digest) {
                    let found = Digest::parse(&name).zip(content.bytes(&name));
                    let lost = "content/ lacks a SKILL.md of its run. Copy the whole store, or scan again";
                    let (digest, bytes) = found.ok_or(lost).at_input(part.store.root())?;
                    merged.keep(digest, &bytes)?;
                }
            }
        }
        merged.seal()
    }
}

crate::model::row! {
    pub struct StoredText {
        skill_md_digest: Option<String>,
    }
}

crate::model::row! {
    struct SkillId {
        skill_id: String,
    }
}

/// Sorts as a scan walks: folder by folder, so `a/b` comes before `a-b`.
fn skill_order(skill_id: &str) -> String {
    skill_id.replace('/', "\0")
}
