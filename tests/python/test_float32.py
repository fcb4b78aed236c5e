"""What is called safe, or within an upper bound, is so when onnxruntime runs the network."""

import itertools
import json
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
    (lambda g, z: g.Softmax(z), None),
    (lambda g, z: g.Mul(g.Add(g.Tanh(z), f32(1)), f32(0.11)), [0, 0.22]),
    (lambda g, z: g.Elu(z), [-1]),
    (lambda g, z: z, []),
]
HIDDEN = ["Relu", "Tanh", "Relu", "Sigmoid", "LeakyRelu"]


def network(seed):
    g = Graph(["batch", 2])
    g.rng = np.random.default_rng(seed)
    head, ends = HEADS[seed % len(HEADS)]
    hidden = g.node(HIDDEN[seed % len(HIDDEN)], g.dense(g.Mul(g.input, f32(4)), 2, 6))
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
    if ends is None:
        return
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


@pytest.mark.parametrize("operator", ["Tanh", "Sigmoid", "Softsign"])
def test_its_activations_are_within_the_assumed_error(operator):
    g = Graph([1, 400_000])
    inputs = f32([np.linspace(-25, 25, 400_000)])
    (computed,) = session(g.model(g.node(operator, g.input)).SerializeToString()).run(
        None, {"x": inputs}
    )
    z = inputs.astype(np.float64)
    true = {"Tanh": np.tanh(z), "Sigmoid": 1 / (1 + np.exp(-z)), "Softsign": z / (1 + abs(z))}
    assert abs(computed - true[operator]).max() <= 16 * 2.0**-24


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
