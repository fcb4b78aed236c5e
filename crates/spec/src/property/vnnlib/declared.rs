//! The variables of a file: single numbers in version 1, and the tensors of a network in version 2.

use std::collections::BTreeSet;
use std::fmt;

use safecount_core::error::{Error, Result};
use safecount_core::limits;

use super::syntax::Expression;

/// No file with more has been seen, and each use of a variable looks through them.
const MOST_TENSORS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Variable {
    Input(usize),
    Output(usize),
}

#[derive(Default)]
pub(super) struct Declared {
    numbers: BTreeSet<Variable>,
    /// The inputs, and then the output.
    pub tensors: Vec<Tensor>,
}

/// An input or the output of a network in VNN-LIB 2.0. It displays as it heads its values in a counterexample.
#[derive(Clone, Debug)]
pub struct Tensor {
    name: String,
    element: String,
    shape: Vec<usize>,
    first: Variable,
}

impl Declared {
    pub(super) fn add_number(
        &mut self,
        name: &Expression<'_>,
        sort: &Expression<'_>,
    ) -> Result<()> {
        let variable = name.word().and_then(Variable::named);
        let Some(variable) = variable.filter(|_| self.tensors.is_empty()) else {
            return Err(name.invalid(
                "inputs are named X_0, X_1, ... and outputs Y_0, Y_1, ..., or else all are in `declare-network`",
            ));
        };
        if sort.word() != Some("Real") {
            return Err(sort.unsupported(format!("{variable} must be `Real`")));
        }
        if !self.numbers.insert(variable) {
            return Err(name.invalid(format!("{variable} is declared twice")));
        }
        Ok(())
    }

    /// `parts` follow the network's name in `command`.
    pub(super) fn add_network(
        &mut self,
        command: &Expression<'_>,
        parts: &[Expression<'_>],
    ) -> Result<()> {
        if !self.tensors.is_empty() || !self.numbers.is_empty() {
            return Err(command.unsupported("only one network can be declared"));
        }
        let (mut inputs, mut has_output) = (0, false);
        for part in parts {
            let (first, name, kind) = match part.call() {
                Some(("declare-input", [name, kind])) if !has_output => {
                    (Variable::Input(inputs), name, kind)
                }
                Some(("declare-output", [name, kind])) if !has_output && inputs > 0 => {
                    (Variable::Output(0), name, kind)
                }
                _ => {
                    return Err(part.unsupported(
                        "only inputs like `(declare-input X float32 [1, 5])`, and then one output, are supported",
                    ));
                }
            };
            let tensor = Tensor::read(first, name, kind)?;
            if self.tensors.len() == MOST_TENSORS
                || self.tensors.iter().any(|it| it.name == tensor.name)
            {
                return Err(name.invalid("this is declared twice, or among too many"));
            }
            has_output = first == Variable::Output(0);
            inputs += tensor.elements();
            self.tensors.push(tensor);
        }
        match has_output {
            true => Ok(()),
            false => Err(command.invalid("the network has no output")),
        }
    }

    pub(super) fn find(&self, word: &str) -> Result<Variable> {
        let (name, indices) = split(word).unwrap_or_default();
        match self.tensors.iter().find(|it| it.name == name) {
            Some(tensor) => tensor
                .element_at(&indices)
                .ok_or_else(|| Error::invalid(format!("`{word}` is no element of `{tensor}`"))),
            None => (Variable::named(word).filter(|it| self.numbers.contains(it)))
                .ok_or_else(|| Error::invalid(format!("`{word}` is not declared, nor a number"))),
        }
    }

    /// How many inputs and outputs there are. Numbers go from 0, without gaps.
    pub(super) fn counts(&self) -> Result<[usize; 2]> {
        if let Some((output, inputs)) = self.tensors.split_last() {
            return Ok([inputs.iter().map(Tensor::elements).sum(), output.elements()]);
        }
        let count = |kind: fn(usize) -> Variable| {
            let count = self.numbers.range(kind(0)..=kind(usize::MAX)).count();
            match (0..count.max(1))
                .map(kind)
                .find(|it| !self.numbers.contains(it))
            {
                Some(missing) => Err(Error::invalid(format!("{missing} is never declared"))),
                None => Ok(count),
            }
        };
        Ok([count(Variable::Input)?, count(Variable::Output)?])
    }
}

/// The name and the numbers of `X[0, 1]`, or of a bare `X`.
fn split(word: &str) -> Option<(&str, Vec<usize>)> {
    let (name, list) = word.split_once('[').unwrap_or((word, "]"));
    let numbers = match list.strip_suffix(']')?.trim() {
        "" => Vec::new(),
        list => list
            .split(',')
            .map(|it| it.trim().parse().ok())
            .collect::<Option<_>>()?,
    };
    Some((name.trim_end(), numbers))
}

impl Tensor {
    fn read(first: Variable, name: &Expression<'_>, kind: &Expression<'_>) -> Result<Self> {
        let is_name = |it: &&str| {
            it.starts_with(char::is_alphabetic)
                && it.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
        };
        let own = name.word().filter(is_name);
        let own = own.ok_or_else(|| name.invalid("expected a name like `X`"))?;
        let both = kind.word().filter(|it| it.ends_with(']')).and_then(split);
        let both = both.filter(|it| !it.1.contains(&0));
        let (element, shape) =
            both.ok_or_else(|| kind.invalid("expected a type and a shape, like `float32 [1, 5]`"))?;
        if !["float32", "float64", "real", "Real"].contains(&element) {
            return Err(kind.unsupported("the type must be float32, float64 or real"));
        }
        let elements = shape.iter().copied().fold(1, usize::saturating_mul);
        limits::INPUTS
            .check(elements)
            .map_err(|excess| excess.at(kind.at))?;
        Ok(Self {
            name: own.into(),
            element: element.into(),
            shape,
            first,
        })
    }

    /// How many values it has.
    pub fn elements(&self) -> usize {
        self.shape.iter().product()
    }

    fn element_at(&self, indices: &[usize]) -> Option<Variable> {
        (indices.len() == self.shape.len()).then_some(())?;
        let mut pairs = indices.iter().zip(&self.shape);
        let offset = pairs.try_fold(0, |sum, (index, size)| {
            (index < size).then(|| sum * size + index)
        })?;
        Some(match self.first {
            Variable::Input(first) => Variable::Input(first + offset),
            Variable::Output(first) => Variable::Output(first + offset),
        })
    }
}

impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sizes: Vec<_> = self.shape.iter().map(usize::to_string).collect();
        write!(f, "{} {} [{}]", self.name, self.element, sizes.join(","))
    }
}

impl Variable {
    fn named(name: &str) -> Option<Self> {
        let (kind, digits) = name.split_once('_')?;
        let index: usize = digits.parse().ok()?;
        match kind {
            _ if index.to_string() != digits => None,
            "X" => Some(Self::Input(index)),
            "Y" => Some(Self::Output(index)),
            _ => None,
        }
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(index) => write!(f, "X_{index}"),
            Self::Output(index) => write!(f, "Y_{index}"),
        }
    }
}
