//! The little of HDF5 that Keras uses. No other module knows the crate that reads it.
//!
//! That crate follows whatever the file links to, however often and however deep. So it gets the
//! bytes through a read budget, and runs on a large stack of its own.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hdf5_pure::{
    AttrValue, DType, Dataset, Datatype, DatatypeByteOrder, File, FormatError, Source,
};
use safecount_core::error::{Error, Result};
use safecount_core::limits::HDF5_CHUNK;

use crate::tensor::{Tensor, TensorBuilder, shape};
use crate::tensorflow::{DataType, quantised};

/// Links can make a tree endless.
const MOST_OBJECTS: usize = 20_000;
const LONGEST_PATH: usize = 1024;
/// The bytes that may be read besides the weights. Each read counts as a few more.
const MOST_READ: u64 = 1 << 27;
const READ_COST: u64 = 128;
/// A type may nest once in every eight of its 65,536 bytes. A debug build takes 13 KiB a level.
const STACK: usize = 128 << 20;

pub(super) struct Hdf5 {
    file: File,
    budget: Arc<ReadBudget>,
}

struct ReadBudget {
    bytes: Vec<u8>,
    read: AtomicU64,
    allowed: AtomicU64,
}

struct BudgetedSource(Arc<ReadBudget>);

/// The full paths of everything in a file.
#[derive(Default)]
pub(super) struct Tree {
    pub groups: Vec<String>,
    pub datasets: Vec<String>,
}

impl ReadBudget {
    fn spend(&self, bytes: u64) -> Result<()> {
        match self.read.fetch_add(bytes, Relaxed) + bytes > self.allowed.load(Relaxed) {
            true => Err(damaged("its parts refer to each other too often")),
            false => Ok(()),
        }
    }

    /// Every call of the crate goes through here.
    fn guard<T>(&self, call: impl FnOnce() -> Result<T>) -> Result<T> {
        let result = catch_unwind(AssertUnwindSafe(|| stacker::grow(STACK, call)));
        // The crate leaves out an attribute that it fails to read.
        self.spend(0)?;
        result.unwrap_or_else(|_| Err(damaged("its sizes contradict each other")))
    }
}

impl Source for BudgetedSource {
    fn len(&self) -> u64 {
        self.0.bytes.len() as u64
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> std::result::Result<(), FormatError> {
        let fault = |cause: &str| FormatError::Source(cause.into());
        let cost = READ_COST + buffer.len() as u64;
        self.0.spend(cost).map_err(|_| fault("too much is read"))?;
        let rest = usize::try_from(offset)
            .ok()
            .and_then(|at| self.0.bytes.get(at..));
        let part = rest.and_then(|rest| rest.get(..buffer.len()));
        buffer.copy_from_slice(part.ok_or_else(|| fault("it ends early"))?);
        Ok(())
    }
}

impl Hdf5 {
    pub(super) fn open(bytes: Vec<u8>) -> Result<Self> {
        let (read, allowed) = (0.into(), MOST_READ.into());
        let budget = Arc::new(ReadBudget {
            bytes,
            read,
            allowed,
        });
        let file =
            budget.guard(|| File::from_source(BudgetedSource(budget.clone())).map_err(damaged))?;
        Ok(Self { file, budget })
    }

    pub(super) fn size(&self) -> usize {
        self.budget.bytes.len()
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
        let names: Vec<_> = lists.flat_map(AttrValue::as_strings).flatten().collect();
        if names.iter().any(|name| name.len() > LONGEST_PATH) {
            return Err(damaged("a name is too long"));
        }
        // Each becomes part of a path.
        self.budget
            .spend(names.len() as u64 * LONGEST_PATH as u64)?;
        Ok(names.into_iter().cloned().collect())
    }

    /// The names of the root's attributes, datasets and groups.
    pub(super) fn top_names(&self) -> Result<Vec<String>> {
        let mut names: Vec<_> = self.attributes("")?.into_keys().collect();
        names.sort();
        self.budget.guard(|| {
            let root = self.file.root();
            names.extend(root.datasets().map_err(damaged)?);
            names.extend(root.groups().map_err(damaged)?);
            Ok(names)
        })
    }

    pub(super) fn tree(&self) -> Result<Tree> {
        self.budget.guard(|| self.walk())
    }

    fn walk(&self) -> Result<Tree> {
        let (mut tree, mut open) = (Tree::default(), vec![(String::new(), self.file.root())]);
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
        let shape = || self.file.dataset(path)?.shape();
        self.budget.guard(|| shape().map(sizes).map_err(damaged))
    }

    pub(super) fn tensor(&self, builder: &mut TensorBuilder, path: &str) -> Result<Tensor> {
        self.budget.guard(|| {
            let dataset = self.file.dataset(path).map_err(damaged)?;
            let shape = sizes(dataset.shape().map_err(damaged)?);
            let elements = shape::count(&shape)?.max(in_chunks(&dataset)?);
            builder.spend(elements)?;
            self.budget.allowed.fetch_add(8 * elements as u64, Relaxed);
            floats(&dataset, &shape)
        })
    }

    fn attributes(&self, group: &str) -> Result<HashMap<String, AttrValue>> {
        let attributes = || match group {
            "" => self.file.root().attrs(),
            path => self.file.group(path)?.attrs(),
        };
        self.budget.guard(|| attributes().map_err(damaged))
    }
}

fn sizes(sizes: Vec<u64>) -> Vec<usize> {
    let size = |size: u64| usize::try_from(size).unwrap_or(usize::MAX);
    sizes.into_iter().map(size).collect()
}

/// The elements in all of a dataset's chunks, which are unpacked whole.
fn in_chunks(dataset: &Dataset) -> Result<usize> {
    let Some(shape) = dataset.chunk_shape().map_err(damaged)? else {
        return Ok(0);
    };
    let each = sizes(shape).into_iter().fold(1, usize::saturating_mul);
    HDF5_CHUNK.check(each)?;
    Ok(each.saturating_mul(dataset.chunks().map_err(damaged)?.len()))
}

fn floats(dataset: &Dataset, shape: &[usize]) -> Result<Tensor> {
    match (
        dataset.dtype().map_err(damaged)?,
        dataset.datatype().map_err(damaged)?,
    ) {
        (DType::F32 | DType::F64, _) => {
            Tensor::floats(shape, &dataset.read_f64().map_err(damaged)?)
        }
        (
            _,
            Datatype::FloatingPoint {
                size: 2,
                byte_order: DatatypeByteOrder::LittleEndian,
                ..
            },
        ) => DataType::Float16.decode(shape, &dataset.read_raw().map_err(damaged)?),
        (DType::I8 | DType::U8, _) => Err(quantised("8-bit weights")),
        _ => Err(Error::unsupported("it is not float16, float32 or float64")),
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    let cause = safecount_core::source::one_line(&cause.to_string());
    Error::invalid(format!("a truncated or damaged HDF5 file ({cause})"))
}
