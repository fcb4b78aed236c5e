//! Reads what is to be ranked: the properties, and the list of policies.

use std::path::{Path, PathBuf};

use safecount_core::digest::sha256;
use safecount_core::error::{Error, ErrorKind, Result};

use super::files::{Candidate, Found, find_policies};
use super::{Baseline, Criterion, Failure, Part, RankOptions};
use crate::{Policy, Properties, Property};

pub struct Task {
    pub properties: Vec<Property>,
    pub criteria: Vec<Criterion>,
    pub jobs: Vec<Job>,
    pub failed: Vec<Failure>,
    pub baseline: Option<Baseline>,
    pub part: Option<Part>,
    describe: Option<PathBuf>,
}

pub struct Job {
    pub candidate: Candidate,
    pub is_baseline: bool,
    pub is_gated: bool,
}

impl Task {
    pub fn new(policies: &[PathBuf], files: &[PathBuf], options: &RankOptions) -> Result<Self> {
        let (properties, criteria) = load_properties(files)?;
        if let Some(path) = &options.describe {
            // Each policy reads it anew, which a pipe would not survive.
            if !path.is_file() {
                return Err(Error::new(ErrorKind::Io, "no such file").in_file(path.display()));
            }
        }
        let ignored = files.iter().chain(&options.describe);
        let ignored: Vec<&Path> = ignored.map(AsRef::as_ref).collect();
        let found = find_policies(policies, &ignored);
        check(&found)?;
        let failure = |(path, error): &(PathBuf, Error)| Failure::new(&Candidate::new(path), error);
        let job = |candidate| Job {
            candidate,
            is_baseline: false,
            is_gated: true,
        };
        let mut task = Self {
            properties,
            criteria,
            failed: found.unusable.iter().map(failure).collect(),
            jobs: found.candidates.into_iter().map(job).collect(),
            baseline: None,
            part: None,
            describe: options.describe.clone(),
        };
        task.set_baseline(options)?;
        task.keep_shard(options);
        Ok(task)
    }

    pub fn pairs(&self) -> usize {
        self.jobs.len() * self.properties.len()
    }

    pub fn load(&self, candidate: &Candidate) -> Result<Policy> {
        match &self.describe {
            Some(description) if !candidate.is_description => {
                Policy::load_described(&candidate.path, description)
            }
            _ => Policy::load(&candidate.path),
        }
    }

    /// It goes first, so that an interrupted run can still be compared with it.
    fn set_baseline(&mut self, options: &RankOptions) -> Result<()> {
        let Some(path) = &options.baseline else {
            return Ok(());
        };
        let candidate = Candidate::new(path);
        let mut listed =
            (0..self.jobs.len()).filter(|&it| self.jobs[it].candidate.stands_for(&candidate));
        let job = match (listed.next(), listed.next()) {
            (None, _) => Job {
                candidate,
                is_baseline: true,
                is_gated: false,
            },
            (Some(index), None) => Job {
                is_baseline: true,
                ..self.jobs.remove(index)
            },
            (Some(_), Some(_)) => {
                let cause = "several descriptions name it; give one of them";
                return Err(Error::mismatch(cause).at(path.display()).at("--baseline"));
            }
        };
        let policy = (self.load(&job.candidate))
            .map_err(|error| Error::new(error.kind(), error).at("--baseline"))?;
        self.baseline = Some(Baseline {
            fingerprint: policy.fingerprint().into(),
            compare: options.compare,
            margin: options.margin,
        });
        self.jobs.insert(0, job);
        Ok(())
    }

    /// Assigns the policies to the shards in turn, since neighbours tend to be alike in cost. Each shard has the baseline.
    fn keep_shard(&mut self, options: &RankOptions) {
        let Some(shard) = options.shard else { return };
        let names = self.jobs.iter().map(|job| job.candidate.name() + "\0");
        let fleet = sha256(&[names.collect::<String>().as_bytes()]);
        self.part = Some(Part { shard, fleet });
        let mut turns = (1..=shard.of).cycle();
        (self.jobs).retain(|job| job.is_baseline || turns.next() == Some(shard.number));
    }
}

fn check(found: &Found) -> Result<()> {
    if let [first, rest @ ..] = &found.unknown[..] {
        let others = match rest.len() {
            0 => String::new(),
            count => format!(" and {count} more (--verbose lists them)"),
        };
        log::warn!(
            "passed over as no known kind of checkpoint: {}{others}",
            first.display()
        );
        rest.iter()
            .for_each(|path| log::info!("passed over {}", path.display()));
    }
    match found.unusable.first() {
        _ if !found.candidates.is_empty() => Ok(()),
        Some((_, error)) => Err(error.clone()),
        None => Err(Error::invalid(
            "no policy was given, only the files of --properties and --describe",
        )),
    }
}

fn load_properties(paths: &[PathBuf]) -> Result<(Vec<Property>, Vec<Criterion>)> {
    let (mut properties, mut criteria) = (Vec::new(), Vec::<Criterion>::new());
    for path in paths {
        let loaded = Properties::load(path)?;
        let bytes = path.is_file().then(|| std::fs::read(path).ok()).flatten();
        let sha256 = bytes.map(|bytes| sha256(&[&bytes]));
        for property in loaded.iter() {
            let name = property.name();
            if criteria.iter().any(|other| other.name == name) {
                let cause =
                    format!("an earlier file has a property named `{name}` too; rename one");
                return Err(Error::mismatch(cause).in_file(path.display()));
            }
            criteria.push(Criterion {
                name: name.into(),
                weight: property.weight(),
                sha256: sha256.clone(),
            });
            properties.push(property.clone());
        }
    }
    if properties.is_empty() {
        return Err(Error::invalid("no property was given"));
    }
    Ok((properties, criteria))
}
