//! A Sequential or Functional model's layers, and which call reads which.

mod names;

use safecount_core::error::{Error, Result};
use safecount_core::limits::Limit;
use serde_json::{Value, json};

use super::json::{self, children, expected};
use names::Names;

/// The packages whose classes and functions mean what Keras documents.
const PACKAGES: [&str; 4] = ["keras", "tf_keras", "tensorflow", "keras_core"];

/// Nested ones included. Matching layers with their weights compares each with every other.
pub(super) const LAYERS: Limit = Limit::new("the model has", 2048, "layers");
const NAME: Limit = Limit::new("a layer's name has", 1024, "bytes");
/// The most that a model's list of inputs, or of outputs, may cost: enough for a thousand.
const LARGEST_END: usize = 1 << 15;

pub(super) struct Model<'a> {
    pub layers: Vec<LayerConfig<'a>>,
    pub calls: Vec<Call>,
    pub inputs: Vec<Port<'a>>,
    pub outputs: Vec<(String, Link)>,
}

pub(super) struct LayerConfig<'a> {
    pub class: &'a str,
    pub name: &'a str,
    pub config: &'a Value,
    /// The class, the config and what the format adds to them.
    pub entry: &'a Value,
    pub model: Option<Model<'a>>,
    /// Where the file keeps each of [`LayerConfig::roles`].
    pub weights: Result<Vec<String>>,
}

/// One use of a layer. Tensors among its arguments are written as [`Link`] reads them.
pub(super) struct Call {
    /// `None` for the input of a Sequential model.
    pub layer: Option<usize>,
    pub positional: Value,
    pub named: Value,
}

/// One result of a call.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub call: usize,
    pub output: usize,
}

pub(super) struct Port<'a> {
    pub name: String,
    pub call: usize,
    /// Null if the file does not state it.
    pub shape: &'a Value,
    pub dtype: &'a Value,
}

impl<'a> Model<'a> {
    /// `None` for a layer, and for a model with a class of its own, whose `call` is not in the file.
    pub(super) fn parse(entry: &'a Value) -> Result<Option<Self>> {
        let class = entry["class_name"].as_str();
        let class = class.ok_or_else(|| expected("a class and its config", entry))?;
        let config = &entry["config"];
        // Until Keras 2.2.3, a Sequential model's config was the list itself.
        let entries = config.as_array().or(config["layers"].as_array());
        let (Some(entries), "Sequential" | "Functional" | "Model") = (entries, class) else {
            return Ok(None);
        };
        let layers: Vec<_> = entries
            .iter()
            .map(LayerConfig::parse)
            .collect::<Result<_>>()?;
        LAYERS.check(count(&layers))?;
        match class {
            "Sequential" => Ok(Some(Self::chain(entry, layers))),
            _ => Self::graph(config, layers).map(Some),
        }
    }

    fn chain(entry: &'a Value, layers: Vec<LayerConfig<'a>>) -> Self {
        let first = layers.first().map_or(&Value::Null, |layer| layer.config);
        let inner = layers
            .first()
            .and_then(|it| it.model.as_ref()?.inputs.first());
        let built = [
            &entry["config"]["build_input_shape"],
            &entry["build_config"]["input_shape"],
        ];
        let shapes = [stated_shape(first), built[0], built[1]].into_iter();
        let mut shapes = shapes.chain(inner.map(|port| port.shape));
        let input = Port {
            name: "input".into(),
            call: 0,
            shape: shapes
                .find(|shape| shape.is_array())
                .unwrap_or(&Value::Null),
            dtype: &first["dtype"],
        };
        let mut calls = vec![Call::input(None)];
        let mut last = Link { call: 0, output: 0 };
        for (index, layer) in layers.iter().enumerate() {
            if layer.class != "InputLayer" {
                calls.push(Call {
                    positional: json!([last.written()]),
                    ..Call::input(Some(index))
                });
                last.call += 1;
            }
        }
        let output = layers.last().map_or("output", |layer| layer.name);
        Self {
            calls,
            inputs: vec![input],
            outputs: vec![(output.into(), last)],
            layers,
        }
    }

    fn graph(config: &'a Value, layers: Vec<LayerConfig<'a>>) -> Result<Self> {
        let (mut calls, mut names) = (Vec::new(), Names::default());
        for (index, layer) in layers.iter().enumerate() {
            let first = calls.len();
            let nodes = children(&layer.entry["inbound_nodes"]);
            names.is_keras_3 |= nodes.iter().any(|node| node["kwargs"].is_object());
            calls.extend(nodes.into_iter().map(|node| Call::parse(index, node)));
            if layer.class == "InputLayer" && calls.len() == first {
                calls.push(Call::input(Some(index)));
            }
            names.add(layer, first..calls.len())?;
        }
        let mut ends = [&config["input_layers"], &config["output_layers"]].map(Value::clone);
        if ends.iter().any(|end| json::cost(end) > LARGEST_END) {
            return Err(Error::unsupported(
                "the model lists too many inputs or outputs",
            ));
        }
        names.link(&mut calls, &mut ends)?;
        let layer_of = |link: Link| Some(&layers[calls.get(link.call)?.layer?]);
        let named = |end: &Value| -> Result<Vec<(String, Link, &'a Value)>> {
            let keyed = |link: Link| {
                let layer = layer_of(link).ok_or_else(|| expected("a layer", end))?;
                let mut fields = end.as_object().into_iter().flatten();
                let written = link.written();
                let key = fields.find(|it| *it.1 == written).map(|it| it.0.clone());
                let name = match link.output {
                    0 => layer.name.into(),
                    output => format!("{}:{output}", layer.name),
                };
                Ok((key.unwrap_or(name), link, layer.config))
            };
            Link::all(end).into_iter().map(keyed).collect()
        };
        let port = |(name, link, config): (String, Link, &'a Value)| Port {
            name,
            call: link.call,
            shape: stated_shape(config),
            dtype: &config["dtype"],
        };
        Ok(Self {
            inputs: named(&ends[0])?.into_iter().map(port).collect(),
            outputs: Vec::from_iter(named(&ends[1])?.into_iter().map(|it| (it.0, it.1))),
            layers,
            calls,
        })
    }
}

fn count(layers: &[LayerConfig]) -> usize {
    let models = layers.iter().flat_map(|layer| &layer.model);
    layers.len() + models.map(|model| count(&model.layers)).sum::<usize>()
}

fn stated_shape(config: &Value) -> &Value {
    (config.get("batch_shape")).unwrap_or(&config["batch_input_shape"])
}

/// Whether a serialised class or function is not the user's own. Older files do not say.
pub(super) fn is_standard(entry: &Value) -> bool {
    let package = entry["module"].as_str().and_then(|it| it.split('.').next());
    // A registered class has no module, whatever it is called.
    let is_registered = entry["registered_name"]
        .as_str()
        .is_some_and(|it| it.contains('>'));
    !is_registered && package.is_none_or(|package| PACKAGES.contains(&package))
}

impl<'a> LayerConfig<'a> {
    pub(super) fn parse(entry: &'a Value) -> Result<Self> {
        let config = &entry["config"];
        let name = entry["name"].as_str().or(config["name"].as_str());
        let class = entry["class_name"].as_str().unwrap_or_default();
        NAME.check(class.len().max(name.map_or(0, str::len)))?;
        Ok(Self {
            model: Model::parse(entry)?,
            class,
            name: name.unwrap_or(class),
            config,
            entry,
            weights: Err(Error::invalid("the file holds no weights for it")),
        })
    }

    /// Keras 3 lists operations among the layers, some of them under the same class names.
    pub(super) fn is_operation(&self) -> bool {
        self.model.is_none() && self.class != "InputLayer" && self.config.get("trainable").is_none()
    }

    /// The names of the layer's own weights, in the order in which Keras creates them.
    pub(super) fn roles(&self) -> Vec<&'static str> {
        let unless_off = |option: &str, role| (self.config[option] != false).then_some(role);
        let roles = match self.class {
            "Dense" | "Conv1D" | "Conv2D" => vec![Some("kernel"), unless_off("use_bias", "bias")],
            "BatchNormalization" | "BatchNormalizationV1" | "BatchNormalizationV2" => vec![
                unless_off("scale", "gamma"),
                unless_off("center", "beta"),
                Some("moving_mean"),
                Some("moving_variance"),
            ],
            "LayerNormalization" => {
                vec![unless_off("scale", "gamma"), unless_off("center", "beta")]
            }
            "Normalization" if self.config["mean"].is_null() => {
                vec![Some("mean"), Some("variance"), Some("count")]
            }
            "PReLU" => vec![Some("alpha")],
            _ => Vec::new(),
        };
        roles.into_iter().flatten().collect()
    }
}

impl Call {
    fn input(layer: Option<usize>) -> Self {
        Self {
            layer,
            positional: json!([]),
            named: Value::Null,
        }
    }

    fn parse(layer: usize, node: &Value) -> Self {
        let (mut positional, mut named) = (node["args"].clone(), node["kwargs"].clone());
        if !named.is_object() {
            positional = json!([first_argument(node, &mut named)]);
        }
        Self {
            layer: Some(layer),
            positional,
            named,
        }
    }

    pub(super) fn links(&self) -> Vec<Link> {
        [Link::all(&self.positional), Link::all(&self.named)].concat()
    }
}

/// Keras 2 writes only the first argument, and repeats all others inside each of its tensors.
fn first_argument(node: &Value, named: &mut Value) -> Value {
    match node {
        Value::Array(items) if items.len() >= 3 && items[0].is_string() => {
            *named = node[3].clone();
            match items[0] == "_CONSTANT_VALUE" {
                true => items[2].clone(),
                false => items[..3].into(),
            }
        }
        Value::Array(items) => items.iter().map(|it| first_argument(it, named)).collect(),
        Value::Object(fields) => (fields.iter())
            .map(|(key, field)| (key, first_argument(field, named)))
            .collect(),
        other => other.clone(),
    }
}

impl Link {
    pub(super) fn written(self) -> Value {
        json!({"__call__": self.call, "output": self.output})
    }

    pub(super) fn read(value: &Value) -> Option<Self> {
        let index = |key: &str| usize::try_from(value[key].as_u64()?).ok();
        Some(Self {
            call: index("__call__")?,
            output: index("output")?,
        })
    }

    /// All that `value` holds, however deep.
    pub(super) fn all(value: &Value) -> Vec<Self> {
        match Self::read(value) {
            Some(link) => vec![link],
            None => children(value).into_iter().flat_map(Self::all).collect(),
        }
    }
}
