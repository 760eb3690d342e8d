//! A skill's `BENCHMARK.md`: a table with a row for each dimension and a column for each agent.

use std::path::Path;
use std::sync::LazyLock;

use foldhash::HashMap;
use regex::Regex;

use super::cell::{Cell, Written, agent_name};
use super::find::{Found, folder_name};
use super::reports::{Evaluation, implied_baseline, of_means};
use super::table::Faults;
use super::text_file::read_text;
use crate::lift::OVERALL;
use crate::model::{AtPath, Result, ScoreRow};

/// `95% (+48%)`, `65% → 97% (+33 points)`, or a score alone. Words may follow, without a score
/// of their own, as they do to say why there is no lift.
static FIGURES: LazyLock<Regex> = LazyLock::new(|| {
    let number = r"[0-9]+(?:[.,][0-9]+)?";
    let before = format!(r"(?:(?<before>{number})\s*%\s*(?:→|->)\s*)?");
    let lift = format!(r"(?:\s*\(\s*(?<sign>[-+±−–]?)\s*(?<lift>{number})\s*(?:%|(?i:points?|pp))?\s*\))?");
    let remark = r"(?:\s*[-—–(;,:]\s*\p{L}[^%→]*)?";
    Regex::new(&format!(r"^{before}(?<score>{number})\s*%{lift}{remark}$")).expect("a fixed pattern")
});

/// ``Claude Code (`model`)``.
static AGENT_WITH_MODEL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"([^,(]+)\(`([^`]+)`\)").expect("a fixed pattern"));

enum Column {
    Dimension,
    Count,
    /// `None` if the header gives no usable name.
    Agent(Option<String>),
}

fn cells(line: &str) -> Vec<&str> {
    let line = line.trim();
    let inner = line.strip_prefix('|').unwrap_or(line);
    let inner = inner.strip_suffix('|').unwrap_or(inner);
    inner.split('|').map(unstyled).collect()
}

/// Without the marks of bold or italic text around it.
fn unstyled(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '*' | '_'))
}

/// A name that is copied to many rows, so its length is limited.
fn label(text: &str) -> Option<String> {
    Cell::Text(&text.replace('`', "")).label().ok().flatten()
}

/// The columns, if this line heads a table of results. Other tables start with `Dimension` too.
fn results_header(line: &str, is_under_results: bool) -> Option<Vec<Column>> {
    let names: Vec<String> = cells(line).into_iter().map(str::to_lowercase).collect();
    let (first, rest) = names.split_first().filter(|(_, rest)| !rest.is_empty())?;
    let is_marked = rest.iter().any(|name| name == "num" || name.contains("skill uplift"));
    let column = |name: &String| match name.split('(').next().unwrap_or_default().replace('`', "") {
        name if name == "num" => Column::Count,
        name => Column::Agent(label(&agent_name(&name))),
    };
    (matches!(first.as_str(), "dimension" | "measure") && (is_marked || is_under_results))
        .then(|| [Column::Dimension].into_iter().chain(rest.iter().map(column)).collect())
}

pub fn has_results(text: &str) -> bool {
    text.lines().any(|line| results_header(line, false).is_some())
}

/// `None` for a report without results.
pub fn read(found: &Found) -> Result<Option<Evaluation>> {
    let mut rows = parse_benchmark_md(&read_text(&found.path)?, &found.path)?;
    // A registry may file a skill under another name than the one it was evaluated by.
    let folder = found.path.canonicalize().at_input(&found.path)?.with_file_name("");
    let is_in_a_skill = folder.join("SKILL.md").exists();
    for row in &mut rows {
        if is_in_a_skill || row.skill.is_empty() {
            row.skill = folder_name(&folder).unwrap_or_default();
        }
        row.origin = Some(found.origin.clone());
    }
    Ok((!rows.is_empty()).then(|| of_means(rows)))
}

/// The scores in a report, under the name that it gives its skill, if any. `path` is for messages.
pub fn parse_benchmark_md(text: &str, path: &Path) -> Result<Vec<ScoreRow>> {
    let mut report = Report::default();
    let mut faults = Faults::default();
    for (number, line) in (1..).zip(text.lines()) {
        if let Err(cause) = report.read_line(line.trim()) {
            faults.add(format!("{}:{number}: {cause}", path.display()))?;
        }
    }
    faults.finish()?;

    let skill = report.facts.get("skill").and_then(|name| label(name));
    let dataset = ["tasks", "dataset"].iter().find_map(|key| report.facts.get(*key));
    let tasks = dataset.and_then(|text| Cell::Text(text.split_whitespace().next()?).count());
    let evaluated_at = report.facts.get("evaluation date").and_then(|date| Cell::Text(date).time());
    for row in &mut report.rows {
        row.skill = skill.clone().unwrap_or_default();
        row.model = row.agent.as_ref().and_then(|agent| report.models.get(agent)).cloned();
        row.n_cases = row.n_cases.into_iter().chain(tasks).min();
        row.evaluated_at = evaluated_at;
    }
    Ok(report.rows)
}

#[derive(Default)]
struct Report<'a> {
    /// From `- Key: value` lines; the first of each key.
    facts: HashMap<String, &'a str>,
    models: HashMap<String, String>,
    rows: Vec<ScoreRow>,
    /// The place in `rows` of each agent's score in each dimension.
    places: HashMap<(Option<String>, String), usize>,
    is_under_results: bool,
    is_in_code: bool,
    table: Option<Vec<Column>>,
}

impl<'a> Report<'a> {
    fn read_line(&mut self, line: &'a str) -> Result<(), String> {
        self.is_in_code ^= line.starts_with("```") || line.starts_with("~~~");
        if self.is_in_code || !line.contains('|') {
            self.table = None;
        }
        if self.is_in_code {
            return Ok(());
        }
        if line.starts_with('#') {
            self.is_under_results = line.trim_start_matches(['#', ' ']).to_lowercase().starts_with("results");
        } else if let Some(columns) = &self.table {
            table_row(columns, &cells(line))?.into_iter().try_for_each(|row| self.add(row))?;
        } else if let Some((key, value)) =
            line.strip_prefix(['-', '*', '+']).and_then(|item| item.split_once(':'))
        {
            let key = unstyled(key).to_lowercase();
            if key == "agents" {
                self.note_models(value);
            }
            self.facts.entry(key).or_insert(unstyled(value));
        } else if let Some(columns) = results_header(line, self.is_under_results) {
            cells(line).into_iter().for_each(|name| self.note_models(name));
            self.table = Some(columns);
        }
        Ok(())
    }

    /// A summary may repeat a score, which must not then count twice.
    fn add(&mut self, row: ScoreRow) -> Result<(), String> {
        let place = *self.places.entry((row.agent.clone(), row.dimension.clone())).or_insert(self.rows.len());
        match self.rows.get(place) {
            None => self.rows.push(row),
            Some(first) if (first.baseline, first.with_skill) == (row.baseline, row.with_skill) => {}
            Some(_) => return Err("an earlier row gives this agent another score in this dimension".into()),
        }
        Ok(())
    }

    fn note_models(&mut self, text: &str) {
        for (_, [agent, model]) in AGENT_WITH_MODEL.captures_iter(text).map(|found| found.extract()) {
            self.models.extend(label(&agent_name(unstyled(agent))).zip(label(model)));
        }
    }
}

fn table_row(columns: &[Column], cells: &[&str]) -> Result<Vec<ScoreRow>, String> {
    let dimension = label(&cells[0].to_lowercase());
    let is_rule = cells.iter().all(|cell| cell.chars().all(|c| matches!(c, '-' | ':' | ' ')));
    // `Overall` is the mean of the other rows.
    if is_rule || dimension.as_deref() == Some(OVERALL) {
        return Ok(Vec::new());
    }
    if cells.len() != columns.len() {
        return Err(format!("the row has {} cells and the header {}", cells.len(), columns.len()));
    }
    let n_cases = columns
        .iter()
        .position(|column| matches!(column, Column::Count))
        .and_then(|at| Cell::Text(cells[at]).count());
    let mut rows = Vec::new();
    for (column, cell) in columns.iter().zip(cells).filter(|(_, cell)| !Cell::Text(cell).is_missing()) {
        if let Column::Agent(agent) = column {
            let (baseline, with_skill) = figures(cell)?;
            let agent = Some(agent.clone().ok_or("a score's column names no agent")?);
            let dimension = dimension.clone().ok_or("the row names no dimension")?;
            rows.push(ScoreRow { agent, dimension, n_cases, baseline, with_skill, ..ScoreRow::default() });
        }
    }
    Ok(rows)
}

/// The baseline and the score with the skill.
fn figures(cell: &str) -> Result<(Option<f64>, Option<f64>), String> {
    let found = FIGURES.captures(cell).ok_or_else(|| {
        Cell::Text(cell).is_not("a result such as `95% (+48%)` or `65% → 97% (+33 points)`")
    })?;
    let number =
        |name| found.name(name).and_then(|digits| digits.as_str().replace(',', ".").parse::<f64>().ok());
    let points = |name| number(name).map(|value| Written::Points(value).points(100.0)).transpose();
    let is_fall = found.name("sign").is_some_and(|sign| matches!(sign.as_str(), "-" | "−" | "–"));
    let with_skill = points("score")?;
    // Each figure is rounded by itself. Trusting the lift keeps it as published.
    let baseline = match with_skill.zip(number("lift")) {
        Some((score, lift)) => Some(implied_baseline(score, if is_fall { -lift } else { lift })?),
        None => points("before")?,
    };
    Ok((baseline, with_skill))
}
