//! A scan of a mirror reads what changed, and gives the tables of a run from nothing.

use std::fs;
use std::process::Stdio;
use std::time::Instant;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::fixtures::{FOLDER, QUICK_NIGHT, Repository, THEFT, configure, sync};
use crate::history::PIPES;
use crate::support::{UNDATED, Workspace, skill_md};

const REPOSITORY: &str = "[[sources]]\nname = 'repo'\nurl = 'o/r'\n";

fn tables(work: &Workspace, store: &str) -> Value {
    let tables = ["skills", "files", "findings", "checks", "rules"]
        .map(|table| format!("(SELECT list(t) FROM (SELECT {UNDATED} FROM {table}) t)"));
    work.query_store(store, &format!("SELECT {}", tables.join(", ")))
}

fn edit_at_random(work: &Workspace, random: &mut ChaCha8Rng) {
    let mut pick = |choices: &[&'static str]| choices[random.random_range(0..choices.len())];
    let folder = pick(&["a", "a/in", "a-b", "a.b/c", "b", "b/x/y", "c", "d/e", "d/f", "é"]);
    let folder = format!("{}/{folder}", pick(&["mine", "github/o/r"]));
    let text = pick(&[THEFT, PIPES, "Sort the rows.", "[a](b.md)", "# a comment"]);
    match pick(&["SKILL.md", "SKILL.md", "SKILL.md", "b.md", "run.sh", "no skill", "nothing"]) {
        "SKILL.md" => drop(work.write(&format!("{folder}/SKILL.md"), skill_md("demo", text))),
        "no skill" => drop(fs::remove_file(work.path(&format!("{folder}/SKILL.md")))),
        "nothing" => drop(fs::remove_dir_all(work.path(&folder))),
        name => drop(work.write(&format!("{folder}/{name}"), text)),
    }
}

#[test]
fn the_tables_equal_those_of_a_run_from_nothing() {
    let (work, mut random) = (Workspace::new(), ChaCha8Rng::seed_from_u64(14));
    let repository = Repository::init(&work, "github/o/r");
    work.skill("mine/steady", PIPES).skill("github/o/r/steady", THEFT);
    let both = format!("{FOLDER}{REPOSITORY}");
    let settings = [
        both.clone(),
        format!("{both}[policy]\nbaseline = 'accepted.json'"),
        format!("{both}[policy]\nblocked_patterns = ['rows']"),
        format!("{both}[scan]\nexclude = ['run.sh']"),
        format!("{REPOSITORY}[scan]\nexclude = ['run.sh']"),
        format!("{both}trust = 'trusted'\n[scan]\nexclude = ['run.sh']"),
    ];
    let (mut carried, mut last_night) = (0, None);
    for night in 0..12 {
        (0..if night == 0 { 40 } else { 6 }).for_each(|_| edit_at_random(&work, &mut random));
        work.write("github/o/r/night.txt", night.to_string());
        repository.commit();
        configure(&work, &settings[night / 2]);
        if let Some(length) = last_night.filter(|_| night % 3 != 1) {
            let mut doomed =
                work.command(&QUICK_NIGHT).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            std::thread::sleep(length * random.random_range(1..10) / 10);
            doomed.kill().unwrap();
            doomed.wait().unwrap();
            edit_at_random(&work, &mut random);
        }
        let started = Instant::now();
        let scan = work.run(&[&QUICK_NIGHT[..], &["--keep", "1"]].concat()).exits(0).json()["scan"].take();
        last_night = Some(started.elapsed());
        if night == 1 {
            work.json(&["scan", "--write-baseline", "accepted.json"]);
        }
        carried += scan["skills"].as_u64().unwrap() - scan["skills_read"].as_u64().unwrap();

        let fresh = format!("fresh-{night}");
        for command in ["sync", "scan"] {
            work.run(&[command, "--store", &fresh]).exits(0);
        }
        assert_eq!(tables(&work, "catalog-store"), tables(&work, &fresh), "night {night}");
    }
    assert!(carried > 30, "only {carried} skills were carried over");
}

#[test]
fn a_scan_reads_what_changed_and_in_time_finds_damage_in_the_rest() {
    let work = Workspace::new();
    let repository = Repository::init(&work, "github/o/r");
    for number in 0..40 {
        work.skill(&format!("github/o/r/s{number}"), THEFT);
    }
    repository.commit();
    configure(&work, REPOSITORY);
    let read = |args: &[&str]| work.json(args)["skills_read"].as_u64().unwrap();
    sync(&work, 0);
    assert_eq!(read(&["scan"]), 40);
    work.skill("github/o/r/s1", "Sort.").skill("github/o/r/new", "Sort.");
    repository.commit();
    sync(&work, 0);
    assert!((2..8).contains(&read(&["scan"])));
    assert_eq!(read(&["scan", "--fresh"]), 41);

    work.skill("catalog-store/mirror/repo/tree/r/s7", "Sort.");
    let finds_damage = |_| {
        let scan = work.run(&["scan", "--keep", "1", "--format", "json"]).json();
        assert_eq!(scan["verdicts"]["dangerous"], 39);
        scan["damaged_folders"] == json!(1)
    };
    assert!((0..32).any(finds_damage));
    assert_eq!(sync(&work, 0)["downloaded"], 1);
}
