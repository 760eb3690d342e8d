//! File operations that survive a kill and stay inside their folder.

mod atomic;
mod checked;
mod confine;
mod copy;
mod lock;
mod mapped;
mod scratch;
mod site;
mod state;
mod versioned;

pub use atomic::{create_private_dir, replace_dir, replace_link, sync_dir, write_atomically, write_output};
pub use checked::{file_digest, read_derived, tree_digest, write_derived};
pub use confine::{confined_relative, lies_inside, read_inside, read_limited};
pub use copy::{Copier, copy_tree};
pub use lock::FileLock;
pub use mapped::{Mapped, map, map_for_one_pass};
pub use scratch::{Scratch, remove_tree};
pub use site::write_site;
pub use state::state_of_files;
pub use versioned::refuse_newer;
