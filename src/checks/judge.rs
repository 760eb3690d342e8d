//! Puts a skill's file reports together into its rows.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::checker::Checker;
use super::file_report::{Capability, Draft, Manifest};
use super::skill_files::{Findings, Repetition, SkillFiles};
use super::{license, lint, names, quality, schema, scripts, security, supply, verdict};
use crate::model::{CheckId, Confidence, DependencyRow, FindingRow, SENDS_DATA_RULE, SkillReport, SkillRow};
use crate::rules::Override;
use crate::text::redact_name;

impl Checker {
    /// `row` has the skill's identity and digest, and its repository's licence; the rest is filled in.
    /// `accept` marks the findings that a baseline accepts.
    pub fn judge(
        &self,
        mut row: SkillRow,
        mut skill: SkillFiles,
        accept: &dyn Fn(&mut [FindingRow]),
    ) -> SkillReport {
        let mut findings = skill.take_drafts();
        let skill_md = skill.files[skill.skill_md].report.as_mut();
        row.tokens = skill_md.as_ref().filter(|report| report.manifest.is_some()).map(|report| report.tokens);
        let manifest = skill_md.and_then(|report| report.manifest.take());
        if let Some(manifest) = &manifest {
            row.license = self.check_form(&skill, manifest, row.license.take(), &mut findings);
        }
        lint::check_skill(&self.rules, &skill, &mut findings);
        if skill.checks_scripts && self.policy.runs(CheckId::Lint) {
            scripts::check_skill(&self.rules, &skill, &mut findings);
        }
        let unread =
            self.policy.runs(CheckId::Security).then(|| security::check_skill(self, &skill, &mut findings));
        if let (Some(why), Some(report)) = (unread.flatten(), &mut skill.files[skill.skill_md].report) {
            report.leave_unread(why);
        }
        supply::check_signature(&self.rules, &mut row, &skill, &mut findings);
        supply::check_advisories(self, skill.supply.advisories, &skill, &mut findings);
        names::check_skill(&self.rules, &row, &mut skill, &mut findings);
        findings.retain(|(_, draft)| self.policy.runs(self.rules.get(draft.rule).check()));
        findings.sort_by_key(|(file, draft)| (*file, draft.line_and_column, draft.rule));

        if let Some(manifest) = manifest {
            let is_counted = |draft: &&Draft| {
                self.policy.severity.get(&self.rules.get(draft.rule).id) != Some(&Override::Off)
            };
            let counted = || findings.iter().map(|(_, draft)| draft).filter(is_counted);
            row.quality = self.policy.runs(CheckId::Quality).then(|| quality::score(&self.rules, counted()));
            row.valid = self
                .policy
                .runs(CheckId::Schema)
                .then(|| !findings.iter().any(|(_, draft)| self.rules.get(draft.rule).invalid));
            let Manifest { name, description, version, author, tags, front_matter, .. } = *manifest;
            row = SkillRow { name, description, version, author, tags, front_matter, ..row };
        }
        self.describe_reach(&mut row, &skill, &findings);
        let mut findings = self.finding_rows(&row, &skill, findings);
        accept(&mut findings);
        let is_spec_error = |finding: &FindingRow| {
            finding.check_id == CheckId::Schema
                && self.rules.named(&finding.rule).is_some_and(|rule| rule.invalid)
        };
        row.spec_errors =
            findings.iter().filter(|finding| !finding.suppressed && is_spec_error(finding)).count() as i64;
        let checks = verdict::settle(&self.policy, &mut row, &skill, &findings, is_spec_error);
        let owned = |each| DependencyRow { skill_id: Some(row.skill_id.clone()), ..each };
        SkillReport {
            dependencies: supply::dependency_rows(&skill).into_iter().map(owned).collect(),
            skill: row,
            checks,
            findings,
            files: skill.files.into_iter().map(|file| file.row).collect(),
        }
    }

    /// Returns the skill's licence.
    fn check_form(
        &self,
        skill: &SkillFiles,
        manifest: &Manifest,
        inherited: Option<String>,
        findings: &mut Findings,
    ) -> Option<String> {
        let names = schema::check_names(&self.rules, manifest, skill);
        findings.extend(names.into_iter().map(|draft| (Some(skill.skill_md), draft)));
        schema::check_links(&self.rules, skill, findings);
        quality::check_skill(&self.rules, skill, findings);
        for Repetition { file, line, message } in &skill.repetitions {
            let index = skill.files.iter().position(|known| known.row.file == *file);
            findings.push((
                index,
                Draft::new(&self.rules, "quality/repeated-section").saying(message).on_line(*line),
            ));
        }
        license::check_skill(self, skill, manifest.license.as_ref(), inherited, findings)
    }

    pub(super) fn describe_reach(&self, row: &mut SkillRow, skill: &SkillFiles, findings: &Findings) {
        let live =
            || findings.iter().map(|(_, draft)| draft).filter(|draft| draft.confidence > Confidence::Low);
        let is_held =
            |capability: &&Capability| skill.reports().any(|(_, _, report)| report.has(**capability));
        row.capabilities = Capability::ALL.iter().filter(is_held).map(Capability::to_string).collect();
        let sends_data = self.rules.id(SENDS_DATA_RULE);
        let sends_to: BTreeSet<&String> =
            live().filter(|draft| draft.rule == sends_data).filter_map(|draft| draft.host.as_ref()).collect();
        let hosts: BTreeSet<&String> = skill
            .reports()
            .flat_map(|(_, _, report)| &report.hosts)
            .chain(sends_to.iter().copied())
            .collect();
        row.hosts = hosts.into_iter().cloned().collect();
        row.sends_to = sends_to.into_iter().cloned().collect();
    }

    pub(super) fn finding_rows(
        &self,
        skill_row: &SkillRow,
        skill: &SkillFiles,
        findings: Findings,
    ) -> Vec<FindingRow> {
        let mut occurrences: HashMap<blake3::Hash, u32> = HashMap::default();
        let (mut listing, folder) = (String::new(), redact_name(skill.folder));
        let row = |(file, draft): (Option<usize>, Draft)| {
            let rule = self.rules.get(draft.rule);
            let file = file.map(|index| skill.files[index].row.file.clone());
            let (excerpt, excerpt_col) = draft.excerpt.filter(|(text, _)| !text.as_str().is_empty()).unzip();
            listing.clear();
            let evidence = excerpt.as_ref().map_or("", |excerpt| excerpt.as_str());
            for part in [&*folder, &rule.id, file.as_deref().unwrap_or(""), evidence] {
                listing.extend([part, "\0"]);
            }
            let fingerprint = fingerprint(&mut listing, &mut occurrences);
            let chosen = self.policy.severity.get(&rule.id);
            let severity = match chosen {
                Some(Override::To(severity)) if draft.confidence < Confidence::High => {
                    draft.severity.min(*severity)
                }
                Some(Override::To(severity)) => *severity,
                _ => draft.severity,
            };
            let suppressed = chosen == Some(&Override::Off);
            let mut message = draft.message.unwrap_or_else(|| rule.title.clone());
            if rule.deduction > 0 {
                message = format!("{message} (-{} points)", rule.deduction);
            }
            FindingRow {
                skill_id: skill_row.skill_id.clone(),
                check_id: rule.check(),
                rule: rule.id.clone(),
                severity,
                severity_rank: severity.rank(),
                file,
                line: draft.line_and_column.map(|(line, _)| line.into()),
                col: draft.line_and_column.map(|(_, column)| column.into()),
                message,
                excerpt,
                fingerprint,
                suppressed,
                context: draft.context.map(|context| context.as_str().to_owned()),
                host: draft.host,
                excerpt_col: excerpt_col.map(i64::from),
                confidence: Some(draft.confidence),
            }
        };
        findings.into_iter().map(row).collect()
    }
}

/// `docs/store.md` specifies it to the byte. Findings that are otherwise equal are numbered.
fn fingerprint(listing: &mut String, occurrences: &mut HashMap<blake3::Hash, u32>) -> String {
    let mut hash = blake3::hash(listing.as_bytes());
    let earlier = occurrences.entry(hash).or_default();
    if *earlier > 0 {
        listing.push_str(&earlier.to_string());
        hash = blake3::hash(listing.as_bytes());
    }
    *earlier += 1;
    ["f1:", &hash.to_hex()[..32]].concat()
}
