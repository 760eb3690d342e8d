//! A repository's own `.git` folder is skipped, except for what a skill keeps there and refers to.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::{Contents, Entry, EntryKind, FoundSkill, Mmap, Walk, read_file};
use crate::text::decode;

/// `.git` as a part of a path, and what follows it.
static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:^|[^0-9A-Za-z])\.(?i-u:git\b)((?:[/\\]+[^\s/\\"'`;|&<>()\[\],:*]+)*)"#)
        .expect("the pattern is valid")
});

/// The files that git itself writes, from the folder or from that of a submodule or work tree.
static GITS_OWN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?x) ^(?:(?:modules|worktrees)/.+?/)? (?:
            (?:[A-Z_]+_)?HEAD | [A-Z]+_(?:EDIT)?MSG | config | description | index | packed-refs | shallow
            | gitdir | commondir | info/(?:exclude|refs|sparse-checkout) | hooks/[a-z0-9-]+\.sample
            | logs/HEAD | (?:logs/)?refs/(?:stash|(?:heads|tags|remotes)/.+)
            | objects/(?:[0-9a-f]{2}/[0-9a-f]{38,62} | pack/pack-[0-9a-f]{40,64}\.[a-z]+)
            | objects/info/(?:packs|commit-graph) | lfs/objects/[0-9a-f/]{70}
        )$",
    )
    .expect("the pattern is valid")
});

/// Git's own test for a repository. A folder that only has the name is scanned.
pub(super) fn is_git_folder(dir: &Path) -> bool {
    let names_a_commit = |head: Vec<u8>| {
        head.starts_with(b"ref: refs/")
            || head.get(..40).is_some_and(|id| id.iter().all(u8::is_ascii_hexdigit))
    };
    dir.join("objects").is_dir()
        && dir.join("refs").is_dir()
        && crate::disk::read_limited(&dir.join("HEAD"), 4096).is_ok_and(names_a_commit)
}

/// Adds the files under `.git` that a skill and those nested in it may use. Once any of them names such
/// a folder, that is every file there that git did not write, and each of git's own that is named.
pub fn with_referred_git_files(family: &[FoundSkill]) -> Cow<'_, [FoundSkill]> {
    if family.iter().all(|skill| skill.git_folders.is_empty()) {
        return family.into();
    }
    let mut named = BTreeSet::new();
    for skill in family {
        skill.entries.iter().for_each(|entry| note_mentions(&skill.dir, entry, &mut named));
    }
    if named.is_empty() {
        return family.into();
    }
    let mut family = family.to_vec();
    for skill in &mut family {
        for folder in &skill.git_folders {
            let dir = skill.dir.join(folder);
            let is_gits_own = |entry: &Entry| entry.relative.to_str().is_some_and(|it| GITS_OWN.is_match(it));
            let (mut left, mut added): (Vec<_>, Vec<_>) =
                Walk::default().entries_under(&dir).into_iter().partition(is_gits_own);
            loop {
                for entry in added {
                    note_mentions(&dir, &entry, &mut named);
                    skill.entries.push(Entry { relative: folder.join(entry.relative), ..entry });
                }
                added = left.extract_if(.., |entry| named.contains(&entry.relative)).collect();
                if added.is_empty() {
                    break;
                }
            }
        }
    }
    family.into()
}

/// Notes each path from a `.git` folder that a file spells. The folder itself is the empty path.
fn note_mentions(dir: &Path, entry: &Entry, named: &mut BTreeSet<PathBuf>) {
    let note = |contents: Contents| {
        let Contents::Whole(bytes) = contents else { return };
        for found in MENTION.captures_iter(&decode(bytes)) {
            let parts = found[1].trim_end_matches('.').split(['/', '\\']);
            named.insert(parts.filter(|part| !matches!(*part, "" | ".")).collect());
        }
    };
    if entry.kind == EntryKind::File {
        // The scan reports a file that cannot be read.
        let _ = read_file(&dir.join(&entry.relative), Mmap::Never, &mut Vec::new(), note);
    }
}
