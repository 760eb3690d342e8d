//! The statistics, through the command line.

use serde_json::json;

use super::{assert_near, lift, pass_fail_table};
use crate::support::{Outcome, Workspace, python};

/// Differences: a 10, 20, 30, 40; b 0, 10; c 50; d -10, 0, 10.
const UNEQUAL: &str = "skill,component,agent,case_id,baseline,with_skill
a,x,one,1,40,50\na,x,one,2,40,60\na,x,two,1,40,70\na,x,two,2,40,80
b,x,one,1,50,50\nb,x,two,1,50,60
c,y,one,1,20,70
d,z,one,1,60,50\nd,z,one,2,60,60\nd,z,two,3,60,70
";

fn with_table(table: &str) -> Workspace {
    let workspace = Workspace::new();
    workspace.write("scores.csv", table);
    workspace
}

#[test]
fn cr2_and_cr1_follow_their_formulas() {
    let workspace = with_table(UNEQUAL);
    // The mean is 16; the clusters' residuals sum to 36, -22, 34, -48, with shares .4, .2, .1, .3.
    let cr2 = &lift(&workspace, &["scores.csv"])[0];
    assert_eq!((&cr2["n"], &cr2["n_clusters"], &cr2["method"]), (&json!(10), &json!(4), &json!("cr2")));
    assert_near(&cr2["lift"], 16.0);
    let spread: f64 = 1296.0 / 0.6 + 484.0 / 0.8 + 1156.0 / 0.9 + 2304.0 / 0.7;
    assert_near(&cr2["std_error"], spread.sqrt() / 10.0);
    assert_near(&cr2["degrees_of_freedom"], 2.3894);

    let cr1 = &lift(&workspace, &["--method", "cr1", "--confidence", "0.9"])[0];
    let std_error = (4.0 / 3.0 * 5240.0_f64).sqrt() / 10.0;
    assert_near(&cr1["ci_high"], 16.0 + 2.35336 * std_error);
    assert_eq!(lift(&workspace, &["--method", "cr1", "--confidence", "90"])[0], *cr1);
}

#[test]
fn clusters_and_groups_are_as_asked() {
    let workspace = with_table(UNEQUAL);
    assert_eq!(lift(&workspace, &["scores.csv", "--cluster", "component"])[0]["n_clusters"], 3);
    // A case is one cluster, however many agents tried it.
    assert_eq!(lift(&workspace, &["--cluster", "case"])[0]["n_clusters"], 7);

    let by_agent = lift(&workspace, &["--by", "agent"]);
    assert_eq!((&by_agent[1]["agent"], &by_agent[1]["skill"]), (&json!("two"), &json!(null)));
    assert_near(&by_agent[1]["lift"], 22.5);

    let by_skill = lift(&workspace, &["--by", "skill"]);
    assert!(by_skill.iter().all(|row| row["cluster_by"] == "case"));
    assert_eq!(
        (&by_skill[0]["ci_low"], &by_skill[0]["decision"]),
        (&json!(null), &json!("too_little_evidence"))
    );
    assert_eq!(by_skill[0]["reason"], "too few clusters: 2 cases, and an interval needs 3");
    assert_eq!(workspace.query("SELECT skill, rank FROM lift WHERE rank = 4"), json!([["d", 4]]));
}

#[test]
fn the_bootstrap_repeats_for_a_seed_whatever_the_threads_or_row_order() {
    let mut rows: Vec<String> =
        (0..60).map(|i| format!("s{},{},{}\n", i % 23, i * 7 % 50, i * 13 % 97)).collect();
    let interval = |rows: &[String], args: &[&str]| {
        let workspace = with_table(&("skill,baseline,with_skill\n".to_owned() + &rows.concat()));
        let row = lift(&workspace, &[&["scores.csv", "--method", "bootstrap"], args].concat()).remove(0);
        assert_eq!(row["method"], "bootstrap");
        [row["ci_low"].clone(), row["ci_high"].clone()]
    };
    let first = interval(&rows, &["--jobs", "1"]);
    rows.reverse();
    assert_eq!(interval(&rows, &["--jobs", "4"]), first);
    assert_ne!(interval(&rows, &["--seed", "1"]), first);
}

#[test]
fn attempts_average_first_and_a_missing_trial_is_not_a_zero() {
    let workspace = with_table(
        "skill,case_id,attempt,baseline,with_skill,baseline_tokens,with_skill_tokens,baseline_seconds,with_skill_seconds
         a,easy,1,0,100,100,150,2,1\na,easy,2,100,100,100,250,2,1\na,easy,3,0,,100,5,2,0\na,easy,4,0,100,,,,
         a,hard,1,100,0,100,120,4,4.5
         a,broken,1,,100,,,,\na,broken,2,,100,,,,",
    );
    let reply = workspace.json(&["lift", "scores.csv"]);
    assert_eq!((&reply["unpaired_rows"], &reply["import"]["incomplete_rows"]), (&json!(2), &json!(3)));
    let row = &reply["lift"][0];
    assert_eq!((&row["n"], &row["baseline"], &row["with_skill"]), (&json!(2), &json!(62.5), &json!(50.0)));
    assert_eq!((&row["worst_regression"], &row["worst_case_id"]), (&json!(-100.0), &json!("hard")));
    assert_eq!((&row["tokens_change"], &row["seconds_change"]), (&json!(60.0), &json!(-0.25)));
    assert_eq!((&row["pass_k"], &row["baseline_pass_at_k"]), (&json!(4), &json!(100.0)));
    // Two of `easy`'s four attempts hold its one pass half of the time.
    assert_eq!(lift(&workspace, &["--pass-k", "2"])[0]["baseline_pass_at_k"], 75.0);
    workspace.run(&["lift"]).exits(0).says("2 unpaired rows left out").says("-100 on hard");
}

#[test]
fn each_skill_gets_a_decision_and_the_cases_that_would_settle_it() {
    let skills =
        [("good", 14, 1, 5), ("bad", 0, 12, 8), ("flat", 4, 4, 12), ("thin", 2, 0, 2), ("sweep", 6, 0, 0)];
    let workspace = with_table(
        &skills.map(|(name, wins, losses, ties)| pass_fail_table(name, wins, losses, ties)).concat(),
    );
    lift(&workspace, &["scores.csv", "--by", "skill"]);
    assert_eq!(
        workspace.query("SELECT skill, decision, method, more_cases > 0, ci_high - ci_low > 40 FROM lift"),
        json!([
            ["bad", "harms", "adjusted_wald", false, true],
            ["flat", "no_clear_effect", "adjusted_wald", true, true],
            ["good", "helps", "adjusted_wald", false, true],
            ["sweep", "helps", "adjusted_wald", false, true],
            ["thin", "too_little_evidence", "adjusted_wald", true, true],
        ])
    );
}

#[test]
fn plots_hold_hostile_names_as_text() {
    let workspace = with_table(&pass_fail_table("<script>&\u{1b}[2J", 9, 0, 1));
    let shown =
        workspace.run(&["lift", "scores.csv", "--by", "skill", "--plot", "plot.svg"]).exits(0).says("─●─");
    assert!(!shown.stdout.contains('\u{1b}'));
    let parse = "import sys, xml.dom.minidom as dom; svg = dom.parse(sys.argv[1]); \
        print(len(svg.getElementsByTagName('circle')), [t.firstChild.data for t in svg.getElementsByTagName('text')])";
    let drawn = Outcome::of(python().args(["-c", parse]).arg(workspace.path("plot.svg"))).exits(0);
    assert!(drawn.says("<script>&").says("+90.00").stdout.starts_with("1 "));
}

#[test]
fn settings_come_from_the_file_unless_a_flag_is_given() {
    let workspace = with_table(UNEQUAL);
    workspace.write("catalog.toml", "[lift]\nmethod = \"cr1\"\nconfidence = 0.8\n");
    let row = &lift(&workspace, &["scores.csv", "--confidence", "0.99"])[0];
    assert_eq!((&row["method"], &row["confidence_level"]), (&json!("cr1"), &json!(0.99)));
    for [flag, value] in [["--confidence", "1"], ["--confidence", "NaN"], ["--by", "day"], ["--pass-k", "0"]]
    {
        workspace.run(&["lift", flag, value]).exits(2);
    }
}
