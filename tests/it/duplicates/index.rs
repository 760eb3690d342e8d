//! The index looks after itself.

use std::fs;
use std::path::{Path, PathBuf};

use super::{SORTS, TRANSCRIBES, body, hit_ids, skill};
use crate::support::Workspace;

fn two_skills() -> Workspace {
    let workspace = Workspace::new();
    skill(&workspace, "sorter", SORTS, &body("sorting", 10));
    skill(&workspace, "transcribe", TRANSCRIBES, &body("listening", 10));
    workspace
}

fn files_in(dir: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

#[test]
fn a_stale_text_index_follows_the_latest_run() {
    let workspace = two_skills();
    let search = |word| workspace.run(&["search", word, "--no-semantic", "--format", "json"]).exits(0);
    workspace.json(&["scan", "hub"]);
    assert_eq!(hit_ids(&search("listening").says("missing").json()), ["hub/transcribe"]);
    assert_eq!(search("listening").stderr, "");
    skill(&workspace, "transcribe", TRANSCRIBES, &body("hearing", 10));
    workspace.json(&["scan", "hub"]);
    assert!(hit_ids(&search("listening").says("stale").json()).is_empty());
    assert_eq!(hit_ids(&search("hearing").json()), ["hub/transcribe"]);
}

#[test]
fn what_a_killed_update_left_does_not_block_the_next() {
    let workspace = two_skills();
    (0..40).for_each(|at| skill(&workspace, &format!("s{at}"), SORTS, &body(&format!("t{at}"), 10)));
    let search = || workspace.run(&["search", "hearing", "--no-semantic", "--format", "json"]).exits(0);
    workspace.json(&["scan", "hub"]);
    search();
    let files = files_in(&workspace.path("catalog-store/index/text"));
    for segment in files.iter().filter(|file| file.extension().is_some_and(|ending| ending == "idx")) {
        // Tantivy names a segment's list of deletions after the count of operations so far.
        (0..200).for_each(|count| fs::write(segment.with_extension(format!("{count}.del")), "").unwrap());
    }
    (0..10).for_each(|at| skill(&workspace, &format!("s{at}"), SORTS, &body("other", 10)));
    skill(&workspace, "transcribe", TRANSCRIBES, &body("hearing", 10));
    workspace.json(&["scan", "hub"]);
    assert_eq!(hit_ids(&search().says("rebuilding").json()), ["hub/transcribe"]);
}

#[test]
fn damage_to_any_file_of_the_text_index_changes_no_answer() {
    let workspace = two_skills();
    workspace.json(&["scan", "hub"]);
    let search = || workspace.json(&["search", "listening", "--no-semantic"]);
    let whole = search();
    let damages: [fn(&mut Vec<u8>); 3] = [
        |bytes| bytes.truncate(bytes.len() / 2),
        Vec::clear,
        |bytes| {
            bytes.iter_mut().take(8).for_each(|byte| *byte ^= 0x55);
        },
    ];
    for (damage, ending) in damages.iter().flat_map(|damage| {
        ["meta.json", "managed.json", "idx", "term", "fast", "roster"].map(|end| (damage, end))
    }) {
        let files = files_in(&workspace.path("catalog-store/index"));
        let file = files.iter().find(|file| file.to_string_lossy().ends_with(ending)).unwrap();
        let mut bytes = fs::read(file).unwrap();
        damage(&mut bytes);
        fs::write(file, bytes).unwrap();
        assert_eq!(search(), whole, "{ending}");
    }
}

#[test]
fn a_damaged_graph_and_vector_cache_are_rebuilt_with_a_message() {
    let workspace = two_skills();
    let dedupe = || workspace.run(&["dedupe", "--threshold", "0.01", "--index", "hnsw"]).exits(0);
    workspace.json(&["scan", "hub"]);
    dedupe().says("missing");
    let whole = workspace.query("FROM duplicates");
    assert_eq!(dedupe().stderr, "");
    assert_eq!(workspace.query("FROM duplicates"), whole);
    for dir in ["index", "cache/vectors"] {
        for file in files_in(&workspace.path("catalog-store").join(dir)) {
            fs::write(file, "damaged").unwrap();
        }
    }
    let mended = dedupe().says("graph is stale or damaged").says("text index is damaged").says("2 embedded");
    mended.says("bodies is damaged").says("copies is damaged").says("overlaps-hnsw is damaged");
    assert_eq!(workspace.query("FROM duplicates"), whole);
}

#[test]
fn the_graph_grows_and_finds_the_pairs_of_the_exact_join() {
    let workspace = Workspace::new();
    let things = ["tables", "images", "invoices", "logs", "slides", "maps"];
    let add = |verb: &str| {
        for thing in things {
            skill(
                &workspace,
                &format!("{verb}-{thing}"),
                &format!("Quickly {verb} {thing}."),
                &body(&format!("{verb}{thing}"), 3),
            );
        }
    };
    let pairs = |index: &str, said: &str| {
        let args = ["dedupe", "hub", "--threshold", "0.6", "--index", index];
        workspace.run(&args).exits(0).says(said);
        workspace.query("SELECT * EXCLUDE run_id FROM duplicates")
    };
    ["sorts", "merges", "checks"].into_iter().for_each(add);
    assert_eq!(pairs("hnsw", "linking 18 of 18"), pairs("auto", "--index exact"));
    add("orders");
    fs::remove_dir_all(workspace.path("hub/sorts-maps")).unwrap();
    let grown = pairs("hnsw", "linking 6 of 24");
    assert!(grown.to_string().contains("orders-logs") && !grown.to_string().contains("sorts-maps"));
    assert_eq!(grown, pairs("exact", "6 descriptions"));
    workspace.write("catalog.toml", "[dedupe]\nindex = 'hnsw'\n");
    assert_eq!(workspace.json(&["dedupe"])["index"], "hnsw");
    workspace.run(&["dedupe", "--shard", "1/2"]).exits(2).says("--index exact");
}

#[test]
fn a_text_that_was_damaged_since_the_last_run_counts_as_lost() {
    let workspace = two_skills();
    workspace.json(&["dedupe", "hub", "--no-semantic"]);
    skill(&workspace, "copier", SORTS, &(body("sorting", 10) + "Done."));
    workspace.json(&["scan", "hub"]);
    let pack = workspace.path("catalog-store/content/00000000.pack");
    let mut bytes = fs::read(&pack).unwrap();
    let at = memchr::memmem::find(&bytes, b"sorting3").unwrap();
    bytes[at] ^= 1;
    fs::write(pack, bytes).unwrap();
    let reply = workspace.run(&["dedupe", "--no-semantic", "--format", "json"]).exits(3).json();
    assert_eq!((&reply["lost"], &reply["redundant"]), (&1.into(), &0.into()));
}
