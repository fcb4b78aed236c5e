//! Bounds one cell of a drive's starts, by following every sequence of moves and silhouettes' sides.
//!
//! Each branch keeps the least share of the half-spaces that led to it. The starts that crash take at
//! most the sum over the branches that may crash, and likewise those that do not.

use fearless_simd::Simd;
use safecount_core::number::{Plane, TINY, inflate};
use safecount_core::scene::{Driver, Noise, State};

use super::assess::{Assessor, Subject, toward};
use super::credit::credit;
use super::forward::Propagator;
use super::judge::Judge;
use super::net::Net;
use super::scan::{Scanner, rounded_up};
use super::scores::Scores;
use crate::backend::cpu::combine::Chance;

/// The numbers in a state.
pub(super) const STATE: usize = 5;

/// A large cell that branches much is better halved, and a small one must be followed to its end. So a
/// cell may take one run of the net for each step, two after this many halvings, and at most that many.
const RUNS_DEPTH: f64 = 16.0;
const MOST_RUNS: f64 = 64.0;

/// For halving: the weight of the axes' effects on each scan, beside that of a plane that crosses the cell.
const EFFECT: f64 = 0.3;

/// Multiplications that take as long as moving the robot.
const MOVE_WORK: usize = 20_000;

pub(super) struct Moving<'a, S: Simd, const N: usize> {
    simd: S,
    subject: &'a Subject,
    driver: &'a Driver,
    scanner: Scanner<'a, N>,
    propagator: Propagator<S, N>,
    judge: Judge<N>,
    scores: Scores<'a>,
    noise: Noise<'static>,
    /// How many more runs of the net the cell may take.
    runs: usize,
    /// The largest share that may crash in one step, and by how much it does.
    worst: Option<(f64, Plane<N>)>,
}

/// The starts that have come the same way.
struct Branch<const N: usize> {
    /// `None` at the start.
    state: Option<State<N>>,
    /// Where the planes have room for it, their slopes past the cell's axes stand for the errors of
    /// the state's numbers. Those errors together are a sum of these, each times a number from -1 to 1.
    generators: Vec<[f64; STATE]>,
    steps: usize,
    /// At least their share of the cell, and above 0.
    share: f64,
}

impl<'a, S: Simd, const N: usize> Moving<'a, S, N> {
    pub(super) fn new(simd: S, subject: &'a Subject, driver: &'a Driver) -> Self {
        Self {
            simd,
            subject,
            driver,
            scanner: Scanner::new(&subject.caster),
            propagator: Propagator::new(simd, &subject.net),
            judge: Judge::default(),
            scores: Scores::new(&subject.caster),
            noise: Noise::Any,
            runs: 0,
            worst: None,
        }
    }

    fn drive(&mut self, cell: &[[f64; 2]], noise: Noise<'static>) -> Chance {
        let depth = -cell.iter().map(|side| side[1].log2()).sum::<f64>();
        let runs = (1.0 + (depth / RUNS_DEPTH).powi(2)).min(MOST_RUNS);
        (self.noise, self.runs) = (noise, (runs * self.driver.drive.steps as f64) as usize + 8);
        let start = Branch {
            state: None,
            generators: Vec::new(),
            steps: 0,
            share: 1.0,
        };
        let [crashing, surviving] = self.follow(cell, &start);
        [1.0 - rounded_up(surviving), rounded_up(crashing)]
    }

    /// At least the shares of the cell that come this way and then crash, and that never do.
    fn follow(&mut self, cell: &[[f64; 2]], branch: &Branch<N>) -> [f64; 2] {
        let Some(mut branches) = self.step(cell, branch) else {
            return [branch.share; 2];
        };
        branches.sort_by(|a, b| b.share.total_cmp(&a.share));
        let mut sums = [0.0; 2];
        for mut next in branches {
            let (crashing, is_out_of_reach) = self.check(cell, &mut next);
            let later = match next.share == 0.0 || is_out_of_reach {
                true => [0.0, next.share],
                false => self.follow(cell, &next),
            };
            sums = [sums[0] + crashing + later[0], sums[1] + later[1]];
            if sums[0].min(sums[1]) >= branch.share {
                break;
            }
        }
        sums.map(|sum| sum.min(branch.share))
    }

    /// The ways in which a branch may go on. `None` after too many runs, or an overflow.
    fn step(&mut self, cell: &[[f64; 2]], branch: &Branch<N>) -> Option<Vec<Branch<N>>> {
        let (simd, view, subject) = (self.simd, (cell, branch.state.as_ref()), self.subject);
        let (program, net) = (&*subject.program, &subject.net);
        (self.scanner).start(simd, view, self.noise, &mut self.propagator.values);
        self.runs = self.runs.checked_sub(self.scanner.cases())?;
        let (effects, rest) = self.propagator.effects(simd, &subject.influences);
        self.scores
            .add(cell, (&effects, rest), branch.share * EFFECT);
        let mut branches = Vec::new();
        for case in 0..self.scanner.cases() {
            if case > 0 {
                (self.scanner).cast(simd, view, (case, self.noise), &mut self.propagator.values);
            }
            let most = branch.share.min(self.scanner.share(case));
            let shares =
                (self.judge).moves(simd, (program, net), &mut self.propagator, cell.len())?;
            let outputs = net.outputs - program.outputs..net.outputs;
            let outputs: Vec<_> = outputs.map(|it| self.propagator.output(net, it)).collect();
            for (chosen, &share) in shares.iter().enumerate().filter(|it| *it.1 > 0.0) {
                let command = self.driver.command(simd, chosen, &outputs);
                let state = self.driver.advance(simd, view.1, &command);
                state
                    .iter()
                    .all(|it| it.slack().is_finite())
                    .then_some(())?;
                branches.push(branch.then(state, cell.len(), share.min(most)));
            }
            for plane in self.judge.open_planes() {
                self.scores.add_plane(cell, plane, most);
            }
        }
        for edge in self.scanner.edges() {
            self.scores.add_plane(cell, edge, branch.share);
        }
        self.scanner.work += MOVE_WORK * branches.len();
        Some(branches)
    }

    /// Takes the starts that crash in its latest step out of a branch. Returns at least their share,
    /// and whether the others can no longer crash.
    fn check(&mut self, cell: &[[f64; 2]], branch: &mut Branch<N>) -> (f64, bool) {
        let (driver, before) = (self.driver, branch.share);
        let left = driver.drive.steps - branch.steps;
        let (mut crashing, mut is_out_of_reach) = (0.0, true);
        let state = branch.state.iter();
        for clearance in state.flat_map(|it| self.subject.caster.clearances(self.simd, cell, it)) {
            let depth = Plane {
                centre: driver.clearance_m - clearance.centre,
                slopes: clearance.slopes.map(|slope| -slope),
                remainder: clearance.slack() + f64::EPSILON * driver.clearance_m,
            };
            let (depth, (least, most)) = (depth.along(cell.len()), depth.range());
            is_out_of_reach &= left == 0 || most < -driver.longest_step_m * left as f64;
            if most < 0.0 {
                continue;
            }
            let [low, high] = credit(&depth);
            let own = high.max(TINY).min(before);
            crashing += own;
            branch.share = branch.share.min(if least > 0.0 {
                0.0
            } else {
                (1.0 - low).max(TINY)
            });
            if low < 1.0 {
                self.scores.add_plane(cell, &depth, before);
            }
            if self.worst.is_none_or(|worst| own > worst.0) {
                self.worst = Some((own, depth));
            }
        }
        (f64::min(crashing, before), is_out_of_reach)
    }
}

impl<const N: usize> Branch<N> {
    /// The branch in the next state, whose remainders become symbols if there is room after `axes`.
    ///
    /// As one number each, errors would grow in every step. As symbols they pass through the network
    /// like the axes, so that a policy that steers back also steers them back.
    fn then(&self, mut state: State<N>, axes: usize, share: f64) -> Self {
        let mut generators = Vec::new();
        if axes + STATE <= N {
            if let Some(earlier) = &self.state {
                let radii: [f64; STATE] = std::array::from_fn(|at| earlier[at].slopes[axes + at]);
                let moved = |old: &[f64; STATE]| {
                    let part = |plane: &Plane<N>, at: usize| {
                        plane.slopes[axes + at] * (old[at] / radii[at])
                    };
                    state
                        .each_ref()
                        .map(|plane| (0..STATE).map(|at| part(plane, at)).sum())
                };
                generators.extend(self.generators.iter().map(moved));
            }
            for (at, plane) in state.iter().enumerate() {
                generators.push(std::array::from_fn(|own| {
                    f64::from(own == at) * (plane.slack() + TINY)
                }));
            }
            let growth = 1.0 + f64::EPSILON * generators.len() as f64;
            for (at, plane) in state.iter_mut().enumerate() {
                plane.slopes[axes..].fill(0.0);
                plane.slopes[axes + at] =
                    inflate(generators.iter().map(|it| it[at].abs()).sum()) * growth;
                plane.remainder = 0.0;
            }
        }
        Self {
            state: Some(state),
            generators,
            steps: self.steps + 1,
            share,
        }
    }
}

impl<S: Simd, const N: usize> Assessor for Moving<'_, S, N> {
    fn assess(&mut self, _: &Net, cell: &[[f64; 2]]) -> Chance {
        self.scores.start(cell);
        (self.worst, self.propagator.may_narrow) = (None, true);
        if self.subject.caster.is_shielded() {
            return [0.0, 1.0];
        }
        match self.drive(cell, Noise::Any) {
            // No noise at all is one of those that a start may meet.
            [low, high] if low < high && self.subject.caster.is_noisy() => {
                [low.max(self.drive(cell, Noise::Chosen(&[]))[0]), high]
            }
            chance => chance,
        }
    }

    fn scores(&self) -> &[f64] {
        &self.scores.axes
    }

    /// Each step has other neurons open.
    fn reduce(&mut self, _: &Net, _: &[[f64; 2]]) -> Option<Net> {
        None
    }

    fn lead(&self, cell: &[[f64; 2]]) -> Vec<f64> {
        toward(cell, self.worst.as_ref().map(|worst| &worst.1))
    }

    fn work(&self) -> usize {
        self.scanner.work + self.propagator.backward.work
    }
}
