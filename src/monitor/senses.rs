//! All that is known beside the scan: features, transforms, odometry, the goal and the last command.

use std::collections::{BTreeSet, HashMap};

use safecount_core::number::rational::nearest;
use safecount_spec::policy::{Policy, Source};

use super::frames::{Frames, plain};
use super::freshness::Features;
use super::motion::{Moment, Motion};
use super::{Destination, Mounting, Settings, Time};

pub(super) struct Senses {
    pub features: Features,
    pub frames: Frames,
    pub motion: Motion,
    /// The frame of the latest scan.
    pub scan_frame: String,
}

/// The inputs that are not lidar, by name and in the description's units.
#[derive(Default)]
pub(super) struct Given {
    pub values: HashMap<String, f64>,
    /// Why some that have a source have no value.
    pub lacking: BTreeSet<String>,
}

impl Senses {
    pub(super) fn new(settings: &Settings) -> Self {
        Self {
            features: Features::default(),
            frames: Frames::new(settings),
            motion: Motion::default(),
            scan_frame: String::new(),
        }
    }

    /// Drops what a jump back in time has made void. The transforms age by themselves.
    pub(super) fn forget(&mut self) {
        (self.features, self.motion.odometry, self.motion.command) = Default::default();
    }

    fn moment<'a>(&'a self, frame: &'a str, settings: &'a Settings, now: Time) -> Moment<'a> {
        Moment {
            frames: &self.frames,
            settings,
            robot: (self.frames).robot(plain(frame), self.motion.moving_frame(), settings),
            now,
        }
    }

    pub(super) fn goal(&mut self, goal: &Destination, settings: &Settings, now: Time) {
        let located = (self.motion).located(goal, &self.moment(&self.scan_frame, settings, now));
        self.motion.set_goal(located);
    }

    /// Where the lidar of this frame is, and on whose word. The error is a reason to lock.
    pub(super) fn mounting(
        &self,
        frame: &str,
        settings: &Settings,
        now: Time,
    ) -> Result<(Mounting, String), String> {
        let robot = self.moment(frame, settings, now).robot;
        self.frames.mounting([plain(frame), robot], settings, now)
    }

    /// A fresh feature goes before its source.
    pub(super) fn given(&mut self, policy: &Policy, settings: &Settings, now: Time) -> Given {
        let mut given = Given {
            values: self.features.fresh(now, settings.feature_timeout),
            ..Given::default()
        };
        let at = self.moment(&self.scan_frame, settings, now);
        for (_, feature) in policy.description().features() {
            let Some(source) = feature
                .source
                .filter(|_| !given.values.contains_key(&feature.name))
            else {
                continue;
            };
            match self.motion.value(source, &at) {
                Ok(mut value) => {
                    // A bearing's range may be that from 0 to 360 degrees.
                    let [low, high] =
                        [&feature.scale.range.low, &feature.scale.range.high].map(nearest);
                    if source == Source::GoalBearing && !(low..=high).contains(&value) {
                        let mut turned = [value + 360.0, value - 360.0].into_iter();
                        value = turned.find(|it| (low..=high).contains(it)).unwrap_or(value);
                    }
                    given.values.insert(feature.name.clone(), value);
                }
                Err(cause) => drop(given.lacking.insert(cause)),
            }
        }
        given
    }
}
