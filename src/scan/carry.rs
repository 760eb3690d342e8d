//! Carries the rows of a mirror's unchanged folders over from the last scan of it.

use std::path::PathBuf;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::Source;
use super::cursor::Reports;
use super::entry::FAULT;
use crate::disk::{read_derived, write_derived};
use crate::model::{Digest, Error, FileStatus, Result, Signature, SkillReport};
use crate::store::{Content, Depth, Run, Store, StoreWriter};

/// Each scan reads one unchanged folder in this many, to find damage.
const ROUND: u32 = 32;

/// Of a folder's place, its bytes and its repository's licence.
pub(super) type FolderKey = [u8; 16];

pub(super) fn folder_key(source: &Source, path: &str, written: &str, license: &str) -> FolderKey {
    let root = source.root.file_name().unwrap_or_default().to_string_lossy();
    let mut key = FolderKey::default();
    let listing = [&source.name, &*root, path, written, license].join("\0");
    blake3::Hasher::new().update(listing.as_bytes()).finalize_xof().fill(&mut key);
    key
}

/// Where a folder's skills are among those of a run.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Span {
    first: u64,
    /// The real path of each.
    pub paths: Vec<String>,
    /// Of what the baseline held for them.
    pub accepted: Option<[u8; 32]>,
    pub files: u64,
    /// The digest of each SKILL.md, which `content/` must still have.
    texts: Vec<[u8; 32]>,
    has_dependencies: bool,
}

impl Span {
    pub fn skills(&self) -> u64 {
        self.paths.len() as u64
    }
}

/// What one scan leaves for the next.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Index {
    /// Of all that shapes rows, but for the skills.
    judge: String,
    advisories: Option<String>,
    run_id: String,
    turn: u32,
    spans: Vec<(FolderKey, Span)>,
}

fn index_path(store: &Store) -> PathBuf {
    store.cache_dir().join("scanned-folders")
}

impl Index {
    /// Notes the reports of one folder, which start at the run's skill number `first`.
    pub fn add(
        &mut self,
        key: FolderKey,
        first: u64,
        paths: Vec<String>,
        accepted: Option<[u8; 32]>,
        reports: &[SkillReport],
    ) {
        let files = || reports.iter().flat_map(|report| &report.files);
        // What failed tonight may not fail tomorrow, and a certificate may have expired by then.
        if reports.iter().any(|report| report.skill.signature == Some(Signature::Verified))
            || files()
                .any(|file| file.status == FileStatus::Unreadable || file.reason.as_deref() == Some(FAULT))
        {
            return;
        }
        let texts = reports.iter().filter_map(|report| Digest::parse(report.skill.skill_md_digest.as_ref()?));
        let texts = texts.map(|digest| digest.0).collect();
        let has_dependencies = reports.iter().any(|report| !report.dependencies.is_empty());
        self.spans.push((
            key,
            Span { first, paths, accepted, files: files().count() as u64, texts, has_dependencies },
        ));
    }

    /// A scan of no mirror leaves the last index as it is.
    pub fn save(self, store: &StoreWriter, run: &Run) -> Result<()> {
        if self.spans.is_empty() {
            return Ok(());
        }
        write_derived(&index_path(store), &Self { run_id: run.id.clone(), ..self })
    }
}

/// The last scan of the mirror, if its rows still stand.
#[derive(Default)]
pub(super) struct LastScan {
    run: Option<Run>,
    turn: u32,
    spans: HashMap<FolderKey, Span>,
}

impl LastScan {
    pub fn open(store: &Store, judge: &str, advisories: &Option<String>) -> Result<Self> {
        let index = read_derived::<Index>(&index_path(store)).filter(|index| index.judge == judge);
        let Some(Index { run_id, turn, spans, advisories: then, .. }) = index else {
            return Ok(Self::default());
        };
        let run =
            store.runs()?.into_iter().find(|run| run.id == run_id && run.check(Depth::EveryByte).is_ok());
        let spans = spans
            .into_iter()
            .filter(|(_, span)| run.is_some() && (then == *advisories || !span.has_dependencies))
            .collect();
        Ok(Self { run, turn, spans })
    }

    pub fn next_index(&self, judge: String, advisories: Option<String>) -> Index {
        Index { judge, advisories, turn: (self.turn + 1) % ROUND, ..Index::default() }
    }

    pub fn span(&self, key: &FolderKey, content: &Content) -> Option<&Span> {
        self.spans.get(key).filter(|span| span.texts.iter().all(|text| content.holds(Digest(*text))))
    }

    /// Whether it is this folder's turn to be read, changed or not.
    pub fn is_due(&self, path: &str) -> bool {
        crc32fast::hash(path.as_bytes()) % ROUND == self.turn
    }

    pub fn rows(&self) -> Result<Rows> {
        Ok(Rows { reports: self.run.as_ref().map(Reports::of).transpose()?, taken: 0 })
    }
}

pub(super) struct Rows {
    reports: Option<Reports>,
    taken: u64,
}

impl Rows {
    /// Spans must be asked for in the run's order. What the listing says of them is stamped anew.
    pub fn take(&mut self, span: &Span, source: &Source) -> Result<Vec<SkillReport>> {
        let mut reports = Vec::new();
        while self.taken < span.first + span.skills() {
            let report = self.reports.as_mut().map(Reports::next).transpose()?.flatten();
            let mut report =
                report.ok_or_else(|| Error::unfinished("the last run lacks rows. Scan with --fresh"))?;
            if self.taken >= span.first {
                let path = &span.paths[reports.len()];
                source.stamp(&mut report.skill, path, source.pedigree(path, None));
                reports.push(report);
            }
            self.taken += 1;
        }
        Ok(reports)
    }
}
