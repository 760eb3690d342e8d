//! The store on disk: its layout, its lock, and publishing in one step.

mod content;
mod layout;
mod pack;
mod roots;
mod run;
mod table;
mod views;
mod writer;

pub use content::Content;
pub use layout::Store;
pub use pack::{Key, Packs};
pub use run::{Run, StagedRun};
pub use table::{TableReader, TableWriter, read_table, write_table};
pub use writer::StoreWriter;
