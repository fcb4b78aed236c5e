//! A slow counter in rational arithmetic that shares no algorithm with the real one: it enumerates
//! activation patterns, measures by Lasserre's recursion, and decides by Fourier-Motzkin elimination.

use std::collections::BTreeMap;

use dashu_base::Abs;
use safecount_core::number::{Rational, rational::from_float};
use safecount_core::query::{Comparison, Formula, Side};

use super::cases::{Case, ratio};
use crate::backend::Strata;

/// A factor for each free input, then a constant.
type Affine = Vec<Rational>;

/// `affine >= 0`, or `> 0` if strict.
type Constraint = (Affine, bool);

pub(super) struct Truth {
    pub rate: Rational,
    /// Whether any point violates, even if the rate is 0.
    pub is_violated: bool,
}

pub(super) fn solve(case: &Case) -> Truth {
    let free: Vec<usize> = (0..case.sides.len())
        .filter(|&i| case.sides[i].is_free())
        .collect();
    let (mut inputs, mut region, mut whole) = (Vec::new(), Vec::new(), Rational::ONE);
    for (index, side) in case.sides.iter().enumerate() {
        let mut input: Affine = free
            .iter()
            .map(|&i| Rational::from(u8::from(i == index)))
            .collect();
        input.push(if side.is_free() {
            Rational::ZERO
        } else {
            side.low.clone()
        });
        if side.is_free() {
            region.push((
                combine([(Rational::ONE, &input)], -&side.low, free.len()),
                false,
            ));
            region.push((
                combine([(Rational::NEG_ONE, &input)], side.high.clone(), free.len()),
                false,
            ));
            whole *= &side.high - &side.low;
        }
        inputs.push(input);
    }
    let truth = Truth {
        rate: Rational::ZERO,
        is_violated: false,
    };
    let mut walk = Walk {
        case,
        inputs: &inputs,
        dimension: free.len(),
        region,
        truth,
    };
    walk.neurons(0, &inputs, &[]);
    Truth {
        rate: walk.truth.rate / whole,
        ..walk.truth
    }
}

struct Walk<'a> {
    case: &'a Case,
    inputs: &'a [Affine],
    dimension: usize,
    region: Vec<Constraint>,
    truth: Truth,
}

impl<'a> Walk<'a> {
    fn neurons(&mut self, layer: usize, below: &[Affine], done: &[Affine]) {
        let is_last = layer + 1 == self.case.layers.len();
        let Some((weights, bias)) = self.case.layers[layer].get(done.len()) else {
            return if is_last {
                self.comparisons(done, &[])
            } else {
                self.neurons(layer + 1, done, &[])
            };
        };
        let terms = weights
            .iter()
            .map(|&weight| from_float(weight))
            .zip(below.iter().chain(self.inputs));
        let value = combine(terms, from_float(*bias), self.dimension);
        if is_last && !self.case.rectifies_outputs {
            return self.neurons(layer, below, &[done, &[value]].concat());
        }
        self.branch(&value, true, |walk, is_on| {
            let value = if is_on {
                value.clone()
            } else {
                vec![Rational::ZERO; value.len()]
            };
            walk.neurons(layer, below, &[done, &[value]].concat());
        });
    }

    fn comparisons(&mut self, outputs: &[Affine], known: &[(&'a Comparison, bool)]) {
        let lookup = |atom: &Comparison| known.iter().find(|it| it.0 == atom).map(|it| it.1);
        match self.case.forbidden.truth(&mut |atom| lookup(atom)) {
            Some(false) => {}
            Some(true) => {
                self.truth.is_violated = true;
                let volume = self.volume();
                self.truth.rate += volume;
            }
            None => {
                let atom = atoms(&self.case.forbidden)
                    .into_iter()
                    .find(|atom| lookup(atom).is_none())
                    .unwrap();
                let inputs = atom
                    .inputs
                    .iter()
                    .map(|(i, factor)| (factor.clone(), &self.inputs[*i]));
                let terms = atom
                    .outputs
                    .iter()
                    .map(|(i, factor)| (factor.clone(), &outputs[*i]));
                let value = combine(inputs.chain(terms), atom.constant.clone(), self.dimension);
                self.branch(&value, atom.strict, |walk, holds| {
                    walk.comparisons(outputs, &[known, &[(atom, holds)]].concat());
                });
            }
        }
    }

    fn volume(&self) -> Rational {
        volume(
            self.region.iter().map(|it| it.0.clone()).collect(),
            self.dimension,
        )
    }

    /// Visits the part of the region where a constraint holds and the rest, unless they are empty.
    fn branch(&mut self, value: &Affine, strict: bool, mut visit: impl FnMut(&mut Self, bool)) {
        let negated = value.iter().map(|c| -c).collect();
        for (constraint, holds) in [((value.clone(), strict), true), ((negated, !strict), false)] {
            self.region.push(constraint);
            // Elimination is too slow beyond three inputs, so there flat parts are overlooked.
            let is_occupied = match self.dimension {
                0..=3 => is_feasible(self.region.clone(), self.dimension),
                _ => tightest(self.region.clone()).is_some() && !self.volume().is_zero(),
            };
            if is_occupied {
                visit(self, holds);
            }
            self.region.pop();
        }
    }
}

fn atoms(formula: &Formula<Comparison>) -> Vec<&Comparison> {
    match formula {
        Formula::Atom(atom) => vec![atom],
        Formula::All(parts) | Formula::Any(parts) => parts.iter().flat_map(atoms).collect(),
    }
}

fn combine<'a>(
    terms: impl IntoIterator<Item = (Rational, &'a Affine)>,
    constant: Rational,
    dimension: usize,
) -> Affine {
    let mut sum = vec![Rational::ZERO; dimension];
    sum.push(constant);
    for (factor, affine) in terms {
        sum.iter_mut()
            .zip(affine)
            .for_each(|(sum, c)| *sum += &factor * c);
    }
    sum
}

/// The tightest constraint for each direction, scaled so that its first factor is 1 or -1.
/// `None` if a constraint without variables fails.
fn tightest(constraints: impl IntoIterator<Item = Constraint>) -> Option<Vec<Constraint>> {
    let mut best: BTreeMap<Affine, (Rational, bool)> = BTreeMap::new();
    for (mut affine, strict) in constraints {
        let constant = affine.pop().unwrap();
        match affine
            .iter()
            .find(|c| !c.is_zero())
            .map(|c| c.clone().abs())
        {
            None if constant < Rational::ZERO || (strict && constant.is_zero()) => return None,
            None => {}
            Some(scale) => {
                let limit = (constant / &scale, !strict);
                let entry = best
                    .entry(affine.iter().map(|c| c / &scale).collect())
                    .or_insert(limit.clone());
                *entry = limit.min(entry.clone());
            }
        }
    }
    Some(
        best.into_iter()
            .map(|(factors, (constant, closed))| ([factors, vec![constant]].concat(), !closed))
            .collect(),
    )
}

fn is_feasible(constraints: Vec<Constraint>, dimension: usize) -> bool {
    let Some(constraints) = tightest(constraints) else {
        return false;
    };
    let mut rest = Vec::new();
    for (a, a_strict) in &constraints {
        if a[0].is_zero() {
            rest.push((a[1..].to_vec(), *a_strict));
        }
        for (b, b_strict) in constraints
            .iter()
            .filter(|(b, _)| a[0].is_one() && b[0] == Rational::NEG_ONE)
        {
            rest.push((
                a.iter().zip(b).skip(1).map(|(a, b)| a + b).collect(),
                *a_strict || *b_strict,
            ));
        }
    }
    dimension == 0 || is_feasible(rest, dimension - 1)
}

fn volume(constraints: Vec<Affine>, dimension: usize) -> Rational {
    let Some(faces) = tightest(constraints.into_iter().map(|affine| (affine, false))) else {
        return Rational::ZERO;
    };
    if dimension == 0 {
        return Rational::ONE;
    }
    let mut sum = Rational::ZERO;
    for (face, _) in faces.iter().filter(|(face, _)| !face[dimension].is_zero()) {
        let axis = face.iter().position(|c| !c.is_zero()).unwrap();
        let on_face = |(other, _): &Constraint| {
            let ratio = &other[axis] * &face[axis];
            (0..=dimension)
                .filter(|&i| i != axis)
                .map(|i| &other[i] - &ratio * &face[i])
                .collect()
        };
        sum += &face[dimension] * volume(faces.iter().map(on_face).collect(), dimension - 1);
    }
    sum / Rational::from(dimension)
}

/// Whether a point violates, by running the case's own layers.
pub(super) fn violates(case: &Case, input: &[Rational]) -> bool {
    let sides = input
        .iter()
        .map(|x| Side::closed(x.clone(), x.clone()))
        .collect();
    solve(&Case {
        sides,
        ..case.clone()
    })
    .is_violated
}

/// The samples of the cube that violate in rational arithmetic.
pub(super) fn violating_samples(case: &Case, seed: u64, count: u64) -> Vec<u64> {
    let cube = Strata::cube(case.sides.iter().filter(|side| side.is_free()).count());
    let is_hit = |&index: &u64| {
        let mut point = vec![0.0; cube.dimension];
        cube.point(seed, index, &mut point);
        let mut coordinates = point.into_iter();
        let input = |side: &Side| {
            let x = side.is_free().then(|| coordinates.next().unwrap());
            let fraction = (from_float(x.unwrap_or(0.0)) + Rational::ONE) * ratio(1, 2);
            &side.low + (&side.high - &side.low) * fraction
        };
        violates(case, &case.sides.iter().map(input).collect::<Vec<_>>())
    };
    (0..count).filter(is_hit).collect()
}
