//! `safecount eval`.

use std::io::ErrorKind;
use std::path::Path;

use safecount::Policy;
use serde::Deserialize;

use crate::arguments::Eval;
use crate::{Result, Status, file, output};

type Rows = Vec<Vec<f64>>;

/// Other keys are ignored: recordings often say where they came from.
#[derive(Deserialize)]
#[serde(expecting = "{\"inputs\": [[...], ...]}")]
struct Recording {
    inputs: Rows,
    outputs: Option<Rows>,
}

pub fn run(arguments: &Eval) -> Result<Status> {
    let policy = arguments.policy.load()?;
    let shown = arguments.inputs.display();
    let in_file = |error| format!("{shown}: {error}");
    let recording = read(&arguments.inputs).map_err(in_file)?;
    let outputs = evaluate(&policy, &recording.inputs).map_err(in_file)?;
    let mismatch = match &recording.outputs {
        Some(recorded) => compare(&outputs, recorded, arguments.tolerance).map_err(in_file)?,
        None => None,
    };
    output::print(&format!("{}\n", serde_json::json!({"outputs": outputs})))?;
    if let Some(mismatch) = mismatch {
        output::log(&format!("mismatch: {shown}: {mismatch}"));
        return Ok(Status::Exceeded);
    }
    if recording.outputs.is_some() {
        output::log(&format!("all outputs match {shown}"));
    }
    Ok(Status::Met)
}

fn read(path: &Path) -> Result<Recording> {
    let text = file::read_text(path).map_err(|error| match error.kind() {
        ErrorKind::NotFound => "no such file".into(),
        _ => error.to_string(),
    })?;
    let recording: Recording = serde_json::from_str(&text)
        .map_err(|error| format!("{error}; the form is {{\"inputs\": [[...], ...]}}"))?;
    if recording.inputs.is_empty() {
        return Err("inputs: the list is empty".into());
    }
    Ok(recording)
}

fn evaluate(policy: &Policy, inputs: &Rows) -> Result<Rows> {
    let mut outputs = Vec::new();
    for (row, input) in inputs.iter().enumerate() {
        let narrow: Vec<_> = input.iter().map(|&value| value as f32).collect();
        if let Some(index) = narrow.iter().position(|value| !value.is_finite()) {
            let value = input[index];
            return Err(format!("inputs[{row}][{index}]: {value:e} is beyond float32").into());
        }
        let output = policy
            .eval(&narrow)
            .map_err(|error| format!("inputs[{row}]: {error}"))?;
        if output.iter().any(|value| !value.is_finite()) {
            return Err(format!("inputs[{row}]: the network overflows float32").into());
        }
        outputs.push(output.into_iter().map(f64::from).collect());
    }
    Ok(outputs)
}

/// How the outputs differ from the recorded ones, if they do.
fn compare(outputs: &Rows, recorded: &Rows, tolerance: f64) -> Result<Option<String>> {
    if recorded.len() != outputs.len() {
        let (given, inputs) = (recorded.len(), outputs.len());
        return Err(format!("`outputs` has length {given}, but `inputs` has {inputs}").into());
    }
    let mut misses = Vec::new();
    for (row, (computed, recorded)) in outputs.iter().zip(recorded).enumerate() {
        if computed.len() != recorded.len() {
            let (given, width) = (recorded.len(), computed.len());
            let cause = format!("outputs[{row}] has length {given}, but the network gives {width}");
            return Err(cause.into());
        }
        for (index, (&computed, &recorded)) in computed.iter().zip(recorded).enumerate() {
            let error = (computed - recorded).abs() / recorded.abs().max(1.0);
            if error > tolerance {
                misses.push((error, row, index));
            }
        }
    }
    let worst = misses.iter().max_by(|one, other| one.0.total_cmp(&other.0));
    Ok(worst.map(|&(_, row, index)| {
        format!(
            "{} of {} values differ by more than {tolerance}; the worst is \
             outputs[{row}][{index}], recorded as {} and computed as {}",
            misses.len(),
            outputs.iter().map(Vec::len).sum::<usize>(),
            recorded[row][index],
            outputs[row][index] as f32,
        )
    }))
}
