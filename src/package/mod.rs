//! What an agent loads beside skills: where it is, and what it declares. Nothing here judges.

mod agent_settings;
mod declared;
mod found;
mod installed;
mod instructions;
mod kind;
mod locate;
mod marketplace;
mod mcp_config;
mod parse;
mod plugin;
mod scripts;

pub use declared::{Action, Concern, Declared, Launch, Trigger};
pub use found::{FoundPackage, Loaded, base_of, is_loaded_alone, packages_in, whole_folder_of};
pub use installed::{Machine, installed, shared_names};
pub use kind::{Home, Listed, Listing, Remote, Use};
pub use locate::locate;
pub use parse::{Finder, LARGEST_CONFIG, parse_config};
pub use plugin::{is_plugin, use_in_plugin};
pub use scripts::{names_file, scripts_named};

/// In a mirror: the folder of the packages' files that are in no skill, and that of a marketplace's
/// remote entries.
pub const MIRRORED_PACKAGES: &str = "@packages";
pub const MIRRORED_REMOTES: &str = "@remote";
