//! Files that hold weights but no layers: a chain of dense layers, as the description completes it.

use safecount_core::error::{Error, Result};
use safecount_core::source::counted;

use super::config::LAYERS;
use super::hdf5::Hdf5;
use crate::hints::{Layers, fill_in};
use crate::tensor::{Tensor, TensorBuilder};
use crate::tensorflow::{Input, recurrent, trace};
use crate::{Hints, Imported, LayerEnd, dueling};

/// How the default names start of layers that have no weights, yet are more than an activation.
#[rustfmt::skip]
const UNSEEN_WORK: &[&str] = &[
    "concatenate", "multiply", "maximum", "minimum", "rescaling", "normalization", "permute",
    "average", "max_pooling", "global_", "cropping", "zero_padding", "dot", "time_distributed",
];
/// The same for those that a dueling head is made of.
const HEAD_WORK: [&str; 5] = ["lambda", "add", "subtract", "tf.", "tf_op_layer"];

pub(super) struct Listed {
    pub name: String,
    pub weights: Vec<String>,
    /// Whether its place in the list is its place in the model.
    pub is_in_order: bool,
}

struct Dense<'a> {
    layer: &'a Listed,
    inputs: usize,
    outputs: usize,
}

pub(super) fn read(
    format: &'static str,
    file: &Hdf5,
    all: Vec<Listed>,
    hints: &Hints,
) -> Result<Imported> {
    LAYERS.check(all.len())?;
    let chosen = choose(&all, hints)?.into_iter().map(|it| dense(file, it));
    let layers = chosen.collect::<Result<Vec<_>>>()?;
    let is_forked = hints.dueling() && is_forked(&layers);
    let chain = &layers[..layers.len() - usize::from(is_forked)];
    if let Some(pair) = chain
        .windows(2)
        .find(|pair| pair[0].outputs != pair[1].inputs)
    {
        let cause = format!("{} do not form a chain", described(pair));
        return Err(ask_for_layers(&cause, &all));
    }
    let ends = activations(&layers, hints)?;
    let input = Input::new("input", Ok(vec![None, Some(layers[0].inputs)]));
    let mut imported = trace(
        format,
        &[input],
        file.size(),
        hints,
        |builder, mut given| {
            let mut values = vec![given.remove(0)?];
            for (index, (layer, end)) in layers.iter().zip(ends).enumerate() {
                let result = apply(
                    builder,
                    file,
                    layer,
                    end,
                    &values[index.min(chain.len() - 1)],
                );
                let place = format!("layer `{}`", layer.layer.name.escape_debug());
                values.push(result.map_err(|error| error.at(place))?);
            }
            let mut streams = values.split_off(chain.len());
            streams.sort_by_key(Tensor::elements);
            let mut result = builder.concatenate(&streams, -1)?;
            if hints.dueling() {
                result =
                    builder.extend(&result, &[result.elements() - 1], dueling::append_joined)?;
            }
            Ok(vec![("output".into(), Ok(result))])
        },
    )?;
    imported.notes.push(format!("took {}", described(&layers)));
    let is_taken = |it: &Listed| layers.iter().any(|dense| dense.layer.name == it.name);
    let left = all
        .iter()
        .filter(|it| !is_taken(it) && !it.weights.is_empty());
    for layer in left {
        // Keras calls its own layer just that.
        let is_normalization = layer
            .name
            .rsplit('/')
            .next()
            .is_some_and(|it| it.starts_with("normalization"));
        imported
            .statistics
            .extend(is_normalization.then(|| layer.name.clone()));
        imported.pass_over([&layer.name]);
    }
    let skipped = names(all.iter().filter(|it| !is_taken(it)));
    (imported.notes).extend((!skipped.is_empty()).then(|| format!("skipped {skipped}")));
    Ok(imported)
}

/// The layers with weights that the policy is made of. Never none.
fn choose<'a>(all: &'a [Listed], hints: &Hints) -> Result<Vec<&'a Listed>> {
    let weighted = all.iter().filter(|layer| !layer.weights.is_empty());
    if weighted.clone().next().is_none() {
        return Err(Error::invalid("this HDF5 file holds no Keras weights"));
    }
    let absent = |name: &str| {
        let cause = format!("there is no {name:?} among {}", names(all.iter()));
        Error::mismatch(cause).at("network.layers")
    };
    let prefix = match hints.layers() {
        Some(Layers::Names(wanted)) if wanted.is_empty() => return Err(absent("")),
        Some(Layers::Names(wanted)) => {
            let find = |name: &str| weighted.clone().find(|layer| layer.name == name);
            return wanted
                .iter()
                .map(|it| find(&it.0).ok_or_else(|| absent(&it.0)))
                .collect();
        }
        Some(Layers::Prefix(prefix)) => &*prefix.0,
        None => "",
    };
    let chosen: Vec<_> = weighted.filter(|it| it.name.starts_with(prefix)).collect();
    chosen
        .iter()
        .try_for_each(|layer| check_feed_forward(layer))?;
    let unseen = all
        .iter()
        .filter(|it| it.weights.is_empty() && it.name.starts_with(prefix));
    let mut unseen = unseen.filter(|layer| {
        let name = layer.name.rsplit('/').next().unwrap_or_default();
        let is_among = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        is_among(UNSEEN_WORK) || (is_among(&HEAD_WORK) && !hints.dueling())
    });
    match unseen.next() {
        _ if chosen.is_empty() => Err(absent(prefix)),
        Some(layer) => {
            let cause = format!("the file does not say what layer {:?} does", layer.name);
            Err(ask_for_layers(&cause, all))
        }
        None if chosen.len() > 1 && chosen.iter().any(|layer| !layer.is_in_order) => Err(
            ask_for_layers("the file does not say in which order its layers run", all),
        ),
        None => Ok(chosen),
    }
}

fn check_feed_forward(layer: &Listed) -> Result<()> {
    let is_cell = |path: &String| path.contains("recurrent_kernel") || path.contains("/cell/");
    match layer.weights.iter().any(is_cell) {
        true => Err(recurrent(&format!("layer {:?}", layer.name))),
        false => Ok(()),
    }
}

fn dense<'a>(file: &Hdf5, layer: &'a Listed) -> Result<Dense<'a>> {
    check_feed_forward(layer)?;
    let shapes = layer.weights.iter().map(|path| file.shape(path));
    let shapes = shapes.collect::<Result<Vec<_>>>()?;
    match (&*shapes[0], &shapes[1..]) {
        (&[inputs, outputs], bias) if bias.is_empty() || bias == [[outputs]] => Ok(Dense {
            layer,
            inputs,
            outputs,
        }),
        _ => Err(Error::unsupported(format!(
            "layer {:?} is not dense, and the file holds its weights without its options; \
             save the whole model with `model.save`, or export it as a SavedModel",
            layer.name
        ))),
    }
}

/// Whether the last two layers are a value and the advantages, side by side.
fn is_forked(layers: &[Dense]) -> bool {
    matches!(layers, [.., one, other]
        if one.inputs == other.inputs && one.outputs.min(other.outputs) == 1)
}

fn activations<'a>(layers: &[Dense], hints: &'a Hints) -> Result<&'a [LayerEnd]> {
    let blanks = vec!["?"; layers.len()].join(", ");
    let key = format!("activations: [{blanks}]  # after {}", described(layers));
    match hints.activations() {
        Some(given) if given.len() == layers.len() => Ok(given),
        Some(given) => {
            let (given, layers) = (given.len(), counted(layers.len(), "layer"));
            let cause = format!("`network.activations` lists {given}, for {layers}");
            Err(fill_in(cause, &[key]))
        }
        None => Err(fill_in(
            "the file holds weights, but not their activations",
            &[key],
        )),
    }
}

fn apply(
    builder: &mut TensorBuilder,
    file: &Hdf5,
    dense: &Dense,
    end: &LayerEnd,
    value: &Tensor,
) -> Result<Tensor> {
    let kernel = file.tensor(builder, &dense.layer.weights[0])?;
    let mut result = builder.product([value, &kernel], [false; 2])?;
    if let Some(bias) = dense.layer.weights.get(1) {
        let bias = file.tensor(builder, bias)?;
        result = builder.add(&result, &bias)?;
    }
    end.apply(builder, &result)
}

fn ask_for_layers(cause: &str, all: &[Listed]) -> Error {
    fill_in(
        format!("{cause}. Save the whole model, unless the policy is a chain of dense layers"),
        &[
            format!("layers: [?]  # in order, from {}", names(all.iter())),
            "activations: [?]  # one for each of them".into(),
            "# head: dueling  # if it ends in value + advantages - mean(advantages)".into(),
        ],
    )
}

/// Of the layers that have weights.
fn names<'a>(layers: impl Iterator<Item = &'a Listed>) -> String {
    let layers = layers.filter(|layer| !layer.weights.is_empty());
    Vec::from_iter(layers.map(|it| it.name.escape_debug().to_string())).join(", ")
}

fn described(layers: &[Dense]) -> String {
    let one = |it: &Dense| {
        format!(
            "{} ({} to {})",
            it.layer.name.escape_debug(),
            it.inputs,
            it.outputs
        )
    };
    layers.iter().map(one).collect::<Vec<_>>().join(", ")
}
