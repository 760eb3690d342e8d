//! Plain tables, in every way that they are saved.

use serde_json::{Value, json};

use super::lift;
use crate::support::{Outcome, Workspace, python};

const CLEAN: &str = "skill,case_id,baseline,with_skill,baseline_tokens,with_skill_tokens
café,1,12.5,80,1200,1500
café,2,50,75.5,900,2100
café,3,0,100,1000,1000
café,4,40,,1000,
";

fn figures(name: &str, content: impl AsRef<[u8]>, flags: &[&str]) -> Vec<Value> {
    lift(Workspace::new().write(name, content), &[&[name, "--by", "skill"], flags].concat())
}

fn refused(content: impl AsRef<[u8]>) -> Outcome {
    Workspace::new().write("t.csv", content).run(&["lift", "t.csv"]).exits(2)
}

#[test]
fn a_table_gives_the_same_figures_however_a_spreadsheet_saves_it() {
    let expected = figures("t.csv", CLEAN, &[]);
    assert_eq!((&expected[0]["lift"], &expected[0]["tokens_change"]), (&json!(64.333333333), &json!(500.0)));
    let european = "\u{FEFF}Results, May;;;;;\r\n;;;;;\r\nSkill;Case ID;BASELINE (%);With Skill;Baseline Tokens;withSkillTokens;\r\n\
        café;1;12,5 %;80%;1.200;1 500;\r\n café ;2;\"50%\";75,5%;900;2.100;\r\n;;;;;;\r\n\
        café;3;0%;100%;1.000;1.000;\r\ncafé;4;40%;#N/A;1.000;;\r\nTotal;;25,6%;85,2%;;;\r\nExported in May;;;;;;\r\n";
    let utf16: Vec<u8> =
        format!("\u{FEFF}{}", CLEAN.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows_1252: Vec<u8> = CLEAN.chars().map(|c| c as u8).collect();
    let others = [
        format!("sep=|\n{}", CLEAN.replace(',', "|")),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace("1200", "\"1,200\""),
    ];
    for saved in [european.into(), utf16, windows_1252].into_iter().chain(others.map(String::into_bytes)) {
        assert_eq!(figures("export.txt", &saved, &[]), expected, "{}", String::from_utf8_lossy(&saved));
    }
}

#[test]
fn every_form_of_one_table_is_one_evaluation() {
    let workspace = Workspace::new();
    workspace.write("forms/wide.csv", CLEAN).write(
        "forms/long.csv",
        "skill,case,arm,score,tokens\ncafé,1,without skill,12.5,1200\ncafé,2,Baseline,50,900\ncafé,3,baseline,0,1000\n\
         café,4,baseline,40,1000\ncafé,3,with-skill,100,1000\ncafé,2,with_skill,75.5,2100\ncafé,1,with,80,1500\n",
    );
    let convert = "import duckdb; rows = \"SELECT * REPLACE (baseline::FLOAT AS baseline, with_skill::DECIMAL(5,1) AS with_skill, \
        case_id::UTINYINT AS case_id) FROM 'wide.csv'\"\n\
        for to in [\"'t.parquet'\", \"'t.jsonl' (FORMAT json)\", \"'t.json' (ARRAY true)\"]: duckdb.sql(f'COPY ({rows}) TO {to}')";
    Outcome::of(python().args(["-c", convert]).current_dir(workspace.path("forms"))).exits(0);
    let expected = figures("t.csv", CLEAN, &[]);
    for name in ["long.csv", "t.parquet", "t.jsonl", "t.json"] {
        assert_eq!(lift(&workspace, &[&format!("forms/{name}"), "--by", "skill"]), expected, "{name}");
    }
    let all = workspace.json(&["lift", "forms"]);
    assert_eq!((&all["import"]["sources"], &all["import"]["duplicate_rows"]), (&json!(5), &json!(16)));
    assert_eq!(all["stored_rows"], 4);
}

#[test]
fn parquet_is_read_in_each_usual_compression() {
    let workspace = Workspace::new();
    workspace.write("t.csv", CLEAN);
    let expected = figures("t.csv", CLEAN, &[]);
    for codec in ["gzip", "lz4", "zstd"] {
        let convert = format!(
            "import duckdb; duckdb.sql(\"COPY (FROM 't.csv') TO '{codec}.parquet' (COMPRESSION {codec})\")"
        );
        Outcome::of(python().args(["-c", &convert]).current_dir(workspace.path("."))).exits(0);
        assert_eq!(lift(&workspace, &[&format!("{codec}.parquet"), "--by", "skill"]), expected, "{codec}");
    }
}

fn dates_read(written: &[&str]) -> Vec<Value> {
    let rows: String =
        written.iter().enumerate().map(|(case, date)| format!("a;{case:02};10;20;{date}\n")).collect();
    let workspace = Workspace::new();
    lift(
        workspace.write("t.csv", "skill;case_id;baseline;with_skill;evaluated_at\n".to_owned() + &rows),
        &["t.csv"],
    );
    let read = workspace.query(
        "SELECT strftime(evaluated_at AT TIME ZONE 'UTC', '%Y-%m-%d %H:%M') FROM scores ORDER BY case_id",
    );
    read.as_array().unwrap().iter().map(|row| row[0].clone()).collect()
}

#[test]
fn a_date_is_read_however_it_is_written_if_it_can_mean_only_one_day() {
    let days = [
        "5/29/2026",
        "29/05/2026",
        "5/29/26",
        "29-05-2026",
        "29.5.26",
        "29-May-26",
        "May 29, 2026",
        "Friday, 29th May 2026",
        "2026-5-29",
        "2026年5月29日",
        "20260529",
        "46171",
    ];
    assert_eq!(dates_read(&days), vec![json!("2026-05-29 00:00"); days.len()]);
    let times = [
        "5/29/2026 6:00:00 PM",
        "29.05.2026 18:00",
        "2026/05/29 20:00 +02:00",
        "2026-05-29 18:00:00 UTC",
        "46171,75",
    ];
    assert_eq!(dates_read(&times), vec![json!("2026-05-29 18:00"); times.len()]);
    assert_eq!(dates_read(&["04/05/2026", "31/02/2026", "May 2026", "7", "soon"]), vec![json!(null); 5]);
}

#[test]
fn one_date_in_a_column_settles_the_order_of_the_rest() {
    assert_eq!(dates_read(&["26/05/29"])[0], json!(null));
    assert_eq!(dates_read(&["04/05/2026", "29/05/2026"])[0], "2026-05-04 00:00");
    assert_eq!(dates_read(&["04/05/2026", "05/29/2026"])[0], "2026-04-05 00:00");
    assert_eq!(dates_read(&["04/05/2026", "05/29/2026", "29/05/2026"])[0], json!(null));
}

#[test]
fn the_scale_is_never_guessed() {
    let fractions = "skill,baseline,with_skill\na,0.25,0.57\nb,0,1\n";
    for doubtful in [fractions, "skill,baseline,with_skill\na,0,1\n", "skill,baseline,with_skill\na,0.4,80\n"]
    {
        refused(doubtful).says("--scale 1 or --scale 100");
    }
    assert_eq!(figures("t.csv", fractions, &["--scale", "1"])[0]["with_skill"], 57.0);
    assert_eq!(figures("t.csv", fractions, &["--scale", "100"])[0]["with_skill"], 0.57);
    assert_eq!(figures("t.csv", "skill,baseline,with_skill\na,0.5%,1%\n", &[])[0]["lift"], 0.5);
    assert_eq!(figures("t.csv", "skill,baseline,with_skill\na,fail,TRUE\n", &[])[0]["lift"], 100.0);

    let workspace = Workspace::new();
    workspace.write("mixed.csv", "skill,baseline,with_skill\na,0.25,0.5\nb,40,80\n");
    workspace.run(&["lift", "mixed.csv"]).exits(0).says("`a` look like fractions");
    workspace
        .run(&["lift", "mixed.csv", "--scale", "1"])
        .exits(2)
        .says("mixed.csv:3: `baseline`: 40 is outside 0 to 1");
    workspace
        .write("stars.csv", "skill,baseline,with_skill\na,2,5\n")
        .run(&["lift", "stars.csv"])
        .says("no score is above 10");
}

#[test]
fn each_bad_row_is_named_with_its_line() {
    let table = "Title\n\nskill,baseline,with_skill,note\na,10,20,\"two\nlines\"\n\n\nb,ten,20,\nc,10,120,\n,10,20,\nd,10\ne,1,5,2,5\n";
    refused(table)
        .says("t.csv:8: `baseline`: `ten` is not a score")
        .says("t.csv:9: `with_skill`: 120 is outside 0 to 100")
        .says("t.csv:10: `skill` is empty")
        .says("t.csv:11: the row has 2 cells")
        .says("t.csv:12: the row has 5 cells");
    refused("skill,baseline,with_skill,note\na,10,20,\"open\nb,10,20,\n").says("t.csv:2: a quote is opened");
    refused("# scores\n{\"skill\":\"a\",\"baseline\":10,\"with_skill\":20}").says("t.csv:1: not valid JSON");
    refused("skill,arm,score\na,maybe,10\n").says("t.csv:2: `arm`");
    let lines = "{\"skill\":\"a\",\"baseline\":10,\"with_skill\":20}\n\n{\"skill\":\"a\",\n{\"skill\":\"a\",\"baseline\":[1]}\n";
    refused(lines).says("t.csv:3: not valid JSON").says("t.csv:4: `baseline`");
    refused("[\n{\"skill\":\"a\",\"baseline\":10,\"with_skill\":20},\n{\"skill\":\"a\",\n\"baseline\":-5}]")
        .says("t.csv:3: ");
}

#[test]
fn what_is_not_a_table_of_scores_is_refused_with_the_cause() {
    refused("").says("t.csv: the file is empty");
    refused("skill,baseline,after\na,10,20\n").says("no `with_skill` column");
    refused("skill,baseline,with_skill,Baseline\na,10,20,30\n").says("two columns are named `baseline`");
    refused("skill,baseline,with_skill\n").says("no scores could be read");
    refused("PK\x03\x04rest").says("save the sheet as CSV");
    refused("PAR1 cut short").says("t.csv: ");
    refused("[".repeat(100_000)).says("t.csv:1: not valid JSON");
    refused("Just some words.").says("not a form of scores");
    Workspace::new().run(&["lift", "/dev/zero"]).exits(2).says("not a regular file");
}
