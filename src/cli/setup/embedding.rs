//! Where the embedding model's settings come from.

use std::path::Path;

use crate::cli::context::Context;
use crate::cli::environment::{path_variable, variable};
use crate::index::{Corpus, Embedder, Model, ModelSettings, Pending};
use crate::model::{Observer, Result};
use crate::store::{Run, Store};

#[derive(Default, clap::Args)]
pub struct ModelArgs {
    /// A model that fastembed knows, or a folder that holds one [env: CATALOG_EMBEDDING_MODEL]
    /// [default: all-MiniLM-L6-v2-int8; all-MiniLM-L6-v2 is its full precision]
    #[arg(long, value_name = "NAME|DIR")]
    model: Option<String>,
    /// Go by words alone: no model, no download
    #[arg(long, conflicts_with = "model")]
    no_semantic: bool,
}

impl ModelArgs {
    /// `None` if meaning is not wanted.
    pub fn resolve(&self, context: &Context) -> Result<Option<ModelSettings>> {
        let is_off =
            self.no_semantic || (self.model.is_none() && context.config.dedupe.semantic == Some(false));
        (!is_off).then(|| model_settings(context, self.model.as_deref())).transpose()
    }

    /// For a command that can go on without the model: it warns that `lack` follows. The error is
    /// a model that was wanted and is not to be had.
    pub fn embedder(&self, context: &Context, lack: &str) -> Result<Result<Option<Embedder>>> {
        let install = |settings: ModelSettings| Embedder::install(&settings, context.console);
        Ok(self.resolve(context)?.map(install).transpose().inspect_err(|cause| {
            context.console.warn(&format!("{lack}: {cause}. `catalog doctor` says what to install"));
        }))
    }
}

/// The model named by `flag`, else by `CATALOG_EMBEDDING_MODEL`, else by `catalog.toml`, else the default.
pub fn model_settings(context: &Context, flag: Option<&str>) -> Result<ModelSettings> {
    let model = match (
        flag.map(String::from).or_else(|| variable("CATALOG_EMBEDDING_MODEL")),
        &context.config.dedupe.model,
    ) {
        (Some(name), _) => Model::choose(&name, Path::new(&name))?,
        (None, Some(name)) => Model::choose(name, &context.config.resolve(Path::new(name)))?,
        (None, None) => Model::default(),
    };
    Ok(ModelSettings {
        model,
        cache_dir: context.user_cache_dir.clone(),
        runtime: path_variable("ORT_DYLIB_PATH").and_then(|path| std::path::absolute(path).ok()),
        endpoint: variable("HF_ENDPOINT"),
    })
}

/// The model, if it is already on this machine. This is cheap, and never starts a download.
pub fn installed_embedder(context: &Context) -> Option<Embedder> {
    Embedder::installed(&ModelArgs::default().resolve(context).ok()??)
}

/// Puts the vectors of `run` in the store's cache, so that a later `dedupe` embeds nothing.
pub fn embed_run(context: &Context, store: &Store, run: &Run) -> Result<()> {
    let embedder = Embedder::install(&model_settings(context, None)?, context.console)?;
    let corpus = Corpus::of(store, run.clone())?;
    Pending::for_update(store, &corpus, &embedder, context.console)?.finish(context.console).map(drop)
}
