//! Decides on every scan whether it is fine to drive, and which commands are.
//!
//! Nothing here does I/O, and only [`Job::run`] reads a clock, for its deadline.
//!
//! ```
//! use std::sync::Arc;
//!
//! use safecount::monitor::{LaserScan, Monitor, Settings, Time, Watch};
//! use safecount::parameters::{Parameters, Value};
//! use safecount::{Policy, Properties};
//!
//! let policy = Policy::load("examples/careful.policy.yaml")?;
//! let properties = Properties::load("examples/collision.properties.yaml")?;
//! let mut settings = Settings::default();
//! settings.set("lock_hold", &Value::Number(0.0))?;
//! let (mut monitor, now) = (Monitor::new(&settings), Time::default());
//! monitor.watch(Arc::new(Watch::new(&policy, properties.iter(), None, &settings)?), now);
//!
//! let mut locks_at = |metres: f32, stamp: i64| {
//!     let scan = LaserScan {
//!         stamp,
//!         frame_id: "base_link".into(),
//!         angle_min: 0.0,
//!         angle_increment: 1_f32.to_radians(),
//!         range_min: 0.05,
//!         range_max: 3.5,
//!         ranges: vec![metres; 360],
//!     };
//!     if let Some(job) = monitor.scan(scan, now) {
//!         monitor.finish(job.run(), now);
//!     }
//!     monitor.decide(now).lock
//! };
//! assert!(!locks_at(1.5, 1));
//! assert!(locks_at(0.1, 2));
//! # Ok::<(), safecount::Error>(())
//! ```
//!
//! On a robot:
//!
//! 1. Fill the [`Settings`] through [`Parameters`](crate::parameters::Parameters), which checks them.
//! 2. Keep one [`Monitor`]. All of its calls are quick, and take the [`Time`], which must be read
//!    while nothing else can call it.
//! 3. As soon as the deployed policy or the properties start to change, or fail to load, call
//!    [`Monitor::suspend`] with the reason. Then run [`Watch::new`], which is slow, on another
//!    thread, and pass the result to [`Monitor::watch`], or its error to [`Monitor::suspend`].
//! 4. Hand each report of a whole region, final or not, to [`Watch::record`]. A `max_rate` locks
//!    until a report meets it, and a proof of safety skips the live count.
//! 5. Pass each scan to [`Monitor::scan`]. Run the newest [`Job`] on a worker, inside its rayon
//!    pool (one thread will do), and drop older ones. Pass its [`Outcome`] to [`Monitor::finish`].
//! 6. Publish [`Monitor::decide`] after each outcome, refused scan and swap, and on a steady timer.
//!
//! [`Monitor::features`], [`Monitor::transforms`], [`Monitor::odometry`], [`Monitor::goal`] and
//! [`Monitor::command`] take the optional topics. [`Monitor::judge`] and [`Monitor::shield`] take any
//! command, sent or not, and need no count. [`Watch::on_scan`] and [`Watch::in_scene`] judge places
//! where the robot is not. [`Watch::sectors`] and [`Risk::counterexample`] are for markers.

mod actions;
mod agreement;
mod command;
mod decision;
mod encoder;
mod frames;
mod freshness;
mod hypothesis;
mod job;
mod mapping;
mod motion;
mod mounting;
mod nearer;
mod observation;
mod plane;
mod scan;
mod sectors;
mod senses;
mod settings;
mod shield;
mod spans;
mod status;
mod surroundings;
#[cfg(test)]
mod tests;
mod view;
mod watch;
mod watched;
mod world;

pub use safecount_core::messages::{Destination, LaserScan, Odometry, Pose, Transform, Twist};

pub use agreement::Agreement;
pub use command::Restrictions;
pub use decision::Monitor;
pub use freshness::Time;
pub(crate) use hypothesis::shielded;
pub use job::{Job, Outcome};
pub use mapping::ActionVelocity;
pub use mounting::Mounting;
pub use sectors::Sector;
pub use settings::{Resampling, Rule, Settings};
pub use shield::Allowed;
pub use status::{Judgement, Risk, State, Status};
pub(crate) use view::{Circumstances, View};
pub use watch::Watch;
