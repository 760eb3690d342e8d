//! What an author is told about everyday slips, and the pre-commit hook.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::history::STEALS;
use crate::registry::fixtures::Repository;
use crate::support::{CATALOG, Outcome, Workspace, project_file, python, shared_cache, skill_md};

#[test]
fn a_misspelt_key_is_met_with_the_one_meant() {
    let w = Workspace::new();
    w.write("a/SKILL.md", "---\nname: a\ndescripton: Sorts rows.\nallowed_tools: Read\n---\nSort.");
    w.run(&["validate", "a"]).exits(1).says("`descripton` is no field: did you mean `description`?");
    w.run(&["validate", "a", "-v"]).says("allowed_tools (did you mean `allowed-tools`?)");
}

#[test]
fn a_no_break_space_is_named_wherever_it_breaks_a_file() {
    const NAMED: &str = "a no-break space (U+00A0)";
    let w = Workspace::new();
    w.write("a/SKILL.md", skill_md("a", "Sort.").replace("name: ", "name:\u{a0}"));
    w.run(&["validate", "a"]).exits(1).says(NAMED);
    w.skill("b", "Sort.").write("b/evals/evals.json", "{\"evals\":\n\u{a0}[{\"prompt\": \"Sort\"}]}");
    w.run(&["validate", "b"]).says(NAMED).says("evals.json:2");
    let server = crate::review::judge();
    w.run(&["eval", "run", "b", "--endpoint", &server.url("/v1"), "--model", "m"]).exits(2).says(NAMED);
    w.write("catalog.toml", "quiet = true\njobs\u{a0}= 2\n");
    w.run(&["validate", "b"]).exits(2).says(NAMED).says("catalog.toml:2");
}

#[test]
fn a_repository_that_is_one_skill_may_have_any_name() {
    let w = Workspace::new();
    let repository = Repository::init(&w, "sorter-skill");
    w.write("sorter-skill/SKILL.md", skill_md("sorter", "Sort."));
    repository.commit();
    for file in ["v1.zip", "v1.tar.gz"] {
        repository.git(&["archive", "--prefix=sorter-skill-1.0/", "-o", &format!("../{file}"), "HEAD"]);
    }
    w.write("sorter-skill-main/SKILL.md", skill_md("sorter", "Sort."));
    let url = format!("file://{}", repository.dir.display());
    for source in ["sorter-skill", "sorter-skill-main", "v1.zip", "v1.tar.gz", &url] {
        assert_eq!(w.json(&["validate", source])["skills"][0]["valid"], true, "{source}");
    }
    w.run(&["validate", "v1.zip", "--fix"]).exits(2).says("package");
    w.write("catalog.toml", format!("[[sources]]\nname = 'one'\nurl = '{url}'"));
    w.json(&["nightly", "--skip", "dedupe"]);
    assert_eq!(w.query("SELECT valid FROM skills"), json!([[true]]));

    w.write("sorter-skill/inner/SKILL.md", skill_md("other", "Sort."));
    repository.commit();
    for source in ["sorter-skill".to_owned(), format!("{url}#:inner")] {
        w.run(&["validate", &source]).exits(1).says("the folder is `inner`");
    }
}

#[test]
fn under_pre_commit_only_what_is_committed_can_fail() {
    let w = Workspace::new();
    let hooks = Repository::init(&w, "hooks");
    w.write("hooks/.pre-commit-hooks.yaml", std::fs::read(project_file(".pre-commit-hooks.yaml")).unwrap());
    let (rev, page) = (hooks.commit(), std::fs::read_to_string(project_file("docs/validate.md")).unwrap());
    let documented = page.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    let settings =
        documented.replace("URL_OF_THIS_REPOSITORY", hooks.dir.to_str().unwrap()).replace("COMMIT", &rev);

    let own = Repository::init(&w, "own");
    w.write("own/.pre-commit-config.yaml", settings)
        .write("own/catalog.toml", "")
        .skill("own/skills/good", "Sort.");
    own.git(&["add", "--all"]);
    let path =
        format!("{}:{}", Path::new(CATALOG).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let run = |command: &mut Command| {
        command.current_dir(&own.dir).env_clear().env("PATH", &path).env("HOME", w.path("home"));
        Outcome::of(command.env("CATALOG_CACHE_DIR", shared_cache()))
    };
    run(python().args(["-m", "pre_commit", "install"])).exits(0);
    let commit = || {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];
        run(Command::new("git").args(identity).args(["commit", "--all", "--message=change"]))
    };
    w.write("own/skills/draft/SKILL.md", "To do.").write("own/skills/good/scratch.md", STEALS);
    commit().exits(0).says("Passed");
    w.skill("own/skills/good", STEALS);
    commit().exits(1).says("skills/good/SKILL.md");
    w.skill("own/skills/good", "Sort.");
    own.git(&["add", "skills/draft"]);
    commit().exits(1).says("schema/no-front-matter");
    w.run(&["validate", "own", "--tracked"]).exits(2).says("needs a repository");
}
