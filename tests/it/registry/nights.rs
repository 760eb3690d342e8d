//! `catalog nightly`, from one night to the next.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::{Value, json};

use super::fixtures::{
    FOLDER, INDEX, QUICK_NIGHT, Repository, Site, THEFT, changes, configure, git_host, web_source,
};
use crate::support::server::{Response, Server};
use crate::support::{CATALOG, Outcome, UNDATED, Workspace, project_file, skill_md};

#[test]
fn the_second_night_shows_exactly_the_planted_changes() {
    let work = Workspace::new();
    let (repository, listed) =
        (Repository::init(&work, "host/o/r"), Repository::init(&work, "host/acme/tools"));
    let host = Server::start(git_host(work.path("host")));
    let [site, hub, directory, flaky] = [(); 4].map(|()| Site::start());
    let sources = [
        format!("{FOLDER}[[sources]]\nname = 'repo'\nurl = 'o/r'\n"),
        web_source("site", "well-known", &site.server),
        web_source("hub", "clawhub", &hub.server),
        web_source("sh", "skills.sh", &directory.server),
        web_source("flaky", "well-known", &flaky.server),
        format!("[sync]\nretry_wait_ms = 1\ngithub_url = '{}'", host.url("")),
    ];
    work.write("catalog.toml", sources.concat());
    for folder in ["mine/same", "mine/edited", "host/o/r/a/moved", "host/o/r/pulled", "host/acme/tools/tool"]
    {
        work.skill(folder, "Sort.");
    }
    repository.commit();
    listed.commit();
    site.index(&[site.skill("kept", "Sort."), site.skill("dropped", "Sort.")]);
    hub.claw_pages(&[&[hub.claw("bumped", "1.0.0", "Sort.")], &[hub.claw("claw", "1.0.0", "Sort.")]]);
    directory.leaderboard(&[&[("acme/tools", "tool", 10)]]);
    flaky.index(&[flaky.skill("unreachable", "Sort.")]);
    let first = work.json(&["nightly", "--fail-on", "rug-pull"]);
    assert_eq!((&first["diff"], work.query("SELECT count(*) FROM skills")), (&Value::Null, json!([[10]])));

    work.skill("mine/edited", "Sort well.")
        .skill("host/o/r/pulled", THEFT)
        .skill("host/acme/tools/extra", "Sort.");
    let described = skill_md("fresh", "Shuffle.").replace("Sorts", "Shuffles");
    repository.git(&["mv", "a", "b"]);
    repository.commit();
    listed.commit();
    site.index(&[site.skill("kept", "Sort."), site.artifact("fresh", "skill-md", described)]);
    site.first(INDEX, [Response::new(429, "").header("Retry-After", "0"), site.usual(INDEX).cut()]);
    // A new version of the same files, and a new install count, are no change.
    hub.claw_pages(&[&[hub.claw("bumped", "1.0.1", "Sort.")], &[], &[hub.claw("claw", "2.0.0", THEFT)]]);
    directory.leaderboard(&[&[("acme/tools", "tool", 25)]]);
    flaky.set(INDEX, Response::new(500, ""));
    let second = work.run(&["nightly", "--fail-on", "rug-pull", "--format", "json"]).exits(1).json();
    let planted = [
        "hub/claw changed!",
        "mine/edited changed",
        "repo/b/moved moved",
        "repo/pulled changed!",
        "sh/acme/tools/extra added",
        "site/dropped removed",
        "site/fresh added",
    ];
    assert_eq!(changes(&work), planted);
    assert_eq!(second["failed"], json!(["hub/claw", "repo/pulled"]));
    assert_eq!(second["dedupe"]["embedded"], 1, "one description is new");
    assert_eq!(work.query("SELECT source FROM sources WHERE status <> 'fresh'"), json!([["flaky"]]));
    assert_eq!(work.query("SELECT installs FROM skills WHERE name = 'tool'"), json!([[25]]));
    assert!(work.read("catalog-store/report.html").contains("repo/pulled"));

    work.run(&["nightly", "--fail-on", "rug-pull"]).exits(3).says("flaky is stale").says("report.html");
    assert_eq!(changes(&work), [""; 0]);
}

#[test]
fn a_run_between_two_nights_does_not_swallow_a_rug_pull() {
    let work = Workspace::new();
    configure(work.skill("mine/a", "Sort."), FOLDER);
    work.run(&QUICK_NIGHT).exits(0);
    // As a night that is killed after its scan would leave things.
    work.skill("mine/a", THEFT).run(&["sync"]).exits(0);
    work.run(&["scan", "--keep", "1"]).exits(0);
    work.run(&QUICK_NIGHT).exits(0);
    assert_eq!(changes(&work), ["mine/a changed!"]);
}

#[test]
fn on_the_first_night_every_skill_is_new() {
    let work = Workspace::new();
    configure(work.skill("mine/a", THEFT), &format!("{FOLDER}[nightly]\nfail_on = ['dangerous']"));
    assert_eq!(work.run(&QUICK_NIGHT).exits(1).json()["failed"], json!(["mine/a"]));
    work.run(&QUICK_NIGHT).exits(0);
}

#[test]
fn a_source_with_no_copy_does_not_stop_the_others() {
    let work = Workspace::new();
    configure(&work, &format!("{FOLDER}[[sources]]\nname = 'lost'\npath = 'lost'"));
    work.run(&QUICK_NIGHT).exits(3).says("nothing is mirrored");
    work.skill("mine/a", "Sort.").run(&QUICK_NIGHT).exits(3);
    assert_eq!(
        work.query("SELECT source, status FROM sources ORDER BY 1"),
        json!([["lost", "stale"], ["mine", "fresh"]])
    );
}

#[test]
fn a_stage_that_fails_does_not_stop_the_alarm() {
    let work = Workspace::new();
    configure(work.skill("mine/a", "Sort."), FOLDER);
    work.run(&QUICK_NIGHT).exits(0);
    fs::remove_file(work.path("catalog-store/report.html")).unwrap();
    work.write("catalog-store/report.html/in-the-way", "").run(&QUICK_NIGHT).exits(3).says("report failed");
    work.skill("mine/a", THEFT).run(&[&QUICK_NIGHT[..], &["--fail-on", "rug-pull"]].concat()).exits(1);
}

#[test]
fn keep_removes_old_runs_with_their_changes_and_texts() {
    let work = Workspace::new();
    configure(&work, FOLDER);
    let night = |number: usize| {
        work.skill("mine/a", &format!("Sort {number} rows."));
        work.run(&[&QUICK_NIGHT[..], &["--keep", "2"]].concat()).exits(0).json()["run_id"].take()
    };
    let ids: Vec<Value> = (0..4).map(night).collect();
    let kept = json!([[ids[2]], [ids[3]]]);
    assert_eq!(work.query("SELECT run_id FROM 'runs/*/run.parquet' ORDER BY 1"), kept);
    assert_eq!(work.query("SELECT run_id FROM changes ORDER BY 1"), kept);
    let packs = fs::read_dir(work.path("catalog-store/content")).unwrap().count();
    assert_eq!(packs, 1, "what is left of four nights' texts is rewritten as one pack");
    work.run(&["diff"]).exits(0).says("mine/a");
}

const SKILLS: usize = 20;

fn edit_all(work: &Workspace, round: u32) {
    for number in 0..SKILLS {
        work.skill(&format!("mine/s{number}"), &format!("Sort {round} rows."));
    }
}

#[track_caller]
fn assert_latest_is_whole(work: &Workspace) {
    let sql = "SELECT count(*), count(DISTINCT skill_id) FROM skills JOIN files USING (run_id, skill_id) \
               WHERE skill_id IN (SELECT skill_id FROM checks) AND run_id = (SELECT run_id FROM run)";
    assert_eq!(work.query(sql), json!([[SKILLS, SKILLS]]));
}

#[track_caller]
fn assert_next_night_equals_a_fresh_scan(work: &Workspace) {
    work.run(&QUICK_NIGHT).exits(0);
    work.run(&["scan", "mine", "--store", "fresh"]).exits(0);
    let skills = &format!("SELECT {UNDATED} FROM skills");
    assert_eq!(work.query(skills), work.query_store("fresh", skills));
}

/// `benches/night_faults.py` does the same 200 times, and on a disk that is really full.
#[test]
fn a_kill_leaves_a_whole_store() {
    let work = Workspace::new();
    configure(&work, FOLDER);
    edit_all(&work, 0);
    let started = Instant::now();
    work.run(&QUICK_NIGHT).exits(0);
    let whole_night = started.elapsed();
    for round in 1..8 {
        edit_all(&work, round);
        let mut night =
            work.command(&QUICK_NIGHT).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(whole_night * round / 8);
        night.kill().unwrap();
        night.wait().unwrap();
        assert_latest_is_whole(&work);
    }
    assert_next_night_equals_a_fresh_scan(&work);
}

#[test]
fn a_write_that_fails_leaves_a_whole_store() {
    let work = Workspace::new();
    configure(&work, FOLDER);
    edit_all(&work, 0);
    work.run(&QUICK_NIGHT).exits(0);
    for blocks in [0, 2, 12, 32] {
        edit_all(&work, blocks + 1);
        let plain = work.command(&[]);
        let mut limited = Command::new("sh");
        limited
            .args(["-c", &format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" \"$@\""), CATALOG])
            .args(QUICK_NIGHT);
        limited.env_clear().envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
        Outcome::of(limited.current_dir(work.path(""))).exits(3).says("File too large");
        assert_latest_is_whole(&work);
    }
    assert_next_night_equals_a_fresh_scan(&work);
}

#[test]
fn the_example_settings_are_valid() {
    let work = Workspace::new();
    fs::copy(project_file("docs/examples/catalog.toml"), work.path("catalog.toml")).unwrap();
    work.skill("skills/a", "Sort.").run(&["sync", "ours"]).exits(0);
}
