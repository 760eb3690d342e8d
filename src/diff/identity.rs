//! The little of each skill that pairing needs. Reads only narrow columns.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use crate::model::{Result, SkillRow, Verdict, row};
use crate::store::Run;

row! {
    struct Columns {
        skill_id: String,
        source: String,
        name: Option<String>,
        description: Option<String>,
        origin: Option<String>,
        digest: String,
        verdict: Option<Verdict>,
        capabilities: Vec<String>,
        hosts: Vec<String>,
        sends_to: Vec<String>,
    }
}

pub type Likeness = [u8; 32];

#[derive(serde::Serialize, serde::Deserialize)]
pub struct Identity {
    pub skill_id: String,
    pub source: String,
    pub name: Option<String>,
    pub digest: String,
    /// Equal for skills from one place that present themselves alike: folder, name and description.
    pub likeness: Likeness,
    /// Changes with the verdict, the capabilities or the hosts.
    #[serde(skip)]
    pub judgement: u64,
}

fn folder_of(skill_id: &str) -> &str {
    skill_id.rsplit('/').next().unwrap_or_default()
}

impl Identity {
    pub fn folder(&self) -> &str {
        folder_of(&self.skill_id)
    }

    pub fn all_of(run: &Run) -> Result<Vec<Self>> {
        let mut skills = Vec::new();
        for batch in run.reader::<SkillRow, Columns>()? {
            skills.extend(batch?.into_iter().map(Self::of));
        }
        Ok(skills)
    }

    fn of(row: Columns) -> Self {
        let texts =
            [&row.origin, &row.name, &row.description].map(|text| text.as_deref().unwrap_or_default());
        let face = [&[row.source.as_str(), folder_of(&row.skill_id)][..], &texts].concat().join("\0");
        let judged = (row.verdict.map(Verdict::as_str), &row.capabilities, &row.hosts, &row.sends_to);
        Self {
            likeness: blake3::hash(face.as_bytes()).into(),
            judgement: FixedState::default().hash_one(judged),
            skill_id: row.skill_id,
            source: row.source,
            name: row.name,
            digest: row.digest,
        }
    }
}
