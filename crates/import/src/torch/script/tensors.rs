//! All tensors of a run, and which of them share memory, since operations in place change those too.

use safecount_core::error::{Error, Result};

use super::value::Value;
use crate::tensor::{Tensor, TensorBuilder};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Handle(usize);

#[derive(Default)]
pub(super) struct Tensors(Vec<Slot>);

struct Slot {
    /// `None` once it may or may not have been changed.
    tensor: Option<Tensor>,
    /// The slot whose memory it may share, or itself.
    owner: usize,
    /// Its elements' positions in the owner, if it surely is a view of that.
    places: Option<Tensor>,
    /// Of an owner: the other slots that may share its memory.
    views: Vec<usize>,
    is_stored: bool,
}

impl Tensors {
    /// One with memory of its own.
    pub(super) fn add<'a>(&mut self, tensor: Tensor, is_stored: bool) -> Value<'a> {
        self.0.push(Slot {
            tensor: Some(tensor),
            owner: self.0.len(),
            places: None,
            views: Vec::new(),
            is_stored,
        });
        Value::Tensor(Handle(self.0.len() - 1))
    }

    /// `places` are [those](Self::places) of `of`, rearranged alike. Without them it may also be a copy.
    pub(super) fn add_view<'a>(
        &mut self,
        tensor: Tensor,
        of: Handle,
        places: Option<Tensor>,
    ) -> Value<'a> {
        let (owner, index) = (self.0[of.0].owner, self.0.len());
        let view = self.add(tensor, self.0[owner].is_stored);
        (self.0[index].owner, self.0[index].places) = (owner, places);
        self.0[owner].views.push(index);
        view
    }

    pub(super) fn get(&self, handle: Handle) -> Result<Tensor> {
        let cause = "a tensor is used after one that may share its memory was changed in place";
        (self.0[handle.0].tensor.clone()).ok_or_else(|| Error::unsupported(cause))
    }

    /// Where its elements are in their owner, if that is known and they may be changed.
    pub(super) fn places(&self, handle: Handle) -> Option<Tensor> {
        let slot = &self.0[handle.0];
        if slot.owner != handle.0 || slot.is_stored {
            return slot.places.clone();
        }
        let shape = &slot.tensor.as_ref()?.shape;
        let all: Vec<_> = (0..shape.elements() as i64).collect();
        Some(Tensor::shaped_integers(shape.clone(), all))
    }

    /// Makes a tensor like a view of it that has the same elements in the same order.
    pub(super) fn reshape(&mut self, handle: Handle, view: Handle) {
        self.0[handle.0].tensor = self.0[view.0].tensor.clone();
        if self.0[handle.0].owner != handle.0 {
            self.0[handle.0].places = self.0[view.0].places.clone();
        }
    }

    pub(super) fn overwrite(
        &mut self,
        builder: &mut TensorBuilder,
        handle: Handle,
        tensor: &Tensor,
    ) -> Result<()> {
        let (owner, old) = (self.0[handle.0].owner, self.get(handle)?);
        if self.0[owner].is_stored {
            let cause = "it changes a stored tensor, as a recurrent policy does; that is not read";
            return Err(Error::unsupported(cause));
        }
        let tensor = builder.broadcast(tensor, &old.shape)?;
        let whole = match (&self.0[handle.0].places, &self.0[owner].tensor) {
            _ if owner == handle.0 => Some(tensor.clone()),
            (Some(places), Some(whole)) => {
                let places: Vec<_> = places
                    .as_integers()?
                    .iter()
                    .map(|&it| it as usize)
                    .collect();
                Some(builder.scatter(whole, &places, &tensor)?)
            }
            _ => None,
        };
        builder.spend(self.0[owner].views.len())?;
        for view in self.0[owner].views.clone() {
            let own = whole
                .as_ref()
                .zip(self.0[view].places.as_ref())
                .map(|(whole, places)| {
                    builder.gather(&whole.reshaped(&[whole.elements()])?, places, 0)
                });
            self.0[view].tensor = own.transpose()?;
        }
        self.0[owner].tensor = whole;
        self.0[handle.0].tensor = Some(tensor);
        Ok(())
    }
}
