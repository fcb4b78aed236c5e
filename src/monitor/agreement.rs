//! Notices when the commands are not those of the watched network.

use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

use safecount_core::number::rational::nearest;
use safecount_spec::policy::Actions;

use super::actions::actions_of;
use super::mapping::Outputs;
use super::{Time, Twist, Watch};

/// A command may answer either of the last two scans, or any that came this long before it.
const LAG: Duration = Duration::from_millis(100);
const MOST_SCANS: usize = 16;

/// Of this many recent commands, at least this many and this share must differ.
const WINDOW: usize = 50;
const LEAST_DIFFERING: (usize, f64) = (8, 0.2);

/// A continuous action may be off by this share of its range.
const OFF: f64 = 0.1;

/// A discrete action may score below the best by this share of the scores' spread.
const NEARLY_BEST: f32 = 0.01;

/// How the recent commands compare with the watched network's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Agreement {
    /// How many were compared: up to 50, and one for each scan at most.
    pub compared: usize,
    /// How many of them the network did not give.
    pub differing: usize,
}

impl Agreement {
    /// Whether more differ than timing explains.
    pub fn is_broken(self) -> bool {
        self.differing >= LEAST_DIFFERING.0
            && self.differing as f64 >= LEAST_DIFFERING.1 * self.compared as f64
    }
}

impl fmt::Display for Agreement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} of {} commands in a row are not what the watched network gives; the controller may \
             run other weights, or prepare its inputs otherwise",
            self.differing, self.compared
        )
    }
}

#[derive(Default)]
pub(super) struct Comparer {
    /// When each recent scan came, and the network's outputs if its inputs were known. The latest first.
    scans: VecDeque<(Time, Option<Vec<f32>>)>,
    /// Whether each recent command differed.
    differed: VecDeque<bool>,
}

impl Comparer {
    pub(super) fn agreement(&self) -> Agreement {
        Agreement {
            compared: self.differed.len(),
            differing: self.differed.iter().filter(|it| **it).count(),
        }
    }

    pub(super) fn scan(&mut self, arrival: Time, outputs: Option<Vec<f32>>) {
        self.scans.push_front((arrival, outputs));
        self.scans.truncate(MOST_SCANS);
    }

    /// Takes the last command before the next scan. Zero says nothing: any controller may stop.
    pub(super) fn command(&mut self, watch: &Watch, (command, arrival): (Twist, Time)) {
        if command == Twist::default() || !command.is_finite() {
            return;
        }
        let (actions, stands_for_none) =
            actions_of(watch.policy(), watch.mapping.as_ref(), &command);
        let recent = self.scans.iter().enumerate();
        let recent = recent.take_while(|(age, scan)| *age < 2 || arrival.since(scan.0) <= LAG);
        let agrees = |outputs: &Vec<f32>| {
            !stands_for_none && actions.iter().any(|it| is_given(watch, it, outputs))
        };
        let answers: Vec<Option<bool>> = recent
            .map(|(_, scan)| scan.1.as_ref().map(agrees))
            .collect();
        // The latest scan is the likeliest, so without it nothing is known.
        if let Some(Some(_)) = answers.first() {
            self.differed.push_front(!answers.contains(&Some(true)));
            self.differed.truncate(WINDOW);
        }
    }
}

/// Whether the network's outputs lead to this action, as far as a command settles it.
fn is_given(watch: &Watch, action: &Outputs, outputs: &[f32]) -> bool {
    let policy = watch.policy();
    let Some(Actions::Continuous(quantities)) = &policy.description().actions else {
        return (policy.description().choices(policy.network()).into_iter()).all(|branch| {
            let scores = outputs[branch.clone()].iter().copied();
            let (least, best) =
                scores.fold((f32::MAX, f32::MIN), |(a, b), it| (a.min(it), b.max(it)));
            let mut chosen =
                branch.filter(|&it| action[it].as_ref().is_some_and(|it| !it.is_zero()));
            chosen.all(|it| outputs[it] >= best - NEARLY_BEST * (best - least))
        });
    };
    quantities
        .iter()
        .zip(action)
        .zip(outputs)
        .all(|((quantity, sent), &own)| {
            let [a, b] = [&quantity.scale.encoded.0, &quantity.scale.encoded.1].map(nearest);
            // A controller may clip without the description saying so.
            let clipped = |value: f64| value.clamp(a.min(b), a.max(b));
            (sent.as_ref()).is_none_or(|sent| {
                (clipped(nearest(sent)) - clipped(own.into())).abs() <= OFF * (a - b).abs()
            })
        })
}
