//! A git repository. Only its skills and packages are written out, and only those that changed.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::address::{Address, GitAddress, Shorthand};
use super::checkout::{Checkout, pedigrees};
use super::declared::{SourceConfig, Surroundings};
use super::entry::{Entry, Listing, WRITTEN};
use super::history::{MOST_PACK_FILES, keep_histories_of, mirrored_history};
use super::kind::{Kind, Located, Location};
use super::marketplace::Tree;
use super::mirror::Mirror;
use super::swap::discard;
use crate::checks::FileKind;
use crate::model::{AtPath, Error, ErrorKind, GIT_KIND, Origin, Result};
use crate::net::git::ObjectKind;
use crate::package::MIRRORED_PACKAGES;
use crate::skill::portable_path;

const OBJECTS: &str = "objects.git";

pub(super) const KIND: Kind =
    Kind { name: GIT_KIND, keys: &["path", "url", "ref", "subfolder", "allow_private"], locate };

fn locate(source: &SourceConfig, surroundings: &Surroundings) -> Located {
    let on_disk = |path: &Path| -> Result<GitAddress> {
        let path = std::path::absolute((surroundings.resolve)(path)).map_err(Error::usage)?;
        Ok(GitAddress::whole(path.to_string_lossy().into_owned()))
    };
    let address = match (&source.path, &source.url) {
        (Some(path), _) => on_disk(path)?,
        (_, Some(url)) if url.starts_with(['/', '.', '~']) => on_disk(Path::new(url))?,
        (_, Some(url)) => GitAddress::parse(url, Shorthand::Allowed, surroundings.github_url)?
            .ok_or_else(|| Error::usage("`url` is neither a git URL nor `owner/repo`"))?,
        (None, None) => return Err(Error::usage("`url` is missing")),
    };
    let [reference, subfolder] =
        [&source.reference, &source.subfolder].map(|key| key.as_deref().unwrap_or_default());
    Ok(Arc::new(address.narrowed(reference, subfolder)?))
}

impl Location for GitAddress {
    fn sync(&self, mirror: &Mirror) -> Result<Listing> {
        sync(mirror, self)
    }

    fn origin(&self) -> Option<String> {
        GitAddress::origin(self)
    }

    fn private_path(&self) -> Option<String> {
        self.origin().is_none().then(|| self.url.trim_start_matches("file://").into())
    }

    fn own_folder(&self) -> Option<String> {
        Some(self.folder_name())
    }

    fn holds(&self, address: &Address) -> bool {
        matches!(address, Address::Git(address) if self.covers(address))
    }
}

fn sync(mirror: &Mirror, address: &GitAddress) -> Result<Listing> {
    let address = &address.settled(mirror.settings)?;
    // Git works in the staging folder: what a kill leaves of it, lock files and all, is cleared.
    let (kept, staged) = (mirror.dir.join(OBJECTS), mirror.store.stage()?);
    let working = staged.path().join(OBJECTS);
    match fs::read_dir(kept.join("objects/pack")).map(Iterator::count) {
        Ok(..MOST_PACK_FILES) => fs::rename(&kept, &working).at(&kept)?,
        _ if kept.exists() => discard(mirror.store, &kept)?,
        _ => {}
    }
    let has_old_objects = working.exists();
    let mut outcome = mirror_commit(mirror, address, &working);
    // Git does not say when it is the objects of earlier nights that are damaged.
    if has_old_objects && !matches!(outcome, Ok((_, true))) {
        discard(mirror.store, &working)?;
        mirror.forget_failures();
        outcome = mirror_commit(mirror, address, &working);
    }
    let (listing, _) = outcome?;
    fs::rename(&working, &kept).at(&kept)?;
    Ok(listing)
}

/// Also gives whether every object could be read.
fn mirror_commit(mirror: &Mirror, address: &GitAddress, objects: &Path) -> Result<(Listing, bool)> {
    let remote = mirror.settings.remote(&address.url);
    let commit = remote.fetch(
        objects,
        address.reference.as_deref(),
        address.subfolder.as_deref(),
        FileKind::is_license,
    )?;
    let checkout = Checkout::of(commit, address.subfolder.as_deref(), mirror.settings.largest_repository)?;
    let history = mirrored_history(mirror, &remote, checkout.tip());
    keep_histories_of(mirror, [remote.url].into_iter())?;
    let common = checkout.common_pedigree(remote.url)?;
    let origin =
        || Origin { url: address.origin(), revision: Some(checkout.id().into()), ..Origin::default() };
    let skills = checkout.skills(mirror.observer);
    let (files, listed) = checkout.packages(&skills);
    let of_skills = skills.into_iter().map(|skill| {
        // A copy that lacks the pointers to its submodules has the bare id, and is written again.
        let has_submodule = skill.objects.iter().any(|object| object.kind == ObjectKind::Submodule);
        let key = [skill.id, if has_submodule { "+" } else { "" }].concat();
        let is_repository = address.subfolder.is_none() && skill.path.as_os_str().is_empty();
        let pedigrees = pedigrees(skill.objects, &checkout.base.join(skill.path), &common, &history);
        Entry {
            path: portable_path(skill.path),
            key: Some(key),
            origin: Origin { is_repository, pedigrees, ..origin() },
            detail: vec![skill],
        }
    });
    let listing: String = files
        .iter()
        .flat_map(|file| file.objects)
        .map(|file| format!("{:?}", (&file.path, file.kind, &file.id)))
        .collect();
    let key = Some(blake3::hash(listing.as_bytes()).to_hex().to_string());
    let packages = (!files.is_empty()).then(|| Entry {
        path: MIRRORED_PACKAGES.into(),
        key,
        origin: origin(),
        detail: files,
    });
    let tree = Tree { skills: of_skills.collect(), packages, listed: listed.iter().collect() };
    let is_whole = AtomicBool::new(true);
    let entries = tree.mirror(mirror, |entry, dir| {
        let written = checkout.write(&entry.detail, &checkout.base.join(entry.detail[0].path), dir);
        if written.as_ref().is_err_and(|error| error.kind() == ErrorKind::Unfinished) {
            is_whole.store(false, Ordering::Relaxed);
        }
        written.map(|()| WRITTEN)
    })?;
    Ok((Listing { entries, revision: Some(checkout.id().into()) }, is_whole.into_inner()))
}
