//! Reads the JSON that Keras writes, and undoes the ways in which its versions wrap plain values.

use safecount_core::error::{Error, Result};
use serde_json::Value;

use crate::python_json::{self, NOT_FINITE};
use crate::tensor::Tensor;

/// The numbers that are not finite become strings.
pub(super) fn parse(text: &[u8]) -> Result<Value> {
    safecount_core::limits::JSON_TREE.check(text.len())?;
    let mut value = python_json::parse(text, [r#""-Infinity""#, r#""Infinity""#, r#""NaN""#])?;
    unwrap(&mut value);
    Ok(value)
}

/// What reading all of a value costs of a builder's budget.
pub(super) fn cost(value: &Value) -> usize {
    8 + match value {
        Value::String(text) => text.len() / 2,
        Value::Array(items) => items.iter().map(cost).sum(),
        Value::Object(fields) => fields.iter().map(|it| it.0.len() / 2 + cost(it.1)).sum(),
        _ => 0,
    }
}

/// Tuples, shapes and arrays become lists, and a symbolic tensor becomes `[layer, call, output]`.
fn unwrap(value: &mut Value) {
    let places: &[&str] = match value["class_name"].as_str() {
        Some("__tuple__" | "TensorShape") => &["/items", "/config/value", "/config"],
        Some("__numpy__" | "__tensor__") => &["/config/value"],
        Some("__keras_tensor__") => &["/config/keras_history"],
        Some("__slice__") => &["/config"],
        None if value["type"] == "ndarray" => &["/value"],
        _ => &[],
    };
    if let Some(inner) = places
        .iter()
        .find_map(|it| Some(value.pointer_mut(it)?.take()))
    {
        *value = inner;
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(unwrap),
        Value::Object(fields) => fields.values_mut().for_each(unwrap),
        _ => {}
    }
}

/// A list's items, or a mapping's values in the order of their keys, as Keras flattens them.
pub(super) fn children(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().collect(),
        Value::Object(fields) => {
            let mut entries: Vec<_> = fields.iter().collect();
            entries.sort_by_key(|entry| entry.0);
            entries.into_iter().map(|entry| entry.1).collect()
        }
        _ => Vec::new(),
    }
}

pub(super) fn number(value: &Value) -> Result<f64> {
    let word = value.as_str().filter(|word| NOT_FINITE.contains(word));
    let number = value.as_f64().or_else(|| word?.parse().ok());
    number.ok_or_else(|| expected("a number", value))
}

/// One integer, or lists of them.
pub(super) fn integers(value: &Value) -> Result<Vec<i64>> {
    let (_, items) = elements(value)?;
    let integer = |item: &Value| item.as_i64().ok_or_else(|| expected("an integer", item));
    items.into_iter().map(integer).collect()
}

pub(super) fn integer_tensor(value: &Value) -> Result<Tensor> {
    Tensor::integers(&integers(value)?)?.reshaped(&elements(value)?.0)
}

pub(super) fn float_tensor(value: &Value) -> Result<Tensor> {
    let (shape, items) = elements(value)?;
    let numbers = items.into_iter().map(number).collect::<Result<Vec<_>>>()?;
    Tensor::floats(&shape, &numbers)
}

/// The shape of nested lists, and their items in row-major order.
fn elements(value: &Value) -> Result<(Vec<usize>, Vec<&Value>)> {
    let (mut shape, mut level) = (Vec::new(), vec![value]);
    while let Some(first) = level.first().and_then(|it| it.as_array()) {
        shape.push(first.len());
        let rows = level
            .iter()
            .map(|row| row.as_array().filter(|it| it.len() == first.len()));
        let rows: Option<Vec<_>> = rows.collect();
        let rows = rows.ok_or_else(|| expected("lists of equal length", value))?;
        level = rows.into_iter().flatten().collect();
    }
    Ok((shape, level))
}

pub(super) fn expected(what: &str, found: &Value) -> Error {
    Error::invalid(format!("expected {what}, not {}", shown(found)))
}

/// A value, short enough for a message.
pub(super) fn shown(value: &Value) -> String {
    let text = value.to_string();
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}
