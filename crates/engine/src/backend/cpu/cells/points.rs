//! Decides random scenes that one run of the network cannot, by bounding each as a minute cell.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use safecount_core::scene::Caster;

use super::assess::Subject;
use crate::backend::traits::{Abort, Sampler};
use crate::backend::{Backend, Hits, Program, Strata};

/// So many samples share one thread's scratch space.
const TASK: u64 = 32;

pub(in crate::backend) struct Points(Subject);

impl Points {
    pub(in crate::backend) fn new(program: Arc<Program>, caster: Arc<Caster>) -> Self {
        Self(Subject::new(program, caster))
    }
}

impl Sampler for Points {
    fn backend(&self) -> Backend {
        Backend::Cpu
    }

    fn sample(
        &mut self,
        strata: &Arc<Strata>,
        seed: u64,
        indices: Range<u64>,
        keep: usize,
        abort: Abort,
    ) -> Option<(u64, Hits)> {
        let (subject, count) = (&self.0, indices.end - indices.start);
        let task = |number: u64| {
            let (mut assessor, mut hits) = (subject.assessor(), Hits::default());
            let mut position = vec![0.0; strata.dimension];
            for index in (indices.start + number * TASK..indices.end).take(TASK as usize) {
                (!abort()).then_some(())?;
                strata.point(seed, index, &mut position);
                hits.add(index, subject.call(&mut *assessor, &position), keep);
            }
            Some(hits)
        };
        let tasks = (0..count.div_ceil(TASK)).into_par_iter().map(task);
        Some((
            count,
            tasks.try_reduce(Hits::default, |a, b| Some(a.then(b, keep)))?,
        ))
    }
}
