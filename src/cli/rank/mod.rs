//! `safecount rank`.

mod arguments;
mod csv;
mod gates;
mod junit;
mod outputs;
mod store;
mod table;

use safecount::Cancel;
use safecount::fleet::{self, Progress, Ranking, Row};

pub use self::arguments::Rank;
use crate::progress::Bar;
use crate::{Result, Status, count, logger, output};

pub fn run(arguments: &Rank) -> Result<Status> {
    logger::install(arguments.counting.resources.verbose);
    outputs::check(arguments)?;
    let (ranking, cancel) = match arguments.merge {
        true => (
            fleet::merge(&arguments.paths, &arguments.options())?,
            Cancel::default(),
        ),
        false => rank(arguments)?,
    };
    for failure in &ranking.failed {
        output::log(&format!("error: {}", failure.explained()));
    }
    let rows = ranking.rows();
    outputs::write(arguments, &ranking, &rows, &cancel)?;
    Ok(
        match fleet::worst(rows.iter().filter_map(Row::gate)).into() {
            _ if !ranking.failed.is_empty() => Status::BadInput,
            Status::Met if !ranking.run.interrupted.is_empty() => Status::Interrupted,
            status => status,
        },
    )
}

fn rank(arguments: &Rank) -> Result<(Ranking, Cancel)> {
    let mut options = arguments.options();
    options.scans = arguments.scans.recording(&mut options.counting)?;
    let bar = match options.scans {
        Some(_) => Bar::for_scans()?,
        None => {
            options.store = store::open(arguments)?;
            Bar::start("pairs".into(), "{pos}/{len}", 0)?
        }
    };
    let cancel = count::cancel_on_interrupt()?;
    let show = &|it: &Progress| match options.scans {
        Some(_) => bar.show_scan(it.round, it.done as u64, it.pairs as u64),
        None => bar.show_pair(it),
    };
    let (policies, properties) = (&arguments.paths, &arguments.properties);
    let ranking = fleet::rank_with_progress(policies, properties, &options, &cancel, show)?;
    Ok((ranking, cancel))
}
