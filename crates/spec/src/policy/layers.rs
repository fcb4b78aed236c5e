//! A network as its trainer would list it: layers and their activations.

use std::collections::BTreeSet;
use std::fmt;

use safecount_core::network::{Activation, Domain, Head, Network, Norm};
use safecount_import::LayerEnd;
use serde::Serialize;

pub(super) const LINEAR: &str = "linear";

/// Any shifts and scalings of single elements that follow each other.
const RESCALED: &str = "rescaled";

#[derive(Debug, Default, Serialize)]
pub(super) struct LayerSummary {
    pub kind: &'static str,
    pub inputs: usize,
    pub outputs: usize,
    /// The first activation among the steps.
    pub activation: String,
    /// All that its outputs meet first.
    #[serde(skip)]
    pub activations: BTreeSet<String>,
    /// What happens to the result before the next layer reads it.
    pub steps: Vec<String>,
    /// Whether the network's outputs come from it.
    #[serde(skip)]
    pub is_last: bool,
}

pub(super) struct NetworkSummary {
    /// What happens to the inputs before the first layer reads them.
    pub input_steps: Vec<String>,
    pub layers: Vec<LayerSummary>,
}

pub(super) fn layers(network: &Network) -> NetworkSummary {
    let mut trace = Trace {
        stages: vec![Stage::default()],
        convolved: None,
    };
    let outputs = network.run(&mut trace, vec![Some(Place::default()); network.inputs()]);
    for place in outputs.into_iter().flatten() {
        trace.stages[place.stage].layer.is_last = true;
    }
    let mut layers = trace.stages.into_iter().map(Stage::finish);
    NetworkSummary {
        input_steps: layers.next().unwrap_or_default().steps,
        layers: layers.collect(),
    }
}

pub(super) fn head(network: &Network) -> Option<String> {
    (network.head() != Head::None).then(|| LayerEnd::Head(network.head()).to_string())
}

impl fmt::Display for LayerSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps = match self.steps.is_empty() {
            true => LINEAR.into(),
            false => self.steps.join(", "),
        };
        write!(
            f,
            "{} {} -> {}, {steps}",
            self.kind, self.inputs, self.outputs
        )
    }
}

const MOST_ACTIVATIONS: usize = 16;

/// The input or one layer, and what follows it.
#[derive(Default)]
struct Stage {
    layer: LayerSummary,
    /// Entry `n` is what the values meet that have passed `n` activations.
    depths: Vec<Depth>,
}

#[derive(Clone, Default)]
struct Depth {
    is_rescaled: bool,
    takes_extremes: bool,
    is_normalised: bool,
    is_multiplied: bool,
    /// The first few that differ.
    activations: Vec<Activation>,
}

impl Stage {
    fn finish(mut self) -> LayerSummary {
        let names = self.depths.iter().map(Depth::activation);
        self.layer.activation = names.flatten().next().unwrap_or(LINEAR.into());
        let first = self.depths.iter().find(|it| !it.activations.is_empty());
        let first = first.into_iter().flat_map(|it| &it.activations);
        self.layer.activations = first.map(Activation::to_string).collect();
        for depth in &self.depths {
            let steps = [
                depth.is_normalised.then(|| "layer norm".into()),
                depth.is_multiplied.then(|| "product".into()),
                depth.is_rescaled.then(|| RESCALED.into()),
                depth.takes_extremes.then(|| "max or min".into()),
                depth.activation(),
            ];
            self.layer.steps.extend(steps.into_iter().flatten());
        }
        self.layer
    }
}

impl Depth {
    fn activation(&self) -> Option<String> {
        let name = self.activations.first()?.to_string();
        Some(match self.activations.len() > 1 {
            true => format!("{name} and others"),
            false => name,
        })
    }
}

/// The latest stage that feeds a value.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    stage: usize,
    depth: usize,
    form: Form,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Form {
    #[default]
    Single,
    Sum,
    Negated,
    /// Of two values from one stage. Its ReLU is how a maximum or a minimum is computed.
    Difference,
}

struct Trace {
    stages: Vec<Stage>,
    /// The input of a convolution that was the very last thing to happen. A convolution in groups
    /// runs as several on one input.
    convolved: Option<*const Option<Place>>,
}

impl Trace {
    fn depth(&mut self, place: Place) -> &mut Depth {
        self.convolved = None;
        let depths = &mut self.stages[place.stage].depths;
        depths.resize(depths.len().max(place.depth + 1), Depth::default());
        &mut depths[place.depth]
    }

    fn rescale(&mut self, value: Option<Place>) -> Option<Place> {
        self.depth(value?).is_rescaled |= value?.form == Form::Single;
        value
    }

    fn start(&mut self, kind: &'static str, inputs: usize) {
        let mut stage = Stage::default();
        (stage.layer.kind, stage.layer.inputs) = (kind, inputs);
        self.stages.push(stage);
        self.convolved = None;
    }

    fn results(&mut self, count: usize) -> Vec<Option<Place>> {
        let stage = self.stages.len() - 1;
        self.stages[stage].layer.outputs += count;
        vec![
            Some(Place {
                stage,
                ..Place::default()
            });
            count
        ]
    }
}

impl Domain for Trace {
    /// `None` for a constant.
    type Value = Option<Place>;

    fn constant(&mut self, _: f64) -> Self::Value {
        self.convolved = None;
        None
    }

    fn add(&mut self, left: &Self::Value, right: &Self::Value) -> Self::Value {
        let latest = (*left.max(right))?;
        let form = match *left.min(right) {
            // A constant after a layer is its bias.
            None if latest.stage > 0 => latest.form,
            None => return self.rescale(Some(latest)),
            Some(other) if other.stage == latest.stage && latest.form == Form::Negated => {
                Form::Difference
            }
            Some(_) => Form::Sum,
        };
        Some(Place { form, ..latest })
    }

    fn scale(&mut self, value: &Self::Value, factor: f64) -> Self::Value {
        let form = Form::Negated;
        match factor {
            -1.0 => value.map(|place| Place { form, ..place }),
            _ => self.rescale(*value),
        }
    }

    fn divide(&mut self, value: &Self::Value, _: f64) -> Self::Value {
        self.rescale(*value)
    }

    fn multiply(&mut self, left: &Self::Value, right: &Self::Value) -> Self::Value {
        let (latest, form) = ((*left.max(right))?, Form::Sum);
        self.depth(latest).is_multiplied = true;
        Some(Place { form, ..latest })
    }

    fn normalise(&mut self, values: &[Self::Value], _: Norm) -> Vec<Self::Value> {
        let latest = values.iter().copied().max().flatten();
        latest.inspect(|&place| self.depth(place).is_normalised = true);
        let form = Form::Sum;
        vec![latest.map(|place| Place { form, ..place }); values.len()]
    }

    fn activate(&mut self, value: &Self::Value, activation: Activation) -> Self::Value {
        let place = (*value)?;
        let depth = self.depth(place);
        if place.form == Form::Difference && activation == Activation::Relu {
            depth.takes_extremes = true;
            return Some(Place {
                form: Form::Sum,
                ..place
            });
        }
        if depth.activations.len() < MOST_ACTIVATIONS && !depth.activations.contains(&activation) {
            depth.activations.push(activation);
        }
        Some(Place {
            depth: place.depth + 1,
            form: Form::Single,
            ..place
        })
    }

    fn dense(&mut self, weights: &[f64], input: &[Self::Value]) -> Vec<Self::Value> {
        self.start("dense", input.len());
        self.results(weights.len() / input.len())
    }

    fn convolve(
        &mut self,
        weights: &[f64],
        input: &[Self::Value],
        windows: &[Option<usize>],
        taps: usize,
    ) -> Vec<Self::Value> {
        if self.convolved != Some(input.as_ptr()) {
            self.start("convolution", input.len());
        }
        self.convolved = Some(input.as_ptr());
        self.results(windows.len() / taps * (weights.len() / taps))
    }
}
