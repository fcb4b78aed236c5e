//! A robot with five beams, and two policies whose behaviour is plain from their weights.

mod commands;
mod hazards;
mod nearer;
mod scans;
mod senses;
mod settings;
mod shield;
mod world;

use std::f32::consts::PI;
use std::sync::Arc;
use std::time::Duration;

use super::{Judgement, LaserScan, Monitor, Settings, State, Status, Time, Twist, Watch};
use crate::parameters::{Parameters, Value};
use crate::{Policy, Properties};

#[allow(dead_code)]
#[path = "../../../tests/tiny/mod.rs"]
mod tiny;

const OBSERVATION: &str = "
observation:
  - lidar: {beams: 5, angles_deg: [-60, 60], range_m: [0, 4], encoded: [0, 1]}
  - {name: goal, range: [-180, 180], encoded: [-1, 1]}
";
const DISCRETE: &str = "actions: {discrete: [forward, left]}";

const WALL: &str = "
properties:
  - name: wall
    when: {lidar: [{sector_deg: 0, range_m: [0.1, 0.4]}]}
    never: [forward]";

/// The outputs are the goal and the reading ahead, both encoded.
const TEMPTED: [[f32; 6]; 2] = [[0., 0., 0., 0., 0., 1.], [0., 0., 1., 0., 0., 0.]];

/// It goes forward if the goal, encoded, is at least the reading ahead.
fn tempted() -> Policy {
    policy(TEMPTED, DISCRETE)
}

/// It always turns.
fn careful() -> Policy {
    policy(
        [[0., 0., -1., 0., 0., 0.], [0., 0., 1., 0., 0., 0.]],
        DISCRETE,
    )
}

fn policy(rows: [[f32; 6]; 2], actions: &str) -> Policy {
    let network = tiny::network(&[rows.map(Vec::from).to_vec()], None);
    Policy::from_bytes("robot", &network, Some(&format!("{OBSERVATION}{actions}"))).unwrap()
}

fn with_lidars(lidars: &str) -> Policy {
    let description = format!("observation: [{lidars}]\nactions: {{discrete: [forward, left]}}");
    Policy::from_bytes("robot", &tiny::identity(2), Some(&description)).unwrap()
}

fn twist([speed, turn]: [f64; 2]) -> Twist {
    Twist {
        linear: [speed, 0.0, 0.0],
        angular: [0.0, 0.0, turn],
    }
}

/// The defaults, but with a deadline that a busy machine meets, and these changes.
fn settings(changes: &[(&str, &str)]) -> Settings {
    let mut settings = Settings::default();
    for (name, value) in [("live_deadline", "5")].iter().chain(changes) {
        settings.set(name, &Value::from_text(value)).unwrap();
    }
    settings
}

fn watch(
    policy: &Policy,
    properties: &str,
    settings: &Settings,
) -> safecount_core::error::Result<Watch> {
    Watch::new(
        policy,
        Properties::parse("rules", properties)?.iter(),
        None,
        settings,
    )
}

/// A degree between rays from -180, with this reading within 10 degrees of ahead and 3 m elsewhere.
fn ahead(range: f32) -> LaserScan {
    let reading = |ray: i32| if (ray - 180).abs() <= 10 { range } else { 3.0 };
    LaserScan {
        stamp: 0,
        frame_id: String::new(),
        angle_min: -PI,
        angle_increment: PI / 180.0,
        range_min: 0.05,
        range_max: 8.0,
        ranges: (0..360).map(reading).collect(),
    }
}

struct Robot {
    monitor: Monitor,
    watch: Arc<Watch>,
    now: Time,
}

impl Robot {
    fn new(policy: &Policy, properties: &str, changes: &[(&str, &str)]) -> Self {
        let settings = settings(changes);
        let watch = Arc::new(watch(policy, properties, &settings).unwrap());
        let now = Time {
            ros: 1_000_000_000_000,
            steady: Duration::ZERO,
        };
        let mut monitor = Monitor::new(&settings);
        monitor.watch(watch.clone(), now);
        Self {
            monitor,
            watch,
            now,
        }
    }

    /// The tempted policy, unlocked by scans of open space.
    fn driving(changes: &[(&str, &str)]) -> Self {
        let mut robot = Self::new(&tempted(), WALL, changes);
        robot.recover();
        robot
    }

    fn wait(&mut self, milliseconds: u32) {
        self.now.ros += i64::from(milliseconds) * 1_000_000;
        self.now.steady += Duration::from_millis(milliseconds.into());
    }

    fn status(&mut self) -> Status {
        let status = self.monitor.decide(self.now);
        assert_eq!(status.lock, status.state != State::Clear);
        status
    }

    fn stamped(&self, scan: LaserScan) -> LaserScan {
        let stamp = self.now.ros;
        LaserScan { stamp, ..scan }
    }

    /// Sends a scan as it is.
    fn send(&mut self, scan: LaserScan) -> Status {
        if let Some(job) = self.monitor.scan(scan, self.now) {
            self.monitor.finish(job.run(), self.now);
        }
        self.status()
    }

    /// Sends a scan with a good stamp, a tenth of a second later.
    fn see(&mut self, scan: LaserScan) -> Status {
        self.wait(100);
        self.send(self.stamped(scan))
    }

    fn goal(&mut self, degrees: f64) {
        (self
            .monitor
            .features(&["goal".into()], &[degrees], self.now))
        .unwrap();
    }

    /// Open space unlocks, but only after the hold.
    #[track_caller]
    fn recover(&mut self) {
        let locks = [(); 4].map(|()| self.see(ahead(3.0)).lock);
        assert_eq!(locks, [true, true, true, false]);
    }
}

#[track_caller]
fn assert_locked(status: &Status, state: State, words: &str) {
    let is_as_expected = status.state == state && status.reason.contains(words);
    assert!(
        status.lock && !status.is_holding && is_as_expected,
        "{status:#?}"
    );
}
