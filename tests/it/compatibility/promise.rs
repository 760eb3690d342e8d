//! A list of promises under `tests/data/promised`, one a line. Recording never removes one.

use std::collections::BTreeSet;

use super::{HOW_TO_RECORD, is_recording};
use crate::support::project_file;

pub type Lines = BTreeSet<String>;

/// Fails unless `today` is just what the file `name` promises.
#[track_caller]
pub fn hold(name: &str, today: &Lines) {
    let file = format!("tests/data/promised/{name}.txt");
    let text = std::fs::read_to_string(project_file(&file)).unwrap();
    let mut promised: Lines = text.lines().map(str::to_owned).collect();
    if is_recording() {
        promised.extend(today.iter().cloned());
        let text: String = promised.iter().flat_map(|line| [line, "\n"]).collect();
        std::fs::write(project_file(&file), text).unwrap();
    }
    if let Some(breach) = breach(&promised, today) {
        panic!("{file}: {breach}");
    }
}

fn breach(promised: &Lines, today: &Lines) -> Option<String> {
    // A field that was only ever seen as null is promised without a type, and may gain one.
    let is_kept = |line: &&String| today.iter().any(|now| now.starts_with(&format!("{line}: ")));
    let indented = |line: &String| format!("\n  {line}");
    let gone: String = promised.difference(today).filter(|line| !is_kept(line)).map(indented).collect();
    let new: String = today.difference(promised).map(indented).collect();
    if !gone.is_empty() {
        return Some(format!(
            "these are gone or changed. If users gain by that, delete their lines and put the upgrade \
             step in CHANGELOG.md. Otherwise restore them:{gone}"
        ));
    }
    (!new.is_empty()).then(|| format!("these are new. To promise them, run `{HOW_TO_RECORD}`:{new}"))
}

#[test]
fn a_loss_and_an_addition_are_told_apart() {
    let lines = |text: &str| text.split(',').map(str::to_owned).collect();
    let between = |promised, today| breach(&lines(promised), &lines(today));
    assert_eq!(between("a: string,b", "b,a: string"), None);
    assert!(between("a: string", "a: integer").unwrap().ends_with("restore them:\n  a: string"));
    assert!(between("a", "a: string").unwrap().starts_with("these are new"));
    assert!(between("a", "a,b").unwrap().ends_with(&format!("`{HOW_TO_RECORD}`:\n  b")));
}
