//! No published output holds a password, or a key from a file's name.

mod names;
mod passwords;

use std::process::Command;

use serde_json::json;

use crate::history::browser::unpacked;
use crate::support::{CATALOG, Outcome, Workspace, project_file, python, shared_cache};

/// Every output about the skills in `r`, by what gave it. `old` is a folder with an earlier version of `r/{skill}`.
fn published(w: &Workspace, skill: &str, old: &str) -> Vec<(String, String)> {
    let new = format!("r/{skill}");
    let commands = [
        format!("scan r={old}"),
        "scan r --write-baseline scanned.json".into(),
        "validate r --no-dedup -v -r cli,json,sarif,markdown,html -o out --write-baseline validated.json"
            .into(),
        "diff".into(),
        "dedupe --no-semantic".into(),
        "report --site public".into(),
        "triage list --all".into(),
        format!("show {new}"),
        format!("search {skill} --no-semantic"),
        format!("dedupe --no-semantic --explain {old}/{skill} {new}"),
        format!("gate {old}/{skill} {new} -o out/gate.md"),
        format!("library install {new} --library lib"),
        "library list --library r".into(),
    ];
    let mut outputs = Vec::new();
    for command in commands {
        // A second scan would leave `diff` nothing to say.
        for format in ["json", "text"].into_iter().take(if command.starts_with("scan") { 1 } else { 2 }) {
            let outcome = w.run(&command.split(' ').chain(["--format", format]).collect::<Vec<_>>());
            assert!(matches!(outcome.code, Some(0 | 1 | 3)), "{command}: {outcome:?}");
            outputs.push((format!("{command} ({format})"), outcome.stdout + &outcome.stderr));
        }
    }
    let reports = ["json", "sarif", "md", "html"].map(|kind| format!("out/catalog-report.{kind}"));
    let others = ["out/gate.md", "catalog-store/report.html", "scanned.json", "validated.json"];
    outputs.extend(reports.iter().map(String::as_str).chain(others).map(|file| (file.into(), w.read(file))));
    outputs.push(("the page's blocks".into(), unpacked(&w.read("catalog-store/report.html"))));
    let site = Outcome::of(Command::new("grep").args(["-r", ""]).arg(w.path("public/skills"))).exits(0);
    outputs.push(("the site".into(), site.stdout));
    let tables = [
        "alarms",
        "skills_history",
        "files",
        "findings_history",
        "checks",
        "changes",
        "clusters",
        "duplicates",
        "sources",
    ];
    let selects = tables.map(|table| format!("SELECT to_json(t) FROM {table} t"));
    outputs.push(("Parquet".into(), w.query(&selects.join(" UNION ALL ")).to_string()));

    // So that it is served, whatever its verdict.
    w.json(&["triage", "accept", &new, "--by", "test", "--reason", "planted"]);
    let mut client = python();
    client.arg(project_file("tests/it/curation/mcp_client.py"));
    client.arg(json!([["view", { "name": new }], ["search", { "query": skill }]]).to_string());
    client.args([CATALOG, "mcp", "--library", "lib"]).current_dir(w.path("."));
    client.env_clear().env("HOME", w.path("home")).env("CATALOG_CACHE_DIR", shared_cache());
    let served = Outcome::of(&mut client).exits(0).json();
    assert!(served["results"][0]["content"].is_string(), "{served}");
    outputs.push(("mcp".into(), served.to_string()));
    outputs
}

#[track_caller]
fn assert_none_holds(outputs: &[(String, String)], secrets: &[(String, String)]) {
    let leak = |(secret, place): &(String, String)| {
        let (name, output) = outputs.iter().find(|(_, output)| output.contains(secret))?;
        let at = output.find(secret)?;
        let around =
            &output[output.floor_char_boundary(at.saturating_sub(80))..output.ceil_char_boundary(at + 40)];
        Some(format!("{place:?} in {name}: {around:?}"))
    };
    let leaks: Vec<String> = secrets.iter().filter_map(leak).collect();
    assert!(leaks.is_empty(), "{}", leaks.join("\n"));
}
