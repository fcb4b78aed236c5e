//! A deployed policy with its properties.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use safecount_core::error::{Error, Result};
use safecount_core::network::{Head, Network};
use safecount_core::query::{Condition, Query};
use safecount_spec::policy::Policy;
use safecount_spec::property::{Monitored, Problem, Property};

use super::mapping::Mapping;
use super::nearer::holds_nearer;
use super::observation::Layout;
use super::sectors::sectors;
use super::status::{Finding, percent};
use super::watched::{Applying, Watched, anywhere, related};
use super::{Risk, Sector, Settings, State};
use crate::count::live::{self, Goal, Live, Prepared};
use crate::count::{Bounds, LimitOutcome, Report, Verdict, described};

/// Everything that is prepared once for a policy and its properties.
pub struct Watch {
    policy: Policy,
    pub(super) settings: Settings,
    pub(super) layout: Layout,
    pub(super) mapping: Option<Mapping>,
    /// Each as it is written, and as the monitor judges it, if it does.
    properties: Vec<(Problem, Option<Watched>)>,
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
    /// It is an error if no property can be [watched](Watch::is_watched), if one does not fit, or if
    /// the policy has no lidar.
    pub fn new<'a>(
        policy: &Policy,
        properties: impl IntoIterator<Item = &'a Property>,
        max_rate: Option<f64>,
        settings: &Settings,
    ) -> Result<Self> {
        let mapping = Mapping::new(policy, &settings.action_velocities)?;
        let holds_nearer =
            |it: &Condition, is_never| holds_nearer(policy, mapping.as_ref(), it, is_never);
        let (mut problems, mut readings) = (Vec::new(), Vec::new());
        for property in properties {
            let problem = property.resolve(policy)?;
            readings.extend(property.monitored(&problem, &holds_nearer)?);
            problems.push(problem);
        }
        if readings.is_empty() {
            let why = unwatched(problems.iter()).map_or(String::new(), |it| format!(": {it}"));
            return Err(Error::invalid(format!(
                "there is no property to watch{why}"
            )));
        }
        let region = |it: &Problem| WholeRegion {
            max_rate: it.max_rate().into_iter().chain(max_rate).reduce(f64::min),
            outcome: LimitOutcome::Undecided,
            estimate: 1.0,
            is_safe: false,
        };
        let layout = Layout::new(policy, settings)?;
        let mut watched = compile(readings, &layout)
            .map_err(|it| it.at(policy.name()))?
            .into_iter();
        let pair = |problem: Problem| {
            let own = (!problem.is_scene()).then(|| watched.next());
            (problem, own.flatten())
        };
        Ok(Self {
            policy: policy.clone(),
            settings: settings.clone(),
            layout,
            mapping,
            regions: Mutex::new(problems.iter().map(region).collect()),
            properties: problems.into_iter().map(pair).collect(),
        })
    }

    /// The deployed policy.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// What each property means for the policy as it is written, in the order given.
    pub fn problems(&self) -> impl ExactSizeIterator<Item = &Problem> {
        self.properties.iter().map(|it| &it.0)
    }

    /// Whether scans and commands are judged by the property at this position. One about a scene
    /// is not: only its `max_rate` bears on the lock.
    pub fn is_watched(&self, property: usize) -> bool {
        self.properties
            .get(property)
            .is_some_and(|it| it.1.is_some())
    }

    /// Names the properties that are not watched, if there are any.
    pub fn unwatched(&self) -> Option<String> {
        unwatched(
            self.properties
                .iter()
                .filter(|it| it.1.is_none())
                .map(|it| &it.0),
        )
    }

    /// Whether `action_velocities` or the description says how any action moves the robot.
    pub fn has_velocities(&self) -> bool {
        self.mapping.is_some()
    }

    /// Those that are watched, each with its position.
    pub(super) fn watched(&self) -> impl Iterator<Item = (usize, &Watched)> {
        let each = self.properties.iter().enumerate();
        each.filter_map(|(index, it)| Some((index, it.1.as_ref()?)))
    }

    pub(super) fn name(&self, property: usize) -> &str {
        self.properties[property].0.name()
    }

    /// The limit on the whole region of the property at this position.
    pub fn max_rate(&self, property: usize) -> Option<f64> {
        self.regions().get(property)?.max_rate
    }

    /// Which of the policy's lidar blocks the scan fills.
    pub fn lidar_block(&self) -> usize {
        self.layout.block
    }

    /// The ranges to which the properties narrow each beam. [`Status::mounting`](super::Status::mounting)
    /// turns their angles into the scan's frame.
    pub fn sectors(&self) -> Vec<Sector> {
        (self
            .watched()
            .flat_map(|(index, it)| sectors(index, it, &self.layout)))
        .collect()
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

    /// Counts the properties that apply. The worst comes first.
    pub(super) fn count(
        &self,
        applying: &[(usize, Applying)],
        start: Instant,
    ) -> Result<Vec<Risk>> {
        let goal = Goal {
            limit: self.settings.max_live_rate,
            tolerance: self.settings.live_tolerance,
            narrowing: self.settings.live_deadline / 10,
            end: start + self.settings.live_deadline,
        };
        let proofs: Vec<bool> = self.regions().iter().map(|it| it.is_safe).collect();
        let (mut indices, mut questions) = (Vec::new(), Vec::new());
        for (index, applying) in applying {
            let watched = self.properties[*index].1.iter();
            questions.extend(watched.flat_map(|it| it.questions(applying, proofs[*index])));
            indices.resize(questions.len(), *index);
        }
        let counted = indices.into_iter().zip(live::count(questions, &goal)?);
        let counted = counted.filter(|(_, live)| !live.overlaps.is_empty());
        let mut risks: Vec<Risk> = counted
            .map(|(index, live)| self.risk(index, live))
            .collect();
        let rank = |it: &Risk| (it.state != State::AtRisk, it.state == State::Clear);
        risks.sort_by(|a, b| (rank(a).cmp(&rank(b))).then(b.estimate.total_cmp(&a.estimate)));
        let mut listed = BTreeSet::new();
        risks.retain(|it| listed.insert(it.index));
        Ok(risks)
    }

    fn risk(&self, index: usize, live: Live) -> Risk {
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
            counterexample: live.counterexample.map(|mut it| {
                it.input.truncate(self.policy.network().inputs());
                described(&self.properties[index].0, &it)
            }),
        }
    }
}

fn unwatched<'a>(problems: impl Iterator<Item = &'a Problem>) -> Option<String> {
    let names = problems.map(Problem::name).collect::<Vec<_>>().join(", ");
    (!names.is_empty())
        .then(|| format!("the monitor does not watch properties about scenes: {names}"))
}

/// Compiles each network once: the policy's, and those with spare inputs for conditions that read beams,
/// or with its softmax inside for limits on that.
fn compile(readings: Vec<(Query, Monitored)>, layout: &Layout) -> Result<Vec<Watched>> {
    let mut groups: [Option<(Arc<Network>, Vec<Query>)>; 4] = Default::default();
    let mut places = Vec::new();
    for (query, own) in readings {
        let plain = 2 * usize::from(query.network.head() == Head::None);
        let spare = plain + usize::from(!related(&query, &own, layout).is_empty());
        let (network, queries) =
            groups[plain].get_or_insert_with(|| (query.network.clone(), Vec::new()));
        queries.push(Query {
            network: network.clone(),
            ..query.clone()
        });
        let widened = || Arc::new(query.network.with_spare_inputs(layout.inputs.len()));
        let (network, queries) = groups[spare].get_or_insert_with(|| (widened(), Vec::new()));
        queries.push(anywhere(&query, &own, layout, network));
        places.push((own, plain, spare));
    }
    let mut prepared = Vec::new();
    for group in groups {
        let all = group.map(|(network, queries)| Prepared::all(&network, queries));
        prepared.push(all.transpose()?.unwrap_or_default().into_iter());
    }
    let each = places.into_iter().map_while(|(own, plain, spare)| {
        let both = [prepared[plain].next()?, prepared[spare].next()?];
        Some(Watched::new(own, both, layout))
    });
    Ok(each.collect())
}
