//! Holds the `network:` keys that a format did not ask for against what it read.

use std::collections::BTreeSet;

use safecount_core::error::{Error, Result};
use safecount_import::{Hints, Imported, LayerEnd};

use super::layers;

pub(super) fn check(hints: &Hints, imported: &Imported, name: &str) -> Result<()> {
    if let Some(key) = hints.unasked_key() {
        let format = imported.format;
        let cause = format!("{name} ({format}) leaves no such choice; remove the key");
        return Err(Error::mismatch(cause).at(format!("network.{key}")));
    }
    let Some(given) = hints.unasked_activations() else {
        return Ok(());
    };
    let head = layers::head(&imported.network);
    let layers = layers::layers(&imported.network).layers;
    let actual = layers.iter().map(|layer| match &head {
        Some(head) if layer.is_last && layer.activation == layers::LINEAR => &**head,
        _ => &*layer.activation,
    });
    let actual: Vec<_> = actual.collect();
    let agrees = |(index, end): (usize, &LayerEnd)| match end.activations() {
        own if own.is_empty() && !matches!(end, LayerEnd::Each(_)) => {
            end.to_string() == actual[index]
        }
        own => {
            BTreeSet::from_iter(own.iter().map(ToString::to_string)) == layers[index].activations
        }
    };
    if given.len() != actual.len() || !given.iter().enumerate().all(agrees) {
        let given: Vec<_> = given.iter().map(LayerEnd::to_string).collect();
        let (given, actual) = (given.join(", "), actual.join(", "));
        let cause = format!(
            "[{given}] contradicts {name}, which has [{actual}]; correct or remove the key"
        );
        return Err(Error::mismatch(cause).at("network.activations"));
    }
    Ok(())
}
