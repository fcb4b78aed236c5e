//! Walks a model's calls from its inputs to its outputs.

use safecount_core::error::{Error, Result};
use serde_json::Value;

use super::call::{CallSite, Results, Source, check_float};
use super::config::{Call, LayerConfig, Link, Model, Port};
use super::json::{self, children, expected, shown};
use super::kind::check_kind;
use super::{layers, operations};
use crate::hints::fill_in;
use crate::tensor::{Tensor, TensorBuilder};
use crate::tensorflow::{Input, in_order, trace};
use crate::{Hints, Imported, dueling};

/// What a call costs of the budget: nested models can repeat each other endlessly.
const CALL_COST: usize = 256;

pub(super) fn import(model: &Model, source: &Source, hints: &Hints) -> Result<Imported> {
    let inputs: Vec<_> = model.inputs.iter().map(input).collect();
    let mut outputs = model.outputs.clone();
    let wanted = hints
        .output()
        .into_iter()
        .flat_map(|names| names.split(','));
    for name in wanted.map(str::trim) {
        if outputs.iter().all(|output| output.0 != name) {
            outputs.extend(only_call(model, name).map(|link| (name.into(), link)));
        }
    }
    let lowering = ModelLowering {
        source,
        hints,
        lambdas: count_lambdas(model),
    };
    trace(
        source.format,
        &inputs,
        source.size,
        hints,
        |builder, given| {
            let results = lowering.run(builder, model, given, "")?;
            let result = |(name, link): &(String, Link)| (name.clone(), link.follow(&results));
            Ok(outputs.iter().map(result).collect())
        },
    )
}

fn input(port: &Port) -> Input {
    let sizes = check_float(port.dtype).and_then(|()| match port.shape.as_array() {
        // Layers treat each row of a batch alike, so a fixed batch is as good as an open one.
        Some(sizes) if !sizes.is_empty() => {
            let size = |size: &Value| usize::try_from(size.as_u64()?).ok();
            Ok([Some(1)]
                .into_iter()
                .chain(sizes[1..].iter().map(size))
                .collect())
        }
        _ => Err(Error::unsupported(
            "its shape is not stated; start the model with `keras.Input`, and save it again",
        )),
    });
    Input::new(&port.name, sizes)
}

fn only_call(model: &Model, name: &str) -> Option<Link> {
    let is_named = |call: &Call| call.layer.is_some_and(|it| model.layers[it].name == name);
    let mut calls = (0..model.calls.len()).filter(|&index| is_named(&model.calls[index]));
    let call = calls.next().filter(|_| calls.next().is_none())?;
    Some(Link { call, output: 0 })
}

fn count_lambdas(model: &Model) -> usize {
    let count = |layer: &LayerConfig| match &layer.model {
        Some(inner) => count_lambdas(inner),
        None => usize::from(layer.class == "Lambda"),
    };
    model.layers.iter().map(count).sum()
}

struct ModelLowering<'a> {
    source: &'a Source<'a>,
    hints: &'a Hints,
    lambdas: usize,
}

impl ModelLowering<'_> {
    /// The results of each call. `path` names the models that hold this one.
    fn run(
        &self,
        builder: &mut TensorBuilder,
        model: &Model,
        given: Vec<Result<Tensor>>,
        path: &str,
    ) -> Result<Vec<Results>> {
        let count = model.calls.len();
        builder.spend(CALL_COST * (model.inputs.len() + model.outputs.len()))?;
        for call in &model.calls {
            let config = call.layer.map(|index| model.layers[index].config);
            let read = config.into_iter().chain([&call.positional, &call.named]);
            let name = call.layer.map_or(0, |index| model.layers[index].name.len());
            builder.spend(CALL_COST + path.len() + name + read.map(json::cost).sum::<usize>())?;
        }
        let mut results: Vec<Results> = vec![Ok(Vec::new()); count];
        for (port, tensor) in model.inputs.iter().zip(given) {
            results[port.call] = Ok(vec![tensor]);
        }
        let reads = |call: usize| {
            let links = model.calls[call].links().into_iter();
            links
                .map(|link| link.call)
                .filter(|&it| it < count)
                .collect()
        };
        for index in in_order(count, (0..count).rev(), reads)? {
            let call = &model.calls[index];
            let layer = call.layer.map(|index| &model.layers[index]);
            if let Some(layer) = layer.filter(|layer| layer.class != "InputLayer") {
                results[index] = self.call(builder, layer, call, &results, path);
                // Running out of budget concerns the whole model.
                builder.spend(0)?;
            }
        }
        Ok(results)
    }

    fn call(
        &self,
        builder: &mut TensorBuilder,
        layer: &LayerConfig,
        call: &Call,
        results: &[Results],
        path: &str,
    ) -> Results {
        let path = format!("{path}{}", layer.name.escape_debug());
        let here =
            |error: Error| error.at(format!("layer `{path}` ({})", layer.class.escape_debug()));
        if let Some(model) = &layer.model {
            let given = arguments(model, call).map_err(here)?;
            let given = given.into_iter().map(|link| link.follow(results)).collect();
            let inner = self.run(builder, model, given, &format!("{path}/"))?;
            return Ok(model.outputs.iter().map(|it| it.1.follow(&inner)).collect());
        }
        check_kind(layer).map_err(here)?;
        for link in call.links() {
            builder.spend_on(&link.follow(results)?)?;
        }
        let arguments = [&call.positional, &call.named];
        let mut site = CallSite::new(builder, self.source, layer, results, arguments);
        let tensors = self.lower(&mut site).map_err(here)?;
        Ok(tensors.into_iter().map(Ok).collect())
    }

    fn lower(&self, site: &mut CallSite) -> Result<Vec<Tensor>> {
        site.check_inference()?;
        let tensors = match site.layer.class {
            "Lambda" => vec![self.lambda(site)?],
            "TFOpLambda" | "SlicingOpLambda" => operations::lower_function(site)?,
            "TensorFlowOpLayer" => operations::lower_node(site)?,
            class if site.layer.is_operation() && class != "ReLU" => {
                operations::lower(site, class)?
            }
            _ => vec![layers::lower(site)?],
        };
        site.check_all_read().map(|()| tensors)
    }

    /// A Lambda holds Python bytecode. Only the description can say what that does.
    fn lambda(&self, site: &mut CallSite) -> Result<Tensor> {
        let cause = "a Lambda is Python code, which is never run";
        let export = "export the model as a SavedModel, which records what a Lambda computes";
        if self.lambdas > 1 {
            let cause = format!("{cause}, and a description can stand in for only one; {export}");
            return Err(Error::unsupported(cause));
        }
        if !self.hints.dueling() {
            return Err(fill_in(
                format!("{cause}. Either {export}, or say what it does"),
                &[
                    "head: ?  # dueling, if it computes value + advantages - mean(advantages)"
                        .into(),
                    "# output: LAYER  # or end the policy at an earlier layer".into(),
                ],
            ));
        }
        let mut parts = site.inputs()?;
        parts.sort_by_key(Tensor::elements);
        let joined = match &parts[..] {
            [joined] => joined.clone(),
            [value, _] if value.elements() == 1 => site.builder.concatenate(&parts, -1)?,
            _ => return Err(not_dueling("it does not read one value and the advantages")),
        };
        let &[1, width @ (2..)] = joined.shape() else {
            return Err(not_dueling(
                "it does not read one row of value and advantages",
            ));
        };
        let stated = site.option("output_shape");
        if let Some(stated) = stated.filter(|it| it[0].is_u64() && it[0] != width - 1) {
            let (stated, actions) = (shown(stated), width - 1);
            return Err(not_dueling(&format!(
                "it gives {stated}, not {actions} actions"
            )));
        }
        site.ignore_options();
        (site.builder).extend(&joined, &[1, width - 1], dueling::append_joined)
    }
}

fn not_dueling(cause: &str) -> Error {
    Error::mismatch(format!("`network.head` says dueling, but {cause}"))
}

/// What a call hands to each input of a nested model.
fn arguments(model: &Model, call: &Call) -> Result<Vec<Link>> {
    let first = call.positional.get(0).unwrap_or(&call.named["inputs"]);
    let is_default = |value: &&Value| value.is_null() || **value == false;
    let others = children(&call.positional)
        .into_iter()
        .skip(1)
        .chain(children(&call.named));
    if let Some(other) = others.filter(|it| *it != first).find(|it| !is_default(it)) {
        let cause = format!(
            "it is called with {}, for training or as a mask",
            shown(other)
        );
        return Err(Error::unsupported(cause));
    }
    let links = match first.is_object() && Link::read(first).is_none() {
        true => Vec::from_iter(
            model
                .inputs
                .iter()
                .flat_map(|it| Link::all(&first[&it.name]))
                .take(model.inputs.len() + 1),
        ),
        false => Link::all(first),
    };
    match links.len() == model.inputs.len() {
        true => Ok(links),
        false => Err(expected("a tensor for each of its inputs", first)),
    }
}
