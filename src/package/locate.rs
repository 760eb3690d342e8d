//! From a tree's paths to its packages, and the files of each.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::kind::{Home, Kind, Listing, Located, folder_before};
use super::{agent_settings, instructions, marketplace, mcp_config, plugin};
use crate::model::PackageKind;

/// A new kind of package is a file with a `KIND`, named here.
pub(super) const KINDS: [Kind; 5] =
    [plugin::KIND, marketplace::KIND, mcp_config::KIND, agent_settings::KIND, instructions::KIND];

/// The kind that `file` marks and the folder that it belongs to, by the longest marker that fits.
pub(super) fn marked(file: &Path) -> Option<(&'static Kind, &Path)> {
    let fitting = |kind: &'static Kind| {
        kind.markers.iter().filter_map(move |marker| Some((kind, folder_before(file, marker)?)))
    };
    const ALL: &[Kind] = &KINDS;
    ALL.iter().flat_map(fitting).min_by_key(|(_, folder)| folder.as_os_str().len())
}

/// In order of path. `plugin` is a folder that is known to be one. Where the top is a skill, only its own
/// manifests count: what lies deeper is an example or a template.
pub fn locate(listing: &Listing, plugin: Option<&Path>) -> Vec<Located> {
    let in_skill = listing.skills.contains(Path::new(""));
    let mut plugins: BTreeMap<PathBuf, Located> = BTreeMap::new();
    let mut add_plugin =
        |folder: &Path| _ = plugins.entry(folder.into()).or_insert_with(|| Located::plugin(folder));
    plugin.into_iter().for_each(&mut add_plugin);
    let mut others = Vec::new();
    for file in &listing.files {
        let Some((kind, folder)) = marked(file) else { continue };
        let is_whole = matches!(kind.label, PackageKind::Plugin | PackageKind::Marketplace);
        let mut found = Located {
            kind: kind.label,
            path: file.into(),
            files: vec![file.into()],
            ..Located::plugin(folder)
        };
        if (in_skill && !(is_whole && folder == "")) || !(kind.claim)(&mut found, listing) {
            continue;
        }
        for entry in &found.listed {
            // A skill that is listed stays a skill, unless it has a manifest.
            if let Home::Local(folder) = &entry.home
                && !listing.skills.contains(folder.as_path())
            {
                add_plugin(folder);
            }
        }
        if kind.label == PackageKind::Plugin { add_plugin(folder) } else { others.push(found) }
    }
    let shelves: BTreeSet<PathBuf> =
        plugins.keys().filter_map(|folder| Some(folder.parent()?.into())).collect();
    for folder in listing.files.iter().filter_map(|file| plugin::folder_of_prompt(file)) {
        if folder.parent().is_some_and(|shelf| shelf.ends_with("plugins") && shelves.contains(shelf)) {
            plugins.entry(folder.into()).or_insert_with(|| Located::plugin(folder));
        }
    }
    // A plugin's own list of servers is a part of it. Settings that it only holds are loaded by whoever works there.
    others.retain(|other| {
        let holder = other.path.ancestors().find(|folder| plugins.contains_key(*folder));
        let is_part =
            |holder: &Path| other.path.strip_prefix(holder).ok().and_then(plugin::use_in_plugin).is_some();
        holder.is_none_or(|holder| match other.kind {
            PackageKind::Marketplace => true,
            PackageKind::Instructions => false,
            _ => !is_part(holder) && other.folder == holder,
        })
    });
    for file in listing.files.iter().filter(|_| !plugins.is_empty()).collect::<Vec<_>>() {
        let holder = file.ancestors().skip(1).find(|folder| plugins.contains_key(*folder));
        // A skill's files are its own. Only those that make it a plugin are the plugin's too.
        let is_skills = in_skill && holder == Some(Path::new("")) && plugin::use_in_plugin(file).is_none();
        if let Some(plugin) = holder.filter(|_| !is_skills).and_then(|holder| plugins.get_mut(holder)) {
            plugin.files.push(file.into());
        }
    }
    others.extend(plugins.into_values());
    others.sort_by(|a, b| a.path.cmp(&b.path));
    others
}
