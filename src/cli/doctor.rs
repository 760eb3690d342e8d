//! `catalog doctor`.

use std::path::Path;

use super::checkup::{Checkup, Health};
use super::context::Context;
use super::environment::{find_program, personal_home};
use super::reply::{Reply, Status};
use super::setup::embedding::model_settings;
use crate::index::{Embedder, ModelSettings};
use crate::model::Result;
use crate::report::style::{BAD, Cell, GOOD, WARN, columns};

const RUNTIME: &str = "ONNX Runtime";
const RUNTIME_PACKAGE: &str = "'onnxruntime>=1.24'";
const MODEL: &str = "embedding model";
const EXAMPLES: &str = "\
Exits 3 if anything is missing. What is optional is wanted only by the commands that it names.

Examples:
  catalog doctor
  catalog doctor --download      fetch the embedding model now, and not at its first use";

/// Say what is missing on this machine, and how to get it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Download the embedding model if it is missing or damaged
    #[arg(long)]
    download: bool,
    /// The embedding model to look for [default: all-MiniLM-L6-v2]
    #[arg(long, value_name = "NAME|DIR")]
    model: Option<String>,
}

pub fn run(args: &Args, context: &Context) -> Result<Reply> {
    let settings = model_settings(context, args.model.as_deref())?;
    let mut checks = vec![runtime(&settings), model(args, &settings, context), git(), store(context)];
    checks.extend(super::trials::checkups(context));
    for check in &mut checks {
        check.detail = context.console.tidy(&check.detail);
    }
    let is_ready = checks.iter().all(|check| check.status != Health::Missing);
    let json = serde_json::json!({ "ready": is_ready, "checks": checks });
    context.reply(Status::of_gate(false, !is_ready), &json, || text(&checks))
}

fn runtime(settings: &ModelSettings) -> Checkup {
    let cause = match settings.load_runtime() {
        Ok(path) => return Checkup::ok(RUNTIME, path.to_string_lossy()),
        Err(cause) => format!("{cause}; overlap and search by meaning need it"),
    };
    let fix = match (&settings.runtime, settings.runtime_dir()) {
        (None, Some(dir)) => format!(
            "python3 -m pip install --upgrade --no-deps --target {} {RUNTIME_PACKAGE}",
            for_shell(&dir)
        ),
        _ => "set ORT_DYLIB_PATH to the library of ONNX Runtime 1.24 or later, or unset it".into(),
    };
    Checkup::missing(RUNTIME, cause, fix)
}

/// A path that can be pasted into a shell, and does not name the user.
fn for_shell(path: &Path) -> String {
    let (start, rest) =
        personal_home().and_then(|home| path.strip_prefix(home).ok()).map_or(("", path), |rest| ("~/", rest));
    format!("{start}{}", shlex::try_quote(&rest.to_string_lossy()).unwrap_or_default())
}

fn model(args: &Args, settings: &ModelSettings, context: &Context) -> Checkup {
    let name = &settings.model.name;
    let embedder = match args.download {
        true => Embedder::fetch(settings, context.console).map_err(|cause| cause.to_string()),
        false => Embedder::installed(settings)
            .ok_or_else(|| format!("{name} is not downloaded yet; `dedupe` does that at its first use")),
    };
    let try_out = |embedder: Embedder| {
        embedder.id()?;
        settings.load_runtime().map_or(Ok(()), |_| embedder.embed("Sorts the rows of a table.").map(drop))?;
        settings.model_dir()
    };
    let fix = match (args.download, &args.model) {
        (true, _) => {
            "set HF_ENDPOINT to a mirror of Hugging Face, or give --model a folder that holds the model"
                .into()
        }
        (false, Some(_)) => format!("catalog doctor --download --model {name}"),
        (false, None) => "catalog doctor --download".to_owned(),
    };
    match embedder.and_then(|embedder| try_out(embedder).map_err(|cause| cause.to_string())) {
        Ok(dir) => Checkup::ok(MODEL, format!("{name} in {}", dir.display())),
        Err(cause) => Checkup::missing(MODEL, cause, fix),
    }
}

fn git() -> Checkup {
    match find_program("git") {
        Some(path) => Checkup::ok("git", path.to_string_lossy()),
        None => Checkup::optional("git", "not on PATH; git sources need it", "install git"),
    }
}

fn store(context: &Context) -> Checkup {
    let place = context.store_dir.display();
    let is_unused =
        std::fs::read_dir(&context.store_dir).map_or(true, |mut entries| entries.next().is_none());
    match context.open_store().and_then(|store| store.latest()) {
        Ok(Some(run)) => Checkup::ok("store", format!("{place}, latest run {}", run.id)),
        Err(cause) if !is_unused => {
            Checkup::missing("store", cause.to_string(), "name another folder with --store")
        }
        _ => Checkup::optional("store", format!("{place} has no run yet"), "catalog scan PATH"),
    }
}

fn text(checks: &[Checkup]) -> String {
    let rows = checks.iter().flat_map(|check| {
        let style = match check.status {
            Health::Ok => GOOD,
            Health::Optional => WARN,
            Health::Missing => BAD,
        };
        let found = [
            Cell::text(check.status.as_str()).styled(style),
            Cell::text(&check.name),
            Cell::text(&check.detail),
        ];
        let fix =
            check.fix.iter().map(|fix| [Cell::text(""), Cell::text(""), Cell::text(format!("fix: {fix}"))]);
        [found].into_iter().chain(fix).map(Vec::from)
    });
    columns(&rows.collect::<Vec<_>>())
}
