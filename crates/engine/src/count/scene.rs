//! Counts a scene: cells of its parameters for certified bounds, with samples in between.
//!
//! Both take turns by work rather than by time, so that a seed gives the same result on any number of
//! threads unless the clock ends the count.

use safecount_core::number::rational::nearest;

use super::ending::Ending;
use super::run::Run;
use super::sample::{self, Sampling};
use super::witness::Candidate;
use super::{Arithmetic, Method, Search, Stop, Verdict, auto};
use crate::backend::SceneSearch;

/// Samples get this many multiplications at first, and then a share of what cells have had.
const FIRST_SAMPLES: f64 = 1e9;

/// A drive's samples come first until their bounds are this close, since its cells take long to gain.
const ROUGH_WIDTH: f64 = 0.01;

/// Sampling starts again within the open cells each time they shrink to this share, at most this often.
/// The first sampling has half of the risk, and the others share the rest.
const RESTART_SHARE: f64 = 0.5;
const RESTARTS: u64 = 8;

/// With more free parameters than this, certified bounds on a wide policy stay far apart.
const FEW_PARAMETERS: usize = 4;

/// Until cells have had this many multiplications, only the closest bounds that `auto` seeks end it.
const TRIAL_WORK: f64 = 2e10;

/// Bounds have stalled once twice the work leaves more than this share of their width.
const STALLED: f64 = 0.97;

const SHIELDED: &str =
    "with the shield in the loop, starts are only sampled, so the bounds are statistical";
const CLOSE: &str = "the certified bounds are close enough; the method prove narrows them further";
const FLOOR: &str = "noise, ties or a beam along an edge leave single scenes undecided, so more time would not help";

struct Counter<'a> {
    run: &'a Run<'a>,
    pieces: Vec<SceneSearch<'a>>,
    /// The work at which to look for a stall next, and the width at the previous look.
    checkpoint: (f64, f64),
}

/// `exact` and `counting` cut boxes of inputs, so the nearest methods stand in for them.
pub(super) fn count(run: &Run) -> Ending {
    let is_real = run.compiled.arithmetic == Arithmetic::Real;
    let is_shielded = run.query.drive().is_some_and(|it| it.shield.is_some());
    let ending = match run.options.method {
        _ if is_shielded => return sample_shielded(run),
        Method::Sample | Method::Counting if is_real => {
            run.name_method(Method::Sample);
            run.give_up_on_verdict();
            return sample::count(run);
        }
        Method::Prove | Method::Exact if is_real => {
            run.name_method(Method::Prove);
            Counter::new(run).map(Counter::prove)
        }
        Method::Verify => Counter::new(run).map(Counter::verify),
        _ => {
            return Counter::new(run)
                .and_then(Counter::auto)
                .unwrap_or_else(|| run.compiled.why_not());
        }
    };
    ending.map_or_else(|| run.compiled.why_not(), Ending::from)
}

fn sample_shielded(run: &Run) -> Ending {
    run.name_method(Method::Sample);
    run.give_up_on_verdict();
    let Some(mut sampling) = Sampling::new(run, &[], 0, run.risk) else {
        return run.compiled.why_not();
    };
    let is_close = || run.options.tolerance.is_none() && run.is_within(auto::close_width(run));
    Ending {
        stop: sampling.continue_until(|_| is_close()),
        note: Some(SHIELDED.into()),
    }
}

impl<'a> Counter<'a> {
    fn new(run: &'a Run<'a>) -> Option<Self> {
        run.running()?;
        run.first_estimate();
        let count = run.query.pieces.len();
        let cells = |piece| {
            run.compiled
                .cells(piece, run.budget.free_bytes() / (2 * count))
        };
        let pieces: Vec<_> = (0..count).map(cells).collect::<Option<_>>()?;
        let counter = Self {
            run,
            pieces,
            checkpoint: (TRIAL_WORK / 2.0, f64::INFINITY),
        };
        (0..count).for_each(|piece| counter.certify(piece));
        Some(counter)
    }

    fn certify(&self, piece: usize) {
        let share = self.pieces[piece].share();
        self.run.certify(piece, share, share.high == 0.0);
    }

    fn work(&self) -> f64 {
        self.pieces.iter().map(|it| it.cells.work()).sum()
    }

    fn open_share(&self) -> f64 {
        let pieces = self.run.query.pieces.iter().zip(&self.pieces);
        pieces
            .map(|(piece, it)| nearest(&piece.weight) * it.cells.open_share())
            .sum()
    }

    /// Refines the piece that leaves the most undecided, and returns it, or else why none was.
    fn step(&mut self) -> Result<usize, Stop> {
        let run = self.run;
        run.running().ok_or_else(|| run.budget.reason())?;
        let undecided = |&piece: &usize| {
            nearest(&run.query.pieces[piece].weight) * self.pieces[piece].share().width()
        };
        let open = (0..self.pieces.len()).filter(|&it| self.pieces[it].cells.refinement().open > 0);
        let piece = open.max_by(|a, b| undecided(a).total_cmp(&undecided(b)));
        let piece = piece.filter(|_| !run.is_answered()).ok_or(Stop::Finished)?;
        self.pieces[piece].refine(&|| run.budget.is_spent());
        if run.findings(|it| it.counterexamples.len() < run.options.counterexamples) {
            let leads = self.pieces[piece].cells.leads().iter().cloned();
            run.try_points(
                leads
                    .map(|position| Candidate { piece, position })
                    .collect(),
            );
        }
        self.certify(piece);
        Ok(piece)
    }

    fn prove(mut self) -> Stop {
        loop {
            if let Err(stop) = self.step() {
                return stop;
            }
        }
    }

    fn verify(mut self) -> Stop {
        let run = self.run;
        run.name_search(Search::Inputs);
        while !run.is_decided() {
            let piece = match self.step() {
                Ok(piece) => piece,
                Err(stop) => return stop,
            };
            let cells = &self.pieces[piece].cells;
            let is_too_close = || cells.refinement().share.low > 0.0 || cells.has_floor();
            if run.compiled.arithmetic == Arithmetic::Float32 && is_too_close() {
                break;
            }
        }
        Stop::Finished
    }

    fn auto(mut self) -> Option<Ending> {
        let run = self.run;
        let mut sampling = Sampling::new(run, &[], 0, run.risk / 2.0)?;
        let (mut restarts, mut sampled, mut spent) = (0, 1.0, 0.0);
        let each = run.compiled.program(0)?.sample_work() as f64;
        loop {
            let open = self.open_share();
            if restarts < RESTARTS && open < RESTART_SHARE * sampled {
                (restarts, sampled, spent) = (restarts + 1, open, spent + sampling.draws() as f64);
                let frontiers: Vec<_> = self.pieces.iter().map(|it| it.cells.frontier()).collect();
                sampling =
                    Sampling::new(run, &frontiers, restarts, run.risk / (2 * RESTARTS) as f64)?;
            }
            let allowed =
                (FIRST_SAMPLES.min(1e5 * each) + self.samples_share() * self.work()) / each - spent;
            sampling.continue_until(|it| it.next_look() as f64 > allowed || self.is_close());
            if self.is_close() {
                return Some(self.finished(CLOSE));
            }
            match self.step() {
                Ok(piece) if self.has_stalled(piece) => return Some(self.finished(FLOOR)),
                Ok(_) => {}
                Err(stop) => return Some(stop.into()),
            }
        }
    }

    fn finished(&self, note: &str) -> Ending {
        let needs_note = self.run.is_decided() && !self.run.is_answered();
        Ending {
            stop: Stop::Finished,
            note: needs_note.then(|| note.into()),
        }
    }

    fn samples_share(&self) -> f64 {
        let (query, width) = (self.run.query, self.run.findings(|it| it.width()));
        match query.drive() {
            Some(_) if width > ROUGH_WIDTH => 8.0,
            _ if query.free_inputs() > FEW_PARAMETERS || self.run.options.tolerance.is_some() => {
                1.0
            }
            Some(_) => 0.25,
            None => 0.1,
        }
    }

    fn is_close(&self) -> bool {
        let (run, is_tried) = (self.run, self.work() >= TRIAL_WORK);
        let wanted = if is_tried {
            auto::close_width(run)
        } else {
            auto::CLOSE_WIDTHS.0
        };
        let is_certified =
            run.findings(|it| it.verdict() != Verdict::Unknown && it.certified().width() <= wanted);
        is_certified && run.options.tolerance.is_none() && run.is_within(wanted)
    }

    /// Bounds may stand still for long before cells are small enough, so that alone is no stall.
    fn has_stalled(&mut self, piece: usize) -> bool {
        let (due, earlier) = self.checkpoint;
        if self.work() < due {
            return false;
        }
        let width = self.run.findings(|it| it.certified().width());
        self.checkpoint = (2.0 * self.work(), width);
        let is_hopeless = self.pieces[piece].cells.refinement().bounded > 1 << 16 || width < 0.5;
        width > STALLED * earlier && is_hopeless && self.pieces[piece].cells.has_floor()
    }
}
