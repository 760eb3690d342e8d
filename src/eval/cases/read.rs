//! Turns a file's entries into cases, and finds their inputs and graders.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use regex::RegexBuilder;
use serde_json::Value;

use super::entries::{Fields, PROMPT, Parsed, entries_of, field, list, name, snake_case, text, tidy_names};
use super::{Assertion, Case, EVALS_DIR, Input, Trigger};
use crate::disk::{confined_relative, read_limited};
use crate::model::{AtPath, Error, Result};
use crate::text::{decode, redact, shorten};

const FILE_NAMES: [&str; 4] = ["evals.json", "evals.jsonl", "evals.yaml", "evals.yml"];
const GRADER_NAMES: [&str; 2] = ["grader.py", "grader.sh"];
const INPUTS_DIR: &str = "files";
const LARGEST_FILE: u64 = 32 << 20;
/// Outside agents take the prompt as one argument, which Linux limits to 128 KiB.
const LONGEST_PROMPT: usize = 100_000;

/// Each is a compiled pattern of some 20 kB.
const MOST_RULES: usize = 5000;

const EXPECTED_OUTPUT: &[&str] = &["expected_output", "ground_truth"];
const ASSERTIONS: &[&str] = &["assertions", "expected_behavior", "expectations"];

pub fn find_cases_file(skill_dir: &Path) -> Option<PathBuf> {
    first_file(&skill_dir.join(EVALS_DIR), &FILE_NAMES)
}

fn first_file(dir: &Path, names: &[&str]) -> Option<PathBuf> {
    let files: Vec<PathBuf> = std::fs::read_dir(dir).ok()?.flatten().map(|entry| entry.path()).collect();
    let is_named =
        |file: &Path, name: &str| file.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name));
    names.iter().find_map(|name| files.iter().filter(|file| is_named(file, name)).min().cloned())
}

/// Reads the cases in `path`. Inputs and graders are looked for in `dir`, and `names` are those that
/// the skill under trial goes by.
pub fn read_cases(path: &Path, dir: &Path, names: &[&str]) -> Result<Vec<Case>> {
    let bytes = read_limited(path, LARGEST_FILE).at_input(path)?;
    let entries = entries_of(&decode(&bytes), path).at_input(path)?;
    if entries.is_empty() {
        return Err("holds no case").at_input(path);
    }
    let reader = Reader { dir, names, shared_grader: first_file(dir, &GRADER_NAMES) };
    let (mut ids, mut rules) = (HashSet::new(), 0);
    let read_one = |(index, (place, entry)): (usize, (String, Value))| {
        let case = reader.case(entry, index, &mut rules).and_then(|case| match ids.insert(case.id.clone()) {
            true => Ok(case),
            false => Err(format!("the id `{}` is used twice", case.id)),
        });
        case.map_err(|fault| Error::usage(format!("{}: {place}: {}", path.display(), redact(&fault))))
    };
    entries.into_iter().enumerate().map(read_one).collect()
}

struct Reader<'a> {
    dir: &'a Path,
    names: &'a [&'a str],
    shared_grader: Option<PathBuf>,
}

impl Reader<'_> {
    /// `rules` counts those of the whole file.
    fn case(&self, entry: Value, index: usize, rules: &mut usize) -> Parsed<Case> {
        let Value::Object(fields) = entry else { return Err("expected an object with a `prompt`".into()) };
        let mut fields = tidy_names(fields);
        let id = text(&fields, &["id"]).unwrap_or_else(|| (index + 1).to_string());
        let prompt = text(&fields, PROMPT).ok_or("has no `prompt`")?;
        if prompt.len() > LONGEST_PROMPT || prompt.contains('\0') {
            return Err(format!("a prompt is text of at most {LONGEST_PROMPT} bytes; put data in `files`"));
        }
        // Beside `task_input`, `expected_behavior` is the one description of a good answer.
        let is_rubric = fields.contains_key("task_input") && field(&fields, EXPECTED_OUTPUT).is_none();
        let rubric = fields.get("expected_behavior").and_then(Value::as_str).filter(|_| is_rubric);
        let (expected_output, assertions) = match rubric {
            Some(rubric) => (Some(rubric.trim().to_owned()), list(&fields, &["assertions"])),
            None => (text(&fields, EXPECTED_OUTPUT), list(&fields, ASSERTIONS)),
        };
        let assertions = assertions.iter().map(|written| assertion(written, rules)).collect::<Parsed<_>>()?;
        let grader = text(&fields, &["grader"]).map(|path| self.locate(&path).map(|input| input.source));
        let grader = grader.or(self.shared_grader.as_deref().map(|path| self.confine(path))).transpose()?;
        let (trigger, inputs) = (self.trigger(&fields)?, self.inputs(&fields)?);
        let expected_script = name(&fields, "expected_script");
        fields.insert("id".into(), id.clone().into());
        fields.insert("prompt".into(), prompt.clone().into());
        fields.insert("expected_output".into(), expected_output.clone().into());
        let entry = fields.into();
        Ok(Case { id, prompt, expected_output, assertions, trigger, expected_script, inputs, grader, entry })
    }

    fn trigger(&self, fields: &Fields) -> Parsed<Trigger> {
        let is_ours = |name: &str| self.names.iter().any(|own| own.eq_ignore_ascii_case(name.trim()));
        let names_ours = |keys| list(fields, keys).iter().filter_map(Value::as_str).any(is_ours);
        if !list(fields, &["expected_skill"]).iter().all(Value::is_string) {
            return Err("`expected_skill` is a skill's name, or null".into());
        }
        Ok(match text(fields, &["should_trigger"]).map(|word| word.to_lowercase()).as_deref() {
            Some("true" | "yes" | "1") => Trigger::Expected,
            Some("false" | "no" | "0") => Trigger::Unwanted,
            Some(other) => return Err(format!("`should_trigger` is `{other}`, not true or false")),
            None if names_ours(&["expected_skill"]) || !fields.contains_key("expected_skill") => {
                Trigger::Expected
            }
            None if names_ours(&["acceptable_skills", "acceptable_alternates"]) => Trigger::Either,
            None => Trigger::Unwanted,
        })
    }

    /// What `files` names, or all of `files/` if the case does not say.
    fn inputs(&self, fields: &Fields) -> Parsed<Vec<Input>> {
        if !fields.contains_key("files") {
            let all = self.dir.join(INPUTS_DIR);
            let input = || self.confine(&all).map(|source| Input { source, name: PathBuf::new() });
            return all.is_dir().then(input).into_iter().collect();
        }
        let paths = list(fields, &["files"]).iter().map(|path| path.as_str().ok_or("`files` holds paths"));
        paths.map(|path| self.locate(path?)).collect()
    }

    /// A path is written from the skill's folder, from `evals/`, or from `evals/files/`.
    fn locate(&self, written: &str) -> Parsed<Input> {
        let path = confined_relative(written).ok_or(format!("`{written}` leaves the folder of the cases"))?;
        let path = path.strip_prefix(EVALS_DIR).unwrap_or(&path);
        let places = [self.dir.join(path), self.dir.join(INPUTS_DIR).join(path)];
        let found = places.iter().find(|place| place.exists() && path.file_name().is_some());
        let source = self.confine(found.ok_or(format!("`{written}` is not beside the cases"))?)?;
        Ok(Input { source, name: path.strip_prefix(INPUTS_DIR).unwrap_or(path).into() })
    }

    /// A link must not bring one of the user's files into the sandbox.
    fn confine(&self, path: &Path) -> Parsed<PathBuf> {
        let real = path.canonicalize().ok();
        let inside = real.zip(self.dir.canonicalize().ok()).filter(|(real, dir)| real.starts_with(dir));
        let name = path.file_name().unwrap_or_default().display();
        inside.map(|(real, _)| real).ok_or(format!("`{name}` is a link that leaves the folder of the cases"))
    }
}

fn assertion(written: &Value, rules: &mut usize) -> Parsed<Assertion> {
    let fields = match written {
        Value::String(sentence) => return Ok(Assertion::Judged(sentence.clone())),
        Value::Object(fields) => tidy_names(fields.clone()),
        _ => return Err("an assertion is a sentence or an object".into()),
    };
    let sentence = text(&fields, &["text", "description"]);
    let kind = snake_case(&text(&fields, &["type"]).unwrap_or_default());
    let is_wanted = !kind.starts_with("not_");
    let is_literal = match kind.trim_start_matches("not_") {
        "contains" | "contains_phrase" => true,
        "contains_pattern" | "regex" => false,
        _ => {
            return sentence
                .map(Assertion::Judged)
                .ok_or(format!("an assertion of type `{kind}` needs `text`"));
        }
    };
    *rules += 1;
    if *rules > MOST_RULES {
        return Err(format!(
            "the file has more `contains` and `regex` assertions than the limit of {MOST_RULES}"
        ));
    }
    let value = text(&fields, &["pattern", "phrase", "value"]).or(sentence.clone());
    let value = value.ok_or(format!("an assertion of type `{kind}` needs `value`"))?;
    let source = if is_literal { regex::escape(&value) } else { value.clone() };
    let label = sentence.unwrap_or_else(|| format!("{kind} {value}"));
    let pattern =
        RegexBuilder::new(&source).case_insensitive(true).multi_line(true).build().map_err(|error| {
            let cause = error.to_string();
            format!("the pattern `{}`: {}", shorten(&value, 80), cause.lines().last().unwrap_or_default())
        })?;
    Ok(Assertion::Rule { label, pattern, is_wanted })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(name: &str, content: impl AsRef<[u8]>) -> Result<Vec<Case>> {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join(name), content).unwrap();
        read_cases(&dir.path().join(name), dir.path(), &["demo"])
    }

    #[test]
    fn every_form_gives_the_same_cases() {
        let first =
            r#"{"id": 1, "prompt": "Sort.", "expected_output": "Sorted.", "assertions": ["Is short"]}"#;
        let second = r#"{"id": "b", "prompt": "Sing.", "expected_skill": null}"#;
        let lines = format!("{first}\r\n\r\n{second}\r\n");
        let yaml = "evals:\n- id: 1\n  prompt: Sort.\n  expected_output: Sorted.\n  assertions: [Is short]\n\
                    - {id: b, prompt: Sing., expected_skill: null}\n";
        let old = r#"[{"ID": "1", "Question": "Sort.", "ground_truth": "Sorted.", "expected_behavior": ["Is short"],
            "expected_skill": "Demo"}, {"id": "b", "question": "Sing.", "should_trigger": false}]"#;
        let forms = [
            (
                "evals.json",
                format!("\u{FEFF}{{\"skill_name\": \"demo\", \"evals\": [{first}, {second}]}}").into(),
            ),
            ("evals.jsonl", lines.encode_utf16().flat_map(u16::to_le_bytes).collect()),
            ("evals.YAML", Vec::from(yaml)),
            ("evals.json", Vec::from(old)),
            ("evals.json", old.replace("ground_truth", "groundTruth").replace("should_t", "shouldT").into()),
            ("evals.json", old.replace("\"Demo\"", "[\"other\", \"demo\"]").into()),
        ];
        for (name, content) in forms {
            let [sort, sing] = &read(name, content).unwrap()[..] else { panic!("{name}") };
            assert_eq!((sort.id.as_str(), sort.prompt.as_str()), ("1", "Sort."));
            assert_eq!(
                (sort.expected_output.as_deref(), sort.judged_assertions()),
                (Some("Sorted."), vec!["Is short"])
            );
            assert_eq!(
                (sort.trigger, sing.trigger, sing.id.as_str()),
                (Trigger::Expected, Trigger::Unwanted, "b")
            );
        }
    }

    #[test]
    fn a_hermes_rubric_is_the_expected_output() {
        let cases = read(
            "a.jsonl",
            r#"{"task_input": "Sort.", "expected_behavior": "Sorts.", "difficulty": "easy"}"#,
        );
        let case = &cases.unwrap()[0];
        assert_eq!((case.expected_output.as_deref(), case.assertions.len()), (Some("Sorts."), 0));
    }

    #[test]
    fn a_case_for_another_skill_is_negative_unless_ours_is_acceptable() {
        let text = r#"[{"prompt": "a", "expected_skill": "other"},
            {"prompt": "b", "expected_skill": "other", "acceptable_skills": ["demo"]}]"#;
        let triggers: Vec<_> = read("a.json", text).unwrap().iter().map(|case| case.trigger).collect();
        assert_eq!(triggers, [Trigger::Unwanted, Trigger::Either]);
    }

    #[test]
    fn the_rule_after_the_last_one_allowed_is_refused() {
        let (rule, mut rules) = (serde_json::json!({"type": "Not Contains", "value": "a"}), MOST_RULES - 1);
        assert!(matches!(assertion(&rule, &mut rules), Ok(Assertion::Rule { is_wanted: false, .. })));
        assert!(assertion(&rule, &mut rules).unwrap_err().contains("limit"));
    }

    #[test]
    fn a_fault_is_named_with_its_place() {
        let faults = [
            ("", "holds no case"),
            ("{\"prompt\": \"a\"}\n{\"id\": 2}\n", "line 2: has no `prompt`"),
            ("{\"prompt\": \"a\"}\n{\"prompt\n", "line 3"),
            (r#"[{"id": 1, "prompt": "a"}, {"id": "1", "prompt": "b"}]"#, "case 2: the id `1` is used twice"),
            (r#"[{"prompt": "a", "files": ["../x"]}]"#, "leaves the folder"),
            (r#"[{"prompt": "a", "files": "x.csv"}]"#, "`x.csv` is not beside"),
            (r#"[{"prompt": "a", "assertions": [{"type": "regex", "value": "("}]}]"#, "unclosed group"),
            (r#"[{"prompt": "a", "expected_skill": true}]"#, "is a skill's name, or null"),
            (r#"{"evals": 3}"#, "a list of cases"),
        ];
        for (text, expected) in faults {
            let message = read("a.json", text).unwrap_err().to_string();
            assert!(message.contains("a.json: ") && message.contains(expected), "{message}");
        }
    }
}
