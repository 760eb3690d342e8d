//! Keys in the names of files, folders and an archive's members.

use serde_json::json;

use super::{assert_none_holds, published};
use crate::audit::fixtures::{PIPE, expand, zip_of};
use crate::support::{Workspace, project_file};

const RULE: &str = "secrets/key-in-name";

fn filled(template: &str) -> String {
    String::from_utf8(expand(template)).unwrap()
}

#[test]
fn a_key_in_a_name_is_reported_and_masked_and_ids_still_join() {
    let w = Workspace::new();
    let keys = [
        "ghp_{random:36}",
        "ghp_{random:37}x",
        "AKIA{upper:16}",
        "sk-ant-api03-{random:40}",
        "hf_{random:34}",
    ]
    .map(filled);
    let [one, two, file, member, nested] = &keys;
    w.write("catalog.toml", "[dedupe]\nsemantic = false\n").skill("old/demo", "Sort.");
    w.skill(&format!("r/{one}/maps"), PIPE).skill(&format!("r/{two}/maps"), PIPE);
    w.skill("r/demo", &format!("Run [it]({file}.sh)."))
        .write(&format!("r/demo/{file}.sh"), format!("{PIPE}\n"));
    w.write("r/demo/a.zip", zip_of(&format!("saved/{member}.txt"), b"rows"))
        .skill(&format!("r/demo/{nested}"), "Sort.");

    let outputs = published(&w, "demo", "old");
    assert_none_holds(&outputs, &keys.each_ref().map(|key| (key[key.len() - 12..].to_owned(), key.clone())));
    assert!(w.read("out/gate.md").contains(&format!("+{PIPE}")), "a masked file's changes are still shown");
    let joined = "SELECT count(DISTINCT skill_id), count(DISTINCT path), count(parent_id) FROM skills \
                  WHERE skill_id = source || '/' || path AND skill_id IN (SELECT skill_id FROM files)";
    assert_eq!(w.query(joined), json!([[4, 4, 1]]));
    let loose = "SELECT count(*) FROM findings ANTI JOIN files USING (skill_id, file) WHERE file IS NOT NULL";
    assert_eq!(w.query(loose), json!([[0]]));
    assert_eq!(w.query(&format!("SELECT count(*) FROM findings WHERE rule = '{RULE}'")), json!([[5]]));

    let id = w.query("SELECT min(skill_id) FROM skills WHERE name = 'maps'")[0][0].take();
    w.run(&["library", "install", id.as_str().unwrap(), "--library", "own", "--force"]).exits(0);
    w.run(&["validate", "r", "--baseline", "validated.json"]).exits(0);
    let alone = w.run(&["validate", &format!("r/demo/{nested}"), "-r", "cli,sarif"]).says(RULE);
    assert!(!(alone.stdout + &alone.stderr + &w.read("catalog-report.sarif")).contains(&nested[8..]));
}

#[test]
fn every_vendors_key_that_a_rule_knows_is_known_in_a_name() {
    let rules: toml::Table =
        std::fs::read_to_string(project_file("data/rules/secrets.toml")).unwrap().parse().unwrap();
    let of_vendors = rules["rule"].as_array().unwrap().iter().filter(|rule| rule.get("replaces").is_some());
    let keys: Vec<String> = of_vendors
        .flat_map(|rule| rule["flags"].as_array().unwrap())
        .map(|key| filled(key.as_str().unwrap()))
        .collect();
    let w = Workspace::new();
    w.skill("demo", "Sort.");
    keys.iter().for_each(|key| _ = w.write(&format!("demo/saved_{key}.txt"), ""));
    let findings = w.run(&["validate", "demo", "--format", "json"]).json()["skills"][0]["findings"].take();
    let reported = findings.as_array().unwrap().iter().filter(|finding| finding["rule"] == RULE).count();
    assert!(keys.len() > 8 && reported == keys.len(), "{findings}");
}
