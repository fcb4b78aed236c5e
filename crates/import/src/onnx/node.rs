//! One node's operands and attributes.
//!
//! It records what the operator reads. Anything left unread might change the meaning, so it is an
//! error, and an operator need not list what it does not understand.

use safecount_core::error::{Error, Result};

use super::proto::{self, Attribute, AttributeKind};
use super::stored;
use crate::tensor::Tensor;

pub(super) struct Node<'a> {
    pub opset: i64,
    pub outputs: usize,
    unread_inputs: Vec<Option<Tensor>>,
    unread_attributes: Vec<&'a Attribute>,
}

impl<'a> Node<'a> {
    pub(super) fn new(node: &'a proto::Node, inputs: Vec<Option<Tensor>>, opset: i64) -> Self {
        let mut node = Self {
            opset,
            outputs: node.outputs.len(),
            unread_inputs: inputs,
            unread_attributes: node.attributes.iter().collect(),
        };
        // A hint for reusing memory.
        node.ignore("consumed_inputs");
        node
    }

    pub(super) fn unread_inputs(&self) -> impl Iterator<Item = &Tensor> {
        self.unread_inputs.iter().flatten()
    }

    pub(super) fn input(&mut self, index: usize) -> Result<Tensor> {
        self.optional_input(index)
            .ok_or_else(|| Error::invalid(format!("input {index} is missing")))
    }

    pub(super) fn optional_input(&mut self, index: usize) -> Option<Tensor> {
        self.unread_inputs.get_mut(index)?.take()
    }

    /// The inputs of an operator that takes one or more.
    pub(super) fn all_inputs(&mut self) -> Result<Vec<Tensor>> {
        let count = self.unread_inputs.len().max(1);
        (0..count).map(|index| self.input(index)).collect()
    }

    /// Integers that were the attribute `name` until opset `moved` made them an input.
    pub(super) fn moved_ints(
        &mut self,
        name: &str,
        moved: i64,
        input: usize,
    ) -> Result<Option<Vec<i64>>> {
        if self.opset < moved {
            return self.ints(name);
        }
        let Some(value) = self.optional_input(input) else {
            return Ok(None);
        };
        let values = value.as_integers().map_err(|error| error.at(name))?;
        Ok(Some(values.to_vec()))
    }

    pub(super) fn int(&mut self, name: &str) -> Result<Option<i64>> {
        let attribute = self.attribute(name, AttributeKind::Int)?;
        Ok(attribute.map(|attribute| attribute.int))
    }

    pub(super) fn flag(&mut self, name: &str, default: bool) -> Result<bool> {
        match self.int(name)? {
            None => Ok(default),
            Some(value @ (0 | 1)) => Ok(value == 1),
            // Some runtimes test for 0, and others for 1.
            Some(value) => Err(Error::invalid(format!(
                "attribute `{name}` is {value}, and must be 0 or 1"
            ))),
        }
    }

    pub(super) fn ints(&mut self, name: &str) -> Result<Option<Vec<i64>>> {
        let attribute = self.attribute(name, AttributeKind::Ints)?;
        Ok(attribute.map(|attribute| attribute.ints.clone()))
    }

    pub(super) fn float(&mut self, name: &str) -> Result<Option<f64>> {
        match self.attribute(name, AttributeKind::Float)? {
            Some(Attribute { float, .. }) if !float.is_finite() => Err(Error::invalid(format!(
                "attribute `{name}` is {float}, and must be finite"
            ))),
            attribute => Ok(attribute.map(|attribute| attribute.float.into())),
        }
    }

    /// A float that may be infinite.
    pub(super) fn end(&mut self, name: &str) -> Result<Option<f64>> {
        match self.attribute(name, AttributeKind::Float)? {
            Some(Attribute { float, .. }) if float.is_nan() => {
                Err(Error::invalid(format!("attribute `{name}` is NaN")))
            }
            attribute => Ok(attribute.map(|attribute| attribute.float.into())),
        }
    }

    pub(super) fn text(&mut self, name: &str) -> Result<Option<String>> {
        let attribute = self.attribute(name, AttributeKind::Text)?;
        Ok(attribute.map(|attribute| String::from_utf8_lossy(&attribute.text).into()))
    }

    pub(super) fn floats(&mut self, name: &str) -> Result<Option<Vec<f64>>> {
        let attribute = self.attribute(name, AttributeKind::Floats)?;
        Ok(attribute.map(|attribute| attribute.floats.iter().map(|&v| v.into()).collect()))
    }

    pub(super) fn tensor(&mut self, name: &str) -> Result<Option<Tensor>> {
        let Some(attribute) = self.attribute(name, AttributeKind::Tensor)? else {
            return Ok(None);
        };
        let stored = required(attribute.tensor.as_deref(), name)?;
        stored::decode(stored).map(Some)
    }

    /// Accepts an attribute that cannot change the result.
    pub(super) fn ignore(&mut self, name: &str) {
        self.unread_attributes
            .retain(|attribute| attribute.name != name);
    }

    pub(super) fn check_all_read(&self) -> Result<()> {
        let opset = self.opset;
        if let Some(Attribute { name, .. }) = self.unread_attributes.first() {
            return Err(Error::unsupported(format!(
                "attribute `{name}` is not supported in opset {opset}"
            )));
        }
        match self.unread_inputs.iter().position(Option::is_some) {
            Some(index) => Err(Error::invalid(format!(
                "the operator has no input {index} in opset {opset}"
            ))),
            None => Ok(()),
        }
    }

    fn attribute(&mut self, name: &str, kind: AttributeKind) -> Result<Option<&'a Attribute>> {
        let mut named = self.unread_attributes.iter().filter(|a| a.name == name);
        let (first, second) = (named.next().copied(), named.next().copied());
        self.ignore(name);
        let fault = match (first, second) {
            (_, Some(_)) => "is given twice",
            (Some(attribute), _) if attribute.kind != kind as i32 => "has the wrong type",
            _ => return Ok(first),
        };
        Err(Error::invalid(format!("attribute `{name}` {fault}")))
    }
}

pub(super) fn required<T>(value: Option<T>, name: &str) -> Result<T> {
    value.ok_or_else(|| Error::invalid(format!("`{name}` is missing")))
}
