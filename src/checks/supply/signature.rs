//! Findings from what a skill's signature shows.

use crate::checks::file_report::Draft;
use crate::checks::skill_files::{Findings, SkillFiles};
use crate::model::{Signature, SkillRow};
use crate::rules::RuleSet;
use crate::signature::FILE_NAME;
use crate::text::Redacted;

const MOST_FAULTS: usize = 20;

pub fn check_signature(rules: &RuleSet, row: &mut SkillRow, skill: &SkillFiles, findings: &mut Findings) {
    let index_of = |name: &str| skill.files.iter().position(|file| file.row.file == name);
    let signed = skill.supply.signed.as_ref();
    row.signature = signed.map(|signed| signed.status);
    row.signer = signed.and_then(|signed| signed.signer.clone());
    if skill.supply.needs_signature && row.signature != Some(Signature::Verified) {
        let status = row.signature.map_or("missing", Signature::as_str);
        let message = format!("Its source requires a verified signature, and this one is {status}");
        findings.push((None, Draft::new(rules, "security/signature-required").saying(message)));
    }
    let Some(signed) = signed else { return };
    for (file, fault) in signed.faults.iter().take(MOST_FAULTS) {
        let (rule, message) = match signed.status {
            Signature::Modified => ("security/signature-mismatch", fault.clone()),
            Signature::Invalid => {
                ("security/invalid-signature", format!("The signature is invalid: {fault}"))
            }
            Signature::Untrusted | Signature::Verified => {
                ("security/untrusted-signature", format!("The signer is not verified: {fault}"))
            }
        };
        let index = file.as_deref().and_then(index_of);
        // Accepting one state of a file in a baseline must not accept the next.
        let state = index.and_then(|index| skill.files[index].row.digest.as_deref()?.get(..15));
        let excerpt = state.map(|digest| (Redacted::new(digest), 1));
        findings.push((
            index.or_else(|| index_of(FILE_NAME)),
            Draft { excerpt, ..Draft::new(rules, rule).saying(message) },
        ));
    }
}
