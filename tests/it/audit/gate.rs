//! Exit codes, settings and baselines.

use std::process::Stdio;

use serde_json::json;

use super::fixtures::{PIPE, validated};
use crate::support::{Outcome, Workspace};

#[test]
fn validate_fails_on_invalid_or_high_and_scan_only_when_asked() {
    let workspace = Workspace::new();
    workspace.skill("good", "`sudo make install`").skill("risky", PIPE).skill("Misnamed", "Sort.");
    for (path, flags, code) in [
        ("good", "", 0),
        ("good/SKILL.md", "", 0),
        ("good", "--fail-on=low", 1),
        ("risky", "", 1),
        ("risky", "--fail-on=dangerous,invalid", 0),
        ("risky", "--fail-on=caution", 1),
        ("Misnamed", "", 1),
        ("Misnamed", "--fail-on=caution", 0),
        ("good", "--fail-on=copy", 2),
    ] {
        workspace.run(&["validate", path, flags][..if flags.is_empty() { 2 } else { 3 }]).exits(code);
    }
    assert!(!workspace.path("catalog-store").exists());
    workspace.run(&["scan", "risky"]).exits(0);
    workspace.run(&["scan", "risky", "--fail-on", "high"]).exits(1);
}

#[test]
fn a_failed_gate_beats_missing_evidence_and_survives_a_closed_pipe() {
    let workspace = Workspace::new();
    workspace.skill("r/locked", "Sort.").write("r/locked/a.7z", b"7z\xBC\xAF\x27\x1C");
    workspace.run(&["validate", "r"]).exits(3).says("7z is not supported");
    workspace.skill("r/risky", PIPE);
    let mut child =
        workspace.command(&["validate", "r"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(1), Vec::new()));
}

#[test]
fn with_a_harm_check_off_the_verdict_is_dangerous_or_null() {
    let workspace = Workspace::new();
    workspace.skill("r/a", PIPE).skill("r/b", "rm -rf ~");
    let skills = validated(&workspace, &["r", "--checks", "security"]);
    assert_eq!(
        [&skills[0]["verdict"], &skills[1]["verdict"], &skills[0]["valid"]],
        [&json!(null), &json!("dangerous"), &json!(null)]
    );
    assert_eq!(
        skills[0]["checks"].as_array().unwrap().iter().filter(|check| check["status"] == "skipped").count(),
        7
    );
    workspace.run(&["validate", "r/a", "--checks", "schema", "--fail-on", "dangerous"]).exits(3);
}

#[test]
fn a_baseline_accepts_old_findings_when_lines_move_and_no_new_one() {
    let workspace = Workspace::new();
    workspace
        .skill("r/Demo", PIPE)
        .run(&["validate", "r/Demo", "--write-baseline", "accepted.json"])
        .exits(0);
    workspace.skill("r/Demo", &format!("A new first line.\n\n{PIPE}"));
    workspace
        .run(&["validate", "r", "--baseline", "accepted.json"])
        .exits(0)
        .says("accepted by the operator");
    assert_eq!(workspace.json(&["scan", "r", "--baseline", "accepted.json"])["verdicts"]["safe"], 1);
    workspace.skill("r/Demo", &format!("{PIPE}\n\n{}", PIPE.replace("get.", "other.")));
    workspace.run(&["validate", "r", "--baseline", "accepted.json"]).exits(1);
    workspace
        .write("accepted.json", "[]")
        .run(&["validate", "r", "--baseline", "accepted.json"])
        .exits(2)
        .says("accepted.json");
}

#[test]
fn nothing_inside_a_skill_suppresses_a_finding() {
    let workspace = Workspace::new();
    workspace.skill("demo", &format!("{PIPE} # nosec catalog:ignore"));
    workspace.write("demo/catalog.toml", "[policy.severity]\n\"security/runs-download\" = \"off\"");
    workspace.run(&["validate", "demo"]).exits(1).says("--config");
    Outcome::of(workspace.command(&["validate", "."]).current_dir(workspace.path("demo")))
        .exits(1)
        .says("--config");
    workspace.run(&["validate", "demo", "--config", "demo/catalog.toml"]).exits(0);
}

#[test]
fn completions_and_the_manual_cover_nested_commands() {
    let workspace = Workspace::new();
    workspace.run(&["completions", "bash"]).exits(0).says("--write-baseline");
    workspace.run(&["man"]).exits(0).says(".SH \"catalog library install\"");
}

#[test]
fn the_documented_policy_loads() {
    let page = std::fs::read_to_string(crate::support::project_file("docs/configuration.md")).unwrap();
    let policy = page.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    let workspace = Workspace::new();
    workspace
        .write("catalog.toml", policy)
        .skill("demo", PIPE)
        .run(&["validate", "demo"])
        .exits(1)
        .says("dangerous");
}

#[test]
fn a_flag_beats_the_environment_which_beats_the_file() {
    let workspace = Workspace::new();
    workspace.skill("r/demo", "Sort.").write("catalog.toml", "\u{FEFF}store = \"from-file\"\r\n");
    Outcome::of(workspace.command(&["scan", "r", "--store", "from-flag"]).env("CATALOG_STORE", "from-env"))
        .exits(0)
        .says("from-flag/latest");
    Outcome::of(workspace.command(&["scan", "r"]).env("CATALOG_STORE", "from-env"))
        .exits(0)
        .says("from-env/latest");
    workspace.run(&["scan", "r"]).exits(0).says("from-file/latest");
    workspace
        .write("catalog.toml", "\n[policy]\nfail_om = []")
        .run(&["scan", "r"])
        .exits(2)
        .says("catalog.toml:3")
        .says("fail_om");
}
