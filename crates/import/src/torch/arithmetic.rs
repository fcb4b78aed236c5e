//! Element-wise arithmetic with broadcasting, and operations that move elements.

use safecount_core::error::{Error, Result};
use safecount_core::network::Step;

use super::flow::{Data, Flow, Tensor};
use super::shape;

impl Flow {
    pub(super) fn add(&mut self, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        let [left, right] = self.align(left, right)?;
        if let Some(folded) = fold(&left, &right, |a, b| a + b) {
            return Ok(folded);
        }
        let step = Step::Add(self.vector(&left)?, self.vector(&right)?);
        Ok(Tensor::computed(left.shape, self.builder.push(step)?))
    }

    pub(super) fn subtract(&mut self, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        let negated = self.multiply(right, &Tensor::scalar(-1.0))?;
        self.add(left, &negated)
    }

    pub(super) fn multiply(&mut self, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        let [left, right] = match left.is_constant() {
            true => self.align(right, left)?,
            false => self.align(left, right)?,
        };
        if let Some(folded) = fold(&left, &right, |a, b| a * b) {
            return Ok(folded);
        }
        let (input, factors) = (self.vector(&left)?, right.values()?.to_vec());
        let result = self.builder.push(Step::Scale { input, factors })?;
        Ok(Tensor::computed(left.shape, result))
    }

    pub(super) fn divide(&mut self, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        let [left, right] = self.align(left, right)?;
        if let Some(folded) = fold(&left, &right, |a, b| a / b) {
            return Ok(folded);
        }
        let (input, divisors) = (self.vector(&left)?, right.values()?.to_vec());
        let result = self.builder.push(Step::Divide { input, divisors })?;
        Ok(Tensor::computed(left.shape, result))
    }

    fn align(&mut self, left: &Tensor, right: &Tensor) -> Result<[Tensor; 2]> {
        let common = shape::common(&left.shape, &right.shape)?;
        Ok([self.expand(left, &common)?, self.expand(right, &common)?])
    }

    pub(super) fn expand(&mut self, x: &Tensor, to: &[usize]) -> Result<Tensor> {
        let to = shape::common(&x.shape, to)?;
        let mut strides = vec![0; to.len() - x.shape.len()];
        let own = x.shape.iter().zip(shape::strides(&x.shape));
        strides.extend(own.map(|(&size, stride)| if size == 1 { 0 } else { stride }));
        self.view(x, to, &strides, 0)
    }

    /// Python's `x[start:end:step]` along one axis.
    pub(super) fn slice(
        &mut self,
        x: &Tensor,
        axis: usize,
        ends: [i64; 2],
        step: usize,
    ) -> Result<Tensor> {
        let (mut sizes, mut strides) = (x.shape.clone(), shape::strides(&x.shape));
        let length = sizes[axis] as i64;
        let [start, end] = ends.map(|it| if it < 0 { it + length } else { it });
        let [start, end] = [start, end].map(|it| it.clamp(0, length) as usize);
        let (offset, step) = (start * strides[axis], step.clamp(1, sizes[axis]));
        sizes[axis] = end.saturating_sub(start).div_ceil(step);
        strides[axis] *= step;
        self.view(x, sizes, &strides, offset)
    }

    pub(super) fn permute(&mut self, x: &Tensor, axes: &[usize]) -> Result<Tensor> {
        let rank = x.shape.len();
        if axes.len() != rank || !(0..rank).all(|axis| axes.contains(&axis)) {
            let cause = format!("{axes:?} is no order of {rank} axes");
            return Err(Error::mismatch(cause));
        }
        let ordered = |all: &[usize]| axes.iter().map(|&axis| all[axis]).collect::<Vec<_>>();
        self.view(x, ordered(&x.shape), &ordered(&shape::strides(&x.shape)), 0)
    }

    fn view(
        &mut self,
        x: &Tensor,
        sizes: Vec<usize>,
        strides: &[usize],
        offset: usize,
    ) -> Result<Tensor> {
        self.reserve(&sizes)?;
        let positions = shape::walk(&sizes, strides, offset);
        if positions.iter().copied().eq(0..x.len()) {
            return Ok(x.with_shape(sizes));
        }
        if let Data::Constant(values) = &x.data {
            let values = positions.iter().map(|&at| values[at]).collect();
            return Ok(Tensor::constant(sizes, values));
        }
        let vector = self.vector(x)?;
        let sources = positions.iter().map(|&at| (vector, at)).collect();
        let result = self.builder.push(Step::Gather(sources))?;
        Ok(Tensor::computed(sizes, result))
    }

    pub(super) fn concatenate(&mut self, parts: &[Tensor], axis: i64) -> Result<Tensor> {
        let first = parts.first();
        let first = first.ok_or_else(|| Error::invalid("nothing is joined"))?;
        let (axis, mut sizes) = (first.axis(axis)?, first.shape.clone());
        let mut vectors = Vec::new();
        sizes[axis] = 0;
        for part in parts {
            let fits = |at| at == axis || part.shape[at] == first.shape[at];
            if part.shape.len() != sizes.len() || !(0..sizes.len()).all(fits) {
                let (left, right) = (&first.shape, &part.shape);
                let cause = format!("the shapes {left:?} and {right:?} cannot be joined");
                return Err(Error::mismatch(cause));
            }
            vectors.push((self.vector(part)?, shape::count(&part.shape[axis..])));
            sizes[axis] += part.shape[axis];
        }
        let mut sources = Vec::with_capacity(self.reserve(&sizes)?);
        for row in 0..shape::count(&sizes[..axis]) {
            for &(vector, run) in &vectors {
                sources.extend((row * run..(row + 1) * run).map(|at| (vector, at)));
            }
        }
        let result = self.builder.push(Step::Gather(sources))?;
        Ok(Tensor::computed(sizes, result))
    }

    /// Sums over `axes`, and leaves them with a size of 1.
    pub(super) fn sum(&mut self, x: &Tensor, axes: &[usize]) -> Result<Tensor> {
        let input = self.vector(x)?;
        let (mut kept, mut summed) = (x.shape.clone(), vec![1; x.shape.len()]);
        for &axis in axes {
            (kept[axis], summed[axis]) = (1, x.shape[axis]);
        }
        let strides = shape::strides(&x.shape);
        let starts = shape::walk(&kept, &strides, 0).into_iter();
        let groups = starts
            .map(|at| shape::walk(&summed, &strides, at))
            .collect();
        let result = self.builder.push(Step::Sum { input, groups })?;
        Ok(Tensor::computed(kept, result))
    }
}

/// Arithmetic on constants alone, such as a deviation plus its epsilon, is done in float64.
fn fold(left: &Tensor, right: &Tensor, operation: fn(f64, f64) -> f64) -> Option<Tensor> {
    let pairs = left.values().ok()?.iter().zip(right.values().ok()?);
    let values = pairs.map(|(&a, &b)| operation(a, b)).collect();
    Some(Tensor::constant(left.shape.clone(), values))
}
