//! One call of a layer: its operands, weights and options.
//!
//! It records which options are read. One that is left might change the result, so it is an error.

use std::collections::{BTreeMap, BTreeSet};

use safecount_core::error::{Error, Result};
use serde_json::Value;

use super::config::{LayerConfig, Link};
use super::json::{self, children, expected, shown};
use crate::tensor::{Tensor, TensorBuilder};
use crate::tensorflow::quantised;

/// Options that concern only training, names or the model's input, and the ends of more such.
#[rustfmt::skip]
const HARMLESS: &[&str] = &[
    "name", "trainable", "batch_input_shape", "batch_shape", "input_shape", "input_dim",
    "dynamic", "autocast", "seed", "momentum", "synchronized", "fused", "renorm_clipping",
    "renorm_momentum", "use_bias", "center", "sparse", "ragged",
];
const HARMLESS_ENDS: [&str; 3] = ["_initializer", "_regularizer", "_constraint"];

/// The options that are read, and for which `None` means what leaving them out does.
#[rustfmt::skip]
const OPTIONAL: &[&str] = &["data_format", "dtype", "keepdims", "max_value", "strides"];

/// What the lowering needs to know of the file.
pub(super) struct Source<'a> {
    pub format: &'static str,
    pub size: usize,
    pub version: Option<String>,
    pub backend: Option<String>,
    /// Reads one of a layer's [`LayerConfig::weights`].
    pub fetch: &'a dyn Fn(&mut TensorBuilder, &str) -> Result<Tensor>,
}

/// A call's results. A nested model may fail in some of them only.
pub(super) type Results = Result<Vec<Result<Tensor>>>;

pub(super) fn major(version: &str) -> Option<u32> {
    version.split('.').next()?.parse().ok()
}

impl Link {
    pub(super) fn follow(self, results: &[Results]) -> Result<Tensor> {
        let absent = || Error::invalid("a layer reads a tensor that nothing computes");
        let all = results.get(self.call).ok_or_else(absent)?;
        let all = all.as_ref().map_err(Error::clone)?;
        all.get(self.output).ok_or_else(absent)?.clone()
    }
}

pub(super) struct CallSite<'a> {
    pub builder: &'a mut TensorBuilder,
    pub source: &'a Source<'a>,
    pub layer: &'a LayerConfig<'a>,
    results: &'a [Results],
    pub positional: Vec<&'a Value>,
    /// From the config and the call together.
    unread: BTreeMap<&'a str, &'a Value>,
    /// The options that are `None`. That switches off one that is never asked for.
    nones: BTreeSet<&'a str>,
}

impl<'a> CallSite<'a> {
    pub(super) fn new(
        builder: &'a mut TensorBuilder,
        source: &'a Source<'a>,
        layer: &'a LayerConfig<'a>,
        results: &'a [Results],
        [positional, named]: [&'a Value; 2],
    ) -> Self {
        let options = [layer.config, named]
            .into_iter()
            .flat_map(Value::as_object)
            .flatten();
        let matters = |name: &str| {
            !HARMLESS.contains(&name) && !HARMLESS_ENDS.iter().any(|end| name.ends_with(end))
        };
        let options = options.map(|(name, value)| (&**name, value));
        let (nones, unread): (BTreeMap<_, _>, _) = options
            .filter(|it| matters(it.0))
            .partition(|it| it.1.is_null());
        Self {
            builder,
            source,
            layer,
            results,
            positional: children(positional),
            nones: nones
                .into_keys()
                .filter(|it| !unread.contains_key(it))
                .collect(),
            unread,
        }
    }

    /// The same call, for a layer that serves as this one's activation.
    pub(super) fn inner<'b>(&'b mut self, layer: &'b LayerConfig<'b>) -> CallSite<'b> {
        CallSite::new(self.builder, self.source, layer, &[], [&Value::Null; 2])
    }

    pub(super) fn option(&mut self, name: &str) -> Option<&'a Value> {
        self.unread.remove(name)
    }

    /// The first of these options that is given.
    pub(super) fn any_option(&mut self, names: &[&str]) -> Option<&'a Value> {
        names.iter().find_map(|name| self.option(name))
    }

    pub(super) fn ignore_options(&mut self) {
        self.unread.clear();
    }

    fn parsed<T>(&mut self, name: &str, parse: fn(&'a Value) -> Result<T>) -> Result<Option<T>> {
        if self.nones.contains(name) && !OPTIONAL.contains(&name) {
            return Err(Error::unsupported(format!(
                "`{name}: None` is not supported"
            )));
        }
        let value = self.option(name).map(parse).transpose();
        value.map_err(|error| error.at(format!("`{name}`")))
    }

    pub(super) fn flag(&mut self, name: &str) -> Result<bool> {
        let parse = |value: &Value| {
            value
                .as_bool()
                .ok_or_else(|| expected("true or false", value))
        };
        Ok(self.parsed(name, parse)?.unwrap_or(false))
    }

    pub(super) fn text(&mut self, name: &str) -> Result<Option<&'a str>> {
        self.parsed(name, |value| {
            value.as_str().ok_or_else(|| expected("text", value))
        })
    }

    pub(super) fn integer(&mut self, name: &str) -> Result<Option<i64>> {
        self.parsed(name, |value| json::integer_tensor(value)?.as_integer())
    }

    pub(super) fn integers(&mut self, name: &str) -> Result<Option<Vec<i64>>> {
        self.parsed(name, json::integers)
    }

    /// The option `axis`, where `None` has a meaning that the caller knows.
    pub(super) fn optional_axes(&mut self) -> Result<Option<Vec<i64>>> {
        self.nones.remove("axis");
        self.integers("axis")
    }

    /// The axis of a softmax. `None` is the last one in TensorFlow and all of them in Keras 3, which is
    /// the same only for a single row.
    pub(super) fn softmax_axis(&mut self, value: &Tensor) -> Result<i64> {
        if value.shape().last() == Some(&value.elements()) || self.layer.class == "TFOpLambda" {
            self.nones.remove("axis");
        }
        Ok(self.integer("axis")?.unwrap_or(-1))
    }

    pub(super) fn number(&mut self, name: &str) -> Result<Option<f64>> {
        Ok(self.parsed(name, json::number)?.map(|it| self.rounded(it)))
    }

    /// A number of the config as the layer computes with it.
    pub(super) fn rounded(&self, number: f64) -> f64 {
        match policy(&self.layer.config["dtype"]) {
            "float64" => number,
            _ => f64::from(number as f32),
        }
    }

    /// The result of another call, or a constant.
    pub(super) fn tensor(&self, value: &Value) -> Result<Tensor> {
        match Link::all(value)[..] {
            [] => json::float_tensor(value)?.map(|number| self.rounded(number)),
            [link] => link.follow(self.results),
            _ => Err(Error::invalid(
                "it is given several tensors in place of one",
            )),
        }
    }

    /// The argument at a position, or under one of `names`.
    pub(super) fn argument(&mut self, position: usize, names: &[&str]) -> Result<&'a Value> {
        let given = self.positional.get_mut(position).filter(|it| !it.is_null());
        let given = given.map(|value| std::mem::replace(value, &Value::Null));
        (given.or_else(|| self.any_option(names))).ok_or_else(|| missing(names[0]))
    }

    pub(super) fn input(&mut self) -> Result<Tensor> {
        let value = self.argument(0, &["inputs", "x", "x1"])?;
        self.tensor(value)
    }

    /// The first argument, as a list of tensors.
    pub(super) fn inputs(&mut self) -> Result<Vec<Tensor>> {
        let value = self.argument(0, &["inputs", "xs", "x"])?;
        match Link::read(value) {
            Some(link) => Ok(vec![link.follow(self.results)?]),
            None => children(value)
                .into_iter()
                .map(|it| self.tensor(it))
                .collect(),
        }
    }

    /// `None` if the layer is configured without it.
    pub(super) fn optional_weight(&mut self, role: &str) -> Result<Option<Tensor>> {
        let Some(index) = self.layer.roles().iter().position(|&it| it == role) else {
            return Ok(None);
        };
        let keys = self.layer.weights.as_ref().map_err(Error::clone)?;
        let key = keys.get(index).ok_or_else(|| missing(role))?;
        let tensor = (self.source.fetch)(self.builder, key);
        Ok(Some(tensor.map_err(|error| error.at(format!("`{role}`")))?))
    }

    pub(super) fn weight(&mut self, role: &str) -> Result<Tensor> {
        self.optional_weight(role)?.ok_or_else(|| missing(role))
    }

    pub(super) fn check_inference(&mut self) -> Result<()> {
        match self.option("training") {
            Some(mode) if *mode != false && *mode != 0 => Err(Error::unsupported(
                "it is called with `training=True`, so it keeps training in use; \
                 build the model without that argument",
            )),
            _ => Ok(()),
        }
    }

    pub(super) fn check_all_read(&self) -> Result<()> {
        let is_checked = |name: &str, value| name == "dtype" && check_float(value).is_ok();
        if let Some((name, value)) = self.unread.iter().find(|it| !is_checked(it.0, it.1)) {
            let (name, value) = (name.escape_debug(), shown(value));
            return Err(Error::unsupported(format!(
                "`{name}: {value}` is not supported"
            )));
        }
        match self.positional.iter().position(|value| !value.is_null()) {
            Some(index) => Err(Error::unsupported(format!(
                "argument {index} is not supported"
            ))),
            None => Ok(()),
        }
    }
}

/// The name of a `dtype`, which may be wrapped in a policy.
fn policy(dtype: &Value) -> &str {
    let name = dtype.as_str().or(dtype["config"]["name"].as_str());
    let default = if dtype.is_null() {
        "float32"
    } else {
        "an unknown `dtype`"
    };
    name.or(dtype["config"]["mode"].as_str()).unwrap_or(default)
}

pub(super) fn check_float(dtype: &Value) -> Result<()> {
    let name = policy(dtype);
    match name.trim_start_matches("mixed_") {
        "float16" | "bfloat16" | "float32" | "float64" | "_infer" => Ok(()),
        _ if name.contains("_from_") || dtype["config"]["mode"].is_string() => {
            Err(quantised(&name.escape_debug().to_string()))
        }
        _ => Err(Error::unsupported(format!(
            "it holds {}, and only floats are supported",
            name.escape_debug()
        ))),
    }
}

pub(super) fn missing(name: &str) -> Error {
    Error::invalid(format!("`{name}` is missing"))
}
