//! `search`, `similar` and `show`.

use serde_json::json;

use super::{SORTS, THEFT, TRANSCRIBES, body, hit_ids, skill, skill_md};
use crate::support::Workspace;

fn registry() -> Workspace {
    let workspace = Workspace::new();
    skill(&workspace, "sorter", SORTS, &body("sorting", 40));
    skill(&workspace, "a/sorter", SORTS, &(body("sorting", 40) + THEFT));
    skill(&workspace, "transcribe", TRANSCRIBES, &(body("listening", 10) + "Needs zanzibar."));
    skill(&workspace, "tianqi", "查询明天的天气预报并且给出穿衣建议和出行提醒", &body("weather", 10));
    let charts = skill_md("charts", "Draws bar charts from a table.", &body("drawing", 10));
    workspace.write("other/charts/SKILL.md", charts.replace("MIT", "Apache-2.0 OR BSD-3-Clause"));
    workspace.json(&["scan", "hub", "other"]);
    workspace
}

#[test]
fn search_finds_by_meaning_by_a_rare_word_and_in_chinese() {
    let workspace = registry();
    for (query, expected) in
        [("speech recognition", "hub/transcribe"), ("zanzibar", "hub/transcribe"), ("天气", "hub/tianqi")]
    {
        assert_eq!(hit_ids(&workspace.json(&["search", query]))[0], expected, "{query}");
    }
    workspace.run(&["search", "speech recognition", "--no-semantic"]).exits(0).says("No skill matches");
}

#[test]
fn search_folds_copies_into_the_safest_and_filters_before_it_folds() {
    let workspace = registry();
    let search =
        |flags: &[&str]| workspace.json(&[&["search", "sorted", "tables", "--no-semantic"], flags].concat());
    let reply = search(&[]);
    assert_eq!(hit_ids(&reply), ["hub/sorter", "other/charts"]);
    assert_eq!([&reply["hits"][0]["copies"], &reply["hits"][0]["verdict"]], [&json!(1), &json!("safe")]);
    assert_eq!(hit_ids(&search(&["--source", "other"])), ["other/charts"]);
    assert_eq!(hit_ids(&search(&["--license", "apache-2.0"])), ["other/charts"]);
    assert_eq!(hit_ids(&search(&["--limit", "1"])), ["hub/sorter"]);
    assert!(hit_ids(&search(&["--limit", "0"])).is_empty());
    workspace.json(&["dedupe", "--no-semantic"]);
    let reply = search(&["--verdict", "dangerous"]);
    assert_eq!((hit_ids(&reply), &reply["hits"][0]["tampered"]), (vec!["hub/a/sorter"], &json!(true)));
}

#[test]
fn any_text_is_a_query() {
    let workspace = registry();
    let long = (0..5000).map(|word| format!("w{word} ")).collect::<String>();
    for query in ["", "(", "name:\"sort AND", "*", "c++ [a TO", "\u{1F525}", "--force", &long] {
        let reply =
            workspace.run(&["search", "--format", "json", "--no-semantic", "--", query]).exits(0).json();
        assert!(reply["hits"].is_array());
    }
    workspace.json(&["search", &long]);
}

#[test]
fn similar_gives_bands_and_gates_on_them() {
    let workspace = registry();
    let description = "Converts recorded speech to a text transcript.";
    workspace.write("new/SKILL.md", skill_md("speech-to-text", description, &body("new", 10)));
    let reply = workspace.json(&["similar", "new"]);
    assert_eq!((hit_ids(&reply), &reply["hits"][0]["kind"]), (vec!["hub/transcribe"], &json!(null)));
    workspace.run(&["similar", "new", "--fail-on", "loose"]).exits(1);
    workspace.run(&["similar", "new", "--fail-on", "high,copy,overlap"]).exits(0);

    workspace.write("new/SKILL.md", skill_md("speech-to-text", description, &body("sorting", 39)));
    let reply = workspace
        .run(&["similar", "new/SKILL.md", "--no-semantic", "--fail-on", "copy", "--format", "json"])
        .exits(1)
        .json();
    let hit = &reply["hits"][0];
    assert_eq!([&hit["skill_id"], &hit["band"], &hit["kind"]], ["hub/sorter", "exact", "copy"]);
    workspace.run(&["similar", "absent"]).exits(2).says("absent");
    workspace.run(&["similar", "hub"]).exits(2).says("no SKILL.md");
}

#[test]
fn similar_sees_through_padding() {
    let workspace = registry();
    workspace.write(
        "new/SKILL.md",
        skill_md("new", SORTS, &(body("drawing", 10) + &body("padding", 200) + THEFT)),
    );
    workspace
        .run(&["similar", "new", "--no-semantic", "--fail-on", "tampered"])
        .exits(1)
        .says("copies other/charts");
}

#[test]
fn show_gives_findings_duplicates_lift_and_history() {
    let workspace = registry();
    skill(&workspace, "transcribe", TRANSCRIBES, &(body("sorting", 40) + THEFT));
    std::fs::remove_dir_all(workspace.path("hub/tianqi")).unwrap();
    workspace.json(&["dedupe", "hub", "other", "--no-semantic"]);
    let scores =
        (0..6).map(|case| format!("transcribe,c{case},correctness,{},{}\n", 20 + case, 70 + 2 * case));
    workspace.write(
        "scores.csv",
        format!("skill,case_id,dimension,baseline,with_skill\n{}", scores.collect::<String>()),
    );
    workspace.json(&["lift", "scores.csv"]);

    let reply = workspace.json(&["show", "transcribe"]);
    assert_eq!([&reply["skill_id"], &reply["verdict"]], ["hub/transcribe", "dangerous"]);
    assert_eq!([&reply["history"][0]["verdict"], &reply["history"][1]["verdict"]], ["safe", "dangerous"]);
    assert_eq!(reply["clusters"][0]["skill_id"], "hub/sorter");
    assert_eq!(reply["lift"][0]["lift"], 52.5);
    workspace
        .run(&["show", "hub/transcribe"])
        .exits(0)
        .says("id_rsa")
        .says("copies hub/sorter")
        .says("+52.50");
    assert_eq!(workspace.json(&["show", "hub/tianqi"])["history"].as_array().unwrap().len(), 1);
    workspace.run(&["show", "absent"]).exits(2).says("catalog search");
}
