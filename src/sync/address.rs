//! The ways of naming a source on the command line.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::Settings;
use super::tree::is_plain_name;
use crate::disk::confined_relative;
use crate::model::{Error, Result};
use crate::net::git::shown_remote;
use crate::net::{Url, web_url};

const PACKAGE_ENDINGS: [&str; 5] = [".zip", ".skill", ".tar.gz", ".tgz", ".tar"];
const GIT_SCHEMES: [&str; 5] = ["https", "http", "ssh", "git", "file"];

/// Whether a bare `owner/repo` means GitHub. To a checker it is far more often a mistyped path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shorthand {
    Allowed,
    NeedsPrefix,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Address {
    /// A folder, or whatever else is no package. It may not exist.
    Path(PathBuf),
    Package(PathBuf),
    Download(Url),
    Git(GitAddress),
}

#[derive(Debug, Clone, PartialEq)]
pub struct GitAddress {
    pub url: String,
    pub reference: Option<String>,
    pub subfolder: Option<PathBuf>,
    /// A page's address does not show where a branch's name ends and the subfolder starts.
    is_split_by_guess: bool,
}

/// The name of a package without its ending, if it has one.
pub(super) fn package_stem(name: &str) -> Option<&str> {
    let lower = name.to_ascii_lowercase();
    PACKAGE_ENDINGS.iter().find_map(|ending| lower.strip_suffix(ending)).map(|stem| &name[..stem.len()])
}

impl Address {
    /// What exists on disk wins over any other reading.
    pub fn parse(argument: &OsStr, shorthand: Shorthand, github_url: &str) -> Result<Self> {
        let (path, text) = (Path::new(argument), argument.to_string_lossy());
        if path.symlink_metadata().is_ok() {
            let is_package = path.is_file() && package_stem(&text).is_some();
            return Ok(if is_package { Self::Package(path.into()) } else { Self::Path(path.into()) });
        }
        if let Some(url) = web_url(&text).ok().filter(|url| package_stem(url.path()).is_some()) {
            return Ok(Self::Download(url));
        }
        let shorthand = if package_stem(&text).is_some() { Shorthand::NeedsPrefix } else { shorthand };
        Ok(GitAddress::parse(&text, shorthand, github_url)?
            .map_or_else(|| Self::Path(path.into()), Self::Git))
    }
}

/// Whether GitHub could have this `owner/repo`. An owner's name has no dot, unlike a host's.
pub(super) fn is_github_repository(owner: &str, repo: &str) -> bool {
    let is_made_of =
        |name: &str, marks: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c));
    owner.starts_with(|c: char| c.is_ascii_alphanumeric())
        && is_made_of(owner, "-_")
        && is_plain_name(repo)
        && is_made_of(repo, "-_.")
}

fn is_scp_like(text: &str) -> bool {
    let login = text.split_once(':').map_or("", |(login, _)| login);
    login.contains('@') && !login.contains('/') && !login.starts_with('-')
}

impl GitAddress {
    /// The whole of a repository's default branch.
    pub fn whole(url: String) -> Self {
        Self { url, reference: None, subfolder: None, is_split_by_guess: false }
    }

    /// Asks the repository, if need be, how much of the subfolder belongs to the branch's name.
    pub(super) fn settled(&self, settings: &Settings) -> Result<Self> {
        let guessed = self.reference.as_ref().zip(self.subfolder.as_ref()).filter(|_| self.is_split_by_guess);
        let Some((start, rest)) = guessed else { return Ok(self.clone()) };
        let path = format!("{start}/{}/", rest.display());
        let names: Vec<String> = path.match_indices('/').map(|(at, _)| path[..at].to_owned()).collect();
        // A commit is no ref, and has no `/`.
        let name = settings.remote(&self.url).first_ref(&names)?.unwrap_or(start);
        Self::whole(self.url.clone()).narrowed(name, &path[name.len()..])
    }

    /// Reads `URL[#REF[:SUBFOLDER]]`, `[github:]OWNER/REPO[/SUBFOLDER][@REF]`, or the address of a
    /// folder's page on GitHub. `None` if the text is none of them.
    pub fn parse(text: &str, shorthand: Shorthand, github_url: &str) -> Result<Option<Self>> {
        let github = github_url.trim_end_matches('/');
        let (place, fragment) = text.split_once('#').unwrap_or((text, ""));
        let (mut reference, mut subfolder) = fragment.split_once(':').unwrap_or((fragment, ""));
        let on_github = place.strip_prefix(github).and_then(|rest| rest.strip_prefix('/'));
        let on_github =
            percent_encoding::percent_decode_str(on_github.unwrap_or_default()).decode_utf8_lossy();
        let mut is_split_by_guess = false;
        let page: Vec<&str> = on_github.splitn(5, '/').collect();
        let url = if let [owner, repo, "tree" | "blob", branch, ref rest @ ..] = page[..] {
            (reference, subfolder) =
                (branch, rest.first().map_or("", |path| path.trim_end_matches("SKILL.md")));
            is_split_by_guess = true;
            format!("{github}/{owner}/{repo}")
        } else if let Some((scheme, _)) = place.split_once("://") {
            if !GIT_SCHEMES.contains(&scheme) {
                let schemes = GIT_SCHEMES.join(", ");
                return Err(Error::usage(format!("`{scheme}://` is not supported. Use one of {schemes}")));
            }
            place.into()
        } else if is_scp_like(place) {
            place.into()
        } else {
            let bare = (shorthand == Shorthand::Allowed).then_some(place);
            let Some(short) = place.strip_prefix("github:").or(bare) else { return Ok(None) };
            let (path, at) = short.split_once('@').unwrap_or((short, reference));
            let mut parts = path.splitn(3, '/');
            let (owner, repo) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
            if !is_github_repository(owner, repo) {
                return Ok(None);
            }
            (reference, subfolder) = (at, parts.next().unwrap_or(subfolder));
            format!("{github}/{owner}/{repo}")
        };
        Ok(Some(Self { is_split_by_guess, ..Self::whole(url).narrowed(reference, subfolder)? }))
    }

    /// Sets the ref and the subfolder, each unless it is empty.
    pub fn narrowed(mut self, reference: &str, subfolder: &str) -> Result<Self> {
        self.is_split_by_guess &= reference.is_empty() && subfolder.is_empty();
        if !reference.is_empty() {
            self.reference = Some(reference.into());
        }
        if !matches!(subfolder.trim_matches('/'), "" | ".") {
            let outside =
                || Error::usage(format!("the subfolder `{subfolder}` is not inside the repository"));
            self.subfolder = Some(confined_relative(subfolder.trim_matches('/')).ok_or_else(outside)?);
        }
        Ok(self)
    }

    /// The repository's public address. A local one has none.
    pub fn origin(&self) -> Option<String> {
        let is_remote = is_scp_like(&self.url) || self.url.contains("://") && !self.url.starts_with("file:");
        is_remote.then(|| shown_remote(&self.url))
    }

    fn repository(&self) -> &str {
        self.url.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/')
    }

    pub fn repository_name(&self) -> String {
        let shown = shown_remote(self.repository());
        shown.rsplit(['/', ':']).next().filter(|name| is_plain_name(name)).unwrap_or("repository").into()
    }

    pub(super) fn folder_name(&self) -> String {
        self.subfolder.as_deref().and_then(super::tree::last_name).unwrap_or_else(|| self.repository_name())
    }

    /// Whether `other` is a part of this. The refs must agree: GitHub serves any fork's commit,
    /// and any pull request, under the upstream's name.
    pub fn covers(&self, other: &Self) -> bool {
        let is_inside = |folder| other.subfolder.as_ref().is_some_and(|inner| inner.starts_with(folder));
        shown_remote(self.repository()).eq_ignore_ascii_case(&shown_remote(other.repository()))
            && self.reference == other.reference
            && self.subfolder.as_ref().is_none_or(is_inside)
    }

    /// Text that [`Self::parse`] reads back, without any password.
    pub fn spelled(&self) -> String {
        let (url, reference) = (shown_remote(&self.url), self.reference.as_deref().unwrap_or_default());
        match &self.subfolder {
            Some(subfolder) => format!("{url}#{reference}:{}", subfolder.display()),
            None if reference.is_empty() => url,
            None => format!("{url}#{reference}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HUB: &str = "https://hub.example";

    fn git(text: &str) -> GitAddress {
        GitAddress::parse(text, Shorthand::Allowed, HUB).unwrap().unwrap()
    }

    #[test]
    fn every_spelling_gives_url_ref_and_subfolder() {
        for (text, spelled) in [
            ("o/r", "https://hub.example/o/r"),
            ("github:o/r/skills/pdf@release/1", "https://hub.example/o/r#release/1:skills/pdf"),
            ("o/r#v1:skills", "https://hub.example/o/r#v1:skills"),
            ("https://hub.example/o/r/tree/main/a/b/", "https://hub.example/o/r#main:a/b"),
            ("https://hub.example/o/r/blob/main/a/SKILL.md", "https://hub.example/o/r#main:a"),
            ("https://me:hunter2@git.example/r.git#:a", "https://git.example/r.git#:a"),
            ("git@git.example:o/r.git#v2", "git@git.example:o/r.git#v2"),
        ] {
            assert_eq!(git(text).spelled(), spelled);
            assert_eq!(git(spelled).spelled(), spelled);
        }
    }

    #[test]
    fn a_missing_path_is_not_taken_for_a_repository() {
        let parse = |text: &str, shorthand| Address::parse(text.as_ref(), shorthand, HUB).unwrap();
        assert_eq!(parse("no/such", Shorthand::NeedsPrefix), Address::Path("no/such".into()));
        for text in ["./no/such", "../no", "/no/such", "no/such.zip", "-x/y", "ext::sh -c id", "-oX@h:r"] {
            assert_eq!(parse(text, Shorthand::Allowed), Address::Path(text.into()));
        }
        assert!(GitAddress::parse("o/r/../x", Shorthand::Allowed, HUB).is_err());
        assert!(GitAddress::parse("ftp://h/r", Shorthand::Allowed, HUB).is_err());
    }

    #[test]
    fn trust_does_not_reach_another_ref_or_folder() {
        assert!(git("O/r").covers(&git("https://hub.example/o/r.git#:skills/pdf")));
        assert!(!git("o/r").covers(&git("o/r@refs/pull/1/head")));
        assert!(!git("o/r/skills").covers(&git("o/r/skills-extra")));
        assert!(!git("o/r").covers(&git("o/r2")));
    }
}
