//! A deployed policy with its properties, and the count of one scan against them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use super::command::Mapping;
use super::observation::{Layout, Observation};
use super::status::{Finding, percent};
use super::{LaserScan, Risk, Sector, Settings, State, Time, Velocity};
use crate::count::live::{self, Goal, Live, Overlap, Prepared};
use crate::count::{Bounds, LimitOutcome, Report, Verdict};
use crate::error::{Error, Result};
use crate::number::Interval;
use crate::policy::Policy;
use crate::property::{Problem, Property};

/// Everything that is prepared once for a policy and its properties.
pub struct Watch {
    policy: Policy,
    settings: Settings,
    layout: Layout,
    mapping: Option<Mapping>,
    properties: Vec<Prepared>,
    standings: Mutex<Vec<Standing>>,
}

/// What is known about one property's whole region.
struct Standing {
    max_rate: Option<f64>,
    outcome: LimitOutcome,
    estimate: f64,
    is_safe: bool,
}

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
    pub(super) risks: std::result::Result<Vec<Risk>, String>,
    /// For each property.
    overlaps: Vec<Vec<Overlap>>,
    /// The beams that the scan says nothing about, and all beams.
    pub(super) blind: (usize, usize),
}

impl Watch {
    /// Compiles the policy, which takes about a second for a million weights. `max_rate` limits every
    /// property's whole region, as in [`Options`](crate::Options).
    ///
    /// It is an error if there is no property, if one does not fit, or if the policy has no lidar.
    pub fn new<'a>(
        policy: &Policy,
        properties: impl IntoIterator<Item = &'a Property>,
        max_rate: Option<f64>,
        settings: &Settings,
    ) -> Result<Self> {
        let problems = properties.into_iter().map(|it| it.resolve(policy));
        let problems: Vec<Problem> = problems.collect::<Result<_>>()?;
        if problems.is_empty() {
            return Err(Error::invalid("there is no property to watch"));
        }
        let standing = |problem: &Problem| Standing {
            max_rate: problem
                .max_rate
                .into_iter()
                .chain(max_rate)
                .reduce(f64::min),
            outcome: LimitOutcome::Undecided,
            estimate: 1.0,
            is_safe: false,
        };
        Ok(Self {
            policy: policy.clone(),
            settings: settings.clone(),
            layout: Layout::new(policy, settings)?,
            mapping: Mapping::new(policy, &settings.action_velocities)?,
            standings: Mutex::new(problems.iter().map(standing).collect()),
            properties: Prepared::all(policy, problems)?,
        })
    }

    /// The deployed policy.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// What each property means for the policy, in the order given.
    pub fn problems(&self) -> impl ExactSizeIterator<Item = &Problem> {
        self.properties.iter().map(|prepared| &prepared.problem)
    }

    /// The limit on the whole region of the property at this position.
    pub fn max_rate(&self, property: usize) -> Option<f64> {
        self.standings().get(property)?.max_rate
    }

    /// Which of the policy's lidar blocks the scan fills.
    pub fn lidar_block(&self) -> usize {
        self.layout.block
    }

    /// The ranges to which the properties narrow each beam. [`Settings::scan_angle`] turns their
    /// angles into the scan's frame.
    pub fn sectors(&self) -> Vec<Sector> {
        let each = self.problems().enumerate();
        (each.flat_map(|(index, problem)| self.layout.sectors(index, problem))).collect()
    }

    /// Takes a count of the whole region of the property at this position, for this very policy.
    pub fn record(&self, property: usize, report: &Report) {
        let name = self.problems().nth(property).map(Problem::name);
        let mut standings = self.standings();
        let Some(standing) = standings.get_mut(property) else {
            return;
        };
        if name != Some(&report.property) {
            return;
        }
        standing.is_safe |= report.verdict == Verdict::Safe;
        let limit = report
            .limit
            .filter(|it| Some(it.max_rate) == standing.max_rate);
        match limit.map(|limit| limit.outcome) {
            _ if standing.is_safe => standing.outcome = LimitOutcome::Met,
            None | Some(LimitOutcome::Undecided) => {}
            Some(outcome) => (standing.outcome, standing.estimate) = (outcome, report.estimate),
        }
    }

    fn standings(&self) -> MutexGuard<'_, Vec<Standing>> {
        self.standings
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// The first `max_rate` with this outcome, in words.
    pub(super) fn limit(&self, outcome: LimitOutcome) -> Option<Finding> {
        let standings = self.standings();
        let (problem, standing, max_rate) = (self.problems().zip(standings.iter()))
            .filter(|(_, standing)| standing.outcome == outcome)
            .find_map(|(problem, standing)| Some((problem, standing, standing.max_rate?)))?;
        let (name, limit, rate) = (
            problem.name(),
            percent(max_rate),
            percent(standing.estimate),
        );
        Some(match outcome {
            LimitOutcome::Exceeded => (
                State::OverLimit,
                format!("the policy exceeds the max_rate of {name}: about {rate}, against {limit}"),
            ),
            _ => (
                State::Unknown,
                format!("the max_rate of {name}, {limit}, is not yet shown to be met"),
            ),
        })
    }

    /// The properties that forbid a command where a scan was taken.
    pub(super) fn forbidding(&self, outcome: &Outcome, command: Velocity) -> Vec<String> {
        let forbids = |(problem, overlaps): &(&Problem, &Vec<Overlap>)| {
            (self.mapping.as_ref()).is_some_and(|it| it.forbids(problem, overlaps, command))
        };
        let forbidding = self.problems().zip(&outcome.overlaps).filter(forbids);
        forbidding.map(|it| it.0.name().into()).collect()
    }

    fn risk(&self, index: usize, live: &Live) -> Risk {
        let limit = self.settings.max_live_rate;
        Risk {
            index,
            property: self.properties[index].problem.name().into(),
            certified: Bounds {
                lower: live.rate.low,
                upper: live.rate.high,
            },
            estimate: live.estimate,
            state: match live.rate {
                rate if rate.high <= limit => State::Clear,
                rate if rate.low > limit || (limit == 0.0 && live.violates) => State::AtRisk,
                _ => State::Unknown,
            },
            counterexample: live.counterexample.clone(),
        }
    }

    /// The properties that overlap, the worst first.
    fn risks(&self, counted: &[Live]) -> Vec<Risk> {
        let near = counted
            .iter()
            .enumerate()
            .filter(|it| !it.1.overlaps.is_empty());
        let mut risks: Vec<Risk> = near.map(|(index, live)| self.risk(index, live)).collect();
        let rank = |it: &Risk| (it.state != State::AtRisk, it.state == State::Clear);
        risks.sort_by(|a, b| (rank(a).cmp(&rank(b))).then(b.estimate.total_cmp(&a.estimate)));
        risks
    }

    fn count(&self, seen: &[Interval], start: Instant) -> Result<Vec<Live>> {
        let goal = Goal {
            limit: self.settings.max_live_rate,
            tolerance: self.settings.live_tolerance,
            end: start + self.settings.live_deadline,
        };
        let proofs: Vec<bool> = self.standings().iter().map(|it| it.is_safe).collect();
        live::count(self.properties.iter().zip(proofs), seen, &goal)
    }
}

impl Job {
    /// Counts on the current rayon pool, for at most about `live_deadline`.
    pub fn run(self) -> Outcome {
        let (start, watch) = (Instant::now(), &*self.watch);
        let Observation { seen, blind, stray } =
            (watch.layout).observe(&self.scan, &self.features, &watch.settings);
        let counted = match blind < watch.layout.beams() {
            true => watch.count(&seen, start).map_err(|error| error.to_string()),
            false => Err("the scan has no valid reading for any of the policy's beams".into()),
        };
        let risks = counted.as_ref().map(|counted| watch.risks(counted));
        let risks = match (risks, stray) {
            (Ok(risks), Some(stray)) if !risks.is_empty() => {
                Err(format!("{} may apply here, but {stray}", risks[0].property))
            }
            (risks, _) => risks.map_err(String::clone),
        };
        Outcome {
            number: self.number,
            arrival: self.arrival,
            stamp: self.scan.stamp,
            risks,
            overlaps: (counted.into_iter().flatten().map(|live| live.overlaps)).collect(),
            blind: (blind, watch.layout.beams()),
            seconds: start.elapsed().as_secs_f64(),
        }
    }
}
