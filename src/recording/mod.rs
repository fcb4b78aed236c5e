//! Violation rates over the scans of a rosbag2 recording.
//!
//! The rate is the mean live rate over the scans to which the property applies. It describes that
//! recording alone: neighbouring scans are alike, and are no independent evidence about the future.
//!
//! ```
//! use safecount::recording::Recording;
//! use safecount::{Options, Policy, Properties, Verdict};
//!
//! let policy = Policy::load("examples/reckless.policy.yaml")?;
//! let wall = "properties:
//!   - {name: wall, when: {lidar: [{sector_deg: [-20, 20], range_m: [0, 0.4]}]}, never: [forward]}";
//! let properties = Properties::parse("wall.yaml", wall)?;
//! let mut options = Options::default();
//! options.tolerance = Some(0.5);
//! let reports = Recording::new("tests/bags/mcap").count(&policy, properties.iter(), &options)?;
//!
//! let violated = reports.iter().find(|it| it.verdict == Verdict::Unsafe).unwrap();
//! assert_eq!(violated.scans.unwrap().total, 32);
//! assert!(violated.counterexamples[0].time_s.is_some());
//! # Ok::<(), safecount::Error>(())
//! ```
//!
//! [`RankOptions::scans`](crate::fleet::RankOptions::scans) ranks many policies on one.

mod chernoff;
mod findings;
mod pair;
mod reader;
mod sums;
mod words;
mod worker;

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::sync::Mutex;

use safecount_core::digest::sha256;
use safecount_core::error::{Error, Result};

use self::pair::Pair;
pub use self::words::summary;
use crate::monitor::Watch;
use crate::replay::ReplayOptions;
use crate::{Arithmetic, Backend, Cancel, Method, Options, Policy, Property, Report};

/// A recording, and how to read it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Recording {
    /// A bag's folder, or one MCAP or SQLite file.
    pub bag: PathBuf,
    /// The topics and the monitor's settings. Its options for counting are not used.
    pub replay: ReplayOptions,
}

/// A scan whose turn has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// Round 0 samples the scans, and round 1 narrows the bounds.
    pub round: u32,
    /// How many scans came before it.
    pub done: u64,
    /// How many there are.
    pub scans: u64,
}

/// A policy, ready to be counted on scans.
pub(crate) struct Subject {
    pub watch: Watch,
    pairs: Vec<Mutex<Pair>>,
}

impl Recording {
    /// With the monitor's default settings.
    pub fn new(bag: impl Into<PathBuf>) -> Self {
        Self {
            bag: bag.into(),
            replay: ReplayOptions::default(),
        }
    }

    /// One report for each property, counted on as many threads as the current rayon pool has.
    ///
    /// Each property has the time limit, which reading the bag does not count against. Scans that
    /// cannot be judged are no error: see [`Report::scans`]. A property about a scene is one.
    pub fn count<'a>(
        &self,
        policy: &Policy,
        properties: impl IntoIterator<Item = &'a Property>,
        options: &Options,
    ) -> Result<Vec<Report>> {
        self.count_with_progress(policy, properties, options, &Cancel::default(), &|_| {})
    }

    /// Like [`Recording::count`], but stops on `cancel`, and tells `progress` of each scan.
    pub fn count_with_progress<'a>(
        &self,
        policy: &Policy,
        properties: impl IntoIterator<Item = &'a Property>,
        options: &Options,
        cancel: &Cancel,
        progress: &(dyn Fn(&Progress) + Sync),
    ) -> Result<Vec<Report>> {
        self.check(options)?;
        let subject = self.subject(policy, &Vec::from_iter(properties))?;
        let threads = rayon::current_num_threads();
        let reports = self.count_all(&[subject], options, threads, cancel, progress)?;
        Ok(reports.concat())
    }

    /// Finds a fault before any policy is compiled.
    pub(crate) fn check(&self, options: &Options) -> Result<()> {
        options.check().map_err(Error::in_settings)?;
        let cause = if options.arithmetic != Arithmetic::Float32 {
            "recorded scans are judged in float32 only; leave out --arithmetic"
        } else if !matches!(options.method, Method::Auto | Method::Sample) {
            "recorded scans are counted with --method auto or sample only"
        } else if options.backend == Some(Backend::Cuda) {
            "recorded scans are counted on the CPU only; leave out --backend"
        } else {
            let files = safecount_bag::files(&self.bag)?;
            let stream = (files.iter()).find(|it| it.exists() && !it.is_file() && !it.is_dir());
            let cause = "a recording is read several times, so it cannot be a pipe";
            return stream.map_or(
                Ok(()),
                |it| Err(Error::invalid(cause).in_file(it.display())),
            );
        };
        Err(Error::invalid(cause).in_settings())
    }

    pub(crate) fn subject(&self, policy: &Policy, properties: &[&Property]) -> Result<Subject> {
        for property in properties {
            if property.resolve(policy)?.is_scene() {
                return Err(Error::mismatch(format!(
                    "property `{}` is about a scene, which is not judged on recorded scans; \
                     move it to another file",
                    property.name()
                )));
            }
        }
        let properties = properties.iter().copied();
        let watch = Watch::new(policy, properties, None, &self.replay.monitor)?;
        (watch.add_real_programs()).map_err(|it| it.at(policy.name()))?;
        let pairs = watch.problems().map(|_| Mutex::default()).collect();
        Ok(Subject { watch, pairs })
    }

    /// The reports of each subject. Every reading of the bag serves them all.
    pub(crate) fn count_all(
        &self,
        subjects: &[Subject],
        options: &Options,
        threads: usize,
        cancel: &Cancel,
        progress: &(dyn Fn(&Progress) + Sync),
    ) -> Result<Vec<Vec<Report>>> {
        let survey = reader::survey(self, subjects, cancel)?;
        let run = worker::Run {
            recording: self,
            subjects,
            survey: &survey,
            options,
            threads,
            cancel,
        };
        for round in 0..pair::ROUNDS {
            run.round(round, progress)?;
        }
        let reports = |subject: &Subject| {
            let pairs = subject.pairs.iter().zip(subject.watch.problems());
            Vec::from_iter(pairs.map(|(pair, problem)| worker::lock(pair).report(problem, &run)))
        };
        Ok(subjects.iter().map(reports).collect())
    }

    /// A hash of the files' bytes, and of all that decides how they are read. It means nothing after `cancel`.
    pub(crate) fn fingerprint(&self, cancel: &Cancel) -> Result<String> {
        const BLOCK: u64 = 1 << 20;
        let mut settings = self.replay.clone();
        settings.counting = Options::default();
        let (mut hash, mut block) = (sha256(&[format!("{settings:?}").as_bytes()]), Vec::new());
        // A file that cannot be read is damage, which counting reports.
        for mut file in safecount_bag::files(&self.bag)?.iter().flat_map(File::open) {
            while !cancel.is_cancelled() {
                block.clear();
                let Ok(1..) = file.by_ref().take(BLOCK).read_to_end(&mut block) else {
                    break;
                };
                hash = sha256(&[hash.as_bytes(), &block]);
            }
        }
        Ok(hash)
    }
}

impl Subject {
    /// About what it holds: the network, and up to four programs in float64 for each property.
    pub fn bytes(&self) -> usize {
        let weights = self.watch.policy().network().weights();
        (weights + (16 << 10)).saturating_mul(16 + 32 * self.pairs.len())
    }
}
