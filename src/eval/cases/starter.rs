//! Four cases made from a skill's own text, with no model.

use std::collections::HashSet;

use super::NewCase;
use crate::eval::SkillText;
use crate::text::{redact, shorten};

const LONGEST_PHRASE: usize = 300;
/// How descriptions bring in the occasion for a skill, longest first.
const OCCASION_MARKERS: [&str; 7] = [
    "use this skill whenever ",
    "use this skill when ",
    "should be used when ",
    "use it when ",
    "use this when ",
    "use whenever ",
    "use when ",
];
/// Requests, with their answers, that few skills have any bearing on.
const UNRELATED: [(&str, &str); 3] = [
    ("How many minutes are there in three and a half hours?", "210"),
    ("Which planet is closest to the Sun?", "Mercury"),
    ("What is the plural of the English noun \"goose\"?", "geese"),
];

/// An explicit, an implicit, a contextual and a negative case.
pub fn starter_cases(skill: &SkillText) -> Vec<NewCase> {
    let SkillText { name, description, .. } = skill;
    let opening = first_sentence(description);
    let purpose = occasion(&opening).filter(|_| opening.starts_with("Use ")).unwrap_or(opening);
    let anonymous = |phrase: &str| phrase.replace(&format!("{name} skill"), "skill");
    let occasion = anonymous(&occasion(description).unwrap_or_else(|| purpose.clone()));
    let outcome = format!("A concrete, correct response to this need: {purpose}.");
    let steps = first_steps(crate::skill::body_of(&skill.skill_md));
    let mut assertions: Vec<String> = steps.iter().map(|step| format!("Covers this step: {step}")).collect();
    assertions.push("Gives a concrete result or concrete steps, not only general advice".into());

    let positive = |kind: &'static str, prompt: String| NewCase {
        id: format!("{kind}-1"),
        kind,
        prompt,
        expected_output: outcome.clone(),
        assertions: assertions.clone(),
        expected_skill: Some(name.clone()),
        expected_script: None,
    };
    let (question, answer) = least_related(&skill.skill_md);
    vec![
        positive(
            "explicit",
            format!("Use the {name} skill on a small example of your own. The need: {purpose}."),
        ),
        positive(
            "implicit",
            format!(
                "Here is what I need help with: {}. Show me how, on a small example.",
                anonymous(&purpose)
            ),
        ),
        positive(
            "contextual",
            format!(
                "I have taken over a colleague's project, and it is due this week. The situation: {occasion}. \
                 Take me through what to do."
            ),
        ),
        NewCase {
            expected_output: answer.into(),
            assertions: vec!["Answers the question directly".into()],
            expected_skill: None,
            ..positive("negative", question.into())
        },
    ]
}

/// Adds a starter case for each kind that `cases` lacks.
pub fn fill_in_kinds(mut cases: Vec<NewCase>, skill: &SkillText) -> Vec<NewCase> {
    let mut missing = starter_cases(skill);
    missing.retain(|starter| cases.iter().all(|case| case.kind != starter.kind));
    cases.append(&mut missing);
    cases
}

fn first_sentence(text: &str) -> String {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let is_end = |(at, _): &(usize, &str)| !text[at + 2..].starts_with(char::is_lowercase);
    let end = text.match_indices(". ").find(is_end).map_or(text.len(), |(at, _)| at);
    redact(&shorten(text[..end].trim_end_matches(['.', ':']), LONGEST_PHRASE)).into_owned()
}

fn occasion(description: &str) -> Option<String> {
    let lower = description.to_ascii_lowercase();
    let start = OCCASION_MARKERS.iter().find_map(|marker| Some(lower.find(marker)? + marker.len()))?;
    Some(first_sentence(&description[start..]))
}

/// The first three items of the body's first numbered list.
fn first_steps(body: &str) -> Vec<String> {
    let item = |number: u8| {
        let marker = format!("{number}. ");
        body.lines()
            .find_map(|line| line.strip_prefix(&marker))
            .map(|step| first_sentence(&step.replace("**", "")))
    };
    (1..=3).map_while(item).collect()
}

fn least_related(skill_md: &str) -> (&'static str, &'static str) {
    let long_words = |text: &str| -> HashSet<String> {
        text.split(|c: char| !c.is_alphanumeric())
            .filter(|word| word.len() > 4)
            .map(str::to_lowercase)
            .collect()
    };
    let own = long_words(skill_md);
    let shared = |(question, _): &(&str, &str)| long_words(question).intersection(&own).count();
    UNRELATED.into_iter().min_by_key(shared).unwrap_or(UNRELATED[0])
}
