//! `safecount count`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{ArgGroup, Args};
use rayon::ThreadPool;
use safecount::recording::Progress;
use safecount::{
    Cancel, Error, ErrorKind, Options, Problem, Properties, Report, count_with_progress, fleet,
};

use crate::cli::arguments::{Counting, PolicyFiles};
use crate::cli::counted::Counted;
use crate::cli::exports::Exports;
use crate::cli::playback::Scans;
use crate::cli::progress::Bar;
use crate::cli::{Format, Host, Result, Status, table};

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

pub fn run(arguments: &Count, host: &dyn Host) -> Result<Status> {
    host.start_log(arguments.counting.resources.verbose);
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
    let cancel = host.cancel()?;
    let pool = arguments.counting.resources.thread_pool()?;
    let reports = match recording {
        None => each(
            &problems,
            &arguments.properties,
            &options,
            (host, &cancel),
            &pool,
        )?,
        Some(recording) => {
            let bar = Bar::for_scans(host)?;
            let show = &|it: &Progress| bar.show_scan(it.round, it.done, it.scans);
            pool.install(|| {
                recording.count_with_progress(&policy, properties.iter(), &options, &cancel, show)
            })?
        }
    };

    let counted = Arc::new(Counted {
        table: table::render(&policy, &reports),
        policy,
        problems,
        reports,
        options,
        threads: pool.current_num_threads(),
    });
    let printed = host.deliver(counted.clone(), Format::of(arguments.json));
    pool.install(|| arguments.exports.write(&counted, &cancel))?;
    printed.map(|()| status(&counted.reports))
}

/// Counts the problems of one file in turn, and shows the progress.
pub fn each(
    problems: &[Problem],
    file: &Path,
    options: &Options,
    (host, cancel): (&dyn Host, &Cancel),
    pool: &ThreadPool,
) -> Result<Vec<Report>> {
    let in_file = |error: Error| match error.kind() {
        ErrorKind::Settings => error,
        kind => Error::new(kind, error).in_file(file.display()),
    };
    pool.install(|| rehearse(&problems[1..], options))
        .map_err(in_file)?;
    let mut reports = Vec::new();
    for (number, problem) in (1..).zip(problems) {
        let progress = Bar::for_property(host, problem.name(), number, problems.len())?;
        let show = |report: &Report| progress.show(report);
        let report = pool.install(|| count_with_progress(problem, options, cancel, &show));
        reports.push(report.map_err(in_file)?);
    }
    Ok(reports)
}

/// Starts and cancels each count, so that a method refuses a problem before time is spent on others.
fn rehearse(problems: &[Problem], options: &Options) -> std::result::Result<(), Error> {
    let cancelled = Cancel::default();
    cancelled.cancel();
    let start = |problem| count_with_progress(problem, options, &cancelled, &|_| {}).map(drop);
    problems.iter().try_for_each(start)
}

fn status(reports: &[Report]) -> Status {
    let limits = reports.iter().filter_map(|report| report.limit);
    fleet::worst(limits.map(|limit| limit.outcome)).into()
}
