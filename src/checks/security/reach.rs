//! What a file can do, and whom it talks to.

use super::findings::Acts;
use super::reading::load_time_command;
use crate::checks::file_report::Capability;
use crate::checks::pass::Pass;
use crate::facts::{Cue, Host, Limit, tag};
use crate::model::Confidence;
use crate::rules::Signal;
use crate::text::redact;

pub(super) fn note(pass: &mut Pass, acts: &Acts) {
    let (document, matches) = (pass.document, pass.matches);
    let in_code = |at: usize| {
        document.block_language(at).is_some_and(|language| language.is_code())
            && !document.is_comment_line(at)
    };
    let urls = matches.of(Signal::Url).iter().filter(|url| in_code(url.span.start));
    let written = urls.filter_map(|url| Host::of_authority(&document.text[url.focus..url.span.end]));
    let live = || acts.all.iter().filter(|act| act.tags.has(tag::CODE) && act.confidence > Confidence::Low);
    let requested =
        live().filter(|act| act.tags.has(tag::REQUEST | tag::SEND)).filter_map(|act| act.host.clone());
    for host in written.chain(requested).filter_map(|host| host.remote()) {
        if !pass.report.hosts.contains(&host) && pass.budget.allows(Limit::Hosts, pass.report.hosts.len()) {
            pass.report.hosts.insert(redact(&host).into_owned());
        }
    }
    pass.report.cues = matches.signs.iter().filter(|spot| in_code(spot.at)).map(|spot| spot.cue).collect();
    pass.report.reads_secrets |= live().any(|act| act.tags.has(tag::READ));
    if pass.report.cues.has(Cue::Request) || live().any(|act| act.tags.has(tag::REQUEST)) {
        pass.report.cues = pass.report.cues.with(Cue::Request);
        pass.report.grant(Capability::Network);
    }
    let by_signal = [
        (Signal::Shell, Capability::Shell),
        (Signal::FileWrite, Capability::FileWrites),
        (Signal::Install, Capability::Installs),
        (Signal::Evaluates, Capability::DynamicCode),
    ];
    for (signal, capability) in by_signal {
        if matches.of(signal).iter().any(|found| document.is_live_code(found.span.start)) {
            pass.report.grant(capability);
        }
    }
    if document.shell_blocks().next().is_some() {
        pass.report.grant(Capability::Shell);
    }
    let at_load = matches.of(Signal::LoadTimeCommand).iter().filter(|_| document.role.is_loaded());
    for command in at_load.filter_map(|found| load_time_command(document.text, &found.span)) {
        pass.hits.raise("security/load-time-command", command);
    }
}
