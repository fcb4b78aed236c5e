//! Exact violation rates and counterexamples for neural robot policies.
//!
//! Load a [`Policy`] and its [`Properties`], pair them into [`Problem`]s, and [`count`] each one.
//!
//! ```no_run
//! use safecount::{Options, Policy, Properties, count};
//!
//! let policy = Policy::load_described("actor.onnx", "robot.policy.yaml")?;
//! for property in Properties::load("robot.properties.yaml")?.iter() {
//!     let report = count(&property.resolve(&policy)?, &Options::default())?;
//!     println!("{}: at most {}", report.property, report.certified.upper);
//! }
//! # Ok::<(), safecount::Error>(())
//! ```

mod backend;
#[doc(hidden)]
pub mod bag;
mod bounds;
mod circuit;
mod count;
mod error;
#[doc(hidden)]
pub mod export;
#[doc(hidden)]
pub mod fleet;
mod geometry;
mod import;
#[doc(hidden)]
pub mod monitor;
mod network;
mod number;
mod policy;
mod property;
#[doc(hidden)]
pub mod report;
mod search;
mod source;

pub use backend::{Backend, Propagation, Work};
pub use count::{
    Bounds, Cancel, Counterexample, CountingOptions, Evidence, Limit, LimitOutcome, Method,
    Options, Report, Search, SearchOptions, StatisticalBounds, Stop, Verdict, count,
    count_with_progress,
};
pub use count::{
    Cover, Inequality, Region, RegionKind, RegionOptions, Regions, Shape, many_counterexamples,
    regions,
};
pub use error::{Error, ErrorKind};
pub use policy::Policy;
#[doc(hidden)]
pub use policy::recording;
pub use property::{NamedValue, Problem, Properties, Property, Scan, Situation};
