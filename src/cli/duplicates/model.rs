//! Where the embedding model's settings come from.

use std::path::{Path, PathBuf};

use crate::cli::Context;
use crate::index::{Embedder, Model, ModelSettings};
use crate::model::Result;

/// The model named by `flag`, else by `CATALOG_MODEL`, else by `catalog.toml`, else the default.
pub fn model_settings(context: &Context, flag: Option<&str>) -> Result<ModelSettings> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let model =
        match (flag.map(String::from).or_else(|| variable("CATALOG_MODEL")), &context.config.dedupe.model) {
            (Some(name), _) => Model::choose(&name, Path::new(&name))?,
            (None, Some(name)) => Model::choose(name, &context.config.resolve(Path::new(name)))?,
            (None, None) => Model::default(),
        };
    Ok(ModelSettings {
        model,
        cache_dir: context.user_cache_dir.clone(),
        runtime: variable("ORT_DYLIB_PATH").and_then(|path| std::path::absolute(PathBuf::from(path)).ok()),
        endpoint: variable("HF_ENDPOINT"),
    })
}

/// The model, if it is already on this machine. This is cheap, and never starts a download.
pub fn installed_embedder(context: &Context) -> Option<Embedder> {
    Embedder::installed(&model_settings(context, None).ok()?)
}
