//! Counterexamples as CSV: a row for each, in the description's units and then in the network's.

use std::collections::{HashMap, HashSet};

use safecount::report::blank_situation;
use safecount::{Counterexample, Problem, SceneShape};

use super::{Counted, Examples};
use crate::cli::Result;
use crate::cli::figures::plain;
use crate::cli::spreadsheet::{csv_text, csv_writer};

pub fn render(counted: &Counted, results: &[Examples]) -> Result<Vec<u8>> {
    let mut writer = csv_writer();
    let parameters = parameters(&counted.problems);
    if let Some(problem) = counted.problems.first() {
        writer.write_record(titles(problem, &parameters).iter().map(|it| csv_text(it)))?;
    }
    for result in results {
        let names = [counted.policy.name(), result.property].map(csv_text);
        for example in &result.counterexamples {
            writer.write_record(names.iter().chain(&cells(example, &parameters)))?;
        }
    }
    Ok(writer.into_inner()?)
}

/// The names of the parameters of all scenes, each once.
fn parameters(problems: &[Problem]) -> Vec<String> {
    let (mut names, mut seen) = (Vec::new(), HashSet::new());
    for problem in problems {
        let inputs = problem.policy.network().inputs();
        let own = problem
            .variables()
            .into_iter()
            .filter(|it| it.index >= inputs);
        names.extend(own.map(|it| it.name).filter(|it| seen.insert(it.clone())));
    }
    names
}

/// The prefixes keep a user's names from meeting ours.
fn titles(problem: &Problem, parameters: &[String]) -> Vec<String> {
    let (blank, [inputs, outputs]) = blank_situation(problem);
    let mut titles = vec!["policy".to_string(), "property".into()];
    titles.extend(parameters.iter().map(|name| format!("scene.{name}")));
    for scan in &blank.scans {
        let name = scan
            .name
            .as_ref()
            .map_or(String::new(), |it| format!(".{it}"));
        let age = match scan.frames_ago {
            0 => String::new(),
            frames => format!("~{frames}"),
        };
        let beam = |&angle: &f64| format!("range_m{name}{age}@{}", plain(angle));
        titles.extend(scan.angles_deg.iter().map(beam));
    }
    titles.extend(
        blank
            .features
            .iter()
            .map(|it| format!("feature.{}", it.name)),
    );
    titles.extend(blank.actions.first().map(|_| "action".into()));
    titles.extend(
        blank
            .commands
            .iter()
            .map(|it| format!("action.{}", it.name)),
    );
    titles.extend((0..inputs).map(|index| format!("X_{index}")));
    titles.extend((0..outputs).map(|index| format!("Y_{index}")));
    titles
}

/// The parameters of other properties' scenes are left empty.
fn cells(example: &Counterexample, parameters: &[String]) -> Vec<String> {
    let situation = &example.situation;
    let named = |shape: &SceneShape| {
        let (label, parameters) = (shape.label().to_owned(), shape.parameters().into_iter());
        parameters.map(move |(key, value)| (format!("{label}.{key}"), plain(value)))
    };
    let mut scene: HashMap<_, _> = situation.scene.iter().flat_map(named).collect();
    let scene = parameters
        .iter()
        .map(|name| scene.remove(name).unwrap_or_default());
    let ranges = situation.scans.iter().flat_map(|scan| &scan.ranges_m);
    let sensed = ranges.chain(situation.features.iter().map(|it| &it.value));
    let mut cells: Vec<String> = scene.chain(sensed.copied().map(plain)).collect();
    cells.extend(
        situation
            .actions
            .first()
            .map(|_| csv_text(&situation.actions.join("|"))),
    );
    let commands = situation.commands.iter().map(|it| &it.value);
    let rest = commands.chain(&example.input).chain(&example.output);
    cells.extend(rest.copied().map(plain));
    cells
}
