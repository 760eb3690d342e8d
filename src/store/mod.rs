//! The store on disk: its layout, its lock, and publishing in one step.

mod answers;
mod content;
mod heal;
mod layout;
mod pack;
mod past;
mod reviews;
mod roots;
mod run;
mod soundness;
mod suspects;
mod table;
mod triage;
mod views;
mod writer;

pub use content::Content;
pub use layout::Store;
pub use pack::{Key, MappedPacks, Packs, Spot};
pub use run::{Run, StagedRun};
pub use soundness::Depth;
pub use suspects::DamagedFolders;
pub use table::{TablePart, TableReader, TableWriter, read_table, write_table};
pub use writer::StoreWriter;
