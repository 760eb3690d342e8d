//! Mirrors a tree together with the plugins that its marketplaces host elsewhere. Their addresses are a
//! stranger's: git runs as nobody, and reaches only public hosts.

use std::collections::BTreeMap;
use std::path::Path;

use super::address::{GitAddress, is_github_repository};
use super::checkout::Checkout;
use super::entry::{Entry, Got, WHOLE};
use super::mirror::Mirror;
use super::tree::is_plain_name;
use crate::model::{Error, Origin, Result};
use crate::net::git::{Anonymous, Head, Remote as GitRemote, anonymous};
use crate::net::{Url, shown_url};
use crate::package::{Home, Listed, MIRRORED_PACKAGES, MIRRORED_REMOTES, Remote};

const MOST_REMOTES: usize = 5000;

/// What one source's tree holds.
pub(super) struct Tree<'a, T> {
    pub skills: Vec<Entry<T>>,
    /// The files of its packages that are in no skill.
    pub packages: Option<Entry<T>>,
    pub listed: Vec<&'a Listed>,
}

impl<T: Sync> Tree<'_, T> {
    /// Makes the mirror equal it, and gives the number of its entries.
    pub fn mirror(
        self,
        mirror: &Mirror,
        fetch: impl Fn(&Entry<T>, &Path) -> Result<Got> + Sync,
    ) -> Result<usize> {
        let is_reserved = |entry: &Entry<T>| {
            let top = entry.path.split('/').next().unwrap_or_default();
            [MIRRORED_PACKAGES, MIRRORED_REMOTES].iter().any(|name| top.eq_ignore_ascii_case(name))
        };
        let (refused, mut own): (Vec<_>, Vec<_>) = self.skills.into_iter().partition(is_reserved);
        refused.iter().for_each(|entry| mirror.fail(&entry.path, "the mirror keeps this name for itself"));
        // A source that is one skill has no room beside it.
        let remotes = if own.iter().any(|entry| entry.path == WHOLE) {
            Vec::new()
        } else {
            remotes(mirror, &self.listed)
        };
        own.extend(self.packages);
        mirror.require_entries(own.len())?;
        mirror.keep_only(
            own.iter().map(|entry| &*entry.path).chain(remotes.iter().map(|entry| &*entry.path)),
        )?;
        mirror.update(&own, fetch);
        if !remotes.is_empty() {
            let nobody = anonymous(&mirror.settings.route_variables, &mirror.settings.http)?;
            mirror.update(&remotes, |entry, dir| fetch_remote(mirror, &nobody, entry, dir));
        }
        Ok(refused.len() + own.len() + remotes.len())
    }
}

/// Of entries with one name the first is fetched, and the scan names the others.
fn remotes<'a>(mirror: &Mirror, listed: &[&'a Listed]) -> Vec<Entry<&'a Remote>> {
    let mut entries = BTreeMap::new();
    for Listed { name, home, .. } in listed {
        let Home::Git(remote) = home else { continue };
        if is_plain_name(name) && entries.len() < MOST_REMOTES {
            let url = address_of(mirror, remote).ok().and_then(|(address, _)| address.origin());
            let origin = Origin { url, listed_as: Some(remote.identity()), ..Origin::default() };
            let key = remote.commit.as_ref().map(|commit| key_of(remote, commit));
            entries.entry(name.to_lowercase()).or_insert(Entry {
                path: format!("{MIRRORED_REMOTES}/{name}"),
                key,
                origin,
                detail: remote,
            });
        }
    }
    entries.into_values().collect()
}

fn key_of(remote: &Remote, commit: &str) -> String {
    format!("{} {}", remote.identity(), commit.to_ascii_lowercase())
}

/// Also gives its URL, unless it is on the operator's own GitHub.
fn address_of(mirror: &Mirror, remote: &Remote) -> Result<(GitAddress, Option<Url>)> {
    let (github, given) =
        (mirror.settings.github_url.trim_end_matches('/'), remote.repository.trim_end_matches('/'));
    let short = ["https://github.com/", "git@github.com:"]
        .iter()
        .find_map(|start| given.strip_prefix(start))
        .unwrap_or(given);
    let (url, stranger) = match short.split_once('/') {
        Some((owner, repo)) if is_github_repository(owner, repo) => {
            // A login in `github_url` is the operator's too.
            (
                crate::net::git::shown_remote(&format!("{github}/{owner}/{}", repo.trim_end_matches(".git"))),
                None,
            )
        }
        _ => {
            let url = crate::net::web_url(given)?;
            (shown_url(&url), Some(url))
        }
    };
    let reference = remote.commit.as_deref().or(remote.reference.as_deref()).unwrap_or_default();
    Ok((
        GitAddress::whole(url).narrowed(reference, remote.subfolder.as_deref().unwrap_or_default())?,
        stranger,
    ))
}

fn fetch_remote(mirror: &Mirror, nobody: &Anonymous, entry: &Entry<&Remote>, dir: &Path) -> Result<Got> {
    let (address, stranger) = address_of(mirror, entry.detail)?;
    let confined =
        stranger.filter(|_| !mirror.allows_private).map(|url| nobody.confined_to(&url)).transpose()?;
    let remote = GitRemote {
        anonymous: Some(confined.as_ref().unwrap_or(nobody)),
        ..mirror.settings.remote(&address.url)
    };
    // One repository that is gone says nothing of the next.
    let own_fault = |error: Error| Error::usage(error);
    if address.reference.is_none()
        && let Head::Commit(head) = remote.head().map_err(own_fault)?
        && mirror.has(&entry.path, &key_of(entry.detail, &head))
    {
        return Ok(Got::Unchanged);
    }
    let (objects, subfolder) = (mirror.store.stage()?, address.subfolder.as_deref());
    let commit = remote
        .fetch(objects.path(), address.reference.as_deref(), subfolder, |_| false)
        .map_err(own_fault)?;
    // A branch can be named like a commit.
    if entry.detail.commit.as_ref().is_some_and(|pinned| !commit.id.starts_with(&pinned.to_ascii_lowercase()))
    {
        return Err(Error::usage(format!("the host gave {}, which is not the pinned commit", commit.id)));
    }
    let (key, revision) =
        (entry.key.clone().unwrap_or_else(|| key_of(entry.detail, &commit.id)), commit.id.clone());
    if mirror.has(&entry.path, &key) {
        return Ok(Got::Unchanged);
    }
    let checkout = Checkout::of(commit, subfolder, mirror.settings.largest_repository)?;
    checkout.write_all(dir)?;
    Ok(Got::Written { key: Some(key), revision: Some(revision), pedigrees: Default::default() })
}
