//! The files that each release wrote, under `tests/data/released`, used by this version.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::tour::{EVAL_RUN, EVOLVE, KEPT, LESSON, Tour, endpoint};
use super::{HOW_TO_RECORD, is_recording};
use crate::history::PIPES;
use crate::review::judge;
use crate::support::{Workspace, project_file};
use crate::trials::scripted::chats;

const RELEASED: &str = "tests/data/released";
/// Derived, or of use only while a command runs. A checkout may turn the link `latest` into a
/// folder or a file, so it is made again from `store.json`.
const LEFT_OUT: [&str; 8] =
    ["index", "cache", "report.html", ".staging", ".lock", "lock", ".usage.json.lock", "latest"];

/// Copies files only, as git keeps no empty folder.
fn copy(from: &Path, to: &Path) {
    if from.is_file() {
        fs::create_dir_all(to.parent().unwrap()).unwrap();
        return fs::write(to, fs::read(from).unwrap()).unwrap();
    }
    for name in fs::read_dir(from).unwrap().map(|entry| entry.unwrap().file_name()) {
        if !LEFT_OUT.iter().any(|unwanted| name == *unwanted) {
            copy(&from.join(&name), &to.join(&name));
        }
    }
}

fn link_latest(store: &Path) {
    let manifest: Value = serde_json::from_slice(&fs::read(store.join("store.json")).unwrap()).unwrap();
    let run = Path::new("runs").join(manifest["latest"].as_str().unwrap());
    std::os::unix::fs::symlink(run, store.join("latest")).unwrap();
}

/// A copy of each release's files to work in.
pub fn releases() -> Vec<Tour> {
    let mut folders: Vec<PathBuf> =
        fs::read_dir(project_file(RELEASED)).unwrap().map(|entry| entry.unwrap().path()).collect();
    folders.retain(|folder| folder.is_dir());
    assert!(!folders.is_empty());
    let open = |folder: PathBuf| {
        let w = Workspace::new();
        copy(&folder, &w.path("."));
        link_latest(&w.path("store"));
        Tour::at(w)
    };
    folders.into_iter().map(open).collect()
}

#[test]
fn this_version_has_committed_its_files() {
    let folder = project_file(RELEASED).join(env!("CARGO_PKG_VERSION"));
    if !folder.exists() && is_recording() {
        let mut tour = Tour::whole();
        tour.step(0, "triage accept team/deploy --by ana --reason ours");
        tour.step(0, "triage reopen team/deploy --by ana --reason unsure");
        let judge = judge();
        tour.step(0, &format!("review --endpoint {} --model judge", judge.url("/v1")));
        KEPT.iter().for_each(|name| copy(&tour.w.path(name), &folder.join(name)));
        link_latest(&folder.join("store"));
    }
    assert!(folder.exists(), "a new version commits the files that it writes: run `{HOW_TO_RECORD}`");
}

/// Every row of every view, as DuckDB reads it.
struct Views(BTreeMap<String, Vec<Value>>);

impl Views {
    fn of(tour: &Tour) -> Self {
        let ask =
            |sql: &str| serde_json::from_value::<Vec<Vec<String>>>(tour.w.query_store("store", sql)).unwrap();
        let names = ask("SELECT view_name FROM duckdb_views() WHERE NOT internal").concat();
        let selects: Vec<_> =
            names.iter().map(|name| format!("SELECT '{name}', to_json(t) FROM {name} t")).collect();
        let mut views: BTreeMap<_, _> = names.into_iter().map(|name| (name, Vec::new())).collect();
        for row in ask(&selects.join(" UNION ALL ")) {
            views.get_mut(&row[0]).unwrap().push(serde_json::from_str(&row[1]).unwrap());
        }
        Self(views)
    }

    fn rows_where(&self, view: &str, column: &str, value: &Value) -> Vec<Value> {
        self.0[view].iter().filter(|row| row[column] == *value).cloned().collect()
    }

    fn distinct(&self, view: &str, columns: &[&str]) -> BTreeSet<String> {
        self.0[view]
            .iter()
            .map(|row| columns.iter().map(|column| format!("{} ", row[column])).collect())
            .collect()
    }
}

/// Each of the `stored` rows is among `given`, which may have gained fields. A reply names its run once.
#[track_caller]
fn assert_holds(given: &[Value], stored: &[Value]) {
    for row in stored {
        let fields = || row.as_object().unwrap().iter();
        let is_it = |other: &Value| {
            fields()
                .all(|(name, value)| other.get(name).map_or(name == "run_id", |other| is_same(other, value)))
        };
        assert!(given.iter().any(is_it), "{row}\nis not among\n{}", json!(given));
    }
}

/// DuckDB spells a time in its own way.
fn is_same(first: &Value, second: &Value) -> bool {
    let time = |value: &Value| value.as_str()?.parse::<jiff::Timestamp>().ok();
    first == second || time(first).is_some_and(|first| Some(first) == time(second))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[test]
fn the_commands_read_every_row_of_a_released_store() {
    for mut tour in releases() {
        let views = Views::of(&tour);
        // The tour has nothing for these, and a scan makes them again.
        let is_unused =
            |view: &str| ["package", "dependencies", "campaigns"].iter().any(|name| view.starts_with(name));
        let empty = views.0.iter().find(|(view, rows)| rows.is_empty() && !is_unused(view));
        assert_eq!(empty, None, "an empty table proves nothing");
        for skill in &views.0["skills"] {
            let id = &skill["skill_id"];
            let shown = tour.step(0, &format!("show {}", id.as_str().unwrap()));
            assert_holds(std::slice::from_ref(&shown), std::slice::from_ref(skill));
            for table in ["findings", "files", "checks", "clusters"] {
                assert_holds(list(&shown[table]), &views.rows_where(table, "skill_id", id));
            }
            assert_holds(list(&shown["duplicates"]), &views.rows_where("duplicates", "skill_a", id));
            assert_eq!(
                list(&shown["history"]).len(),
                views.rows_where("skills_history", "skill_id", id).len()
            );
        }
        let diff = tour.step(1, "diff --fail-on rug-pull,tampered");
        assert_holds(list(&diff["changes"]), &views.0["changes"]);
        assert_eq!(diff["failed"], json!(["team/deploy", "team/notes-pro"]));
        assert_eq!(tour.step(0, "show team/old")["verdict"], "safe", "only the first run has it");

        let lift = tour.step(0, "lift");
        assert_eq!(lift["stored_rows"], views.0["scores"].len());
        assert_eq!(lift["lift"][0]["lift"], views.0["lift"][0]["lift"]);
        tour.step(0, "report");
        assert!(tour.w.read("store/report.html").contains("team/notes-pro"));
    }
}

#[test]
fn a_released_store_still_has_its_texts_when_the_skills_are_gone() {
    for mut tour in releases() {
        let before = Views::of(&tour).rows_where("clusters", "level", &json!("copy"));
        for gone in ["team", "store/mirror"] {
            fs::remove_dir_all(tour.w.path(gone)).unwrap();
        }
        // As after a copy that drops links.
        fs::remove_file(tour.w.path("store/latest")).unwrap();
        assert_eq!(tour.step(0, "search tag --no-semantic")["hits"][0]["skill_id"], "team/deploy/undo");
        assert_eq!(tour.step(0, "dedupe --no-semantic")["lost"], 0);
        let members =
            |rows: &[Value]| rows.iter().map(|row| row["skill_id"].to_string()).collect::<BTreeSet<_>>();
        assert_eq!(members(&Views::of(&tour).0["clusters"]), members(&before));
    }
}

#[test]
fn a_night_is_added_to_a_released_store_and_no_row_is_lost() {
    for mut tour in releases() {
        let before = Views::of(&tour);
        tour.w.skill("team/newcomer", PIPES);
        let night = tour.step(0, "nightly --skip dedupe,lift");
        assert_eq!(night["diff"]["previous_run_id"], before.0["run"][0]["run_id"]);
        let changes: Vec<_> = list(&night["diff"]["changes"]).iter().map(|row| &row["skill_id"]).collect();
        assert_eq!(changes, ["team/newcomer"]);

        let after = Views::of(&tour);
        let lasting =
            ["runs", "changes", "scores", "lift", "clusters", "duplicates", "dedupe", "decisions", "reviews"];
        for (view, rows) in &before.0 {
            if view.ends_with("_history") || lasting.contains(&view.as_str()) {
                assert_holds(&after.0[view], rows);
            }
        }
    }
}

#[test]
fn a_released_mirror_stands_in_for_a_source_that_fails() {
    for mut tour in releases() {
        let before = Views::of(&tour);
        fs::remove_dir_all(tour.w.path("team")).unwrap();
        assert_eq!(tour.step(3, "sync")["sources"][0]["mirrored"], before.0["sources"][0]["mirrored"]);
        tour.step(0, "scan");
        let after = Views::of(&tour);
        assert_eq!(after.distinct("sources", &["synced_at"]), before.distinct("sources", &["synced_at"]));
        assert_eq!(after.distinct("skills", &["digest"]), before.distinct("skills", &["digest"]));
    }
}

#[test]
fn digests_and_fingerprints_are_as_released() {
    for mut tour in releases() {
        let mut before = Views::of(&tour);
        tour.step(0, "scan team --fresh");
        let after = Views::of(&tour);
        for (view, columns) in
            [("skills", ["skill_id", "digest", "skill_md_digest"]), ("files", ["skill_id", "file", "digest"])]
        {
            assert_eq!(after.distinct(view, &columns), before.distinct(view, &columns));
        }
        // A rule may stop firing or quote less, but the same evidence must give the same fingerprint.
        let firing = after.distinct("findings", &["skill_id", "rule", "excerpt"]);
        let old = before.0.get_mut("findings").unwrap();
        old.retain(|row| {
            firing.contains(&format!("{} {} {} ", row["skill_id"], row["rule"], row["excerpt"]))
        });
        let [old, new] = [before, after].map(|views| views.distinct("findings", &["rule", "fingerprint"]));
        assert!(old.len() > 5 && old.is_subset(&new), "{old:#?}\n{new:#?}");

        tour.step(1, "validate team/preview");
        tour.step(0, "validate team/preview --baseline accepted.json");
    }
}

#[test]
fn released_settings_still_load_and_apply() {
    for mut tour in releases() {
        tour.w.skill("extra/demo", "Connect to prod-db-3.");
        tour.step(1, "scan extra --config every-key.toml");
        let shown = tour.step(0, "show extra/demo --config every-key.toml");
        assert!(list(&shown["findings"]).iter().any(|found| found["rule"] == "security/production-database"));
    }
}

#[test]
fn a_released_library_keeps_its_records_and_every_version() {
    for mut tour in releases() {
        let verified = tour.run("library verify").exits(0).says("finishing an interrupted archive").json();
        assert_eq!(list(&verified["skills"]).len(), 2);
        assert_holds(
            list(&tour.step(0, "library list")["skills"]),
            &[json!({"name": "notes", "stage": "review"})],
        );
        tour.run("library remove notes").exits(2).says("pinned");
        let plan = tour.step(0, "library curate --include installed --stale-days 0");
        assert_eq!(plan["plans"][0]["actions"][0]["name"], "backup", "its use is on record");
        tour.step(0, "library restore deploy");

        for (name, count) in [("backup", 2), ("deploy", 3)] {
            let versions = tour.step(0, &format!("library history {name}"))["versions"].take();
            assert_eq!(list(&versions).len(), count);
            for version in list(&versions) {
                tour.step(0, &format!("library rollback {name} {}", version["version"]));
                let now = tour.run(&format!("validate library/{name} --no-dedup")).json();
                assert_eq!(now["skills"][0]["digest"], version["digest"]);
                tour.step(0, "library verify");
            }
        }
        tour.step(0, "scan team");
        assert_eq!(tour.step(0, "library update notes")["skills"][0]["outcome"], "unchanged");
    }
}

#[test]
fn released_trials_resume_without_being_run_again() {
    for mut tour in releases() {
        assert_eq!(tour.step(0, "lift trials --store other")["import"]["rows"], 20);
        let run = tour.step(0, EVAL_RUN);
        assert_eq!((&run["trials"], &run["resumed"]), (&json!(8), &json!(8)));
        assert_eq!(tour.step(1, &format!("{EVOLVE} --rounds 1"))["rounds"], 1);
        assert_eq!(chats(&tour.endpoint).len(), 0);

        tour.endpoint = endpoint(LESSON);
        // One held-out case is too few to pass.
        let evolved = tour.step(3, &format!("{EVOLVE} --rounds 2"));
        assert_eq!((&evolved["rounds"], &evolved["candidate_validation"]), (&json!(2), &json!(100.0)));
    }
}
