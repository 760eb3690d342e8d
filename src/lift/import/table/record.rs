//! One row of a table as a `scores` row.

use super::header::{Field, Header, Record, squeezed};
use crate::lift::OVERALL;
use crate::lift::import::cell::{Cell, Written, agent_name, trimmed};
use crate::lift::import::dates::{Orders, Readings};
use crate::model::{Granularity, ScoreRow, Standing};

const BASELINE_ARMS: [&str; 10] =
    ["baseline", "base", "without", "withoutskill", "noskill", "control", "off", "false", "no", "0"];
const SKILL_ARMS: [&str; 10] =
    ["withskill", "with", "skill", "treatment", "candidate", "evolved", "on", "true", "yes", "1"];
/// Other sources spell these in more than one way. Any other agent's name is kept as typed.
const KNOWN_AGENTS: [&str; 3] = ["claude-code", "codex", "hermes"];
const LABELS: [Field; 10] = [
    Field::Skill,
    Field::EvaluationId,
    Field::SkillId,
    Field::SkillDigest,
    Field::Component,
    Field::Agent,
    Field::Model,
    Field::Dimension,
    Field::CaseId,
    Field::Origin,
];
const SUMMARY_ROWS: [&str; 5] = ["total", "totals", "grand total", "average", "mean"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arm {
    Baseline,
    WithSkill,
}

#[derive(Default)]
pub struct Parsed {
    pub row: ScoreRow,
    /// In the long form, the one arm that the row holds.
    pub arm: Option<Arm>,
    /// Each arm's score, if it was a number whose scale the cell does not show.
    pub bare: [Option<f64>; 2],
    pub has_unread_date: bool,
    pub dates: Readings,
    /// The text that each column had in the row before. Most labels repeat, and are then not read again.
    last_texts: [Option<String>; Field::ALL.len()],
}

impl Parsed {
    /// Whether the cell differs from the one above it.
    fn is_new(&mut self, field: Field, cell: Cell) -> bool {
        match (&mut self.last_texts[field as usize], cell) {
            (Some(last), Cell::Text(text)) if last == text => return false,
            (Some(last), Cell::Text(text)) => text.clone_into(last),
            (last, Cell::Text(text)) => *last = Some(text.into()),
            (last, _) => *last = None,
        }
        true
    }
}

pub struct RecordReader {
    is_long: bool,
    is_exported: bool,
    scale: f64,
    decimal_mark: Option<char>,
    pub date_orders: Orders,
}

/// Whether this is a spreadsheet's closing row of totals.
pub fn is_summary(record: &Record) -> bool {
    let is_named_so = |field| match record.get(field) {
        Cell::Text(text) => {
            SUMMARY_ROWS.iter().any(|word| word.eq_ignore_ascii_case(text.trim().trim_end_matches(':')))
        }
        _ => false,
    };
    let labels =
        [Field::Skill, Field::CaseId, Field::Agent, Field::Component, Field::EvaluationId, Field::Dimension];
    let mut filled = labels.into_iter().filter(|field| !record.get(*field).is_missing());
    filled.next().is_some_and(|only| filled.next().is_none() && is_named_so(only))
}

impl RecordReader {
    pub fn new(header: &Header, scale: f64, decimal_mark: Option<char>) -> Self {
        Self {
            is_long: header.is_long(),
            is_exported: header.is_exported(),
            scale,
            decimal_mark,
            date_orders: Orders::default(),
        }
    }

    /// Reads over the row before, which `parsed` holds.
    pub fn read(&self, record: &Record, parsed: &mut Parsed) -> Result<(), String> {
        let read = self.read_labels(record, parsed).and_then(|()| self.read_figures(record, parsed));
        read.inspect_err(|_| *parsed = Parsed::default())
    }

    fn read_labels(&self, record: &Record, parsed: &mut Parsed) -> Result<(), String> {
        for field in LABELS {
            let cell = record.get(field);
            if !parsed.is_new(field, cell) {
                continue;
            }
            let is_absent = field != Field::Skill && cell.is_missing();
            let label = if is_absent { None } else { in_column(field, cell.label())? };
            let row = &mut parsed.row;
            match field {
                Field::Skill => row.skill = label.ok_or("`skill` is empty")?,
                Field::EvaluationId => row.evaluation_id = label.unwrap_or_default(),
                Field::SkillId => row.skill_id = label,
                Field::SkillDigest => row.skill_digest = label,
                Field::Component => row.component = label,
                Field::Agent => row.agent = label.map(known_spelling),
                Field::Model => row.model = label,
                Field::Dimension => row.dimension = label.map_or_else(|| OVERALL.into(), lower_case),
                Field::CaseId => row.case_id = label,
                _ => row.origin = label,
            }
        }
        let date = record.get(Field::EvaluatedAt);
        if parsed.is_new(Field::EvaluatedAt, date) {
            parsed.dates = date.dates();
            parsed.row.evaluated_at = parsed.dates.time(self.date_orders);
            parsed.has_unread_date = parsed.row.evaluated_at.is_none() && !date.is_missing();
        }
        Ok(())
    }

    fn read_figures(&self, record: &Record, parsed: &mut Parsed) -> Result<(), String> {
        let word = |field| match record.get(field) {
            Cell::Text(text) if !Cell::Text(text).is_missing() => Some(trimmed(text)),
            _ => None,
        };
        let arm = self.is_long.then(|| read_arm(record.get(Field::Arm))).transpose()?;
        // In the long form a row's one score, token count and time belong to its arm.
        let fields_of = |wide: [Field; 2], long| match arm {
            None => wide.map(Some),
            Some(Arm::Baseline) => [Some(long), None],
            Some(Arm::WithSkill) => [None, Some(long)],
        };
        let [before, after] =
            fields_of([Field::Baseline, Field::WithSkill], Field::Score).map(|it| self.score(record, it));
        let ((baseline, bare_before), (with_skill, bare_after)) = (before?, after?);
        let [baseline_tokens, with_skill_tokens] =
            fields_of([Field::BaselineTokens, Field::WithSkillTokens], Field::Tokens)
                .map(|it| self.count(record, it));
        let [baseline_seconds, with_skill_seconds] =
            fields_of([Field::BaselineSeconds, Field::WithSkillSeconds], Field::Seconds)
                .map(|field| self.amount(record, field, false));

        let row = &mut parsed.row;
        row.n_cases = self.count(record, Some(Field::NCases))?;
        row.granularity = match word(Field::Granularity) {
            Some(given) => {
                in_column(Field::Granularity, given.parse().map_err(|_| "give trial or aggregate".into()))?
            }
            None if row.case_id.is_none() && row.n_cases.is_some_and(|cases| cases > 1) => {
                Granularity::Aggregate
            }
            None => Granularity::Trial,
        };
        row.attempt = self.count(record, Some(Field::Attempt))?;
        (row.baseline, row.with_skill) = (baseline, with_skill);
        (row.baseline_tokens, row.with_skill_tokens) = (baseline_tokens?, with_skill_tokens?);
        (row.baseline_seconds, row.with_skill_seconds) = (baseline_seconds?, with_skill_seconds?);
        row.standing = if self.is_exported {
            word(Field::Standing).and_then(|word| word.parse().ok())
        } else {
            Some(Standing::Counted)
        };
        (parsed.arm, parsed.bare) = (arm, [bare_before, bare_after]);
        Ok(())
    }

    /// The points, and the number as written if it was bare.
    fn score(&self, record: &Record, field: Option<Field>) -> Result<(Option<f64>, Option<f64>), String> {
        let Some(field) = field else { return Ok((None, None)) };
        let Some(written) = in_column(field, record.get(field).score())? else { return Ok((None, None)) };
        let bare = if let Written::Bare(number) = written { Some(number) } else { None };
        Ok((Some(in_column(field, written.points(self.scale))?), bare))
    }

    fn count(&self, record: &Record, field: Option<Field>) -> Result<Option<i64>, String> {
        if let Some(Cell::Whole(count)) = field.map(|field| record.get(field))
            && let Ok(count @ 0..) = i64::try_from(count)
        {
            return Ok(Some(count));
        }
        Ok(self.amount(record, field, true)?.map(|amount| amount.round() as i64))
    }

    /// Where the file shows no decimal mark, `1.250` is a thousand and more only in a count.
    fn amount(&self, record: &Record, field: Option<Field>, is_count: bool) -> Result<Option<f64>, String> {
        let Some(field) = field else { return Ok(None) };
        let cell = record.get(field);
        let amount = cell.number(|mark| self.decimal_mark.map_or(is_count, |decimal| decimal != mark));
        let is_negative = amount.as_ref().is_ok_and(|amount| amount.is_some_and(|amount| amount < 0.0));
        in_column(field, if is_negative { Err(cell.is_not("zero or more")) } else { amount })
    }
}

fn in_column<T>(field: Field, read: Result<T, String>) -> Result<T, String> {
    read.map_err(|cause| format!("`{field}`: {cause}"))
}

fn lower_case(name: String) -> String {
    if name.bytes().all(|byte| byte.is_ascii_lowercase()) { name } else { name.to_lowercase() }
}

fn known_spelling(agent: String) -> String {
    if !agent.contains(|c: char| c.is_uppercase() || c == ' ') {
        return agent;
    }
    Some(agent_name(&agent)).filter(|name| KNOWN_AGENTS.contains(&name.as_str())).unwrap_or(agent)
}

fn read_arm(cell: Cell) -> Result<Arm, String> {
    match squeezed(&cell.label().ok().flatten().unwrap_or_default()).as_str() {
        name if BASELINE_ARMS.contains(&name) => Ok(Arm::Baseline),
        name if SKILL_ARMS.contains(&name) => Ok(Arm::WithSkill),
        _ => in_column(Field::Arm, Err(cell.is_not("baseline or with_skill"))),
    }
}
