//! Relative links in Markdown, and whether the skill holds what they name.

use foldhash::HashSet;
use percent_encoding::percent_decode_str;

use crate::checks::file_report::{Draft, RelativeLink};
use crate::checks::pass::Pass;
use crate::checks::skill_files::{Findings, SkillFiles};
use crate::rules::{RuleSet, Signal};
use crate::text::Redacted;

const MOST_LINKS: usize = 2000;
const MOST_FINDINGS_IN_A_FILE: usize = 10;

pub(super) fn collect(pass: &mut Pass) {
    let document = pass.document;
    let mut seen = HashSet::default();
    for found in pass.matches.of(Signal::RelativeLink) {
        let rest = &document.text[found.span.clone()];
        let typed = rest[2..].trim_end_matches(')').trim_start();
        let target = match typed.strip_prefix('<') {
            Some(bracketed) => bracketed.split('>').next(),
            None => typed.split_whitespace().next(),
        };
        let Some(target) = target.and_then(|target| target.split(['#', '?']).next()) else { continue };
        // A bare word, as in `[text](url)`, and anything with a template's marks, stand for a link.
        let is_path =
            target.contains(['.', '/']) && !target.contains([':', '{', '$', '<', '*', '(', '@', '…']);
        if is_path
            && !target.starts_with(['/', '~'])
            && !target.contains("...")
            && seen.len() < MOST_LINKS
            && !seen.contains(target)
            && !document.is_code(found.span.start)
        {
            seen.insert(target);
            let line_and_column = document.locator.line_and_column(found.span.start + 2);
            pass.report.links.push(RelativeLink { target: target.into(), line_and_column });
        }
    }
}

pub fn check_links(rules: &RuleSet, skill: &SkillFiles, findings: &mut Findings) {
    let mut paths: Option<Vec<&str>> = None;
    for (index, file, report) in skill.reports().filter(|(_, _, report)| !report.links.is_empty()) {
        let paths = paths.get_or_insert_with(|| {
            let own = skill.files.iter().map(|file| file.row.file.as_str());
            let mut paths: Vec<&str> = own.chain(skill.nested_files.iter().map(String::as_str)).collect();
            paths.sort_unstable();
            paths
        });
        let exists = |path: &str| {
            let folder = format!("{path}/");
            let has_below = || {
                paths
                    .get(paths.partition_point(|known| *known < folder.as_str()))
                    .is_some_and(|next| next.starts_with(&folder))
            };
            let is_through_link = || {
                skill
                    .files
                    .iter()
                    .any(|file| file.is_link() && folder.starts_with(&format!("{}/", file.row.file)))
            };
            path.is_empty()
                || paths.binary_search(&path).is_ok()
                || has_below()
                || (skill.has_links && is_through_link())
        };
        let folder = file.row.file.rsplit_once('/').map_or("", |(folder, _)| folder);
        let is_broken = |link: &&RelativeLink| {
            let target = percent_decode_str(&link.target).decode_utf8_lossy().replace('\\', "/");
            // Agents also resolve a reference's links from the skill's folder. A link that leaves
            // the skill points into its repository, which we cannot see.
            resolve(folder, &target).is_some_and(|path| !exists(&path))
                && !resolve("", &target).is_some_and(|path| exists(&path))
        };
        for link in report.links.iter().filter(is_broken).take(MOST_FINDINGS_IN_A_FILE) {
            let mut draft = Draft::new(rules, crate::model::BROKEN_LINK_RULE)
                .saying(format!("The skill has no `{}`", link.target));
            draft.line_and_column = Some(link.line_and_column);
            draft.excerpt = Some((Redacted::shortened(&link.target, 240), 1));
            findings.push((Some(index), draft));
        }
    }
}

/// `None` if the path climbs out of the skill.
fn resolve(folder: &str, target: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(target.split('/')) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}
