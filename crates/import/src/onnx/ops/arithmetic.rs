//! Element-wise arithmetic with broadcasting.

use safecount_core::error::{Error, Result};
use safecount_core::network::Step;

use super::{exact, head, spelled};
use crate::onnx::emitter::Emitter;
use crate::onnx::node::Node;
use crate::onnx::shape::{self, Shape};
use crate::onnx::value::{Data, Value};

#[derive(Clone, Copy)]
pub(super) enum Operation {
    Add,
    Multiply,
    Divide,
}

pub(super) fn add(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let (left, right) = operands(node)?;
    apply(emitter, Operation::Add, &left, &right)
}

pub(super) fn sub(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let (left, right) = operands(node)?;
    if let Some(result) = head::less_log_sum(&left, &right) {
        return Ok(result);
    }
    difference(emitter, &left, &right)
}

pub(super) fn difference(emitter: &mut Emitter, left: &Value, right: &Value) -> Result<Value> {
    let right = negate(emitter, right)?;
    apply(emitter, Operation::Add, left, &right)
}

pub(super) fn mul(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let (left, right) = operands(node)?;
    for (value, gate) in [(&left, &right), (&right, &left)] {
        if let Some(result) = spelled::silu(emitter, value, gate)? {
            return Ok(result);
        }
    }
    apply(emitter, Operation::Multiply, &left, &right)
}

pub(super) fn div(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let (left, right) = operands(node)?;
    if let Some(result) = spelled::softsign(emitter, &left, &right)? {
        return Ok(result);
    }
    apply(emitter, Operation::Divide, &left, &right)
}

pub(super) fn neg(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    negate(emitter, &node.input(0)?)
}

pub(super) fn sum(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    total(emitter, &node.all_inputs()?)
}

pub(super) fn mean(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let terms = node.all_inputs()?;
    let total = total(emitter, &terms)?;
    with_scalar(emitter, Operation::Divide, &total, terms.len() as f64)
}

fn total(emitter: &mut Emitter, terms: &[Value]) -> Result<Value> {
    terms[1..].iter().try_fold(terms[0].clone(), |total, term| {
        apply(emitter, Operation::Add, &total, term)
    })
}

fn negate(emitter: &mut Emitter, value: &Value) -> Result<Value> {
    let minus_one = match value.data {
        Data::Integers(_) => Value {
            element: value.element,
            ..Value::integers(Shape::default(), [-1])
        },
        _ => Value::scalar(value.element, -1.0),
    };
    apply(emitter, Operation::Multiply, value, &minus_one)
}

/// Before opset 7 only the right operand broadcasts, on request, and `axis` says where it starts.
pub(super) fn operands(node: &mut Node) -> Result<(Value, Value)> {
    let (left, mut right) = (node.input(0)?, node.input(1)?);
    if node.opset >= 7 {
        return Ok((left, right));
    }
    let (broadcast, axis) = (node.flag("broadcast", false)?, node.int("axis")?);
    let mismatch = Error::invalid(format!(
        "shapes {} and {} do not match",
        left.shape, right.shape
    ));
    if let Some(axis) = axis.filter(|_| broadcast && right.shape.elements() != 1) {
        let rank = left.shape.rank() - shape::axis(axis, left.shape.rank())?;
        let ones = rank.checked_sub(right.shape.rank());
        let ones = vec![1; ones.ok_or_else(|| mismatch.clone())?];
        right = right.reshaped([&right.shape, &ones[..]].concat())?;
    }
    let fits = if broadcast {
        left.shape.broadcast(&right.shape)? == left.shape
    } else {
        left.shape == right.shape
    };
    if fits {
        Ok((left, right))
    } else {
        Err(mismatch)
    }
}

pub(super) fn with_scalar(
    emitter: &mut Emitter,
    operation: Operation,
    value: &Value,
    number: f64,
) -> Result<Value> {
    apply(
        emitter,
        operation,
        value,
        &Value::scalar(value.element, number),
    )
}

pub(super) fn apply(
    emitter: &mut Emitter,
    operation: Operation,
    left: &Value,
    right: &Value,
) -> Result<Value> {
    left.check_same_element(right)?;
    let shape = left.shape.broadcast(&right.shape)?;
    emitter.spend(shape.elements())?;
    let left = emitter.broadcast(left, &shape)?;
    let right = emitter.broadcast(right, &shape)?;
    if let Some(data) = fold(operation, &left.data, &right.data)? {
        return Ok(Value { data, ..left });
    }
    let commutes = !matches!(operation, Operation::Divide);
    if left.vector().is_some() && is_neutral(operation, &right) {
        return Ok(left);
    }
    if commutes && right.vector().is_some() && is_neutral(operation, &left) {
        return Ok(right);
    }
    let step = match (operation, &left.data, &right.data) {
        (Operation::Add, ..) => Step::Add(emitter.vector(&left)?, emitter.vector(&right)?),
        (Operation::Multiply, _, Data::Floats(factors)) => Step::Scale {
            input: emitter.vector(&left)?,
            factors: factors.to_vec(),
        },
        (Operation::Multiply, Data::Floats(factors), _) => Step::Scale {
            input: emitter.vector(&right)?,
            factors: factors.to_vec(),
        },
        (Operation::Multiply, ..) => return Err(no_constant_factor(&left, &right)),
        (Operation::Divide, _, Data::Floats(divisors)) => Step::Divide {
            input: emitter.vector(&left)?,
            divisors: divisors.to_vec(),
        },
        (Operation::Divide, ..) if right.varies() => {
            return Err(Error::unsupported(
                "it divides by a value that depends on the input",
            ));
        }
        (Operation::Divide, ..) => return Err(computed_weights()),
    };
    let result = emitter.push(step, shape, &[&left, &right])?;
    if let (Some(left), Some(right)) = (emitter.nearest(&left), emitter.nearest(&right)) {
        let nearest = left.iter().zip(&*right).map(|(a, b)| match operation {
            Operation::Add => a + b,
            Operation::Multiply => a * b,
            Operation::Divide => a / b,
        });
        emitter.set_nearest(&result, nearest.collect());
    }
    Ok(result)
}

/// Whether this operand leaves the other as it is, as a mask that allows every action does.
fn is_neutral(operation: Operation, operand: &Value) -> bool {
    let neutral = match operation {
        Operation::Add => 0.0,
        Operation::Multiply | Operation::Divide => 1.0,
    };
    matches!(&operand.data, Data::Floats(values) if values.iter().all(|&it| it == neutral))
}

/// Why a product, neither of whose operands is a known constant, is refused.
pub(super) fn no_constant_factor(left: &Value, right: &Value) -> Error {
    if left.varies() && right.varies() {
        return Error::unsupported("it multiplies two values that both depend on the input");
    }
    computed_weights()
}

fn computed_weights() -> Error {
    Error::unsupported(
        "its weights are computed in the graph, by arithmetic that may round; \
         export with constant folding",
    )
}

/// The result for two constants, unless it would be rounded.
fn fold(operation: Operation, left: &Data, right: &Data) -> Result<Option<Data>> {
    match (left, right) {
        (Data::Integers(left), Data::Integers(right)) => {
            let compute = match operation {
                Operation::Add => i64::checked_add,
                Operation::Multiply => i64::checked_mul,
                Operation::Divide => i64::checked_div,
            };
            let results = left.iter().zip(&**right).map(|(&a, &b)| compute(a, b));
            match results.collect() {
                Some(results) => Ok(Some(Data::Integers(results))),
                None => Err(Error::invalid(
                    "an integer overflows, or is divided by zero",
                )),
            }
        }
        (Data::Floats(left), Data::Floats(right)) => {
            let compute = match operation {
                Operation::Add => exact::sum,
                Operation::Multiply => exact::product,
                Operation::Divide => exact::quotient,
            };
            let results = left.iter().zip(&**right).map(|(&a, &b)| compute(a, b));
            Ok(results.collect::<Option<_>>().map(Data::Floats))
        }
        _ => Ok(None),
    }
}
