//! The rows that one evaluation gave for one version of one skill, each reduced to a few hashes.

use arrow_array::RecordBatch;
use foldhash::HashMap;

use crate::lift::columns::{NULL_CODE, Scores, TextColumn, numbers};
use crate::lift::import::IdKind;
use crate::model::{Result, Standing};

const COLUMNS: [&str; 14] = [
    "evaluation_id",
    "skill",
    "skill_id",
    "skill_digest",
    "origin",
    "standing",
    "agent",
    "model",
    "dimension",
    "attempt",
    "evaluated_at",
    "case_id",
    "baseline",
    "with_skill",
];

/// One row. A label that is null has the code 0.
#[derive(Clone, Copy)]
pub struct Mark {
    /// Its place among the stored rows, and then the imported ones.
    pub row: u32,
    pub origin: u32,
    /// Agent, model, dimension and attempt.
    pub setup: [u32; 4],
    pub time: u32,
    pub case: u64,
    /// The scores of both arms.
    pub figures: u64,
}

/// SplitMix64's finaliser.
pub fn scramble(code: u64) -> u64 {
    let code = (code ^ (code >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let code = (code ^ (code >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    code ^ (code >> 31)
}

impl Mark {
    /// What was tried.
    pub fn trial(&self) -> u64 {
        self.setup.iter().fold(self.case, |code, label| scramble(code ^ u64::from(*label)).wrapping_add(1))
    }

    /// What was tried, how it went, and perhaps when.
    pub fn observation(&self, with_time: bool) -> u64 {
        scramble(self.trial() ^ if with_time { self.time.into() } else { 0 }) ^ self.figures
    }
}

pub struct Sheet {
    pub evaluation_id: String,
    pub kind: IdKind,
    pub skill: String,
    pub skill_id: Option<String>,
    pub digest: Option<String>,
    /// That of its first row.
    pub origin: String,
    pub is_superseded: bool,
    pub has_dates: bool,
    /// Whether its rows came with a standing.
    pub is_settled: bool,
    /// In the order of the file. Never empty.
    pub marks: Vec<Mark>,
}

impl Sheet {
    pub fn name(&self) -> (&str, &str) {
        (&self.evaluation_id, &self.skill)
    }

    /// The folder above an `iteration-N`, as far as `origin` shows it, and that N.
    pub fn iteration(&self) -> Option<(&str, u32)> {
        let (workspace, name) = self.origin.rsplit_once('/').unwrap_or(("", &self.origin));
        Some((workspace, name.strip_prefix("iteration-")?.parse().ok()?))
    }

    pub fn may_be_version_of(&self, other: &Self) -> bool {
        agree(&self.digest, &other.digest)
    }

    /// Two sources may each have a skill of one name.
    pub fn may_be_skill_of(&self, other: &Self) -> bool {
        agree(&self.skill_id, &other.skill_id)
    }
}

fn agree(a: &Option<String>, b: &Option<String>) -> bool {
    a.is_none() || b.is_none() || a == b
}

/// The sheets in the order of their first rows. Each row's standing is added to `standings`.
pub fn read_sheets(scores: &dyn Scores, standings: &mut Vec<Option<Standing>>) -> Result<Vec<Sheet>> {
    let (mut sheets, mut numbers) = (Vec::new(), HashMap::default());
    for part in 0..scores.part_sizes().len() {
        scores
            .read_part(part, &COLUMNS, &mut |batch| add_batch(batch, &mut sheets, &mut numbers, standings))?;
    }
    Ok(sheets)
}

fn add_batch(
    batch: &RecordBatch,
    sheets: &mut Vec<Sheet>,
    sheet_numbers: &mut HashMap<(u64, bool), usize>,
    standings: &mut Vec<Option<Standing>>,
) -> Result<()> {
    let text = |name| TextColumn::of(batch, name);
    let codes = |names: &[&'static str]| -> Result<Vec<u64>> {
        let mut codes = vec![NULL_CODE; batch.num_rows()];
        for (salt, name) in (0..).zip(names) {
            text(*name)?.mix_into(&mut codes, salt);
        }
        Ok(codes)
    };
    let sheet_codes = codes(&["evaluation_id", "skill", "skill_digest"])?;
    let (agents, models, dimensions) = (codes(&["agent"])?, codes(&["model"])?, codes(&["dimension"])?);
    let (cases, origins) = (codes(&["case_id"])?, codes(&["origin"])?);
    let (attempts, times) = (numbers(batch, "attempt")?, numbers(batch, "evaluated_at")?);
    let (baselines, with_skills) = (numbers(batch, "baseline")?, numbers(batch, "with_skill")?);
    let (id, skill, skill_id) = (text("evaluation_id")?, text("skill")?, text("skill_id")?);
    let (digest, origin, standing) = (text("skill_digest")?, text("origin")?, text("standing")?);
    let code_of = |number: f64, unit: f64| match number {
        _ if number.is_nan() => NULL_CODE,
        _ => scramble((number / unit).round() as i64 as u64) | 1,
    };
    for row in 0..batch.num_rows() {
        let stands = standing.text(row).and_then(|word| word.parse().ok()).unwrap_or(Standing::Counted);
        let is_superseded = stands == Standing::Superseded;
        let number = *sheet_numbers.entry((sheet_codes[row], is_superseded)).or_insert_with(|| {
            sheets.push(Sheet {
                evaluation_id: id.owned(row).unwrap_or_default(),
                kind: IdKind::of(id.text(row).unwrap_or_default()),
                skill: skill.owned(row).unwrap_or_default(),
                skill_id: skill_id.owned(row),
                digest: digest.owned(row),
                origin: origin.owned(row).unwrap_or_default(),
                is_superseded,
                has_dates: false,
                is_settled: standing.text(row).is_some(),
                marks: Vec::new(),
            });
            sheets.len() - 1
        });
        let setup = [agents[row], models[row], dimensions[row], code_of(attempts[row], 1.0)];
        sheets[number].has_dates |= !times[row].is_nan();
        sheets[number].marks.push(Mark {
            row: standings.len() as u32,
            origin: origins[row] as u32,
            setup: setup.map(|code| code as u32),
            time: code_of(times[row], 1e6) as u32,
            case: cases[row],
            figures: scramble(code_of(baselines[row], 1e-6)).wrapping_add(code_of(with_skills[row], 1e-6)),
        });
        standings.push(Some(stands));
    }
    Ok(())
}
