//! Keeps a copy of each archive of OSV records that the operator lists.

use std::fs::{self, File};
use std::path::PathBuf;

use super::Settings;
use crate::advisory::{LARGEST_ARCHIVE, check_archive};
use crate::disk::{create_private_dir, read_derived, write_derived};
use crate::model::{AtPath, Error, Observer, Result};
use crate::net::{Client, Request, Validators, shown_url, web_url};
use crate::store::{Store, StoreWriter};

/// No source can have this name.
const FOLDER: &str = "@advisories";

fn path_of(store: &Store, url: &str) -> PathBuf {
    store.mirror_dir().join(FOLDER).join(format!("{}.zip", &blake3::hash(url.as_bytes()).to_hex()[..16]))
}

/// The copies that there are.
pub fn held_advisories(store: &Store, urls: &[String]) -> Vec<PathBuf> {
    urls.iter().map(|url| path_of(store, url)).filter(|path| path.exists()).collect()
}

/// False if any failed. It then keeps its last copy.
pub fn refresh_advisories(
    store: &StoreWriter,
    urls: &[String],
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<bool> {
    let mut are_fresh = true;
    for given in urls {
        let (url, path) = (web_url(given)?, path_of(store, given));
        let (staged, note) = (store.stage()?, path.with_extension("validators"));
        let refresh = || -> Result<()> {
            let known: Validators =
                read_derived(&note).filter(|_| check_archive(&path, false).is_ok()).unwrap_or_default();
            let download = staged.path().join("all.zip");
            let mut file = File::create(&download).at(&download)?;
            let request = Request::get(url.clone()).limit(LARGEST_ARCHIVE).unless_unchanged(&known);
            let reply = Client::new(settings.http.clone()).download(&request, &mut file, |_, _| {})?;
            if reply.is_unchanged() {
                return Ok(());
            }
            let unplaced = |error: Error| {
                Error::usage(error.to_string().replace(&*download.to_string_lossy(), "the download"))
            };
            check_archive(&download, true).map_err(unplaced)?;
            create_private_dir(&store.mirror_dir().join(FOLDER))?;
            file.sync_all().and_then(|()| fs::rename(&download, &path)).at(&path)?;
            write_derived(&note, &reply.validators())
        };
        if let Err(error) = refresh() {
            are_fresh = false;
            observer.warn(&format!("the advisories of {} were not refreshed: {error}", shown_url(&url)));
        }
    }
    Ok(are_fresh)
}
