//! Python pickles as data. Nothing is imported or called: a call is kept as a record of itself.
//!
//! Values live in one flat list and refer to each other by position. So shared references cost
//! nothing, cycles are harmless, and dropping does not recurse. Whoever walks them sets a limit.

mod array;
mod machine;
mod numpy;
#[cfg(test)]
mod tests;

use safecount_core::error::Result;

pub(super) use array::{Array, Element};

const MAX_OPERATIONS: usize = 1 << 23;
const MAX_SMALL_OPERATIONS: usize = 1 << 18;

type Id = usize;

enum Node {
    None,
    Bool(bool),
    Int(i64),
    /// Beyond 64 bits, as in the states of random generators.
    Huge,
    Float(f64),
    Text(String),
    Bytes(Vec<u8>),
    /// A tuple, list or set.
    Sequence(Vec<Id>),
    Dict(Vec<(Id, Id)>),
    /// A class or function, as `module.name`.
    Global(String),
    /// What a call would have returned, with all that was put into it afterwards.
    Object(Box<Object>),
    /// A reference to data outside the pickle.
    Persistent(Id),
}

struct Object {
    class: Id,
    arguments: Id,
    state: Option<Id>,
    entries: Vec<(Id, Id)>,
}

pub(super) struct Pickle {
    nodes: Vec<Node>,
    root: Id,
}

#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    nodes: &'a [Node],
    id: Id,
}

impl Pickle {
    /// Reads one pickle from the start of `bytes`, and leaves what follows it.
    pub(super) fn read(bytes: &mut &[u8]) -> Result<Self> {
        machine::run(bytes, MAX_OPERATIONS)
    }

    /// For one that holds only settings, and in which keys may therefore be looked up freely.
    pub(super) fn read_small(mut bytes: &[u8]) -> Result<Self> {
        machine::run(&mut bytes, MAX_SMALL_OPERATIONS)
    }

    pub(super) fn root(&self) -> Value<'_> {
        Value {
            nodes: &self.nodes,
            id: self.root,
        }
    }

    /// Every value in it, once each.
    pub(super) fn values(&self) -> impl Iterator<Item = Value<'_>> {
        (0..self.nodes.len()).map(|id| self.root().to(id))
    }
}

impl<'a> Value<'a> {
    fn to(self, id: Id) -> Self {
        Self { id, ..self }
    }

    fn node(self) -> &'a Node {
        &self.nodes[self.id]
    }

    fn object(self) -> Option<&'a Object> {
        match self.node() {
            Node::Object(object) => Some(object),
            _ => None,
        }
    }

    /// Equal for two references to one value of a pickle.
    pub(super) fn identity(self) -> usize {
        self.id
    }

    pub(super) fn is_none(self) -> bool {
        matches!(self.node(), Node::None)
    }

    pub(super) fn bool(self) -> Option<bool> {
        match *self.node() {
            Node::Bool(value) => Some(value),
            _ => None,
        }
    }

    pub(super) fn int(self) -> Option<i64> {
        match *self.node() {
            Node::Int(value) => Some(value),
            _ => None,
        }
    }

    pub(super) fn size(self) -> Option<usize> {
        self.int()?.try_into().ok()
    }

    pub(super) fn sizes(self) -> Option<Vec<usize>> {
        // `torch.Size` wraps its tuple.
        let items = self.argument(0).unwrap_or(self).items()?;
        (items.len() <= array::MAX_RANK).then(|| items.map(Self::size).collect())?
    }

    /// A Python or NumPy number.
    pub(super) fn number(self) -> Option<f64> {
        match *self.node() {
            Node::Int(value) => Some(value as f64),
            Node::Float(value) => Some(value),
            _ => self.array().filter(|it| it.len() == 1)?.values().pop(),
        }
    }

    pub(super) fn text(self) -> Option<&'a str> {
        match self.node() {
            Node::Text(text) => Some(text),
            _ => None,
        }
    }

    pub(super) fn bytes(self) -> Option<&'a [u8]> {
        match self.node() {
            Node::Bytes(bytes) => Some(bytes),
            // Python 2 had one type for both.
            Node::Text(text) => Some(text.as_bytes()),
            _ => None,
        }
    }

    pub(super) fn items(self) -> Option<impl ExactSizeIterator<Item = Self>> {
        match self.node() {
            Node::Sequence(items) => Some(items.iter().map(move |&id| self.to(id))),
            _ => None,
        }
    }

    pub(super) fn item(self, index: usize) -> Option<Self> {
        match self.node() {
            Node::Sequence(items) => items.get(index).map(|&id| self.to(id)),
            _ => None,
        }
    }

    /// The keys and values of a dictionary of any class, in stored order.
    pub(super) fn entries(self) -> impl ExactSizeIterator<Item = (Self, Self)> {
        let entries = match self.node() {
            Node::Dict(entries) => &entries[..],
            Node::Object(object) => &object.entries,
            _ => &[],
        };
        let pair = move |&(key, value): &(Id, Id)| (self.to(key), self.to(value));
        entries.iter().map(pair)
    }

    pub(super) fn get(self, key: &str) -> Option<Self> {
        let mut entries = self.entries();
        entries.find(|it| it.0.text() == Some(key)).map(|it| it.1)
    }

    /// The name of the class or function that this is.
    pub(super) fn global(self) -> Option<&'a str> {
        match self.node() {
            Node::Global(name) => Some(name),
            _ => None,
        }
    }

    /// The name of the class or function that would have made this.
    pub(super) fn class(self) -> Option<&'a str> {
        let class = self.to(self.object()?.class);
        // PyTorch before 1.6 stored a module's class as ("module", class, file, source).
        let wrapped = class.persistent().and_then(|it| it.item(1));
        wrapped.unwrap_or(class).global()
    }

    pub(super) fn argument(self, index: usize) -> Option<Self> {
        self.to(self.object()?.arguments).item(index)
    }

    pub(super) fn state(self) -> Option<Self> {
        Some(self.to(self.object()?.state?))
    }

    pub(super) fn attribute(self, name: &str) -> Option<Self> {
        self.state()?.get(name)
    }

    pub(super) fn persistent(self) -> Option<Self> {
        match *self.node() {
            Node::Persistent(id) => Some(self.to(id)),
            _ => None,
        }
    }
}
