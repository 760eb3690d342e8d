//! Turns one source that the user named into a local folder, without a store.

use std::ffi::OsStr;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::address::{Address, GitAddress, Shorthand, package_stem};
use super::checkout::Checkout;
use super::git;
use super::history::passing_history;
use super::tree::{is_plain_name, last_name, unpack};
use super::web::sha256_hex;
use super::{Settings, SourceSpec};
use crate::checks::FileKind;
use crate::disk::read_limited;
use crate::model::{
    AtPath, Error, ErrorKind, FOLDER_KIND, Observer, Pedigrees, Provenance, Result, SourceRow, Trust,
};
use crate::net::{Client, Request, shown_url};
use crate::skill::archive::Budget;
use crate::skill::{FrontMatter, is_skill_md};

const PACKAGE: Budget = Budget { bytes: 256 << 20, members: 100_000 };
/// The repositories that Hermes Agent's install policy trusts.
const VENDORS: [&str; 4] = ["openai/skills", "anthropics/skills", "huggingface/skills", "NVIDIA/skills"];

/// A source on local disk. Anything but a folder is removed again when this is dropped.
pub struct Fetched {
    pub name: String,
    pub root: PathBuf,
    pub kind: &'static str,
    /// Names the same source again, from any folder. It may be a personal path.
    pub spec: String,
    /// Its public address, if it has one.
    pub origin: Option<String>,
    /// A commit, or a package's SHA-256.
    pub revision: Option<String>,
    pub trust: Trust,
    /// The name of the configured source that it is a part of.
    pub source: Option<String>,
    /// The path in it of the folder that is a whole repository.
    repository: Option<String>,
    pedigrees: Pedigrees,
    _temporary: Option<TempDir>,
}

impl Fetched {
    fn local(path: &Path) -> Result<Self> {
        let real = path.canonicalize().at_input(path)?;
        Ok(Self {
            name: last_name(&real).unwrap_or_else(|| "root".into()),
            root: path.into(),
            kind: FOLDER_KIND,
            spec: real.to_string_lossy().into_owned(),
            origin: None,
            revision: None,
            trust: Trust::Community,
            source: None,
            repository: None,
            pedigrees: Pedigrees::new(),
            _temporary: None,
        })
    }

    pub fn provenance(&self) -> Provenance {
        let (origin, revision) = (self.origin.clone(), self.revision.clone());
        let source = SourceRow {
            kind: self.kind.into(),
            trust: self.trust,
            origin,
            revision,
            ..SourceRow::local(&self.name)
        };
        Provenance {
            source,
            folders: Default::default(),
            repository: self.repository.clone(),
            pedigrees: self.pedigrees.clone(),
        }
    }
}

pub struct Fetcher {
    /// Trust comes from the first of these that holds the address.
    pub known: Vec<SourceSpec>,
    pub settings: Settings,
    /// Whether to fetch the history that dates a repository's skills.
    pub with_history: bool,
}

impl Fetcher {
    /// Brings a folder, package, git URL or `owner/repo` onto local disk.
    pub fn fetch(&self, argument: &OsStr, shorthand: Shorthand, observer: &dyn Observer) -> Result<Fetched> {
        let Self { known, settings, with_history } = self;
        let address = &match Address::parse(argument, shorthand, &settings.github_url)? {
            Address::Git(address) => Address::Git(address.settled(settings)?),
            other => other,
        };
        let fetched = match address {
            Address::Path(path) => Fetched::local(path)?,
            Address::Git(address) => clone(address, settings, *with_history, observer)?,
            Address::Package(path) => {
                let bytes = read_limited(path, PACKAGE.bytes).at_input(path)?;
                let file_name = last_name(path).unwrap_or_default();
                Fetched { spec: Fetched::local(path)?.spec, ..open_package(&bytes, &file_name)? }
            }
            Address::Download(url) => {
                observer.note(&format!("downloading {}", shown_url(url)));
                let reply = Client::new(settings.http.clone())
                    .send(&Request::get(url.clone()).limit(PACKAGE.bytes))?;
                let file_name = url.path().rsplit('/').next().unwrap_or_default();
                Fetched {
                    spec: shown_url(url),
                    origin: Some(shown_url(url)),
                    ..open_package(&reply.body, file_name)?
                }
            }
        };
        let source =
            known.iter().find(|source| source.location.holds(address)).map(|source| source.name.clone());
        Ok(Fetched { source, trust: trust_of(address, known), ..fetched })
    }
}

fn trust_of(address: &Address, known: &[SourceSpec]) -> Trust {
    let is_vendors = |repository: &&str| {
        let vendor = GitAddress::whole(format!("https://github.com/{repository}"));
        matches!(address, Address::Git(address) if vendor.covers(address))
    };
    let by_default = if VENDORS.iter().any(is_vendors) { Trust::Trusted } else { Trust::Community };
    known.iter().find(|source| source.location.holds(address)).map_or(by_default, |source| source.trust)
}

/// A private temporary folder, and an empty one inside it called `name`.
fn temporary(name: &str) -> Result<(TempDir, PathBuf)> {
    let temporary = tempfile::Builder::new().prefix("catalog-").tempdir().at(&std::env::temp_dir())?;
    let root = temporary.path().join("tree").join(name);
    crate::disk::create_private_dir(&temporary.path().join("tree"))?;
    fs::create_dir(&root).at(&root)?;
    Ok((temporary, root))
}

fn clone(
    address: &GitAddress,
    settings: &Settings,
    with_history: bool,
    observer: &dyn Observer,
) -> Result<Fetched> {
    observer.note(&format!("fetching {}", address.spelled()));
    let (temporary, root) = temporary(&address.folder_name())?;
    let objects = temporary.path().join("objects.git");
    let remote = settings.remote(&address.url);
    let commit = remote.fetch(
        &objects,
        address.reference.as_deref(),
        address.subfolder.as_deref(),
        FileKind::is_license,
    )?;
    let checkout = Checkout::of(commit, address.subfolder.as_deref(), settings.largest_repository)?;
    checkout.write_loaded(&root, observer)?;
    let history =
        || passing_history(&remote, &temporary.path().join("history.git"), checkout.tip(), observer);
    let history = with_history.then(history).unwrap_or_default();
    Ok(Fetched {
        pedigrees: checkout.pedigrees(remote.url, &history)?,
        name: address.folder_name(),
        root,
        kind: git::KIND.name,
        spec: address.spelled(),
        origin: address.origin(),
        revision: Some(checkout.id().into()),
        trust: Trust::Community,
        source: None,
        repository: address.subfolder.is_none().then(|| ".".into()),
        _temporary: Some(temporary),
    })
}

/// `git archive`, which makes GitHub's downloads, ends a zip with the commit's id and starts a tar with it.
fn is_git_archive(bytes: &[u8]) -> bool {
    let mut head = Vec::new();
    // Anything that is not gzip leaves it empty.
    let _ = flate2::read::GzDecoder::new(bytes).take(100).read_to_end(&mut head);
    let ends_with_id = |end: &[u8; 42]| end[..2] == [40, 0] && end[2..].iter().all(u8::is_ascii_hexdigit);
    [bytes, &head].iter().any(|tar| tar.starts_with(b"pax_global_header"))
        || bytes.last_chunk().is_some_and(ends_with_id)
}

fn only_name_in(dir: &Path) -> Option<String> {
    let mut entries = fs::read_dir(dir).ok()?.flatten();
    entries.next().filter(|_| entries.next().is_none())?.file_name().into_string().ok()
}

fn open_package(bytes: &[u8], file_name: &str) -> Result<Fetched> {
    let name = package_stem(file_name).filter(|stem| is_plain_name(stem)).unwrap_or("package");
    let (temporary, mut root) = temporary(name)?;
    let mut skill_name = None;
    unpack(bytes, &root, PACKAGE, |path, member| {
        if path.iter().count() == 1 && is_skill_md(&path) {
            skill_name = FrontMatter::parse(&crate::text::decode(&member.bytes)).text("name");
        }
        Some(path)
    })
    .map_err(|error| match error.kind() {
        ErrorKind::Usage => Error::usage(format!("{file_name}: {error}")),
        ErrorKind::Unfinished => Error::unfinished(format!("{file_name}: {error}")),
    })?;
    // A skill packed without its folder gets the one that an installer would give it.
    if let Some(skill_name) = skill_name.filter(|name| is_plain_name(name)) {
        let named = root.with_file_name(skill_name);
        fs::rename(&root, &named).at(&named)?;
        root = named;
    }
    Ok(Fetched {
        repository: is_git_archive(bytes).then(|| only_name_in(&root)).flatten(),
        name: name.into(),
        root,
        kind: "package",
        pedigrees: Pedigrees::new(),
        spec: file_name.into(),
        origin: None,
        revision: Some(format!("sha256:{}", sha256_hex(bytes))),
        trust: Trust::Community,
        source: None,
        _temporary: Some(temporary),
    })
}
