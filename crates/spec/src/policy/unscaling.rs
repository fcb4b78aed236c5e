//! Actions that the trainer maps from [-1, 1] to its action space, outside the network.

use safecount_core::error::{Error, Result};
use safecount_core::number::{Rational, rational};
use safecount_core::source::decimal;
use safecount_core::source::yaml::Pair;

use super::Scale;
use super::scale::Encoding;

/// The scale of an action whose space has these `ends`, unless it is the one `described`.
///
/// Without `encoded`, the range is in the units of the space. So is an `encoded` that was written for
/// a policy that clips to the space: it spells out the space's ends, or lies within them and beyond
/// the network's reach. Any other is in the network's units.
pub(super) fn described(
    ends: [f64; 2],
    described: &Scale,
    has_encoded: bool,
) -> Result<Option<Scale>> {
    let Pair(first, second) = &described.encoded;
    let [low, high] = ends.map(|end| written(end, &[first, second]));
    let (low, high) = (low?, high?);
    let unit = [&-Rational::ONE, &Rational::ONE];
    let [least, most] = [first.min(second), first.max(second)];
    let is_within = |[from, to]: [&Rational; 2]| from <= least && most <= to;
    let is_of_space = !has_encoded
        || [least, most] == [&low, &high]
        || is_within([&low, &high]) && !is_within(unit);
    if !is_of_space || [&low, &high] == unit {
        return Ok(None);
    }
    if low == high {
        let value = decimal::show(&low);
        let cause = format!("the checkpoint's action space fixes it at {value}; give `encoded`");
        return Err(Error::mismatch(cause));
    }
    let output = |value: &Rational| (value + value - &low - &high) / (&high - &low);
    let encoded = Pair(output(first), output(second));
    Scale::new(described.range.clone(), Some(encoded), Encoding::Linear).map(Some)
}

/// The decimal that was rounded to `end`: one of `known`, or else the shortest.
fn written(end: f64, known: &[&Rational]) -> Result<Rational> {
    let narrow = end as f32;
    match known
        .iter()
        .find(|it| rational::nearest(it) as f32 == narrow)
    {
        Some(&found) => Ok(found.clone()),
        None if f64::from(narrow) == end => decimal::parse(&format!("{narrow:e}")),
        None => decimal::shortest(end),
    }
}
