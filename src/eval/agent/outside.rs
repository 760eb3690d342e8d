//! An agent that is another program, started from a command template inside the sandbox.

use std::fmt::{self, Display};
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use regex::{Captures, Regex};

use super::{OutputForm, Preset, Task};
use crate::eval::relay::{Listening, Relay};
use crate::eval::sandbox::{Job, Place, Room};
use crate::eval::{Budget, Outcome, Transcript};
use crate::model::{AtPath, Error, Result};

const PLACEHOLDERS: [&str; 7] =
    ["prompt", "prompt_file", "workspace", "home", "skills_dir", "model", "usage_file"];
const PROMPT_FILE: &str = "prompt.txt";
const USAGE_FILE: &str = "usage.json";

/// `${name}` belongs to a shell, and is left for it.
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\$?)\{([a-z_]+)\}").expect("a fixed pattern"));

/// A command line that was split into words before any placeholder is filled. No shell reads it.
#[derive(Debug, Clone)]
pub struct Template(Vec<String>);

impl Template {
    pub fn parse(text: &str) -> Result<Self> {
        let words = shlex::split(text).filter(|words| !words.is_empty());
        let template =
            Self(words.ok_or_else(|| Error::usage("the agent's command is empty or has an open quote"))?);
        if let Some(unknown) = template.placeholders().find(|name| !PLACEHOLDERS.contains(name)) {
            let known = PLACEHOLDERS.join("}, {");
            return Err(Error::usage(format!(
                "the agent's command has {{{unknown}}}, which is not one of {{{known}}}"
            )));
        }
        Ok(template)
    }

    fn placeholders(&self) -> impl Iterator<Item = &str> {
        let found =
            self.0.iter().flat_map(|word| PLACEHOLDER.captures_iter(word)).map(|found| found.extract().1);
        found.filter_map(|[dollar, name]| dollar.is_empty().then_some(name))
    }

    pub fn uses(&self, placeholder: &str) -> bool {
        self.placeholders().any(|name| name == placeholder)
    }

    pub fn program(&self) -> &str {
        &self.0[0]
    }

    fn fill(&self, value_of: impl Fn(&str) -> String) -> Vec<String> {
        let fill =
            |found: &Captures| if found[1].is_empty() { value_of(&found[2]) } else { found[0].to_owned() };
        self.0.iter().map(|word| PLACEHOLDER.replace_all(word, fill).into_owned()).collect()
    }
}

impl Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.0)
    }
}

pub struct Outside {
    pub name: String,
    pub template: Template,
    /// The template's program, as the sandbox finds it.
    pub program: String,
    pub output: OutputForm,
    pub skills_dir: PathBuf,
    /// A preset calls its model through a relay.
    pub preset: Option<(&'static Preset, Arc<Relay>)>,
    pub model: Option<String>,
    pub budget: Budget,
}

impl Outside {
    pub fn perform(&self, task: &Task, room: &Room) -> Result<Transcript> {
        if let Err(error) = self.budget.spend() {
            return Ok(Transcript::default().ended(Outcome::Failed, error));
        }
        let prompt_file = room.host(Place::Logs).join(PROMPT_FILE);
        fs::write(&prompt_file, task.prompt).at(&prompt_file)?;
        let mut env = task.env.to_vec();
        let mut listening = None;
        if let Some((preset, relay)) = &self.preset {
            let origin = &listening.insert(Listening::start(relay, room, task.network, task.time)?).origin;
            env.extend(relay.variables(origin));
            let (variable, folder) = preset.home_variable;
            let dir = room.host(Place::Home).join(folder);
            fs::create_dir_all(&dir).at(&dir)?;
            env.push((variable.into(), format!("{}/{folder}", room.inside(Place::Home))));
            if let Some((name, text)) = preset.settings_file {
                fs::write(dir.join(name), text(origin, task.network)).at(&dir)?;
            }
        }
        let is_in_command = self.template.uses("prompt") || self.template.uses("prompt_file");
        let input = if is_in_command { "" } else { task.prompt };
        let words = self.words(task.prompt, room);
        let is_bridged = listening.as_ref().is_some_and(|listening| listening.is_bridged);
        let finished =
            room.run(Job { words, input, env, network: task.network, is_bridged, time: task.time })?;
        drop(listening);

        let mut transcript = self.output.parse(&finished.stdout);
        let usage = room.read(Place::Logs, USAGE_FILE).and_then(|text| serde_json::from_str(&text).ok());
        transcript.tokens = transcript.tokens.or(usage.as_ref().and_then(super::streams::total_tokens));
        let ending = || format!("the agent {}", finished.ending());
        Ok(match finished.status {
            None => transcript.ended(Outcome::TimedOut, "the agent ran out of time"),
            Some(_) if transcript.outcome == Outcome::Failed && transcript.error.is_some() => transcript,
            Some(status) if !status.success() => transcript.ended(Outcome::Failed, ending()),
            Some(_) if transcript.outcome == Outcome::Failed => transcript
                .ended(Outcome::Failed, format!("the agent printed no result in the form `{}`", self.output)),
            Some(_) => transcript,
        })
    }

    fn words(&self, prompt: &str, room: &Room) -> Vec<String> {
        let mut words = self.template.fill(|placeholder| match placeholder {
            // So that it is not taken for a flag.
            "prompt" if prompt.starts_with('-') => format!(" {prompt}"),
            "prompt" => prompt.into(),
            "prompt_file" => format!("{}/{PROMPT_FILE}", room.inside(Place::Logs)),
            "usage_file" => format!("{}/{USAGE_FILE}", room.inside(Place::Logs)),
            "workspace" => room.inside(Place::Workspace),
            "home" => room.inside(Place::Home),
            "skills_dir" => format!("{}/{}", room.inside(Place::Home), self.skills_dir.display()),
            _ => self.model.clone().unwrap_or_default(),
        });
        words[0].clone_from(&self.program);
        words
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_stays_one_word_and_is_not_filled_again() {
        let template = Template::parse("run --ask={prompt} '${home} x'").unwrap();
        assert_eq!(template.fill(|_| "a; b {home}".into()), ["run", "--ask=a; b {home}", "${home} x"]);
    }

    #[test]
    fn a_misspelt_placeholder_is_refused() {
        assert!(Template::parse("run {promt}").unwrap_err().to_string().contains("{promt}"));
    }
}
