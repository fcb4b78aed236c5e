//! `nn.Sequential`, the one container whose forward pass is known without its code.

use safecount_core::error::{Error, Result};
use safecount_core::network::Network;

use super::inventory::Inventory;
use super::layer::{ModuleKind, WeightedModule};
use super::module::{has_weights, is_identity, key_name, name, stored_end};
use super::operators::PoolWindows;
use super::{MAX_NAME, first_fit, names, needs_input_shape, operators, with_and_without_batch};
use crate::pickle::Value;
use crate::tensor::{Pooling, Tensor, TensorBuilder};
use crate::{Hints, LayerEnd};

const MAX_MODULES: usize = 1024;

fn children<'a>(owner: &str, module: Value<'a>) -> impl Iterator<Item = (String, Value<'a>)> {
    let all = module
        .attribute("_modules")
        .into_iter()
        .flat_map(Value::entries);
    all.map(move |(key, it)| (names::plain(&names::join(owner, &key_name(key))), it))
}

/// What follows `layer` in its `nn.Sequential`, as far as that tells.
pub(super) fn following(inventory: &Inventory, layer: &WeightedModule) -> Result<Option<LayerEnd>> {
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
            _ if is_identity(module) || name(module) == Some("Flatten") => {}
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
    steps: Vec<(String, Value<'a>, Option<&'i WeightedModule<'a>>)>,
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

    /// The paths of all its modules, which it runs whether they have weights or not.
    pub(super) fn paths(&self) -> Vec<&str> {
        self.steps.iter().map(|it| &*it.0).collect()
    }

    pub(super) fn layers(&self) -> impl Iterator<Item = &'i WeightedModule<'a>> {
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
                            let is_sliding = layer.kind == ModuleKind::Convolution;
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
                Some((ModuleKind::Convolution, _)) => return None,
                Some((ModuleKind::Dense | ModuleKind::LayerNorm, inputs)) => {
                    return Some(vec![inputs]);
                }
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
        _ if is_identity(module) => Ok(x),
        Some("Flatten") => operators::flatten(&x, int("start_dim")?, int("end_dim")?),
        Some("Unflatten") => {
            let sizes = module.attribute("unflattened_size");
            let sizes = sizes.and_then(|it| it.argument(0).unwrap_or(it).items());
            let sizes: Option<Vec<_>> = sizes.and_then(|all| all.map(Value::int).collect());
            operators::unflatten(builder, &x, int("dim")?, &sizes.ok_or_else(damaged)?)
        }
        Some(
            class @ ("MaxPool1d" | "MaxPool2d" | "AvgPool1d" | "AvgPool2d" | "AdaptiveMaxPool1d"
            | "AdaptiveMaxPool2d" | "AdaptiveAvgPool1d" | "AdaptiveAvgPool2d"),
        ) => {
            let (by, windows) = pooling(class, module).ok_or_else(damaged)?;
            operators::pool(
                builder,
                &x,
                if class.ends_with("1d") { 1 } else { 2 },
                by,
                &windows,
            )
        }
        _ => match stored_end(module)? {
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
            end => end.apply(builder, &x),
        },
    }
}

fn pooling(class: &str, module: Value) -> Option<(Pooling, PoolWindows)> {
    let flag = |key| module.attribute(key).and_then(Value::bool);
    let sizes = |key| {
        let stored = module.attribute(key)?;
        stored
            .sizes()
            .or_else(|| Some(vec![stored.int()?.try_into().ok()?]))
    };
    let is_plain = module
        .attribute("divisor_override")
        .is_none_or(Value::is_none);
    (is_plain && flag("return_indices") != Some(true)).then_some(())?;
    let by = match class.contains("Max") {
        true => Pooling::Max,
        false => Pooling::Mean {
            counts_padding: flag("count_include_pad") == Some(true),
        },
    };
    let windows = match class.starts_with("Adaptive") {
        true => PoolWindows::Adaptive(sizes("output_size")?),
        false => PoolWindows::Sliding {
            kernel: sizes("kernel_size")?,
            stride: sizes("stride")?,
            padding: sizes("padding")?,
            dilation: if class.contains("Max") {
                sizes("dilation")?
            } else {
                vec![1]
            },
            rounds_up: flag("ceil_mode")?,
        },
    };
    Some((by, windows))
}
