//! Where a preset agent's calls go and with which keys, by the variables that the agent itself reads.

use crate::cli::environment::variable;
use crate::eval::agent::{Preset, Provider};
use crate::eval::relay::{Key, Upstream};
use crate::model::{Error, Result};
use crate::net::web_url;

const PROXY_VARIABLES: [&str; 4] = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];
const NO_PROXY_VARIABLES: [&str; 2] = ["NO_PROXY", "no_proxy"];

/// One for each provider that has a key or an address. `named` are the variables that the user passes in.
pub fn upstreams(preset: &Preset, named: &[(String, String)]) -> Result<Vec<Upstream>> {
    let mut upstreams = Vec::new();
    for Provider { api, keys, inherits_base, .. } in preset.providers {
        let is_named = named.iter().any(|(name, _)| name == api.base_variable);
        let base = variable(api.base_variable).filter(|_| *inherits_base || is_named);
        let keys = keys.iter().filter_map(|name| Some(Key::new(name, &variable(name)?)));
        let keys = keys.collect::<Result<Vec<_>>>()?;
        if base.is_some() || !keys.is_empty() {
            let base = web_url(base.as_deref().unwrap_or(api.default_base))
                .map_err(|error| Error::usage(format!("{}: {error}", api.base_variable)))?;
            upstreams.push(Upstream { api, base, keys });
        }
    }
    Ok(upstreams)
}

/// The preset's other variables. A proxy's address may hold a login, and is of no use without a network.
pub fn settings(preset: &Preset, upstreams: &[Upstream], network: bool) -> Vec<(String, String)> {
    let proxies = PROXY_VARIABLES.iter().filter(|_| network);
    let passed = preset.settings.iter().chain(proxies).filter_map(|&name| Some((name, variable(name)?)));
    let unproxied = NO_PROXY_VARIABLES.into_iter().find_map(variable).filter(|_| network);
    let unproxied = unproxied.map_or("127.0.0.1".into(), |hosts| format!("{hosts},127.0.0.1"));
    let first = upstreams.iter().find(|upstream| !upstream.keys.is_empty()).or(upstreams.first());
    let provider =
        preset.providers.iter().find(|it| first.is_some_and(|first| first.api.name == it.api.name));
    let defaults = provider.into_iter().flat_map(|provider| provider.defaults);
    (defaults.map(|&(name, value)| (name, value.to_owned())))
        .chain(passed)
        .chain(NO_PROXY_VARIABLES.map(|name| (name, unproxied.clone())))
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}
