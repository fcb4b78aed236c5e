//! Exact violation rates and counterexamples for neural robot policies.
//!
//! Load a [`Policy`] and its [`Properties`], pair them into [`Problem`]s, and [`count`] each one.
//!
//! ```
//! use safecount::{Options, Policy, Properties, Verdict, count};
//!
//! let policy = Policy::load("examples/careful.policy.yaml")?;
//! let mut reports = Vec::new();
//! for property in Properties::load("examples/navigation.properties.yaml")?.iter() {
//!     reports.push(count(&property.resolve(&policy)?, &Options::default())?);
//! }
//!
//! // With an obstacle ahead, this policy drives on in about 0.03% of the situations.
//! let ahead = &reports[0];
//! assert_eq!(ahead.verdict, Verdict::Unsafe);
//! assert!(ahead.exact && (ahead.certified.upper - 0.000_295_701).abs() < 1e-9);
//! assert_eq!(ahead.counterexamples[0].situation.actions, ["forward"]);
//!
//! // It never turns into one on its left.
//! assert_eq!(reports[1].verdict, Verdict::Safe);
//! # Ok::<(), safecount::Error>(())
//! ```
//!
//! | To | Use |
//! | --- | --- |
//! | Get only the verdict, sooner | [`Method::Verify`] in [`Options::method`] |
//! | Hold a rate against a limit | [`Options::max_rate`], and then [`Report::limit`] |
//! | Ask about real arithmetic alone | [`Options::arithmetic`] |
//! | Follow a count, or stop it | [`count_with_progress`] and [`Cancel`] |
//! | Find where the policy violates, and where it never does | [`regions`] |
//! | Rank many policies, gate them on limits or a baseline, and store results | [`fleet`] |
//! | Decide on each lidar scan whether it is fine to drive | [`monitor`] |
//! | Count over the scans of a recording | [`recording`] |
//! | See what the monitor would have done in a recording | [`replay`] |
//! | Set either up from ROS parameters and their files | [`parameters`] |
//! | Show results to people | [`report`] and [`figures`] |
//! | Choose the threads | Call from within a rayon pool's `install`; else all cores are used |
//!
//! The library neither prints nor exits. Warnings go to the `log` crate. What is documented here
//! follows semantic versioning; the crates `safecount-*` beneath it do not.

#![warn(missing_docs)]

// The command is written against the public names.
extern crate self as safecount;

#[doc(hidden)]
pub mod cli;
mod count;
pub mod figures;
pub mod fleet;
pub mod monitor;
pub mod parameters;
pub mod recording;
pub mod replay;
pub mod report;

pub use safecount_core::error::{Error, ErrorKind};
pub use safecount_engine::ScanCounts;
pub use safecount_engine::{
    Arithmetic, Backend, Bounds, Cancel, CountingOptions, Cover, Evidence, Inequality, Limit,
    LimitOutcome, Method, Options, Propagation, Region, RegionKind, RegionOptions, Regions, Search,
    SearchOptions, Shape, StatisticalBounds, Stop, Verdict, Waypoint, Work,
};
pub use safecount_spec::policy::{Policy, Source};
pub use safecount_spec::property::{
    NamedValue, Problem, Properties, Property, Scan, SceneShape, Situation, Variable,
};

pub use count::{
    Counterexample, Report, count, count_with_progress, many_counterexamples, regions,
};

/// The version of the JSON documents, which they give as `schema`.
pub const SCHEMA: u32 = 1;
