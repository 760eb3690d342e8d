//! The checks of a scan for commands that keep no store.

use rayon::prelude::*;

use super::family::{Accepted, FindRepetitions, Reader};
use super::members::Members;
use super::plan::{discover, families_of};
use super::{ScanSettings, Scanner, Source};
use crate::baseline::Whereabouts;
use crate::checks::Checker;
use crate::model::{Observer, PackageKind, PackageReport, Result, SkillReport};
use crate::origin::Checkouts;
use crate::package::Loaded;
use crate::skill::{FoundSkill, with_referred_git_files};

/// What one source holds.
pub struct Checked {
    pub skills: Vec<SkillReport>,
    pub packages: Vec<PackageReport>,
    /// How many of its folders could not be listed.
    pub unlisted: usize,
}

pub fn reports_of(
    Scanner { checker, settings }: &Scanner,
    sources: &[&Source],
    find_repetitions: Option<FindRepetitions>,
    observer: &dyn Observer,
) -> Result<Vec<Checked>> {
    let locate = |source: &Source, path: &str| settings.whereabouts(source, path);
    reports_with(checker, settings, sources, &locate, find_repetitions, Some(&Checkouts::default()), observer)
}

/// Given a skill's source and its path in it.
type Locate<'a> = &'a dyn Fn(&Source, &str) -> Whereabouts;

pub(super) fn reports_with(
    checker: &Checker,
    settings: &ScanSettings,
    sources: &[&Source],
    locate: Locate,
    find_repetitions: Option<FindRepetitions>,
    checkouts: Option<&Checkouts>,
    observer: &dyn Observer,
) -> Result<Vec<Checked>> {
    let discover = |source: &&Source| discover(source, settings.store_in_use.as_deref(), observer);
    let mut found = sources.iter().map(discover).collect::<Result<Vec<_>>>()?;
    found.iter_mut().for_each(|loaded| settings.keep_tracked(loaded));
    let accepted = accepted(settings, sources, &found, locate, observer);
    let reader = Reader { checker, settings, store: None, find_repetitions, checkouts, accepted };
    let check = |(source, Loaded { discovery, packages }): (&&Source, &Loaded)| {
        let families: Vec<_> = families_of(discovery).map(|family| (*source, family)).collect();
        let (mut skills, found) =
            (check_all(&reader, &families)?, packages.iter().map(|found| (*source, found)));
        let mut packages = reader.check_packages(&found.collect::<Vec<_>>(), |_| true, observer)?;
        let rows = || packages.iter().map(|report| &report.package);
        let plugins = rows().filter(|row| row.kind == PackageKind::Plugin).map(|row| row.package_id.clone());
        let mut members = Members::new(plugins, rows());
        skills.iter_mut().for_each(|report| members.note(&mut report.skill));
        members.settle(packages.iter_mut().map(|report| &mut report.package));
        Ok(Checked { skills, packages, unlisted: discovery.unlisted.len() })
    };
    sources.iter().zip(&found).map(check).collect()
}

/// Settled over every skill of every source, so that no namesake takes another's entries.
fn accepted<'a>(
    settings: &'a ScanSettings,
    sources: &[&'a Source],
    found: &'a [Loaded],
    locate: Locate,
    observer: &dyn Observer,
) -> Accepted<'a> {
    if settings.baseline.is_empty() {
        return Accepted::default();
    }
    let in_source = |(source, loaded): (&&'a Source, &'a Loaded)| {
        std::iter::repeat(*source).zip(&loaded.discovery.skills)
    };
    let skills: Vec<_> = sources.iter().zip(found).flat_map(in_source).collect();
    let places: Vec<_> = skills.iter().map(|(source, skill)| locate(source, &skill.path)).collect();
    let key = |index: usize| (skills[index].0.name.as_str(), skills[index].1.dir.as_path());
    settings
        .baseline
        .bind(&places, observer)
        .into_iter()
        .map(|(index, recorded)| (key(index), recorded))
        .collect()
}

fn check_all(reader: &Reader, families: &[(&Source, &[FoundSkill])]) -> Result<Vec<SkillReport>> {
    let reports = families
        .par_iter()
        .with_max_len(4)
        .map(|(source, family)| reader.check_family(source, &with_referred_git_files(family)));
    Ok(reports.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}
