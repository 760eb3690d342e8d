use serde_json::{Value, json};

use super::browser::{unpacked, visit};
use super::{STEALS, prose, two_nights};
use crate::support::Workspace;

#[track_caller]
pub fn assert_has(text: &Value, parts: &[&str]) {
    for part in parts {
        assert!(text.as_str().unwrap().contains(part), "no {part:?} in {text}");
    }
}

#[test]
fn the_page_shows_every_section_and_leads_to_findings() {
    let w = two_nights();
    assert_eq!(w.json(&["report"])["report"], "catalog-store/report.html");
    let background = "getComputedStyle(document.body).backgroundColor";
    let seen = visit(
        &w.path("catalog-store/report.html"),
        false,
        json!([
            ["text", "main"],
            ["text", ".tile.dangerous"],
            ["text", "#rules"],
            ["text", "#duplicates"],
            ["eval", "document.querySelector('#lift .forest').textContent"],
            ["fill", "#query", "NOTES pro"],
            ["text", "#count"],
            ["click", "#rows a"],
            ["wait", "dialog[open]"],
            ["text", "dialog"],
            ["click", "dialog button"],
            ["click", ".tile.safe"],
            ["wait", "#rows .pill.safe"],
            ["text", "#rows"],
            ["eval", background],
            ["scheme", "dark"],
            ["eval", background],
            ["size", 390, 800],
            ["eval", "document.documentElement.scrollWidth"],
        ]),
    );
    assert_has(&seen[0], &["1 rug pull", "team/deploy", "SKILL.md:66", "1 added", "1 removed", "team/old"]);
    assert_has(&seen[1], &["2", "+2"]);
    assert_has(&seen[2], &["security/"]);
    assert_has(&seen[3], &["Tampered copies: 1", "team/notes-pro"]);
    assert_has(&seen[4], &["correctness", "+30"]);
    assert_eq!(seen[5], "1–1 of 1");
    assert_has(&seen[6], &["team/notes-pro", "critical", "SKILL.md:66", "in.example.invalid"]);
    assert!(!seen[7].as_str().unwrap().contains("team/deploy"));
    assert_ne!(seen[8], seen[9]);
    assert_eq!(seen[10], 390, "no sideways scrolling on a phone");
}

#[test]
fn hostile_text_stays_text() {
    const MARKUP: &str = "</script><!--<script>\"'><img src=x onerror=alert(1)><svg onload=alert(2)>";
    let folder = "team/\"><img src=x onerror=alert(3)>&a=%41#\u{202e}";
    let front = |version: &str| {
        format!(
            "---\nname: |\n  {MARKUP}\ndescription: |\n  {MARKUP}\nversion: |\n  {version}{MARKUP}\n---\n"
        )
    };
    let w = Workspace::new();
    w.write(&format!("{folder}/SKILL.md"), front("1") + &prose("hostile"))
        .skill("team/plain", &prose("hostile"));
    w.json(&["scan", "team"]);
    let secret = ["ghp", "Zq8Xv2Lm9Rt4Wk7Np3Hs6Jd1Fg5Bc0YaUeIo"].join("_");
    w.write(
        &format!("{folder}/SKILL.md"),
        format!("{}{}{STEALS} {MARKUP}\ntoken = {secret}\n", front("2"), prose("hostile")),
    );
    w.write(&format!("{folder}/<b onmouseover=alert(4)>.md"), format!("{STEALS} \x1b[2J"));
    w.write(
        "scores.csv",
        "skill,dimension,baseline,with_skill\n<img src=x onerror=alert(5)>,<script>alert(6)</script>,1,2\n",
    );
    for command in [
        &["scan", "team"][..],
        &["dedupe", "--threshold", "0.8"],
        &["lift", "scores.csv"],
        &["report", "-o", "out/page.html"],
    ] {
        w.json(command);
    }
    let page = w.read("out/page.html");
    let page = unpacked(&page) + &page;
    assert!(!page.contains(&secret) && !page.contains(['\u{202e}', '\x1b']));
    let seen = visit(
        &w.path("out/page.html"),
        true,
        json!([
            ["text", "#rows"],
            ["click", "#alarms article a"],
            ["wait", "dialog[open]"],
            ["text", "dialog"],
            ["eval", "document.querySelectorAll('img, [onload], [onmouseover], script:not([type])').length"],
        ]),
    );
    assert_has(&seen[0], &[MARKUP, "alert(3)>&a=%41#\\u{202e}"]);
    assert_has(&seen[1], &[MARKUP, "<b onmouseover=alert(4)>.md:1"]);
    assert!(!seen[1].as_str().unwrap().contains(&secret));
    assert_eq!(seen[2], 1, "only the page's own script");
}

#[test]
fn a_large_registry_is_paged_and_each_skill_gets_its_own_findings() {
    let w = Workspace::new();
    for number in 0..1100 {
        w.skill(&format!("team/s{number:04}"), &format!("See [the notes](missing-{number}.md)."));
    }
    w.json(&["scan", "team"]);
    w.json(&["report"]);
    let steps = json!([
        ["text", "main"],
        ["click", "#next"],
        ["text", "#count"],
        ["fill", "#query", "s1042"],
        ["click", "#rows a"],
        ["wait", "dialog[open]"],
        ["text", "dialog"],
    ]);
    let seen = visit(&w.path("catalog-store/report.html"), false, steps);
    assert_has(&seen[0], &["no earlier run", "Not looked for yet", "No evaluation results"]);
    assert_eq!(seen[1], "26–50 of 1,100");
    assert_has(&seen[2], &["missing-1042.md"]);
}

#[test]
fn no_store_is_a_usage_error() {
    Workspace::new().run(&["report"]).exits(2).says("no store here");
}

#[test]
fn a_page_can_be_written_to_a_pipe_which_stays_one() {
    let w = Workspace::new();
    w.skill("team/demo", "Sort.").json(&["scan", "team"]);
    let pipe = w.path("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let reader = std::thread::spawn(move || std::fs::read_to_string(pipe).unwrap());
    w.json(&["report", "--out", "pipe"]);
    assert!(!w.path("pipe").is_file());
    assert!(reader.join().unwrap().contains("1 skill from 1 source"));
}
