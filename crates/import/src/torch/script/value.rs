//! What a variable of the stored code can hold.

use std::rc::Rc;

use safecount_core::error::{Error, Result};

use super::tensors::Handle;
use crate::pickle;

const MAX_NESTING: usize = 8;

#[derive(Clone)]
pub(super) enum Value<'a> {
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// Only compared and shown.
    Text(Rc<str>),
    /// With how deeply lists nest in it.
    List(Rc<[Self]>, usize),
    Tensor(Handle),
    Module(pickle::Value<'a>),
    Method(pickle::Value<'a>, Rc<str>),
    /// A function or a type, by its full name.
    Name(Rc<str>),
    /// What could not be read. It is an error only if the chosen output needs it.
    Refused(Rc<Error>),
}

impl<'a> Value<'a> {
    pub(super) fn list(items: Vec<Self>) -> Result<Self> {
        let nesting = |item: &Self| match item {
            Self::List(_, nesting) => *nesting,
            _ => 0,
        };
        match items.iter().map(nesting).max().unwrap_or(0) {
            MAX_NESTING.. => Err(Error::unsupported("lists nest too deeply")),
            inner => Ok(Self::List(items.into(), inner + 1)),
        }
    }

    pub(super) fn unexpected(&self, wanted: &str) -> Error {
        match self {
            Self::Refused(error) => Error::clone(error),
            _ => Error::unsupported(format!("only {wanted} is read here")),
        }
    }

    pub(super) fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    pub(super) fn bool(&self) -> Result<bool> {
        match *self {
            Self::Bool(value) => Ok(value),
            _ => Err(self.unexpected("a condition that does not depend on the input")),
        }
    }

    pub(super) fn int(&self) -> Result<i64> {
        match *self {
            Self::Int(value) => Ok(value),
            _ => Err(self.unexpected("a fixed integer")),
        }
    }

    pub(super) fn int_or(&self, default: i64) -> Result<i64> {
        if self.is_none() {
            Ok(default)
        } else {
            self.int()
        }
    }

    pub(super) fn items(&self) -> Result<&[Self]> {
        match self {
            Self::List(items, _) => Ok(items),
            _ => Err(self.unexpected("a list")),
        }
    }

    /// A list of integers, or one alone.
    pub(super) fn ints(&self) -> Result<Vec<i64>> {
        match self {
            Self::Int(value) => Ok(vec![*value]),
            _ => self.items()?.iter().map(Self::int).collect(),
        }
    }

    pub(super) fn sizes(&self) -> Result<Vec<usize>> {
        let size = |it: i64| it.try_into().map_err(|_| self.unexpected("a size"));
        self.ints()?.into_iter().map(size).collect()
    }

    pub(super) fn handle(&self) -> Result<Handle> {
        match *self {
            Self::Tensor(handle) => Ok(handle),
            _ => Err(self.unexpected("a tensor")),
        }
    }
}

/// The arguments of a call. Those that are left out read as `None`.
pub(super) struct Arguments<'a> {
    pub positional: Vec<Value<'a>>,
    pub keywords: Vec<(String, Value<'a>)>,
}

impl<'a> Arguments<'a> {
    pub(super) fn at(&self, index: usize) -> &Value<'a> {
        self.positional.get(index).unwrap_or(&Value::None)
    }

    pub(super) fn keyword(&self, name: &str) -> &Value<'a> {
        let found = self.keywords.iter().find(|it| it.0 == name);
        found.map_or(&Value::None, |it| &it.1)
    }
}
