//! `benchmarks.json` and `BENCHMARK.md`.

use serde_json::json;

use super::lift;
use crate::support::Workspace;

const FIRST_LAYOUT: &str = "# Evaluation Report

- Skill: `sorter-old-name`
- Evaluation date: 2026-05-29
- Dataset: 4 evaluation tasks

## Results

| Dimension | Num | `claude-code` | `codex` |
|---|---:|---:|---:|
| Security | 8 | 100% (+0%) | N/A |
| Correctness | 8 | 95% (+48%) | 60% (-3%) |
";

const SECOND_LAYOUT: &str = "# Skill Benchmark

- Evaluation date: 2026-08-05
- Agents: Claude Code (`lab/large`), Codex (`lab/small`)
- Tasks: 6 evaluation tasks (5 positive, 1 negative)

## Results at a Glance

| Measure | Claude Code (Baseline → Skill Uplift) | Codex (Baseline → Skill Uplift) |
|---|---:|---:|
| Overall | 82% → 98% (+16 points) | Not available |
| Security | 100% → 100% (±0 points) | Not available |
| Correctness | 65% → 97% (+33 points) | Not available |

## Method

| Dimension | Question | Scored signals |
|---|---|---|
| Security | Is it safe? | `security` (100%) |
";

fn benchmarks_json(merger_score: f64) -> String {
    let result = |skill: &str, dimension: &str, agent: &str, score: f64, lift: f64| {
        json!({"catalog_dir": skill, "component": "Tables", "dimension": dimension, "num": null,
               "agent": agent, "score_pct": score, "uplift_pct": lift})
    };
    let document = json!({
        "schema_version": 2,
        "skills": [{"catalog_dir": "sorter", "evaluation_date": "2026-05-29", "tasks": 4},
                   {"catalog_dir": "merger", "evaluation_date": "2026-08-05", "tasks": 6}],
        "results": [result("sorter", "Security", "claude-code", 100.0, 0.0),
                    result("sorter", "Correctness", "claude-code", 95.0, 48.0),
                    result("sorter", "Correctness", "codex", 60.0, -3.0),
                    result("merger", "Security", "claude-code", 100.0, 0.0),
                    result("merger", "Correctness", "claude-code", merger_score, 33.0)],
    });
    serde_json::to_string_pretty(&document).unwrap()
}

fn registry() -> Workspace {
    let workspace = Workspace::new();
    for (skill, report) in
        [("sorter", FIRST_LAYOUT), ("merger", SECOND_LAYOUT), ("untried", "# No results\n")]
    {
        workspace
            .skill(&format!("r/skills/{skill}"), "Sort.")
            .write(&format!("r/skills/{skill}/BENCHMARK.md"), report);
    }
    workspace.write("r/benchmarks.json", benchmarks_json(97.0));
    workspace
}

const ROWS: &str = "SELECT skill, agent, dimension, baseline, with_skill, n_cases, granularity, \
    strftime(evaluated_at AT TIME ZONE 'UTC', '%m-%d') FROM scores ORDER BY ALL";

#[test]
fn both_layouts_agree_with_the_collected_file_row_by_row() {
    let workspace = registry();
    workspace.json(&["lift", "r/skills"]);
    workspace.json(&["lift", "r/benchmarks.json", "--store", "collected"]);
    let expected = json!([
        ["merger", "claude-code", "correctness", 64.0, 97.0, 6, "aggregate", "08-05"],
        ["merger", "claude-code", "security", 100.0, 100.0, 6, "aggregate", "08-05"],
        ["sorter", "claude-code", "correctness", 47.0, 95.0, 4, "aggregate", "05-29"],
        ["sorter", "claude-code", "security", 100.0, 100.0, 4, "aggregate", "05-29"],
        ["sorter", "codex", "correctness", 63.0, 60.0, 4, "aggregate", "05-29"],
    ]);
    assert_eq!(workspace.query(ROWS), expected);
    assert_eq!(workspace.query_store("collected", ROWS), expected);
}

#[test]
fn an_evaluation_in_two_forms_counts_once_and_keeps_what_each_knows() {
    for imports in [&["r"][..], &["r/skills", "r/benchmarks.json"], &["r/benchmarks.json", "r/skills"]] {
        let workspace = registry();
        imports.iter().for_each(|input| drop(lift(&workspace, &[input])));
        let known =
            workspace.query("SELECT count(*), count(component), count(model), max(model) FROM scores");
        assert_eq!(known, json!([[5, 5, 2, "lab/large"]]), "{imports:?}");
    }
}

#[test]
fn a_skills_own_report_beats_a_stale_copy() {
    let workspace = registry();
    workspace.write("r/benchmarks.json", benchmarks_json(90.0));
    workspace
        .run(&["lift", "r"])
        .exits(0)
        .says("r/benchmarks.json disagrees with r/skills/merger/BENCHMARK.md");
    let merger = "SELECT with_skill FROM scores WHERE skill = 'merger' AND dimension = 'correctness'";
    assert_eq!(workspace.query(merger), json!([[97.0]]));
}

#[test]
fn a_score_without_a_lift_is_kept_and_spoils_no_other_row() {
    for cell in ["91.5% — no baseline to hold it against; uplift unavailable", "91.5% (uplift unavailable)"]
    {
        let workspace = Workspace::new();
        workspace.write("s/BENCHMARK.md", SECOND_LAYOUT.replace("100% → 100% (±0 points)", cell));
        lift(&workspace, &["s/BENCHMARK.md"]);
        assert_eq!(
            workspace.query("SELECT dimension, baseline, with_skill FROM scores ORDER BY 1"),
            json!([["correctness", 64.0, 97.0], ["security", null, 91.5]])
        );
    }
    let workspace = Workspace::new();
    workspace.write("BENCHMARK.md", SECOND_LAYOUT.replace("100% → 100% (±0 points)", "40% (then 90%)"));
    workspace.run(&["lift", "BENCHMARK.md"]).exits(2).says("is not a result");
}

#[test]
fn a_rewritten_report_supersedes_its_old_figures() {
    let workspace = registry();
    lift(&workspace, &["r"]);
    let again = SECOND_LAYOUT.replace("65% → 97% (+33 points)", "65% → 50% (-15 points)");
    lift(workspace.write("r/skills/merger/BENCHMARK.md", again), &["r"]);
    assert_eq!(
        workspace.query(
            "SELECT with_skill, standing FROM scores WHERE skill = 'merger' AND dimension = 'correctness' ORDER BY 1"
        ),
        json!([[50.0, "counted"], [97.0, "superseded"]])
    );
}

#[test]
fn means_alone_give_one_skill_no_interval() {
    let workspace = Workspace::new();
    workspace.write("report.txt", format!("\u{FEFF}{}", FIRST_LAYOUT.replace('\n', "\r\n")));
    let row = &lift(&workspace, &["report.txt", "--by", "skill"])[0];
    assert_eq!(
        (&row["skill"], &row["lift"], &row["ci_low"]),
        (&json!("sorter-old-name"), &json!(22.5), &json!(null))
    );
    assert_eq!(row["reason"], "only mean scores: an interval needs the score of each case");
}

#[test]
fn a_bad_file_is_an_error_when_named_and_a_warning_in_a_registry() {
    let workspace = registry();
    workspace.write("r/skills/sorter/BENCHMARK.md", FIRST_LAYOUT.replace("95% (+48%)", "great"));
    workspace
        .run(&["lift", "r/skills/sorter/BENCHMARK.md"])
        .exits(2)
        .says("BENCHMARK.md:12: `great` is not a result");
    let reply =
        workspace.run(&["lift", "r/skills", "--format", "json"]).exits(0).says("BENCHMARK.md:12").json();
    assert_eq!((&reply["import"]["skipped_sources"], &reply["rows"]), (&json!(1), &json!(2)));

    workspace
        .write("bad.json", benchmarks_json(20.0))
        .run(&["lift", "bad.json"])
        .exits(2)
        .says("bad.json:52: a score of 20");
}

#[test]
fn one_query_relates_lift_to_verdicts_whichever_came_first() {
    let related = "SELECT skill_id, verdict, avg(with_skill - baseline) FROM scores JOIN skills USING (skill_id) \
        WHERE dimension = 'correctness' GROUP BY ALL ORDER BY ALL";
    let expected = json!([["r/skills/merger", "safe", 33.0], ["r/skills/sorter", "safe", 22.5]]);
    for commands in [&[&["scan", "r"][..], &["lift", "r"]][..], &[&["lift", "r"], &["scan", "r"], &["lift"]]]
    {
        let workspace = registry();
        workspace.skill("r/plugins/sorter", "Another skill of that name.");
        commands.iter().for_each(|args| drop(workspace.json(args)));
        assert_eq!(workspace.query(related), expected);
    }
}
