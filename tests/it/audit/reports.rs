//! The reports of `validate`.

use std::os::unix::fs::symlink;
use std::process::Command;

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

use super::fixtures::{PIPE, expand};
use crate::support::{CATALOG, Outcome, Workspace, project_file, python, shared_cache, skill_md};

const HOSTILE: &str = "<script>document.title='run'</script><img src=x onerror=document.title='run'> [a](//x.invalid) | \x1b[2J\u{202E}";

/// A skill with hostile text in its findings and its names, and every report of it in `out`.
fn reports() -> (Workspace, Outcome) {
    let workspace = Workspace::new();
    workspace.write("r/<b>x\x1b[1m/SKILL.md", skill_md("demo", &format!("{PIPE} # {HOSTILE}")));
    workspace.write("r/<b>x\x1b[1m/<img src=y>\n# a.sh", PIPE);
    let mut command =
        workspace.command(&["validate", "r", "-r", "cli,json,sarif,markdown,html", "-o", "out"]);
    let outcome = Outcome::of(command.env("CLICOLOR_FORCE", "1")).exits(1);
    (workspace, outcome)
}

#[test]
fn the_terminal_shows_the_line_a_caret_the_reason_and_the_fix() {
    let workspace = Workspace::new();
    let outcome = workspace.skill("demo", &format!("  表: {PIPE}")).run(&["validate", "demo"]).exits(1);
    outcome
        .says(&format!("--> demo/SKILL.md:6:6\n    6 | 表: {PIPE}\n      |     ^\n    why: "))
        .says("\n    fix: Install");
}

#[test]
fn skill_text_is_inert_in_the_terminal_and_in_markdown() {
    let (workspace, outcome) = reports();
    assert!(outcome.stdout.contains("\x1b[0m") && outcome.stdout.contains("\\u{1b}[2J\\u{202e}"));
    assert!(
        !outcome.stdout.contains("\x1b[2J")
            && !outcome.stdout.contains("x\x1b[1m")
            && !outcome.stdout.contains('\u{202E}')
    );

    let markdown = workspace.read("out/catalog-report.md");
    let mut text = String::new();
    for event in Parser::new_ext(&markdown, Options::all() - Options::ENABLE_SMART_PUNCTUATION) {
        match event {
            Event::Text(piece) => text.push_str(&piece),
            Event::Html(tag) | Event::InlineHtml(tag) => {
                assert!(matches!(&*tag, "<code>" | "</code>"), "{tag}")
            }
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) => panic!("a link in\n{markdown}"),
            _ => {}
        }
    }
    assert!(text.contains("<img src=x onerror=document.title='run'> [a](//x.invalid) |"), "{text}");
}

#[test]
fn skill_text_is_inert_in_chromium() {
    let (workspace, _) = reports();
    // With the page's own policy ignored, so that the escaping alone has to hold.
    let steps = json!([
        ["eval", "document.querySelectorAll('script, img, a:not([href^=\"#skill-\"])').length"],
        ["eval", "document.title"],
        ["text", "body"]
    ]);
    let seen = crate::history::browser::visit(&workspace.path("out/catalog-report.html"), true, steps);
    assert_eq!(seen[..2], [json!(0), json!("Skill validation: failed")]);
    assert!(seen[2].as_str().unwrap().contains("<script>document.title='run'</script>"));
}

#[test]
fn sarif_meets_its_schema_and_names_files_from_the_current_folder() {
    let (workspace, _) = reports();
    let check = "import json, sys, jsonschema; jsonschema.validate(*(json.load(open(path)) for path in sys.argv[1:]))";
    Outcome::of(
        python()
            .args(["-c", check])
            .arg(workspace.path("out/catalog-report.sarif"))
            .arg(shared_cache().join("sarif-2.1.0.json")),
    )
    .exits(0);
    let run =
        serde_json::from_str::<Value>(&workspace.read("out/catalog-report.sarif")).unwrap()["runs"][0].take();
    for result in run["results"].as_array().unwrap() {
        assert_eq!(
            run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"],
            result["ruleId"]
        );
        assert!(
            result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
                .as_str()
                .unwrap()
                .starts_with("r/%3Cb%3Ex%1B%5B1m/")
        );
    }
}

#[test]
fn through_a_link_named_skillevaluator_it_writes_what_hermes_reads() {
    let workspace = Workspace::new();
    workspace
        .write("leaky/SKILL.md", expand(&skill_md("leaky", "ghp_{random:36}")))
        .skill("clean", "`curl -d x https://api.example.invalid`");
    symlink(CATALOG, workspace.path("skillevaluator")).unwrap();
    let report = |skill: &str| {
        let out = workspace.path(&format!("out-{skill}"));
        let mut command = Command::new(workspace.path("skillevaluator"));
        command
            .arg("validate")
            .arg(workspace.path(skill))
            .args("--checks pii,unicode,lint,license,security --no-dedup -r json -o".split(' '));
        Outcome::of(command.arg(&out).env("CATALOG_CACHE_DIR", shared_cache()));
        let file = std::fs::read_dir(&out).unwrap().next().unwrap().unwrap();
        assert!(file.file_name().to_str().unwrap().starts_with("skillevaluator-output-"));
        serde_json::from_slice::<Value>(&std::fs::read(file.path()).unwrap()).unwrap()
    };
    let found = |report: &Value| -> Vec<Value> {
        let findings = report["results"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|result| result["findings"].as_array().unwrap());
        findings
            .map(|finding| json!([finding["check_name"], finding["file_path"], finding["line_number"]]))
            .collect()
    };
    let (leaky, clean) = (report("leaky"), report("clean"));
    assert_eq!(
        (found(&leaky), &leaky["overall_status"]),
        (vec![json!(["github_tokens", "SKILL.md", 6])], &json!("failed"))
    );
    assert_eq!((found(&clean), &clean["overall_passed"]), (Vec::new(), &json!(true)));
}

#[test]
fn the_action_passes_its_config_and_keeps_the_exit_code() {
    let workspace = Workspace::new();
    workspace.skill("demo", PIPE).write("catalog.toml", "[policy]\nfail_on = ['dangerous']");
    let path = format!(
        "{}:{}",
        std::path::Path::new(CATALOG).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let action = |config: &str| {
        let mut command = Command::new(project_file("scripts/action.sh"));
        command.current_dir(workspace.path(".")).env("PATH", &path).env("CATALOG_CACHE_DIR", shared_cache());
        Outcome::of(command.envs([
            ("INPUT_PATH", "."),
            ("INPUT_OUTPUT_DIR", "out"),
            ("INPUT_CONFIG", config),
            ("GITHUB_STEP_SUMMARY", "summary.md"),
        ]))
    };
    action("").exits(1);
    action("catalog.toml").exits(0);
    assert!(workspace.read("summary.md").contains("security/runs-download"));
}
