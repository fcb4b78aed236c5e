//! What a checkpoint holds that is no tensor of a state dict: lists, numbers, and modules' attributes.

use std::collections::HashSet;

use safecount_core::error::Result;

use super::file::File;
use super::module::{self, key_name};
use super::{MAX_FOUND, MAX_NAME, names, too_much};
use crate::naming;
use crate::pickle::Value;

/// A longer list is a log or a buffer, whose items are all alike.
const MOST_ITEMS: usize = 64;

pub(super) struct Extra {
    pub name: String,
    /// How many it holds, if it is a list or a tensor of floats.
    pub floats: Option<usize>,
    /// Within its pickle.
    pub identity: usize,
}

/// Those that hold floats, or are named like statistics or an action's scale. The tensors that the
/// inventory finds are among them.
pub(super) fn of(file: &File) -> Result<Vec<Extra>> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    let mut pending = vec![(String::new(), file.root())];
    while let Some((name, value)) = pending.pop() {
        if let Some(floats) = content(file, value) {
            let is_scale =
                naming::is_action_scale(&name) && value.number().is_none_or(|it| it.abs() != 1.0);
            if floats.is_some() || is_scale || naming::is_statistic(&name) {
                found.push(Extra {
                    name: names::plain(&name),
                    floats,
                    identity: value.identity(),
                });
            }
        } else if name.len() < MAX_NAME && !is_optimiser(value) && seen.insert(value.identity()) {
            let holders = [Some(value), value.state()].into_iter().flatten();
            let start = pending.len();
            for holder in holders {
                let items = holder
                    .items()
                    .into_iter()
                    .flatten()
                    .take(MOST_ITEMS)
                    .enumerate();
                let items = items.map(|(index, item)| (index.to_string(), item));
                for (key, item) in items.chain(holder.entries().map(|it| (key_name(it.0), it.1))) {
                    match &*key {
                        "_metadata" => {}
                        "_parameters" | "_buffers" | "_modules" => {
                            pending.push((name.clone(), item))
                        }
                        _ if module::is_builtin(value) && !naming::is_statistic(&key) => {}
                        _ => pending.push((names::join(&name, &key), item)),
                    }
                    if pending.len() > 16 * MAX_FOUND {
                        return Err(too_much());
                    }
                }
            }
            pending[start..].reverse();
        }
        if found.len() > 4 * MAX_FOUND {
            return Err(too_much());
        }
    }
    Ok(found)
}

pub(super) fn is_optimiser(value: Value) -> bool {
    value
        .get("param_groups")
        .or(value.attribute("param_groups"))
        .is_some()
}

/// `None` if `value` holds other values, or is switched off. Otherwise its [`Extra::floats`].
fn content(file: &File, value: Value) -> Option<Option<usize>> {
    if let Ok(Some(tensor)) = file.tensor(value) {
        let is_row = tensor.shape().iter().filter(|&&size| size > 1).count() == 1;
        return Some((tensor.is_float() && is_row).then(|| tensor.len()));
    }
    if let Some(items) = value.items() {
        let (count, first) = (items.len(), items.take(MOST_ITEMS).collect::<Vec<_>>());
        let is_numbers = count > 0 && first.iter().all(|it| it.number().is_some());
        return is_numbers.then(|| first.iter().any(|it| it.int().is_none()).then_some(count));
    }
    let is_set = value.bool() == Some(true)
        || value.number().is_some_and(|it| it != 0.0)
        || value
            .text()
            .map_or(value.bytes().is_some(), |it| it.contains(char::is_numeric));
    is_set.then_some(None)
}
