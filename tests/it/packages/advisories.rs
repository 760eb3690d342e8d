use serde_json::{Value, json};

use super::{raised, server, table, validate};
use crate::registry::fixtures::{FOLDER, QUICK_NIGHT, Site, changes, zip};
use crate::support::Workspace;
use crate::support::server::Response;

fn record(id: &str, ecosystem: &str, name: &str, events: Value, versions: &[&str]) -> String {
    let affected = json!({"package": {"ecosystem": ecosystem, "name": name}, "ranges": [{"type": "ECOSYSTEM", "events": events}], "versions": versions});
    json!({"id": id, "modified": "2024-03-04T05:06:07Z", "affected": [affected]}).to_string()
}

fn malware(name: &str) -> String {
    record("MAL-0-1", "npm", name, json!([{"introduced": "0"}]), &[])
}

#[test]
fn each_ecosystem_orders_its_own_versions_at_the_edges_of_a_range() {
    let w = Workspace::new();
    let twice = json!([{"introduced": "2.0"}, {"fixed": "2.1-n653"}, {"introduced": "0"}, {"fixed": "1.10"}]);
    w.write("osv/a.json", record("GHSA-6c3j-c64m-qhg1", "PyPI", "Some_Lib", twice, &["3.0"]));
    w.write(
        "osv/b/b.json",
        record(
            "GHSA-4x49-vf9v-38p1",
            "npm",
            "lib",
            json!([{"introduced": "1.0.0-beta.2"}, {"last_affected": "1.2.0"}]),
            &[],
        ),
    );
    w.write(
        "osv/c.json",
        malware("lib").replace("{\"id\"", "{\"withdrawn\":\"2024-03-05T00:00:00Z\",\"id\""),
    );
    let python = [
        ("0.0.1a1", "fixed in 1.10"),
        ("1.9", "fixed in 1.10"),
        ("1.10rc1", "fixed in 1.10"),
        ("1.10.0", ""),
        ("1.10.post1", ""),
        ("2.0.dev1", ""),
        ("2.0+cpu", "fixed in 2.1"),
        ("2.1", ""),
        ("3.0.0", "no fixed version"),
        ("1!0.5", ""),
    ];
    let node = [
        ("1.0.0-beta.1", ""),
        ("1.0.0-beta.10", "no fixed version"),
        ("1.2.0", "no fixed version"),
        ("1.2.1-0", ""),
        ("1.10.0", ""),
    ];
    let commands = python.map(|(version, fix)| (format!("pip install some.lib=={version}"), fix));
    let cases: Vec<_> = commands
        .into_iter()
        .chain(node.map(|(version, fix)| (format!("npm i lib@{version}"), fix)))
        .collect();
    for (number, (command, _)) in cases.iter().enumerate() {
        w.skill(&format!("r/s{number:02}"), &format!("`{command}`"));
    }
    let reply = w.json(&["validate", "r", "--no-dedup", "--advisories", "osv"]);
    for ((command, fix), skill) in cases.iter().zip(reply["skills"].as_array().unwrap()) {
        let messages = table(&skill["findings"], &["rule", "message"]);
        let found = messages.iter().find(|message| message.starts_with("security/vulnerable-dependency"));
        assert_eq!(
            found.map(|message| message.contains(fix)
                && message.contains("has GHSA-")
                && message.contains("1, ")),
            (!fix.is_empty()).then_some(true),
            "{command}: {found:?}"
        );
        assert_eq!(skill["verdict"], "safe");
    }
    assert_eq!(reply["totals"]["advisories"], json!({"records": 3, "newest": "2024-03-04T05:06:07Z"}));
}

#[test]
fn malware_is_critical_wherever_it_is_installed() {
    let w = Workspace::new();
    let hijacked = record("MAL-0-2", "npm", "hijacked", json!([]), &["5.6.1"]);
    w.write("all.zip", zip(&[("a.json", &malware("bad-lib")), ("b.json", &hijacked)]));
    let bodies = [
        "Run `npx bad-lib`.",
        "`npm i hijacked@5.6.1`",
        "`npm i hijacked@5.6.2`",
        "`npm i hijacked`",
        "`pip install bad-lib`",
        "Never run `npx bad-lib`.",
    ];
    bodies.iter().enumerate().for_each(|(number, body)| _ = w.skill(&format!("r/s{number}"), body));
    w.write("r/.mcp.json", server("npx", &["-y", "bad-lib"]));
    let reply = validate(&w, &["r", "--advisories", "all.zip"]);
    assert_eq!(
        table(&reply["skills"], &["verdict"]),
        ["dangerous", "dangerous", "safe", "safe", "safe", "safe"]
    );
    assert_eq!(raised(&reply["skills"][3]), ["security/once-malicious-dependency"]);
    assert_eq!(raised(&reply["packages"][0]), ["security/malicious-dependency", "security/server"]);
}

#[test]
fn bad_advisories_are_a_clear_error() {
    let w = Workspace::new();
    w.skill("s", "Sort.")
        .write("cut.zip", &zip(&[("a.json", &malware("a"))])[..60])
        .write("empty/x.json", "{");
    std::fs::File::create(w.path("huge.zip")).unwrap().set_len(1 << 30).unwrap();
    w.write("bomb.zip", zip(&[("a.json", &" ".repeat((16 << 20) + 1))]));
    for (path, cause) in [
        ("cut.zip", "not a zip"),
        ("huge.zip", "512 MiB"),
        ("bomb.zip", "16 MiB"),
        ("empty", "no OSV record"),
        ("none", "none"),
    ] {
        w.run(&["validate", "s", "--advisories", path]).exits(2).says(path).says(cause);
    }
    w.write("empty/a.json", malware("a"));
    w.run(&["validate", "s", "--advisories", "empty"])
        .exits(0)
        .says("x.json is no OSV record")
        .says("the newest of 2024-03-04");
}

#[test]
fn sync_refreshes_them_and_a_new_one_rejudges_an_unchanged_skill() {
    let (w, site) = (Workspace::new(), Site::start());
    w.write(
        "catalog.toml",
        format!("{FOLDER}[sync]\nretries = 0\nadvisories = ['{}']\n", site.server.url("/all.zip")),
    );
    w.skill("mine/a", "Run `npx soon-bad`.").skill("mine/b", "Sort.");
    let night = || w.run(&[&QUICK_NIGHT[..], &["--fail-on", "dangerous"]].concat());
    site.set("/all.zip", Response::new(200, zip(&[("a.json", &malware("other"))])).tagged());
    night().exits(0);
    night().exits(0);
    assert!(site.requests("/all.zip")[1].header("if-none-match").is_some());
    assert_eq!(w.query("SELECT name FROM dependencies"), json!([["soon-bad"]]));
    site.set("/all.zip", Response::new(200, zip(&[("a.json", &malware("soon-bad"))])).tagged());
    night().exits(1);
    assert_eq!(changes(&w), ["mine/a rejudged"]);
    site.set("/all.zip", Response::new(200, "not an archive"));
    w.run(&["sync"]).exits(3).says("were not refreshed");
    w.run(&["scan", "--fail-on", "dangerous"]).exits(1);
    assert_eq!(
        w.query("SELECT advisories, year(advisories_at AT TIME ZONE 'UTC') FROM run"),
        json!([[1, 2024]])
    );
}
