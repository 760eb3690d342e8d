//! Presets and templates, against stand-ins that check their arguments and print each agent's events.

use serde_json::{Value, json};

use super::scripted::*;
use crate::support::{Outcome, Workspace};

const PROMPT: &str = "Which fruit; $(false) {home}?";

struct StandIn {
    agent: &'static str,
    program: &'static str,
    arguments: &'static str,
    skills_dir: &'static str,
    key: &'static str,
    /// Printed only if the skill is installed.
    loading: Vec<Value>,
    /// `ANSWER` is filled in. The tokens add up to 30.
    ending: Vec<Value>,
}

impl StandIn {
    fn check(&self) {
        let workspace = with_cases(json!([{"id": 1, "prompt": PROMPT, "expected_output": "plum"}]));
        let lines = |events: &[Value]| events.iter().map(|event| format!("{event}\n")).collect::<String>();
        let Self { program, skills_dir, key, .. } = self;
        let arguments = self.arguments.replace("PROMPT", PROMPT);
        let script = format!(
            "test \"$*\" = '{arguments} --model big' || {{ echo \"wrong: $*\"; exit 9; }}\n\
             test -n \"${key}\" -a -z \"$OTHER_TOKEN\" || exit 8\nanswer=fig\n\
             if test -f \"{skills_dir}/demo/SKILL.md\"; then answer=plum; cat <<'END'\n{}END\nfi\n\
             sed \"s/ANSWER/$answer/\" <<'END'\n{}END",
            lines(&self.loading),
            lines(&self.ending)
        );
        write_program(&workspace, &format!("bin/{program}"), &script);
        let args = [
            "eval",
            "run",
            "demo",
            "--out",
            "out",
            "--agent",
            self.agent,
            "--model",
            "big",
            "--match-expected",
        ];
        let mut command = workspace.command(&args);
        Outcome::of(command.env("PATH", search_path(&workspace)).env(key, KEY).env("OTHER_TOKEN", "x"))
            .exits(0);
        assert_eq!(scores(&workspace, "correctness"), json!([[0.0, 100.0]]));
        assert_eq!(scores(&workspace, "discoverability"), json!([[0.0, 100.0]]));
        assert_eq!(trial(&workspace, "1", "with_skill")["tokens"], 30);
    }
}

#[test]
fn claude_code() {
    let block = |block: Value| json!({"type": "assistant", "message": {"content": [block]}});
    let usage = json!({"input_tokens": 5, "cache_read_input_tokens": 20, "output_tokens": 5});
    StandIn {
        agent: "claude-code",
        program: "claude",
        arguments: "-p PROMPT --output-format stream-json --verbose --no-session-persistence \
                    --allowedTools Bash,Read,Write,Edit,Glob,Grep,Skill,WebFetch",
        skills_dir: "$HOME/.claude/skills",
        key: "ANTHROPIC_API_KEY",
        loading: vec![
            block(json!({"type": "tool_use", "id": "a", "name": "Skill", "input": {"skill": "demo"}})),
            block(json!({"type": "tool_result", "tool_use_id": "a", "content": "Launching skill: demo"})),
        ],
        ending: vec![
            json!({"type": "system", "subtype": "init"}),
            json!({"type": "result", "is_error": false, "result": "ANSWER", "usage": usage}),
        ],
    }
    .check();
}

#[test]
fn codex() {
    let item = |item: Value| json!({"type": "item.completed", "item": item});
    let command = "/bin/bash -lc \"cat /agent/.agents/skills/demo/SKILL.md\"";
    let usage = json!({"input_tokens": 25, "cached_input_tokens": 20, "output_tokens": 5});
    StandIn {
        agent: "codex",
        program: "codex",
        arguments: "exec --json --ephemeral --skip-git-repo-check --sandbox danger-full-access -C /workspace PROMPT",
        skills_dir: "$CODEX_HOME/../.agents/skills",
        key: "CODEX_API_KEY",
        loading: vec![item(json!({"id": "1", "type": "command_execution", "command": command, "status": "completed"}))],
        ending: vec![
            item(json!({"id": "2", "type": "agent_message", "text": "ANSWER"})),
            json!({"type": "turn.completed", "usage": usage}),
        ],
    }
    .check();
}

#[test]
fn hermes() {
    StandIn {
        agent: "hermes",
        program: "hermes",
        arguments: "chat -Q -q PROMPT --format stream-json",
        skills_dir: "$HERMES_HOME/skills",
        key: "OPENROUTER_API_KEY",
        loading: vec![
            json!({"type": "tool_use", "name": "skill_view", "input": {"name": "demo"}}),
            json!({"type": "tool_result", "name": "skill_view", "output": "...", "is_error": false}),
        ],
        ending: vec![
            json!({"type": "system", "subtype": "init"}),
            json!({"type": "result", "exit_code": 0, "text": "ANSWER", "tokens": {"input": 25, "total": 30}}),
        ],
    }
    .check();
}

#[test]
fn an_agent_from_the_settings_gets_its_key_which_reaches_no_file() {
    let workspace = with_cases(json!([{"id": 1, "prompt": "Which?"}]));
    let script = r#"echo '{"total_tokens": 7}' > "$2"; cat "$1"; ls ~/own; echo "$MY_KEY""#;
    write_program(&workspace, "home/mine", script);
    let settings = "[eval.agents.mine]\ncommand = 'home/mine {prompt_file} {usage_file}'\nskills_dir = 'own'\nenv = ['MY_KEY']\n";
    let mut command = workspace
        .write("catalog.toml", settings)
        .command(&["eval", "run", "demo", "--out", "out", "--agent", "mine"]);
    Outcome::of(&mut command).exits(2).says("MY_KEY is not set");
    Outcome::of(command.env("MY_KEY", KEY)).exits(0);
    let trial = trial(&workspace, "1", "with_skill");
    assert_eq!((&trial["answer"], &trial["tokens"]), (&json!("Which?demo\n[key]"), &json!(7)));
    assert_eq!(scores(&workspace, "security"), json!([[0.0, 0.0]]));
    assert!(!is_on_disk(&workspace, KEY));
}

#[test]
fn doctor_checks_the_sandbox_the_endpoint_and_the_agent() {
    let (workspace, server) = (Workspace::new(), obedient_model());
    write_program(&workspace, "bin/codex", "echo 'cannot find node' >&2; exit 127");
    let mut command = workspace.command(&["doctor"]);
    command.env("PATH", search_path(&workspace));
    Outcome::of(&mut command).says("bubblewrap starts").says("none is set").says("cannot find node");
    assert!(server.requests().is_empty());
    Outcome::of(command.env("OPENAI_BASE_URL", server.url("/v1"))).says("lists 1 model");
}
