use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use super::{each, library, library_json, tree};
use crate::history::{PIPES, STEALS};
use crate::support::{Workspace, skill_md};

#[test]
fn two_archived_skills_of_one_name_both_survive_and_each_restores() {
    let w = Workspace::new();
    w.skill("lib/.archive/demo", "First.").skill("lib/tools/demo", "Second.");
    library(&w, "remove demo").exits(0);
    assert_eq!(each(&library_json(&w, "list --archived")["archived"], "name"), ["demo", "demo"]);
    library(&w, "restore demo").exits(0);
    assert_eq!(w.read("lib/tools/demo/SKILL.md"), skill_md("demo", "Second."));
    library(&w, "remove demo").exits(0);
    library(&w, "restore demo --from demo").exits(0);
    assert_eq!(w.read("lib/demo/SKILL.md"), skill_md("demo", "First."));
}

#[test]
fn restoring_onto_a_name_in_use_is_refused() {
    let w = Workspace::new();
    library(w.skill("lib/demo", "First."), "remove demo").exits(0);
    for place in ["lib/other/demo", "lib/demo"] {
        w.skill(place, "Second.");
        let before = tree(&w.path("lib"));
        library(&w, "restore demo").exits(2).says("in use again");
        assert_eq!(tree(&w.path("lib")), before);
    }
}

#[test]
fn every_version_comes_back_byte_for_byte() {
    let w = Workspace::new();
    w.write("src/demo/SKILL.md", format!("\u{feff}{}", skill_md("demo", "One.").replace('\n', "\r\n")));
    w.write("src/demo/run.sh", "#!/bin/sh\necho hi\n")
        .write(&format!("src/demo/{}/é.txt", "long".repeat(40)), b"\xff\xfd");
    fs::set_permissions(w.path("src/demo/run.sh"), Permissions::from_mode(0o755)).unwrap();
    symlink("./run.sh", w.path("src/demo/start")).unwrap();
    library(&w, "install src/demo --force").exits(0);
    let mut versions = vec![tree(&w.path("lib/demo"))];

    fs::create_dir(w.path("lib/demo/empty")).unwrap();
    w.write("lib/demo/private.md", "Mine.");
    fs::set_permissions(w.path("lib/demo/private.md"), Permissions::from_mode(0o400)).unwrap();
    versions.push(tree(&w.path("lib/demo")));
    library(w.skill("src/demo", "Two."), "update --overwrite --force").exits(0);
    versions.push(tree(&w.path("lib/demo")));

    assert_eq!(each(&library_json(&w, "history demo")["versions"], "action"), ["install", "found", "update"]);
    for version in [1, 3, 2] {
        library(&w, &format!("rollback demo {version}")).exits(0);
        assert_eq!(tree(&w.path("lib/demo")), versions[version - 1], "version {version}");
        library(&w, "verify").exits(if version == 2 { 1 } else { 0 });
    }
    library(&w, "rollback demo 99").exits(2).says("no version 99");
}

#[test]
fn a_damaged_version_is_refused_and_the_skill_is_untouched() {
    let w = Workspace::new();
    library(w.skill("src/demo", "One."), "install src/demo").exits(0);
    for saved in fs::read_dir(w.path("lib/.hub/catalog/versions")).unwrap() {
        fs::write(saved.unwrap().path(), "damaged").unwrap();
    }
    library(w.skill("lib/demo", "Edited."), "rollback demo").exits(3).says("damaged");
    assert_eq!(w.read("lib/demo/SKILL.md"), skill_md("demo", "Edited."));
}

#[test]
fn a_pin_protects_and_an_installed_skill_keeps_its_lock_entry_through_the_archive() {
    let w = Workspace::new();
    library(w.skill("src/demo", "One."), "install src/demo").exits(0);
    library(&w, "pin demo").exits(0);
    library(&w, "remove demo").exits(2).says("pinned");
    library(&w, "unpin demo").exits(0);
    library(&w, "remove demo").exits(0);
    library(&w, "verify").exits(0).says("0 of 0");
    library(&w, "restore demo").exits(0);
    library(&w, "verify").exits(0).says("1 of 1");
}

#[test]
fn removing_a_linked_skill_moves_only_the_link() {
    let w = Workspace::new();
    w.skill("shared/demo", "One.").skill("shared/group/inner", "Two.").skill("lib/other", "Other.");
    symlink("../shared/demo", w.path("lib/alias")).unwrap();
    symlink("../shared/group", w.path("lib/group")).unwrap();
    let before = tree(&w.path("shared"));
    library(&w, "remove demo").exits(0);
    library(&w, "remove inner").exits(2).says("outside the library");
    assert_eq!(tree(&w.path("shared")), before);
    library(&w, "restore demo").exits(0);
    assert_eq!(fs::read_link(w.path("lib/alias")).unwrap().to_str(), Some("../shared/demo"));
}

#[test]
fn a_version_that_comes_back_passes_the_guard_of_install() {
    let cut_zip = &b"PK\x03\x04\x14\0\0\0\x08\0 cut short"[..];
    for (file, bytes, codes) in
        [("a.md", STEALS.as_bytes(), [1, 1]), ("a.md", PIPES.as_bytes(), [1, 0]), ("a.zip", cut_zip, [3, 3])]
    {
        for (leave, words) in [("update --overwrite", "rollback demo"), ("remove demo", "restore demo")] {
            let w = Workspace::new();
            library(w.skill("src/demo", "One."), "install src/demo").exits(0);
            let path = format!("lib/demo/{file}");
            library(w.write(&path, bytes), leave).exits(0);
            let archive = tree(&w.path("lib/.archive"));
            library(&w, words).exits(codes[0]).says(file);
            assert!(!w.path(&path).exists() && tree(&w.path("lib/.archive")) == archive);
            library(&w, &format!("{words} --force")).exits(codes[1]);
            assert_eq!(w.path(&path).exists(), codes[1] == 0);
        }
    }
}

#[test]
fn a_version_comes_back_with_the_trust_that_it_was_installed_with() {
    let w = Workspace::new();
    w.write("catalog.toml", "[[sources]]\nname = 'vendor'\npath = 'src'\ntrust = 'trusted'\n");
    w.skill("src/demo", PIPES);
    for words in ["install src/demo", "remove demo", "restore demo"] {
        library(&w, words).exits(0);
    }
}
