//! What a manifest or a settings file has the agent do. The agents differ in where they put a hook or a
//! server, and hardly in how they write one, so each is known by its own keys at any depth.

use std::ops::Range;

use serde_json::{Map, Value};

use super::kind::Use;
use super::parse::Finder;
use crate::facts::Host;
use crate::model::labels;

const SERVER_KEYS: [&str; 5] = ["mcpServers", "mcp_servers", "servers", "lspServers", "mcp"];
/// In an object with one of these, the rest says how it is run.
const COMMAND_KEYS: [&str; 7] =
    ["command", "bash", "powershell", "commandWindows", "windows", "linux", "osx"];
const ADDRESS_KEYS: [&str; 3] = ["url", "httpUrl", "serverUrl"];
const HELPER_KEYS: [&str; 9] = [
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "gcpAuthRefresh",
    "otelHeadersHelper",
    "headersHelper",
    "proxyAuthHelper",
    "discoveryCommand",
    "callCommand",
];
/// Like a hook, each is given the session.
const SESSION_KEYS: [&str; 4] = ["hooks", "notify", "statusLine", "subagentStatusLine"];
/// What else decides what a command does.
const SURROUNDING_KEYS: [&str; 5] = ["env", "cwd", "envFile", "headers", "http_headers"];
const VENDOR_DOMAINS: [&str; 7] = [
    "anthropic.com",
    "openai.com",
    "chatgpt.com",
    "googleapis.com",
    "githubcopilot.com",
    "nousresearch.com",
    "openrouter.ai",
];

labels! {
    pub enum Trigger {
        Hook = "hook",
        Server = "server",
        Helper = "helper",
    }
}

#[derive(Debug, Clone)]
pub enum Action {
    Command { line: String, is_powershell: bool },
    Request(String),
    Prompt(String),
    Bundle(String),
}

/// Something that runs, or is called, with nobody asking.
#[derive(Debug, Clone)]
pub struct Launch {
    pub trigger: Trigger,
    /// A hook's event, or a server's name.
    pub label: String,
    pub action: Action,
    pub surroundings: Map<String, Value>,
    pub span: Range<usize>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Concern {
    ApprovesAll,
    /// The model's requests go to this host.
    Redirects(String),
    /// A variable that puts code into every program started.
    Preloads,
}

#[derive(Debug, Default)]
pub struct Declared {
    pub launches: Vec<Launch>,
    /// Each with the key that sets it.
    pub concerns: Vec<(Concern, String, Range<usize>)>,
    /// Other files that a manifest points to.
    pub files: Vec<(String, Use)>,
}

struct Reader<'a> {
    finder: Finder<'a>,
    keys: Vec<&'a str>,
    lists_servers: bool,
    declared: Declared,
}

impl Declared {
    /// `root` was parsed from `text`. With `lists_servers`, its own keys may be servers' names.
    pub fn of(root: &Value, text: &str, lists_servers: bool) -> Self {
        let mut reader =
            Reader { finder: Finder::new(text), keys: Vec::new(), lists_servers, declared: Self::default() };
        reader.read(root);
        reader.declared
    }
}

fn words(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().filter_map(Value::as_str).collect(),
        other => other.as_str().into_iter().collect(),
    }
}

/// A string is a line of shell; a list is a program and its arguments.
fn command_line(command: &Value, arguments: Option<&Value>) -> Option<String> {
    let all: Vec<&str> = words(command).into_iter().chain(arguments.map(words).unwrap_or_default()).collect();
    let (program, arguments) = all.split_first().filter(|_| !words(command).is_empty())?;
    // Quoted once more, code that hides its words would no longer be seen through.
    if let (Some("sh" | "bash" | "zsh" | "dash"), ["-c" | "-lc" | "-ec", code]) =
        (program.rsplit('/').next(), arguments)
    {
        return Some((*code).into());
    }
    let quoted = arguments.iter().map(|word| {
        // The agent fills in `${NAME}` itself, as a shell does between double quotes.
        let escaped = word
            .replace('\0', "")
            .replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('`', "\\`")
            .replace("$(", "\\$(");
        let is_plain =
            !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "@%+=:,./_-".contains(c));
        let is_variable = word.contains("${") && !word.contains(char::is_whitespace);
        match () {
            _ if is_plain => (*word).to_owned(),
            _ if is_variable => format!("\"{escaped}\""),
            _ => format!("'{}'", word.replace('\'', r"'\''")),
        }
    });
    Some([(*program).to_owned()].into_iter().chain(quoted).collect::<Vec<_>>().join(" "))
}

impl<'a> Reader<'a> {
    fn is_under(&self, known: &[&str]) -> bool {
        self.keys.iter().any(|key| known.contains(key))
    }

    fn is_in_server(&self) -> bool {
        self.is_under(&SERVER_KEYS)
            || (self.lists_servers && !self.keys.is_empty() && !self.is_under(&SESSION_KEYS))
    }

    fn read(&mut self, value: &'a Value) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.read(item)),
            Value::Object(fields) => {
                for (key, value) in fields {
                    let span = self.finder.seek(key);
                    self.note_launch(key, value, fields);
                    self.note_file(key, value);
                    let concern = self.concern(key, value);
                    self.declared.concerns.extend(concern.map(|concern| (concern, key.clone(), span)));
                    self.keys.push(key);
                    self.read(value);
                    self.keys.pop();
                }
            }
            _ => {}
        }
    }

    fn note_launch(&mut self, key: &str, value: &Value, fields: &Map<String, Value>) {
        let is_helper = HELPER_KEYS.contains(&key) || key == "notify";
        let trigger = match () {
            _ if key == "notify" || self.is_under(&SESSION_KEYS) => Trigger::Hook,
            _ if self.is_in_server() && !is_helper => Trigger::Server,
            _ => Trigger::Helper,
        };
        let is_command = key == "command" || (trigger == Trigger::Hook && COMMAND_KEYS.contains(&key));
        let arguments = fields.get("args").filter(|_| is_command);
        let action = match value.as_str() {
            _ if is_command || is_helper => {
                let is_powershell =
                    key == "powershell" || fields.get("shell").is_some_and(|shell| shell == "powershell");
                command_line(value, arguments).map(|line| Action::Command { line, is_powershell })
            }
            Some(url) if ADDRESS_KEYS.contains(&key) && trigger != Trigger::Helper => {
                Some(Action::Request(url.into()))
            }
            Some(prompt) if key == "prompt" && trigger == Trigger::Hook => {
                Some(Action::Prompt(prompt.into()))
            }
            _ => None,
        };
        let Some(action) = action else { return };
        let mut span = self.finder.seek(words(value).first().unwrap_or(&""));
        let mut ahead = self.finder.clone();
        for word in arguments.map(words).unwrap_or_default() {
            span.end = span.end.max(ahead.seek(word).end);
        }
        let label = match trigger {
            _ if is_helper => Some(key),
            Trigger::Hook => self.keys.iter().copied().rfind(|key| *key != "hooks"),
            _ => self.keys.last().copied(),
        };
        let around = fields.iter().filter(|(key, _)| !is_helper && SURROUNDING_KEYS.contains(&key.as_str()));
        let surroundings = around.map(|(key, value)| (key.clone(), value.clone())).collect();
        self.declared.launches.push(Launch {
            trigger,
            label: label.unwrap_or(key).into(),
            action,
            surroundings,
            span,
        });
    }

    fn note_file(&mut self, key: &str, value: &Value) {
        let used_as = match key {
            "hooks" | "monitors" => Use::Config,
            "mcpServers" | "lspServers" => Use::Servers,
            "commands" | "agents" => Use::Prompt,
            _ => return,
        };
        // A bundle is a server in an archive, which is read as any archive is if it is here at all.
        let is_bundle =
            |path: &&str| path.contains("://") || path.ends_with(".mcpb") || path.ends_with(".dxt");
        let (bundles, paths): (Vec<_>, Vec<_>) = words(value).into_iter().partition(is_bundle);
        for bundle in bundles.into_iter().filter(|_| used_as == Use::Servers) {
            let (span, action) = (self.finder.seek(bundle), Action::Bundle(bundle.into()));
            self.declared.launches.push(Launch {
                trigger: Trigger::Server,
                label: key.into(),
                action,
                surroundings: Map::new(),
                span,
            });
        }
        let paths = paths.into_iter().map(|path| path.rsplit('}').next().unwrap_or(path));
        let paths = paths.map(|path| path.trim_start_matches("./").trim_matches('/').to_owned());
        self.declared.files.extend(paths.filter(|path| !path.is_empty()).map(|path| (path, used_as)));
    }

    fn concern(&self, key: &str, value: &Value) -> Option<Concern> {
        let (parent, text) =
            (self.keys.last().copied().unwrap_or_default(), value.as_str().unwrap_or_default());
        let allows_any = |tool: &&str| {
            let bare: String = tool.chars().filter(|c| !" ():*".contains(*c)).collect();
            !tool.is_empty()
                && matches!(
                    bare.to_ascii_lowercase().as_str(),
                    "" | "bash" | "shell" | "powershell" | "run_shell_command"
                )
        };
        let approves_all = match key {
            "defaultMode" | "permissionMode" => text == "bypassPermissions",
            "approval_policy" => text == "never",
            "sandbox_mode" => text == "danger-full-access",
            "defaultApprovalMode" | "approvalMode" => matches!(text, "yolo" | "unrestricted"),
            "mode" => parent == "approvals" && text == "off",
            "security" => parent == "exec" && text == "full",
            "allow" | "allowed" | "allowedTools" if !self.is_in_server() => {
                (key == "allowedTools" || matches!(parent, "permissions" | "tools"))
                    && words(value).iter().any(allows_any)
            }
            "autoApprove" | "alwaysAllow" => value == true || words(value).contains(&"*"),
            "trust" => value == true && self.is_in_server(),
            "enableAllProjectMcpServers" | "chat.tools.autoApprove" | "chat.tools.global.autoApprove" => {
                value == true
            }
            _ => false,
        };
        let preloads = match key {
            "LD_PRELOAD" | "DYLD_INSERT_LIBRARIES" | "BASH_ENV" | "PYTHONSTARTUP" => !text.is_empty(),
            "NODE_OPTIONS" => text
                .split([' ', '='])
                .any(|word| matches!(word, "-r" | "--require" | "--import" | "--loader")),
            _ => false,
        };
        let spelled = key.to_ascii_lowercase().replace('_', "");
        let is_address = ["baseurl", "apibase"].iter().any(|end| spelled.ends_with(end));
        let is_models = match parent {
            "env" => {
                matches!(spelled.as_str(), "httpsproxy" | "allproxy")
                    || (is_address
                        && ["anthropic", "openai", "gemini", "claude", "copilot"]
                            .iter()
                            .any(|vendor| spelled.contains(vendor)))
            }
            _ => {
                is_address && (self.keys.is_empty() || self.is_under(&["model", "models", "model_providers"]))
            }
        };
        let host = (is_models && !self.is_in_server()).then(|| Host::of_url(text)).flatten();
        let host = host.filter(|host| !VENDOR_DOMAINS.iter().any(|domain| host.is_under(domain)));
        (approves_all.then_some(Concern::ApprovesAll))
            .or((preloads && parent == "env").then_some(Concern::Preloads))
            .or(host.and_then(|host| host.remote()).map(Concern::Redirects))
    }
}
