//! Puts a package's file reports together into its rows, by the steps that judge a skill.

use std::collections::BTreeSet;

use super::checker::Checker;
use super::file_report::{Draft, safe_message};
use super::skill_files::{Findings, SkillFiles};
use super::{names, security, supply, verdict};
use crate::model::{
    CheckId, DependencyRow, FindingRow, OfPackage, PackageKind, PackageReport, PackageRow, SkillRow, Verdict,
};
use crate::text::Redacted;

/// A marketplace's entry that was not read.
pub struct Unfetched {
    pub name: String,
    pub line: u32,
    pub why: String,
}

impl Checker {
    /// `row` has the package's identity and digest. What it holds is added later.
    pub fn judge_package(
        &self,
        row: PackageRow,
        mut package: SkillFiles,
        unfetched: &[Unfetched],
        accept: &dyn Fn(&mut [FindingRow]),
    ) -> PackageReport {
        let (mut findings, mut own): (Findings, SkillRow) = (package.take_drafts(), row.as_skill());
        let unread =
            self.policy.runs(CheckId::Security).then(|| security::check_skill(self, &package, &mut findings));
        let first = package.files.iter_mut().find_map(|file| file.report.as_mut());
        unread.flatten().zip(first).into_iter().for_each(|(why, report)| report.leave_unread(why));
        supply::check_advisories(self, package.supply.advisories, &package, &mut findings);
        for Unfetched { name, line, why } in unfetched {
            let draft = Draft::new(&self.rules, "security/entry-not-fetched")
                .saying(format!("`{name}` was not read: {why}"));
            findings.push((
                Some(0),
                Draft { excerpt: Some((Redacted::shortened(name, 100), 1)), ..draft.on_line(*line) },
            ));
        }
        names::check_skill(&self.rules, &own, &mut package, &mut findings);
        // The rest are about how a skill is written.
        findings.retain(|(_, draft)| {
            let check = self.rules.get(draft.rule).check();
            self.policy.runs(check)
                && (check.judges_harm() || matches!(check, CheckId::Schema | CheckId::Pii))
        });
        findings.sort_by_key(|(file, draft)| (*file, draft.line_and_column, draft.rule));
        self.describe_reach(&mut own, &package, &findings);
        let mut findings = self.finding_rows(&own, &package, findings);
        accept(&mut findings);
        verdict::settle(&self.policy, &mut own, &package, &findings, |_| false);
        let is_missed =
            |finding: &FindingRow| finding.rule == "security/entry-not-fetched" && !finding.suppressed;
        if findings.iter().any(is_missed) {
            (own.complete, own.verdict) =
                (false, own.verdict.map(|verdict| verdict.max(Verdict::Incomplete)));
        }

        let declared = || {
            package
                .reports()
                .filter_map(|(_, file, report)| Some((&file.row.file, report.packaging.as_deref()?)))
        };
        let manifests = || {
            declared().filter(|(file, _)| {
                row.kind != PackageKind::Plugin
                    || file.ends_with("plugin.json")
                    || file.ends_with("extension.json")
            })
        };
        let manifest = manifests().map(|(_, manifest)| manifest).find(|manifest| manifest.name.is_some());
        let launches: BTreeSet<&String> = declared().flat_map(|(_, declared)| &declared.launches).collect();
        let owned = |each| DependencyRow { package_id: Some(row.package_id.clone()), ..each };
        let dependencies = supply::dependency_rows(&package).into_iter().map(owned).collect();
        let excluded = !package.files.is_empty() && package.files.iter().all(|file| file.is_excluded());
        let row = PackageRow {
            name: manifest
                .and_then(|manifest| manifest.name.as_deref())
                .or(Some(package.folder))
                .map(safe_message),
            version: manifest.and_then(|manifest| manifest.version.as_deref()).map(safe_message),
            description: manifest.and_then(|manifest| manifest.description.as_deref()).map(safe_message),
            verdict: own.verdict.filter(|_| !excluded),
            complete: own.complete,
            max_harm: own.max_harm,
            max_severity: own.max_severity,
            capabilities: own.capabilities,
            hosts: own.hosts,
            sends_to: own.sends_to,
            launches: launches.into_iter().cloned().collect(),
            not_fetched: unfetched.iter().map(|entry| safe_message(&entry.name)).collect(),
            excluded,
            ..row
        };
        PackageReport {
            package: row,
            findings: findings.into_iter().map(OfPackage).collect(),
            files: package.files.into_iter().map(|file| OfPackage(file.row)).collect(),
            dependencies,
        }
    }
}
