//! `catalog rules`.

use serde_json::json;

use crate::cli::context::Context;
use crate::cli::reply::{Reply, Status};
use crate::cli::setup::scanner::scanner;
use crate::model::{Error, Result};
use crate::report::validation::{rule_explanation, rule_list, rule_reference};

const EXAMPLES: &str = "\
Examples:
  catalog rules
  catalog rules secrets
  catalog rules security/runs-download";

/// List the rules, or explain one with its fix
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A rule's id, or a check's name for all of its rules
    id: Option<String>,
    /// Print the reference page, as Markdown
    #[arg(long, conflicts_with = "id")]
    markdown: bool,
}

pub fn run(args: Args, context: &Context) -> Result<Reply> {
    let checker = scanner(context)?.checker;
    let mut rules = checker.rules.rows(&checker.policy);
    if let Some(wanted) = args.id.map(|id| id.to_ascii_lowercase()) {
        rules.retain(|rule| rule.rule == wanted || rule.rule.split('/').any(|part| part == wanted));
        if rules.is_empty() {
            return Err(Error::usage(format!("no rule is named `{wanted}`; `catalog rules` lists them")));
        }
    }
    context.reply(Status::Done, &json!({ "rules": rules }), || match rules.as_slice() {
        _ if args.markdown => rule_reference(&rules),
        [one] => rule_explanation(one, checker.rules.named(&one.rule)),
        many => rule_list(many),
    })
}
