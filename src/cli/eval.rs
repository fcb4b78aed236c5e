//! `safecount eval`.

use safecount::unstable::Recording;

use crate::arguments::Eval;
use crate::{Result, Status, output};

pub fn run(arguments: &Eval) -> Result<Status> {
    let policy = arguments.policy.load()?;
    let shown = arguments.inputs.display();
    let in_file = |error| format!("{shown}: {error}");
    let recording = Recording::read(&arguments.inputs).map_err(in_file)?;
    let outputs = recording.evaluate(&policy).map_err(in_file)?;
    let mismatch = recording.compare(&outputs, arguments.tolerance);
    let mismatch = mismatch.map_err(in_file)?;
    output::print(&format!("{}\n", serde_json::json!({"outputs": outputs})))?;
    if let Some(mismatch) = mismatch {
        output::log(&format!("mismatch: {shown}: {mismatch}"));
        return Ok(Status::Exceeded);
    }
    if recording.has_outputs() {
        output::log(&format!("all outputs match {shown}"));
    }
    Ok(Status::Met)
}
