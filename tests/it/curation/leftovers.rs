//! Browsing or running a skill is no edit, and planted code is never intact.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::{each, library, library_json, read_json};
use crate::support::{Outcome, Workspace, python};

fn installed() -> Workspace {
    let w = Workspace::new();
    w.skill("src/demo", "Run `s.py`.").write("src/demo/s.py", "print(1)\n");
    library(&w, "install src/demo").exits(0);
    w
}

/// As Python does when the script is imported.
fn compile(w: &Workspace) {
    let mut compile = python();
    compile.args(["-I", "-m", "compileall", "--invalidation-mode", "timestamp"]).arg(w.path("lib/demo"));
    Outcome::of(&mut compile).exits(0);
    assert!(w.path("lib/demo/__pycache__").is_dir());
}

fn update(w: &Workspace) -> String {
    each(&library_json(w, "update")["skills"], "outcome").concat()
}

#[test]
fn leftovers_block_no_update_and_only_the_inert_pass_verify() {
    let w = installed();
    let leftovers = [
        (".DS_Store", 0),
        ("docs/Thumbs.db", 0),
        ("._s.py", 0),
        ("__pycache__/s.cpython-312.pyc", 1),
        ("node_modules/x/index.js", 1),
        (".pytest_cache/README.md", 1),
    ];
    for (number, (file, verified)) in leftovers.into_iter().enumerate() {
        w.write(&format!("lib/demo/{file}"), "planted, or just left");
        library(&w, "verify").exits(verified);
        assert_eq!(update(&w), "unchanged");
        w.write("src/demo/s.py", format!("print({number}, 0)\n"));
        assert_eq!(update(&w), "updated", "{file}");
        assert!(!w.path("lib/demo").join(file).exists());
    }
}

#[test]
fn a_file_that_only_hides_among_leftovers_is_an_edit() {
    for file in ["__pycache__/s.py", "s.pyc", ".DS_Store"] {
        let w = installed();
        let path = w.write(&format!("lib/demo/{file}"), "print(3)").path("lib/demo").join(file);
        fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
        library(&w, "verify").exits(1).says(file);
        library(w.write("src/demo/s.py", "print(2)\n"), "update").exits(1).says("edited here");
    }
}

#[test]
fn bytecode_with_a_true_header_is_unproven_until_it_is_cleared() {
    let w = installed();
    compile(&w);
    library(&w, "verify").exits(3).says("bytecode");
    library(&w, "update --overwrite").exits(0);
    library(&w, "verify").exits(0);
}

#[test]
fn a_skill_that_hermes_installed_is_treated_alike() {
    let w = installed();
    let mut lock = read_json(&w, "lib/.hub/lock.json");
    lock["installed"]["demo"].as_object_mut().unwrap().remove("file_digests");
    w.write("lib/.hub/lock.json", lock.to_string()).write("lib/demo/.DS_Store", "notes");
    library(&w, "verify").exits(0);
    compile(&w);
    library(&w, "verify").exits(3);
    assert_eq!(update(w.write("src/demo/s.py", "print(2)\n")), "updated");
}

#[test]
fn a_used_skill_keeps_its_stage_and_can_go_back_and_return() {
    let w = installed();
    assert_eq!(update(w.write("src/demo/s.py", "print(2)\n")), "updated");
    library(&w, "promote demo").exits(0);
    compile(&w);
    assert_eq!(each(&library_json(&w, "list")["skills"], "stage"), ["review"]);
    library(&w, "rollback demo").exits(0);
    assert_eq!(w.read("lib/demo/s.py"), "print(1)\n");

    compile(&w);
    for words in ["remove demo", "restore demo", "verify"] {
        library(&w, words).exits(0);
    }
}
