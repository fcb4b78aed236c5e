//! Small files that ask for much time or memory.

use super::{Draft, assert_refused};

const TOO_LARGE: &str = "too large";

/// Applies `node` to the tensor `big` many times, and joins the results.
fn repeated(draft: Draft, node: &str) -> Draft {
    let names: Vec<_> = (0..2000).map(|index| format!("t{index}")).collect();
    let each = |draft: Draft, name| draft.node(&format!("{name} = {node}"));
    let join = format!("y = Concat {}", names.join(" "));
    names.iter().fold(draft, each).node(&join).with("axis", 0)
}

fn expanded(shape: &[i64]) -> Draft {
    let draft = Draft::new(&[1]).ints("shape", shape);
    draft.node("big = Expand x shape")
}

#[test]
fn a_small_result_pays_for_its_large_operand() {
    let draft = expanded(&[1 << 22]).ints("zero", &[0]).ints("one", &[1]);
    repeated(draft, "Slice big zero one").refused(TOO_LARGE);
}

#[test]
fn an_empty_tensor_pays_for_its_other_axes() {
    let draft = expanded(&[2048, 1, 1]).ints("wide", &[2048, 2048, 0]);
    repeated(draft, "Expand big wide").refused(TOO_LARGE);
}

#[test]
fn padding_is_measured_before_it_is_made() {
    let draft = Draft::new(&[1]).ints("pads", &[1 << 24, 1 << 24]);
    draft.node("y = Pad x pads").refused(TOO_LARGE);
}

#[test]
fn a_convolution_pays_for_its_products() {
    expanded(&[1, 1, 2000])
        .floats("one", &[], &[1.0])
        .ints("kernel", &[1000, 1, 1000])
        .node("w = Expand one kernel")
        .node("y = Conv big w")
        .refused(TOO_LARGE);
}

#[test]
fn empty_messages_are_counted_before_they_are_decoded() {
    let nodes = [0x0a, 0].repeat(1 << 20);
    // A group, which the decoder skips, does not hide them.
    for start in [&[][..], &[0x0b, 0x0c]] {
        let mut bytes = start.to_vec();
        prost::encoding::bytes::encode(7, &nodes, &mut bytes);
        assert_refused(&bytes, "more than 1048576 parts");
    }
}
