//! Chooses the settings that the options leave open. They follow from amounts of work, never from
//! the clock, so that a seed gives the same result on any number of threads.

use safecount_core::number::Interval;

use super::plan::{Plan, SAMPLES, nodes};
use super::tree::{Target, Tree};
use crate::backend::{Backend, Dispatcher, Program, Strata};
use crate::count::CountingOptions;
use crate::count::run::Run;

/// For each second of the time limit, up to a longest, the multiplications that leaves and that cuts may take.
const LEAF_WORK: f64 = 2e9;
const CUT_WORK: f64 = 3e9;
const LONGEST_SECONDS: f64 = 600.0;

/// As many trials as leave each leaf this many boxes, and at least and at most this many.
const LEAF_BOXES: f64 = 64.0;
const TRIALS: (f64, f64) = (16.0, 512.0);

/// With more free inputs, the vertices of a leaf cost more than its boxes.
const EXACT_INPUTS: usize = 10;

/// The number of cuts is the first to make this many leaves of each tree easy: boxes leave at most
/// this part of the target undecided or, where they stand in for an exact count, this part of the leaf.
const PILOTS: usize = 4;
const EASY: (f64, f64) = (0.02, 0.1);

/// The part of a tree's work that one such leaf may take.
const PILOT_WORK: f64 = 1.0 / 64.0;

/// The fewest cuts that are tried, and the most for each free input.
const FEWEST_CUTS: u32 = 2;
const CUTS_PER_INPUT: u32 = 12;

/// The trials, and the multiplications that one tree may take.
pub(super) struct Effort {
    pub trials: u32,
    leaf_work: f64,
    cut_work: f64,
}

/// Roughly the multiplications that one sample is worth. Those of wide layers are several times cheaper.
pub(super) fn sample_work(program: &Program) -> usize {
    2000 + program.weights().min(16_000) + program.weights() / 8
}

impl Effort {
    pub(super) fn new(run: &Run, dispatchers: &[Dispatcher]) -> Self {
        let seconds = run.options.time_limit.as_secs_f64().min(LONGEST_SECONDS);
        let trees = 2.0 * dispatchers.len() as f64;
        let (leaf_work, cut_work) = (LEAF_WORK * seconds / trees, CUT_WORK * seconds / trees);
        let box_work = dispatchers.iter().map(|it| it.program().box_work()).max();
        let affordable = leaf_work / (LEAF_BOXES * box_work.unwrap_or(1) as f64);
        let options = &run.options.counting;
        let needed = options.trials_for_beta(run.risk);
        let trials = needed.unwrap_or(affordable.clamp(TRIALS.0, TRIALS.1));
        Self {
            trials: options
                .trials
                .unwrap_or((trials as u32).min(CountingOptions::MOST_TRIALS)),
            leaf_work,
            cut_work,
        }
    }

    /// Tries ever more cuts on trees of its own, whose coins the trials do not share.
    pub(super) fn plan(
        &self,
        run: &Run,
        piece: usize,
        dispatcher: &mut Dispatcher,
        seed: u64,
    ) -> Option<Plan> {
        let program = dispatcher.program();
        let (box_work, dimension) = (program.box_work() as f64, program.dimension);
        let samples = self.cut_work / sample_work(program) as f64;
        let mut curves = program.layers.iter().filter_map(|layer| layer.curve);
        let is_exact = dimension <= EXACT_INPUTS
            && curves.all(|curve| curve.is_piecewise_linear())
            && run.options.backend != Some(Backend::Cuda);
        let plan = |cuts: u32| Plan {
            cuts,
            is_exact,
            boxes: (self.leaf_work / box_work / nodes(cuts, self.trials)) as u64,
            trials: self.trials,
            samples: run.options.counting.samples,
            samples_per_depth: samples / f64::from(cuts.max(1)),
        };
        if let Some(cuts) = run.options.counting.cuts {
            return Some(plan(cuts));
        }
        let affordable = samples / (f64::from(self.trials) * SAMPLES.0 as f64);
        let most = (affordable.min(f64::from(CUTS_PER_INPUT) * dimension as f64) as u32)
            .clamp(FEWEST_CUTS, CountingOptions::MOST_CUTS);
        let most_boxes = (PILOT_WORK * self.leaf_work / box_work) as u64;
        let mut cuts = FEWEST_CUTS;
        loop {
            // A pilot's cuts are placed as cheaply as the deepest of a trial.
            let pilot = Plan {
                boxes: plan(cuts).boxes.min(most_boxes),
                trials: 1,
                samples_per_depth: plan(cuts).samples_per_depth / f64::from(self.trials),
                ..plan(cuts)
            };
            if pilot.is_easy(run, piece, dispatcher, Strata::derive(seed, 2))? {
                return Some(plan(cuts));
            }
            if cuts == most {
                return Some(Plan {
                    is_exact: false,
                    ..plan(cuts)
                });
            }
            cuts = (cuts + cuts / 2).min(most);
        }
    }
}

impl Plan {
    fn is_easy(
        self,
        run: &Run,
        piece: usize,
        dispatcher: &mut Dispatcher,
        seed: u64,
    ) -> Option<bool> {
        for target in Target::BOTH {
            let is_easy = |share: Interval| match self.is_exact {
                false => target.is_settled(share, EASY.0),
                true => share.width() <= EASY.1,
            };
            let mut tree = Tree::new(run, piece, target, self, seed);
            for _ in 0..PILOTS {
                let (leaf, ..) = tree.walk(dispatcher)?;
                let share = leaf.bisect(run, &run.query.pieces[piece], self.boxes, is_easy)?;
                if !is_easy(share) {
                    return Some(false);
                }
            }
        }
        Some(true)
    }
}
