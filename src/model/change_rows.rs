//! The table under `changes/`. The writer adds `run_id`.

use super::{labels, row};

labels! {
    pub enum Change {
        Added = "added",
        Removed = "removed",
        Changed = "changed",
        Moved = "moved",
    }
}

row! {
    pub struct ChangeRow in "changes" {
        skill_id: String,
        change: Change,
        rug_pull: bool,
    }
}
