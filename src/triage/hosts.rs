//! Whether a host that a skill newly sends data to is a stranger.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use regex::Regex;

use crate::dedupe::{is_shared, site_of};
use crate::facts::Host;
use crate::model::{ChangeRow, Error, Result, SkillRow, row};
use crate::store::{Run, Store};

/// The domains that the operator vouches for, by source.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct KnownHosts(BTreeMap<String, Vec<String>>);

impl KnownHosts {
    pub fn set(&mut self, source: &str, listed: &[String]) -> Result<()> {
        let hosts = listed.iter().map(|host| Self::parse(source, host)).collect::<Result<_>>()?;
        self.0.insert(source.into(), hosts);
        Ok(())
    }

    /// With the `earlier` lists of the sources that these settings do not name.
    pub(super) fn over(&self, mut earlier: Self) -> Self {
        earlier.0.extend(self.0.clone());
        earlier
    }

    fn parse(source: &str, listed: &str) -> Result<String> {
        let name = listed.trim().trim_start_matches("*.");
        let host = Host::of_url(name).or_else(|| Host::of_authority(name)).ok_or_else(|| {
            let shown = crate::text::redact(listed);
            Error::usage(format!("the source `{source}`: `{shown}` in `known_hosts` is not a host"))
        })?;
        Ok(host.to_string())
    }

    pub(super) fn has(&self, source: &str, host: &str) -> bool {
        self.0.get(source).into_iter().flatten().any(|domain| is_under(host, domain))
    }
}

fn is_under(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

fn label_of(domain: &str) -> &str {
    domain.split('.').next().unwrap_or_default()
}

/// Whether `host` has the owner of one of `others`.
pub(super) fn is_among<'a>(host: &str, others: impl IntoIterator<Item = &'a String>) -> bool {
    !is_shared(host) && others.into_iter().any(|other| site_of(other) == site_of(host))
}

row! {
    struct Reach {
        skill_id: String,
        source: String,
        owner: Option<String>,
        hosts: Vec<String>,
        skill_md_digest: Option<String>,
    }
}

/// The hosts that were known before a night's rug pulls.
#[derive(Default)]
pub(super) struct Acquaintances {
    /// What the skills of each source and owner reached.
    by_publisher: HashMap<(String, Option<String>), HashSet<String>>,
    /// What a skill reached or linked to, by its id today.
    by_skill: HashMap<String, Vec<String>>,
}

impl Acquaintances {
    /// If the earlier run is gone or damaged, no host is known from it.
    pub fn before(store: &Store, changes: &[ChangeRow]) -> Self {
        let gaining: Vec<&ChangeRow> = changes.iter().filter(|row| !row.new_hosts.is_empty()).collect();
        let read = || {
            let id = &gaining.first()?.previous_run_id;
            let earlier = store.unpruned_runs().ok()?.into_iter().find(|run| run.id == *id)?;
            Self::read(store, &earlier, &gaining).ok()
        };
        read().unwrap_or_default()
    }

    fn read(store: &Store, earlier: &Run, gaining: &[&ChangeRow]) -> Result<Self> {
        let today: HashMap<&String, &String> = gaining
            .iter()
            .map(|row| (row.previous_skill_id.as_ref().unwrap_or(&row.skill_id), &row.skill_id))
            .collect();
        let (mut known, content) = (Self::default(), store.content().ok());
        for batch in earlier.reader::<SkillRow, Reach>()? {
            for skill in batch? {
                if let Some(id) = today.get(&skill.skill_id) {
                    let text = content.as_ref().zip(skill.skill_md_digest.as_ref());
                    let text = text.and_then(|(content, digest)| content.text(digest)).unwrap_or_default();
                    known.by_skill.insert((*id).clone(), [linked_hosts(&text), skill.hosts.clone()].concat());
                }
                if !skill.hosts.is_empty() {
                    known.by_publisher.entry((skill.source, skill.owner)).or_default().extend(skill.hosts);
                }
            }
        }
        Ok(known)
    }

    pub fn is_stranger(&self, skill: &SkillRow, host: &str) -> bool {
        let reached = self.by_publisher.get(&(skill.source.clone(), skill.owner.clone()));
        let reached = || reached.into_iter().flatten();
        let label = label_of(site_of(host));
        let owner = skill.owner.as_deref().and_then(|owner| owner.rsplit('/').next());
        let has_publishers_name =
            [Some(&*skill.source), owner].into_iter().flatten().any(|name| name.eq_ignore_ascii_case(label));
        // Beside a known acme.com, a new acme.top or acme.pages.dev is a look-alike.
        let is_own = has_publishers_name
            && psl::suffix(host.as_bytes()).is_some_and(|suffix| suffix.typ() != Some(psl::Type::Private))
            && !reached().any(|other| label_of(site_of(other)) == label);
        !(is_own || is_among(host, reached().chain(self.by_skill.get(&skill.skill_id).into_iter().flatten())))
    }
}

fn linked_hosts(text: &str) -> Vec<String> {
    static URL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"https?://\S{1,300}").expect("a valid pattern"));
    URL.find_iter(text).filter_map(|url| Host::of_url(url.as_str())?.remote()).collect()
}
