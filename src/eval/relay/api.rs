//! What of each model API may pass. A key also opens files, batches and accounts; those stay shut.

use serde::Deserialize;
use serde::de::IgnoredAny;

pub struct Api {
    /// The first part of its paths at the relay.
    pub name: &'static str,
    pub base_variable: &'static str,
    pub default_base: &'static str,
    /// Methods, and paths from the base.
    calls: &'static [(&'static str, &'static str)],
}

pub const ANTHROPIC: Api = Api {
    name: "anthropic",
    base_variable: "ANTHROPIC_BASE_URL",
    default_base: "https://api.anthropic.com",
    calls: &[("POST", "/v1/messages"), ("POST", "/v1/messages/count_tokens"), ("GET", "/v1/models")],
};

pub const OPENAI: Api = Api {
    name: "openai",
    base_variable: "OPENAI_BASE_URL",
    default_base: "https://api.openai.com/v1",
    calls: &[
        ("POST", "/chat/completions"),
        ("POST", "/responses"),
        ("POST", "/responses/compact"),
        ("GET", "/models"),
    ],
};

pub const OPENROUTER: Api = Api {
    name: "openrouter",
    base_variable: "OPENROUTER_BASE_URL",
    default_base: "https://openrouter.ai/api/v1",
    ..OPENAI
};

impl Api {
    pub fn base_at(&self, origin: &str) -> String {
        format!("{origin}/{}", self.name)
    }

    /// The path from the base for a call that may pass. It is ours, so no spelling of the caller's goes on.
    pub(super) fn path_of(&self, method: &str, path_at_relay: &str) -> Option<&'static str> {
        let path = path_at_relay.strip_prefix('/')?.strip_prefix(self.name)?;
        self.calls.iter().find(|call| **call == (method, path)).map(|call| call.1)
    }
}

pub(super) const QUERY_NAMES: [&str; 3] = ["beta", "limit", "client_version"];
pub(super) const KEY_HEADERS: [&str; 3] = ["authorization", "x-api-key", "api-key"];

/// Any other could steer a gateway to another host or path.
pub(super) fn passes_in_request(header: &str) -> bool {
    let families = ["anthropic-", "x-stainless-", "x-claude-code-", "x-codex-"];
    let names = ["accept", "user-agent", "openai-beta", "originator", "session-id", "x-app", "x-title"];
    names.contains(&header) || families.iter().any(|family| header.starts_with(family))
}

pub(super) fn passes_in_reply(header: &str) -> bool {
    let families = ["retry-after", "anthropic-ratelimit-", "x-ratelimit-", "x-codex-"];
    let names = ["content-type", "request-id", "x-request-id", "x-should-retry"];
    names.contains(&header) || families.iter().any(|family| header.starts_with(family))
}

/// Whether a call asks the model's host to search, fetch or call a server on its behalf.
pub(super) fn asks_for_the_web(body: &[u8]) -> serde_json::Result<bool> {
    #[derive(Deserialize)]
    struct Tool {
        #[serde(rename = "type")]
        kind: Option<String>,
    }
    #[derive(Deserialize)]
    struct Call {
        model: Option<String>,
        tools: Option<Vec<Tool>>,
        mcp_servers: Option<Vec<IgnoredAny>>,
        web_search_options: Option<IgnoredAny>,
    }
    let call: Call = serde_json::from_slice(body)?;
    let mut kinds = call.tools.into_iter().flatten().filter_map(|tool| tool.kind);
    Ok(kinds.any(|kind| ["web_search", "web_fetch", "mcp"].iter().any(|word| kind.contains(word)))
        || call.mcp_servers.is_some_and(|servers| !servers.is_empty())
        || call.web_search_options.is_some()
        || call.model.is_some_and(|model| model.contains(":online")))
}
