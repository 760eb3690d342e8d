//! What the agents of one user and one project load, by the table in `data/agents.toml`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::found::{FoundPackage, Loaded, joined, packages_in};
use super::kind::Use;
use crate::model::{Error, PackageKind, Result, SkillRow};
use crate::skill::{FoundSkill, Walk, portable_path};

#[derive(Deserialize)]
struct Table {
    agent: Vec<Agent>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Agent {
    #[serde(rename = "name")]
    _name: String,
    home: PathBuf,
    variable: Option<String>,
    user: Places,
    #[serde(default)]
    project: Places,
    #[serde(default)]
    unloaded: Vec<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Places {
    folders: Vec<String>,
    plugins: Vec<String>,
    settings: Vec<String>,
    servers: Vec<String>,
    prompts: Vec<String>,
    texts: Vec<String>,
}

pub struct Machine<'a> {
    pub home: &'a Path,
    pub project: &'a Path,
    pub variable: &'a dyn Fn(&str) -> Option<String>,
}

/// A folder that the table's paths start at: where it is, and its path in ids.
#[derive(Clone, Copy)]
struct Top<'a> {
    real: &'a Path,
    shown: &'a Path,
}

#[derive(Default)]
struct Search {
    loaded: Loaded,
    /// The real paths of what has been found, so that a link to it adds nothing.
    seen: BTreeSet<(PathBuf, Option<PackageKind>)>,
}

/// The user's, then the project's.
pub fn installed(machine: &Machine) -> Result<[Loaded; 2]> {
    let table: Table = toml::from_str(include_str!("../../data/agents.toml")).map_err(Error::unfinished)?;
    let (mut search, nowhere) = (Search::default(), Path::new(""));
    let home = Top { real: machine.home, shown: nowhere };
    for agent in &table.agent {
        let moved = agent.variable.as_deref().and_then(machine.variable).map(PathBuf::from);
        let own = moved.as_deref().map(|real| Top { real, shown: &agent.home });
        search.add(&agent.user, &|pattern| match (pattern.strip_prefix("~/"), own) {
            (Some(rest), _) => (home, rest.into()),
            (None, Some(own)) => (own, pattern.into()),
            (None, None) => (home, agent.home.join(pattern)),
        });
        let is_loaded = |path: &str| {
            !agent.unloaded.iter().any(|away| Path::new(path).starts_with(agent.home.join(away)))
        };
        search.loaded.discovery.skills.retain(|skill| is_loaded(&skill.path));
        search.loaded.packages.retain(|package| is_loaded(&package.path));
    }
    let user = search.take();
    for agent in &table.agent {
        search
            .add(&agent.project, &|pattern| (Top { real: machine.project, shown: nowhere }, pattern.into()));
    }
    Ok([user, search.take()])
}

impl Search {
    fn take(&mut self) -> Loaded {
        let mut loaded = std::mem::take(&mut self.loaded);
        loaded.discovery.skills.sort_by(|a, b| Path::new(&a.path).cmp(Path::new(&b.path)));
        loaded.discovery.unlisted.sort();
        loaded.discovery.unlisted.dedup();
        loaded
    }

    fn add<'a>(&mut self, places: &Places, place_of: &dyn Fn(&str) -> (Top<'a>, PathBuf)) {
        for (patterns, is_plugin) in [(&places.folders, false), (&places.plugins, true)] {
            for (top, pattern) in patterns.iter().map(|pattern| place_of(pattern)) {
                for path in
                    self.matching(top, &pattern).into_iter().filter(|path| top.real.join(path).is_dir())
                {
                    self.add_folder(&top.real.join(&path), &joined(top.shown, &path), is_plugin);
                }
            }
        }
        let files = [
            (&places.settings, PackageKind::AgentSettings, Some(Use::Config)),
            (&places.servers, PackageKind::McpConfig, Some(Use::Servers)),
            (&places.prompts, PackageKind::Instructions, Some(Use::Prompt)),
            (&places.texts, PackageKind::Instructions, None),
        ];
        for (patterns, kind, used_as) in files {
            for (top, pattern) in patterns.iter().map(|pattern| place_of(pattern)) {
                for path in self.matching(top, &pattern) {
                    let real = top.real.join(&path).canonicalize().ok().filter(|real| !real.is_dir());
                    if real.is_some_and(|real| self.seen.insert((real, Some(kind)))) {
                        self.loaded
                            .packages
                            .push(FoundPackage::of_file(top.real, &path, kind, used_as).under(top.shown));
                    }
                }
            }
        }
    }

    fn add_folder(&mut self, real: &Path, shown: &Path, is_plugin: bool) {
        let under = |path: &str| portable_path(&joined(shown, Path::new(path)));
        let found = match (Walk { skip: None, follow_links: true }).discover(real) {
            Ok(found) => found,
            Err(_) => return self.loaded.discovery.unlisted.push((under("."), "it cannot be read".into())),
        };
        for package in packages_in(&found, &[], is_plugin.then_some(Path::new(""))) {
            let first = package.contents.entries.first().filter(|_| package.kind != PackageKind::Plugin);
            let own = joined(&package.contents.dir, first.map_or(Path::new(""), |first| &first.relative));
            // The marketplace that came with a plugin installs nothing by lying there.
            if package.kind != PackageKind::Marketplace && self.seen.insert((own, Some(package.kind))) {
                self.loaded.packages.push(package.under(shown));
            }
        }
        let all = &mut self.loaded.discovery;
        let mut kept = BTreeSet::new();
        for skill in found.skills.into_iter().filter(|skill| self.seen.insert((skill.dir.clone(), None))) {
            let parent = skill.parent.as_deref().filter(|parent| kept.contains(*parent)).map(under);
            kept.insert(skill.path.clone());
            all.skills.push(FoundSkill { path: under(&skill.path), parent, ..skill });
        }
        all.unlisted.extend(found.unlisted.into_iter().map(|(path, cause)| (under(&path), cause)));
        all.unfollowed.extend(found.unfollowed.iter().map(|path| under(path)));
    }

    /// The paths under `top` that fit `pattern`. A folder that cannot be listed may hide some.
    fn matching(&mut self, top: Top, pattern: &Path) -> Vec<PathBuf> {
        let mut paths = vec![PathBuf::new()];
        for part in pattern {
            let end = part.to_str().and_then(|part| part.strip_prefix('*'));
            let mut next = Vec::new();
            for path in paths {
                let dir = top.real.join(&path);
                let names = match end {
                    Some(_) => fs::read_dir(&dir)
                        .and_then(|names| names.map(|entry| Ok(entry?.file_name())).collect()),
                    None => dir.join(part).metadata().map(|_| BTreeSet::from([part.to_owned()])),
                };
                match names {
                    Ok(names) => {
                        let fitting = names.iter().filter(|name| {
                            name.as_encoded_bytes().ends_with(end.unwrap_or_default().as_bytes())
                        });
                        next.extend(fitting.map(|name| path.join(name)));
                    }
                    Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
                    Err(cause) => self
                        .loaded
                        .discovery
                        .unlisted
                        .push((portable_path(&joined(top.shown, &path)), cause.to_string())),
                }
            }
            paths = next;
        }
        paths
    }
}

/// One line for each name that different skills answer to. A plugin's skills go by the plugin's name too.
pub fn shared_names<'a>(skills: impl Iterator<Item = &'a SkillRow>) -> Vec<String> {
    let mut by_name: BTreeMap<String, BTreeMap<&str, &str>> = BTreeMap::new();
    for skill in skills.filter(|skill| skill.package_id.as_ref().is_none_or(|id| *id == skill.skill_id)) {
        let name = skill.name.as_deref().or(skill.skill_id.rsplit('/').next()).unwrap_or_default();
        by_name.entry(name.to_lowercase()).or_default().entry(&skill.digest).or_insert(&skill.skill_id);
    }
    let line = |(name, ids): (String, BTreeMap<&str, &str>)| {
        let ids: Vec<&str> = ids.into_values().collect::<BTreeSet<_>>().into_iter().collect();
        format!(
            "different skills are named `{name}`, so one may be loaded in place of another: {}",
            ids.join(", ")
        )
    };
    by_name.into_iter().filter(|(_, ids)| ids.len() > 1).map(line).collect()
}
