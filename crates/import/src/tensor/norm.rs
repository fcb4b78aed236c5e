//! Powers, roots and the normalisations that are made of them.

use safecount_core::error::{Error, Result};
use safecount_core::network::{Activation, Norm, Step, Vector};
use safecount_core::number::Curve;

use super::builder::TensorBuilder;
use super::patterns::uniform;
use super::value::{Data, Tensor};

/// A root is taken of a sum of squares that is at most this many steps away.
const LONGEST_SUM: usize = 8;

impl TensorBuilder {
    /// Standardises each run of `width` elements by its own statistics. A scale and a bias may follow.
    pub(crate) fn normalise(
        &mut self,
        value: &Tensor,
        width: usize,
        norm: Norm,
        [scale, bias]: [Option<&Tensor>; 2],
    ) -> Result<Tensor> {
        self.charge([value])?;
        let mut result = self.build(value, 8, |steps, input| {
            steps.push(Step::Normalise { input, width, norm })
        })?;
        if let Some(scale) = scale {
            let scale = self.broadcast(scale, &value.shape)?;
            result = self.multiply(&result, &scale)?;
        }
        match bias {
            Some(bias) => self
                .broadcast(bias, &value.shape)
                .and_then(|it| self.add(&result, &it)),
            None => Ok(result),
        }
    }

    /// The same for each of so many groups of channels, or else for each channel. Channels are the second
    /// axis, and each has its scale and its bias.
    pub(crate) fn normalise_groups(
        &mut self,
        value: &Tensor,
        groups: Option<i64>,
        epsilon: f64,
        parameters: [Option<&Tensor>; 2],
    ) -> Result<Tensor> {
        let sizes = &value.shape[value.axis(1)?..];
        let groups = groups.map_or(sizes[0], |it| it.try_into().unwrap_or(0));
        if groups == 0 || !sizes[0].is_multiple_of(groups) {
            return Err(Error::invalid("the groups do not divide the channels"));
        }
        let along = [&sizes[..1], &vec![1; sizes.len() - 1][..]].concat();
        let [scale, bias] = parameters.map(|it| it.map(|it| it.reshaped(&along)).transpose());
        let (width, is_centred) = (sizes.iter().product::<usize>() / groups, true);
        self.normalise(
            value,
            width,
            Norm {
                epsilon,
                is_centred,
            },
            [scale?.as_ref(), bias?.as_ref()],
        )
    }

    /// The power of a constant is taken in float64, as in a normaliser that the exporter did not fold.
    pub(crate) fn power(&mut self, value: &Tensor, exponent: f64) -> Result<Tensor> {
        self.spend(value.elements())?;
        if let Some(bases) = self.nearest(value) {
            let power = |base: &f64| match exponent {
                0.5 => base.sqrt(),
                -0.5 => base.sqrt().recip(),
                _ => base.powf(exponent),
            };
            let data = Data::floats(bases.iter().map(power).collect())?;
            return Ok(Tensor {
                data,
                ..value.clone()
            });
        }
        match exponent {
            1.0 => Ok(value.clone()),
            2.0 => self.activate(value, Activation::SQUARE),
            -0.5 => self.inverse_root(value),
            0.5 | 3.0 => {
                let rest = self.power(value, exponent - 1.0)?;
                self.multiply(value, &rest)
            }
            -1.0 => self.divide(&Tensor::scalar_of(value.element, 1.0), value),
            _ => Err(Error::unsupported(format!(
                "a power of {exponent} is supported only for constants"
            ))),
        }
    }

    pub(crate) fn squared_difference(&mut self, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        let gap = self.difference(left, right)?;
        self.power(&gap, 2.0)
    }

    fn inverse_root(&mut self, value: &Tensor) -> Result<Tensor> {
        let padded = value.vector().and_then(|it| self.shifted(it));
        match padded.filter(|&(sum, epsilon)| epsilon > 0.0 && self.is_sum_of_squares(sum)) {
            Some((_, epsilon)) => {
                let floor = epsilon / 2.0;
                self.activate(value, Activation::Curved(Curve::InverseRoot { floor }))
            }
            None => Err(Error::unsupported(
                "only the root of a constant, or of squares plus an epsilon, is supported",
            )),
        }
    }

    fn is_sum_of_squares(&self, vector: Vector) -> bool {
        let earlier = |&vector: &Vector| match self.step(vector)? {
            Step::Sum { input, .. } => Some(*input),
            Step::Scale { input, factors: by }
            | Step::Divide {
                input,
                divisors: by,
            } => by.iter().all(|&it| it > 0.0).then_some(*input),
            _ => None,
        };
        let mut chain = std::iter::successors(Some(vector), earlier).take(LONGEST_SUM);
        // Keras clips a difference of squares at 0.
        let kinds = [
            Activation::SQUARE,
            Activation::Relu,
            Activation::clip(0.0, f64::INFINITY),
        ];
        chain.any(|it| {
            kinds
                .iter()
                .any(|&kind| self.argument_of(it, kind).is_some())
        })
    }

    /// `1 / divisor`, if that is a root.
    pub(super) fn reciprocal_of_root(&self, divisor: &Tensor) -> Option<Tensor> {
        let &Step::Multiply(square, inverse) = self.step(divisor.vector()?)? else {
            return None;
        };
        (self.under_root(inverse)? == square).then(|| divisor.with_vector(inverse))
    }

    fn under_root(&self, inverse: Vector) -> Option<Vector> {
        match self.step(inverse)? {
            Step::Activate {
                input,
                activation: Activation::Curved(Curve::InverseRoot { .. }),
            } => Some(*input),
            _ => None,
        }
    }

    /// `value * factor`, if that spells a normalisation. Runtimes fuse it, and then round otherwise.
    pub(super) fn match_norm(&mut self, value: &Tensor, factor: &Tensor) -> Result<Option<Tensor>> {
        let found = self.spelled_norm(value, factor);
        let result = found.map(|(input, width, norm)| {
            self.normalise(&value.with_vector(input), width, norm, [None; 2])
        });
        result.transpose()
    }

    fn spelled_norm(&self, value: &Tensor, factor: &Tensor) -> Option<(Vector, usize, Norm)> {
        let (variance, epsilon) = self.shifted(self.under_root(factor.vector()?)?)?;
        let ((squares, width), own) = (self.mean_of_runs(variance)?, value.vector()?);
        let positions = factor
            .shape
            .offsets_as(&value.shape)
            .ok()?
            .positions()
            .ok()?;
        let is_by_run = (0..value.elements()).map(|at| at / width).eq(positions);
        (is_by_run && self.argument_of(squares, Activation::SQUARE)? == own).then_some(())?;
        let source = self.before_centring(own, width);
        let is_centred = source.is_some();
        Some((
            source.unwrap_or(own),
            width,
            Norm {
                epsilon,
                is_centred,
            },
        ))
    }

    /// The vector of whose runs these are the means, and the runs' width.
    fn mean_of_runs(&self, means: Vector) -> Option<(Vector, usize)> {
        let Step::Divide { input, divisors } = self.step(means)? else {
            return None;
        };
        let Step::Sum { input, groups } = self.step(*input)? else {
            return None;
        };
        let width = groups.first()?.len();
        let are_runs = groups.iter().all(|it| it.len() == width)
            && groups.iter().flatten().copied().eq(0..groups.len() * width);
        (are_runs && uniform(divisors)? == width as f64).then_some((*input, width))
    }

    /// `x`, if this is `x - mean(x)` over runs of `width`.
    fn before_centring(&self, centred: Vector, width: usize) -> Option<Vector> {
        let &Step::Add(source, spread) = self.step(centred)? else {
            return None;
        };
        let Step::Gather(picks) = self.step(spread)? else {
            return None;
        };
        let negated = picks.first()?.0;
        let Step::Scale { input, factors } = self.step(negated)? else {
            return None;
        };
        let is_by_run = (0..)
            .zip(picks)
            .all(|(at, &pick)| pick == (negated, at / width));
        let is_mean = uniform(factors)? == -1.0 && self.mean_of_runs(*input)? == (source, width);
        (is_by_run && is_mean).then_some(source)
    }
}
