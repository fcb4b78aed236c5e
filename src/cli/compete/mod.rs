//! `safecount compete`: runs solvers on a list of instances, and scores them as CHC-COMP does.

mod instances;
mod job;
mod journal;
mod outputs;
mod plot;
mod process;
mod rating;
mod score;
mod solver;

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use safecount::Cancel;

use self::instances::Instance;
use self::job::{Job, Limits, Run};
use self::journal::Journal;
use self::solver::Solver;
use crate::cli::output::{self, printable};
use crate::cli::{Host, Result, Status, values};

pub const STATUSES: &str = "\
Exit status:
  0  no answer contradicts another, or a known one
  1  one does
  2  bad input or environment";

#[derive(Args)]
pub struct Compete {
    /// VNN-COMP's list: a network, a property and a time limit on each line
    instances: PathBuf,
    /// One of verify's searches with any of its options, or NAME=COMMAND; may be repeated
    ///
    /// A command runs in sh, with {onnx}, {vnnlib}, {chc}, {timeout} and {result} filled in.
    #[arg(long = "solver", value_name = "SOLVER", default_value = "auto", value_parser = Solver::parse)]
    solvers: Vec<Solver>,
    /// The folder for the results; a run that finds its journal there goes on from it
    #[arg(long, short, value_name = "FOLDER", default_value = "compete-results")]
    output: PathBuf,
    /// Known answers, as CSV: policy,property,verdict [default: expected_verdicts.csv beside the list]
    #[arg(long, value_name = "FILE")]
    expected: Option<PathBuf>,
    /// The time for each job, where that is less than the list's
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds)]
    time_limit: Option<Duration>,
    /// The resident memory of all the processes of a job
    #[arg(long, value_name = "SIZE", default_value = "8G", value_parser = values::size)]
    memory_limit: usize,
    /// Threads for our own searches [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Break ties and plot by wall-clock time, as for parallel solvers, and not by CPU time
    #[arg(long)]
    wall_time: bool,
    /// Rate the instances A to D with the first two solvers, and compete on this many of them
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    select: Option<u32>,
    /// The time for each job that rates an instance
    #[arg(long, value_name = "SECONDS", default_value = "5", value_parser = values::seconds, requires = "select")]
    rating_time_limit: Duration,
    /// Seeds the selection
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
}

/// An instance, and one run for each solver.
struct Row<'a> {
    instance: &'a Instance,
    runs: Vec<Run>,
}

struct Runner<'a> {
    arguments: &'a Compete,
    journal: Journal,
    cancel: Cancel,
    program: &'a Path,
}

pub fn run(arguments: &Compete, host: &dyn Host) -> Result<Status> {
    let solvers = &arguments.solvers[..];
    solver::check(solvers)?;
    if arguments.select.is_some() && solvers.len() < 2 {
        return Err("--select rates with two solvers; give --solver twice".into());
    }
    let instances = instances::read(&arguments.instances, arguments.expected.as_deref())?;
    let inputs = [&arguments.instances]
        .into_iter()
        .chain(&arguments.expected);
    outputs::prepare(&arguments.output, inputs.map(PathBuf::as_path))?;
    let mut runner = Runner {
        arguments,
        journal: Journal::open(&arguments.output)?,
        cancel: host.cancel()?,
        program: host.program(),
    };

    let (mut chosen, mut rated): (Vec<_>, _) = (instances.iter().collect(), Vec::new());
    if let Some(count) = arguments.select {
        let Some(rows) = runner.run(&chosen, &solvers[..2], Some(arguments.rating_time_limit))?
        else {
            return Ok(interrupted());
        };
        let ratings: Vec<_> = rows.iter().map(|row| rating::rate(&row.runs)).collect();
        let selection = rating::select(&ratings, count as usize, arguments.seed);
        outputs::write_selection(&arguments.output, &instances, &ratings, &selection)?;
        (chosen, rated) = (
            selection.iter().map(|&index| &instances[index]).collect(),
            rows,
        );
    }
    let Some(rows) = runner.run(&chosen, solvers, arguments.time_limit)? else {
        return Ok(interrupted());
    };

    let scores = score::scores(solvers, &rows, arguments.wall_time);
    let contradictions = score::contradictions(solvers, rated.iter().chain(&rows));
    outputs::write_results(arguments, &rows, &scores)?;
    outputs::print(arguments, &rows, &scores, &contradictions)?;
    Ok(if contradictions.is_empty() {
        Status::Met
    } else {
        Status::Exceeded
    })
}

fn interrupted() -> Status {
    output::log("interrupted; the same command goes on from here");
    Status::Interrupted
}

impl Runner<'_> {
    /// Runs one job at a time, so that none slows another. `None` if that was interrupted.
    fn run<'a>(
        &mut self,
        instances: &[&'a Instance],
        solvers: &[Solver],
        time_limit: Option<Duration>,
    ) -> Result<Option<Vec<Row<'a>>>> {
        let mut rows = Vec::new();
        for (number, &instance) in (1..).zip(instances) {
            let limits = Limits {
                time: time_limit.map_or(instance.time_limit, |it| it.min(instance.time_limit)),
                memory: self.arguments.memory_limit,
                threads: self.arguments.threads,
            };
            let mut runs = Vec::new();
            for solver in solvers {
                let job = Job {
                    program: self.program,
                    instance,
                    solver,
                    limits,
                };
                let key = job.key();
                if let Some(run) = self.journal.get(&key, |run| job.keeps(run)) {
                    runs.push(run);
                } else {
                    let Some(run) = job.run(&self.cancel)? else {
                        return Ok(None);
                    };
                    let (name, solver) = (printable(&instance.name()), printable(&solver.name));
                    output::log(&format!(
                        "{number}/{} {name}: {solver}: {run}",
                        instances.len()
                    ));
                    self.journal.add(&key, run.clone())?;
                    runs.push(run);
                }
            }
            rows.push(Row { instance, runs });
        }
        Ok(Some(rows))
    }
}
