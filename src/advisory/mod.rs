//! OSV records, and which of them a dependency falls under.

mod load;
mod record;
mod version;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use load::{LARGEST_ARCHIVE, check_archive};
use record::Affected;
pub use version::is_version;

use crate::model::{AdvisoryStock, Ecosystem};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Advisories {
    /// By ecosystem and normalised name.
    by_package: BTreeMap<Ecosystem, BTreeMap<String, Vec<Affected>>>,
    /// `None` if none were given.
    pub stock: Option<AdvisoryStock>,
    pub digest: Option<String>,
    /// Why some records were passed over.
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Standing {
    Malicious,
    /// Some releases were, and the dependency names no version.
    OnceMalicious,
    Vulnerable {
        fixed: Option<String>,
    },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Match<'a> {
    pub id: &'a str,
    pub summary: &'a str,
    pub standing: Standing,
}

impl Advisories {
    /// In order of id. `name` is normalised.
    pub fn matching(&self, ecosystem: Ecosystem, name: &str, version: Option<&str>) -> Vec<Match<'_>> {
        let records = self.by_package.get(&ecosystem).and_then(|packages| packages.get(name));
        let matched = records.into_iter().flatten().filter_map(|record| {
            let standing = match version {
                _ if record.is_malicious && record.covers_all() => Standing::Malicious,
                None if record.is_malicious => Standing::OnceMalicious,
                None => return None,
                Some(version) => {
                    let fixed = record.covers(ecosystem, version)?;
                    if record.is_malicious { Standing::Malicious } else { Standing::Vulnerable { fixed } }
                }
            };
            Some(Match { id: &record.id, summary: &record.summary, standing })
        });
        let mut matches: Vec<Match> = matched.collect();
        matches.dedup_by_key(|found| found.id);
        matches
    }
}
