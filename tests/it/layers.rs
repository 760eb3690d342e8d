//! Holds the source to the rules in docs/architecture.md.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use regex::Regex;

use crate::support::project_file;

/// Each file under `src`, without its comments, its unit tests, and what an inline module takes from it.
fn sources() -> BTreeMap<String, String> {
    let (src, mut found) = (project_file("src"), BTreeMap::new());
    let (not_code, mut paths) = (
        Regex::new(r"(?m)^\s*//.*|^ +use super::.*|(?s:^#\[cfg\(test\)\]\nmod \w+ \{.*)").unwrap(),
        vec![src.clone()],
    );
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if !["tests.rs", "simulation.rs", "lib.rs"].iter().any(|name| path.ends_with(name)) {
            let code = not_code.replace_all(&fs::read_to_string(&path).unwrap(), "").into_owned();
            found.insert(path.strip_prefix(&src).unwrap().to_str().unwrap().to_owned(), code);
        }
    }
    found
}

fn files_matching(pattern: &str) -> Vec<String> {
    let pattern = Regex::new(pattern).unwrap();
    sources().into_iter().filter(|(_, code)| pattern.is_match(code)).map(|(file, _)| file).collect()
}

/// Each module's row in the page's table, from the top.
fn layers() -> BTreeMap<String, usize> {
    let page = fs::read_to_string(project_file("docs/architecture.md")).unwrap();
    let rows = page.split("\n## ").find(|section| section.starts_with("Modules")).unwrap().lines();
    let cells = rows.filter_map(|row| row.strip_prefix("| ")?.split('|').next()).enumerate();
    cells
        .flat_map(|(row, cell)| cell.split('`').skip(1).step_by(2).map(move |name| (name.into(), row)))
        .collect()
}

#[test]
fn imports_point_down() {
    let (layers, import) = (layers(), Regex::new(r"crate::(\w+|\{)").unwrap());
    for (file, code) in sources().iter().filter(|(file, _)| *file != "main.rs") {
        let own = Path::new(file).iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        let layer =
            |module: &str| *layers.get(module).unwrap_or_else(|| panic!("{file}: `{module}` has no row"));
        for found in import.captures_iter(code).filter(|found| &found[1] != own) {
            let (from, to) = (layer(own), layer(&found[1]));
            assert!(to > from, "{file} imports `{}`, which is not below it", &found[1]);
        }
    }
}

#[test]
fn the_analyser_has_no_circle_of_imports() {
    assert_no_circle_in(&["checks/", "flow/", "prose/", "syntax/", "facts/"]);
}

#[test]
fn the_command_line_has_no_circle_of_imports() {
    assert_no_circle_in(&["cli/"]);
}

/// A `mod.rs` imports the modules below it, so none of them may take a name from it.
fn assert_no_circle_in(folders: &[&str]) {
    let sources = sources();
    let import = Regex::new(r"[^\w$](super|crate)::((?:\w+::)*)(\w+|\{[^;]*)").unwrap();
    let imports_of = |file: &str| -> Vec<String> {
        let module = Path::new(file.trim_end_matches("/mod.rs").trim_end_matches(".rs"));
        let mut imported = Vec::new();
        for found in import.captures_iter(&sources[file]) {
            let base = if &found[1] == "super" { module.parent().unwrap() } else { Path::new("") };
            for name in
                found[3].split(|c: char| !c.is_alphanumeric() && c != '_').filter(|name| !name.is_empty())
            {
                let path = base.join(found[2].replace("::", "/")).join(name);
                let files = path
                    .ancestors()
                    .flat_map(|path| [".rs", "/mod.rs"].map(|end| format!("{}{end}", path.display())));
                imported.extend(files.into_iter().find(|file| sources.contains_key(file)));
            }
        }
        let own = sources.keys().filter(|other| {
            file.ends_with("mod.rs") && *other != file && Path::new(other).starts_with(module)
        });
        imported.into_iter().chain(own.cloned()).collect()
    };
    let is_held = |file: &&String| folders.iter().any(|folder| file.starts_with(folder));
    let mut left: BTreeMap<&String, Vec<String>> =
        sources.keys().filter(is_held).map(|file| (file, imports_of(file))).collect();
    assert!(left.values().flatten().count() > 100);
    while let Some(leaf) = left
        .iter()
        .find(|(_, imported)| imported.iter().all(|file| !left.contains_key(file)))
        .map(|(file, _)| *file)
    {
        left.remove(leaf);
    }
    assert!(left.is_empty(), "{left:#?}");
}

#[test]
fn each_risky_crate_is_behind_one_file() {
    let risky = [
        "hyperscan",
        "memmap2",
        "hnsw_rs",
        "fastembed",
        "ort",
        "tantivy",
        "serde_saphyr",
        "tree_sitter",
        "ureq",
        "rmcp",
    ];
    for name in risky {
        let files = files_matching(&format!(r"\b{name}::"));
        assert_eq!(files.len(), 1, "{name}: {files:?}");
    }
}

#[test]
fn only_the_command_line_prints_or_reads_flags_and_variables() {
    let mut files =
        files_matching(r"\b(e?print(ln)?!|dbg!|io::std(out|err)|anstream::|clap::|env::(var|args)|dirs::)");
    files.retain(|file| !file.starts_with("cli/"));
    // A signal handler cannot go back to the command line with its message.
    assert_eq!(files, ["main.rs", "skill/read.rs"]);
}
