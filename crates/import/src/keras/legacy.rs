//! Where `.h5` files keep weights: a group for each layer, which lists their paths in order.

use safecount_core::error::{Error, Result};

use super::bare::Listed;
use super::config::{LayerConfig, Model};
use super::hdf5::Hdf5;

/// The group that holds a whole model's layers. In a file of weights alone, the root does.
pub(super) const ROOT: &str = "model_weights";

const STATISTICS: [&str; 5] = [
    "moving_mean",
    "moving_variance",
    "mean",
    "variance",
    "count",
];
const TRAINED: [&str; 5] = ["kernel", "bias", "gamma", "beta", "alpha"];

pub(super) fn attach(file: &Hdf5, model: &mut Model) {
    for layer in &mut model.layers {
        let slots = slots(layer).concat();
        if !slots.is_empty() {
            let paths = paths(file, ROOT, layer.name).and_then(|paths| assign(&slots, paths));
            hand_out(layer, &mut Vec::new(), &slots, &paths);
        }
    }
}

/// The layers of a file that does not say how they are wired.
pub(super) fn list(file: &Hdf5, root: &str, names: &[String]) -> Result<Vec<Listed>> {
    let mut layers = Vec::new();
    for name in names {
        let paths = paths(file, root, name)?;
        let scopes: Vec<_> = paths.chunk_by(|a, b| scope(a) == scope(b)).collect();
        let listed = |weights: &[String]| Listed {
            name: match scopes.len() {
                0 | 1 => name.clone(),
                _ => format!("{name}/{}", scope(&weights[0])),
            },
            weights: weights.into(),
            is_in_order: true,
        };
        layers.extend(scopes.iter().copied().map(listed));
        layers.extend(paths.is_empty().then(|| listed(&[])));
    }
    Ok(layers)
}

fn paths(file: &Hdf5, root: &str, layer: &str) -> Result<Vec<String>> {
    let group = format!("{root}/{layer}");
    let names = file.names(&group, "weight_names")?;
    Ok(names.iter().map(|name| format!("{group}/{name}")).collect())
}

/// In `model/dense/kernel:0`, `dense`.
fn scope(path: &str) -> &str {
    path.rsplit('/').nth(1).unwrap_or_default()
}

/// In `model/dense/kernel:0`, `kernel`.
fn role(path: &str) -> &str {
    let last = path.rsplit('/').next().unwrap_or_default();
    last.split(':').next().unwrap_or_default()
}

/// One weight of a layer, or of a layer within it.
#[derive(Clone)]
struct Slot<'a> {
    /// The layer's position in each nested model, from the outermost.
    place: Vec<usize>,
    layer: &'a str,
    role: &'static str,
}

/// Those that are trained, and those that are not. The file lists the first kind first.
fn slots<'a>(layer: &LayerConfig<'a>) -> [Vec<Slot<'a>>; 2] {
    let mut kinds = [Vec::new(), Vec::new()];
    for role in layer.roles() {
        kinds[usize::from(STATISTICS.contains(&role))].push(Slot {
            place: Vec::new(),
            layer: layer.name,
            role,
        });
    }
    for (index, inner) in layer.model.iter().flat_map(|it| &it.layers).enumerate() {
        for (kind, mut slots) in kinds.iter_mut().zip(slots(inner)) {
            slots.iter_mut().for_each(|it| it.place.insert(0, index));
            kind.append(&mut slots);
        }
    }
    match layer.config["trainable"] == false {
        true => [Vec::new(), kinds.concat()],
        false => kinds,
    }
}

/// A path for each slot. Names are surest, but TensorFlow renames scopes that it has seen before.
fn assign(slots: &[Slot], paths: Vec<String>) -> Result<Vec<String>> {
    if slots.len() != paths.len() {
        let (found, known) = (paths.len(), slots.len());
        return Err(Error::unsupported(format!(
            "the file holds {found} weights for it, or for the model that it is part of, \
             and the supported layers account for {known}"
        )));
    }
    let named = |slot: &Slot| {
        let fits = |path: &&String| scope(path) == slot.layer && role(path) == slot.role;
        let twins = slots
            .iter()
            .filter(|it| (it.layer, it.role) == (slot.layer, slot.role));
        paths
            .iter()
            .find(fits)
            .filter(|_| twins.count() == 1)
            .cloned()
    };
    if let Some(paths) = slots.iter().map(named).collect() {
        return Ok(paths);
    }
    let is_known = |role| STATISTICS.contains(&role) || TRAINED.contains(&role);
    let mut pairs = slots.iter().zip(&paths);
    match pairs.find(|(slot, path)| is_known(role(path)) && role(path) != slot.role) {
        Some((slot, path)) => Err(Error::invalid(format!(
            "the file lists {path:?} where a `{}` belongs",
            slot.role
        ))),
        None => Ok(paths),
    }
}

fn hand_out(
    layer: &mut LayerConfig,
    place: &mut Vec<usize>,
    slots: &[Slot],
    paths: &Result<Vec<String>>,
) {
    layer.weights = paths.as_ref().map_err(Error::clone).map(|paths| {
        let find = |role| {
            slots
                .iter()
                .position(|it| it.place == *place && it.role == role)
        };
        let positions = layer.roles().into_iter().flat_map(find);
        positions.map(|index| paths[index].clone()).collect()
    });
    for (index, inner) in layer
        .model
        .iter_mut()
        .flat_map(|it| &mut it.layers)
        .enumerate()
    {
        place.push(index);
        hand_out(inner, place, slots, paths);
        place.pop();
    }
}
