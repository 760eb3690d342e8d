//! `catalog review`.

use std::num::{NonZeroU8, NonZeroU32};
use std::path::PathBuf;
use std::time::Duration;

use crate::checks::Checker;
use crate::cli::context::Context;
use crate::cli::reply::{Reply, Status};
use crate::cli::setup::endpoint::{DEFAULT_RETRIES, DEFAULT_TIMEOUT, api_key, only_model};
use crate::model::{Error, Opinion, Result};
use crate::net::chat::{Chat, ChatSettings};
use crate::net::web_url;
use crate::report::style::{BAD, WARN, counted, thousands};
use crate::review::{self, Live, Reviewer, Session, Summary};
use crate::store::Store;
use crate::text::inert_line;

const DEFAULT_BUDGET: u32 = 2_000_000;
const DEFAULT_PART_TOKENS: u32 = 6000;
const DEFAULT_MAX_TOKENS: u32 = 2000;
const DEFAULT_CONCURRENCY: u8 = 4;
/// Of skills with no opinion. Every accused one is listed.
const MOST_LISTED: usize = 10;

const EXAMPLES: &str = "\
Examples:
  catalog review --endpoint http://127.0.0.1:8080/v1     ask a local llama.cpp about the latest run
  catalog review --dry-run                               what would it cost?
  catalog review --model NAME --export requests.jsonl    for a provider's batch service
  catalog review --import results.jsonl

It sends skills' text out, with secrets masked. Each flag of the model is also a key under [review]
in catalog.toml; an endpoint there makes it a stage of `nightly`.";

/// Ask a model whether each new skill acts against its user
#[derive(clap::Args, Default)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Estimate the tokens, and send no text
    #[arg(long, group = "way")]
    dry_run: bool,
    /// Write the requests to this file, in OpenAI's Batch format, and send nothing
    #[arg(long, value_name = "FILE", group = "way")]
    export: Option<PathBuf>,
    /// Read a batch's results
    #[arg(long, value_name = "FILE", group = "way")]
    import: Option<PathBuf>,
    /// An OpenAI-compatible endpoint. None is taken from the environment
    #[arg(long, value_name = "URL", help_heading = "Model")]
    endpoint: Option<String>,
    /// The variable that holds its key [default: CATALOG_API_KEY, else OPENAI_API_KEY]
    #[arg(long, value_name = "NAME", help_heading = "Model")]
    key_env: Option<String>,
    /// The model [default: the endpoint's only one]
    #[arg(long, value_name = "NAME", help_heading = "Model")]
    model: Option<String>,
    /// The tokens to spend in this run; the rest waits for the next [default: 2000000]
    #[arg(long, value_name = "TOKENS", help_heading = "Model")]
    budget: Option<NonZeroU32>,
    /// How much of a skill goes in one request; keep it well within the model's window [default: 6000]
    #[arg(long, value_name = "N", help_heading = "Model")]
    part_tokens: Option<u32>,
    /// The most tokens in one reply [default: 2000]
    #[arg(long, value_name = "N", help_heading = "Model")]
    max_tokens: Option<NonZeroU32>,
    /// Requests at a time [default: 4]
    #[arg(long, value_name = "N", help_heading = "Model")]
    concurrency: Option<NonZeroU8>,
    /// Further tries after a 429, a 5xx or a lost connection [default: 4]
    #[arg(long, value_name = "N", help_heading = "Model")]
    retries: Option<u32>,
    /// The time limit on one request [default: 600]
    #[arg(long, value_name = "SECONDS", help_heading = "Model")]
    timeout: Option<NonZeroU32>,
}

pub fn run(args: Args, context: &Context) -> Result<Reply> {
    let store = context.open_store()?;
    // Gives an older store its table and view. A review is slow, so it does not keep the lock.
    drop(context.write_store()?);
    let checker = Checker::new(context.config.policy.clone(), context.user_cache_dir.as_deref())?;
    let summary = args.review(context, &store, &checker)?;
    let status = Status::of_gate(false, summary.failed_requests + summary.unusable_replies > 0);
    context.reply(status, &summary, || {
        let planned = format!(
            "{}, about {} tokens",
            counted(summary.requests as u64, "request"),
            thousands(summary.estimated_tokens as u64)
        );
        match &args.export {
            Some(path) => format!("Wrote {planned}, to {}\n", context.console.shown(path)),
            None if args.dry_run => {
                format!(
                    "Would send {planned}. Without an opinion: {}.\n",
                    counted(summary.waiting as u64, "skill")
                )
            }
            None => text(&summary),
        }
    })
}

/// The stage of `nightly`, with the settings of the file.
pub fn stage(context: &Context, store: &Store, checker: &Checker) -> Result<Summary> {
    Args::default().review(context, store, checker)
}

impl Args {
    fn review(&self, context: &Context, store: &Store, checker: &Checker) -> Result<Summary> {
        let file = &context.config.review;
        let session = || Session::open(store, checker, context.console);
        if let Some(path) = &self.import {
            return review::import(session()?, path);
        }
        let budget = self.budget.or(file.budget).map_or(DEFAULT_BUDGET, u32::from).into();
        let max_tokens = self.max_tokens.or(file.max_tokens).map_or(DEFAULT_MAX_TOKENS, u32::from);
        let part_tokens = self.part_tokens.or(file.part_tokens).unwrap_or(DEFAULT_PART_TOKENS);
        if part_tokens < Reviewer::SMALLEST_PART {
            return Err(Error::usage(format!("--part-tokens must be at least {}", Reviewer::SMALLEST_PART)));
        }
        let model = match self.model.as_ref().or(file.model.as_ref()) {
            Some(model) => model.clone(),
            None if self.export.is_some() => {
                return Err(Error::usage("each request of a batch names its model: pass --model NAME"));
            }
            None if self.dry_run && self.endpoint.is_none() && file.endpoint.is_none() => String::new(),
            None => only_model(&self.chat(context, max_tokens)?, "--model")?,
        };
        let reviewer = &Reviewer { model, part_tokens };
        if let Some(path) = &self.export {
            return review::export(session()?, reviewer, budget, max_tokens, path);
        }
        if self.dry_run {
            return review::estimate(&session()?, reviewer, budget);
        }
        let seconds = self.timeout.or(file.timeout).map_or(DEFAULT_TIMEOUT, u32::from);
        let live = Live {
            chat: &self.chat(context, max_tokens)?,
            concurrency: self.concurrency.or(file.concurrency).map_or(DEFAULT_CONCURRENCY, u8::from).into(),
            patience: Duration::from_secs(seconds.into()),
        };
        review::ask(session()?, reviewer, budget, &live)
    }

    /// A variable that was set for another program must not decide where skills are sent.
    fn chat(&self, context: &Context, max_tokens: u32) -> Result<Chat> {
        let file = &context.config.review;
        let address = self.endpoint.as_ref().or(file.endpoint.as_ref()).ok_or_else(|| {
            Error::usage(
                "review sends skills' text out, so it is off until you pass --endpoint URL or set \
                 `endpoint` under [review] in catalog.toml",
            )
        })?;
        Ok(Chat::new(ChatSettings {
            endpoint: web_url(address)?,
            key: api_key(self.key_env.as_deref().or(file.key_env.as_deref()))?,
            max_tokens: Some(max_tokens),
            retries: self.retries.or(file.retries).unwrap_or(DEFAULT_RETRIES),
        }))
    }
}

pub fn text(summary: &Summary) -> String {
    let of = |opinion| summary.reviews.iter().filter(move |row| row.opinion == opinion);
    let mut text = String::new();
    for row in of(Some(Opinion::Harmful)) {
        text += &format!("{BAD}harmful{BAD:#}  {}: {}\n", inert_line(&row.skill_id), row.reason);
        if let (Some(file), Some(line), Some(quote)) = (&row.file, row.line, &row.quote) {
            text += &format!("    {file}:{line}: {quote}\n");
        }
    }
    for row in of(None).take(MOST_LISTED) {
        text += &format!("{WARN}no opinion{WARN:#}  {}: {}\n", inert_line(&row.skill_id), row.reason);
    }
    let Summary { harmful, honest, no_opinion, .. } = summary;
    text + &format!(
        "{harmful} harmful, {honest} honest, {no_opinion} with no opinion, in {} tokens. Still waiting: {}.\n",
        thousands(summary.tokens as u64),
        counted(summary.waiting as u64, "skill")
    )
}
