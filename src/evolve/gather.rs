//! The cases: given ones, invented ones, and past requests given an expected output.

use std::path::PathBuf;

use crate::eval::cases::{Case, NewCase, cases_document, draft_cases, expectation_for, read_cases};
use crate::eval::{Journal, Model, SkillText, Subject};
use crate::model::{Observer, Result};

/// The cases in `files`, else the skill's own.
pub fn given_cases(baseline: &Subject, files: &[PathBuf]) -> Result<Vec<Case>> {
    if files.is_empty() {
        return Ok(baseline.cases(None)?.unwrap_or_default());
    }
    let mut all = Vec::new();
    for (index, path) in files.iter().enumerate() {
        let prefix = if files.len() > 1 { format!("file{}-", index + 1) } else { String::new() };
        let cases = baseline.cases(Some(path))?.into_iter().flatten();
        all.extend(cases.map(|case| Case { id: format!("{prefix}{}", case.id), ..case }));
    }
    Ok(all)
}

/// Each source is written to the run's folder once, so a resumed run has the same cases.
pub fn gather_cases(
    skill: &SkillText,
    (generate, requests): (usize, &[String]),
    model: &Model,
    journal: &Journal,
    observer: &dyn Observer,
) -> Result<Vec<Case>> {
    let kept = |source: &str, write: &dyn Fn() -> Result<Vec<NewCase>>| {
        let path = journal.dir().join(format!("cases-{source}.json"));
        if !path.exists() {
            let mut cases = write()?;
            if cases.is_empty() {
                observer.warn("no past request is one that the skill applies to");
                return Ok(Vec::new());
            }
            cases.iter_mut().for_each(|case| case.id = format!("{source}-{}", case.id));
            crate::disk::write_atomically(&path, cases_document(&skill.name, &cases).as_bytes())?;
        }
        read_cases(&path, journal.dir(), &skill.names())
    };
    let mut cases = Vec::new();
    if generate > 0 {
        cases.extend(kept("generated", &|| draft_cases(model, skill, generate))?);
    }
    if !requests.is_empty() {
        cases.extend(kept("past", &|| from_requests(skill, requests, model, observer))?);
    }
    Ok(cases)
}

fn from_requests(
    skill: &SkillText,
    requests: &[String],
    model: &Model,
    observer: &dyn Observer,
) -> Result<Vec<NewCase>> {
    const MOST_FAILURES_IN_A_ROW: usize = 3;
    let (mut cases, mut in_a_row) = (Vec::new(), 0);
    for (index, request) in requests.iter().enumerate() {
        match expectation_for(model, skill, request) {
            Ok(expectation) => {
                in_a_row = 0;
                cases.extend(expectation.map(|expected_output| NewCase {
                    id: (index + 1).to_string(),
                    kind: "contextual",
                    prompt: request.clone(),
                    expected_output,
                    assertions: Vec::new(),
                    expected_skill: Some(skill.name.clone()),
                    expected_script: None,
                }));
            }
            Err(error) => {
                in_a_row += 1;
                if in_a_row == MOST_FAILURES_IN_A_ROW || model.budget.left() == 0 {
                    return Err(error);
                }
                observer.warn(&format!("past request {} is left out: {error}", index + 1));
            }
        }
    }
    Ok(cases)
}
