//! `safecount count`.

use safecount::{Cancel, LimitOutcome, Report};
use serde::Serialize;

use crate::arguments::{self, Count};
use crate::progress::Progress;
use crate::{Result, SCHEMA, Status, output, table};

/// What a shell reports for a program that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    policy: Identity<'a>,
    results: &'a [Report],
}

#[derive(Serialize)]
struct Identity<'a> {
    name: &'a str,
    sha256: &'a str,
}

pub fn run(arguments: &Count) -> Result<Status> {
    let policy = arguments.policy.load()?;
    let problems = arguments::problems(&arguments.properties, &policy)?;
    let options = arguments.options();
    let cancel = cancel_on_interrupt()?;
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(arguments.threads.map_or(0, usize::from))
        .build()
        .map_err(|error| format!("cannot start the threads: {error}"))?;

    let mut reports = Vec::new();
    for (number, problem) in (1..).zip(&problems) {
        let progress = Progress::start(problem.name(), number, problems.len())?;
        let show = |report: &Report| progress.show(report);
        let report =
            pool.install(|| safecount::count_with_progress(problem, &options, &cancel, &show));
        reports.push(report.map_err(|error| {
            let file = arguments.properties.display();
            format!("{file}: property `{}`: {error}", problem.name())
        })?);
    }

    if arguments.json {
        output::print_json(&Document {
            schema: SCHEMA,
            policy: Identity {
                name: policy.name(),
                sha256: policy.sha256(),
            },
            results: &reports,
        })?;
    } else {
        output::print(&table::render(&policy, &reports))?;
    }
    Ok(status(&reports))
}

/// The first Ctrl-C ends the counts with the bounds reached. The second ends the program.
fn cancel_on_interrupt() -> Result<Cancel> {
    let cancel = Cancel::default();
    let signal = cancel.clone();
    ctrlc::set_handler(move || {
        if signal.is_cancelled() {
            std::process::exit(INTERRUPTED);
        }
        signal.cancel();
    })
    .map_err(|error| format!("cannot listen for Ctrl-C: {error}"))?;
    Ok(cancel)
}

fn status(reports: &[Report]) -> Status {
    let limits = || reports.iter().filter_map(|report| report.limit);
    let any = |outcome| limits().any(|limit| limit.outcome == outcome);
    if any(LimitOutcome::Exceeded) {
        Status::Exceeded
    } else if any(LimitOutcome::Undecided) {
        Status::Undecided
    } else {
        Status::Met
    }
}
