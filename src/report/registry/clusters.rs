//! The largest clusters of duplicates, the tampered copies and the campaigns.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::model::{
    CampaignRow, CanonicalReason, ClusterLevel, ClusterRow, DedupeRow, DuplicateKind, Result, row,
};
use crate::store::{Run, Store};

const MOST_CLUSTERS: usize = 10;
const MOST_MEMBERS: usize = 25;
const MOST_TAMPERED: usize = 100;

row! {
    pub struct Member {
        level: ClusterLevel,
        cluster_id: String,
        skill_id: String,
        canonical: bool,
        kind: Option<DuplicateKind>,
        similarity: Option<f64>,
        tampered: bool,
        canonical_reason: Option<CanonicalReason>,
        license_dropped: Option<bool>,
        evidence: Vec<String>,
    }
}

impl Member {
    pub fn likeness(&self) -> String {
        self.similarity.map(|value| format!("{value:.2}")).unwrap_or_default()
    }

    pub fn notes(&self) -> String {
        let dropped =
            self.license_dropped.filter(|is_dropped| *is_dropped).map(|_| "licence dropped".to_owned());
        self.evidence.iter().cloned().chain(dropped).collect::<Vec<_>>().join(", ")
    }

    pub fn role(&self) -> String {
        let role = match self.kind {
            _ if self.tampered => "tampered".into(),
            Some(kind) => format!("{kind} {}", self.likeness()),
            None => "the one to keep".into(),
        };
        [role.trim_end(), &self.notes()].join(" · ").trim_end_matches(" · ").into()
    }
}

pub fn members(store: &Store) -> Result<Vec<Member>> {
    store.dedupe_table::<ClusterRow, Member>()?.rows_where(|_| true)
}

pub struct Cluster {
    pub canonical: String,
    pub reason: Option<CanonicalReason>,
    pub size: u64,
    pub others: Vec<Member>,
}

pub struct Campaign {
    pub address: String,
    pub size: u64,
    pub members: Vec<CampaignRow>,
}

pub struct Level {
    pub title: &'static str,
    pub was_checked: bool,
    pub cluster_count: u64,
    /// Skills beyond each cluster's canonical one.
    pub spare: u64,
    pub largest: Vec<Cluster>,
}

pub struct Duplicates {
    pub were_sought: bool,
    /// Set when the clusters come from another run than the page's.
    pub other_run: Option<String>,
    pub levels: [Level; 3],
    pub tampered_count: u64,
    pub tampered: Vec<ClusterRow>,
    pub campaign_count: u64,
    pub campaigns: Vec<Campaign>,
}

impl Duplicates {
    pub fn of(store: &Store, run: &Run, members: &[Member]) -> Result<Self> {
        let dedupe = store.dedupe_table::<DedupeRow, DedupeRow>()?.rows_where(|_| true)?.pop();
        let has_overlaps = dedupe.as_ref().is_some_and(|row| row.overlap_threshold.is_some());
        let their_run = dedupe.map(|row| row.run_id);
        let (mut tampered, campaigns) = (store.tampered()?, store.campaigns()?);
        let campaigns: Vec<_> = campaigns.chunk_by(|a, b| a.address == b.address).collect();
        let mut groups = BTreeMap::<_, Vec<&Member>>::new();
        for member in members {
            groups.entry((member.level, &member.cluster_id)).or_default().push(member);
        }
        let (mut copies, mut families, mut overlaps) = (Vec::new(), Vec::new(), Vec::new());
        for ((level, _), mut others) in groups.into_iter().filter(|(_, members)| members.len() > 1) {
            others.sort_by_key(|member| (!member.canonical, !member.tampered, member.evidence.is_empty()));
            let size = others.len() as u64;
            let clusters = match level {
                ClusterLevel::Copy => &mut copies,
                ClusterLevel::Overlap => &mut overlaps,
                ClusterLevel::Family => &mut families,
            };
            let Member { skill_id: canonical, canonical_reason: reason, .. } = others.remove(0).clone();
            let others = others.into_iter().take(MOST_MEMBERS).cloned().collect();
            clusters.push(Cluster { canonical, reason, size, others });
        }
        let tampered_count = tampered.len() as u64;
        tampered.truncate(MOST_TAMPERED);
        Ok(Self {
            were_sought: their_run.is_some(),
            other_run: their_run.filter(|id| *id != run.id),
            levels: [
                level("Copies", copies),
                level("Families", families),
                Level { was_checked: has_overlaps, ..level("Overlaps", overlaps) },
            ],
            tampered_count,
            tampered,
            campaign_count: campaigns.len() as u64,
            campaigns: campaigns.into_iter().take(MOST_TAMPERED).map(campaign).collect(),
        })
    }
}

fn campaign(rows: &[CampaignRow]) -> Campaign {
    let members = rows.iter().take(MOST_TAMPERED).cloned().collect();
    Campaign { address: rows[0].address.clone(), size: rows.len() as u64, members }
}

fn level(title: &'static str, mut clusters: Vec<Cluster>) -> Level {
    let (cluster_count, spare) =
        (clusters.len() as u64, clusters.iter().map(|cluster| cluster.size - 1).sum());
    clusters.sort_by_key(|cluster| Reverse(cluster.size));
    clusters.truncate(MOST_CLUSTERS);
    Level { title, was_checked: true, cluster_count, spare, largest: clusters }
}
