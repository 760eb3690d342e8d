//! A file from a later format is refused, whatever its shape, and is left as it was.

use std::fs;

use super::released::releases;
use super::tour::{EVAL_RUN, EVOLVE};

const NEWER: &str = r#"{"format_version": 99, "version": 99, "format": "catalog-scores",
    "scores": [], "latest": {}, "installed": [], "findings": {}}"#;

#[test]
fn every_kept_file_is_refused_in_a_newer_format() {
    let cases = [
        ("store/store.json", "show team/notes"),
        ("store/store.json", "scan team"),
        ("store/store.json", "library promote backup"),
        ("store/store.json", "mcp"),
        ("store/nightly.json", "nightly --skip sync,dedupe"),
        ("accepted.json", "validate team --baseline accepted.json"),
        ("library/.hub/lock.json", "library verify"),
        ("library/.hub/catalog/pending.json", "library verify"),
        ("library/.hub/catalog/history", "library history backup"),
        ("trials/run.json", EVAL_RUN),
        ("trials/trials", EVAL_RUN),
        ("trials/scores.json", "lift trials/scores.json"),
        ("evolving/state.json", EVOLVE),
    ];
    for (place, command) in cases {
        let tour = releases().remove(0);
        let path = tour.w.path(place);
        let files: Vec<_> = match fs::read_dir(&path) {
            Ok(entries) => entries.map(|entry| entry.unwrap().path()).collect(),
            Err(_) => vec![path],
        };
        assert!(files[0].exists(), "{place}");
        files.iter().for_each(|file| fs::write(file, NEWER).unwrap());
        let error = tour.run(command).exits(2).json()["error"].to_string().to_lowercase();
        let folder = place.split('/').next().unwrap();
        assert!([folder, "format", "upgrade"].iter().all(|word| error.contains(word)), "{place}: {error}");
        assert!(files.iter().all(|file| fs::read_to_string(file).unwrap() == NEWER), "{place}");
    }
}
