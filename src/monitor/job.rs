//! The count of one scan against the watched properties.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use super::observation::Observation;
use super::{LaserScan, Restrictions, Risk, Time, Watch};

/// One scan, ready to be counted on any thread.
pub struct Job {
    pub(super) watch: Arc<Watch>,
    pub(super) number: u64,
    pub(super) arrival: Time,
    pub(super) scan: LaserScan,
    pub(super) features: HashMap<String, f64>,
}

/// A counted scan.
pub struct Outcome {
    pub(super) number: u64,
    pub(super) arrival: Time,
    pub(super) stamp: i64,
    pub(super) seconds: f64,
    /// The worst first. An error says why nothing was counted.
    pub(super) risks: Result<Vec<Risk>, String>,
    /// `None` if the scan shows nothing.
    pub(super) restrictions: Option<Restrictions>,
    /// The beams and the features that may be anything, in words.
    pub(super) unknowns: Vec<String>,
}

impl Job {
    /// Counts on the current rayon pool, for at most about `live_deadline`.
    pub fn run(self) -> Outcome {
        let (start, watch) = (Instant::now(), &self.watch);
        let (mut restrictions, mut unknowns) = (None, Vec::new());
        let observed = (watch.layout).observe(&self.scan, &self.features, &watch.settings);
        let risks = observed.and_then(|observation| {
            let Observation {
                seen,
                invalid,
                missing,
                stray,
            } = observation;
            let restrictions = restrictions.insert(Restrictions::new(watch, &seen));
            let counted = watch.count(&seen, start).map_err(|it| it.to_string())?;
            let risks = watch.risks(&counted, restrictions.applying());
            unknowns.extend(missing.filter(|_| !risks.is_empty()));
            unknowns.extend(invalid);
            match risks.first().zip(stray) {
                Some((worst, stray)) => {
                    Err(format!("{} may apply here, but {stray}", worst.property))
                }
                None => Ok(risks),
            }
        });
        Outcome {
            number: self.number,
            arrival: self.arrival,
            stamp: self.scan.stamp,
            risks,
            restrictions,
            unknowns,
            seconds: start.elapsed().as_secs_f64(),
        }
    }
}
