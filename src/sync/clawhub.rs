//! ClawHub's public API, version 1.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::Mutex;

use jiff::Timestamp;
use serde_json::Value;

use super::Registry;
use super::clawhub_export::{self, ExportedSkill};
use super::clawhub_github::Repositories;
use super::entry::{Entry, Got, Listing};
use super::kind::{Kind, REGISTRY_KEYS, locate_registry};
use super::mirror::{Mirror, locked};
use super::replies::clawhub::{Listed, Page, owners_in};
use super::tree::{TreeWriter, finish_unpacking, is_plain_name, require_skill, unpack};
use super::web::{LARGEST_LISTING, MOST_ENTRIES, MOST_PAGES, Web, entry_error};
use crate::model::{AtPath, Error, Origin, Pedigree, Result};
use crate::net::{Failure, HttpError, shown_url};
use crate::skill::is_skill_md;

/// The registry adds this to each download. It is no part of the skill.
const ADDED_FILE: &str = "_meta.json";
const LEGACY_NAME: &str = "skills.md";
/// The registry allows twenty downloads in the time of one export.
const FEWEST_IN_BULK: usize = 20;

struct Wanted<'a> {
    slug: &'a str,
    owner: Option<String>,
    version: Option<&'a str>,
}

struct Hub<'a> {
    mirror: &'a Mirror<'a>,
    web: Web<'a>,
    repositories: Repositories<'a>,
    /// Slugs with more than one owner. Their skills are kept at `@owner/slug`.
    shared: Mutex<BTreeSet<String>>,
}

pub(super) const KIND: Kind = Kind {
    name: "clawhub",
    keys: REGISTRY_KEYS,
    locate: |source, surroundings| locate_registry(source, surroundings, Some("https://clawhub.ai"), sync),
};

fn sync(mirror: &Mirror, registry: &Registry) -> Result<Listing> {
    let web = Web::new(mirror, registry);
    let slugs = listing(mirror, &web)?;
    mirror.require_entries(slugs.len())?;
    let held = mirror.held_paths();
    let shared_before = held.iter().filter_map(|path| Some(path.split_once('/')?.1));
    let listed_twice = slugs.iter().filter(|(_, skills)| skills.len() > 1).map(|(slug, _)| slug.as_str());
    let shared =
        shared_before.filter(|slug| slugs.contains_key(*slug)).chain(listed_twice).map(str::to_owned);
    let hub = Hub {
        mirror,
        web,
        repositories: Repositories::new(mirror, registry),
        shared: Mutex::new(shared.collect()),
    };

    let is_sole = |slug: &str| !locked(&hub.shared).contains(slug);
    let sole = slugs.iter().filter(|(slug, _)| is_sole(slug));
    let sole: Vec<_> = sole.map(|(_, skills)| hub.entry(skills, None)).collect();
    if registry.token.is_some()
        && let Err(error) = hub.fetch_in_bulk(&sole, &slugs)
    {
        mirror
            .observer
            .warn(&format!("{}: skills are fetched one by one, as the export failed: {error}", mirror.name));
    }
    mirror.update(&sole, |entry, dir| hub.fetch(entry, dir));

    // The downloads may have found more shared slugs.
    let mut kept: Vec<String> = slugs.keys().filter(|slug| is_sole(slug)).cloned().collect();
    kept.extend(hub.sync_shared(slugs.iter().filter(|(slug, _)| !is_sole(slug))));
    mirror.keep_only(kept.iter().map(String::as_str))?;
    hub.web.tidy();
    Ok(Listing { entries: slugs.values().map(Vec::len).sum(), revision: None })
}

/// Sorted by creation, which no update reorders. A short or empty page is not the end.
fn listing(mirror: &Mirror, web: &Web) -> Result<BTreeMap<String, Vec<Listed>>> {
    let mut slugs = BTreeMap::<String, Vec<Listed>>::new();
    let (mut cursors, mut cursor, mut seen) = (BTreeSet::new(), None::<String>, 0);
    while cursors.len() < MOST_PAGES && seen < MOST_ENTRIES && cursors.insert(cursor.clone()) {
        let mut query = vec![("limit", "200"), ("sort", "createdAt")];
        query.extend(cursor.as_deref().map(|cursor| ("cursor", cursor)));
        let page: Page = web.listing(&web.route(&["api", "v1", "skills"], &query))?;
        seen += page.items.len();
        for skill in page.items {
            if skill.can_name_a_folder() {
                slugs.entry(skill.slug.clone()).or_default().push(skill);
            } else {
                mirror.fail(&skill.slug, "the slug cannot be a folder's name");
            }
        }
        cursor = page.next_cursor;
        if cursor.is_none() {
            return Ok(slugs);
        }
    }
    Err(Error::unfinished("the listing does not end"))
}

/// The download route answers a 409 in prose, which names no owner.
fn owners_offered(error: &HttpError, slug: &str) -> BTreeSet<String> {
    match &error.failure {
        Failure::Status { code: 409, body } => owners_in(body.as_bytes(), slug),
        _ => BTreeSet::new(),
    }
}

/// The registry takes `skills.md` for SKILL.md, and renames it in its own index.
fn finish_skill(dir: &Path, revision: Option<String>, owner: Option<String>) -> Result<Got> {
    let names: Vec<_> = fs::read_dir(dir).at(dir)?.flatten().map(|entry| entry.file_name()).collect();
    let legacy = names.iter().filter(|name| name.eq_ignore_ascii_case(LEGACY_NAME)).min();
    if let Some(legacy) = legacy.filter(|_| !names.iter().any(is_skill_md)) {
        fs::rename(dir.join(legacy), dir.join("SKILL.md")).at(dir)?;
    }
    let pedigrees = Pedigree { owner, ..Pedigree::default() }.alone();
    require_skill(dir).map(|()| Got::Written { key: None, revision, pedigrees })
}

impl Hub<'_> {
    /// Fetches what it can of the `entries` that changed. The rest are left for one download each.
    fn fetch_in_bulk(&self, entries: &[Entry<Wanted>], slugs: &BTreeMap<String, Vec<Listed>>) -> Result<()> {
        let is_wanted = |entry: &&Entry<Wanted>| {
            entry.detail.version.is_some()
                && entry.key.as_ref().is_some_and(|key| !self.mirror.has(&entry.path, key))
        };
        let wanted: Vec<_> = entries.iter().filter(is_wanted).collect();
        let times = || wanted.iter().filter_map(|entry| slugs[entry.detail.slug][0].updated_at.as_i64());
        let Some((start, end)) = times().min().zip(times().max()) else { return Ok(()) };
        let listed = slugs.values().flatten().filter_map(|skill| skill.updated_at.as_i64());
        let exported = listed.filter(|time| (start..=end).contains(time)).count();
        // An export has every skill of its span, wanted or not.
        if wanted.len() < FEWEST_IN_BULK || exported > wanted.len() * 2 {
            return Ok(());
        }
        let mut cursor = None;
        for _ in 0..exported.div_ceil(clawhub_export::PAGE) * 2 {
            let mut page = clawhub_export::page(&self.web, [start, end], cursor.as_deref())?;
            for entry in &wanted {
                let skill = page.skills.remove(entry.detail.slug);
                if let Some(skill) = skill.filter(|skill| Some(&*skill.version) == entry.detail.version) {
                    // If it is refused here, its own download says why.
                    let _ = self.mirror.fetch_one(entry, |_, dir| self.write_exported(skill, dir));
                }
            }
            cursor = page.next_cursor;
            if cursor.is_none() {
                break;
            }
        }
        Ok(())
    }

    fn write_exported(&self, skill: ExportedSkill, dir: &Path) -> Result<Got> {
        let bytes: usize = skill.files.iter().map(|(_, member)| member.bytes.len()).sum();
        if bytes as u64 > self.mirror.settings.largest_skill {
            return Err(Error::usage("larger than the limit"));
        }
        let mut tree = TreeWriter::new(dir);
        for (path, member) in skill.files.into_iter().filter(|(path, _)| path != Path::new(ADDED_FILE)) {
            tree.add(&path, member)?;
        }
        finish_unpacking(tree)
            .and_then(|()| finish_skill(dir, Some(skill.version), Some(self.owner(&skill.publisher))))
    }

    /// Mirrors each owner's skill, and gives the paths to keep. Until every owner of a slug has been
    /// had, what was held under that slug stays: nothing says that it was removed.
    fn sync_shared<'s>(&self, slugs: impl Iterator<Item = (&'s String, &'s Vec<Listed>)>) -> Vec<String> {
        let (mut entries, mut unsettled) = (Vec::new(), BTreeSet::new());
        for (slug, skills) in slugs {
            let owners =
                self.owners(slug).inspect_err(|error| self.mirror.fail(slug, error)).unwrap_or_default();
            if (1..skills.len()).contains(&owners.len()) {
                self.mirror
                    .withhold(slug, format!("{} of its {} owners are named", owners.len(), skills.len()));
            }
            unsettled.extend((owners.len() < skills.len()).then_some(slug.as_str()));
            entries.extend(owners.into_iter().map(|owner| self.entry(skills, Some(owner))));
        }
        self.mirror.update(&entries, |entry, dir| self.fetch(entry, dir));
        let held: BTreeSet<String> = self.mirror.held_paths().into_iter().collect();
        unsettled.extend(
            entries.iter().filter(|entry| !held.contains(&entry.path)).map(|entry| entry.detail.slug),
        );
        let owned: BTreeSet<String> = entries.into_iter().map(|entry| entry.path).collect();
        let is_in_doubt = |path: &str| {
            !owned.contains(path) && path.rsplit('/').next().is_some_and(|slug| unsettled.contains(slug))
        };
        self.mirror.keep_as_stale("", is_in_doubt).into_iter().chain(owned).collect()
    }

    /// `skills` share one slug. With several, nothing says whose version or count is whose.
    fn entry<'s>(&self, skills: &'s [Listed], owner: Option<String>) -> Entry<Wanted<'s>> {
        let slug = skills[0].slug.as_str();
        let only = skills.first().filter(|_| skills.len() == 1);
        let version = only.filter(|_| owner.is_none()).and_then(Listed::version);
        let marks = skills
            .iter()
            .map(|skill| format!("{}@{};", skill.version().unwrap_or_default(), skill.updated_at));
        let is_dated = skills.iter().all(|skill| skill.version().is_some() || !skill.updated_at.is_null());
        let installs = only.and_then(Listed::installs);
        let page = match &owner {
            Some(owner) => self.web.route(&[owner, "skills", slug], &[]),
            None => self.web.route(&["api", "v1", "skills", slug], &[]),
        };
        let time =
            |field: fn(&Listed) -> &Value| Timestamp::from_millisecond(field(only?).as_f64()? as i64).ok();
        let pedigree = Pedigree {
            owner: owner.as_deref().map(|handle| self.owner(handle)),
            first_seen: time(|skill| &skill.created_at),
            updated_at: time(|skill| &skill.updated_at),
            license: None,
        };
        let origin = Origin {
            pedigrees: pedigree.alone(),
            url: Some(shown_url(&page)),
            revision: version.map(str::to_owned),
            installs: installs.map(|count| (slug.to_owned(), count)).into_iter().collect(),
            ..Origin::default()
        };
        let path = owner.as_ref().map_or_else(|| slug.to_owned(), |owner| format!("@{owner}/{slug}"));
        Entry {
            path,
            key: is_dated.then(|| marks.collect()),
            origin,
            detail: Wanted { slug, owner, version },
        }
    }

    fn owner(&self, account: &str) -> String {
        format!("{}/{account}", self.web.route(&[], &[]).host_str().unwrap_or_default()).to_lowercase()
    }

    fn owners(&self, slug: &str) -> Result<BTreeSet<String>> {
        let ask = |path: &[&str], query: &[(&str, &str)]| {
            self.web.get(&self.web.route(path, query), LARGEST_LISTING)
        };
        let mut owners = match ask(&["api", "v1", "skills", slug], &[]) {
            // One owner is left, or the registry prefers its own skill to the others.
            Ok(reply) => owners_in(&reply.body, slug),
            Err(error) if error.failure.is_passing() => return Err(error.into()),
            Err(error) => owners_offered(&error, slug),
        };
        if owners.is_empty()
            && let Err(error) = ask(&["api", "v1", "download"], &[("slug", slug)])
        {
            owners = owners_offered(&error, slug);
        }
        if owners.is_empty() {
            return Err(Error::usage("the slug has several owners, and the registry does not name them"));
        }
        Ok(owners)
    }

    fn fetch(&self, entry: &Entry<Wanted>, dir: &Path) -> Result<Got> {
        let Wanted { slug, owner, version } = &entry.detail;
        let query = [("slug", Some(*slug)), ("ownerHandle", owner.as_deref()), ("version", *version)];
        let query: Vec<_> = query.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        let budget = self.mirror.settings.skill_budget();
        let reply = match self.web.get(&self.web.route(&["api", "v1", "download"], &query), budget.bytes) {
            Ok(reply) => reply,
            Err(error) => {
                return match error.status() {
                    Some(410) => Ok(Got::Gone),
                    Some(403 | 423) => Ok(Got::Withheld(error.to_string())),
                    Some(409) if owner.is_none() => {
                        locked(&self.shared).insert((*slug).into());
                        Ok(Got::Unchanged)
                    }
                    _ => Err(entry_error(error)),
                };
            }
        };
        let (mut revision, mut account) = (None, None);
        if reply.body.trim_ascii_start().starts_with(b"{") {
            revision = Some(self.repositories.fetch(self.mirror, &reply, dir)?);
        } else {
            unpack(&reply.body, dir, budget, |path, member| {
                if path != Path::new(ADDED_FILE) {
                    return Some(path);
                }
                let added: Value = serde_json::from_slice(&member.bytes).unwrap_or_default();
                revision = version.or(added["version"].as_str()).map(str::to_owned);
                account = added["ownerId"].as_str().filter(|id| is_plain_name(id)).map(|id| self.owner(id));
                None
            })?;
        }
        finish_skill(dir, revision, account)
    }
}
