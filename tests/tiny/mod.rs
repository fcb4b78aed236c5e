//! Tiny ONNX networks whose rates are known in closed form.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use prost::encoding::{WireType, encode_key, encode_varint};

/// One row of weights for each output.
pub type Layer = Vec<Vec<f32>>;

/// A network whose outputs are its inputs.
pub fn identity(width: usize) -> Vec<u8> {
    let row = |output| (0..width).map(|input| f32::from(input == output)).collect();
    network(&[(0..width).map(row).collect()], None)
}

/// Dense layers without biases, with a ReLU between them, and one more operator at the end.
pub fn network(layers: &[Layer], head: Option<&str>) -> Vec<u8> {
    let mut graph = bytes(11, &vector("v0", layers[0][0].len()));
    let mut steps = Vec::new();
    for (index, rows) in layers.iter().enumerate() {
        let name = format!("w{index}");
        graph.extend(bytes(5, &transposed(&name, rows)));
        if index > 0 {
            steps.push(("Relu", None));
        }
        steps.push(("MatMul", Some(name)));
    }
    steps.extend(head.map(|operator| (operator, None)));
    for (index, (operator, weights)) in steps.iter().enumerate() {
        let mut node = bytes(1, format!("v{index}").as_bytes());
        node.extend(weights.iter().flat_map(|name| bytes(1, name.as_bytes())));
        node.extend(bytes(2, format!("v{}", index + 1).as_bytes()));
        node.extend(bytes(4, operator.as_bytes()));
        graph.extend(bytes(1, &node));
    }
    let outputs = layers[layers.len() - 1].len();
    graph.extend(bytes(12, &vector(&format!("v{}", steps.len()), outputs)));
    [number(1, 8), bytes(7, &graph), bytes(8, &number(2, 13))].concat()
}

pub fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

/// A `TensorProto` with one column for each row.
fn transposed(name: &str, rows: &Layer) -> Vec<u8> {
    let columns = (0..rows[0].len()).flat_map(|input| rows.iter().map(move |row| row[input]));
    let data: Vec<_> = columns.flat_map(f32::to_le_bytes).collect();
    let shape = [number(1, rows[0].len()), number(1, rows.len())].concat();
    [
        shape,
        number(2, 1),
        bytes(8, name.as_bytes()),
        bytes(9, &data),
    ]
    .concat()
}

/// A `ValueInfoProto` of float32 with the shape `[1, width]`.
fn vector(name: &str, width: usize) -> Vec<u8> {
    let shape = [1, width].map(|size| bytes(1, &number(1, size))).concat();
    let tensor = [number(1, 1), bytes(2, &shape)].concat();
    [bytes(1, name.as_bytes()), bytes(2, &bytes(1, &tensor))].concat()
}

pub fn number(tag: u32, value: usize) -> Vec<u8> {
    let mut field = Vec::new();
    encode_key(tag, WireType::Varint, &mut field);
    encode_varint(value as u64, &mut field);
    field
}

pub fn bytes(tag: u32, content: &[u8]) -> Vec<u8> {
    let mut field = Vec::new();
    encode_key(tag, WireType::LengthDelimited, &mut field);
    encode_varint(content.len() as u64, &mut field);
    field.extend(content);
    field
}
