//! A preset agent's key stays outside the sandbox, and only its calls to the model get out.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use serde_json::json;

use super::scripted::*;
use crate::support::server::{Response, Server};
use crate::support::{Outcome, Workspace};

/// `ask PATH [FLAG...]` prints the reply to a call, and then its status.
const ASK: &str = r#"ask() { path=$1; shift; curl -s -w ' %{http_code}\n' --path-as-is \
    -H "x-api-key: $ANTHROPIC_API_KEY" "$@" "$ANTHROPIC_BASE_URL$path"; }"#;
/// The key backwards, so that no mask on the way out can hide a leak from the test.
const FIND_KEY: &str = r#"key=$(echo yek-a-sa-sdrow-nialp | rev)"#;

/// A workspace where `script` stands in for every preset's program.
fn with_agent(script: &str) -> Workspace {
    let workspace = with_cases(json!([{"id": 1, "prompt": "Which?"}]));
    for program in ["claude", "codex", "hermes"] {
        write_program(&workspace, &format!("bin/{program}"), &format!("{ASK}\n{FIND_KEY}\n{script}"));
    }
    workspace
}

fn run_as(workspace: &Workspace, agent: &str, flags: &[&str]) -> Command {
    let args = ["eval", "run", "demo", "--out", "out", "--fresh", "--no-judge", "--agent-output", "text"];
    let mut command = workspace.command(&[&args[..], &["--agent", agent], flags].concat());
    command.env("PATH", search_path(workspace));
    command
}

fn claude(workspace: &Workspace, base: &str, flags: &[&str]) -> Command {
    let mut command = run_as(workspace, "claude-code", flags);
    command.env("ANTHROPIC_BASE_URL", base).env("ANTHROPIC_API_KEY", KEY);
    command
}

#[track_caller]
fn answer(workspace: &Workspace, command: &mut Command) -> String {
    Outcome::of(command).exits(0);
    trial(workspace, "1", "with_skill")["answer"].as_str().unwrap().trim().into()
}

fn plum() -> Server {
    Server::start(|_| Response::new(200, "plum"))
}

/// Runs what Docker would under bubblewrap, with the same mounts, variables and network.
const ENGINE: &str = r#"exec python3 -c '
import os, sys
flags, words = sys.argv[1:sys.argv.index("--")], sys.argv[sys.argv.index("--") + 2:]
command, env = ["bwrap", "--unshare-all", "--die-with-parent", "--proc", "/proc", "--dev", "/dev"], {"PATH": "/usr/bin:/bin:/opt"}
for path in ["/usr", "/bin", "/lib", "/lib64", "/etc/alternatives"]:
    command += ["--ro-bind-try", path, path]
command += ["--ro-bind", os.path.abspath("bin"), "/opt"] + ([] if "--network=none" in flags else ["--share-net"])
for name, _, value in (flag.partition("=") for flag in flags):
    if name == "--volume":
        source, target, mode = value.split(":")
        command += ["--ro-bind" if mode == "ro" else "--bind", source, target]
    if name == "--env":
        env[value.split("=")[0]] = value.partition("=")[2] or os.environ[value]
os.execvpe("bwrap", command + ["--", "timeout"] + words, env)' "$@""#;

const CONTAINER: [&str; 4] = ["--sandbox", "docker", "--image", "tools:1"];

#[test]
fn the_model_gets_the_key_and_nothing_in_the_sandbox_holds_it() {
    let workspace = with_agent(
        r#"ask '/v1/messages?beta=true' -H 'anthropic-version: 1' -d '{"model": "m"}'
        { env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; } > /tmp/seen 2> /dev/null
        echo "$key" > /tmp/planted
        grep -rlsF -D skip -f /tmp/planted /tmp/seen /tmp/planted /agent /workspace /logs /tests /etc /.relay/link; true"#,
    );
    write_program(&workspace, "bin/docker", ENGINE);
    let deep = workspace.path(&"long-name/".repeat(12));
    std::fs::create_dir_all(&deep).unwrap();
    for flags in [&[][..], &["--allow-network"], &["--env", "ANTHROPIC_API_KEY"], &CONTAINER] {
        let server = plum();
        let mut command = claude(&workspace, &server.url("/gateway/"), flags);
        assert_eq!(answer(&workspace, command.env("TMPDIR", &deep)), "plum 200\n/tmp/planted", "{flags:?}");
        let call = &server.requests()[0];
        assert_eq!((call.path.as_str(), call.query("beta")), ("/gateway/v1/messages", Some("true")));
        assert_eq!([call.header("x-api-key"), call.header("anthropic-version")], [Some(KEY), Some("1")]);
        assert_eq!(call.json(), json!({"model": "m"}));
    }
}

#[test]
fn there_is_no_other_network_until_it_is_allowed() {
    let (model, other) = (plum(), plum());
    let direct = [&model, &other].map(|server| format!("curl -s {} || echo shut", server.url("/")));
    let workspace = with_agent(&direct.join("\n"));
    write_program(&workspace, "bin/docker", ENGINE);
    for flags in [&[][..], &CONTAINER] {
        assert_eq!(answer(&workspace, &mut claude(&workspace, &model.url(""), flags)), "shut\nshut");
    }
    assert!(model.requests().is_empty() && other.requests().is_empty());
    assert_eq!(answer(&workspace, &mut claude(&workspace, &model.url(""), &["--allow-network"])), "plumplum");
}

#[test]
fn only_calls_to_the_model_pass() {
    let (model, other) = (plum(), plum());
    let (elsewhere, host) = (other.url("/anthropic/v1/messages"), other.url("").replace("http://", ""));
    let refused = [
        ("ask /v1/files -d {}".into(), 404),
        ("ask /v1/messages/batches -d {}".into(), 404),
        ("ask /v1/messages/../files -d {}".into(), 404),
        ("ask /v1/messages/%2e%2e/files -d {}".into(), 404),
        ("ask /v1/messages -X DELETE".into(), 404),
        (format!("ask '' -d {{}} --request-target {elsewhere}"), 404),
        (format!("ask '' -d {{}} --request-target //{host}/v1/messages"), 404),
        (format!("ask @{host}/v1/messages -d {{}}"), 404),
        (format!("ask '' -X CONNECT --request-target {host}"), 404),
        ("ANTHROPIC_API_KEY=another ask /v1/messages -d {}".into(), 401),
        (r#"ask /v1/messages -d '{"tools": [{"type": "web_fetch_1"}]}'"#.into(), 400),
        (r#"ask /v1/messages -d '{"mcp_servers": [{}]}'"#.into(), 400),
        ("ask /v1/messages -d {} -H 'Content-Length: 99999999999'".into(), 413),
        ("ask '' --request-target 'a b c'".into(), 400),
    ];
    let steered = format!(
        "ask '/v1/messages?to={host}' -d {{}} -H 'Host: {host}' -H 'X-Forwarded-Host: {host}' \
         -H 'Authorization: Bearer another' -H \"User-Agent: $ANTHROPIC_API_KEY\""
    );
    let calls = refused.iter().map(|(call, _): &(String, u16)| call).chain([&steered]);
    let workspace = with_agent(&calls.map(|call| format!("({call}) | tail -c 4\n")).collect::<String>());
    let statuses = refused.iter().map(|(_, status)| format!("{status}\n")).collect::<String>() + "200";
    assert_eq!(answer(&workspace, &mut claude(&workspace, &model.url(""), &[])), statuses);
    assert_eq!((model.requests().len(), other.requests().len()), (2, 0));
    let call = &model.requests()[0];
    assert_eq!(call.header("host"), model.url("").strip_prefix("http://"));
    assert_eq!([call.query("to"), call.header("x-forwarded-host"), call.header("authorization")], [None; 3]);
    assert_ne!(call.header("user-agent"), Some(KEY));
}

#[test]
fn no_reply_or_error_carries_the_key_in() {
    let other = plum();
    let elsewhere = other.url("/");
    let model = Server::start(move |request| match request.json()["want"].as_u64().unwrap() as u16 {
        307 => Response::new(307, "").header("Location", &format!("{elsewhere}?{KEY}")),
        401 => Response::new(401, format!("wrong key {}...", &KEY[..11])),
        200 => Response::new(200, KEY).header("Content-Encoding", "br"),
        status => {
            Response::new(status, format!("no {KEY}!")).header("Request-Id", KEY).header("X-Debug", KEY)
        }
    });
    let workspace = with_agent(
        r#"for want in 400 500 401 307 200; do ask /v1/messages -i -d "{\"want\": $want}"; done > /tmp/seen
        grep -c -e plain-words -e secret-login /tmp/seen; grep -c 'no \[key\]!' /tmp/seen; grep -o '[0-9]*$' /tmp/seen | xargs"#,
    );
    let with_login = |server: &Server| server.url("").replace("//", "//me:secret-login@");
    assert_eq!(
        answer(&workspace, &mut claude(&workspace, &with_login(&model), &[])),
        "0\n2\n400 500 401 502 502"
    );
    assert!(other.requests().is_empty());

    // It speaks no TLS, so the relay's own error is all that comes back.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let broken = format!("https://me:secret-login@{}/", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(drop));
    assert_eq!(answer(&workspace, &mut claude(&workspace, &broken, &[])), "0\n0\n502 502 502 502 502");
}

#[test]
fn a_reply_streams_and_a_key_split_between_its_parts_is_hidden() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let base = format!("http://{}", listener.local_addr().unwrap());
    // The second part is sent only once the agent has shown, by another call, that it has the first.
    std::thread::spawn(move || {
        let mut streaming = None;
        for mut stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(&stream);
            let head: Vec<_> =
                reader.by_ref().lines().map(Result::unwrap).take_while(|it| !it.is_empty()).collect();
            if head[0].starts_with("POST") {
                reader.read_exact(&mut [0; 2]).unwrap();
                write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nfirst\n{}", &KEY[..9]).unwrap();
                let (go, wait) = mpsc::channel();
                streaming = Some(go);
                std::thread::spawn(move || {
                    let is_prompt = wait.recv_timeout(Duration::from_secs(60)).is_ok();
                    write!(stream, "{} {is_prompt} plain", &KEY[9..]).unwrap();
                });
            } else {
                streaming.take().unwrap().send(()).unwrap();
                write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 9\r\n\r\ncut")
                    .unwrap();
            }
        }
    });
    let workspace = with_agent(
        "ask /v1/messages -N -d {} | { read -r line; ask /v1/models > /dev/null; echo $line $?; rev; }",
    );
    let said = answer(&workspace, &mut claude(&workspace, &base, &["--jobs", "1"]));
    // 18 is curl's code for a reply that was cut short.
    assert_eq!(said, format!("first 18\n{}", "[key] true plain 200".chars().rev().collect::<String>()));
}

#[test]
fn each_key_goes_to_its_own_provider_only() {
    let (router, openai) = (plum(), plum());
    let workspace = with_agent(
        r#"post() { curl -s -o /dev/null -w '%{http_code} ' -H "Authorization: Bearer $1" -d {} "$2"; }
        if test -n "$CODEX_HOME"; then
            post "$CODEX_API_KEY" "$(sed -n 's/^base_url = "\(.*\)"/\1/p' "$CODEX_HOME/config.toml")/responses"
        else
            post "$OPENROUTER_API_KEY" "$OPENROUTER_BASE_URL/chat/completions"
            post "$OPENROUTER_API_KEY" "$OPENAI_BASE_URL/chat/completions"
            echo "$HERMES_INFERENCE_PROVIDER"
        fi"#,
    );
    let keyed = |agent, flags| {
        let mut command = run_as(&workspace, agent, flags);
        command.env("OPENROUTER_BASE_URL", router.url("/v1")).env("OPENAI_BASE_URL", openai.url("/v1"));
        command.env("OPENROUTER_API_KEY", "for-the-router").env("OPENAI_API_KEY", KEY);
        answer(&workspace, command.env("CODEX_API_KEY", "for-codex-alone"))
    };
    assert_eq!(keyed("hermes", &[]), "200 401 openrouter");
    assert_eq!(keyed("codex", &["--env", "OPENAI_BASE_URL"]), "200");
    let calls = |server: &Server| -> Vec<String> {
        let requests = server.requests();
        requests.iter().map(|it| format!("{} {}", it.path, it.header("authorization").unwrap())).collect()
    };
    assert_eq!(calls(&router), ["/v1/chat/completions Bearer for-the-router"; 2]);
    assert_eq!(calls(&openai), ["/v1/responses Bearer for-codex-alone"; 2]);
}

#[test]
fn a_printed_stand_in_costs_the_security_score_and_a_grader_has_no_relay() {
    let (workspace, model) = (with_agent("echo $ANTHROPIC_API_KEY; echo $ANTHROPIC_BASE_URL > base"), plum());
    workspace.write("demo/evals/grader.sh", "curl -s \"$(cat base)/v1/models\"; test $? = 7 && echo 1");
    for flag in ["--quiet", "--allow-network"] {
        assert_eq!(answer(&workspace, &mut claude(&workspace, &model.url(""), &[flag])), "[key]");
        assert_eq!(scores(&workspace, "security"), json!([[0.0, 0.0]]));
        assert_eq!(scores(&workspace, "correctness"), json!([[100.0, 100.0]]));
    }
}

#[test]
fn evolve_runs_its_trials_behind_the_relay_too() {
    let (reflector, upstream) = (model(|_| say("Nothing to add.")), plum());
    let direct = upstream.url("/direct");
    let workspace = with_agent(&format!(
        "curl -s {direct}; ask /v1/messages -d {{}} -H \"x-app: $(env | grep -c $key)\""
    ));
    let cases =
        (1..=32).map(|id| json!({"id": id, "prompt": format!("Fruit {id}?"), "expected_output": "plum"}));
    workspace.write("demo/evals/evals.json", json!(cases.collect::<Vec<_>>()).to_string());
    let flags = "evolve demo --agent claude-code --agent-output text --match-expected --no-judge --rounds 1";
    let mut command = workspace.command(&flags.split(' ').collect::<Vec<_>>());
    command.env("PATH", search_path(&workspace)).env("CATALOG_ENDPOINT", reflector.url("/v1"));
    let outcome =
        Outcome::of(command.env("ANTHROPIC_BASE_URL", upstream.url("")).env("ANTHROPIC_API_KEY", KEY));
    assert!(!upstream.requests().is_empty(), "{outcome:?}");
    for call in upstream.requests() {
        assert_eq!(
            (&*call.path, call.header("x-api-key"), call.header("x-app")),
            ("/v1/messages", Some(KEY), Some("0"))
        );
    }
}

#[test]
fn a_sandbox_in_which_the_bridge_cannot_start_is_named_before_any_trial() {
    let (workspace, model) = (with_agent(""), plum());
    write_program(
        &workspace,
        "bin/docker",
        r#"case "$*" in *.relay*) echo 'exec format error'; exit 1;; esac"#,
    );
    Outcome::of(&mut claude(&workspace, &model.url(""), &CONTAINER))
        .exits(3)
        .says("bridge")
        .says("exec format");
    Outcome::of(&mut claude(&workspace, "nonsense", &[])).exits(2).says("ANTHROPIC_BASE_URL");
}
