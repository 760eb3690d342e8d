//! A folder to work in, and the real program to run there.

pub mod server;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

pub const CATALOG: &str = env!("CARGO_BIN_EXE_catalog");

/// Where `scripts/` puts what the tests need: Python packages, ONNX Runtime and the model.
pub fn shared_cache() -> PathBuf {
    std::env::var_os("CATALOG_CACHE_DIR")
        .map(PathBuf::from)
        .unwrap_or_else(|| dirs::cache_dir().expect("a cache folder").join("catalog"))
}

/// Python with DuckDB and the other packages of `scripts/requirements-dev.txt`.
pub fn python() -> Command {
    let python = shared_cache().join("venv/bin/python");
    assert!(python.exists(), "run scripts/test.sh once: it installs what the tests need");
    Command::new(python)
}

pub fn project_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A valid SKILL.md whose body starts on line 6.
pub fn skill_md(name: &str, body: &str) -> String {
    format!(
        "---\nname: {name}\ndescription: Sorts the rows of a table. Use when a table needs sorting.\n\
         license: MIT\n---\n{body}\n"
    )
}

/// A temporary current folder with a home of its own.
pub struct Workspace {
    dir: tempfile::TempDir,
}

impl Workspace {
    pub fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        fs::create_dir(dir.path().join("home")).unwrap();
        Self { dir }
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.dir.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap_or_else(|error| panic!("{relative}: {error}"))
    }

    /// Writes a valid skill, named after its folder.
    pub fn skill(&self, folder: &str, body: &str) -> &Self {
        self.write(&format!("{folder}/SKILL.md"), skill_md(folder.rsplit('/').next().unwrap(), body))
    }

    /// The program, in this folder, with nothing of the user's environment but `PATH`.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(CATALOG);
        command.args(args).current_dir(self.dir.path()).stdin(Stdio::null()).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.env("HOME", self.path("home")).env("CATALOG_CACHE_DIR", shared_cache());
        command
    }

    pub fn run(&self, args: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(args))
    }

    /// Runs with `--format json`, expecting exit 0.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        self.run(&[args, &["--format", "json"]].concat()).exits(0).json()
    }

    /// Asks DuckDB itself, through the `views.sql` of `catalog-store`. A row is an array.
    #[track_caller]
    pub fn query(&self, sql: &str) -> Value {
        self.query_store("catalog-store", sql)
    }

    #[track_caller]
    pub fn query_store(&self, store: &str, sql: &str) -> Value {
        let mut command = python();
        command.arg(project_file("tests/it/support/query.py")).arg(sql).current_dir(self.path(store));
        Outcome::of(&mut command).exits(0).json()
    }
}

#[derive(Debug)]
pub struct Outcome {
    /// `None` after a signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().expect("the program starts");
        Self {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that standard output or standard error holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let said = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(said, "no {text:?} in\nstdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}:\n{}", self.stdout))
    }
}

/// Every column but those that say when a store was written.
pub const UNDATED: &str =
    "COLUMNS(lambda c: c NOT IN ('run_id', 'first_seen', 'updated_at', 'first_scanned'))";
