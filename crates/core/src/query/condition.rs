//! Conditions on a network's inputs and outputs.

use std::collections::HashSet;

use crate::number::Rational;

/// `sum of terms + constant >= 0`, or `> 0` if strict. No index repeats and no factor is zero.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Comparison {
    /// Terms in the network's inputs, and in a scene's parameters.
    pub inputs: Vec<(usize, Rational)>,
    /// Terms in the network's own outputs, after its head.
    pub outputs: Vec<(usize, Rational)>,
    pub constant: Rational,
    pub strict: bool,
}

/// Atoms under `and` and `or`. There is no negation: making an atom true never falsifies a formula.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Formula<A> {
    Atom(A),
    /// True when empty.
    All(Vec<Formula<A>>),
    /// False when empty.
    Any(Vec<Formula<A>>),
}

pub type Condition = Formula<Comparison>;

impl Comparison {
    /// `Y_output >= Y_other`, for two different outputs.
    pub fn at_least(output: usize, other: usize) -> Self {
        let mut outputs = vec![(output, Rational::ONE), (other, Rational::NEG_ONE)];
        outputs.sort_by_key(|&(index, _)| index);
        Self {
            inputs: Vec::new(),
            outputs,
            constant: Rational::ZERO,
            strict: false,
        }
    }

    /// Whether it holds where its terms and its constant add up to `value`.
    pub fn holds_at(&self, value: &Rational) -> bool {
        *value > Rational::ZERO || (value.is_zero() && !self.strict)
    }

    pub fn negated(self) -> Self {
        let strict = !self.strict;
        Self {
            strict,
            ..self.times(&Rational::NEG_ONE)
        }
    }

    /// A constant if it has no terms, and otherwise scaled so that its first factor is 1 or -1.
    pub fn into_condition(self) -> Condition {
        let Some((_, factor)) = self.inputs.iter().chain(&self.outputs).next() else {
            return Formula::constant(self.holds_at(&self.constant));
        };
        let scale = Rational::ONE / factor.clone().max(-factor);
        Formula::Atom(self.times(&scale))
    }

    fn times(mut self, scale: &Rational) -> Self {
        let factors = self.inputs.iter_mut().chain(&mut self.outputs);
        factors.for_each(|term| term.1 *= scale);
        self.constant *= scale;
        self
    }
}

impl Condition {
    pub fn without_repeats(&self) -> Self {
        let distinct = |parts: &[Self]| {
            let mut seen = HashSet::new();
            let parts = parts.iter().filter(|part| seen.insert(*part));
            parts.map(Self::without_repeats).collect::<Vec<_>>()
        };
        match self {
            Formula::Atom(_) => self.clone(),
            Formula::All(parts) => Self::all(distinct(parts)),
            Formula::Any(parts) => Self::any(distinct(parts)),
        }
    }
}

impl<A> Formula<A> {
    pub const TRUE: Self = Formula::All(Vec::new());
    pub const FALSE: Self = Formula::Any(Vec::new());

    pub fn constant(truth: bool) -> Self {
        if truth { Self::TRUE } else { Self::FALSE }
    }

    /// The conjunction of `parts`, flat and without constants inside.
    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut flat = Vec::new();
        for part in parts {
            match part {
                Formula::All(inner) => flat.extend(inner),
                Formula::Any(inner) if inner.is_empty() => return Self::FALSE,
                other => flat.push(other),
            }
        }
        <[Self; 1]>::try_from(flat).map_or_else(Formula::All, |[only]| only)
    }

    /// The disjunction of `parts`, flat and without constants inside.
    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut flat = Vec::new();
        for part in parts {
            match part {
                Formula::Any(inner) => flat.extend(inner),
                Formula::All(inner) if inner.is_empty() => return Self::TRUE,
                other => flat.push(other),
            }
        }
        <[Self; 1]>::try_from(flat).map_or_else(Formula::Any, |[only]| only)
    }

    /// The formula with another in the place of each atom, simplified.
    pub fn substitute<B>(&self, map: &impl Fn(&A) -> Formula<B>) -> Formula<B> {
        match self {
            Formula::Atom(atom) => map(atom),
            Formula::All(parts) => Formula::all(parts.iter().map(|part| part.substitute(map))),
            Formula::Any(parts) => Formula::any(parts.iter().map(|part| part.substitute(map))),
        }
    }

    /// With `and` and `or` exchanged: its negation, once each atom is negated too.
    pub fn dual(&self) -> Formula<&A> {
        match self {
            Formula::Atom(atom) => Formula::Atom(atom),
            Formula::All(parts) => Formula::Any(parts.iter().map(Self::dual).collect()),
            Formula::Any(parts) => Formula::All(parts.iter().map(Self::dual).collect()),
        }
    }

    pub fn atoms(&self) -> Vec<&A> {
        match self {
            Formula::Atom(atom) => vec![atom],
            Formula::All(parts) | Formula::Any(parts) => {
                parts.iter().flat_map(Self::atoms).collect()
            }
        }
    }

    /// The sum of `measure` over the atoms.
    pub fn total(&self, measure: &impl Fn(&A) -> usize) -> usize {
        match self {
            Formula::Atom(atom) => measure(atom),
            Formula::All(parts) | Formula::Any(parts) => {
                parts.iter().map(|part| part.total(measure)).sum()
            }
        }
    }

    /// The same formula over other atoms.
    pub fn try_map<B, E>(&self, map: &mut impl FnMut(&A) -> Result<B, E>) -> Result<Formula<B>, E> {
        let mut each = |parts: &[Self]| {
            parts
                .iter()
                .map(|part| part.try_map(map))
                .collect::<Result<_, E>>()
        };
        Ok(match self {
            Formula::Atom(atom) => Formula::Atom(map(atom)?),
            Formula::All(parts) => Formula::All(each(parts)?),
            Formula::Any(parts) => Formula::Any(each(parts)?),
        })
    }

    /// The formula's truth, where what is known about its atoms settles it.
    pub fn truth(&self, atom: &mut impl FnMut(&A) -> Option<bool>) -> Option<bool> {
        let (parts, decisive) = match self {
            Formula::Atom(inner) => return atom(inner),
            Formula::All(parts) => (parts, false),
            Formula::Any(parts) => (parts, true),
        };
        let mut result = Some(!decisive);
        for part in parts {
            match part.truth(atom) {
                Some(value) if value == decisive => return Some(decisive),
                Some(_) => {}
                None => result = None,
            }
        }
        result
    }
}
