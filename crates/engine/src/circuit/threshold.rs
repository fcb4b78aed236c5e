//! Moves a limit on one output to before the monotone activations that end the network.
//!
//! `tanh(z) > t` is `z > atanh(t)`, so a ReLU network with such a head stays piecewise linear.

use dashu_base::Abs;
use safecount_core::network::Activation;
use safecount_core::number::rational::{ceil, from_float};
use safecount_core::number::{Curve, Interval, Rational, float32, logarithm};
use safecount_core::query::{Comparison, Condition, Formula};

use super::signal::{Origin, Signal};
use super::{Circuit, Float32, Form, Noise};

/// `form >= 0`, or `> 0` if strict.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Test {
    pub form: Form,
    pub strict: bool,
    /// The true constant is irrational, and within [`Test::BLUR`] of the form's.
    pub is_blurred: bool,
    /// In float32 the comparison holds only where this much more would pass the test.
    pub noise: Noise,
}

impl Test {
    pub(super) const BLUR: f64 = logarithm::ERROR;

    pub(super) fn new(form: Form, strict: bool) -> Self {
        Self {
            form,
            strict,
            is_blurred: false,
            noise: Noise::default(),
        }
    }
}

/// `certain` or, depending on the runtime, `possible`. Without its noise this is `certain`.
fn or_possibly(certain: Formula<Test>, possible: Formula<Test>) -> Formula<Test> {
    let undecided = Formula::Atom(Test {
        noise: Noise::default().plus(1.0),
        ..Test::new(Form::constant(from_float(-0.5)), false)
    });
    Formula::any([certain, Formula::all([possible, undecided])])
}

/// The values above `level` if `is_floor`, and otherwise those below it.
#[derive(Clone)]
struct Threshold {
    level: Rational,
    is_floor: bool,
    strict: bool,
    is_blurred: bool,
}

impl Circuit {
    /// What a condition asks of the circuit. It must mean the same before the head as after it.
    pub(super) fn tests(&self, condition: &Condition) -> Formula<Test> {
        let Some(float32) = &self.float32 else {
            return condition.substitute(&|it| self.real_tests(it));
        };
        let tests = |it: &Condition| it.substitute(&|atom| self.float32_tests(float32, atom));
        match (float32.softmax.as_ref()).map(|branches| condition.or_underflowed(branches)) {
            Some(wider) if wider != condition.flattened() => {
                or_possibly(tests(condition), tests(&wider))
            }
            _ => tests(condition),
        }
    }

    fn real_tests(&self, comparison: &Comparison) -> Formula<Test> {
        match Threshold::of(comparison) {
            Some((output, limit)) => limit.on(&self.outputs[output]),
            None => (self.pair(comparison))
                .and_then(|[greater, lesser]| order(greater, lesser, comparison.strict))
                .unwrap_or_else(|| Formula::Atom(sum(comparison, &self.outputs))),
        }
    }

    fn float32_tests(&self, float32: &Float32, comparison: &Comparison) -> Formula<Test> {
        let sooner = comparison.limit_rounding();
        if float32.softmax.is_none() && self.never_reaches(comparison, &sooner) {
            return Formula::FALSE;
        }
        if let Some((output, limit)) = Threshold::of(comparison) {
            let loose = limit.loosened(&(sooner / comparison.outputs[0].1.clone().abs()));
            return limit.in_float32(loose, &self.outputs[output]);
        }
        let error = match &comparison.outputs[..] {
            [(_, factor), _] if float32.softmax.is_some() => {
                factor.clone().abs() * from_float(float32::SOFTMAX_ERROR)
            }
            _ => sooner,
        };
        Formula::Atom(Test {
            noise: Noise::default().plus(ceil(&error)),
            ..sum(comparison, &float32.outputs)
        })
    }

    /// Whether the outputs' ranges in float32 rule the comparison out, with `sooner` added to it.
    fn never_reaches(&self, comparison: &Comparison, sooner: &Rational) -> bool {
        let most = |(output, factor): &(usize, Rational)| {
            let Interval { low, high } = self.outputs[*output].range();
            let end = if *factor > Rational::ZERO { high } else { low };
            end.is_finite().then(|| factor * from_float(end))
        };
        let most =
            (comparison.outputs.iter()).try_fold(Rational::ZERO, |sum, it| Some(sum + most(it)?));
        let most = most.filter(|_| comparison.inputs.is_empty());
        most.is_some_and(|most| !comparison.holds_at(&(most + &comparison.constant + sooner)))
    }

    /// The output that must be the greater and the other, if that is all that a comparison says.
    fn pair(&self, comparison: &Comparison) -> Option<[&Signal; 2]> {
        let [(first, a), (second, b)] = &comparison.outputs[..] else {
            return None;
        };
        let is_bare = comparison.inputs.is_empty() && comparison.constant.is_zero() && *a == -b;
        let pair = if *a > Rational::ZERO {
            [first, second]
        } else {
            [second, first]
        };
        is_bare.then(|| pair.map(|&output| &self.outputs[output]))
    }
}

fn sum(comparison: &Comparison, outputs: &[Signal]) -> Test {
    let own = Form::new(comparison.inputs.clone(), comparison.constant.clone());
    let add = |sum: Form, (index, factor): &(usize, Rational)| {
        sum.plus(&outputs[*index].form.times(factor))
    };
    Test::new(comparison.outputs.iter().fold(own, add), comparison.strict)
}

/// That one signal is at least another, or above it, if one monotone activation gave both.
fn order(greater: &Signal, lesser: &Signal, strict: bool) -> Option<Formula<Test>> {
    let (a, b) = (greater.origin.as_ref()?, lesser.origin.as_ref()?);
    ((a.activation, &a.scale, &a.offset) == (b.activation, &b.scale, &b.offset)).then_some(())?;
    let ([low, high], is_flat_at_ends) = image(a.activation)?;
    let [greater, lesser] = match a.scale > Rational::ZERO {
        true => [&a.input, &b.input],
        false => [&b.input, &a.input],
    };
    let inner = order(greater, lesser, strict).unwrap_or_else(|| {
        let gap = greater.form.plus(&lesser.form.times(&Rational::NEG_ONE));
        Formula::Atom(Test::new(gap, strict))
    });
    // Two values at the same end tie.
    let ends = match strict {
        false => [(greater, high, true), (lesser, low, false)],
        true => [(greater, low, true), (lesser, high, false)],
    };
    let ends = (ends.into_iter()).filter(|end| is_flat_at_ends && end.1.is_finite());
    let parts = ends.map(|(signal, end, is_floor)| {
        Threshold::new(from_float(end), is_floor, strict).on(signal)
    });
    Some(match strict {
        false => Formula::any(parts.chain([inner])),
        true => Formula::all(parts.chain([inner])),
    })
}

fn monotone(signal: &Signal) -> Option<(&Origin, ([f64; 2], bool))> {
    let origin = signal.origin.as_deref()?;
    Some((origin, image(origin.activation)?))
}

/// For a monotone activation with a known inverse: the ends of its values, and whether it stays at them.
fn image(activation: Activation) -> Option<([f64; 2], bool)> {
    const NONE: f64 = f64::INFINITY;
    let Activation::Curved(curve) = activation else {
        return Some(([0.0, NONE], true));
    };
    match curve {
        Curve::Clip { low, high } => Some(([low, high], true)),
        Curve::LeakyRelu { slope } if slope > 0.0 => Some(([-NONE, NONE], false)),
        Curve::Tanh | Curve::Softsign => Some(([-1.0, 1.0], false)),
        Curve::Sigmoid => Some(([0.0, 1.0], false)),
        Curve::Elu { alpha } => Some(([-alpha, NONE], false)),
        _ => None,
    }
}

/// Where a monotone activation reaches one of its values, and whether that is irrational.
fn inverse(activation: Activation, value: Rational) -> (Rational, bool) {
    let (one, is_negative) = (Rational::ONE, value < Rational::ZERO);
    let ln = |ratio: Rational| (logarithm::ln(&ratio), !ratio.is_one());
    let Activation::Curved(curve) = activation else {
        return (value, false);
    };
    match curve {
        Curve::Tanh => {
            let (twice, is_irrational) = ln((&one + &value) / (one - value));
            (twice / Rational::from(2), is_irrational)
        }
        Curve::Sigmoid => ln(&value / (one - &value)),
        Curve::Elu { alpha } if is_negative => ln(one + value / from_float(alpha)),
        Curve::Softsign => (&value / (one - value.clone().max(-&value)), false),
        Curve::LeakyRelu { slope } if is_negative => (value / from_float(slope), false),
        _ => (value, false),
    }
}

impl Threshold {
    fn new(level: Rational, is_floor: bool, strict: bool) -> Self {
        Self {
            level,
            is_floor,
            strict,
            is_blurred: false,
        }
    }

    /// The output and its limit, if that is all that a comparison says.
    fn of(comparison: &Comparison) -> Option<(usize, Self)> {
        let ([], [(output, factor)]) = (&comparison.inputs[..], &comparison.outputs[..]) else {
            return None;
        };
        let (level, is_floor) = (-&comparison.constant / factor, *factor > Rational::ZERO);
        Some((*output, Self::new(level, is_floor, comparison.strict)))
    }

    fn loosened(&self, by: &Rational) -> Self {
        let level = if self.is_floor {
            &self.level - by
        } else {
            &self.level + by
        };
        Self {
            level,
            ..self.clone()
        }
    }

    fn test(&self, signal: &Signal) -> Test {
        let height = signal.form.plus(&Form::constant(-&self.level));
        let form = height.times(&Rational::from(if self.is_floor { 1 } else { -1 }));
        Test {
            is_blurred: self.is_blurred,
            noise: signal.noise(),
            ..Test::new(form, self.strict)
        }
    }

    /// The same limit on the activation's input, or else its truth for every input.
    fn before(mut self, origin: &Origin, image: ([f64; 2], bool)) -> Result<Self, bool> {
        self.undo_scaling(origin);
        if let Some(truth) = self.truth_throughout(image) {
            return Err(truth);
        }
        (self.level, self.is_blurred) = inverse(origin.activation, self.level);
        Ok(self)
    }

    fn on(self, signal: &Signal) -> Formula<Test> {
        let Some((origin, image)) = monotone(signal).filter(|_| !self.is_blurred) else {
            return Formula::Atom(self.test(signal));
        };
        match self.before(origin, image) {
            Ok(limit) => limit.on(&origin.input),
            Err(truth) => Formula::constant(truth),
        }
    }

    /// Like [`Threshold::on`], where in float32 the computed signal needs to meet only `loose`.
    fn in_float32(self, loose: Self, signal: &Signal) -> Formula<Test> {
        let error = signal.noise().most;
        let is_open = !self.is_blurred && !loose.is_blurred && error.is_finite();
        let Some((origin, image)) = monotone(signal).filter(|_| is_open) else {
            let gap = ceil(&(&self.level - &loose.level).abs());
            let blur = if loose.is_blurred { Test::BLUR } else { 0.0 };
            let test = self.test(signal);
            return Formula::Atom(Test {
                noise: test.noise.plus(gap).plus(blur),
                strict: self.strict && loose.strict,
                ..test
            });
        };
        let wider = match loose.loosened(&from_float(error)).before(origin, image) {
            Err(true) => loose.off_the_end(origin, image.0).ok_or(true),
            other => other,
        };
        let alone = |limit: Self| limit.clone().in_float32(limit, &origin.input);
        match (self.before(origin, image), wider) {
            (Ok(real), Ok(wider)) => real.in_float32(wider, &origin.input),
            (Err(false), Err(false)) => Formula::FALSE,
            (Err(true), _) => Formula::TRUE,
            (real, wider) => or_possibly(
                real.map_or_else(Formula::constant, alone),
                wider.map_or_else(Formula::constant, alone),
            ),
        }
    }

    /// If the computed signal misses this limit at the flat end where it is the furthest from it,
    /// then the limit that the activation's input is off that end. Rounding is monotone.
    fn off_the_end(&self, origin: &Origin, image: [f64; 2]) -> Option<Self> {
        let is_floor = self.is_floor == (origin.scale > Rational::ZERO);
        let end = usize::from(!is_floor);
        let Interval { low, high } = origin.ends[end]?;
        let height = match self.is_floor {
            true => from_float(high) - &self.level,
            false => &self.level - from_float(low),
        };
        let misses = height < Rational::ZERO || (height.is_zero() && self.strict);
        // An end that float32 rounds outward is left a little sooner.
        let stored = float32::enclose(Interval::point(image[end]));
        let level = if is_floor { stored.low } else { stored.high };
        misses.then(|| Self::new(from_float(level), is_floor, true))
    }

    fn undo_scaling(&mut self, origin: &Origin) {
        self.level = (&self.level - &origin.offset) / &origin.scale;
        self.is_floor ^= origin.scale < Rational::ZERO;
    }

    /// Whether all values of an activation meet the limit, or none does.
    fn truth_throughout(&self, ([low, high], is_reached): ([f64; 2], bool)) -> Option<bool> {
        // `>=` and `<` part the values in the same way, and so do `>` and `<=`.
        let level_is_above = self.is_floor != self.strict;
        let order = |end: f64| end.is_finite().then(|| self.level.cmp(&from_float(end)));
        let all_above = order(low)
            .is_some_and(|it| it.is_lt() || (it.is_eq() && (level_is_above || !is_reached)));
        let none_above = order(high)
            .is_some_and(|it| it.is_gt() || (it.is_eq() && !(level_is_above && is_reached)));
        (all_above || none_above).then_some(all_above == self.is_floor)
    }
}
