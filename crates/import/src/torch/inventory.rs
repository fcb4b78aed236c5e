//! Finds every tensor in a checkpoint, however it nests, and groups the tensors into layers.

use std::collections::{HashMap, HashSet};

use safecount_core::error::Result;

use super::extras::{self, Extra};
use super::file::File;
use super::layer::WeightedModule;
use super::module::{self, key_name};
use super::moments::Moments;
use super::{MAX_FOUND, MAX_NAME, names, quantised, recurrent, shown, too_much};
use crate::naming;
use crate::pickle::{Array, Value};

const MAX_DEPTH: usize = 64;
const MAX_VISITS: usize = 1 << 24;

#[derive(Default)]
pub(super) struct Inventory<'a> {
    /// In stored order.
    pub layers: Vec<WeightedModule<'a>>,
    /// Means and spreads beside the layers. One is applied only where the description lists it.
    pub statistics: Vec<WeightedModule<'a>>,
    /// What belongs to no layer, yet could take part in a forward pass.
    pub loose: Vec<String>,
    pub optimisers: Vec<String>,
    pub extras: Vec<Extra>,
    pub modules: HashMap<String, Value<'a>>,
}

struct TensorSearch<'a> {
    file: &'a File,
    tensors: Vec<(String, Array<'a>)>,
    found: Inventory<'a>,
    moments: Moments,
    ancestors: Vec<usize>,
    visits: usize,
}

impl<'a> Inventory<'a> {
    pub(super) fn of(file: &'a File) -> Result<Self> {
        let mut search = TensorSearch {
            file,
            tensors: Vec::new(),
            found: Self::default(),
            moments: Moments::default(),
            ancestors: Vec::new(),
            visits: 0,
        };
        search.visit(file.root(), "")?;
        let mut found = search.found.group(search.tensors, search.moments)?;
        found.add(extras::of(file)?);
        Ok(found)
    }

    /// `metadata` names the file's other entries.
    pub(super) fn named(tensors: Vec<(String, Array<'a>)>, metadata: Vec<String>) -> Result<Self> {
        if tensors.len() > MAX_FOUND || tensors.iter().any(|it| it.0.len() > MAX_NAME) {
            return Err(too_much());
        }
        let extra = |(name, array): &(String, Array)| Extra {
            name: names::plain(name),
            floats: (array.is_float() && array.shape().len() == 1).then(|| array.len()),
            identity: 0,
        };
        let metadata = metadata.into_iter().map(|name| Extra {
            name,
            floats: None,
            identity: 0,
        });
        let extras = tensors.iter().map(extra).chain(metadata).collect();
        let mut found = Self::default().group(tensors, Moments::default())?;
        found.add(extras);
        Ok(found)
    }

    /// Keeps those that are no part of a layer.
    fn add(&mut self, mut extras: Vec<Extra>) {
        let layers: HashSet<_> = self.layers.iter().map(|it| &*it.name).collect();
        let loose: HashSet<_> = self.loose.iter().cloned().collect();
        extras.retain(|Extra { name, .. }| {
            let (owner, own) = name.rsplit_once('.').unwrap_or(("", name));
            loose.contains(name) || !layers.contains(owner) || naming::is_statistic(own)
        });
        let scales = extras
            .iter()
            .map(|it| &it.name)
            .filter(|it| naming::is_action_scale(it));
        self.loose
            .extend(scales.filter(|it| !loose.contains(*it)).cloned());
        self.extras = extras;
    }

    fn group(mut self, tensors: Vec<(String, Array<'a>)>, mut moments: Moments) -> Result<Self> {
        let mut groups: Vec<(String, Vec<(String, Array)>)> = Vec::new();
        let mut places = HashMap::new();
        for (name, array) in tensors {
            let name = names::plain(&name);
            let (owner, part) = name.rsplit_once('.').unwrap_or(("", &name));
            refuse_by_name(&name, part, &array)?;
            let place = *places.entry(owner.to_string()).or_insert(groups.len());
            if place == groups.len() {
                groups.push((owner.into(), Vec::new()));
            }
            groups[place].1.push((part.into(), array));
        }
        for (name, mut parts) in groups {
            let module = self.modules.get(&name).copied();
            self.layers
                .extend(WeightedModule::take(&name, &mut parts, module));
            let floats = parts.iter().filter(|it| it.1.is_float());
            for (part, array) in floats {
                let name = names::join(&name, part);
                moments.add_array(&name, array);
                self.loose.push(name);
            }
        }
        self.statistics = moments.paired();
        Ok(self)
    }
}

fn refuse_by_name(name: &str, part: &str, array: &Array) -> Result<()> {
    if part.starts_with("weight_hh") && !names::is_critic(name) {
        let gates = array.shape().first().zip(array.shape().get(1));
        let kind = match gates.and_then(|(rows, width)| rows.checked_div(*width)) {
            Some(1) => "an RNN",
            Some(3) => "a GRU",
            _ => "an LSTM",
        };
        return Err(recurrent(format!("`{name}` belongs to {kind}")));
    }
    if part == "zero_point" || part == "weight" && !array.is_float() {
        return Err(quantised());
    }
    Ok(())
}

impl<'a> TensorSearch<'a> {
    fn visit(&mut self, value: Value<'a>, name: &str) -> Result<()> {
        let found = self.tensors.len().max(self.found.modules.len());
        let found = found.max(self.found.optimisers.len() + self.found.loose.len());
        if found > MAX_FOUND || name.len() > MAX_NAME || self.ancestors.len() > MAX_DEPTH {
            return Err(too_much());
        }
        if self.keep_tensor(value, name)? || self.ancestors.contains(&value.identity()) {
            return Ok(());
        }
        self.moments.add_list(&names::plain(name), value);
        self.ancestors.push(value.identity());
        let attributes = value.state().unwrap_or(value);
        self.count(value.entries().len() + attributes.entries().len())?;
        if extras::is_optimiser(value) {
            self.found.optimisers.push(names::plain(name));
        } else if value.attribute("_modules").is_some() {
            self.visit_module(value, name)?;
        } else {
            self.visit_all(value, name)?;
            value
                .state()
                .map_or(Ok(()), |it| self.visit_all(it, name))?;
        }
        self.ancestors.pop();
        Ok(())
    }

    fn keep_tensor(&mut self, value: Value<'a>, name: &str) -> Result<bool> {
        let tensor = self.file.tensor(value);
        let tensor = tensor.map_err(|error| error.at(format!("`{}`", shown(name))))?;
        let is_tensor = tensor.is_some();
        self.tensors.extend(tensor.map(|it| (name.into(), it)));
        Ok(is_tensor)
    }

    fn count(&mut self, visits: usize) -> Result<()> {
        self.visits += visits;
        (self.visits < MAX_VISITS)
            .then_some(())
            .ok_or_else(too_much)
    }

    fn visit_all(&mut self, container: Value<'a>, name: &str) -> Result<()> {
        for (index, item) in container.items().into_iter().flatten().enumerate() {
            self.visit_child(item, name, || index.to_string())?;
        }
        for (key, item) in container.entries() {
            self.visit_child(item, name, || key_name(key))?;
        }
        Ok(())
    }

    fn visit_child(
        &mut self,
        child: Value<'a>,
        owner: &str,
        key: impl Fn() -> String,
    ) -> Result<()> {
        if child.class().is_none() && child.items().is_none() && child.entries().len() == 0 {
            return self.count(1);
        }
        self.count(16)?;
        self.visit(child, &names::join(owner, &key()))
    }

    /// Lists among a module's plain attributes only repeat its layers, so they are left alone.
    fn visit_module(&mut self, value: Value<'a>, name: &str) -> Result<()> {
        module::refuse_hooks(value).map_err(|error| error.at(names::quoted(name)))?;
        self.found.modules.insert(names::plain(name), value);
        if module::is_unread_without_weights(value) {
            self.found.loose.push(names::plain(name));
        }
        for (key, item) in value.state().into_iter().flat_map(Value::entries) {
            if let Some("_parameters" | "_buffers" | "_modules") = key.text() {
                if item.entries().len() > MAX_FOUND {
                    return Err(too_much());
                }
                self.visit_all(item, name)?;
            } else if matches!(self.file.tensor(item), Ok(Some(_))) {
                self.visit_child(item, name, || key_name(key))?;
            }
        }
        Ok(())
    }
}
