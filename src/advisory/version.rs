//! Each ecosystem's own order of versions.

use crate::model::Ecosystem;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Version {
    /// OSV's `introduced: "0"`, which is below every pre-release too.
    Lowest,
    Pep440(pep440_rs::Version),
    Semver(semver::Version),
}

impl Version {
    pub fn parse(ecosystem: Ecosystem, text: &str) -> Option<Self> {
        match ecosystem {
            // A local label, as in `2.1.0+cpu`, names a build of the same release.
            Ecosystem::PyPi => text.split('+').next()?.parse().ok().map(Self::Pep440),
            Ecosystem::Npm => {
                let bare = text.trim_start_matches(['v', '=']).split('+').next()?;
                let padded = ["", ".0", ".0.0"].into_iter().map(|zeros| format!("{bare}{zeros}"));
                padded.filter_map(|text| text.parse().ok()).next().map(Self::Semver)
            }
        }
    }
}

/// Whether `text` names one release. For npm, `4` and `4.17` are ranges.
pub fn is_version(ecosystem: Ecosystem, text: &str) -> bool {
    match ecosystem {
        Ecosystem::PyPi => text.parse::<pep440_rs::Version>().is_ok(),
        Ecosystem::Npm => text.parse::<semver::Version>().is_ok(),
    }
}
