//! Which of a checkpoint's layers are the policy. Names may rule a layer out; all else must chain.

use std::fmt::Display;

use safecount_core::error::{Error, Result};
use safecount_core::source::yaml::Name;

use super::inventory::Inventory;
use super::layer::{ModuleKind, WeightedModule};
use super::{names, order};
use crate::hints::fill_in;
use crate::naming;

pub(super) type Chain<'i, 'a> = Vec<&'i WeightedModule<'a>>;

/// The policy among the layers under `prefix`. A dueling one is trunk, value, then advantages.
pub(super) fn under<'i, 'a>(
    inventory: &'i Inventory<'a>,
    prefix: &str,
    is_dueling: bool,
) -> Result<Chain<'i, 'a>> {
    let all = members(inventory, prefix)?;
    let own = |layer: &WeightedModule| {
        names::under(&layer.name, prefix)
            .unwrap_or_default()
            .to_string()
    };
    let scalars: Vec<_> = all
        .iter()
        .filter(|it| it.outputs == 1)
        .map(|it| own(it))
        .collect();
    // Beside another single output, `v` is as likely a velocity.
    let has_state_value = scalars.iter().any(|it| names::says(it, &["value", "vf"]))
        || !scalars.is_empty() && scalars.iter().all(|it| names::is_value(it));
    if has_state_value && !is_dueling && all.iter().any(|it| names::is_advantage(&own(it))) {
        let cause =
            "these look like the streams of a dueling network, whose sum is not in the file";
        let key = "head: dueling  # value + advantages - mean(advantages)";
        return Err(fill_in(cause, &[key.into()]));
    }
    let is_skipped = |layer: &WeightedModule| {
        let name = own(layer);
        names::is_critic(&name)
            || names::is_spread(&name)
            || names::is_value(&name) && has_state_value && !is_dueling
            || is_target(layer, &name, &all)
    };
    let kept: Chain = all.iter().copied().filter(|it| !is_skipped(it)).collect();
    if let Some(layer) = kept.iter().find(|it| it.kind == ModuleKind::Unread) {
        return Err(layer.unread());
    }
    refuse_leftovers(inventory, prefix, &kept, &[])?;
    let stream = |layer: &&WeightedModule| if is_dueling { stream(&own(layer)) } else { 0 };
    let streams = (0..3).map(|index| {
        let layers: Chain = kept
            .iter()
            .copied()
            .filter(|it| stream(it) == index)
            .collect();
        order::only(&layers)
    });
    match streams.collect::<Option<Vec<_>>>() {
        Some(streams) if !kept.is_empty() => Ok(streams.concat()),
        _ => Err(unsettled(&all)),
    }
}

/// The layers that the description lists. An entry may stand for all that lies under it.
pub(super) fn listed<'i, 'a>(inventory: &'i Inventory<'a>, list: &[Name]) -> Result<Chain<'i, 'a>> {
    let mut chain = Vec::new();
    for Name(entry) in list {
        let entry = names::plain(entry.strip_suffix(".weight").unwrap_or(entry));
        let exact =
            (inventory.layers.iter().chain(&inventory.statistics)).find(|it| it.name == entry);
        let all = exact.map_or_else(|| members(inventory, &entry), |it| Ok(vec![it]))?;
        if let Some(layer) = all.iter().find(|it| it.kind == ModuleKind::Unread) {
            return Err(layer.unread());
        }
        chain.extend(order::only(&all).ok_or_else(|| unsettled(&all))?);
        if chain.len() > order::MAX_LAYERS {
            break;
        }
    }
    match chain.len() {
        1..=order::MAX_LAYERS => Ok(chain),
        count => Err(Error::invalid(format!("it names {count} layers")).at("network.layers")),
    }
}

fn members<'i, 'a>(inventory: &'i Inventory<'a>, prefix: &str) -> Result<Chain<'i, 'a>> {
    let all = inventory.layers.iter();
    let found: Chain = all
        .clone()
        .filter(|it| names::under(&it.name, prefix).is_some())
        .collect();
    if inventory.layers.is_empty() {
        let cause =
            "this holds no layers: no tensor is named as in a state dict, like `fc1.weight`";
        return Err(Error::unsupported(cause));
    }
    if found.is_empty() {
        let all = names::some(all.map(|it| &*it.name));
        let cause = format!("no layer is named `{prefix}`; there are {all}");
        return Err(Error::mismatch(cause).at("network.layers"));
    }
    if found.len() > 4 * order::MAX_LAYERS {
        return Err(unsettled(&found));
    }
    Ok(found)
}

/// A target network repeats another. A robot's target is often called that too.
fn is_target(layer: &WeightedModule, name: &str, all: &[&WeightedModule]) -> bool {
    let says_target = |name: &str| names::says(name, &["target", "targ", "tgt"]);
    let Some((_, last)) = name.rsplit_once('.').filter(|it| says_target(it.0)) else {
        return false;
    };
    all.iter().any(|other| {
        (other.inputs, other.outputs) == (layer.inputs, layer.outputs)
            && other.name.rsplit('.').next() == Some(last)
            && !says_target(&other.name)
    })
}

/// A normaliser or a scale that lies beside the layers changes the answer if `forward` uses it.
pub(super) fn refuse_leftovers(
    inventory: &Inventory,
    prefix: &str,
    taken: &[&WeightedModule],
    run: &[&str],
) -> Result<()> {
    let is_statistic = |name: &str| {
        let words = [
            "obs",
            "norm",
            "normalizer",
            "normaliser",
            "rms",
            "mean",
            "scale",
            "running",
        ];
        names::says(name, &words) || naming::is_action_scale(name)
    };
    let is_outside = |name: &str| names::under(name, prefix).is_none();
    let layers = inventory
        .layers
        .iter()
        .filter(|it| it.normalises() && is_outside(&it.name));
    let layers = layers.filter(|it| it.kind == ModuleKind::Normaliser || is_statistic(&it.name));
    let loose = inventory
        .loose
        .iter()
        .filter(|it| !is_outside(it) || is_statistic(it));
    let is_harmless = |name: &str| {
        let name = names::under(name, prefix).unwrap_or(name);
        let tests = [names::is_critic, names::is_spread, names::is_bookkeeping];
        tests.iter().any(|test| test(name)) || name.contains("value_")
    };
    let suspects = layers.map(|it| &it.name).chain(loose).map(|it| &**it);
    let suspects: Vec<_> = suspects
        .filter(|it| !is_harmless(it) && !run.contains(it))
        .collect();
    if suspects.is_empty() {
        return Ok(());
    }
    let cause = format!(
        "the file does not say whether the policy uses {}. List the layers to use those alone, \
         or export the policy to TorchScript or ONNX",
        names::some(suspects)
    );
    let statistics = inventory.statistics.iter();
    Err(ask(
        cause,
        &Vec::from_iter(statistics.chain(taken.iter().copied())),
    ))
}

fn unsettled(candidates: &[&WeightedModule]) -> Error {
    ask(
        "the file does not settle which layers are the policy, or their order",
        candidates,
    )
}

fn ask(cause: impl Display, candidates: &[&WeightedModule]) -> Error {
    let mut keys = vec!["layers: [?]  # in the order in which they run, from these:".to_string()];
    let line = |it: &&WeightedModule| format!("#   {}", it.shown());
    keys.extend(candidates.iter().take(64).map(line));
    keys.push("activations: [?]  # what follows each".into());
    fill_in(cause, &keys)
}

/// 0 for a dueling network's trunk, 1 for its value and 2 for its advantages.
fn stream(name: &str) -> usize {
    match names::is_advantage(name) || names::says(name, &["a"]) {
        true => 2,
        false => names::is_value(name).into(),
    }
}

/// Where the value and the advantages start, unless the last layer holds both.
pub(super) fn streams(chain: &[&WeightedModule]) -> Result<Option<[usize; 2]>> {
    let Some(last) = chain[..chain.len() - 1]
        .iter()
        .position(|it| it.outputs == 1)
    else {
        return Ok(None);
    };
    let forks = (0..=last).filter(|&at| chain[at].inputs == chain[last + 1].inputs);
    let mut forks: Vec<_> = forks.collect();
    if forks.len() > 1 {
        let named = chain.iter().position(|it| stream(&it.name) == 1);
        forks.retain(|&at| Some(at) == named);
    }
    match forks[..] {
        [first] => Ok(Some([first, last + 1])),
        _ => Err(Error::mismatch(
            "the sizes and names do not settle where the trunk forks; list it first, then the \
             value's layers, then the advantages', or export the policy to TorchScript or ONNX",
        )
        .at("network.head")),
    }
}
