//! Skills that compete for the same requests.

use serde_json::json;

use super::{SORTS, TRANSCRIBES, body, skill};
use crate::support::Workspace;

#[test]
fn a_rewrite_overlaps_and_copies_stand_in_as_their_canonical_skill() {
    let workspace = Workspace::new();
    skill(&workspace, "a/pdf-merge", "Merges several PDF files into one document.", &body("first", 20));
    skill(&workspace, "b/pdf-merge", "Merges several PDF files into one document.", &body("first", 20));
    skill(
        &workspace,
        "merge-pdfs",
        "Combines multiple PDF files into a single document.",
        &body("second", 10),
    );
    skill(&workspace, "transcribe", TRANSCRIBES, &body("third", 20));
    workspace.run(&["dedupe", "hub", "--fail-on", "overlap"]).exits(1);
    let overlaps = "SELECT skill_a, skill_b, body_similarity < 0.1, cosine BETWEEN 0.9 AND 0.99 FROM duplicates WHERE kind = 'overlap'";
    assert_eq!(workspace.query(overlaps), json!([["hub/a/pdf-merge", "hub/merge-pdfs", true, true]]));
    let members = workspace.query("SELECT skill_id FROM clusters WHERE level = 'overlap' ORDER BY 1");
    assert_eq!(members, json!([["hub/a/pdf-merge"], ["hub/merge-pdfs"]]));
    workspace.run(&["dedupe", "--overlap-threshold", "0.995", "--fail-on", "overlap"]).exits(0);
}

#[test]
fn mirror_skills_are_never_copies() {
    let workspace = Workspace::new();
    skill(&workspace, "csv-read", "Reads CSV. Not for writing (use csv-write).", &body("reading", 20));
    skill(&workspace, "csv-write", "Writes CSV. Not for reading (use csv-read).", &body("writing", 20));
    let outcome =
        workspace.run(&["dedupe", "hub", "--threshold", "0.8"]).exits(0).says("0 of 2 skills redundant");
    assert!(!outcome.stdout.contains("merge"), "{}", outcome.stdout);
    assert_eq!(workspace.query("SELECT kind FROM duplicates"), json!([["overlap"]]));
}

#[test]
fn what_the_model_cannot_read_is_counted_and_is_not_overlap() {
    let workspace = Workspace::new();
    let descriptions = [
        ("made", "Replace with description of the skill and when Claude should use it.", 10),
        ("stamped", "Imported from the old wiki, awaiting an owner.", 5),
        ("blank", "", 2),
        ("wide", "把表格按照指定的列排序", 1),
        ("wider", "查询明天的天气预报", 1),
    ];
    for (name, description, count) in descriptions {
        for at in 0..count {
            skill(&workspace, &format!("{name}-{at}"), description, &body(&format!("{name}{at}x"), 10));
        }
    }
    let summary = workspace.json(&["dedupe", "hub", "--threshold", "0.5"]);
    assert_eq!(summary["not_compared"], json!({ "empty": 2, "placeholder": 15, "not_english": 2 }));
    assert_eq!(summary["pairs"], json!({ "identical": 0, "copy": 0, "overlap": 0 }));
    workspace.run(&["dedupe"]).exits(0).says("Not checked for overlap: 19 descriptions");
}

#[test]
fn only_new_text_is_embedded_and_a_vector_ignores_its_company() {
    let workspace = Workspace::new();
    let counts = |args: &[&str]| {
        let summary = workspace.json(args);
        (summary["embedded"].as_u64().unwrap(), summary["reused"].as_u64().unwrap())
    };
    skill(&workspace, "sorter", SORTS, &body("first", 10));
    skill(&workspace, "orderer", "Puts a table's rows in order.", &body("second", 10));
    assert_eq!(counts(&["dedupe", "hub"]), (2, 0));
    assert_eq!(counts(&["dedupe", "--threshold", "0.3"]), (0, 2));
    let cosine = "SELECT cosine FROM duplicates WHERE (skill_a, skill_b) = ('hub/orderer', 'hub/sorter')";
    let alone = workspace.query(cosine);
    assert_eq!(alone.as_array().unwrap().len(), 1);

    skill(&workspace, "transcribe", &TRANSCRIBES.repeat(9), &body("third", 10));
    assert_eq!(counts(&["dedupe", "hub"]), (1, 2));
    assert_eq!(counts(&["dedupe", "hub", "--threshold", "0.3", "--store", "fresh", "--jobs", "1"]), (3, 0));
    assert_eq!(workspace.query_store("fresh", cosine), alone);
}

#[test]
fn a_cosine_is_the_same_whatever_is_embedded_beside_it() {
    let cosine_among = |others: usize| {
        let workspace = Workspace::new();
        skill(&workspace, "a/join", "Merges several PDF files into one document.", &body("first", 9));
        skill(&workspace, "b/join", "Merges several PDF files into a document.", &body("second", 9));
        for other in 0..others {
            let description = format!("Counts the {}rows of table {other}.", "long ".repeat(other % 6));
            skill(&workspace, &format!("{other}/count"), &description, &body(&format!("t{other}"), 9));
        }
        workspace.run(&["dedupe", "hub"]).exits(0);
        workspace.query("SELECT cosine FROM duplicates WHERE skill_a = 'hub/a/join'")[0][0].as_f64().unwrap()
    };
    assert_eq!(cosine_among(30), cosine_among(0));
}

#[test]
fn spanish_and_german_are_not_compared_but_terse_english_is() {
    let workspace = Workspace::new();
    let descriptions = [
        "Ordena las filas de una tabla.",
        "Combina varios archivos PDF en un solo documento y conserva los marcadores.",
        "Sortiert die Zeilen einer Tabelle nach Datum.",
        "Führt mehrere PDF-Dateien zu einem Dokument zusammen.",
        "mime detection implementation",
        "Capture API response test fixture.",
    ];
    for (at, description) in descriptions.into_iter().enumerate() {
        skill(&workspace, &format!("s{at}"), description, &body(&format!("t{at}"), 5));
    }
    let summary = workspace.json(&["dedupe", "hub"]);
    assert_eq!([&summary["not_compared"]["not_english"], &summary["embedded"]], [4, 2]);
}
