//! Which library a command is about.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::cli::config::dedupe::Threshold;
use crate::cli::context::Context;
use crate::cli::environment::path_variable;
use crate::cli::setup::embedding::installed_embedder;
use crate::cli::setup::scanner::CheckArgs;
use crate::library::{Comparer, Library};
use crate::model::{AtPath, Error, Observer, Result};
use crate::scan::Scanner;

/// Each agent's folder in the home folder, and the variable that moves it.
const AGENT_HOMES: [(&str, Option<&str>); 4] = [
    (".hermes", Some("HERMES_HOME")),
    (".claude", Some("CLAUDE_CONFIG_DIR")),
    (".codex", Some("CODEX_HOME")),
    (".agents", None),
];
const PROJECT_LIBRARIES: [&str; 2] = [".claude/skills", ".agents/skills"];

#[derive(clap::Args)]
pub struct Libraries {
    /// The folder of skills [env: CATALOG_LIBRARY] [default: those of Hermes, Claude Code, Codex and
    /// .agents that exist]
    #[arg(long, global = true, value_name = "DIR")]
    library: Option<PathBuf>,
    /// A root certificate or public key that signatures are verified against. May be repeated
    #[arg(long, global = true, value_name = "FILE")]
    trust_root: Vec<PathBuf>,
}

impl Libraries {
    pub fn scanner(&self, context: &Context) -> Result<Scanner> {
        let mut checks = CheckArgs::default();
        checks.trust_root.clone_from(&self.trust_root);
        checks.scanner(context)
    }

    pub fn named(&self) -> Option<PathBuf> {
        self.library.clone().or_else(|| path_variable("CATALOG_LIBRARY"))
    }

    fn chosen(&self, context: &Context) -> Option<PathBuf> {
        self.named().or_else(|| Some(context.config.resolve(context.config.library.path.as_deref()?)))
    }

    /// The library that was named, else each agent's that exists. There may be none.
    pub fn found(&self, context: &Context) -> Result<Vec<Library>> {
        if let Some(dir) = self.chosen(context) {
            return Ok(vec![Library::open(&dir)?]);
        }
        let mut libraries = Vec::new();
        for dir in agent_folders(&AGENT_HOMES) {
            let library = Library::open(&dir)?;
            if !libraries.contains(&library) {
                libraries.push(library);
            }
        }
        Ok(libraries)
    }

    pub fn all(&self, context: &Context) -> Result<Vec<Library>> {
        let found = self.found(context)?;
        if found.is_empty() {
            return Err(Error::usage(
                "no Hermes, Claude Code, Codex or .agents skills folder was found. Name one with --library",
            ));
        }
        Ok(found)
    }

    /// The one library that a new skill goes to. One that was named is created if need be.
    pub fn destination(&self, context: &Context) -> Result<Library> {
        if let Some(dir) = self.chosen(context) {
            std::fs::create_dir_all(&dir).at_input(&dir)?;
        }
        only(self.all(context)?, "there are several libraries")
    }

    /// The one library of which `knows` is true.
    pub fn knowing(
        &self,
        name: &str,
        context: &Context,
        knows: impl Fn(&Library) -> Result<bool>,
    ) -> Result<Library> {
        let all = self.all(context)?;
        let mut knowing = Vec::new();
        for library in &all {
            // With one library, the command itself can say better what is missing.
            if all.len() == 1 || knows(library)? {
                knowing.push(library.clone());
            }
        }
        if knowing.is_empty() {
            return Err(Error::usage(format!("no skill `{name}` in {}", roots(&all))));
        }
        only(knowing, &format!("`{name}` is in several libraries"))
    }

    /// The one library that has the live skill `name`.
    pub fn holding(&self, name: &str, context: &Context) -> Result<Library> {
        self.knowing(name, context, |library| Ok(library.find(name)?.is_some()))
    }
}

/// The libraries that exist, of these agents and of the current project.
fn agent_folders(agents: &[(&str, Option<&str>)]) -> Vec<PathBuf> {
    let homes = agents.iter().filter_map(|(folder, variable)| {
        let moved = variable.and_then(path_variable);
        Some(moved.or_else(|| Some(dirs::home_dir()?.join(folder)))?.join("skills"))
    });
    homes.chain(PROJECT_LIBRARIES.map(PathBuf::from)).filter(|dir| dir.is_dir()).collect()
}

/// The real folders of the skills that agents other than Hermes load, by a link or not.
pub fn loaded_unseen() -> Result<BTreeSet<PathBuf>> {
    let [_hermes, others @ ..] = &AGENT_HOMES;
    let mut folders = BTreeSet::new();
    for dir in agent_folders(others) {
        folders.extend(crate::skill::discover(&dir)?.into_iter().map(|skill| skill.dir));
    }
    Ok(folders)
}

pub fn roots(libraries: &[Library]) -> String {
    libraries.iter().map(|library| library.root().to_string_lossy()).collect::<Vec<_>>().join(", ")
}

fn only(mut libraries: Vec<Library>, problem: &str) -> Result<Library> {
    match libraries.len() {
        1 => Ok(libraries.remove(0)),
        _ => Err(Error::usage(format!("{problem}: {}. Choose one with --library", roots(&libraries)))),
    }
}

/// Something said of one library's skill, with that library named.
#[derive(serde::Serialize)]
pub struct Within<T> {
    pub library: String,
    #[serde(flatten)]
    pub item: T,
}

impl<T> Within<T> {
    pub fn new(library: &Library, item: T, context: &Context) -> Self {
        Self { library: context.console.shown(library.root()), item }
    }
}

pub fn comparer(threshold: Option<Threshold>, context: &Context) -> Result<Comparer> {
    let Threshold(threshold) = threshold.or(context.config.library.threshold).unwrap_or(Threshold::DEFAULT);
    let embedder = installed_embedder(context);
    if embedder.is_none() {
        context.console.note("the embedding model is not installed, so copies are found but overlaps are not; see `catalog doctor`");
    }
    let vector_cache = context.user_cache_dir.as_ref().map(|dir| dir.join("library-vectors"));
    Ok(Comparer { embedder, vector_cache, threshold })
}
