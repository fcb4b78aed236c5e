//! The job files of the original ProVe, which ask that some outputs stay below others.

use std::collections::HashSet;

use safecount_core::error::{Error, Result};
use safecount_core::limits;
use safecount_core::number::Rational;
use safecount_core::source::yaml::{self, Name, Span};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Comparison, Condition, Piece, SPLIT, yaml as rules};
use crate::policy::Policy;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a ProVe job")]
#[expect(dead_code, reason = "the ignored keys steer only ProVe's own search")]
pub(super) struct Job {
    pub job_name: Option<Name>,
    input_area: Vec<Span>,
    condition_a: Vec<usize>,
    condition_b: Vec<usize>,
    #[serde(default)]
    property_mode: u8,
    model_name: Option<IgnoredAny>,
    profiler: Option<IgnoredAny>,
    basic_iteration: Option<IgnoredAny>,
    analysis_mode: Option<IgnoredAny>,
    semi_formal_precision: Option<IgnoredAny>,
    heuristic: Option<IgnoredAny>,
    gpu_memory_pool: Option<IgnoredAny>,
    cpu_memory_pool: Option<IgnoredAny>,
    // ProVe scales its grid by these two, and scales it back before it runs the network.
    input_means: Option<IgnoredAny>,
    input_ranges: Option<IgnoredAny>,
    round: Option<IgnoredAny>,
}

impl Job {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let job: Self = yaml::parse(text)?;
        if job.property_mode > 1 {
            return Err(Error::invalid("it must be 0 or 1").at("property_mode"));
        }
        if let Some((key, _)) = job.sides().into_iter().find(|side| side.1.is_empty()) {
            return Err(Error::invalid("the list is empty").at(key));
        }
        let others: HashSet<_> = job.condition_b.iter().collect();
        if let Some(both) = job.condition_a.iter().find(|it| others.contains(it)) {
            let cause = format!("output {both} is in `condition_a` too");
            return Err(Error::invalid(cause).at("condition_b"));
        }
        yaml::check_end(text).map(|()| job)
    }

    fn sides(&self) -> [(&str, &[usize]); 2] {
        [
            ("condition_a", &self.condition_a),
            ("condition_b", &self.condition_b),
        ]
    }

    /// Mode 0 asks that each of `a` is below some of `b`, and mode 1 that one is below all of them.
    pub(super) fn resolve(&self, policy: &Policy) -> Result<Piece> {
        let sides = rules::direct(&self.input_area, "input_area", policy)?;
        let [a, b] = self.sides().map(|(key, outputs)| {
            let mut outputs = outputs.to_vec();
            outputs.sort_unstable();
            outputs.dedup();
            match outputs
                .last()
                .filter(|it| **it >= policy.network().outputs())
            {
                Some(&output) => Err(rules::no_output(output, policy).at(key)),
                None => Ok(outputs),
            }
        });
        let (a, b) = (a?, b?);
        let checked = limits::COMPARISONS.check(a.len().saturating_mul(b.len()));
        checked.map_err(|excess| excess.advise(SPLIT).at("condition_a"))?;
        let reaches = |&left: &usize| {
            let each = b
                .iter()
                .map(move |&right| Comparison::at_least(left, right));
            each.map(Condition::Atom)
        };
        let forbidden = match self.property_mode {
            0 => Condition::any(a.iter().map(reaches).map(Condition::all)),
            _ => Condition::all(a.iter().map(reaches).map(Condition::any)),
        };
        Ok(Piece {
            sides,
            weight: Rational::ONE,
            within: Condition::TRUE,
            forbidden,
        })
    }
}
