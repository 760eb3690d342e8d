//! Files that list dependencies: requirements, `pyproject.toml`, `package.json` and lock files.

use serde_json::Value;

use super::requirement::{Found, Wanted};
use crate::facts::Language;
use crate::model::Ecosystem;
use crate::package::{Finder, parse_config};

const NODE_TABLES: [&str; 4] =
    ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];

fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n')
        .scan(0, |start, line| Some((std::mem::replace(start, *start + line.len()), line.trim_end())))
}

fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

pub(super) fn requirements(text: &str) -> Found {
    lines(text).filter_map(|(at, line)| Some((at, Wanted::python(line)?))).collect()
}

/// PEP 723: TOML in a comment that starts with `# /// script`.
pub(super) fn inline_metadata(text: &str) -> Found {
    let Some(start) = memchr::memmem::find(text.as_bytes(), b"# /// script") else { return Found::new() };
    let block = text[start..]
        .lines()
        .skip(1)
        .map_while(|line| line.strip_prefix('#'))
        .take_while(|line| line.trim() != "///");
    let root: Value = toml::from_str(&block.collect::<Vec<_>>().join("\n")).unwrap_or_default();
    let mut list = List { finder: Finder::new(&text[start..]), found: Found::new() };
    list.add_requirements(&root["dependencies"]);
    list.found.into_iter().map(|(at, wanted)| (start + at, wanted)).collect()
}

/// Any other such file, known by its shape.
pub(super) fn listed(text: &str, language: Language) -> Result<Found, String> {
    match language {
        Language::Yaml => return Ok(pnpm_lock(text)),
        Language::Data if text.contains("\n[[package") || text.starts_with("[[package") => {
            return Ok(python_lock(text));
        }
        Language::Data if text.contains("# yarn lockfile") || text.contains("\n__metadata:") => {
            return Ok(yarn_lock(text));
        }
        _ => {}
    }
    let root = parse_config(text)?;
    let mut list = List { finder: Finder::new(text), found: Found::new() };
    match () {
        _ if !root["lockfileVersion"].is_null() => list.add_node_lock(&root),
        _ if language == Language::Json => {
            for (_, table) in fields(&root).filter(|(key, _)| NODE_TABLES.contains(&key.as_str())) {
                list.finder.seek("ependencies");
                fields(table).for_each(|(name, range)| {
                    list.add(name, Wanted::node_at(name, range.as_str().unwrap_or_default()))
                });
            }
        }
        _ => list.add_python_project(&root),
    }
    Ok(list.found)
}

struct List<'a> {
    finder: Finder<'a>,
    found: Found,
}

impl List<'_> {
    fn add(&mut self, written: &str, wanted: Option<Wanted>) {
        let at = self.finder.seek(written).start;
        self.found.extend(wanted.map(|wanted| (at, wanted)));
    }

    fn add_requirements(&mut self, list: &Value) {
        list.as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .for_each(|text| self.add(text, Wanted::python(text)));
    }

    /// `pyproject.toml`, and Pipenv's two files.
    fn add_python_project(&mut self, root: &Value) {
        let (project, poetry) = (&root["project"], &root["tool"]["poetry"]);
        let groups = fields(&project["optional-dependencies"])
            .chain(fields(&root["dependency-groups"]))
            .map(|(_, list)| list);
        let lists = [
            &root["build-system"]["requires"],
            &project["dependencies"],
            &root["tool"]["uv"]["dev-dependencies"],
        ];
        lists.into_iter().chain(groups).for_each(|list| self.add_requirements(list));
        let tables = ["packages", "dev-packages", "default", "develop"].map(|key| &root[key]).into_iter();
        let tables = tables.chain([&poetry["dependencies"], &poetry["dev-dependencies"]]);
        let tables = tables.chain(fields(&poetry["group"]).map(|(_, group)| &group["dependencies"]));
        for (name, range) in tables.flat_map(fields).filter(|(name, _)| *name != "python") {
            let is_elsewhere = ["git", "path", "url"].iter().any(|key| !range[key].is_null());
            let version =
                range.as_str().or(range["version"].as_str()).map(|range| range.trim_start_matches('='));
            self.add(name, Wanted::new(Ecosystem::PyPi, name, version).filter(|_| !is_elsewhere));
        }
    }

    /// npm's of any version, and Bun's.
    fn add_node_lock(&mut self, root: &Value) {
        if root["packages"].is_null() {
            return self.add_nested(&root["dependencies"]);
        }
        for (path, entry) in fields(&root["packages"]) {
            let name =
                path.rsplit_once("node_modules/").map(|(_, folder)| entry["name"].as_str().unwrap_or(folder));
            let wanted = match entry[0].as_str() {
                Some(resolved) => Wanted::node(resolved),
                None => name
                    .zip(entry["version"].as_str())
                    .and_then(|(name, version)| Wanted::node_at(name, version)),
            };
            self.add(path, wanted);
        }
    }

    fn add_nested(&mut self, table: &Value) {
        for (name, entry) in fields(table) {
            self.add(name, entry["version"].as_str().and_then(|version| Wanted::node_at(name, version)));
            self.add_nested(&entry["dependencies"]);
        }
    }
}

/// The keys under `packages`: `name@1.0.0`, once with a `/` before it, and at first with `/` for `@`.
fn pnpm_lock(text: &str) -> Found {
    let table = lines(text).skip_while(|(_, line)| *line != "packages:").skip(1);
    let keys =
        table.take_while(|(_, line)| line.is_empty() || line.starts_with(' ')).filter_map(|(at, line)| {
            let key =
                line.strip_prefix("  ").filter(|key| !key.starts_with(' '))?.split([':', '(']).next()?;
            let key = key.trim_matches(['\'', '"']).trim_start_matches('/');
            let oldest =
                key.rsplit_once('/').filter(|(name, _)| !name.starts_with('@') || name.contains('/'));
            let wanted = match oldest {
                Some((name, version)) => Wanted::node_at(name, version.split('_').next()?),
                None => Wanted::node(key),
            };
            Some((at, wanted?))
        });
    keys.collect()
}

fn yarn_lock(text: &str) -> Found {
    let (mut found, mut open) = (Found::new(), None);
    for (at, line) in lines(text) {
        if !line.starts_with(' ') {
            let first = line.trim_start_matches('"').split([',', '"']).next().unwrap_or_default();
            open = Wanted::node(first.trim_end_matches(':')).map(|wanted| (at, wanted));
        } else if let Some(version) = line.strip_prefix("  version")
            && let Some((at, wanted)) = open.take()
        {
            let pinned =
                Wanted::new(Ecosystem::Npm, &wanted.name, Some(version.trim_matches([':', ' ', '"'])));
            found.extend(pinned.map(|wanted| (at, wanted)));
        }
    }
    found
}

/// uv's, Poetry's, PDM's and PEP 751's. Tools write them, so each value has a line of its own.
fn python_lock(text: &str) -> Found {
    let all: Vec<(usize, &str)> = lines(text).collect();
    let tables = all
        .chunk_by(|_, (_, next)| !next.starts_with('['))
        .filter(|table| matches!(table[0].1, "[[package]]" | "[[packages]]"));
    let package = |table: &[(usize, &str)]| {
        let value = |key: &str| {
            table.iter().find_map(|(at, line)| {
                Some((
                    *at,
                    line.strip_prefix(key)?.trim_start().strip_prefix('=')?.trim_matches([' ', '"', '\'']),
                ))
            })
        };
        let (at, name) = value("name")
            .filter(|_| value("source").is_none_or(|(_, source)| source.contains("registry")))?;
        Some((at, Wanted::new(Ecosystem::PyPi, name, value("version").map(|(_, version)| version))?))
    };
    tables.filter_map(package).collect()
}
