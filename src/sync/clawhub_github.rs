//! A ClawHub skill that is kept on GitHub: the download is a pointer into a repository's archive.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use super::Registry;
use super::mirror::{Mirror, locked};
use super::replies::clawhub::Pointer;
use super::tree::{TreeWriter, each_member, finish_unpacking};
use super::web::{Web, entry_error, sha256_hex};
use crate::model::{AtPath, Error, Result};
use crate::net::{Response, Url};
use crate::skill::archive::{Budget, Member};

const MEMBERS: &str = "members";
const WHOLE_REPOSITORY: Budget = Budget { bytes: 512 << 20, members: 200_000 };
/// GitHub's limit on anonymous requests starts again every hour.
const LONGEST_WAIT: Duration = Duration::from_secs(61 * 60);
/// ASCII in the order of JavaScript's `localeCompare`, by which the registry sorts paths.
const COLLATION: &[u8] = br##" _-,;:!?.'"()[]{}@*/\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz"##;

/// A repository's archive, unpacked into one file.
struct Unpacked {
    dir: tempfile::TempDir,
    /// Each member's path in the repository, the place and length of its bytes, and the rest of it.
    members: Vec<(PathBuf, u64, usize, Member)>,
}

/// Many skills share one repository, whose archive is downloaded and unpacked once.
pub(super) struct Repositories<'a> {
    web: Web<'a>,
    archives: Mutex<HashMap<Url, Arc<OnceLock<Result<Unpacked>>>>>,
}

/// GitHub's API only redirects to this address, and allows 60 requests an hour.
fn without_api(url: Url) -> Url {
    let parts: Vec<&str> = url.path().split('/').collect();
    match (url.host_str(), &parts[..]) {
        (Some("api.github.com"), ["", "repos", owner, repo, "zipball", commit]) => {
            Url::parse(&format!("https://codeload.github.com/{owner}/{repo}/zip/{commit}")).unwrap_or(url)
        }
        _ => url,
    }
}

impl<'a> Repositories<'a> {
    pub(super) fn new(mirror: &Mirror, registry: &'a Registry) -> Self {
        Self { web: Web::waiting_up_to(LONGEST_WAIT, mirror, registry), archives: Mutex::default() }
    }

    fn download(&self, mirror: &Mirror, url: &Url) -> Result<Unpacked> {
        let archive = self.web.get(url, WHOLE_REPOSITORY.bytes).map_err(entry_error)?.body;
        let dir = mirror.store.stage()?;
        let path = dir.path().join(MEMBERS);
        let (mut file, mut members, mut end) = (File::create(&path).at(&path)?, Vec::new(), 0);
        each_member(&archive, WHOLE_REPOSITORY, |given, mut member| {
            let bytes = std::mem::take(&mut member.bytes);
            // GitHub wraps the repository in one folder.
            members.push((given.iter().skip(1).collect(), end, bytes.len(), member));
            end += bytes.len() as u64;
            file.write_all(&bytes).at(&path)
        })?;
        Ok(Unpacked { dir, members })
    }

    /// Writes the skill that `reply` points at into `dir`, and gives its commit.
    pub(super) fn fetch(&self, mirror: &Mirror, reply: &Response, dir: &Path) -> Result<String> {
        let pointer: Pointer = reply.json().map_err(Error::usage)?;
        let folder = pointer.folder().ok_or_else(|| Error::usage("its path leaves the repository"))?;
        let url = without_api(reply.url.join(&pointer.archive_url).map_err(Error::usage)?);
        let slot = locked(&self.archives).entry(url.clone()).or_default().clone();
        let unpacked = slot.get_or_init(|| self.download(mirror, &url)).as_ref().map_err(Error::clone)?;
        let saved = unpacked.dir.path().join(MEMBERS);
        let (file, mut tree, mut files) = (File::open(&saved).at(&saved)?, TreeWriter::new(dir), Vec::new());
        for (path, start, length, member) in &unpacked.members {
            let Ok(inside) = path.strip_prefix(&folder) else { continue };
            let mut bytes = vec![0; *length];
            file.read_exact_at(&mut bytes, *start).at(&saved)?;
            files.push((inside.to_string_lossy().into_owned(), bytes.len(), sha256_hex(&bytes)));
            tree.add(inside, Member { name: String::new(), bytes, ..*member })?;
        }
        finish_unpacking(tree)?;
        match (pointer.content_hash, content_hash(files)) {
            (Some(given), Some(found)) if given != found => {
                Err(Error::usage("the download does not match its digest"))
            }
            _ => Ok(pointer.commit),
        }
    }
}

/// The registry's hash of a folder, from each file's path, size and SHA-256. `None` when a path is
/// not ASCII: its place in the order then depends on the registry's Unicode tables.
fn content_hash(files: Vec<(String, usize, String)>) -> Option<String> {
    let is_mac_clutter = |path: &str| {
        let lower = path.to_lowercase();
        let name = lower.rsplit('/').next().unwrap_or_default();
        name == ".ds_store" || name.starts_with("._") || lower.split('/').any(|part| part == "__macosx")
    };
    let mut lines = Vec::new();
    for (path, size, hash) in files.into_iter().filter(|(path, ..)| !is_mac_clutter(path)) {
        let letters: Option<Vec<_>> =
            path.bytes().map(|byte| memchr::memchr(byte.to_ascii_lowercase(), COLLATION)).collect();
        let capitals: Vec<bool> = path.bytes().map(|byte| byte.is_ascii_uppercase()).collect();
        lines.push((letters?, capitals, format!("{path}\0{size}\0{hash}")));
    }
    lines.sort();
    Some(sha256_hex(lines.into_iter().map(|(.., line)| line).collect::<Vec<_>>().join("\n").as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_githubs_api_is_gone_around() {
        let asked = |url: &str| without_api(Url::parse(url).unwrap()).to_string();
        assert_eq!(
            asked("https://api.github.com/repos/o/r/zipball/c0"),
            "https://codeload.github.com/o/r/zip/c0"
        );
        assert_eq!(
            asked("https://git.example/repos/o/r/zipball/c0"),
            "https://git.example/repos/o/r/zipball/c0"
        );
    }

    #[test]
    fn the_hash_equals_one_made_in_javascript() {
        // Each file holds its own path. The value is from Node 20, sorting with `localeCompare`.
        let paths =
            "SKILL.md scripts/a_b.py scripts/a-b.py scripts/a.py README.md readme.md _x a10 a2 .DS_Store";
        let files = paths.split(' ').map(|path| (path.to_owned(), path.len(), sha256_hex(path.as_bytes())));
        let expected = "7c0baf63b5e4131b746544262d7968df484ccbeb63649c4ffbb0bdb86504468f";
        assert_eq!(content_hash(files.collect()).as_deref(), Some(expected));
    }
}
