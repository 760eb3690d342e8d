//! Which files a command starts.

use std::path::Path;

use super::declared::{Action, Declared};
use super::kind::{Listing, Located};
use super::parse::parse_config;
use crate::disk::confined_relative;
use crate::facts::Language;

const MOST_SCRIPTS: usize = 200;

/// The words of `code` that could be a script's path, less any variable before them.
pub fn scripts_named(code: &str) -> Vec<String> {
    let lines =
        code.lines().map(str::trim_start).filter(|line| !line.starts_with('#') && !line.starts_with("//"));
    let words =
        lines.flat_map(|line| line.split(|c: char| c.is_whitespace() || "\"'`;|&()<>=,[]".contains(c)));
    let paths = words.filter(|word| !word.contains("://")).filter_map(|word| {
        let word = word.replace('\\', "/");
        let parts: Vec<&str> = word.split('/').collect();
        let is_known =
            |part: &&&str| !part.contains(['$', '%', '}']) && !matches!(**part, "" | "." | ".." | "~");
        let known = &parts[parts.len() - parts.iter().rev().take_while(is_known).count()..];
        let is_script = match known.last()?.rsplit_once('.') {
            Some((_, extension)) => {
                Language::named(&extension.to_ascii_lowercase()).is_code() || parts.len() > known.len()
            }
            None => parts.len() > 1,
        };
        is_script.then(|| known.join("/"))
    });
    let mut paths: Vec<String> = paths.collect();
    paths.sort();
    paths.dedup();
    paths
}

/// Whether `named`, from [`scripts_named`] or a manifest, may mean `file`.
pub fn names_file(named: &str, file: &Path) -> bool {
    file.ends_with(named) || (file.components().count() > 1 && Path::new(named).ends_with(file))
}

/// Adds to a settings file the scripts that it starts, and those that they name.
pub(super) fn claim_started(found: &mut Located, listing: &Listing) -> bool {
    let started = started_by(&found.path, &found.folder, &|path| listing.files.contains(path), &|path| {
        listing.text(path)
    });
    found.files.extend(started);
    true
}

/// They are looked for under `folder`, and beside the file that names them.
pub(super) fn started_by(
    config: &Path,
    folder: &Path,
    exists: &dyn Fn(&Path) -> bool,
    text_of: &dyn Fn(&Path) -> String,
) -> Vec<std::path::PathBuf> {
    let text = text_of(config);
    let launches = Declared::of(&parse_config(&text).unwrap_or_default(), &text, true).launches;
    let commands = launches.into_iter().filter_map(|launch| match launch.action {
        Action::Command { line, .. } => Some(line),
        _ => None,
    });
    let (mut files, mut code, mut next) =
        (vec![config.to_path_buf()], commands.collect::<Vec<_>>().join("\n"), 0);
    loop {
        let beside = files[next].parent().unwrap_or(folder).to_path_buf();
        for named in scripts_named(&code).iter().filter_map(|named| confined_relative(named)) {
            // An absolute path ends with the path from `folder`.
            let ends = (0..named.iter().count().max(2) - 1)
                .map(|skipped| named.iter().skip(skipped).collect::<std::path::PathBuf>());
            let is_script = |path: &Path| {
                path.extension().is_none_or(|end| Language::named(&end.to_string_lossy()).is_code())
            };
            let place = ends
                .map(|end| folder.join(end))
                .chain([beside.join(&named)])
                .find(|place| is_script(place) && exists(place));
            let is_new = |place: &std::path::PathBuf| files.len() <= MOST_SCRIPTS && !files.contains(place);
            let new = place.filter(is_new);
            files.extend(new);
        }
        next += 1;
        let Some(script) = files.get(next) else { return files.split_off(1) };
        code = text_of(script);
    }
}
