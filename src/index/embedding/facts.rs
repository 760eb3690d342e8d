//! What is learned by reading a model's files. It is kept, so that they are read only when they change.

use std::fs;

use super::onnx::MOST_TOKENS;
use super::settings::ModelSettings;
use crate::disk::{state_of_files, write_atomically};
use crate::model::{AtPath, Digest, Error, Result};

/// E5 was trained with a prefix on every text. Its authors give this one for comparing like with like.
const E5_PREFIX: &str = "query: ";

#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub(super) struct Facts {
    pub id: [u8; 32],
    pub reads_only_english: bool,
    is_e5: bool,
}

impl Facts {
    pub fn of(settings: &ModelSettings) -> Result<Self> {
        let (model, dir) = (&settings.model, settings.model_dir()?);
        let state = state_of_files(model.files().map(|file| dir.join(file)))?;
        let about = format!("{} {state} {} {:?}", env!("CARGO_PKG_VERSION"), model.name, model.pooling);
        let Some(folder) = settings.cache_dir.as_ref().map(|cache| cache.join("models/checked")) else {
            return Self::read(settings);
        };
        let path = folder.join(&blake3::hash(about.as_bytes()).to_hex()[..32]);
        if let Some(known) = fs::read(&path).ok().and_then(|json| serde_json::from_slice(&json).ok()) {
            return Ok(known);
        }
        let facts = Self::read(settings)?;
        let json = serde_json::to_vec(&facts).at(&path)?;
        // A cache that cannot be written only costs time.
        let _ = fs::create_dir_all(&folder).at(&folder).and_then(|()| write_atomically(&path, &json));
        Ok(facts)
    }

    fn read(settings: &ModelSettings) -> Result<Self> {
        let (model, files) = (&settings.model, read_files(settings)?);
        let mut identity = format!("{MOST_TOKENS} {}", model.pooling.takes_first_token());
        for (file, bytes) in model.files().zip(&files) {
            let hash = blake3::hash(bytes);
            if !model.admits(file, hash) {
                return Err(Error::unfinished(format!("{file} of the model {} is damaged", model.name)));
            }
            identity.push_str(&hash.to_hex());
        }
        let config: serde_json::Value = serde_json::from_slice(&files[2]).unwrap_or_default();
        let is_e5 = names_e5(&model.name) || config["_name_or_path"].as_str().is_some_and(names_e5);
        if is_e5 {
            identity.push_str(E5_PREFIX);
        }
        // A model for many languages has a large vocabulary; one for Chinese has its common words.
        let knows_more = config["vocab_size"].as_u64() >= Some(100_000)
            || memchr::memmem::find(&files[1], "据".as_bytes()).is_some();
        Ok(Self { id: Digest::of(identity.as_bytes()).0, reads_only_english: !knows_more, is_e5 })
    }

    /// What the model expects before each text.
    pub fn prefix(self) -> &'static str {
        if self.is_e5 { E5_PREFIX } else { "" }
    }
}

/// As fastembed spells it, or as a repository or a folder does.
fn names_e5(name: &str) -> bool {
    name.starts_with("MultilingualE5")
        || name.split(|c: char| !c.is_alphanumeric()).any(|part| part.eq_ignore_ascii_case("e5"))
}

/// The content of each of the model's files.
pub(super) fn read_files(settings: &ModelSettings) -> Result<Vec<Vec<u8>>> {
    let dir = settings.model_dir()?;
    settings.model.files().map(|file| dir.join(file)).map(|path| fs::read(&path).at(&path)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_e5_model_that_fastembed_knows_is_told_from_the_others() {
        let names = crate::index::embedding::onnx::known_names();
        assert!(names.iter().any(|name| names_e5(name)));
        names.iter().for_each(|name| assert_eq!(names_e5(name), name.contains("E5"), "{name}"));
        assert!(names_e5("intfloat/e5-small-v2") && !names_e5("release5") && !names_e5("0be5a1"));
    }
}
