//! The float32 inputs of a box.

use safecount_core::number::Rational;
use safecount_core::number::rational::{from_float, nearest};
use safecount_core::query::Side;

/// Turns positions in a box into float32 inputs.
pub(in crate::count) struct Grid(Vec<Axis>);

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
        Self(sides.iter().map(Axis::new).collect())
    }

    /// `position` gives a number from -1 to 1 for each free side.
    pub(in crate::count) fn input(&self, mut position: impl Iterator<Item = f64>) -> Vec<f32> {
        let value = |axis: &Axis| {
            let offset = axis
                .reach
                .map_or(0.0, |reach| reach * position.next().unwrap_or(0.0));
            ((axis.centre + offset) as f32).clamp(axis.first, axis.last)
        };
        self.0.iter().map(value).collect()
    }

    /// The position of an input, if it is one of the box's.
    pub(in crate::count) fn position(&self, input: &[f32]) -> Option<Vec<f64>> {
        let pairs = || self.0.iter().zip(input);
        let is_inside = pairs().all(|(axis, value)| (axis.first..=axis.last).contains(value));
        let along = |(axis, &value): (&Axis, &f32)| {
            let reach = axis.reach?.max(f64::MIN_POSITIVE);
            Some(((f64::from(value) - axis.centre) / reach).clamp(-1.0, 1.0))
        };
        (is_inside && input.len() == self.0.len()).then(|| pairs().filter_map(along).collect())
    }
}

impl Axis {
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
