//! The arguments that each operator on tensors reads. Any other might change the result.

use safecount_core::error::{Error, Result};

use super::value::Arguments;
use crate::torch::shown;

/// Keywords that change no value. The caller looks at `dtype`.
const HARMLESS: [&str; 5] = ["dtype", "device", "layout", "memory_format", "pin_memory"];

pub(super) fn check(name: &str, all: &Arguments) -> Result<()> {
    let is_read = |keyword: &str| match name {
        "add" | "sub" | "rsub" => keyword == "alpha",
        "addmm" => keyword == "alpha" || keyword == "beta",
        "gelu" => keyword == "approximate",
        "expand" => keyword == "implicit",
        _ => false,
    };
    let mut given = all.keywords.iter().filter(|it| !it.1.is_none());
    if let Some((keyword, _)) = given.find(|it| !is_read(&it.0) && !HARMLESS.contains(&&*it.0)) {
        return Err(unknown(&format!("{name}({keyword}=...)")));
    }
    let count = all.positional.iter().rposition(|it| !it.is_none());
    match (count.map_or(0, |last| last + 1), most_positional(name)) {
        (count, Some(most)) if count > most => {
            Err(unknown(&format!("{name} with {count} arguments")))
        }
        _ => Ok(()),
    }
}

/// `None` for an operator that is not read, or that looks at all of its arguments.
fn most_positional(name: &str) -> Option<usize> {
    Some(match name {
        "abs" | "neg" | "sqrt" | "relu" | "relu6" | "tanh" | "sigmoid" | "silu" | "t" | "dim"
        | "clone" | "contiguous" | "detach" | "cpu" | "cuda" | "data" | "hstack" => 1,
        "gelu" | "mish" | "erf" | "selu" | "hardsigmoid" | "hardswish" | "rsqrt" | "square"
        | "reciprocal" | "exp" | "numel" | "zeros" | "ones" | "zeros_like" | "ones_like" => 1,
        "celu"
        | "index"
        | "prelu"
        | "pow"
        | "minimum"
        | "maximum"
        | "fill"
        | "unbind"
        | "expand"
        | "type_as"
        | "repeat"
        | "flip"
        | "new_zeros"
        | "new_ones"
        | "reflection_pad1d"
        | "reflection_pad2d"
        | "replication_pad1d"
        | "replication_pad2d"
        | "adaptive_avg_pool1d"
        | "adaptive_avg_pool2d"
        | "adaptive_max_pool1d"
        | "adaptive_max_pool2d" => 2,
        "softplus" | "min" | "max" | "amin" | "amax" | "copy" | "roll" | "index_select"
        | "constant_pad_nd" => 3,
        "mul" | "div" | "true_divide" | "matmul" | "mm" | "leaky_relu" | "clamp_min"
        | "clamp_max" | "cat" | "concat" | "concatenate" | "stack" | "size" | "unsqueeze"
        | "squeeze" | "view" | "reshape" | "permute" | "expand_as" => 2,
        "add" | "sub" | "rsub" | "linear" | "addmm" | "softmax" | "log_softmax" | "sum"
        | "mean" | "hardtanh" | "clamp" | "clip" | "chunk" | "split" | "split_with_sizes"
        | "dropout" | "feature_dropout" | "alpha_dropout" | "flatten" | "unflatten" | "select"
        | "transpose" => 3,
        "unfold" | "elu" | "pad" | "narrow" | "rms_norm" => 4,
        "slice" => 5,
        "layer_norm" | "group_norm" | "max_pool1d" | "max_pool2d" | "avg_pool1d" | "avg_pool2d" => {
            6
        }
        "conv1d" | "conv2d" | "_convolution_mode" => 7,
        "batch_norm" | "instance_norm" => 9,
        "_convolution" => 13,
        _ => return None,
    })
}

pub(super) fn unknown(name: &str) -> Error {
    let name = shown(name);
    Error::unsupported(format!("`{name}` is not among the operators that are read"))
}
