//! What changed in packages. Each is compared as a skill is, and by its hooks and servers too.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::attribution::Attribution;
use super::change::describe;
use super::pairing::Pair;
use super::rug_pull;
use super::side::Version;
use crate::model::{
    Change, Ground, PackageKind, PackageReport, PackageRow, Result, Severity, SkillChange, Verdict,
};
use crate::store::Run;
use crate::text::shorten;

const MOST_LAUNCHES: usize = 20;

/// Adds the changes of the packages of `sources`. One that `is_stale` has not been removed.
pub(super) fn add_changes(
    all: &mut Vec<SkillChange>,
    [earlier, later]: [&Run; 2],
    sources: &BTreeSet<String>,
    is_stale: impl Fn(&str) -> bool,
    attribution: &Attribution,
) -> Result<()> {
    let read = |run: &Run| -> Result<BTreeMap<String, PackageReport>> {
        let reports = run.packages(|row| sources.contains(&row.source))?;
        Ok(reports.into_iter().map(|report| (report.package.package_id.clone(), report)).collect())
    };
    let (before, after) = (read(earlier)?, read(later)?);
    for id in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
        let (old, new) = (before.get(id), after.get(id));
        let Some(PackageReport { package, .. }) = new.or(old) else { continue };
        let change = match (old, new) {
            (None, _) => Change::Added,
            (_, None) if is_stale(&package.source) => continue,
            (_, None) => Change::Removed,
            (Some(old), _) if old.package.digest != package.digest => Change::Changed,
            _ => Change::Rejudged,
        };
        let [before, after] = [old, new].map(|side| side.map(|_| id.clone()));
        let pair = Pair { change, source: package.source.clone(), before, after, last_seen: None };
        let (was, is) = (old.map(version), new.map(version));
        let mut found = [describe(&pair, was.as_ref(), is.as_ref(), &earlier.id, attribution)];
        rug_pull::mark(&mut found);
        let [mut found] = found;
        found.row.package_kind = Some(package.kind);
        let is_news = found.row.new_finding_count + found.row.fixed_finding_count > 0;
        if change == Change::Rejudged && !is_news && found.row.verdict_before == found.row.verdict_after {
            continue;
        }
        let is_edited = !found.row.changed_files.is_empty();
        let launches =
            old.filter(|_| is_edited).map(|old| new_launches(&old.package, package)).unwrap_or_default();
        // A skill that is a plugin too has one row.
        let at = all.iter().position(|skill| skill.row.skill_id == *id).unwrap_or_else(|| {
            all.push(found);
            all.len() - 1
        });
        let row = &mut all[at].row;
        row.rug_pull |= !launches.is_empty();
        row.grounds.extend(launches.iter().map(|launch| Ground::Launch(without_release(launch)).to_string()));
        row.reasons.extend(
            launches
                .iter()
                .take(MOST_LAUNCHES)
                .map(|launch| format!("new or changed {}", shorten(launch, 200))),
        );
    }
    Ok(())
}

/// A marketplace that gains a bad entry has not betrayed those who installed another, so it is compared by
/// its own file alone.
fn version(report: &PackageReport) -> Version {
    let mut own = report.as_skill();
    if report.package.kind == PackageKind::Marketplace {
        let harmful =
            own.findings.iter().filter(|finding| finding.check_id.judges_harm() && !finding.suppressed);
        let skill = &mut own.skill;
        skill.max_harm = harmful.map(|finding| finding.severity).max();
        skill.complete = own.files.iter().all(|file| file.reason.is_none());
        skill.verdict = skill.verdict.map(|_| match skill.max_harm {
            Some(Severity::Critical) => Verdict::Dangerous,
            _ if !skill.complete => Verdict::Incomplete,
            Some(Severity::High) => Verdict::Caution,
            _ => Verdict::Safe,
        });
    }
    Version::from(&own)
}

/// A server that only moves to another release of its package is the same server.
pub fn without_release(launch: &str) -> String {
    static RELEASE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(\w)(?:@|==|:)v?\d+\.\d+\.\d+( |$)").expect("a fixed pattern"));
    RELEASE.replace_all(launch, "$1@$2").into_owned()
}

fn new_launches<'a>(before: &PackageRow, after: &'a PackageRow) -> Vec<&'a String> {
    let known: BTreeSet<String> = before.launches.iter().map(|launch| without_release(launch)).collect();
    after.launches.iter().filter(|launch| !known.contains(&without_release(launch))).collect()
}
