//! A site's `/.well-known/` index, in versions 0.1.0 and 0.2.0 of the Agent Skills Discovery RFC.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::Registry;
use super::mirror::{Entry, Got, Listing, Mirror, WRITTEN};
use super::tree::{TreeWriter, is_plain_name, require_skill, unpack};
use super::web::{LARGEST_LISTING, Web, below, entry_error, sha256_hex};
use crate::disk::confined_relative;
use crate::model::{Error, Origin, Result};
use crate::net::{Response, Url, shown_url};

const SCHEMA_0_2: &str = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";

#[derive(Deserialize)]
struct Index {
    #[serde(rename = "$schema")]
    schema: Option<String>,
    /// Read one by one, so that a malformed entry does not cost the others.
    skills: Vec<Value>,
}

#[derive(Deserialize)]
struct Artifact {
    #[serde(rename = "type")]
    kind: String,
    url: String,
    digest: String,
}

#[derive(Deserialize)]
struct FileList {
    files: Vec<String>,
}

enum Download {
    /// Version 0.2.0: one file with a digest.
    Artifact {
        url: Url,
        sha256: String,
        is_archive: bool,
    },
    /// Version 0.1.0: loose files under one address, with no digests.
    Files {
        base: Url,
        files: BTreeSet<String>,
    },
    UnknownType(String),
}

pub(super) fn sync(mirror: &Mirror, registry: &Registry) -> Result<Listing> {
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
) -> Result<BTreeSet<String>> {
    let reply = find_index(web, site)?;
    let index: Index = reply.json()?;
    if let Some(unknown) = index.schema.as_ref().filter(|schema| *schema != SCHEMA_0_2) {
        return Err(Error::unfinished(format!("the index has the unknown schema `{unknown}`")));
    }
    let (mut listed, mut entries) = (BTreeSet::new(), Vec::new());
    for skill in &index.skills {
        let name = skill["name"].as_str().unwrap_or_default();
        let path = format!("{prefix}{name}");
        if !is_plain_name(name) {
            mirror.fail(&path, "the name cannot be a folder's");
        } else if !listed.insert(path.clone()) {
            mirror.fail(&path, "the name is listed twice; only the first is mirrored");
        } else {
            match download_of(skill, name, index.schema.is_some(), &reply.url) {
                Ok(download) => entries.push(entry_of(path, download, |origin| describe(name, origin))),
                Err(error) => mirror.fail(&path, error),
            }
        }
    }
    mirror.require_entries(listed.len())?;
    mirror.update(&entries, |entry, dir| fetch(mirror, web, entry, dir));
    Ok(listed)
}

fn find_index(web: &Web, site: &Url) -> Result<Response> {
    if site.path().ends_with(".json") {
        return Ok(web.revalidate(site, LARGEST_LISTING)?);
    }
    if site.path().contains("/.well-known/") {
        return Ok(web.revalidate(&below(site, &["index.json"]), LARGEST_LISTING)?);
    }
    let ask = |folder| web.revalidate(&below(site, &[".well-known", folder, "index.json"]), LARGEST_LISTING);
    match ask("agent-skills") {
        Err(error) if error.status() == Some(404) => Ok(ask("skills")?),
        // Many sites answer every unknown path with their home page.
        Ok(reply) if reply.body.trim_ascii_start().starts_with(b"<") => Ok(ask("skills")?),
        reply => Ok(reply?),
    }
}

fn download_of(skill: &Value, name: &str, is_0_2: bool, index: &Url) -> Result<Download> {
    let resolve = |link: &str| index.join(link).map_err(|cause| Error::usage(format!("its url: {cause}")));
    if !is_0_2 {
        let FileList { files } = FileList::deserialize(skill).map_err(Error::usage)?;
        return Ok(Download::Files {
            base: below(&resolve(".")?, &[name]),
            files: files.into_iter().collect(),
        });
    }
    if let Some(kind) = skill["type"].as_str().filter(|kind| !matches!(*kind, "skill-md" | "archive")) {
        return Ok(Download::UnknownType(kind.into()));
    }
    let Artifact { kind, url, digest } = Artifact::deserialize(skill).map_err(Error::usage)?;
    let sha256 = digest.strip_prefix("sha256:").ok_or_else(|| Error::usage("its digest is not sha256"))?;
    Ok(Download::Artifact {
        url: resolve(&url)?,
        sha256: sha256.to_lowercase(),
        is_archive: kind == "archive",
    })
}

fn entry_of(path: String, download: Download, describe: impl Fn(&mut Origin)) -> Entry<Download> {
    let (url, revision) = match &download {
        Download::Artifact { url, sha256, .. } => (Some(shown_url(url)), Some(format!("sha256:{sha256}"))),
        Download::Files { base, .. } => (Some(shown_url(base)), None),
        Download::UnknownType(_) => (None, None),
    };
    let mut origin = Origin { url, revision: revision.clone(), ..Origin::default() };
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
                let outside = || Error::usage(format!("the path `{file}` leaves the skill's folder"));
                let relative = confined_relative(file).ok_or_else(outside)?;
                let url = below(base, &relative.to_string_lossy().split('/').collect::<Vec<_>>());
                let bytes = web.revalidate(&url, budget.bytes).map_err(entry_error)?.body;
                budget.bytes = budget.bytes.saturating_sub(bytes.len() as u64);
                hasher.update(file.as_bytes()).update(&[0]).update(blake3::hash(&bytes).as_bytes());
                tree.write(&relative, false, &bytes)?;
            }
            require_skill(dir)?;
            let key = hasher.finalize().to_string();
            Ok(if mirror.has(&entry.path, &key) {
                Got::Unchanged
            } else {
                Got::Written { key: Some(key), revision: None }
            })
        }
    }
}
