//! The bundles in `tests/data/signed` were made by `model_signing` 1.1.1, with keys that were not kept.

use std::fs;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::{raised, table, validate};
use crate::registry::fixtures::{changes, configure, watchful_night};
use crate::support::{Workspace, project_file};

fn fixture(name: &str) -> String {
    fs::read_to_string(project_file("tests/data/signed").join(name)).unwrap()
}

/// Writes the skill that the bundles are of, as `folder/demo`, with one of them.
fn signed(w: &Workspace, folder: &str, bundle: &str) {
    let page = "---\nname: demo\ndescription: Sorts rows. Use when a table needs sorting.\nlicense: MIT\n---\nSort.\n";
    w.write(&format!("{folder}/demo/SKILL.md"), page)
        .write(&format!("{folder}/demo/scripts/sort.sh"), "#!/bin/sh\nsort\n");
    w.write(&format!("{folder}/demo/skill.oms.sig"), fixture(&format!("{bundle}.sig")))
        .write("root.pem", fixture("root.pem"));
}

fn statuses(w: &Workspace, args: &[&str]) -> Vec<String> {
    table(&validate(w, &[&["r"], args].concat())["skills"], &["signature", "verdict"])
}

#[test]
fn only_a_chain_to_a_given_root_is_verified() {
    let w = Workspace::new();
    let bundles = ["good", "another-root", "expired", "web-server", "issued-by-a-signer", "bare-key"];
    bundles.iter().enumerate().for_each(|(number, bundle)| signed(&w, &format!("r/{number}"), bundle));
    w.write("r/0/demo/.gitignore", "*.tmp").write("key.pem", fixture("key.pem"));
    assert_eq!(statuses(&w, &[]), ["untrusted safe"; 6]);
    assert_eq!(
        statuses(&w, &["--trust-root", "root.pem"]),
        [&["verified safe"][..], &["untrusted safe"; 5]].concat()
    );
    assert_eq!(statuses(&w, &["--trust-root", "key.pem"])[5], "verified safe");
    w.run(&["validate", "r/1", "-v", "--trust-root", "root.pem"])
        .exits(0)
        .says("security/untrusted-signature");
    w.write("junk.pem", "no certificate")
        .run(&["validate", "r", "--trust-root", "junk.pem"])
        .exits(2)
        .says("junk.pem");
}

#[test]
fn files_that_are_not_those_signed_are_a_finding_with_or_without_a_root() {
    let w = Workspace::new();
    (0..5).for_each(|number| signed(&w, &format!("r/{number}"), "good"));
    w.write("r/0/demo/scripts/sort.sh", "#!/bin/sh\nsort -r\n").write("r/1/demo/scripts/.github", "New.");
    fs::remove_file(w.path("r/2/demo/scripts/sort.sh")).unwrap();
    w.write("r/3/demo/skill.oms.sig", fixture("another-skill.sig")).skill("r/4/demo/nested", "Sort.");
    for args in [&[][..], &["--trust-root", "root.pem"]] {
        assert_eq!(statuses(&w, args)[..5], ["modified caution"; 5]);
    }
    assert_eq!(raised(&validate(&w, &["r"])["skills"][0]), ["security/signature-mismatch"]);
    w.run(&["validate", "r"])
        .exits(1)
        .says("`scripts/sort.sh` has changed")
        .says("`scripts/.github` was not signed")
        .says("is gone");
}

#[test]
fn a_forged_or_cut_bundle_is_invalid_and_a_keyless_one_untrusted() {
    let (w, text) = (Workspace::new(), fixture("good.sig"));
    let good: Value = serde_json::from_str(&text).unwrap();
    let with = |pointer: &str, value: Value| {
        let mut bundle = good.clone();
        *bundle.pointer_mut(pointer).unwrap() = value;
        bundle.to_string()
    };
    let payload = BASE64_STANDARD.decode(good["dsseEnvelope"]["payload"].as_str().unwrap()).unwrap();
    let leaf = &good["verificationMaterial"]["x509CertificateChain"]["certificates"][0];
    let bundles = [
        with("/verificationMaterial", json!({"certificate": leaf, "tlogEntries": [{}]})),
        with("/dsseEnvelope/payload", BASE64_STANDARD.encode([&payload[..], b" "].concat()).into()),
        with("/dsseEnvelope/signatures", json!([])),
        with("/verificationMaterial/x509CertificateChain/certificates/0/rawBytes", "AAAA".into()),
        text[..text.len() / 2].into(),
        String::new(),
    ];
    for (number, bundle) in bundles.iter().enumerate() {
        signed(&w, &format!("r/{number}"), "good");
        w.write(&format!("r/{number}/demo/skill.oms.sig"), bundle);
    }
    assert_eq!(
        statuses(&w, &["--trust-root", "root.pem"]),
        [&["untrusted safe"][..], &["invalid caution"; 5]].concat()
    );
}

#[test]
fn losing_a_signature_or_changing_signer_is_a_rug_pull() {
    let w = Workspace::new();
    configure(&w, "[[sources]]\nname = 'mine'\npath = 'mine'\ntrust_roots = ['root.pem']\n");
    ["lost", "rekeyed", "swapped"].iter().for_each(|folder| signed(&w, &format!("mine/{folder}"), "good"));
    watchful_night(&w, &[]).exits(0);
    fs::remove_file(w.path("mine/lost/demo/skill.oms.sig")).unwrap();
    signed(&w, "mine/rekeyed", "new-key");
    signed(&w, "mine/swapped", "another-root");
    watchful_night(&w, &[]).exits(1).says("lost its signature").says("its signer changed");
    assert_eq!(
        changes(&w),
        ["mine/lost/demo changed!", "mine/rekeyed/demo changed", "mine/swapped/demo changed!"]
    );
}

#[test]
fn a_source_can_require_signatures_and_the_library_obeys() {
    let w = Workspace::new();
    let source = "[[sources]]\nname = 'mine'\npath = 'mine'\ntrust = 'trusted'\nrequire_signature = true\n";
    signed(&w, "mine", "good");
    w.skill("mine/plain", "Sort.").skill("free/plain", "Sort.").write("catalog.toml", source);
    let library = |words: &str| {
        w.run(&[&["library", "--library", "lib"], &words.split(' ').collect::<Vec<_>>()[..]].concat())
    };
    library("install mine/demo").exits(2).says("trust_roots");
    library("install mine/demo --trust-root root.pem").exits(0);
    w.write("catalog.toml", format!("[scan]\ntrust_roots = ['root.pem']\n{source}"));
    library("install mine/plain --force").exits(1).says("signature");
    w.run(&["sync"]).exits(0);
    w.run(&["scan"]).exits(0);
    assert_eq!(
        w.query("SELECT skill_id FROM findings WHERE rule = 'security/signature-required'"),
        json!([["mine/plain"]])
    );
    library("install store:mine/plain --force").exits(1).says("signature");
    library("install free/plain").exits(0);
    signed(&w, "mine", "another-root");
    library("update demo --force").exits(1).says("signature");
    assert_eq!(w.read("lib/demo/skill.oms.sig"), fixture("good.sig"));
}

#[test]
fn a_verified_skill_is_kept_over_an_older_copy() {
    let w = Workspace::new();
    signed(&w, "r/a", "good");
    w.json(&["scan", "r"]);
    signed(&w, "vendor/b", "good");
    // Only the vendor's source trusts the root.
    configure(&w, "[[sources]]\nname = 'vendor'\npath = 'vendor'\ntrust_roots = ['root.pem']");
    w.json(&["dedupe", "r", "vendor", "--no-semantic"]);
    let kept = w.query("SELECT skill_id, canonical_reason FROM clusters WHERE canonical");
    assert_eq!(kept, json!([["vendor/b/demo", "signature"]]));
}
