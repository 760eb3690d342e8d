use super::{library, library_json};
use crate::history::{PIPES, prose};
use crate::support::Workspace;

fn stage(w: &Workspace) -> serde_json::Value {
    library_json(w, "list")["skills"][0]["stage"].clone()
}

fn write_scores(w: &Workspace, digest: &str, gain: i32) {
    let rows: String = (0..30)
        .map(|case| format!("demo,{digest},c{case},correctness,50,{}\n", 45 + gain + case % 3 * 5))
        .collect();
    w.write("scores.csv", format!("skill,skill_digest,case_id,dimension,baseline,with_skill\n{rows}"));
}

#[test]
fn each_stage_needs_its_evidence_and_an_edit_loses_it() {
    let w = Workspace::new();
    w.skill("lib/demo", &prose("demo"));
    let digest = library_json(&w, "promote demo")["digest"].as_str().unwrap().to_owned();
    assert_eq!(stage(&w), "review");
    library(&w, "promote demo").exits(3).says("no scores carry this version's digest");
    write_scores(&w, &digest, 0);
    library(&w, "promote demo --scores scores.csv").exits(1);
    write_scores(&w, &digest, 30);
    w.json(&["lift", "scores.csv"]);
    library(&w, "promote demo").exits(0).says("from review to verified");
    assert_eq!(stage(&w), "verified");

    w.write("lib/demo/notes.md", "An edit.");
    assert_eq!(stage(&w), "experimental");
    library(&w, "promote demo --to verified").exits(3);
}

#[test]
fn a_finding_or_a_copy_stops_a_promotion() {
    let w = Workspace::new();
    w.skill("lib/a", &prose("same")).skill("lib/b", &prose("same")).skill("lib/risky", PIPES);
    library(&w, "promote a").exits(1).says("a copy of b");
    library(&w, "promote risky").exits(1).says("security/");
    assert_eq!(stage(&w), "experimental");
}
