//! `license`: SPDX expressions from front matter, licence files and headers.

use serde::{Deserialize, Serialize};
use spdx::{Expression, LicenseReq, ParseMode};

use super::Checker;
use super::file::Pass;
use super::file_report::Draft;
use super::judge::{Findings, SkillFiles};
use super::kind::Role;
use crate::model::{Error, Result};
use crate::rules::{Policy, Signal};

/// A licence names itself near the top.
const READ_BYTES: usize = 2500;

/// The common licences, by phrases of their own text.
#[derive(Deserialize)]
pub(super) struct Known {
    license: Vec<Signature>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Signature {
    id: String,
    phrases: Vec<String>,
    /// How authors write its name, in lower case with single spaces.
    #[serde(default)]
    names: Vec<String>,
}

impl Known {
    pub fn load() -> Result<Self> {
        toml::from_str(include_str!("../../data/rules/license-texts.toml")).map_err(Error::unfinished)
    }

    fn by_text(&self, text: &str) -> Option<String> {
        let words = plain_words(&text[..text.floor_char_boundary(READ_BYTES)]);
        let signature = self
            .license
            .iter()
            .find(|known| known.phrases.iter().all(|phrase| words.contains(phrase.as_str())))?;
        Some(signature.id.clone())
    }

    /// An SPDX expression, from one as typed or from a licence's everyday name.
    fn by_name(&self, name: &str) -> Option<String> {
        if let Some(id) = spdx::license_id(name) {
            return Some(id.name.into());
        }
        let words = plain_words(name).replace(" license", "").replace(" licence", "");
        let known = self
            .license
            .iter()
            .find(|known| known.names.contains(&words) || known.id.eq_ignore_ascii_case(name));
        known.map(|known| known.id.clone()).or_else(|| {
            let canonical = Expression::canonicalize(name).ok()?.unwrap_or_else(|| name.into());
            parse(&canonical).map(|_| canonical)
        })
    }
}

fn plain_words(text: &str) -> String {
    let words: Vec<&str> =
        text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.join(" ").to_ascii_lowercase()
}

fn parse(expression: &str) -> Option<Expression> {
    Expression::parse_mode(expression, ParseMode { allow_deprecated: true, ..ParseMode::STRICT }).ok()
}

/// The `license` field.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Declared {
    text: String,
    line: u32,
}

impl Declared {
    pub fn new(text: &str, line: u32) -> Self {
        Self { text: crate::text::shorten(text, 200).into_owned(), line }
    }
}

pub(super) fn check_policy(policy: &Policy) -> Result<()> {
    let is_id = |name: &&String| spdx::license_id(name).is_some() || name.starts_with("LicenseRef-");
    match policy.allowed_licenses.iter().chain(&policy.denied_licenses).find(|name| !is_id(name)) {
        Some(name) => Err(Error::usage(format!(
            "catalog.toml, [policy]: `{name}` is not an SPDX licence id, such as Apache-2.0"
        ))),
        None => Ok(()),
    }
}

pub(super) fn check_file(pass: &mut Pass) {
    let (known, text) = (&pass.checker.licenses, pass.document.text);
    let header = pass
        .matches
        .of(Signal::LicenseHeader)
        .first()
        .filter(|found| found.span.start < pass.document.body + READ_BYTES);
    let header = header.filter(|found| {
        pass.document.language.is_code() || pass.document.unit_at(found.span.start).is_none()
    });
    let by_header = header.and_then(|found| {
        known.by_name(text[found.focus..found.span.end].trim().trim_end_matches(['-', ' ']))
    });
    pass.report.license =
        by_header.or_else(|| (pass.document.role == Role::License).then(|| known.by_text(text))?);
}

/// Returns the skill's licence.
pub(super) fn check_skill(
    checker: &Checker,
    skill: &SkillFiles,
    declared: Option<&Declared>,
    findings: &mut Findings,
) -> Option<String> {
    let rules = &checker.rules;
    let stated = || {
        skill
            .reports()
            .filter_map(|(index, file, report)| Some((index, file.kind.role, report.license.as_ref()?)))
    };
    let in_role =
        |wanted: Role| stated().find(|(_, role, _)| *role == wanted).map(|(_, _, license)| license.clone());
    let from_field = declared.and_then(|declared| checker.licenses.by_name(&declared.text));
    let license = from_field.or_else(|| in_role(Role::License)).or_else(|| in_role(Role::SkillMd));
    let license = license
        .or_else(|| declared.is_none().then(|| stated().next().map(|(_, _, license)| license.clone()))?);
    let at_field = |draft: Draft| {
        (
            Some(skill.skill_md),
            Draft { line_and_column: declared.map(|declared| (declared.line, 1)), ..draft },
        )
    };

    let has_license_file = skill.files.iter().any(|file| file.kind.role == Role::License);
    match (&license, declared) {
        (Some(license), _) => {
            // With several licence files, each may cover a part.
            let files_agree =
                stated().any(|(_, role, other)| role == Role::License && shares_a_license(license, other));
            let others = stated().filter(|(_, role, other)| {
                !(shares_a_license(license, other) || (*role == Role::License && files_agree))
            });
            for (index, role, other) in others.take(3) {
                let rule = if role == Role::Other { "license/other-header" } else { "license/conflict" };
                findings.push((
                    Some(index),
                    Draft::new(rules, rule)
                        .saying(format!("This file says {other}, but the skill says {license}")),
                ));
            }
        }
        (None, Some(declared)) => {
            let message =
                format!("`{}` is not an SPDX expression, and no licence file was recognised", declared.text);
            findings.push(at_field(Draft::new(rules, "license/unrecognised").saying(message)));
        }
        (None, None) if has_license_file => {
            findings.push(at_field(Draft::new(rules, "license/unrecognised")))
        }
        (None, None) => findings.push(at_field(Draft::new(rules, "license/missing"))),
    }
    let mut judged: Vec<Option<&String>> =
        stated().map(|(_, _, other)| Some(other)).chain([license.as_ref()]).collect();
    judged.sort();
    judged.dedup();
    findings.extend(judged.into_iter().filter_map(|license| against_policy(checker, license)).map(at_field));
    license
}

fn against_policy(checker: &Checker, license: Option<&String>) -> Option<Draft> {
    let Policy { allowed_licenses: allowed, denied_licenses: denied, .. } = &checker.policy;
    if allowed.is_empty() && denied.is_empty() {
        return None;
    }
    let is_in = |list: &[String], need: &LicenseReq| {
        list.iter().any(|id| family(id) == family(&need.license.to_string()))
    };
    let expression = license.and_then(|license| parse(license));
    let name = license.map_or("An unknown licence", String::as_str);
    if expression.as_ref().is_some_and(|expression| !expression.evaluate(|need| !is_in(denied, need))) {
        return Some(
            Draft::new(&checker.rules, "license/denied").saying(format!("{name} is denied by the policy")),
        );
    }
    let is_allowed = allowed.is_empty()
        || expression.is_some_and(|expression| {
            expression.evaluate(|need| is_in(allowed, need) && !is_in(denied, need))
        });
    (!is_allowed).then(|| {
        Draft::new(&checker.rules, "license/not-allowed")
            .saying(format!("{name} is not among the allowed licences"))
    })
}

/// A licence's text does not say whether later versions apply.
fn family(id: &str) -> &str {
    id.trim_end_matches('+').trim_end_matches("-only").trim_end_matches("-or-later")
}

fn shares_a_license(one: &str, other: &str) -> bool {
    let ids = |expression| {
        str::split(expression, [' ', '(', ')'])
            .filter(|word| !matches!(*word, "" | "AND" | "OR" | "WITH"))
            .map(family)
    };
    ids(one).any(|id| ids(other).any(|other_id| id == other_id))
}
