//! From flags and `catalog.toml` to a ready scanner.

use std::path::PathBuf;

use super::supply;
use crate::baseline::Baseline;
use crate::checks::Checker;
use crate::cli::context::Context;
use crate::cli::reply::Status;
use crate::model::{CheckId, Condition, Error, FailOn, Result, Totals};
use crate::scan::{ScanSettings, Scanner};
use crate::skill::{Excludes, Mmap, exit_on_truncated_mapping};

/// The flags that `scan` and `validate` share.
#[derive(Default, PartialEq, clap::Args)]
pub struct CheckArgs {
    /// Exit 1 if a skill or package meets any of these: dangerous, caution, invalid, or a severity
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub fail_on: Vec<Condition>,
    /// Run only these: schema, unicode, secrets, pii, security, license, lint, quality. pii brings secrets
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub checks: Vec<CheckId>,
    /// Leave out files and folders that match; they are still listed in `files`. May be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Accept the findings recorded in this file
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Record every finding in this file, for --baseline
    #[arg(long, value_name = "FILE")]
    pub write_baseline: Option<PathBuf>,
    /// Map files into memory: auto (from 1 MiB), always or never [default: auto]
    #[arg(long, value_name = "WHEN")]
    mmap: Option<Mmap>,
    /// A root certificate or public key that signatures are verified against. May be repeated
    #[arg(long, value_name = "FILE")]
    pub trust_root: Vec<PathBuf>,
    /// OSV records to match dependencies against: a folder of JSON files, or an all.zip. May be repeated
    #[arg(long, value_name = "PATH")]
    advisories: Vec<PathBuf>,
}

/// The built-in rules under the operator's policy.
pub fn scanner(context: &Context) -> Result<Scanner> {
    CheckArgs::default().scanner(context)
}

impl CheckArgs {
    pub fn scanner(&self, context: &Context) -> Result<Scanner> {
        let config = &context.config;
        let mut policy = config.policy.clone();
        if let Some(other) = self.fail_on.iter().find(|condition| !condition.is_about_one_skill()) {
            return Err(Error::usage(format!(
                "--fail-on {other} compares skills or runs: use it with `dedupe`, `similar`, `diff` or `nightly`"
            )));
        }
        if !self.fail_on.is_empty() {
            policy.fail_on = Some(FailOn(self.fail_on.clone()));
        }
        if !self.checks.is_empty() {
            policy.checks = Some(self.checks.clone());
        }
        if let Some(checks) = &mut policy.checks {
            checks.extend(checks.contains(&CheckId::Pii).then_some(CheckId::Secrets));
            checks.sort();
            checks.dedup();
        }
        let accepted =
            self.baseline.clone().or_else(|| policy.baseline.as_deref().map(|path| config.resolve(path)));
        let mut settings = ScanSettings {
            excludes: Excludes::new(
                if self.exclude.is_empty() { &config.scan.exclude } else { &self.exclude }.clone(),
            )?,
            mmap: self.mmap.unwrap_or(config.scan.mmap),
            store_in_use: context.open_store().ok().and_then(|store| store.root().canonicalize().ok()),
            mirrored_folders: (config.sources.iter())
                .filter_map(|source| Some((source.name.clone(), config.resolve(source.path.as_ref()?))))
                .collect(),
            trust: supply::trust(context, &self.trust_root)?.into(),
            advisories: supply::advisories(context, &self.advisories)?.into(),
            ..ScanSettings::default()
        };
        let checker = Checker::new(policy, context.user_cache_dir.as_deref())?;
        // The file that is about to be written need not exist yet.
        if let Some(path) = accepted.filter(|path| self.write_baseline.is_none() || path.exists()) {
            settings.baseline = Baseline::read(&path)?.into();
        }
        exit_on_truncated_mapping(Status::Unfinished.code());
        Ok(Scanner { checker, settings })
    }
}

pub fn gate_status(totals: &Totals, is_gating: bool) -> Status {
    Status::of_gate(
        totals.failed_gate > 0,
        totals.lacking_evidence > 0 || (is_gating && totals.unlisted_folders > 0),
    )
}
