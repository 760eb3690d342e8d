//! The parallel pipeline from folders to rows.

mod cache;
mod carry;
mod cursor;
mod entry;
mod family;
mod members;
pub mod merge;
mod packages;
mod pipeline;
mod plan;
mod repair;
mod shard;
mod storeless;
mod summary;
mod tables;
mod work;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use family::FindRepetitions;
pub use pipeline::{publish_run, stage_run};
pub use repair::{Fix, repair};
pub use shard::Shard;
pub use storeless::reports_of;
pub use summary::{ScanSummary, Tally};
pub use tables::RunTables;

use crate::advisory::Advisories;
use crate::baseline::{Baseline, Whereabouts};
use crate::checks::{Checker, Supply};
use crate::model::{
    Error, FOLDER_KIND, GIT_KIND, Pedigree, Provenance, Result, Silent, SkillReport, SkillRow,
};
use crate::net::git::Tracked;
use crate::origin::owner_in_path;
use crate::package::{Loaded, base_of};
use crate::signature::Trust;
use crate::skill::{Excludes, FoundSkill, Mmap};
use crate::text::{real_path, redact_name};

/// A named folder of skills.
#[derive(Debug, Clone)]
pub struct Source {
    pub name: String,
    pub root: PathBuf,
    pub provenance: Provenance,
    /// Set if only these are to be read, and not all that is under `root`.
    pub loaded: Option<Arc<Loaded>>,
}

impl Source {
    /// A folder read where it lies, named after itself.
    pub fn local(root: &Path) -> Self {
        let name = redact_name(&folder_name(root)).into_owned();
        Self { provenance: Provenance::local(&name), name, root: root.into(), loaded: None }
    }

    /// Whether it is a folder of the user's, and not a copy of one.
    fn is_read_in_place(&self) -> bool {
        let row = &self.provenance.source;
        row.kind == FOLDER_KIND && row.synced_at.is_none() && row.error.is_none()
    }

    /// What is known of the skill at `path`, given what its checkout says. In a collection of other
    /// people's skills, the owner and the licence are not the repository's.
    fn pedigree(&self, path: &str, from_checkout: Option<Pedigree>) -> Pedigree {
        let known = from_checkout.or_else(|| self.provenance.pedigree(path).cloned()).unwrap_or_default();
        let may_collect = [FOLDER_KIND, GIT_KIND].contains(&self.provenance.source.kind.as_str());
        match owner_in_path(path).filter(|_| may_collect) {
            Some(owner) => {
                let owner = Some(format!("{}/{}", self.name, owner.to_lowercase()));
                Pedigree { owner, license: None, ..known }
            }
            None => known,
        }
    }

    /// Fills in what is known of the skill at `path`. That is kept under its real name, so a key in the
    /// name is masked only afterwards.
    fn stamp(&self, skill: &mut SkillRow, path: &str, pedigree: Pedigree) {
        path.clone_into(&mut skill.path);
        self.provenance.stamp(skill);
        (skill.owner, skill.first_seen, skill.updated_at) =
            (pedigree.owner, pedigree.first_seen, pedigree.updated_at);
        for name in [&mut skill.path].into_iter().chain(&mut skill.origin).chain(&mut skill.owner) {
            if let Cow::Owned(masked) = redact_name(name) {
                *name = masked;
            }
        }
    }

    /// The name of the folder of the skill at `path`.
    fn folder_of(&self, path: &str) -> String {
        if path == "." { folder_name(&self.root) } else { path.rsplit('/').next().unwrap_or(path).into() }
    }

    /// Whether the skill's folder is a whole repository: fetched, checked out, or unpacked from GitHub's zip.
    fn is_repository(&self, skill: &FoundSkill) -> bool {
        let is_unpacked =
            |branch: &str| !skill.path.contains('/') && self.folder_of(&skill.path).ends_with(branch);
        self.provenance.is_repository(&skill.path)
            || skill.dir.join(".git").exists()
            || !self.is_mirror()
                && skill.parent.is_none()
                && ["-main", "-master"].into_iter().any(is_unpacked)
    }

    /// Whether `sync` keeps it, and so knows what each of its folders holds.
    fn is_mirror(&self) -> bool {
        !self.provenance.folders.is_empty()
    }
}

/// The name of the folder at `root`, or of the one that holds it if it is a SKILL.md.
/// A link keeps the name that the user typed.
fn folder_name(root: &Path) -> String {
    let folder = if root.is_file() && crate::skill::is_skill_md(root) {
        root.with_file_name(".")
    } else {
        root.into()
    };
    let real = folder.canonicalize().unwrap_or_default();
    folder
        .file_name()
        .or(real.file_name())
        .map_or("root".into(), |name| crate::skill::portable_path(name.as_ref()))
}

#[derive(Debug, Clone, Default)]
pub struct ScanSettings {
    pub excludes: Excludes,
    pub mmap: Mmap,
    pub shard: Option<Shard>,
    /// Check every file again, whatever earlier runs found.
    pub fresh: bool,
    /// The real path of a store to keep out of, for commands that do not open it.
    pub store_in_use: Option<PathBuf>,
    pub baseline: Arc<Baseline>,
    /// The folders that mirrored sources are copied from, by name.
    pub mirrored_folders: BTreeMap<String, PathBuf>,
    pub trust: Arc<Trust>,
    pub advisories: Arc<Advisories>,
    /// These two are for `validate`, which keeps no store.
    pub checks_scripts: bool,
    pub tracked: Option<Arc<Tracked>>,
}

impl ScanSettings {
    /// A skill with any tracked file keeps its SKILL.md, so that the file is still checked.
    fn keep_tracked(&self, Loaded { discovery, packages }: &mut Loaded) {
        let Some(tracked) = &self.tracked else { return };
        discovery.skills.retain(|skill| tracked.has(&skill.dir));
        for FoundSkill { dir, skill_md, entries, .. } in &mut discovery.skills {
            entries.retain(|entry| entry.relative == *skill_md || tracked.has(&dir.join(&entry.relative)));
        }
        for FoundSkill { dir, entries, .. } in packages.iter_mut().map(|package| &mut package.contents) {
            entries.retain(|entry| tracked.has(&dir.join(&entry.relative)));
        }
        packages.retain(|package| !package.contents.entries.is_empty());
    }

    /// For what has no signature, and needs none.
    fn supply(&self) -> Supply<'_> {
        Supply { advisories: &self.advisories, signed: None, needs_signature: false }
    }

    /// How the skill at `path` in `source` was reached.
    pub fn whereabouts(&self, source: &Source, path: &str) -> Whereabouts {
        let row = &source.provenance.source;
        let is_mirrored = row.synced_at.is_some() || row.error.is_some();
        let root = match row.kind.as_str() {
            FOLDER_KIND if is_mirrored => self.mirrored_folders.get(&source.name).cloned(),
            FOLDER_KIND if source.root.is_file() => Some(base_of(&source.root)),
            FOLDER_KIND => Some(source.root.clone()),
            _ => None,
        };
        let is_named = is_mirrored || source.name != redact_name(&folder_name(&source.root));
        Whereabouts {
            id: family::skill_id(&source.name, path),
            folder: root.map(|root| real_path(&root, path)),
            origin: row.origin.clone().filter(|_| !is_named),
            is_named,
            may_be_copy: false,
        }
    }
}

/// The checks and how to read for them. Every command that judges a skill goes through one.
pub struct Scanner {
    pub checker: Checker,
    pub settings: ScanSettings,
}

impl Scanner {
    /// The skill at `dir`, then those nested in it. The operator's excludes do not apply: whoever
    /// asks is about to use every file.
    pub fn check_folder(&self, dir: &Path) -> Result<Vec<SkillReport>> {
        self.check_copy(dir, &Whereabouts::of_held(dir))
    }

    /// As [`Self::check_folder`], for a copy of `original`: a baseline knows it by that.
    pub fn check_copy(&self, dir: &Path, original: &Whereabouts) -> Result<Vec<SkillReport>> {
        self.check_copy_from(dir, original, None)
    }

    /// As [`Self::check_copy`], held to what the operator asks of the signatures of `source`.
    pub fn check_copy_from(
        &self,
        dir: &Path,
        original: &Whereabouts,
        source: Option<&str>,
    ) -> Result<Vec<SkillReport>> {
        let copy = Source::local(dir);
        let settings = ScanSettings {
            trust: self.settings.trust.as_for(&copy.name, source).into(),
            advisories: self.settings.advisories.clone(),
            mmap: Mmap::Never,
            baseline: self.settings.baseline.clone(),
            ..ScanSettings::default()
        };
        let locate = |_: &Source, path: &str| Whereabouts {
            id: family::skill_id(&original.id, path),
            folder: original.folder.as_ref().map(|folder| folder.join(path)),
            ..original.clone()
        };
        let reports =
            storeless::reports_with(&self.checker, &settings, &[&copy], &locate, None, None, &Silent)?
                .remove(0)
                .skills;
        match reports.first() {
            Some(first) if first.skill.path == "." => Ok(reports),
            _ => Err(Error::usage(format!("{}: no SKILL.md in this folder", dir.display()))),
        }
    }
}
