//! The folder of a static site. Its `skills/` is replaced in one step, so a skill that has gone leaves no badge.

use std::fs;
use std::path::Path;

use super::{FileLock, remove_tree, replace_dir, write_atomically};
use crate::model::{AtPath, Error, Result};

/// Marks the folder as ours, and is its lock.
const MARKER: &str = ".catalog-site";
const PAGE: &str = "index.html";
const SKILLS: &str = "skills";

type WriteFile<'a> = &'a dyn Fn(&str, &str) -> Result<()>;

/// `fill` is given a way to write each file under `skills/`. Whatever else is in `dir` stays.
pub fn write_site(dir: &Path, page: &str, fill: impl FnOnce(WriteFile) -> Result<()>) -> Result<()> {
    let taken = [PAGE, SKILLS].into_iter().find(|name| dir.join(name).symlink_metadata().is_ok());
    if let Some(name) = taken.filter(|_| !dir.join(MARKER).exists()) {
        let path = dir.join(name);
        return Err(Error::usage(format!(
            "{}: `report` did not write this. Name another folder",
            path.display()
        )));
    }
    fs::create_dir_all(dir).at_input(dir)?;
    let _lock = FileLock::acquire(&dir.join(MARKER), || {})?;
    let staged = dir.join(".skills.next");
    remove_tree(&staged).and_then(|()| fs::create_dir(&staged)).at(&staged)?;
    fill(&|name, text| {
        let path = staged.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&staged)).and_then(|()| fs::write(&path, text)).at(&path)
    })?;
    replace_dir(&staged, &dir.join(SKILLS))?;
    remove_tree(&staged).at(&staged)?;
    write_atomically(&dir.join(PAGE), page.as_bytes())
}
