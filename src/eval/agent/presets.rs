//! The headless command lines of well-known agents.

use super::OutputForm;

pub struct Preset {
    pub name: &'static str,
    pub command: &'static str,
    pub output: OutputForm,
    /// From the agent's home.
    pub skills_dir: &'static str,
    /// The variable that names the agent's own settings folder, and that folder from its home.
    pub home_variable: (&'static str, &'static str),
    /// Passed in if set. The agent needs one of them, as a fresh home holds no login.
    pub keys: &'static [&'static str],
    /// Passed in if set.
    pub settings: &'static [&'static str],
}

const HERMES: Preset = Preset {
    name: "hermes",
    command: "hermes chat -Q -q {prompt} --format stream-json",
    output: OutputForm::Hermes,
    skills_dir: ".hermes/skills",
    home_variable: ("HERMES_HOME", ".hermes"),
    keys: &["OPENROUTER_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY"],
    settings: &["OPENAI_BASE_URL", "HERMES_INFERENCE_MODEL", "HERMES_INFERENCE_PROVIDER"],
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
        keys: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
        settings: &["ANTHROPIC_BASE_URL"],
    },
    Preset {
        name: "codex",
        command: "codex exec --json --ephemeral --skip-git-repo-check --sandbox workspace-write \
                  -C {workspace} {prompt}",
        output: OutputForm::Codex,
        skills_dir: ".agents/skills",
        home_variable: ("CODEX_HOME", ".codex"),
        keys: &["CODEX_API_KEY"],
        settings: &[],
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
