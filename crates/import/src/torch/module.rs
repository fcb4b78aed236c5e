//! Pickled modules. Only PyTorch's own classes are known; any other `forward` is not in the file.

use safecount_core::error::{Error, Result};
use safecount_core::network::{Activation, Head, Network};

use super::Window;
use super::inventory::{Inventory, MAX_NAME, key_name};
use super::layer::{Kind, Layer};
use super::{first_fit, hooked, names, needs_input_shape, operators, with_and_without_batch};
use crate::pickle::Value;
use crate::tensor::{Tensor, TensorBuilder};
use crate::{Hints, LayerEnd};

const MAX_MODULES: usize = 1024;

/// A module's own name, if it is one of `torch.nn`.
fn builtin(class: &str) -> Option<&str> {
    class.strip_prefix("torch.nn.modules.")?.rsplit('.').next()
}

fn name(module: Value<'_>) -> Option<&str> {
    builtin(module.class()?)
}

pub(super) fn is_builtin(module: Value) -> bool {
    name(module).is_some()
}

pub(super) fn has_weights(module: Value) -> bool {
    let read = ["Linear", "Conv1d", "Conv2d", "BatchNorm1d", "BatchNorm2d"];
    name(module).is_some_and(|it| read.contains(&it))
}

/// Whether it changes nothing once `eval()` is called.
fn is_idle(module: Value) -> bool {
    name(module).is_some_and(|it| it == "Identity" || it.contains("Dropout"))
}

pub(super) fn is_unread_without_weights(module: Value) -> bool {
    let parameters = module.attribute("_parameters");
    let has_none = parameters.is_none_or(|all| all.entries().all(|it| it.1.is_none()));
    let unread = ["Pool", "LayerNorm", "GroupNorm", "InstanceNorm", "RMSNorm"];
    let uses_batch = module
        .attribute("track_running_stats")
        .and_then(Value::bool)
        == Some(false);
    has_none
        && name(module).is_some_and(|name| uses_batch || unread.iter().any(|it| name.contains(it)))
}

pub(super) fn refuse_hooks(module: Value) -> Result<()> {
    let has = |key| {
        module
            .attribute(key)
            .is_some_and(|it| it.entries().len() > 0)
    };
    match has("_forward_hooks")
        || has("_forward_pre_hooks")
        || module.attribute("forward").is_some()
    {
        true => Err(hooked()),
        false => Ok(()),
    }
}

/// What a class of `torch.nn` computes when it is made without arguments.
pub(crate) fn default_end(class: &str) -> Option<LayerEnd> {
    end(builtin(class)?, |_, default| Some(default)).filter(|it| !matches!(it, LayerEnd::Head(_)))
}

fn end(name: &str, setting: impl Fn(&str, f64) -> Option<f64>) -> Option<LayerEnd> {
    Some(LayerEnd::Activation(match name {
        "ReLU" => Activation::Relu,
        "LeakyReLU" => Activation::leaky_relu(setting("negative_slope", 0.01)?),
        "ELU" => Activation::elu(setting("alpha", 1.0)?),
        "Hardtanh" => Activation::clip(setting("min_val", -1.0)?, setting("max_val", 1.0)?),
        "ReLU6" => Activation::clip(setting("min_val", 0.0)?, setting("max_val", 6.0)?),
        "Tanh" => Activation::TANH,
        "Sigmoid" => Activation::SIGMOID,
        "SiLU" => Activation::SILU,
        "Softsign" => Activation::SOFTSIGN,
        "Identity" => return Some(LayerEnd::Linear),
        "Softmax" => return Some(LayerEnd::Head(Head::Softmax)),
        "LogSoftmax" => return Some(LayerEnd::Head(Head::LogSoftmax)),
        _ => return None,
    }))
}

fn stored_end(module: Value) -> Result<LayerEnd> {
    let setting = |key: &str, _| module.attribute(key)?.number();
    name(module).and_then(|it| end(it, setting)).ok_or_else(|| {
        let class = module.class().unwrap_or("this");
        Error::unsupported(format!("`{class}` is not among the layers that are read"))
    })
}

pub(super) fn window(module: Value) -> Result<Window> {
    let text = |key| module.attribute(key).and_then(Value::text);
    let mode = module
        .attribute("padding_mode")
        .map(|it| it.text().unwrap_or("?"));
    if let Some(mode) = mode.filter(|&it| it != "zeros") {
        let cause = format!(
            "only zeros are read as padding, not `{}`",
            super::shown(mode)
        );
        return Err(Error::unsupported(cause));
    }
    let sizes = |key| {
        let sizes = module.attribute(key).and_then(Value::sizes);
        sizes.ok_or_else(|| Error::invalid(format!("its `{key}` is damaged")))
    };
    Ok(Window {
        stride: sizes("stride")?,
        padding: match text("padding") {
            Some("same") => None,
            Some("valid") => Some(vec![0]),
            _ => Some(sizes("padding")?),
        },
        dilation: sizes("dilation")?,
    })
}

fn children<'a>(owner: &str, module: Value<'a>) -> impl Iterator<Item = (String, Value<'a>)> {
    let all = module
        .attribute("_modules")
        .into_iter()
        .flat_map(Value::entries);
    all.map(move |(key, it)| (names::plain(&names::join(owner, &key_name(key))), it))
}

/// What follows `layer` in its `nn.Sequential`, as far as that tells.
pub(super) fn following(inventory: &Inventory, layer: &Layer) -> Result<Option<LayerEnd>> {
    let owner = layer.name.rsplit_once('.').map_or("", |it| it.0);
    let sequence = inventory.modules.get(owner);
    let Some(&sequence) = sequence.filter(|&&it| name(it) == Some("Sequential")) else {
        return Ok(None);
    };
    let mut found = None;
    for (child, module) in children(owner, sequence)
        .skip_while(|it| it.0 != layer.name)
        .skip(1)
    {
        match name(module) {
            None | Some("Sequential") => break,
            _ if has_weights(module) => return Ok(found.or(Some(LayerEnd::Linear))),
            _ if is_idle(module) || name(module) == Some("Flatten") => {}
            _ => {
                let at_child = |error: Error| error.at(names::quoted(&child));
                if found
                    .replace(stored_end(module).map_err(at_child)?)
                    .is_some()
                {
                    let cause =
                        "a second activation in a row is read only from a whole nn.Sequential";
                    return Err(at_child(Error::unsupported(cause)));
                }
            }
        }
    }
    Ok(found)
}

/// An `nn.Sequential` of PyTorch's own classes, whose forward pass is therefore known.
pub(super) struct Sequence<'i, 'a> {
    steps: Vec<(String, Value<'a>, Option<&'i Layer<'a>>)>,
}

impl<'i, 'a> Sequence<'i, 'a> {
    pub(super) fn at(inventory: &'i Inventory<'a>, root: &str) -> Option<Self> {
        let module = *inventory.modules.get(root)?;
        let (mut pending, mut steps) = (vec![(root.to_string(), module)], Vec::new());
        for _ in 0..MAX_MODULES {
            let Some((path, module)) = pending.pop() else {
                return Some(Self { steps });
            };
            // A sequence can hold itself.
            if pending.len() > MAX_MODULES || path.len() > MAX_NAME {
                return None;
            }
            match name(module)? {
                "ModuleDict" | "ModuleList" | "Module" => return None,
                "Sequential" => {
                    let inner: Vec<_> = children(&path, module).take(MAX_MODULES).collect();
                    pending.extend(inner.into_iter().rev());
                }
                _ => {
                    let layer = inventory.layers.iter().find(|it| it.name == path);
                    steps.push((path, module, layer));
                }
            }
        }
        None
    }

    pub(super) fn layers(&self) -> impl Iterator<Item = &'i Layer<'a>> {
        self.steps.iter().filter_map(|it| it.2)
    }

    pub(super) fn lower(&self, hints: &Hints) -> Result<Network> {
        let shape = hints
            .input_shape()
            .map(Vec::from)
            .or_else(|| self.input_shape());
        first_fit(
            with_and_without_batch(&shape.ok_or_else(needs_input_shape)?),
            |shape| {
                let (mut builder, mut x) = operators::start(&shape)?;
                for (path, module, layer) in &self.steps {
                    x = match layer {
                        Some(layer) => {
                            let is_sliding = layer.kind == Kind::Convolution;
                            let window = if is_sliding {
                                layer.stored_window()?
                            } else {
                                None
                            };
                            layer.apply(
                                &mut builder,
                                &x,
                                window.as_ref(),
                                layer.stored_epsilon(),
                            )?
                        }
                        None => apply(&mut builder, x, *module)
                            .map_err(|it| it.at(names::quoted(path)))?,
                    };
                }
                operators::finish(builder, &x)
            },
        )
    }

    fn input_shape(&self) -> Option<Vec<usize>> {
        for (_, module, layer) in &self.steps {
            match layer.map(|it| (it.kind, it.inputs)) {
                Some((Kind::Convolution, _)) => return None,
                Some((Kind::Dense, inputs)) => return Some(vec![inputs]),
                _ if name(*module) == Some("Unflatten") => {
                    let sizes = module.attribute("unflattened_size")?.sizes()?;
                    return Some(vec![sizes.into_iter().fold(1, usize::saturating_mul)]);
                }
                _ => {}
            }
        }
        None
    }
}

/// A module without weights.
fn apply(builder: &mut TensorBuilder, x: Tensor, module: Value) -> Result<Tensor> {
    let damaged = || Error::invalid("its settings are damaged");
    let int = |key| {
        module
            .attribute(key)
            .and_then(Value::int)
            .ok_or_else(damaged)
    };
    match name(module) {
        _ if is_idle(module) => Ok(x),
        Some("Flatten") => operators::flatten(&x, int("start_dim")?, int("end_dim")?),
        Some("Unflatten") => {
            let sizes = module.attribute("unflattened_size");
            let sizes = sizes.and_then(|it| it.argument(0).unwrap_or(it).items());
            let sizes: Option<Vec<_>> = sizes.and_then(|all| all.map(Value::int).collect());
            operators::unflatten(builder, &x, int("dim")?, &sizes.ok_or_else(damaged)?)
        }
        _ => match stored_end(module)? {
            LayerEnd::Linear => Ok(x),
            LayerEnd::Activation(activation) => builder.activate(&x, activation),
            LayerEnd::Head(head) => {
                // PyTorch's choice where no axis is given.
                let implied = i64::from(!matches!(x.shape.rank(), 0 | 1 | 3));
                let is_given = module.attribute("dim").is_some_and(|it| !it.is_none());
                operators::softmax(
                    builder,
                    &x,
                    if is_given { int("dim")? } else { implied },
                    head,
                )
            }
        },
    }
}
