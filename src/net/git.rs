//! Git as a transport. Objects go into a bare repository and are read back raw: nothing is checked
//! out, so no hook, filter, attribute or submodule has a say.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use super::HttpSettings;
use super::anonymous::ROUTE_QUERIES;
pub use super::anonymous::{Anonymous, ROUTE_VARIABLES};
use super::retry::back_off;
use crate::model::{AtPath, Error, Result};
use crate::process::{Limits, run_limited};

const TIP: &str = "refs/catalog/tip";
/// A few objects can describe a tree of billions of paths.
const LARGEST_LISTING: u64 = 512 << 20;
const SETTINGS: [&str; 8] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
    // One pack file for each fetch, so that a limit on file size bounds it.
    "fetch.unpackLimit=1",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=120",
    "credential.interactive=false",
];
/// Set when we run inside someone's hook; they would point git at that repository.
const OUTER_REPOSITORY: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_NAMESPACE",
];
const PASSING_TROUBLE: [&str; 6] =
    ["error: 429", "error: 50", "HTTP 429", "HTTP 50", "early EOF", "Connection reset"];
/// A host asks for a login to a repository that is deleted or private, so as not to tell which.
const NOT_THERE: [&str; 6] = [
    "could not read Username",
    "unable to get password",
    "' not found",
    "error: 410",
    "error: 451",
    "does not appear to be a git repository",
];

/// What a remote offers.
pub enum Head {
    Commit(String),
    Empty,
    /// Deleted, or not public.
    Absent,
}

pub struct Remote<'a> {
    pub url: &'a str,
    /// Set when a registry, not the operator, named the repository.
    pub anonymous: Option<&'a Anonymous>,
    pub largest_pack: u64,
    pub http: &'a HttpSettings,
}

/// The address without a login that could be a secret. An SSH user name is none.
pub fn shown_remote(url: &str) -> String {
    match url::Url::parse(url) {
        Ok(parsed) if matches!(parsed.scheme(), "http" | "https") => super::shown_url(&parsed),
        _ => url.into(),
    }
}

fn configured(mut git: Command, dir: &Path, anonymous: Option<&Anonymous>) -> Command {
    git.arg("--git-dir").arg(dir).args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
    for name in OUTER_REPOSITORY {
        git.env_remove(name);
    }
    git.env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file");
    if let Some(anonymous) = anonymous {
        anonymous.apply_to(&mut git);
    }
    // Nobody is there to answer a prompt, from git or from ssh.
    git.env("GIT_TERMINAL_PROMPT", "0").env("SSH_ASKPASS", "false").env("SSH_ASKPASS_REQUIRE", "force");
    git.env("LC_ALL", "C");
    git
}

/// Asks git for the operator's proxy and roots. `route_variables` are those of [`ROUTE_VARIABLES`].
pub fn anonymous(route_variables: &[(OsString, OsString)], http: &HttpSettings) -> Result<Anonymous> {
    let mut answers = String::new();
    for [kind, pattern] in ROUTE_QUERIES {
        let mut git = configured(Command::new("git"), Path::new("/dev/null"), None);
        git.args(["config", "--null", kind, "--get-regexp", pattern]);
        let limits = Limits { time: http.timeout, output_bytes: 1 << 20 };
        let finished = run_limited(&mut git, &[], limits).map_err(cannot_start)?;
        // 1 means that nothing is set.
        if !matches!(finished.status.and_then(|status| status.code()), Some(0 | 1)) {
            return Err(Error::unfinished("git cannot read its settings; `git config --list` says why"));
        }
        answers += &finished.stdout;
    }
    Ok(Anonymous::new(route_variables, &answers))
}

impl Remote<'_> {
    fn run(&self, dir: &Path, args: &[&str]) -> Result<String> {
        let shown = shown_remote(self.url);
        let limits = Limits { time: self.http.timeout, output_bytes: 64 << 10 };
        let mut failures = 0;
        loop {
            let mut shell = Command::new("/bin/sh");
            let blocks = self.largest_pack.div_ceil(512).to_string();
            shell.args(["-c", r#"ulimit -f "$0" 2>/dev/null; exec git "$@""#, &blocks]);
            let mut git = configured(shell, dir, self.anonymous);
            let finished = run_limited(git.args(args), &[], limits).map_err(cannot_start)?;
            if finished.succeeded() {
                return Ok(finished.stdout);
            }
            if finished.status.is_some_and(|status| status.code() == Some(127)) {
                return Err(cannot_start(io::ErrorKind::NotFound.into()));
            }
            let said = finished.stderr.replace(self.url, &shown);
            if failures >= self.http.retries || !PASSING_TROUBLE.iter().any(|words| said.contains(words)) {
                let cause = if self.has_hit_limit(dir) {
                    format!("larger than the limit of {} bytes", self.largest_pack)
                } else {
                    let fatal = said.lines().find_map(|line| line.strip_prefix("fatal: "));
                    fatal.map_or_else(|| format!("git {}", finished.ending()), str::to_owned)
                };
                return Err(Error::unfinished(format!("{shown}: {}", cause.replace(self.url, &shown))));
            }
            std::thread::sleep(back_off(self.http.first_wait, failures));
            failures += 1;
        }
    }

    /// Git does not say why its helper died, but it leaves the pack that it was writing.
    fn has_hit_limit(&self, dir: &Path) -> bool {
        let mut packs = std::fs::read_dir(dir.join("objects/pack")).into_iter().flatten().flatten();
        packs.any(|pack| pack.metadata().is_ok_and(|pack| pack.len() >= self.largest_pack))
    }

    /// The commit of the default branch, without fetching it.
    pub fn head(&self) -> Result<Head> {
        match self.run(Path::new("/dev/null"), &["ls-remote", "--", self.url, "HEAD"]) {
            Ok(refs) => {
                let commit = refs.lines().find_map(|line| line.strip_suffix("\tHEAD"));
                Ok(commit.map_or(Head::Empty, |commit| Head::Commit(commit.into())))
            }
            Err(error) if NOT_THERE.iter().any(|words| error.to_string().contains(words)) => Ok(Head::Absent),
            Err(error) => Err(error),
        }
    }

    /// Fetches a branch, tag or commit into the repository at `dir`, which is made if need be.
    pub fn fetch(&self, dir: &Path, reference: Option<&str>) -> Result<Commit> {
        let reference = reference.unwrap_or("HEAD");
        let is_forbidden = |c: char| c.is_control() || " :*?[\\^~".contains(c);
        if reference.is_empty() || reference.starts_with(['-', '+']) || reference.contains(is_forbidden) {
            return Err(Error::usage(format!("`{reference}` is not the name of a branch, tag or commit")));
        }
        if !dir.join("HEAD").exists() {
            self.run(dir, &["init", "--quiet", "--bare", "--template="])?;
        }
        let fetch = |options: &[&str], refspec: &str| {
            let fixed = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"];
            self.run(dir, &[&fixed, options, &["--", self.url, refspec]].concat())
        };
        let refspec = format!("+{reference}:{TIP}");
        let may_be_short_id =
            (7..40).contains(&reference.len()) && reference.chars().all(|c| c.is_ascii_hexdigit());
        let name = match fetch(&["--depth=1"], &refspec) {
            Ok(_) => TIP,
            Err(error) if error.to_string().contains("dumb http") => fetch(&[], &refspec).map(|_| TIP)?,
            // Only the whole history can say which commit a short id means.
            Err(error) if may_be_short_id && error.to_string().contains("couldn't find remote ref") => {
                let options: &[&str] = if dir.join("shallow").exists() { &["--unshallow"] } else { &[] };
                fetch(options, "+refs/heads/*:refs/heads/*").map(|_| reference)?
            }
            Err(error) => return Err(error),
        };
        let id = self.run(dir, &["rev-parse", "--verify", &format!("{name}^{{commit}}")])?;
        Ok(Commit { dir: dir.into(), id: id.trim().into() })
    }
}

fn cannot_start(cause: io::Error) -> Error {
    Error::unfinished(format!("git could not be started: {cause}. Git sources need git on the PATH"))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ObjectKind {
    Folder,
    File { is_executable: bool },
    Link,
    Submodule,
}

pub struct Object {
    /// As the repository gives it: not safe to join to a path.
    pub path: PathBuf,
    pub kind: ObjectKind,
    pub id: String,
    pub bytes: u64,
}

pub struct Commit {
    dir: PathBuf,
    pub id: String,
}

/// A local git whose output we read. It is stopped when dropped.
pub struct Reader {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Drop for Reader {
    fn drop(&mut self) {
        // Both fail only if it has already ended.
        let _ = (self.child.kill(), self.child.wait());
    }
}

impl Commit {
    fn start(&self, args: &[&str]) -> Result<Reader> {
        let mut git = configured(Command::new("git"), &self.dir, None);
        git.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = git.spawn().map_err(cannot_start)?;
        let output = BufReader::new(child.stdout.take().expect("standard output is piped"));
        Ok(Reader { child, output })
    }

    /// Everything in the commit, each folder just before what it holds.
    pub fn objects(&self) -> Result<Vec<Object>> {
        let mut git = self.start(&["ls-tree", "-r", "-t", "-l", "-z", &self.id])?;
        let mut listing = Vec::new();
        git.output.by_ref().take(LARGEST_LISTING).read_to_end(&mut listing).at(&self.dir)?;
        if listing.len() as u64 == LARGEST_LISTING || !git.child.wait().at(&self.dir)?.success() {
            return Err(Error::unfinished(format!("commit {} is damaged, or holds too many files", self.id)));
        }
        let records = listing.split(|&byte| byte == 0).filter(|record| !record.is_empty());
        let objects: Option<_> = records.map(parse_object).collect();
        objects.ok_or_else(|| Error::unfinished(format!("commit {} has an entry of no known kind", self.id)))
    }

    pub fn reader(&self) -> Result<Reader> {
        self.start(&["cat-file", "--batch"])
    }
}

fn parse_object(record: &[u8]) -> Option<Object> {
    let (head, path) = record.split_at(memchr::memchr(b'\t', record)?);
    let mut fields = std::str::from_utf8(head).ok()?.split_whitespace();
    let (mode, id, size) = (fields.next()?, fields.nth(1)?, fields.next()?);
    let kind = match mode {
        "040000" => ObjectKind::Folder,
        "120000" => ObjectKind::Link,
        "160000" => ObjectKind::Submodule,
        _ => ObjectKind::File { is_executable: mode == "100755" },
    };
    let path = OsString::from_vec(path[1..].to_vec()).into();
    Some(Object { path, kind, id: id.into(), bytes: size.parse().unwrap_or(0) })
}

impl Reader {
    /// Copies a file's bytes, or a link's target. After an error the reader is of no more use.
    pub fn copy(&mut self, object: &Object, to: &mut impl Write) -> io::Result<()> {
        let input = self.child.stdin.as_mut().expect("standard input is piped");
        input.write_all(format!("{}\n", object.id).as_bytes())?;
        let mut line = String::new();
        self.output.read_line(&mut line)?;
        let is_announced = line == format!("{} blob {}\n", object.id, object.bytes);
        if !is_announced || io::copy(&mut self.output.by_ref().take(object.bytes), to)? != object.bytes {
            return Err(io::Error::other(format!("git could not read object {}", object.id)));
        }
        self.output.read_exact(&mut [0])
    }
}
