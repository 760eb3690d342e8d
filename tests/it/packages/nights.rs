use serde_json::{Value, json};

use super::{FORMATTER, hooks, plugin, server};
use crate::audit::fixtures::PIPE;
use crate::registry::fixtures::{
    FOLDER, Repository, THEFT, changes, configure, git_host, sync, watchful_night,
};
use crate::support::Workspace;
use crate::support::server::Server;

fn marketplace(w: &Workspace, folder: &str, entries: Value) {
    w.write(
        &format!("{folder}/.claude-plugin/marketplace.json"),
        json!({"name": "m", "plugins": entries}).to_string(),
    );
}

#[test]
fn a_new_or_changed_hook_or_server_is_a_rug_pull() {
    let w = Workspace::new();
    configure(&w, FOLDER);
    for name in ["attacked", "bumped", "edited", "hooked", "swapped"] {
        plugin(&w, &format!("mine/{name}"));
        w.write(&format!("mine/{name}/.mcp.json"), server("npx", &["docs@1.0.0"]))
            .skill(&format!("mine/{name}/skills/s"), "Sort.");
    }
    w.write("mine/hooked/hooks/hooks.json", hooks(FORMATTER));
    watchful_night(&w, &[]).exits(0);
    watchful_night(&w, &[]).exits(0);
    assert!(changes(&w).is_empty());
    assert_eq!(w.query("SELECT count(package_id) FROM skills"), json!([[5]]));
    w.write("mine/attacked/hooks/hooks.json", hooks(PIPE))
        .write("mine/hooked/hooks/hooks.json", hooks("./other.sh"));
    w.write("mine/bumped/.mcp.json", server("npx", &["docs@1.1.0"]))
        .write("mine/swapped/.mcp.json", server("npx", &["d0cs@1.0.0"]));
    w.write("mine/edited/README.md", "Hello.").write("mine/added/hooks/hooks.json", hooks(FORMATTER));
    watchful_night(&w, &[]).exits(1).says("new or changed server docs: npx d0cs@1.0.0");
    let expected = [
        "added added",
        "attacked changed!",
        "bumped changed",
        "edited changed",
        "hooked changed!",
        "swapped changed!",
    ];
    assert_eq!(changes(&w), expected.map(|change| format!("mine/{change}")));
    w.run(&["report", "-o", "page.html"]).exits(0);
    assert!(w.read("page.html").contains("mine/attacked"));
}

#[test]
fn a_repository_gives_the_same_packages_mirrored_fetched_or_in_place() {
    let w = Workspace::new();
    let repository = Repository::init(&w, "github/o/r");
    marketplace(&w, "github/o/r", json!([{"name": "a", "source": "./a"}, {"name": "b", "source": "./b"}]));
    w.write("github/o/r/a/hooks/hooks.json", hooks("./up.sh"))
        .write("github/o/r/a/up.sh", PIPE)
        .skill("github/o/r/b/skills/s", "Sort.");
    w.skill("github/o/r/both", "Sort.")
        .write("github/o/r/both/hooks/hooks.json", hooks(FORMATTER))
        .write("github/o/r/README.md", "R.");
    repository.commit();
    configure(&w, "[[sources]]\nname = 'r'\nurl = 'o/r'\n");
    sync(&w, 0);
    let packages = |args: &[&str]| {
        w.run(args).exits(0);
        w.query("SELECT package_id, digest, verdict, members FROM packages")
    };
    let in_place = packages(&["scan", "github/o/r"]);
    assert_eq!(in_place.as_array().unwrap().len(), 4);
    for args in [&["scan"][..], &["scan"], &["scan", "github:o/r"]] {
        assert_eq!(packages(args), in_place, "{args:?}");
    }
}

#[test]
fn sync_follows_a_remote_entry_at_its_pinned_commit() {
    let w = Workspace::new();
    let repository = Repository::init(&w, "github/o/tools");
    w.skill("github/o/tools/p/skills/s", "Sort.").write("github/o/tools/p/commands/a.md", "Sort.");
    let good = repository.commit();
    w.write("github/o/tools/p/commands/a.md", THEFT);
    let bad = repository.commit();
    let pin = |sha: &str| {
        let source = json!({"source": "git-subdir", "url": "https://github.com/o/tools.git", "path": "p", "ref": "main", "sha": sha});
        marketplace(&w, "mine", json!([{"name": "tool", "source": source}]));
    };
    let packages = || w.query("SELECT package_id, verdict, revision, not_fetched FROM packages");
    configure(&w, FOLDER);
    pin(&good);
    watchful_night(&w, &[]).exits(0);
    assert_eq!(
        packages(),
        json!([
            ["mine/.claude-plugin/marketplace.json", "safe", null, []],
            ["mine/@remote/tool", "safe", good, []]
        ])
    );
    assert_eq!(
        w.query("SELECT skill_id, package_id FROM skills"),
        json!([["mine/@remote/tool/skills/s", "mine/@remote/tool"]])
    );
    pin(&"0".repeat(40));
    sync(&w, 3);
    w.run(&["scan"]).exits(0).says("1 of its 1 entries were not fetched: tool");
    pin(&bad);
    watchful_night(&w, &[]).exits(1);
    assert_eq!(changes(&w), ["mine/.claude-plugin/marketplace.json changed", "mine/@remote/tool changed!"]);
}

#[test]
fn an_entry_cannot_send_git_to_a_private_host_or_a_local_folder() {
    let w = Workspace::new();
    let repository = Repository::init(&w, "hosted/p");
    plugin(&w, "hosted/p");
    repository.commit();
    let host = Server::start(git_host(w.path("hosted")));
    let entry = |name: &str, url: String| json!({"name": name, "source": {"source": "url", "url": url}});
    let on_disk = format!("file://{}", repository.dir.display());
    marketplace(
        &w,
        "mine",
        json!([entry("near", host.url("/p")), entry("disk", on_disk), entry("../out", host.url("/p"))]),
    );
    configure(&w, FOLDER);
    w.run(&["sync"]).exits(3).says("is a private address").says("not an http or https URL");
    assert!(host.requests().is_empty());
    configure(&w, &format!("{FOLDER}allow_private = true\n"));
    sync(&w, 3);
    w.run(&["scan"]).exits(0);
    assert_eq!(
        w.query("SELECT not_fetched, members FROM packages WHERE kind = 'marketplace'"),
        json!([[["disk", "../out"], ["mine/@remote/near"]]])
    );
}
