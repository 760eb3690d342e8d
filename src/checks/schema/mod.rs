//! `schema`: the Agent Skills specification, relative links, and JSON that parses.

mod evals;
mod fields;
mod json;
mod known_fields;
mod links;
mod repair;
mod slips;

pub(super) use fields::{check_encoding, check_fields, check_names};
pub(super) use links::check_links;

use super::kind::Role;
use super::pass::Pass;
use crate::facts::Language;
use crate::model::CheckId;

pub(super) fn check_file(pass: &mut Pass) {
    if !pass.checker.policy.runs(CheckId::Schema) && !pass.checker.policy.runs(CheckId::Quality) {
        return;
    }
    match (pass.document.language, pass.document.role) {
        (Language::Markdown, _) => links::collect(pass),
        (Language::Json, Role::LenientJson | Role::AgentConfig | Role::ServerList) => {}
        (Language::Json, role) => {
            let parses = json::check(pass);
            if parses && role == Role::Evals {
                evals::check(pass);
            }
        }
        _ => {}
    }
}
