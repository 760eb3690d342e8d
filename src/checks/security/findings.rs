//! From what was read to acts, and from acts to the hits of the rules that they raise.

use foldhash::HashSet;

use super::context::{self, Guide};
use super::reading::Reading;
use crate::checks::document::Document;
use crate::checks::hits::Hit;
use crate::facts::{Act, Budget, tag};
use crate::flow;
use crate::model::{Confidence, Severity};
use crate::prose::{Speaker, sentences};
use crate::rules::{Analysis, Raised, RuleSet};

/// The acts of files that are read together, in order.
pub(super) struct Acts<'a> {
    pub all: Vec<Act>,
    documents: Vec<&'a Document<'a>>,
}

/// With the names of the files in which they leave tainted data.
pub(super) fn acts_of<'a>(
    analysis: &Analysis,
    mut readings: Vec<Reading<'a>>,
    file_names: &[&str],
    budget: &Budget,
) -> (Acts<'a>, Vec<String>) {
    let (mut units, mut all) = (Vec::new(), Vec::new());
    for (file, reading) in readings.iter_mut().enumerate() {
        units.extend(reading.units.drain(..).map(|unit| flow::Unit { file, ..unit }));
        all.extend(reading.acts.drain(..).map(|act| Act { file, ..act }));
    }
    let mut shared_files = Vec::new();
    if !units.is_empty() {
        let files: Vec<_> =
            file_names.iter().zip(&readings).map(|(name, reading)| (*name, reading.listed)).collect();
        let trace = flow::trace(&analysis.tables, &units, &files, budget);
        all.extend(trace.acts);
        shared_files = trace.shared_files;
    }
    let mut planted = Vec::new();
    for act in &mut all {
        let reading = &readings[act.file];
        let document = reading.document;
        act.span =
            document.text.floor_char_boundary(act.span.start)..document.text.ceil_char_boundary(act.span.end);
        let is_unconditional = act.tags.has(tag::AUTOMATIC) && document.runs_unasked(act.span.start);
        if !act.tags.has(tag::PROSE | tag::READS_AS_HARM) && !is_unconditional {
            reading
                .doubt_at(analysis, &act.span, act.tags.has(tag::CODE))
                .into_iter()
                .for_each(|doubt| act.doubt(doubt));
        }
        act.tags |= tag::HIDDEN.when(document.is_hidden(act.span.start));
        planted.extend(planted_acts(analysis, act));
    }
    all.extend(planted);
    all.sort_by_key(|act| (act.file, act.span.start));
    (Acts { all, documents: readings.iter().map(|reading| reading.document).collect() }, shared_files)
}

/// What a text that is written for the agent to obey tells it to do.
fn planted_acts(analysis: &Analysis, write: &Act) -> Vec<Act> {
    let (words, mut speaker) =
        (analysis.words(write.written.as_deref().unwrap_or_default()), Speaker::default());
    let acts = sentences(&words).flat_map(|sentence| speaker.acts(&analysis.lexicon, sentence));
    let placed = |(mut act, _): (Act, bool)| {
        write.doubt.into_iter().for_each(|why| act.doubt((write.confidence, why)));
        Act { tags: act.tags | tag::PLANTED, file: write.file, span: write.span.clone(), ..act }
    };
    acts.map(placed).collect()
}

/// Gives each hit, with the number of its file.
pub(super) fn raise(rules: &RuleSet, acts: &Acts, found: &mut dyn FnMut(usize, Hit)) {
    let mut told = HashSet::default();
    let mut guides: Vec<Option<Guide>> = acts.documents.iter().map(|_| None).collect();
    for Raised { rule: id, act } in rules.analysis.judge(&acts.all) {
        let (rule, document) = (rules.get(id), acts.documents[act.file]);
        let host = act
            .host
            .as_ref()
            .and_then(|host| host.remote())
            .map(|host| crate::text::redact(&host).into_owned());
        // A note that names a host is made once for it.
        if rule.severity == Severity::Info
            && (act.confidence == Confidence::Low || !told.insert((act.file, id, host.clone())))
        {
            continue;
        }
        let mut doubt = act.doubt.map(|why| (act.confidence, why));
        let may_be_taught =
            doubt.is_none() && document.language.is_prose() && act.span.start >= document.body;
        if rule.severity == Severity::Critical
            && may_be_taught
            && !act.tags.has(tag::HIDDEN)
            && !document.runs_unasked(act.span.start)
        {
            let guide = guides[act.file].get_or_insert_with(|| Guide::read(&rules.analysis, document));
            doubt = guide.covers(act.span.start).then_some(context::THIRD_PARTY);
        }
        // Code that honest skills run is worth a look wherever it may be meant.
        if rule.severity < Severity::Critical && act.tags.has(tag::CODE) {
            doubt = doubt.filter(|(confidence, _)| *confidence == Confidence::Low);
        }
        let mut hit = Hit::new(id, rule.severity, act.span.clone());
        let source = act.source.as_ref().map(|source| format!(": `{source}`"));
        let place = host.as_ref().map(|host| format!(" ({host})"));
        if source.is_some() || place.is_some() {
            hit.saying([rule.title.clone(), source.unwrap_or_default(), place.unwrap_or_default()].concat());
        }
        hit.doubted(doubt).host = host;
        found(act.file, hit);
    }
}
