//! The built-in operators. Options are read by their numbers in each operator's own table.

use safecount_core::error::{Error, Result};
use safecount_core::network::{Activation, Head};

use super::flatbuffer::Table;
use crate::tensor::{Index, Padding, Reduction, Tensor, TensorBuilder, Window};
use crate::tensorflow::{DataType, exactly, quantised, recurrent};

/// The schema's names: of the operators that are lowered, and of those that policies often hold.
#[rustfmt::skip]
const NAMES: &[(i64, &str)] = &[
    (0, "ADD"), (1, "AVERAGE_POOL_2D"), (2, "CONCATENATION"), (3, "CONV_2D"),
    (4, "DEPTHWISE_CONV_2D"), (6, "DEQUANTIZE"), (9, "FULLY_CONNECTED"), (11, "L2_NORMALIZATION"),
    (14, "LOGISTIC"), (16, "LSTM"), (17, "MAX_POOL_2D"), (18, "MUL"), (19, "RELU"),
    (20, "RELU_N1_TO_1"), (21, "RELU6"), (22, "RESHAPE"), (24, "RNN"), (25, "SOFTMAX"),
    (27, "SVDF"), (28, "TANH"), (34, "PAD"), (35, "UNIDIRECTIONAL_SEQUENCE_RNN"), (36, "GATHER"),
    (37, "BATCH_TO_SPACE_ND"), (38, "SPACE_TO_BATCH_ND"), (39, "TRANSPOSE"), (40, "MEAN"),
    (41, "SUB"), (42, "DIV"), (43, "SQUEEZE"), (44, "UNIDIRECTIONAL_SEQUENCE_LSTM"),
    (45, "STRIDED_SLICE"), (46, "BIDIRECTIONAL_SEQUENCE_RNN"), (47, "EXP"), (49, "SPLIT"),
    (50, "LOG_SOFTMAX"), (52, "BIDIRECTIONAL_SEQUENCE_LSTM"), (53, "CAST"), (54, "PRELU"),
    (55, "MAXIMUM"), (56, "ARG_MAX"), (57, "MINIMUM"), (58, "LESS"), (59, "NEG"), (61, "GREATER"),
    (64, "SELECT"), (65, "SLICE"), (67, "TRANSPOSE_CONV"), (69, "TILE"), (70, "EXPAND_DIMS"),
    (73, "LOG"), (74, "SUM"), (75, "SQRT"), (76, "RSQRT"), (77, "SHAPE"), (78, "POW"),
    (80, "FAKE_QUANT"), (81, "REDUCE_PROD"), (82, "REDUCE_MAX"), (83, "PACK"), (88, "UNPACK"),
    (89, "REDUCE_MIN"), (92, "SQUARE"), (94, "FILL"), (98, "LEAKY_RELU"),
    (99, "SQUARED_DIFFERENCE"), (101, "ABS"), (102, "SPLIT_V"), (106, "ADD_N"), (111, "ELU"),
    (114, "QUANTIZE"), (117, "HARD_SWISH"), (118, "IF"), (119, "WHILE"), (123, "SELECT_V2"),
    (126, "BATCH_MATMUL"), (142, "VAR_HANDLE"), (143, "READ_VARIABLE"), (144, "ASSIGN_VARIABLE"),
    (146, "RANDOM_STANDARD_NORMAL"), (148, "RANDOM_UNIFORM"), (149, "MULTINOMIAL"), (150, "GELU"),
    (152, "RELU_0_TO_1"),
];

fn name(code: i64) -> Option<&'static str> {
    NAMES.iter().find(|entry| entry.0 == code).map(|it| it.1)
}

/// Looks before the operands do, which may be faulty in some way that says less.
pub(super) fn check_feed_forward(code: i64) -> Result<()> {
    match name(code).unwrap_or_default() {
        name @ ("WHILE" | "SVDF" | "ASSIGN_VARIABLE") => Err(recurrent(name)),
        name if name.ends_with("LSTM") || name.ends_with("RNN") => Err(recurrent(name)),
        name @ ("QUANTIZE" | "FAKE_QUANT") => Err(quantised(name)),
        _ => Ok(()),
    }
}

/// `target` is the type of the first result.
pub(super) fn lower(
    builder: &mut TensorBuilder,
    code: i64,
    operands: &[Tensor],
    (kind, options): (u8, Table),
    target: u8,
) -> Result<Vec<Tensor>> {
    let unknown = || Error::unsupported(format!("built-in operator {code} is not supported"));
    let name = name(code).ok_or_else(unknown)?;
    let results = match (name, operands) {
        ("SPLIT", [axis, value]) => {
            builder.split_evenly(value, axis.as_integer()?, options.int(0)?)
        }
        ("SPLIT_V", [value, lengths, axis]) => {
            builder.split(value, axis.as_integer()?, lengths.as_integers()?)
        }
        ("UNPACK", [value]) => builder.unstack(value, options.int(1)?),
        ("CAST", [value]) => match (value.as_integers(), super::stored(target)?) {
            (Ok(_), DataType::Int32 | DataType::Int64) => Ok(vec![value.clone()]),
            (Err(_), DataType::Float32 | DataType::Float64) => Ok(vec![value.clone()]),
            _ => Err(Error::unsupported("this cast may change values")),
        },
        _ => single(builder, name, operands, options)
            .and_then(|result| fused(builder, name, result, options))
            .map(|result| vec![result]),
    };
    let results = results.and_then(|all| super::options::check(name, kind, options).map(|()| all));
    results.map_err(|error| error.at(name))
}

fn single(
    builder: &mut TensorBuilder,
    name: &str,
    all: &[Tensor],
    options: Table,
) -> Result<Tensor> {
    match (name, all) {
        ("ADD", [left, right]) => builder.add(left, right),
        ("SUB", [left, right]) => builder.subtract(left, right),
        ("MUL", [left, right]) => builder.multiply(left, right),
        ("DIV", [left, right]) => builder.divide(left, right),
        ("MAXIMUM", [left, right]) => builder.maximum(left, right),
        ("MINIMUM", [left, right]) => builder.minimum(left, right),
        ("NEG", [value]) => builder.negate(value),
        ("SQRT", [value]) => builder.power(value, 0.5),
        ("RSQRT", [value]) => builder.power(value, -0.5),
        ("SQUARE", [value]) => builder.power(value, 2.0),
        ("SQUARED_DIFFERENCE", [left, right]) => builder.squared_difference(left, right),
        ("ADD_N", _) => builder.combine(all, Reduction::Sum),
        // Quantised operands are refused before this, so it widens float16 weights.
        ("DEQUANTIZE", [value]) if value.known().is_some() => Ok(value.clone()),

        ("RELU", [value]) => builder.activate(value, Activation::Relu),
        ("RELU6", [value]) => builder.activate(value, Activation::clip(0.0, 6.0)),
        ("RELU_N1_TO_1", [value]) => builder.activate(value, Activation::clip(-1.0, 1.0)),
        ("RELU_0_TO_1", [value]) => builder.activate(value, Activation::clip(0.0, 1.0)),
        ("LEAKY_RELU", [value]) => {
            builder.activate(value, Activation::leaky_relu(options.float(0)?))
        }
        ("PRELU", [value, slopes]) => builder.prelu(value, slopes),
        ("ABS", [value]) => builder.abs(value),
        ("ARG_MAX", [value, axis]) => builder.arg_max(value, axis.as_integer()?, false),
        ("TANH", [value]) => builder.activate(value, Activation::TANH),
        ("LOGISTIC", [value]) => builder.activate(value, Activation::SIGMOID),
        ("ELU", [value]) => builder.activate(value, Activation::elu(1.0)),
        ("GELU", [value]) if options.flag(0)? => builder.activate(value, Activation::GELU_TANH),
        ("GELU", [value]) => builder.activate(value, Activation::GELU),
        ("HARD_SWISH", [value]) => builder.hard_swish(value),
        ("LOG_SOFTMAX", [value]) => builder.softmax(value, Head::LogSoftmax, -1),
        ("SOFTMAX", [value]) => {
            let scaled = builder.multiply(value, &Tensor::scalar(options.float(0)?)?)?;
            builder.softmax(&scaled, Head::Softmax, -1)
        }

        ("FULLY_CONNECTED" | "CONV_2D" | "DEPTHWISE_CONV_2D", [value, weights, bias @ ..]) => {
            let product = match name {
                "FULLY_CONNECTED" => fully_connected(builder, value, weights, options)?,
                _ => convolve(builder, name == "CONV_2D", value, weights, options)?,
            };
            bias.iter()
                .try_fold(product, |all, bias| builder.add(&all, bias))
        }
        ("BATCH_MATMUL", [left, right]) => {
            builder.product([left, right], [options.flag(0)?, options.flag(1)?])
        }
        ("AVERAGE_POOL_2D", [value]) => pool(builder, value, Reduction::Mean, options),
        ("MAX_POOL_2D", [value]) => pool(builder, value, Reduction::Max, options),
        ("MEAN" | "SUM" | "REDUCE_MAX" | "REDUCE_MIN", [value, axes]) => {
            let by = match name {
                "MEAN" => Reduction::Mean,
                "SUM" => Reduction::Sum,
                "REDUCE_MAX" => Reduction::Max,
                _ => Reduction::Min,
            };
            builder.reduce(value, by, axes.as_integers()?, options.flag(0)?)
        }
        _ => rearrange(builder, name, all, options),
    }
}

fn rearrange(
    builder: &mut TensorBuilder,
    name: &str,
    all: &[Tensor],
    options: Table,
) -> Result<Tensor> {
    match (name, all) {
        ("RESHAPE", [value]) => builder.reshape(value, &options.ints(0)?),
        ("RESHAPE", [value, shape]) => builder.reshape(value, shape.as_integers()?),
        ("SQUEEZE", [value]) => builder.squeeze(value, &options.ints(0)?),
        ("EXPAND_DIMS", [value, axis]) => builder.unsqueeze(value, &[axis.as_integer()?]),
        ("TRANSPOSE", [value, order]) => builder.transpose(value, order.as_integers()?),
        ("CONCATENATION", _) => builder.concatenate(all, options.int(0)?),
        ("PACK", _) => builder.stack(all, options.int(1)?),
        ("PAD", [value, zeros]) => builder.pad_zeros(value, zeros.as_integers()?),
        ("SLICE", _) => builder.slice(exactly(all)?),
        ("SPACE_TO_BATCH_ND", _) => builder.space_to_batch(exactly(all)?),
        ("BATCH_TO_SPACE_ND", _) => builder.batch_to_space(exactly(all)?),
        ("GATHER", [value, positions]) if options.int(1)? == 0 => {
            builder.gather(value, positions, options.int(0)?)
        }
        ("STRIDED_SLICE", [value, starts, stops, steps]) if !options.flag(5)? => {
            let masks = (0..5).map(|field| options.int(field));
            let masks = *exactly(&masks.collect::<Result<Vec<_>>>()?)?;
            builder.index(value, &Index::strided([starts, stops, steps], masks)?)
        }
        ("TILE", [value, repeats]) => builder.tile(value, repeats.as_integers()?),
        ("SHAPE", [value]) => value.sizes(),
        ("REDUCE_PROD", [value, axes]) => {
            builder.reduce_product(value, axes.as_integers()?, options.flag(0)?)
        }
        _ => Err(Error::unsupported(
            "this operator, or this use of it, is not supported",
        )),
    }
}

/// Applies the activation that some operators carry in their options.
fn fused(
    builder: &mut TensorBuilder,
    name: &str,
    result: Tensor,
    options: Table,
) -> Result<Tensor> {
    let field = match name {
        "ADD" | "SUB" | "MUL" | "DIV" | "FULLY_CONNECTED" => 0,
        "CONCATENATION" => 1,
        "CONV_2D" => 3,
        "DEPTHWISE_CONV_2D" => 4,
        "AVERAGE_POOL_2D" | "MAX_POOL_2D" => 5,
        _ => return Ok(result),
    };
    // The schema lists tanh too, but the interpreter's kernels differ on whether they apply it.
    let activation = match options.byte(field)? {
        0 => return Ok(result),
        _ if name == "CONCATENATION" => {
            return Err(Error::unsupported(
                "runtimes differ on whether they apply its fused activation",
            ));
        }
        1 => Activation::Relu,
        2 => Activation::clip(-1.0, 1.0),
        3 => Activation::clip(0.0, 6.0),
        code => {
            let cause = format!("fused activation {code} is not supported");
            return Err(Error::unsupported(cause));
        }
    };
    builder.activate(&result, activation)
}

fn fully_connected(
    builder: &mut TensorBuilder,
    value: &Tensor,
    weights: &Tensor,
    options: Table,
) -> Result<Tensor> {
    let (is_shuffled, keeps_axes) = (options.flag(1)?, options.flag(2)?);
    let (&[_, inputs], false) = (weights.shape(), is_shuffled) else {
        return Err(Error::unsupported("its weights are not a plain matrix"));
    };
    let rows = match keeps_axes {
        true => value.clone(),
        false => builder.reshape(value, &[-1, inputs as i64])?,
    };
    builder.product([&rows, weights], [false, true])
}

fn convolve(
    builder: &mut TensorBuilder,
    is_dense: bool,
    value: &Tensor,
    weights: &Tensor,
    options: Table,
) -> Result<Tensor> {
    let dilation = |field| match options.has(field) {
        true => options.int(field),
        false => Ok(1),
    };
    let across = if is_dense { 4 } else { 5 };
    let window = Window {
        dilations: [dilation(across + 1)?, dilation(across)?],
        ..window(options)?
    };
    // Filters come first in a dense kernel, and last in a depthwise one, whose first size is 1.
    let order = if is_dense { [1, 2, 3, 0] } else { [1, 2, 0, 3] };
    let kernel = builder.transpose(weights, &order)?;
    builder.convolve_nhwc(value, &kernel, window)
}

fn pool(
    builder: &mut TensorBuilder,
    value: &Tensor,
    by: Reduction,
    options: Table,
) -> Result<Tensor> {
    let extent = [options.int(4)?, options.int(3)?];
    builder.pool_nhwc(value, by, extent, window(options)?)
}

/// Convolutions and pools start their options alike: padding, then strides across and down.
fn window(options: Table) -> Result<Window> {
    Ok(Window {
        padding: match options.byte(0)? {
            0 => Padding::Same,
            1 => Padding::Valid,
            code => return Err(Error::invalid(format!("there is no padding {code}"))),
        },
        strides: [options.int(2)?, options.int(1)?],
        dilations: [1, 1],
    })
}
