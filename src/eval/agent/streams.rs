//! Reads what each kind of agent prints into a transcript.

use serde_json::{Value, json};

use crate::eval::{Outcome, Step, Transcript};
use crate::model::labels;
use crate::net::chat::content_text;

labels! {
    pub enum OutputForm {
        Text = "text",
        ClaudeCode = "claude-code",
        Codex = "codex",
        Hermes = "hermes",
    }
}

impl OutputForm {
    /// A stream that never reaches its last event has failed, with no error of its own.
    pub fn parse(self, stdout: &str) -> Transcript {
        let take: fn(&mut Reader, &Value) = match self {
            Self::Text => return Transcript { answer: stdout.trim().into(), ..Transcript::default() },
            Self::ClaudeCode => Reader::claude_code,
            Self::Codex => Reader::codex,
            Self::Hermes => Reader::hermes,
        };
        let events: Vec<Value> = match serde_json::from_str(stdout) {
            Ok(Value::Array(events)) => events,
            Ok(event) => vec![event],
            Err(_) => stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect(),
        };
        let mut reader = Reader::default();
        reader.transcript.outcome = Outcome::Failed;
        events.iter().for_each(|event| take(&mut reader, event));
        // A lone summary, as from `--output-format json`, says nothing of the steps.
        let steps = (events.len() > 1).then(|| reader.steps.into_iter().map(|(_, step)| step).collect());
        Transcript { steps, ..reader.transcript }
    }
}

#[derive(Default)]
struct Reader {
    transcript: Transcript,
    /// Each with the key that its result will come by, until it has come.
    steps: Vec<(Option<String>, Step)>,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// Everything that the model read and wrote, cached or not.
pub fn total_tokens(usage: &Value) -> Option<i64> {
    let parts = ["input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
    let sum = || parts.iter().filter_map(|part| usage[part].as_i64()).reduce(i64::saturating_add);
    usage["total_tokens"].as_i64().or(usage["total"].as_i64()).or_else(sum)
}

impl Reader {
    fn call(&mut self, key: &Value, tool: &Value, input: &Value) {
        let input = if input.is_object() { input.clone() } else { json!({}) };
        self.steps.push((
            Some(text(key)),
            Step { tool: text(tool), input, output: String::new(), is_error: false },
        ));
    }

    fn result(&mut self, key: &Value, output: &Value, is_error: bool) {
        let key = Some(text(key));
        if let Some((waiting, step)) = self.steps.iter_mut().find(|(waiting, _)| *waiting == key) {
            (*waiting, step.output, step.is_error) = (None, content_text(output), is_error);
        }
    }

    fn end(&mut self, error: Option<String>) {
        self.transcript.outcome = if error.is_some() { Outcome::Failed } else { Outcome::Completed };
        self.transcript.error = error.map(|error| format!("the agent reported: {error}"));
    }

    fn note_model(&mut self, event: &Value) {
        if event["subtype"] == "init" {
            self.transcript.model = Some(text(&event["model"])).filter(|model| !model.is_empty());
        }
    }

    fn claude_code(&mut self, event: &Value) {
        self.note_model(event);
        for block in event["message"]["content"].as_array().into_iter().flatten() {
            match block["type"].as_str() {
                Some("tool_use") => self.call(&block["id"], &block["name"], &block["input"]),
                Some("tool_result") => {
                    self.result(&block["tool_use_id"], &block["content"], block["is_error"] == true)
                }
                _ => {}
            }
        }
        if event["type"] == "result" {
            self.transcript.answer = text(&event["result"]);
            self.transcript.tokens = total_tokens(&event["usage"]);
            let said = if event["result"].is_string() { &event["result"] } else { &event["subtype"] };
            self.end((event["is_error"] == true).then(|| text(said)));
        }
    }

    fn codex(&mut self, event: &Value) {
        let item = &event["item"];
        let (id, kind) = (&item["id"], &item["type"]);
        match (event["type"].as_str(), kind.as_str()) {
            (Some("item.completed"), Some("agent_message")) => self.transcript.answer = text(&item["text"]),
            (
                Some("item.completed"),
                Some("command_execution" | "file_change" | "mcp_tool_call" | "web_search"),
            ) => {
                let fields = ["command", "changes", "tool", "arguments", "query"].into_iter();
                let input = fields.filter_map(|name| Some((name.to_owned(), item.get(name)?.clone())));
                self.call(id, kind, &Value::Object(input.collect()));
                let is_error = item["status"] == "failed" || item["status"] == "declined";
                self.result(id, &item["aggregated_output"], is_error);
            }
            (Some("turn.completed"), _) => {
                self.transcript.tokens = total_tokens(&event["usage"]);
                self.end(None);
            }
            (Some("turn.failed"), _) => self.end(Some(text(&event["error"]["message"]))),
            _ => {}
        }
    }

    fn hermes(&mut self, event: &Value) {
        self.note_model(event);
        let key = event.get("tool_call_id").unwrap_or(&event["name"]);
        match event["type"].as_str() {
            Some("tool_use") => self.call(key, &event["name"], &event["input"]),
            Some("tool_result") => self.result(key, &event["output"], event["is_error"] == true),
            Some("result") => {
                self.transcript.answer = text(&event["text"]);
                self.transcript.tokens = total_tokens(&event["tokens"]);
                let code = event["exit_code"].as_i64().filter(|code| *code != 0);
                self.end(
                    event["error"]
                        .as_str()
                        .map(str::to_owned)
                        .or(code.map(|code| format!("exit code {code}"))),
                );
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_summary_alone_leaves_the_steps_unknown() {
        let summary =
            r#"{"type": "result", "result": "4", "usage": {"input_tokens": 7, "output_tokens": 2}}"#;
        let transcript = OutputForm::ClaudeCode.parse(summary);
        assert_eq!(
            (transcript.outcome, transcript.steps, transcript.tokens),
            (Outcome::Completed, None, Some(9))
        );
    }

    #[test]
    fn a_reported_failure_keeps_its_cause() {
        let failures = [
            (OutputForm::ClaudeCode, r#"{"type": "result", "is_error": true, "result": "no credit"}"#),
            (OutputForm::Codex, r#"{"type": "turn.failed", "error": {"message": "no credit"}}"#),
            (OutputForm::Hermes, r#"{"type": "result", "exit_code": 1, "error": "no credit"}"#),
        ];
        for (form, line) in failures {
            let transcript = form.parse(&format!("a banner\n{line}\n"));
            assert_eq!(transcript.outcome, Outcome::Failed);
            assert!(transcript.error.unwrap().ends_with("no credit"));
            assert_eq!(form.parse("{\"type\": \"system\"}\n{\"type\": \"res").outcome, Outcome::Failed);
        }
    }
}
