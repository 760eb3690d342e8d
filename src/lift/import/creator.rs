//! An iteration of skill-creator: its `benchmark.json`, or each run's `grading.json`. Agents write
//! most of these by hand, so their shapes vary.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::cell::{Cell, label_in};
use super::find::{Found, folder_name};
use super::identity::Content;
use super::json::{Document, optional_json};
use super::reports::Evaluation;
use super::trial::{Scores, Trial, pair_trials};
use super::{ImportSettings, UNNAMED};
use crate::lift::places::{Stamp, stamp_at};
use crate::model::{AtPath, Granularity, Observer, Result, ScoreRow};

pub const FORM: &str = "skillcreator";
pub const BENCHMARK: &str = "benchmark.json";
pub const GRADING: &str = "grading.json";
const TIMING: &str = "timing.json";
/// The dimension, by which baseline there is.
const DIMENSIONS: [(Arm, &str); 2] = [(Arm::Without, "pass_rate"), (Arm::Old, "pass_rate_over_old_skill")];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Arm {
    With,
    Without,
    Old,
}

fn arm_named(name: &str) -> Option<Arm> {
    match name.to_lowercase().replace(['-', ' '], "_").as_str() {
        "with_skill" | "new_skill" => Some(Arm::With),
        "without_skill" | "no_skill" | "baseline" => Some(Arm::Without),
        "old_skill" => Some(Arm::Old),
        _ => None,
    }
}

#[derive(Clone, Copy)]
struct Run {
    points: Option<f64>,
    tokens: Option<i64>,
    seconds: Option<f64>,
}

/// By arm, case and the run's number. A copy of a run has the same key.
type Runs = BTreeMap<(Arm, String, i64), Run>;

pub fn is_benchmark(path: &Path, head: &str) -> bool {
    let has = |key: &str| head.contains(&format!("\"{key}\""));
    head.contains("pass_rate\"")
        && (has("with_skill") || has("new_skill"))
        && (path.ends_with(BENCHMARK)
            || ["run_summary", "configuration", "configurations"].into_iter().any(has))
}

fn folders_in(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let mut folders: Vec<_> = entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .map(|entry| entry.path())
        .collect();
    folders.sort();
    folders
}

fn number_after_dash(folder: &Path) -> Option<i64> {
    folder_name(folder)?.rsplit(['-', '_']).next()?.parse().ok()
}

/// The folder of each graded run of the case in `dir`, with its arm and number.
fn graded_runs(dir: &Path) -> Vec<(Arm, i64, PathBuf)> {
    let is_graded = |run: &PathBuf| run.join(GRADING).symlink_metadata().is_ok_and(|file| file.is_file());
    let mut runs = Vec::new();
    for folder in folders_in(dir) {
        let Some(arm) = folder_name(&folder).and_then(|name| arm_named(&name)) else { continue };
        let numbered = folders_in(&folder).into_iter().filter(is_graded);
        let before = runs.len();
        runs.extend(numbered.filter_map(|run| Some((arm, number_after_dash(&run)?, run))));
        if runs.len() == before && is_graded(&folder) {
            runs.push((arm, 1, folder));
        }
    }
    runs
}

/// Whether a folder with these entries is one case's, with a graded run.
pub fn is_case(dir: &Path, names: &[String]) -> bool {
    let is_arm = |name: &String| name.ends_with("skill") && arm_named(name) == Some(Arm::With);
    names.iter().any(is_arm) && !graded_runs(dir).is_empty()
}

fn cases_of(iteration: &Path) -> Vec<PathBuf> {
    [vec![iteration.into()], folders_in(iteration), folders_in(&iteration.join("runs"))].concat()
}

/// Changes when any file that gives scores does.
pub fn stamp(iteration: &Path) -> Stamp {
    let runs = cases_of(iteration).into_iter().flat_map(|case| graded_runs(&case));
    let files =
        runs.flat_map(|(.., run)| [run.join(GRADING), run.join(TIMING)]).chain([iteration.join(BENCHMARK)]);
    files.filter_map(|path| stamp_at(&path)).fold(0, u64::wrapping_add)
}

/// `found` is the iteration's folder, or a benchmark under another name.
pub fn read(found: &Found, settings: &ImportSettings, observer: &dyn Observer) -> Result<Evaluation> {
    let is_file = found.canonical.is_file();
    let path = if is_file { found.path.clone() } else { found.path.join(BENCHMARK) };
    let has_benchmark = is_file || path.symlink_metadata().is_ok_and(|file| file.is_file());
    let document = has_benchmark.then(|| Document::read(&path)).transpose()?;
    let benchmark = document.as_ref().map_or(&Value::Null, |document| &document.value);
    let scale = settings.scale.unwrap_or(1.0);
    let in_benchmark =
        |cause: String| format!("`pass_rate`: {cause}; if it has another full score, give that with --scale");

    let mut runs = listed_runs(benchmark, scale).map_err(in_benchmark).at_input(&path)?;
    if runs.is_empty() && !is_file {
        runs = runs_in_folders(&found.path, scale, observer);
    }
    let has_cases = !runs.is_empty();
    if !has_cases {
        runs = summary(benchmark, scale).map_err(in_benchmark).at_input(&path)?;
    }
    let about = |key: &str| [&benchmark["metadata"][key], &benchmark[key]].into_iter().find_map(filled_label);
    let skill =
        about("skill_name").or_else(|| settings.skill.clone()).or_else(|| skill_around(&found.canonical));
    let labels = ScoreRow {
        skill: skill.unwrap_or(UNNAMED.into()),
        model: about("executor_model").or_else(|| about("model")),
        evaluated_at: about("timestamp").and_then(|text| Cell::Text(&text).time()),
        origin: Some(found.origin.clone()),
        ..ScoreRow::default()
    };
    let mut rows = pair_runs(&labels, &runs);
    if rows.is_empty() {
        return Err("no run, and no mean, of `with_skill` has a `pass_rate`").at_input(&path);
    }
    let mut content = Content::default();
    for row in &mut rows {
        if !has_cases {
            (row.granularity, row.case_id, row.attempt) = (Granularity::Aggregate, None, None);
        }
        content.add(row, labels.model.as_deref(), None);
    }
    let id = content.evaluation_id(FORM, &labels.skill);
    Ok(rows.into_iter().map(|row| ScoreRow { evaluation_id: id.clone(), ..row }).collect())
}

/// skill-creator's script leaves placeholders such as `<model-name>`.
fn filled_label(value: &Value) -> Option<String> {
    label_in(value).filter(|label| !label.starts_with('<'))
}

/// The skill that the folders around an iteration name.
fn skill_around(iteration: &Path) -> Option<String> {
    iteration.ancestors().take(4).find_map(|dir| {
        let name = folder_name(dir)?;
        let of_workspace = name.strip_suffix("-workspace").map(str::to_owned);
        let declared = || filled_label(&optional_json(&dir.join("evals/evals.json"))["skill_name"]);
        of_workspace.or_else(|| dir.join("SKILL.md").exists().then_some(name)).or_else(declared)
    })
}

fn pair_runs(labels: &ScoreRow, runs: &Runs) -> Vec<ScoreRow> {
    let has = |arm: &Arm| runs.keys().any(|key| key.0 == *arm);
    let (baseline, dimension) = DIMENSIONS.into_iter().find(|(arm, _)| has(arm)).unwrap_or(DIMENSIONS[0]);
    let trials = |arm| {
        let trial = |((_, case, _), run): (&(Arm, String, i64), &Run)| Trial {
            case: case.clone(),
            scores: Scores::from([(dimension.into(), [run.points, None])]),
            tokens: run.tokens,
            seconds: run.seconds,
            started_at: None,
        };
        Vec::from_iter(runs.iter().filter(|(key, _)| key.0 == arm).map(trial))
    };
    let (before, after) = (trials(baseline), trials(Arm::With));
    if after.is_empty() {
        Vec::new()
    } else {
        pair_trials(labels, &Vec::from_iter(&before), &Vec::from_iter(&after))
    }
}

/// A run's figures, from the first of `holders` that has each. `None` if none speaks of a score.
fn run_in(holders: &[&Value], scale: f64) -> Result<Option<Run>, String> {
    let first = |keys: &[&str]| {
        let values = holders.iter().flat_map(|holder| keys.iter().map(move |key| &holder[*key]));
        values
            .map(|value| value.get("mean").unwrap_or(value))
            .find(|value| !value.is_null() && !value.is_object())
    };
    // skill-creator's script writes 0 for a figure that it lacks.
    let amount = |keys: &[&str]| first(keys)?.as_f64().filter(|amount| *amount > 0.0);
    let checks = first(&["expectations", "assertion_results", "assertions"]).and_then(Value::as_array);
    let counted =
        checks.map(|all| (all.iter().filter(|it| it["passed"] == true).count() as f64, all.len() as f64));
    let stated = first(&["passed", "assertions_passed"]).and_then(Value::as_f64);
    let counts = stated.zip(first(&["total", "assertions_total"]).and_then(Value::as_f64)).or(counted);
    let of_counts = |(passed, total)| Cell::Number(passed / total).points(1.0);
    let points = match (first(&["pass_rate", "mean_pass_rate"]), counts) {
        (None, None) => return Ok(None),
        (_, Some((_, 0.0))) if stated.is_some() => None,
        (Some(rate), _) => {
            Cell::from(rate).points(scale).or_else(|cause| counts.map_or(Err(cause), of_counts))?
        }
        (None, Some(counts)) => of_counts(counts)?,
    };
    let seconds =
        amount(&["time_seconds", "total_duration_seconds"]).or_else(|| Some(amount(&["duration_ms"])? / 1e3));
    Ok(Some(Run { points, tokens: amount(&["tokens", "total_tokens"]).map(|it| it.round() as i64), seconds }))
}

fn case_in(holder: &Value) -> Option<String> {
    ["eval_id", "eval_name", "id", "name"].into_iter().find_map(|key| label_in(&holder[key]))
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The values in an object whose keys name arms, or in a list whose items have such a `name`.
fn by_arm(value: &Value) -> impl Iterator<Item = (Arm, &Value)> {
    let keyed = value.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value));
    let named = items(value).filter_map(|item| Some((item["name"].as_str()?, item)));
    keyed.chain(named).filter_map(|(name, value)| Some((arm_named(name)?, value)))
}

/// The runs that a benchmark lists: each with its arm, under its arm, or under its case.
fn listed_runs(benchmark: &Value, scale: f64) -> Result<Runs, String> {
    let arm_of = |run: &Value| arm_named(run["configuration"].as_str().or(run["config"].as_str())?);
    let entries = || ["runs", "evals", "results"].into_iter().flat_map(|key| items(&benchmark[key]));
    let flat = entries().filter_map(|run| Some((arm_of(run)?, run, run)));
    let under_case = entries().flat_map(|case| by_arm(case).map(move |(arm, run)| (arm, case, run)));
    let under_arm = by_arm(&benchmark["configurations"]).flat_map(|(arm, holder)| {
        items(&holder["evals"]).chain(items(&holder["runs"])).map(move |run| (arm, run, run))
    });
    let mut runs = Runs::new();
    for (arm, case, entry) in flat.chain(under_case).chain(under_arm) {
        if let (Some(case), Some(run)) = (case_in(case), run_in(&[&entry["result"], entry], scale)?) {
            let place = runs.len() as i64;
            runs.insert((arm, case, place), run);
        }
    }
    Ok(runs)
}

/// A run that cannot be read counts as missing.
fn runs_in_folders(iteration: &Path, scale: f64, observer: &dyn Observer) -> Runs {
    let mut runs = Runs::new();
    for folder in cases_of(iteration) {
        let case =
            case_in(&optional_json(&folder.join("eval_metadata.json"))).or_else(|| folder_name(&folder));
        for (arm, number, dir) in graded_runs(&folder) {
            let (path, timing) = (dir.join(GRADING), optional_json(&dir.join(TIMING)));
            let read = Document::read(&path).and_then(|document| {
                let grading = &document.value;
                let run = run_in(&[&grading["summary"], grading, &timing, &grading["timing"]], scale);
                run.map_err(|cause| document.fault("pass_rate", &cause))
            });
            let run = read.inspect_err(|error| observer.warn(&format!("{error}; the run counts as missing")));
            let run = run.ok().flatten().unwrap_or(Run { points: None, tokens: None, seconds: None });
            runs.entry((arm, case.clone().unwrap_or_default(), number)).or_insert(run);
        }
    }
    runs
}

/// Each arm's means, as if they were one run's.
fn summary(benchmark: &Value, scale: f64) -> Result<Runs, String> {
    let holders = [&benchmark["run_summary"], &benchmark["summary"], &benchmark["configurations"], benchmark];
    let mut runs = Runs::new();
    for (arm, means) in holders.into_iter().flat_map(by_arm) {
        if let Some(run) = run_in(&[&means["aggregate"], means], scale)? {
            runs.entry((arm, String::new(), 1)).or_insert(run);
        }
    }
    Ok(runs)
}
