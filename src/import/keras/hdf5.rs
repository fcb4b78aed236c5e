//! The little of HDF5 that Keras uses. No other module knows the crate that reads it.

use std::collections::HashMap;

use hdf5_pure::{AttrValue, DType, Datatype, DatatypeByteOrder, File, Group};

use crate::error::{Error, Result};
use crate::import::tensorflow::{Stored, Tensor, quantised};
use crate::limits::HDF5_CHUNK;

/// Links can make a tree endless.
const MOST_OBJECTS: usize = 20_000;
const LONGEST_PATH: usize = 1024;

pub(super) struct Hdf5(File);

/// The full paths of everything in a file.
#[derive(Default)]
pub(super) struct Tree {
    pub groups: Vec<String>,
    pub datasets: Vec<String>,
}

impl Hdf5 {
    pub(super) fn open(bytes: Vec<u8>) -> Result<Self> {
        File::from_bytes(bytes).map(Self).map_err(damaged)
    }

    pub(super) fn size(&self) -> usize {
        self.0.as_bytes().len()
    }

    /// The attribute `name` of a group, where "" is the root.
    pub(super) fn text(&self, group: &str, name: &str) -> Result<Option<String>> {
        let attributes = self.attributes(group)?;
        Ok(attributes
            .get(name)
            .and_then(AttrValue::as_str)
            .map(String::from))
    }

    /// An attribute that lists names. Keras splits a long list into `name0`, `name1` and so on.
    pub(super) fn names(&self, group: &str, name: &str) -> Result<Vec<String>> {
        let attributes = self.attributes(group)?;
        let parts = (0..).map_while(|index| attributes.get(&format!("{name}{index}")));
        let lists = attributes.get(name).into_iter().chain(parts);
        Ok(lists
            .flat_map(AttrValue::as_strings)
            .flatten()
            .cloned()
            .collect())
    }

    pub(super) fn tree(&self) -> Result<Tree> {
        let (mut tree, mut open) = (Tree::default(), vec![(String::new(), self.0.root())]);
        while let Some((prefix, group)) = open.pop() {
            let names = group.datasets().map_err(damaged)?;
            (tree.datasets).extend(names.iter().map(|name| format!("{prefix}{name}")));
            for (name, child) in group.iter_groups().map_err(damaged)? {
                tree.groups.push(format!("{prefix}{name}"));
                open.push((format!("{prefix}{name}/"), child));
            }
            if tree.groups.len() + tree.datasets.len() > MOST_OBJECTS || prefix.len() > LONGEST_PATH
            {
                return Err(damaged("its groups are too many or too deep"));
            }
        }
        Ok(tree)
    }

    pub(super) fn shape(&self, path: &str) -> Result<Vec<usize>> {
        let sizes = self
            .0
            .dataset(path)
            .and_then(|it| it.shape())
            .map_err(damaged)?;
        let size = |size: u64| usize::try_from(size).unwrap_or(usize::MAX);
        Ok(sizes.into_iter().map(size).collect())
    }

    pub(super) fn tensor(&self, path: &str) -> Result<Tensor> {
        let shape = self.shape(path)?;
        Tensor::count(&shape)?;
        let dataset = self.0.dataset(path).map_err(damaged)?;
        // A filter unpacks whole chunks, which may be far larger than the tensor.
        let chunk = dataset.chunk_shape().map_err(damaged)?.unwrap_or_default();
        HDF5_CHUNK.check(chunk.into_iter().fold(1, u64::saturating_mul))?;
        match (
            dataset.dtype().map_err(damaged)?,
            dataset.datatype().map_err(damaged)?,
        ) {
            (DType::F32 | DType::F64, _) => {
                Tensor::floats(&shape, &dataset.read_f64().map_err(damaged)?)
            }
            (
                _,
                Datatype::FloatingPoint {
                    size: 2,
                    byte_order: DatatypeByteOrder::LittleEndian,
                    ..
                },
            ) => Stored::Float16.decode(&shape, &dataset.read_raw().map_err(damaged)?),
            (DType::I8 | DType::U8, _) => Err(quantised("8-bit weights")),
            _ => Err(Error::unsupported("it is not float16, float32 or float64")),
        }
    }

    fn attributes(&self, group: &str) -> Result<HashMap<String, AttrValue>> {
        let group = match group {
            "" => Ok(self.0.root()),
            path => self.0.group(path),
        };
        group
            .as_ref()
            .map_err(damaged)
            .and_then(|group: &Group| group.attrs().map_err(damaged))
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    let cause = crate::source::one_line(&cause.to_string());
    Error::invalid(format!("a truncated or damaged HDF5 file ({cause})"))
}
