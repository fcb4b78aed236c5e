//! Linear terms over the declared variables.

use std::collections::BTreeMap;

use dashu_base::BitTest;
use safecount_core::error::Result;
use safecount_core::number::Rational;
use safecount_core::source::decimal;

use super::declared::{Declared, Variable};
use super::syntax::Expression;

/// Arithmetic on constants stops here, long before it gets slow.
const MAX_BITS: usize = 1 << 14;

#[derive(Clone, Default)]
pub(super) struct Term {
    /// A variable that cancels stays here, with the factor 0.
    pub factors: BTreeMap<Variable, Rational>,
    pub constant: Rational,
}

impl Term {
    pub(super) fn read(expression: &Expression<'_>, declared: &Declared) -> Result<Self> {
        if let Some(word) = expression.word() {
            return Self::word(word, expression, declared);
        }
        let Some((operator, operands)) = expression.call() else {
            return Err(expression.invalid("expected a term like `(+ X_0 1)`"));
        };
        if !matches!(operator, "+" | "-" | "*" | "/") {
            return Err(expression.unsupported(format!(
                "`{operator}` is not supported in a term; use +, -, * and /, as in `(- 0.5)`"
            )));
        }
        let (first, rest) = match operands.split_first() {
            Some((first, rest)) if operator != "/" || !rest.is_empty() => (first, rest),
            _ => return Err(expression.invalid(format!("`{operator}` has too few operands"))),
        };
        let mut result = Self::read(first, declared)?;
        if operator == "-" && rest.is_empty() {
            return Ok(result.times(&Rational::NEG_ONE));
        }
        // Constant factors are gathered apart, or each would cost as much as the term is long.
        let mut scale = None;
        for operand in rest {
            let other = Self::read(operand, declared)?;
            if matches!(operator, "*" | "/") && other.factors.is_empty() {
                let so_far = scale.unwrap_or_else(|| Self::number(Rational::ONE));
                scale = Some(so_far.combine(operator, other, operand)?);
            } else {
                result = result.combine(operator, other, operand)?;
            }
        }
        match scale {
            Some(scale) => result.combine("*", scale, expression),
            None => Ok(result),
        }
    }

    fn number(constant: Rational) -> Self {
        let factors = BTreeMap::new();
        Self { factors, constant }
    }

    fn word(word: &str, expression: &Expression<'_>, declared: &Declared) -> Result<Self> {
        let mut term = Self::default();
        if word.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) {
            term.constant = decimal::parse(word).map_err(|error| error.at(expression.at))?;
            return Ok(term);
        }
        let variable = declared
            .find(word)
            .map_err(|error| error.at(expression.at))?;
        term.factors.insert(variable, Rational::ONE);
        Ok(term)
    }

    fn combine(self, operator: &str, other: Self, operand: &Expression<'_>) -> Result<Self> {
        // A sum changes only these factors, and a long one must not check them all each time.
        let added: Vec<_> = other.factors.keys().copied().collect();
        let result = match operator {
            "+" => self.plus(other),
            "-" => self.minus(other),
            "*" if other.factors.is_empty() => self.times(&other.constant),
            "*" if self.factors.is_empty() => other.times(&self.constant),
            "/" if other.factors.is_empty() => {
                if other.constant.is_zero() {
                    return Err(operand.invalid("division by zero"));
                }
                self.times(&(Rational::ONE / other.constant))
            }
            _ => {
                return Err(operand.unsupported(
                    "this term is not linear; multiply and divide by constants only",
                ));
            }
        };
        let too_long = match operator {
            "+" | "-" => added.iter().any(|key| is_too_long(&result.factors[key])),
            _ => result.factors.values().any(is_too_long),
        };
        if too_long || is_too_long(&result.constant) {
            return Err(operand.unsupported("the result has too many digits"));
        }
        Ok(result)
    }

    fn plus(mut self, other: Self) -> Self {
        for (variable, factor) in other.factors {
            *self.factors.entry(variable).or_default() += factor;
        }
        self.constant += other.constant;
        self
    }

    pub(super) fn minus(self, other: Self) -> Self {
        self.plus(other.times(&Rational::NEG_ONE))
    }

    fn times(mut self, factor: &Rational) -> Self {
        for value in self.factors.values_mut().chain([&mut self.constant]) {
            *value *= factor;
        }
        self
    }
}

fn is_too_long(value: &Rational) -> bool {
    bits(value) > MAX_BITS
}

pub(super) fn bits(value: &Rational) -> usize {
    value.numerator().bit_len() + value.denominator().bit_len()
}
