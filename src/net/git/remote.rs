//! Asks a remote what it has, and fetches it.

use std::io;
use std::path::Path;
use std::process::Command;

use super::command::{cannot_start, configured};
use super::{Anonymous, Commit};
use crate::model::{AtPath, Error, Result};
use crate::net::HttpSettings;
use crate::net::retry::back_off;
use crate::process::{Limits, run_limited};

/// A partial fetch is recorded under its remote's name, which must not be an address with a password.
const REMOTE: &str = "source";
const NO_FILES: &str = "--filter=blob:none";
const TIP: &str = "refs/catalog/tip";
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
        Ok(parsed) if matches!(parsed.scheme(), "http" | "https") => crate::net::shown_url(&parsed),
        _ => url.into(),
    }
}

impl Remote<'_> {
    fn run(&self, dir: &Path, args: &[&str]) -> Result<String> {
        self.run_with_input(dir, args, "")
    }

    fn run_with_input(&self, dir: &Path, args: &[&str], input: &str) -> Result<String> {
        let shown = shown_remote(self.url);
        let limits = Limits { time: self.http.timeout, output_bytes: 64 << 10 };
        let mut failures = 0;
        loop {
            let mut shell = Command::new("/bin/sh");
            let blocks = self.largest_pack.div_ceil(512).to_string();
            shell.args(["-c", r#"ulimit -f "$0" 2>/dev/null; exec git "$@""#, &blocks]);
            let mut git = configured(shell, dir, self.anonymous);
            let finished = run_limited(git.args(args), input.as_bytes(), limits).map_err(cannot_start)?;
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
                    let after = |start| said.lines().find_map(|line| line.strip_prefix(start));
                    let fatal = after("fatal: ").or_else(|| after("error: "));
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

    /// The first of `names` that is a branch or a tag there.
    pub fn first_ref<'n>(&self, names: &'n [String]) -> Result<Option<&'n String>> {
        let in_full = |name: &String| ["heads", "tags"].map(|kind| format!("refs/{kind}/{name}"));
        let patterns: Vec<String> = names.iter().flat_map(in_full).collect();
        let mut args = vec!["ls-remote", "--heads", "--tags", "--", self.url];
        args.extend(patterns.iter().map(String::as_str));
        let refs = self.run(Path::new("/dev/null"), &args)?;
        let is_offered = |full: &String| refs.lines().any(|line| line.split('\t').nth(1) == Some(full));
        Ok(names.iter().find(|name| in_full(name).iter().any(is_offered)))
    }

    fn fetch_with(&self, dir: &Path, options: &[&str], refspecs: &str) -> Result<String> {
        let address = format!("remote.{REMOTE}.url={}", self.url);
        // A server that heard of our commit would think that we have its files.
        let by_id = ["-c", "fetch.negotiationAlgorithm=noop"];
        let settings: &[&str] = if refspecs.starts_with('+') { &[] } else { &by_id };
        let fixed = ["-c", &address, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--stdin"];
        self.run_with_input(dir, &[settings, &fixed, options, &[REMOTE]].concat(), &format!("{refspecs}\n"))
    }

    /// Fetches a branch, tag or commit into the repository at `dir`, which is made if need be. With
    /// `subfolder`, no file outside it is fetched but those wanted at the root, unless the server
    /// cannot leave them out.
    pub fn fetch(
        &self,
        dir: &Path,
        reference: Option<&str>,
        subfolder: Option<&Path>,
        is_wanted_at_root: fn(&str) -> bool,
    ) -> Result<Commit> {
        let Some(subfolder) = subfolder else { return self.fetch_commit(dir, reference, &[]) };
        let commit = self.fetch_commit(dir, reference, &[NO_FILES])?;
        let mut missing = commit.missing_files(subfolder)?;
        missing.extend(commit.missing_at_root(is_wanted_at_root)?);
        match (!missing.is_empty()).then(|| self.fetch_with(dir, &[NO_FILES], &missing.join("\n"))) {
            Some(Err(error)) if error.to_string().contains("unadvertised object") => {
                std::fs::remove_dir_all(dir).at(dir)?;
                self.fetch_commit(dir, reference, &[])
            }
            fetched => fetched.transpose().map(|_| commit),
        }
    }

    /// Fetches the commits and folders that lead to `head`, and no file if the server can leave them out.
    pub fn fetch_history(&self, dir: &Path, head: &str) -> Result<()> {
        self.create_if_missing(dir)?;
        self.fetch_with(dir, &[NO_FILES], &format!("+{head}:{TIP}")).map(drop)
    }

    fn create_if_missing(&self, dir: &Path) -> Result<()> {
        if !dir.join("HEAD").exists() {
            self.run(dir, &["init", "--quiet", "--bare", "--template="])?;
        }
        Ok(())
    }

    fn fetch_commit(&self, dir: &Path, reference: Option<&str>, filter: &[&str]) -> Result<Commit> {
        let reference = reference.unwrap_or("HEAD");
        let is_forbidden = |c: char| c.is_control() || " :*?[\\^~".contains(c);
        if reference.is_empty() || reference.starts_with(['-', '+']) || reference.contains(is_forbidden) {
            return Err(Error::usage(format!("`{reference}` is not the name of a branch, tag or commit")));
        }
        self.create_if_missing(dir)?;
        let fetch =
            |options: &[&str], refspec: &str| self.fetch_with(dir, &[filter, options].concat(), refspec);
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
