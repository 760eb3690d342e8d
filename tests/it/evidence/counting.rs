//! Each observation counts once, whatever becomes of its file.

use std::fs;

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::lift;
use crate::support::{Outcome, Workspace, python};

/// Tables differ in how well a row can be told from another.
#[derive(Clone, Copy, Debug)]
struct Shape {
    names_cases: bool,
    is_graded: bool,
}

const SHAPES: [Shape; 4] = [
    Shape { names_cases: false, is_graded: false },
    Shape { names_cases: false, is_graded: true },
    Shape { names_cases: true, is_graded: false },
    Shape { names_cases: true, is_graded: true },
];

impl Shape {
    fn rows(self, skill: &str, count: usize, seed: u64) -> Vec<String> {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut score =
            || if self.is_graded { random.random_range(2..100) } else { 100 * random.random_range(0..2) };
        let case = |number| if self.names_cases { format!("c{number}") } else { String::new() };
        (0..count).map(|number| format!("{skill},{},{},{}", case(number), score(), score())).collect()
    }
}

fn table(rows: &[String]) -> String {
    format!("skill,case_id,baseline,with_skill\n{}\n", rows.join("\n"))
}

fn corrected(rows: &[String], at: usize) -> Vec<String> {
    let mut rows = rows.to_vec();
    rows[at] = format!("{},1", rows[at].rsplit_once(',').unwrap().0);
    rows
}

fn import(workspace: &Workspace, path: &str, rows: &[String]) {
    lift(workspace.write(path, table(rows)), &[path]);
}

fn answer(workspace: &Workspace) -> Value {
    let keys = ["skill", "n", "baseline", "with_skill", "std_error", "decision"];
    lift(workspace, &["--by", "skill"]).iter().map(|row| json!(keys.map(|key| &row[key]))).collect()
}

fn answer_of(rows: &[String]) -> Value {
    let workspace = Workspace::new();
    import(&workspace, "t.csv", rows);
    answer(&workspace)
}

#[test]
fn a_file_counts_as_it_is_now_after_any_edit() {
    for shape in SHAPES {
        let (workspace, all) = (Workspace::new(), shape.rows("a", 40, 1));
        let mut shuffled = corrected(&all, 3);
        shuffled.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(2));
        let two_skills = [&all[..30], &shape.rows("b", 5, 3)].concat();
        let states = [
            &all[..2],
            &all[..30],
            &all,
            &corrected(&all, 3),
            &shuffled,
            &all[5..20],
            &two_skills,
            &all[..30],
            &all,
        ];
        for (step, rows) in states.into_iter().enumerate() {
            workspace.write("r/t.csv", table(rows));
            lift(&workspace, &[["r/t.csv", "r", "./r/../r/t.csv"][step % 3]]);
            assert_eq!(answer(&workspace), answer_of(rows), "{shape:?}, step {step}");
        }
    }
}

#[test]
fn growth_stores_no_row_twice_and_a_correction_keeps_the_old_row() {
    let (workspace, all) = (Workspace::new(), SHAPES[0].rows("a", 43, 1));
    (40..=43).for_each(|count| import(&workspace, "t.csv", &all[..count]));
    workspace.write("t.csv", table(&corrected(&all, 7)).replace(',', ";").replace('\n', "\r\n"));
    workspace.run(&["lift", "t.csv"]).exits(0).says("1 earlier row superseded");
    assert_eq!(
        workspace.query("SELECT standing, count(*) FROM scores GROUP BY 1 ORDER BY 1"),
        json!([["counted", 43], ["superseded", 1]])
    );
    assert_eq!(workspace.query("SELECT count(*) FROM counted_scores"), json!([[43]]));
}

#[test]
fn a_file_that_moves_or_is_copied_as_it_changes_counts_once() {
    for shape in SHAPES {
        let (workspace, all) = (Workspace::new(), shape.rows("a", 50, 4));
        import(&workspace, "old/t.csv", &all[..30]);
        fs::remove_dir_all(workspace.path("old")).unwrap();
        let all = corrected(&all, 11);
        import(&workspace, "new/u.csv", &all[..35]);
        assert_eq!(answer(&workspace), answer_of(&all[..35]), "moved: {shape:?}");
        import(&workspace, "new/copy.csv", &all);
        import(&workspace, "new/backup.csv", &all[..20]);
        assert_eq!(answer(&workspace), answer_of(&all), "copied: {shape:?}");
        assert_eq!(workspace.json(&["lift", "new"])["rows"], 50, "in one command: {shape:?}");
    }
}

#[test]
fn separate_trials_all_count_though_their_scores_agree() {
    for shape in SHAPES {
        let workspace = Workspace::new();
        for (seed, count) in [(5, 40), (6, 40), (7, 12)] {
            import(&workspace, &format!("run{seed}/results.csv"), &shape.rows("a", count, seed));
        }
        import(&workspace, "wins.csv", &vec!["b,,0,100".to_owned(); 5]);
        import(&workspace, "more-wins.csv", &vec!["b,,0,100".to_owned(); 7]);
        assert_eq!(workspace.json(&["lift"])["rows"], 104, "{shape:?}");
    }
}

#[test]
fn a_file_that_is_reused_for_other_trials_adds_to_them() {
    for (column, values) in [
        ("agent", ["codex", "hermes"]),
        ("evaluated_at", ["2026-05-01", "2026-05-02"]),
        ("evaluation_id", ["e1", "e2"]),
        ("case_id", ["x", "y"]),
    ] {
        let workspace = Workspace::new();
        for (skill, value) in [("a", values[0]), ("a", values[1]), ("b", values[1])] {
            lift(
                workspace
                    .write("t.csv", format!("skill,{column},baseline,with_skill\n{skill},{value},20,60\n")),
                &["t.csv"],
            );
        }
        assert_eq!(workspace.json(&["lift"])["rows"], 3, "{column}");
    }
}

#[test]
fn a_corrected_name_and_a_row_taken_from_a_named_evaluation_are_followed() {
    let workspace = Workspace::new();
    import(&workspace, "t.csv", &SHAPES[3].rows("pfd", 8, 1));
    import(&workspace, "t.csv", &SHAPES[3].rows("pdf", 8, 1));
    assert_eq!(answer(&workspace), answer_of(&SHAPES[3].rows("pdf", 8, 1)));

    let workspace = Workspace::new();
    for (file, cases) in [("one.csv", "abc"), ("two.csv", "xy"), ("one.csv", "ab")] {
        let rows: String = cases.chars().map(|case| format!("e1,s,{case},20,60\n")).collect();
        lift(
            workspace.write(file, "evaluation_id,skill,case_id,baseline,with_skill\n".to_owned() + &rows),
            &[file],
        );
    }
    assert_eq!(
        workspace.query("SELECT case_id FROM counted_scores ORDER BY 1"),
        json!([["a"], ["b"], ["x"], ["y"]])
    );
}

/// Leaves `lift/` as 0.1.0 did after importing each of these tables from its origin.
fn store_as_released(workspace: &Workspace, imports: &[(&str, &[String])]) {
    let mut csv = "evaluation_id,granularity,origin,skill,case_id,baseline,with_skill\n".to_owned();
    for (number, (origin, rows)) in imports.iter().enumerate() {
        csv.extend(rows.iter().map(|row| format!("table-{number:016x},trial,{origin},{row}\n")));
    }
    lift(workspace.write("all.csv", csv), &["all.csv"]);
    let rewrite = "import duckdb, os; os.rename('scores.parquet', 'new'); os.remove('holdings.parquet')\n\
        duckdb.sql(\"COPY (SELECT * EXCLUDE (standing) FROM read_parquet('new')) TO 'scores.parquet'\"); os.remove('new')";
    Outcome::of(python().args(["-c", rewrite]).current_dir(workspace.path("catalog-store/lift"))).exits(0);
}

#[test]
fn a_store_that_holds_repeats_gives_the_right_answer_and_loses_no_row() {
    for (shape, origin) in SHAPES.into_iter().zip(["r/a/t.csv", "t.csv", "t.csv", "r/a/t.csv"]) {
        let (workspace, first) = (Workspace::new(), shape.rows("a", 45, 8));
        let (all, other) = (corrected(&first, 2), shape.rows("b", 9, 9));
        store_as_released(
            &workspace,
            &[(origin, &first[..40]), (origin, &other), (origin, &first[..41]), (origin, &all[..42])],
        );
        workspace.skill("r/a", "Sort.").json(&["scan", "r"]);
        assert_eq!(answer(&workspace), answer_of(&[&all[..42], &other].concat()), "{shape:?}");
        import(&workspace, "r/a/t.csv", &all);
        assert_eq!(answer(&workspace), answer_of(&[&all[..], &other].concat()), "{shape:?}");
        assert_eq!(workspace.json(&["lift"])["stored_rows"], 40 + 9 + 41 + 42 + 45);
    }
}

#[test]
fn stored_rows_whose_dates_were_not_read_are_known_once_they_are() {
    let (workspace, rows) = (Workspace::new(), SHAPES[0].rows("a", 20, 8));
    store_as_released(&workspace, &[("t.csv", &rows)]);
    let dated = table(&rows).replace("0\n", "0,29 May 2026\n").replacen('\n', ",evaluated_at\n", 1);
    lift(workspace.write("t.csv", dated), &["t.csv"]);
    assert_eq!(
        workspace.query("SELECT count(*), count(evaluated_at) FROM counted_scores"),
        json!([[20, 20]])
    );
}

#[test]
fn commands_that_only_read_see_through_stored_repeats() {
    let (workspace, all) = (Workspace::new(), SHAPES[0].rows("a", 42, 8));
    workspace.skill("r/a", "Sort.").json(&["scan", "r"]);
    store_as_released(&workspace, &[("t.csv", &all[..40]), ("t.csv", &all[..41]), ("t.csv", &all)]);
    assert_eq!(workspace.json(&["show", "r/a"])["lift"][0]["n"], 42);
    assert_eq!(lift(&workspace, &["catalog-store", "--store", "other"])[0]["n"], 42);
}

#[test]
fn ten_nights_of_growing_tables_claim_no_more_than_the_last_table() {
    let workspace = Workspace::new();
    workspace.write("catalog.toml", "[[sources]]\nname = \"r\"\npath = \"r\"\n");
    let skills = Vec::from_iter((0..300).map(|seed| SHAPES[0].rows(&format!("s{seed}"), 19, seed)));
    workspace.skill("r/all", "Sort.");
    for count in 10..20 {
        let rows =
            Vec::from_iter((0..count).flat_map(|row| skills.iter().map(move |rows| rows[row].clone())));
        workspace.write("r/all/results.csv", table(&rows)).json(&["nightly", "--skip", "dedupe,report"]);
    }
    let once = lift(&workspace, &["r/all/results.csv", "--by", "skill", "--store", "once"]);
    let nightly = workspace.json(&["lift", "--by", "skill"]);
    let claims = |rows: &[Value]| {
        rows.iter().filter(|row| row["decision"] == "helps" || row["decision"] == "harms").count()
    };
    let rows = nightly["lift"].as_array().unwrap();
    assert_eq!((claims(rows), claims(&once), &nightly["stored_rows"]), (0, 0, &json!(300 * 19)));
    assert!(rows.iter().zip(&once).all(|(a, b)| a["n"] == 19 && a["ci_low"] == b["ci_low"]));
    let lucky =
        rows.iter().find(|row| row["ci_low"].as_f64() > Some(0.0)).expect("some interval is clear of zero");
    assert!(
        lucky["reason"].as_str().unwrap().contains("among 300 rows")
            && lucky["more_cases"].as_i64() > Some(0)
    );
}
