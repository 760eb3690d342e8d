//! skills.sh is a directory, not a host: it names GitHub repositories and sites, each mirrored once.

use std::collections::BTreeMap;
use std::path::Path;

use super::entry::{Entry, Got, Listing};
use super::git::Checkout;
use super::mirror::Mirror;
use super::replies::skills_sh::{Home, Page, homes_in, skill_sitemaps};
use super::web::{LARGEST_LISTING, MOST_ENTRIES, MOST_PAGES, Web};
use super::{Registry, well_known};
use crate::model::{Error, Origin, Result};
use crate::net::Url;
use crate::net::git::{Remote, shown_remote};

/// The install count of each skill, by slug, under each `owner/repo` or host.
type Homes = BTreeMap<String, BTreeMap<String, i64>>;

pub(super) fn sync(mirror: &Mirror, registry: &Registry) -> Result<Listing> {
    let web = Web::new(mirror, registry);
    let homes = if registry.token.is_some() { leaderboard(&web)? } else { without_token(&web)? };
    mirror.require_entries(homes.len())?;
    let (mut repositories, mut listed) = (Vec::new(), Vec::new());
    for (home, installs) in &homes {
        match Home::of(home, registry.url.scheme()) {
            Some(Home::Repository) => {
                let url = format!("{}/{home}", mirror.settings.github_url.trim_end_matches('/'));
                let shown = Some(shown_remote(&url)).filter(|url| !url.starts_with("file:"));
                let origin = Origin { url: shown, installs: installs.clone(), ..Origin::default() };
                repositories.push(Entry { path: home.clone(), key: None, origin, detail: url });
                listed.push(home.clone());
            }
            Some(Home::Site(site)) => listed.extend(sync_site(mirror, &web, &site, home, installs)),
            None => mirror.fail(home, "neither a GitHub repository nor a host"),
        }
    }
    mirror.update(&repositories, |entry, dir| fetch_repository(mirror, entry, dir));
    mirror.keep_only(listed.iter().map(String::as_str))?;
    web.tidy();
    Ok(Listing { entries: listed.len(), revision: None })
}

/// Gives the paths to keep, which after a failure are those already held.
fn sync_site(
    mirror: &Mirror,
    web: &Web,
    site: &Url,
    host: &str,
    installs: &BTreeMap<String, i64>,
) -> Vec<String> {
    let prefix = format!("{host}/");
    let count = |name: &str, origin: &mut Origin| {
        origin.installs.extend(installs.get(name).map(|count| (name.to_owned(), *count)));
    };
    well_known::sync_site(mirror, web, site, &prefix, count).unwrap_or_else(|error| {
        mirror.fail(host, error);
        mirror.keep_as_stale(&prefix, |_| true)
    })
}

fn fetch_repository(mirror: &Mirror, entry: &Entry<String>, dir: &Path) -> Result<Got> {
    // With the operator's credentials, a listing could pull a private repository into the report.
    let remote = Remote { uses_credentials: false, ..mirror.settings.remote(&entry.detail) };
    if remote.head()?.is_some_and(|head| mirror.has(&entry.path, &head)) {
        return Ok(Got::Unchanged);
    }
    let objects = mirror.store.stage()?;
    let checkout =
        Checkout::of(remote.fetch(objects.path(), None)?, None, mirror.settings.largest_repository)?;
    checkout.write_skills(dir, mirror.observer)?;
    let commit = Some(checkout.id().to_owned());
    Ok(Got::Written { key: commit.clone(), revision: commit })
}

fn leaderboard(web: &Web) -> Result<Homes> {
    let (mut homes, mut seen) = (Homes::new(), 0);
    for number in 0..MOST_PAGES {
        let query = [("view", "all-time"), ("page", &number.to_string()), ("per_page", "500")];
        let page: Page = web.listing(&web.route(&["api", "v1", "skills"], &query))?;
        seen += page.data.len();
        for skill in page.data {
            homes.entry(skill.home()).or_default().extend(skill.slug.zip(skill.installs));
        }
        if !page.pagination.has_more {
            return Ok(homes);
        }
        if seen > MOST_ENTRIES {
            break;
        }
    }
    Err(Error::unfinished("the listing does not end"))
}

/// The sitemap needs no token, but gives no install counts.
fn without_token(web: &Web) -> Result<Homes> {
    let index = match web.revalidate(&web.route(&["sitemap.xml"], &[]), LARGEST_LISTING) {
        Err(error) if error.status() == Some(404) => return leaderboard(web),
        index => index?,
    };
    let mut homes = Homes::new();
    for sitemap in skill_sitemaps(&index)? {
        let listed = homes_in(&web.revalidate(&sitemap, LARGEST_LISTING)?)?;
        homes.extend(listed.into_iter().map(|home| (home, BTreeMap::new())));
    }
    Ok(homes)
}
