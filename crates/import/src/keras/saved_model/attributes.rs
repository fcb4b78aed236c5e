//! The attributes of a graph's nodes. Each is read, known to be harmless, or refused.

use safecount_core::error::{Error, Result};
use serde_json::Value;

use super::proto::{Attribute, List, Node};
use crate::tensor::{Padding, Window};

/// These repeat what the operands show, or concern only gradients, speed or messages.
#[rustfmt::skip]
const HARMLESS: &[&str] = &[
    "N", "T", "num", "shape", "message", "grad_a", "grad_b", "grad_x", "grad_y",
    "use_cudnn_on_gpu", "exponential_avg_factor",
];

pub(super) fn check(node: &Node) -> Result<()> {
    let mut all = node.attributes.iter();
    match all.find(|(name, value)| !is_known(&node.operation, name, value)) {
        Some((name, _)) => Err(Error::unsupported(format!(
            "the attribute `{}`, or this value of it, is not supported",
            name.escape_debug()
        ))),
        None => Ok(()),
    }
}

fn is_known(operation: &str, name: &str, value: &Attribute) -> bool {
    let is_convolution = matches!(operation, "Conv2D" | "DepthwiseConv2dNative");
    let is_pool = matches!(operation, "AvgPool" | "MaxPool");
    let is_batch_norm = operation.starts_with("FusedBatchNorm");
    match (operation, name) {
        _ if name.starts_with('_') || HARMLESS.contains(&name) => true,
        ("Const", "value") => value.tensor.is_some(),
        ("Cast", "Truncate") => value.flag == Some(false),
        ("LeakyRelu", "alpha") => value.float.is_some(),
        ("Pack" | "Unpack", "axis")
        | ("Split" | "SplitV", "num_split")
        | ("GatherV2", "batch_dims")
        | ("StridedSlice", "begin_mask" | "end_mask" | "ellipsis_mask")
        | ("StridedSlice", "new_axis_mask" | "shrink_axis_mask") => value.int.is_some(),
        ("MatMul", "transpose_a" | "transpose_b")
        | ("BatchMatMul" | "BatchMatMulV2" | "BatchMatMulV3", "adj_x" | "adj_y")
        | ("Sum" | "Mean" | "Max" | "Min" | "Prod", "keep_dims") => value.flag.is_some(),
        ("Squeeze", "squeeze_dims") => value.list.is_some(),
        (_, "epsilon") => is_batch_norm && value.float.is_some(),
        (_, "is_training") => is_batch_norm && value.flag.is_some(),
        (_, "data_format") => value.text() == b"NHWC",
        (_, "padding") => is_convolution || is_pool,
        (_, "strides") => (is_convolution || is_pool) && value.list.is_some(),
        (_, "dilations") => is_convolution && value.list.is_some(),
        (_, "ksize") => is_pool && value.list.is_some(),
        (_, "explicit_paddings") => value.list.as_ref().is_some_and(|it| it.ints.is_empty()),
        // The others name the types of operands and results.
        _ => value.element.is_some(),
    }
}

/// As protobuf writes it in JSON, where 64-bit integers are strings. What is not understood is left out.
pub(super) fn from_json(value: &Value) -> Attribute {
    let int = |value: &Value| value.as_i64().or_else(|| value.as_str()?.parse().ok());
    let ints = |list: &Value| match &list["i"] {
        Value::Null => Some(Vec::new()),
        ints => ints.as_array()?.iter().map(int).collect(),
    };
    Attribute {
        list: value.get("list").and_then(ints).map(|ints| List { ints }),
        // Text is in Base64. Left so, it matches no padding or layout, and is refused.
        text: value["s"].as_str().map(Vec::from),
        int: int(&value["i"]),
        float: value["f"].as_f64().map(|it| it as f32),
        flag: value["b"].as_bool(),
        element: value["type"].as_str().map(|it| i32::from(it == "DT_FLOAT")),
        ..Attribute::default()
    }
}

impl Node {
    pub(super) fn get(&self, name: &str) -> Option<&Attribute> {
        self.attributes.get(name)
    }

    pub(super) fn int(&self, name: &str) -> i64 {
        self.get(name).map_or(0, Attribute::int)
    }

    pub(super) fn ints(&self, name: &str) -> &[i64] {
        let list = self.get(name).and_then(|it| it.list.as_ref());
        list.map_or(&[], |it| &it.ints)
    }

    pub(super) fn flag(&self, name: &str) -> bool {
        self.get(name).is_some_and(Attribute::flag)
    }

    pub(super) fn float(&self, name: &str, default: f32) -> f64 {
        self.get(name).map_or(default, Attribute::float).into()
    }

    pub(super) fn check_channels_last(&self) -> Result<()> {
        match self
            .get("data_format")
            .is_none_or(|it| it.text() == b"NHWC")
        {
            true => Ok(()),
            false => Err(Error::unsupported("only the layout NHWC is supported")),
        }
    }

    /// The height and width in an attribute that also lists batch and channels.
    pub(super) fn pair(&self, name: &str) -> Result<[i64; 2]> {
        match *self.ints(name) {
            [] => Ok([1, 1]),
            [1, height, width, 1] => Ok([height, width]),
            _ => Err(Error::unsupported(format!(
                "`{name}` reaches across batch or channels"
            ))),
        }
    }

    pub(super) fn window(&self) -> Result<Window> {
        self.check_channels_last()?;
        Ok(Window {
            strides: self.pair("strides")?,
            dilations: self.pair("dilations")?,
            padding: match self.get("padding").map(Attribute::text) {
                Some(b"VALID") => Padding::Valid,
                Some(b"SAME") => Padding::Same,
                _ => {
                    return Err(Error::unsupported(
                        "only SAME and VALID padding are supported",
                    ));
                }
            },
        })
    }
}
