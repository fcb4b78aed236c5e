//! Makes a network of named layers, with what the description says of them.

use std::ops::Range;

use safecount_core::error::{Error, Result};
use safecount_core::network::{Activation, Network};
use safecount_core::source::counted;

use super::ConvolutionSettings;
use super::choice::{self, Chain};
use super::inventory::Inventory;
use super::layer::{ModuleKind, WeightedModule};
use super::names;
use super::operators;
use super::sequence::{self, Sequence};
use crate::hints::{Layers, fill_in};
use crate::tensor::{Tensor, TensorBuilder};
use crate::{Hints, Imported, LayerEnd, dueling, naming};

/// A layer with all that its weights do not say.
struct ConfiguredLayer<'i, 'a> {
    layer: &'i WeightedModule<'a>,
    window: Option<ConvolutionSettings>,
    epsilon: Option<f64>,
    end: Option<LayerEnd>,
}

pub(super) fn read(inventory: &Inventory, hints: &Hints, format: &'static str) -> Result<Imported> {
    let prefix = match hints.layers() {
        Some(Layers::Names(list)) => {
            return described(inventory, choice::listed(inventory, list)?, hints, format);
        }
        Some(Layers::Prefix(prefix)) => names::plain(prefix.0.trim_end_matches(['.', '*'])),
        None => String::new(),
    };
    // Code around an inner sequence may add an activation, which the description can then state.
    let sequence = Sequence::at(inventory, &prefix);
    if let Some(sequence) = sequence.filter(|_| prefix.is_empty() || hints.activations().is_none())
    {
        let chain: Chain = sequence.layers().collect();
        let network = sequence.lower(hints)?;
        choice::refuse_leftovers(inventory, &prefix, &chain, &sequence.paths())?;
        return Ok(imported(network, inventory, &chain, format));
    }
    described(
        inventory,
        choice::under(inventory, &prefix, hints.dueling())?,
        hints,
        format,
    )
}

fn described(
    inventory: &Inventory,
    chain: Chain,
    hints: &Hints,
    format: &'static str,
) -> Result<Imported> {
    let stages = stages(inventory, &chain, hints)?;
    let shape = hints.input_shape().map_or(vec![chain[0].inputs], Vec::from);
    let (mut builder, input) = operators::start(&[&[1], &shape[..]].concat())?;
    let run = |builder: &mut TensorBuilder, x: &Tensor, range: Range<usize>| {
        stages[range]
            .iter()
            .try_fold(x.clone(), |x, stage| stage.apply(builder, x))
    };
    let is_dueling = hints.dueling();
    let forks = is_dueling
        .then(|| choice::streams(&chain))
        .transpose()?
        .flatten();
    let mut output = run(
        &mut builder,
        &input,
        0..forks.map_or(chain.len(), |it| it[0]),
    )?;
    if is_dueling {
        output = match forks {
            Some([first, second]) => {
                let value = run(&mut builder, &output, first..second)?;
                let advantages = run(&mut builder, &output, second..chain.len())?;
                let (value, shape) = (builder.vector(&value)?, [1, advantages.elements()]);
                builder.extend(&advantages, &shape, |steps, it| {
                    dueling::append(steps, value, it)
                })?
            }
            None => builder.extend(&output, &[1, output.elements() - 1], dueling::append_joined)?,
        };
    }
    Ok(imported(
        operators::finish(builder, &output)?,
        inventory,
        &chain,
        format,
    ))
}

fn imported(
    network: Network,
    inventory: &Inventory,
    chain: &[&WeightedModule],
    format: &'static str,
) -> Imported {
    let mut imported = Imported::new(network, format);
    let taken = names::some(chain.iter().map(|it| &*it.name));
    imported
        .notes
        .extend((!taken.is_empty()).then(|| format!("took {taken}")));
    let layers = inventory.layers.iter().map(|it| &it.name);
    let left = layers.filter(|name| chain.iter().all(|it| it.name != **name));
    pass_over(&mut imported, inventory, chain);
    let is_taken = |name: &&String| {
        let mut moments = chain.iter().filter(|it| it.is_for_observations());
        moments.any(|it| name.starts_with(&it.name))
    };
    let loose = inventory.loose.iter().filter(|it| !is_taken(it));
    let left = left.chain(loose).chain(&inventory.optimisers);
    let left = names::some(left.map(|it| &**it));
    imported
        .notes
        .extend((!left.is_empty()).then(|| format!("skipped {left}")));
    imported
}

/// Looks among what is not taken for statistics, and for the spread of a stochastic policy.
fn pass_over(imported: &mut Imported, inventory: &Inventory, chain: &[&WeightedModule]) {
    let width = imported.network.inputs();
    let is_as_wide = |name: &str, count: usize| {
        let fits =
            count == width || naming::is_moment(name) && count > 1 && width.is_multiple_of(count);
        let others = [
            naming::is_for_training,
            names::is_bookkeeping,
            naming::is_spread,
            naming::is_action_scale,
        ];
        fits && !others.iter().any(|test| test(name))
    };
    let is_left = |layer: &&WeightedModule| chain.iter().all(|it| it.name != layer.name);
    let left = inventory.layers.iter().filter(is_left);
    let mut names = left.clone().map(|it| &it.name).chain(&inventory.loose);
    imported.is_stochastic = names.any(|it| naming::is_spread(it));
    // A batch normalisation that comes first may be a layer like any other, behind further statistics.
    let first = chain.first().filter(|it| it.normalises());
    imported.is_normalised = first.is_some_and(|it| it.is_for_observations());
    if imported.is_normalised {
        return;
    }
    let normalisers = left.filter(|it| it.normalises());
    let normalisers = normalisers.map(|it| (&it.name, first.is_none().then_some(it.inputs)));
    let extras = inventory.extras.iter().map(|it| (&it.name, it.floats));
    for (name, floats) in normalisers.chain(extras) {
        match floats.is_some_and(|count| is_as_wide(name, count)) {
            true => imported.statistics.push(name.clone()),
            false => imported.pass_over([name]),
        }
    }
}

/// Joins what the file and the description say, which must agree, and asks for what neither does.
fn stages<'i, 'a>(
    inventory: &Inventory,
    chain: &[&'i WeightedModule<'a>],
    hints: &Hints,
) -> Result<Vec<ConfiguredLayer<'i, 'a>>> {
    let mut stages = Vec::new();
    for &layer in chain {
        let is_sliding = layer.kind == ModuleKind::Convolution;
        stages.push(ConfiguredLayer {
            layer,
            window: if is_sliding {
                layer.stored_window()?
            } else {
                None
            },
            epsilon: layer.stored_epsilon(),
            end: sequence::following(inventory, layer)?,
        });
    }
    let asked = [
        fill_ends(&mut stages, hints)?,
        fill_windows(&mut stages, hints)?,
        fill_epsilons(&mut stages, hints)?,
    ];
    let mut keys: Vec<_> = asked.into_iter().flatten().collect();
    if hints.input_shape().is_none() && chain.iter().any(|it| it.kind == ModuleKind::Convolution) {
        keys.push(super::INPUT_SHAPE.into());
    }
    if keys.is_empty() {
        return Ok(stages);
    }
    let omitted: Vec<_> = keys.iter().flat_map(|it| it.split(':').next()).collect();
    let cause = format!("the file does not record its {}", omitted.join(", "));
    if omitted.contains(&"activations") {
        keys.insert(
            1,
            format!(
                "# Each is one of {}, {}.",
                Activation::NAMES,
                LayerEnd::NAMES
            ),
        );
    }
    Err(fill_in(cause, &keys))
}

fn listing(stages: &[&mut ConfiguredLayer]) -> String {
    let all: Vec<_> = stages.iter().map(|it| it.layer.shown()).collect();
    all.join(", ")
}

/// Gives each stage its value of a key. Each `fill_` function returns the line to ask for, if any.
fn distribute<'i, 'a, T: Clone>(
    stages: Vec<&mut ConfiguredLayer<'i, 'a>>,
    key: &str,
    given: &[T],
    field: impl for<'s> Fn(&'s mut ConfiguredLayer<'i, 'a>) -> &'s mut Option<T>,
    agree: impl Fn(&T, &T) -> bool,
) -> Result<()> {
    let fault = |cause: String| Err(Error::mismatch(cause).at(format!("network.{key}")));
    if given.len() != stages.len() {
        let (count, layers) = (given.len(), counted(stages.len(), "layer"));
        return fault(format!(
            "it lists {count}, for {layers}: {}",
            listing(&stages)
        ));
    }
    for (stage, given) in stages.into_iter().zip(given) {
        if !agree(field(stage).get_or_insert_with(|| given.clone()), given) {
            let name = names::quoted(&stage.layer.name);
            return fault(format!("it contradicts what the file records for {name}"));
        }
    }
    Ok(())
}

fn fill_ends(stages: &mut [ConfiguredLayer], hints: &Hints) -> Result<Option<String>> {
    let stages: Vec<_> = stages.iter_mut().collect();
    if let Some(given) = hints.activations() {
        let agree = |a: &LayerEnd, b: &LayerEnd| a.to_string() == b.to_string();
        return distribute(stages, "activations", given, |it| &mut it.end, agree).map(|()| None);
    }
    let known = stages
        .iter()
        .map(|it| it.end.as_ref().map_or("?".into(), |end| end.to_string()));
    let known = known.collect::<Vec<_>>().join(", ");
    Ok(Some(format!(
        "activations: [{known}]  # after {}",
        listing(&stages)
    )))
}

fn fill_windows(stages: &mut [ConfiguredLayer], hints: &Hints) -> Result<Option<String>> {
    let stages: Vec<_> = stages
        .iter_mut()
        .filter(|it| it.layer.kind == ModuleKind::Convolution)
        .collect();
    if let Some(given) = hints.convolutions() {
        let agree = ConvolutionSettings::is_like;
        return distribute(stages, "convolutions", given, |it| &mut it.window, agree)
            .map(|()| None);
    }
    let blanks = vec!["{stride: ?, padding: ?, dilation: 1}"; stages.len()].join(", ");
    let key = format!("convolutions: [{blanks}]  # {}", listing(&stages));
    Ok(stages.iter().any(|it| it.window.is_none()).then_some(key))
}

fn fill_epsilons(stages: &mut [ConfiguredLayer], hints: &Hints) -> Result<Option<String>> {
    let stages: Vec<_> = stages
        .iter_mut()
        .filter(|it| it.layer.has_epsilon())
        .collect();
    if stages.is_empty() {
        return Ok(None);
    }
    if let Some(given) = hints.epsilon() {
        let given = given.spread(stages.len());
        return distribute(stages, "epsilon", &given, |it| &mut it.epsilon, f64::eq).map(|()| None);
    }
    let defaults =
        "by default 1e-5 in PyTorch and rl_games, 1e-8 in skrl and CleanRL, and 1e-2 in rsl_rl";
    let key = format!("epsilon: ?  # of {}; {defaults}", listing(&stages));
    Ok(stages.iter().any(|it| it.epsilon.is_none()).then_some(key))
}

impl ConfiguredLayer<'_, '_> {
    fn apply(&self, builder: &mut TensorBuilder, mut x: Tensor) -> Result<Tensor> {
        let layer = self.layer;
        if layer.kind == ModuleKind::Dense {
            x = operators::flatten(&x, 1, -1)?;
        } else if layer.kind == ModuleKind::Convolution && layer.inputs == 1 && x.shape.rank() == 2
        {
            x = builder.reshape(&x, &[1, 1, -1])?;
        }
        let x = layer.apply(builder, &x, self.window.as_ref(), self.epsilon)?;
        match &self.end {
            None => Ok(x),
            Some(LayerEnd::Head(head)) => operators::softmax(builder, &x, 1, *head),
            Some(end) => end.apply(builder, &x),
        }
    }
}
