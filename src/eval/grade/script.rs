//! A case's grader script, under SkillEvaluator's contract. It is the skill's code, so it runs in
//! the sandbox, with no keys and no network.

use std::fs;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::{CORRECTNESS, EFFECTIVENESS, Grades};
use crate::disk::copy_tree;
use crate::eval::Transcript;
use crate::eval::cases::Case;
use crate::eval::sandbox::{Job, Place, Room};
use crate::model::{AtPath, Error, Result};

const TRAJECTORY: &str = "agent/trajectory.json";
const ANSWER: &str = "agent/answer.txt";
const REWARD_JSON: &str = "verifier/reward.json";
const REWARD_TEXT: &str = "verifier/reward.txt";
const ENTRY: &str = "entry.json";

/// Runs `grader` on the workspace as the agent left it, and adds its scores to `grades`.
pub fn run_grader(
    grader: &Path,
    case: &Case,
    (agent, transcript): (&str, &Transcript),
    room: &Room,
    time: Duration,
    grades: &mut Grades,
) -> Result<()> {
    // The agent could have left a reward, or a start-up file for the interpreter.
    [Place::Home, Place::Logs, Place::Tests].into_iter().try_for_each(|place| room.renew(place))?;
    let (logs, tests) = (room.host(Place::Logs), room.host(Place::Tests));
    let is_python = grader.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("py"));
    let (interpreter, script) = if is_python { ("python3", "grader.py") } else { ("bash", "grader.sh") };
    copy_tree(grader, &tests.join(script), &[])?;
    let source = crate::text::decode(&fs::read(tests.join(script)).at(grader)?).into_owned();
    let files = [
        (tests.join(script), source),
        (tests.join(ENTRY), case.entry.to_string()),
        (logs.join(TRAJECTORY), transcript.trajectory(&case.prompt, agent).to_string()),
        (logs.join(ANSWER), transcript.answer.clone()),
    ];
    ["agent", "verifier"].iter().try_for_each(|folder| fs::create_dir(logs.join(folder))).at(&logs)?;
    files.iter().try_for_each(|(path, text)| fs::write(path, text).at(path))?;

    let (logs, tests) = (room.inside(Place::Logs), room.inside(Place::Tests));
    let env = [
        ("HARBOR_ATIF_PATH", format!("{logs}/{TRAJECTORY}")),
        ("HARBOR_ENTRY_JSON", format!("{tests}/{ENTRY}")),
        ("HARBOR_REWARD_JSON", format!("{logs}/{REWARD_JSON}")),
        ("HARBOR_REWARD_TXT", format!("{logs}/{REWARD_TEXT}")),
        ("HARBOR_GRADER", format!("{tests}/{script}")),
        ("CATALOG_ANSWER_FILE", format!("{logs}/{ANSWER}")),
        ("HARBOR_LOGS_DIR", logs),
        ("HARBOR_TESTS_DIR", tests.clone()),
    ];
    let words = vec![interpreter.into(), format!("{tests}/{script}")];
    let env = env.map(|(name, value)| (name.to_owned(), value)).into();
    let finished = room.run(Job { words, env, time, ..Job::default() })?;

    let written = room.read(Place::Logs, REWARD_JSON).or_else(|| room.read(Place::Logs, REWARD_TEXT));
    let printed =
        || finished.stdout.trim().lines().last().filter(|_| finished.succeeded()).map(str::to_owned);
    let reward = written.or_else(printed).filter(|_| finished.status.is_some());
    let reward = reward.and_then(|text| serde_json::from_str(&text).ok());
    let fault = |cause: String| Error::unfinished(format!("the grader {cause}"));
    let reward = reward.ok_or_else(|| fault(format!("gave no score and {}", finished.ending())))?;
    take_reward(&reward, grades).map_err(fault)
}

fn take_reward(reward: &Value, grades: &mut Grades) -> Result<(), String> {
    let reward = if reward.is_object() { reward } else { &json!({"overall": reward}) };
    let own = reward.as_object().into_iter().flatten().filter(|(name, _)| {
        super::DIMENSIONS.contains(&name.as_str()) || matches!(name.as_str(), "overall" | "score" | "reward")
    });
    let custom = reward["custom_metrics"].as_object().into_iter().flatten();
    let (mut overall, mut named) = (None, Vec::new());
    for (name, value) in own.chain(custom).filter(|(_, value)| !value.is_null()) {
        let share =
            value.as_f64().or(value.as_bool().map(f64::from)).filter(|share| (0.0..=1.0).contains(share));
        let share = share.ok_or(format!("gave {name} = {value}; a score is from 0 to 1"))?;
        match name.as_str() {
            "overall" | "score" | "reward" => overall = Some(share),
            _ => named.push((name.trim().to_lowercase(), share)),
        }
    }
    if overall.is_none() && named.is_empty() {
        return Err("gave no `overall` and no dimension".into());
    }
    if let Some(share) = overall {
        grades.set(CORRECTNESS, share);
        if grades.checks.is_empty() {
            grades.set(EFFECTIVENESS, share);
        }
    }
    named.iter().for_each(|(dimension, share)| grades.set(dimension, *share));
    let details = reward["details"].as_object().into_iter().flatten().map(|(_, detail)| detail);
    grades
        .notes
        .extend(details.chain([reward]).filter_map(|detail| detail["reason"].as_str()).map(str::to_owned));
    Ok(())
}
