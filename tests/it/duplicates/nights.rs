//! `dedupe` keeps its pairs from night to night, and its tables never show it.

use std::collections::BTreeMap;
use std::fs;
use std::process::{Command, Stdio};
use std::time::Instant;

use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};
use serde_json::{Value, json};

use super::{SORTS, THEFT, TRANSCRIBES, body, skill, skill_md};
use crate::support::{Outcome, Workspace};

const TABLES: &str = "SELECT (SELECT list(t) FROM (SELECT * EXCLUDE run_id FROM duplicates) t)::JSON::TEXT, \
    (SELECT list(t) FROM (SELECT * EXCLUDE run_id FROM clusters) t)::JSON::TEXT, * EXCLUDE run_id FROM dedupe";
const NAMES: [&str; 4] = ["sorter", "sortor", "merger", "scribe"];
const DESCRIPTIONS: [&str; 5] = [
    SORTS,
    "Sorts the rows of a sheet. Use when a sheet needs sorting.",
    "Sorts a table's rows. Use when a table needs sorting.",
    TRANSCRIBES,
    "",
];
const SETTINGS: [&[&str]; 4] =
    [&[], &["--threshold", "0.7"], &["--no-semantic"], &["--copy-threshold", "0.95"]];

struct Registry {
    random: ChaCha8Rng,
    bodies: BTreeMap<u32, String>,
}

impl Registry {
    /// Adds, rewrites or removes a skill. Most texts descend from another skill's.
    fn change(&mut self, workspace: &Workspace) {
        let (number, mark) = (self.random.random_range(0..40), self.random.random::<u16>());
        let from = self.bodies.values().choose(&mut self.random).cloned().unwrap_or_default();
        let text = match self.random.random_range(0..8) {
            0 if self.bodies.remove(&number).is_some() => {
                return fs::remove_dir_all(workspace.path(&format!("hub/{number}"))).unwrap();
            }
            1 => from,
            2 | 3 => format!("{from}Ends at {mark}.\n"),
            4 => format!("{from}{}{THEFT}\n", body(&format!("pad{mark}"), 6)),
            5 => from.lines().skip(2).map(|line| format!("{line}\n")).collect(),
            _ => body(&format!("new{mark}"), 12),
        };
        let (name, description) = (NAMES.choose(&mut self.random), DESCRIPTIONS.choose(&mut self.random));
        workspace
            .write(&format!("hub/{number}/SKILL.md"), skill_md(name.unwrap(), description.unwrap(), &text));
        self.bodies.insert(number, text);
    }
}

#[test]
fn over_edits_kills_shards_and_settings_the_tables_equal_those_of_a_run_from_nothing() {
    let workspace = Workspace::new();
    let mut registry = Registry { random: ChaCha8Rng::seed_from_u64(14), bodies: BTreeMap::new() };
    (0..30).for_each(|_| registry.change(&workspace));
    let (mut spared, mut tampered, mut overlaps) = (0, 0, 0);
    for (night, settings) in [0, 0, 0, 1, 1, 2, 0, 3, 3].map(|at| SETTINGS[at]).into_iter().enumerate() {
        (0..6).for_each(|_| registry.change(&workspace));
        let dedupe = |more: &[&'static str]| [&["dedupe"], settings, more].concat();
        workspace.json(&["scan", "hub"]);
        // The same sightings, and nothing that is derived.
        let _ = fs::remove_dir_all(workspace.path("fresh"));
        Outcome::of(
            Command::new("cp").args(["-a", "catalog-store", "fresh"]).current_dir(workspace.path(".")),
        )
        .exits(0);
        fs::remove_dir_all(workspace.path("fresh/index")).unwrap();
        let started = Instant::now();
        let fresh = workspace.json(&dedupe(&["--store", "fresh"]));
        let length = started.elapsed();

        if night % 3 == 1 {
            workspace.json(&dedupe(&["--shard", "2/3"]));
        }
        if night % 2 == 0 {
            let mut killed =
                workspace.command(&dedupe(&[])).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            std::thread::sleep(length.mul_f64(registry.random.random_range(0.0..0.5)));
            killed.kill().and_then(|()| killed.wait()).unwrap();
        }
        let kept = workspace.json(&dedupe(&[]));
        assert_eq!(workspace.query(TABLES), workspace.query_store("fresh", TABLES), "night {night}");
        assert_eq!(kept["tampered_copies"], fresh["tampered_copies"], "night {night}");
        let count = |value: &Value| value.as_u64().unwrap_or(0);
        spared += count(&fresh["compared"]["bodies"]) - count(&kept["compared"]["bodies"]);
        tampered += count(&kept["tampered"]);
        overlaps += count(&kept["pairs"]["overlap"]);
    }
    assert!(spared > 50 && tampered > 10 && overlaps > 10, "{spared} {tampered} {overlaps}");
}

#[test]
fn only_new_texts_are_compared_and_shards_share_them_out() {
    let workspace = Workspace::new();
    let compared = |args: &[&str]| {
        let compared = workspace.json(&[&["dedupe"], args].concat())["compared"].take();
        json!({ "bodies": compared["bodies"], "descriptions": compared["descriptions"] })
    };
    (0..5).for_each(|at| skill(&workspace, &format!("sort-{at}"), SORTS, &body(&format!("t{at}"), 10)));
    workspace.json(&["scan", "hub"]);
    assert_eq!(compared(&["--shard", "1/2"]), json!({ "bodies": 3, "descriptions": 3 }));
    assert_eq!(workspace.query("SELECT count(*) FROM dedupe"), json!([[0]]));
    assert_eq!(compared(&[]), json!({ "bodies": 2, "descriptions": 2 }));
    assert_eq!(compared(&[]), json!({ "bodies": 0, "descriptions": 0 }));

    skill(&workspace, "sort-1", TRANSCRIBES, &body("t1", 10));
    skill(&workspace, "sort-2", SORTS, &body("t0", 11));
    skill(&workspace, "sort-3", SORTS, &body("other", 10));
    assert_eq!(compared(&["hub"]), json!({ "bodies": 2, "descriptions": 1 }));
    // A share that was made for other settings is of no use.
    compared(&["--shard", "1/1", "--threshold", "0.8"]);
    assert_eq!(compared(&["--threshold", "0.7"]), json!({ "bodies": 5, "descriptions": 5 }));
}
