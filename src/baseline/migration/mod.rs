//! Reads a baseline of 0.1.0. Its fingerprints hash excerpts that are no longer made, so an entry
//! that no fingerprint matches is looked for in the file itself: it accepts the findings on the text
//! that 0.1.0 would have hashed to it. Edited text hashes to nothing, and so is not accepted.

mod excerpts;
mod masking;
#[cfg(test)]
mod tests;

use std::ops::Range;

use foldhash::HashMap;

use super::Entry;
use crate::model::{CheckId, FindingRow, Severity};
use crate::skill::archive::{self, Budget};
use crate::skill::format::Format;
use crate::text::{decode, redact_name};

const ARCHIVE_BUDGET: Budget = Budget { bytes: 64 << 20, members: 10_000 };
const DEEPEST_ARCHIVE: usize = 3;

/// A baseline holds no severity, so these are the rules' own in 0.1.0. The others were `high`.
const SEVERITIES: [(Severity, &str); 4] = [
    (
        Severity::Critical,
        "archive-escape automatic-payload concealed covers-tracks covert-action credentials-sent destructive-command \
         evaluates-download hidden-instruction instruction-override jailbreak password-archive poisons-memory \
         rendered-exfiltration reverse-shell root-back-door runs-decoded-code runs-disguised-file \
         runs-untrusted-download safeguards-off spreads-itself ssh-back-door sways-review told-to-send-secrets",
    ),
    (
        Severity::Medium,
        "broad-tools hidden-note install-script key-sent-elsewhere load-time-command padding reads-credentials \
         unsafe-evaluation",
    ),
    (Severity::Low, "sudo unpinned-dependency"),
    (Severity::Info, "sends-data"),
];

/// A skill as it is on disk, with nothing masked.
pub struct Originals<'a> {
    pub folder: &'a str,
    /// The bytes of the file at a path from that folder.
    pub bytes_of: &'a dyn Fn(&str) -> Option<Vec<u8>>,
}

/// A text of one file, and the index and offset of each finding in it that is not yet accepted.
struct Page {
    text: String,
    findings: Vec<(usize, usize)>,
}

/// The entries of one file that no fingerprint matched.
struct Open<'a> {
    folder: &'a str,
    file: &'a str,
    /// How many entries each rule has.
    rules: Vec<(&'a str, usize)>,
    /// Where each was found: a page and the start of an excerpt.
    places: HashMap<&'a str, Option<(usize, usize)>>,
}

pub(super) fn accept(mut unmatched: Vec<&Entry>, findings: &mut [FindingRow], originals: &Originals) {
    unmatched.sort_by_key(|entry| (&entry.file, &entry.rule));
    for entries in unmatched.chunk_by(|a, b| a.file == b.file) {
        let file = entries[0].file.as_deref().unwrap_or_default();
        let of_rules = entries.chunk_by(|a, b| a.rule == b.rule);
        let mut open = Open {
            folder: originals.folder,
            file,
            rules: of_rules.filter_map(|same| Some((same[0].rule.as_deref()?, same.len()))).collect(),
            places: entries.iter().map(|entry| (&*entry.fingerprint, None)).collect(),
        };
        let masked = redact_name(file);
        let is_waiting = |finding: &FindingRow| {
            !finding.suppressed
                && finding.file.as_deref().unwrap_or_default() == masked
                && open.rules.iter().any(|(rule, _)| may_accept(rule, finding))
        };
        let mut waiting: Vec<usize> =
            (0..findings.len()).filter(|index| is_waiting(&findings[*index])).collect();
        // A finding about a whole file had no excerpt.
        waiting.retain(|index| {
            let finding = &mut findings[*index];
            let own: Vec<_> = open.rules.iter().filter(|(rule, _)| *rule == finding.rule).copied().collect();
            finding.suppressed = open.claim(&own, "", (usize::MAX, *index), false);
            !finding.suppressed
        });
        let Some(bytes) = (!waiting.is_empty()).then(|| (originals.bytes_of)(file)).flatten() else {
            continue;
        };
        let mut pages = Vec::new();
        add_pages(
            &bytes,
            "",
            0,
            &waiting.iter().map(|index| (*index, &findings[*index])).collect::<Vec<_>>(),
            &mut pages,
            &mut { ARCHIVE_BUDGET },
        );
        // First the findings that stand in an old excerpt. An entry that accepts none of those may
        // then accept one whose hit has moved within its command or sentence.
        for has_moved in [false, true] {
            for (number, page) in pages.iter().enumerate() {
                for (index, at) in &page.findings {
                    let finding = &mut findings[*index];
                    finding.suppressed =
                        finding.suppressed || open.accepts(finding, (number, &page.text), *at, has_moved);
                }
            }
        }
    }
}

/// The same rule, or a `security` rule that is no more severe.
fn may_accept(rule: &str, finding: &FindingRow) -> bool {
    let severity =
        |name| SEVERITIES.iter().find(|(_, names)| names.split_whitespace().any(|known| known == name));
    let is_sibling = |name| {
        finding.check_id == CheckId::Security
            && finding.severity <= severity(name).map_or(Severity::High, |(was, _)| *was)
    };
    rule == finding.rule || rule.strip_prefix("security/").is_some_and(is_sibling)
}

/// The file's text, or that of each member of an archive. `lead` is how a message names the member.
fn add_pages(
    bytes: &[u8],
    lead: &str,
    depth: usize,
    findings: &[(usize, &FindingRow)],
    pages: &mut Vec<Page>,
    budget: &mut Budget,
) {
    if Format::of(bytes).is_archive() && depth < DEEPEST_ARCHIVE {
        let outer = if depth == 0 { String::new() } else { format!("{lead}: ") };
        // What cannot be opened accepts nothing, and the scan reports it.
        let _ = archive::walk(bytes, budget, &mut |member, budget| {
            add_pages(
                &member.bytes,
                &format!("{outer}In {}", member.name),
                depth + 1,
                findings,
                pages,
                budget,
            )
        });
        return;
    }
    let lead = crate::text::Redacted::new(lead);
    let line_of = |finding: &FindingRow| match depth {
        0 => Some((finding.line? as usize, finding.col? as usize)),
        _ => Some((finding.message.strip_prefix(lead.as_str())?.split(':').nth(1)?.parse().ok()?, 1)),
    };
    let placed: Vec<_> =
        findings.iter().filter_map(|(index, finding)| Some((*index, line_of(finding)?))).collect();
    if placed.is_empty() {
        return;
    }
    let text = decode(bytes).into_owned();
    let starts: Vec<usize> =
        [0].into_iter().chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1)).collect();
    let offset = |(line, column): (usize, usize)| {
        let rest = &text[*starts.get(line.checked_sub(1)?)?..];
        let rest = &rest[rest.char_indices().nth(column.checked_sub(1)?).map_or(rest.len(), |(at, _)| at)..];
        Some(text.len() - rest.trim_start_matches([' ', '\t']).len())
    };
    let findings = placed.into_iter().filter_map(|(index, place)| Some((index, offset(place)?))).collect();
    pages.push(Page { text, findings });
}

impl Open<'_> {
    fn accepts(
        &mut self,
        finding: &FindingRow,
        (page, text): (usize, &str),
        at: usize,
        has_moved: bool,
    ) -> bool {
        if has_moved && self.places.values().all(Option::is_some) {
            return false;
        }
        let mut rules: Vec<_> =
            self.rules.iter().filter(|(rule, _)| may_accept(rule, finding)).copied().collect();
        rules.sort_by_key(|(rule, _)| *rule != finding.rule);
        let is_prose = matches!(finding.context.as_deref(), Some("prose" | "comment"));
        let fits = |read: &Range<usize>| match has_moved {
            false => read.contains(&at),
            true => {
                !read.contains(&at)
                    && excerpts::is_one_statement(
                        text,
                        at.min(read.end.saturating_sub(1))..at.max(read.start),
                        is_prose,
                    )
            }
        };
        excerpts::any_near(text, at, &fits, &mut |start, excerpt| {
            self.claim(&rules, excerpt, (page, start), has_moved)
        })
    }

    /// Whether an entry is of `excerpt`, and stands for no other place. Equal excerpts were numbered.
    fn claim(&mut self, rules: &[(&str, usize)], excerpt: &str, place: (usize, usize), alone: bool) -> bool {
        for (rule, count) in rules {
            let listing = [self.folder, rule, self.file, excerpt, ""].join("\0");
            let mut misses = 0;
            for number in 0.. {
                let numbered = if number == 0 { listing.clone() } else { format!("{listing}{number}") };
                let fingerprint = ["f1:", &blake3::hash(numbered.as_bytes()).to_hex()[..32]].concat();
                match self.places.get_mut(&*fingerprint) {
                    Some(known) if known.is_none() || (!alone && *known == Some(place)) => {
                        *known = Some(place);
                        return true;
                    }
                    Some(_) => {}
                    // The operator may have taken an entry out.
                    None if misses < (*count).min(2) => misses += 1,
                    None => break,
                }
            }
        }
        false
    }
}
