//! Where a link inside a skill leads. Only names are resolved: nothing is read through it.

use std::io;
use std::path::{Component, Path, PathBuf};

use super::git_folder::is_git_folder;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LinkTarget {
    /// A file or folder of the skill, which is scanned under its own name.
    Inside(PathBuf),
    /// Nothing: the target is missing, or the link leads back to itself.
    Nowhere,
    /// Something that the scan of this skill does not read.
    Outside,
}

impl LinkTarget {
    pub fn inside(self) -> Option<PathBuf> {
        match self {
            Self::Inside(real) => Some(real),
            Self::Nowhere | Self::Outside => None,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Link {
    /// What the link holds.
    pub text: PathBuf,
    pub target: LinkTarget,
}

impl Link {
    /// `skill_dir` is a real path.
    pub fn inspect(skill_dir: &Path, relative: &Path) -> io::Result<Self> {
        let path = skill_dir.join(relative);
        let text = path.read_link()?;
        // A link that climbs out and back in leads elsewhere once the skill is installed.
        if climbs_out(relative, &text) {
            return Ok(Self { text, target: LinkTarget::Outside });
        }
        let is_skipped = |real: &Path| {
            let mut folders = real.ancestors().take_while(|dir| *dir != skill_dir);
            folders.any(|dir| dir.ends_with(".git") && is_git_folder(dir))
        };
        let target = match path.canonicalize() {
            Ok(real) if real.starts_with(skill_dir) && !is_skipped(&real) => LinkTarget::Inside(real),
            Ok(_) => LinkTarget::Outside,
            Err(_) => LinkTarget::Nowhere,
        };
        Ok(Self { text, target })
    }
}

fn climbs_out(relative: &Path, text: &Path) -> bool {
    let depth = relative.components().count() - 1;
    let end = text.components().try_fold(depth, |depth, part| match part {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    });
    end.is_none()
}
