//! The part of NVIDIA SkillEvaluator's JSON report that Hermes Agent reads before an install.

use serde_json::{Map, Value, json};

use super::Validation;
use crate::model::{CheckId, CheckStatus, FindingRow, Severity};

pub fn skillevaluator(validation: &Validation) -> String {
    let mut counts = [0; Severity::ALL.len()];
    let mut results = Vec::new();
    for skill in &validation.skills {
        for check in skill.report.checks.iter().filter(|check| check.status != CheckStatus::Skipped) {
            // Hermes shows any finding at all as a failure.
            let findings = skill
                .findings()
                .into_iter()
                .filter(|finding| finding.check_id == check.check_id && finding.severity > Severity::Info);
            let describe = |finding: &FindingRow| {
                counts[finding.severity.rank() as usize] += 1;
                json!({
                    "check_name": check_name(finding),
                    "severity": finding.severity,
                    "message": finding.message,
                    "file_path": finding.file,
                    "line_number": finding.line,
                    "suggestion": validation.rule(finding).map(|rule| &rule.fix),
                })
            };
            results.push(json!({
                "validator": check.check_id,
                "skill": skill.folder,
                "status": check.status,
                "passed": check.status == CheckStatus::Passed,
                "findings": findings.map(describe).collect::<Vec<_>>(),
            }));
        }
    }
    let severity_counts: Map<String, Value> = Severity::ALL[1..]
        .iter()
        .map(|severity| (severity.to_string(), counts[severity.rank() as usize].into()))
        .collect();
    let report = json!({
        "overall_passed": validation.passed,
        "overall_status": validation.outcome(),
        "severity_counts": severity_counts,
        "results": results,
    });
    crate::text::inert_json(format!("{report:#}\n"))
}

/// Hermes asks the user first when it sees one of SkillEvaluator's names for a secret.
fn check_name(finding: &FindingRow) -> &str {
    match finding.rule.as_str() {
        "secrets/private-key" => "private_keys",
        "secrets/cloud-key" => "aws_identifiers",
        "secrets/github-token" => "github_tokens",
        "secrets/jwt" => "jwt_tokens",
        "secrets/webhook" => "webhook_urls",
        "secrets/connection-string" => "database_credentials",
        _ if finding.check_id == CheckId::Secrets => "hardcoded_secrets",
        rule => rule,
    }
}
