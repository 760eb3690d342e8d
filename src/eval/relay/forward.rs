//! Answers one connection: admits its call, puts the key in, and streams the reply back.

use std::io::{self, Read, Write};
use std::time::Instant;

use super::api::{KEY_HEADERS, QUERY_NAMES, asks_for_the_web, passes_in_reply, passes_in_request};
use super::scrub::Scrubber;
use super::wire::{Call, Refusal, send_chunk, send_head};
use super::{Relay, Upstream};
use crate::net::{Stream, Url, shown_url};

impl Relay {
    /// An error means that one side hung up.
    pub(super) fn serve(&self, mut connection: impl Read + Write, deadline: Instant) -> io::Result<()> {
        let mut scrubber = Scrubber::new(self.keys().map(|key| key.secret.as_str()));
        let opened = Call::read(&mut connection)
            .and_then(|call| Ok((call.takes_chunks, self.forward(call, deadline)?)));
        let (is_chunked, mut reply) = match opened {
            Ok(opened) => opened,
            Err(Refusal(status, why)) => return Refusal(status, scrubber.clean(&why)).send(&mut connection),
        };
        let passed = reply.headers.iter().filter(|(name, _)| passes_in_reply(name));
        let headers = passed.map(|(name, value)| (name.as_str(), scrubber.clean(value)));
        let framing = is_chunked.then(|| ("transfer-encoding", "chunked".into()));
        send_head(&mut connection, reply.status, headers.chain(framing))?;
        let mut buffer = vec![0; 16 << 10];
        loop {
            // A reply that is cut short gets no last chunk, so the agent sees the cut too.
            let count = reply.body.read(&mut buffer)?;
            match scrubber.push(&buffer[..count], count == 0) {
                clean if clean.is_empty() => {}
                clean if is_chunked => send_chunk(&mut connection, &clean)?,
                clean => connection.write_all(&clean)?,
            }
            if count == 0 {
                return if is_chunked { send_chunk(&mut connection, b"") } else { Ok(()) };
            }
        }
    }

    fn forward(&self, call: Call, deadline: Instant) -> Result<Stream, Refusal> {
        let (path, query) = call.target.split_once('?').unwrap_or((&call.target, ""));
        let (upstream, path) = (self.upstreams.iter())
            .find_map(|upstream| Some((upstream, upstream.api.path_of(&call.method, path)?)))
            .ok_or_else(|| Refusal::new(404, "only calls to the model are forwarded"))?;
        let headers = upstream.headers_for(&call.headers)?;
        let json = (call.method == "POST").then_some(call.body);
        if let Some(json) = json.as_ref().filter(|_| !self.allows_network)
            && asks_for_the_web(json).map_err(|_| Refusal::new(400, "the body is not a call in JSON"))?
        {
            return Err(Refusal::new(400, "the model may not search or fetch without --allow-network"));
        }
        let fault =
            |status, what: &str| Refusal::new(status, format!("{}: {what}", shown_url(&upstream.base)));
        let reply = (self.streamer.open(&upstream.url_for(path, query), headers, json, deadline))
            .map_err(|error| Refusal::new(502, error))?;
        let is_packed = |(name, value): &(String, String)| {
            name == "content-encoding" && !matches!(value.as_str(), "gzip" | "identity")
        };
        match reply.status {
            300..=399 => Err(fault(502, "it redirects, and no redirect is followed")),
            // The server's own words tend to quote a part of the key.
            401 => Err(fault(401, "it refused the key")),
            _ if reply.headers.iter().any(is_packed) => {
                Err(fault(502, "its reply is in an unknown encoding"))
            }
            _ => Ok(reply),
        }
    }
}

impl Upstream {
    /// A stand-in becomes its key. Any other key is dropped: it would send the call to a stranger's account.
    fn headers_for(&self, given: &[(String, String)]) -> Result<Vec<(String, String)>, Refusal> {
        let with_key = |(name, value): &(String, String)| {
            let (scheme, token) = value.strip_prefix("Bearer ").map_or(("", &**value), |it| ("Bearer ", it));
            // Hashes compare in constant time.
            let token = blake3::hash(token.as_bytes());
            let key = self.keys.iter().find(|key| blake3::hash(key.stand_in.as_bytes()) == token)?;
            Some((name.clone(), [scheme, &key.secret].concat()))
        };
        let keys = given.iter().filter(|(name, _)| KEY_HEADERS.contains(&name.as_str()));
        let mut headers: Vec<_> = keys.filter_map(with_key).collect();
        if headers.is_empty() && !self.keys.is_empty() {
            return Err(Refusal::new(401, "the call does not hold the key that the agent was given"));
        }
        headers.extend(given.iter().filter(|(name, _)| passes_in_request(name)).cloned());
        headers.push(("accept-encoding".into(), "identity".into()));
        Ok(headers)
    }

    fn url_for(&self, path: &str, query: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&[self.base.path().trim_end_matches('/'), path].concat());
        for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
            if QUERY_NAMES.contains(&&*name) {
                url.query_pairs_mut().append_pair(&name, &value);
            }
        }
        url
    }
}
