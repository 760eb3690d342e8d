//! Each distinct SKILL.md, as it came, by the `skill_md_digest` of its `skills` row.

use std::path::Path;

use super::Packs;
use crate::model::{Digest, Result};

pub struct Content {
    packs: Packs,
}

impl Content {
    pub fn open(dir: &Path) -> Result<Self> {
        Ok(Self { packs: Packs::open(dir)? })
    }

    pub(super) fn open_part(dir: &Path, wanted: impl Iterator<Item = Digest>) -> Result<Self> {
        let wanted: foldhash::HashSet<_> = wanted.map(|digest| digest.0).collect();
        Ok(Self { packs: Packs::open_part(dir, |key| wanted.contains(key))? })
    }

    /// Whether the text is listed. It is not read, so it may yet prove damaged.
    pub fn lists(&self, digest: Digest) -> bool {
        self.packs.lists(&digest.0)
    }

    pub fn count(&self) -> usize {
        self.packs.sealed_count()
    }

    pub fn bytes(&self, skill_md_digest: &str) -> Option<Vec<u8>> {
        self.packs.get(&Digest::parse(skill_md_digest)?.0)
    }

    /// The decoded text. It is not redacted.
    pub fn text(&self, skill_md_digest: &str) -> Option<String> {
        self.bytes(skill_md_digest).map(|bytes| crate::text::decode(&bytes).into_owned())
    }

    /// Whether the text is there and undamaged.
    pub fn holds(&self, digest: Digest) -> bool {
        self.packs.get(&digest.0).is_some()
    }

    /// Keeps `bytes`, whose digest the caller has already worked out, in place of a damaged copy too.
    pub fn keep(&self, digest: Digest, bytes: &[u8]) -> Result<()> {
        if self.holds(digest) { Ok(()) } else { self.packs.put(&digest.0, bytes) }
    }

    /// Makes what was kept last. Call it before publishing the run that refers to it.
    pub fn seal(self) -> Result<()> {
        self.packs.seal()
    }

    /// Drops each text that `keep` refuses.
    pub fn retain(self, keep: impl Fn(Digest) -> bool) -> Result<()> {
        self.packs.retain(|key| keep(Digest(*key)))
    }
}
