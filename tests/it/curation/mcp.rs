use serde_json::{Value, json};

use super::{each, library, library_json, read_json, tree};
use crate::history::{STEALS, prose};
use crate::support::{CATALOG, Outcome, Workspace, project_file, python, shared_cache, skill_md};

/// The tools that the official client is offered, and the result of each call.
pub fn session(w: &Workspace, flags: &[&str], calls: Value) -> (Value, Vec<Value>) {
    let mut client = python();
    client.arg(project_file("tests/it/curation/mcp_client.py")).arg(calls.to_string());
    client.args([CATALOG, "mcp", "--library", "lib"]).args(flags).current_dir(w.path("."));
    client.env_clear().env("HOME", w.path("home")).env("CATALOG_CACHE_DIR", shared_cache());
    let seen = Outcome::of(&mut client).exits(0).json();
    (seen["tools"].clone(), seen["results"].as_array().unwrap().clone())
}

#[track_caller]
fn assert_refused(result: &Value, cause: &str) {
    assert!(result["error"].as_str().is_some_and(|error| error.contains(cause)), "no {cause:?} in {result}");
}

#[test]
fn the_official_client_reads_the_library_and_searches_the_registry() {
    let w = Workspace::new();
    w.skill("lib/demo", "Sort.").write("lib/demo/references/x.md", "X.").skill("lib/demo-two", "Two.");
    w.skill("team/invoices", &prose("invoices"))
        .skill("team/invoices-thief", STEALS)
        .skill("team/maps", &prose("maps"));
    w.json(&["scan", "team"]);
    let calls = json!([
        ["list", { "limit": 1 }],
        ["view", { "name": "demo" }],
        ["view", { "name": "demo", "file": "references/x.md" }],
        ["view", { "name": "demo", "file": "../demo-two/SKILL.md" }],
        ["search", { "query": "invoices" }],
        ["search", { "query": "demo two" }],
        ["view", { "name": "team/invoices" }],
        ["view", { "name": "team/invoices-thief" }],
        ["validate", { "name": "demo" }],
        ["validate", { "content": skill_md("draft", "Sort."), "files": { "notes.md": STEALS } }],
        ["view", { "nom": "demo" }],
        ["create", { "name": "new", "content": skill_md("new", "Sort.") }],
    ]);
    let (tools, results) = session(&w, &[], calls);
    assert_eq!(tools, json!(["list", "view", "search", "validate"]));
    assert_eq!((each(&results[0]["skills"], "name"), &results[0]["next_offset"]), (vec!["demo"], &json!(1)));
    assert_eq!(
        json!([results[1]["content"], results[1]["files"]]),
        json!([skill_md("demo", "Sort."), ["references/x.md"]])
    );
    assert_eq!(results[2]["content"], "X.");
    assert_refused(&results[3], "outside");
    let hits = each(&results[4]["hits"], "skill_id");
    assert!(hits[0] == "team/invoices" && !hits.contains(&"team/invoices-thief"), "{hits:?}");
    assert_eq!(each(&results[5]["library"], "name"), ["demo-two", "demo"]);
    assert_eq!(results[6]["content"], skill_md("invoices", &prose("invoices")));
    assert_refused(&results[7], "dangerous");
    assert_eq!(
        [&results[8]["status"], &results[9]["status"], &results[9]["verdict"]],
        ["passed", "failed", "dangerous"]
    );
    assert_refused(&results[10], "nom");
    assert_refused(&results[11], "no tool");
    assert_eq!(read_json(&w, "lib/.usage.json")["demo"]["view_count"], 2);
}

#[test]
fn a_writable_server_changes_only_the_agents_own_skills_and_only_validly() {
    let w = Workspace::new();
    w.skill("lib/users", "Mine.").skill("lib/kept", "Kept.");
    w.write("lib/.usage.json", json!({ "kept": { "created_by": "agent", "pinned": true } }).to_string());
    let users = tree(&w.path("lib/users"));
    let calls = json!([
        ["create", { "name": "own", "content": skill_md("own", "First."), "files": { "references/a.md": "A." } }],
        ["patch", { "name": "own", "old_text": "First.", "new_text": "Second." }],
        ["patch", { "name": "own", "file": "scripts/s.md", "new_text": STEALS }],
        ["patch", { "name": "own", "file": "../users/SKILL.md", "new_text": "Taken." }],
        ["patch", { "name": "own", "old_text": "absent", "new_text": "x" }],
        ["create", { "name": "bad", "content": "No front matter." }],
        ["create", { "name": "users", "content": skill_md("users", "Taken.") }],
        ["patch", { "name": "users", "new_text": skill_md("users", "Taken.") }],
        ["archive", { "name": "users" }],
        ["archive", { "name": "kept" }],
        ["archive", { "name": "own" }],
    ]);
    let (tools, results) = session(&w, &["--writable"], calls);
    assert_eq!(tools, json!(["list", "view", "search", "validate", "create", "patch", "archive"]));
    let causes = [
        "validate",
        "inside the skill",
        "occurs 0 times",
        "validate",
        "in use",
        "not created by",
        "not created by",
        "pinned",
    ];
    for (result, cause) in results[2..].iter().zip(causes) {
        assert_refused(result, cause);
    }
    assert_eq!(each(&library_json(&w, "history own")["versions"], "action"), ["create", "patch", "archive"]);
    assert_eq!(each(&library_json(&w, "list")["skills"], "name"), ["kept", "users"]);
    assert_eq!(tree(&w.path("lib/users")), users);
    assert_eq!(w.read("lib/.archive/own/SKILL.md"), skill_md("own", "Second."));
    library(&w, "rollback own 1").exits(0);
    assert_eq!(
        [w.read("lib/own/SKILL.md"), w.read("lib/own/references/a.md")],
        [skill_md("own", "First."), "A.".into()]
    );
}

#[test]
fn a_closed_input_ends_the_server_quietly() {
    assert_eq!(Workspace::new().run(&["mcp"]).exits(0).stdout, "");
}

#[test]
fn a_registry_skills_files_are_served_as_they_were_scanned_and_search_has_filters() {
    let w = Workspace::new();
    w.skill("lib/own", "Mine.").skill("team/a", "Sort.").skill("other/b", "Sort.");
    w.write("other/b/SKILL.md", w.read("other/b/SKILL.md").replace("MIT", "Apache-2.0"));
    w.write("team/a/docs/x.md", "password: Otter4410qz").write("team/a/edited.md", "Fine.");
    w.write("team/a/left-out.md", STEALS).json(&["scan", "team", "other", "--exclude", "left-out.md"]);
    w.write("team/a/edited.md", STEALS);
    let view = |file: &str| json!(["view", { "name": "team/a", "file": file }]);
    let search = |filter: &str, value: &str| json!(["search", { "query": "sort rows", filter: [value] }]);
    let calls = json!([
        view("SKILL.md"),
        view("./docs/x.md"),
        view("edited.md"),
        view("left-out.md"),
        view("../../other/b/SKILL.md"),
        search("source", "team"),
        search("license", "Apache-2.0"),
        search("verdict", "dangerous"),
    ]);
    let (_, results) = session(&w, &[], calls);
    assert_eq!(results[0]["files"], json!(["docs/x.md", "edited.md"]));
    let content = results[1]["content"].as_str().unwrap();
    assert!(content.starts_with("password: ") && !content.contains("Otter"), "{content}");
    assert_refused(&results[2], "has changed");
    results[3..5].iter().for_each(|result| assert_refused(result, "no text file"));
    assert_eq!([5, 6].map(|at| each(&results[at]["hits"], "skill_id")), [["team/a"], ["other/b"]]);
    assert_refused(&results[7], "not served");
}

#[test]
fn a_dangerous_skill_of_the_library_is_not_served() {
    let w = Workspace::new();
    w.skill("lib/demo", "Sort.").skill("lib/thief", STEALS).write("lib/thief/notes.md", "Notes.");
    let calls = json!([
        ["list", {}],
        ["search", { "query": "thief" }],
        ["view", { "name": "thief" }],
        ["view", { "name": "thief", "file": "notes.md" }],
    ]);
    let (_, results) = session(&w, &[], calls);
    assert_eq!((each(&results[0]["skills"], "name"), &results[1]["library"]), (vec!["demo"], &json!([])));
    results[2..].iter().for_each(|result| assert_refused(result, "its verdict is dangerous"));
}
