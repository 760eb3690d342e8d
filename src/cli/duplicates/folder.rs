//! A skill's folder as one side of a comparison.

use std::path::Path;

use crate::cli::context::Context;
use crate::cli::setup::scanner::scanner;
use crate::dedupe::Party;
use crate::disk::read_inside;
use crate::model::{AtPath, Error, Result};
use crate::skill::is_skill_md;

const LARGEST_SKILL_MD: u64 = 256 << 20;

/// Checks the skill in `path`, which is its folder or its SKILL.md.
pub fn checked_party(context: &Context, path: &Path) -> Result<Party> {
    let dir = match path.parent().filter(|_| path.is_file() && is_skill_md(path)) {
        Some(parent) if parent.as_os_str().is_empty() => Path::new("."),
        parent => parent.unwrap_or(path),
    };
    let no_skill = || Error::usage(format!("{}: no SKILL.md here. Name one skill's folder", dir.display()));
    let names = std::fs::read_dir(dir).at_input(dir)?.flatten().map(|entry| entry.file_name());
    let name = names.filter(|name| is_skill_md(name)).min().ok_or_else(no_skill)?;
    let bytes = read_inside(dir, name.as_ref(), LARGEST_SKILL_MD).at_input(&dir.join(name))?;
    let reports = scanner(context)?.check_folder(dir)?;
    let (report, nested) = reports.split_first().ok_or_else(no_skill)?;
    let mut party = Party::checked(report, nested, crate::text::decode(&bytes).into_owned());
    party.row.skill_id = context.console.shown(dir).trim_end_matches('/').to_owned();
    Ok(party)
}
