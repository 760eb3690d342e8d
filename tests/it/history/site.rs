use serde_json::Value;

use super::two_nights;

#[test]
fn a_site_has_a_file_and_a_badge_for_each_skill_of_the_latest_run() {
    let w = two_nights();
    let site = ["report", "--site", "public"];
    let long = format!("team/{}", "é".repeat(100));
    w.skill("team/notes.json", "Sort.")
        .skill("team/a b#", "Sort.")
        .skill(&long, "Sort.")
        .json(&["scan", "team"]);
    w.json(&["triage", "block", "team/notes-pro", "--by", "ana", "--reason", "theft"]);
    w.write("public/CNAME", "ours").json(&site);
    for (name, word) in
        [("notes", "safe"), ("deploy", "dangerous"), ("notes-pro", "blocked"), ("a~20b~23", "safe")]
    {
        assert!(w.read(&format!("public/skills/team/{name}.svg")).contains(&format!("catalog: {word}")));
    }
    let file = |name: &str| {
        serde_json::from_str::<Value>(&w.read(&format!("public/skills/team/{name}.json"))).unwrap()
    };
    assert_eq!(file("deploy")["findings"], w.json(&["show", "team/deploy"])["findings"]);
    assert_eq!(file("deploy")["alarms"][0]["kind"], "rug-pull");
    assert_eq!(file("notes")["lift"][0]["dimension"], "correctness");
    assert_eq!(file("notes~2Ejson")["skill"]["skill_id"], "team/notes.json");
    assert_eq!(w.path("public/skills/team").read_dir().unwrap().count(), 12);

    std::fs::remove_dir_all(w.path("team/deploy")).unwrap();
    w.json(&["scan", "team"]);
    w.json(&site);
    assert!(!w.path("public/skills/team/deploy.svg").exists() && w.path("public/index.html").exists());
    assert_eq!(w.read("public/CNAME"), "ours");
}

#[test]
fn a_folder_of_real_skills_is_never_replaced() {
    let w = two_nights();
    w.skill("repo/skills/mine", "Sort.")
        .run(&["report", "--site", "repo"])
        .exits(2)
        .says("did not write this");
    assert!(w.path("repo/skills/mine/SKILL.md").exists());
}
