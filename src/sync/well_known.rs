//! A site that publishes a `/.well-known/` index.

use std::path::Path;

use super::Registry;
use super::entry::{Entry, Got, Listing, WRITTEN};
use super::kind::{Kind, REGISTRY_KEYS, locate_registry};
use super::mirror::Mirror;
use super::replies::well_known::{Download, read_index};
use super::tree::{TreeWriter, require_skill, unpack};
use super::web::{LARGEST_LISTING, Web, below, entry_error, sha256_hex};
use crate::model::{Error, Origin, Pedigree, Result};
use crate::net::{Response, Url, shown_url};

pub(super) const KIND: Kind = Kind {
    name: "well-known",
    keys: REGISTRY_KEYS,
    locate: |source, surroundings| locate_registry(source, surroundings, None, sync),
};

fn sync(mirror: &Mirror, registry: &Registry) -> Result<Listing> {
    let web = Web::new(mirror, registry);
    let listed = sync_site(mirror, &web, &registry.url, "", |_, _| {})?;
    mirror.keep_only(listed.iter().map(String::as_str))?;
    web.tidy();
    Ok(Listing { entries: listed.len(), revision: None })
}

/// Mirrors a site's skills at `prefix` plus their names, and gives those paths.
pub(super) fn sync_site(
    mirror: &Mirror,
    web: &Web,
    site: &Url,
    prefix: &str,
    describe: impl Fn(&str, &mut Origin),
) -> Result<Vec<String>> {
    let index = read_index(&find_index(web, site)?)?;
    let path_of = |name: &str| format!("{prefix}{name}");
    for (name, cause) in index.faults {
        mirror.fail(&path_of(&name), cause);
    }
    mirror.require_entries(index.names.len())?;
    let entries: Vec<_> = (index.downloads.into_iter())
        .map(|(name, download)| entry_of(site, path_of(&name), download, |origin| describe(&name, origin)))
        .collect();
    mirror.update(&entries, |entry, dir| fetch(mirror, web, entry, dir));
    Ok(index.names.iter().map(|name| path_of(name)).collect())
}

fn find_index(web: &Web, site: &Url) -> Result<Response> {
    if site.path().ends_with(".json") {
        return Ok(web.revalidate(site, LARGEST_LISTING)?);
    }
    if site.path().contains("/.well-known/") {
        return Ok(web.revalidate(&below(site, &["index.json"]), LARGEST_LISTING)?);
    }
    let mut places = vec![site.clone(), site.join("/").map_err(Error::usage)?];
    places.dedup();
    let mut first_miss = None;
    for (place, folder) in places.iter().flat_map(|place| [(place, "agent-skills"), (place, "skills")]) {
        let reply = web.revalidate(&below(place, &[".well-known", folder, "index.json"]), LARGEST_LISTING);
        match reply {
            // Object stores answer 403 for what they lack, and many sites give their home page.
            Err(error) if matches!(error.status(), Some(403 | 404)) => first_miss.get_or_insert(Err(error)),
            Ok(page) if page.body.trim_ascii_start().starts_with(b"<") => first_miss.get_or_insert(Ok(page)),
            reply => return Ok(reply?),
        };
    }
    Ok(first_miss.expect("a place was asked")?)
}

fn entry_of(site: &Url, path: String, download: Download, describe: impl Fn(&mut Origin)) -> Entry<Download> {
    let (url, revision) = match &download {
        Download::Artifact { url, sha256, .. } => (Some(shown_url(url)), Some(format!("sha256:{sha256}"))),
        Download::Files { base, .. } => (Some(shown_url(base)), None),
        Download::UnknownType(_) => (None, None),
    };
    let pedigrees = Pedigree { owner: site.host_str().map(str::to_owned), ..Pedigree::default() }.alone();
    let mut origin = Origin { url, revision: revision.clone(), pedigrees, ..Origin::default() };
    describe(&mut origin);
    Entry { path, key: revision, origin, detail: download }
}

fn fetch(mirror: &Mirror, web: &Web, entry: &Entry<Download>, dir: &Path) -> Result<Got> {
    let mut budget = mirror.settings.skill_budget();
    match &entry.detail {
        Download::UnknownType(kind) => Ok(Got::Withheld(format!("the type `{kind}` is unknown"))),
        Download::Artifact { url, sha256, is_archive } => {
            let bytes = web.get(url, budget.bytes).map_err(entry_error)?.body;
            if sha256_hex(&bytes) != *sha256 {
                return Err(Error::usage("the download does not match its digest"));
            }
            if *is_archive {
                unpack(&bytes, dir, budget, |path, _| Some(path))?;
            } else {
                TreeWriter::new(dir).write(Path::new("SKILL.md"), false, &bytes)?;
            }
            require_skill(dir).map(|()| WRITTEN)
        }
        Download::Files { files, .. } if files.len() > budget.members => {
            Err(Error::usage(format!("it lists more than {} files", budget.members)))
        }
        Download::Files { base, files } => {
            let (tree, mut hasher) = (TreeWriter::new(dir), blake3::Hasher::new());
            for file in files {
                let url = below(base, &file.split('/').collect::<Vec<_>>());
                let bytes = web.revalidate(&url, budget.bytes).map_err(entry_error)?.body;
                budget.bytes = budget.bytes.saturating_sub(bytes.len() as u64);
                hasher.update(file.as_bytes()).update(&[0]).update(blake3::hash(&bytes).as_bytes());
                tree.write(Path::new(file), false, &bytes)?;
            }
            require_skill(dir)?;
            let key = hasher.finalize().to_string();
            Ok(if mirror.has(&entry.path, &key) {
                Got::Unchanged
            } else {
                Got::Written { key: Some(key), revision: None, pedigrees: Default::default() }
            })
        }
    }
}
