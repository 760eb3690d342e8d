//! A plugin: a folder that Claude Code, Codex, Cursor, Copilot, Gemini CLI or OpenClaw installs whole.

use std::path::Path;

use super::kind::{Kind, Listing, Located, Use, folder_before};
use crate::model::PackageKind;

/// Agent Plugins and Copilot keep it at the top, as do many programs that are no agent.
const BARE_MANIFEST: &str = "plugin.json";
const MARKERS: [&str; 11] = [
    ".claude-plugin/plugin.json",
    ".codex-plugin/plugin.json",
    ".cursor-plugin/plugin.json",
    ".github/plugin/plugin.json",
    ".plugin/plugin.json",
    "gemini-extension.json",
    "openclaw.plugin.json",
    BARE_MANIFEST,
    // Claude Code needs no manifest.
    "hooks/hooks.json",
    "com.github.copilot/hooks/hooks.json",
    "monitors/monitors.json",
];
const CONFIGS: [&str; 2] = ["hooks.json", "settings.json"];
const SERVERS: [&str; 7] = [
    ".mcp.json",
    "mcp.json",
    ".lsp.json",
    "lsp.json",
    ".github/mcp.json",
    ".github/lsp.json",
    "com.github.copilot/lsp.json",
];
const PROMPT_FOLDERS: [&str; 2] = ["commands", "agents"];
const MANIFEST_WORDS: [&str; 7] = [
    "agent-plugins.org",
    "\"skills\"",
    "\"agents\"",
    "\"commands\"",
    "\"hooks\"",
    "mcpServers",
    "lspServers",
];

pub(super) const KIND: Kind =
    Kind { label: PackageKind::Plugin, markers: &MARKERS, used_as: Some(Use::Config), claim };

fn claim(found: &mut Located, listing: &Listing) -> bool {
    let is_bare = folder_before(&found.path, BARE_MANIFEST) == Some(&found.folder);
    let is_an_agents = || {
        let mut parts = CONFIGS.iter().chain(&SERVERS).chain(&PROMPT_FOLDERS).chain(&["skills"]);
        let manifest = listing.text(&found.path);
        parts.any(|part| listing.has(&found.folder.join(part)))
            || MANIFEST_WORDS.iter().any(|word| manifest.contains(word))
    };
    let is_plugin = !is_bare || is_an_agents();
    *found = Located::plugin(&found.folder);
    is_plugin
}

/// The folder that `file` makes a plugin with no manifest, if its neighbours have one: a command's or a subagent's.
pub(super) fn folder_of_prompt(file: &Path) -> Option<&Path> {
    ["commands/*.md", "agents/*.md"].into_iter().find_map(|marker| folder_before(file, marker))
}

fn is_among(file: &Path, names: &[&str]) -> bool {
    names.iter().any(|name| file.as_os_str().eq_ignore_ascii_case(name))
}

/// Whether a folder with these files, each from its top, has a plugin's manifest.
pub fn is_plugin<'a>(mut files: impl Iterator<Item = &'a Path>) -> bool {
    files.any(|file| is_among(file, &MARKERS))
}

/// What its place alone says of a plugin's file. A manifest may name more.
pub fn use_in_plugin(file: &Path) -> Option<Use> {
    let within = file.strip_prefix("com.github.copilot").unwrap_or(file);
    let is_prompt = within.iter().next().is_some_and(|top| is_among(top.as_ref(), &PROMPT_FOLDERS))
        && file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"));
    match () {
        _ if is_among(file, &MARKERS) || is_among(file, &CONFIGS) => Some(Use::Config),
        _ if is_among(file, &SERVERS) => Some(Use::Servers),
        _ => is_prompt.then_some(Use::Prompt),
    }
}
