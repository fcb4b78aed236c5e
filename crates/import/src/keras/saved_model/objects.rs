//! The Keras model that Keras 2 records in a SavedModel, and its layers' variables.

use std::collections::HashMap;

use safecount_core::error::{Error, Result};

use super::bundle::Bundle;
use super::proto::{KERAS_METADATA, KerasMetadata, MetaGraph, Trackable};
use crate::keras::call::Source;
use crate::keras::call::missing;
use crate::keras::config::{LAYERS, LayerConfig, Model};
use crate::keras::json;
use crate::keras::lower;
use crate::{Companions, Hints, Imported, protobuf};

const METADATA: &str = "keras_metadata.pb";
/// They are searched for each weight. A model lists each layer twice, and a few other things.
const MOST_CHILDREN: usize = 4 * LAYERS.most;

/// `None` unless the saved object is a Sequential or Functional model.
pub(super) fn import(
    meta: &MetaGraph,
    bundle: &Bundle,
    size: usize,
    hints: &Hints,
    companions: &mut Companions,
) -> Result<Option<Imported>> {
    let metadata = metadata(meta, companions)?;
    let Some(root) = metadata.get(&0).filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    let root = json::parse(root.as_bytes()).map_err(|error| error.at("Keras metadata"))?;
    let Some(mut model) = Model::parse(&root)? else {
        return Ok(None);
    };
    let name = |(&node, text): (&u32, &String)| {
        Some((
            node,
            json::parse(text.as_bytes()).ok()?["name"].as_str()?.into(),
        ))
    };
    let objects = Objects {
        nodes: bundle.objects()?.nodes,
        names: metadata.iter().flat_map(name).collect(),
    };
    objects.attach(&mut model, 0);
    let source = Source {
        format: super::FORMAT,
        size,
        // Keras 3 writes no such metadata.
        version: Some("2".into()),
        backend: None,
        fetch: &|builder, key| bundle.tensor(builder, key.as_bytes()),
    };
    lower::import(&model, &source, hints).map(Some)
}

/// Each object's JSON.
fn metadata(meta: &MetaGraph, companions: &mut Companions) -> Result<HashMap<u32, String>> {
    if !companions.has(METADATA) {
        let texts = meta.objects.nodes.iter().map(|it| it.user.metadata.clone());
        return Ok((0..).zip(texts).collect());
    }
    let file = protobuf::decode(&companions.read(METADATA)?, KERAS_METADATA, Error::invalid);
    let file: KerasMetadata = file.map_err(|error| error.at(format!("file `{METADATA}`")))?;
    Ok(file
        .nodes
        .into_iter()
        .map(|it| (it.node, it.metadata))
        .collect())
}

struct Objects {
    nodes: Vec<Trackable>,
    /// Of those that are layers.
    names: HashMap<u32, String>,
}

impl Objects {
    fn attach(&self, model: &mut Model, node: u32) {
        let children = self.children(node).filter(|it| it.0.starts_with("layer-"));
        let named = children.flat_map(|(_, child)| Some((&**self.names.get(&child)?, child)));
        let nodes: HashMap<_, _> = named.collect();
        for layer in &mut model.layers {
            let Some(&node) = nodes.get(layer.name) else {
                continue;
            };
            layer.weights = self.weights(layer, node);
            if let Some(inner) = &mut layer.model {
                self.attach(inner, node);
            }
        }
    }

    fn weights(&self, layer: &LayerConfig, node: u32) -> Result<Vec<String>> {
        let key = |role: &str| {
            let (_, variable) = self.children(node).find(|child| child.0 == role)?;
            Some(
                self.nodes
                    .get(variable as usize)?
                    .tensors
                    .first()?
                    .key
                    .clone(),
            )
        };
        let roles = layer.roles().into_iter();
        roles
            .map(|role| key(role).ok_or_else(|| missing(role)))
            .collect()
    }

    fn children(&self, node: u32) -> impl Iterator<Item = (&str, u32)> {
        let children = self
            .nodes
            .get(node as usize)
            .into_iter()
            .flat_map(|it| &it.children)
            .take(MOST_CHILDREN);
        children.map(|child| (&*child.name, child.node))
    }
}
