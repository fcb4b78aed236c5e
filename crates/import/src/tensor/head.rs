//! What ends a discrete policy: a softmax for each branch of actions, and the choice of one action.

use safecount_core::error::{Error, Result};
use safecount_core::network::Head;

use super::builder::{TensorBuilder, after_head};
use super::shape::Shape;
use super::value::{Data, Element, Scores, Tensor};

impl TensorBuilder {
    pub(crate) fn softmax(&mut self, value: &Tensor, head: Head, axis: i64) -> Result<Tensor> {
        let branches = self.branches(&value.shape, value.axis(axis)?)?;
        let scores = match &value.data {
            // Torch's Categorical takes the softmax of its log-probabilities, which changes nothing.
            Data::Normalised(scores) if scores.head == Head::LogSoftmax => {
                same_branches(scores, &branches)?
            }
            _ => Scores::new(self.vector(value)?, branches),
        };
        let data = Data::Normalised(Scores { head, ..scores });
        Ok(Tensor {
            data,
            ..value.clone()
        })
    }

    /// Only along the last axis, as PyTorch's Categorical spells a log-softmax.
    pub(crate) fn log_sum_exp(
        &mut self,
        value: &Tensor,
        axis: i64,
        keep_axis: bool,
    ) -> Result<Tensor> {
        let axis = value.axis(axis)?;
        let branches = self.branches(&value.shape, axis)?;
        Ok(Tensor {
            shape: Shape::new(value.shape.reduced(&[axis], keep_axis))?,
            element: value.element,
            data: Data::LogSum(Scores::new(self.vector(value)?, branches)),
        })
    }

    /// The network ends at the scores that choose the index.
    pub(crate) fn arg_max(&mut self, value: &Tensor, axis: i64, keep_axis: bool) -> Result<Tensor> {
        let axis = value.axis(axis)?;
        chosen(
            self.scores(value, axis)?,
            value.shape.reduced(&[axis], keep_axis),
        )
    }

    /// One draw from each row of a matrix, which holds logarithms of probabilities up to a constant.
    pub(crate) fn multinomial(&mut self, value: &Tensor) -> Result<Tensor> {
        let scores = self.scores(value, value.axis(1)?)?;
        if scores.head == Head::Softmax {
            return Err(after_head());
        }
        self.note("the file draws its action at random; properties speak of the likeliest one");
        let head = Head::Softmax;
        chosen(Scores { head, ..scores }, vec![value.shape[0], 1])
    }

    fn scores(&mut self, value: &Tensor, axis: usize) -> Result<Scores> {
        let branches = self.branches(&value.shape, axis)?;
        match &value.data {
            Data::Normalised(scores) => same_branches(scores, &branches),
            _ => Ok(Scores::new(self.vector(value)?, branches)),
        }
    }

    /// The widths of the runs of elements along `axis`.
    fn branches(&mut self, shape: &Shape, axis: usize) -> Result<Vec<usize>> {
        let (all, width) = (shape.elements(), shape[axis]);
        if all == 0 || shape.stride(axis) > 1 || (width == 1 && all > 1) {
            return Err(Error::unsupported(format!(
                "it runs along axis {axis} of shape {shape}, but the actions must be the last axis"
            )));
        }
        self.spend(all / width)?;
        Ok(vec![width; all / width])
    }
}

/// `value - total`, if that is a log-softmax.
pub(super) fn less_log_sum(value: &Tensor, total: &Tensor) -> Option<Tensor> {
    let Data::LogSum(scores) = &total.data else {
        return None;
    };
    let (_, rows) = value.shape.split_last()?;
    let fits = value.vector() == Some(scores.vector) && *total.shape == [rows, &[1]].concat();
    let head = Head::LogSoftmax;
    fits.then(|| Tensor {
        data: Data::Normalised(Scores {
            head,
            ..scores.clone()
        }),
        ..value.clone()
    })
}

fn chosen(scores: Scores, sizes: Vec<usize>) -> Result<Tensor> {
    Ok(Tensor {
        shape: Shape::new(sizes)?,
        element: Element::Int64,
        data: Data::Chosen(scores),
    })
}

fn same_branches(scores: &Scores, branches: &[usize]) -> Result<Scores> {
    match *scores.branches == *branches {
        true => Ok(scores.clone()),
        false => Err(after_head()),
    }
}
