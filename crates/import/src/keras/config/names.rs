//! Turns a config's references, `[layer, call, output]`, into links.
//!
//! Versions disagree on whether a nested model's calls count from 0 or from 1. Every call that a
//! config lists is read by something, so the numbers in use settle it.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use safecount_core::error::{Error, Result};
use serde_json::Value;

use super::{Call, LayerConfig, Link};

#[derive(Default)]
pub(super) struct Names<'a> {
    pub is_keras_3: bool,
    layers: HashMap<&'a str, Uses>,
}

struct Uses {
    calls: Range<usize>,
    is_model: bool,
    is_functional: bool,
    numbers: BTreeSet<usize>,
}

impl<'a> Names<'a> {
    pub(super) fn add(&mut self, layer: &LayerConfig<'a>, calls: Range<usize>) -> Result<()> {
        let uses = Uses {
            calls,
            is_model: layer.model.is_some(),
            is_functional: layer.model.is_some() && layer.class != "Sequential",
            numbers: BTreeSet::new(),
        };
        match self.layers.insert(layer.name, uses) {
            Some(_) => Err(fault(layer.name, "is defined twice")),
            None => Ok(()),
        }
    }

    /// Rewrites the references in the calls' arguments, and in the model's inputs and outputs.
    pub(super) fn link(&mut self, calls: &mut [Call], ends: &mut [Value]) -> Result<()> {
        let is_keras_3 = self.is_keras_3;
        let mut all = Vec::new();
        for call in calls {
            references(&mut call.positional, &mut all);
            references(&mut call.named, &mut all);
        }
        let inner = all.len();
        ends.iter_mut().for_each(|end| references(end, &mut all));
        for (index, reference) in all.iter_mut().enumerate() {
            let uses = self.layers.get_mut(&*reference.layer);
            let uses = uses.ok_or_else(|| fault(&reference.layer, "is read, but not defined"))?;
            // Keras 3 counts from 1 in this one place.
            if is_keras_3 && uses.is_functional && index >= inner {
                reference.number = reference.number.saturating_sub(1);
            }
            uses.numbers.insert(reference.number);
        }
        for reference in all {
            let call = self.layers[&*reference.layer].call(reference.number, is_keras_3);
            let call = call.ok_or_else(|| fault(&reference.layer, "has no such call"))?;
            let output = reference.output;
            *reference.place = Link { call, output }.written();
        }
        Ok(())
    }
}

impl Uses {
    fn call(&self, number: usize, is_keras_3: bool) -> Option<usize> {
        let count = self.calls.len();
        if count == 1 && self.numbers.len() == 1 {
            return Some(self.calls.start);
        }
        let may_count_from_1 = self.is_model && !is_keras_3;
        let first = usize::from(may_count_from_1 && !self.numbers.contains(&0));
        let is_complete = self.numbers.iter().copied().eq(first..first + count);
        is_complete.then(|| self.calls.start + number - first)
    }
}

struct Reference<'a> {
    layer: String,
    number: usize,
    output: usize,
    place: &'a mut Value,
}

fn references<'a>(value: &'a mut Value, found: &mut Vec<Reference<'a>>) {
    let index = |at: usize| usize::try_from(value[at].as_u64()?).ok();
    if let (Some(layer), Some(number), Some(output)) = (value[0].as_str(), index(1), index(2)) {
        return found.push(Reference {
            layer: layer.into(),
            number,
            output,
            place: value,
        });
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(|it| references(it, found)),
        Value::Object(fields) => fields.values_mut().for_each(|it| references(it, found)),
        _ => {}
    }
}

fn fault(layer: &str, cause: &str) -> Error {
    Error::invalid(format!("layer `{}` {cause}", layer.escape_debug()))
}
