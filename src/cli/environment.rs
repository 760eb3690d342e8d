//! The environment's variables, the `PATH` and the home folder.

use std::ffi::OsString;
use std::path::PathBuf;

/// A variable that is set and not blank.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// A variable that names a file or folder, which need not be UTF-8.
pub fn path_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from)
}

pub fn search_path() -> OsString {
    std::env::var_os("PATH").unwrap_or_default()
}

pub fn find_program(name: &str) -> Option<PathBuf> {
    crate::process::find_program(name, &search_path())
}

/// The folder that output spells as `~`. A home of `/` says nothing of the user.
pub fn personal_home() -> Option<PathBuf> {
    dirs::home_dir().filter(|home| home.parent().is_some())
}
