//! What shell code and scripts run: things they fetched or decoded, and programs off the allow list.

use super::flow::{INTERPRETERS, Outcome, Part, Step, Use, Value, trace};
use super::network;
use super::stance::Judge;
use super::syntax::{Syntax, descendants};
use crate::checks::document::Unit;
use crate::checks::file::Pass;
use crate::checks::kind::{Language, file_name};
use crate::rules::{Match, Reads, Signal};

const MOST_TRACES: usize = 50;
/// Further from its source, a value that is evaluated is seldom what was fetched.
const MOST_HOPS: usize = 3;
const BUILT_INS: [&str; 22] = [
    "cd", "echo", "printf", "export", "set", "unset", "exit", "return", "test", "[", "true", "false", ":",
    "read", "shift", "local", "pwd", "break", "continue", "trap", "wait", "$",
];

pub(super) fn check_downloads(pass: &mut Pass, syntax: &Syntax) {
    let (document, cues) = (pass.document, &pass.checker.rules.cues);
    let evaluators = pass.matches.of(Signal::Evaluates);
    let is_worth_parsing = |unit: &Unit, found: &Match| match unit.language {
        Language::Shell => {
            let end = network::statement(document.text, &found.span).end.min(unit.range.end);
            let is_kept = document.line_before(found.span.start).contains("=$(")
                || document.line_before(found.span.start).contains("=\"$(")
                || cues.saves_download.is_in(&document.text[found.span.start..end.max(found.span.end)]);
            is_kept
                && cues.runs_something.is_in(
                    &document.text[found.span.end.min(end)
                        ..document.text.floor_char_boundary(unit.range.end.min(end + 2000))],
                )
        }
        _ => {
            !document.text[found.span.clone()].ends_with(' ')
                && evaluators.iter().any(|evaluator| unit.range.contains(&evaluator.span.start))
        }
    };
    let requests = pass.matches.of(Signal::Request).iter().map(|found| (found, true));
    let sources = requests.chain(pass.matches.of(Signal::Decodes).iter().map(|found| (found, false)));
    let sources = sources
        .filter_map(|(found, is_download)| Some((document.unit_at(found.span.start)?, found, is_download)));
    for (unit, found, is_download) in
        sources.filter(|(unit, found, _)| is_worth_parsing(unit, found)).take(MOST_TRACES)
    {
        let code = syntax.code(&unit);
        let mut judge = |used: &Use| match unit.language {
            Language::Shell
                if matches!(
                    used.callee,
                    "curl" | "wget" | "base64" | "xxd" | "echo" | "printf" | "cat" | "mv" | "cp" | ">"
                ) =>
            {
                Step::Through
            }
            Language::Shell if runs_its_input(used) => Step::Found,
            Language::Shell => Step::Stop,
            _ if used.hops > MOST_HOPS => Step::Stop,
            _ if cues.evaluates_call.is_in(used.callee)
                && (used.hops <= 1 || !used.callee.contains(['.', 'S'])) =>
            {
                Step::Found
            }
            _ if cues.discards_call.is_in(used.callee) || used.callee.ends_with("json") => Step::Stop,
            _ => Step::Through,
        };
        let name_end =
            found.span.start + document.text[found.span.clone()].find([' ', '(']).unwrap_or(found.span.len());
        if !matches!(trace(&Part::alone(&code), 0, name_end, Value::Single, &mut judge), Outcome::Found(_)) {
            continue;
        }
        let span = network::statement(document.text, &found.span);
        let rule = match (is_download, unit.language) {
            (false, _) => "security/runs-decoded-code",
            (true, _) if cues.throwaway_host.is_in(&document.text[span.clone()]) => {
                "security/runs-untrusted-download"
            }
            (true, Language::Shell) => "security/runs-download",
            (true, _) => "security/evaluates-download",
        };
        let mention = Judge { document, syntax, cues }.mention(Reads::Command, found, true);
        let host =
            is_download.then(|| network::destination(document.text, &document.text[span], true)).flatten();
        pass.hits.raise(rule, found.span.clone()).only_mentioned(mention).host = host;
    }
}

fn runs_its_input(used: &Use) -> bool {
    let is_interpreter = INTERPRETERS.contains(&file_name(used.callee));
    let is_bare_shell = is_interpreter && used.callee.ends_with("sh") && !used.text.contains(".sh");
    let makes_runnable = used.callee == "chmod" && (used.text.contains("+x") || used.text.contains(" 7"));
    // A function that wraps the download is not the download, and `python -c` has its own code.
    let has_own_code =
        !used.callee.ends_with("sh") && [" - ", " -c ", " -e "].iter().any(|flag| used.text.contains(flag));
    let is_run =
        used.is_program && !has_own_code && (is_interpreter || used.callee.contains(['/', '$', '.']));
    is_run || makes_runnable || (used.is_piped && is_bare_shell)
}

pub(super) fn check_allowed(pass: &mut Pass, syntax: &Syntax) {
    let allowed = &pass.checker.policy.allowed_commands;
    if allowed.is_empty() {
        return;
    }
    for unit in pass.document.blocks().filter(|unit| unit.language == Language::Shell && unit.is_labelled) {
        let code = syntax.code(&unit);
        let Some(root) = code.root() else {
            pass.report
                .leave_unread("shell code past the size limit was not held against the allowed commands");
            continue;
        };
        let names = |kind: &'static str| {
            descendants(root)
                .filter(move |node| node.kind() == kind)
                .filter_map(|node| node.child_by_field_name("name"))
        };
        let functions: Vec<&str> = names("function_definition").map(|name| code.text_of(name)).collect();
        for name in names("command") {
            let program = file_name(code.text_of(name));
            if !BUILT_INS.contains(&program)
                && !functions.contains(&program)
                && !allowed.iter().any(|known| known == program)
            {
                pass.hits
                    .raise("security/command-not-allowed", code.span_of(name))
                    .saying(format!("`{program}` is not among the allowed commands"));
            }
        }
    }
}
