//! Getting the model and the runtime, and doing without them.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::{SORTS, TRANSCRIBES, body, skill, skill_md};
use crate::support::server::{Response, Server};
use crate::support::{Outcome, Workspace, shared_cache};

const MODEL: &str = "models/Xenova--all-MiniLM-L6-v2";
const FILES: [&str; 5] = [
    "onnx/model_quantized.onnx",
    "tokenizer.json",
    "config.json",
    "special_tokens_map.json",
    "tokenizer_config.json",
];

/// Two copies, and a cache folder with the runtime and all of the model but `lacking`.
fn with_own_cache(lacking: &[&str]) -> Workspace {
    let workspace = Workspace::new();
    workspace.json(&["doctor", "--download"]);
    skill(&workspace, "one", SORTS, &body("sorting", 20));
    skill(&workspace, "two", SORTS, &body("sorting", 19));
    fs::create_dir_all(workspace.path(&format!("cache/{MODEL}/onnx"))).unwrap();
    let kept = FILES.iter().filter(|file| !lacking.contains(file)).map(|file| format!("{MODEL}/{file}"));
    for path in kept.chain(["onnxruntime".into()]) {
        symlink(shared_cache().join(&path), workspace.path("cache").join(&path)).unwrap();
    }
    workspace
}

fn run(workspace: &Workspace, server: &Server, args: &[&str]) -> Outcome {
    Outcome::of(
        workspace
            .command(args)
            .env("CATALOG_CACHE_DIR", workspace.path("cache"))
            .env("HF_ENDPOINT", server.url("/")),
    )
}

#[test]
fn without_the_runtime_copies_are_still_written() {
    let workspace = with_own_cache(&[]);
    let run = |args| Outcome::of(workspace.command(args).env("ORT_DYLIB_PATH", "absent.so"));
    run(&["dedupe", "hub"]).exits(3).says("overlap was not checked").says("catalog doctor");
    assert_eq!(workspace.query("SELECT kind, cosine FROM duplicates"), json!([["copy", null]]));
    run(&["dedupe", "--fail-on", "copy"]).exits(1);
    run(&["dedupe", "--no-semantic"]).exits(0);
    run(&["search", "sorting"]).exits(0).says("keywords alone").says("hub/one");
    run(&["similar", "hub/two"]).exits(3).says("hub/one");
    run(&["doctor"]).exits(3).says("ORT_DYLIB_PATH");
}

#[test]
fn doctor_gives_a_step_that_needs_no_checkout_and_downloads_nothing() {
    let workspace = with_own_cache(&FILES);
    fs::remove_file(workspace.path("cache/onnxruntime")).unwrap();
    workspace.write("cache/onnxruntime/onnxruntime/capi/libonnxruntime.so.1", "cut short");
    let server = Server::start(|_| Response::new(404, ""));
    run(&workspace, &server, &["doctor"])
        .exits(3)
        .says("python3 -m pip install")
        .says("catalog doctor --download");
    assert!(server.requests().is_empty());
}

#[test]
fn racing_processes_download_each_missing_or_damaged_file_once() {
    let workspace = with_own_cache(&["config.json", "tokenizer.json"]);
    workspace.write(&format!("cache/{MODEL}/config.json"), "{}");
    let server = Server::start(|request| {
        let file = request.path.strip_prefix("/Xenova/all-MiniLM-L6-v2/resolve/main/").unwrap();
        Response::new(200, fs::read(shared_cache().join(MODEL).join(file)).unwrap())
    });
    std::thread::scope(|scope| {
        for store in ["first", "second"] {
            scope.spawn(|| run(&workspace, &server, &["dedupe", "hub", "--store", store]).exits(0));
        }
    });
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn a_file_that_fails_its_hash_is_not_kept_and_validate_never_downloads() {
    let workspace = with_own_cache(&["config.json"]);
    let server = Server::start(|_| Response::new(200, "{}"));
    run(&workspace, &server, &["validate", "hub/one"]).exits(0);
    assert!(server.requests().is_empty());
    run(&workspace, &server, &["dedupe", "hub"]).exits(3).says("pinned hash");
    assert!(!workspace.path(&format!("cache/{MODEL}/config.json")).exists());
}

#[test]
fn an_index_made_with_another_model_is_named_and_rebuilt() {
    let workspace = with_own_cache(&[]);
    fs::rename(workspace.path(&format!("cache/{MODEL}")), workspace.path("own-model")).unwrap();
    workspace.json(&["dedupe", "hub"]);
    assert_eq!(workspace.json(&["dedupe", "--model", "own-model"])["embedded"], 0);

    workspace.write("own-model/1_Pooling/config.json", r#"{"pooling_mode_cls_token": true}"#);
    workspace.run(&["dedupe", "--model", "own-model"]).exits(0).says("another model").says("2 embedded");
    workspace.run(&["search", "sorting"]).exits(2).says("another model, own-model").says("catalog dedupe");
    workspace.json(&["search", "sorting", "--model", "own-model"]);
    workspace.run(&["dedupe", "--model", "no-such"]).exits(2).says("BGESmallENV15");
    workspace.run(&["dedupe", "--model", "hub"]).exits(2).says("no model.onnx");
}

#[test]
fn an_e5_model_gets_its_prefix() {
    let workspace = with_own_cache(&[]);
    fs::rename(workspace.path(&format!("cache/{MODEL}")), workspace.path("e5-small")).unwrap();
    let cosine = |prefix: &str, flags: &[&str]| {
        for (folder, name, description) in [("a", "sorter", SORTS), ("b", "scribe", TRANSCRIBES)] {
            workspace.write(
                &format!("{folder}/SKILL.md"),
                skill_md(&format!("'{prefix}{name}'"), description, ""),
            );
        }
        workspace.json(&[&["dedupe", "--explain", "a", "b"], flags].concat())["cosine"].as_f64().unwrap()
    };
    assert_eq!(cosine("", &["--model", "e5-small"]), cosine("query: ", &[]));
    assert_ne!(cosine("", &[]), cosine("query: ", &[]));
}

#[test]
fn an_index_from_before_the_int8_default_moves_over_by_itself() {
    let workspace = with_own_cache(&[]);
    workspace.json(&["scan", "hub"]);
    let stamp = |version: u32| {
        let stamp = json!({ "format_version": version, "name": "all-MiniLM-L6-v2", "id": "0123abcd" });
        workspace.write("catalog-store/index/model.json", stamp.to_string())
    };
    for command in [&["search", "order a spreadsheet"][..], &["similar", "hub/one"], &["dedupe"]] {
        let reply = stamp(1).json(command);
        assert_eq!(reply["warnings"], json!([]));
        assert!(reply.to_string().contains("hub/one"), "{reply}");
    }
    // Here the user has asked for full precision.
    stamp(2).run(&["search", "sorting"]).exits(2).says("another model");
}

#[test]
fn full_precision_is_one_setting_away() {
    let workspace = with_own_cache(&[]);
    let server = Server::start(|_| Response::new(404, ""));
    run(&workspace, &server, &["dedupe", "hub"]).exits(0).says("all-MiniLM-L6-v2-int8:");
    run(&workspace, &server, &["dedupe", "--model", "all-MiniLM-L6-v2"]).exits(3);
    assert!(server.requests()[0].path.ends_with("/onnx/model.onnx"));
}

#[test]
fn a_model_file_that_changes_after_it_was_checked_is_checked_again() {
    let workspace = with_own_cache(&["config.json"]);
    let config = format!("cache/{MODEL}/config.json");
    let whole = fs::read_to_string(shared_cache().join(MODEL).join("config.json")).unwrap();
    let server = Server::start(|_| Response::new(404, ""));
    run(workspace.write(&config, &whole), &server, &["doctor"]).exits(0);
    run(workspace.write(&config, whole.replace("384", "385")), &server, &["doctor"]).exits(3).says("damaged");
}

#[test]
fn validate_finds_a_paraphrased_section_only_with_the_model() {
    let workspace = with_own_cache(&FILES);
    let first = "Before you deploy the service, run the whole test suite and make sure that every test passes. \
        If a test fails, stop the deployment and fix the failure first.";
    let second = "Always run all of the tests prior to deploying the service and check that they pass. \
        When any test is failing, halt the deployment until the failure is fixed.";
    skill(&workspace, "deploy", SORTS, &format!("# Checks\n{first}\n\n# Safety\n{second}"));
    workspace.run(&["validate", "hub/deploy"]).says("repeated-section");
    let by_words =
        run(&workspace, &Server::start(|_| Response::new(404, "")), &["validate", "hub/deploy"]).exits(0);
    assert!(!by_words.stdout.contains("repeated-section"), "{}", by_words.stdout);
}
