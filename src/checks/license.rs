//! `license`: SPDX expressions from front matter, licence files and headers.

use spdx::LicenseReq;

use super::checker::Checker;
use super::file_report::{Declared, Draft};
use super::kind::Role;
use super::known_licenses::{READ_BYTES, parse, restricted};
use super::pass::Pass;
use super::skill_files::{Findings, SkillFiles};
use crate::rules::{Policy, Signal};

pub(super) fn check_file(pass: &mut Pass) {
    let (known, text) = (&pass.checker.licenses, pass.document.text);
    let header = pass
        .matches
        .of(Signal::LicenseHeader)
        .first()
        .filter(|found| found.span.start < pass.document.body + READ_BYTES);
    let header =
        header.filter(|found| pass.document.language.is_code() || !pass.document.is_code(found.span.start));
    let by_header = header.and_then(|found| {
        known.by_name(text[found.focus..found.span.end].trim().trim_end_matches(['-', ' ']))
    });
    let by_text = (pass.document.role == Role::License).then(|| known.by_text(text)).flatten();
    pass.report.license = by_header.filter(|named| by_text != Some(restricted(named))).or(by_text);
}

/// Returns the skill's licence, which is `inherited` if it says nothing of its own.
pub(super) fn check_skill(
    checker: &Checker,
    skill: &SkillFiles,
    declared: Option<&Declared>,
    inherited: Option<String>,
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
    let from_field = from_field.filter(|named| in_role(Role::License) != Some(restricted(named)));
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
    let license = license.or(inherited.filter(|_| declared.is_none() && !has_license_file));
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

pub fn shares_a_license(one: &str, other: &str) -> bool {
    let ids = |expression| {
        str::split(expression, [' ', '(', ')'])
            .filter(|word| !matches!(*word, "" | "AND" | "OR" | "WITH"))
            .map(family)
    };
    ids(one).any(|id| ids(other).any(|other_id| id == other_id))
}
