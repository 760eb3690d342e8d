//! SARIF 2.1.0, with what GitHub code scanning needs.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Validated, Validation};
use crate::model::{FindingRow, RuleRow, Severity};
use crate::rules::owasp;

const PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
/// GitHub refuses a run with more.
const MOST_RESULTS: usize = 25_000;

pub fn sarif(validation: &Validation) -> String {
    let mut findings: Vec<(&Validated, &FindingRow)> = validation
        .all()
        .flat_map(|skill| skill.findings().into_iter().map(move |finding| (skill, finding)))
        .collect();
    findings.sort_by_key(|(_, finding)| std::cmp::Reverse(finding.severity));
    let left_out = findings.len().saturating_sub(MOST_RESULTS);
    findings.truncate(MOST_RESULTS);
    let used: BTreeSet<&str> = findings.iter().map(|(_, finding)| finding.rule.as_str()).collect();
    let rules: Vec<&RuleRow> =
        validation.rules.iter().filter(|rule| used.contains(rule.rule.as_str())).collect();

    let unread = validation
        .all()
        .flat_map(|skill| skill.unread().into_iter().map(|why| format!("Not read: {}/{why}", skill.folder)));
    let notes =
        unread.chain((left_out > 0).then(|| format!("The {left_out} least severe findings are left out")));
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "catalog",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": rules.iter().map(|rule| descriptor(rule)).collect::<Vec<_>>(),
            }},
            "taxonomies": [{
                "name": owasp::NAME,
                "informationUri": owasp::ADDRESS,
                "taxa": owasp::risks().iter().map(|risk| json!({ "id": risk.id, "name": risk.name })).collect::<Vec<_>>(),
            }],
            "invocations": [{
                "executionSuccessful": true,
                "toolExecutionNotifications": notes.map(|note| json!({ "level": "warning", "message": message(&note) })).collect::<Vec<_>>(),
            }],
            "columnKind": "unicodeCodePoints",
            "results": findings.iter().map(|(skill, finding)| result(skill, finding, &rules)).collect::<Vec<_>>(),
        }],
    });
    crate::text::inert_json(format!("{log:#}\n"))
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Critical | Severity::High => "error",
        Severity::Medium => "warning",
        Severity::Low | Severity::Info => "note",
    }
}

/// In a SARIF message, brackets make links and braces are placeholders.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}") })
}

fn descriptor(rule: &RuleRow) -> Value {
    let mut properties = json!({ "tags": [rule.check_id] });
    if rule.check_id.judges_harm() {
        let tags: BTreeSet<&str> = ["security", rule.check_id.as_str()].into();
        let score = ["0.1", "2.0", "5.0", "8.0", "9.5"][rule.severity.rank() as usize];
        properties = json!({ "tags": tags, "security-severity": score });
    }
    if let (Some(risk), Some(tags)) = (&rule.owasp, properties["tags"].as_array_mut()) {
        tags.push(format!("external/owasp/{risk}").into());
    }
    let related = |risk| json!({ "target": { "id": risk, "toolComponent": { "name": owasp::NAME } }, "kinds": ["superset"] });
    json!({
        "id": rule.rule,
        "relationships": rule.owasp.iter().map(related).collect::<Vec<_>>(),
        "shortDescription": { "text": rule.title },
        "fullDescription": { "text": rule.reason },
        "help": { "text": rule.fix },
        "defaultConfiguration": { "level": level(rule.severity) },
        "properties": properties,
    })
}

fn result(skill: &Validated, finding: &FindingRow, rules: &[&RuleRow]) -> Value {
    let mut region =
        json!({ "startLine": finding.line.unwrap_or(1), "startColumn": finding.col.unwrap_or(1) });
    if let Some(excerpt) = &finding.excerpt {
        region["snippet"] = json!({ "text": excerpt });
    }
    json!({
        "ruleId": finding.rule,
        "ruleIndex": rules.partition_point(|rule| rule.rule < finding.rule),
        "level": level(finding.severity),
        "message": message(&finding.message),
        "locations": [{ "physicalLocation": {
            "artifactLocation": { "uri": utf8_percent_encode(&skill.path_of(finding), PATH).to_string() },
            "region": region,
        }}],
        "partialFingerprints": { "catalog/v1": finding.fingerprint },
    })
}
