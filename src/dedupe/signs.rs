//! The findings that can mark a copy as tampered, or tie a skill to a campaign.

use std::hash::{BuildHasher, Hash};
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};

use super::subject::{Holder, Subject};
use crate::index::Corpus;
use crate::model::{FileRow, FindingRow, Result, SENDS_DATA_RULE, Severity, SkillRow, row};
use crate::store::TablePart;
use crate::text::Redacted;
use crate::text::words::word_hashes;

const OWN_TERMS_RULE: &str = "license/unrecognised";

#[derive(Debug, Clone)]
pub struct Sign {
    pub finding: FindingRow,
    /// Equal for the same finding in a copy, even if its line was moved or reflowed.
    pub key: u64,
}

impl Sign {
    /// `folder` leads from the skill that is judged to the nested one that has the finding.
    pub fn of(finding: &FindingRow, folder: &str) -> Option<Self> {
        if finding.suppressed || !(is_grave(finding) || finding.rule == SENDS_DATA_RULE) {
            return None;
        }
        let excerpt = finding.excerpt.as_ref().map_or("", Redacted::as_str);
        let addresses: Vec<&str> =
            excerpt.split([' ', '"', '\'', '`', '(', ')', '|']).filter(|part| part.contains("://")).collect();
        let gist = match (finding.severity, addresses.is_empty()) {
            (Severity::Critical, _) | (_, true) => word_hashes(excerpt),
            _ => word_hashes(&addresses.join(" ")),
        };
        let key = hash((&finding.rule, finding.severity, gist));
        let file = finding.file.as_ref().map(|file| format!("{folder}{file}"));
        Some(Self { finding: FindingRow { file, ..finding.clone() }, key })
    }
}

pub fn is_grave(finding: &FindingRow) -> bool {
    finding.check_id.judges_harm() && finding.severity >= Severity::High
}

/// The signs of each skill that has any, those of the skills nested in it included.
#[derive(Default)]
pub struct Signs {
    by_skill: HashMap<usize, Vec<Sign>>,
    /// Each finding that names a host, with its own skill.
    pub with_hosts: Vec<(usize, FindingRow)>,
    /// The skills with a licence that has no SPDX id.
    own_terms: HashSet<usize>,
    /// A hash of each skill's id with each of its files and top folders. Few runs need it.
    paths: OnceLock<Option<HashSet<u64>>>,
}

row! {
    struct Gist {
        severity_rank: i64,
        rule: String,
        host: Option<String>,
    }
}

row! {
    struct FileName {
        skill_id: String,
        file: String,
    }
}

fn hash(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

/// `scripts/` for `scripts/lib/a.py`.
pub fn top_folder(file: &str) -> Option<&str> {
    file.find('/').map(|slash| &file[..=slash])
}

impl Signs {
    pub fn read(corpus: &Corpus) -> Result<Self> {
        let mut signs: HashMap<usize, Vec<Sign>> = HashMap::default();
        // Few findings can be signs, so only those are decoded whole.
        let (mut rows, mut places) = (Vec::new(), 0..);
        for batch in corpus.run.reader::<FindingRow, Gist>()? {
            let may_be_sign = |gist: &Gist| {
                gist.severity_rank >= Severity::High as i64
                    || gist.host.is_some()
                    || [SENDS_DATA_RULE, OWN_TERMS_RULE].contains(&&*gist.rule)
            };
            rows.extend(
                batch?.iter().zip(&mut places).filter(|(gist, _)| may_be_sign(gist)).map(|(_, place)| place),
            );
        }
        let findings =
            corpus.run.reader_of_part::<FindingRow>(TablePart { rows: Some(&rows), without: &[] })?;
        let (mut with_hosts, mut own_terms) = (Vec::new(), HashSet::default());
        for finding in findings.rows_where(|_| true)? {
            let Some(own) = corpus.position(&finding.skill_id) else { continue };
            own_terms.extend((finding.rule == OWN_TERMS_RULE).then_some(own));
            let parent = |at: &usize| corpus.position(corpus.skills[*at].parent_id.as_deref()?);
            for at in std::iter::successors(Some(own), parent) {
                let folder = folder_between(&corpus.skills[at], &corpus.skills[own]);
                signs.entry(at).or_default().extend(Sign::of(&finding, &folder));
            }
            with_hosts.extend((finding.host.is_some() && !finding.suppressed).then_some((own, finding)));
        }
        Ok(Self { by_skill: signs, with_hosts, own_terms, paths: OnceLock::new() })
    }

    pub fn has_own_terms(&self, skill: usize) -> bool {
        self.own_terms.contains(&skill)
    }

    pub fn subject<'a>(&'a self, corpus: &'a Corpus, at: usize) -> Subject<'a> {
        let signs = self.by_skill.get(&at).map_or(&[][..], Vec::as_slice);
        Subject { row: &corpus.skills[at], signs, holder: Holder::Store(corpus, self) }
    }

    /// Whether the skill has this file or top folder. If that cannot be read, it is taken to.
    pub fn has_path(&self, corpus: &Corpus, skill: &SkillRow, path: &str) -> bool {
        let read = || {
            let mut paths = HashSet::default();
            for batch in corpus.run.reader::<FileRow, FileName>().ok()? {
                for FileName { skill_id, file } in batch.ok()? {
                    paths.extend(
                        [&*file].into_iter().chain(top_folder(&file)).map(|path| hash((&*skill_id, path))),
                    );
                }
            }
            Some(paths)
        };
        self.paths
            .get_or_init(read)
            .as_ref()
            .is_none_or(|paths| paths.contains(&hash((&*skill.skill_id, path))))
    }
}

/// The way from `outer` down to `inner`, ending in `/`, or nothing if they are one skill.
pub fn folder_between(outer: &SkillRow, inner: &SkillRow) -> String {
    let below = inner.path.strip_prefix(&outer.path).and_then(|rest| rest.strip_prefix('/'));
    if outer.path == inner.path { String::new() } else { format!("{}/", below.unwrap_or(&inner.path)) }
}
