//! Fits a description's entries to the keys of a `Dict` observation, or to a graph's several inputs.

use safecount_core::error::{Error, Result};
use safecount_core::source::{counted, one_line};
use safecount_import::words;

const LIDAR_WORDS: [&str; 9] = [
    "lidar", "lidars", "laser", "lasers", "scan", "scans", "ranges", "rays", "beams",
];

/// One entry of `observation`.
pub(super) struct Block<'a> {
    /// `None` for a lidar.
    pub name: Option<&'a str>,
    pub key: Option<&'a str>,
    pub width: usize,
}

/// The positions of the `blocks`, in the order in which they fill the `keys` of the policy `name`.
/// Together they have the right width.
pub(super) fn order(blocks: &[Block], keys: &[(String, usize)], name: &str) -> Result<Vec<usize>> {
    let listed = keys
        .iter()
        .map(|(key, width)| format!("`{}` ({width})", one_line(key)));
    let listed = listed.collect::<Vec<_>>().join(", ");
    let joins = match keys {
        [] => format!("{name} has one input tensor, without keys"),
        _ => format!("{name} joins {listed}, in this order"),
    };
    match blocks.iter().any(|block| block.key.is_some()) {
        true => by_key(blocks, keys, &joins),
        false => as_written(blocks, keys, &joins).map(|()| (0..blocks.len()).collect()),
    }
}

fn by_key(blocks: &[Block], keys: &[(String, usize)], joins: &str) -> Result<Vec<usize>> {
    let mut filling = vec![Vec::new(); keys.len()];
    for (index, block) in blocks.iter().enumerate() {
        let Some(key) = block.key else {
            return Err(fault(
                index,
                "it has no `key`, while other entries have".into(),
            ));
        };
        let place = keys.iter().position(|it| it.0 == key);
        let unknown = || fault(index, format!("there is no key `{key}`; {joins}"));
        filling[place.ok_or_else(unknown)?].push(index);
    }
    for ((key, width), own) in keys.iter().zip(&filling) {
        let given: usize = own.iter().map(|&index| blocks[index].width).sum();
        if given != *width {
            let (given, key) = (counted(given, "input"), one_line(key));
            let cause = format!("this describes {given} for the key `{key}`, but {joins}");
            return Err(Error::mismatch(cause).at("observation"));
        }
    }
    Ok(filling.concat())
}

/// No block may span two keys, or lie in another than the one that it is named after.
fn as_written(blocks: &[Block], keys: &[(String, usize)], joins: &str) -> Result<()> {
    let advice = "Write the entries in that order, or give each its `key`";
    let (mut places, mut place, mut filled) = (Vec::new(), 0, 0);
    for (index, block) in blocks.iter().enumerate() {
        while keys.get(place).is_some_and(|key| key.1 == filled) {
            (place, filled) = (place + 1, 0);
        }
        let Some((key, width)) = keys.get(place) else {
            return Ok(());
        };
        filled += block.width;
        if filled > *width {
            let key = one_line(key);
            return Err(fault(
                index,
                format!("it reaches past the end of `{key}`: {joins}. {advice}"),
            ));
        }
        places.push(place);
    }
    let names: Vec<_> = blocks.iter().map(|block| block.name.map(words)).collect();
    let key_words: Vec<_> = keys.iter().map(|key| words(&key.0)).collect();
    let is_named = |index: usize, place: usize| {
        let key = &key_words[place];
        match (&names[index], blocks[index].name) {
            (_, Some(name)) if name == keys[place].0 => true,
            // Keys such as `obs_0` and `obs_1` have the same words.
            (Some(own), _) => {
                !key.is_empty()
                    && key.iter().all(|word| own.contains(word))
                    && !keys[place].0.contains(char::is_numeric)
            }
            (None, _) => key.iter().any(|word| LIDAR_WORDS.contains(&&**word)),
        }
    };
    for place in 0..keys.len() {
        let named = || (0..blocks.len()).filter(|&index| is_named(index, place));
        let stray = named().find(|&index| !is_named(index, places[index]));
        if let Some(index) = stray.filter(|_| named().all(|index| places[index] != place)) {
            let [lies, named] = [places[index], place].map(|at| one_line(&keys[at].0));
            return Err(fault(
                index,
                format!("it fills `{lies}`, but is named like `{named}`: {joins}. {advice}"),
            ));
        }
    }
    Ok(())
}

fn fault(index: usize, cause: String) -> Error {
    Error::mismatch(cause).at(format!("observation[{index}]"))
}
