//! The float32 inputs of a box.

use safecount_core::number::Rational;
use safecount_core::number::rational::{from_float, nearest};
use safecount_core::query::Side;
use safecount_core::scene::{Caster, Scene};

/// A counterexample takes at most this share of the noise, which leaves room for its rounding.
const MOST_NOISE: f64 = 0.999;

/// Turns positions in a box into float32 inputs.
pub(in crate::count) struct Grid {
    sides: Vec<Axis>,
    /// With a scene, a position is along its axes, and goes on with a share of the noise for each slot.
    pub caster: Option<Caster>,
}

struct Axis {
    /// The least and the greatest float32 of the side, or the nearest if it holds none.
    first: f32,
    last: f32,
    centre: f64,
    /// Half the width, if the side is free.
    reach: Option<f64>,
}

impl Grid {
    pub(in crate::count) fn new(sides: &[Side]) -> Self {
        Self {
            sides: sides.iter().map(Axis::new).collect(),
            caster: None,
        }
    }

    pub(in crate::count) fn cast_by(self, scene: Option<&Scene>, sides: &[Side]) -> Self {
        let caster = scene.map(|scene| Caster::new(scene, sides));
        Self { caster, ..self }
    }

    /// `position` gives a number from -1 to 1 for each free side.
    pub(in crate::count) fn input(&self, mut position: impl Iterator<Item = f64>) -> Vec<f32> {
        let mut next =
            |axis: &Axis| axis.value(axis.reach.and_then(|_| position.next()).unwrap_or(0.0));
        let Some(caster) = &self.caster else {
            return self.sides.iter().map(next).collect();
        };
        let mut values = vec![0.0; self.sides.len()];
        (caster.axes.iter()).for_each(|&variable| values[variable] = next(&self.sides[variable]));
        let slots = if caster.is_noisy() {
            8 * caster.fans()
        } else {
            0
        };
        let noise: Vec<_> = position.take(slots).map(|it| it * MOST_NOISE).collect();
        let values = caster
            .floats(&caster.cell(&values), None, &noise)
            .into_iter();
        (values
            .zip(&self.sides)
            .map(|(value, axis)| value.clamp(axis.first, axis.last)))
        .collect()
    }

    /// The position of an input, if it is one of the box's. Noise is left out.
    pub(in crate::count) fn position(&self, input: &[f32]) -> Option<Vec<f64>> {
        let pairs = || self.sides.iter().zip(input);
        let is_inside = pairs().all(|(axis, value)| (axis.first..=axis.last).contains(value));
        (is_inside && input.len() == self.sides.len()).then(|| match &self.caster {
            Some(caster) => caster.cell(input).iter().map(|it| it[0]).collect(),
            None => pairs()
                .filter_map(|(axis, &it)| axis.coordinate(it))
                .collect(),
        })
    }
}

impl Axis {
    fn value(&self, coordinate: f64) -> f32 {
        let offset = self.reach.map_or(0.0, |reach| reach * coordinate);
        ((self.centre + offset) as f32).clamp(self.first, self.last)
    }

    fn coordinate(&self, value: f32) -> Option<f64> {
        let reach = self.reach?.max(f64::MIN_POSITIVE);
        Some(((f64::from(value) - self.centre) / reach).clamp(-1.0, 1.0))
    }

    fn new(side: &Side) -> Self {
        let (low, high) = (side.low.to_f32().value(), side.high.to_f32().value());
        let is_inside = |&value: &f32| value.is_finite() && holds(side, &from_float(value.into()));
        let first = [low, low.next_up()].into_iter().find(is_inside);
        let last = [high, high.next_down()].into_iter().find(is_inside);
        let closest = middle(side).to_f32().value();
        let (first, last) = first.zip(last).unwrap_or((closest, closest));
        let reach = side
            .is_free()
            .then(|| nearest(&(&side.high - &side.low)) / 2.0);
        Self {
            first,
            last,
            centre: nearest(&middle(side)),
            reach,
        }
    }
}

/// The point of the box that an input stands for: itself, except along sides without a float32.
pub(in crate::count) fn real_point(sides: &[Side], input: &[f32]) -> Vec<Rational> {
    let inside = |(side, &value): (&Side, &f32)| {
        let value = from_float(value.into());
        if holds(side, &value) {
            value
        } else {
            middle(side)
        }
    };
    sides.iter().zip(input).map(inside).collect()
}

fn holds(side: &Side, value: &Rational) -> bool {
    let is_left_out =
        (side.low_open && *value == side.low) || (side.high_open && *value == side.high);
    side.low <= *value && *value <= side.high && !is_left_out
}

fn middle(side: &Side) -> Rational {
    (&side.low + &side.high) / Rational::from(2)
}
