//! Importing rounds nothing, which a comparison in float32 could not show.

use dashu_ratio::RBig;

use super::Draft;

fn exact(value: impl Into<f64>) -> RBig {
    RBig::try_from(value.into()).unwrap()
}

fn run(draft: &Draft, input: &[f64]) -> Vec<RBig> {
    let input: Vec<_> = input.iter().map(|&value| exact(value)).collect();
    draft
        .network()
        .exactly(&input)
        .into_iter()
        .flatten()
        .collect()
}

#[test]
fn gemm_keeps_alpha_and_beta_apart_from_double_weights() {
    let draft = Draft::new(&[1, 1])
        .stored("w", &[1, 1], 11, |tensor| tensor.doubles = vec![0.1])
        .stored("b", &[1], 11, |tensor| tensor.doubles = vec![0.7])
        .node("wide = Cast x")
        .with("to", 11)
        .node("y = Gemm wide w b")
        .with("alpha", 0.3)
        .with("beta", 0.9);
    let expected = exact(0.3_f32) * exact(0.1) * exact(5.0) + exact(0.9_f32) * exact(0.7);
    assert_eq!(run(&draft, &[5.0]), [expected]);
}

#[test]
fn division_and_means_use_no_rounded_reciprocal() {
    let draft = Draft::new(&[1, 3])
        .floats("seven", &[], &[7.0])
        .node("mean = ReduceMean x")
        .node("y = Div mean seven");
    assert_eq!(run(&draft, &[1.0, 1.0, 2.0]), [exact(4) / exact(21)]);
}

#[test]
fn arithmetic_between_constants_is_not_rounded() {
    let draft = Draft::new(&[1, 1])
        .floats("one", &[], &[1.0])
        .floats("three", &[], &[3.0])
        .floats("tiny", &[], &[1e-30])
        .node("third = Div one three")
        .node("near = Add one tiny")
        .node("y = Sum x third near");
    let expected = exact(4) / exact(3) + exact(1e-30_f32);
    assert_eq!(run(&draft, &[0.0]), [expected]);
}

#[test]
fn weights_that_folding_would_round_are_refused() {
    let draft = Draft::new(&[1, 1])
        .floats("one", &[1, 1], &[1.0])
        .floats("three", &[], &[3.0])
        .node("third = Div one three");
    for node in ["y = Mul x third", "y = Div x third", "y = MatMul x third"] {
        let draft = draft.clone().node(node);
        draft.refused("its weights are computed in the graph");
    }
}
