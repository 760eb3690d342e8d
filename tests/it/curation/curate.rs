use serde_json::{Value, json};

use super::{days_ago, each, library, library_json, read_json, tree};
use crate::history::{STEALS, prose};
use crate::support::{Workspace, skill_md};

fn unused(days: i64) -> Value {
    json!({ "created_by": "agent", "last_used_at": days_ago(days), "state": "active", "unknown": 1 })
}

fn live(w: &Workspace) -> String {
    each(&library_json(w, "list")["skills"], "name").join(" ")
}

#[test]
fn the_plan_changes_nothing_and_apply_touches_only_what_is_due() {
    let w = Workspace::new();
    let but = |field: &str, value: Value| {
        let mut record = unused(200);
        record[field] = value;
        record
    };
    let usage = json!({
        "fresh": unused(29), "stale": unused(30), "old": unused(90), "bundled": unused(200), "installed": unused(200),
        "pinned": but("pinned", json!(true)), "viewed": but("last_viewed_at", days_ago(1).into()),
        "users": but("created_by", Value::Null), "undated": but("last_used_at", Value::Null),
    });
    for name in usage.as_object().unwrap().keys().map(String::as_str).chain(["unrecorded"]) {
        w.skill(&format!("lib/{name}"), &prose(name));
    }
    w.write("lib/.usage.json", format!("\u{feff}{usage}")).write("lib/.bundled_manifest", "bundled:abc\r\n");
    w.write(
        "lib/.hub/lock.json",
        json!({ "version": 1, "installed": { "installed": { "install_path": "installed" } } }).to_string(),
    );

    let before = tree(&w.path("lib"));
    let actions = &library_json(&w, "curate")["plans"][0]["actions"];
    assert_eq!(
        (each(actions, "name"), each(actions, "action")),
        (vec!["old", "stale"], vec!["archive", "stale"])
    );
    assert_eq!(tree(&w.path("lib")), before);

    library(&w, "curate --apply").exits(0);
    assert_eq!(live(&w), "bundled fresh installed pinned stale undated unrecorded users viewed");
    let after = read_json(&w, "lib/.usage.json");
    assert_eq!([&after["stale"]["state"], &after["old"]["state"]], ["stale", "archived"]);
    assert_eq!((&after["old"]["unknown"], &after["pinned"]), (&json!(1), &usage["pinned"]));

    library(&w, "restore old").exits(0);
    library(&w, "curate --apply --archive-days 30 --include bundled,installed,user").exits(0);
    assert_eq!(live(&w), "fresh old pinned undated unrecorded viewed");
    assert_eq!(w.read("lib/.curator_suppressed"), "bundled\n");
    library(&w, "curate --stale-days 91").exits(2);
}

#[test]
fn a_missing_or_damaged_usage_file_archives_nothing_and_is_left_alone() {
    let w = Workspace::new();
    w.skill("lib/old", "Sort.");
    library(&w, "curate --apply").exits(0).says(".usage.json is missing");
    assert!(!w.path("lib/.usage.json").exists());
    let whole = json!({ "old": unused(200) }).to_string();
    for (damaged, cause) in
        [(&whole[..whole.len() - 1], "cut short"), ("", "cut short"), ("[]", "not the JSON expected")]
    {
        w.write("lib/.usage.json", damaged);
        for words in ["curate --apply", "remove old", "pin old"] {
            library(&w, words).exits(3).says(".usage.json").says(cause);
        }
        assert_eq!((w.read("lib/.usage.json").as_str(), live(&w).as_str()), (damaged, "old"));
    }
}

#[test]
fn a_merge_keeps_the_copy_whose_links_work() {
    let w = Workspace::new();
    let text = skill_md("demo", &(prose("demo") + "See [more](references/x.md)."));
    w.write("lib/a/demo/SKILL.md", &text).write("lib/a/demo/extra.md", "Only here.");
    w.write("lib/b/demo/SKILL.md", &text).write("lib/b/demo/references/x.md", "X.");
    let plan = &library_json(&w, "curate --apply")["plans"][0];
    let merge = &plan["merges"][0];
    assert_eq!(
        json!([merge["keep"], merge["drop"], merge["would_lose"]]),
        json!(["b/demo", "a/demo", ["extra.md"]])
    );
    assert!(merge["tokens_saved"].as_i64() > Some(500));
    assert_eq!(each(&plan["dead_links"], "skill"), ["a/demo"]);
    library(&w, "curate").says("references/x.md");
    assert_eq!(live(&w), "demo demo");
}

#[test]
fn a_merge_never_keeps_a_tampered_copy_or_drops_a_pinned_one() {
    let w = Workspace::new();
    w.skill("lib/a-tampered", &(prose("x") + STEALS))
        .write("lib/a-tampered/more.md", "More.")
        .skill("lib/honest", &prose("x"));
    assert_eq!(each(&library_json(&w, "curate")["plans"][0]["merges"], "keep"), ["honest"]);
    library(&w, "pin a-tampered").exits(0);
    assert_eq!(library_json(&w, "curate")["plans"][0]["merges"], json!([]));
}

#[test]
fn a_crowd_of_copies_larger_than_a_list_of_neighbours_has_one_keeper() {
    let w = Workspace::new();
    // The one to keep is the farthest from all the others, and they from it.
    w.skill("lib/best", &(prose("x") + " with a longer ending of its own"))
        .write("lib/best/more.md", "More.");
    w.skill("lib/other", &prose("y")).skill("lib/tiny-a", "Sort.").skill("lib/tiny-b", "Sort.");
    for number in 0..130 {
        w.skill(&format!("lib/copy-{number}"), &format!("{} end{number}", prose("x")));
    }
    w.write("catalog.toml", "[dedupe]\nsemantic = false");
    assert_eq!(each(&library_json(&w, "curate")["plans"][0]["merges"], "keep"), ["best"; 130]);
}

#[test]
fn siblings_that_overlap_are_not_proposed_for_merging() {
    let w = Workspace::new();
    for (name, does, other) in
        [("csv-read", "Reads", "writing (use csv-write)"), ("csv-write", "Writes", "reading (use csv-read)")]
    {
        w.write(
            &format!("lib/{name}/SKILL.md"),
            format!("---\nname: {name}\ndescription: {does} CSV. Not for {other}.\n---\n{}", prose(does)),
        );
    }
    let plan = &library_json(&w, "curate --threshold 0.8")["plans"][0];
    assert_eq!(
        (&plan["overlaps"][0]["skills"], &plan["merges"]),
        (&json!(["csv-read", "csv-write"]), &json!([]))
    );
}

#[test]
fn a_skill_stays_while_one_nested_in_it_is_used() {
    let w = Workspace::new();
    w.skill("lib/parent", "Parent.").skill("lib/parent/child", "Child.");
    w.write("lib/.usage.json", json!({ "parent": unused(200), "child": unused(1) }).to_string());
    library(&w, "curate --apply").exits(0);
    assert_eq!(live(&w), "child parent");
}

#[test]
fn where_use_is_not_recorded_archiving_is_only_proposed() {
    let viewed = json!({ "use_count": 0, "view_count": 1, "last_viewed_at": days_ago(200) });
    for (folder, record, is_archived) in [
        ("home/.claude/skills", &viewed, false),
        ("home/.codex/skills", &unused(200), false),
        ("project/.agents/skills", &unused(200), false),
        ("anywhere", &viewed, false),
        ("anywhere", &unused(200), true),
        ("home/.hermes/skills", &viewed, true),
    ] {
        let w = Workspace::new();
        w.skill(&format!("{folder}/old"), "Sort.");
        w.write(&format!("{folder}/.usage.json"), json!({ "old": record }).to_string());
        let plan = w.json(&["library", "curate", "--apply", "--library", folder])["plans"][0].take();
        assert_eq!(w.path(folder).join("old").exists(), !is_archived, "{folder}");
        assert_eq!(each(&plan[if is_archived { "actions" } else { "proposed" }], "name"), ["old"]);
    }
}

#[test]
fn a_skill_that_another_agent_loads_through_a_link_is_not_archived() {
    let w = Workspace::new();
    w.skill("lib/shared", "Share.").skill("lib/old", "Sort.").write("home/.claude/skills/.keep", "");
    w.write("lib/.usage.json", json!({ "shared": unused(200), "old": unused(200) }).to_string());
    std::os::unix::fs::symlink(w.path("lib/shared"), w.path("home/.claude/skills/shared")).unwrap();
    library(&w, "curate --apply").exits(0).says("archive?");
    assert_eq!(live(&w), "shared");
}
