//! The results of `count` or `verify`.

use std::io::Write;

use safecount::report::{self, Study};
use safecount::{Cancel, Options, Policy, Problem, Report};
use serde::Serialize;

use crate::cli::{Answer, Result, SCHEMA, threads};

pub struct Counted {
    pub policy: Policy,
    pub problems: Vec<Problem>,
    pub reports: Vec<Report>,
    pub options: Options,
    pub threads: usize,
    pub table: String,
}

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    policy: Noted<'a>,
    results: &'a [Report],
}

#[derive(Serialize)]
struct Noted<'a> {
    #[serde(flatten)]
    identity: Identity<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<&'a str>,
}

#[derive(Serialize)]
pub struct Identity<'a> {
    name: &'a str,
    sha256: &'a str,
}

impl<'a> Identity<'a> {
    pub fn of(policy: &'a Policy) -> Self {
        Self {
            name: policy.name(),
            sha256: policy.sha256(),
        }
    }
}

impl Answer for Counted {
    fn json(&self, to: &mut dyn Write) -> Result<()> {
        let document = Document {
            schema: SCHEMA,
            policy: Noted {
                identity: Identity::of(&self.policy),
                note: self.policy.stochastic_note(),
            },
            results: &self.reports,
        };
        Ok(serde_json::to_writer_pretty(to, &document)?)
    }

    fn table(&self) -> String {
        self.table.clone()
    }

    fn page(&self, cancel: &Cancel) -> Result<String> {
        let mut options = self.options.clone();
        options.time_limit = Study::TIME;
        let pairs = self.problems.iter().zip(&self.reports);
        let study = |(problem, report)| Ok(Study::new(Some(problem), report, &options, cancel)?);
        let studies: Result<Vec<_>> =
            threads::pool(self.threads)?.install(|| pairs.map(study).collect());
        Ok(report::count_page(&self.policy, &self.reports, &studies?)?)
    }
}
