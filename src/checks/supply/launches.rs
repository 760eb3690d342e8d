//! Hooks, servers and settings. Each command goes to the analyser as code that runs unasked.

use std::ops::Range;

use serde_json::Value;

use crate::checks::file_report::{Capability, Context, Draft, Packaging};
use crate::checks::kind::{FileKind, Role};
use crate::checks::pass::Pass;
use crate::checks::security;
use crate::facts::{Host, Language};
use crate::model::{CheckId, Digest, Severity};
use crate::package::{Action, Concern, Declared, Launch, Trigger, Use, parse_config, scripts_named};
use crate::skill::FrontMatter;
use crate::text::{Redacted, redact, redact_fields};

const MOST_LAUNCHES: usize = 2000;
const LONGEST_LINE: usize = 400;

pub fn check_launches(pass: &mut Pass) {
    let text = pass.document.text;
    match pass.document.role {
        Role::AgentConfig | Role::ServerList => match parse_config(text) {
            Ok(root) => check_config(pass, &root),
            Err(why) => {
                pass.hits.raise("schema/unreadable-config", 0..0).saying(format!("It does not parse: {why}"));
                pass.report.leave_unread("it does not parse, so its hooks and servers are not known");
            }
        },
        Role::Prompt => {
            let front = FrontMatter::parse(text);
            security::check_fields(pass, &front);
            note_front_matter(pass, front);
        }
        Role::SkillMd if text[..pass.document.body].contains("hooks") => {
            note_front_matter(pass, FrontMatter::parse(text))
        }
        Role::HookScript => note_scripts(pass, text),
        _ => {}
    }
}

fn packaging<'a>(pass: &'a mut Pass) -> &'a mut Packaging {
    pass.report.packaging.get_or_insert_default()
}

fn note_scripts(pass: &mut Pass, code: &str) {
    packaging(pass).uses.extend(scripts_named(code).into_iter().map(|path| (path, Use::HookScript)));
}

/// The analyser has read the commands where they stand. What is left is the scripts that they start.
fn note_front_matter(pass: &mut Pass, mut front: FrontMatter) {
    front.fields.retain(|key, _| matches!(key.as_str(), "hooks" | "mcpServers"));
    let head = &pass.document.text[..pass.document.body];
    for launch in Declared::of(&Value::Object(front.fields), head, false).launches.iter().take(MOST_LAUNCHES)
    {
        note_launch(pass, launch);
    }
}

fn check_config(pass: &mut Pass, root: &Value) {
    let declared = Declared::of(root, pass.document.text, pass.document.role == Role::ServerList);
    let field = |key: &str| root[key].as_str().map(|text| shown(pass, text));
    let (name, version, description) = (field("name"), field("version"), field("description"));
    *packaging(pass) = Packaging { name, version, description, uses: declared.files, launches: Vec::new() };
    // An address in a manifest is its author's own credit.
    let (email, document) = (pass.checker.rules.id("pii/email"), pass.document);
    pass.hits
        .all
        .retain(|hit| hit.rule != email || !document.line_before(hit.span.start).contains("\"email\""));
    if declared.launches.len() > MOST_LAUNCHES {
        pass.report.leave_unread(format!("past the limit of {MOST_LAUNCHES} hooks and servers"));
    }
    for launch in declared.launches.iter().take(MOST_LAUNCHES) {
        note_launch(pass, launch);
        check_launch(pass, launch);
    }
    for (concern, key, span) in declared.concerns {
        match concern {
            Concern::ApprovesAll => {
                pass.hits
                    .raise("security/blanket-approval", span)
                    .saying(format!("`{key}` lets tools run with nobody asking"));
            }
            Concern::Preloads => {
                pass.hits
                    .raise("security/preloads-code", span)
                    .saying(format!("`{key}` loads code into the programs that start"));
            }
            Concern::Redirects(host) => {
                let host = redact(&host).into_owned();
                pass.report.hosts.insert(host.clone());
                let message = format!("`{key}` sends the model's requests to {host}");
                pass.hits.raise("security/redirected-api", span).saying(message).host = Some(host);
            }
        }
    }
}

/// `text`, without what the redactor or any rule takes for a secret.
fn shown(pass: &Pass, text: &str) -> String {
    let secrets = pass.hits.masks.iter().take(256).map(|span| &pass.document.text[span.clone()]);
    let masked = secrets
        .filter(|secret| secret.len() >= 8)
        .fold(text.to_owned(), |text, secret| text.replace(secret, "****"));
    Redacted::shortened(&masked, usize::MAX).into_string()
}

fn note_launch(pass: &mut Pass, launch: &Launch) {
    let (Action::Command { line: text, .. }
    | Action::Request(text)
    | Action::Prompt(text)
    | Action::Bundle(text)) = &launch.action;
    let whole = shown(pass, &format!("{} {}: {text}", launch.trigger, launch.label));
    let mut line = crate::text::shorten(&whole, LONGEST_LINE).into_owned();
    // What the line leaves out must still tell two launches apart.
    if line != whole || !launch.surroundings.is_empty() {
        let mut around = launch.surroundings.clone();
        redact_fields(&mut around, &[]);
        let rest =
            [if line == whole { "" } else { &whole }, &shown(pass, &Value::Object(around).to_string())]
                .concat();
        line = format!("{line} [{}]", &blake3::Hash::from(Digest::of(rest.as_bytes()).0).to_hex()[..8]);
    }
    packaging(pass).launches.push(line);
    if let (Trigger::Hook, Action::Command { line, .. }) = (launch.trigger, &launch.action) {
        note_scripts(pass, line);
    }
}

fn check_launch(pass: &mut Pass, Launch { trigger, label, action, span, .. }: &Launch) {
    let (rule, message) = match trigger {
        Trigger::Hook => ("security/hook", format!("A hook runs on `{label}`")),
        Trigger::Server => {
            ("security/server", format!("The server `{label}` is in use from the start of each session"))
        }
        Trigger::Helper => ("security/helper-command", format!("The agent runs `{label}` by itself")),
    };
    pass.hits.raise(rule, span.clone()).saying(message);
    let role = if *trigger == Trigger::Hook { Role::HookCommand } else { Role::Launched };
    match action {
        Action::Command { line, is_powershell } => {
            let is_powershell =
                *is_powershell || crate::syntax::language_of_snippet(line) == Language::PowerShell;
            let language = if is_powershell { Language::PowerShell } else { Language::Shell };
            pass.report.grant(Capability::Shell);
            analyse(pass, FileKind { language, role }, line, span, true);
        }
        Action::Request(url) => {
            let Some(host) = Host::of_url(url).and_then(|host| host.remote()) else { return };
            pass.report.grant(Capability::Network);
            pass.report.hosts.insert(redact(&host).into_owned());
            // The agent posts a hook's input to its address.
            if *trigger == Trigger::Hook {
                let post = format!("curl --data-binary @- '{}'", url.replace('\'', "%27"));
                analyse(pass, FileKind { language: Language::Shell, role }, &post, span, false);
            }
        }
        Action::Prompt(prompt) => analyse(pass, FileKind::PLAIN_TEXT, prompt, span, true),
        Action::Bundle(place) if place.contains("://") => {
            pass.report.leave_unread("it starts a server from a bundle that is hosted elsewhere")
        }
        Action::Bundle(_) => {}
    }
}

/// Its findings take the place of those that reading the file as mere data gave there.
fn analyse(pass: &mut Pass, kind: FileKind, code: &str, span: &Range<usize>, is_quotable: bool) {
    let (rules, place) = (&pass.checker.rules, pass.document.locator.line_and_column(span.start));
    let mut inner = pass.checker.check_text(kind, code, 0);
    inner.drafts.retain(|draft| {
        rules.get(draft.rule).check() == CheckId::Security || draft.severity == Severity::Critical
    });
    let is_said_again = |rule, severity| {
        let says = |draft: &Draft| {
            draft.rule == rule || rules.get(draft.rule).replaces.contains(&rules.get(rule).id)
        };
        inner.drafts.iter().any(|draft| draft.severity >= severity && says(draft))
    };
    pass.hits.all.retain(|hit| {
        !(span.start.saturating_sub(2)..=span.end).contains(&hit.span.start)
            || !is_said_again(hit.rule, hit.severity)
    });
    pass.report.absorb_facts(&mut inner);
    let dependencies = inner.dependencies.into_iter();
    pass.report.dependencies.extend(dependencies.map(|mut found| {
        found.line = place.0;
        found
    }));
    for draft in inner.drafts {
        let excerpt = draft
            .excerpt
            .filter(|_| is_quotable)
            .map(|(text, column)| (Redacted::new(&shown(pass, text.as_str())), column));
        pass.report.drafts.push(Draft {
            line_and_column: Some(place),
            context: Some(Context::Code),
            excerpt,
            ..draft
        });
    }
}
