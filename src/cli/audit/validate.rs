//! `catalog validate`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::baseline::{self, Whereabouts};
use crate::checks::{Checker, Repetition};
use crate::cli::context::Context;
use crate::cli::reply::{Reply, Status, json_object};
use crate::cli::setup::embedding::installed_embedder;
use crate::cli::setup::scanner::{CheckArgs, gate_status};
use crate::cli::setup::sources;
use crate::disk::write_atomically;
use crate::inputs::{Inputs, split_name};
use crate::model::{AtPath, CheckId, Error, FOLDER_KIND, FailOn, Observer, Result, Severity, labels};
use crate::net::git::Tracked;
use crate::report::validation::{self, Validated, Validation};
use crate::rules::Policy;
use crate::scan::{FindRepetitions, Fix, Scanner, Source, Tally, repair, reports_of};
use crate::text::{Redacted, inert_line, inert_lines};

const EXAMPLES: &str = "\
Examples:
  catalog validate my-skill/
  catalog validate my-skill/ --fix
  catalog validate skills/ -r cli,sarif,html -o reports/
  catalog validate skills/ --write-baseline accepted.json
  catalog validate skills/ --baseline accepted.json --fail-on caution

It fails on `invalid,high` unless --fail-on says otherwise.";

/// Started by this name, it writes the report that Hermes Agent reads.
const SKILLEVALUATOR: &str = "skillevaluator";

labels! {
    enum ReportKind {
        Cli = "cli",
        Json = "json",
        Sarif = "sarif",
        Markdown = "markdown",
        Html = "html",
    }
}

/// Check skills as a gate for an author or for CI. Needs no store
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Skills, folders of skills, git URLs or packages
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<OsString>,
    #[command(flatten)]
    checks: CheckArgs,
    /// First mend what has one right repair in each SKILL.md, and show the diff
    #[arg(long)]
    fix: bool,
    /// Leave out the skills and files that git does not track, as a commit would
    #[arg(long)]
    tracked: bool,
    /// Do not look for sections that repeat each other
    #[arg(long)]
    no_dedup: bool,
    /// Reports to make: cli, json, sarif, markdown, html
    #[arg(long, short = 'r', value_name = "LIST", value_delimiter = ',', default_value = "cli", value_parser = report_kind)]
    report: Vec<ReportKind>,
    /// The folder for report files [default: the current one]
    #[arg(long, short = 'o', value_name = "DIR")]
    output_dir: Option<PathBuf>,
    /// Also print findings of severity low and info in full
    #[arg(long, short = 'v')]
    verbose: bool,
}

fn report_kind(name: &str) -> Result<ReportKind, String> {
    if name.eq_ignore_ascii_case("md") { Ok(ReportKind::Markdown) } else { name.parse() }
}

pub fn run(args: Args, context: &Context) -> Result<Reply> {
    let mut scanner = args.checks.scanner(context)?;
    scanner.settings.checks_scripts = true;
    scanner.settings.tracked = args.tracked.then(Tracked::here).transpose()?.map(Arc::new);
    let fail_on = scanner.checker.policy.fail_on.clone().unwrap_or_else(FailOn::for_validation);
    let inputs = sources::inputs(context, &args.paths)?;
    let fixes = args.fix.then(|| fix(&args, context, &scanner, &inputs.sources)).transpose()?;
    let (mut validation, places) = validate(&args, context, &scanner, &inputs, fail_on)?;
    let mut status = gate_status(&validation.totals, true);
    if let Some(path) = &args.checks.write_baseline {
        let findings = validation.skills.iter().map(|skill| skill.report.findings.as_slice());
        let count = baseline::write(path, places.into_iter().zip(findings))?;
        context
            .console
            .note(&format!("recorded {count} findings in {}; pass it with --baseline", path.display()));
        status = Status::of_gate(false, validation.totals.lacking_evidence > 0);
    }
    validation.passed = status == Status::Done;
    for kind in &args.report {
        write_report(*kind, &validation, args.output_dir.as_deref(), context)?;
    }
    let least = if args.verbose { Severity::Info } else { validation.least_severity_shown() };
    context.reply(status, &Fixed { validation: &validation, fixes: &fixes }, || {
        let report = match args.report.contains(&ReportKind::Cli) {
            true => validation::terminal(&validation, least),
            false => validation::conclusion(&validation),
        };
        fixes.iter().flatten().map(fix_text).chain([report]).collect()
    })
}

#[derive(serde::Serialize)]
struct Fixed<'a> {
    #[serde(flatten)]
    validation: &'a Validation,
    #[serde(skip_serializing_if = "Option::is_none")]
    fixes: &'a Option<Vec<Fix>>,
}

fn fix(args: &Args, context: &Context, scanner: &Scanner, sources: &[Source]) -> Result<Vec<Fix>> {
    if let Some(source) = sources.iter().find(|source| source.provenance.source.kind != FOLDER_KIND) {
        return Err(Error::usage(format!(
            "--fix changes folders, and {} is a package or a URL",
            source.name
        )));
    }
    let policy = Policy { checks: None, ..scanner.checker.policy.clone() };
    let judge = Checker::new(policy, context.user_cache_dir.as_deref())?;
    let mut fixes = Vec::new();
    for (argument, source) in args.paths.iter().zip(sources) {
        let shown = |path: &str| shown_folder(split_name(argument).1.as_ref(), source, path);
        fixes.extend(repair(scanner, &judge, source, shown, context.console)?);
    }
    Ok(fixes)
}

fn fix_text(fix: &Fix) -> String {
    let changes: Vec<_> = fix.changes.iter().map(Redacted::as_str).collect();
    let diff = fix.diff.replace("\r\n", "\n");
    format!("Mended {}: {}\n{}\n", inert_line(&fix.file), changes.join("; "), inert_lines(&diff))
}

/// Also gives how each skill was reached.
fn validate(
    args: &Args,
    context: &Context,
    scanner: &Scanner,
    inputs: &Inputs,
    fail_on: FailOn,
) -> Result<(Validation, Vec<Whereabouts>)> {
    let wants_repetitions = !args.no_dedup && scanner.checker.policy.runs(CheckId::Quality);
    let embedder = wants_repetitions.then(|| installed_embedder(context)).flatten();
    let find = |pages: &[(String, String)]| {
        let describe = |found: crate::dedupe::Repetition| Repetition {
            message: format!(
                "Says the same as {}:{}, wasting about {} tokens",
                found.first.file, found.first.line, found.tokens_wasted
            ),
            file: found.second.file,
            line: found.second.line as u32,
        };
        let pages: Vec<_> = pages.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
        crate::dedupe::repetitions(&pages, embedder.as_ref()).into_iter().map(describe).collect()
    };
    let find: Option<FindRepetitions> = wants_repetitions.then_some(&find);
    let (mut skills, mut places, mut tally) = (Vec::new(), Vec::new(), Tally::default());
    let mut seen = foldhash::HashSet::default();
    let (mut arguments, mut sources) = (Vec::new(), Vec::new());
    for (argument, source) in args.paths.iter().zip(&inputs.sources) {
        if seen.insert(source.root.canonicalize().at_input(&source.root)?) {
            arguments.push(argument);
            sources.push(source);
        }
    }
    let checked = reports_of(scanner, &sources, find, context.console)?;
    for ((argument, source), (reports, unlisted)) in arguments.into_iter().zip(sources).zip(checked) {
        tally.add_unlisted(unlisted);
        for report in reports {
            tally.add(&report, &fail_on);
            places.push(scanner.settings.whereabouts(source, &report.skill.path));
            skills.push(Validated {
                folder: shown_folder(split_name(argument).1.as_ref(), source, &report.skill.path),
                report,
            });
        }
    }
    let rules = scanner.checker.rules.rows(&scanner.checker.policy);
    Ok((Validation { passed: false, fail_on, totals: tally.finish(), skills, rules }, places))
}

/// A skill's folder from the current one, as an editor or a code host needs it. A path from
/// elsewhere may be personal, so it starts at the source's name.
fn shown_folder(typed: &Path, source: &Source, skill_path: &str) -> String {
    let typed = if typed.is_file() && source.root == typed { typed.parent().unwrap_or(typed) } else { typed };
    let here = std::env::current_dir().unwrap_or_default();
    let base = typed.strip_prefix(&here).unwrap_or(typed);
    let base = match base.is_absolute() || !source.root.starts_with(typed) {
        true => source.name.clone(),
        false => crate::text::redact_name(&crate::skill::portable_path(base)).into_owned(),
    };
    let tidy: PathBuf =
        Path::new(&base).join(skill_path).components().filter(|part| part.as_os_str() != ".").collect();
    crate::text::redact_paths_and_logins(&crate::skill::portable_path(&tidy)).into_owned()
}

fn write_report(
    kind: ReportKind,
    validation: &Validation,
    dir: Option<&Path>,
    context: &Context,
) -> Result<()> {
    let own_name = |extension: &str| format!("catalog-report.{extension}");
    let (name, text) = match kind {
        ReportKind::Cli => return Ok(()),
        ReportKind::Json if context.program == SKILLEVALUATOR => {
            let name =
                format!("{SKILLEVALUATOR}-output-{}.json", jiff::Timestamp::now().strftime("%Y%m%d%H%M%S"));
            (name, validation::skillevaluator(validation))
        }
        ReportKind::Json => (
            own_name("json"),
            json_object(validation, &context.console.warnings()).map_err(Error::unfinished)?,
        ),
        ReportKind::Sarif => (own_name("sarif"), validation::sarif(validation)),
        ReportKind::Markdown => (own_name("md"), validation::markdown(validation)),
        ReportKind::Html => (own_name("html"), validation::html(validation)?),
    };
    if let Some(dir) = dir {
        std::fs::create_dir_all(dir).at_input(dir)?;
    }
    let path = dir.unwrap_or(Path::new("")).join(name);
    write_atomically(&path, text.as_bytes())?;
    context.console.note(&format!("wrote {}", path.display()));
    Ok(())
}
