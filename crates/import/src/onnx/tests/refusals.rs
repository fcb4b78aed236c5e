//! Each fault gives a message that names its place and its cause.

use super::{Draft, assert_refused, info};
use crate::onnx::proto::SparseTensor;

fn three() -> Draft {
    Draft::new(&[0, 3])
}

fn with_weights(dims: &[i64], values: &[f32]) -> Draft {
    three().floats("w", dims, values).node("y = MatMul x w")
}

#[test]
fn other_files_are_named() {
    assert_refused(b"", "the file is empty");
    assert_refused(b"PK\x03\x04...", "a truncated or damaged zip archive");
    assert_refused(b"properties: []", "not a checkpoint, but text");
}

#[test]
fn one_error_names_every_needed_operator_that_is_unsupported() {
    let draft = three()
        .node("a = Sin x")
        .node("b = com.microsoft.Relu a")
        .node("unused = Tan b")
        .node("c = Cos b")
        .node("y = Sin c");
    let error = super::read(&draft.bytes()).unwrap_err();
    assert_eq!(error.kind(), safecount_core::error::ErrorKind::Unsupported);
    let expected = "unsupported operators: Cos, Sin, com.microsoft.Relu";
    assert_eq!(error.to_string(), expected);
}

#[test]
fn an_opset_from_the_future() {
    let draft = three().node("y = Relu x").opset(99);
    draft.refused("opset 99 is not supported");
}

#[test]
fn attributes_and_inputs_that_are_not_understood() {
    let relu = three().node("y = Relu x").with("alpha", 0.1);
    let named = relu.edit(|graph| graph.nodes[0].name = "act".into());
    named.refused("node `act` (Relu): attribute `alpha` is not supported");
    let old_form = three().node("y = ReduceSum x").with("axes", [1]);
    old_form.refused("attribute `axes` is not supported in opset 13");
    let new_form = three().ints("axes", &[1]).node("y = ReduceMean x axes");
    new_form.refused("node 0 (ReduceMean): the operator has no input 1 in opset 13");
    let flatten = three().node("y = Flatten x");
    let mistyped = flatten.clone().with("axis", 1.0);
    mistyped.refused("attribute `axis` has the wrong type");
    let twice = flatten.with("axis", 0).with("axis", 1);
    twice.refused("attribute `axis` is given twice");
    let flag = three().node("y = ReduceSum x").with("keepdims", 2);
    flag.refused("`keepdims` is 2, and must be 0 or 1");
    three().node("y = Add x").refused("input 1 is missing");
}

#[test]
fn statistics_that_the_graph_does_not_use() {
    let stored = three().floats("obs_mean", &[3], &[1.0, 2.0, 3.0]);
    stored.clone().node("y = Relu x").refused("`obs_mean`");
    let applied = stored.node("y = Sub x obs_mean").network();
    assert_eq!(applied.forward(&[1.0; 3]), [0.0, -1.0, -2.0]);
}

#[test]
fn an_action_that_the_graph_does_not_single_out() {
    let both = three().node("y = Relu x").node("value = Neg x");
    let both = both.edit(|graph| graph.outputs.push(info("value", &[])));
    both.refused("2 outputs (`y`, `value`)");
    both.refused("network:\n  output: ?  # one of y, value");
    let random = three()
        .node("noise = RandomNormalLike x")
        .node("y = Add x noise");
    random.refused("the output is random (RandomNormalLike)");
    let beside_a_critic = random.node("value = Neg x");
    let beside_a_critic = beside_a_critic.edit(|graph| graph.outputs.push(info("value", &[])));
    beside_a_critic.refused("does not say which is the action");
}

#[test]
fn recurrent_and_quantised_policies() {
    let with_state = |draft: Draft| {
        draft.edit(|graph| {
            graph.inputs.push(info("h_in", &[1, 3]));
            graph.outputs.push(info("h_out", &[]));
        })
    };
    with_state(three().node("y h_out = LSTM x h_in")).refused("recurrent (LSTM)");
    let by_hand = three().node("y = Add x h_in").node("h_out = Identity h_in");
    with_state(by_hand).refused("input `h_in`: this policy is recurrent");
    three().node("y = GRU x").refused("recurrent (GRU)");
    let quantised = three()
        .node("q = QuantizeLinear x")
        .node("y = DequantizeLinear q");
    quantised.refused("quantised (DequantizeLinear, QuantizeLinear)");
}

#[test]
fn batch_normalisation_in_training_mode() {
    let draft = three().floats("w", &[3], &[1.0; 3]).opset(15);
    let draft = draft.node("y = BatchNormalization x w w w w");
    draft.with("training_mode", 1).refused("training mode");
}

#[test]
fn axes_of_unknown_size_other_than_the_batch() {
    let relu = |shape| Draft::new(shape).node("y = Relu x");
    relu(&[1, 0]).refused("input `x`: axis 1 (`n`) has no fixed size");
    relu(&[0]).refused("input `x`: axis 0 (`n`) has no fixed size");
}

#[test]
fn a_fixed_batch_above_one() {
    let draft = with_weights(&[3, 2], &[1.0; 6]).edit(|graph| graph.inputs[0] = info("x", &[4, 3]));
    draft.refused("input `x`: shape [4, 3] is a fixed batch of 4");
}

#[test]
fn graphs_that_are_not_well_formed() {
    let unsorted = three().node("y = Relu a").node("a = Neg x");
    unsorted.refused("node 0 (Relu): it reads `a` before that is computed");
    three().node("y = Add x y").refused("has a cycle");
    let dangling = three().node("y = Add x b");
    dangling.refused("node 0 (Add): tensor `b`: nothing defines it");
    three().refused("output `y`: tensor `y`: nothing defines it");
    let twice = three().node("y = Relu x").node("y = Neg x");
    twice.refused("tensor `y` is defined twice");
}

#[test]
fn weights_that_are_not_finite() {
    with_weights(&[3], &[0.0, f32::NAN, 0.0]).refused("tensor `w`: element 1 is NaN");
    with_weights(&[3], &[0.0, 0.0, f32::INFINITY]).refused("tensor `w`: element 2 is inf");
    let gemm = three().floats("w", &[3, 1], &[1.0; 3]).node("y = Gemm x w");
    let gemm = gemm.with("alpha", f32::NAN);
    gemm.refused("attribute `alpha` is NaN");
    let zero = three().floats("d", &[3], &[1.0, 0.0, 1.0]);
    zero.node("y = Div x d").refused("(Div): divisor 1 is zero");
}

#[test]
fn weights_that_are_stored_in_other_ways() {
    let draft = with_weights(&[3], &[1.0; 3]);
    let quantised = draft.clone().edit(|g| g.initializers[0].element = 3);
    quantised.refused("tensor `w`: element type int8 is not supported");
    let external = draft.clone().edit(|g| g.initializers[0].location = 1);
    external.refused("tensor `w`: its data is in an external file");
    let sparse = draft.edit(|graph| {
        let values = graph.initializers.pop();
        graph.sparse_initializers.push(SparseTensor { values });
    });
    sparse.refused("tensor `w`: sparse tensors are not supported");
}

#[test]
fn sizes_that_do_not_match() {
    with_weights(&[3, 2], &[1.0; 5]).refused("it holds 20 bytes, but float32 of shape [3, 2]");
    with_weights(&[3, 2], &[]).refused("it holds 0 elements, but its shape is [3, 2]");
    with_weights(&[2, 3], &[1.0; 6]).refused("shapes [1, 3] and [2, 3] cannot be multiplied");
    let draft = three().floats("b", &[1, 2], &[1.0; 2]).ints("n", &[2, -1]);
    let node = |text| draft.clone().node(text);
    node("y = Add x b").refused("shapes [1, 3] and [1, 2] do not match");
    node("y = Reshape x n").refused("shape [1, 3] cannot become [2, -1]");
    node("y = Gather x n").refused("no index 2 among 1");
    node("y = Add x n").refused("types float32 and int64 do not match");
    let concat = node("y = Concat x b").with("axis", 0);
    concat.refused("cannot be joined along axis 0");
    let split = node("y z = Split x").with("axis", 1);
    split.refused("do not add up to the size 3");
}

#[test]
fn absurd_sizes_are_refused_before_anything_is_allocated() {
    with_weights(&[1 << 62, 1 << 62], &[]).refused("is too large");
    with_weights(&[0, i64::MAX], &[]).refused("is too large");
    with_weights(&[3, -1], &[]).refused("has a negative size");
    with_weights(&[1; 100], &[1.0]).refused("100 axes are too many");
    let input = Draft::new(&[1, 1 << 40]).node("y = Relu x");
    input.refused("input `x`: shape [1, 1099511627776] is too large");
    let expand = three().ints("n", &[1 << 40, 3]).node("y = Expand x n");
    expand.refused("is too large");
    let shared_weights = Draft::new(&[1, 1 << 12, 1 << 8])
        .floats("w", &[1 << 8, 1 << 8], &vec![1.0; 1 << 16])
        .node("y = MatMul x w");
    shared_weights.refused("the network is too large");
}

#[test]
fn arithmetic_that_cannot_be_bounded() {
    let draft = three().node("a = Relu x").node("t = Transpose x");
    let node = |text| draft.clone().node(text);
    node("y = Sqrt a").refused("only the root of");
    let two_plus_abs = node("size = Abs x")
        .floats("two", &[], &[2.0])
        .node("d = Add size two");
    two_plus_abs
        .node("y = Div x d")
        .refused("divides by a value that depends on the input");
    node("y = MatMul x t").refused("two matrices that both depend on the input");
    node("y = Div x a").refused("divides by a value that depends on the input");
}

#[test]
fn only_reshaping_may_follow_a_softmax() {
    let draft = three().ints("order", &[2, 1, 0]).ints("one", &[1]);
    let draft = draft.node("p = Softmax x");
    let node = |text| draft.clone().node(text);
    for after in [
        node("y = Neg p"),
        node("y = Softmax p"),
        node("y = Gather p order").with("axis", 1),
        node("y = Gather p one").with("axis", 1),
        node("y = Concat p x").with("axis", 1),
        node("q = LogSoftmax x")
            .node("y = Concat p q")
            .with("axis", 1),
        node("y = Multinomial p"),
    ] {
        after.refused("the result of a softmax");
    }
}

#[test]
fn casts_that_change_values() {
    let cast = |to: i64| three().node("y = Cast x").with("to", to);
    cast(10).refused("a cast from float32 to float16 changes values");
    cast(7).refused("a cast from float32 to int64 changes values");
    let constant = three().floats("w", &[], &[0.1]).node("y = Cast w");
    constant.with("to", 10).refused("changes values");
}

#[test]
fn dropout_that_is_random() {
    let training = three().stored("on", &[], 9, |tensor| tensor.raw = vec![1]);
    training.node("y = Dropout x  on").refused("training mode");
    let old = three().opset(6).node("y = Dropout x");
    old.refused("training mode");
    assert_eq!(old.with("is_test", 1).network().outputs(), 3);
    let mask = three().node("kept y = Dropout x");
    mask.refused("only the first output of Dropout");
}

#[test]
fn forms_on_which_runtimes_disagree() {
    let squeeze = three().ints("none", &[]).node("y = Squeeze x none");
    squeeze.refused("ambiguous");
    let slice = three().ints("back", &[-1]).ints("end", &[i64::MAX]);
    let slice = slice.node("y = Slice x back end back back");
    slice.refused("ambiguous");
}
