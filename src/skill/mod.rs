//! Finding skills and reading their files.

pub mod archive;
mod digest;
mod discover;
pub mod embedded;
mod exclude;
pub mod format;
mod front_matter;
mod git_folder;
mod links;
pub mod office;
pub mod pointer;
mod read;
mod submodule;
mod yaml;

pub use digest::{DigestBuilder, EntryDigest, folder_digest};
pub use discover::{Discovery, Entry, EntryKind, FoundSkill, Walk, discover, is_skill_md, portable_path};
pub use exclude::Excludes;
pub use front_matter::{FrontMatter, FrontMatterProblem, body_of, front_matter_range};
pub use git_folder::with_referred_git_files;
pub use links::{Link, LinkTarget};
pub use read::{Contents, LARGEST_FILE, Mmap, exit_on_truncated_mapping, read_file};
pub use submodule::may_be_skill;
pub use yaml::{Scalar, parse_yaml, scalars};
