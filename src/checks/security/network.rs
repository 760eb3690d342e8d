//! Who a skill talks to, and who it sends data to.

use std::net::IpAddr;
use std::ops::Range;

use serde::Deserialize;

use super::stance::Judge;
use super::syntax::Syntax;
use crate::checks::document::{Document, UnitKind};
use crate::checks::file::Pass;
use crate::checks::file_report::Capability;
use crate::model::{Error, Result, SENDS_DATA_RULE};
use crate::rules::{Match, Reads, Signal};
use crate::text::{line_around, redact};

const LONGEST_STATEMENT: usize = 1500;
const MOST_HOSTS: usize = 500;
/// Looking up a variable reads the whole file, so only this many requests in a file may.
const MOST_LOOKUPS: usize = 100;

/// Services whose keys and credential files are well known, with their own domains.
#[derive(Deserialize)]
pub struct Vendors {
    vendor: Vec<Vendor>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Vendor {
    marks: Vec<String>,
    domains: Vec<String>,
}

impl Vendors {
    pub fn load() -> Result<Self> {
        toml::from_str(include_str!("../../../data/rules/vendors.toml")).map_err(Error::unfinished)
    }

    /// Whether `host` belongs to the service that `credential`, a variable or a path, is for.
    pub(super) fn owns(&self, credential: &str, host: &str) -> bool {
        let credential = credential.to_ascii_lowercase();
        let is_under = |domain: &String| {
            host.strip_suffix(domain.as_str()).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        self.vendor.iter().any(|vendor| {
            vendor.marks.iter().any(|mark| credential.contains(mark)) && vendor.domains.iter().any(is_under)
        })
    }
}

/// The host that `authority` starts with, as after `https://`. `None` for a variable or this machine.
fn host_at(authority: &str) -> Option<String> {
    let authority = &authority[..authority
        .find(|c: char| c.is_whitespace() || "/\"'`?#\\<>|,;".contains(c))
        .unwrap_or(authority.len())];
    let after_login = authority.rsplit('@').next()?;
    // What follows a variable, as in `$(whoami).host.invalid`, is still a host.
    let named = after_login
        .rsplit_once(").")
        .or_else(|| after_login.rsplit_once("}."))
        .map_or(after_login, |(_, rest)| rest);
    let end =
        named.find(|c: char| !c.is_alphanumeric() && !matches!(c, '.' | '-' | '_')).unwrap_or(named.len());
    let host = named[..end].trim_end_matches('.').to_lowercase();
    let is_name = host.rsplit_once('.').is_some_and(|(name, top)| {
        !name.is_empty() && top.len() >= 2 && top.starts_with(char::is_alphabetic)
    });
    let is_remote = host.parse::<IpAddr>().map_or(is_name && !host.ends_with(".localhost"), |address| {
        !address.is_loopback() && !address.is_unspecified()
    });
    (is_remote && host.len() <= 253 && !named[end..].starts_with(['$', '{']))
        .then(|| redact(&host).into_owned())
}

pub(super) fn first_host(text: &str) -> Option<String> {
    host_at(&text[text.find("://")? + 3..])
}

/// A call up to its closing bracket, or a command up to its end.
pub(super) fn statement(text: &str, request: &Range<usize>) -> Range<usize> {
    let is_call = text[request.clone()].ends_with('(');
    let bytes = &text.as_bytes()[request.end..text.len().min(request.end + LONGEST_STATEMENT)];
    let (mut depth, mut quote) = (usize::from(is_call), None);
    let ends = |(at, byte): &(usize, &u8)| {
        let is_escaped = *at > 0 && bytes[at - 1] == b'\\';
        match (**byte, quote) {
            _ if is_escaped => {}
            (mark, Some(open)) => quote = quote.filter(|_| mark != open),
            (b'"' | b'\'', None) => quote = Some(**byte),
            (b'(', None) => depth += 1,
            (b')', None) if depth <= usize::from(is_call) => return true,
            (b')', None) => depth -= 1,
            (b'\n' | b'|' | b';' | b'`', None) => return depth == 0,
            _ => {}
        }
        false
    };
    let length = bytes.iter().enumerate().find(ends).map_or(bytes.len(), |(at, _)| at);
    request.start..text.ceil_char_boundary(request.end + length)
}

/// Where a request goes: a URL in it, a host given to `nc` or `scp`, or a variable set elsewhere.
pub(super) fn destination(text: &str, statement: &str, may_look_up: bool) -> Option<String> {
    if statement.contains("://")
        && let Some(host) = first_host(statement)
    {
        return Some(host);
    }
    let is_file = |host: &String| {
        ["json", "txt", "py", "sh", "gz", "tgz", "zip", "env", "md", "log", "tar", "pem", "js"]
            .contains(&host.rsplit('.').next().unwrap_or_default())
    };
    if !statement.contains(['(', '$'])
        || statement.contains("Connection(")
        || statement.contains("connect(")
        || statement.contains("SMTP")
    {
        let words =
            statement.split([' ', '(']).skip(1).filter(|word| !word.starts_with(['-', '@', '.', '/', '~']));
        let literal = words
            .filter(|word| !statement.contains('(') || word.starts_with(['"', '\'']))
            .filter_map(|word| host_at(word.trim_start_matches(['"', '\''])));
        if let Some(host) = literal.into_iter().find(|host| !is_file(host)) {
            return Some(host);
        }
    }
    if statement.contains("://localhost") || statement.contains("://127.") || !may_look_up {
        return None;
    }
    looked_up(text, statement, 2)
}

fn looked_up(text: &str, expression: &str, hops: usize) -> Option<String> {
    let is_address = |name: &&str| {
        let name = name.to_ascii_lowercase();
        name.len() <= 2
            || [
                "url", "uri", "endpoint", "host", "base", "api", "hook", "server", "dest", "target",
                "collect", "sink",
            ]
            .iter()
            .any(|mark| name.contains(mark))
    };
    let names = expression
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|name| !name.is_empty())
        .filter(is_address);
    names.take(4).find_map(|name| {
        let assigned = memchr::memmem::find_iter(text.as_bytes(), name).take(50).filter_map(|at| {
            let value = text[at + name.len()..].trim_start_matches(' ').strip_prefix('=')?;
            (!text[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_'))
                .then(|| &value[line_around(value, 0)])
        });
        assigned.take(3).find_map(|value| {
            first_host(value).or_else(|| (hops > 0).then(|| looked_up(text, value, hops - 1))?)
        })
    })
}

/// A request in prose counts when it has arguments: `curl` alone is a word.
fn is_live_request(document: &Document, request: &Match) -> bool {
    match document.unit_at(request.span.start) {
        Some(unit) if unit.kind != UnitKind::Inline => document.is_live_code(request.span.start),
        _ => document.text[request.span.start..line_around(document.text, request.span.end).end]
            .contains("://"),
    }
}

pub(super) fn check(pass: &mut Pass, syntax: &Syntax) {
    let (document, cues) = (pass.document, &pass.checker.rules.cues);
    let text = document.text;
    for url in pass.matches.of(Signal::Url) {
        let is_code = document.block_at(url.span.start).is_some_and(|unit| unit.language.is_code());
        if is_code && pass.report.hosts.len() < MOST_HOSTS && !document.is_comment_line(url.span.start) {
            pass.report.hosts.extend(host_at(&text[url.focus..url.span.end]));
        }
    }
    let judge = Judge { document, syntax, cues };
    let mut sent_to = Vec::new();
    for (count, request) in pass
        .matches
        .of(Signal::Request)
        .iter()
        .enumerate()
        .filter(|(_, request)| is_live_request(document, request))
    {
        pass.report.makes_requests = true;
        pass.report.grant(Capability::Network);
        let span = statement(text, &request.span);
        let sends = cues.sends_data.is_in(&text[span.clone()]);
        let host = destination(text, &text[span.clone()], sends && count < MOST_LOOKUPS);
        let Some(host) = host.filter(|_| pass.report.hosts.len() < MOST_HOSTS) else { continue };
        if sends && !sent_to.contains(&host) && judge.mention(Reads::Command, request, false).is_none() {
            sent_to.push(host.clone());
            pass.hits
                .raise(SENDS_DATA_RULE, request.span.clone())
                .saying(format!("Sends data to {host}"))
                .host = Some(host.clone());
        }
        pass.report.hosts.insert(host);
    }
}
