//! The headless command lines of well-known agents.

use super::OutputForm;
use crate::eval::relay::{ANTHROPIC, Api, OPENAI, OPENROUTER};

pub struct Preset {
    pub name: &'static str,
    pub command: &'static str,
    pub output: OutputForm,
    /// From the agent's home.
    pub skills_dir: &'static str,
    /// The variable that names the agent's own settings folder, and that folder from its home.
    pub home_variable: (&'static str, &'static str),
    /// In order of preference. The agent needs a key for one of them, as a fresh home holds no login.
    pub providers: &'static [Provider],
    /// Passed in if set.
    pub settings: &'static [&'static str],
    pub settings_file: Option<SettingsFile>,
}

/// A name in the agent's settings folder, and its text given the relay's origin and whether there is a network.
type SettingsFile = (&'static str, fn(&str, bool) -> String);

/// An API that the agent can call through the relay.
pub struct Provider {
    pub api: &'static Api,
    pub keys: &'static [&'static str],
    /// Whether the API's base variable counts without being named with `--env`.
    pub inherits_base: bool,
    /// Variables that the agent gets when this is its provider, unless the user sets them.
    pub defaults: &'static [(&'static str, &'static str)],
}

/// Codex's built-in provider opens a WebSocket, and takes its address from no variable.
fn codex_settings(origin: &str, network: bool) -> String {
    let search = if network { "" } else { "web_search = \"disabled\"\n" };
    format!(
        "model_provider = \"relay\"\n{search}\n[model_providers.relay]\nname = \"OpenAI\"\nbase_url = \"{}\"\n\
         env_key = \"CODEX_API_KEY\"\nwire_api = \"responses\"\n",
        OPENAI.base_at(origin)
    )
}

const HERMES: Preset = Preset {
    name: "hermes",
    command: "hermes chat -Q -q {prompt} --format stream-json",
    output: OutputForm::Hermes,
    skills_dir: ".hermes/skills",
    home_variable: ("HERMES_HOME", ".hermes"),
    // Left to choose for itself, Hermes sends no key to an address that it does not know.
    providers: &[
        Provider {
            api: &OPENROUTER,
            keys: &["OPENROUTER_API_KEY"],
            inherits_base: true,
            defaults: &[("HERMES_INFERENCE_PROVIDER", "openrouter")],
        },
        Provider {
            api: &OPENAI,
            keys: &["OPENAI_API_KEY"],
            inherits_base: true,
            defaults: &[("HERMES_INFERENCE_PROVIDER", "openai-api")],
        },
        Provider {
            api: &ANTHROPIC,
            keys: &["ANTHROPIC_API_KEY"],
            inherits_base: true,
            defaults: &[("HERMES_INFERENCE_PROVIDER", "anthropic")],
        },
    ],
    settings_file: None,
    settings: &["HERMES_INFERENCE_MODEL", "HERMES_INFERENCE_PROVIDER"],
};

pub const PRESETS: [Preset; 4] = [
    Preset {
        name: "claude-code",
        // `stream-json` shows the tool calls, and needs `--verbose`. Nobody is there to grant a tool.
        command: "claude -p {prompt} --output-format stream-json --verbose --no-session-persistence \
                  --allowedTools Bash,Read,Write,Edit,Glob,Grep,Skill,WebFetch",
        output: OutputForm::ClaudeCode,
        skills_dir: ".claude/skills",
        home_variable: ("CLAUDE_CONFIG_DIR", ".claude"),
        providers: &[Provider {
            api: &ANTHROPIC,
            keys: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
            inherits_base: true,
            defaults: &[("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")],
        }],
        settings: &[],
        settings_file: None,
    },
    Preset {
        name: "codex",
        command: "codex exec --json --ephemeral --skip-git-repo-check --sandbox workspace-write \
                  -C {workspace} {prompt}",
        output: OutputForm::Codex,
        skills_dir: ".agents/skills",
        home_variable: ("CODEX_HOME", ".codex"),
        // OPENAI_BASE_URL may be the judge's server, which is not to see this key.
        providers: &[Provider {
            api: &OPENAI,
            keys: &["CODEX_API_KEY"],
            inherits_base: false,
            defaults: &[],
        }],
        settings: &[],
        settings_file: Some(("config.toml", codex_settings)),
    },
    HERMES,
    Preset {
        name: "hermes-oneshot",
        command: "hermes -z {prompt} --usage-file {usage_file}",
        output: OutputForm::Text,
        ..HERMES
    },
];

impl Preset {
    /// Codex's own sandbox cannot start inside another, and every command would then fail unseen.
    pub fn command_line(&self, is_sandboxed: bool) -> String {
        match is_sandboxed {
            true => self.command.replace("--sandbox workspace-write", "--sandbox danger-full-access"),
            false => self.command.into(),
        }
    }

    pub fn keys(&self) -> Vec<&'static str> {
        self.providers.iter().flat_map(|provider| provider.keys).copied().collect()
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        let name = name.trim().to_lowercase().replace([' ', '_'], "-");
        let name = if name == "claude" { "claude-code" } else { &name };
        PRESETS.iter().find(|preset| preset.name == name)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn codex_keeps_its_own_sandbox_when_there_is_no_other() {
        assert!(
            super::Preset::named("Codex").unwrap().command_line(false).contains("--sandbox workspace-write")
        );
    }
}
