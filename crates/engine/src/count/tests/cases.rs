//! Small seeded problems, most of them degenerate on purpose.

use std::sync::Arc;

use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_pcg::Pcg64;
use safecount_core::network::{Activation, Builder, Head, Network, Step, Vector};
use safecount_core::number::{Rational, rational::from_float};
use safecount_core::query::{Comparison, Condition, Formula, Piece, Query, Side};

use crate::backend::Program;
use crate::circuit::{Circuit, Corners, Model};

/// Each neuron's weights and bias. Weights beyond the previous layer's width read the inputs.
pub(super) type Layer = Vec<(Vec<f64>, f64)>;

#[derive(Clone, Debug)]
pub(super) struct Case {
    pub layers: Vec<Layer>,
    /// Of every layer but the last.
    pub activation: Activation,
    pub rectifies_outputs: bool,
    pub sides: Vec<Side>,
    pub forbidden: Condition,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Generic,
    /// Small whole numbers: hyperplanes pass through vertices, and coincide.
    Lattice,
    /// Every hyperplane passes through one corner of the box.
    Homogeneous,
    /// Neurons that repeat, mirror or rescale others, and some that are dead.
    Redundant,
    /// Outputs that are equal on whole regions.
    Tied,
    /// Fixed inputs, and sides far too thin for float64 with hyperplanes through them.
    Thin,
    /// Weights from 2^-60 to 2^60.
    Scaled,
    /// Every layer also reads the inputs, through steps that change nothing but are not exact in floats.
    Branched,
}

impl Kind {
    pub(super) const ALL: [Self; 8] = [
        Self::Generic,
        Self::Lattice,
        Self::Homogeneous,
        Self::Redundant,
        Self::Tied,
        Self::Thin,
        Self::Scaled,
        Self::Branched,
    ];
}

pub(super) fn ratio(numerator: i64, denominator: i64) -> Rational {
    Rational::from(numerator) / Rational::from(denominator)
}

/// `output[a] >= output[b]`.
pub(super) fn at_least(a: usize, b: usize) -> Comparison {
    let outputs = vec![(a, Rational::ONE), (b, Rational::NEG_ONE)];
    Comparison {
        inputs: Vec::new(),
        outputs,
        constant: Rational::ZERO,
        strict: false,
    }
}

/// `output[index] >= threshold`.
pub(super) fn reaches(index: usize, threshold: Rational) -> Comparison {
    Comparison {
        outputs: vec![(index, Rational::ONE)],
        constant: -threshold,
        ..at_least(0, 0)
    }
}

pub(super) fn is_best(action: usize, outputs: usize) -> Condition {
    Formula::All(
        (0..outputs)
            .filter(|&b| b != action)
            .map(|b| Formula::Atom(at_least(action, b)))
            .collect(),
    )
}

impl Case {
    /// A network over the unit box.
    pub(super) fn new(layers: Vec<Layer>, forbidden: Condition) -> Self {
        let sides = vec![Side::closed(Rational::ZERO, Rational::ONE); layers[0][0].0.len()];
        Self {
            layers,
            activation: Activation::Relu,
            rectifies_outputs: false,
            sides,
            forbidden,
        }
    }

    /// A random network over the box from -1 to 1, that must never choose action 0.
    pub(super) fn dense(widths: &[usize], seed: u64) -> Self {
        let mut random = Pcg64::seed_from_u64(seed);
        let mut draw = || f64::from(random.random_range(-1.0f32..1.0));
        let mut layer = |sizes: &[usize]| -> Layer {
            (0..sizes[1])
                .map(|_| ((0..sizes[0]).map(|_| draw()).collect(), draw() / 2.0))
                .collect()
        };
        let case = Self::new(
            widths.windows(2).map(&mut layer).collect(),
            is_best(0, widths[widths.len() - 1]),
        );
        Self {
            sides: vec![Side::closed(Rational::NEG_ONE, Rational::ONE); widths[0]],
            ..case
        }
    }

    pub(super) fn random(kind: Kind, seed: u64) -> Self {
        let random = &mut Pcg64::seed_from_u64(seed ^ (kind as u64) << 32);
        let mut widths = vec![*[1, 2, 2, 2, 3, 3].choose(random).unwrap()];
        widths.extend((0..random.random_range(1..=2)).map(|_| random.random_range(2..=4)));
        widths.push(3);
        Self::of_kind(kind, &widths, random)
    }

    /// With enough neurons open at once for the search to make bound cuts.
    pub(super) fn wide(kind: Kind, seed: u64) -> Self {
        let random = &mut Pcg64::seed_from_u64(seed ^ (kind as u64) << 32);
        Self::of_kind(kind, &[2, 7, 6, 3], random)
    }

    fn of_kind(kind: Kind, widths: &[usize], random: &mut Pcg64) -> Self {
        let mut case = Self::dense(widths, random.random());
        case.forbidden = condition(random);
        match kind {
            Kind::Generic => case.sides[0] = Side::closed(ratio(-7, 10), ratio(1, 3)),
            Kind::Lattice => case.round_weights(),
            Kind::Homogeneous => {
                case.layers
                    .iter_mut()
                    .flatten()
                    .for_each(|neuron| neuron.1 = 0.0);
                case.sides.fill(Side::closed(Rational::ZERO, Rational::ONE));
            }
            Kind::Redundant => case.repeat_neurons(random),
            Kind::Tied => case.tie_outputs(random),
            Kind::Thin => case.narrow_sides(random),
            Kind::Scaled => case.rescale(random),
            Kind::Branched => {
                for (weights, _) in case.layers[1..].iter_mut().flatten() {
                    weights.extend((0..widths[0]).map(|_| random.random_range(-0.5..0.5)));
                }
            }
        }
        case
    }

    fn round_weights(&mut self) {
        for (weights, bias) in self.layers.iter_mut().flatten() {
            weights
                .iter_mut()
                .chain([bias])
                .for_each(|weight| *weight = (*weight * 2.2).round());
        }
    }

    fn repeat_neurons(&mut self, random: &mut Pcg64) {
        for layer in &mut self.layers {
            let factor = *[1.0, 3.0, -1.0, 0.0, 1.0 + f64::EPSILON]
                .choose(random)
                .unwrap();
            let (weights, bias) = &layer[0];
            layer[1] = (
                weights.iter().map(|weight| weight * factor).collect(),
                bias * factor,
            );
        }
    }

    /// Two outputs compute the same in different ways, or a last ReLU makes them both 0.
    fn tie_outputs(&mut self, random: &mut Pcg64) {
        self.rectifies_outputs = random.random_bool(0.4);
        if let [.., hidden, last] = &mut self.layers[..] {
            hidden[1] = (
                hidden[0].0.iter().map(|weight| weight * 3.0).collect(),
                hidden[0].1 * 3.0,
            );
            last[0].0[..2].copy_from_slice(&[3.0, 0.0]);
            last[1] = last[0].clone();
            last[1].0[..2].copy_from_slice(&[0.0, 1.0]);
        }
    }

    /// Shrinks the box around the point where every input is 1, and moves the hyperplanes there.
    fn narrow_sides(&mut self, random: &mut Pcg64) {
        let reach = Rational::ONE / Rational::from(10u128.pow(random.random_range(6..30)));
        for side in &mut self.sides {
            let reach = &reach * ratio(random.random_range(0..4), 3);
            *side = Side::closed(Rational::ONE - &reach, Rational::ONE + &reach);
        }
        self.layers
            .iter_mut()
            .flatten()
            .for_each(|neuron| neuron.1 = 0.0);
        self.layers[0]
            .iter_mut()
            .for_each(|(weights, bias)| *bias = -weights.iter().sum::<f64>());
    }

    /// Scales neurons up or down and their outgoing weights the other way, and a few weights alone.
    fn rescale(&mut self, random: &mut Pcg64) {
        for layer in 0..self.layers.len() - 1 {
            for neuron in 0..self.layers[layer].len() {
                let factor = 2f64.powi(random.random_range(-30..=30));
                let (weights, bias) = &mut self.layers[layer][neuron];
                weights[0] *= *[1.0, 1.0, 1e-9, 1e9].choose(random).unwrap();
                weights
                    .iter_mut()
                    .chain([bias])
                    .for_each(|weight| *weight *= factor);
                self.layers[layer + 1]
                    .iter_mut()
                    .for_each(|next| next.0[neuron] /= factor);
            }
        }
    }

    pub(super) fn program(&self) -> Arc<Program> {
        program_of(&self.query())
    }

    pub(super) fn query(&self) -> Query {
        self.query_with_head(Head::None)
    }

    pub(super) fn query_with_head(&self, head: Head) -> Query {
        let mut builder = Builder::new(self.sides.len());
        let mut vector = builder.input();
        for (index, layer) in self.layers.iter().enumerate() {
            if layer[0].0.len() > builder.width(vector) {
                vector = with_inputs(&mut builder, vector);
            }
            let weights = layer.iter().flat_map(|neuron| neuron.0.clone()).collect();
            vector = builder
                .affine(
                    vector,
                    weights,
                    layer.iter().map(|neuron| neuron.1).collect(),
                )
                .unwrap();
            if index + 1 < self.layers.len() || self.rectifies_outputs {
                vector = builder.activate(vector, self.activation).unwrap();
            }
        }
        let network = builder.finish(vector, head);
        query_on(network, self.sides.clone(), self.forbidden.clone())
    }
}

pub(super) fn query_on(network: Network, sides: Vec<Side>, forbidden: Condition) -> Query {
    let piece = Piece {
        sides,
        weight: Rational::ONE,
        within: Condition::TRUE,
        forbidden,
    };
    crate::count::tests::query_of(network, vec![piece])
}

/// The program of a problem's first piece.
pub(super) fn program_of(query: &Query) -> Arc<Program> {
    let (network, piece) = (&query.network, &query.pieces[0]);
    let circuit = Circuit::of(network, Corners::Kept);
    let model = Model::new(&circuit, &piece.sides, &piece.forbidden);
    Arc::new(Program::new(&model, usize::MAX).unwrap())
}

/// A vector and then the network's inputs, each tripled, passed through a layer and divided by 3.
fn with_inputs(builder: &mut Builder, vector: Vector) -> Vector {
    let elements = |vector| (0..builder.width(vector)).map(move |index| (vector, index));
    let sources: Vec<_> = elements(vector).chain(elements(builder.input())).collect();
    let width = sources.len();
    let input = builder.push(Step::Gather(sources)).unwrap();
    let input = builder
        .push(Step::Scale {
            input,
            factors: vec![3.0; width],
        })
        .unwrap();
    let weights = (0..width * width)
        .map(|at| f64::from(at % (width + 1) == 0))
        .collect();
    let input = builder.push(Step::Dense { input, weights }).unwrap();
    builder
        .push(Step::Divide {
            input,
            divisors: vec![3.0; width],
        })
        .unwrap()
}

fn condition(random: &mut Pcg64) -> Condition {
    let strictly = |comparison| {
        Formula::Atom(Comparison {
            strict: true,
            ..comparison
        })
    };
    let threshold = from_float(*[0.0, 0.0, 0.25, -0.5].choose(random).unwrap());
    match random.random_range(0..7) {
        0 | 1 => is_best(0, 3),
        2 => Formula::Any(vec![is_best(0, 3), is_best(1, 3)]),
        3 => Formula::All(vec![
            strictly(at_least(0, 1)),
            Formula::Atom(at_least(0, 2)),
        ]),
        4 => Formula::Any(vec![
            Formula::Atom(reaches(0, threshold)),
            strictly(at_least(2, 1)),
        ]),
        5 => Formula::All(vec![
            Formula::Atom(at_least(0, 1)),
            Formula::Atom(at_least(1, 0)),
        ]),
        _ => strictly(Comparison {
            inputs: vec![(0, ratio(1, 3))],
            ..reaches(1, threshold)
        }),
    }
}
