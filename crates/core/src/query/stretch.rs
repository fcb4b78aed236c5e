//! Where float32 may violate over a whole stretch of inputs, although real arithmetic does not.
//!
//! That happens where outputs level off at a limit or at each other's value, and where a softmax
//! underflows. Both are conditions in real arithmetic, so they can be counted like any other.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use dashu_base::Abs;

use super::{Comparison, Condition, Formula, Query};
use crate::network::{Head, Plateau};
use crate::number::Rational;
use crate::number::rational::{from_float, nearest};

/// Each output of a comparison doubles the plateaus on which it may level off.
const MOST_OUTPUTS: usize = 8;

/// Within this many times its error of a plateau, a curve is so flat that rounding moves a limit far.
const FLAT: f64 = 64.0;

/// A softmax's output is a normal float32 while its input is at most this far below the largest,
/// less the logarithm of their number.
const UNDERFLOW_GAP: f64 = 86.0;

impl Query {
    /// The problem that also forbids those stretches, if there may be any.
    pub fn with_stretches(&self) -> Option<Self> {
        let network = &self.network;
        let plateaus = network.plateaus();
        let widen = |forbidden: &Condition| match network.head() {
            Head::None => forbidden.substitute(&|atom| atom.or_levelled_off(&plateaus)),
            // A log-softmax may be computed as the logarithm of a softmax.
            Head::Softmax | Head::LogSoftmax => forbidden.or_underflowed(network.branches()),
        };
        let (mut query, mut is_wider) = (self.clone(), false);
        for alike in (query.pieces).chunk_by_mut(|a, b| a.forbidden == b.forbidden) {
            let wider = widen(&alike[0].forbidden);
            is_wider |= wider != alike[0].forbidden.flattened();
            (alike.iter_mut()).for_each(|piece| piece.forbidden.clone_from(&wider));
        }
        is_wider.then_some(query)
    }
}

impl Comparison {
    /// How much sooner it holds if its limit is rounded to float32, as a robot's own check would.
    pub fn limit_rounding(&self) -> Rational {
        let rounded = self.constant.to_f32().value();
        match self.outputs.is_empty() || !rounded.is_finite() {
            true => Rational::ZERO,
            false => (from_float(rounded.into()) - &self.constant).max(Rational::ZERO),
        }
    }

    fn or_levelled_off(&self, plateaus: &[[Plateau; 2]]) -> Condition {
        let count = self.outputs.len();
        let is_plain = self.inputs.is_empty() && (1..=MOST_OUTPUTS).contains(&count);
        let choices = if is_plain { 1 << count } else { 0 };
        let stretches = (0..choices).filter_map(|ends| self.stretch(plateaus, ends));
        Formula::any(stretches.chain([Formula::Atom(self.clone())]))
    }

    /// Where each output is near the plateau that its bit of `ends` names, if that matters.
    fn stretch(&self, plateaus: &[[Plateau; 2]], ends: usize) -> Option<Condition> {
        let terms = self
            .outputs
            .iter()
            .enumerate()
            .map(|(bit, (output, factor))| (*output, factor, plateaus[*output][ends >> bit & 1]));
        let (mut value, mut error) = (self.constant.clone(), self.limit_rounding());
        for (_, factor, plateau) in terms.clone() {
            (plateau.value + plateau.error).is_finite().then_some(())?;
            value += factor * from_float(plateau.value);
            error += factor.clone().abs() * from_float(plateau.error);
        }
        let is_real = self.holds_at(&value) && terms.clone().all(|term| term.2.is_reached);
        let is_near = self.holds_at(&(&value + &error)) && value <= &error * from_float(FLAT);
        let room = value.abs() + error;
        let near = |(output, factor, plateau): (usize, &Rational, Plateau)| {
            [Rational::ONE, Rational::NEG_ONE].map(|sign| {
                Formula::Atom(Comparison {
                    inputs: Vec::new(),
                    constant: &room / factor.clone().abs() - &sign * from_float(plateau.value),
                    outputs: vec![(output, sign)],
                    strict: false,
                })
            })
        };
        (is_near && !is_real).then(|| Formula::all(terms.flat_map(near)))
    }

    /// The greater and the lesser output, if it only compares two.
    fn order(&self) -> Option<(usize, usize)> {
        match &self.outputs[..] {
            [(a, factor), (b, _)] if nearest(factor) > 0.0 => Some((*a, *b)),
            [(a, _), (b, _)] => Some((*b, *a)),
            _ => None,
        }
    }
}

impl Condition {
    pub fn flattened(&self) -> Self {
        self.substitute(&|atom| Formula::Atom(atom.clone()))
    }

    /// For a network that ends in a softmax: an output may also reach another that has underflowed.
    pub fn or_underflowed(&self, branches: &[Range<usize>]) -> Self {
        let flat = self.flattened();
        let alternatives = match &flat {
            Formula::Any(parts) => &parts[..],
            _ => std::slice::from_ref(&flat),
        };
        // An alternative that only asks one output to be at least others holds if that is the best.
        let sufficient = alternatives.iter().filter_map(|part| {
            let atoms = part.conjuncts().iter().map(|it| match it {
                Formula::Atom(atom) if !atom.strict => Some(atom.order()?.0),
                _ => None,
            });
            let leaders: BTreeSet<usize> = atoms.collect::<Option<_>>()?;
            leaders.first().copied().filter(|_| leaders.len() == 1)
        });
        let sufficient: BTreeSet<usize> = sufficient.collect();
        let widen = |part: &Self| part.with_underflow(branches, &sufficient);
        Formula::any(alternatives.iter().map(widen))
    }

    fn conjuncts(&self) -> &[Self] {
        match self {
            Formula::All(parts) => parts,
            _ => std::slice::from_ref(self),
        }
    }

    /// The best output never underflows. So underflow adds nothing to an output that must reach
    /// all the others, but for those whose being the best is `sufficient` to violate.
    fn with_underflow(&self, branches: &[Range<usize>], sufficient: &BTreeSet<usize>) -> Self {
        let mut reached: BTreeMap<usize, BTreeSet<usize>> = BTreeMap::new();
        for part in self.conjuncts() {
            if let Formula::Atom(atom) = part
                && let Some((greater, lesser)) = atom.order()
            {
                reached.entry(greater).or_default().insert(lesser);
            }
        }
        let widen = |part: &Self| {
            let Formula::Atom(atom) = part else {
                return part.or_underflowed(branches);
            };
            let Some((greater, lesser)) = atom.order() else {
                return part.clone();
            };
            let branch = branches.iter().find(|it| it.contains(&lesser));
            let branch = branch.cloned().unwrap_or_default();
            let gap = (UNDERFLOW_GAP - (branch.len() as f64).ln()).floor();
            let may_be_best = |best: &usize| {
                *best != greater && !reached[&greater].contains(best) && !sufficient.contains(best)
            };
            let underflows = branch.filter(may_be_best).map(|best| {
                Formula::Atom(Comparison {
                    constant: from_float(-gap),
                    ..Comparison::at_least(best, lesser)
                })
            });
            Formula::any(underflows.chain([part.clone()]))
        };
        Formula::all(self.conjuncts().iter().map(widen))
    }
}
