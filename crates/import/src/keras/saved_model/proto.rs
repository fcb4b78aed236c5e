//! The fields of TensorFlow's protobuf messages that the importer reads. Decoding skips the others.

use std::collections::BTreeMap;

use prost::Message;

use crate::protobuf::Field::{Integers, Message as Holds, Name, Text};
use crate::protobuf::Layout;

#[rustfmt::skip]
pub const SAVED_MODEL: Layout = &[(2, Holds(&[
    (2, Holds(&[(1, Holds(NODE)), (2, Holds(&[(1, Holds(FUNCTION))]))])),
    (5, Holds(&[(2, Holds(&[(1, Holds(PORT)), (2, Holds(PORT))]))])),
    (7, Holds(&[(1, Text)])),
]))];
#[rustfmt::skip]
const FUNCTION: Layout = &[
    (1, Holds(&[(1, Name), (2, Holds(&[(1, Name)])), (3, Holds(&[(1, Name)]))])),
    (3, Holds(NODE)),
    (4, Holds(&[(2, Name)])),
];
#[rustfmt::skip]
const NODE: Layout = &[(1, Name), (2, Name), (3, Name), (5, Holds(&[(2, Holds(&[
    (1, Holds(&[(3, Integers)])),
    (8, Holds(&[(2, Holds(SHAPE)), (7, Integers), (8, Text), (10, Integers), (13, Integers)])),
    (10, Holds(&[(1, Name)])),
]))]))];
const PORT: Layout = &[(1, Name), (2, Holds(&[(1, Name), (3, Holds(SHAPE))]))];
const SHAPE: Layout = &[(2, Text)];
pub(super) const KERAS_METADATA: Layout = &[(1, Text)];
pub(super) const TRACKABLES: Layout = &[(1, Holds(&[(1, Text), (2, Holds(&[(3, Name)]))]))];

#[derive(Clone, PartialEq, Message)]
pub(super) struct SavedModel {
    #[prost(message, repeated, tag = "2")]
    pub graphs: Vec<MetaGraph>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct MetaGraph {
    #[prost(message, required, tag = "2")]
    pub graph: Graph,
    #[prost(btree_map = "string, message", tag = "5")]
    pub signatures: BTreeMap<String, Signature>,
    #[prost(message, required, tag = "7")]
    pub objects: Objects,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Signature {
    #[prost(btree_map = "string, message", tag = "1")]
    pub inputs: BTreeMap<String, TensorInfo>,
    #[prost(btree_map = "string, message", tag = "2")]
    pub outputs: BTreeMap<String, TensorInfo>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct TensorInfo {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(int32, tag = "2")]
    pub element: i32,
    #[prost(message, required, tag = "3")]
    pub shape: Shape,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Shape {
    #[prost(message, repeated, tag = "2")]
    pub axes: Vec<Axis>,
    #[prost(bool, tag = "3")]
    pub is_unknown: bool,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Axis {
    #[prost(int64, tag = "1")]
    pub size: i64,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Graph {
    #[prost(message, repeated, tag = "1")]
    pub nodes: Vec<Node>,
    #[prost(message, required, tag = "2")]
    pub library: Library,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Library {
    #[prost(message, repeated, tag = "1")]
    pub functions: Vec<Function>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Function {
    #[prost(message, required, tag = "1")]
    pub header: Header,
    #[prost(message, repeated, tag = "3")]
    pub nodes: Vec<Node>,
    /// The tensor behind each of the header's results.
    #[prost(btree_map = "string, string", tag = "4")]
    pub returned: BTreeMap<String, String>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Header {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, repeated, tag = "2")]
    pub arguments: Vec<Named>,
    #[prost(message, repeated, tag = "3")]
    pub results: Vec<Named>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Named {
    #[prost(string, tag = "1")]
    pub name: String,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Node {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub operation: String,
    #[prost(string, repeated, tag = "3")]
    pub inputs: Vec<String>,
    #[prost(btree_map = "string, message", tag = "5")]
    pub attributes: BTreeMap<String, Attribute>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Attribute {
    #[prost(message, optional, tag = "1")]
    pub list: Option<List>,
    #[prost(bytes = "vec", optional, tag = "2")]
    pub text: Option<Vec<u8>>,
    #[prost(int64, optional, tag = "3")]
    pub int: Option<i64>,
    #[prost(float, optional, tag = "4")]
    pub float: Option<f32>,
    #[prost(bool, optional, tag = "5")]
    pub flag: Option<bool>,
    #[prost(int32, optional, tag = "6")]
    pub element: Option<i32>,
    #[prost(message, optional, boxed, tag = "8")]
    pub tensor: Option<Box<Constant>>,
    #[prost(message, required, tag = "10")]
    pub function: Named,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct List {
    #[prost(int64, repeated, tag = "3")]
    pub ints: Vec<i64>,
}

/// Either `raw` holds the elements, or one list does, whose last element repeats to the end.
#[derive(Clone, PartialEq, Message)]
pub(super) struct Constant {
    #[prost(int32, tag = "1")]
    pub element: i32,
    #[prost(message, required, tag = "2")]
    pub shape: Shape,
    #[prost(bytes = "vec", tag = "4")]
    pub raw: Vec<u8>,
    #[prost(float, repeated, tag = "5")]
    pub floats: Vec<f32>,
    #[prost(double, repeated, tag = "6")]
    pub doubles: Vec<f64>,
    #[prost(int32, repeated, tag = "7")]
    pub int32s: Vec<i32>,
    #[prost(bytes = "vec", repeated, tag = "8")]
    pub texts: Vec<Vec<u8>>,
    #[prost(int64, repeated, tag = "10")]
    pub int64s: Vec<i64>,
    #[prost(int32, repeated, tag = "13")]
    pub halves: Vec<i32>,
}

/// The Python objects that were saved. The checkpoint numbers its own in the same way.
#[derive(Clone, PartialEq, Message)]
pub(super) struct Objects {
    #[prost(message, repeated, tag = "1")]
    pub nodes: Vec<Object>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Object {
    #[prost(message, required, tag = "4")]
    pub user: UserObject,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct UserObject {
    /// Keras's JSON, until it moved to a file of its own in TensorFlow 2.5.
    #[prost(string, tag = "3")]
    pub metadata: String,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct KerasMetadata {
    #[prost(message, repeated, tag = "1")]
    pub nodes: Vec<KerasObject>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct KerasObject {
    #[prost(uint32, tag = "2")]
    pub node: u32,
    #[prost(string, tag = "5")]
    pub metadata: String,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Trackables {
    #[prost(message, repeated, tag = "1")]
    pub nodes: Vec<Trackable>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Trackable {
    #[prost(message, repeated, tag = "1")]
    pub children: Vec<Child>,
    #[prost(message, repeated, tag = "2")]
    pub tensors: Vec<SavedTensor>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Child {
    #[prost(uint32, tag = "1")]
    pub node: u32,
    #[prost(string, tag = "2")]
    pub name: String,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct SavedTensor {
    #[prost(string, tag = "3")]
    pub key: String,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct BundleHeader {
    #[prost(uint32, tag = "1")]
    pub shards: u32,
    #[prost(bool, tag = "2")]
    pub is_big_endian: bool,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct BundleEntry {
    #[prost(int32, tag = "1")]
    pub element: i32,
    #[prost(message, required, tag = "2")]
    pub shape: Shape,
    #[prost(uint32, tag = "3")]
    pub shard: u32,
    #[prost(uint64, tag = "4")]
    pub offset: u64,
    #[prost(uint64, tag = "5")]
    pub size: u64,
    #[prost(fixed32, tag = "6")]
    pub checksum: u32,
}

/// The node and output in `node`, `node:1` or, within functions, `node:list:1`. `None` for a
/// dependency without data, and for the lists after the first, whose place is not in the file.
pub(super) fn reference(text: &str) -> Option<(&str, usize)> {
    const LATER_LISTS: [&str; 3] = ["batch_", "reserve_space_", "saved_"];
    let is_later = |list: &str| LATER_LISTS.iter().any(|start| list.starts_with(start));
    match text.split(':').collect::<Vec<_>>()[..] {
        _ if text.starts_with('^') => None,
        [node] => Some((node, 0)),
        [_, list, _] if is_later(list) => None,
        [node, output] | [node, _, output] => Some((node, output.parse().ok()?)),
        _ => None,
    }
}

/// The name of the function that a node calls.
pub(super) fn called(node: &Node) -> Option<&str> {
    let is_call = matches!(
        &*node.operation,
        "PartitionedCall" | "StatefulPartitionedCall"
    );
    let function = node.attributes.get("f").filter(|_| is_call)?;
    Some(&function.function.name)
}
