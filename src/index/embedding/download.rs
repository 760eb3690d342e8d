//! Fetches a model's files once, however many processes ask at the same time.

use std::fs;
use std::path::Path;

use super::settings::{Model, ModelSettings, Origin};
use crate::disk::FileLock;
use crate::model::{AtPath, Error, Observer, Result};
use crate::net::{Client, HttpSettings, Request, web_url};

const HUGGING_FACE: &str = "https://huggingface.co";
const LARGEST_FILE: u64 = 4 << 30;
const KILOBYTE: u64 = 1000;

/// Fetches each file that is missing or fails its pinned hash.
pub(super) fn download(settings: &ModelSettings, observer: &dyn Observer) -> Result<()> {
    let model = &settings.model;
    let Origin::Hub(repository) = &model.origin else { return Ok(()) };
    let dir = settings.model_dir()?;
    fs::create_dir_all(&dir).at(&dir)?;
    let _lock = FileLock::acquire(&dir.join(".lock"), || {
        observer.note("waiting for another catalog that is downloading the model");
    })?;
    let wanted: Vec<&str> = model.files().filter(|file| !is_whole(model, file, &dir.join(file))).collect();
    if !wanted.is_empty() {
        observer.note(&format!("downloading the model {repository}, once, to {}", dir.display()));
    }
    let endpoint = settings.endpoint.as_deref().unwrap_or(HUGGING_FACE).trim_end_matches('/');
    let client = Client::new(HttpSettings { retries: 2, ..HttpSettings::default() });
    for file in wanted {
        let url = format!("{endpoint}/{repository}/resolve/main/{file}");
        let staged = dir.join(".partial");
        let fetched = fetch(&client, &url, &staged, observer).and_then(|()| {
            if !is_whole(model, file, &staged) {
                return Err(Error::unfinished(format!("{file} does not have its pinned hash")));
            }
            let path = dir.join(file);
            path.parent()
                .map_or(Ok(()), fs::create_dir_all)
                .and_then(|()| fs::rename(&staged, &path))
                .at(&path)
        });
        observer.end();
        if let Err(cause) = fetched {
            // It may never have been made.
            let _ = fs::remove_file(&staged);
            return Err(Error::unfinished(format!("the model {} was not downloaded: {cause}", model.name)));
        }
    }
    Ok(())
}

fn is_whole(model: &Model, file: &str, path: &Path) -> bool {
    if model.hashes.is_empty() {
        return path.is_file();
    }
    fs::read(path).is_ok_and(|bytes| model.admits(file, blake3::hash(&bytes)))
}

fn fetch(client: &Client, url: &str, to: &Path, observer: &dyn Observer) -> Result<()> {
    let mut file = fs::File::create(to).at(to)?;
    let mut shown = None;
    client.download(&Request::get(web_url(url)?).limit(LARGEST_FILE), &mut file, |done, total| {
        let done = done / KILOBYTE;
        let before = shown.filter(|before| *before <= done).unwrap_or_else(|| {
            observer.begin("downloading the model (kB)", total.unwrap_or(0) / KILOBYTE);
            0
        });
        observer.advance(done - before);
        shown = Some(done);
    })?;
    file.sync_all().at(to)
}
