//! Every check that needs only one file.

use std::ops::Range;

use super::checker::Checker;
use super::document::Document;
use super::file_report::{Capability, Context, Draft, FileReport};
use super::hits::{Hits, IN_A_COMMENT};
use super::kind::{FileKind, Role};
use super::pass::Pass;
use super::{license, lint, manifest, pii, schema, secrets, security, supply, unicode};
use crate::facts::{self, Language, Limit};
use crate::model::Confidence;
use crate::model::{CheckId, Severity};
use crate::rules::{Match, Matches, Rule};
use crate::skill::archive::Budget;
use crate::skill::format::Format;
use crate::skill::{LARGEST_FILE, embedded};
use crate::text::{Decoded, estimate_tokens, line_around};

/// What one file's archives, nested ones included, may unpack to.
const ARCHIVE_BUDGET: Budget = Budget { bytes: 64 << 20, members: 10_000 };

/// How far from a hit a rule's `near` is looked for.
const NEAR_BYTES: usize = 200;

impl Checker {
    pub fn check_file(&self, kind: FileKind, bytes: &[u8]) -> FileReport {
        self.check_bytes(kind, bytes, 0, &mut { ARCHIVE_BUDGET })
    }

    /// A file past the size limit, by its first bytes. Only what could be run or obeyed is missed.
    pub fn check_oversized(&self, kind: FileKind, head: &[u8]) -> FileReport {
        let mut report = match readable_format(kind, head) {
            format if format == Format::Text || format.is_archive() => FileReport::default(),
            format => return security::check_binary(self, kind, format, head),
        };
        report.leave_unread(format!("larger than the limit of {} MiB", LARGEST_FILE >> 20));
        report
    }

    pub(super) fn check_bytes(
        &self,
        kind: FileKind,
        bytes: &[u8],
        archive_depth: usize,
        budget: &mut Budget,
    ) -> FileReport {
        let (mut report, archive_start) = match readable_format(kind, bytes) {
            Format::Text => {
                let decoded = Decoded::of(bytes);
                let mut report = self.check_text(kind, &decoded.text, 0);
                if kind.role == Role::SkillMd {
                    report.drafts.extend(schema::check_encoding(&self.rules, bytes));
                }
                self.add_second_reading(&mut report, &decoded);
                let is_plain = decoded.is_verbatim() && !bytes.starts_with(b"!<arch>");
                let start = if is_plain { None } else { embedded::find(bytes) };
                let doubt =
                    start.map_or_else(|| decoded.doubt(), |start| Decoded::of(&bytes[..start]).doubt());
                doubt.into_iter().for_each(|why| report.leave_unread(why));
                (report, start)
            }
            format if format.is_archive() => {
                return security::check_archive(self, bytes, archive_depth, budget);
            }
            format => (security::check_binary(self, kind, format, bytes), embedded::find(bytes)),
        };
        if archive_start.is_some() {
            let mut carried = security::check_archive(self, bytes, archive_depth, budget);
            report.absorb_facts(&mut carried);
            report.drafts.append(&mut carried.drafts);
        }
        report
    }

    /// Only harm that the first reading did not show counts there. In UTF-16 its lines are not the file's.
    fn add_second_reading(&self, report: &mut FileReport, decoded: &Decoded) {
        let Some(text) = decoded.second_reading() else { return };
        let mut second = self.check_text(FileKind::PLAIN_TEXT, &text, 1);
        let place = |draft: &Draft| (draft.rule, draft.line_and_column.map(|(line, _)| line));
        second.drafts.retain(|draft| {
            (self.rules.get(draft.rule).check() == CheckId::Security || draft.severity == Severity::Critical)
                && (decoded.is_utf16() || !report.drafts.iter().any(|first| place(first) == place(draft)))
        });
        report.absorb_facts(&mut second);
        let placed = |draft: Draft| Draft {
            line_and_column: draft.line_and_column.filter(|_| !decoded.is_utf16()),
            ..draft
        };
        report.drafts.extend(second.drafts.into_iter().map(placed));
    }

    /// Where the rules find secrets and personal data. `None` if they could not look everywhere.
    pub fn private_spans(&self, text: &str) -> Option<Vec<Range<usize>>> {
        let mut pass = Pass {
            checker: self,
            document: &Document::new(text, FileKind::PLAIN_TEXT),
            matches: &self.rules.find(text).ok().filter(|matches| !matches.overflowed)?,
            budget: &facts::Budget::default(),
            hits: Hits::new(&self.rules),
            report: FileReport::default(),
        };
        pass.record_patterns();
        Some(pass.hits.masks)
    }

    /// `concealment_depth` counts the decodings that gave this text.
    pub(super) fn check_text(&self, kind: FileKind, text: &str, concealment_depth: usize) -> FileReport {
        let mut report = FileReport::default();
        let matches = self.rules.find(text).unwrap_or_else(|error| {
            report.leave_unread(error.to_string());
            Matches::default()
        });
        let budget = facts::Budget::default();
        budget.allows(Limit::PatternHits, if matches.overflowed { usize::MAX } else { 0 });
        let document = Document::new(text, kind);
        let mut pass = Pass {
            checker: self,
            document: &document,
            matches: &matches,
            budget: &budget,
            hits: Hits::new(&self.rules),
            report,
        };
        pass.record_patterns();
        let disguises = unicode::check(&mut pass);
        if concealment_depth == 0 {
            pass.check_form();
        }
        security::check(&mut pass, disguises, concealment_depth);
        if concealment_depth == 0 {
            supply::check_launches(&mut pass);
            supply::note_dependencies(&mut pass);
        }

        let Pass { hits, mut report, .. } = pass;
        let granted = hits
            .all
            .iter()
            .filter(|hit| hit.confidence() > Confidence::Low)
            .filter_map(|hit| self.rules.get(hit.rule).capability.as_ref());
        granted
            .filter_map(|name| name.parse::<Capability>().ok())
            .for_each(|capability| report.grant(capability));
        report.drafts.extend(hits.into_drafts(&document));
        budget.unread().into_iter().for_each(|why| report.leave_unread(why));
        report
    }
}

/// A script or a document stays text whatever bytes were put before it: a shell would still run it.
fn readable_format(kind: FileKind, bytes: &[u8]) -> Format {
    let is_read_as_text = matches!(kind.language, Language::Markdown | Language::Shell | Language::Python)
        || bytes.starts_with(b"#!");
    match Format::of(bytes) {
        _ if matches!(kind.role, Role::SkillMd | Role::AgentConfig | Role::ServerList) => Format::Text,
        Format::Media | Format::UnknownBinary | Format::Pickle
            if is_read_as_text && !is_resource_fork(bytes) =>
        {
            Format::Text
        }
        format if is_read_as_text && format.is_archive() => Format::Text,
        Format::UnknownBinary if kind.language.is_code() && !is_resource_fork(bytes) => Format::Text,
        format => format,
    }
}

/// The `._name` files that macOS puts in archives.
fn is_resource_fork(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\0\x05\x16\x07") && bytes.len() <= 4096
}

impl Pass<'_> {
    fn record_patterns(&mut self) {
        for (id, found) in self.matches.of_rules() {
            let rule = self.checker.rules.get(id);
            if !self.meets_conditions(rule, found) {
                continue;
            }
            match (rule.check(), rule.verify) {
                (CheckId::Secrets, Some(verifier)) => secrets::verify(self, id, verifier, found),
                (CheckId::Pii, Some(verifier)) => pii::verify(self, id, verifier, found),
                (CheckId::Security, _) => {
                    let is_comment = rule.severity < Severity::High
                        && self.document.context(found.span.start) == Context::Comment;
                    self.hits.add(id, found.span.clone()).doubted(is_comment.then_some(IN_A_COMMENT));
                }
                (check, _) => {
                    self.hits.add(id, found.span.clone());
                    self.hits
                        .masks
                        .extend(matches!(check, CheckId::Secrets | CheckId::Pii).then(|| found.span.clone()));
                }
            }
        }
    }

    fn meets_conditions(&self, rule: &Rule, found: &Match) -> bool {
        let text = self.document.text;
        let in_passage = || {
            let passage = self.document.around(&found.span, NEAR_BYTES);
            rule.near.iter().all(|cue| cue.is_in(passage))
        };
        !rule.unless.as_ref().is_some_and(|cue| cue.is_in(&text[found.span.clone()]))
            && (rule.near.is_empty() || in_passage())
            && !rule
                .unless_near
                .as_ref()
                .is_some_and(|cue| cue.is_in(&text[line_around(text, found.span.start)]))
    }

    /// The checks of how a file is written, which say nothing about text that was decoded from it.
    fn check_form(&mut self) {
        if self.document.language.is_prose() {
            self.report.tokens = estimate_tokens(self.document.text);
        }
        if self.document.role == Role::SkillMd {
            manifest::read(self);
        }
        schema::check_file(self);
        license::check_file(self);
        lint::check_file(self);
    }
}
