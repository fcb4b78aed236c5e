//! Counterexamples as CSV: a row for each, in the description's units and then in the network's.

use safecount::report::blank_situation;
use safecount::{Counterexample, Problem};

use super::{Counted, Examples};
use crate::Result;
use crate::figures::plain;
use crate::spreadsheet::{csv_text, csv_writer};

pub fn render(counted: &Counted, results: &[Examples]) -> Result<Vec<u8>> {
    let mut writer = csv_writer();
    if let Some(problem) = counted.problems.first() {
        writer.write_record(titles(problem).iter().map(|it| csv_text(it)))?;
    }
    for result in results {
        let names = [counted.policy.name(), result.property].map(csv_text);
        for example in &result.counterexamples {
            writer.write_record(names.iter().chain(&cells(example)))?;
        }
    }
    Ok(writer.into_inner()?)
}

/// The prefixes keep a user's names from meeting ours.
fn titles(problem: &Problem) -> Vec<String> {
    let (blank, [inputs, outputs]) = blank_situation(problem);
    let mut titles = vec!["policy".to_string(), "property".into()];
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

fn cells(example: &Counterexample) -> Vec<String> {
    let situation = &example.situation;
    let ranges = situation.scans.iter().flat_map(|scan| &scan.ranges_m);
    let sensed = ranges.chain(situation.features.iter().map(|it| &it.value));
    let mut cells: Vec<String> = sensed.copied().map(plain).collect();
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
