//! One value of a network: its affine form, the activation that it came from, and its rounding.

use std::sync::Arc;

use safecount_core::network::Activation;
use safecount_core::number::rational::{ceil, floor, from_float};
use safecount_core::number::{Curve, Interval, Rational, float32};

use super::Form;
use super::rounding::{Noise, Rounding};

/// A longer chain of activations is not remembered, so that following one needs little stack.
const LONGEST_CHAIN: usize = 8;

#[derive(Clone, Debug)]
pub(super) struct Signal {
    pub form: Arc<Form>,
    pub origin: Option<Arc<Origin>>,
    /// `None` in real arithmetic.
    pub rounding: Option<Rounding>,
}

/// Says that a signal is `scale * activation(input) + offset`, with a scale other than 0.
#[derive(Clone, Debug)]
pub(super) struct Origin {
    pub activation: Activation,
    pub input: Signal,
    pub scale: Rational,
    pub offset: Rational,
    /// In float32: holds the signal where a ReLU or a clip is at its lower end, and at its upper.
    pub ends: [Option<Interval>; 2],
    chain: usize,
}

impl Signal {
    pub(super) fn new(form: Form, rounding: Option<Rounding>) -> Self {
        Self {
            form: Arc::new(form),
            origin: None,
            rounding,
        }
    }

    /// The output of the unit that computes `signal`.
    pub(super) fn in_unit(variable: usize, signal: &Self) -> Self {
        let rounding = signal.rounding.map(|it| Rounding::unit(it.computed()));
        Self::new(Form::variable(variable), rounding)
    }

    pub(super) fn noise(&self) -> Noise {
        let noise = self.rounding.map(Rounding::noise);
        noise.unwrap_or_default()
    }

    /// `form` is the activation's output.
    pub(super) fn activated(&self, activation: Activation, form: Form) -> Self {
        let ends = match activation {
            _ if self.rounding.is_none() => [f64::NAN; 2],
            Activation::Relu => [0.0, f64::NAN],
            Activation::Curved(Curve::Clip { low, high }) => [low, high],
            Activation::Curved(_) => [f64::NAN; 2],
        };
        let chain = self.origin.as_ref().map_or(0, |origin| origin.chain) + 1;
        let origin = || Origin {
            activation,
            input: self.clone(),
            scale: Rational::ONE,
            offset: Rational::ZERO,
            ends: ends.map(|end| finite(float32::enclose(Interval::point(end)))),
            chain,
        };
        Self {
            form: Arc::new(form),
            origin: (chain <= LONGEST_CHAIN).then(|| Arc::new(origin())),
            rounding: self.rounding.map(|it| it.activated(activation)),
        }
    }

    pub(super) fn plus(&self, other: &Self) -> Self {
        let origin = self.shifted_origin(other);
        Self {
            form: Arc::new(self.form.plus(&other.form)),
            origin: origin.or_else(|| other.shifted_origin(self)),
            rounding: (self.rounding.zip(other.rounding)).map(|(a, b)| a.plus(b)),
        }
    }

    pub(super) fn times(&self, factor: f64) -> Self {
        let rounding = self.rounding.map(|it| Rounding::dot(&[factor], &[it]));
        self.scaled(&from_float(factor), Interval::point(factor), rounding)
    }

    pub(super) fn over(&self, divisor: f64) -> Self {
        let stored = float32::enclose(Interval::point(divisor));
        let reciprocal = |end: f64| match end.is_normal() {
            true => around(&(Rational::ONE / from_float(end))),
            false => Interval::ALL,
        };
        let factors = reciprocal(stored.low).hull(reciprocal(stored.high));
        let rounding = self.rounding.map(|it| it.over(divisor));
        self.scaled(&(Rational::ONE / from_float(divisor)), factors, rounding)
    }

    /// Before it is rounded to float32, the factor that a runtime takes is among `factors`.
    fn scaled(&self, factor: &Rational, factors: Interval, rounding: Option<Rounding>) -> Self {
        let scaled = |origin: &Origin| Origin {
            scale: &origin.scale * factor,
            offset: &origin.offset * factor,
            ends: (origin.ends).map(|end| combine(end?, float32::enclose(factors), |a, b| a * b)),
            ..origin.clone()
        };
        let origin = self.origin.as_deref().filter(|_| !factor.is_zero());
        Self {
            form: Arc::new(self.form.times(factor)),
            origin: origin.map(scaled).map(Arc::new),
            rounding,
        }
    }

    fn shifted_origin(&self, by: &Self) -> Option<Arc<Origin>> {
        let origin = (self.origin.as_deref()).filter(|_| by.form.terms.is_empty())?;
        let shift = |end: Option<Interval>| combine(end?, by.rounding?.computed(), |a, b| a + b);
        Some(Arc::new(Origin {
            offset: &origin.offset + &by.form.constant,
            ends: origin.ends.map(shift),
            ..origin.clone()
        }))
    }

    /// In float32, holds every value that it can take.
    pub(super) fn range(&self) -> Interval {
        let whole = self.rounding.map_or(Interval::ALL, Rounding::computed);
        let Some(origin) = self.origin.as_deref() else {
            return whole;
        };
        let [least, most] = match origin.scale > Rational::ZERO {
            true => origin.ends,
            false => [origin.ends[1], origin.ends[0]],
        };
        let [least, most] = [least, most].map(|end| end.unwrap_or(Interval::ALL));
        whole.intersect(Interval::new(least.low, most.high))
    }
}

fn finite(range: Interval) -> Option<Interval> {
    (range.low.is_finite() && range.high.is_finite()).then_some(range)
}

fn around(value: &Rational) -> Interval {
    Interval::new(floor(value), ceil(value))
}

/// Holds the results of an operation that is monotone in each operand, rounded to float32 or not.
fn combine(
    left: Interval,
    right: Interval,
    operation: impl Fn(Rational, Rational) -> Rational,
) -> Option<Interval> {
    let right = finite(right)?;
    let at = |a: f64, b: f64| around(&operation(from_float(a), from_float(b)));
    let [low, high] = [left.low, left.high].map(|a| at(a, right.low).hull(at(a, right.high)));
    finite(float32::enclose(low.hull(high)))
}
