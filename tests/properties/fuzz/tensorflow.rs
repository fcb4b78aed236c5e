//! Findings in Keras's configs, SavedModel's graphs and TFLite.

use serde_json::{Value, json};

use super::{KERAS, Parcel, SAVED_MODEL, TFLITE, fixture, refused};
use crate::tiny::{bytes, number};

fn keras(config: Value) -> Parcel {
    fixture("keras/keras3_scan.keras.gz").with("model!config.json", config.to_string())
}

fn input(shape: Value) -> Value {
    json!({"class_name": "InputLayer", "name": "x", "config": {"batch_shape": shape}})
}

fn functional(layers: Value, outputs: Value) -> Parcel {
    let config = json!({"layers": layers, "input_layers": [["x", 0, 0]], "output_layers": outputs});
    keras(json!({"class_name": "Functional", "config": config}))
}

#[test]
fn the_softmax_of_a_constant_depends_on_no_input() {
    let call = json!([{"args": [[[1.0, 2.0]]], "kwargs": {}}]);
    let softmax =
        json!({"class_name": "Softmax", "name": "y", "config": {}, "inbound_nodes": call});
    let parcel = functional(json!([input(Value::Null), softmax]), json!([["y", 0, 0]]));
    refused(&KERAS, &parcel, "does not depend on any input");
}

#[test]
fn layers_outputs_and_names_are_counted() {
    let sequential = |layers| keras(json!({"class_name": "Sequential", "config": layers}));
    let layers = vec![json!({"class_name": "Dense"}); 3000];
    refused(&KERAS, &sequential(layers), "more than 2048 layers");
    let layer = json!({"class_name": "Dense", "name": "n".repeat(2000)});
    refused(&KERAS, &sequential(vec![layer]), "more than 1024 bytes");
    let outputs = json!(vec![json!(["x", 0, 0]); 5000]);
    let parcel = functional(json!([input(json!([null, 1]))]), outputs);
    refused(&KERAS, &parcel, "too many inputs or outputs");
}

#[test]
fn each_call_pays_for_its_config() {
    let calls = (0..2000).map(|index| match index {
        0 => json!([["x", 0, 0, {}]]),
        _ => json!([["y", index - 1, 0, {}]]),
    });
    let config = json!({"trainable": true, "target_shape": vec![1; 100_000]});
    let calls = Vec::from_iter(calls);
    let layer =
        json!({"class_name": "Reshape", "name": "y", "config": config, "inbound_nodes": calls});
    let layers = json!([input(json!([null, 1])), layer]);
    refused(
        &KERAS,
        &functional(layers, json!([["y", 1999, 0]])),
        "too large",
    );
}

fn node(name: &str, operation: &str, inputs: &[String]) -> Vec<u8> {
    let inputs = inputs.iter().flat_map(|it| bytes(3, it.as_bytes()));
    let start = [bytes(1, name.as_bytes()), bytes(2, operation.as_bytes())].concat();
    start.into_iter().chain(inputs).collect()
}

fn entry(key: &str, value: &[u8]) -> Vec<u8> {
    [bytes(1, key.as_bytes()), bytes(2, value)].concat()
}

fn shape(size: usize) -> Vec<u8> {
    bytes(2, &number(1, size))
}

/// The node `c`: that many zeros, of the type with this number.
fn zeros(element: usize, count: usize) -> Vec<u8> {
    let tensor = [number(1, element), bytes(2, &shape(count))].concat();
    [
        node("c", "Const", &[]),
        bytes(5, &entry("value", &bytes(8, &tensor))),
    ]
    .concat()
}

/// From the input `x` to the output `y`, which joins `count` uses of `operation`.
fn graph(constant: Vec<u8>, operation: &str, operands: &[&str], count: usize) -> Parcel {
    let operands = Vec::from_iter(operands.iter().map(|it| it.to_string()));
    let names = Vec::from_iter((0..count).map(|index| format!("n{index}")));
    let uses = names.iter().map(|name| node(name, operation, &operands));
    let nodes = uses.chain([constant, node("y", "AddN", &names)]);
    let nodes: Vec<_> = nodes.flat_map(|node| bytes(1, &node)).collect();
    let port = |name: &str| {
        let info = [bytes(1, name.as_bytes()), number(2, 1), bytes(3, &shape(1))];
        entry(name, &info.concat())
    };
    let signature = [bytes(1, &port("x")), bytes(2, &port("y"))].concat();
    let meta = [
        bytes(2, &nodes),
        bytes(5, &entry("serving_default", &signature)),
    ];
    Parcel::default().with("model", [number(1, 1), bytes(2, &meta.concat())].concat())
}

#[test]
fn each_use_of_a_constant_is_paid_for() {
    let (float, integer) = (1, 3);
    let roots = graph(zeros(float, 1 << 20), "Sqrt", &["c"], 1000);
    refused(&SAVED_MODEL, &roots, "too large");
    let failures = graph(zeros(integer, 1 << 20), "Reshape", &["x", "c"], 20_000);
    refused(&SAVED_MODEL, &failures, "too large");
}

#[test]
fn a_node_has_a_short_name() {
    let parcel = graph(zeros(1, 1), "Neg", &[&"x".repeat(5000)], 1);
    refused(&SAVED_MODEL, &parcel, "more than 4096 bytes");
}

#[test]
fn a_list_of_tables_is_measured_before_it_is_read() {
    // The root table is at 20, its layout at 8, and its list of graphs at 28.
    let count = 1_u32 << 17;
    let start = [20, u32::from_le_bytes(*b"TFL3"), 10, 0, 4, 12, 4, count];
    let mut file: Vec<_> = start.into_iter().flat_map(u32::to_le_bytes).collect();
    file.resize(file.len() + 4 * count as usize, 0);
    let parcel = Parcel::default().with("model", file);
    refused(&TFLITE, &parcel, "more than 65536 tensors or operators");
}

#[test]
fn a_softmax_over_all_axes_is_read_only_for_one_row() {
    let softmax = |shape| {
        let config = json!({"class_name": "Softmax", "name": "y", "config": {"axis": null}});
        keras(json!({"class_name": "Sequential", "config": [input(shape), config]}))
    };
    KERAS.run(&softmax(json!([null, 3])).pack()).unwrap();
    refused(&KERAS, &softmax(json!([null, 2, 3])), "`axis: None`");
}

#[test]
fn an_attribute_of_a_graph_is_known_or_refused() {
    let with = |name, value: Vec<u8>| {
        let leaky = [
            node("c", "LeakyRelu", &["x".into()]),
            bytes(5, &entry(name, &value)),
        ];
        graph(leaky.concat(), "Neg", &["c"], 1)
    };
    SAVED_MODEL.run(&with("T", number(6, 1)).pack()).unwrap();
    refused(
        &SAVED_MODEL,
        &with("threshold", number(3, 1)),
        "`threshold`",
    );
    refused(&SAVED_MODEL, &with("alpha", number(3, 1)), "`alpha`");
}
