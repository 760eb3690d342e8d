//! A skill that is back is compared with the last time that it was seen.

use std::fs;

use serde_json::json;

use super::fixtures::{FOLDER, THEFT, changes, configure, watchful_night};
use crate::support::{Workspace, skill_md};

const KEEP_ONE: [&str; 2] = ["--keep", "1"];

fn first_night(skills: &[&str]) -> Workspace {
    let work = Workspace::new();
    for name in skills.iter().chain(&["stays"]) {
        work.skill(&format!("mine/{name}"), &format!("Sort {name}."));
    }
    configure(&work, FOLDER);
    watchful_night(&work, &[]).exits(0);
    work
}

fn remove(work: &Workspace, name: &str) {
    fs::remove_dir_all(work.path(&format!("mine/{name}"))).unwrap();
}

#[test]
fn nights_away_hide_no_rug_pull_whether_or_not_runs_are_pruned() {
    for keep in [&[][..], &KEEP_ONE] {
        let work = first_night(&["early", "late", "same", "a/wanders"]);
        let first = work.query("SELECT run_id FROM run");
        for name in ["early", "late", "same", "a"] {
            remove(&work, name);
            watchful_night(&work, keep).exits(0);
        }
        work.skill("mine/early", THEFT).skill("mine/late", THEFT).skill("mine/same", "Sort same.");
        work.skill("mine/b/wanders", THEFT).skill("mine/stranger", THEFT);
        watchful_night(&work, keep).exits(1);
        let expected = [
            "mine/b/wanders moved!",
            "mine/early changed!",
            "mine/late changed!",
            "mine/same added",
            "mine/stranger added",
        ];
        assert_eq!(changes(&work), expected);
        let seen = "SELECT last_seen_run_id FROM changes WHERE skill_id = 'mine/early' AND rug_pull";
        assert_eq!(work.query(seen), first);
        watchful_night(&work, keep).exits(0);
    }
}

#[test]
fn a_source_that_is_back_is_compared_too() {
    let work = first_night(&["turns"]);
    configure(work.skill("other/x", "Add."), "[[sources]]\nname = 'other'\npath = 'other'");
    for _ in 0..2 {
        watchful_night(&work, &KEEP_ONE).exits(0);
    }
    configure(work.skill("mine/turns", THEFT), FOLDER);
    assert_eq!(watchful_night(&work, &KEEP_ONE).exits(1).json()["failed"], json!(["mine/turns"]));
    assert_eq!(changes(&work), ["mine/turns changed!"]);
}

#[test]
fn what_only_a_scan_by_hand_saw_does_not_count_as_reported() {
    let work = first_night(&["turns"]);
    work.skill("mine/turns", THEFT).run(&["scan", "mine"]).exits(0);
    remove(&work, "turns");
    watchful_night(&work, &KEEP_ONE).exits(0);
    watchful_night(work.skill("mine/turns", THEFT), &KEEP_ONE).exits(1);
}

#[test]
fn what_was_dangerous_when_it_left_is_no_rug_pull_and_is_then_forgotten() {
    let work = first_night(&["turns"]);
    watchful_night(work.skill("mine/turns", THEFT), &KEEP_ONE).exits(1);
    remove(&work, "turns");
    watchful_night(&work, &KEEP_ONE).exits(0);
    let departed = || fs::read_dir(work.path("catalog-store/departed")).unwrap().count();
    assert_eq!(departed(), 1);
    watchful_night(work.skill("mine/turns", &format!("{THEFT} Sort.")), &KEEP_ONE).exits(0);
    assert_eq!((changes(&work), departed()), (vec!["mine/turns changed".into()], 0));
}

#[test]
fn a_namesake_of_one_that_left_is_only_added() {
    let work = first_night(&["a/pdf"]);
    remove(&work, "a");
    watchful_night(&work, &[]).exits(0);
    work.write("mine/b/pdf/SKILL.md", skill_md("pdf", THEFT).replace("Sorts", "Prints"));
    watchful_night(&work, &[]).exits(0);
    assert_eq!(changes(&work), ["mine/b/pdf added"]);
}

#[test]
fn diff_looks_back_over_scans_that_were_pruned() {
    let work = Workspace::new();
    let scan = || work.run(&["scan", "mine", "--keep", "2"]).exits(0);
    work.skill("mine/turns", "Sort.").skill("mine/stays", "Add.");
    scan();
    remove(&work, "turns");
    scan();
    work.skill("mine/turns", THEFT);
    scan();
    work.run(&["diff", "--fail-on", "rug-pull"]).exits(1).says("mine/turns");
}
