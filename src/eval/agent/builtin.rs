//! A small tool loop. The model is called from here, outside the sandbox; only its commands go in.

use std::time::{Duration, Instant};

use super::Task;
use crate::eval::sandbox::{Job, Place, Room};
use crate::eval::{Model, Outcome, Step, Transcript};
use crate::model::Result;
use crate::net::chat::{Prompt, ToolCall};
use crate::text::shorten;

pub const SKILLS_DIR: &str = ".agents/skills";
const LONGEST_OUTPUT: usize = 10_000;
/// So that one command that hangs does not cost the whole trial.
const LONGEST_COMMAND: Duration = Duration::from_secs(120);

pub struct Builtin {
    pub model: Model,
    pub max_steps: usize,
}

impl Builtin {
    pub fn perform(&self, task: &Task, room: &Room) -> Result<Transcript> {
        let deadline = Instant::now() + task.time;
        let mut prompt = opening(task, room);
        let mut transcript = Transcript { steps: Some(Vec::new()), tokens: Some(0), ..Transcript::default() };
        let late = |transcript: Transcript| transcript.ended(Outcome::TimedOut, "the agent ran out of time");
        loop {
            if Instant::now() >= deadline {
                return Ok(late(transcript));
            }
            let reply = match self.model.complete_by(&prompt, deadline) {
                Ok(reply) => reply,
                // A socket's timer may fire a moment early.
                Err(_) if Instant::now() + Duration::from_millis(50) >= deadline => {
                    return Ok(late(transcript));
                }
                Err(error) => return Ok(transcript.ended(Outcome::Failed, error)),
            };
            transcript.tokens =
                transcript.tokens.zip(reply.tokens).map(|(sum, more)| sum.saturating_add(more));
            transcript.answer.clone_from(&reply.text);
            let steps = transcript.steps.get_or_insert_default();
            // An agent that uses up its steps is graded on what it has said so far.
            if reply.tool_calls.is_empty() || steps.len() + reply.tool_calls.len() > self.max_steps {
                return Ok(transcript);
            }
            prompt.push_reply(&reply);
            for call in &reply.tool_calls {
                let result = use_tool(call, task, room, deadline)?;
                let is_error = result.is_err();
                let (Ok(output) | Err(output)) = result;
                prompt.push_tool_result(call, &output);
                steps.push(Step { tool: call.name.clone(), input: call.arguments.clone(), output, is_error });
            }
        }
    }
}

/// As in other agents, the model sees a skill's name and description, and must ask for the rest.
fn opening(task: &Task, room: &Room) -> Prompt {
    let mut system = format!(
        "You are an agent working in the folder {}. Do what the user asks, with the tools if you need them, \
         and end with your answer.",
        room.inside(Place::Workspace)
    );
    if let Some(skill) = task.skill {
        system.push_str("\n\nIf one of these skills applies to the request, load it first and follow it.");
        system.push_str(&format!("\n- {}: {}", skill.text.name, skill.text.description));
    }
    let mut prompt = Prompt::new(&system, task.prompt);
    prompt.offer_tool("shell", "Runs a shell command and returns its output.", "command");
    if task.skill.is_some() {
        prompt.offer_tool("load_skill", "Returns a skill's instructions.", "name");
    }
    prompt
}

/// The inner error is the model's to deal with.
fn use_tool(call: &ToolCall, task: &Task, room: &Room, deadline: Instant) -> Result<Result<String, String>> {
    let argument = |name: &str| call.arguments[name].as_str();
    Ok(match (call.name.as_str(), argument("command"), argument("name")) {
        ("shell", Some(command), _) => return shell(command, task, room, deadline),
        ("load_skill", _, Some(name)) => match task.skill.filter(|skill| skill.text.name == name.trim()) {
            Some(skill) => {
                let dir = format!("{}/{SKILLS_DIR}/{}", room.inside(Place::Home), skill.text.name);
                Ok(format!("The skill's files are in {dir}\n\n{}", skill.text.skill_md))
            }
            None => Err("There is no such skill.".into()),
        },
        _ => Err("Unknown tool, or its arguments are not a JSON object with the field it needs.".into()),
    })
}

fn shell(command: &str, task: &Task, room: &Room, deadline: Instant) -> Result<Result<String, String>> {
    // On standard input, a command has no limit on its length. Skills assume bash where there is one.
    const START: &str = r#"exec "$(command -v bash || echo sh)" -c 'eval "$(cat)"'"#;
    let finished = room.run(Job {
        words: ["sh", "-c", START].map(String::from).into(),
        input: command,
        env: task.env.into(),
        network: task.network,
        is_bridged: false,
        time: deadline.saturating_duration_since(Instant::now()).min(LONGEST_COMMAND),
    })?;
    let (stdout, stderr) =
        (shorten(&finished.stdout, LONGEST_OUTPUT), shorten(&finished.stderr, LONGEST_OUTPUT));
    Ok(match finished.status {
        Some(status) if status.success() => Ok(format!("{stdout}{stderr}")),
        Some(status) => Err(format!("{stdout}{stderr}\n[{status}]")),
        None => Err(format!("{stdout}{stderr}\n[the command ran out of time]")),
    })
}
