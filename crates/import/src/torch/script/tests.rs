//! Code that the fixtures' version of PyTorch does not print.

use crate::torch::tests::{assert_says, load, zipped};

/// The outputs for [-2, 3] of a module whose `forward(self, x)` has these statements.
fn run(statements: &[&str]) -> Result<Vec<f32>, String> {
    let heading = "class M(Module):\n  def forward(self: __torch__.M,\n    x: Tensor) -> Tensor:";
    let code = [&[heading], statements].concat().join("\n    ");
    let members = [
        ("m/data.pkl", &b"\x80\x02c__torch__\nM\n)\x81}b."[..]),
        ("m/constants.pkl", b"\x80\x02)."),
        ("m/code/__torch__.py", code.as_bytes()),
    ];
    let bytes = zipped(&members.map(|(name, bytes)| (name.to_string(), bytes.to_vec())));
    load(&bytes, "input_shape: [2]")
        .map(|it| it.network.forward(&[-2.0, 3.0]))
        .map_err(|it| it.to_string())
}

#[test]
fn operations_in_place_change_their_operand_but_no_copy() {
    let statements = [
        "y = torch.clone(x)",
        "_0 = torch.relu_(x)",
        "return torch.sub(y, x, alpha=2)",
    ];
    assert_eq!(run(&statements), Ok(vec![-2.0, -3.0]));
}

#[test]
fn a_change_to_a_view_reaches_its_owner_and_other_views() {
    let statements = [
        "first = torch.narrow(x, 1, 0, 1)",
        "for i in range(2):\n      _0 = torch.add_(torch.select(x, 1, i), i)",
        "_1 = torch.neg_(torch.select(x, 1, 0))",
        "return torch.cat([x, first], 1)",
    ];
    assert_eq!(run(&statements), Ok(vec![2.0, 4.0, 2.0]));
}

#[test]
fn a_quotient_of_constants_can_be_a_factor() {
    let third = "third = torch.div(torch.clone(1.), 3.)";
    assert_eq!(
        run(&[third, "return torch.mul(x, third)"]),
        Ok(vec![-2.0 / 3.0, 1.0])
    );
}

#[test]
fn code_for_one_observation_is_read_without_a_batch() {
    let parts = "a, b = torch.select(x, 0, 0), torch.select(x, 0, 1)";
    assert_eq!(
        run(&[parts, "return torch.stack([b, torch.rsub(a, 1)])"]),
        Ok(vec![3.0, 3.0])
    );
}

#[test]
fn what_could_change_the_result_is_never_passed_over() {
    for (statement, cause) in [
        ("_0 = torch.exp_(x)", "`exp`"),
        (
            "_0 = torch.relu_(torch.as_strided(x, [1], [1]))",
            "`as_strided`",
        ),
        (
            "_0 = torch.relu_(torch.reshape(x, [2]))",
            "may share its memory",
        ),
        (
            "x = torch.index(x, [None, torch.tensor([0, 1], dtype=4)])",
            "mask",
        ),
        ("_0 = torch.neg(x, out=x)", "`torch.neg`"),
        ("self.last = x", "recurrent"),
        ("x = torch.to(x, 4)", "float32"),
        ("x = torch.to(x, None, 4)", "constant"),
        (
            "x = torch.div(x, 2, rounding_mode=\"floor\")",
            "rounding_mode",
        ),
        ("x = torch.mul(x, 2, alpha=3)", "mul(alpha=...)"),
        ("x = torch.relu(x, 1)", "relu with 2 arguments"),
        ("x = torch.div(x, x)", "depends on the input"),
        ("x = torch.slice(x, -1, 1, 1)", "is empty"),
        ("x = torch.cat([torch.softmax(x, -1)], -1)", "softmax"),
        ("x = torch.neg(torch.softmax(x, -1))", "softmax"),
        (
            "if bool(torch.gt(torch.sum(x), 0)):\n      x = torch.neg(x)",
            "`gt`",
        ),
        (
            "while True:\n      x = torch.neg(x)",
            "not among the statements",
        ),
    ] {
        assert_says(&run(&[statement, "return x"]).unwrap_err(), cause);
    }
}

#[test]
fn endless_code_ends() {
    assert_says(
        &run(&["return (self).forward(x, )"]).unwrap_err(),
        "nests too deeply",
    );
    let endless = run(&["for i in range(9000000000):\n      pass"]);
    assert_says(&endless.unwrap_err(), "too long to follow");
    let brackets = format!("return {}x{}", "(".repeat(50_000), ")".repeat(50_000));
    assert_says(&run(&[&brackets]).unwrap_err(), "not among the statements");
    assert_says(&run(&["x = [x]"; 20]).unwrap_err(), "nest too deeply");
}
