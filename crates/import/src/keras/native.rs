//! Where `.keras` and `.weights.h5` files keep weights: `layers/dense_1/vars/0`.
//!
//! A group is named after its layer's class, and how many of that class came before. The layer's
//! own name plays no part.

use std::collections::{BTreeMap, HashMap};

use safecount_core::error::{Error, Result};
use serde_json::Value;

use super::bare::Listed;
use super::config::{LayerConfig, Model};
use super::hdf5::Hdf5;

/// The attributes through which different releases reach a model's layers.
const CONTAINERS: [&str; 3] = ["layers", "_layer_checkpoint_dependencies", "_layers"];

/// The group that holds one object's own variables.
struct Variables {
    group: String,
    paths: Vec<String>,
}

/// By the object's path, with `layers` for any container. Windows writes `\` within names.
fn objects(file: &Hdf5) -> Result<BTreeMap<String, Variables>> {
    let tree = file.tree()?;
    let mut members: HashMap<_, HashMap<usize, _>> = HashMap::new();
    for path in &tree.datasets {
        if let Some((group, Ok(index))) = path.rsplit_once('/').map(|it| (it.0, it.1.parse())) {
            members.entry(group).or_default().insert(index, path);
        }
    }
    let object = |group: &String| {
        let plain = group.replace('\\', "/");
        let parts = plain.strip_suffix("/vars")?.split('/');
        let parts = parts.map(|part| {
            if CONTAINERS.contains(&part) {
                "layers"
            } else {
                part
            }
        });
        let paths = (0..).map_while(|index| members.get(&**group)?.get(&index));
        let variables = Variables {
            group: group.clone(),
            paths: paths.map(|&path| path.clone()).collect(),
        };
        Some((parts.collect::<Vec<_>>().join("/"), variables))
    };
    Ok(tree.groups.iter().flat_map(object).collect())
}

pub(super) fn attach(file: &Hdf5, model: &mut Model, is_keras_2: bool) -> Result<()> {
    let mut finder = WeightFinder {
        file,
        objects: objects(file)?,
        is_keras_2,
        seen: Vec::new(),
    };
    finder.model(model, "")
}

struct WeightFinder<'f, 'a> {
    file: &'f Hdf5,
    objects: BTreeMap<String, Variables>,
    is_keras_2: bool,
    /// Each layer so far, and the path under which it is stored.
    seen: Vec<(&'a Value, String)>,
}

impl<'a> WeightFinder<'_, 'a> {
    /// A layer that several models share is stored where it is met first. Keras 3 still counts it
    /// in the other places, and Keras 2 does not.
    fn model(&mut self, model: &mut Model<'a>, prefix: &str) -> Result<()> {
        let mut counts = HashMap::new();
        for layer in model.layers.iter_mut().filter(|it| !it.is_operation()) {
            if layer.roles().is_empty() && layer.model.is_none() {
                continue;
            }
            let count = counts.entry(layer.class).or_insert(0);
            let own = match *count {
                0 => format!("{prefix}layers/{}", snake_case(layer.class)),
                count => format!("{prefix}layers/{}_{count}", snake_case(layer.class)),
            };
            let earlier = self.earlier(layer, &own)?;
            *count += usize::from(earlier.is_none() || !self.is_keras_2);
            let path = earlier.unwrap_or(own);
            layer.weights = self.weights(layer, &path)?;
            self.seen.push((layer.entry, path.clone()));
            if let Some(inner) = &mut layer.model {
                self.model(inner, &format!("{path}/"))?;
            }
        }
        Ok(())
    }

    /// Where a layer is stored, if it has been met before.
    fn earlier(&self, layer: &LayerConfig, own: &str) -> Result<Option<String>> {
        let id = layer.entry.get("shared_object_id");
        let is_stored = self.objects.contains_key(own);
        let is_same = |entry: &Value| match (entry.get("shared_object_id"), id) {
            _ if is_stored && !self.is_keras_2 => false,
            (Some(first), Some(second)) => first == second,
            // The mark is lost where Keras copies a config.
            _ => (id.is_some() || !is_stored) && entry["config"]["name"] == layer.config["name"],
        };
        let same = self
            .seen
            .iter()
            .filter(|it| it.0["class_name"] == layer.class && is_same(it.0));
        let mut paths: Vec<_> = same.map(|it| it.1.clone()).collect();
        paths.dedup();
        match paths.len() {
            0 | 1 => Ok(paths.pop()),
            _ => Err(fault(layer, "is shared, and several layers have its name")),
        }
    }

    /// The outer error means that the groups and the layers are out of step.
    fn weights(&self, layer: &LayerConfig, path: &str) -> Result<Result<Vec<String>>> {
        let Some(Variables { group, paths }) = self.objects.get(path) else {
            return Err(fault(layer, &format!("has no group {path:?}")));
        };
        if self
            .file
            .text(group, "name")?
            .is_some_and(|name| name != layer.name)
        {
            return Err(fault(layer, &format!("is not the one in group {path:?}")));
        }
        let (found, known) = (paths.len(), layer.roles().len());
        Ok(match found == known {
            true => Ok(paths.clone()),
            false => Err(Error::unsupported(format!(
                "the file holds {found} weights for it instead of {known}"
            ))),
        })
    }
}

fn fault(layer: &LayerConfig, cause: &str) -> Error {
    Error::invalid(format!("layer `{}` {cause}", layer.name.escape_debug()))
}

/// As Keras does it: `Conv1D` is `conv1d`, and `PReLU` is `p_re_lu`.
fn snake_case(class: &str) -> String {
    let letters: Vec<_> = class.chars().collect();
    let is_lower = |at: usize| letters.get(at).is_some_and(char::is_ascii_lowercase);
    let mut result = String::new();
    for (at, letter) in letters.iter().enumerate() {
        if at > 0 && letter.is_ascii_uppercase() && (is_lower(at - 1) || is_lower(at + 1)) {
            result.push('_');
        }
        result.push(letter.to_ascii_lowercase());
    }
    result
}

/// The layers of a file that does not say how they are wired.
pub(super) fn list(file: &Hdf5) -> Result<Vec<Listed>> {
    let is_training = |part: &str| {
        ["optimizer", "metric", "loss"]
            .iter()
            .any(|it| part.contains(it))
    };
    let objects = objects(file)?
        .into_iter()
        .filter(|it| !it.0.split('/').any(is_training));
    let listed = |(path, variables): (String, Variables)| {
        let name = path.strip_prefix("layers/").unwrap_or(&path);
        Listed {
            // Attributes and nested models are not numbered together with the other layers.
            is_in_order: name != path && !name.contains('/'),
            name: name.replace("/layers/", "/"),
            weights: variables.paths,
        }
    };
    let mut layers: Vec<_> = objects.map(listed).collect();
    layers.sort_by_cached_key(|layer| {
        let stem = layer
            .name
            .trim_end_matches(|it: char| it.is_ascii_digit() || it == '_');
        (stem.to_owned(), layer.name.len(), layer.name.clone())
    });
    Ok(layers)
}
