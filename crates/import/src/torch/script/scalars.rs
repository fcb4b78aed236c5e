//! Operators on flags, sizes and other values that are known without the input.

use std::cmp::Ordering;

use safecount_core::error::{Error, Result};

use super::interpreter::Interpreter;
use super::value::{Arguments, Value};

impl<'a> Interpreter<'a> {
    /// `None` if this is no such operator, or if its operands are tensors.
    pub(super) fn scalar(&mut self, name: &str, all: &Arguments<'a>) -> Result<Option<Value<'a>>> {
        let (first, second) = (all.at(0), all.at(1));
        Ok(Some(match (name, first, second) {
            ("annotate" | "unchecked_cast", ..) => second.clone(),
            ("unchecked_unwrap_optional" | "NumToTensor", ..) => first.clone(),
            ("uninitialized" | "format" | "warn" | "print" | "device", ..) => Value::None,
            ("getattr", _, Value::Text(name)) => self.attribute(first, name)?,
            ("__is__" | "__isnot__", _, Value::None) if !matches!(first, Value::Refused(_)) => {
                Value::Bool(first.is_none() == (name == "__is__"))
            }
            ("__not__", Value::Bool(it), _) => Value::Bool(!it),
            ("__and__", Value::Bool(a), Value::Bool(b)) => Value::Bool(a & b),
            ("__or__", Value::Bool(a), Value::Bool(b)) => Value::Bool(a | b),
            ("bool", Value::Bool(_), _) | ("int", Value::Int(_), _) => first.clone(),
            ("int", Value::Tensor(_) | Value::Float(_), _) => match self.number(first)? {
                whole if whole.abs() < 1e15 => Value::Int(whole as i64),
                _ => return Err(first.unexpected("a small integer")),
            },
            ("float", Value::Text(text), _) => {
                Value::Float(text.parse().map_err(|_| first.unexpected("a number"))?)
            }
            ("float" | "item", ..) => Value::Float(self.number(first)?),
            ("len", Value::List(items, _), _) => Value::Int(items.len() as i64),
            ("list", Value::List(..), _) => first.clone(),
            ("add", Value::List(left, _), Value::List(right, _)) => {
                Value::list([&left[..], right].concat())?
            }
            ("slice", Value::List(items, _), _) if all.at(3).int_or(1)? == 1 => {
                let length = items.len() as i64;
                let place =
                    |at: i64| (if at < 0 { at + length } else { at }).clamp(0, length) as usize;
                let range = place(second.int_or(0)?)..place(all.at(2).int_or(length)?);
                Value::list(items.get(range).unwrap_or_default().into())?
            }
            ("__range_length", &Value::Int(start @ 0..), &Value::Int(stop @ 0..))
                if all.at(2).int()? == 1 =>
            {
                Value::Int((stop - start).max(0))
            }
            ("__derive_index", ..) if all.at(2).int()? == 1 => {
                return Ok(compute("add", first, second));
            }
            ("__contains__", Value::List(..), Value::Int(it)) => {
                Value::Bool(first.ints()?.contains(it))
            }
            // A trace computes sizes as tensors, and writes `a // b` in either way.
            ("floor_divide" | "remainder" | "div", Value::Int(0..), _)
                if name != "div" || matches!(all.keyword("rounding_mode"), Value::Text(_)) =>
            {
                let divisor = self.number(second)?;
                let name = if name == "remainder" {
                    name
                } else {
                    "floordiv"
                };
                let whole = (divisor.fract() == 0.0).then_some(Value::Int(divisor as i64));
                return Ok(whole.and_then(|it| compute(name, first, &it)));
            }
            _ if !all.keywords.is_empty() => return Ok(None),
            _ => return Ok(compare(name, first, second).or_else(|| compute(name, first, second))),
        }))
    }

    /// A number, or a stored tensor with one element.
    pub(super) fn number(&self, value: &Value) -> Result<f64> {
        match self.tensor(value)?.known() {
            Some(&[number]) => Ok(number),
            _ => Err(Error::unsupported("only a fixed number is read here")),
        }
    }

    pub(super) fn number_or(&self, value: &Value, default: f64) -> Result<f64> {
        match value {
            Value::None => Ok(default),
            _ => self.number(value),
        }
    }
}

pub(super) fn real(value: &Value) -> Option<f64> {
    match *value {
        Value::Int(value) => Some(value as f64),
        Value::Float(value) => Some(value),
        _ => None,
    }
}

fn compare<'a>(name: &str, left: &Value, right: &Value) -> Option<Value<'a>> {
    let order = match (left, right) {
        (Value::Text(left), Value::Text(right)) => left.cmp(right),
        (Value::Bool(left), Value::Bool(right)) => left.cmp(right),
        _ => real(left)?.partial_cmp(&real(right)?)?,
    };
    let holds = match name {
        "eq" => Ordering::is_eq,
        "ne" => Ordering::is_ne,
        "lt" => Ordering::is_lt,
        "le" => Ordering::is_le,
        "gt" => Ordering::is_gt,
        "ge" => Ordering::is_ge,
        _ => return None,
    };
    Some(Value::Bool(holds(order)))
}

fn compute<'a>(name: &str, left: &Value, right: &Value) -> Option<Value<'a>> {
    Some(match (name, left, right) {
        ("neg", Value::Int(it), _) => Value::Int(it.checked_neg()?),
        ("neg", Value::Float(it), _) => Value::Float(-it),
        ("add", &Value::Int(a), &Value::Int(b)) => Value::Int(a.checked_add(b)?),
        ("sub", &Value::Int(a), &Value::Int(b)) => Value::Int(a.checked_sub(b)?),
        ("mul", &Value::Int(a), &Value::Int(b)) => Value::Int(a.checked_mul(b)?),
        ("floordiv", &Value::Int(a), &Value::Int(b @ 1..)) => Value::Int(a.div_euclid(b)),
        ("remainder", &Value::Int(a), &Value::Int(b @ 1..)) => Value::Int(a.rem_euclid(b)),
        ("add", ..) => Value::Float(real(left)? + real(right)?),
        ("sub", ..) => Value::Float(real(left)? - real(right)?),
        ("mul", ..) => Value::Float(real(left)? * real(right)?),
        ("div", ..) => Value::Float(real(left)? / real(right)?),
        _ => return None,
    })
}
