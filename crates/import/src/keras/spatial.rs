//! The layers that work along one or two spatial axes: convolution, pooling, padding and cropping.

use safecount_core::error::{Error, Result};

use super::call::{CallSite, missing};
use super::{activations, bias, kind};
use crate::tensor::{Index, Padding, Reduction, Tensor, Window};

pub(super) fn lower(site: &mut CallSite, value: &Tensor) -> Result<Tensor> {
    let class = site.layer.class;
    let split = |end, axes| class.strip_suffix(end).map(|kind| (kind, axes));
    let (kind, axes) = (split("1D", 1).or(split("2D", 2))).ok_or_else(kind::unknown)?;
    let lower = match kind {
        "Conv" => convolve,
        "AveragePooling" | "MaxPooling" => pool,
        "GlobalAveragePooling" | "GlobalMaxPooling" => pool_all,
        "ZeroPadding" => pad,
        "Cropping" => crop,
        _ => return Err(kind::unknown()),
    };
    if value.shape().len() != axes + 2 {
        let cause = format!(
            "an input of shape {:?} does not have {} axes",
            value.shape(),
            axes + 2
        );
        return Err(Error::invalid(cause));
    }
    let (value, was_first) = channels_last(site, value)?;
    let mut result = lower(site, &value)?;
    if was_first && let rank @ 3.. = result.shape().len() as i64 {
        let order: Vec<_> = [0, rank - 1].into_iter().chain(1..rank - 1).collect();
        result = site.builder.transpose(&result, &order)?;
    }
    activations::follow(site, result)
}

/// The value with its channels last, and whether they came first.
pub(super) fn channels_last(site: &mut CallSite, value: &Tensor) -> Result<(Tensor, bool)> {
    match (site.text("data_format")?, value.shape().len() as i64) {
        (None | Some("channels_last"), _) | (Some("channels_first"), ..3) => {
            Ok((value.clone(), false))
        }
        (Some("channels_first"), rank) => {
            let order: Vec<_> = [0].into_iter().chain(2..rank).chain([1]).collect();
            Ok((site.builder.transpose(value, &order)?, true))
        }
        (Some(other), _) => Err(Error::invalid(format!("{other:?} is no `data_format`"))),
    }
}

fn convolve(site: &mut CallSite, value: &Tensor) -> Result<Tensor> {
    if site.source.backend.as_deref() == Some("theano") {
        let cause = "Theano mirrors its kernels; convert the model to another backend";
        return Err(Error::unsupported(cause));
    }
    let (kernel, axes) = (site.weight("kernel")?, value.shape().len() - 2);
    let groups = site.integer("groups")?.unwrap_or(1);
    if groups < 1 {
        return Err(Error::invalid("`groups` is below 1"));
    }
    let mut shape = site.integers("kernel_size")?.unwrap_or_default();
    shape.push(value.shape()[axes + 1] as i64 / groups);
    shape.extend(site.integer("filters")?);
    if !kernel
        .shape()
        .iter()
        .map(|&size| size as i64)
        .eq(shape.iter().copied())
    {
        let cause = format!(
            "its kernel has shape {:?} instead of {shape:?}",
            kernel.shape()
        );
        return Err(Error::invalid(cause));
    }
    let window = Window {
        strides: pair(site, "strides", axes)?.unwrap_or([1, 1]),
        dilations: pair(site, "dilation_rate", axes)?.unwrap_or([1, 1]),
        padding: padding(site)?,
    };
    let kernel = kernel.reshaped(&[&[1][axes - 1..], kernel.shape()].concat())?;
    let result = as_image(value, |it| site.builder.convolve_nhwc(it, &kernel, window))?;
    bias::add_bias(site, result)
}

fn pool(site: &mut CallSite, value: &Tensor) -> Result<Tensor> {
    let axes = value.shape().len() - 2;
    let extent = pair(site, "pool_size", axes)?.ok_or_else(|| missing("pool_size"))?;
    let window = Window {
        strides: pair(site, "strides", axes)?.unwrap_or(extent),
        dilations: [1, 1],
        padding: padding(site)?,
    };
    let by = reduction(site);
    as_image(value, |image| {
        site.builder.pool_nhwc(image, by, extent, window)
    })
}

fn pool_all(site: &mut CallSite, value: &Tensor) -> Result<Tensor> {
    let axes: Vec<_> = (1..value.shape().len() as i64 - 1).collect();
    let (by, keep_axes) = (reduction(site), site.flag("keepdims")?);
    site.builder.reduce(value, by, &axes, keep_axes)
}

fn reduction(site: &CallSite) -> Reduction {
    match site.layer.class.contains("Max") {
        true => Reduction::Max,
        false => Reduction::Mean,
    }
}

fn pad(site: &mut CallSite, value: &Tensor) -> Result<Tensor> {
    let zeros = margins(site, "padding", value)?;
    site.builder.pad_zeros(value, &zeros)
}

fn crop(site: &mut CallSite, value: &Tensor) -> Result<Tensor> {
    let margins = margins(site, "cropping", value)?;
    let part = |&[start, end]: &[i64; 2]| Index::Range(Some(start), (end > 0).then_some(-end), 1);
    let parts: Vec<_> = margins.as_chunks().0.iter().map(part).collect();
    site.builder.index(value, &parts)
}

/// Two counts for each axis of `value`, from an option that has them for the spatial ones.
fn margins(site: &mut CallSite, name: &str, value: &Tensor) -> Result<Vec<i64>> {
    let given = site.integers(name)?.ok_or_else(|| missing(name))?;
    if given.len() + 4 != 2 * value.shape().len() || given.iter().any(|&count| count < 0) {
        return Err(Error::invalid(format!(
            "`{name}` does not give both ends of each axis"
        )));
    }
    Ok([&[0, 0], &given[..], &[0, 0]].concat())
}

/// Lets `apply` treat one spatial axis as the width of an image of height 1.
fn as_image(value: &Tensor, apply: impl FnOnce(&Tensor) -> Result<Tensor>) -> Result<Tensor> {
    let &[batch, width, channels] = value.shape() else {
        return apply(value);
    };
    let result = apply(&value.reshaped(&[batch, 1, width, channels])?)?;
    result.reshaped(&[&[batch], &result.shape()[2..]].concat())
}

/// An option for height and width.
fn pair(site: &mut CallSite, name: &str, axes: usize) -> Result<Option<[i64; 2]>> {
    match (site.integers(name)?.as_deref(), axes) {
        (None, _) => Ok(None),
        (Some(&[width]), 1) => Ok(Some([1, width])),
        (Some(&[both]), _) => Ok(Some([both; 2])),
        (Some(&[height, width]), 2) => Ok(Some([height, width])),
        _ => Err(Error::invalid(format!(
            "`{name}` does not fit the layer's axes"
        ))),
    }
}

fn padding(site: &mut CallSite) -> Result<Padding> {
    match site.text("padding")?.unwrap_or("valid") {
        "valid" => Ok(Padding::Valid),
        "same" => Ok(Padding::Same),
        "causal" => Ok(Padding::Causal),
        other => Err(Error::unsupported(format!(
            "padding {other:?} is not supported"
        ))),
    }
}
