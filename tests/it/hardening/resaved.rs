//! The same settings and scores, saved or styled another way, give the same result.

use serde_json::json;

use crate::support::Workspace;

const REPORT: &str = "# Report

- Skill: `sorter`
- Dataset: 4 tasks

## Results

| Dimension | Num | `codex` |
|---|---|---|
| Correctness | 8 | 95% (+45%) |
| Overall | 8 | 95% (+45%) |
";

/// As Notepad and PowerShell save it.
fn windows_forms(text: &str) -> [Vec<u8>; 2] {
    let marked = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
    [marked.encode_utf16().flat_map(u16::to_le_bytes).collect(), marked.into_bytes()]
}

#[test]
fn settings_saved_on_windows_still_apply() {
    let settings = "format = \"json\"\n[policy]\nblocked_patterns = ['''\ncafé only''']\n";
    for form in windows_forms(settings) {
        let work = Workspace::new();
        work.skill("demo", "For the café only.").write("catalog.toml", form);
        let reply = work.run(&["validate", "demo"]).exits(1).json();
        let findings = reply["skills"][0]["findings"].as_array().unwrap();
        assert!(findings.iter().any(|found| found["line"] == 6 && found["severity"] == "high"), "{reply}");
    }
}

#[test]
fn every_form_of_one_score_gives_the_same_row() {
    let row = r#"{"skill": "sorter", "agent": "codex", "dimension": "correctness", "n_cases": 4, "baseline": 50, "with_skill": 95}"#;
    let table = "Skill;Agent;Dimension;N cases;Baseline;With skill\nsorter;Codex;Correctness;4;50,0;95 %\n";
    let styled = REPORT.replace("- Skill:", "* **Skill:**").replace("- Dataset", "+ __Dataset__");
    let repeated = format!("{REPORT}\n{}\n~~~\n{}~~~\n", REPORT, REPORT.replace("95", "60"));
    let texts = [
        ("a.csv", table.to_owned()),
        ("a.json", format!("[\n{row}\n]\n")),
        ("a.jsonl", format!("{row}\n")),
        ("a.md", styled.replace("Overall", "_Overall_").replace("Correctness", "`Correctness`")),
        ("a.md", repeated),
    ];
    let work = Workspace::new();
    for (name, text) in texts {
        for form in windows_forms(&text) {
            let mut reply = work.write(name, form).json(&["lift", name, "--by", "skill,agent"]);
            let [row] = &reply["lift"].take().as_array().cloned().unwrap()[..] else { panic!("{text}") };
            let read = ["skill", "agent", "dimension", "n", "baseline", "with_skill"].map(|key| &row[key]);
            assert_eq!(json!(read), json!(["sorter", "codex", "correctness", 1, 50.0, 95.0]), "{text}");
        }
    }
}

#[test]
fn a_score_that_cannot_be_placed_or_believed_is_refused() {
    let faults = [
        ("a.md", REPORT.replace("| Overall | 8 | 95", "| Correctness | 8 | 90"), "a.md:11: an earlier row"),
        ("a.md", REPORT.replace("`codex`", ""), "a.md:10: a score's column names no agent"),
        ("a.md", REPORT.replace("Correctness", ""), "a.md:10: the row names no dimension"),
        ("a.jsonl", r#"{"skill": "a", "baseline": Infinity, "with_skill": 5}"#.into(), "is not a score"),
    ];
    for (name, text, cause) in faults {
        Workspace::new().write(name, text).run(&["lift", name]).exits(2).says(cause);
    }
}
