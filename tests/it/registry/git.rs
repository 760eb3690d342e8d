//! Git sources, and git URLs and packages given to `scan`.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::fixtures::{Repository, Site, THEFT, configure, git_host, scanned, sync, tar_gz, zip};
use crate::support::server::{Response, Server};
use crate::support::{Workspace, skill_md};

fn start(settings: &str) -> (Workspace, Repository) {
    let work = Workspace::new();
    let repository = Repository::init(&work, "github/o/r");
    work.skill("github/o/r/skills/a", "Sort.").skill("github/o/r/skills/b", "Sort.");
    configure(&work, &format!("[[sources]]\nname = 'repo'\nurl = 'o/r'\n{settings}"));
    (work, repository)
}

#[test]
fn only_the_skills_that_changed_are_written_again() {
    let (work, repository) = start("subfolder = 'skills'\ntrust = 'trusted'");
    work.skill("github/o/r/elsewhere", "Sort.").skill("github/o/r/skills/b/inner", "Sort.");
    work.skill("github/o/r/skills/c", "Sort.");
    repository.commit();
    assert_eq!(sync(&work, 0)["downloaded"], 3);

    repository.git(&["rm", "-q", "skills/b/SKILL.md", "skills/c/SKILL.md"]);
    let commit = repository.commit();
    let source = sync(&work, 0);
    assert_eq!((&source["downloaded"], &source["removed"]), (&json!(1), &json!(2)));
    assert_eq!(scanned(&work, "skill_id, revision"), json!([["repo/a", commit], ["repo/b/inner", commit]]));
    assert_eq!(work.query("SELECT kind, trust, origin FROM sources"), json!([["git", "trusted", null]]));

    std::fs::remove_dir_all(&repository.dir).unwrap();
    let source = sync(&work, 3);
    assert_eq!(
        [&source["status"], &source["revision"], &source["mirrored"]],
        [&json!("stale"), &json!(commit), &json!(2)]
    );
}

#[test]
fn a_ref_is_a_branch_a_tag_or_a_commit() {
    let (work, repository) = start("");
    let first = repository.commit();
    repository.git(&["tag", "--annotate", "--message=one", "v1"]);
    repository.git(&["branch", "release/1"]);
    work.skill("github/o/r/skills/c", "Sort.");
    repository.commit();
    let at = |reference: &str| {
        configure(&work, &format!("[[sources]]\nname = 'repo'\nurl = 'o/r'\nref = '{reference}'"))
    };
    for reference in ["v1", "release/1", &first, &first[..9]] {
        at(reference);
        assert_eq!(sync(&work, 0)["revision"], first, "{reference}");
    }
    at("--upload-pack=false");
    work.run(&["sync"]).exits(3).says("not the name of a branch");
}

#[test]
fn a_repository_that_is_one_skill_keeps_its_folder_name() {
    let (work, repository) = start("subfolder = 'skills/a'");
    repository.commit();
    sync(&work, 0);
    assert_eq!(scanned(&work, "name, valid"), json!([["a", true]]));
}

#[test]
fn no_hook_filter_attribute_or_submodule_has_a_say() {
    let (work, repository) = start("");
    let other = Repository::init(&work, "github/o/r/skills/a/module");
    work.skill("github/o/r/skills/a/module/inner", "Sort.").skill("outside", "Sort.");
    other.commit();
    work.write("github/o/r/.gitattributes", "* filter=mark\nhidden.md export-ignore\n");
    work.write("github/o/r/skills/b/hidden.md", THEFT);
    symlink(work.path("outside"), work.path("github/o/r/skills/linked")).unwrap();
    repository.commit();

    let mark = format!("touch {}", work.path("ran").display());
    for hook in ["post-checkout", "reference-transaction"].map(|name| format!("hooks/{name}")) {
        work.write(&hook, format!("#!/bin/sh\n{mark}\n"));
        std::fs::set_permissions(work.path(&hook), PermissionsExt::from_mode(0o755)).unwrap();
    }
    let settings =
        format!("[core]\nhooksPath = {}\n[filter \"mark\"]\nsmudge = {mark}\n", work.path("hooks").display());
    work.write("home/.gitconfig", settings + "[submodule]\nrecurse = true\n");

    work.run(&["sync"]).exits(0).says("submodule");
    assert!(!work.path("ran").exists());
    assert_eq!(scanned(&work, "name, verdict"), json!([["a", "incomplete"], ["b", "dangerous"]]));
}

#[test]
fn a_private_repository_uses_the_operators_credentials_but_a_listed_one_does_not() {
    let (work, repository) = start("");
    repository.commit();
    let (answer, has_failed_once) = (git_host(work.path("github")), AtomicBool::new(false));
    let host = Server::start(move |request| match request.header("authorization") {
        _ if !has_failed_once.swap(true, Ordering::SeqCst) => Response::new(503, ""),
        Some("Basic bWU6aHVudGVyMg==") => answer(request),
        _ => Response::new(401, "").header("WWW-Authenticate", "Basic realm=\"git\""),
    });
    let directory = Site::start();
    directory.leaderboard(&[&[("o/r", "a", 1)]]);
    let listed = super::fixtures::web_source("sh", "skills.sh", &directory.server);
    let settings = format!("[sync]\nretry_wait_ms = 1\ngithub_url = '{}'", host.url(""));
    work.write("catalog.toml", format!("[[sources]]\nname = 'repo'\nurl = 'o/r'\n{listed}{settings}"));
    work.write(
        "home/.gitconfig",
        "[credential]\nhelper = \"!f() { echo username=me; echo password=hunter2; }; f\"\n",
    );
    work.run(&["sync", "repo"]).exits(0);
    work.run(&["sync", "sh"]).exits(3).says("sh/o/r: failed");

    work.write("home/.gitconfig", "");
    let outcome =
        work.run(&["scan", &host.url("/o/r#main:skills").replace("://", "://me:hunter2@")]).exits(0);
    assert!(!format!("{outcome:?}").contains("hunter2"));
    assert_eq!(work.query("SELECT DISTINCT origin FROM skills"), json!([[host.url("/o/r")]]));
}

#[test]
fn a_repository_past_the_limit_is_refused() {
    let (work, repository) = start("");
    work.write("catalog.toml", work.read("catalog.toml") + "max_repository_mb = 1");
    let mut noise = vec![0; 2 << 20];
    blake3::Hasher::new().finalize_xof().fill(&mut noise);
    // The first is large on the wire, the second only once written out.
    for bytes in [noise, vec![0; 2 << 20]] {
        work.write("github/o/r/skills/a/large", bytes);
        repository.commit();
        work.run(&["sync"]).exits(3).says("larger than the limit");
    }
}

#[test]
fn scan_takes_a_package_and_needs_a_prefix_for_github() {
    let (work, repository) = start("");
    repository.commit();
    let (skill, site) = (skill_md("demo", THEFT), Site::start());
    work.write("demo-1.2.zip", zip(&[("SKILL.md", &skill)]));
    work.write("Bundle.SKILL", zip(&[("demo/SKILL.md", &skill)]));
    site.set("/set.tar.gz", Response::new(200, tar_gz(&[("./demo/SKILL.md", &skill)])));
    work.run(&["scan", "demo-1.2.zip", "Bundle.SKILL", &site.server.url("/set.tar.gz")]).exits(0);
    let skills = work.query("SELECT source, valid, verdict FROM skills ORDER BY source");
    let expected = ["Bundle", "demo-1.2", "set"].map(|name| json!([name, true, "dangerous"]));
    assert_eq!(skills, json!(expected));

    work.write("bad.zip", zip(&[("../SKILL.md", &skill)]));
    work.run(&["scan", "bad.zip"]).exits(2).says("bad.zip: the path `../SKILL.md` leaves");
    work.run(&["scan", "o/r"]).exits(2);
    work.run(&["scan", "mine=github:o/r/skills@main"]).exits(0);
    assert_eq!(work.query("SELECT skill_id FROM skills ORDER BY 1"), json!([["mine/a"], ["mine/b"]]));
}

#[test]
fn a_subfolder_is_fetched_without_the_files_outside_it() {
    let (work, repository) = start("");
    let host = Server::start(git_host(work.path("github")));
    let sync_table = format!("[sync]\nmax_repository_mb = 1\ngithub_url = '{}'", host.url(""));
    work.write(
        "catalog.toml",
        format!("[[sources]]\nname = 'repo'\nurl = 'o/r'\nsubfolder = 'skills'\n{sync_table}"),
    );
    let mut noise = vec![0; 2 << 20];
    blake3::Hasher::new().finalize_xof().fill(&mut noise);
    work.write("github/o/r/assets/large", noise);
    repository.commit();
    work.run(&["sync"]).exits(3).says("larger than the limit");
    repository.git(&["config", "uploadpack.allowFilter", "true"]);
    assert_eq!(sync(&work, 0)["downloaded"], 2);

    work.skill("github/o/r/skills/b", THEFT);
    repository.commit();
    assert_eq!(sync(&work, 0)["downloaded"], 1);
    assert_eq!(scanned(&work, "verdict"), json!([["safe"], ["dangerous"]]));
    let last_fetch = host.requests().pop().unwrap().body;
    assert_eq!(String::from_utf8_lossy(&last_fetch).matches("want ").count(), 1, "only the new file");

    repository.git(&["rm", "-q", "assets/large"]);
    repository.commit();
    work.write("github/o/r/top/SKILL.md", skill_md("top", "Sort."));
    repository.commit();
    sync(&work, 0);
    work.write("catalog.toml", work.read("catalog.toml").replace("subfolder = 'skills'", ""));
    assert_eq!(sync(&work, 0)["mirrored"], 3);
}

#[test]
fn a_pages_address_may_name_a_branch_with_a_slash() {
    let (work, repository) = start("");
    let first = repository.commit();
    repository.git(&["switch", "--quiet", "--create", "fix/new/one"]);
    work.skill("github/o/r/skills/c", "Sort.");
    repository.commit();
    let page = |rest: &str| format!("file://{}/o/r/{rest}", work.path("github").display());
    for (rest, skills) in [
        ("tree/fix/new/one", 3),
        ("tree/fix%2Fnew%2Fone/skills", 3),
        ("blob/fix/new/one/skills/c/SKILL.md", 1),
        ("tree/main/skills", 2),
        (&format!("tree/{first}/skills"), 2),
    ] {
        assert_eq!(work.json(&["scan", &page(rest)])["skills"], skills, "{rest}");
    }
    configure(&work, &format!("[[sources]]\nname = 'repo'\nurl = '{}'", page("tree/fix/new/one/skills")));
    assert_eq!(sync(&work, 0)["mirrored"], 3);
}

#[test]
fn a_deleted_repository_that_is_still_listed_fails_nothing() {
    let (work, repository) = start("");
    repository.commit();
    let answer = git_host(work.path("github"));
    let host = Server::start(move |request| match request.path.starts_with("/o/deleted") {
        true => Response::new(401, "").header("WWW-Authenticate", "Basic realm=\"GitHub\""),
        false => answer(request),
    });
    let directory = Site::start();
    directory.leaderboard(&[&["o/r", "o/deleted", "o/unknown"].map(|home| (home, "a", 1))]);
    let listed = super::fixtures::web_source("sh", "skills.sh", &directory.server);
    work.write("catalog.toml", format!("{listed}[sync]\ngithub_url = '{}'", host.url("")));
    let said = work.run(&["sync"]).exits(0).says("2 of its repositories are deleted");
    assert!(!said.stderr.contains("password"));
}
