//! One machine's share of a registry.

use std::fmt;
use std::str::FromStr;

/// Share `index` of `count`, from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    pub index: u64,
    pub count: u64,
}

impl Shard {
    /// `skill_id` is that of the outermost skill, so that nested ones stay with it.
    pub fn holds(self, skill_id: &str) -> bool {
        let hash = blake3::hash(skill_id.as_bytes());
        hash.as_bytes()
            .first_chunk()
            .is_some_and(|bytes| u64::from_le_bytes(*bytes) % self.count == self.index - 1)
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers =
            text.split_once('/').and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
        match numbers {
            Some((index, count)) if (1..=count).contains(&index) => Ok(Self { index, count }),
            _ => Err("a shard is I/N, with I from 1 to N, such as 2/8".into()),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}
