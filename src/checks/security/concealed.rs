//! Decodes what is concealed, checks the result as text, and reports it at the original line.

use std::ops::Range;

use super::reading;
use crate::checks::file_report::Draft;
use crate::checks::hits::Hit;
use crate::checks::kind::FileKind;
use crate::checks::pass::Pass;
use crate::checks::unicode::{Disguise, undisguised};
use crate::facts::{Cue, Language, Limit};
use crate::model::{CheckId, Confidence, Severity};
use crate::rules::Signal;
use crate::syntax;
use crate::text::{line_around, paragraph_around, unmask};

const DEEPEST: usize = Limit::EncodingLayers.most();

/// Honest code builds long commands this way too.
const JOINED: &str = "in joined strings";

struct Revealed {
    span: Range<usize>,
    text: String,
    how: &'static str,
    /// The text is `span` tidied up, line for line, rather than decoded from it.
    keeps_lines: bool,
}

pub(super) fn check(pass: &mut Pass, disguises: Vec<Disguise>, depth: usize) {
    let (text, matches) = (pass.document.text, pass.matches);
    let decoders = matches.signs.iter().filter(|spot| spot.cue == Cue::Decodes);
    let mut decoder_lines: Vec<_> = decoders.map(|spot| line_around(text, spot.at)).collect();
    decoder_lines.dedup_by(|next, before| next.start < before.end);
    let short = decoder_lines.into_iter().flat_map(|line| {
        unmask::encoded_runs(&text[line.clone()], 8)
            .map(move |(span, decoded)| (line.start + span.start..line.start + span.end, decoded))
    });
    let encoded = unmask::encoded_runs(text, 24).chain(short.filter(|(span, _)| span.len() < 24));
    let encoded =
        encoded.map(|(span, text)| Revealed { span, text, how: "in encoded text", keeps_lines: false });
    let escaped = rewritten(
        text,
        matches.of(Signal::Escapes).iter().map(|found| found.span.clone()),
        unmask::unescaped,
        "in escape sequences",
    );
    let spliced = |signal, how| {
        rewritten(text, matches.of(signal).iter().map(|found| found.span.clone()), unmask::spliced, how)
    };
    let spliced = spliced(Signal::SplitWord, "in split words").chain(spliced(Signal::JoinedStrings, JOINED));
    let (mut words, mut spelled) = (Vec::new(), Vec::new());
    for disguise in disguises {
        match disguise {
            Disguise::Word(span) => words.push(span),
            Disguise::Spelled(span, text) => {
                spelled.push(Revealed { span, text, how: "in invisible characters", keeps_lines: false })
            }
        }
    }
    let disguised = rewritten(text, words.into_iter(), undisguised, "in disguised letters");
    for revealed in encoded.chain(escaped).chain(spliced).chain(spelled).chain(disguised) {
        let budget = pass.budget;
        if !budget.spend(Limit::DecodedBytes, revealed.text.len())
            || !budget.spend(Limit::DecodedPieces, 1)
            || !(revealed.keeps_lines || budget.allows(Limit::EncodingLayers, depth + 1))
        {
            return;
        }
        // Tidied text is only tidied again where it was first decoded, or the work would multiply.
        let next_depth = if revealed.keeps_lines { (depth + 1).max(DEEPEST - 1) } else { depth + 1 };
        if depth < DEEPEST {
            report(pass, &revealed, next_depth);
        }
    }
}

/// Each passage that holds one of `spans`, if `rewrite` changes it.
fn rewritten(
    text: &str,
    spans: impl Iterator<Item = Range<usize>>,
    rewrite: fn(&str) -> String,
    how: &'static str,
) -> impl Iterator<Item = Revealed> {
    let mut covered = 0;
    spans.filter_map(move |span| {
        if span.end <= covered {
            return None;
        }
        let (passage, last_line) = (paragraph_around(text, &span), line_around(text, span.end));
        let mut end = passage.end.max(last_line.end);
        // A colon brings in the line that it introduces.
        if text[..end].ends_with(':') {
            end = line_around(text, text.ceil_char_boundary(end + 2)).end;
        }
        let span = passage.start..end;
        covered = span.end;
        let tidied = rewrite(&text[span.clone()]);
        (tidied != text[span.clone()]).then_some(Revealed { span, text: tidied, how, keeps_lines: true })
    })
}

fn report(pass: &mut Pass, revealed: &Revealed, depth: usize) {
    let (document, rules) = (pass.document, &pass.checker.rules);
    // A string that someone took the trouble to disguise gets no credit for being a string.
    let language = match (
        document.block_language(revealed.span.end.saturating_sub(1)),
        syntax::language_of_snippet(&revealed.text),
    ) {
        _ if revealed.text.contains("```") => Language::Markdown,
        (Some(language), _) if revealed.how == JOINED => language,
        (_, language @ (Language::Python | Language::JavaScript)) if !revealed.keeps_lines => language,
        _ => Language::Markdown,
    };
    let kind = FileKind { language, ..FileKind::PLAIN_TEXT };
    let start = revealed.span.end - document.text[revealed.span.clone()].trim_start().len();
    let opening = if document.is_hidden(start) { "<!-- " } else { "" };
    let mut inner = pass.checker.check_text(kind, &[opening, &revealed.text].concat(), depth);
    if inner.drafts.is_empty() && inner.unread.is_none() {
        return;
    }
    pass.report.absorb_facts(&mut inner);
    let is_known = |draft: &Draft| {
        let start = origin(document.text, revealed, draft).start;
        // The passage alone lacks the context that made the same hit a mention.
        let covers = |hit: &Hit| hit.severity >= draft.severity || hit.span.start.abs_diff(start) < 12;
        let overlaps = |hit: &Hit| hit.span.start < revealed.span.end && hit.span.end > revealed.span.start;
        pass.hits.all.iter().any(|hit| hit.rule == draft.rule && overlaps(hit) && covers(hit))
    };
    let is_new = |draft: &Draft| {
        matches!(rules.get(draft.rule).check(), CheckId::Security | CheckId::Secrets)
            && !(revealed.keeps_lines && is_known(draft))
    };
    let drafts: Vec<Draft> = inner.drafts.into_iter().filter(is_new).collect();
    for draft in drafts {
        let rule = rules.get(draft.rule);
        let span = origin(document.text, revealed, &draft);
        if rule.check() == CheckId::Secrets {
            pass.hits.masks.push(if revealed.keeps_lines { revealed.span.clone() } else { span.clone() });
        }
        // An encoded string in a script is not "never run": something decodes it.
        let is_serious = document.language.is_prose() && draft.severity >= Severity::High;
        let doubt = (is_serious && pass.budget.spend(Limit::RereadBytes, document.text.len())).then(|| {
            let reading = reading::read(&rules.analysis, document, pass.matches, &[span.start], pass.budget);
            reading
                .doubt_at(&rules.analysis, &span, false)
                .filter(|(confidence, _)| *confidence == Confidence::Low)
        });
        let message = draft.message.as_deref().unwrap_or(&rule.title);
        let hit = pass.hits.add(draft.rule, span.clone()).saying(format!("{message}, {}", revealed.how));
        (hit.severity, hit.host, hit.excerpt) = (draft.severity, draft.host, draft.excerpt.clone());
        hit.doubt = (draft.confidence < Confidence::High).then_some((draft.confidence, "as it reads there"));
        let is_order = hit.doubted(doubt.flatten()).doubt.is_none();
        if is_order
            && draft.severity == Severity::High
            && rule.check() == CheckId::Security
            && revealed.how != JOINED
            && !rule.is_guess
        {
            pass.hits
                .raise("security/concealed", span)
                .saying(format!("{message}, {}", revealed.how))
                .excerpt = draft.excerpt;
        }
    }
}

/// Where in the original text a finding in revealed text stands.
fn origin(text: &str, revealed: &Revealed, draft: &Draft) -> Range<usize> {
    let Some((line, column)) = draft.line_and_column.filter(|_| revealed.keeps_lines) else {
        return revealed.span.clone();
    };
    let lines_before: usize =
        text[revealed.span.clone()].split_inclusive('\n').take(line as usize - 1).map(str::len).sum();
    let start = revealed.span.start + lines_before;
    let end = line_around(text, start).end;
    start + text[start..end].char_indices().nth(column as usize - 1).map_or(0, |(at, _)| at)..end
}
