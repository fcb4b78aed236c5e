//! The built-in operators. Options are read by their numbers in each operator's own table.

use safecount_core::error::{Error, Result};
use safecount_core::network::{Activation, Head};

use super::flatbuffer::Table;
use crate::tensorflow::{
    Index, Padding, Program, Reduction, Stored, Tensor, Window, exactly, quantised, recurrent,
};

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
    program: &mut Program,
    code: i64,
    operands: &[Tensor],
    (kind, options): (u8, Table),
    target: u8,
) -> Result<Vec<Tensor>> {
    let unknown = || Error::unsupported(format!("built-in operator {code} is not supported"));
    let name = name(code).ok_or_else(unknown)?;
    let results = match (name, operands) {
        ("SPLIT", [axis, value]) => {
            program.split_evenly(value, axis.as_integer()?, options.int(0)?)
        }
        ("SPLIT_V", [value, lengths, axis]) => {
            program.split(value, axis.as_integer()?, lengths.as_integers()?)
        }
        ("UNPACK", [value]) => program.unstack(value, options.int(1)?),
        ("CAST", [value]) => match (value.as_integers(), super::stored(target)?) {
            (Ok(_), Stored::Int32 | Stored::Int64) => Ok(vec![value.clone()]),
            (Err(_), Stored::Float32 | Stored::Float64) => Ok(vec![value.clone()]),
            _ => Err(Error::unsupported("this cast may change values")),
        },
        _ => single(program, name, operands, options)
            .and_then(|result| fused(program, name, result, options))
            .map(|result| vec![result]),
    };
    let results = results.and_then(|all| super::options::check(name, kind, options).map(|()| all));
    results.map_err(|error| error.at(name))
}

fn single(program: &mut Program, name: &str, all: &[Tensor], options: Table) -> Result<Tensor> {
    match (name, all) {
        ("ADD", [left, right]) => program.add(left, right),
        ("SUB", [left, right]) => program.subtract(left, right),
        ("MUL", [left, right]) => program.multiply(left, right),
        ("DIV", [left, right]) => program.divide(left, right),
        ("MAXIMUM", [left, right]) => program.maximum(left, right),
        ("MINIMUM", [left, right]) => program.minimum(left, right),
        ("NEG", [value]) => program.negate(value),
        ("ADD_N", _) => program.combine(all, Reduction::Sum),
        // Quantised operands are refused before this, so it widens float16 weights.
        ("DEQUANTIZE", [value]) if value.known().is_some() => Ok(value.clone()),

        ("RELU", [value]) => program.activate(value, Activation::Relu),
        ("RELU6", [value]) => program.activate(value, Activation::clip(0.0, 6.0)),
        ("RELU_N1_TO_1", [value]) => program.activate(value, Activation::clip(-1.0, 1.0)),
        ("RELU_0_TO_1", [value]) => program.activate(value, Activation::clip(0.0, 1.0)),
        ("LEAKY_RELU", [value]) => {
            program.activate(value, Activation::leaky_relu(options.float(0)?))
        }
        ("PRELU", [value, slopes]) => program.apply("PRelu", &[value, slopes], &[]),
        ("ABS", [value]) => program.apply("Abs", &[value], &[]),
        ("ARG_MAX", [value, axis]) => program.arg_max(value, axis.as_integer()?),
        ("TANH", [value]) => program.activate(value, Activation::TANH),
        ("LOGISTIC", [value]) => program.activate(value, Activation::SIGMOID),
        ("ELU", [value]) => program.activate(value, Activation::elu(1.0)),
        ("LOG_SOFTMAX", [value]) => program.normalise(value, Head::LogSoftmax, -1),
        ("SOFTMAX", [value]) => {
            let scaled = program.multiply(value, &Tensor::scalar(options.float(0)?)?)?;
            program.normalise(&scaled, Head::Softmax, -1)
        }

        ("FULLY_CONNECTED" | "CONV_2D" | "DEPTHWISE_CONV_2D", [value, weights, bias @ ..]) => {
            let product = match name {
                "FULLY_CONNECTED" => fully_connected(program, value, weights, options)?,
                _ => convolve(program, name == "CONV_2D", value, weights, options)?,
            };
            bias.iter()
                .try_fold(product, |all, bias| program.add(&all, bias))
        }
        ("BATCH_MATMUL", [left, right]) => {
            program.product([left, right], [options.flag(0)?, options.flag(1)?])
        }
        ("AVERAGE_POOL_2D", [value]) => pool(program, value, Reduction::Mean, options),
        ("MAX_POOL_2D", [value]) => pool(program, value, Reduction::Max, options),
        ("MEAN" | "SUM" | "REDUCE_MAX" | "REDUCE_MIN", [value, axes]) => {
            let by = match name {
                "MEAN" => Reduction::Mean,
                "SUM" => Reduction::Sum,
                "REDUCE_MAX" => Reduction::Max,
                _ => Reduction::Min,
            };
            program.reduce(value, by, axes.as_integers()?, options.flag(0)?)
        }
        _ => rearrange(program, name, all, options),
    }
}

fn rearrange(program: &mut Program, name: &str, all: &[Tensor], options: Table) -> Result<Tensor> {
    match (name, all) {
        ("RESHAPE", [value]) => program.reshape(value, &options.ints(0)?),
        ("RESHAPE", [value, shape]) => program.reshape(value, shape.as_integers()?),
        ("SQUEEZE", [value]) => program.squeeze(value, &options.ints(0)?),
        ("EXPAND_DIMS", [value, axis]) => program.expand_dims(value, axis.as_integer()?),
        ("TRANSPOSE", [value, order]) => program.transpose(value, order.as_integers()?),
        ("CONCATENATION", _) => program.concatenate(all, options.int(0)?),
        ("PACK", _) => program.stack(all, options.int(1)?),
        ("PAD", [value, zeros]) => program.pad(value, zeros.as_integers()?),
        ("SLICE", _) => program.slice(exactly(all)?),
        ("SPACE_TO_BATCH_ND", _) => program.space_to_batch(exactly(all)?),
        ("BATCH_TO_SPACE_ND", _) => program.batch_to_space(exactly(all)?),
        ("GATHER", [value, positions]) if options.int(1)? == 0 => {
            program.gather(value, positions, options.int(0)?)
        }
        ("STRIDED_SLICE", [value, starts, stops, steps]) if !options.flag(5)? => {
            let masks = (0..5).map(|field| options.int(field));
            let masks = *exactly(&masks.collect::<Result<Vec<_>>>()?)?;
            program.index(value, &Index::strided([starts, stops, steps], masks)?)
        }
        ("TILE", [value, repeats]) => program.apply("Tile", &[value, repeats], &[]),
        ("SHAPE", [value]) => program.apply("Shape", &[value], &[]),
        ("REDUCE_PROD", [value, axes]) => {
            program.reduce_product(value, axes.as_integers()?, options.flag(0)?)
        }
        _ => Err(Error::unsupported(
            "this operator, or this use of it, is not supported",
        )),
    }
}

/// Applies the activation that some operators carry in their options.
fn fused(program: &mut Program, name: &str, result: Tensor, options: Table) -> Result<Tensor> {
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
    program.activate(&result, activation)
}

fn fully_connected(
    program: &mut Program,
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
        false => program.reshape(value, &[-1, inputs as i64])?,
    };
    program.product([&rows, weights], [false, true])
}

fn convolve(
    program: &mut Program,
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
    let kernel = program.transpose(weights, &order)?;
    program.convolve(value, &kernel, window)
}

fn pool(program: &mut Program, value: &Tensor, by: Reduction, options: Table) -> Result<Tensor> {
    let extent = [options.int(4)?, options.int(3)?];
    program.pool(value, by, extent, window(options)?)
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
