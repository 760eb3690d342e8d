//! skills.sh is a directory, not a host: it names GitHub repositories and sites, each mirrored once.
//! Both of its listings are capped, so only a skill's own home can say that it is gone.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Mutex;

use super::checkout::Checkout;
use super::entry::{Entry, Got, Listing};
use super::history::{keep_histories_of, mirrored_history};
use super::kind::{Kind, REGISTRY_KEYS, locate_registry};
use super::mirror::{Mirror, locked};
use super::replies::skills_sh::{Home, Page, homes_in, skill_sitemaps};
use super::web::{LARGEST_LISTING, MOST_ENTRIES, MOST_PAGES, Web};
use super::{Registry, well_known};
use crate::model::{Error, Origin, Result};
use crate::net::Url;
use crate::net::git::{Head, Remote, anonymous, shown_remote};

/// The install count of each skill, by slug.
type Installs = BTreeMap<String, i64>;
/// By `owner/repo` or host.
type Homes = BTreeMap<String, Installs>;

pub(super) const KIND: Kind = Kind {
    name: "skills.sh",
    keys: REGISTRY_KEYS,
    locate: |source, surroundings| locate_registry(source, surroundings, Some("https://skills.sh"), sync),
};

fn sync(mirror: &Mirror, registry: &Registry) -> Result<Listing> {
    let web = Web::new(mirror, registry);
    let listed = listings(mirror, &web, registry)?;
    mirror.require_entries(listed.len())?;
    let mut homes: BTreeSet<String> = listed.keys().cloned().collect();
    homes.extend(mirror.held_paths().iter().map(|path| home_of(path).to_owned()));
    let (mut repositories, mut kept) = (Vec::new(), Vec::new());
    for home in homes {
        let installs = listed.get(&home);
        match Home::of(&home, registry.url.scheme()) {
            Some(Home::Repository) => repositories.push(repository(mirror, home, installs)),
            Some(Home::Site(site)) => kept.extend(sync_site(mirror, &web, &site, &home, installs)),
            None if installs.is_some() => mirror.fail(&home, "neither a GitHub repository nor a host"),
            None => {}
        }
    }
    let entries = kept.len() + repositories.len();
    kept.extend(sync_repositories(mirror, &repositories)?);
    keep_histories_of(mirror, repositories.iter().map(|entry| entry.detail.as_str()))?;
    mirror.keep_only(kept.iter().map(String::as_str))?;
    web.tidy();
    Ok(Listing { entries, revision: None })
}

/// A site's skills are kept at `host/name`, and an owner's name has no dot.
fn home_of(path: &str) -> &str {
    path.split('/').next().filter(|first| first.contains('.')).unwrap_or(path)
}

fn repository(mirror: &Mirror, home: String, installs: Option<&Installs>) -> Entry<String> {
    // A login in `github_url` is the operator's too.
    let url = shown_remote(&format!("{}/{home}", mirror.settings.github_url.trim_end_matches('/')));
    let origin = Origin {
        url: Some(url.clone()).filter(|url| !url.starts_with("file:")),
        is_repository: true,
        installs: installs.cloned().unwrap_or_default(),
        ..Origin::default()
    };
    Entry { path: home, key: None, origin, detail: url }
}

/// Gives the paths to keep, which after a failure are those already held. `installs` is `None` for a
/// site that is no longer listed: it goes once it has failed twice running.
fn sync_site(mirror: &Mirror, web: &Web, site: &Url, host: &str, installs: Option<&Installs>) -> Vec<String> {
    let prefix = format!("{host}/");
    let count = |name: &str, origin: &mut Origin| {
        let count = installs.and_then(|installs| installs.get(name));
        origin.installs.extend(count.map(|count| (name.to_owned(), *count)));
    };
    well_known::sync_site(mirror, web, site, &prefix, count).unwrap_or_else(|error| {
        if installs.is_none() && mirror.is_all_stale(&prefix) {
            return Vec::new();
        }
        mirror.fail(host, error);
        mirror.keep_as_stale(&prefix, |_| true)
    })
}

/// Gives the paths to keep: all but the repositories that their host no longer has.
fn sync_repositories(mirror: &Mirror, entries: &[Entry<String>]) -> Result<Vec<String>> {
    if entries.is_empty() {
        return Ok(Vec::new());
    }
    // With the operator's credentials, a listing could pull a private repository into the report.
    let nobody = anonymous(&mirror.settings.route_variables, &mirror.settings.http)?;
    let absent = Mutex::new(BTreeSet::new());
    mirror.update(entries, |entry, dir| {
        let remote = Remote { anonymous: Some(&nobody), ..mirror.settings.remote(&entry.detail) };
        match remote.head()? {
            Head::Commit(head) if mirror.has(&entry.path, &head) => Ok(Got::Unchanged),
            Head::Commit(_) => fetch_repository(mirror, &remote, dir),
            Head::Empty | Head::Absent => {
                locked(&absent).insert(entry.path.clone());
                Ok(Got::Unchanged)
            }
        }
    });
    let mut absent = std::mem::take(&mut *locked(&absent));
    if absent.len() == entries.len() {
        for path in std::mem::take(&mut absent) {
            mirror.fail(
                &path,
                "not found or not public, like every other repository: is the host closed to us?",
            );
        }
    } else if !absent.is_empty() {
        let (name, count) = (mirror.name, absent.len());
        mirror.observer.note(&format!("{name}: {count} of its repositories are deleted, empty or private"));
    }
    Ok(entries.iter().map(|entry| entry.path.clone()).filter(|path| !absent.contains(path)).collect())
}

fn fetch_repository(mirror: &Mirror, remote: &Remote, dir: &Path) -> Result<Got> {
    let objects = mirror.store.stage()?;
    let checkout = Checkout::of(
        remote.fetch(objects.path(), None, None, |_| false)?,
        None,
        mirror.settings.largest_repository,
    )?;
    checkout.write_skills(dir, mirror.observer)?;
    let commit = Some(checkout.id().to_owned());
    let pedigrees = checkout.pedigrees(remote.url, &mirrored_history(mirror, remote, checkout.tip()))?;
    Ok(Got::Written { key: commit.clone(), revision: commit, pedigrees })
}

/// The sitemap and the leaderboard together. One that fails does not stop the other.
fn listings(mirror: &Mirror, web: &Web, registry: &Registry) -> Result<Homes> {
    let mapped = sitemap(&web.without_token());
    let has_token = registry.token.is_some();
    let ranked = if has_token || matches!(mapped, Ok(None)) { leaderboard(web) } else { Ok(None) };
    if has_token && matches!(ranked, Ok(None)) {
        let name = mirror.name;
        mirror.observer.warn(&format!("{name}: the token was refused, so there are no install counts"));
    }
    let (mut homes, mut failures) = (None::<Homes>, Vec::new());
    for (name, listing) in [("sitemap", mapped), ("leaderboard", ranked)] {
        match listing {
            Ok(Some(listing)) => homes.get_or_insert_default().extend(listing),
            Ok(None) => {}
            Err(error) => failures.push((name, error)),
        }
    }
    let Some(homes) = homes else {
        let neither = || Error::unfinished("there is no sitemap, and the leaderboard needs a valid token");
        return Err(failures.pop().map_or_else(neither, |(_, error)| error));
    };
    failures.into_iter().for_each(|(name, error)| mirror.fail(name, error));
    Ok(homes)
}

/// `None` if it is refused, as it is once a token has expired.
fn leaderboard(web: &Web) -> Result<Option<Homes>> {
    let (mut homes, mut seen) = (Homes::new(), 0);
    for number in 0..MOST_PAGES {
        let query = [("view", "all-time"), ("page", &number.to_string()), ("per_page", "500")];
        let page: Page = match web.revalidate(&web.route(&["api", "v1", "skills"], &query), LARGEST_LISTING) {
            Err(error) if matches!(error.status(), Some(401 | 403)) => return Ok(None),
            reply => reply?.json()?,
        };
        seen += page.data.len();
        for skill in page.data {
            homes.entry(skill.home()).or_default().extend(skill.slug.zip(skill.installs));
        }
        if !page.pagination.has_more {
            return Ok(Some(homes));
        }
        if seen > MOST_ENTRIES {
            break;
        }
    }
    Err(Error::unfinished("the listing does not end"))
}

/// It needs no token, and gives no install counts. `None` if the site has none.
fn sitemap(web: &Web) -> Result<Option<Homes>> {
    let index = match web.revalidate(&web.route(&["sitemap.xml"], &[]), LARGEST_LISTING) {
        Err(error) if error.status() == Some(404) => return Ok(None),
        index => index?,
    };
    let mut homes = Homes::new();
    for sitemap in skill_sitemaps(&index)? {
        let listed = homes_in(&web.revalidate(&sitemap, LARGEST_LISTING)?)?;
        homes.extend(listed.into_iter().map(|home| (home, Installs::new())));
    }
    Ok(Some(homes))
}
