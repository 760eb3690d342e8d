use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::two_nights;
use crate::support::{Workspace, project_file};

/// Each query of docs/queries.md, by its heading.
fn recipes() -> BTreeMap<String, String> {
    let page = std::fs::read_to_string(project_file("docs/queries.md")).unwrap();
    let recipe = |section: &str| {
        let sql = section.split_once("```sql\n").unwrap().1.split_once("```").unwrap().0;
        (section.lines().next().unwrap().to_owned(), sql.to_owned())
    };
    page.split("\n### ").skip(1).map(recipe).collect()
}

#[test]
fn every_recipe_gives_the_planted_rows() {
    let w = two_nights();
    let mut recipes = recipes();
    let mut ask = |heading: &str| w.query(&recipes.remove(heading).expect(heading));
    let column = |rows: Value, at: usize| {
        let mut values: Vec<Value> = rows.as_array().unwrap().iter().map(|row| row[at].clone()).collect();
        values.dedup();
        Value::from(values)
    };
    let latest = w.query("SELECT run_id FROM run")[0].clone();
    assert_eq!(
        ask("Why skills are dangerous"),
        json!([["team/deploy", "SKILL.md", 66], ["team/notes-pro", "SKILL.md", 66]])
    );
    assert_eq!(ask("Where data is sent"), json!([["in.example.invalid", 2]]));
    assert_eq!(ask("How fresh each source is"), json!([["team", "fresh", null]]));
    assert_eq!(column(ask("Dangerous skills, night by night"), 1), json!([0, 2]));
    assert_eq!(column(ask("Every version of one skill"), 2), json!(["safe", "dangerous"]));
    assert_eq!(column(ask("Rug pulls that kept their version number"), 1), json!(["team/deploy"]));
    assert_eq!(column(ask("When each serious finding first appeared"), 2), latest);
    assert_eq!(ask("Worth recommending: safe, no copy, and measured to help"), json!([["team/notes", 30.0]]));
    assert_eq!(column(ask("The same, shown to help"), 0), json!(["team/notes"]));
    assert_eq!(
        ask("Tampered copies, and what they copy"),
        json!([["team/notes-pro", "dangerous", "team/notes"]])
    );

    let dangerous = w.query("SELECT digest FROM skills WHERE verdict = 'dangerous' ORDER BY 1");
    std::fs::remove_dir_all(w.path("team/notes-pro")).unwrap();
    w.skill("team/fetch", "`pip install Requests==2.32.3 rich`").json(&["scan", "team"]);
    assert_eq!(ask("Which skills install this package"), json!([["team/fetch", "2.32.3", "SKILL.md", 6]]));
    ask("Export the digests");
    assert_eq!(json!(w.read("block-list.txt").lines().collect::<Vec<_>>()), column(dangerous, 0));
    assert_eq!(recipes, BTreeMap::new(), "these have no test");
}

#[test]
fn the_views_work_before_any_dedupe_lift_or_diff() {
    let w = Workspace::new();
    w.skill("team/demo", "Sort the rows.").json(&["scan", "team"]);
    let rows = w.query("SELECT skill_id, copy_of, lift, (SELECT count(*) FROM changes), (SELECT count(*) FROM runs) FROM overview");
    assert_eq!(rows, json!([["team/demo", null, null, 0, 1]]));
}
