//! Damaged files give an error or a network that runs, and never a panic.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::{Draft, read};

/// Uses every family of operators.
fn varied() -> Draft {
    Draft::new(&[0, 2, 2])
        .floats("w", &[3, 4], &[0.5; 12])
        .floats("b", &[3], &[1.0, -2.0, 3.0])
        .ints("zero", &[0])
        .ints("one", &[1])
        .ints("last", &[-1])
        .ints("parts", &[1, 2])
        .node("shape = Shape x")
        .node("batch = Gather shape zero")
        .node("size = ReduceProd batch")
        .node("target = Concat size last")
        .with("axis", 0)
        .node("turned = Transpose x")
        .with("perm", [0, 2, 1])
        .node("flat = Reshape turned target")
        .node("dense = Gemm flat w b")
        .with("transB", 1)
        .with("alpha", 0.5)
        .node("hidden = Relu dense")
        .node("value rest = Split hidden parts")
        .with("axis", 1)
        .node("part = Slice rest last zero one last")
        .node("tiled = Tile part parts")
        .node("mean = ReduceMean tiled")
        .with("axes", [1])
        .node("spread = Expand mean parts")
        .node("deep = Unsqueeze spread one")
        .node("shallow = Squeeze deep one")
        .node("centred = Sub rest shallow")
        .node("total = ReduceSum centred one")
        .node("sum = Sum total value b")
        .node("scaled = Div sum b")
        .node("column = Flatten scaled")
        .node("out = MatMul column w")
        .node("wide = Cast out")
        .with("to", 11)
        .node("y = Softmax wide")
}

/// Uses the operators that slide, bend and choose.
fn convolutional() -> Draft {
    Draft::new(&[0, 2, 6])
        .floats("w", &[2, 1, 2], &[0.5; 4])
        .floats("b", &[2], &[1.0, 2.0])
        .floats("slopes", &[2, 1], &[0.1, 0.2])
        .floats("open", &[], &[f32::INFINITY])
        .ints("pads", &[0, 0, 1, 0, 0, 2])
        .node("padded = Pad x pads")
        .node("conv = Conv padded w b")
        .with("group", 2)
        .with("strides", [1])
        .node("normal = BatchNormalization conv b b b b")
        .node("bent = PRelu normal slopes")
        .node("mean = AveragePool bent")
        .with("kernel_shape", [2])
        .with("pads", [1, 0])
        .node("most = MaxPool mean")
        .with("kernel_shape", [3])
        .with("ceil_mode", 1)
        .node("root = Sqrt slopes")
        .node("least = Min most root open")
        .node("gate = Sigmoid least")
        .node("silu = Mul least gate")
        .node("p = Softmax silu")
        .node("log = Log p")
        .node("best = ArgMax log")
        .with("axis", 2)
        .node("y = Concat best best")
        .with("axis", 1)
}

/// Whether the file loads. If it does, the network must run.
fn loads(bytes: &[u8]) -> bool {
    let Ok(network) = read(bytes) else {
        return false;
    };
    let outputs = network.forward(&vec![0.5; network.inputs()]);
    assert_eq!(outputs.len(), network.outputs());
    true
}

#[test]
fn every_truncation_is_an_error() {
    let bytes = varied().bytes();
    assert!(loads(&bytes));
    for length in 0..bytes.len() {
        assert!(!loads(&bytes[..length]), "{length} bytes loaded");
    }
}

#[test]
fn changed_bytes() {
    let (intact, mut rng) = (varied().bytes(), Pcg64::seed_from_u64(1));
    let loaded = (0..10_000).filter(|_| {
        let mut bytes = intact.clone();
        for _ in 0..rng.random_range(1..=3) {
            bytes[rng.random_range(0..intact.len())] ^= 1 << rng.random_range(0..8);
        }
        loads(&bytes)
    });
    assert!((100..9_000).contains(&loaded.count()));
}

/// Changed bytes seldom get past the decoder, so this damages the decoded graph.
#[test]
fn changed_numbers_operands_and_operators() {
    change_graph(&varied(), 30_000);
    change_graph(&convolutional(), 15_000);
}

fn change_graph(intact: &Draft, rounds: usize) {
    const NUMBERS: [i64; 10] = [i64::MIN, -3, -2, -1, 0, 1, 2, 3, 1 << 32, i64::MAX];
    assert!(loads(&intact.bytes()));
    let mut rng = Pcg64::seed_from_u64(2);
    let mut below = |count: usize| rng.random_range(0..count);
    let loaded = (0..rounds).filter(|_| {
        let mut draft = intact.clone();
        let (nodes, stored) = (&mut draft.graph.nodes, &mut draft.graph.initializers);
        for _ in 0..=below(3) {
            let (node, other, tensor) =
                (below(nodes.len()), below(nodes.len()), below(stored.len()));
            let (operand, number) = (below(nodes[node].inputs.len()), NUMBERS[below(10)]);
            match below(7) {
                0 => nodes[node].operator = nodes[other].operator.clone(),
                1 => nodes[node].inputs[operand] = nodes[other.min(node)].inputs[0].clone(),
                2 => nodes[node].inputs[operand] = stored[tensor].name.clone(),
                3 => stored[tensor].int64s.iter_mut().for_each(|v| *v = number),
                4 => (stored[tensor].dims, stored[tensor].int64s) = (vec![0], Vec::new()),
                5 => draft.opset = 1 + below(29) as i64,
                _ => {
                    for attribute in &mut nodes[node].attributes {
                        (attribute.int, attribute.ints) = (number, vec![number]);
                    }
                }
            }
        }
        draft.graph.outputs[0].name = nodes[below(nodes.len())].outputs[0].clone();
        loads(&draft.bytes())
    });
    assert!((rounds / 30..rounds * 5 / 6).contains(&loaded.count()));
}
