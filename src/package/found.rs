//! The packages of a folder on disk, or of one file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::kind::{Home, Listed, Listing, Located, Use};
use super::locate::{KINDS, locate, marked};
use super::parse::LARGEST_CONFIG;
use super::scripts::started_by;
use super::{instructions, plugin};
use crate::disk::{read_inside, read_limited};
use crate::model::{AtPath, PackageKind, Result};
use crate::skill::{Discovery, Entry, EntryKind, FoundSkill, portable_path};

#[derive(Debug, Clone)]
pub struct FoundPackage {
    pub kind: PackageKind,
    /// From the root, with `/`.
    pub path: String,
    /// Its folder and its files, as a skill with no SKILL.md.
    pub contents: FoundSkill,
    /// Local entries' paths are from the root.
    pub listed: Vec<Listed>,
    /// Of the first file, unless it is a plugin.
    used_as: Option<Use>,
}

/// All that an agent could load from one place.
#[derive(Debug, Clone, Default)]
pub struct Loaded {
    pub discovery: Discovery,
    pub packages: Vec<FoundPackage>,
}

fn relative(path: &str) -> &Path {
    Path::new(if path == "." { "" } else { path })
}

/// `path` under `above`, with no `.` and no `/` left over.
pub(super) fn joined(above: &Path, path: &Path) -> PathBuf {
    above.iter().chain(path).filter(|part| *part != ".").collect()
}

fn contents(dir: PathBuf, path: &Path, entries: Vec<Entry>) -> FoundSkill {
    let (skill_md, git_folders) = Default::default();
    FoundSkill { dir, path: portable_path(path), skill_md, parent: None, entries, git_folders }
}

impl FoundPackage {
    pub fn use_of(&self, file: &Path) -> Option<Use> {
        match self.kind {
            PackageKind::Plugin => plugin::use_in_plugin(file),
            _ => self
                .used_as
                .filter(|_| self.contents.entries.first().is_some_and(|first| first.relative == file)),
        }
    }

    /// The same package, in a tree whose top is at `above`.
    pub(super) fn under(mut self, above: &Path) -> Self {
        for path in [&mut self.path, &mut self.contents.path] {
            *path = portable_path(&joined(above, relative(path)));
        }
        for entry in &mut self.listed {
            if let Home::Local(path) = &mut entry.home {
                *path = joined(above, path);
            }
        }
        self
    }

    /// The one file `file` of the real folder `dir`, with the scripts there that it starts. The operator
    /// named it, so it is followed if it is a link.
    pub(super) fn of_file(dir: &Path, file: &Path, kind: PackageKind, used_as: Option<Use>) -> Self {
        let text_of = |path: &Path| {
            crate::text::decode(&read_limited(&dir.join(path), LARGEST_CONFIG as u64).unwrap_or_default())
                .into_owned()
        };
        let is_config = matches!(used_as, Some(Use::Config | Use::Servers));
        let exists = |path: &Path| dir.join(path).is_file();
        let started = if is_config { started_by(file, Path::new(""), &exists, &text_of) } else { Vec::new() };
        let entry = |relative: PathBuf| Entry { relative, kind: EntryKind::Followed };
        let entries = [file.into()].into_iter().chain(started).map(entry).collect();
        let contents = contents(dir.into(), Path::new(""), entries);
        Self { kind, path: portable_path(file), contents, listed: Vec::new(), used_as }
    }
}

/// Those outside skills, and those that a skill's own manifests declare. `known_skills` are the paths of
/// skills that the walk could not see, and `plugin` is a folder that is known to be one.
pub fn packages_in(discovery: &Discovery, known_skills: &[&str], plugin: Option<&Path>) -> Vec<FoundPackage> {
    let mut packages = Vec::new();
    let paths = || discovery.skills.iter().map(|skill| relative(&skill.path));
    let plugin = plugin.filter(|plugin| !paths().any(|path| path == *plugin));
    if plugin.is_some() || discovery.loose.iter().any(|entry| marked(&entry.relative).is_some()) {
        let skills = paths().chain(known_skills.iter().map(|path| relative(path)));
        packages = in_tree(&discovery.root, &discovery.loose, skills, plugin);
    }
    let is_manifest = |entry: &Entry| marked(&entry.relative).is_some_and(|(_, folder)| folder == "");
    for skill in discovery.skills.iter().filter(|skill| skill.entries.iter().any(is_manifest)) {
        let top = relative(&skill.path);
        let within = paths().filter_map(|path| path.strip_prefix(top).ok());
        packages.extend(
            in_tree(&skill.dir, &skill.entries, within, None).into_iter().map(|found| found.under(top)),
        );
    }
    packages
}

fn in_tree<'a>(
    dir: &Path,
    entries: &'a [Entry],
    skills: impl Iterator<Item = &'a Path>,
    plugin: Option<&Path>,
) -> Vec<FoundPackage> {
    let kinds: BTreeMap<&Path, &EntryKind> =
        entries.iter().map(|entry| (&*entry.relative, &entry.kind)).collect();
    let read = |file: &Path| read_inside(dir, file, LARGEST_CONFIG as u64).ok();
    let listing = Listing { files: kinds.keys().copied().collect(), skills: skills.collect(), read: &read };
    let found = |Located { kind, path, folder, files, listed }| {
        let entry = |file: &PathBuf| {
            // Agents often share one manifest or one list of servers through links.
            let is_inside = || {
                dir.join(file)
                    .canonicalize()
                    .is_ok_and(|real| real.is_file() && real.starts_with(dir.join(&folder)))
            };
            let kind = match kinds[&**file] {
                EntryKind::Link if is_inside() => EntryKind::Followed,
                kind => kind.clone(),
            };
            Entry { relative: file.strip_prefix(&folder).unwrap_or(file).into(), kind }
        };
        let contents = contents(joined(dir, &folder), &folder, files.iter().map(entry).collect());
        let used_as = KINDS.iter().find(|known| known.label == kind).and_then(|known| known.used_as);
        FoundPackage { kind, path: portable_path(&path), contents, listed, used_as }
    };
    locate(&listing, plugin).into_iter().map(found).collect()
}

/// What a file that was named by itself is.
pub(super) fn kind_alone(file: &Path) -> Option<(PackageKind, Option<Use>)> {
    let name = file.file_name()?.to_string_lossy().to_ascii_lowercase();
    let is_data =
        [".json", ".jsonc", ".json5", ".toml", ".yaml", ".yml"].iter().any(|end| name.ends_with(end));
    match marked(file) {
        Some((kind, _)) => Some((kind.label, kind.used_as)),
        None if instructions::NAMES.iter().any(|known| known.eq_ignore_ascii_case(&name)) => {
            Some((PackageKind::Instructions, None))
        }
        None if is_data && (name.contains("mcp") || name.contains("lsp")) => {
            Some((PackageKind::McpConfig, Some(Use::Servers)))
        }
        None if is_data
            && ["settings", "config", "hooks", "openclaw"].iter().any(|word| name.contains(word)) =>
        {
            Some((PackageKind::AgentSettings, Some(Use::Config)))
        }
        None => None,
    }
}

/// Whether `path` is a file that is a package by itself.
pub fn is_loaded_alone(path: &Path) -> bool {
    path.is_file() && kind_alone(path).is_some()
}

/// The folder that a file belongs to: for `a/.claude/settings.json`, `a`.
pub fn base_of(file: &Path) -> PathBuf {
    marked(file).map_or_else(|| file.with_file_name("."), |(_, folder)| folder.join("."))
}

/// A plugin's or a marketplace's manifest stands for its folder, as a SKILL.md does.
pub fn whole_folder_of(path: &Path) -> Option<PathBuf> {
    let is_whole = matches!(marked(path)?.0.label, PackageKind::Plugin | PackageKind::Marketplace);
    (is_whole && path.is_file()).then(|| base_of(path))
}

impl Loaded {
    pub fn of_folder(discovery: Discovery) -> Self {
        Self { packages: packages_in(&discovery, &[], None), discovery }
    }

    /// For a path that [`is_loaded_alone`]. The file is its own source.
    pub fn of_file(path: &Path) -> Result<Self> {
        let base = base_of(path);
        let (kind, used_as) = kind_alone(path).ok_or("no agent loads such a file").at_input(path)?;
        let depth = marked(path).map_or(1, |(_, folder)| path.iter().count() - folder.iter().count());
        let file: PathBuf = path.iter().skip(path.iter().count() - depth).collect();
        let found = FoundPackage::of_file(&base.canonicalize().at_input(path)?, &file, kind, used_as);
        Ok(Self { packages: vec![FoundPackage { path: ".".into(), ..found }], ..Self::default() })
    }
}
