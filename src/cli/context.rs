//! The settings that every command takes, resolved: a flag, else the environment, else the file.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::config::Config;
use super::console::Console;
use super::environment::path_variable;
use super::reply::{Format, Reply, Status, json_object};
use crate::model::{Error, Result};
use crate::store::{Store, StoreWriter};

const DEFAULT_STORE: &str = "catalog-store";
const MOST_JOBS: usize = 1024;
/// Syntax trees and nested archives are walked on worker threads.
const WORKER_STACK_BYTES: usize = 16 << 20;

#[derive(clap::Args)]
#[command(next_help_heading = "Options for every command")]
pub struct GlobalArgs {
    /// Where results are kept [env: CATALOG_STORE] [default: catalog-store]
    #[arg(long, global = true, value_name = "DIR")]
    store: Option<PathBuf>,
    /// Threads to work on [default: one for each core]
    #[arg(long, short = 'j', global = true, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// The form of standard output [default: text]
    #[arg(long, global = true, value_enum, ignore_case = true)]
    pub format: Option<Format>,
    /// No progress or logs; results, warnings and errors only
    #[arg(long, short = 'q', global = true)]
    pub quiet: bool,
    /// The settings file [default: ./catalog.toml, unless it is inside a path being checked]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

pub struct Context<'a> {
    pub store_dir: PathBuf,
    /// The size of rayon's global pool.
    pub jobs: usize,
    pub config: Config,
    pub console: &'a Console,
    /// The user's own cache folder, for what outlives any store.
    pub user_cache_dir: Option<PathBuf>,
    /// The name that this program was started by.
    pub program: String,
}

impl<'a> Context<'a> {
    pub(super) fn resolve(
        args: GlobalArgs,
        config: Config,
        program: &Path,
        console: &'a Console,
    ) -> Result<Self> {
        let from_file = config.store.as_deref().map(|store| config.resolve(store));
        let store_dir = args
            .store
            .or_else(|| path_variable("CATALOG_STORE"))
            .or(from_file)
            .unwrap_or_else(|| DEFAULT_STORE.into());
        let jobs =
            args.jobs.or(config.jobs).or(std::thread::available_parallelism().ok()).map_or(1, usize::from);
        if jobs > MOST_JOBS {
            return Err(Error::usage(format!("--jobs is {jobs}; the limit is {MOST_JOBS}")));
        }
        // A second `run` in one process keeps the first one's pool.
        let _ =
            rayon::ThreadPoolBuilder::new().num_threads(jobs).stack_size(WORKER_STACK_BYTES).build_global();
        let user_cache_dir =
            path_variable("CATALOG_CACHE_DIR").or_else(|| Some(dirs::cache_dir()?.join("catalog")));
        let program = program.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { store_dir, jobs, config, console, user_cache_dir, program })
    }

    pub fn open_store(&self) -> Result<Store> {
        Store::open(&self.store_dir)
    }

    pub fn store_if_any(&self) -> Result<Option<Store>> {
        Store::open_if_any(&self.store_dir)
    }

    /// Opens or creates the store and takes its write lock.
    pub fn write_store(&self) -> Result<StoreWriter> {
        StoreWriter::open(&self.store_dir, self.console)
    }

    /// The reply in the format that was asked for. `json` must serialise as an object.
    pub fn reply(
        &self,
        status: Status,
        json: &impl Serialize,
        text: impl FnOnce() -> String,
    ) -> Result<Reply> {
        let output = match self.console.format() {
            Format::Text => text(),
            Format::Json => json_object(json, &self.console.warnings()).map_err(Error::unfinished)?,
        };
        Ok(Reply { status, output })
    }
}
