//! The layers of Keras.

use safecount_core::error::{Error, Result};
use safecount_core::network::Norm;

use super::bias::{add_bias, along};
use super::call::{CallSite, missing};
use super::kind::unknown;
use super::{activations, spatial};
use crate::tensor::{Reduction, Tensor, shape};
use crate::tensorflow::exactly;

/// The least that `Normalization` divides by: `keras.backend.epsilon()`.
const LEAST_DEVIATION: f64 = 1e-7;

#[rustfmt::skip]
const IDLE_OUTSIDE_TRAINING: &[&str] = &[
    "Dropout", "SpatialDropout1D", "SpatialDropout2D", "AlphaDropout", "GaussianDropout",
    "GaussianNoise", "ActivityRegularization", "Identity",
];

pub(super) fn lower(site: &mut CallSite) -> Result<Tensor> {
    match site.layer.class {
        "Concatenate" => {
            let (parts, axis) = (site.inputs()?, site.integer("axis")?.unwrap_or(-1));
            site.builder.concatenate(&parts, axis)
        }
        "Add" | "Subtract" | "Multiply" | "Average" | "Maximum" | "Minimum" => merge(site),
        _ if site
            .positional
            .first()
            .is_some_and(|it| it.get(1).is_some()) =>
        {
            Err(unknown())
        }
        _ => {
            let value = site.input()?;
            single(site, &value)
        }
    }
}

fn single(site: &mut CallSite, value: &Tensor) -> Result<Tensor> {
    match site.layer.class {
        "Dense" => dense(site, value),
        "BatchNormalization" | "BatchNormalizationV1" | "BatchNormalizationV2" => {
            batch_normalization(site, value)
        }
        "LayerNormalization" => layer_normalization(site, value),
        "Normalization" => normalization(site, value),
        "Rescaling" => {
            let scale = site.option("scale").ok_or_else(|| missing("scale"))?;
            let scaled = site.builder.multiply(value, &site.tensor(scale)?)?;
            match site.option("offset") {
                Some(offset) => site.builder.add(&scaled, &site.tensor(offset)?),
                None => Ok(scaled),
            }
        }
        "Flatten" => {
            let value = spatial::channels_last(site, value)?.0;
            value.reshaped(&[1, value.elements()])
        }
        "Reshape" => {
            let shape = site.integers("target_shape")?.unwrap_or_default();
            site.builder.reshape(value, &[&[1], &shape[..]].concat())
        }
        "Permute" => {
            let order = site.integers("dims")?.unwrap_or_default();
            site.builder.transpose(value, &[&[0], &order[..]].concat())
        }
        class if IDLE_OUTSIDE_TRAINING.contains(&class) => {
            for name in ["rate", "noise_shape", "stddev", "data_format", "l1", "l2"] {
                site.option(name);
            }
            Ok(value.clone())
        }
        _ => match activations::layer(site, value)? {
            Some(result) => Ok(result),
            None => spatial::lower(site, value),
        },
    }
}

fn dense(site: &mut CallSite, value: &Tensor) -> Result<Tensor> {
    let (kernel, units) = (site.weight("kernel")?, site.integer("units")?);
    match (kernel.shape(), value.shape().last()) {
        (&[rows, columns], Some(&width)) if rows == width && Some(columns as i64) == units => {}
        (shape, _) => {
            return Err(Error::invalid(format!(
                "a kernel of shape {shape:?} does not fit its `units` and its input of shape {:?}",
                value.shape()
            )));
        }
    }
    let product = site.builder.product([value, &kernel], [false; 2])?;
    let biased = add_bias(site, product)?;
    activations::follow(site, biased)
}

fn batch_normalization(site: &mut CallSite, value: &Tensor) -> Result<Tensor> {
    let axes = site.integers("axis")?.unwrap_or(vec![-1]);
    let epsilon = site.number("epsilon")?.ok_or_else(|| missing("epsilon"))?;
    // The list of weights follows `scale`, and refuses the further ones of `renorm`.
    site.option("scale");
    site.option("renorm");
    let mean = along(&site.weight("moving_mean")?, value, &axes)?;
    let variance = along(&site.weight("moving_variance")?, value, &axes)?;
    let mut result = site
        .builder
        .standardise(value, [&mean, &variance], epsilon)?;
    if let Some(gamma) = site.optional_weight("gamma")? {
        result = site
            .builder
            .multiply(&result, &along(&gamma, value, &axes)?)?;
    }
    match site.optional_weight("beta")? {
        Some(beta) => site.builder.add(&result, &along(&beta, value, &axes)?),
        None => Ok(result),
    }
}

fn layer_normalization(site: &mut CallSite, value: &Tensor) -> Result<Tensor> {
    let axes = site.integers("axis")?.unwrap_or(vec![-1]);
    let epsilon = site.number("epsilon")?.ok_or_else(|| missing("epsilon"))?;
    let own = shape::axes(&axes, value.shape.rank())?;
    let first = value.shape.rank() - own.len();
    if site.flag("rms_scaling")? || first == 0 || !own.into_iter().eq(first..value.shape.rank()) {
        return Err(Error::unsupported(
            "only the last axes, without `rms_scaling`, are supported",
        ));
    }
    // The list of weights follows these.
    site.option("scale");
    site.option("center");
    let (gamma, beta) = (
        site.optional_weight("gamma")?,
        site.optional_weight("beta")?,
    );
    let (width, is_centred) = (value.shape[first..].iter().product(), true);
    let norm = Norm {
        epsilon,
        is_centred,
    };
    site.builder
        .normalise(value, width, norm, [gamma.as_ref(), beta.as_ref()])
}

fn normalization(site: &mut CallSite, value: &Tensor) -> Result<Tensor> {
    let mut axes = site.optional_axes()?.unwrap_or_default();
    axes.sort_by_key(|&axis| value.axis(axis).ok());
    let [mean, variance] = ["mean", "variance"].map(|role| {
        let stored = match site.option(role) {
            Some(given) => site.tensor(given)?,
            None => site.weight(role)?,
        };
        // Its own axes are the last of those that the layer keeps.
        let mut shape = vec![1; value.shape().len()];
        for (&axis, &size) in axes.iter().rev().zip(stored.shape().iter().rev()) {
            shape[value.axis(axis)?] = size;
        }
        site.builder
            .broadcast(&stored.reshaped(&shape)?, value.shape())
    });
    let least = site.rounded(LEAST_DEVIATION);
    let (mean, deviation) = (mean?, variance?.map(f64::sqrt)?.map(|it| it.max(least))?);
    if site.flag("invert")? {
        let scaled = site.builder.multiply(value, &deviation)?;
        return site.builder.add(&scaled, &mean);
    }
    let centred = site.builder.subtract(value, &mean)?;
    site.builder.divide(&centred, &deviation)
}

fn merge(site: &mut CallSite) -> Result<Tensor> {
    let mut terms = site.inputs()?;
    let builder = &mut *site.builder;
    // Unlike NumPy, these layers add a missing axis after the batch.
    let rank = terms.iter().map(|term| term.shape().len()).max();
    for term in &mut terms {
        while Some(term.shape().len()) < rank {
            *term = builder.unsqueeze(term, &[1])?;
        }
    }
    match site.layer.class {
        "Add" => builder.combine(&terms, Reduction::Sum),
        "Average" => builder.combine(&terms, Reduction::Mean),
        "Maximum" => builder.combine(&terms, Reduction::Max),
        "Minimum" => builder.combine(&terms, Reduction::Min),
        "Subtract" => exactly(&terms).and_then(|[left, right]| builder.subtract(left, right)),
        _ => exactly(&terms).and_then(|[left, right]| builder.multiply(left, right)),
    }
}
