//! The reports of `scan`, `validate` and `rules`.

mod html;
mod markdown;
mod rules;
mod sarif;
mod skillevaluator;
mod summary;
mod terminal;

use serde::Serialize;

pub use html::html;
pub use markdown::markdown;
pub use rules::{rule_explanation, rule_list, rule_reference};
pub use sarif::sarif;
pub use skillevaluator::skillevaluator;
pub use summary::scan_summary;
pub use terminal::{conclusion, terminal};

use crate::model::{
    CheckStatus, Condition, FailOn, FindingRow, PackageReport, RuleRow, Severity, SkillReport, Totals,
};

#[derive(Serialize)]
pub struct Validated {
    #[serde(flatten)]
    pub report: SkillReport,
    /// From the current folder.
    pub folder: String,
    /// Set if `report` only stands for this.
    #[serde(skip)]
    pub package: Option<PackageReport>,
}

fn as_packages<S: serde::Serializer>(packages: &[Validated], to: S) -> Result<S::Ok, S::Error> {
    let placed = |each: &Validated| {
        let mut package = serde_json::json!(each.package);
        package["folder"] = each.folder.as_str().into();
        package
    };
    to.collect_seq(packages.iter().map(placed))
}

#[derive(Serialize)]
pub struct Validation {
    pub passed: bool,
    pub fail_on: FailOn,
    pub totals: Totals,
    pub skills: Vec<Validated>,
    #[serde(serialize_with = "as_packages")]
    pub packages: Vec<Validated>,
    /// Sorted by id.
    #[serde(skip)]
    pub rules: Vec<RuleRow>,
    /// The ids of those that make a skill invalid.
    #[serde(skip)]
    pub spec_rules: Vec<String>,
}

impl Validation {
    /// Skills, then packages.
    fn all(&self) -> impl Iterator<Item = &Validated> {
        self.skills.iter().chain(&self.packages)
    }

    /// Whatever fails the gate is shown in full.
    pub fn least_severity_shown(&self) -> Severity {
        let gated = [(Condition::Info, Severity::Info), (Condition::Low, Severity::Low)];
        gated
            .into_iter()
            .find(|(condition, _)| self.fail_on.has(*condition))
            .map_or(Severity::Medium, |(_, severity)| severity)
    }

    fn rule(&self, finding: &FindingRow) -> Option<&RuleRow> {
        self.rules.binary_search_by(|rule| rule.rule.cmp(&finding.rule)).ok().map(|index| &self.rules[index])
    }

    fn outcome(&self) -> &'static str {
        match (self.passed, self.totals.failed_gate) {
            (true, _) => "passed",
            (false, 0) => "incomplete",
            (false, _) => "failed",
        }
    }

    fn conditions(&self) -> String {
        self.fail_on.0.iter().map(|condition| condition.as_str()).collect::<Vec<_>>().join(",")
    }
}

impl Validated {
    /// A skill's or a plugin's folder, or the file that any other package is.
    fn title(&self) -> String {
        let is_file = |report: &&PackageReport| report.package.kind != crate::model::PackageKind::Plugin;
        let file = self.package.as_ref().filter(is_file).and_then(|report| report.files.first());
        file.map_or_else(
            || self.folder.clone(),
            |file| format!("{}/{}", self.folder, file.0.file).trim_start_matches("./").into(),
        )
    }

    fn path_of(&self, finding: &FindingRow) -> String {
        match (self.folder.as_str(), &finding.file) {
            (".", Some(file)) => file.clone(),
            (folder, Some(file)) => format!("{folder}/{file}"),
            (folder, None) => folder.into(),
        }
    }

    /// The findings that count, worst first.
    fn findings(&self) -> Vec<&FindingRow> {
        let mut findings: Vec<_> =
            self.report.findings.iter().filter(|finding| !finding.suppressed).collect();
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        findings
    }

    /// Each file that went unread, and why.
    fn unread(&self) -> Vec<String> {
        let is_incomplete = !self.report.skill.complete
            || self.report.checks.iter().any(|check| check.status == CheckStatus::Incomplete);
        let files = self
            .report
            .files
            .iter()
            .filter(|file| is_incomplete && file.status != crate::model::FileStatus::Excluded);
        let names =
            self.package.as_ref().map(|report| &report.package.not_fetched).filter(|names| !names.is_empty());
        let entries =
            names.map(|names| format!("entries not fetched ({}): {}", names.len(), names.join(", ")));
        files
            .filter_map(|file| Some(format!("{}: {}", file.file, file.reason.as_ref()?)))
            .take(20)
            .chain(entries)
            .collect()
    }

    /// `safe, valid, quality 92`.
    fn standing(&self) -> String {
        let skill = &self.report.skill;
        let verdict = skill.verdict.map(|verdict| verdict.to_string());
        let valid = skill.valid.map(|valid| if valid { "valid" } else { "invalid" }.to_owned());
        let kind = self.package.as_ref().map(|report| report.package.kind.to_string());
        let parts: Vec<String> = [
            verdict,
            kind,
            skill.signature.map(|status| format!("signature {status}")),
            valid,
            skill.quality.map(|quality| format!("quality {quality:.0}")),
        ]
        .into_iter()
        .flatten()
        .collect();
        if parts.is_empty() { "not judged".into() } else { parts.join(", ") }
    }
}
