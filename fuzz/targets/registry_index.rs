//! Reads the input as each reply of each registry. Nothing here opens a connection.

#![no_main]

use std::path::{Component, Path};

use skill_catalog::internals::net::Response;
use skill_catalog::internals::sync::replies::clawhub;
use skill_catalog::internals::sync::replies::skills_sh::{self, Home};
use skill_catalog::internals::sync::replies::well_known::{Download, read_index};
use skill_catalog_fuzz::{resaved, text_of};

const FOLDER: &str = "https://registry.invalid/.well-known/skills/";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let reply = reply_of(bytes);
    check_well_known(&reply);
    check_skills_sh(&reply);
    check_clawhub(&reply);

    let text = text_of(bytes);
    let read = |reply: Response| (read_index(&reply).ok(), skills_sh::homes_in(&reply).ok());
    assert_eq!(read(reply_of(text.as_bytes())), read(reply_of(&resaved(&text)[bytes.len() % 3])));
});

fn reply_of(body: &[u8]) -> Response {
    Response::of(format!("{FOLDER}index.json").parse().unwrap(), body.into())
}

/// How many names a path has. It must stay in the folder that it is joined to.
#[track_caller]
fn confined_depth(path: impl AsRef<Path>) -> usize {
    let path = path.as_ref();
    assert!(path.components().all(|part| matches!(part, Component::Normal(_))), "{path:?}");
    assert!(!path.to_string_lossy().contains(['\0', '\\']), "{path:?}");
    path.components().count()
}

fn check_well_known(reply: &Response) {
    let Ok(site) = read_index(reply) else { return };
    site.names.iter().for_each(|name| assert_eq!(confined_depth(name), 1));
    // A listed skill that is neither fetched nor failed would pass for fresh.
    assert!(site.downloads.len() <= site.names.len());
    assert!(site.names.len() <= site.downloads.len() + site.faults.len());
    for (name, download) in &site.downloads {
        assert!(site.names.contains(name));
        match download {
            Download::Artifact { sha256, .. } => assert_eq!(sha256.len(), 64),
            Download::Files { base, files } => {
                let below = base.as_str().strip_prefix(FOLDER);
                assert!(
                    below.is_some_and(|name| !name.is_empty() && !name.contains(['/', '?', '#'])),
                    "{base}"
                );
                files.iter().for_each(|file| assert!(confined_depth(file) > 0));
            }
            Download::UnknownType(_) => {}
        }
    }
}

fn check_skills_sh(reply: &Response) {
    for sitemap in skills_sh::skill_sitemaps(reply).unwrap_or_default() {
        assert_eq!(sitemap.origin(), reply.url.origin());
    }
    let mut homes = skills_sh::homes_in(reply).unwrap_or_default();
    homes
        .extend(reply.json::<skills_sh::Page>().iter().flat_map(|page| &page.data).map(|skill| skill.home()));
    for name in homes {
        match Home::of(&name, "https") {
            Some(Home::Repository) => assert_eq!(confined_depth(&name), 2),
            Some(Home::Site(site)) => {
                assert_eq!(confined_depth(&name), 1);
                assert_eq!(
                    (site.scheme(), site.username(), site.path(), site.query()),
                    ("https", "", "/", None)
                );
            }
            None => {}
        }
    }
}

fn check_clawhub(reply: &Response) {
    for skill in reply.json::<clawhub::Page>().iter().flat_map(|page| &page.items) {
        assert!(!skill.can_name_a_folder() || confined_depth(&skill.slug) == 1);
        assert!(skill.installs().is_none_or(|count| count >= 0));
    }
    clawhub::owners_in(&reply.body, "sorter").iter().for_each(|owner| assert_eq!(confined_depth(owner), 1));
    if let Some(folder) = reply.json::<clawhub::Pointer>().ok().and_then(|pointer| pointer.folder()) {
        confined_depth(folder);
    }
}
