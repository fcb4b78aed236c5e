//! Many varied violations: uniform samples while they come cheaply, and random walks for the rest.

mod walk;

use std::collections::HashSet;
use std::sync::Arc;

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;
use safecount_core::error::{Error, Result};
use safecount_core::number::rational::nearest;
use safecount_core::query::Query;

use self::walk::Walk;
use super::attack::ascents;
use super::witness::{Candidate, Tester, Trial, mark_fragile, sampled};
use crate::backend::{Backend, Devices, Strata};
use crate::count::budget::Budget;
use crate::count::run::Run;
use crate::count::{Arithmetic, Cancel, Counterexample, Method, Options, Report, Verdict, exact};

/// The multiplications, and at least the samples, that one violation may cost before walks take over.
const SAMPLING_WORK: usize = 20_000_000;
const SAMPLES_EACH: usize = 1000;

/// A round, which is lost if the time ends in it, costs at most what this many violations may.
const ROUND_VIOLATIONS: f64 = 100.0;

/// With this many violations from samples, walks would add little.
const READY: usize = 256;

/// How many violating cells of an exact count start a walk.
const CELLS: usize = 64;

/// Walks start deep inside the set and side by side, so their first rounds are not used.
const FIRST_ROUNDS: usize = 4;

/// After this many rounds without a new input, the set is taken to hold no more.
const IDLE_ROUNDS: usize = 8;

/// So many are tried at once, and confirmed even when the time is up.
const ALWAYS_CONFIRMED: usize = 16;

/// Distinct inputs that violate in float32, in random order.
#[derive(Default)]
pub struct Violations {
    trials: Vec<Trial>,
    arithmetic: Arithmetic,
    /// Whether all are independent uniform samples of the violating set.
    pub is_uniform: bool,
}

struct Gatherer<'a> {
    run: &'a Run<'a>,
    testers: &'a [Tester<'a>],
    wanted: usize,
    seen: HashSet<Vec<u32>>,
    trials: Vec<Trial>,
}

/// Up to `wanted` distinct counterexamples from all over the violating set, in random order.
///
/// `report` is a count of `query`, whose own counterexamples lead to rare violations. Of `options`,
/// the seed and the limits on time and memory apply. It runs on the current rayon pool.
pub fn many_counterexamples(
    query: &Query,
    report: &Report,
    wanted: usize,
    options: &Options,
    cancel: &Cancel,
) -> Result<Vec<Counterexample>> {
    let network = &query.network;
    let bytes_each = 48 * (network.inputs() + network.outputs()) + 512;
    let wanted = wanted.min(options.memory_limit / bytes_each);
    let budget = Budget::new(options, cancel);
    let gathering = Options {
        time_limit: options.time_limit / 5 * 4,
        ..options.clone()
    };
    // A few fail their replay, or lie too close to the boundary.
    let spare = wanted / 16 + ALWAYS_CONFIRMED;
    let violations = Violations::gather(query, Some(report), wanted + spare, &gathering, cancel)?;
    let mut found = violations.confirm(query, wanted, &|| budget.is_spent());
    for known in &report.counterexamples {
        if found.len() < wanted && found.iter().all(|it| it.input != known.input) {
            found.push(known.clone());
        }
    }
    Ok(found)
}

impl Violations {
    /// Without a report it only samples.
    pub fn gather(
        query: &Query,
        report: Option<&Report>,
        wanted: usize,
        options: &Options,
        cancel: &Cancel,
    ) -> Result<Self> {
        query.check_head()?;
        if report.is_some_and(|it| it.verdict == Verdict::Safe) {
            return Ok(Self::default());
        }
        let options = Options {
            counterexamples: CELLS / 4,
            tolerance: None,
            ..options.clone()
        };
        let devices = Devices::open(Some(Backend::Cpu), 0).map_err(Error::in_settings)?;
        let budget = Budget::new(&options, cancel);
        let arithmetic = report.map_or(options.arithmetic, |it| it.arithmetic);
        let wider = (arithmetic == Arithmetic::Float32)
            .then(|| query.with_stretches())
            .flatten();
        let sampled = wider.as_ref().unwrap_or(query);
        let run = Run::new(sampled, &options, &budget, &devices, &|_| {});
        let tester = |piece| Tester::new(query, piece, arithmetic);
        let testers: Vec<_> = (0..query.pieces.len()).map(tester).collect();
        let mut gatherer = Gatherer {
            run: &run,
            testers: &testers,
            wanted,
            seen: HashSet::new(),
            trials: Vec::new(),
        };
        let highest_rate = report.map_or(1.0, |it| it.certified.upper);
        gatherer.sample(&budget.share(0.5), highest_rate);
        let sampled = gatherer.trials.len();
        if let Some(report) = report.filter(|_| sampled < wanted) {
            gatherer.walk(&gatherer.starts(report));
        }
        let mut trials = gatherer.trials;
        let is_uniform = trials.len() == sampled;
        trials.shuffle(&mut Pcg64Mcg::seed_from_u64(options.seed));
        trials.truncate(wanted);
        Ok(Self {
            trials,
            arithmetic,
            is_uniform,
        })
    }

    pub fn inputs(&self) -> Vec<&[f32]> {
        self.trials.iter().map(|it| &it.input[..]).collect()
    }

    /// The first that are counterexamples. Those at the very boundary are passed over, as another
    /// runtime may round them to its other side.
    pub fn confirm(
        &self,
        query: &Query,
        wanted: usize,
        abort: &(dyn Fn() -> bool + Sync),
    ) -> Vec<Counterexample> {
        let mut margins: Vec<f64> = self.trials.iter().map(|it| it.margin).collect();
        margins.sort_by(f64::total_cmp);
        let least = margins.get(margins.len() / 2).map_or(0.0, |it| it / 100.0);
        let mut clear: Vec<Trial> = self
            .trials
            .iter()
            .filter(|it| it.margin >= least)
            .cloned()
            .collect();
        mark_fragile(query, self.arithmetic, &mut clear);
        clear.sort_by_key(|trial| trial.is_fragile);
        let (mut found, mut rest) = (Vec::new(), &clear[..]);
        while found.len() < wanted && !rest.is_empty() {
            let batch;
            (batch, rest) = rest.split_at(rest.len().min(wanted - found.len()));
            let owed = ALWAYS_CONFIRMED.saturating_sub(found.len());
            let due = batch.par_iter().enumerate();
            let due = due.filter(|it| it.0 < owed || !abort());
            found.par_extend(due.filter_map(|it| it.1.confirm(query, self.arithmetic, abort)));
        }
        found
    }
}

impl Gatherer<'_> {
    fn keep(&mut self, trials: Vec<Trial>) {
        let bits = |trial: &Trial| trial.input.iter().map(|it| (it + 0.0).to_bits()).collect();
        let fresh = trials.into_iter().filter(|it| self.seen.insert(bits(it)));
        self.trials.extend(fresh);
    }

    fn trials_at(&self, points: &[Candidate]) -> Vec<Trial> {
        let alike = points.chunk_by(|a, b| a.piece == b.piece);
        let batches: Vec<_> = alike.flat_map(|it| it.chunks(ALWAYS_CONFIRMED)).collect();
        let is_due = |it: &(usize, _)| it.0 == 0 || !self.run.budget.is_past_grace();
        let due = batches.into_par_iter().enumerate().filter(is_due);
        due.flat_map_iter(|(_, batch): (_, &[Candidate])| {
            self.testers[batch[0].piece].trials_at(batch.iter().map(|it| &it.position))
        })
        .collect()
    }

    /// Draws rounds of samples, until there are enough or the rest would cost too much.
    /// It goes on after `trial` only if violations have come readily until then.
    fn sample(&mut self, trial: &Budget, highest_rate: f64) {
        let (run, wanted) = (self.run, self.wanted as f64);
        let network = &run.query.network;
        let each = SAMPLING_WORK / (network.weights() + 32 * network.inputs() + 200);
        let most = wanted * each.max(SAMPLES_EACH) as f64;
        let mut random = Pcg64Mcg::seed_from_u64(run.options.seed);
        let (mut drawn, mut next) = (0.0, wanted.min(1024.0));
        while highest_rate * most >= 1.0 && self.trials.len() < self.wanted {
            let known = self.trials.len();
            let budget = if known < READY { trial } else { run.budget };
            let Some(hits) = self.draw(next, &mut random, budget) else {
                return;
            };
            self.keep(self.trials_at(&hits));
            drawn += next;
            let found = self.trials.len() as f64;
            let needed = 1.1 * (wanted - found) * drawn / found.max(1.0);
            let is_exhausted = self.trials.len() == known && hits.len() > 16;
            if is_exhausted || (drawn > most / 32.0 && drawn + needed > most) {
                return;
            }
            next = needed
                .min(3.0 * drawn)
                .min(ROUND_VIOLATIONS * each as f64)
                .max(64.0);
        }
    }

    /// The violating ones among about `samples` of the whole region.
    fn draw(&self, samples: f64, random: &mut Pcg64Mcg, budget: &Budget) -> Option<Vec<Candidate>> {
        let mut points = Vec::new();
        for (index, piece) in self.run.query.pieces.iter().enumerate() {
            let count = (samples * nearest(&piece.weight) + random.random::<f64>()) as u64;
            if count == 0 {
                continue;
            }
            let program = self
                .run
                .running()
                .and_then(|()| self.run.compiled.program(index))?;
            let (cube, seed) = (Arc::new(Strata::cube(program.axes())), random.random());
            let mut dispatcher = self.run.compiled.dispatcher(program, 0);
            let hits =
                dispatcher.sample(&cube, seed, 0..count, count as usize, &|| budget.is_spent())?;
            let point = |&sample: &u64| sampled(index, &cube, seed, sample);
            points.extend(hits.indices.iter().map(point));
        }
        Some(points)
    }

    /// Violations from every source at hand, so that the walks reach each separate part of the set.
    fn starts(&self, report: &Report) -> Vec<Candidate> {
        let (run, query) = (self.run, self.run.query);
        let known = report.counterexamples.iter();
        let mut starts: Vec<_> = known.filter_map(|it| self.place(it)).collect();
        let sampled = self.trials.iter().take(4 * CELLS);
        starts.extend(sampled.filter_map(|trial| {
            let (piece, position) = (
                trial.piece,
                self.testers[trial.piece].grid.position(&trial.input)?,
            );
            Some(Candidate { piece, position })
        }));
        if self.trials.len() >= CELLS || query.scene.is_some() {
            return starts;
        }
        let half = run.budget.slice(run.budget.remaining() / 2);
        if report.method == Method::Exact && report.seconds < half.remaining().as_secs_f64() {
            exact::count(run, &half, &|| {});
            starts.extend(run.candidates.points());
        }
        for piece in (0..query.pieces.len()).take_while(|_| !half.is_spent()) {
            if let Some(program) = run.compiled.program(piece) {
                starts.extend(ascents(run, piece, &program).into_iter().take(CELLS));
            }
        }
        starts.retain(|it| !self.trials_at(std::slice::from_ref(it)).is_empty());
        starts
    }

    fn walk(&mut self, starts: &[Candidate]) {
        let (run, mut idle) = (self.run, 0);
        let mut walk = Walk::new(self.testers, starts, run.options.seed);
        let first = run.budget.slice(run.budget.remaining() / 2);
        (0..FIRST_ROUNDS).for_each(|_| drop(walk.round(&first)));
        while self.trials.len() < self.wanted && idle < IDLE_ROUNDS && !run.budget.is_spent() {
            let known = self.trials.len();
            self.keep(walk.round(run.budget));
            idle = if self.trials.len() > known {
                0
            } else {
                idle + 1
            };
        }
    }

    /// A counterexample's place in the first piece that it violates.
    fn place(&self, known: &Counterexample) -> Option<Candidate> {
        let input = known.variables();
        self.testers.iter().enumerate().find_map(|(piece, tester)| {
            let position = tester.grid.position(&input)?;
            tester.trials(vec![input.clone()]).pop()?;
            Some(Candidate { piece, position })
        })
    }
}
