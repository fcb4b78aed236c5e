//! `safecount rank`.

mod arguments;
mod cores;
mod counter;
mod csv;
mod fleet;
mod gates;
mod html;
mod json;
mod junit;
mod merge;
mod outputs;
mod progress;
mod spare;
mod spool;
mod survey;
mod table;
mod task;

use safecount::Cancel;
use safecount::unstable::fleet::look_confidence;

pub use self::arguments::Rank;
use self::counter::Counter;
use self::fleet::{Counts, Fleet, Run};
use self::spare::Spare;
use self::spool::Spool;
use self::task::Task;
use crate::{Result, Status, count, logger, output};

pub fn run(arguments: &Rank) -> Result<Status> {
    logger::install(arguments.counting.resources.verbose);
    outputs::check(arguments)?;
    let (fleet, source) = match arguments.merge {
        true => (merge::run(arguments)?, None),
        false => count_fleet(arguments).map(|(fleet, source)| (fleet, Some(source)))?,
    };
    for failure in &fleet.failed {
        output::log(&format!("error: {}", failure.explained()));
    }
    let rows = fleet.rows();
    outputs::write(arguments, &fleet, &rows, source.as_ref())?;
    Ok(fleet.status(&rows))
}

fn count_fleet(arguments: &Rank) -> Result<(Fleet, (Task, Cancel))> {
    let task = Task::new(arguments)?;
    let options = arguments.counting.options();
    // The shards of one ranking share its risk equally.
    let shards = arguments.shard.map_or(1, |shard| shard.of);
    let pairs = (task.jobs.len() * task.properties.len()).saturating_mul(shards as usize);
    let mut first_look = options.clone();
    first_look.confidence = look_confidence(options.confidence, pairs, 0);
    if first_look.confidence >= 1.0 {
        return Err(
            format!("--confidence is too close to 1 to be shared among {pairs} pairs").into(),
        );
    }
    let counter = Counter::new(arguments, task.jobs.len(), count::cancel_on_interrupt()?)?;
    let mut fleet = empty_fleet(arguments, &task, options.confidence);
    survey::run(&task, &counter, &first_look, &mut fleet)?;
    fleet.tidy();
    let spare = Spare {
        task: &task,
        counter: &counter,
        options: &options,
        pairs,
    };
    spare.spend(&mut fleet, arguments.spare_time)?;
    fleet.run.counts = counter.counts();
    if fleet.has_statistics() {
        fleet.run.risk = (1.0 - options.confidence) / f64::from(shards);
    }
    Ok((fleet, (task, counter.cancel.clone())))
}

fn empty_fleet(arguments: &Rank, task: &Task, confidence: f64) -> Fleet {
    Fleet {
        run: Run {
            version: env!("CARGO_PKG_VERSION").into(),
            order: arguments.order().unwrap_or_default(),
            properties: task.criteria.clone(),
            baseline: task.baseline.clone(),
            confidence,
            risk: 0.0,
            shard: task.part.clone(),
            interrupted: Vec::new(),
            counts: Counts::default(),
        },
        entries: Vec::with_capacity(task.jobs.len()),
        failed: task.failed.clone(),
        spool: Spool::default(),
    }
}
