//! The columns of a plain table, matched whatever their case and spacing.

use crate::lift::import::cell::Cell;
use crate::model::labels;

labels! {
    pub enum Field {
        EvaluationId = "evaluation_id",
        Granularity = "granularity",
        Skill = "skill",
        SkillId = "skill_id",
        SkillDigest = "skill_digest",
        Component = "component",
        Agent = "agent",
        Model = "model",
        Dimension = "dimension",
        CaseId = "case_id",
        Attempt = "attempt",
        NCases = "n_cases",
        Baseline = "baseline",
        WithSkill = "with_skill",
        BaselineTokens = "baseline_tokens",
        WithSkillTokens = "with_skill_tokens",
        BaselineSeconds = "baseline_seconds",
        WithSkillSeconds = "with_skill_seconds",
        EvaluatedAt = "evaluated_at",
        Origin = "origin",
        Standing = "standing",
        Arm = "arm",
        Score = "score",
        Tokens = "tokens",
        Seconds = "seconds",
    }
}

/// Used only when the column is not there under its own name.
const OTHER_NAMES: [(&str, Field); 7] = [
    ("skill_name", Field::Skill),
    ("case", Field::CaseId),
    ("task_id", Field::CaseId),
    ("task", Field::CaseId),
    ("without_skill", Field::Baseline),
    ("baseline_score", Field::Baseline),
    ("with_skill_score", Field::WithSkill),
];
const WIDE: [Field; 3] = [Field::Skill, Field::Baseline, Field::WithSkill];
const LONG: [Field; 3] = [Field::Skill, Field::Arm, Field::Score];

/// One row's cells.
#[derive(Default)]
pub struct Record<'a>([Cell<'a>; Field::ALL.len()]);

impl<'a> Record<'a> {
    pub fn get(&self, field: Field) -> Cell<'a> {
        self.0[field as usize]
    }

    pub fn set(&mut self, field: Field, cell: Cell<'a>) {
        self.0[field as usize] = cell;
    }
}

impl<'a> FromIterator<(Option<Field>, Cell<'a>)> for Record<'a> {
    fn from_iter<I: IntoIterator<Item = (Option<Field>, Cell<'a>)>>(cells: I) -> Self {
        let mut record = Self::default();
        for (field, cell) in cells {
            if let Some(field) = field {
                record.0[field as usize] = cell;
            }
        }
        record
    }
}

/// The letters and digits of a name, in lower case, without a unit in brackets.
pub fn squeezed(name: &str) -> String {
    let name = name.split(['(', '[']).next().unwrap_or_default();
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The field of each column. Unknown columns have none.
#[derive(Clone)]
pub struct Header {
    pub fields: Vec<Option<Field>>,
}

impl Header {
    pub fn of<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> Self {
        let names: Vec<String> = names.into_iter().map(|name| squeezed(name.as_ref())).collect();
        let is_spelled = |name: &str, spelling: &str| name.chars().eq(spelling.chars().filter(|c| *c != '_'));
        let own = |name: &String| Field::ALL.iter().copied().find(|field| is_spelled(name, field.as_str()));
        let mut fields: Vec<Option<Field>> = names.iter().map(own).collect();
        for (other, field) in OTHER_NAMES {
            if let Some(at) = names.iter().position(|name| is_spelled(name, other))
                && !fields.contains(&Some(field))
            {
                fields[at] = Some(field);
            }
        }
        Self { fields }
    }

    pub fn has(&self, field: Field) -> bool {
        self.fields.contains(&Some(field))
    }

    /// A row for each arm, with `arm` and `score`.
    pub fn is_long(&self) -> bool {
        !WIDE.iter().all(|field| self.has(*field)) && (self.has(Field::Arm) || self.has(Field::Score))
    }

    pub fn required(&self) -> [Field; 3] {
        if self.is_long() { LONG } else { WIDE }
    }

    pub fn missing(&self) -> Vec<Field> {
        self.required().into_iter().filter(|field| !self.has(*field)).collect()
    }

    /// Why these are not the columns of a table of scores.
    pub fn fault(&self) -> Option<String> {
        if let Some(field) = self.missing().first() {
            return Some(format!(
                "no `{field}` column. A table needs skill, baseline and with_skill, or skill, arm and score"
            ));
        }
        let is_repeated =
            |field: &&Field| self.fields.iter().flatten().filter(|other| other == field).count() > 1;
        Field::ALL.iter().find(is_repeated).map(|field| format!("two columns are named `{field}`"))
    }

    /// Whether these are the columns of the store's own table, whose rows carry their identity.
    pub fn is_exported(&self) -> bool {
        self.has(Field::EvaluationId) && self.has(Field::Granularity)
    }
}
