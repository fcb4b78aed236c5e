//! Narrows a compiled program to a box, which is far quicker than compiling it for that box.

use safecount_core::number::rational::nearest;
use safecount_core::number::{ROUNDOFF, Rational, TINY, inflate};
use safecount_core::query::Side;

use super::program::{Layer, Program};

/// An input is `centre + reach * x`, each rounded to nearest. A fixed input has no reach.
struct Axis {
    centre: f64,
    reach: Option<f64>,
}

impl Axis {
    fn new(side: &Side) -> Self {
        let reach = (&side.high - &side.low) / Rational::from(2);
        Self {
            centre: nearest(&(&side.low + &reach)),
            reach: side.is_free().then(|| nearest(&reach)),
        }
    }

    /// With `TINY`, a multiple of this also covers an underflow in either, however large its weight.
    fn size(&self) -> f64 {
        self.centre.abs() + self.reach.unwrap_or(0.0) + TINY
    }
}

impl Program {
    /// The program whose cube stands for `sides`, which are in this one's coordinates and may reach
    /// beyond its cube. `None` if a weight is then beyond float64.
    pub(crate) fn restrict(&self, sides: &[Side]) -> Option<Self> {
        debug_assert_eq!(sides.len(), self.dimension);
        let axes: Vec<Axis> = sides.iter().map(Axis::new).collect();
        let layers = self.layers.iter().map(|layer| restrict(layer, &axes));
        Some(Self {
            dimension: new_column(self.dimension, &axes),
            layers: layers.collect::<Option<_>>()?,
            strict: self.strict.clone(),
            formula: self.formula.clone(),
            is_float32: self.is_float32,
            caster: None,
            moves: Vec::new(),
            outputs: 0,
        })
    }
}

/// Where a column is once the fixed inputs have none.
fn new_column(column: usize, axes: &[Axis]) -> usize {
    let before = axes.iter().take(column);
    column - before.filter(|axis| axis.reach.is_none()).count()
}

/// With `size = |bias| + sum(|weight| (|centre| + reach))` over the `n` inputs read, the new error has:
///
/// - the old one, and the error of the weights on inputs that are larger than 1;
/// - `2 ROUNDOFF size` for those weights' own error, and as much for rounding the axes and products;
/// - `(n + 1) ROUNDOFF size` for the sum that makes the bias. Doubling covers the higher orders;
/// - `TINY` for each underflow, and for each weight that is too small to keep.
fn restrict(layer: &Layer, axes: &[Axis]) -> Option<Layer> {
    let stride = layer.stride;
    let inputs = layer.reads.start.min(axes.len())..layer.reads.end.min(axes.len());
    let mut weights = Vec::with_capacity(layer.weights.len());
    let mut bias = layer.bias.clone();
    let mut size: Vec<f64> = bias.iter().map(|bias| bias.abs()).collect();
    let mut reads_input = vec![false; stride];
    for column in inputs.clone() {
        let (axis, row) = (&axes[column], layer.row(column));
        for (output, &weight) in row.iter().enumerate() {
            bias[output] += weight * axis.centre;
            size[output] += weight.abs() * axis.size();
            reads_input[output] |= weight != 0.0;
        }
        if let Some(reach) = axis.reach {
            let scaled = row.iter().map(|weight| weight * reach);
            weights.extend(scaled.map(|it| if it.abs() < TINY { 0.0 } else { it }));
        }
    }
    weights.extend_from_slice(&layer.weights[inputs.len() * stride..]);

    let largest = axes[inputs.clone()].iter().map(Axis::size);
    let largest = largest.fold(1.0, f64::max);
    let operations = 2.0 * (inputs.len() + 8) as f64;
    let error = |output: usize| {
        let added = match reads_input[output] {
            true => {
                operations * (ROUNDOFF * size[output] + TINY) + layer.coordinate_error * largest
            }
            false => 0.0,
        };
        inflate(layer.error[output] + added)
    };
    let error: Vec<f64> = (0..stride).map(error).collect();
    let moved = |column| new_column(column, axes);
    error.iter().all(|it| it.is_finite()).then(|| Layer {
        reads: moved(layer.reads.start)..moved(layer.reads.end),
        writes: moved(layer.writes.start)..moved(layer.writes.end),
        stride,
        weights,
        bias,
        coordinate_error: error.iter().copied().fold(0.0, f64::max),
        error,
        noise: layer.noise,
        rectified: layer.rectified.clone(),
        curve: layer.curve,
        narrow: Default::default(),
        sparse: Default::default(),
    })
}
