//! What a file's name says about how to read it. A name never decides whether it is read.

use crate::facts::Language;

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
            "txt" if starts(&["requirements"]) => Role::Requirements,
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
