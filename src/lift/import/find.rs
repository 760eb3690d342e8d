//! Finding results, and telling their form by their content.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::cell::publishable;
use super::json::Document;
use super::table::{self, Format};
use super::text_file::head;
use super::{Input, benchmark_md, creator, evaluator};
use crate::lift::places::{Stamp, stamp_of};
use crate::lift::scores_file;
use crate::model::{AtPath, Error, Observer, Result};
use crate::text::decode;

/// In a folder, only files that end so are opened. A file that is named may have any name.
const EXTENSIONS: [&str; 6] = ["json", "jsonl", "ndjson", "csv", "tsv", "parquet"];
/// `_harbor-jobs` holds the raw form of the SkillEvaluator run beside it.
const SKIPPED_FOLDERS: [&str; 3] = [".git", "node_modules", "_harbor-jobs"];
const DEEPEST: usize = 64;
pub const RESULT_FILE: &str = "result.json";
const FORMS: &str = "benchmarks.json, BENCHMARK.md, SkillEvaluator results, Harbor jobs, `eval run` output, \
    skill-creator's benchmark.json and grading.json, and CSV, JSON Lines or Parquet with the columns skill, baseline and with_skill (or skill, arm and score)";

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Form {
    BenchmarksJson,
    BenchmarkMd,
    /// One agent's folder in a SkillEvaluator run.
    EvaluatorAgent,
    /// One trial's `result.json`.
    HarborTrial,
    /// The folder of one of skill-creator's iterations.
    Iteration,
    /// The `metrics.json` of hermes-agent-self-evolution.
    Evolution,
    Table(Format),
}

pub struct Found {
    pub form: Form,
    pub path: PathBuf,
    pub canonical: PathBuf,
    /// `<source>/<path>`, as in a `skill_id`: nothing above the input's own folder.
    pub origin: String,
    /// The user named this very file, so a fault in it is an error and not a warning.
    pub is_named: bool,
    /// Only a night takes it.
    pub stamp: Stamp,
    /// The last night read it, as it is now.
    pub is_unchanged: bool,
}

impl Found {
    fn new(form: Form, path: &Path, origin: String) -> Self {
        let canonical = path.canonicalize().unwrap_or_else(|_| path.into());
        Self { form, path: path.into(), canonical, origin, is_named: false, stamp: 0, is_unchanged: false }
    }
}

/// The form of each file that was opened. `None` for one without scores.
pub type Opened = HashMap<Stamp, Option<Form>>;

pub struct Search<'a> {
    /// What the last night opened, if this is a night.
    unchanged: Option<&'a Opened>,
    without_scores: Mutex<Vec<Stamp>>,
    observer: &'a dyn Observer,
}

pub fn folder_name(path: &Path) -> Option<String> {
    path.file_name().map(|name| publishable(&name.to_string_lossy()))
}

impl<'a> Search<'a> {
    pub fn new(unchanged: Option<&'a Opened>, observer: &'a dyn Observer) -> Self {
        Self { unchanged, without_scores: Mutex::default(), observer }
    }

    pub fn without_scores(self) -> Opened {
        let stamps = self.without_scores.into_inner().unwrap_or_else(PoisonError::into_inner);
        stamps.into_iter().map(|stamp| (stamp, None)).collect()
    }

    /// Every source under the inputs, once, in a stable order.
    pub fn find_all(&self, inputs: &[Input], allow_empty: bool) -> Result<Vec<Found>> {
        let mut all = Vec::new();
        for input in inputs {
            let found = self.find(input)?;
            if found.is_empty() && !allow_empty {
                return Err(Error::usage(format!(
                    "{}: no scores here. catalog reads {FORMS}",
                    input.path.display()
                )));
            }
            all.extend(found);
        }
        let mut seen = HashSet::default();
        all.retain(|found| seen.insert(found.canonical.clone()));
        all.iter_mut().for_each(|found| self.stamp_folder(found));
        Ok(all)
    }

    fn find(&self, Input { name, path }: &Input) -> Result<Vec<Found>> {
        let metadata = fs::metadata(path).at_input(path)?;
        let own_name =
            || folder_name(path).or_else(|| folder_name(&path.canonicalize().ok()?)).unwrap_or_default();
        if metadata.is_dir() {
            let mut found = self.walk(path, &name.clone().unwrap_or_else(own_name), 0);
            // Of two copies of an evaluation, the one nearer the root is kept.
            found.sort_by_key(|found| found.origin.matches('/').count());
            return Ok(found);
        }
        if !metadata.is_file() {
            return Err("not a regular file; save the scores to one first").at_input(path);
        }
        let head = head(path)?;
        let form = recognise(path, &head, true);
        if let Some(folder) = iteration_of(path, form) {
            let origin = folder_name(&folder).unwrap_or_default();
            return Ok(vec![Found { is_named: true, ..Found::new(Form::Iteration, &folder, origin) }]);
        }
        match form {
            Some(form) => Ok(vec![Found { is_named: true, ..Found::new(form, path, own_name()) }]),
            // The summary of a job or a run stands for its folder.
            None if path.ends_with(RESULT_FILE) => {
                let folder = path.canonicalize().at_input(path)?.with_file_name("");
                self.find(&Input { name: name.clone(), path: folder })
            }
            None => Err(why_unknown(path, &head)),
        }
    }

    fn walk(&self, dir: &Path, origin: &str, depth: usize) -> Vec<Found> {
        let mut entries: Vec<fs::DirEntry> = match fs::read_dir(dir) {
            Ok(entries) if depth <= DEEPEST => entries.flatten().collect(),
            unread => {
                let cause = unread.err().map_or("nested too deep".into(), |error| error.to_string());
                self.observer.warn(&format!("{}: not searched for scores: {cause}", dir.display()));
                return Vec::new();
            }
        };
        entries.sort_by_cached_key(fs::DirEntry::file_name);
        let names: Vec<String> =
            entries.iter().map(|entry| entry.file_name().to_string_lossy().into()).collect();
        let has = |name: &str| names.iter().any(|entry| entry == name);
        if evaluator::ARMS.iter().any(|arm| has(arm) && dir.join(arm).join(evaluator::TRIALS).is_dir()) {
            return vec![Found::new(Form::EvaluatorAgent, dir, origin.into())];
        }
        if !has("SKILL.md") && creator::is_case(dir, &names) {
            // The rest of a case's folder is whatever the agent left there.
            let steps_up =
                depth.min(if dir.parent().is_some_and(|above| above.ends_with("runs")) { 2 } else { 1 });
            let origin = origin.rsplitn(steps_up + 1, '/').last().unwrap_or(origin);
            let iteration = dir.ancestors().nth(steps_up).unwrap_or(dir);
            return vec![Found::new(Form::Iteration, iteration, origin.into())];
        }
        if has("store.json") && has("views.sql") {
            // Another store's scores are wanted only when that store is the input.
            let scores = dir.join("lift/scores.parquet");
            return Vec::from_iter(
                (depth == 0).then(|| Found::new(Form::Table(Format::Parquet), &scores, origin.into())),
            );
        }
        let origin_of = |name: &str| format!("{origin}/{}", publishable(name));
        let in_file = |(entry, name): (&fs::DirEntry, &String)| {
            let path = Path::new(name);
            let is_candidate = entry.file_type().is_ok_and(|kind| kind.is_file())
                && (is_benchmark_md(path)
                    || path
                        .extension()
                        .is_some_and(|end| EXTENSIONS.iter().any(|known| end.eq_ignore_ascii_case(known))));
            is_candidate.then(|| self.look_into(entry, || origin_of(name)))?
        };
        let mut here: Vec<Found> = entries.iter().zip(&names).filter_map(in_file).collect();
        for found in here.iter_mut().filter(|found| found.form == Form::Iteration) {
            if found.path.ends_with(creator::BENCHMARK) {
                *found = Found::new(Form::Iteration, dir, origin.into());
            }
        }
        if here.iter().any(|found| found.form == Form::HarborTrial && found.path.ends_with(RESULT_FILE)) {
            // The rest of a trial's folder is whatever the agent left there.
            here.retain(|found| found.path.ends_with(RESULT_FILE));
            return here;
        }
        let is_searched = |(entry, name): &(&fs::DirEntry, &String)| {
            // An agent's library is often a folder of links to skills. No other link is followed.
            let is_linked_skill = || depth == 0 && entry.path().join("SKILL.md").is_file();
            !SKIPPED_FOLDERS.contains(&name.as_str())
                && entry
                    .file_type()
                    .is_ok_and(|kind| kind.is_dir() || (kind.is_symlink() && is_linked_skill()))
        };
        let below = entries.par_iter().zip(&names).filter(is_searched);
        here.par_extend(
            below.flat_map_iter(|(entry, name)| self.walk(&entry.path(), &origin_of(name), depth + 1)),
        );
        here
    }

    /// Opens the file only if the last night did not find it as it is.
    fn look_into(&self, entry: &fs::DirEntry, origin: impl FnOnce() -> String) -> Option<Found> {
        let path = entry.path();
        let stamp = self.unchanged.and_then(|_| entry.metadata().ok()).map(|file| stamp_of(&path, &file));
        let known = stamp.and_then(|stamp| self.unchanged?.get(&stamp).copied());
        let form = match known {
            Some(form) => form,
            None => recognise(
                &path,
                &head(&path).inspect_err(|error| self.observer.warn(&error.to_string())).ok()?,
                false,
            ),
        };
        if form.is_none() {
            self.without_scores.lock().unwrap_or_else(PoisonError::into_inner).extend(stamp);
        }
        Some(Found {
            stamp: stamp.unwrap_or(0),
            is_unchanged: known.is_some(),
            ..Found::new(form?, &path, origin())
        })
    }

    /// A source that is a folder has changed if any of its files of scores has.
    fn stamp_folder(&self, found: &mut Found) {
        let Some(known) = self.unchanged else { return };
        found.stamp = match found.form {
            Form::EvaluatorAgent => evaluator::stamp(&found.path),
            Form::Iteration if found.path.is_dir() => creator::stamp(&found.path),
            _ => return,
        };
        found.is_unchanged = known.get(&found.stamp) == Some(&Some(found.form));
    }
}

/// The iteration that a `benchmark.json` or a run's `grading.json` stands for.
fn iteration_of(file: &Path, form: Option<Form>) -> Option<PathBuf> {
    let path = file.canonicalize().ok()?;
    if path.ends_with(creator::BENCHMARK) && form == Some(Form::Iteration) {
        return path.parent().map(Into::into);
    }
    let arm = path.ancestors().take(3).find(|dir| dir.to_string_lossy().ends_with("skill"))?;
    let above_case = arm.ancestors().skip(2).find(|dir| !dir.ends_with("runs"))?;
    path.ends_with(creator::GRADING).then(|| above_case.into())
}

fn why_unknown(path: &Path, head: &[u8]) -> Error {
    let text = decode(head);
    let cause = if head.starts_with(b"PK\x03\x04") || head.starts_with(b"\xD0\xCF\x11\xE0") {
        "this is a workbook or an archive; save the sheet as CSV".into()
    } else if text.trim().is_empty() {
        "the file is empty".into()
    } else if let Some(missing) = table::missing_columns(&text) {
        missing
    } else if let Some(Err(error)) = text.trim_start().starts_with(['{', '[']).then(|| Document::read(path)) {
        return error;
    } else {
        format!("not a form of scores that is known. catalog reads {FORMS}")
    };
    Error::usage(format!("{}: {cause}", path.display()))
}

fn is_benchmark_md(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("BENCHMARK.md"))
}

fn recognise(path: &Path, head: &[u8], is_named: bool) -> Option<Form> {
    if head.starts_with(b"PAR1") {
        return (is_named || table::is_parquet_of_scores(path)).then_some(Form::Table(Format::Parquet));
    }
    let text = decode(head);
    if text.trim_start().starts_with(['{', '['])
        && let Some(form) = recognise_json(path, &text)
    {
        return Some(form);
    }
    if is_benchmark_md(path) || (is_named && benchmark_md::has_results(&text)) {
        return Some(Form::BenchmarkMd);
    }
    // JSON Lines with a stray first line is still known, so that the line is named.
    let format = table::is_delimited_scores(&text).then_some(Format::Delimited);
    format.or_else(|| table::json_format(&text).filter(|_| is_named)).map(Form::Table)
}

/// By the keys in the file's head, so that a damaged file is still known, and its fault named.
fn recognise_json(path: &Path, head: &str) -> Option<Form> {
    let has = |key: &str| head.contains(&format!("\"{key}\""));
    if has(scores_file::FORMAT) {
        Some(Form::Table(Format::OwnOutput))
    } else if head.trim_start().starts_with('{') && creator::is_benchmark(path, head) {
        Some(Form::Iteration)
    } else if let Some(format) = table::json_format(head) {
        Some(Form::Table(format))
    } else if has("skills_without_results")
        || (has("catalog_dir") && (has("score_pct") || has("has_results")))
    {
        Some(Form::BenchmarksJson)
    } else if has("baseline_score") && has("evolved_score") {
        Some(Form::Evolution)
    } else if has("task_name") && ["trial_name", "agent_info", "verifier_result"].into_iter().any(has) {
        // A job's summary may quote its trials, but it merges the two arms.
        let is_trial = Document::read(path).map_or(true, |result| result.value["task_name"].is_string());
        is_trial.then_some(Form::HarborTrial)
    } else {
        None
    }
}
