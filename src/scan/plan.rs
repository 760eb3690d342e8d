//! What a scan has to read. A folder is walked whole; of a mirror, only what `sync` wrote anew.

use std::collections::BTreeMap;
use std::path::Path;

use rayon::prelude::*;

use super::carry::{FolderKey, LastScan, Span, folder_key};
use super::family::{Accepted, skill_id};
use super::{ScanSettings, Shard, Source};
use crate::baseline::Recorded;
use crate::disk::tree_digest;
use crate::model::{AtPath, Digest, Error, FOLDER_KIND, Observer, Origin, PackageKind, Result};
use crate::package::{
    FoundPackage, Loaded, MIRRORED_PACKAGES, MIRRORED_REMOTES, is_loaded_alone, packages_in,
};
use crate::skill::{Discovery, FoundSkill, Walk};
use crate::store::Content;

/// One folder of a mirror.
#[derive(Clone, Copy)]
struct Folder<'a> {
    path: &'a str,
    origin: &'a Origin,
}

/// A whole source, or one folder of a mirror.
pub(super) struct Part<'a> {
    pub source: &'a Source,
    folder: Option<Folder<'a>>,
    pub found: Discovery,
    pub packages: Vec<FoundPackage>,
    /// Set if its rows may be carried into a later run.
    pub key: Option<FolderKey>,
    /// Set if its rows are those of the last scan.
    pub carried: Option<&'a Span>,
    /// Of what the baseline holds for its skills.
    pub accepted: Option<[u8; 32]>,
    /// Whether it is not as `sync` wrote it.
    pub is_damaged: bool,
}

/// What the baseline holds for a skill, by the number of its part and its number there.
type Bound<'b> = BTreeMap<(usize, usize), Vec<&'b Recorded>>;

impl<'a> Part<'a> {
    fn new(source: &'a Source, folder: Option<Folder<'a>>, loaded: Loaded) -> Self {
        let (found, packages) = (Discovery { loose: Vec::new(), ..loaded.discovery }, loaded.packages);
        Self { source, folder, found, packages, key: None, carried: None, accepted: None, is_damaged: false }
    }

    pub fn damaged_path(&self) -> Option<&'a str> {
        self.folder.filter(|_| self.is_damaged).map(|folder| folder.path)
    }

    /// The real path of each of its skills.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let carried = self.carried.into_iter().flat_map(|span| &span.paths);
        carried.chain(self.found.skills.iter().map(|skill| &skill.path)).map(String::as_str)
    }

    /// Each outermost skill that is this shard's, with those nested in it.
    pub fn families(&self, shard: Option<Shard>) -> impl Iterator<Item = &[FoundSkill]> {
        families_of(&self.found).filter(move |family| {
            shard.is_none_or(|shard| shard.holds(&skill_id(&self.source.name, &family[0].path)))
        })
    }
}

pub(super) fn families_of(discovery: &Discovery) -> impl Iterator<Item = &[FoundSkill]> {
    discovery.skills.chunk_by(|_, next| next.parent.is_some())
}

pub(super) struct Planner<'a, 'c> {
    pub last: &'a LastScan,
    pub content: &'c Content,
    pub shard: Option<Shard>,
    /// The real path of the store.
    pub store_dir: Option<&'a Path>,
    pub observer: &'a dyn Observer,
}

impl<'a> Planner<'a, '_> {
    /// In the order of the source's rows.
    pub fn parts(&self, source: &'a Source) -> Result<Vec<Part<'a>>> {
        if !source.is_mirror() {
            return Ok(vec![Part::new(source, None, discover(source, self.store_dir, self.observer)?)]);
        }
        let root = source.root.canonicalize().at(&source.root)?;
        let mut folders: Vec<_> = source.provenance.folders.iter().collect();
        folders.sort_by_key(|(path, _)| relative(path));
        // After a kill, a folder may be on record beside one that now holds it.
        folders.dedup_by(|(inner, _), (outer, _)| {
            relative(inner).starts_with(relative(outer)) && root.join(outer).exists()
        });
        let plan =
            |(path, origin): (&'a String, &'a Origin)| self.folder(source, &root, Folder { path, origin });
        let mut parts: Vec<Part> = folders.into_par_iter().map(plan).collect();
        if let Some(index) =
            parts.iter().position(|part| part.folder.is_some_and(|folder| folder.path == MIRRORED_PACKAGES))
        {
            let skills: Vec<&str> = parts
                .iter()
                .flat_map(Part::paths)
                .filter(|path| !relative(path).starts_with(MIRRORED_REMOTES))
                .collect();
            let files = Walk::default().discover_in(&root.join(MIRRORED_PACKAGES), Path::new(""));
            (parts[index].packages, parts[index].key) = (packages_in(&files, &skills, None), None);
        }
        parts.iter().for_each(|part| warn_of_unlisted(source, &part.found, self.observer));
        Ok(parts)
    }

    fn folder(&self, source: &'a Source, root: &Path, folder: Folder<'a>) -> Part<'a> {
        let key = key_of(source, folder).filter(|_| folder.path != MIRRORED_PACKAGES);
        let Some(span) = key.and_then(|key| self.last.span(&key, self.content)) else {
            return self.read(source, root, folder);
        };
        let carried = Part { key, carried: Some(span), ..Part::new(source, Some(folder), Loaded::default()) };
        match self.last.is_due(folder.path).then(|| self.read(source, root, folder)) {
            Some(read) if read.is_damaged => Part { is_damaged: true, ..carried },
            read => read.unwrap_or(carried),
        }
    }

    fn read(&self, source: &'a Source, root: &Path, folder: Folder<'a>) -> Part<'a> {
        let dir = root.join(folder.path);
        let found = dir.exists().then(|| Walk::default().discover_in(root, relative(folder.path)));
        let (discovery, top) = (found.unwrap_or_default(), relative(folder.path));
        let is_remote = folder.origin.listed_as.is_some() && dir.exists();
        let mut packages = packages_in(&discovery, &[], is_remote.then_some(top));
        // Installing a plugin does not add the marketplace that its repository also is.
        packages.retain(|package| !is_remote || package.kind != PackageKind::Marketplace);
        let part = Part::new(source, Some(folder), Loaded { discovery, packages });
        let is_ours = part.found.skills.is_empty() || part.families(self.shard).next().is_some();
        let is_as_written =
            |written: &String| tree_digest(&dir).is_ok_and(|found| found.to_string() == *written);
        let is_damaged = is_ours && !folder.origin.written.as_ref().is_none_or(is_as_written);
        let may_be_carried =
            !is_damaged && self.shard.is_none() && part.found.unlisted.is_empty() && part.packages.is_empty();
        Part { key: key_of(source, folder).filter(|_| may_be_carried), is_damaged, ..part }
    }

    /// Binds the baseline over every skill, read or not, so that no namesake takes another's entries.
    /// A folder for which that comes out otherwise than last time is read after all.
    pub fn settle_baseline<'b>(&self, parts: &mut [Part<'a>], settings: &'b ScanSettings) -> Bound<'b> {
        if settings.baseline.is_empty() {
            return Bound::new();
        }
        let (mut numbers, mut places) = (Vec::new(), Vec::new());
        for (number, part) in parts.iter().enumerate() {
            for (within, path) in part.paths().enumerate() {
                numbers.push((number, within));
                places.push(settings.whereabouts(part.source, path));
            }
        }
        let bound = settings.baseline.bind(&places, self.observer).into_iter();
        let bound: Bound = bound.map(|(index, recorded)| (numbers[index], recorded)).collect();
        parts.par_iter_mut().enumerate().filter(|(_, part)| part.key.is_some()).for_each(|(number, part)| {
            let own = bound.range((number, 0)..(number + 1, 0));
            let own: String = own.map(|((_, within), recorded)| format!("{within}{recorded:?}")).collect();
            let accepted = (!own.is_empty()).then(|| Digest::of(own.as_bytes()).0);
            if let Some(folder) =
                part.folder.filter(|_| part.carried.is_some_and(|span| span.accepted != accepted))
            {
                let root = part.source.root.canonicalize().unwrap_or_else(|_| part.source.root.clone());
                *part = self.read(part.source, &root, folder);
            }
            part.accepted = accepted;
        });
        bound
    }
}

/// What the baseline holds for each skill that is read. Nothing is accepted in a damaged copy.
pub(super) fn accepted<'a>(parts: &'a [Part], bound: Bound<'a>) -> Accepted<'a> {
    let place = |((number, within), recorded): ((usize, usize), _)| {
        let part = parts.get(number).filter(|part| !part.is_damaged)?;
        Some(((part.source.name.as_str(), part.found.skills.get(within)?.dir.as_path()), recorded))
    };
    bound.into_iter().filter_map(place).collect()
}

fn key_of(source: &Source, folder: Folder) -> Option<FolderKey> {
    let license = folder.origin.pedigrees.values().find_map(|pedigree| pedigree.license.as_deref());
    let key = |written: &String| folder_key(source, folder.path, written, license.unwrap_or_default());
    folder.origin.written.as_ref().map(key)
}

fn relative(path: &str) -> &Path {
    Path::new(if path == "." { "" } else { path })
}

fn warn_of_unlisted(source: &Source, discovery: &Discovery, observer: &dyn Observer) {
    for (folder, cause) in &discovery.unlisted {
        observer.warn(&format!(
            "{}/{folder} cannot be listed, so any skill in it is missed: {cause}",
            source.name
        ));
    }
}

pub(super) fn discover(source: &Source, store_dir: Option<&Path>, observer: &dyn Observer) -> Result<Loaded> {
    if let Some(loaded) = &source.loaded {
        warn_of_unlisted(source, &loaded.discovery, observer);
        warn_of_unfollowed(source, &loaded.discovery, observer);
        return Ok(Loaded::clone(loaded));
    }
    if is_loaded_alone(&source.root) {
        return Loaded::of_file(&source.root);
    }
    // Links in a mirror are a stranger's, and are never followed out of it.
    let is_local = source.provenance.source.kind == FOLDER_KIND;
    let discovery = Walk { skip: store_dir, follow_links: is_local }.discover(&source.root)?;
    warn_of_unlisted(source, &discovery, observer);
    warn_of_unfollowed(source, &discovery, observer);
    let loaded = Loaded::of_folder(discovery);
    if loaded.discovery.skills.is_empty() && loaded.packages.is_empty() {
        let message =
            format!("{}: no skill here. A skill is a folder with a SKILL.md", source.root.display());
        // A synced source that is empty tonight must not stop the others.
        if source.provenance.source.synced_at.is_none() && source.provenance.source.error.is_none() {
            return Err(Error::usage(message));
        }
        observer.warn(&message);
    }
    Ok(loaded)
}

fn warn_of_unfollowed(source: &Source, discovery: &Discovery, observer: &dyn Observer) {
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
}
