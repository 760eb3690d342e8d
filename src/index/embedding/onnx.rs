//! The only user of `fastembed` and `ort`.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use fastembed::{InitOptionsUserDefined, TextEmbedding, TokenizerFiles, UserDefinedEmbeddingModel};
use ort::environment::Environment;

use super::settings::{Model, Origin};
use crate::model::{Error, Result};

/// Longer text is cut. A description of the longest that the specification allows about fits.
pub(super) const MOST_TOKENS: usize = 256;

/// A process can load the library only once.
static RUNTIME: OnceLock<Result<(Environment, PathBuf), String>> = OnceLock::new();

/// How a model's output becomes one vector.
#[derive(Debug, Clone)]
pub(super) struct Pooling {
    method: Option<fastembed::Pooling>,
    output: Option<fastembed::OutputKey>,
}

impl Pooling {
    pub const MEAN: Self = Self { method: Some(fastembed::Pooling::Mean), output: None };
    pub const FIRST_TOKEN: Self = Self { method: Some(fastembed::Pooling::Cls), output: None };

    pub fn takes_first_token(&self) -> bool {
        self.method == Some(fastembed::Pooling::Cls)
    }
}

pub(super) fn known_names() -> Vec<String> {
    let mut names: Vec<_> =
        TextEmbedding::list_supported_models().iter().map(|info| info.model.to_string()).collect();
    names.sort();
    names
}

/// By fastembed's own name or by repository. Of a repository's models, full precision sorts first.
pub(super) fn known_model(name: &str) -> Option<Model> {
    let info = TextEmbedding::list_supported_models()
        .into_iter()
        .filter(|info| {
            info.model.to_string().eq_ignore_ascii_case(name) || info.model_code.eq_ignore_ascii_case(name)
        })
        .min_by_key(|info| info.model.to_string())?;
    Some(Model {
        name: info.model.to_string(),
        origin: Origin::Hub(info.model_code),
        weights: info.model_file,
        more_weights: info.additional_files,
        pooling: Pooling {
            method: TextEmbedding::get_default_pooling_method(&info.model),
            output: info.output_key,
        },
        hashes: &[],
    })
}

/// Loads the first of `candidates` that works. Without this, `ort` panics on a missing library.
pub(super) fn load_runtime(candidates: &[PathBuf]) -> Result<PathBuf, String> {
    let load = |path: &PathBuf| {
        let builder = ort::init_from(path).map_err(|cause| cause.to_string())?;
        // Its failures reach us as errors; its log would only repeat them on standard error.
        let builder = builder.with_telemetry(false).with_logger(Arc::new(|_, _, _, _, _| {}));
        Ok((builder.build().map_err(|cause| cause.to_string())?, path.clone()))
    };
    let loaded = RUNTIME.get_or_init(|| {
        let mut cause = String::new();
        let found = candidates.iter().find_map(|path| load(path).map_err(|why| cause = why).ok());
        found.ok_or(cause)
    });
    loaded.as_ref().map(|(_, path)| path.clone()).map_err(String::clone)
}

/// One copy of the model, on one thread.
pub(super) struct Session(TextEmbedding);

impl Session {
    /// `files` holds the content of [`Model::files`].
    pub fn new(model: &Model, files: Vec<Vec<u8>>) -> Result<Self> {
        let Some(Ok((environment, _))) = RUNTIME.get() else {
            return Err(Error::unfinished("ONNX Runtime is not loaded"));
        };
        let mut files = files.into_iter();
        let mut next = || files.next().unwrap_or_default();
        let weights = next();
        let tokenizer = TokenizerFiles {
            tokenizer_file: next(),
            config_file: next(),
            special_tokens_map_file: next(),
            tokenizer_config_file: next(),
        };
        let mut parts = UserDefinedEmbeddingModel::new(weights, tokenizer);
        for file in &model.more_weights {
            let name = Path::new(file).file_name().unwrap_or_default().to_string_lossy().into_owned();
            parts = parts.with_external_initializer(name, next());
        }
        parts.pooling = model.pooling.method.clone();
        parts.output_key = model.pooling.output.clone();
        let options = InitOptionsUserDefined::new()
            .with_environment(environment.clone())
            .with_max_length(MOST_TOKENS)
            .with_intra_threads(1);
        TextEmbedding::try_new_from_user_defined(parts, options)
            .map(Self)
            .map_err(|cause| Error::unfinished(format!("the model {} cannot be loaded: {cause}", model.name)))
    }

    /// One text at a time: a quantised model scales its numbers to the whole batch, so a vector
    /// would depend on its company.
    pub fn embed(&mut self, text: &str) -> Result<Vec<f32>> {
        Ok(self.0.embed([text], None).map_err(failure)?.pop().unwrap_or_default())
    }
}

fn failure(cause: impl std::fmt::Display) -> Error {
    Error::unfinished(format!("the model failed: {cause}"))
}
