//! Which skill of a run is the one that a baseline means. An id depends on the path that was typed,
//! and a stranger can copy any name, so each recorded skill goes to its one best match, or to none.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::{Baseline, Recorded};
use crate::model::Observer;
use crate::skill::{folder_digest, is_skill_md, portable_path};
use crate::text::redact_name;

/// How a skill was reached.
#[derive(Debug, Clone, Default)]
pub struct Whereabouts {
    pub id: String,
    /// The operator's own folder; `None` for what was downloaded.
    pub folder: Option<PathBuf>,
    /// The URL that it was fetched from, unless the operator named its source.
    pub origin: Option<String>,
    /// The operator gave its source a name, and so said which source it is.
    pub is_named: bool,
    /// It is in a library or on trial, where copies of the operator's skills are kept.
    pub may_be_copy: bool,
}

impl Whereabouts {
    /// Of a skill that the operator holds in `folder`.
    pub fn of_held(folder: &Path) -> Self {
        let real = folder.canonicalize().unwrap_or_default();
        let name = portable_path(folder.file_name().or(real.file_name()).unwrap_or_default().as_ref());
        Self {
            id: redact_name(&name).into_owned(),
            folder: Some(folder.into()),
            may_be_copy: true,
            ..Self::default()
        }
    }
}

/// From weakest to strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Match {
    /// The recorded source is gone, and this one holds its skills.
    Renamed,
    /// Its path ends with the recorded one, which is found nowhere else.
    PathEnd,
    Copy,
    Id,
    Folder,
}

/// What is accepted for each skill, by the index of its [`Whereabouts`].
pub type Bound<'a> = HashMap<usize, Vec<&'a Recorded>>;

/// A skill of the run, with its folder as typed and as it really is.
struct Seen<'a> {
    at: &'a Whereabouts,
    folders: Vec<PathBuf>,
}

fn source_of(id: &str) -> &str {
    id.split('/').next().unwrap_or_default()
}

fn last_of(id: &str) -> &str {
    id.rsplit('/').next().unwrap_or_default()
}

pub(super) fn is_skill(folder: &Path) -> bool {
    std::fs::read_dir(folder)
        .is_ok_and(|entries| entries.flatten().any(|entry| is_skill_md(entry.file_name())))
}

impl Baseline {
    pub fn bind_packages(&self, packages: &[Whereabouts], observer: &dyn Observer) -> Bound<'_> {
        self.packages.as_ref().map(|recorded| recorded.bind(packages, observer)).unwrap_or_default()
    }

    pub fn bind(&self, skills: &[Whereabouts], observer: &dyn Observer) -> Bound<'_> {
        let seen: Vec<Seen> = skills.iter().map(Seen::new).collect();
        let sources: HashSet<&str> = skills.iter().map(|skill| source_of(&skill.id)).collect();
        let mut by_name: HashMap<&str, Vec<usize>> = HashMap::default();
        for (index, skill) in seen.iter().enumerate() {
            let folders = skill.folders.iter().filter_map(|folder| folder.file_name()?.to_str());
            for name in folders.chain([last_of(&skill.at.id)]).collect::<HashSet<_>>() {
                by_name.entry(name).or_default().push(index);
            }
        }
        let (mut best, mut unbound) = (HashMap::<usize, (Match, Vec<&Recorded>)>::default(), Vec::new());
        for recorded in &self.skills {
            let home_name = recorded.home.as_ref().and_then(|home| home.file_name()?.to_str());
            let names = [Some(last_of(&recorded.id)), home_name].into_iter().flatten();
            let mut namesakes: Vec<usize> =
                names.filter_map(|name| by_name.get(name)).flatten().copied().collect();
            namesakes.sort_unstable();
            namesakes.dedup();
            let matches: Vec<(Match, usize)> = (namesakes.iter())
                .filter_map(|index| Some((self.matching(recorded, &seen[*index], &sources)?, *index)))
                .collect();
            let strongest = matches.iter().map(|(how, _)| *how).max();
            let winners: Vec<_> = matches.into_iter().filter(|(how, _)| Some(*how) == strongest).collect();
            if winners.is_empty()
                || (strongest != Some(Match::Folder) && winners.len() > recorded.skill_count())
            {
                unbound.push((recorded, namesakes));
                continue;
            }
            for (how, index) in winners {
                let (known, all) = best.entry(index).or_insert((how, Vec::new()));
                if how > *known {
                    (*known, *all) = (how, Vec::new());
                }
                all.extend((how == *known).then_some(recorded));
            }
        }
        let passed_over = unbound.iter().find_map(|(recorded, namesakes)| {
            Some((recorded, namesakes.iter().find(|index| !best.contains_key(index))?))
        });
        if let Some((recorded, index)) = passed_over {
            observer.warn(&format!(
                "the baseline is for `{}`, and `{}` is not known to be that skill, so its findings are not accepted. \
                 If it is, give its source the recorded name as NAME=PATH, or write the baseline again",
                recorded.id, skills[*index].id
            ));
        }
        best.into_iter().map(|(index, (_, all))| (index, all)).collect()
    }

    fn matching(&self, recorded: &Recorded, skill: &Seen, sources: &HashSet<&str>) -> Option<Match> {
        let ends_with = |path: &str| skill.folders.iter().any(|folder| folder.ends_with(path));
        if recorded.home.as_ref().is_some_and(|home| skill.folders.contains(home)) {
            return Some(Match::Folder);
        }
        if skill.at.id == recorded.id {
            // Many sources are called `skills`.
            let is_other_folder = recorded.home.is_some()
                && !skill.folders.is_empty()
                && recorded.folder.as_deref().is_some_and(|folder| folder != "." && !ends_with(folder));
            let is_other_origin = (recorded.origin.as_deref().zip(skill.at.origin.as_deref()))
                .is_some_and(|(then, now)| repository_of(then) != repository_of(now));
            if skill.at.is_named || !(is_other_folder || is_other_origin) {
                return Some(Match::Id);
            }
        }
        let folder = skill.folders.first()?;
        if let Some(home) = &recorded.home {
            let is_copy = || {
                folder_digest(home)
                    .is_ok_and(|digest| folder_digest(folder).is_ok_and(|other| other == digest))
            };
            return (skill.at.may_be_copy && is_copy()).then_some(Match::Copy);
        }
        let source = source_of(&recorded.id);
        if sources.contains(source) && source_of(&skill.at.id) != source {
            return None;
        }
        if ends_with(recorded.folder.as_deref().unwrap_or(&recorded.id)) {
            return Some(Match::PathEnd);
        }
        let (_, path) = recorded.path().split_once('/')?;
        let root = folder.ancestors().nth(path.split('/').count()).filter(|_| folder.ends_with(path))?;
        let is_gone = !sources.contains(source)
            && !root.ancestors().any(|above| is_skill(&above.join(recorded.path())));
        (is_gone && self.is_mostly_in(source_of(recorded.path()), root)).then_some(Match::Renamed)
    }

    /// Whether `root` holds most of a sample of the skills recorded under `source`.
    fn is_mostly_in(&self, source: &str, root: &Path) -> bool {
        let paths =
            self.skills.iter().filter_map(|skill| skill.path().strip_prefix(source)?.strip_prefix('/'));
        paths.take(16).map(|path| if root.join(path).is_dir() { 1 } else { -1 }).sum::<i32>() > 0
    }
}

impl Recorded {
    /// Its id, unless that is only its name.
    fn path(&self) -> &str {
        self.folder.as_deref().filter(|_| !self.id.contains('/')).unwrap_or(&self.id)
    }

    /// `validate` lets several skills have one id. Only then does a fingerprint stand twice under it.
    fn skill_count(&self) -> usize {
        let mut fingerprints: Vec<&str> = self.entries.iter().map(|entry| &*entry.fingerprint).collect();
        fingerprints.sort_unstable();
        fingerprints.chunk_by(|a, b| a == b).map(<[_]>::len).max().unwrap_or(1)
    }
}

impl<'a> Seen<'a> {
    fn new(at: &'a Whereabouts) -> Self {
        let spellings =
            at.folder.iter().flat_map(|folder| [folder.canonicalize(), std::path::absolute(folder)]);
        Self { at, folders: spellings.flatten().collect() }
    }
}

/// Its owner and name, which are the same over SSH and HTTPS.
fn repository_of(url: &str) -> Vec<String> {
    url.trim_end_matches('/')
        .trim_end_matches(".git")
        .rsplit(['/', ':'])
        .take(2)
        .map(str::to_lowercase)
        .collect()
}
