//! Data that passes between a skill's files. Each file was traced alone; those that name each other
//! are traced again as one program.

use std::collections::BTreeSet;
use std::ops::Range;

use super::{findings, reading};
use crate::checks::checker::Checker;
use crate::checks::document::Document;
use crate::checks::file_report::{Draft, FileReport};
use crate::checks::hits::Hits;
use crate::checks::kind::file_name;
use crate::checks::skill_files::{CheckedFile, Findings, SkillFiles};
use crate::facts::{Budget, Cue, Limit};
use crate::model::Severity;
use crate::rules::Analysis;
use crate::text::line_around;

struct Party<'a> {
    index: usize,
    file: &'a CheckedFile,
    report: &'a FileReport,
    text: std::cell::OnceCell<String>,
}

impl Party<'_> {
    fn is_code(&self) -> bool {
        self.file.kind.language.is_code()
    }

    /// The name by which another file imports or starts it.
    fn stem(&self) -> &str {
        let name = file_name(&self.file.row.file);
        name.rsplit_once('.').map_or(name, |(stem, _)| stem)
    }

    /// Whether something that it has could do harm in `taker`.
    fn could_feed(&self, taker: &Self) -> bool {
        let (given, taken) = (self.report, taker.report);
        let fetches = self.is_code() && given.cues.has_any(&[Cue::Request, Cue::Decodes]);
        (given.reads_secrets && taken.cues.has(Cue::Request))
            || (fetches && taker.is_code() && taken.cues.has(Cue::Evaluates))
    }
}

/// Where `name` stands in `text` as a word of its own.
fn mentions<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = usize> + 'a {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let found = memchr::memmem::find_iter(text.as_bytes(), name);
    found.filter(move |at| {
        !name.is_empty()
            && !text[..*at].ends_with(is_in_word)
            && !text[at + name.len()..].starts_with(is_in_word)
    })
}

/// Where code in a page, outside what was `parsed`, starts one of the `saved` files.
pub(super) fn later_uses(
    analysis: &Analysis,
    page: &Document,
    saved: &[String],
    parsed: &[Range<usize>],
) -> Vec<usize> {
    let is_started = |at: &usize| {
        let before = page.line_before(*at).rsplit(['`', ';', '&']).next().unwrap_or_default().trim_start();
        let program = before.trim_start_matches("sudo ").split(' ').next().unwrap_or_default();
        program.ends_with('/') || analysis.tables.is_interpreter(program)
    };
    let places = saved.iter().filter(|_| page.language.is_prose()).flat_map(|name| mentions(page.text, name));
    let places = places.filter(|at| page.is_code(*at) && is_started(at));
    places.filter(|at| !parsed.iter().any(|span| span.contains(at))).collect()
}

/// Whether `text` imports or starts `script`, and does not merely use its name as a word.
fn uses(text: &str, script: &Party) -> bool {
    let is_use = |at: usize| {
        let line = &text[line_around(text, at)];
        text[at..].starts_with(file_name(&script.file.row.file))
            || (script.is_code() && (line.contains("import") || line.contains("require(")))
    };
    mentions(text, script.stem()).any(is_use)
}

/// Returns why something went unread, if it did.
pub(super) fn check(checker: &Checker, skill: &SkillFiles, findings: &mut Findings) -> Option<String> {
    let texts = skill.reports().filter(|(_, _, report)| !report.is_binary);
    let parties: Vec<Party> =
        texts.map(|(index, file, report)| Party { index, file, report, text: Default::default() }).collect();
    let budget = Budget::default();
    let text_of = |party: &'_ Party| -> String {
        let read = || {
            budget
                .spend(Limit::RereadBytes, party.file.row.bytes.unwrap_or(0) as usize)
                .then(|| (skill.text_of)(party.index))
        };
        read().flatten().unwrap_or_default()
    };
    let text = |number: usize| parties[number].text.get_or_init(|| text_of(&parties[number])).as_str();
    let linked = linked(&parties, skill.skill_md, &text, &budget);
    if linked.len() > 1 {
        let linked: Vec<(&Party, &str)> =
            linked.into_iter().map(|number| (&parties[number], text(number))).collect();
        trace(checker, &linked, &budget, findings);
    }
    budget.unread().map(str::to_owned)
}

/// The files through which harm could pass.
fn linked<'a>(
    parties: &[Party],
    skill_md: usize,
    text: &dyn Fn(usize) -> &'a str,
    budget: &Budget,
) -> BTreeSet<usize> {
    let mut linked = BTreeSet::new();
    let may_join: Vec<usize> = (0..parties.len())
        .filter(|third| parties[*third].is_code() || parties[*third].index == skill_md)
        .collect();
    let takers: Vec<usize> = (0..parties.len())
        .filter(|taker| parties[*taker].report.cues.has_any(&[Cue::Request, Cue::Evaluates]))
        .collect();
    let mut users: foldhash::HashMap<usize, Vec<usize>> = Default::default();
    for (giver, party) in parties.iter().enumerate() {
        for name in &party.report.shared_files {
            let is_named = |other: &usize| {
                file_name(&parties[*other].file.row.file).eq_ignore_ascii_case(name)
                    || mentions(text(*other), name).next().is_some()
            };
            let readers = may_join
                .iter()
                .copied()
                .filter(|other| *other != giver && budget.spend(Limit::FlowSteps, 16))
                .filter(is_named);
            linked.extend(readers.flat_map(|reader| [giver, reader]));
        }
        if !party.report.reads_secrets && !party.report.cues.has_any(&[Cue::Request, Cue::Decodes]) {
            continue;
        }
        for taker in
            takers.iter().copied().filter(|taker| *taker != giver && party.could_feed(&parties[*taker]))
        {
            for script in [giver, taker] {
                let is_user = |user: &usize| {
                    *user != script
                        && budget.spend(Limit::FlowSteps, 16)
                        && uses(text(*user), &parties[script])
                };
                users.entry(script).or_insert_with(|| {
                    if !parties[script].file.kind.is_markdown() {
                        may_join.iter().copied().filter(is_user).collect()
                    } else {
                        Vec::new()
                    }
                });
            }
            let (giver_users, taker_users) = (&users[&giver], &users[&taker]);
            // A page joins two scripts only by a command that names both.
            let joins = |third: &&usize| {
                let on_one_line =
                    |at: usize| uses(&text(**third)[line_around(text(**third), at)], &parties[taker]);
                taker_users.contains(third)
                    && (parties[**third].is_code() || mentions(text(**third), party.stem()).any(on_one_line))
            };
            let thirds: Vec<usize> = giver_users.iter().filter(joins).copied().collect();
            if giver_users.contains(&taker) || taker_users.contains(&giver) || !thirds.is_empty() {
                linked.extend(thirds.into_iter().chain([giver, taker]));
            }
        }
    }
    linked
}

fn trace(checker: &Checker, linked: &[(&Party, &str)], budget: &Budget, findings: &mut Findings) {
    let rules = &checker.rules;
    let names: Vec<&str> = linked.iter().map(|(party, _)| file_name(&party.file.row.file)).collect();
    let shared = linked.iter().flat_map(|(party, _)| &party.report.shared_files).map(String::as_str);
    let words: Vec<&str> = names.iter().copied().chain(shared).collect();
    let documents: Vec<Document> =
        linked.iter().map(|(party, text)| Document::new(text, party.file.kind)).collect();
    let matches: Vec<_> =
        documents.iter().map(|document| rules.find(document.text).unwrap_or_default()).collect();
    let read = |(document, matches)| {
        let document: &Document = document;
        let mut places: Vec<usize> = words.iter().flat_map(|word| mentions(document.text, word)).collect();
        places.extend(document.language.is_code().then_some(0));
        reading::read(&rules.analysis, document, matches, &places, budget)
    };
    let (acts, _) = findings::acts_of(
        &rules.analysis,
        documents.iter().zip(&matches).map(read).collect(),
        &names,
        budget,
    );
    let mut hits: Vec<Hits> = linked.iter().map(|_| Hits::new(rules)).collect();
    findings::raise(rules, &acts, &mut |file, hit| {
        hits[file].all.extend((hit.severity >= Severity::High).then_some(hit))
    });
    let line = |draft: &Draft| draft.line_and_column.map(|(line, _)| line);
    for (((party, _), document), hits) in linked.iter().zip(&documents).zip(hits) {
        let own = findings.iter().filter(|(file, _)| *file == Some(party.index));
        let known: BTreeSet<_> = own.map(|(_, draft)| (draft.rule, line(draft))).collect();
        let new = hits
            .into_drafts(document)
            .into_iter()
            .filter(|draft| !known.contains(&(draft.rule, line(draft))));
        findings.extend(new.map(|draft| (Some(party.index), draft)));
    }
}
