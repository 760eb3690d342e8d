//! OpenSSF model signatures (OMS 1.0), verified offline.

mod bundle;
mod contents;
mod trust;

use std::path::Path;

pub use trust::{Roots, Trust};

use crate::model::Signature;
use crate::skill::FoundSkill;

pub const FILE_NAME: &str = "skill.oms.sig";
const LARGEST_BUNDLE: u64 = 16 << 20;

/// What a skill's bundle shows.
#[derive(Debug, Clone)]
pub struct Signed {
    pub status: Signature,
    /// Who the bundle says signed it, redacted, and with which key. Only `verified` vouches for the name.
    pub signer: Option<String>,
    /// Why it is not `verified`, each with the file that it is about.
    pub faults: Vec<(Option<String>, String)>,
}

/// `None` for an unsigned skill. `nested` are the skills in it, whose files its signature covers too.
pub fn verify(skill: &FoundSkill, nested: &[FoundSkill], roots: &[&Roots]) -> Option<Signed> {
    skill.entries.iter().find(|entry| entry.relative.as_os_str() == FILE_NAME)?;
    let checked = || {
        let bytes = crate::disk::read_inside(&skill.dir, Path::new(FILE_NAME), LARGEST_BUNDLE)
            .map_err(|cause| cause.to_string())?;
        let bundle = bundle::Bundle::parse(&crate::text::decode(&bytes))?;
        let (signer, distrust) = trust::check(&bundle, roots)?;
        let differences = contents::differences(&bundle.manifest()?, skill, nested)?;
        let (status, faults) = match distrust {
            _ if !differences.is_empty() => (Signature::Modified, differences),
            Some(why) => (Signature::Untrusted, vec![(None, why)]),
            None => (Signature::Verified, Vec::new()),
        };
        Ok::<_, String>(Signed { status, signer: Some(signer), faults })
    };
    Some(checked().unwrap_or_else(|why| Signed {
        status: Signature::Invalid,
        signer: None,
        faults: vec![(None, why)],
    }))
}
