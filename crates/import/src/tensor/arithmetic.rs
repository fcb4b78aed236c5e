//! Element-wise arithmetic with broadcasting.

use safecount_core::error::{Error, Result};
use safecount_core::network::{Activation, Step};
use safecount_core::number::float32;

use super::builder::TensorBuilder;
use super::shape::Shape;
use super::value::{Data, Element, Tensor};
use super::{exact, head};

#[derive(Clone, Copy)]
pub(crate) enum Operation {
    Add,
    Multiply,
    Divide,
}

impl TensorBuilder {
    pub(crate) fn add(&mut self, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        self.apply(Operation::Add, left, right)
    }

    /// Also recognises a log-softmax.
    pub(crate) fn subtract(&mut self, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        head::less_log_sum(left, right).map_or_else(|| self.difference(left, right), Ok)
    }

    /// Also recognises gated activations and normalisations.
    pub(crate) fn multiply(&mut self, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        for (value, other) in [(left, right), (right, left)] {
            for recognise in [Self::match_gate, Self::match_norm] {
                if let Some(result) = recognise(self, value, other)? {
                    return Ok(result);
                }
            }
        }
        self.apply(Operation::Multiply, left, right)
    }

    /// Also recognises a softsign, and divides by a root.
    pub(crate) fn divide(&mut self, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        if let Some(factor) = self.reciprocal_of_root(right) {
            return self.multiply(left, &factor);
        }
        self.match_softsign(left, right)?
            .map_or_else(|| self.apply(Operation::Divide, left, right), Ok)
    }

    /// Batch normalisation outside training. The constants broadcast to `value`.
    pub(crate) fn standardise(
        &mut self,
        value: &Tensor,
        [mean, variance]: [&Tensor; 2],
        epsilon: f64,
    ) -> Result<Tensor> {
        let mean = self.broadcast(mean, value.shape())?;
        let variance = self.broadcast(variance, value.shape())?;
        let (mean, variance) = (mean.constants()?, variance.constants()?);
        self.build(value, 4, |steps, input| {
            steps.standardise(input, mean, variance, epsilon)
        })
    }

    pub(super) fn difference(&mut self, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        let right = self.negate(right)?;
        self.apply(Operation::Add, left, &right)
    }

    pub(crate) fn negate(&mut self, value: &Tensor) -> Result<Tensor> {
        let minus_one = match value.data {
            Data::Integers(_) => Tensor {
                element: value.element,
                ..Tensor::shaped_integers(Shape::default(), [-1])
            },
            _ => Tensor::scalar_of(value.element, -1.0),
        };
        self.apply(Operation::Multiply, value, &minus_one)
    }

    pub(crate) fn with_scalar(
        &mut self,
        operation: Operation,
        value: &Tensor,
        number: f64,
    ) -> Result<Tensor> {
        self.apply(operation, value, &Tensor::scalar_of(value.element, number))
    }

    /// Two constants are folded only if that rounds nothing; [`Self::folded`] does the rest.
    pub(crate) fn apply(
        &mut self,
        operation: Operation,
        left: &Tensor,
        right: &Tensor,
    ) -> Result<Tensor> {
        self.charge([])?;
        left.check_same_element(right)?;
        let shape = left.shape.broadcast(&right.shape)?;
        self.spend(shape.elements())?;
        let left = self.broadcast(left, &shape)?;
        let right = self.broadcast(right, &shape)?;
        let may_fold = !(matches!(operation, Operation::Add) && self.cancels(&left, &right));
        if may_fold && let Some(data) = fold(operation, &left.data, &right.data)? {
            return Ok(Tensor { data, ..left });
        }
        let commutes = !matches!(operation, Operation::Divide);
        if left.vector().is_some() && is_neutral(operation, &right) {
            return Ok(left);
        }
        if commutes && right.vector().is_some() && is_neutral(operation, &left) {
            return Ok(right);
        }
        let step = match (operation, &left.data, &right.data) {
            (Operation::Add, ..) => Step::Add(self.vector(&left)?, self.vector(&right)?),
            (Operation::Multiply, _, Data::Floats(factors)) => Step::Scale {
                input: self.vector(&left)?,
                factors: factors.to_vec(),
            },
            (Operation::Multiply, Data::Floats(factors), _) => Step::Scale {
                input: self.vector(&right)?,
                factors: factors.to_vec(),
            },
            (Operation::Multiply, ..) if left.varies() && right.varies() => {
                match (self.vector(&left)?, self.vector(&right)?) {
                    (input, other) if input == other => Step::Activate {
                        input,
                        activation: Activation::SQUARE,
                    },
                    (left, right) => Step::Multiply(left, right),
                }
            }
            (Operation::Divide, _, Data::Floats(divisors)) => Step::Divide {
                input: self.vector(&left)?,
                divisors: divisors.to_vec(),
            },
            (Operation::Divide, ..) if right.varies() => {
                return Err(Error::unsupported(
                    "it divides by a value that depends on the input",
                ));
            }
            (Operation::Multiply | Operation::Divide, ..) => return Err(computed_weights()),
        };
        let result = self.push(step, shape, &[&left, &right])?;
        if may_fold && let (Some(left), Some(right)) = (self.nearest(&left), self.nearest(&right)) {
            let nearest = left.iter().zip(&*right).map(|(a, b)| match operation {
                Operation::Add => a + b,
                Operation::Multiply => a * b,
                Operation::Divide => a / b,
            });
            self.set_nearest(&result, nearest.collect());
        }
        Ok(result)
    }

    /// Whether a sum of constants magnifies the rounding that float32 has given them. It then stays
    /// a step, so that the margin for float32 covers it.
    fn cancels(&self, left: &Tensor, right: &Tensor) -> bool {
        let magnifies = |(&a, &b): (&f64, &f64)| {
            !(float32::is_exact(a) && float32::is_exact(b))
                && a.abs() + b.abs() > 4.0 * (a + b).abs()
        };
        let both = self.nearest(left).zip(self.nearest(right));
        left.element != Element::Float64
            && both.is_some_and(|(a, b)| a.iter().zip(&*b).any(magnifies))
    }
}

/// Whether this operand leaves the other as it is, as a mask that allows every action does.
fn is_neutral(operation: Operation, operand: &Tensor) -> bool {
    let neutral = match operation {
        Operation::Add => 0.0,
        Operation::Multiply | Operation::Divide => 1.0,
    };
    matches!(&operand.data, Data::Floats(values) if values.iter().all(|&it| it == neutral))
}

/// Why a matrix product, neither of whose operands is a known constant, is refused.
pub(super) fn no_constant_factor(left: &Tensor, right: &Tensor) -> Error {
    if left.varies() && right.varies() {
        return Error::unsupported("it multiplies two matrices that both depend on the input");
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
