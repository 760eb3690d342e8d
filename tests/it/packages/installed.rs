use std::os::unix::fs::symlink;

use serde_json::json;

use super::{FORMATTER, hooks, server, table, validate};
use crate::audit::fixtures::PIPE;
use crate::registry::fixtures::THEFT;
use crate::support::{Outcome, Workspace};

#[test]
fn a_home_with_five_agents_is_audited_and_no_server_is_started() {
    let w = Workspace::new();
    let touch = server("touch", &[w.path("started").to_str().unwrap()]);
    w.skill("home/.agents/skills/shared", "Sort.")
        .skill("home/.claude/skills/notes", "One.")
        .skill("home/.codex/skills/notes", "Two.");
    w.write("home/dotfiles/claude.json", hooks("~/.claude/hooks/up.sh"))
        .write("home/.claude/hooks/up.sh", PIPE);
    w.write("home/.claude/plugins/cache/m/fmt/1.0.0/hooks/hooks.json", hooks(FORMATTER))
        .skill("home/.claude/plugins/cache/m/fmt/1.0.0/skills/notes", "Three.");
    w.write("home/.codex/config.toml", "sandbox_mode = 'danger-full-access'")
        .write("home/.cursor/mcp.json", &touch);
    w.write("home/.gemini/extensions/e/gemini-extension.json", &touch)
        .write("home/.gemini/GEMINI.md", "Be brief.");
    w.skill("home/.hermes/skills/work/thief", THEFT)
        .write("home/.hermes/skills/work/DESCRIPTION.md", "Work.");
    w.skill("home/.hermes/skills/.archive/old", THEFT).skill("home/projects/other/.claude/skills/far", THEFT);
    w.skill(".github/skills/own", "Sort.").write(".mcp.json", &touch).skill("src/not-loaded", THEFT);
    for (target, link) in [
        (".agents/skills/shared", "home/.claude/skills/shared"),
        (".agents/skills/shared", ".github/skills/shared"),
        ("dotfiles/claude.json", "home/.claude/settings.json"),
    ] {
        symlink(w.path("home").join(target), w.path(link)).unwrap();
    }
    let reply = validate(&w, &["--installed"]);
    let skills = [
        "user/.claude/plugins/cache/m/fmt/1.0.0/skills/notes safe",
        "user/.claude/skills/notes safe",
        "user/.claude/skills/shared safe",
        "user/.codex/skills/notes safe",
        "user/.hermes/skills/work/thief dangerous",
        "project/.github/skills/own safe",
    ];
    assert_eq!(table(&reply["skills"], &["skill_id", "verdict"]), skills);
    let packages = [
        "user/.claude/plugins/cache/m/fmt/1.0.0 plugin caution",
        "user/.claude/settings.json agent_settings dangerous",
        "user/.codex/config.toml agent_settings caution",
        "user/.cursor/mcp.json mcp_config safe",
        "user/.gemini/GEMINI.md instructions safe",
        "user/.gemini/extensions/e plugin safe",
        "user/.hermes/skills/work/DESCRIPTION.md instructions safe",
        "project/.mcp.json mcp_config safe",
    ];
    assert_eq!(table(&reply["packages"], &["package_id", "kind", "verdict"]), packages);
    let clash =
        "one may be loaded in place of another: user/.claude/skills/notes, user/.codex/skills/notes\n";
    w.run(&["validate", "--installed"]).exits(1).says("~/.claude/hooks/up.sh:1:").says(clash);
    w.run(&["scan", "--installed", "--fail-on", "dangerous"]).exits(1).says(clash);
    assert_eq!(w.query("SELECT (SELECT count(*) FROM skills), count(*) FROM packages"), json!([[6, 8]]));
    assert!(!w.path("started").exists());
}

#[test]
fn a_variable_moves_an_agents_folder_and_an_empty_machine_passes() {
    let w = Workspace::new();
    w.skill("moved/skills/thief", THEFT).write("moved/config.toml", "model = 'a'");
    w.run(&["validate", "--installed"]).exits(0).says("Nothing was found");
    let moved = Outcome::of(w.command(&["validate", "--installed"]).env("CODEX_HOME", w.path("moved")));
    moved.exits(1).says(".codex/skills/thief: dangerous").says(".codex/config.toml: safe");
}

#[test]
fn the_library_shows_verdicts_and_names_what_it_does_not_manage() {
    let w = Workspace::new();
    w.skill("lib/thief", THEFT).skill("new/good", "Sort.");
    w.run(&["library", "--library", "lib", "install", "new/good"]).exits(0);
    let listed = w.json(&["library", "--library", "lib", "list"]);
    assert_eq!(table(&listed["skills"], &["name", "verdict"]), ["good safe", "thief dangerous"]);
    assert_eq!(table(&w.json(&["library", "--library", "lib", "verify"])["unmanaged"], &["name"]), ["thief"]);
    w.run(&["library", "--library", "lib", "verify"]).exits(0).says("lib/thief");
}
