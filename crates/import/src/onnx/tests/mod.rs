//! What is refused, and what is kept exact. Values are compared with onnxruntime in tests/python.

mod budget;
mod damage;
mod meaning;
mod refusals;

use prost::Message;
use safecount_core::network::Network;

use super::proto::{
    Attribute, AttributeKind, Dimension, Graph, Model, Node, Opset, Tensor, TensorShape,
    TensorType, Type, ValueInfo,
};

/// A model under construction, from the input `x` to the output `y`.
#[derive(Clone)]
struct Draft {
    graph: Graph,
    opset: i64,
}

impl Draft {
    fn new(shape: &[i64]) -> Self {
        let graph = Graph {
            inputs: vec![info("x", shape)],
            outputs: vec![info("y", &[])],
            ..Graph::default()
        };
        Self { graph, opset: 13 }
    }

    fn opset(self, opset: i64) -> Self {
        Self { opset, ..self }
    }

    /// Appends a node written as `"y z = Split x parts"`.
    fn node(mut self, text: &str) -> Self {
        let (outputs, call) = text.split_once(" = ").unwrap();
        let mut call = call.split(' ');
        let operator = call.next().unwrap();
        let (domain, operator) = operator.rsplit_once('.').unwrap_or(("", operator));
        self.graph.nodes.push(Node {
            inputs: call.map(String::from).collect(),
            outputs: outputs.split(' ').map(String::from).collect(),
            operator: operator.into(),
            domain: domain.into(),
            ..Node::default()
        });
        self
    }

    /// Gives the last node an attribute.
    fn with(mut self, name: &str, value: impl Into<Attribute>) -> Self {
        let node = self.graph.nodes.last_mut().unwrap();
        node.attributes.push(Attribute {
            name: name.into(),
            ..value.into()
        });
        self
    }

    fn floats(self, name: &str, dims: &[i64], values: &[f32]) -> Self {
        self.stored(name, dims, 1, |tensor| {
            tensor.raw = values.iter().flat_map(|v| v.to_le_bytes()).collect();
        })
    }

    fn ints(self, name: &str, values: &[i64]) -> Self {
        self.stored(name, &[values.len() as i64], 7, |tensor| {
            tensor.int64s = values.into();
        })
    }

    fn stored(self, name: &str, dims: &[i64], element: i32, fill: impl Fn(&mut Tensor)) -> Self {
        let mut tensor = Tensor {
            name: name.into(),
            dims: dims.into(),
            element,
            ..Tensor::default()
        };
        fill(&mut tensor);
        self.edit(|graph| graph.initializers.push(tensor))
    }

    fn edit(mut self, edit: impl FnOnce(&mut Graph)) -> Self {
        edit(&mut self.graph);
        self
    }

    fn bytes(&self) -> Vec<u8> {
        let opset = Opset {
            domain: String::new(),
            version: self.opset,
        };
        let model = Model {
            graph: Some(self.graph.clone()),
            opsets: vec![opset],
            metadata: Vec::new(),
        };
        model.encode_to_vec()
    }

    fn network(&self) -> std::sync::Arc<Network> {
        read(&self.bytes()).unwrap()
    }

    #[track_caller]
    fn refused(&self, expected: &str) {
        assert_refused(&self.bytes(), expected);
    }
}

#[track_caller]
fn assert_refused(bytes: &[u8], expected: &str) {
    let message = read(bytes).unwrap_err().to_string();
    assert!(message.contains(expected), "{message}");
}

/// A float32 tensor, whose axes of size 0 are symbolic.
fn info(name: &str, shape: &[i64]) -> ValueInfo {
    let dims = shape.iter().map(|&size| Dimension {
        size,
        symbol: if size == 0 { "n" } else { "" }.into(),
    });
    let tensor = Some(TensorType {
        element: 1,
        shape: Some(TensorShape {
            dims: dims.collect(),
        }),
    });
    ValueInfo {
        name: name.into(),
        kind: Some(Type { tensor }),
    }
}

impl From<i64> for Attribute {
    fn from(int: i64) -> Self {
        Self {
            int,
            kind: AttributeKind::Int as i32,
            ..Self::default()
        }
    }
}

impl From<f32> for Attribute {
    fn from(float: f32) -> Self {
        Self {
            float,
            kind: AttributeKind::Float as i32,
            ..Self::default()
        }
    }
}

impl<const N: usize> From<[i64; N]> for Attribute {
    fn from(ints: [i64; N]) -> Self {
        Self {
            ints: ints.into(),
            kind: AttributeKind::Ints as i32,
            ..Self::default()
        }
    }
}

fn read(bytes: &[u8]) -> safecount_core::error::Result<std::sync::Arc<Network>> {
    let imported = crate::read(bytes, &Default::default(), &mut Default::default());
    imported.map(|imported| imported.network)
}
