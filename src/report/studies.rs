//! Which policies a ranking's page studies. They are few, so that it stays small for any fleet.

use std::time::Duration;

use safecount_core::error::Result;

use super::Study;
use crate::fleet::{Ranking, Rate, Row};
use crate::{Cancel, Options, Verdict};

/// All the studies together take at most about this long.
const TIME: Duration = Duration::from_secs(60);

/// The studies of each property.
pub fn studies(
    ranking: &Ranking,
    rows: &[Row],
    options: &Options,
    cancel: &Cancel,
) -> Result<Vec<Vec<Study>>> {
    let properties = 0..ranking.run.properties.len();
    let shown: Vec<_> = properties.map(|it| shown(rows, it)).collect();
    let studies = shown.iter().map(Vec::len).sum::<usize>().max(1);
    let mut options = options.clone();
    options.time_limit = Study::TIME.min(TIME.div_f64(studies as f64));
    let each = shown.into_iter().enumerate().map(|(property, shown)| {
        let study = |(row, role): (&Row, String)| {
            let report = ranking.result(row.entry, property)?;
            let problem = ranking.problem(row.entry, property);
            let study = Study::new(problem.as_ref(), &report, &options, cancel)?;
            Ok(study.of(&row.entry.policy.label, &role))
        };
        shown.into_iter().map(study).collect()
    });
    each.collect()
}

/// The policies that the page shows for one property, and why.
fn shown<'a>(rows: &'a [Row<'a>], property: usize) -> Vec<(&'a Row<'a>, String)> {
    let rate = |row: &Row| Rate::from(&row.entry.reports[property]);
    let violators = || {
        rows.iter()
            .filter(|row| rate(row).verdict == Verdict::Unsafe)
    };
    let worst = violators().max_by(|a, b| rate(a).estimate.total_cmp(&rate(b).estimate));
    let picks = [
        (violators().next(), ", the best that violates it"),
        (rows.first().filter(|_| worst.is_none()), ""),
        (
            violators().find(|row| row.entry.is_baseline),
            ", the baseline",
        ),
        (worst, ", the worst at it"),
    ];
    let mut shown: Vec<(&Row, String)> = Vec::new();
    for (row, why) in picks {
        if let Some(row) =
            row.filter(|row| shown.iter().all(|it| it.0.place.index != row.place.index))
        {
            shown.push((row, format!("rank {}{why}", row.place.rank)));
        }
    }
    shown
}
