//! Reads and judges packages. They are few, so none is carried over from an earlier run.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use rayon::prelude::*;

use super::Source;
use super::entry::{FAULT, unread_file};
use super::family::{Reader, read_again, skill_id};
use crate::baseline::{Originals, Recorded};
use crate::checks::{CheckedFile, FileKind, SkillFiles, Unfetched};
use crate::model::{
    FileStatus, FindingRow, Observer, PackageKind, PackageReport, PackageRow, Result, SkillRow,
};
use crate::package::{FoundPackage, Home, Listed, MIRRORED_REMOTES};
use crate::skill::{DigestBuilder, portable_path};
use crate::text::{decode, redact_name};

const MOST_ENTRIES_NAMED: usize = 5;

impl Reader<'_> {
    /// Those that `is_wanted` accepts by id, in order of id. Each has its own verdict, without its members'.
    pub fn check_packages(
        &self,
        all: &[(&Source, &FoundPackage)],
        is_wanted: impl Fn(&str) -> bool + Sync,
        observer: &dyn Observer,
    ) -> Result<Vec<PackageReport>> {
        let places: Vec<_> =
            all.iter().map(|(source, found)| self.settings.whereabouts(source, &found.path)).collect();
        let bound = self.settings.baseline.bind_packages(&places, observer);
        let wanted =
            all.par_iter().with_max_len(1).enumerate().filter(|(index, _)| is_wanted(&places[*index].id));
        let check = |(index, (source, found)): (usize, &(&Source, &FoundPackage))| {
            self.check_package(source, found, bound.get(&index).map_or(&[], Vec::as_slice))
        };
        let mut reports = wanted.map(check).collect::<Result<Vec<_>>>()?;
        reports.sort_by(|a, b| Path::new(&a.package.package_id).cmp(Path::new(&b.package.package_id)));
        reports.iter().for_each(|report| warn_of_unfetched(&report.package, observer));
        Ok(reports)
    }

    fn check_package(
        &self,
        source: &Source,
        found: &FoundPackage,
        accepted: &[&Recorded],
    ) -> Result<PackageReport> {
        let (id, contents) = (skill_id(&source.name, &found.path), &found.contents);
        let (files, digests) = self.check_entries(&id, contents, &|file| found.use_of(file))?;
        let mut digest = DigestBuilder::default();
        for (entry, entry_digest) in contents.entries.iter().zip(digests) {
            entry_digest.into_iter().for_each(|entry_digest| digest.add(&entry.relative, entry_digest));
        }
        let (mut members, mut unfetched) = (Vec::new(), Vec::new());
        for entry in found.listed.iter().filter(|_| files[0].row.status != FileStatus::Excluded) {
            match place_of(source, entry) {
                Ok(path) => members.push(skill_id(&source.name, &path)),
                Err(why) => unfetched.push(Unfetched { name: entry.name.clone(), line: entry.line, why }),
            }
        }
        members.sort();
        members.dedup();
        let (digest, mut stamped) = (digest.finish().to_string(), SkillRow::default());
        source.stamp(&mut stamped, &found.path, Default::default());
        let row = PackageRow {
            package_id: id.clone(),
            source: source.name.clone(),
            path: stamped.path,
            kind: found.kind,
            name: None,
            description: None,
            version: None,
            digest: digest.clone(),
            own_digest: digest,
            folder: redact_name(&contents.path).into_owned(),
            file_count: files.len() as i64,
            bytes: files.iter().filter_map(|file| file.row.bytes).sum(),
            verdict: None,
            complete: false,
            max_harm: None,
            max_severity: None,
            capabilities: Vec::new(),
            hosts: Vec::new(),
            sends_to: Vec::new(),
            launches: Vec::new(),
            members,
            entries: (found.kind == PackageKind::Marketplace).then_some(found.listed.len() as i64),
            not_fetched: Vec::new(),
            excluded: false,
            origin: stamped.origin,
            revision: stamped.revision,
            stale: stamped.stale,
        };
        let own_name = super::folder_name(&source.root);
        let folder =
            if found.path == "." { &own_name } else { found.path.rsplit('/').next().unwrap_or_default() };
        let text_of =
            |index: usize| read_again(contents, &contents.entries[index], |bytes| decode(bytes).into_owned());
        let accept = |findings: &mut [FindingRow]| {
            accepted
                .iter()
                .for_each(|recorded| recorded.accept(findings, &Originals { folder, bytes_of: &|_| None }));
        };
        let judge = |files: Vec<CheckedFile>| {
            let files = SkillFiles::of_package(folder, files, &text_of, self.settings.supply());
            self.checker.judge_package(row.clone(), files, &unfetched, &accept)
        };
        Ok(catch_unwind(AssertUnwindSafe(|| judge(files))).unwrap_or_else(|_| {
            let unread = |entry| unread_file(&id, entry, FileKind::SKILL_MD, FileStatus::Unreadable, FAULT);
            judge(contents.entries.iter().map(unread).collect())
        }))
    }
}

/// The path of a marketplace's entry in its source, or why it has none.
fn place_of(source: &Source, entry: &Listed) -> Result<String, String> {
    match &entry.home {
        Home::Local(path) => Ok(portable_path(path)),
        Home::Elsewhere(why) => Err(why.clone()),
        Home::Git(remote) => {
            let path = format!("{MIRRORED_REMOTES}/{}", entry.name);
            let held = source.provenance.folders.get(&path).and_then(|origin| origin.listed_as.as_ref());
            let why = if source.is_mirror() {
                "`catalog sync` could not fetch it"
            } else {
                "only `catalog sync` fetches it"
            };
            if held == Some(&remote.identity()) {
                Ok(path)
            } else {
                Err(format!("it is hosted elsewhere, and {why}"))
            }
        }
    }
}

fn warn_of_unfetched(package: &PackageRow, observer: &dyn Observer) {
    let (names, all) = (&package.not_fetched, package.entries.unwrap_or_default());
    if !names.is_empty() {
        let first = names[..names.len().min(MOST_ENTRIES_NAMED)].join(", ");
        let more = if names.len() > MOST_ENTRIES_NAMED { " and more" } else { "" };
        observer.warn(&format!(
            "{}: {} of its {all} entries were not fetched: {first}{more}",
            package.package_id,
            names.len()
        ));
    }
}
