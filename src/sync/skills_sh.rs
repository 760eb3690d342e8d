//! skills.sh is a directory, not a host: it names GitHub repositories and sites, each mirrored once.

use std::collections::BTreeMap;
use std::path::Path;

use quick_xml::events::Event;
use serde::Deserialize;

use super::address::is_github_repository;
use super::git::Checkout;
use super::mirror::{Entry, Got, Listing, Mirror};
use super::tree::is_plain_name;
use super::web::{LARGEST_LISTING, MOST_ENTRIES, MOST_PAGES, Web};
use super::{Registry, well_known};
use crate::model::{Error, Origin, Result};
use crate::net::git::{Remote, shown_remote};
use crate::net::{Response, Url, shown_url};

/// The install count of each skill, by slug, under each `owner/repo` or host.
type Homes = BTreeMap<String, BTreeMap<String, i64>>;

#[derive(Deserialize)]
struct Page {
    data: Vec<Listed>,
    pagination: Pagination,
}

#[derive(Deserialize)]
struct Listed {
    source: String,
    slug: Option<String>,
    installs: Option<i64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pagination {
    has_more: bool,
}

pub(super) fn sync(mirror: &Mirror, registry: &Registry) -> Result<Listing> {
    let web = Web::new(mirror, registry);
    let homes = if registry.token.is_some() { leaderboard(&web)? } else { without_token(&web)? };
    mirror.require_entries(homes.len())?;
    let (mut repositories, mut listed) = (Vec::new(), Vec::new());
    for (home, installs) in &homes {
        if home.split_once('/').is_some_and(|(owner, repo)| is_github_repository(owner, repo)) {
            let url = format!("{}/{home}", mirror.settings.github_url.trim_end_matches('/'));
            let shown = Some(shown_remote(&url)).filter(|url| !url.starts_with("file:"));
            let origin = Origin { url: shown, installs: installs.clone(), ..Origin::default() };
            repositories.push(Entry { path: home.clone(), key: None, origin, detail: url });
            listed.push(home.clone());
        } else {
            listed.extend(sync_site(mirror, &web, registry, home, installs));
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
    registry: &Registry,
    host: &str,
    installs: &BTreeMap<String, i64>,
) -> Vec<String> {
    let prefix = format!("{host}/");
    let is_host = is_plain_name(host) && host.contains('.') && !host.contains(['@', '?', '#']);
    let site = Url::parse(&format!("{}://{host}", registry.url.scheme())).ok().filter(|_| is_host);
    let count = |name: &str, origin: &mut Origin| {
        origin.installs.extend(installs.get(name).map(|count| (name.to_owned(), *count)));
    };
    site.ok_or_else(|| Error::usage("neither a GitHub repository nor a host"))
        .and_then(|site| well_known::sync_site(mirror, web, &site, &prefix, count))
        .map(Vec::from_iter)
        .unwrap_or_else(|error| {
            mirror.fail(host, error);
            mirror.keep_as_stale(|path| path.starts_with(&prefix))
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
            homes
                .entry(skill.source.trim().to_lowercase())
                .or_default()
                .extend(skill.slug.zip(skill.installs));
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
    for listed in locations(&index)? {
        let name = listed.path().rsplit('/').next().unwrap_or_default();
        if !name.starts_with("sitemap-skills") {
            continue;
        }
        // A sitemap may only list its own site's files, so the host that it names is not used.
        let mut url = index.url.clone();
        url.set_path(listed.path());
        for page in locations(&web.revalidate(&url, LARGEST_LISTING)?)? {
            match page.path().trim_matches('/').split('/').collect::<Vec<_>>()[..] {
                ["site", host, _] => homes.entry(host.to_lowercase()).or_default(),
                [owner, repo, _] => homes.entry(format!("{owner}/{repo}").to_lowercase()).or_default(),
                _ => continue,
            };
        }
    }
    Ok(homes)
}

/// Every `<loc>` of a sitemap. One that is cut short is an error, or its end would read as removed.
fn locations(sitemap: &Response) -> Result<Vec<Url>> {
    let broken = || Error::unfinished(format!("{}: not a whole sitemap", shown_url(&sitemap.url)));
    let text = crate::text::decode(&sitemap.body);
    let mut reader = quick_xml::Reader::from_str(&text);
    let (mut found, mut start) = (Vec::new(), 0);
    loop {
        let before = reader.buffer_position() as usize;
        match reader.read_event().map_err(|_| broken())? {
            Event::Start(_) => start = reader.buffer_position() as usize,
            Event::End(tag) => match AsRef::<[u8]>::as_ref(tag.local_name().into_inner()) {
                b"loc" => found.extend(text.get(start..before).and_then(|loc| Url::parse(loc.trim()).ok())),
                b"urlset" | b"sitemapindex" => return Ok(found),
                _ => {}
            },
            Event::Eof => return Err(broken()),
            _ => {}
        }
    }
}
