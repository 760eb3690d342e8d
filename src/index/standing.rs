//! What the last `dedupe` said of each skill, if it spoke of this run.

use foldhash::{HashMap, HashSet};

use crate::model::{ClusterLevel, ClusterRow, Result, row};
use crate::store::{Run, Store};

row! {
    struct Membership {
        run_id: String,
        level: ClusterLevel,
        cluster_id: String,
        skill_id: String,
        canonical: bool,
        tampered: bool,
    }
}

#[derive(Default)]
pub(super) struct Standing {
    /// Each copy's cluster, and whether it is the canonical one.
    copies: HashMap<String, (String, bool)>,
    tampered: HashSet<String>,
}

impl Standing {
    pub fn read(store: &Store, run: &Run) -> Result<Self> {
        let is_wanted =
            |row: &Membership| row.run_id == run.id && (row.level == ClusterLevel::Copy || row.tampered);
        let mut standing = Self::default();
        for row in store.dedupe_table::<ClusterRow, _>()?.rows_where(is_wanted)? {
            standing.tampered.extend(row.tampered.then(|| row.skill_id.clone()));
            if row.level == ClusterLevel::Copy {
                standing.copies.insert(row.skill_id, (row.cluster_id, row.canonical));
            }
        }
        Ok(standing)
    }

    pub fn copy_cluster(&self, skill_id: &str) -> Option<&str> {
        self.copies.get(skill_id).map(|(cluster, _)| cluster.as_str())
    }

    pub fn is_canonical(&self, skill_id: &str) -> bool {
        self.copies.get(skill_id).is_some_and(|(_, is_canonical)| *is_canonical)
    }

    pub fn is_tampered(&self, skill_id: &str) -> bool {
        self.tampered.contains(skill_id)
    }
}
