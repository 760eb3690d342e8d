//! Keeps an agent's key outside the sandbox. The agent gets a stand-in and the address of this relay,
//! which puts the key in and forwards calls to the model, and nothing else.

mod api;
mod forward;
mod listen;
mod scrub;
mod wire;

use std::sync::Arc;
use std::time::Duration;

pub use api::{ANTHROPIC, Api, OPENAI, OPENROUTER};
pub use listen::Listening;

use crate::model::{AtPath, Result};
use crate::net::{Streamer, Url};

/// A shorter value is a placeholder for a local server, and hiding it would garble ordinary words.
pub const SHORTEST_SECRET: usize = 8;

pub struct Key {
    pub variable: &'static str,
    pub secret: String,
    /// Worth nothing anywhere but at this relay.
    pub stand_in: String,
}

impl Key {
    pub fn new(variable: &'static str, secret: &str) -> Result<Self> {
        let (source, mut random) = (std::path::Path::new("/dev/urandom"), [0; 16]);
        let read = |mut file| std::io::Read::read_exact(&mut file, &mut random);
        std::fs::File::open(source).and_then(read).at(source)?;
        let stand_in = format!("relay-{:032x}", u128::from_le_bytes(random));
        Ok(Self { variable, secret: secret.trim().into(), stand_in })
    }
}

/// A model's endpoint, and the keys that it alone is sent.
pub struct Upstream {
    pub api: &'static Api,
    pub base: Url,
    pub keys: Vec<Key>,
}

pub struct Relay {
    pub upstreams: Vec<Upstream>,
    /// Whether a call may ask the model's host to reach the web.
    allows_network: bool,
    streamer: Streamer,
}

impl Relay {
    pub fn new(upstreams: Vec<Upstream>, allows_network: bool, patience: Duration) -> Arc<Self> {
        Arc::new(Self { upstreams, allows_network, streamer: Streamer::new(patience) })
    }

    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.upstreams.iter().flat_map(|upstream| &upstream.keys)
    }

    /// What leads an agent to the relay, which it finds at `origin`.
    pub fn variables(&self, origin: &str) -> Vec<(String, String)> {
        let apis = self.upstreams.iter().map(|upstream| upstream.api);
        let bases = apis.map(|api| (api.base_variable.into(), api.base_at(origin)));
        bases.chain(self.keys().map(|key| (key.variable.into(), key.stand_in.clone()))).collect()
    }
}
