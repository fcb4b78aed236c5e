//! Classifies random points.

use std::ops::Range;
use std::sync::Arc;

use crate::backend::{Hits, Program, Strata};

pub(in crate::backend) struct Sampler {}

impl Sampler {
    pub(in crate::backend) fn new(_program: Arc<Program>) -> Self {
        Self {}
    }

    pub(in crate::backend) fn sample(
        &self,
        _strata: &Strata,
        _seed: u64,
        indices: Range<u64>,
        _keep: usize,
        _abort: &(dyn Fn() -> bool + Sync),
    ) -> Option<Hits> {
        Some(Hits {
            undecided: indices.end - indices.start,
            ..Hits::default()
        })
    }
}
