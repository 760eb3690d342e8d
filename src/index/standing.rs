//! What the last `dedupe` said of each skill, if it spoke of this run.

use foldhash::HashMap;

use crate::model::{ClusterLevel, ClusterRow, Result, row};
use crate::store::{Run, Store};

row! {
    struct Membership {
        run_id: String,
        level: ClusterLevel,
        cluster_id: String,
        skill_id: String,
        tampered: bool,
    }
}

pub(super) struct Standing(HashMap<String, (String, bool)>);

impl Standing {
    pub fn read(store: &Store, run: &Run) -> Result<Self> {
        let is_wanted = |row: &Membership| row.run_id == run.id && row.level == ClusterLevel::Copy;
        let rows = store.dedupe_table::<ClusterRow, _>()?.rows_where(is_wanted)?;
        Ok(Self(rows.into_iter().map(|row| (row.skill_id, (row.cluster_id, row.tampered))).collect()))
    }

    pub fn copy_cluster(&self, skill_id: &str) -> Option<&str> {
        self.0.get(skill_id).map(|(cluster, _)| cluster.as_str())
    }

    pub fn is_tampered(&self, skill_id: &str) -> bool {
        self.0.get(skill_id).is_some_and(|(_, tampered)| *tampered)
    }
}
