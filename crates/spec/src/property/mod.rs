//! Property files, and the region and forbidden set that each means for a policy.

mod clip;
mod given_shape;
mod monitored;
mod outline;
mod problem;
mod prove;
mod reading;
mod shape;
mod situation;
mod summary;
mod variable;
mod vnnlib;
pub mod wording;
mod yaml;

use std::collections::HashSet;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use safecount_core::error::{Error, Result};
use safecount_core::query::{Comparison, Condition, Formula, Piece, Side, volume};
use safecount_core::source::{self, Content, file};

use crate::policy::Policy;
pub use monitored::{BeamArc, Monitored};
pub use problem::Problem;
pub use shape::SceneShape;
pub use situation::{NamedValue, Scan, Situation};
pub use variable::Variable;

/// What to do about a property that is past a limit.
const SPLIT: &str = "split the property into several";

/// The properties of one YAML or VNN-LIB file, in the file's order. There is at least one.
#[derive(Clone, Debug)]
pub struct Properties(Vec<Property>);

/// One thing that a policy must never do, not yet tied to a policy. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Property {
    name: String,
    file: Arc<str>,
    definition: Arc<Definition>,
    /// What a drive's shield enforces.
    shield: Vec<Property>,
    /// The notices logged so far. A fleet of like policies would repeat each.
    logged: Arc<Mutex<HashSet<String>>>,
}

#[derive(Debug)]
enum Definition {
    Yaml(Box<yaml::Rule>),
    VnnLib(vnnlib::Specification),
    Prove(prove::Job),
}

impl Properties {
    /// Loads a YAML or VNN-LIB file, which may be gzipped.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let shown = path.display().to_string();
        let text = file::read_text(path).map_err(|error| Error::io(error).in_file(&shown))?;
        Self::read(&shown, &source::stem(path), &text).map_err(|error| error.in_file(shown))
    }

    /// Parses YAML or VNN-LIB text. `name` stands for the file in errors, and names a VNN-LIB property.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let stem = source::strip_extension(name, "vnnlib").unwrap_or(name);
        Self::read(name, stem, file::without_mark(text)).map_err(|error| error.in_file(name))
    }

    /// Each property.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Property> {
        self.0.iter()
    }

    fn read(file: &str, stem: &str, text: &str) -> Result<Self> {
        let is_vnnlib = match Content::of(text) {
            Content::VnnLib => true,
            Content::Properties => false,
            Content::Description => {
                let cause = "this is a policy description, not a list of properties";
                return Err(Error::invalid(cause));
            }
            Content::Unknown => source::has_extension(file, &["vnnlib"]),
        };
        let file: Arc<str> = file.into();
        let property = |name: String, definition| Property {
            name,
            file: file.clone(),
            definition: Arc::new(definition),
            shield: Vec::new(),
            logged: Arc::default(),
        };
        if is_vnnlib {
            let query = Definition::VnnLib(vnnlib::Specification::parse(text)?);
            return Ok(Self(vec![property(stem.into(), query)]));
        }
        if source::is_prove_job(text) {
            let job = prove::Job::parse(text)?;
            let name = job.job_name.as_ref().map_or(stem, |name| &name.0).into();
            return Ok(Self(vec![property(name, Definition::Prove(job))]));
        }
        let rules = yaml::parse(text)?.into_iter();
        let named = rules.map(|rule| property(rule.name.0.clone(), Definition::Yaml(rule.into())));
        let all: Vec<_> = named.collect();
        let with_shield = |own: &Property| {
            let names: HashSet<_> = own
                .rule()
                .into_iter()
                .flat_map(yaml::Rule::shield)
                .collect();
            let enforced = all
                .iter()
                .filter(|it| !names.is_empty() && names.contains(it.name()));
            Property {
                shield: enforced.cloned().collect(),
                ..own.clone()
            }
        };
        Ok(Self(all.iter().map(with_shield).collect()))
    }
}

impl Property {
    /// The name in a YAML file, or a VNN-LIB file's name without its extensions.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The limit on the rate, if the property states one.
    pub fn max_rate(&self) -> Option<f64> {
        self.rule().and_then(|rule| rule.max_rate)
    }

    /// How much the property counts in a ranking: finite, above 0, and 1 unless it says otherwise.
    pub fn weight(&self) -> f64 {
        self.rule().and_then(|rule| rule.weight).unwrap_or(1.0)
    }

    /// Whether its region is a scene, whose shapes decide the beams, rather than boxes of inputs.
    pub fn is_scene(&self) -> bool {
        self.rule().is_some_and(yaml::Rule::is_scene)
    }

    fn rule(&self) -> Option<&yaml::Rule> {
        match &*self.definition {
            Definition::Yaml(rule) => Some(rule),
            _ => None,
        }
    }

    /// What this property means for `policy`. Each new [notice](Problem::notices) is logged as a warning.
    pub fn resolve(&self, policy: &Policy) -> Result<Problem> {
        let plain = |pieces| Problem::new(&self.name, policy.clone(), pieces);
        let place = format!("property `{}`", self.name);
        let problem = match &*self.definition {
            Definition::VnnLib(query) => query.resolve(policy).map(|pieces| Problem {
                notices: query.notices(),
                tensors: query.tensors.clone(),
                ..plain(pieces)
            }),
            Definition::Prove(job) => job.resolve(policy).map(|piece| plain(vec![piece])),
            Definition::Yaml(rule) => rule.resolve(policy).map_err(|error| error.at(&place)),
        };
        let mut problem = problem.map_err(|error| error.in_file(&self.file))?;
        problem.query.reach_through_softmax();
        if !self.shield.is_empty() {
            problem.shield_with(&self.shield)?;
        }
        let mut logged = self.logged.lock().unwrap_or_else(PoisonError::into_inner);
        for notice in &problem.notices {
            if logged.insert(notice.clone()) {
                log::warn!("{}: {place}: {notice}", source::one_line(&self.file));
            }
        }
        (problem.query.max_rate, problem.weight) = (self.max_rate(), self.weight());
        Ok(problem)
    }
}
