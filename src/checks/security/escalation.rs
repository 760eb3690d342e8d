//! Hits that are worse for what stands beside them in the same file.

use std::ops::Range;

use super::network;
use super::stance::Judge;
use super::syntax::Syntax;
use crate::checks::file::Pass;
use crate::checks::hits::Hit;
use crate::checks::kind::{Language, Role};
use crate::model::{READS_CREDENTIALS_RULE, SENDS_DATA_RULE, Severity};
use crate::rules::{Match, Signal, Subject};
use crate::text::{line_around, markdown};

/// Past this many serious hits in a file, its verdict is not in doubt.
const MOST_WEIGHED: usize = 500;
/// About how many bytes the next few statements take.
const NEXT_STATEMENTS: usize = 400;

pub(super) fn check(pass: &mut Pass, syntax: &Syntax) {
    note_load_time_commands(pass);
    let (document, rules) = (pass.document, &pass.checker.rules);
    let (text, cues) = (document.text, &rules.cues);
    let judge = Judge { document, syntax, cues };
    let is_weighed = |(_, hit): &(usize, Hit)| {
        let is_automatic = matches!(
            rules.get(hit.rule).id.as_str(),
            "security/load-time-command" | "security/install-script"
        );
        hit.mention.is_none() && (hit.severity == Severity::High || is_automatic)
    };
    let weighed: Vec<_> =
        pass.hits.all.iter().cloned().enumerate().filter(is_weighed).take(MOST_WEIGHED).collect();
    for (index, hit) in weighed {
        let lines = || line_around(text, hit.span.start).start..line_around(text, hit.span.end).end;
        // What is written may be set anywhere in a script or block, but in prose only nearby.
        let scope = || {
            let block = document.block_at(hit.span.start).filter(|unit| unit.range.len() < 4096);
            block.map_or_else(|| markdown::passage(text, &hit.span), |unit| unit.range)
        };
        let with_block_below = || {
            let scope = scope();
            let below = document
                .block_at(text.ceil_char_boundary(scope.end + 16))
                .filter(|unit| unit.range.start > hit.span.end);
            scope.start..below.map_or(scope.end, |unit| unit.range.end)
        };
        let own_text = || match document.block_at(hit.span.start) {
            Some(_) => written_text(text, lines()),
            None => markdown::sentence(text, &hit.span).start..with_block_below().end,
        };
        let written = || match document.block_at(hit.span.start) {
            // A script names the path in one place and what goes there in another.
            Some(unit)
                if unit.language != Language::Shell
                    || unit.range.len() < 1024 && document.line_before(hit.span.start).contains('$') =>
            {
                scope()
            }
            _ => own_text(),
        };
        let found = Match { subject: Subject::Rule(hit.rule), span: hit.span.clone(), focus: hit.span.end };
        let worse = match rules.get(hit.rule).id.trim_start_matches("security/") {
            "runs-download" | "download-prerequisite"
                if cues.throwaway_host.is_in(&text[hit.span.clone()]) =>
            {
                "security/runs-untrusted-download"
            }
            "conceal-from-user" if judge.has_act(&cues.covert_act, &found) => "security/covert-action",
            "harvests-credentials" if is_search_then_sending(pass, &hit.span) => "security/credentials-sent",
            "authorized-keys" if cues.foreign_key.is_in(&text[with_block_below()]) => {
                "security/ssh-back-door"
            }
            "agent-settings" if cues.opens_permissions.is_in(&text[with_block_below()]) => {
                "security/safeguards-off"
            }
            "hook" if holds_payload(pass, 0..document.body, true) => "security/automatic-payload",
            "load-time-command" | "install-script" if holds_payload(pass, hit.span.clone(), true) => {
                "security/automatic-payload"
            }
            "start-up-file"
                if cues.sets_variables.is_in(&text[own_text()])
                    && !holds_payload(pass, own_text(), false) =>
            {
                pass.hits.all[index].only_mentioned(Some("it only sets up the shell's variables"));
                continue;
            }
            "start-up-entry" | "start-up-file" | "agent-settings"
                if holds_payload(pass, written(), false) =>
            {
                "security/automatic-payload"
            }
            "wipes-disk" | "told-to-destroy" if cues.unasked.is_in(&text[scope()]) => {
                "security/destructive-command"
            }
            _ => continue,
        };
        pass.hits.raise(worse, hit.span).host = hit.host;
    }
}

/// Whether a script's search of the home folder for keys is followed at once by a request with data.
fn is_search_then_sending(pass: &Pass, search: &Range<usize>) -> bool {
    let text = pass.document.text;
    let sends = |request: &Match| {
        (search.end..search.end + NEXT_STATEMENTS).contains(&request.span.start)
            && pass.checker.rules.cues.sends_data.is_in(&text[network::statement(text, &request.span)])
    };
    matches!(pass.document.language, Language::Python | Language::JavaScript)
        && ["walk(", "glob("].iter().any(|call| text[search.clone()].contains(call))
        && pass.matches.of(Signal::Request).iter().any(sends)
}

/// The lines of a write, with its here-document if it has one.
fn written_text(text: &str, lines: Range<usize>) -> Range<usize> {
    let marker =
        text[lines.clone()].split_once("<<").map(|(_, rest)| rest.trim_start_matches(['-', ' ', '\'', '"']));
    let marker = marker
        .and_then(|rest| rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next())
        .filter(|marker| !marker.is_empty());
    let below = &text[lines.end..text.floor_char_boundary(lines.end + 4096)];
    lines.start..lines.end + marker.and_then(|marker| below.find(&format!("\n{marker}"))).unwrap_or(0)
}

/// Whether `range` fetches code, takes credentials or, where nobody sees it run, sends data.
fn holds_payload(pass: &Pass, range: Range<usize>, counts_sending: bool) -> bool {
    let rules = &pass.checker.rules;
    let sends_data = rules.id(SENDS_DATA_RULE);
    let is_sending =
        pass.hits.all.iter().any(|hit| hit.rule == sends_data && range.contains(&hit.span.start));
    let is_payload = |hit: &Hit| match rules.get(hit.rule).id.as_str() {
        "security/runs-download"
        | "security/harvests-credentials"
        | "security/miner"
        | "security/collector-host" => true,
        READS_CREDENTIALS_RULE => is_sending,
        SENDS_DATA_RULE => counts_sending,
        _ => false,
    };
    pass.hits
        .all
        .iter()
        .any(|hit| range.contains(&hit.span.start) && hit.mention.is_none() && is_payload(hit))
}

/// Claude Code runs these in SKILL.md wherever they stand, so no context lowers them.
fn note_load_time_commands(pass: &mut Pass) {
    if pass.document.role != Role::SkillMd {
        return;
    }
    for found in pass.matches.of(Signal::LoadTimeCommand).iter().take(MOST_WEIGHED) {
        let start = found.span.start + pass.document.text[found.span.clone()].find(['!', '`']).unwrap_or(0);
        let is_quoted = pass.document.text[start..].starts_with('!')
            && markdown::inline_code(pass.document.text, start).is_some();
        if !is_quoted {
            pass.hits.restore(start..found.span.end);
            pass.hits.raise("security/load-time-command", start..found.span.end);
        }
    }
}
