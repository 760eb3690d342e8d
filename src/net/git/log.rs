//! Reads a repository's history. Its settings may be a stranger's, so nothing that they name is run.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::command::{cannot_start, configured};
use crate::model::{Error, Result};
use crate::process::{Finished, Limits, run_limited};

const LIMITS: Limits = Limits { time: Duration::from_secs(120), output_bytes: 512 << 20 };
const LOG: &str = "log --reverse --first-parent --diff-merges=first-parent --root --raw -z --no-abbrev --no-renames \
    --no-ext-diff --no-textconv --no-show-signature --no-notes --no-mailmap --no-color --ignore-submodules \
    --encoding=UTF-8 --no-follow --format=%at,%P";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ChangeKind {
    Added,
    Deleted,
    Modified,
}

pub struct Change<'a> {
    pub kind: ChangeKind,
    pub path: &'a str,
    /// The id of the new bytes, or of those deleted.
    pub blob: &'a str,
}

pub struct Log {
    dir: PathBuf,
}

impl Log {
    pub fn at(git_dir: &Path) -> Self {
        Self { dir: git_dir.into() }
    }

    fn run(&self, args: &[&str]) -> Result<Finished> {
        let mut git = configured(Command::new("git"), &self.dir, None);
        // A partial clone would fetch what it lacks, by whatever program its settings name.
        git.env("GIT_ALLOW_PROTOCOL", "none");
        run_limited(git.args(args), &[], LIMITS).map_err(cannot_start)
    }

    fn answer(&self, args: &[&str]) -> Option<String> {
        self.run(args).ok().filter(Finished::succeeded).map(|finished| finished.stdout.trim().into())
    }

    /// `None` if there is no commit yet, or this is no repository.
    pub fn head(&self) -> Result<Option<String>> {
        let finished = self.run(&["rev-parse", "--verify", "--quiet", "HEAD^{commit}"])?;
        Ok(finished.succeeded().then(|| finished.stdout.trim().into()))
    }

    /// The address that it was cloned from.
    pub fn origin(&self) -> Option<String> {
        self.answer(&["config", "--local", "--get", "remote.origin.url"])
    }

    pub fn is_shallow(&self) -> bool {
        match self.dir.is_dir() {
            true => self.dir.join("shallow").exists(),
            false => {
                self.answer(&["rev-parse", "--is-shallow-repository"]).is_some_and(|answer| answer == "true")
            }
        }
    }

    pub fn is_ancestor(&self, older: &str, newer: &str) -> bool {
        self.answer(&["merge-base", "--is-ancestor", older, newer]).is_some()
    }

    pub fn has_more_commits(&self, head: &str, than: usize) -> bool {
        let next =
            self.answer(&["rev-list", "--first-parent", "--max-count=1", &format!("--skip={than}"), head]);
        next.is_some_and(|commit| !commit.is_empty())
    }

    /// Gives `each` the author's time and the changes of every commit on the way to `head`, oldest first,
    /// after `since` unless that is empty. The commit that a shallow clone starts at has no time.
    pub fn for_each_commit(
        &self,
        since: &str,
        head: &str,
        only_folder: Option<&str>,
        mut each: impl FnMut(Option<i64>, &[Change]),
    ) -> Result<()> {
        let range = if since.is_empty() { head.into() } else { format!("{since}..{head}") };
        let finished =
            self.run(&LOG.split(' ').chain([&*range, "--"]).chain(only_folder).collect::<Vec<_>>())?;
        if !finished.succeeded() || finished.stdout.len() >= LIMITS.output_bytes {
            return Err(Error::unfinished("`git log` failed, or the history is too long"));
        }
        let is_shallow = self.is_shallow();
        let mut fields = finished.stdout.split('\0').peekable();
        while let Some((time, parents)) = fields.next().and_then(|header| header.trim().split_once(',')) {
            let mut changes = Vec::new();
            while let Some(line) = fields.next_if(|field| field.trim_start().starts_with(':')) {
                changes.extend(fields.next().and_then(|path| parse_change(line, path)));
            }
            each(time.parse().ok().filter(|_| !(is_shallow && parents.is_empty())), &changes);
        }
        Ok(())
    }
}

fn parse_change<'a>(line: &'a str, path: &'a str) -> Option<Change<'a>> {
    let mut words = line.rsplit(' ');
    let (kind, blob) = match (words.next()?, words.next()?, words.next()?) {
        ("A", new, _) => (ChangeKind::Added, new),
        ("D", _, old) => (ChangeKind::Deleted, old),
        (_, new, _) => (ChangeKind::Modified, new),
    };
    Some(Change { kind, path, blob })
}
