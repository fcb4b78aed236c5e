//! Products and layer normalisations, as units with squares and an inverse root.
//!
//! A runtime takes other steps. So the squares are exact, and its errors go to the factors.

use std::sync::Arc;

use safecount_core::network::{Activation, Norm};
use safecount_core::number::float32::{ROUNDOFF, UNDERFLOW, gamma};
use safecount_core::number::{Curve, Interval, Rational, inflate, rational::from_float};

use super::rounding::{POWER_ROUNDINGS, Rounding};
use super::signal::Signal;
use super::trace::Tracer;
use super::{Form, Noise};

/// A runtime may also multiply each term of a factor apart.
const PRODUCT_ROUNDINGS: f64 = 4.0;

impl Tracer<'_> {
    pub(super) fn product(&mut self, left: &Signal, right: &Signal) -> Signal {
        let [left, right] = [left, right].map(|factor| {
            let rounding = factor.rounding.map(|it| it.after(PRODUCT_ROUNDINGS, 0.0));
            self.held(&Signal::new(Form::clone(&factor.form), rounding))
        });
        let form = self.exact_product(&left.form, &right.form);
        let size = inflate(left.range().magnitude() * right.range().magnitude());
        let rounding = self.rounding(size, 0.0, UNDERFLOW);
        self.held(&Signal::new(form, rounding))
    }

    /// The variance is the mean square less the squared mean, since that has the largest error of
    /// the formulas that runtimes use.
    pub(super) fn normalised(&mut self, values: &[Signal], norm: Norm) -> Vec<Signal> {
        let values: Vec<_> = values.iter().map(|it| self.held(it)).collect();
        let sizes = values.iter().map(|it| it.range().magnitude());
        let (count, size) = (values.len() as f64, sizes.fold(0.0, f64::max));
        let forms: Vec<_> = values.iter().map(|it| Form::clone(&it.form)).collect();
        let squares: Vec<_> = forms.iter().map(|it| self.square(it.clone())).collect();
        let mut variance = mean(&squares).plus(&Form::constant(from_float(norm.epsilon)));
        let mut shift = Form::default();
        if norm.is_centred {
            let noise = self.noise(size, count + 4.0, (count + 1.0) * UNDERFLOW);
            let mean = self.variable(mean(&forms), None, noise);
            variance = variance.plus(&self.square(mean.clone()).times(&Rational::NEG_ONE));
            shift = mean.times(&Rational::NEG_ONE);
        }

        let roundings = 4.0 * count + 32.0;
        let absolute = gamma(roundings) * norm.epsilon + roundings * UNDERFLOW;
        let noise = self.noise((count + 2.0) * size * size, roundings, absolute);
        // In float32, a sum with epsilon that is above 0 is above this floor.
        let (floor, most) = match self.is_float32 {
            true => (norm.epsilon * ROUNDOFF / 4.0, 2.0 * count.sqrt()),
            false => (norm.epsilon, count.sqrt().next_up()),
        };
        let root = Activation::Curved(Curve::InverseRoot { floor });
        let factor = self.variable(variance, Some(root), noise);

        // No result passes the clip's ends, but its bounds would, and grow from layer to layer.
        let clip = Some(Activation::clip(-most, most));
        let noises = [
            self.noise(
                3.0 * size,
                POWER_ROUNDINGS + 2.0 * PRODUCT_ROUNDINGS,
                UNDERFLOW,
            ),
            self.noise(0.0, 0.0, 4.0 * UNDERFLOW),
        ];
        let result = |form: &Form| {
            let centred = self.variable(form.plus(&shift), None, noises[0]);
            let product = self.exact_product(&centred, &factor);
            let form = self.variable(product, clip, noises[1]);
            Signal::new(form, self.rounding(most, 0.0, 0.0))
        };
        forms.iter().map(result).collect()
    }

    /// By `4ab = (a + b)^2 - (a - b)^2`.
    fn exact_product(&mut self, left: &Form, right: &Form) -> Form {
        let [sum, gap] = [Rational::ONE, Rational::NEG_ONE].map(|sign| {
            let square = self.square(left.plus(&right.times(&sign)));
            square.times(&(sign / Rational::from(4)))
        });
        sum.plus(&gap)
    }

    fn square(&mut self, form: Form) -> Form {
        self.variable(form, Some(Activation::SQUARE), Noise::default())
    }

    fn variable(&mut self, form: Form, activation: Option<Activation>, noise: Noise) -> Form {
        Form::variable(self.unit(Arc::new(form), activation, noise))
    }

    /// In float32, that of a sum of units whose magnitudes add up to at most `size`.
    fn rounding(&self, size: f64, roundings: f64, absolute: f64) -> Option<Rounding> {
        let exact = Rounding::unit(Interval::new(-size, size));
        self.is_float32.then(|| exact.after(roundings, absolute))
    }

    fn noise(&self, size: f64, roundings: f64, absolute: f64) -> Noise {
        let rounding = self.rounding(size, roundings, absolute);
        rounding.map(Rounding::noise).unwrap_or_default()
    }
}

fn mean(variables: &[Form]) -> Form {
    let terms = variables.iter().flat_map(|it| it.terms.clone()).collect();
    Form::new(terms, Rational::ZERO).times(&(Rational::ONE / Rational::from(variables.len())))
}
