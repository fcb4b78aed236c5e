//! `safecount inspect`.

use safecount::Problem;
use serde::Serialize;

use crate::arguments::{self, Inspect};
use crate::{Result, SCHEMA, Status, output};

#[derive(Serialize)]
struct Document<P, Q> {
    schema: u32,
    policy: P,
    properties: Vec<Q>,
}

pub fn run(arguments: &Inspect) -> Result<Status> {
    let policy = arguments.policy.load()?;
    let problems = match &arguments.properties {
        Some(path) => arguments::problems(path, &policy)?,
        None => Vec::new(),
    };
    let document = Document {
        schema: SCHEMA,
        policy: policy.summary(),
        properties: problems.iter().map(Problem::summary).collect(),
    };
    if arguments.json {
        output::print_json(&document)?;
    } else {
        let mut sections = vec![document.policy.to_string()];
        sections.extend(document.properties.iter().map(ToString::to_string));
        output::print(&sections.join("\n"))?;
    }
    Ok(Status::Met)
}
