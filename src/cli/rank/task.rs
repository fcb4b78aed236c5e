//! Reads what is to be ranked: the properties, and the list of policies.

use std::path::{Path, PathBuf};

use safecount::unstable::fleet::{self, Candidate, Found};
use safecount::{Error, Policy, Properties, Property};

use super::Rank;
use super::fleet::{Baseline, Criterion, Failure, Part, Unloaded};
use crate::Result;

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
    pub fn new(arguments: &Rank) -> Result<Self> {
        let (properties, criteria) = load_properties(&arguments.properties)?;
        if let Some(path) = &arguments.describe {
            // Each policy reads it anew, which a pipe would not survive.
            if !path.is_file() {
                return Err(format!("{}: no such file", path.display()).into());
            }
        }
        let ignored = arguments.properties.iter().chain(&arguments.describe);
        let ignored: Vec<&Path> = ignored.map(AsRef::as_ref).collect();
        let found = fleet::find_policies(&arguments.paths, &ignored);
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
            describe: arguments.describe.clone(),
        };
        task.set_baseline(arguments)?;
        task.keep_shard(arguments);
        Ok(task)
    }

    pub fn load(&self, candidate: &Candidate) -> std::result::Result<Policy, Error> {
        match &self.describe {
            Some(description) if !candidate.is_description => {
                Policy::load_described(&candidate.path, description)
            }
            _ => Policy::load(&candidate.path),
        }
    }

    /// It goes first, so that an interrupted run can still be compared with it.
    fn set_baseline(&mut self, arguments: &Rank) -> Result<()> {
        let Some(path) = &arguments.baseline else {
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
                return Err(format!("--baseline: {}: {cause}", path.display()).into());
            }
        };
        let policy = (self.load(&job.candidate)).map_err(|error| format!("--baseline: {error}"))?;
        self.baseline = Some(Baseline {
            fingerprint: policy.fingerprint().into(),
            compare: arguments.compare.unwrap_or_default(),
            margin: arguments.margin.unwrap_or(0.0),
        });
        self.jobs.insert(0, job);
        Ok(())
    }

    /// Deals the policies out in turn, since neighbours tend to be alike in cost. Each shard has the baseline.
    fn keep_shard(&mut self, arguments: &Rank) {
        let Some(shard) = arguments.shard else { return };
        let names = self.jobs.iter().map(|job| job.candidate.name() + "\0");
        let fleet = fleet::hash(&[names.collect::<String>().as_bytes()]);
        self.part = Some(Part { shard, fleet });
        let mut turns = (1..=shard.of).cycle();
        (self.jobs).retain(|job| job.is_baseline || turns.next() == Some(shard.number));
    }
}

impl Failure {
    pub fn new(candidate: &Candidate, error: impl ToString) -> Self {
        Self {
            policy: Unloaded {
                name: candidate.name(),
                path: candidate.path.display().to_string(),
            },
            error: error.to_string(),
        }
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
        Some((_, error)) => Err(error.clone().into()),
        None => Err("no policy was given, only the files of --properties and --describe".into()),
    }
}

fn load_properties(paths: &[PathBuf]) -> Result<(Vec<Property>, Vec<Criterion>)> {
    let (mut properties, mut criteria) = (Vec::new(), Vec::<Criterion>::new());
    for path in paths {
        let loaded = Properties::load(path)?;
        let bytes = path.is_file().then(|| std::fs::read(path).ok()).flatten();
        let sha256 = bytes.map(|bytes| fleet::hash(&[&bytes]));
        for property in loaded.iter() {
            let name = property.name();
            if criteria.iter().any(|other| other.name == name) {
                let cause = format!("an earlier file has a property named `{name}` too");
                return Err(format!("{}: {cause}; rename one", path.display()).into());
            }
            criteria.push(Criterion {
                name: name.into(),
                weight: property.weight(),
                sha256: sha256.clone(),
            });
            properties.push(property.clone());
        }
    }
    Ok((properties, criteria))
}
