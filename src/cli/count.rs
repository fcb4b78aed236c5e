//! `safecount count`.

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use rayon::ThreadPool;
use safecount::recording::Progress;
use safecount::{
    Cancel, Error, ErrorKind, Options, Policy, Problem, Properties, Report, count_with_progress,
    fleet,
};
use serde::Serialize;

use crate::arguments::{Counting, PolicyFiles};
use crate::exports::{Counted, Exports, Identity};
use crate::playback::Scans;
use crate::progress::Bar;
use crate::{Result, SCHEMA, Status, logger, output, table};

/// These search a property's whole region, and not what a recording holds.
const REGIONS_ONLY: [&str; 2] = ["export_counterexamples", "export_regions"];

#[derive(Args)]
#[command(group(ArgGroup::new("recorded").arg("scans").conflicts_with_all(REGIONS_ONLY)))]
pub struct Count {
    #[command(flatten)]
    policy: PolicyFiles,
    /// A YAML or VNN-LIB file
    properties: PathBuf,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    counting: Counting,
    #[command(flatten)]
    exports: Exports,
    #[command(flatten)]
    scans: Scans,
}

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    policy: Noted<'a>,
    results: &'a [Report],
}

#[derive(Serialize)]
struct Noted<'a> {
    #[serde(flatten)]
    identity: Identity<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<&'a str>,
}

pub fn run(arguments: &Count) -> Result<Status> {
    logger::install(arguments.counting.resources.verbose);
    let inputs = arguments.policy.paths().chain([&*arguments.properties]);
    let recorded = arguments.scans.paths();
    let inputs = inputs.chain(recorded.iter().map(PathBuf::as_path));
    arguments.exports.check(&inputs.collect::<Vec<_>>())?;
    let policy = arguments.policy.load()?;
    let properties = Properties::load(&arguments.properties)?;
    let problems = properties.iter().map(|it| Ok(it.resolve(&policy)?));
    let problems: Vec<Problem> = problems.collect::<Result<_>>()?;
    arguments.exports.check_problems(&problems)?;
    let mut options = arguments.counting.options();
    let recording = arguments.scans.recording(&mut options)?;
    let cancel = cancel_on_interrupt()?;
    let pool = arguments.counting.resources.thread_pool()?;
    let reports = match recording {
        None => each(&problems, &arguments.properties, &options, &cancel, &pool)?,
        Some(recording) => {
            let bar = Bar::for_scans()?;
            let show = &|it: &Progress| bar.show_scan(it.round, it.done, it.scans);
            pool.install(|| {
                recording.count_with_progress(&policy, properties.iter(), &options, &cancel, show)
            })?
        }
    };

    let printed = match arguments.json {
        true => print_json(&policy, &reports),
        false => output::print(&table::render(&policy, &reports)),
    };
    let counted = Counted {
        policy: &policy,
        problems: &problems,
        reports: &reports,
        options: &options,
        cancel: &cancel,
    };
    pool.install(|| arguments.exports.write(&counted))?;
    printed.map(|()| status(&reports))
}

/// Counts the problems of one file in turn, and shows the progress.
pub fn each(
    problems: &[Problem],
    file: &Path,
    options: &Options,
    cancel: &Cancel,
    pool: &ThreadPool,
) -> Result<Vec<Report>> {
    let in_file = |error: Error| match error.kind() {
        ErrorKind::Settings => error.to_string(),
        _ => format!("{}: {error}", file.display()),
    };
    pool.install(|| rehearse(&problems[1..], options))
        .map_err(in_file)?;
    let mut reports = Vec::new();
    for (number, problem) in (1..).zip(problems) {
        let progress = Bar::for_property(problem.name(), number, problems.len())?;
        let show = |report: &Report| progress.show(report);
        let report = pool.install(|| count_with_progress(problem, options, cancel, &show));
        reports.push(report.map_err(in_file)?);
    }
    Ok(reports)
}

pub fn print_json(policy: &Policy, reports: &[Report]) -> Result<()> {
    output::print_json(&Document {
        schema: SCHEMA,
        policy: Noted {
            identity: Identity::of(policy),
            note: policy.stochastic_note(),
        },
        results: reports,
    })
}

/// Starts and cancels each count, so that a method refuses a problem before time is spent on others.
fn rehearse(problems: &[Problem], options: &Options) -> std::result::Result<(), Error> {
    let cancelled = Cancel::default();
    cancelled.cancel();
    let start = |problem| count_with_progress(problem, options, &cancelled, &|_| {}).map(drop);
    problems.iter().try_for_each(start)
}

/// The first Ctrl-C ends the counts with the bounds reached. The second ends the program.
pub fn cancel_on_interrupt() -> Result<Cancel> {
    let cancel = Cancel::default();
    let signal = cancel.clone();
    ctrlc::set_handler(move || {
        if signal.is_cancelled() {
            std::process::exit(Status::Interrupted as i32);
        }
        signal.cancel();
    })
    .map_err(|error| format!("cannot listen for Ctrl-C: {error}"))?;
    Ok(cancel)
}

fn status(reports: &[Report]) -> Status {
    let limits = reports.iter().filter_map(|report| report.limit);
    fleet::worst(limits.map(|limit| limit.outcome)).into()
}
