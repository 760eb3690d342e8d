//! Each changing command is killed at seeded moments. Nothing may be torn or lost.

use std::process::Stdio;
use std::time::{Duration, Instant};

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use super::{Tree, days_ago, library, library_json, tree};
use crate::history::prose;
use crate::support::Workspace;

const ROUNDS: usize = 5;

/// Kills the command a moment after it reaches quarantine or writes its intent.
/// Says whether it died before it finished.
fn kill_during(w: &Workspace, words: &str, random: &mut ChaCha8Rng) -> bool {
    let (sign, longest_wait) = match random.random_bool(0.3) {
        true => (w.path("lib/.hub/quarantine/.catalog"), 40_000),
        false => (w.path("lib/.hub/catalog/pending.json"), 4_000),
    };
    let wait = Duration::from_micros(random.random_range(0..longest_wait));
    let args = [&["library", "--library", "lib"], &words.split(' ').collect::<Vec<_>>()[..]].concat();
    let mut child = w.command(&args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let started = Instant::now();
    while !sign.exists() && child.try_wait().unwrap().is_none() {
        assert!(started.elapsed() < Duration::from_secs(120), "`{words}` hangs");
        std::thread::sleep(Duration::from_micros(100));
    }
    std::thread::sleep(wait);
    child.kill().unwrap();
    child.wait().unwrap().code().is_none()
}

#[test]
fn a_kill_at_any_step_loses_no_byte() {
    let mut random = ChaCha8Rng::seed_from_u64(7);
    let mut kills = 0;
    for round in 0..ROUNDS {
        let w = Workspace::new();
        let [old, new] = ["old", "new"].map(|version| {
            w.skill(&format!("{version}/demo"), &prose(version));
            for file in 0..8 {
                w.write(
                    &format!("{version}/demo/references/{version}-{file}.md"),
                    prose(&format!("{round}-{file}")),
                );
            }
            tree(&w.path(&format!("{version}/demo")))
        });
        let none = Tree::new();
        let mut step = |words: &str, before: &Tree, after: &Tree| {
            kills += usize::from(kill_during(&w, words, &mut random));
            let found = tree(&w.path("lib/demo"));
            assert!(found == *before || found == *after, "round {round}: `{words}` left a torn skill");
            library(&w, "verify").exits(0).says(if found == none { "0 of 0" } else { "1 of 1" });
            if found == *before {
                library(&w, words).exits(0);
            }
            assert_eq!(tree(&w.path("lib/demo")), *after, "round {round}: {words}");
        };
        std::fs::rename(w.path("old"), w.path("src")).unwrap();
        step("install src/demo", &none, &old);
        std::fs::remove_dir_all(w.path("src")).unwrap();
        std::fs::rename(w.path("new"), w.path("src")).unwrap();
        step("update demo", &old, &new);
        w.write("lib/.usage.json", json!({ "demo": { "last_used_at": days_ago(100) } }).to_string());
        step("curate --apply --include installed", &new, &none);
        assert_eq!(tree(&w.path("lib/.archive/demo")), new);
        step("restore demo", &none, &new);
        step("rollback demo 1", &new, &old);

        let history = library_json(&w, "history demo");
        assert_eq!(
            super::each(&history["versions"], "action"),
            ["install", "update", "archive", "restore", "rollback"]
        );
        library(&w, "rollback demo 2").exits(0);
        assert_eq!(tree(&w.path("lib/demo")), new);
    }
    assert!(kills > 0, "every command finished before its kill");
}
