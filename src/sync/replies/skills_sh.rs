//! The leaderboard and the sitemaps of skills.sh.

use quick_xml::events::Event;
use serde::Deserialize;

use crate::model::{Error, Result};
use crate::net::{Response, Url, shown_url};
use crate::sync::address::is_github_repository;
use crate::sync::tree::is_plain_name;

#[derive(Deserialize)]
pub struct Page {
    pub data: Vec<Listed>,
    pub pagination: Pagination,
}

#[derive(Deserialize)]
pub struct Listed {
    source: String,
    pub slug: Option<String>,
    pub installs: Option<i64>,
}

impl Listed {
    pub fn home(&self) -> String {
        self.source.trim().to_lowercase()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pagination {
    pub has_more: bool,
}

/// Where a listed skill is kept.
pub enum Home {
    /// On GitHub, as `owner/repo`.
    Repository,
    Site(Url),
}

impl Home {
    /// A site is spoken to in the `scheme` of the directory that lists it.
    pub fn of(name: &str, scheme: &str) -> Option<Self> {
        if name.split_once('/').is_some_and(|(owner, repo)| is_github_repository(owner, repo)) {
            return Some(Self::Repository);
        }
        let is_host = is_plain_name(name) && name.contains('.') && !name.contains(['@', '?', '#']);
        Url::parse(&format!("{scheme}://{name}")).ok().filter(|_| is_host).map(Self::Site)
    }
}

/// The sitemaps of skills that a sitemap index lists.
pub fn skill_sitemaps(index: &Response) -> Result<Vec<Url>> {
    let lists_skills = |listed: &Url| {
        listed.path().rsplit('/').next().is_some_and(|name| name.starts_with("sitemap-skills"))
    };
    // A sitemap may only list its own site's files, so the host that it names is not used.
    let on_this_site = |listed: Url| {
        let mut url = index.url.clone();
        url.set_path(listed.path());
        url
    };
    Ok(locations(index)?.into_iter().filter(lists_skills).map(on_this_site).collect())
}

/// The `owner/repo` or host of each skill's page in a sitemap.
pub fn homes_in(sitemap: &Response) -> Result<Vec<String>> {
    let home = |page: &Url| match page.path().trim_matches('/').split('/').collect::<Vec<_>>()[..] {
        ["site", host, _] => Some(host.to_lowercase()),
        [owner, repo, _] => Some(format!("{owner}/{repo}").to_lowercase()),
        _ => None,
    };
    Ok(locations(sitemap)?.iter().filter_map(home).collect())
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
                // Taking `start` keeps nested elements from reading one text many times.
                b"loc" => {
                    found.extend(text.get(std::mem::replace(&mut start, before)..before).and_then(url_in))
                }
                b"urlset" | b"sitemapindex" => return Ok(found),
                _ => {}
            },
            Event::Eof => return Err(broken()),
            _ => {}
        }
    }
}

fn url_in(content: &str) -> Option<Url> {
    match content.trim().strip_prefix("<![CDATA[").and_then(|rest| rest.strip_suffix("]]>")) {
        Some(literal) => Url::parse(literal).ok(),
        None => Url::parse(&quick_xml::escape::unescape(content).unwrap_or(content.into())).ok(),
    }
}
