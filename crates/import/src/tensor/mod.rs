//! The one tensor builder: typed operators on shaped tensors, which become steps over flat vectors.
//!
//! It knows no format. An importer decodes a node's operands and attributes, and calls a method of
//! [`TensorBuilder`]. Each file here holds one family of operators.

mod activation;
mod arithmetic;
mod batch;
mod budget;
mod builder;
mod exact;
mod head;
mod layout;
mod matrix;
mod norm;
mod pad;
mod patterns;
mod reduce;
pub(crate) mod shape;
mod value;
mod window;

pub(crate) use activation::SELU;
pub(crate) use arithmetic::Operation;
pub(crate) use batch::check_not_batched;
pub(crate) use builder::TensorBuilder;
pub(crate) use layout::Index;
pub(crate) use pad::PadMode;
pub(crate) use reduce::Reduction;
pub(crate) use shape::Shape;
pub(crate) use value::{Data, Element, Tensor, not_finite};
pub(crate) use window::{Padding, Pooling, Window, check_image};
