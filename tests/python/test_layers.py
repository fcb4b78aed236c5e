"""Activations, convolutions, pooling and heads compute what onnxruntime computes."""

import numpy as np
import onnx
import pytest
from graphs import Graph, marked
from onnx import TensorProto, helper

cases = pytest.mark.parametrize
f32 = np.float32


@cases(
    "operator, attributes",
    [
        *[(name, {}) for name in ["Tanh", "Sigmoid", "Softsign", "Abs", "Elu", "Selu", "Celu"]],
        *[(name, {}) for name in ["LeakyRelu", "HardSigmoid", "HardSwish", "Erf"]],
        *[(name, {}) for name in ["Gelu", "Mish", "Softplus"]],
        ("Gelu", {"approximate": "tanh"}),
        *[(name, {"alpha": 0.3}) for name in ["Elu", "Celu", "LeakyRelu"]],
        ("Selu", {"alpha": 0.7, "gamma": 2.0}),
        ("HardSigmoid", {"alpha": -0.4, "beta": 0.1}),
    ],
)
def test_activations(agrees, operator, attributes):
    g = Graph([1, 12], opset=20)
    agrees(g, g.node(operator, g.Mul(g.input, f32(3)), **attributes))


def test_swish(agrees):
    g = Graph([1, 12], opset=24)
    agrees(g, g.Swish(g.input, alpha=1.7), lambda x: x / (1 + np.exp(-1.7 * x)))


def test_activations_that_are_spelled_out(agrees):
    g = Graph([1, 12])
    silu = g.Mul(g.Sigmoid(g.Mul(g.input, f32(1))), g.input)
    agrees(g, g.Div(silu, g.Add(f32(1), g.Abs(silu))))


def test_gelu_and_mish_that_are_spelled_out(agrees):
    g = Graph([1, 12])
    gate = g.Add(g.Erf(g.Div(g.input, f32(2**0.5))), f32(1))
    gelu = g.Mul(g.Mul(g.input, gate), f32(0.5))
    agrees(g, g.Mul(gelu, g.Tanh(g.Softplus(gelu))))


def test_products_and_powers(agrees):
    g = Graph([1, 4])
    gated = g.Mul(g.dense(g.input, 4, 3), g.Sigmoid(g.dense(g.input, 4, 3)))
    agrees(g, g.Add(g.Pow(gated, f32(2)), g.Pow(gated, f32(3))))


@cases("scaled", ["value", "argument", "gate"])
def test_silu_with_factors_inside(agrees, scaled):
    g = Graph([1, 12])

    def part(name, value):
        return g.Mul(value, g.weights(12)) if name == scaled else value

    agrees(g, g.Mul(part("value", g.input), part("gate", g.Sigmoid(part("argument", g.input)))))


@cases("slopes", [(1,), (3, 1), (4,), (3, 4)])
def test_prelu(agrees, slopes):
    g = Graph([1, 3, 4])
    agrees(g, g.PRelu(g.input, g.weights(*slopes)))


@cases("opset", [9, 13])
@cases("low, high", [(-0.5, 0.3), (None, 0.3), (0.2, None), (-np.inf, 0.1), (None, None)])
def test_clip(agrees, opset, low, high):
    g = Graph([1, 12], opset)
    if opset < 11:
        agrees(g, g.Clip(g.input, min=low, max=high))
    else:
        agrees(g, g.Clip(g.input, *["" if end is None else f32(end) for end in (low, high)]))


@cases("operator, open_end", [("Min", np.inf), ("Max", -np.inf)])
def test_extremes(agrees, operator, open_end):
    g = Graph([1, 3])
    ends = f32([[0.5, open_end, 0.5], [-0.2, -0.2, 0]])
    value = g.node(operator, g.weights(3), ends, g.input, g.dense(g.input, 3, 3), g.weights())
    agrees(g, marked(g, value))


@cases("shape, opset", [([1, 3], 9), ([1, 3, 4], 7), ([1, 3, 2, 4], 15)])
def test_batch_normalisation(agrees, shape, opset):
    g = Graph(shape, opset)
    agrees(g, g.BatchNormalization(g.input, *g.weights(3, 3), g.weights(3) ** 2, epsilon=0.01))


@cases("axis, shape", [(-1, [4]), (1, [3, 4])])
@cases(
    "operator, operands",
    [("LayerNormalization", 1), ("LayerNormalization", 2), ("RMSNormalization", 1)],
)
def test_layer_normalisation(agrees, axis, shape, operator, operands):
    g = Graph([1, 3, 4], opset=23)
    agrees(
        g,
        marked(g, g.node(operator, g.input, *g.weights(operands, *shape), axis=axis, epsilon=0.01)),
    )


@cases(
    "operator, attributes",
    [("InstanceNormalization", {}), ("GroupNormalization", {"num_groups": 2})],
)
def test_normalisation_of_channels(agrees, operator, attributes):
    g = Graph([1, 4, 3], opset=21)
    agrees(g, marked(g, g.node(operator, g.input, *g.weights(2, 4), epsilon=0.01, **attributes)))


@cases("axis", [1, 2])
def test_a_layer_normalisation_that_is_spelled_out(agrees, axis):
    g = Graph([1, 3, 4])
    centred = g.Sub(g.input, g.ReduceMean(g.input, axes=[axis]))
    variance = g.ReduceMean(g.Pow(centred, f32(2)), axes=[axis])
    agrees(g, g.Div(centred, g.Sqrt(g.Add(variance, f32(1e-5)))))


def test_a_normaliser_that_was_not_folded(agrees):
    g = Graph([1, 5])
    variance = g.Add(g.Div(100 * g.weights(5) ** 2, f32(7)), f32(1e-8))
    agrees(g, g.Div(g.Sub(g.input, g.weights(5)), g.Sqrt(variance)))


def window(seed, automatic):
    """A graph, and the attributes of a random window that fits its input."""
    rng = np.random.default_rng(seed)
    axes = 1 + seed % 2
    kernel = rng.integers(1, 4, axes)
    attributes = {"kernel_shape": kernel.tolist(), "strides": rng.integers(1, 4, axes).tolist()}
    if automatic:
        # onnxruntime crops where a stride is longer than the kernel, and refuses dilations.
        attributes["strides"] = np.minimum(attributes["strides"], kernel).tolist()
        attributes["auto_pad"] = ["SAME_UPPER", "SAME_LOWER", "VALID"][seed % 3]
    else:
        attributes["dilations"] = rng.integers(1, 3, axes).tolist()
        attributes["pads"] = rng.integers(0, np.tile(kernel, 2)).tolist()
    return Graph([1, 4, *rng.integers(5, 9, axes).tolist()], opset=19), attributes, rng


@cases("seed", range(24))
def test_conv(agrees, seed):
    g, attributes, rng = window(seed, automatic=seed < 6)
    group = int(rng.choice([1, 2, 4]))
    filters = group * int(rng.integers(1, 4))
    operands = [g.weights(filters, 4 // group, *attributes["kernel_shape"]), g.weights(filters)]
    agrees(
        g, marked(g, g.Conv(g.input, *operands[: rng.integers(1, 3)], group=group, **attributes))
    )


@cases("operator", ["AveragePool", "MaxPool"])
@cases("seed", range(20))
def test_pooling(agrees, operator, seed):
    g, attributes, rng = window(seed, automatic=seed < 6)
    if seed >= 6:
        attributes["ceil_mode"] = int(rng.integers(2))
    if operator == "AveragePool":
        attributes["count_include_pad"] = int(rng.integers(2))
    agrees(g, marked(g, g.node(operator, g.input, **attributes)))


@cases("mode", ["SAME_UPPER", "SAME_LOWER"])
@cases(
    "operator, stride, dilation",
    [("AveragePool", 1, 2), ("MaxPool", 3, 2), ("AveragePool", 4, 1), ("Conv", 8, 1)],
)
def test_automatic_padding_on_which_runtimes_differ(safecount, mode, operator, stride, dilation):
    g = Graph([1, 1, 8], opset=19)
    weights = [g.weights(1, 1, 2)] if operator == "Conv" else []
    attributes = {"kernel_shape": [2], "strides": [stride], "dilations": [dilation]}
    value = g.node(operator, g.input, *weights, auto_pad=mode, **attributes)
    path = safecount.folder / "refused.onnx"
    path.write_bytes(g.model(value).SerializeToString())
    assert "runtimes disagree" in safecount.refusal(path, g.samples())


@cases("operator", ["GlobalAveragePool", "GlobalMaxPool"])
def test_global_pooling(agrees, operator):
    g = Graph([1, 3, 2, 5])
    agrees(g, marked(g, g.node(operator, g.input)))


@cases("mode", ["constant", "edge", "reflect", "wrap"])
@cases("pads", [[0, 1, 2, 0, 2, 3], [0, 0, -1, 0, 1, 2]])
def test_pad(agrees, mode, pads):
    g = Graph([1, 3, 5], opset=19)
    agrees(g, marked(g, g.Pad(g.input, pads, f32(0.7), mode=mode)))


def test_pad_in_its_old_and_new_forms(agrees):
    g = Graph([1, 3], opset=9)
    agrees(g, g.Pad(g.input, pads=[0, 1, 0, 2], value=0.5))
    g = Graph([1, 2, 3], opset=18)
    agrees(g, marked(g, g.Pad(g.input, [2, 1], "", [-1])))


def softmax(x):
    return np.exp(x) / np.exp(x).sum(axis=-1, keepdims=True)


@cases("opset, axis", [(13, None), (11, 2)])
def test_a_softmax_for_each_row(agrees, opset, axis):
    g = Graph([1, 2, 3], opset)
    agrees(g, g.Softmax(g.input, axis=axis))


def test_branches_side_by_side(agrees):
    g = Graph([1, 5])
    parts = g.Split(g.input, [3, 2], axis=1, outputs=2)
    agrees(g, g.Concat(*[g.Log(g.Softmax(g.LogSoftmax(part))) for part in parts], axis=1))


def test_a_log_softmax_that_is_spelled_out(agrees):
    g = Graph([1, 2, 3])
    agrees(g, g.Sub(g.input, g.ReduceLogSumExp(g.input, axes=[-1])))


def test_an_operator_whose_result_only_gives_a_shape(agrees, safecount, tmp_path):
    g = Graph([1, 3])
    deviation = g.Mul(g.Exp(g.input), g.Mul(g.input, g.weights(2, 1)))
    mean = g.Expand(g.input, g.Shape(deviation))
    agrees(g, mean)
    onnx.save(g.model(g.Add(mean, deviation)), path := tmp_path / "model.onnx")
    assert "(Exp): only constant" in safecount.refusal(path, g.samples())


def test_a_chosen_action_stands_for_its_scores(agrees):
    g = Graph([1, 4])
    agrees(g, g.Cast(g.ArgMax(g.input, axis=1, keepdims=0), to=TensorProto.FLOAT), lambda x: x)
    agrees(g, g.Multinomial(g.input), softmax)
    agrees(g, g.Multinomial(g.Log(g.Softmax(g.input))), softmax)


def save_as_ml_agents(g, path, **outputs):
    outputs |= {"version_number": g.Identity(f32([2])), "memory_size": g.Identity(f32([0]))}
    g.nodes += [helper.make_node("Identity", [value], [name]) for name, value in outputs.items()]
    model = g.model("version_number")
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in outputs)
    onnx.save(model, path)


def test_old_ml_agents_exports_only_a_sample(safecount, tmp_path):
    g, path = Graph(["batch", 3]), tmp_path / "model.onnx"
    noise = g.Mul(g.RandomNormalLike(g.input), g.Exp(g.weights(3)))
    save_as_ml_agents(g, path, continuous_actions=g.Tanh(g.Add(g.input, noise)))
    inputs = g.samples()
    np.testing.assert_allclose(safecount.eval(path, inputs), np.tanh(inputs[:, 0]), atol=1e-6)
    assert "took the mean" in safecount.run("inspect", path).stdout


def test_ml_agents_with_both_kinds_of_action_must_be_described(safecount, tmp_path):
    g, path = Graph(["batch", 3]), tmp_path / "model.onnx"
    choice = g.ArgMax(g.input, axis=1)
    save_as_ml_agents(g, path, continuous_actions=g.Tanh(g.input), discrete_actions=choice)
    assert "one of continuous_actions, discrete_actions" in safecount.refusal(path, g.samples())
