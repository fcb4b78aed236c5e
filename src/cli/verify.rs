//! `safecount verify`.

use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, ValueEnum};
use safecount::{Method, Options, Policy, Problem, Report, Search, SearchOptions, Stop, Verdict};

use crate::cli::arguments::{self, PolicyFiles, Resources};
use crate::cli::counted::Counted;
use crate::cli::methods::BackendArguments;
use crate::cli::output::printable;
use crate::cli::{Format, Host, Result, Status, count, destination, table, values};

pub const STATUSES: &str = "\
Exit status:
  0  every property is safe
  1  one is unsafe
  2  bad input or environment
  3  none is unsafe, but one is unknown";

#[derive(Args)]
pub struct Verify {
    #[command(flatten)]
    policy: PolicyFiles,
    /// A YAML or VNN-LIB file
    properties: PathBuf,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
    /// Also write VNN-COMP's result file: sat with a counterexample, unsat, timeout or unknown
    #[arg(long, value_name = "FILE")]
    result_file: Option<PathBuf>,
    #[command(flatten)]
    resources: Resources,
    /// The search that follows the attack
    #[arg(long, default_value = "auto", help_heading = "Searches")]
    search: SearchName,
    /// Climb no gradients, before or during the search
    #[arg(long, help_heading = "Searches")]
    no_attack: bool,
    /// ABONN's weight of a node's depth against its bound
    #[arg(long, default_value = "0.5", value_parser = values::fraction, help_heading = "Searches")]
    lambda: f64,
    /// ABONN's weight of exploration
    #[arg(long, short = 'c', visible_alias = "c", value_name = "C")]
    #[arg(default_value = "0.2", help_heading = "Searches")]
    exploration: f64,
    #[command(flatten, next_help_heading = "Searches")]
    backend: BackendArguments,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum SearchName {
    /// Choose by the number of free inputs
    Auto,
    /// Only climb gradients, which proves nothing safe
    Attack,
    /// Cut the region along the network's own hyperplanes
    Polytopes,
    /// Halve the region along its inputs
    Inputs,
    /// Branch on neurons, first where a counterexample is the most likely
    Abonn,
    /// Branch on neurons, level by level
    #[value(alias = "bfs")]
    BreadthFirst,
}

impl Verify {
    fn options(&self) -> Result<Options> {
        let mut options = self.resources.options();
        self.backend.apply(&mut options);
        options.method = Method::Verify;
        let strategy = match self.search {
            SearchName::Auto => None,
            SearchName::Attack if self.no_attack => Err("--search attack contradicts --no-attack")?,
            SearchName::Attack => Some(Search::Attack),
            SearchName::Polytopes => Some(Search::Polytopes),
            SearchName::Inputs => Some(Search::Inputs),
            SearchName::Abonn => Some(Search::Abonn),
            SearchName::BreadthFirst => Some(Search::BreadthFirst),
        };
        options.search = SearchOptions {
            strategy,
            attack: !self.no_attack,
            lambda: self.lambda,
            exploration: self.exploration,
        };
        Ok(options)
    }
}

pub fn run(arguments: &Verify, host: &dyn Host) -> Result<Status> {
    host.start_log(arguments.resources.verbose);
    let inputs = arguments.policy.paths().chain([&*arguments.properties]);
    destination::check(arguments.result_file.as_deref(), inputs)?;
    let record = |text: &str| match &arguments.result_file {
        Some(path) => destination::write(path, text.as_bytes()),
        None => Ok(()),
    };
    // An earlier answer must not outlive a run that fails or is killed.
    if arguments
        .result_file
        .as_ref()
        .is_none_or(|path| path.is_file() || !path.exists())
    {
        record("error\n")?;
    }
    let policy = arguments.policy.load()?;
    let problems = arguments::problems(&arguments.properties, &policy)?;
    let (options, pool) = (arguments.options()?, arguments.resources.thread_pool()?);
    let cancel = host.cancel()?;
    let reports = count::each(
        &problems,
        &arguments.properties,
        &options,
        (host, &cancel),
        &pool,
    )?;

    record(&result_file(&problems[0], &reports))?;
    let any = |verdict| reports.iter().any(|report| report.verdict == verdict);
    let status = match (any(Verdict::Unsafe), any(Verdict::Unknown)) {
        (true, _) => Status::Exceeded,
        (false, true) => Status::Undecided,
        (false, false) => Status::Met,
    };
    let counted = Counted {
        table: render(&policy, &reports),
        policy,
        problems,
        reports,
        options,
        threads: pool.current_num_threads(),
    };
    host.deliver(Arc::new(counted), Format::of(arguments.json))?;
    Ok(status)
}

/// The competition accepts `sat` only with a counterexample. A file in VNN-LIB 2.0 has just one
/// problem, and gets that version's words.
fn result_file(first: &Problem, reports: &[Report]) -> String {
    let is_version_2 = !first.tensors.is_empty();
    if let Some(example) = reports.iter().find_map(|it| it.counterexamples.first()) {
        if is_version_2 {
            let (mut text, mut values) = (
                "sat\n".to_string(),
                example.input.iter().chain(&example.output),
            );
            for tensor in &first.tensors {
                text += &format!("{tensor}\n");
                text.extend(
                    values
                        .by_ref()
                        .take(tensor.elements())
                        .map(|it| format!("{it}\n")),
                );
            }
            return text;
        }
        let named =
            |letter| move |(index, value): (usize, &f64)| format!("({letter}_{index} {value})");
        let inputs = example.input.iter().enumerate().map(named('X'));
        let values: Vec<_> = inputs
            .chain(example.output.iter().enumerate().map(named('Y')))
            .collect();
        format!("sat\n({})\n", values.join("\n "))
    } else if reports.iter().all(|it| it.verdict == Verdict::Safe) {
        "unsat\n".into()
    } else if reports.iter().any(|it| it.stopped == Some(Stop::TimeLimit)) {
        if is_version_2 {
            "timed-out\n"
        } else {
            "timeout\n"
        }
        .into()
    } else {
        "unknown\n".into()
    }
}

fn render(policy: &Policy, reports: &[Report]) -> String {
    let row = |report: &Report| {
        let search = match report.search {
            Some(Search::Attack) => "attack".into(),
            Some(Search::Polytopes) => "polytopes".into(),
            Some(Search::Inputs) => format!("inputs, boxes: {}", report.work.boxes),
            Some(Search::Abonn) => format!("abonn, nodes: {}", report.work.nodes),
            Some(Search::BreadthFirst) => format!("breadth-first, nodes: {}", report.work.nodes),
            _ => "-".into(),
        };
        vec![
            printable(&report.property),
            report.verdict.to_string(),
            search,
            table::time(report),
        ]
    };
    let titles = ["property", "verdict", "search", "time"]
        .map(String::from)
        .to_vec();
    let rows: Vec<_> = [titles]
        .into_iter()
        .chain(reports.iter().map(row))
        .collect();
    table::framed(policy, &rows, reports)
}
