//! The flags that `eval run` and `evolve` share, resolved into a bench.

use super::agent_args::{AgentArgs, Allowed, Hired, required_variables};
use super::sandbox_args::SandboxArgs;
use crate::cli::context::Context;
use crate::cli::setup::endpoint::{Endpoint, EndpointArgs};
use crate::cli::setup::scanner::scanner;
use crate::eval::agent::Agent;
use crate::eval::cases::Case;
use crate::eval::relay::SHORTEST_SECRET;
use crate::eval::{Bench, Budget};
use crate::model::{Observer, Result};
use crate::report::style::counted;

const SECRET_WORDS: [&str; 6] = ["KEY", "TOKEN", "SECRET", "PASS", "AUTH", "CREDENTIAL"];

#[derive(clap::Args)]
pub struct BenchArgs {
    #[command(flatten)]
    agent: AgentArgs,
    #[command(flatten)]
    pub endpoint: EndpointArgs,
    /// The model that grades what no rule or script does [default: the endpoint's model]
    #[arg(long, value_name = "NAME", help_heading = "Grading")]
    judge_model: Option<String>,
    /// Grade by rules and scripts only
    #[arg(long, conflicts_with = "judge_model", help_heading = "Grading")]
    no_judge: bool,
    /// An answer is correct if it holds expected_output word for word
    #[arg(long, help_heading = "Grading")]
    match_expected: bool,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

impl BenchArgs {
    pub fn resolve(&self, context: &Context, endpoint: Option<&Endpoint>, budget: &Budget) -> Result<Bench> {
        let mut sandbox = self.sandbox.resolve(context)?;
        let model = self.endpoint.model.as_deref();
        let time_limit = self.endpoint.time_limit(context);
        let env = required_variables(&self.sandbox.variables)?;
        let allowed = Allowed { env, network: self.sandbox.allow_network, time: time_limit };
        let Hired { agent, env, network } =
            self.agent.resolve(context, (endpoint, model), &mut sandbox, allowed, budget)?;

        let judge_model = self.judge_model.as_deref().or(context.config.eval.judge_model.as_deref());
        let judge = endpoint
            .filter(|_| !self.no_judge)
            .map(|endpoint| endpoint.model(judge_model.or(endpoint_model(&agent)), "--judge-model", budget));
        let is_secret = |name: &str| SECRET_WORDS.iter().any(|word| name.to_uppercase().contains(word));
        let passed = env.iter().filter(|(name, _)| is_secret(name)).map(|(_, value)| value);
        // A skill that prints the stand-in would have printed the key.
        let relayed = agent.relayed_keys().flat_map(|key| [&key.secret, &key.stand_in]);
        let secrets = passed
            .chain(relayed)
            .chain(endpoint.and_then(|endpoint| endpoint.key.as_ref()))
            .map(|secret| secret.trim());
        Ok(Bench {
            judge: judge.transpose()?,
            secrets: secrets.filter(|secret| secret.len() >= SHORTEST_SECRET).map(str::to_owned).collect(),
            agent,
            sandbox,
            scanner: scanner(context)?,
            match_expected: self.match_expected,
            env,
            network,
            time_limit,
            jobs: context.jobs,
        })
    }
}

/// The agent's model, if it is one of the endpoint's.
pub fn endpoint_model(agent: &Agent) -> Option<&str> {
    agent.model().filter(|_| matches!(agent, Agent::Builtin(_)))
}

pub fn warn_of_ungraded(context: &Context, bench: &Bench, cases: &[Case]) {
    let count = cases.iter().filter(|case| !bench.can_grade(case)).count();
    if count > 0 {
        context.console.warn(&format!(
            "correctness and effectiveness will be null for {}: they need an expected_output or assertions \
             with a judge (--endpoint), --match-expected, pattern assertions, or a grader script",
            counted(count as u64, "case")
        ));
    }
}
