//! The runs of one count, which share its time, its devices and the size of its region.

use safecount_core::query::Query;

use super::budget::Budget;
use super::ending::Ending;
use super::run::Run;
use super::shares::RegionShare;
use super::{Arithmetic, Options, Report, scene};
use crate::backend::Devices;

pub(super) struct Stages<'a> {
    pub devices: &'a Devices,
    /// What the caller asks.
    pub query: &'a Query,
    pub options: &'a Options,
    pub budget: &'a Budget<'a>,
    /// `None` unless constraints are slanted.
    pub region: Option<RegionShare>,
}

/// What one run bounds, and how.
#[derive(Clone, Copy)]
pub(super) struct Stage<'a> {
    /// It forbids at least what the caller's does, in the same boxes.
    pub query: &'a Query,
    pub arithmetic: Arithmetic,
    pub options: &'a Options,
    /// Its share of the time that is left.
    pub time: f64,
}

impl<'a> Stage<'a> {
    /// In real arithmetic, for all the time that is left.
    pub(super) fn real(query: &'a Query, options: &'a Options) -> Self {
        Self {
            query,
            arithmetic: Arithmetic::Real,
            options,
            time: 1.0,
        }
    }
}

impl Stages<'_> {
    /// `method` is for boxes. A scene has its own for the options and the arithmetic.
    pub(super) fn run(
        &self,
        stage: Stage,
        method: impl FnOnce(&Run) -> Ending,
        progress: &(dyn Fn(&Report) + Sync),
    ) -> Report {
        let budget = self.budget.stage(stage.time);
        let mut run = Run::new(stage.query, stage.options, &budget, self.devices, progress)
            .answering(self.query, stage.arithmetic);
        if let Some(region) = self.region {
            run = run.within(region);
        }
        let ending = match stage.query.scene {
            Some(_) => scene::count(&run),
            None => method(&run),
        };
        run.finish(ending)
    }
}
