//! Reads TFLite (LiteRT) models whose tensors are floats.

mod flatbuffer;
mod operators;
mod options;

use safecount_core::error::{Error, Result};

use super::tensorflow::{
    DataType, Input, Outputs, check_inputs, quantised, recurrent, size, sizes, trace,
};
use super::{Hints, Imported};
use crate::tensor::{Tensor, TensorBuilder};
use flatbuffer::{Table, damaged};

/// What each operand and result costs of the budget: operators can share their lists of them.
const TENSOR_COST: usize = 16;

/// The numbers of the fields in the schema's tables.
mod field {
    pub(super) const MODEL_CODES: usize = 1;
    pub(super) const MODEL_GRAPHS: usize = 2;
    pub(super) const MODEL_BUFFERS: usize = 4;
    pub(super) const MODEL_SIGNATURES: usize = 7;
    pub(super) const CODE_NARROW: usize = 0;
    pub(super) const CODE_CUSTOM: usize = 1;
    pub(super) const CODE_WIDE: usize = 3;
    pub(super) const GRAPH_TENSORS: usize = 0;
    pub(super) const GRAPH_INPUTS: usize = 1;
    pub(super) const GRAPH_OUTPUTS: usize = 2;
    pub(super) const GRAPH_OPERATORS: usize = 3;
    pub(super) const TENSOR_SHAPE: usize = 0;
    pub(super) const TENSOR_TYPE: usize = 1;
    pub(super) const TENSOR_BUFFER: usize = 2;
    pub(super) const TENSOR_NAME: usize = 3;
    pub(super) const TENSOR_IS_VARIABLE: usize = 5;
    pub(super) const TENSOR_SPARSITY: usize = 6;
    pub(super) const TENSOR_OPEN_SHAPE: usize = 7;
    pub(super) const BUFFER_DATA: usize = 0;
    pub(super) const BUFFER_OFFSET: usize = 1;
    pub(super) const BUFFER_SIZE: usize = 2;
    pub(super) const OPERATOR_CODE: usize = 0;
    pub(super) const OPERATOR_INPUTS: usize = 1;
    pub(super) const OPERATOR_OUTPUTS: usize = 2;
    pub(super) const OPERATOR_OPTIONS_KIND: usize = 3;
    pub(super) const OPERATOR_OPTIONS: usize = 4;
    pub(super) const SIGNATURE_INPUTS: usize = 0;
    pub(super) const SIGNATURE_OUTPUTS: usize = 1;
    pub(super) const SIGNATURE_GRAPH: usize = 4;
    pub(super) const ALIAS_NAME: usize = 0;
    pub(super) const ALIAS_TENSOR: usize = 1;
}

pub(super) fn read(bytes: &[u8], hints: &Hints) -> Result<Imported> {
    let model = Model::open(bytes)?;
    let numbers = model.graph.ints(field::GRAPH_INPUTS)?;
    check_inputs(numbers.len())?;
    let inputs = numbers.iter().map(|&number| model.input(number));
    let inputs = inputs.collect::<Result<Vec<_>>>()?;
    trace("TFLite", &inputs, bytes.len(), hints, |builder, given| {
        let mut values = vec![None; model.tensors.len()];
        for (&number, tensor) in numbers.iter().zip(given) {
            values[size(number)?] = Some(tensor);
        }
        model.run(builder, &mut values)
    })
}

/// The first subgraph, which the interpreter runs, and what it refers to.
struct Model<'a> {
    file: &'a [u8],
    graph: Table<'a>,
    signature: Table<'a>,
    codes: Vec<Table<'a>>,
    tensors: Vec<Table<'a>>,
    buffers: Vec<Table<'a>>,
}

/// By tensor; `None` until it is computed or read from the file.
type Values = [Option<Result<Tensor>>];

impl<'a> Model<'a> {
    fn open(file: &'a [u8]) -> Result<Self> {
        let root = Table::root(file)?;
        let graph = *item(&root.tables(field::MODEL_GRAPHS)?, 0)?;
        let signature = match root.tables(field::MODEL_SIGNATURES)?[..] {
            [] => Table::default(),
            [one] if one.int(field::SIGNATURE_GRAPH)? == 0 => one,
            _ => {
                let cause = "the model has several signatures; convert the policy's alone";
                return Err(Error::unsupported(cause));
            }
        };
        Ok(Self {
            file,
            graph,
            signature,
            codes: root.tables(field::MODEL_CODES)?,
            tensors: graph.tables(field::GRAPH_TENSORS)?,
            buffers: root.tables(field::MODEL_BUFFERS)?,
        })
    }

    /// The name that one of the signature's lists gives a tensor, or else its own.
    fn name(&self, list: usize, number: i64) -> Result<String> {
        for alias in self.signature.tables(list)? {
            if alias.int(field::ALIAS_TENSOR)? == number {
                return alias.name(field::ALIAS_NAME);
            }
        }
        item(&self.tensors, number)?.name(field::TENSOR_NAME)
    }

    fn input(&self, number: i64) -> Result<Input> {
        let tensor = item(&self.tensors, number)?;
        let shape = match tensor.ints(field::TENSOR_OPEN_SHAPE)? {
            open if open.is_empty() => tensor.ints(field::TENSOR_SHAPE)?,
            open => open,
        };
        let shape = element(tensor).and_then(|stored| match stored.is_float() {
            true => Ok(shape.iter().map(|&it| size(it).ok()).collect()),
            false => Err(Error::unsupported("only floats are supported")),
        });
        Ok(Input::new(
            &self.name(field::SIGNATURE_INPUTS, number)?,
            shape,
        ))
    }

    fn run(&self, builder: &mut TensorBuilder, values: &mut Values) -> Result<Outputs> {
        for (index, operator) in self
            .graph
            .tables(field::GRAPH_OPERATORS)?
            .iter()
            .enumerate()
        {
            let outputs = operator.ints(field::OPERATOR_OUTPUTS)?;
            let operands = operator.ints(field::OPERATOR_INPUTS)?.len();
            builder.spend(TENSOR_COST * (1 + operands + outputs.len()))?;
            let results = self.lower(builder, values, operator, index)?;
            for (at, &number) in outputs.iter().enumerate() {
                let stored = element(item(&self.tensors, number)?);
                let result = results.as_ref().map_err(Error::clone).and_then(|results| {
                    let result = results.get(at).cloned().ok_or_else(damaged)?;
                    stored.map(|_| result)
                });
                values[size(number)?] = Some(result);
            }
        }
        let aliases = self.signature.tables(field::SIGNATURE_OUTPUTS)?.len();
        let outputs = self.graph.ints(field::GRAPH_OUTPUTS)?.into_iter();
        let outputs = outputs.map(|number| {
            builder.spend(aliases)?;
            let name = self.name(field::SIGNATURE_OUTPUTS, number)?;
            Ok((name, self.value(builder, values, number)))
        });
        outputs.collect()
    }

    /// The outer error concerns the whole model, and the inner one this operator's results.
    fn lower(
        &self,
        builder: &mut TensorBuilder,
        values: &mut Values,
        operator: &Table,
        index: usize,
    ) -> Result<Result<Vec<Tensor>>> {
        let entry = item(&self.codes, operator.int(field::OPERATOR_CODE)?)?;
        let code = i64::from(entry.byte(field::CODE_NARROW)?).max(entry.int(field::CODE_WIDE)?);
        operators::check_feed_forward(code)?;
        let mut numbers = operator.ints(field::OPERATOR_INPUTS)?;
        // An optional operand that is left out has the number -1, and always comes last.
        numbers.pop_if(|number| *number == -1);
        let operands = numbers
            .into_iter()
            .map(|number| self.value(builder, values, number));
        let operands = operands.collect::<Result<Vec<_>>>();
        let custom = entry.name(field::CODE_CUSTOM)?;
        let options = operator.table(field::OPERATOR_OPTIONS)?;
        let kind = operator.byte(field::OPERATOR_OPTIONS_KIND)?;
        let output = *item(&operator.ints(field::OPERATOR_OUTPUTS)?, 0).unwrap_or(&0);
        let target = item(&self.tensors, output)?.byte(field::TENSOR_TYPE)?;
        Ok(operands.and_then(|operands| {
            operands.iter().try_for_each(|it| builder.spend_on(it))?;
            let results = match &*custom {
                "" => operators::lower(builder, code, &operands, (kind, options), target),
                name => Err(Error::unsupported(format!(
                    "the custom operator `{}` is not supported",
                    name.escape_debug()
                ))),
            };
            results.map_err(|error| error.at(format!("operator {index}")))
        }))
    }

    fn value(
        &self,
        builder: &mut TensorBuilder,
        values: &mut Values,
        number: i64,
    ) -> Result<Tensor> {
        let tensor = item(&self.tensors, number)?;
        let value = values[size(number)?].get_or_insert_with(|| {
            let place = format!(
                "tensor `{}`",
                tensor.name(field::TENSOR_NAME)?.escape_debug()
            );
            (self.constant(builder, tensor)).map_err(|error| error.at(place))
        });
        value.clone()
    }

    fn constant(&self, builder: &mut TensorBuilder, tensor: &Table) -> Result<Tensor> {
        if tensor.flag(field::TENSOR_IS_VARIABLE)? {
            return Err(recurrent("this tensor keeps a state"));
        }
        if tensor.has(field::TENSOR_SPARSITY) {
            return Err(Error::unsupported("sparse tensors are not supported"));
        }
        let stored = element(tensor)?;
        let buffer = item(&self.buffers, tensor.int(field::TENSOR_BUFFER)?)?;
        let bytes = match buffer.long(field::BUFFER_OFFSET)? {
            0 | 1 => buffer.bytes(field::BUFFER_DATA)?,
            offset => {
                let length = size(buffer.long(field::BUFFER_SIZE)?)?;
                flatbuffer::range(self.file, size(offset)?, length)?
            }
        };
        builder.spend(bytes.len() / 2)?;
        stored.decode(&sizes(&tensor.ints(field::TENSOR_SHAPE)?)?, bytes)
    }
}

fn item<T>(list: &[T], number: i64) -> Result<&T> {
    let index = usize::try_from(number).ok();
    index.and_then(|index| list.get(index)).ok_or_else(damaged)
}

fn element(tensor: &Table) -> Result<DataType> {
    stored(tensor.byte(field::TENSOR_TYPE)?)
}

fn stored(code: u8) -> Result<DataType> {
    match code {
        0 => Ok(DataType::Float32),
        1 => Ok(DataType::Float16),
        2 => Ok(DataType::Int32),
        4 => Ok(DataType::Int64),
        10 => Ok(DataType::Float64),
        18 => Ok(DataType::BFloat16),
        3 => Err(quantised("uint8")),
        7 => Err(quantised("int16")),
        9 => Err(quantised("int8")),
        17 | 19..=22 => Err(quantised("8 bits or fewer")),
        _ => Err(Error::unsupported(format!(
            "tensor type {code} is not supported"
        ))),
    }
}
