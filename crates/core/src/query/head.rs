//! What can be asked of a network that ends in a softmax.

use std::sync::Arc;

use super::{Comparison, Query};
use crate::error::{Error, Result};
use crate::network::Head;

impl Query {
    /// Makes a softmax part of the network, if more than the order of its outputs is asked about.
    pub fn reach_through_softmax(&mut self) {
        if self.network.head() == Head::Softmax && self.check_head().is_err() {
            self.network = Arc::new(self.network.with_softmax_as_step());
        }
    }

    /// The engine looks before a head, which keeps the order of the outputs and nothing else.
    pub fn check_head(&self) -> Result<()> {
        let network = &self.network;
        if network.head() == Head::None {
            return Ok(());
        }
        let branch = |output: &usize| network.branches().iter().position(|it| it.contains(output));
        let mut check = |comparison: &Comparison| {
            let is_bare = comparison.inputs.is_empty() && comparison.constant.is_zero();
            match &comparison.outputs[..] {
                [] => Ok(()),
                [(i, a), (j, b)] if is_bare && *a == -b && branch(i) == branch(j) => Ok(()),
                [(output, _), ..] => Err(Error::unsupported(format!(
                    "the network ends in a log-softmax, so a property can only compare one output with another \
                     of its branch, which a condition on output {output} does not do"
                ))),
            }
        };
        let mut pieces = self.pieces.iter();
        let checked = pieces.try_for_each(|piece| piece.forbidden.try_map(&mut check).map(drop));
        checked.map_err(|error| error.at(&self.name))
    }
}
