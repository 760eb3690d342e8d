//! Which agent to run: the built-in one, a preset, or a command of the user's.

use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Duration;

use super::relay_args;
use crate::cli::context::Context;
use crate::cli::environment::{find_program, variable};
use crate::cli::setup::endpoint::{Endpoint, HOW_TO_SET};
use crate::eval::Budget;
use crate::eval::agent::{Agent, BUILTIN_NAME, Builtin, OutputForm, Outside, PRESETS, Preset, Template};
use crate::eval::relay::Relay;
use crate::eval::sandbox::{Isolation, Sandbox, installation_of};
use crate::model::{AtPath, Error, Observer, Result};

const DEFAULT_MAX_STEPS: usize = 20;
const DEFAULT_SKILLS_DIR: &str = ".agents/skills";
/// The name of an agent that is given only by its command.
const UNNAMED: &str = "command";

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Agent")]
pub struct AgentArgs {
    /// builtin, claude-code, codex, hermes, hermes-oneshot, or a name of your own [default: builtin]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// The agent's command line, with {prompt}, {prompt_file}, {workspace}, {home}, {skills_dir},
    /// {model} or {usage_file}. With neither of the first two, the prompt is on standard input
    #[arg(long, value_name = "TEMPLATE")]
    agent_command: Option<String>,
    /// What that command prints: text, or the events of claude-code, codex or hermes [default: text]
    #[arg(long, value_name = "FORM")]
    agent_output: Option<OutputForm>,
    /// The most tool calls in one trial of the built-in agent [default: 20]
    #[arg(long, value_name = "N")]
    max_steps: Option<NonZeroUsize>,
}

/// What the flags give any agent.
pub struct Allowed {
    pub env: Vec<(String, String)>,
    pub network: bool,
    pub time: Duration,
}

/// An agent, and what it needs inside the sandbox.
pub struct Hired {
    pub agent: Agent,
    pub env: Vec<(String, String)>,
    pub network: bool,
}

impl AgentArgs {
    /// Adds the agent's own program to what `sandbox` shows.
    pub fn resolve(
        &self,
        context: &Context,
        (endpoint, model): (Option<&Endpoint>, Option<&str>),
        sandbox: &mut Sandbox,
        allowed: Allowed,
        budget: &Budget,
    ) -> Result<Hired> {
        let config = &context.config.eval;
        let unnamed = self.agent_command.as_ref().map(|_| UNNAMED);
        let name = self.agent.as_deref().or(unnamed).or(config.agent.as_deref()).unwrap_or(BUILTIN_NAME);
        if !name.replace('-', "").eq_ignore_ascii_case(BUILTIN_NAME) {
            return self.outside(context, name, model, sandbox, allowed, budget);
        }
        if self.agent_command.is_some() {
            return Err(Error::usage("the built-in agent takes no --agent-command"));
        }
        let endpoint = endpoint.ok_or_else(|| {
            Error::usage(format!("the built-in agent needs a model: {HOW_TO_SET}; or name another --agent"))
        })?;
        let max_steps = self.max_steps.map_or(DEFAULT_MAX_STEPS, usize::from);
        let agent = Agent::Builtin(Builtin { model: endpoint.model(model, "--model", budget)?, max_steps });
        Ok(Hired { agent, env: allowed.env, network: allowed.network })
    }

    fn outside(
        &self,
        context: &Context,
        name: &str,
        model: Option<&str>,
        sandbox: &mut Sandbox,
        allowed: Allowed,
        budget: &Budget,
    ) -> Result<Hired> {
        let agents = &context.config.eval.agents;
        let preset = Preset::named(name);
        let own = agents.get(name).or_else(|| agents.get(preset?.name)).cloned().unwrap_or_default();
        let name = preset.map_or(name, |preset| preset.name);
        let command = self.agent_command.clone().or(own.command);
        let is_sandboxed = !matches!(sandbox.isolation, Isolation::None { .. });
        let command =
            command.or(preset.map(|preset| preset.command_line(is_sandboxed))).ok_or_else(|| {
                let presets = PRESETS.iter().map(|preset| preset.name);
                let known: Vec<&str> = [BUILTIN_NAME]
                    .into_iter()
                    .chain(presets)
                    .chain(agents.keys().map(String::as_str))
                    .collect();
                Error::usage(format!(
                    "no agent is named `{name}`; use {}, or give --agent-command",
                    known.join(", ")
                ))
            })?;
        let model = model.map(str::to_owned).or(own.model);
        let mut template = Template::parse(&command)?;
        match (&model, template.uses("model")) {
            (None, true) => return Err(Error::usage("the agent's command has {model}, so it needs --model")),
            (Some(_), false) if preset.is_some() => {
                template = Template::parse(&format!("{command} --model {{model}}"))?
            }
            _ => {}
        }
        let skills_dir = own.skills_dir.as_deref().or(preset.map(|preset| preset.skills_dir));
        let skills_dir =
            crate::disk::confined_relative(skills_dir.unwrap_or(DEFAULT_SKILLS_DIR).trim_start_matches("~/"))
                .ok_or_else(|| Error::usage("an agent's `skills_dir` is a path inside its home"))?;
        let program = admit_program(template.program(), sandbox)?;
        let mut env = [required_variables(&own.env)?, allowed.env].concat();
        let network = allowed.network || own.network.unwrap_or(false);
        let mut relay = None;
        if let Some(preset) = preset {
            let (keys, upstreams) = (preset.keys(), relay_args::upstreams(preset, &env)?);
            if !keys.iter().any(|key| variable(key).is_some()) && own.env.is_empty() {
                let keys = keys.join(" or ");
                context
                    .console
                    .warn(&format!("{name} starts in a fresh home with no login, and {keys} is not set"));
            }
            // Its key stays outside even if it is named.
            env.retain(|(name, _)| !keys.contains(&name.as_str()));
            env.splice(..0, relay_args::settings(preset, &upstreams, network));
            sandbox.check_bridge(network)?;
            relay = Some(Relay::new(upstreams, network, allowed.time));
        }
        let agent = Agent::Outside(Outside {
            name: name.into(),
            program,
            template,
            output: self
                .agent_output
                .or(own.output)
                .or(preset.map(|preset| preset.output))
                .unwrap_or(OutputForm::Text),
            skills_dir,
            preset: preset.zip(relay),
            model,
            budget: budget.clone(),
        });
        Ok(Hired { agent, env, network })
    }
}

pub fn required_variables(names: &[String]) -> Result<Vec<(String, String)>> {
    let read = |name: &String| match name.split_once('=') {
        Some((name, _)) => {
            Err(Error::usage(format!("give only the name {name}, and set it in the environment")))
        }
        None => match variable(name) {
            Some(value) => Ok((name.clone(), value)),
            None => Err(Error::usage(format!("the variable {} is not set", crate::text::redact(name)))),
        },
    };
    names.iter().map(read).collect()
}

/// The program's path inside the sandbox. A container's image has its own programs.
pub fn admit_program(name: &str, sandbox: &mut Sandbox) -> Result<String> {
    if matches!(sandbox.isolation, Isolation::Container { .. }) {
        return Ok(name.into());
    }
    let found = find_program(name).ok_or_else(|| {
        Error::usage(format!("the agent's program `{name}` is not on the PATH, or is not executable"))
    })?;
    if matches!(sandbox.isolation, Isolation::None { .. }) {
        return Ok(found.to_string_lossy().into_owned());
    }
    // A version manager's shim cannot work without its home, so the sandbox's own program stands in.
    let is_stock = |dir: &Path| dir.ends_with("shims") || dir.starts_with("/usr") || dir.starts_with("/bin");
    if !name.contains('/')
        && found.parent().is_some_and(is_stock)
        && sandbox.try_out(&["sh", "-c", r#"command -v "$0""#, name])?.succeeded()
    {
        return Ok(name.into());
    }
    let real = found.canonicalize().at_input(&found)?;
    sandbox.mounts.push(installation_of(&real, sandbox.user_home.as_deref()));
    Ok(real.to_string_lossy().into_owned())
}
