//! What an agent did in one trial, in one form for every agent.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::model::labels;

labels! {
    pub enum Outcome {
        Completed = "completed",
        TimedOut = "timed_out",
        Failed = "failed",
    }
}

/// One use of a tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub tool: String,
    pub input: Value,
    pub output: String,
    pub is_error: bool,
}

impl Step {
    /// The shell command, if the step ran one. Every agent calls it `command`.
    pub fn command(&self) -> Option<&str> {
        self.input["command"].as_str()
    }

    /// Whether the step put the skill's instructions before the model.
    pub fn loads_skill(&self, name: &str) -> bool {
        let mut arguments =
            self.input.as_object().into_iter().flatten().filter_map(|(_, value)| value.as_str());
        let file = format!("{}/skill.md", name.to_lowercase());
        let loaded = match self.tool.as_str() {
            "load_skill" | "Skill" | "skill_view" => {
                arguments.any(|text| text.rsplit([':', '/']).next().is_some_and(|own| own.trim() == name))
            }
            _ => arguments.any(|text| text.to_lowercase().contains(&file)),
        };
        loaded && !self.is_error
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Transcript {
    pub outcome: Outcome,
    /// Why the trial did not complete.
    pub error: Option<String>,
    pub answer: String,
    /// `None` if the agent does not report its steps.
    pub steps: Option<Vec<Step>>,
    pub tokens: Option<i64>,
    /// The model, if the agent names it.
    pub model: Option<String>,
}

impl Default for Transcript {
    fn default() -> Self {
        Self {
            outcome: Outcome::Completed,
            error: None,
            answer: String::new(),
            steps: None,
            tokens: None,
            model: None,
        }
    }
}

impl Transcript {
    pub fn ended(self, outcome: Outcome, error: impl ToString) -> Self {
        Self { outcome, error: Some(error.to_string()), ..self }
    }

    pub fn each_step(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().flatten()
    }

    /// Rewrites every piece of text that came from the agent.
    pub fn rewrite(&mut self, change: &dyn Fn(&mut String)) {
        change(&mut self.answer);
        self.error.iter_mut().for_each(change);
        for step in self.steps.iter_mut().flatten() {
            change(&mut step.tool);
            change(&mut step.output);
            rewrite_strings(&mut step.input, change);
        }
    }

    /// The steps and the answer for a model to read, cut to a size that small context windows hold.
    pub fn digest_for_model(&self, hide_output: impl Fn(&Step) -> bool) -> String {
        const MOST_STEPS: usize = 30;
        let cut = crate::text::shorten;
        let show = |step: &Step| {
            let output = if hide_output(step) { "" } else { &step.output };
            format!("- {} {} -> {}\n", step.tool, cut(&step.input.to_string(), 600), cut(output, 400))
        };
        let earlier = self.each_step().count().saturating_sub(MOST_STEPS);
        let steps: String = self.each_step().skip(earlier).map(show).collect();
        let note =
            if earlier > 0 { format!("({earlier} earlier steps are left out)\n") } else { String::new() };
        format!(
            "<steps>\n{note}{steps}</steps>\n<answer>\n{}\n</answer>",
            crate::text::shorten(&self.answer, 12_000)
        )
    }

    /// As an ATIF trajectory, which is what graders written for SkillEvaluator and Harbor read.
    pub fn trajectory(&self, prompt: &str, agent: &str) -> Value {
        let mut steps = vec![json!({"step_id": 1, "source": "user", "message": prompt})];
        for step in self.each_step() {
            let (number, id) = (steps.len() + 1, format!("call_{}", steps.len()));
            steps.push(json!({
                "step_id": number, "source": "agent", "message": "",
                "tool_calls": [{"tool_call_id": id, "function_name": step.tool, "arguments": step.input}],
                "observation": {"results": [{"source_call_id": id, "content": step.output}]},
            }));
        }
        steps.push(json!({"step_id": steps.len() + 1, "source": "agent", "message": self.answer}));
        let agent = json!({"name": agent, "version": "unknown", "model_name": self.model});
        json!({"schema_version": "ATIF-v1.4", "session_id": "trial", "agent": agent, "steps": steps})
    }
}

fn rewrite_strings(value: &mut Value, change: &dyn Fn(&mut String)) {
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite_strings(item, change)),
        Value::Object(fields) => {
            let rewritten = std::mem::take(fields).into_iter().map(|(mut name, mut item)| {
                change(&mut name);
                rewrite_strings(&mut item, change);
                (name, item)
            });
            *fields = rewritten.collect();
        }
        _ => {}
    }
}
