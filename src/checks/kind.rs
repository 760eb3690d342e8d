//! What a file's name says about how to read it. A name never decides whether it is read.

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Language {
    Markdown,
    /// Anything unknown. It is read as prose, where a command counts as an order.
    Text,
    Shell,
    Python,
    JavaScript,
    /// Code that we have no parser for.
    OtherCode,
    Json,
    Data,
}

impl Language {
    /// From a file's extension, a fence's label or a shebang's program, in lower case.
    pub fn named(name: &str) -> Self {
        match name {
            "md" | "markdown" | "mdx" | "mdc" => Self::Markdown,
            "sh" | "bash" | "zsh" | "ksh" | "dash" | "shell" | "console" | "command" | "terminal" => {
                Self::Shell
            }
            "py" | "pyw" | "python" | "uv" => Self::Python,
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" | "javascript" | "typescript"
            | "node" | "bun" | "deno" => Self::JavaScript,
            "ps1" | "psm1" | "powershell" | "pwsh" | "bat" | "cmd" | "vbs" | "fish" | "rb" | "ruby"
            | "pl" | "perl" | "php" | "lua" | "go" | "rs" | "rust" | "java" | "kt" | "kotlin" | "swift"
            | "c" | "h" | "cpp" | "cs" | "csharp" | "r" | "applescript" | "dockerfile" | "makefile" => {
                Self::OtherCode
            }
            "json" => Self::Json,
            "jsonl" | "jsonc" | "json5" | "yaml" | "yml" | "toml" | "ini" | "cfg" | "env" | "csv" | "tsv"
            | "xml" | "xsd" | "svg" | "lock" | "css" | "sql" | "ipynb" | "plist" => Self::Data,
            _ => Self::Text,
        }
    }

    pub fn is_code(self) -> bool {
        matches!(self, Self::Shell | Self::Python | Self::JavaScript | Self::OtherCode)
    }

    pub fn is_prose(self) -> bool {
        matches!(self, Self::Markdown | Self::Text)
    }

    /// What a shebang says, which beats the name.
    pub(super) fn of_shebang(text: &str) -> Option<Self> {
        let line = text.strip_prefix("#!")?.lines().next()?;
        let programs = line
            .split(['/', ' '])
            .map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'));
        programs.map(Self::named).find(|language| language.is_code())
    }
}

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
