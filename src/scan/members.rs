//! Which skills and plugins a package holds, and what it takes on from them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use foldhash::{HashMap, HashSet};

use crate::checks::inherit_from_nested;
use crate::model::{Digest, PackageKind, PackageRow, SkillRow};
use crate::skill::{DigestBuilder, EntryDigest};

/// Notes skills as they go by, and keeps little of each.
#[derive(Default)]
pub(super) struct Members {
    plugins: HashSet<String>,
    listed: HashSet<String>,
    skills: BTreeMap<String, SkillRow>,
}

fn id_and_above(id: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(id), |id| Some(id.rsplit_once('/')?.0))
}

fn standing(skill: &SkillRow) -> SkillRow {
    let SkillRow { verdict, complete, max_harm, .. } = *skill;
    SkillRow { digest: skill.digest.clone(), verdict, complete, max_harm, ..SkillRow::default() }
}

impl Members {
    /// `plugins` are the ids of all of them, whichever shard has each.
    pub fn new<'a>(
        plugins: impl Iterator<Item = String>,
        packages: impl Iterator<Item = &'a PackageRow>,
    ) -> Self {
        let marketplaces = packages.filter(|package| package.kind == PackageKind::Marketplace);
        let listed = marketplaces.flat_map(|package| package.members.clone()).collect();
        Self { plugins: plugins.collect(), listed, skills: BTreeMap::new() }
    }

    /// Also fills in its `package_id`.
    pub fn note(&mut self, skill: &mut SkillRow) {
        skill.package_id =
            id_and_above(&skill.skill_id).find(|id| self.plugins.contains(*id)).map(str::to_owned);
        if (skill.package_id.is_some() || self.listed.contains(&skill.skill_id)) && !skill.is_excluded() {
            self.skills.insert(
                skill.skill_id.clone(),
                SkillRow { package_id: skill.package_id.clone(), ..standing(skill) },
            );
        }
    }

    /// Doing this again with more members gives what doing it once with all would, so `merge` can.
    pub fn settle<'a>(self, packages: impl Iterator<Item = &'a mut PackageRow>) {
        let mut held: HashMap<String, Vec<(String, SkillRow)>> = HashMap::default();
        let mut known: HashMap<String, SkillRow> = HashMap::default();
        for (id, skill) in self.skills {
            skill
                .package_id
                .iter()
                .for_each(|plugin| held.entry(plugin.clone()).or_default().push((id.clone(), skill.clone())));
            known.insert(id, skill);
        }
        let mut packages: Vec<_> = packages.collect();
        packages.sort_by_key(|package| (package.kind, Reverse(package.package_id.len())));
        for package in packages {
            let (mut own, id) = (package.as_skill(), package.package_id.clone());
            if package.kind == PackageKind::Plugin {
                let members = held.remove(&id).unwrap_or_default();
                members.iter().for_each(|(_, member)| inherit_from_nested(&mut own, member));
                own.digest = whole_digest(package, &members);
                package.members = members.into_iter().map(|(id, _)| id).collect();
                package.members.sort();
                let holder = id_and_above(&id).skip(1).find(|id| self.plugins.contains(*id));
                holder.into_iter().for_each(|holder| {
                    held.entry(holder.into()).or_default().push((id.clone(), standing(&own)))
                });
                known.insert(id, standing(&own));
            } else {
                package
                    .members
                    .iter()
                    .filter_map(|id| known.get(id))
                    .for_each(|member| inherit_from_nested(&mut own, member));
            }
            (package.digest, package.verdict) = (own.digest, own.verdict);
            (package.complete, package.max_harm) = (own.complete, own.max_harm);
        }
    }
}

/// `docs/store.md` specifies it to the byte.
fn whole_digest(plugin: &PackageRow, members: &[(String, SkillRow)]) -> String {
    let paths = members.iter().map(|(id, member)| (&id[plugin.package_id.len()..], &member.digest));
    let mut builder = DigestBuilder::default();
    for (path, digest) in [(".", &plugin.own_digest)].into_iter().chain(paths) {
        builder.add(
            Path::new(path),
            Digest::parse(digest).map_or(EntryDigest::Unread, EntryDigest::NestedSkill),
        );
    }
    builder.finish().to_string()
}
