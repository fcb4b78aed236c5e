//! Settles which of a graph's tensors is the policy's action.

use safecount_core::error::{Error, Result};

use super::graph::Producers;
use super::proto::Graph;
use super::{inputs, ops};
use crate::hints::fill_in;
use crate::naming;

/// The outputs in which ML-Agents gives each kind of action, the best first.
const ML_AGENTS: [[&str; 2]; 2] = [
    ["deterministic_continuous_actions", "continuous_actions"],
    ["deterministic_discrete_actions", "discrete_actions"],
];

/// The tensor's name. Unasked, it is chosen only where no other could be meant.
pub(super) fn choose(
    graph: &Graph,
    asked: Option<&str>,
    notes: &mut Vec<String>,
) -> Result<String> {
    let producers = Producers::new(graph)?;
    let all: Vec<_> = graph.outputs.iter().map(|info| &*info.name).collect();
    let (chosen, reason) = match (asked, &all[..]) {
        (Some(name), _) if producers.producer(name).is_some() || all.contains(&name) => {
            (name, "as described")
        }
        (Some(name), _) => {
            let cause = format!("the graph has no `{name}`; its outputs are {}", list(&all));
            return Err(Error::mismatch(cause).at("network.output"));
        }
        (None, []) => return Err(Error::invalid("the graph has no output")),
        (None, [only]) => return Ok((*only).into()),
        (None, _) => unasked(&producers, &all)?,
    };
    let skipped: Vec<_> = all.into_iter().filter(|&name| name != chosen).collect();
    notes.push(format!("took output `{chosen}`, {reason}"));
    if !skipped.is_empty() {
        notes.push(format!("skipped {}", list(&skipped)));
    }
    Ok(chosen.into())
}

fn unasked<'a>(producers: &Producers, all: &[&'a str]) -> Result<(&'a str, &'static str)> {
    let kinds = ML_AGENTS.iter().filter(|_| is_ml_agents(producers.graph));
    let best = kinds.filter_map(|names| names.iter().find(|name| all.contains(name)));
    let (mut candidates, mut reason): (Vec<_>, _) =
        (best.copied().collect(), "the ML-Agents action");
    if candidates.is_empty() {
        let computed = producers.computed_from_inputs();
        candidates.extend(all.iter().filter(|name| computed.contains(*name)));
        reason = "the only one that is computed from the inputs";
    }
    let (actions, others): (Vec<&str>, Vec<&str>) = candidates.iter().partition(|it| is_action(it));
    if actions.len() == 1 && !others.is_empty() && others.iter().all(|it| is_for_training(it)) {
        (candidates, reason) = (actions, "since the others are named as for training");
    }
    if let [only] = candidates[..] {
        return Ok((only, reason));
    }
    // No description would help a recurrent policy, so that comes first.
    let nodes = producers.needed_nodes(all)?.into_iter();
    ops::check_kind(nodes.map(|index| &producers.graph.nodes[index]))?;
    let choices = if candidates.is_empty() {
        all
    } else {
        &candidates
    };
    let cause = format!(
        "the graph has {} outputs ({}), and does not say which is the action",
        all.len(),
        list(all)
    );
    let key = format!("output: ?  # one of {}", choices.join(", "));
    Err(fill_in(cause, &[key]))
}

fn is_action(name: &str) -> bool {
    matches!(&*naming::words(name).concat(), "action" | "actions")
}

/// A state's value or an action's likelihood, which Stable-Baselines3's policies return too.
fn is_for_training(name: &str) -> bool {
    is_likelihood(name) || matches!(&*naming::words(name).concat(), "value" | "values")
}

fn is_likelihood(name: &str) -> bool {
    matches!(
        &*naming::words(name).concat(),
        "logp" | "logprob" | "logprobs" | "entropy"
    )
}

fn is_ml_agents(graph: &Graph) -> bool {
    let has = |name| graph.outputs.iter().any(|output| output.name == name);
    has("version_number") && has("memory_size")
}

/// Whether any output, taken or not, is drawn at random.
pub(super) fn is_stochastic(graph: &Graph) -> bool {
    let draws = |it: &str| it.starts_with("Random") || ["Multinomial", "Bernoulli"].contains(&it);
    is_ml_agents(graph)
        || graph.outputs.iter().any(|it| is_likelihood(&it.name))
        || graph.nodes.iter().any(|node| draws(&node.operator))
}

/// Older ML-Agents releases export only `mean + noise * deviation`. This leaves the mean, which is
/// what later ones export as the deterministic action.
pub(super) fn drop_noise(graph: &mut Graph, output: &str, notes: &mut Vec<String>) -> Result<()> {
    if !is_ml_agents(graph) {
        return Ok(());
    }
    let producers = Producers::new(graph)?;
    let made_by = |name: &str, operator: &str| {
        let node = producers.producer(name).map(|index| &graph.nodes[index]);
        node.filter(|node| node.operator == operator && super::is_standard(&node.domain))
    };
    let is_noise = |name: &str| {
        let noise = made_by(name, "RandomNormalLike");
        noise.is_some_and(|node| node.attributes.iter().all(|it| it.name != "mean"))
    };
    let mut sums = producers.needed_nodes(&[output])?;
    sums.retain(|&index| {
        match (
            &*graph.nodes[index].operator,
            &graph.nodes[index].inputs[..],
        ) {
            ("Add", [_, spread]) => made_by(spread, "Mul")
                .is_some_and(|product| product.inputs.iter().take(2).any(|name| is_noise(name))),
            _ => false,
        }
    });
    if !sums.is_empty() {
        notes.push("the file adds random noise to the action; took the mean".into());
    }
    for index in sums {
        graph.nodes[index].operator = "Identity".into();
        graph.nodes[index].inputs.truncate(1);
    }
    Ok(())
}

fn list(names: &[&str]) -> String {
    inputs::list(names.iter().copied())
}
