//! The exit codes and JSON fields of every command and MCP tool.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use super::names::commands;
use super::promise::{Lines, hold};
use super::tour::{LESSON, Tour, endpoint, ticket_cases};
use crate::history::{PIPES, prose};
use crate::review::{PAYLOAD, judge};
use crate::support::{Workspace, skill_md};

/// Objects whose keys are data.
const MAPS: [&str; 2] = [".errors", ".left_alone"];

/// Adds a line for each field under `path`, and another for its type unless it is null.
fn describe(path: &str, value: &Value, lines: &mut Lines) {
    let kind = match value {
        Value::Null => return,
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(items) => {
            items.iter().for_each(|item| describe(&format!("{path}[]"), item, lines));
            "array"
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                let name = if MAPS.iter().any(|map| path.ends_with(map)) { "*" } else { name };
                lines.insert(format!("{path}.{name}"));
                describe(&format!("{path}.{name}"), field, lines);
            }
            "object"
        }
    };
    lines.insert(format!("{path}: {kind}"));
}

/// A field needs no line of its own once its type has one.
fn without_repeats(lines: Lines) -> Lines {
    let typed: Lines = lines.iter().filter_map(|line| Some(line.split_once(": ")?.0.to_owned())).collect();
    &lines - &typed
}

/// The commands that the tour has not run, and the ways of failing.
fn the_rest(tour: &mut Tour) {
    tour.skill(
        "library/notes-again",
        "Records a meeting. Use after one.",
        &(prose("notes") + "[More](x.md)"),
    );
    tour.skill("extra/minutes", "Records a meeting. Use after one.", &prose("notes"));
    tour.w.write("extra/minutes/more.md", "More.").write("library/backup/added.md", "By hand.");
    tour.w
        .write("golden.json", ticket_cases(32))
        .write("quiet.toml", "policy.severity.'security/runs-download' = 'off'");
    tour.endpoint = endpoint(LESSON);
    let steps = [
        (0, "rules"),
        (2, "rules no-such-rule"),
        (0, "validate team/notes"),
        (1, "validate team"),
        (2, "validate no-such-folder"),
        (3, "validate team/notes --checks schema --fail-on dangerous"),
        (0, "show team/notes"),
        (0, "show team/notes-pro"),
        (0, "show team/deploy"),
        (0, "search meeting"),
        (0, "similar extra/minutes"),
        (1, "similar team/notes-pro --fail-on tampered"),
        (0, "dedupe --explain team/notes team/notes-pro"),
        (0, "dedupe --shard 1/2"),
        (1, "dedupe --fail-on tampered"),
        (3, "dedupe --no-semantic --fail-on overlap"),
        (2, "dedupe --threshold 90"),
        (1, "diff --fail-on rug-pull"),
        (1, "triage list --fail-on open-alarm"),
        (0, "triage accept team/deploy --by ana --reason ours --until 2999-01-01"),
        (0, "triage block team/deploy --by ana --reason theft"),
        (0, "triage reopen team/deploy --by ana --reason unsure"),
        (0, "triage list --all"),
        (0, "report"),
        (0, "sync"),
        (1, "scan team --fail-on dangerous"),
        (0, "scan team --config quiet.toml --store store"),
        (0, "diff"),
        (0, "scan team --checks schema"),
        (0, "diff"),
        (0, "scan team --shard 1/2 --store one"),
        (0, "scan team --shard 2/2 --store two"),
        (2, "merge one --store merged"),
        (0, "merge one two --store merged"),
        (0, "library list --archived"),
        (0, "library restore deploy"),
        (0, "library list"),
        (1, "library verify"),
        (0, "library rollback backup 1"),
        (0, "library history backup"),
        (0, "library curate --include installed --stale-days 0"),
        (0, "library install extra/minutes --dry-run"),
        (1, "library install team/preview"),
        (1, "library promote notes"),
        (0, "library unpin notes"),
        (0, "library remove notes"),
        (0, "eval init extra/minutes --no-model"),
        (1, "eval run team/notes-pro"),
        (0, "evolve tickets --cases golden.json --out evolved --match-expected"),
        (0, "gate tickets evolved/candidate/tickets --scores evolved/held-out.json"),
        (3, "gate tickets evolved/candidate/tickets"),
        (1, "gate team/notes team/notes-pro"),
        (0, "doctor"),
        (0, "completions bash"),
        (0, "man"),
    ];
    for (code, line) in steps {
        tour.step(code, line);
    }
    tour.skill("extra/slips", "Mends slips. Use when: typing", "Look.");
    tour.step(0, "validate extra/slips --fix");
    second_opinion(tour);
}

fn second_opinion(tour: &mut Tour) {
    tour.step(2, "review");
    tour.skill("team/sums", "Adds up a bill. Use when one is due.", PAYLOAD);
    let judge = judge();
    let review = format!("\n[review]\nendpoint = '{}'\nmodel = 'judge'", judge.url("/v1"));
    tour.w.write("review.toml", tour.w.read("catalog.toml") + &review);
    tour.step(0, "nightly --config review.toml");
    tour.w.write("team/sums/more.md", "More.");
    tour.step(0, "scan team");
    tour.step(0, "review --config review.toml");
}

#[test]
fn every_commands_exit_codes_and_fields_stay() {
    let mut tour = Tour::whole();
    the_rest(&mut tour);
    let commands = commands(&tour.w);
    let has_subcommands = |name: &String| commands.iter().any(|other| other.starts_with(&format!("{name} ")));
    let mut not_run: Lines = commands[1..].iter().filter(|name| !has_subcommands(name)).cloned().collect();
    let mut fields = Lines::new();
    for step in &tour.steps {
        let calls = |name: &&String| format!("{} ", step.line).starts_with(&format!("{name} "));
        let command = commands.iter().rfind(calls).unwrap();
        not_run.remove(command);
        describe(&format!("{command} $"), &step.reply, &mut fields);
    }
    assert_eq!(not_run, Lines::from(["mcp".into()]), "add a step for each new command");
    hold("json", &without_repeats(fields));
    hold("exit-codes", &tour.steps.iter().map(|step| format!("{}: {}", step.line, step.code)).collect());
}

#[test]
fn every_mcp_tools_arguments_and_fields_stay() {
    let w = Workspace::new();
    w.skill("lib/demo", "Sort.").write("lib/demo/more.md", "More.").skill("lib/other", "Sort.");
    w.skill("team/rows", "Sort the rows.").json(&["scan", "team"]);
    let mut command = w.command(&["mcp", "--library", "lib", "--writable"]);
    let mut server =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut input, mut output) =
        (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()).lines());
    let mut ask = |method: &str, params: Value| {
        writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
            .unwrap();
        serde_json::from_str::<Value>(&output.next().unwrap().unwrap()).unwrap()["result"].take()
    };
    let client = json!({"name": "test", "version": "1"});
    ask("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}));

    let mut lines = Lines::new();
    for tool in ask("tools/list", json!({}))["tools"].as_array().unwrap() {
        let (name, schema) = (tool["name"].as_str().unwrap(), &tool["inputSchema"]);
        for (argument, about) in schema["properties"].as_object().unwrap() {
            let is_required = schema["required"].as_array().unwrap().contains(&json!(argument));
            let need = if is_required { "needs" } else { "takes" };
            lines.insert(format!("{name} {need} {argument}: {}", about["type"].as_str().unwrap()));
        }
    }
    let calls = [
        ("list", json!({"limit": 1})),
        ("view", json!({"name": "demo"})),
        ("view", json!({"name": "team/rows"})),
        ("search", json!({"query": "rows"})),
        ("validate", json!({"content": skill_md("draft", PIPES)})),
        ("create", json!({"name": "new", "content": skill_md("new", "Sort.")})),
        ("patch", json!({"name": "new", "old_text": "Sort.", "new_text": "Sort well."})),
        ("archive", json!({"name": "new"})),
    ];
    for (name, arguments) in calls {
        let result = ask("tools/call", json!({"name": name, "arguments": arguments}));
        describe(&format!("{name} $"), &result["structuredContent"], &mut lines);
    }
    drop(input);
    assert!(server.wait().unwrap().success());
    hold("mcp", &without_repeats(lines));
}
