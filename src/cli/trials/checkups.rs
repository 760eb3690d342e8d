//! What `catalog doctor` says of the sandbox, the endpoint and the agents.

use super::agent_args::admit_program;
use super::sandbox_args::{HOW_TO_GET, SandboxArgs};
use crate::cli::checkup::Checkup;
use crate::cli::context::Context;
use crate::cli::environment::{find_program, variable};
use crate::cli::setup::endpoint::{EndpointArgs, HOW_TO_SET};
use crate::eval::agent::{PRESETS, Preset, Template};
use crate::eval::sandbox::Sandbox;
use crate::model::{Error, Result};
use crate::report::style::counted;

pub fn checkups(context: &Context) -> Vec<Checkup> {
    let sandbox = SandboxArgs::default().resolve(context);
    let sandbox_checkup = match &sandbox {
        Ok(sandbox) => Checkup::ok("sandbox", format!("{} starts", sandbox.name())),
        Err(error) => Checkup::optional(
            "sandbox",
            error.to_string(),
            format!("for `eval run` and `evolve`, {HOW_TO_GET}"),
        ),
    };
    vec![sandbox_checkup, endpoint(context), agents(context, sandbox.ok())]
}

fn endpoint(context: &Context) -> Checkup {
    let describe = || -> Result<String> {
        let endpoint =
            EndpointArgs::default().resolve(context)?.ok_or_else(|| Error::usage("none is set"))?;
        let models = counted(endpoint.list_models()?.len() as u64, "model");
        Ok(format!("{} lists {models}", endpoint.chat.address()))
    };
    match describe() {
        Ok(detail) => Checkup::ok("endpoint", detail),
        Err(error) => Checkup::optional(
            "endpoint",
            error.to_string(),
            format!("for the built-in agent, the judge and `evolve`, start a model server and {HOW_TO_SET}"),
        ),
    }
}

/// The agents in the settings, and the presets whose program is installed.
fn agents(context: &Context, sandbox: Option<Sandbox>) -> Checkup {
    let config = &context.config.eval;
    let own =
        config.agents.iter().filter_map(|(name, agent)| Some((name.as_str(), agent.command.as_deref()?)));
    let is_wanted = |preset: &&Preset| {
        let is_default =
            config.agent.as_deref().and_then(Preset::named).is_some_and(|own| own.name == preset.name);
        is_default || preset.command.split(' ').next().and_then(find_program).is_some()
    };
    let presets = PRESETS.iter().filter(is_wanted).map(|preset| (preset.name, preset.command));
    let presets = presets.filter(|(name, _)| own.clone().all(|(own, _)| own != *name));
    let (mut ready, mut faults) = (Vec::new(), Vec::new());
    for (name, command) in presets.chain(own.clone()) {
        match try_agent(name, command, sandbox.clone()) {
            Ok(()) => ready.push(name),
            Err(error) => faults.push(format!("{name}: {error}")),
        }
    }
    let ready_text = (!ready.is_empty()).then(|| format!("{} ready", ready.join(", ")));
    let detail = ready_text.into_iter().chain(faults.iter().cloned()).collect::<Vec<_>>().join("; ");
    match (ready.is_empty(), faults.is_empty()) {
        (false, true) => Checkup::ok("agent", detail),
        (true, true) => Checkup::optional(
            "agent",
            "only the built-in one",
            "for others, install Claude Code, Codex or Hermes",
        ),
        (_, false) => Checkup::optional(
            "agent",
            detail,
            "set its key, and list what it needs to start under `mounts` in [eval]",
        ),
    }
}

fn try_agent(name: &str, command: &str, sandbox: Option<Sandbox>) -> Result<()> {
    let mut sandbox = sandbox.ok_or_else(|| Error::usage("no sandbox to run it in"))?;
    let program = admit_program(Template::parse(command)?.program(), &mut sandbox)?;
    // Only a preset is known to answer `--version` and do nothing more.
    let Some(preset) = Preset::named(name) else { return Ok(()) };
    let finished = sandbox.try_out(&[&program, "--version"])?;
    if !finished.succeeded() {
        return Err(Error::unfinished(format!("in the sandbox it {}", finished.ending())));
    }
    sandbox.check_bridge(false)?;
    let key = preset.keys().into_iter().find_map(variable);
    key.map(drop).ok_or_else(|| Error::usage(format!("{} is not set", preset.keys().join(" or "))))
}
