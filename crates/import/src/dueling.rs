//! The head of a dueling Q-network.

use safecount_core::error::{Error, Result};
use safecount_core::network::{Builder, Step, Vector};

/// Appends `value + advantages - mean(advantages)`.
pub(super) fn append(builder: &mut Builder, value: Vector, advantages: Vector) -> Result<Vector> {
    let (values, actions) = (builder.width(value), builder.width(advantages));
    if values != 1 {
        let cause = format!("a dueling head needs one state value, not {values}");
        return Err(Error::mismatch(cause));
    }
    let total = builder.push(Step::Sum {
        input: advantages,
        groups: vec![(0..actions).collect()],
    })?;
    let minus_mean = builder.push(Step::Divide {
        input: total,
        divisors: vec![-(actions as f64)],
    })?;
    let mut result = advantages;
    for term in [value, minus_mean] {
        let repeated = builder.push(Step::Gather(vec![(term, 0); actions]))?;
        result = builder.push(Step::Add(result, repeated))?;
    }
    Ok(result)
}

/// The same for one layer that holds the value first, and then the advantages.
pub(super) fn append_joined(builder: &mut Builder, joined: Vector) -> Result<Vector> {
    let rest = (1..builder.width(joined)).map(|index| (joined, index));
    let advantages = builder.push(Step::Gather(rest.collect()))?;
    let value = builder.push(Step::Gather(vec![(joined, 0)]))?;
    append(builder, value, advantages)
}
