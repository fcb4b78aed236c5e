//! What a replay is asked to do.

use crate::Options;
use crate::monitor::Settings;
use crate::parameters::{Field, Fields, Parameters};

/// Settings for one replay. Start from [`ReplayOptions::default`].
///
/// Its [`Parameters`] are those of the node that bear on a replay: the monitor's, and `max_rate`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReplayOptions {
    /// The monitor's settings.
    pub monitor: Settings,
    /// For counting whole regions against a `max_rate`.
    pub counting: Options,
    /// The LaserScan topic, if there are several.
    pub scan_topic: Option<String>,
    /// The Features topic, if there are several.
    pub features_topic: Option<String>,
    /// The Twist or TwistStamped topic, if there are several.
    pub command_topic: Option<String>,
    /// The Odometry topic, if there are several.
    pub odometry_topic: Option<String>,
    /// The PoseStamped topic of the goal, unless just one has `goal` in its name.
    pub goal_topic: Option<String>,
    /// Take the time from the scans' stamps, if the recorder's clock was another.
    pub trust_stamps: bool,
}

impl Parameters for ReplayOptions {
    fn fields(&mut self) -> Fields<'_> {
        let (mut fields, limit) = (self.monitor.fields(), &mut self.counting.max_rate);
        fields.push(("max_rate", Field::rate(limit), "A limit on every rate"));
        fields
    }
}
