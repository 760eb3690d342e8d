//! The shape of `evals/evals.json`.

use foldhash::HashSet;
use serde_json::Value;

use crate::checks::file_report::Draft;
use crate::checks::pass::Pass;

const MOST_FAULTS: usize = 10;

pub(super) fn check(pass: &mut Pass) {
    let Ok(file) = serde_json::from_str::<Value>(pass.document.text) else { return };
    let drafts = faults(&file).into_iter().take(MOST_FAULTS);
    pass.report
        .drafts
        .extend(drafts.map(|fault| Draft::new(&pass.checker.rules, "schema/invalid-evals").saying(fault)));
}

fn faults(file: &Value) -> Vec<String> {
    // The older form is a bare list.
    let Some(cases) =
        file.as_array().or_else(|| ["evals", "cases"].iter().find_map(|key| file.get(key)?.as_array()))
    else {
        return vec!["The file is neither a list of cases nor an object with an `evals` list".into()];
    };
    if cases.is_empty() {
        return vec!["There are no cases".into()];
    }
    let mut faults = Vec::new();
    let mut ids = HashSet::default();
    for (index, case) in cases.iter().enumerate() {
        let mut fault = |what: &str| faults.push(format!("Case {} {what}", index + 1));
        let has_text =
            |key: &str| case.get(key).and_then(Value::as_str).is_some_and(|text| !text.trim().is_empty());
        if !has_text("prompt") && !has_text("question") {
            fault("has no `prompt`");
        }
        match case.get("id") {
            None => {}
            Some(id @ (Value::String(_) | Value::Number(_))) => {
                let is_new = ids.insert(id.as_str().map_or_else(|| id.to_string(), str::to_owned));
                if !is_new {
                    fault("has the same `id` as an earlier one");
                }
            }
            Some(_) => fault("has an `id` that is neither text nor a number"),
        }
        if case.get("assertions").is_some_and(|assertions| !assertions.is_array() && !assertions.is_null()) {
            fault("has `assertions` that are not a list");
        }
    }
    faults
}
