//! `safecount rank`.

mod arguments;
mod csv;
mod gates;
mod junit;
mod outputs;
mod store;
mod table;

use std::sync::Arc;

use safecount::Cancel;
use safecount::fleet::{self, Manifest, Progress, Ranking, Row};

pub use self::arguments::Rank;
use self::outputs::Ranked;
use crate::cli::progress::Bar;
use crate::cli::{Host, Result, Status};

pub fn run(arguments: &Rank, host: &dyn Host) -> Result<Status> {
    host.start_log(arguments.counting.resources.verbose);
    outputs::check(arguments)?;
    let (ranking, cancel) = match arguments.merge {
        true => (
            fleet::merge(&arguments.paths, &arguments.options())?,
            Cancel::default(),
        ),
        false => rank(arguments, host)?,
    };
    for failure in &ranking.failed {
        log::error!("{}", failure.explained());
    }
    let status = match fleet::worst(ranking.rows().iter().filter_map(Row::gate)).into() {
        _ if !ranking.failed.is_empty() => Status::BadInput,
        Status::Met if !ranking.run.interrupted.is_empty() => Status::Interrupted,
        status => status,
    };
    let options = arguments.options();
    outputs::write(
        arguments,
        host,
        &Arc::new(Ranked { ranking, options }),
        &cancel,
    )?;
    Ok(status)
}

pub fn manifest(arguments: &Rank) -> Result<String> {
    outputs::check(arguments)?;
    let mut manifest = Manifest::new(
        &arguments.paths,
        &arguments.properties,
        &arguments.options(),
    )?;
    let recorded = arguments.scans.paths().into_iter();
    manifest.shared.extend(recorded.filter(|it| it.is_file()));
    Ok(serde_json::to_string(&manifest)?)
}

fn rank(arguments: &Rank, host: &dyn Host) -> Result<(Ranking, Cancel)> {
    let mut options = arguments.options();
    options.scans = arguments.scans.recording(&mut options.counting)?;
    let bar = match options.scans {
        Some(_) => Bar::for_scans(host)?,
        None => {
            options.store = store::open(arguments, host.program())?;
            Bar::start(host, "pairs".into(), "{pos}/{len}", 0)?
        }
    };
    let cancel = host.cancel()?;
    let show = &|it: &Progress| match options.scans {
        Some(_) => bar.show_scan(it.round, it.done as u64, it.pairs as u64),
        None => bar.show_pair(it),
    };
    let (policies, properties) = (&arguments.paths, &arguments.properties);
    let ranking = fleet::rank_with_progress(policies, properties, &options, &cancel, show)?;
    Ok((ranking, cancel))
}
