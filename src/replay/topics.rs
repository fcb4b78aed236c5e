//! Picks a recording's topics.

use std::collections::{BTreeMap, BTreeSet};

use safecount_bag::{Kind, Summary};
use safecount_core::error::Error;
use safecount_spec::policy::{Policy, Source};

use super::ReplayOptions;
use crate::monitor::Watch;

pub struct Topics {
    /// The topic of each kind, and whether the user named it.
    chosen: BTreeMap<Kind, (String, bool)>,
    /// The kinds that nothing would be done with.
    unused: BTreeSet<Kind>,
    /// A kind that has several topics, of which the user named none.
    pub ambiguous: Option<Kind>,
}

impl Topics {
    /// It is an error to name a topic that nothing would be done with.
    pub fn new(watch: &Watch, options: &ReplayOptions) -> Result<Self, Error> {
        let mut topics = Self::needed([watch.policy()], options);
        if watch.has_velocities() {
            topics.unused.remove(&Kind::Command);
        }
        let Some(&kind) = topics.chosen.keys().find(|it| topics.unused.contains(it)) else {
            return Ok(topics);
        };
        let need = match kind {
            Kind::Command => "the actions' speed and turn, or the setting action_velocities",
            _ => "an input with `from` that takes it",
        };
        Err(Error::invalid(format!("{} needs {need}", describe(kind).1)).in_settings())
    }

    /// Those that fill any policy's inputs, and those that are named, which other policies may need.
    pub fn for_inputs<'a>(
        policies: impl IntoIterator<Item = &'a Policy>,
        options: &ReplayOptions,
    ) -> Self {
        let mut topics = Self::needed(policies, options);
        (topics.unused).retain(|kind| !topics.chosen.contains_key(kind));
        topics
    }

    fn needed<'a>(policies: impl IntoIterator<Item = &'a Policy>, options: &ReplayOptions) -> Self {
        let mut unused = BTreeSet::from([Kind::Command, Kind::Odometry, Kind::Goal]);
        for (_, feature) in (policies.into_iter()).flat_map(|it| it.description().features()) {
            let needs: &[Kind] = match feature.source {
                None => &[],
                Some(Source::CommandSpeed | Source::CommandTurn) => &[Kind::Command],
                Some(Source::OdomSpeed | Source::OdomTurn) => &[Kind::Odometry],
                Some(_) => &[Kind::Odometry, Kind::Goal],
            };
            unused.retain(|kind| !needs.contains(kind));
        }
        unused.extend(options.trust_stamps.then_some(Kind::Clock));
        let named = [
            (Kind::Scan, &options.scan_topic),
            (Kind::Features, &options.features_topic),
            (Kind::Command, &options.command_topic),
            (Kind::Odometry, &options.odometry_topic),
            (Kind::Goal, &options.goal_topic),
        ];
        let named = named.map(|(kind, name)| Some((kind, (name.clone()?, true))));
        Self {
            chosen: named.into_iter().flatten().collect(),
            unused,
            ambiguous: None,
        }
    }

    pub fn wants(&mut self, topic: &str, kind: Kind) -> bool {
        let named = |kind| self.chosen.get(&kind).filter(|it| it.1).map(|it| &it.0);
        match kind {
            // The rest is read only for the names of its topics.
            _ if self.ambiguous.is_some() || self.unused.contains(&kind) => return false,
            Kind::Clock => return is_same(topic, "clock"),
            // Each robot of a fleet may have its own, with the same names for its frames.
            Kind::Transforms => {
                let (space, name) =
                    plain(topic).split_at(plain(topic).rfind('/').map_or(0, |it| it + 1));
                let is_own = named(Kind::Scan).is_none_or(|scan| plain(scan).starts_with(space));
                return is_own && ["tf", "tf_static"].contains(&name);
            }
            Kind::Goal if named(kind).is_none() && !is_goal(topic) => return false,
            _ => {}
        }
        let (chosen, is_named) = self
            .chosen
            .entry(kind)
            .or_insert_with(|| (topic.into(), false));
        if !*is_named && !is_same(chosen, topic) {
            self.ambiguous = Some(kind);
        }
        is_same(chosen, topic)
    }

    /// The scan topic, if there is one, unless the choice of any topic has failed.
    pub fn finish(mut self, summary: &Summary) -> Result<Option<String>, String> {
        for (kind, (name, _)) in &self.chosen {
            let topics = summary.topics.iter().filter(|topic| topic.0 == *kind);
            let topics: Vec<&str> = topics.map(|topic| topic.1.as_str()).collect();
            let ((what, option), all) = (describe(*kind), topics.join(", "));
            if self.ambiguous == Some(*kind) {
                return Err(format!(
                    "each of {all} has a {what}; choose one with {option}"
                ));
            } else if topics.is_empty() {
                return Err(format!(
                    "there is no {what} on {name}, or on any other topic"
                ));
            } else if !topics.iter().any(|topic| is_same(topic, name)) {
                return Err(format!("there is no {what} on {name}, only on {all}"));
            }
        }
        Ok(self.chosen.remove(&Kind::Scan).map(|it| it.0))
    }
}

fn plain(topic: &str) -> &str {
    topic.trim_start_matches('/')
}

fn is_same(a: &str, b: &str) -> bool {
    plain(a) == plain(b)
}

/// Most poses are no goals. RViz and Nav2 use `goal_pose`, and earlier `move_base_simple/goal`.
fn is_goal(topic: &str) -> bool {
    topic
        .rsplit('/')
        .next()
        .is_some_and(|name| name.contains("goal"))
}

/// The type, and the option that chooses its topic.
fn describe(kind: Kind) -> (&'static str, &'static str) {
    match kind {
        Kind::Scan | Kind::Transforms => ("LaserScan", "--scan"),
        Kind::Features => ("Features message", "--features"),
        Kind::Command => ("velocity command", "--command"),
        Kind::Odometry => ("pose from odometry", "--odom"),
        Kind::Goal => ("PoseStamped", "--goal"),
        Kind::Clock => ("clock", "--trust-stamps"),
    }
}
