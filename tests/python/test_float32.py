"""What is called safe, or within an upper bound, is so when onnxruntime runs the network."""

import itertools
import json
import math
import os

import numpy as np
import onnx
import onnxruntime
import pytest
from graphs import Graph, session

f32 = np.float32
OUTPUTS = 3
NETWORKS = int(os.environ.get("SAFECOUNT_CASES", 24))

# Each head, and the values at which it levels off.
HEADS = [
    (lambda g, z: g.Tanh(z), [-1, 1]),
    (lambda g, z: g.Sigmoid(z), [0, 1]),
    (lambda g, z: g.Clip(z, f32(-0.7), f32(0.22)), [-0.7, 0.22]),
    (lambda g, z: g.Relu(z), [0]),
    (lambda g, z: g.Softmax(z), [0, 1]),
    (lambda g, z: g.Mul(g.Add(g.Tanh(z), f32(1)), f32(0.11)), [0, 0.22]),
    (lambda g, z: g.Elu(z), [-1]),
    (lambda g, z: z, []),
]
HIDDEN = [
    *[lambda g, z, name=name: g.node(name, z) for name in ["Relu", "Tanh", "Relu", "Sigmoid"]],
    *[
        lambda g, z, name=name: g.node(name, z)
        for name in ["LeakyRelu", "Gelu", "Mish", "Softplus"]
    ],
    lambda g, z: g.Selu(z),
    lambda g, z: g.Relu(g.LayerNormalization(z, *g.weights(2, 6))),
    lambda g, z: g.Mul(z, g.Sigmoid(g.dense(z, 6, 6))),
]


def network(seed):
    g = Graph(["batch", 2], opset=20)
    g.rng = np.random.default_rng(seed)
    head, ends = HEADS[seed % len(HEADS)]
    hidden = HIDDEN[seed % len(HIDDEN)](g, g.dense(g.Mul(g.input, f32(4)), 2, 6))
    weights, biases = g.weights(OUTPUTS, 6), g.weights(OUTPUTS)
    gain = f32([1, 12, 60][seed % 3])
    # Two outputs that differ by less than float32 can tell, or only a little.
    weights[1], biases[1] = weights[0], biases[0] + f32(g.rng.choice([2e-7, 1e-3, 0.3]))
    return g.model(head(g, g.Gemm(hidden, gain * weights, biases, transB=1))), ends, g.rng


def questions(outputs, ends):
    """Conditions at the edge of what the outputs do, each with the rows on which it holds."""
    for a, b in [(0, 1), (2, 0)]:
        yield {"sum": {a: 1, b: -1}, "at_least": 0}, outputs[:, a] >= outputs[:, b]
    yield [0], outputs[:, 0] >= outputs.max(axis=1)
    own = outputs[:, 0]
    highest = float(str(own.max()))
    for limit in [*ends[-1:], highest, highest + 0.01]:
        yield {0: {"at_least": limit}}, own >= f32(limit)
    for limit in ends[:1]:
        yield {0: {"at_most": limit}}, own <= f32(limit)
        yield {0: {"below": limit}}, own < f32(limit)


def as_yaml(value):
    """JSON, but with output numbers as keys."""
    text = json.dumps(value)
    for output in range(OUTPUTS):
        text = text.replace(f'"{output}":', f"{output}:")
    return text


def test_onnxruntime_contradicts_no_result(safecount, tmp_path):
    path, rules = tmp_path / "model.onnx", tmp_path / "rules.yaml"
    verdicts = []
    for seed in range(NETWORKS):
        model, ends, rng = network(seed)
        onnx.save(model, path)
        low = rng.integers(-8, 6, 2) / 8
        box = np.stack([low, low + rng.choice([1 / 64, 1 / 2])], axis=1)
        corners = list(itertools.product(*box))
        inputs = f32([*corners, *rng.uniform(box[:, 0], box[:, 1], (4000, 2))])
        runtime = session(path) if seed % 2 else onnxruntime.InferenceSession(path)
        asked = list(questions(runtime.run(None, {"x": inputs})[0], ends))
        properties = [
            {"name": f"p{index}", "when": {"inputs": box.tolist()}, "never": never}
            for index, (never, _) in enumerate(asked)
        ]
        rules.write_text(as_yaml({"properties": properties}))
        command = ["verify"] if seed % 4 == 3 else ["count", "--tolerance", 0.05]
        done = safecount.run(*command, path, rules, "--json", "--time-limit", 0.1)
        assert done.returncode != 2, done.stderr
        for (never, holds), result in zip(asked, json.loads(done.stdout)["results"], strict=True):
            context = f"seed {seed}: {never} holds on {holds.mean()}: {result}"
            assert result["verdict"] != "safe" or not holds.any(), context
            assert result["certified"]["upper"] >= holds.mean() - 0.04, context
            verdicts.append(result["verdict"])
    assert min(verdicts.count("safe"), verdicts.count("unsafe")) > NETWORKS


@pytest.mark.parametrize("hidden", HIDDEN[5:])
@pytest.mark.parametrize("head", ["Identity", "Softmax"])
def test_bounds_close_in_on_the_rate_in_onnxruntime(safecount, tmp_path, hidden, head):
    g = Graph(["batch", 2], opset=20)
    value = hidden(g, g.dense(hidden(g, g.dense(g.input, 2, 6)), 6, 6))
    onnx.save(g.model(g.node(head, g.dense(value, 6, 3))), path := tmp_path / "model.onnx")
    grid = f32(np.mgrid[1:1000:2, 1:1000:2].reshape(2, -1).T / 500 - 1)
    outputs = session(path).run(None, {"x": grid})[0][:, 0]
    limit = float(np.quantile(outputs, 0.7))
    rule = {"name": "p", "when": {"inputs": [[-1, 1]] * 2}, "never": {0: {"above": limit}}}
    (rules := tmp_path / "rules.yaml").write_text(as_yaml({"properties": [rule]}))
    options = ["--json", "--method", "prove", "--tolerance", 0.02]
    bounds = safecount.json("count", path, rules, *options)["results"][0]["certified"]
    assert 0.27 < bounds["lower"] < 0.301 and 0.299 < bounds["upper"] < 0.33


TRUE = {
    "Tanh": np.tanh,
    "Sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "Softsign": lambda z: z / (1 + abs(z)),
    "Erf": np.vectorize(math.erf),
    "Gelu": lambda z: z * (1 + TRUE["Erf"](z / 2**0.5)) / 2,
    "Softplus": lambda z: np.logaddexp(0, z),
    "Mish": lambda z: z * np.tanh(np.logaddexp(0, z)),
}


@pytest.mark.parametrize("operator", TRUE)
def test_its_activations_are_within_the_assumed_error(operator):
    g = Graph([1, 400_000], opset=20)
    inputs = f32([np.linspace(-25, 25, 400_000)])
    (computed,) = session(g.model(g.node(operator, g.input)).SerializeToString()).run(
        None, {"x": inputs}
    )
    true = TRUE[operator](inputs.astype(np.float64))
    size = np.maximum(1, abs(inputs)) if true.max() > 1 else 1
    assert (abs(computed - true) / size).max() <= 16 * 2.0**-24


def test_constants_that_cancel_in_the_graph_are_within_the_margin(safecount, tmp_path):
    """The product is 2^24 + 2^13 + 1, which float32 rounds down by 1."""
    g = Graph([1, 1])
    shift = g.Sub(f32([2**24 + 2**13]), g.Mul(f32([4097]), f32([4097])))
    onnx.save(g.model(g.Add(g.input, shift)), path := tmp_path / "model.onnx")
    assert session(path).run(None, {"x": f32([[0.75]])})[0] == 0.75
    rules = tmp_path / "rules.yaml"
    rules.write_text("properties: [{name: p, when: {inputs: [[0, 1]]}, never: {0: {above: 0.5}}}]")
    (result,) = safecount.json("count", path, rules, "--json")["results"]
    assert result["verdict"] == "unsafe"
