//! The languages that a file or a fenced block can be in.

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Language {
    Markdown,
    /// Anything unknown. It is read as prose, where a command counts as an order.
    Text,
    Html,
    Shell,
    PowerShell,
    Python,
    /// TypeScript too.
    JavaScript,
    /// Shell commands, one to a line, in a frame that is not shell: batch files, Dockerfiles.
    Recipe,
    /// Code that we have no parser for.
    OtherCode,
    Json,
    Yaml,
    Notebook,
    Data,
}

impl Language {
    /// From a file's extension, a fence's label or a shebang's program, in lower case.
    pub fn named(name: &str) -> Self {
        match name {
            "md" | "markdown" | "mdx" | "mdc" => Self::Markdown,
            "html" | "htm" | "xhtml" => Self::Html,
            "sh" | "bash" | "zsh" | "ksh" | "dash" | "shell" | "console" | "command" | "terminal" => {
                Self::Shell
            }
            "ps1" | "psm1" | "powershell" | "pwsh" | "ps" => Self::PowerShell,
            "py" | "pyw" | "python" | "python3" | "uv" => Self::Python,
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" | "javascript" | "typescript"
            | "node" | "bun" | "deno" => Self::JavaScript,
            "bat" | "batch" | "cmd" | "fish" | "dockerfile" | "makefile" | "make" | "cron" | "crontab" => {
                Self::Recipe
            }
            "vbs" | "rb" | "ruby" | "pl" | "perl" | "php" | "lua" | "go" | "rs" | "rust" | "java" | "kt"
            | "kotlin" | "swift" | "c" | "h" | "cpp" | "cs" | "csharp" | "r" | "applescript" => {
                Self::OtherCode
            }
            "json" => Self::Json,
            "yaml" | "yml" | "jsonl" | "jsonc" | "json5" => Self::Yaml,
            "ipynb" => Self::Notebook,
            "toml" | "ini" | "cfg" | "env" | "csv" | "tsv" | "xml" | "xsd" | "svg" | "lock" | "css"
            | "sql" | "plist" => Self::Data,
            _ => Self::Text,
        }
    }

    /// What a shebang says, which beats the name.
    pub fn of_shebang(text: &str) -> Option<Self> {
        let line = text.strip_prefix("#!")?.lines().next()?;
        let programs = line
            .split(['/', ' '])
            .map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'));
        programs.map(Self::named).find(|language| language.is_code())
    }

    pub fn is_code(self) -> bool {
        self.has_parser() || matches!(self, Self::Recipe | Self::OtherCode)
    }

    /// Whether it is code that `syntax` lowers whole.
    pub fn has_parser(self) -> bool {
        self.is_shell() || matches!(self, Self::Python | Self::JavaScript)
    }

    pub fn is_shell(self) -> bool {
        matches!(self, Self::Shell | Self::PowerShell)
    }

    pub fn is_prose(self) -> bool {
        matches!(self, Self::Markdown | Self::Text)
    }
}
