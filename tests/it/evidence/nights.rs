//! The lift stage of `nightly`.

use std::fs;

use serde_json::{Value, json};

use super::{lift, pass_fail_table};
use crate::support::Workspace;

fn registry() -> Workspace {
    let workspace = Workspace::new();
    workspace.write("catalog.toml", "[[sources]]\nname = \"r\"\npath = \"r\"\n");
    for skill in ["a", "b", "c"] {
        workspace.skill(&format!("r/{skill}"), "Sort.");
        workspace.write(&format!("r/{skill}/results.csv"), pass_fail_table(skill, 4, 1, 1));
    }
    workspace.write("r/a/backup.csv", pass_fail_table("a", 4, 1, 1)).json(&["sync"]);
    workspace
}

fn night(workspace: &Workspace) -> Value {
    workspace.json(&["nightly", "--skip", "sync,dedupe,report"])["lift"].take()
}

#[test]
fn a_night_reads_what_changed_and_answers_as_a_night_from_nothing_does() {
    let workspace = registry();
    // `sync` copies a file again until it is old enough for its times to be trusted.
    std::thread::sleep(std::time::Duration::from_secs(3));
    workspace.json(&["sync"]);
    let read = |night: &Value| json!([night["import"]["sources"], night["import"]["unchanged_sources"]]);
    assert_eq!(read(&night(&workspace)), json!([4, 0]));
    assert_eq!(read(&night(&workspace)), json!([0, 4]));
    workspace.write("r/a/results.csv", pass_fail_table("a", 1, 4, 3)).json(&["sync"]);
    let changed = night(&workspace);
    assert_eq!(read(&changed), json!([2, 2]));

    fs::remove_dir_all(workspace.path("catalog-store/lift")).unwrap();
    let from_nothing = night(&workspace);
    assert_eq!((read(&from_nothing), &from_nothing["lift"]), (json!([4, 0]), &changed["lift"]));
    workspace.write("catalog-store/cache/score-files", "damaged");
    assert_eq!(night(&workspace)["lift"], changed["lift"]);
}

#[test]
fn a_file_that_cannot_be_read_is_named_every_night() {
    let workspace = registry();
    workspace.write("r/b/results.csv", "skill,baseline,with_skill\nb,ten,20\n").json(&["sync"]);
    for _ in 0..2 {
        assert_eq!(night(&workspace)["import"]["skipped_sources"], 1);
    }
}

#[test]
fn a_night_refreshes_the_grouping_that_an_analyst_chose() {
    let workspace = registry();
    let rows =
        || workspace.query("SELECT skill, n, confidence_level FROM lift WHERE skill IS NULL OR skill = 'b'");
    night(&workspace);
    lift(&workspace, &["--by", "skill", "--confidence", "0.9"]);
    workspace.write("r/b/results.csv", pass_fail_table("b", 4, 1, 2)).json(&["sync"]);
    night(&workspace);
    assert_eq!(rows(), json!([["b", 7, 0.9]]));
    fs::remove_file(workspace.path("catalog-store/lift/grouping.json")).unwrap();
    night(&workspace);
    assert_eq!(rows(), json!([["b", 7, 0.9]]), "the rows show it where no choice is on record");

    lift(&workspace, &[]);
    night(&workspace);
    assert_eq!(rows(), json!([[null, 19, 0.95], ["b", 7, 0.95]]));
}
