//! Requests and results as files in OpenAI's Batch format.

use std::collections::BTreeMap;
use std::path::Path;

use foldhash::HashMap;
use serde_json::{Value, json};

use super::answer::Answer;
use super::plan::Plan;
use super::prompt::prompt_for;
use super::session::{Reviewer, Session, Summary};
use crate::disk::{read_limited, write_output};
use crate::model::{AtPath, Error, Result};
use crate::net::chat::Completion;
use crate::report::style::counted;
use crate::text::decode;

/// The format's limits on one file.
const MOST_REQUESTS: usize = 50_000;
const LARGEST_EXPORT: usize = 200_000_000;
const LARGEST_IMPORT: u64 = 1 << 30;
/// The characters of a digest that a `custom_id` holds, after its prefix.
const DIGEST_PART: std::ops::Range<usize> = 3..19;

/// Each `custom_id` says all that [`import`] needs to cut the same part again, so nothing is kept between.
pub fn export(
    session: Session,
    reviewer: &Reviewer,
    budget: i64,
    max_tokens: u32,
    path: &Path,
) -> Result<Summary> {
    let mut plan = Plan::new(&session, reviewer, budget)?;
    let (mut text, mut written) = (String::new(), 0);
    for request in plan.requests.iter().take(MOST_REQUESTS) {
        let (digest, key) = plan.key_of(request);
        let digest = digest.get(DIGEST_PART).unwrap_or(digest);
        let id = format!("{digest}-{key}-{}-{}", reviewer.part_tokens, reviewer.model);
        let mut body = prompt_for(&request.part).body(&reviewer.model);
        // A batch cannot try again, and OpenAI's reasoning models refuse the older `max_tokens`.
        body["max_completion_tokens"] = max_tokens.into();
        let line = json!({"custom_id": id, "method": "POST", "url": "/v1/chat/completions", "body": body});
        let line = line.to_string() + "\n";
        if text.len() + line.len() > LARGEST_EXPORT {
            break;
        }
        text += &line;
        written += 1;
    }
    if written < plan.requests.len() {
        session.observer.warn("the file is as large as a batch may be; export again after importing");
        plan.requests.truncate(written);
    }
    write_output(path, text.as_bytes())?;
    session.finish(&plan.subjects, &reviewer.model, plan.summary())
}

/// By the start of a digest, then a part's key.
type Results = HashMap<String, HashMap<String, Value>>;

pub fn import(mut session: Session, path: &Path) -> Result<Summary> {
    let (mut summary, mut subjects, mut used) = (Summary::default(), Vec::new(), 0);
    let by_reviewer = read_results(path)?;
    for (reviewer, results) in &by_reviewer {
        summary.requests += results.values().map(HashMap::len).sum::<usize>();
        let results_of = |digest: &str| results.get(digest.get(DIGEST_PART)?);
        let named = session.queue.iter().filter(|skill| results_of(&skill.digest).is_some());
        let (known, skills): (Vec<_>, Vec<_>) =
            named.partition(|skill| session.has_opinion(&skill.digest, &reviewer.model));
        used += known.iter().filter_map(|skill| results_of(&skill.digest)).map(HashMap::len).sum::<usize>();
        let mut answers = Vec::new();
        session.prepare(&skills, reviewer, |subject, parts| {
            for (part, key) in parts.iter().zip(&subject.keys) {
                let Some(result) = results_of(&subject.digest).and_then(|results| results.get(key)) else {
                    continue;
                };
                let answer = completion_in(result)
                    .map_or_else(|why| Answer::none(&why, 0), |completion| Answer::of(&completion, part));
                answers.push((subject.digest.clone(), key.clone(), answer));
            }
            subjects.push(subject);
            true
        })?;
        used += answers.len();
        for (digest, key, answer) in answers {
            summary.unusable_replies += usize::from(answer.opinion.is_none());
            summary.tokens = summary.tokens.saturating_add(answer.tokens);
            if session.journal.get(&digest, &key).is_none_or(|known| known.opinion < answer.opinion) {
                session.journal.record(&digest, &key, answer)?;
            }
        }
    }
    if let left_out @ 1.. = summary.requests.saturating_sub(used) {
        let results = counted(left_out as u64, "result");
        session.observer.warn(&format!("left out {results} for text that the latest run does not have"));
    }
    let model = by_reviewer.keys().next().map_or("", |reviewer| &reviewer.model);
    session.finish(&subjects, model, summary)
}

fn read_results(path: &Path) -> Result<BTreeMap<Reviewer, Results>> {
    let bytes = read_limited(path, LARGEST_IMPORT).at_input(path)?;
    let mut results = BTreeMap::<_, Results>::new();
    for (index, line) in decode(&bytes).lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
        let wrong = |cause: &str| Error::usage(format!("{}:{}: {cause}", path.display(), index + 1));
        let result: Value = serde_json::from_str(line).map_err(|_| wrong("not a line of JSON"))?;
        if result["response"].is_null() && result["error"].is_null() {
            return Err(wrong("no `response` or `error`: import the batch's results, not its requests"));
        }
        let (digest, key, reviewer) = parse_id(result["custom_id"].as_str().unwrap_or_default())
            .ok_or_else(|| wrong("its `custom_id` is not one that `review --export` wrote"))?;
        let parts = results.entry(reviewer).or_default().entry(digest).or_default();
        // A file of errors and that of their second try may be joined in either order.
        if completion_in(&result).is_ok() || !parts.contains_key(&key) {
            parts.insert(key, result);
        }
    }
    if results.is_empty() { Err("the file holds no results").at_input(path) } else { Ok(results) }
}

fn parse_id(id: &str) -> Option<(String, String, Reviewer)> {
    let [digest, key, size, model] = id.splitn(4, '-').collect::<Vec<_>>()[..] else { return None };
    let part_tokens = size.parse().ok().filter(|size| *size >= Reviewer::SMALLEST_PART)?;
    (digest.len() == DIGEST_PART.len())
        .then(|| (digest.into(), key.into(), Reviewer { model: model.into(), part_tokens }))
}

fn completion_in(result: &Value) -> Result<Completion, String> {
    let (status, body) = (result["response"]["status_code"].as_u64(), &result["response"]["body"]);
    let completion = Completion::parse(body).filter(|_| status.is_none_or(|status| status == 200));
    completion.filter(|_| result["error"].is_null()).ok_or_else(|| {
        let said = result["error"]["message"].as_str().or(body["error"]["message"].as_str());
        format!("the request failed: {}", said.unwrap_or("its result is not a chat completion"))
    })
}
