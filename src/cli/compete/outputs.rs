//! What a competition prints and writes.

use std::path::Path;

use safecount::Verdict;
use serde_json::json;

use super::instances::Instance;
use super::rating::Rating;
use super::score::{Contradiction, SolverScore};
use super::{Compete, Row, plot};
use crate::cli::output::{self, printable};
use crate::cli::spreadsheet::{csv_text, csv_writer};
use crate::cli::table::aligned;
use crate::cli::{Result, SCHEMA, destination};

const RESULTS: &str = "results.csv";
const SCORES: &str = "scores.csv";
const CACTUS: &str = "cactus.svg";
const RATINGS: &str = "ratings.csv";

/// Makes the folder, and finds a fault before any time is spent.
pub fn prepare<'a>(folder: &Path, inputs: impl Iterator<Item = &'a Path>) -> Result<()> {
    std::fs::create_dir_all(folder).map_err(|error| format!("{}: {error}", folder.display()))?;
    let paths = [RESULTS, SCORES, CACTUS, RATINGS].map(|name| folder.join(name));
    let inputs: Vec<&Path> = inputs.collect();
    destination::check(paths.iter().map(|path| &**path), inputs)
}

fn write_csv(path: &Path, titles: &str, rows: impl Iterator<Item = Vec<String>>) -> Result<()> {
    let mut writer = csv_writer();
    writer.write_record(titles.split(','))?;
    for row in rows {
        writer.write_record(row.iter().map(|cell| csv_text(cell)))?;
    }
    destination::write(path, &writer.into_inner()?)
}

pub fn write_selection(
    folder: &Path,
    instances: &[Instance],
    ratings: &[Rating],
    selection: &[usize],
) -> Result<()> {
    let row = |(index, instance): (usize, &Instance)| {
        let own = [
            format!("{:?}", ratings[index]),
            selection.contains(&index).to_string(),
        ];
        [&instance.names[..], &own].concat()
    };
    let rows = instances.iter().enumerate().map(row);
    write_csv(
        &folder.join(RATINGS),
        "policy,property,rating,selected",
        rows,
    )
}

pub fn write_results(arguments: &Compete, rows: &[Row], scores: &[SolverScore]) -> Result<()> {
    let folder = &arguments.output;
    let results = rows.iter().flat_map(|row| {
        arguments
            .solvers
            .iter()
            .zip(&row.runs)
            .map(|(solver, run)| {
                let own = [
                    solver.name.clone(),
                    run.verdict.to_string(),
                    row.instance.known.to_string(),
                    format!("{:.3}", run.cpu_seconds),
                    format!("{:.3}", run.wall_seconds),
                    run.failure.clone().unwrap_or_default(),
                ];
                [&row.instance.names[..], &own].concat()
            })
    });
    let titles = "policy,property,solver,verdict,known,cpu_seconds,wall_seconds,failure";
    write_csv(&folder.join(RESULTS), titles, results)?;
    let titles = "rank,solver,score,safe,unsafe,unique,wrong,cpu_seconds,wall_seconds";
    write_csv(&folder.join(SCORES), titles, scores.iter().map(cells))?;
    let cactus = plot::cactus(scores, rows.len(), arguments.wall_time)?;
    destination::write(&folder.join(CACTUS), cactus.as_bytes())
}

fn cells(it: &SolverScore) -> Vec<String> {
    let counts = [it.score, it.safe, it.r#unsafe, it.unique, it.wrong].map(|it| it.to_string());
    let times = [it.cpu_seconds, it.wall_seconds].map(|seconds| format!("{seconds:.2}"));
    [
        &[it.rank.to_string(), printable(it.solver)][..],
        &counts,
        &times,
    ]
    .concat()
}

pub fn print(
    arguments: &Compete,
    rows: &[Row],
    scores: &[SolverScore],
    contradictions: &[Contradiction],
) -> Result<()> {
    let known = rows
        .iter()
        .filter(|row| row.instance.known != Verdict::Unknown)
        .count();
    if arguments.json {
        return output::print_json(&json!({
            "schema": SCHEMA,
            "instances": rows.len(),
            "known": known,
            "standings": scores,
            "contradictions": contradictions,
        }));
    }
    let titles = "rank,solver,score,safe,unsafe,#unique,wrong,CPU s,wall s".split(',');
    let titles = [titles.map(String::from).collect()].into_iter();
    let table = aligned(&titles.chain(scores.iter().map(cells)).collect::<Vec<_>>());
    let mut text = format!(
        "instances: {}, with a known answer: {known}\n\n{table}",
        rows.len()
    );
    for it in contradictions {
        let side = |answer, solvers: &[&str]| {
            let known = (it.known == answer).then_some("the known answer");
            let voices: Vec<_> = solvers.iter().copied().chain(known).collect();
            format!("{answer} for {}", voices.join(", "))
        };
        let sides = [
            side(Verdict::Safe, &it.safe),
            side(Verdict::Unsafe, &it.r#unsafe),
        ]
        .join("; ");
        let line = format!("contradiction: {} {}: {sides}", it.policy, it.property);
        text += &format!("\n{}\n", printable(&line));
    }
    let folder = printable(&arguments.output.display().to_string());
    output::print(&format!(
        "{text}\n{RESULTS}, {SCORES} and {CACTUS} are in {folder}\n"
    ))
}
