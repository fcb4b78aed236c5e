//! A node of the search, and how it is divided: along the formula's alternatives, and then neurons.

use safecount_core::network::Activation;
use safecount_core::number::Interval;
use safecount_core::query::Formula;

use super::dual::Dual;
use super::linear;
use super::net::{LANES, Neuron};
use super::pgd::Pgd;
use super::root::{Root, halve, is_open};

/// The steps of tuning for a new set of comparisons, and for a split, which starts from its parent.
const FIRST_STEPS: usize = 60;
const STEPS: usize = 6;

/// This many splits are tried, two lanes each, and the best is kept.
const TRIALS: usize = LANES / 2;

/// One expansion bounds at most this many alternatives, so that a stop is heard between two.
const ALTERNATIVES: usize = 2 * LANES;

/// A split has stalled if it leaves this share of the bound. Tuning may then have missed multipliers
/// that a linear program finds. So many splits earn one of those, and one that succeeds earns
/// so many more.
const STALLED: f64 = 0.9;
const SPLITS_FOR_PROGRAM: i64 = 64;
const PROGRAMS_FOR_SUCCESS: i64 = 8;

/// Those points of the cube where some neurons are in narrower ranges, and part of the formula holds.
#[derive(Clone)]
pub(super) struct Subproblem<'a> {
    /// All of these comparisons hold, and one of each list of alternatives.
    pub comparisons: Vec<usize>,
    alternatives: Vec<&'a [Formula<usize>]>,
    /// Each index into the root's open neurons appears once.
    pub splits: Vec<(usize, Interval)>,
    pub depth: u32,
    /// The comparisons' weighted mean is at most this. It is infinite until the subproblem is bounded.
    pub bound: f64,
    has_stalled: bool,
    /// Tells the root with which it was bounded.
    root_splits: usize,
    /// Where tuning starts: for each of the root's open neurons, and then for each comparison.
    settings: Vec<f32>,
    /// The open neurons that are the most worth splitting.
    trials: Vec<usize>,
}

pub(super) struct Expansion<'a> {
    /// Those that are not safe come with their subproblem.
    pub children: Vec<Option<Subproblem<'a>>>,
    pub bounded: u64,
    /// Points of the cube that seem to violate.
    pub points: Vec<Vec<f64>>,
    /// The subproblem is not shown to be safe, and cannot be divided.
    pub is_stuck: bool,
}

impl<'a> Subproblem<'a> {
    pub(super) fn whole(formula: &'a Formula<usize>) -> Self {
        Self {
            comparisons: Vec::new(),
            alternatives: vec![std::slice::from_ref(formula)],
            splits: Vec::new(),
            depth: 0,
            bound: f64::INFINITY,
            has_stalled: false,
            root_splits: 0,
            settings: Vec::new(),
            trials: Vec::new(),
        }
    }

    pub(super) fn bytes(&self) -> usize {
        let words = self.comparisons.len() + 2 * self.alternatives.len() + 3 * self.splits.len();
        size_of::<Self>() + 8 * (words + 16) + 4 * self.settings.len()
    }

    fn require(&mut self, formula: &'a Formula<usize>) {
        match formula {
            Formula::Atom(index) if self.comparisons.contains(index) => {}
            Formula::Atom(index) => self.comparisons.push(*index),
            Formula::All(parts) => parts.iter().for_each(|part| self.require(part)),
            Formula::Any(parts) => self.alternatives.push(parts),
        }
    }

    fn range(&self, root: &Root, neuron: usize) -> Interval {
        let split = self.splits.iter().find(|split| split.0 == neuron);
        split.map_or(root.facts[root.open[neuron].column].range, |split| split.1)
    }

    fn narrowed(&self, neuron: usize, range: Interval) -> Self {
        let others = self.splits.iter().filter(|split| split.0 != neuron);
        Self {
            splits: others.copied().chain([(neuron, range)]).collect(),
            depth: self.depth + 1,
            ..self.clone()
        }
    }
}

/// The scratch space of one thread.
pub(super) struct Expander<'a> {
    root: &'a Root,
    formula: &'a Formula<usize>,
    dual: Dual<'a>,
    pgd: Pgd<'a>,
    /// What may be spent on linear programs, in splits.
    credit: i64,
}

impl<'a> Expander<'a> {
    pub(super) fn new(root: &'a Root, formula: &'a Formula<usize>) -> Self {
        Self {
            root,
            formula,
            dual: Dual::new(&root.net),
            pgd: Pgd::new(&root.net),
            credit: 0,
        }
    }

    /// Divides a subproblem and bounds its parts. Their candidates ascend for this many steps.
    pub(super) fn expand<'d>(
        &mut self,
        mut subproblem: Subproblem<'d>,
        steps: usize,
        abort: &dyn Fn() -> bool,
    ) -> Expansion<'d> {
        let mut expansion = Expansion {
            children: Vec::new(),
            bounded: 0,
            points: Vec::new(),
            is_stuck: false,
        };
        if let Some(parts) = subproblem.alternatives.pop() {
            let (now, later) = parts.split_at(parts.len().min(ALTERNATIVES));
            for parts in now.chunks(LANES) {
                expansion.children.extend(self.choose(&subproblem, parts));
                expansion.points.extend(self.candidates(steps));
            }
            if !later.is_empty() {
                subproblem.alternatives.push(later);
                expansion.children.push(Some(subproblem));
            }
        } else if subproblem.root_splits != self.root.splits && !subproblem.comparisons.is_empty() {
            expansion.children.push(self.renew(subproblem));
        } else {
            if subproblem.trials.is_empty() || (subproblem.has_stalled && self.credit >= 0) {
                self.load(&subproblem);
                let Err(point) = linear::decide(
                    &mut self.dual,
                    self.root,
                    (&subproblem.comparisons, &subproblem.splits),
                    abort,
                ) else {
                    self.credit += PROGRAMS_FOR_SUCCESS * SPLITS_FOR_PROGRAM;
                    return expansion;
                };
                if abort() {
                    expansion.children.push(Some(subproblem));
                    return expansion;
                }
                self.credit -= SPLITS_FOR_PROGRAM;
                expansion.points.extend(point);
            }
            expansion.is_stuck = subproblem.trials.is_empty();
            if !expansion.is_stuck {
                self.credit += 1;
                expansion.children = self.split(&subproblem);
                expansion.points.extend(self.candidates(steps));
            }
        }
        expansion.bounded = expansion.children.len() as u64;
        expansion
    }

    fn choose<'d>(
        &mut self,
        subproblem: &Subproblem<'d>,
        parts: &'d [Formula<usize>],
    ) -> Vec<Option<Subproblem<'d>>> {
        let mut children = vec![subproblem.clone(); parts.len()];
        self.dual.reset(&self.root.facts);
        for (child, part) in children.iter_mut().zip(parts) {
            child.require(part);
        }
        for (lane, child) in children.iter().cycle().take(LANES).enumerate() {
            for index in &child.comparisons {
                let share = 1.0 / child.comparisons.len() as f64;
                self.dual
                    .aim(lane, self.root.net.first_comparison + index, share, true);
            }
        }
        let is_empty = children.iter().all(|child| child.comparisons.is_empty());
        let bounds = self
            .dual
            .optimise(if is_empty { 0 } else { FIRST_STEPS }, 0.0);
        let keep = |(lane, child): (usize, Subproblem<'d>)| match child.comparisons.is_empty() {
            true => Some(child),
            false => self.keep(child, lane, bounds[lane]),
        };
        children.into_iter().enumerate().map(keep).collect()
    }

    /// Bounds it again, with the closer ranges of a refined root.
    fn renew<'d>(&mut self, mut subproblem: Subproblem<'d>) -> Option<Subproblem<'d>> {
        for (neuron, range) in &mut subproblem.splits {
            let whole = self.root.facts[self.root.open[*neuron].column].range;
            (range.low <= whole.high && whole.low <= range.high).then_some(())?;
            *range = range.intersect(whole);
        }
        self.load(&subproblem);
        let bounds = self.dual.optimise(3 * STEPS, 0.0);
        self.keep(subproblem, 0, bounds[0])
    }

    /// Roughly the weights gone through since this was last asked.
    pub(super) fn take_work(&mut self) -> usize {
        std::mem::take(&mut self.dual.work)
    }

    /// Puts a subproblem in every lane, with its settings.
    fn load(&mut self, subproblem: &Subproblem) {
        let root = self.root;
        self.dual.reset(&root.facts);
        for &(neuron, range) in &subproblem.splits {
            self.narrow(0..LANES, neuron, range);
        }
        let columns = subproblem
            .comparisons
            .iter()
            .map(|index| root.net.first_comparison + index);
        for column in columns.clone() {
            (0..LANES).for_each(|lane| self.dual.aim(lane, column, 0.0, true));
        }
        let columns = root.open.iter().map(|neuron| neuron.column).chain(columns);
        for (column, &setting) in columns.zip(&subproblem.settings) {
            self.dual.set(0..LANES, column, setting.into());
        }
    }

    fn narrow(&mut self, lanes: std::ops::Range<usize>, neuron: usize, range: Interval) {
        let neuron = &self.root.open[neuron];
        let whole = self.root.facts[neuron.column].range;
        self.dual.narrow(lanes, neuron, range, whole);
    }

    /// Tries splits, and keeps the one that leaves the lowest bounds.
    fn split<'d>(&mut self, subproblem: &Subproblem<'d>) -> Vec<Option<Subproblem<'d>>> {
        self.load(subproblem);
        let mut halves = Vec::with_capacity(LANES);
        for &neuron in subproblem.trials.iter().cycle().take(TRIALS) {
            let activation = self.root.open[neuron].activation;
            for range in halve(activation, subproblem.range(self.root, neuron)) {
                self.narrow(halves.len()..halves.len() + 1, neuron, range);
                halves.push((neuron, range));
            }
        }
        let bounds = self.dual.optimise(STEPS, 0.0);
        let cost = |trial: &usize| bounds[2 * trial].max(0.0) + bounds[2 * trial + 1].max(0.0);
        let best = (0..TRIALS)
            .min_by(|a, b| cost(a).total_cmp(&cost(b)))
            .unwrap_or(0);
        let child = |lane: usize| {
            let (neuron, range) = halves[lane];
            self.keep(subproblem.narrowed(neuron, range), lane, bounds[lane])
        };
        vec![child(2 * best), child(2 * best + 1)]
    }

    /// A subproblem with what one lane has found for it, unless it is safe.
    fn keep<'d>(
        &self,
        mut subproblem: Subproblem<'d>,
        lane: usize,
        bound: f64,
    ) -> Option<Subproblem<'d>> {
        if bound < 0.0 {
            return None;
        }
        let (root, dual) = (self.root, &self.dual);
        let comparisons = subproblem
            .comparisons
            .iter()
            .map(|index| root.net.first_comparison + index);
        let columns = root
            .open
            .iter()
            .map(|neuron| neuron.column)
            .chain(comparisons);
        subproblem.settings = columns
            .map(|column| dual.setting(lane, column) as f32)
            .collect();
        subproblem.has_stalled = bound > STALLED * subproblem.bound;
        subproblem.bound = bound.min(subproblem.bound).min(f64::MAX);

        subproblem.root_splits = root.splits;
        let whole = |it: &Neuron| is_open(it, root.facts[it.column].range);
        let mut is_left: Vec<bool> = root.open.iter().map(whole).collect();
        for &(neuron, range) in &subproblem.splits {
            is_left[neuron] = is_open(&root.open[neuron], range);
        }
        let harm = |neuron: usize| (dual.harm(lane, &root.open[neuron]), neuron);
        let mut harms: Vec<_> = (0..root.open.len())
            .filter(|&it| is_left[it])
            .map(harm)
            .collect();
        // A smooth neuron can be split without end, so one that does little harm must wait.
        let worst = harms.iter().map(|harm| harm.0).fold(0.0, f64::max);
        harms.retain(|&(harm, neuron)| match root.open[neuron].activation {
            Some(Activation::Curved(curve)) if harm < worst / 4.0 => curve.is_piecewise_linear(),
            _ => true,
        });
        let order = |a: &(f64, usize), b: &(f64, usize)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
        if harms.len() > TRIALS {
            harms.select_nth_unstable_by(TRIALS, order);
        }
        subproblem.trials = harms.iter().take(TRIALS).map(|harm| harm.1).collect();
        Some(subproblem)
    }

    /// Tries the corners at which the lanes' bounds are reached.
    fn candidates(&mut self, steps: usize) -> Vec<Vec<f64>> {
        for lane in 0..LANES {
            let factors = (0..self.root.net.dimension).map(|axis| self.dual.factor(lane, axis));
            self.pgd
                .place(lane, factors.map(|factor| 1f64.copysign(factor)));
        }
        let tops = self
            .pgd
            .ascend(&[self.formula; LANES], steps, 0.0, &|| false);
        tops.into_iter().map(|top| top.1).collect()
    }
}
