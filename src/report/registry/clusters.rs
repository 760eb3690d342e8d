//! The largest clusters of duplicates, and the tampered copies.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::model::{ClusterLevel, ClusterRow, DedupeRow, Result, row};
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
        similarity: Option<f64>,
        tampered: bool,
        original: Option<String>,
        reasons: Vec<String>,
    }
}

impl Member {
    pub fn likeness(&self) -> String {
        self.similarity.map(|value| format!("{value:.2}")).unwrap_or_default()
    }
}

pub struct Cluster {
    pub canonical: String,
    pub size: u64,
    pub others: Vec<Member>,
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
    pub levels: [Level; 2],
    pub tampered_count: u64,
    pub tampered: Vec<Member>,
}

impl Duplicates {
    pub fn read(store: &Store, run: &Run) -> Result<Self> {
        let members = store.dedupe_table::<ClusterRow, Member>()?.rows_where(|_| true)?;
        let dedupe = store.dedupe_table::<DedupeRow, DedupeRow>()?.rows_where(|_| true)?.pop();
        let has_overlaps = dedupe.as_ref().is_some_and(|row| row.overlap_threshold.is_some());
        let their_run = dedupe.map(|row| row.run_id);
        let mut tampered: Vec<Member> = members.iter().filter(|member| member.tampered).cloned().collect();
        tampered.sort_by(|a, b| a.skill_id.cmp(&b.skill_id));
        tampered.dedup_by(|a, b| a.skill_id == b.skill_id);
        let mut groups = BTreeMap::<_, Vec<Member>>::new();
        for member in members {
            groups.entry((member.level, member.cluster_id.clone())).or_default().push(member);
        }
        let (mut copies, mut overlaps) = (Vec::new(), Vec::new());
        for ((level, _), mut others) in groups.into_iter().filter(|(_, members)| members.len() > 1) {
            others.sort_by_key(|member| (!member.canonical, !member.tampered));
            let size = others.len() as u64;
            let canonical = others.remove(0).skill_id;
            others.truncate(MOST_MEMBERS);
            let clusters = if level == ClusterLevel::Copy { &mut copies } else { &mut overlaps };
            clusters.push(Cluster { canonical, size, others });
        }
        let tampered_count = tampered.len() as u64;
        tampered.truncate(MOST_TAMPERED);
        Ok(Self {
            were_sought: their_run.is_some(),
            other_run: their_run.filter(|id| *id != run.id),
            levels: [
                level("Copies", copies),
                Level { was_checked: has_overlaps, ..level("Overlaps", overlaps) },
            ],
            tampered_count,
            tampered,
        })
    }
}

fn level(title: &'static str, mut clusters: Vec<Cluster>) -> Level {
    let (cluster_count, spare) =
        (clusters.len() as u64, clusters.iter().map(|cluster| cluster.size - 1).sum());
    clusters.sort_by_key(|cluster| Reverse(cluster.size));
    clusters.truncate(MOST_CLUSTERS);
    Level { title, was_checked: true, cluster_count, spare, largest: clusters }
}
