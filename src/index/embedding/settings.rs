//! Which model to use, and where it and ONNX Runtime are kept.

use std::fs;
use std::path::{Path, PathBuf};

use super::onnx::{self, Pooling};
use crate::model::{Error, Result};

const DEFAULT_NAME: &str = "all-MiniLM-L6-v2-int8";
const FULL_PRECISION_NAME: &str = "all-MiniLM-L6-v2";
const DEFAULT_REPOSITORY: &str = "Xenova/all-MiniLM-L6-v2";
const INT8_WEIGHTS: &str = "onnx/model_quantized.onnx";
const FULL_WEIGHTS: &str = "onnx/model.onnx";
const WEIGHTS_IN_A_FOLDER: [&str; 3] = ["model.onnx", FULL_WEIGHTS, INT8_WEIGHTS];
pub(super) const TOKENIZER_FILES: [&str; 4] =
    ["tokenizer.json", "config.json", "special_tokens_map.json", "tokenizer_config.json"];
/// The BLAKE3 hash of each of the default model's files.
const DEFAULT_HASHES: [(&str, &str); 6] = [
    (INT8_WEIGHTS, "5cc64684f474bc626dd9aa32a50e54653de2274fdd02801a2381b56ba1aaa7a7"),
    (FULL_WEIGHTS, "60ffc732bc462dde10090e5c5aed6495c90b423d9a5a8713cb1b4b45cc7a4977"),
    ("tokenizer.json", "43e7f76ab347da19c09233073ccddd0e4d07eb8070ced05f89569bc43a1bad9e"),
    ("config.json", "0f9a6708e69d59ba98cdd8f5756bfbbbcf76f0ff51597febb214448ab1bcf8f3"),
    ("special_tokens_map.json", "a18633786802dd5a6c0bd6b1a99ea58d6c846b73efd862830fdb86318943fdff"),
    ("tokenizer_config.json", "5f2bc769b02cfed9ad128f725266a68279133c3266e16adf35c5391202ed82c4"),
];

#[derive(Debug, Clone)]
pub(super) enum Origin {
    /// A repository on Hugging Face.
    Hub(String),
    Folder(PathBuf),
}

#[derive(Debug, Clone)]
pub struct Model {
    /// For people. It is never a path.
    pub name: String,
    pub(super) origin: Origin,
    pub(super) weights: String,
    /// Weights that the ONNX file keeps beside itself.
    pub(super) more_weights: Vec<String>,
    pub(super) pooling: Pooling,
    pub(super) hashes: &'static [(&'static str, &'static str)],
}

impl Default for Model {
    fn default() -> Self {
        Self {
            name: DEFAULT_NAME.into(),
            origin: Origin::Hub(DEFAULT_REPOSITORY.into()),
            weights: INT8_WEIGHTS.into(),
            more_weights: Vec::new(),
            pooling: Pooling::MEAN,
            hashes: &DEFAULT_HASHES,
        }
    }
}

impl Model {
    /// The model that fastembed knows by `name`, or else the one in `folder`.
    pub fn choose(name: &str, folder: &Path) -> Result<Self> {
        let is_one_of = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
        if is_one_of(&[DEFAULT_NAME, "AllMiniLML6V2Q"]) {
            return Ok(Self::default());
        }
        if is_one_of(&[FULL_PRECISION_NAME, DEFAULT_REPOSITORY, "AllMiniLML6V2"]) {
            return Ok(Self {
                name: FULL_PRECISION_NAME.into(),
                weights: FULL_WEIGHTS.into(),
                ..Self::default()
            });
        }
        match onnx::known_model(name) {
            Some(model) => Ok(model),
            None if folder.is_dir() => Self::in_folder(folder),
            None => Err(Error::usage(format!(
                "--model {name}: no such folder, and not one of these models: {DEFAULT_NAME}, \
                 {FULL_PRECISION_NAME}, {}",
                onnx::known_names().join(", ")
            ))),
        }
    }

    fn in_folder(folder: &Path) -> Result<Self> {
        let has = |file: &&str| folder.join(file).is_file();
        let weights = WEIGHTS_IN_A_FOLDER.into_iter().find(has).unwrap_or(WEIGHTS_IN_A_FOLDER[0]);
        if let Some(missing) = [weights].into_iter().chain(TOKENIZER_FILES).find(|file| !has(file)) {
            return Err(Error::usage(format!(
                "{}: no {missing} here. A model's folder holds model.onnx and {}",
                folder.display(),
                TOKENIZER_FILES.join(", ")
            )));
        }
        // Where sentence-transformers records how a model is pooled.
        let pooling = fs::read(folder.join("1_Pooling/config.json")).unwrap_or_default();
        let takes_first_token = serde_json::from_slice::<serde_json::Value>(&pooling)
            .is_ok_and(|pooling| pooling["pooling_mode_cls_token"] == true);
        let real = folder.canonicalize().unwrap_or_else(|_| folder.into());
        Ok(Self {
            name: real.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            origin: Origin::Folder(folder.into()),
            weights: weights.into(),
            more_weights: Some(format!("{weights}_data")).into_iter().filter(|file| has(&&**file)).collect(),
            pooling: if takes_first_token { Pooling::FIRST_TOKEN } else { Pooling::MEAN },
            hashes: &[],
        })
    }

    /// The weights, then [`TOKENIZER_FILES`], then any more weights.
    pub(super) fn files(&self) -> impl Iterator<Item = &str> {
        let more = self.more_weights.iter().map(String::as_str);
        [self.weights.as_str()].into_iter().chain(TOKENIZER_FILES).chain(more)
    }

    /// Whether `found` may be that of `file`. Only the default model is pinned.
    pub(super) fn admits(&self, file: &str, found: blake3::Hash) -> bool {
        self.hashes.iter().all(|(pinned, hash)| *pinned != file || *hash == found.to_hex().as_str())
    }
}

#[derive(Debug, Clone, Default)]
pub struct ModelSettings {
    pub model: Model,
    /// Holds `models/` and `onnxruntime/`.
    pub cache_dir: Option<PathBuf>,
    /// The ONNX Runtime library to use, instead of looking for one.
    pub runtime: Option<PathBuf>,
    /// A mirror of Hugging Face.
    pub endpoint: Option<String>,
}

impl ModelSettings {
    pub fn model_dir(&self) -> Result<PathBuf> {
        match (&self.model.origin, &self.cache_dir) {
            (Origin::Folder(folder), _) => Ok(folder.clone()),
            (Origin::Hub(repository), Some(cache)) => {
                Ok(cache.join("models").join(repository.replace('/', "--")))
            }
            (Origin::Hub(_), None) => {
                Err(Error::unfinished("there is no home folder to keep the model in. Set CATALOG_CACHE_DIR"))
            }
        }
    }

    pub fn has_model(&self) -> bool {
        self.model_dir().is_ok_and(|dir| self.model.files().all(|file| dir.join(file).is_file()))
    }

    /// Loads ONNX Runtime, and says which file it came from.
    pub fn load_runtime(&self) -> Result<PathBuf> {
        let library = format!("{}onnxruntime{}", std::env::consts::DLL_PREFIX, std::env::consts::DLL_SUFFIX);
        let (candidates, is_a_guess) = match self.runtime.clone().or_else(|| self.cached_runtime()) {
            Some(path) => (vec![path], false),
            None => (vec![format!("{library}.1").into(), library.into()], true),
        };
        onnx::load_runtime(&candidates).map_err(|cause| match (&self.runtime, is_a_guess) {
            (_, true) => Error::unfinished("ONNX Runtime is not installed"),
            (Some(_), _) => Error::unfinished(format!("ORT_DYLIB_PATH does not name ONNX Runtime: {cause}")),
            (None, _) => Error::unfinished(format!("ONNX Runtime cannot be loaded: {cause}")),
        })
    }

    /// Where Microsoft's Python package is looked for.
    pub fn runtime_dir(&self) -> Option<PathBuf> {
        self.cache_dir.as_ref().map(|cache| cache.join("onnxruntime"))
    }

    /// The library inside Microsoft's Python package, which names it after its version.
    fn cached_runtime(&self) -> Option<PathBuf> {
        let dir = self.runtime_dir()?.join("onnxruntime/capi");
        let entries = fs::read_dir(dir).ok()?.flatten();
        let libraries =
            entries.filter(|entry| entry.file_name().to_string_lossy().starts_with("libonnxruntime."));
        libraries.map(|entry| entry.path()).max()
    }
}
