//! The cuts of one piece, and random walks down them.
//!
//! A node's cut is a function of the seed and the path to it, and the coins have a generator of
//! their own. So no cut depends on the coin that follows it, and nodes and leaves can be kept.

use std::collections::HashMap;
use std::sync::Arc;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use safecount_core::number::{Interval, Rational, rational};

use super::leaf::Leaf;
use super::plan::Plan;
use crate::backend::{Dispatcher, Strata};
use crate::count::run::Run;

/// Cuts fall on multiples of this, 2^-40, so that boxes are exact in float64.
const GRID: f64 = 1.0 / (1u64 << 40) as f64;

/// The most nodes, and the most leaves, that a tree keeps.
const KEPT: usize = 1 << 14;

/// A leaf is bisected until at most this part of its target is undecided.
const SLACK: f64 = 0.002;

/// Violating and safe shares of a leaf that are scarce. A small rate matters more than one near 1.
const SCARCE: (f64, f64) = (0.001, 0.1);

/// What a series of trials measures.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Target {
    Violating,
    Safe,
}

impl Target {
    pub(super) const BOTH: [Self; 2] = [Self::Violating, Self::Safe];

    /// Whether bounds on a violating share leave at most `slack` of the target undecided.
    /// A scarce target counts as larger, or its leaves would take all the work.
    pub(super) fn is_settled(self, share: Interval, slack: f64) -> bool {
        let most = match self {
            Self::Violating => share.high.max(SCARCE.0),
            Self::Safe => (1.0 - share.low).max(SCARCE.1),
        };
        share.high - share.low <= slack * most
    }
}

/// The coins so far, after a leading 1. `None` once they do not fit.
type Path = Option<u64>;

pub(super) struct Tree<'a> {
    run: &'a Run<'a>,
    piece: usize,
    target: Target,
    pub plan: Plan,
    seed: u64,
    coins: Pcg64Mcg,
    cuts: HashMap<u64, f64>,
    leaves: HashMap<u64, Interval>,
    /// The shares of the piece that the kept leaves certify as violating and as safe.
    certified: [Rational; 2],
}

impl<'a> Tree<'a> {
    pub(super) fn new(run: &'a Run, piece: usize, target: Target, plan: Plan, seed: u64) -> Self {
        let derive = |purpose: u64| Strata::derive(Strata::derive(seed, target as u64), purpose);
        Self {
            run,
            piece,
            target,
            plan,
            seed: derive(0),
            coins: Pcg64Mcg::seed_from_u64(derive(1)),
            cuts: HashMap::new(),
            leaves: HashMap::new(),
            certified: [Rational::ZERO; 2],
        }
    }

    /// The certified target in a random leaf, as a share of the piece, over the leaf's chance.
    pub(super) fn trial(&mut self, dispatcher: &mut Dispatcher) -> Option<Rational> {
        let (leaf, path, depth) = self.walk(dispatcher)?;
        let kept = path.and_then(|path| self.leaves.get(&path).copied());
        let share = kept.or_else(|| self.count(&leaf))?;
        let volume = leaf.volume();
        let certified = [
            &volume * rational::from_float(share.low),
            &volume * (Rational::ONE - rational::from_float(share.high)),
        ];
        if let Some(path) = path.filter(|_| kept.is_none() && self.leaves.len() < KEPT) {
            self.leaves.insert(path, share);
            self.certify(&certified);
        }
        Some(&certified[self.target as usize] * rational::from_float(2f64.powi(depth as i32)))
    }

    fn count(&self, leaf: &Leaf) -> Option<Interval> {
        let piece = &self.run.query.pieces[self.piece];
        if self.plan.is_exact {
            leaf.count_exactly(self.run, piece)
        } else {
            // A leaf that may be safe is worth its whole budget, for the proof.
            let is_close =
                |share: Interval| share.low > 0.0 && self.target.is_settled(share, SLACK);
            leaf.bisect(self.run, piece, self.plan.boxes, is_close)
        }
    }

    /// Different leaves do not overlap, so what they certify adds up.
    fn certify(&mut self, [violating, safe]: &[Rational; 2]) {
        self.certified[0] += violating;
        self.certified[1] += safe;
        let rest = Rational::ONE - &self.certified[1];
        let share = Interval::new(rational::floor(&self.certified[0]), rational::ceil(&rest));
        let is_safe = rest.is_zero() && !self.plan.is_exact;
        self.run.certify(self.piece, share, is_safe);
    }

    /// A random leaf, the path to it, and the number of coins that chose it.
    pub(super) fn walk(&mut self, dispatcher: &mut Dispatcher) -> Option<(Leaf, Path, u32)> {
        self.run.running()?;
        let dimension = dispatcher.program().dimension;
        let mut leaf = Leaf(vec![[-1.0, 1.0]; dimension]);
        let (mut path, mut seed, mut depth): (Path, _, _) = (Some(1), self.seed, 0);
        for axis in (0..dimension).cycle().take(self.plan.cuts as usize) {
            let [low, high] = leaf.0[axis];
            if high - low < 2.0 * GRID {
                break;
            }
            let cut = match path.and_then(|path| self.cuts.get(&path)) {
                Some(&cut) => cut,
                None => {
                    let samples = Strata::derive(seed, 2);
                    let cut = low
                        + (high - low) * self.median(dispatcher, &leaf, axis, depth, samples)?;
                    ((cut / GRID).round() * GRID).clamp(low + GRID, high - GRID)
                }
            };
            if let Some(path) = path.filter(|_| self.cuts.len() < KEPT) {
                self.cuts.insert(path, cut);
            }
            let coin = u64::from(self.coins.random::<bool>());
            leaf.0[axis] = if coin == 0 { [low, cut] } else { [cut, high] };
            path = path
                .and_then(|path| path.checked_mul(2))
                .map(|it| it + coin);
            (seed, depth) = (Strata::derive(seed, coin), depth + 1);
        }
        Some((leaf, path, depth))
    }

    /// How far along an axis of a box half of its target lies, by sampling.
    fn median(
        &self,
        dispatcher: &mut Dispatcher,
        leaf: &Leaf,
        axis: usize,
        depth: u32,
        seed: u64,
    ) -> Option<f64> {
        let (strata, mut point) = (Arc::new(leaf.strata()), vec![0.0; leaf.0.len()]);
        let (mut all, mut hits) = (Vec::new(), Vec::new());
        while let Some(more) = self.plan.more_samples(depth, all.len(), hits.len()) {
            let indices = all.len() as u64..(all.len() + more) as u64;
            let abort = || self.run.budget.is_spent();
            let found = dispatcher.sample(&strata, seed, indices.clone(), more, &abort)?;
            let mut violating = found.indices.into_iter().peekable();
            for index in indices {
                strata.point(seed, index, &mut point);
                all.push(point[axis]);
                if violating.next_if_eq(&index).is_some() == (self.target == Target::Violating) {
                    hits.push(point[axis]);
                }
            }
        }
        if hits.is_empty() {
            return Some(0.5);
        }
        // The median's rank among all samples varies less than its place, and not at all in a box
        // that is nothing but target.
        let middles = [(hits.len() - 1) / 2, hits.len() / 2];
        let rank = |at: usize| {
            let median = *hits.select_nth_unstable_by(at, f64::total_cmp).1;
            all.iter().filter(|&&x| x < median).count() as f64 + 0.5
        };
        Some(middles.map(rank).iter().sum::<f64>() / (2 * all.len()) as f64)
    }
}
