//! The files that `safecount count` writes besides its results.

mod csv;

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{ArgGroup, Args, ValueEnum};
use safecount::report::{self, Input};
use safecount::{Cancel, Counterexample, Policy, Problem, RegionKind, RegionOptions, Verdict};
use serde::Serialize;

use crate::cli::counted::{Counted, Identity};
use crate::cli::{Answer, Result, destination, values};

/// The version of the two JSON files.
const SCHEMA: u32 = 1;

#[derive(Args)]
#[command(next_help_heading = "Reports and exports")]
#[command(group(ArgGroup::new("export").multiple(true)))]
pub struct Exports {
    /// Also write a page with the rates, the counterexamples and where the violations lie
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Also write many varied counterexamples, to a file that ends in .csv or .json
    #[arg(long, value_name = "FILE", group = "export")]
    export_counterexamples: Option<PathBuf>,
    /// Also write the certified unsafe and safe regions, as JSON
    #[arg(long, value_name = "FILE", group = "export")]
    export_regions: Option<PathBuf>,
    /// The most counterexamples, unsafe regions and safe regions of each property
    #[arg(long, value_name = "N", default_value_t = 1000, requires = "export")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    export_count: u32,
    /// The most time for each export of each property
    #[arg(
        long,
        value_name = "SECONDS",
        default_value = "10",
        requires = "export"
    )]
    #[arg(value_parser = values::seconds)]
    export_time: Duration,
    /// What the regions are
    #[arg(
        long,
        value_name = "KIND",
        default_value = "auto",
        requires = "export_regions"
    )]
    region_kind: Kind,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    /// Half-spaces where exact counting is within reach, and otherwise whichever covers more
    Auto,
    /// Bounds on each input, for any network
    Boxes,
    /// Lists of linear inequalities, which cover far more
    HalfSpaces,
}

#[derive(Serialize)]
struct Document<'a, T> {
    schema: u32,
    policy: Identity<'a>,
    inputs: Vec<Input>,
    results: &'a [T],
}

#[derive(Serialize)]
struct Examples<'a> {
    property: &'a str,
    counterexamples: Vec<Counterexample>,
}

impl Exports {
    pub fn check(&self, inputs: &[&Path]) -> Result<()> {
        let is_unknown = |path: &&PathBuf| !ends_in(path, "csv") && !ends_in(path, "json");
        if let Some(path) = self.export_counterexamples.as_ref().filter(is_unknown) {
            let cause = "the name must end in .csv or .json, which chooses the format";
            return Err(format!("--export-counterexamples: {}: {cause}", path.display()).into());
        }
        if let Some(path) = self.export_regions.as_ref().filter(|it| ends_in(it, "csv")) {
            let cause = "regions are written as JSON only";
            return Err(format!("--export-regions: {}: {cause}", path.display()).into());
        }
        let outputs = [
            &self.html,
            &self.export_counterexamples,
            &self.export_regions,
        ];
        let outputs = outputs.into_iter().flatten().map(PathBuf::as_path);
        destination::check(outputs, inputs.iter().copied())
    }

    /// A scene has no regions. It is passed over where another property has some.
    pub fn check_problems(&self, problems: &[Problem]) -> Result<()> {
        if self.export_regions.is_some() && problems.iter().all(Problem::is_scene) {
            let checked = problems[0].check_boxes("certified regions");
            checked.map_err(|error| format!("--export-regions: {error}"))?;
        }
        Ok(())
    }

    /// One file that fails does not cost the others.
    pub fn write(&self, counted: &Counted, cancel: &Cancel) -> Result<()> {
        let write = |path: &Option<PathBuf>, make: &dyn Fn(&Path) -> Result<Vec<u8>>| {
            path.as_deref()
                .map_or(Ok(()), |path| destination::write(path, &make(path)?))
        };
        let outcomes = [
            write(&self.html, &|_| Ok(counted.page(cancel)?.into())),
            write(&self.export_counterexamples, &|path| {
                self.examples(counted, path, cancel)
            }),
            write(&self.export_regions, &|_| self.regions(counted, cancel)),
        ];
        outcomes.into_iter().collect()
    }

    fn examples(&self, counted: &Counted, path: &Path, cancel: &Cancel) -> Result<Vec<u8>> {
        let (mut options, wanted) = (counted.options.clone(), self.export_count as usize);
        options.time_limit = self.export_time;
        let mut results = Vec::new();
        for (problem, report) in counted.problems.iter().zip(&counted.reports) {
            let found = safecount::many_counterexamples(problem, report, wanted, &options, cancel)?;
            let (property, count) = (problem.name(), found.len());
            match report.verdict {
                Verdict::Unknown if count > 0 => {
                    log::warn!(
                        "{property}: it is unsafe: the export found counterexamples that the count did not"
                    );
                }
                Verdict::Unsafe if count < wanted => log::warn!(
                    "{property}: {count} of {wanted} counterexamples were found within --export-time and --memory-limit"
                ),
                _ => {}
            }
            results.push(Examples {
                property,
                counterexamples: found,
            });
        }
        match ends_in(path, "csv") {
            true => csv::render(counted, &results),
            false => json(&counted.policy, &results),
        }
    }

    fn regions(&self, counted: &Counted, cancel: &Cancel) -> Result<Vec<u8>> {
        let mut options = RegionOptions::default();
        options.arithmetic = counted.options.arithmetic;
        options.most = self.export_count as usize;
        options.time_limit = self.export_time;
        options.memory_limit = counted.options.memory_limit;
        options.kind = match self.region_kind {
            Kind::Auto => None,
            Kind::Boxes => Some(RegionKind::Boxes),
            Kind::HalfSpaces => Some(RegionKind::HalfSpaces),
        };
        let mut results = Vec::new();
        for problem in &counted.problems {
            if problem.is_scene() {
                log::warn!(
                    "{}: regions: a scene has none, so it is left out",
                    problem.name()
                );
                continue;
            }
            let found = safecount::regions(problem, &options, cancel)?;
            if let Some(note) = &found.note {
                log::warn!("{}: regions: {note}", problem.name());
            }
            results.push(found);
        }
        json(&counted.policy, &results)
    }
}

fn json(policy: &Policy, results: &[impl Serialize]) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec(&Document {
        schema: SCHEMA,
        policy: Identity::of(policy),
        inputs: report::inputs(policy),
        results,
    })?;
    bytes.push(b'\n');
    Ok(bytes)
}

fn ends_in(path: &Path, extension: &str) -> bool {
    path.extension()
        .is_some_and(|it| it.eq_ignore_ascii_case(extension))
}
