//! Decides on every scan whether it is fine to drive.
//!
//! Nothing here does I/O, and only [`Job::run`] reads a clock, for its deadline.
//!
//! 1. Declare each of [`Settings::parameters`], and hand what is given to [`Settings::set`].
//! 2. Keep one [`Monitor`]. All of its calls are quick, and take the [`Time`], which must be read
//!    while nothing else can call it.
//! 3. As soon as the deployed policy or the properties start to change, or fail to load, call
//!    [`Monitor::suspend`] with the reason. Then run [`Watch::new`], which is slow, on another
//!    thread, and pass the result to [`Monitor::watch`], or its error to [`Monitor::suspend`].
//! 4. Hand each report of a whole region, final or not, to [`Watch::record`]. A `max_rate` locks
//!    until a report meets it, and a proof of safety spares the live count.
//! 5. Pass each scan to [`Monitor::scan`]. Run the newest [`Job`] on a worker, inside its rayon
//!    pool (one thread will do), and drop older ones. Pass its [`Outcome`] to [`Monitor::finish`].
//! 6. Publish [`Monitor::decide`] after each outcome, refused scan and swap, and on a steady timer.
//!
//! [`Monitor::features`] and [`Monitor::command`] take the optional topics, and [`Monitor::judge`]
//! any command, sent or not. [`Watch::sectors`] and [`Risk::counterexample`] are for markers.

mod command;
mod decision;
mod freshness;
mod mapping;
mod nearer;
mod observation;
mod parameter_file;
mod scan;
mod settings;
mod status;
#[cfg(test)]
mod tests;
mod watch;

pub use safecount_core::messages::{LaserScan, Twist};

pub use command::{Judgement, Restrictions};
pub use decision::Monitor;
pub use freshness::Time;
pub use mapping::ActionVelocity;
pub use observation::Sector;
pub use parameter_file::{Override, Overrides};
pub use settings::{Parameter, Resampling, Rule, Settings, Value};
pub use status::{Risk, State, Status};
pub use watch::{Job, Outcome, Watch};
