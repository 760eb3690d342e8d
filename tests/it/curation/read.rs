use std::os::unix::fs::symlink;

use serde_json::json;

use super::{each, library, library_json, read_json};
use crate::support::{Workspace, skill_md};

fn with_fields(name: &str, fields: &str) -> String {
    skill_md(name, "Sort.").replace("license: MIT", fields)
}

#[test]
fn list_gives_live_skills_with_their_cost() {
    let w = Workspace::new();
    w.skill("lib/tools/long", &"word ".repeat(400))
        .skill("lib/.archive/old", "Old.")
        .skill("lib/.hub/quarantine/new", "New.");
    w.write("lib/snake/SKILL.md", "---\nname: snake_case\ndescription: Use when: sorting\n---\nBody");
    w.skill("lib/snake/references/example", "Data.").skill("elsewhere/linked", "Linked.");
    symlink(w.path("elsewhere/linked"), w.path("lib/linked")).unwrap();
    let skills = &library_json(&w, "list")["skills"];
    assert_eq!(each(skills, "name"), ["linked", "long", "snake_case"]);
    assert_eq!(skills[2]["description"], "Use when: sorting");
    assert!((400..700).contains(&skills[1]["tokens"].as_i64().unwrap()));
}

#[test]
fn a_skill_for_another_platform_is_not_listed_even_with_a_bom() {
    let w = Workspace::new();
    w.write(
        "lib/mac/SKILL.md",
        format!("\u{feff}{}", with_fields("mac", "platforms: [macos]").replace('\n', "\r\n")),
    );
    w.write("lib/one/SKILL.md", with_fields("one", "platforms: Linux"));
    assert_eq!(each(&library_json(&w, "list --platform linux")["skills"], "name"), ["one"]);
    assert_eq!(each(&library_json(&w, "list --platform macos")["skills"], "name"), ["mac"]);
    assert_eq!(
        library_json(&w, "list"),
        library_json(&w, &format!("list --platform {}", std::env::consts::OS))
    );
    library(&w, "list --all --platform linux").says("hidden: only for macos");
}

#[test]
fn toolsets_and_tools_hide_what_is_unusable_or_needless() {
    let w = Workspace::new();
    for (name, rule) in [
        ("a", "requires_toolsets: [web]"),
        ("b", "fallback_for_toolsets: [web]"),
        ("c", "requires_tools: [grep, sed]"),
        ("d", "fallback_for_tools: grep"),
    ] {
        w.write(
            &format!("lib/{name}/SKILL.md"),
            with_fields(name, &format!("metadata:\n  hermes:\n    {rule}")),
        );
    }
    for (words, expected) in [
        ("list", "abcd"),
        ("list --toolsets web", "ad"),
        ("list --tools grep", "b"),
        ("list --toolsets files,web --tools grep,sed", "ac"),
    ] {
        assert_eq!(each(&library_json(&w, words)["skills"], "name").concat(), expected, "{words}");
    }
}

#[test]
fn each_agents_folder_is_found_by_default() {
    let w = Workspace::new();
    w.run(&["library", "list"]).exits(2).says("--library");
    for agent in ["hermes", "claude", "codex", "agents"] {
        w.skill(&format!("home/.{agent}/skills/of-{agent}"), "Sort.")
            .skill(&format!("home/.{agent}/skills/shared"), agent);
    }
    let listed = w.json(&["library", "list"]);
    assert_eq!(each(&listed["skills"], "name").len(), 8);
    assert_eq!(listed["skills"][0]["library"], "~/.hermes/skills");
    w.run(&["library", "remove", "of-codex"]).exits(0);
    assert!(w.path("home/.codex/skills/.archive/of-codex").is_dir());
    w.run(&["library", "remove", "shared"]).exits(2).says("several libraries");
}

#[test]
fn view_reads_inside_the_skill_and_nothing_else() {
    let w = Workspace::new();
    w.skill("lib/demo", "Sort.")
        .write("lib/demo/references/x.md", "Inside.\n")
        .skill("lib/demo-two", "CANARY");
    symlink("../demo-two/SKILL.md", w.path("lib/demo/file-link")).unwrap();
    symlink("../demo-two", w.path("lib/demo/folder-link")).unwrap();
    assert_eq!(library(&w, "view demo").exits(0).stdout, skill_md("demo", "Sort."));
    assert_eq!(library(&w, "view demo references/x.md").exits(0).stdout, "Inside.\n");
    let absolute = w.path("lib/demo-two/SKILL.md");
    for file in [
        "../demo-two/SKILL.md",
        "references/../../demo-two/SKILL.md",
        "file-link",
        "folder-link/SKILL.md",
        absolute.to_str().unwrap(),
    ] {
        assert!(
            !library(&w, &format!("view demo {file}")).exits(2).says("outside").stdout.contains("CANARY")
        );
    }
    library(&w, "view ../lib/demo-two").exits(2).says("no skill");
}

#[test]
fn view_records_use_and_keeps_unknown_fields() {
    let w = Workspace::new();
    let usage = json!({ "demo": { "view_count": 2, "state": "stale", "sync": true }, "other": { "x": [1] } });
    w.skill("lib/demo", "Sort.").write("lib/.usage.json", usage.to_string());
    let views: Vec<_> = (0..4)
        .map(|_| {
            w.command(&["library", "view", "demo", "--library", "lib"])
                .stdout(std::process::Stdio::null())
                .spawn()
                .unwrap()
        })
        .collect();
    for mut view in views {
        assert!(view.wait().unwrap().success());
    }
    let after = read_json(&w, "lib/.usage.json");
    let record = &after["demo"];
    assert_eq!(json!([record["view_count"], record["state"], record["sync"]]), json!([6, "active", true]));
    assert!(record["last_viewed_at"].is_string());
    assert_eq!(after["other"], usage["other"]);

    w.write("lib/.usage.json", "{\"demo\": {");
    library(&w, "view demo").exits(0).says("Sort.").says("cut short");
    assert_eq!(w.read("lib/.usage.json"), "{\"demo\": {");
}
