//! ClawHub's bulk export, which gives 250 skills for one request. It needs a token.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use super::replies::clawhub::{ExportError, Exported};
use super::tree::each_member;
use super::web::{Web, entry_error};
use crate::model::{Error, Result};
use crate::skill::archive::{Budget, Member};

pub(super) const PAGE: usize = 250;
/// The registry stops at 256 MiB and 10,000 files, and then adds its own.
const WHOLE_PAGE: Budget = Budget { bytes: 300 << 20, members: 12_000 };
const ADDED_FILE: &str = "_export_skill_meta.json";

pub(super) struct ExportedSkill {
    pub publisher: String,
    pub version: String,
    /// By path from the skill's folder.
    pub files: Vec<(PathBuf, Member)>,
}

pub(super) struct ExportPage {
    /// By slug: only those that the registry hosts and exported whole.
    pub skills: BTreeMap<String, ExportedSkill>,
    pub next_cursor: Option<String>,
}

/// One page of the skills that were last updated from `start` to `end`, in milliseconds.
pub(super) fn page(web: &Web, [start, end]: [i64; 2], cursor: Option<&str>) -> Result<ExportPage> {
    let [start, end, limit] = [start, end, PAGE as i64].map(|number| number.to_string());
    let mut query = vec![("startDate", &*start), ("endDate", &*end), ("limit", &*limit)];
    query.extend(cursor.map(|cursor| ("cursor", cursor)));
    let url = web.route(&["api", "v1", "skills", "export"], &query);
    let reply = web.get(&url, WHOLE_PAGE.bytes).map_err(entry_error)?;

    let (mut manifest, mut errors) = (Vec::<Exported>::new(), Vec::<ExportError>::new());
    let mut folders = BTreeMap::<PathBuf, Vec<_>>::new();
    each_member(&reply.body, WHOLE_PAGE, |path, member| {
        let inside: PathBuf = path.iter().skip(2).collect();
        match path.to_str() {
            Some("_manifest.json") => {
                manifest = serde_json::from_slice(&member.bytes).map_err(Error::usage)?
            }
            Some("_errors.json") => errors = serde_json::from_slice(&member.bytes).map_err(Error::usage)?,
            _ if inside.as_os_str() == ADDED_FILE => {}
            _ => folders.entry(path.iter().take(2).collect()).or_default().push((inside, member)),
        }
        Ok(())
    })?;
    // Past its limits the registry leaves files out, and still exports the rest of the skill.
    let faulty: HashSet<String> = errors.into_iter().map(|error| error.slug).collect();
    let whole = |Exported { publisher, slug, version, file_count }| {
        let files = folders.remove(&PathBuf::from_iter([&publisher, &slug]))?;
        let is_whole = files.len() == file_count && !faulty.contains(&slug);
        Some((slug, ExportedSkill { publisher, version: version.filter(|_| is_whole)?, files }))
    };
    let has_more = reply.header("x-has-more") == Some("true");
    let next_cursor = reply.header("x-next-cursor").filter(|_| has_more).map(str::to_owned);
    Ok(ExportPage { skills: manifest.into_iter().filter_map(whole).collect(), next_cursor })
}
