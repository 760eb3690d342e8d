//! A site's index, in versions 0.1.0 and 0.2.0 of the Agent Skills Discovery RFC.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::Value;

use crate::disk::confined_relative;
use crate::model::{Error, Result};
use crate::net::{Response, Url};
use crate::sync::tree::is_plain_name;
use crate::sync::web::below;

const SCHEMA_0_2: &str = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";

#[derive(Deserialize)]
struct Index {
    #[serde(rename = "$schema")]
    schema: Option<String>,
    /// Read one by one, so that a malformed entry does not cost the others.
    skills: Vec<Value>,
}

#[derive(Deserialize)]
struct Typed {
    #[serde(rename = "type")]
    kind: String,
}

#[derive(Deserialize)]
struct Artifact {
    url: String,
    digest: String,
}

#[derive(Deserialize)]
struct FileList {
    files: BTreeSet<String>,
}

#[derive(Debug, PartialEq)]
pub enum Download {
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

#[derive(Debug, Default, PartialEq)]
pub struct Site {
    /// Every name that can be a folder's, whether or not its entry could be read.
    pub names: BTreeSet<String>,
    pub downloads: Vec<(String, Download)>,
    /// Each bad entry's name, and the cause.
    pub faults: Vec<(String, String)>,
}

pub fn read_index(reply: &Response) -> Result<Site> {
    let index: Index = reply.json()?;
    if let Some(unknown) = index.schema.as_ref().filter(|schema| *schema != SCHEMA_0_2) {
        return Err(Error::unfinished(format!("the index has the unknown schema `{unknown}`")));
    }
    let mut site = Site::default();
    for skill in &index.skills {
        let name = skill["name"].as_str().unwrap_or_default().to_owned();
        let download = if !is_plain_name(&name) {
            Err("the name cannot be a folder's".into())
        } else if !site.names.insert(name.clone()) {
            Err("the name is listed twice; only the first is mirrored".into())
        } else if index.schema.is_some() {
            artifact(skill, &reply.url)
        } else {
            loose_files(skill, &name, &reply.url)
        };
        match download {
            Ok(download) => site.downloads.push((name, download)),
            Err(cause) => site.faults.push((name, cause)),
        }
    }
    Ok(site)
}

fn fields<'a, T: Deserialize<'a>>(skill: &'a Value) -> Result<T, String> {
    T::deserialize(skill).map_err(|cause| cause.to_string())
}

fn resolve(index: &Url, link: &str) -> Result<Url, String> {
    index.join(link).map_err(|cause| format!("its url: {cause}"))
}

fn artifact(skill: &Value, index: &Url) -> Result<Download, String> {
    let Typed { kind } = fields(skill)?;
    if !matches!(kind.as_str(), "skill-md" | "archive") {
        return Ok(Download::UnknownType(kind));
    }
    let Artifact { url, digest } = fields(skill)?;
    let is_sha256 = |hex: &&str| hex.len() == 64 && hex.bytes().all(|digit| digit.is_ascii_hexdigit());
    let sha256 = digest.strip_prefix("sha256:").filter(is_sha256).ok_or("its digest is not sha256")?;
    let is_archive = kind == "archive";
    Ok(Download::Artifact { url: resolve(index, &url)?, sha256: sha256.to_lowercase(), is_archive })
}

fn loose_files(skill: &Value, name: &str, index: &Url) -> Result<Download, String> {
    let FileList { files } = fields(skill)?;
    let confine = |file: &String| match confined_relative(file) {
        // A URL drops tabs and line breaks, which could leave a `..` behind.
        Some(path) if !file.contains(char::is_control) => Ok(path.to_string_lossy().into_owned()),
        _ => Err(format!("the path `{file}` leaves the skill's folder")),
    };
    let files = files.iter().map(confine).collect::<Result<_, _>>()?;
    Ok(Download::Files { base: below(&resolve(index, ".")?, &[name]), files })
}
