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
use crate::package::{base_of, is_loaded_alone};
use crate::report::validation::{self, Validated, Validation};
use crate::rules::Policy;
use crate::scan::{FindRepetitions, Fix, Scanner, Source, Tally, repair, reports_of};
use crate::text::{Redacted, inert_line, inert_lines};

const EXAMPLES: &str = "\
Examples:
  catalog validate my-skill/
  catalog validate my-skill/ --fix
  catalog validate my-plugin/ .mcp.json .claude/settings.json
  catalog validate --installed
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
    /// Skills, plugins, folders of them, settings files, git URLs or archives
    #[arg(value_name = "PATH", required_unless_present = "installed")]
    pub paths: Vec<OsString>,
    /// Also check all that the agents of this user and of the current folder would load
    #[arg(long)]
    installed: bool,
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
    let inputs = sources::with_installed(sources::inputs(context, &args.paths)?, args.installed)?;
    let fixes = args.fix.then(|| fix(&args, context, &scanner, &inputs.sources)).transpose()?;
    let (mut validation, places) = validate(&args, context, &scanner, &inputs, fail_on)?;
    let mut status = gate_status(&validation.totals, true);
    if let Some(path) = &args.checks.write_baseline {
        let [skills, packages] = [&validation.skills, &validation.packages]
            .map(|all| all.iter().map(|each| each.report.findings.as_slice()));
        let [of_skills, of_packages] = places.map(Vec::into_iter);
        let count = baseline::write(path, of_skills.zip(skills), of_packages.zip(packages))?;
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
        let shown = |path: &str| shown_folder(Some(split_name(argument).1.as_ref()), source, path);
        fixes.extend(repair(scanner, &judge, source, shown, context.console)?);
    }
    Ok(fixes)
}

fn fix_text(fix: &Fix) -> String {
    let changes: Vec<_> = fix.changes.iter().map(Redacted::as_str).collect();
    let diff = fix.diff.replace("\r\n", "\n");
    format!("Mended {}: {}\n{}\n", inert_line(&fix.file), changes.join("; "), inert_lines(&diff))
}

/// Also gives how each skill, and each package, was reached.
fn validate(
    args: &Args,
    context: &Context,
    scanner: &Scanner,
    inputs: &Inputs,
    fail_on: FailOn,
) -> Result<(Validation, [Vec<Whereabouts>; 2])> {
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
    let (mut skills, mut packages, mut places) = (Vec::new(), Vec::new(), [Vec::new(), Vec::new()]);
    let mut tally = Tally::new(scanner.settings.advisories.stock);
    let (mut arguments, mut sources, mut seen) = (Vec::new(), Vec::new(), foldhash::HashSet::default());
    for (index, source) in inputs.sources.iter().enumerate() {
        let typed = args.paths.get(index).map(|argument| Path::new(split_name(argument).1));
        if typed.is_none() || seen.insert(source.root.canonicalize().at_input(&source.root)?) {
            arguments.push(typed);
            sources.push(source);
        }
    }
    let checked = reports_of(scanner, &sources, find, context.console)?;
    for ((typed, source), checked) in arguments.into_iter().zip(sources).zip(checked) {
        tally.add_unlisted(checked.unlisted);
        for report in checked.skills {
            tally.add(&report, &fail_on);
            places[0].push(scanner.settings.whereabouts(source, &report.skill.path));
            skills.push(Validated {
                folder: shown_folder(typed, source, &report.skill.path),
                report,
                package: None,
            });
        }
        for report in checked.packages {
            tally.add_package(&report, &fail_on);
            places[1].push(scanner.settings.whereabouts(source, &report.package.path));
            let folder = shown_folder(typed, source, &report.package.folder);
            packages.push(Validated { folder, report: report.as_skill(), package: Some(report) });
        }
    }
    if args.installed {
        sources::warn_of_shared_names(context, skills.iter().map(|skill| &skill.report.skill));
    }
    let rules = scanner.checker.rules.rows(&scanner.checker.policy);
    let is_of_spec = |id: &String| scanner.checker.rules.named(id).is_some_and(|rule| rule.invalid);
    let spec_rules = rules.iter().map(|row| row.rule.clone()).filter(is_of_spec).collect();
    Ok((
        Validation { passed: false, fail_on, totals: tally.finish(), skills, packages, rules, spec_rules },
        places,
    ))
}

/// A skill's folder from the current one, as an editor or a code host needs it. A path from
/// elsewhere may be personal, so it starts at the source's name.
fn shown_folder(typed: Option<&Path>, source: &Source, skill_path: &str) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let base = typed.map(|typed| {
        let is_local = source.provenance.source.kind == FOLDER_KIND;
        let folder = if typed.is_file() { base_of(typed) } else { typed.into() };
        match folder.strip_prefix(&here).unwrap_or(&folder) {
            base if is_local && base.is_relative() => {
                crate::text::redact_name(&crate::skill::portable_path(base)).into_owned()
            }
            _ if is_loaded_alone(&source.root) => "...".into(),
            _ => source.name.clone(),
        }
    });
    let base = base.unwrap_or_else(|| if source.root == here { "." } else { "~" }.into());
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
