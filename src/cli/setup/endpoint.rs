//! Which model to call, and where. No endpoint is ever assumed.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::cli::context::Context;
use crate::cli::environment::variable;
use crate::eval::{Budget, Model};
use crate::model::{Error, Result};
use crate::net::chat::{Chat, ChatSettings};
use crate::net::web_url;

const KEY_VARIABLES: [&str; 2] = ["CATALOG_API_KEY", "OPENAI_API_KEY"];
pub const DEFAULT_RETRIES: u32 = 4;
pub const DEFAULT_TIMEOUT: u32 = 600;
const LISTING_TIME: Duration = Duration::from_secs(10);
pub const HOW_TO_SET: &str = "pass --endpoint URL, or set CATALOG_ENDPOINT or OPENAI_BASE_URL";

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Model")]
pub struct EndpointArgs {
    /// An OpenAI-compatible endpoint, such as http://127.0.0.1:8080/v1 [env: CATALOG_ENDPOINT, OPENAI_BASE_URL]
    #[arg(long, value_name = "URL")]
    endpoint: Option<String>,
    /// The variable that holds its key [default: CATALOG_API_KEY, else OPENAI_API_KEY]
    #[arg(long, value_name = "NAME")]
    key_env: Option<String>,
    /// The model [env: CATALOG_MODEL] [default: the endpoint's only one]
    #[arg(long, value_name = "NAME")]
    pub model: Option<String>,
    /// The most tokens in one reply [default: the server's limit]
    #[arg(long, value_name = "N")]
    max_tokens: Option<NonZeroU32>,
    /// Further tries after a 429, a 5xx or a lost connection [default: 4]
    #[arg(long, value_name = "N")]
    retries: Option<u32>,
    /// The time limit on one trial, and on any other call to a model [default: 600]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<NonZeroU32>,
}

pub struct Endpoint {
    pub chat: Arc<Chat>,
    pub key: Option<String>,
    /// From the environment or the settings file.
    default_model: Option<String>,
    patience: Duration,
}

impl EndpointArgs {
    pub fn time_limit(&self, context: &Context) -> Duration {
        Duration::from_secs(
            self.timeout.or(context.config.eval.timeout).map_or(DEFAULT_TIMEOUT, u32::from).into(),
        )
    }

    pub fn resolve(&self, context: &Context) -> Result<Option<Endpoint>> {
        let config = &context.config.eval;
        let from_environment = || variable("CATALOG_ENDPOINT").or_else(|| variable("OPENAI_BASE_URL"));
        let Some(address) = self.endpoint.clone().or_else(from_environment).or(config.endpoint.clone())
        else {
            return Ok(None);
        };
        let key = api_key(self.key_env.as_deref().or(config.key_env.as_deref()))?;
        let chat = Chat::new(ChatSettings {
            endpoint: web_url(&address)?,
            key: key.clone(),
            max_tokens: self.max_tokens.or(config.max_tokens).map(u32::from),
            retries: self.retries.or(config.retries).unwrap_or(DEFAULT_RETRIES),
        });
        let default_model = variable("CATALOG_MODEL").or(config.model.clone());
        Ok(Some(Endpoint { chat: Arc::new(chat), key, default_model, patience: self.time_limit(context) }))
    }
}

impl Endpoint {
    pub fn list_models(&self) -> Result<Vec<String>> {
        self.chat.models(Instant::now() + LISTING_TIME)
    }

    /// The model that `flag` named, else the default one, else the only one that is served.
    pub fn model(&self, named: Option<&str>, flag: &str, budget: &Budget) -> Result<Model> {
        let name = match named.or(self.default_model.as_deref()) {
            Some(name) => name.to_owned(),
            None => only_model(&self.chat, flag)?,
        };
        Ok(Model { chat: self.chat.clone(), name, budget: budget.clone(), patience: self.patience })
    }
}

/// From the variable that was named, which must be set, else from the usual ones.
pub fn api_key(named: Option<&str>) -> Result<Option<String>> {
    let Some(name) = named else { return Ok(KEY_VARIABLES.into_iter().find_map(variable)) };
    // The name is not repeated, in case it is the key itself.
    variable(name).map(Some).ok_or_else(|| Error::usage("the variable that --key-env names is not set"))
}

/// The one model that is served. If there are more, `flag` must name one.
pub fn only_model(chat: &Chat, flag: &str) -> Result<String> {
    let unlisted = |error| Error::unfinished(format!("{error}; is the server up? If so, pass {flag}"));
    match &chat.models(Instant::now() + LISTING_TIME).map_err(unlisted)?[..] {
        [only] => Ok(only.clone()),
        several => {
            let (address, count) = (chat.address(), several.len());
            Err(Error::usage(format!("{address} lists {count} models; name one with {flag}")))
        }
    }
}
