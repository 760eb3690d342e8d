//! What a file's name says about how to read it. A name never decides whether it is read.

use crate::facts::{Language, Unasked};
use crate::package::Use;

const DEPENDENCY_LISTS: [&str; 13] = [
    "package.json",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "bun.lock",
    "pyproject.toml",
    "uv.lock",
    "poetry.lock",
    "pdm.lock",
    "pylock.toml",
    "pipfile",
    "pipfile.lock",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Other,
    SkillMd,
    Evals,
    License,
    Requirements,
    /// JSON in which comments are the custom.
    LenientJson,
    Bytecode,
    /// Any list of dependencies but `Requirements`.
    Dependencies,
    /// These four are the [uses](Use) of a package's files.
    AgentConfig,
    ServerList,
    Prompt,
    HookScript,
    /// A hook's own command, and that of a server or a helper.
    HookCommand,
    Launched,
}

impl Role {
    /// How the agent starts the whole of such a file by itself, if it does.
    pub fn unasked(self) -> Option<Unasked> {
        match self {
            Self::HookScript | Self::HookCommand => Some(Unasked::Hook),
            Self::Launched => Some(Unasked::Other),
            _ => None,
        }
    }

    /// Whether its hooks are set, and its marked commands run, when it loads.
    pub fn is_loaded(self) -> bool {
        matches!(self, Self::SkillMd | Self::Prompt)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FileKind {
    pub language: Language,
    pub role: Role,
}

impl FileKind {
    pub const SKILL_MD: Self = Self { language: Language::Markdown, role: Role::SkillMd };
    pub(super) const PLAIN_TEXT: Self = Self { language: Language::Text, role: Role::Other };

    /// For any file but the skill's own SKILL.md. `path` is from the skill's folder.
    pub fn of(path: &str) -> Self {
        let path = path.to_ascii_lowercase();
        let name = file_name(&path);
        let extension = name.rsplit('.').next().unwrap_or(name);
        let language = Language::named(extension);
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        let role = match extension {
            "pyc" | "pyo" => Role::Bytecode,
            "json" if path == "evals/evals.json" => Role::Evals,
            "json" if starts(&["tsconfig", "jsconfig", "devcontainer", "."]) || path.contains(".vscode/") => {
                Role::LenientJson
            }
            "txt"
                if starts(&["requirements"])
                    || name.ends_with("requirements.txt")
                    || path.contains("requirements/") =>
            {
                Role::Requirements
            }
            _ if DEPENDENCY_LISTS.contains(&name) => Role::Dependencies,
            _ if name == path && language.is_prose() && starts(&["license", "licence", "copying"]) => {
                Role::License
            }
            _ => Role::Other,
        };
        Self { language, role }
    }

    pub fn is_license(name: &str) -> bool {
        Self::of(name).role == Role::License
    }

    /// The same file, given what an agent does with it, if that makes sense of such a file.
    pub fn used_as(self, used_as: Use) -> Option<Self> {
        let role = match used_as {
            _ if self.role == Role::SkillMd => None,
            Use::Config => Some(Role::AgentConfig),
            Use::Servers => Some(Role::ServerList),
            Use::Prompt => self.is_markdown().then_some(Role::Prompt),
            Use::HookScript => {
                (self.language.is_code() || self.language == Language::Text).then_some(Role::HookScript)
            }
        };
        role.map(|role| Self { role, ..self })
    }

    pub fn is_markdown(self) -> bool {
        self.language == Language::Markdown
    }

    /// For cache keys.
    pub fn as_bytes(self) -> [u8; 2] {
        [self.language as u8, self.role as u8]
    }
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
