//! A deployed policy with its properties.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use safecount_core::error::{Error, Result};
use safecount_core::number::Interval;
use safecount_core::query::{Condition, Query};
use safecount_spec::policy::Policy;
use safecount_spec::property::{Monitored, Problem, Property};

use super::mapping::{Mapping, Outputs};
use super::nearer::holds_nearer;
use super::observation::Layout;
use super::status::{Finding, percent};
use super::{Risk, Sector, Settings, State, Twist};
use crate::count::described;
use crate::count::live::{self, Goal, Live, Prepared};
use crate::count::{Bounds, LimitOutcome, Report, Verdict};

/// Everything that is prepared once for a policy and its properties.
pub struct Watch {
    policy: Policy,
    pub(super) settings: Settings,
    pub(super) layout: Layout,
    mapping: Option<Mapping>,
    /// With their nearest ranges extended.
    properties: Vec<Prepared>,
    monitored: Vec<Monitored>,
    regions: Mutex<Vec<WholeRegion>>,
}

/// What is known about one property's whole region.
struct WholeRegion {
    max_rate: Option<f64>,
    outcome: LimitOutcome,
    estimate: f64,
    is_safe: bool,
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
        let mapping = Mapping::new(policy, &settings.action_velocities)?;
        let holds_nearer =
            |it: &Condition, is_never| holds_nearer(policy, mapping.as_ref(), it, is_never);
        let each = (properties.into_iter()).map(|it| it.monitored(policy, &holds_nearer));
        let (queries, monitored): (Vec<Query>, Vec<Monitored>) = each.collect::<Result<_>>()?;
        if queries.is_empty() {
            return Err(Error::invalid("there is no property to watch"));
        }
        let region = |it: &Monitored| WholeRegion {
            max_rate: (it.written.query.max_rate.into_iter())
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
            mapping,
            regions: Mutex::new(monitored.iter().map(region).collect()),
            properties: Prepared::all(policy.network(), queries)
                .map_err(|it| it.at(policy.name()))?,
            monitored,
        })
    }

    /// The deployed policy.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// What each property means for the policy as it is written, in the order given.
    pub fn problems(&self) -> impl ExactSizeIterator<Item = &Problem> {
        self.monitored.iter().map(|it| &it.written)
    }

    /// Whether `action_velocities` or the description says how any action moves the robot.
    pub fn has_velocities(&self) -> bool {
        self.mapping.is_some()
    }

    pub(super) fn properties(&self) -> impl Iterator<Item = (&Prepared, &Monitored)> {
        self.properties.iter().zip(&self.monitored)
    }

    pub(super) fn name(&self, property: usize) -> &str {
        &self.properties[property].query.name
    }

    /// The limit on the whole region of the property at this position.
    pub fn max_rate(&self, property: usize) -> Option<f64> {
        self.regions().get(property)?.max_rate
    }

    /// Which of the policy's lidar blocks the scan fills.
    pub fn lidar_block(&self) -> usize {
        self.layout.block
    }

    /// The ranges to which the properties narrow each beam. [`Settings::mounting`] turns their
    /// angles into the scan's frame.
    pub fn sectors(&self) -> Vec<Sector> {
        let each = self.properties.iter().map(|it| &it.query).enumerate();
        (each.flat_map(|(index, query)| self.layout.sectors(index, query))).collect()
    }

    /// Takes a count of the whole region of the property at this position, for this very policy.
    pub fn record(&self, property: usize, report: &Report) {
        let name = self.problems().nth(property).map(Problem::name);
        let mut regions = self.regions();
        let Some(region) = regions.get_mut(property) else {
            return;
        };
        if name != Some(&report.property) {
            return;
        }
        region.is_safe |= report.verdict == Verdict::Safe;
        let limit = report
            .limit
            .filter(|it| Some(it.max_rate) == region.max_rate);
        match limit.map(|limit| limit.outcome) {
            _ if region.is_safe => region.outcome = LimitOutcome::Met,
            None | Some(LimitOutcome::Undecided) => {}
            Some(outcome) => (region.outcome, region.estimate) = (outcome, report.estimate),
        }
    }

    fn regions(&self) -> MutexGuard<'_, Vec<WholeRegion>> {
        self.regions.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The first `max_rate` with this outcome, in words.
    pub(super) fn limit(&self, outcome: LimitOutcome) -> Option<Finding> {
        let regions = self.regions();
        let (problem, region, max_rate) = (self.problems().zip(regions.iter()))
            .filter(|(_, region)| region.outcome == outcome)
            .find_map(|(problem, region)| Some((problem, region, region.max_rate?)))?;
        let (name, limit, rate) = (problem.name(), percent(max_rate), percent(region.estimate));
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

    /// Each action that a command stands for. Without velocities, it settles no output.
    pub(super) fn actions_of(&self, command: &Twist) -> Vec<Outputs> {
        let known = (self.mapping.as_ref()).and_then(|it| it.actions_of(&self.policy, command));
        known.unwrap_or_else(|| vec![vec![None; self.policy.network().outputs()]])
    }

    fn risk(&self, index: usize, live: &Live) -> Risk {
        let limit = self.settings.max_live_rate;
        Risk {
            index,
            property: self.name(index).into(),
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
            counterexample: (live.counterexample.as_ref())
                .map(|it| described(&self.monitored[index].written, it)),
        }
    }

    /// The properties that overlap, the worst first.
    pub(super) fn risks(
        &self,
        counted: &[Live],
        applying: impl Iterator<Item = usize>,
    ) -> Vec<Risk> {
        let near = applying.filter(|&it| !counted[it].overlaps.is_empty());
        let mut risks: Vec<Risk> = near.map(|it| self.risk(it, &counted[it])).collect();
        let rank = |it: &Risk| (it.state != State::AtRisk, it.state == State::Clear);
        risks.sort_by(|a, b| (rank(a).cmp(&rank(b))).then(b.estimate.total_cmp(&a.estimate)));
        risks
    }

    pub(super) fn count(&self, seen: &[Interval], start: Instant) -> Result<Vec<Live>> {
        let goal = Goal {
            limit: self.settings.max_live_rate,
            tolerance: self.settings.live_tolerance,
            end: start + self.settings.live_deadline,
        };
        let proofs: Vec<bool> = (self.regions().iter().zip(&self.monitored))
            .map(|(region, monitored)| region.is_safe && !monitored.is_nearer(seen))
            .collect();
        live::count(self.properties.iter().zip(proofs), seen, &goal)
    }
}
