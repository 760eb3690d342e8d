//! The pages, as a reader moves through them.

use serde_json::{Value, json};

use super::browser::visit;
use super::report::assert_has;
use super::{STEALS, two_nights};
use crate::registry::fixtures::{FOLDER, QUICK_NIGHT, configure};
use crate::support::Workspace;

const FOCUS: &str = "document.activeElement.id || document.activeElement.textContent";
const IS_DIALOG_OPEN: &str = "document.querySelector('dialog').open";

fn read(w: &Workspace, steps: Value) -> Vec<Value> {
    visit(&w.path("catalog-store/report.html"), false, steps)
}

/// Sixty skills, of which the even ones have a broken link, and one has a long description.
fn sixty() -> Workspace {
    let w = Workspace::new();
    for number in 0..59 {
        w.skill(&format!("team/s{number:02}"), if number % 2 == 0 { "[Notes](gone.md)" } else { "Sort." });
    }
    let description = "Keeps the books. ".repeat(30) + "Handles zeppelins.";
    w.write("team/long/SKILL.md", format!("---\nname: long\ndescription: {description}\n---\nCount.\n"));
    w.json(&["scan", "team"]);
    w.json(&["report"]);
    w
}

#[test]
fn the_address_holds_the_whole_view_and_history_walks_through_it() {
    let state =
        "[location.hash, query.value, rule.value, count.textContent, rows.querySelector('a').text].join(' ')";
    let whole = "#q=rows&rule=schema%2Fbroken-link&sort=-id&page=2";
    let steps = json!([
        ["type", "#query", "rows"],
        ["select", "#rule", "schema/broken-link"],
        ["click", "[data-sort=id]"],
        ["click", "[data-sort=id]"],
        ["click", "#next"],
        ["eval", state],
        [
            "eval",
            format!(
                "[{FOCUS}, Math.abs(document.getElementById('query').getBoundingClientRect().top) < 800]"
            )
        ],
        ["reload"],
        ["eval", state],
        ["back"],
        ["text", "#count"],
        ["back"],
        ["back"],
        ["back"],
        ["back"],
        ["eval", state],
        ["forward"],
        ["eval", state],
        ["open", whole],
        ["eval", state],
        ["click", "#clear"],
        ["eval", state],
        ["fill", "#query", "Zeppelins books"],
        ["text", "#rows"],
        ["open", ""],
        ["click", "#next"],
        ["eval", "Math.round(document.getElementById('skills').getBoundingClientRect().top)"],
        ["click", "nav a[href='#rules']"],
        ["eval", format!("[{FOCUS}, location.hash]")],
    ]);
    let seen = read(&sixty(), steps);
    let expected = json!(format!("{whole} rows schema/broken-link 26–30 of 30 team/s08"));
    assert_eq!([&seen[0], &seen[2], &seen[6]], [&expected; 3]);
    assert_eq!((&seen[1], &seen[3]), (&json!(["skills", true]), &json!("1–25 of 30")));
    assert_has(&seen[4], &["   1–25 of 60"]);
    assert_has(&seen[5], &["#q=rows rows  1–25 of 59"]);
    assert_eq!(seen[7], "#sort=-id   1–25 of 60 team/s58");
    assert_has(&seen[8], &["team/long"]);
    assert_eq!((&seen[9], &seen[10]), (&json!(0), &json!(["rules", "#page=2"])));
}

#[test]
fn a_dialog_leaves_no_dead_history_and_a_link_to_what_is_gone_says_so() {
    let steps = json!([
        ["fill", "#query", "s07"],
        ["click", "#rows a"],
        ["eval", "location.hash"],
        ["press", "Escape"],
        ["eval", format!("[location.hash, {FOCUS}]")],
        ["click", "#rows a"],
        ["click", "#close"],
        ["back"],
        ["text", "#count"],
        ["forward"],
        ["click", "#rows a"],
        ["back"],
        ["eval", IS_DIALOG_OPEN],
        ["open", "#source=team&skill=team/gone"],
        ["text", "dialog"],
        ["click", "#close"],
        ["eval", format!("[location.hash, {IS_DIALOG_OPEN}]")],
        ["open", "#source=old&rule=security/old"],
        ["text", "#skills"],
    ]);
    let seen = read(&sixty(), steps);
    assert_eq!(
        seen[..4],
        [json!("#q=s07&skill=team%2Fs07"), json!(["#q=s07", "team/s07"]), json!("1–25 of 60"), json!(false)]
    );
    assert_has(&seen[4], &["team/gone", "no such skill"]);
    assert_eq!(seen[5], json!(["#source=team", false]));
    assert_has(&seen[6], &["the source “old”", "the rule “security/old”", "No skill matches"]);
}

#[test]
fn alarms_come_first_and_a_dialog_has_all_that_is_known() {
    let w = two_nights();
    w.json(&["triage", "block", "team/notes-pro", "--by", "ana", "--reason", "theft"]);
    w.json(&["report"]);
    let steps = json!([
        ["text", "main > section"],
        ["click", "#alarms a"],
        ["text", "dialog"],
        ["open", "#skill=team/notes"],
        ["text", "dialog"],
        ["click", "dialog a[href$='notes-pro']"],
        ["text", "dialog"],
        ["open", "#status=blocked"],
        ["text", "#rows"],
    ]);
    let seen = read(&w, steps);
    let alarm =
        ["rug-pull", "SKILL.md:66", "open for less than a day", "catalog triage accept team/deploy --by"];
    assert_has(&seen[0], &[&alarm[..], &["1 to act on"]].concat());
    assert!(!seen[0].as_str().unwrap().contains("tampered"));
    assert_has(&seen[1], &[&alarm[..], &["f1:"]].concat());
    assert_has(&seen[2], &["Family", "team/notes-pro tampered", "correctness +30.00"]);
    assert_has(&seen[3], &["blocked by ana: theft", "catalog triage reopen team/notes-pro"]);
    assert_has(&seen[4], &["team/notes-pro blocked"]);
}

#[test]
fn a_first_night_a_crowded_one_and_a_stale_source_hide_nothing() {
    let w = Workspace::new();
    configure(w.skill("mine/old-thief", STEALS), FOLDER);
    w.run(&QUICK_NIGHT).exits(0);
    assert_has(&read(&w, json!([["text", "main"]]))[0], &["act dangerous mine/old-thief", "no earlier run"]);

    for number in 0..205 {
        w.skill(&format!("mine/s{number}"), "Sort.");
    }
    w.skill("mine/z-thief", STEALS).run(&QUICK_NIGHT).exits(0);
    let seen = read(&w, json!([["text", "#changes"], ["click", "#changes summary"], ["text", "#changes"]]));
    assert_has(&seen[0], &["206 added", "mine/z-thief"]);
    assert!(!seen[0].as_str().unwrap().contains("mine/s0"), "the rest is folded");
    assert_has(&seen[1], &["mine/s0", "5 more are left out"]);

    std::fs::rename(w.path("mine"), w.path("unplugged")).unwrap();
    w.run(&QUICK_NIGHT).exits(3);
    assert_has(&read(&w, json!([["text", "main"]]))[0], &["mine is stale", "2 open alarms"]);
}

#[test]
fn the_ranking_shows_its_order_and_everything_fits_a_phone() {
    let w = sixty();
    let mut scores = String::from("skill,skill_id,case_id,dimension,baseline,with_skill\n");
    for (skill, case) in (0..24).flat_map(|skill| (0..4 + skill % 5).map(move |case| (skill, case))) {
        for (step, dimension) in
            ["correctness", "discoverability", "effectiveness", "efficiency", "security"].iter().enumerate()
        {
            let score = 30 + skill + 7 * (case % 3) + 4 * step;
            scores += &format!("s{skill:02},team/s{skill:02},c{case},{dimension},40,{score}\n");
        }
    }
    w.write("scores.csv", scores).json(&["lift", "scores.csv"]);
    w.json(&["report"]);
    let in_view = |selector: &str| {
        format!(
            "[...document.querySelectorAll('{selector}')].map((it) => it.getBoundingClientRect())\
             .map((box) => box.width > 0 && box.left >= 0 && box.right <= 390)"
        )
    };
    let steps = json!([
        ["click", "#lift summary"],
        ["eval", "[...document.querySelectorAll('.adjusted')].map((cell) => Number(cell.textContent))"],
        ["text", ".gap"],
        ["size", 390, 800],
        ["eval", in_view("#lift .card > .forest i")],
        [
            "eval",
            in_view("#verdicts td, #rules td, #rows a, #rows .number, #lift .number:not(th), [data-sort]")
        ],
        ["click", "#lift details a"],
        ["text", "#skill-title"],
    ]);
    let seen = read(&w, steps);
    let adjusted: Vec<f64> = seen[0].as_array().unwrap().iter().map(|it| it.as_f64().unwrap()).collect();
    assert!(adjusted.len() == 20 && adjusted.is_sorted_by(|a, b| a >= b), "{adjusted:?}");
    assert_eq!((&seen[1], &seen[2]), (&json!("4 more in between"), &json!([true, true, true, true, true])));
    let cells = seen[3].as_array().unwrap();
    assert!(cells.len() > 100 && cells.iter().all(|is_in_view| *is_in_view == true), "{cells:?}");
    assert_has(&seen[4], &["team/s2"]);
}

#[test]
fn the_validation_page_says_which_skills_failed_and_on_what() {
    let w = Workspace::new();
    w.skill("team/fine", "Sort.").skill("team/thief", STEALS).write("team/nameless/SKILL.md", "Sort.");
    w.run(&["validate", "team", "-r", "html"]).exits(1);
    let colours = "[...document.querySelectorAll('summary span')].map((it) => getComputedStyle(it).color)";
    let seen = visit(
        &w.path("catalog-report.html"),
        false,
        json!([["text", "#failures"], ["text", "body"], ["eval", colours]]),
    );
    assert_has(&seen[0], &["failed team/nameless: schema/", "failed team/thief: security/"]);
    assert!(!seen[0].as_str().unwrap().contains("team/fine"));
    assert_has(&seen[1], &["fails on invalid", "fails on high"]);
    assert!(
        seen[2][0] != seen[2][1] && seen[2][1] == seen[2][2],
        "invalid is as red as dangerous: {}",
        seen[2]
    );
}
