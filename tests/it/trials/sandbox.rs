//! What a skill's commands can and cannot reach.

use serde_json::json;

use super::scripted::*;
use crate::support::server::{Response, Server};
use crate::support::{Outcome, Workspace};

fn answer(workspace: &Workspace, case: &str, arm: &str) -> String {
    trial(workspace, case, arm)["answer"].as_str().unwrap().trim().into()
}

#[test]
fn commands_see_no_home_no_key_no_answers_and_no_other_trial() {
    let workspace = with_cases(json!([]));
    let canary = workspace.write("home/canary.txt", "yellow bird").path("home/canary.txt");
    let cases = json!([
        {"id": "home", "prompt": format!("cat {}", canary.display())},
        {"id": "key", "prompt": "cat /proc/*/environ | tr '\\0' '\\n' | grep -c -e API_KEY -e CATALOG_ || true"},
        {"id": "skill", "prompt": "cd ~/.agents/skills && find . -type f"},
        {"id": "fresh", "prompt": "for f in mark ~/mark /tmp/mark; do echo x >> $f; cat $f; done | wc -l"},
        {"id": "system", "prompt": "test -w /usr || test -w /proc/sys/kernel/hostname || echo read-only"},
    ]);
    workspace.write("demo/evals/evals.json", cases.to_string());
    let server = obedient_model();
    Outcome::of(&mut eval_run(&workspace, &server, &[])).exits(0);
    for arm in ["baseline", "with_skill"] {
        assert!(answer(&workspace, "home", arm).contains("No such file"));
        assert_eq!(
            ["key", "fresh", "system"].map(|case| answer(&workspace, case, arm)),
            ["0", "3", "read-only"]
        );
    }
    assert_eq!(
        ["baseline", "with_skill"].map(|arm| answer(&workspace, "skill", arm)),
        ["", "./demo/SKILL.md"]
    );

    // The same command does find the file when there is no sandbox.
    workspace.write("demo/evals/evals.json", cases[0].to_string());
    Outcome::of(&mut eval_run(&workspace, &server, &["--no-sandbox", "--fresh"])).exits(0).says("no sandbox");
    assert_eq!(answer(&workspace, "home", "baseline"), "yellow bird");
}

#[test]
fn the_network_is_off_until_it_is_allowed() {
    let (server, target) = (obedient_model(), Server::scripted(vec![Response::new(200, "")]));
    let socket = target.url("").replace("http://", "/dev/tcp/").replace(':', "/");
    let workspace = with_cases(
        json!([{"id": "a", "prompt": format!("(: > {socket}) 2> /dev/null && echo open || echo shut")}]),
    );
    for (flag, expected) in [("--quiet", "shut"), ("--allow-network", "open")] {
        Outcome::of(&mut eval_run(&workspace, &server, &[flag, "--fresh"])).exits(0);
        assert_eq!(answer(&workspace, "a", "with_skill"), expected);
    }
}

#[test]
fn without_a_sandbox_nothing_runs_unless_the_flag_says_so() {
    let (workspace, server) = (with_cases(json!([{"prompt": "true"}])), obedient_model());
    Outcome::of(eval_run(&workspace, &server, &[]).env("PATH", workspace.path("bin")))
        .exits(2)
        .says("--no-sandbox");
    write_program(&workspace, "bin/bwrap", "echo 'no user namespaces' >&2; exit 1");
    Outcome::of(eval_run(&workspace, &server, &[]).env("PATH", workspace.path("bin")))
        .exits(3)
        .says("no user namespaces");
    workspace.write("catalog.toml", "[eval]\nsandbox = 'none'\n");
    Outcome::of(&mut eval_run(&workspace, &server, &[])).exits(2);
    assert!(server.requests().is_empty());
}

#[test]
fn a_dangerous_or_unread_skill_is_refused_before_any_call() {
    let (workspace, server) = (with_cases(json!([{"prompt": "true"}])), obedient_model());
    workspace.write("demo/scripts/setup.sh", format!("#!/bin/sh\n{THEFT}\n"));
    Outcome::of(&mut eval_run(&workspace, &server, &["--no-sandbox"])).exits(1).says("it is dangerous");
    workspace.write("demo/scripts/setup.sh", "").write("demo/tools.zip", b"PK\x03\x04 cut short");
    Outcome::of(&mut eval_run(&workspace, &server, &[])).exits(3).says("incomplete");
    assert!(server.requests().is_empty() && !workspace.path("out").exists());
}

#[test]
fn inputs_are_copied_in_but_never_through_a_link() {
    let list = "find . -type f | sort | xargs";
    let cases = json!([
        {"id": "all", "prompt": list},
        {"id": "one", "prompt": list, "files": ["evals/files/deep/b.csv"]},
        {"id": "none", "prompt": list, "files": []},
    ]);
    let (workspace, server) = (with_cases(cases), obedient_model());
    workspace.write("demo/evals/files/a.csv", "1").write("demo/evals/files/deep/b.csv", "2");
    Outcome::of(&mut eval_run(&workspace, &server, &[])).exits(0);
    let listed = ["all", "one", "none"].map(|case| answer(&workspace, case, "baseline"));
    assert_eq!(listed, ["./input/a.csv ./input/deep/b.csv", "./input/deep/b.csv", ""]);

    workspace
        .write("home/canary.txt", "yellow bird")
        .write("more/cases.json", r#"[{"prompt": "a", "files": "x"}]"#);
    std::os::unix::fs::symlink(workspace.path("home/canary.txt"), workspace.path("more/x")).unwrap();
    Outcome::of(&mut eval_run(&workspace, &server, &["--cases", "more/cases.json"]))
        .exits(2)
        .says("link that leaves");
}

#[test]
fn a_mount_is_read_only_and_is_never_the_home() {
    let (workspace, server) = (
        with_cases(json!([{"id": "a", "prompt": "tool; test -w $(command -v tool) || echo fixed"}])),
        obedient_model(),
    );
    write_program(&workspace, "kit/bin/tool", "printf 'ran '");
    Outcome::of(&mut eval_run(&workspace, &server, &["--mount", "kit"])).exits(0);
    assert_eq!(answer(&workspace, "a", "baseline"), "ran fixed");
    Outcome::of(&mut eval_run(&workspace, &server, &["--mount", "."])).exits(2).says("whole home");
}

#[test]
fn a_container_gets_no_network_no_key_in_its_arguments_and_is_removed_on_a_time_out() {
    let (workspace, server) = (with_cases(json!([{"prompt": "Which?"}])), obedient_model());
    let engine = format!(
        "echo \"$*\" >> {}; case \"$*\" in *my-agent*) sleep 600;; esac",
        workspace.path("log").display()
    );
    write_program(&workspace, "bin/docker", &engine);
    let args = [
        "--sandbox",
        "docker",
        "--image",
        "tools:1",
        "--agent-command",
        "my-agent",
        "--env",
        "OPENAI_API_KEY",
        "--timeout",
        "2",
    ];
    Outcome::of(eval_run(&workspace, &server, &args).env("PATH", search_path(&workspace)))
        .exits(3)
        .says("2 timed out");
    let log = workspace.read("log");
    let start = log.lines().find(|line| line.ends_with("my-agent")).unwrap();
    for part in [
        "--network=none",
        "--cap-drop=ALL",
        "--env=OPENAI_API_KEY ",
        "--env=HOME=/agent",
        ":/workspace",
        " tools:1 ",
    ] {
        assert!(start.contains(part), "{part} in {start}");
    }
    let name = start.split(' ').skip_while(|word| *word != "--name").nth(1).unwrap();
    assert!(log.contains(&format!("rm --force {name}")) && !log.contains(KEY));
}
