"""Policies with known violation rates. Each sees three beams and a heading."""

import hashlib

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

# The beams run from left to right, and the network sees half of each distance.
DESCRIPTION = """
observation:
  - lidar: {beams: 3, angles_deg: [90, -90], range_m: [0, 2], encoded: [0, 1]}
  - {name: goal_heading, range: [-180, 180], encoded: [0, 1]}
actions:
  discrete: [forward, stop]
"""


def wall(within_m=2, name="wall", extra=""):
    """Never drive forward with the front beam under `within_m`."""
    return f"""
properties:
  - name: {name}
    when:
      lidar: [{{sector_deg: [-10, 10], range_m: [0, {within_m}]}}]
    never: [forward]
    {extra}
"""


def dense(layers):
    """An ONNX file of (weights, bias) layers with ReLUs between them."""
    nodes, tensors, value = [], [], "input"
    for index, (weights, bias) in enumerate(layers):
        if index:
            nodes.append(helper.make_node("Relu", [value], [f"relu{index}"]))
            value = f"relu{index}"
        names = [f"weights{index}", f"bias{index}"]
        for name, array in zip(names, [weights, bias], strict=True):
            tensors.append(numpy_helper.from_array(np.array(array, np.float32), name))
        nodes.append(helper.make_node("Gemm", [value, *names], [f"dense{index}"], transB=1))
        value = f"dense{index}"
    graph = helper.make_graph(
        nodes,
        "policy",
        [helper.make_tensor_value_info("input", TensorProto.FLOAT, [1, len(layers[0][0][0])])],
        [helper.make_tensor_value_info(value, TensorProto.FLOAT, [1, len(layers[-1][1])])],
        tensors,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    onnx.checker.check_model(model)
    return model.SerializeToString()


def with_rate(rate, idle_neurons=0):
    """Drives forward when the front beam is in the top `rate` of its range, and else stops.

    That is its violation rate for `wall()`. Powers of two and their small sums are exact.
    """
    hidden = np.zeros((1 + idle_neurons, 4))
    hidden[0, 1] = 1
    output = np.zeros((2, len(hidden)))
    output[0, 0] = 1
    return dense([(hidden, np.zeros(len(hidden))), (output, [0, 1 - rate])])


def endless():
    """Has far more linear regions along its decision boundary than any test waits for."""
    random = np.random.default_rng(0)
    values, layers = random.random((1000, 4)), []
    for width in [96] * 12 + [2]:
        weights = random.normal(size=(width, values.shape[1]))
        sums = values @ weights.T
        # Each neuron switches in the middle of what it sees.
        scale, middle = 1 / sums.std(axis=0), np.median(sums, axis=0)
        layers.append((weights * scale[:, None], -middle * scale))
        values = np.maximum((sums - middle) * scale, 0)
    return dense(layers)


def sha256(checkpoint):
    return hashlib.sha256(checkpoint).hexdigest()


def replay(checkpoint, inputs):
    """The outputs according to onnxruntime."""
    session = onnxruntime.InferenceSession(checkpoint)
    (port,) = session.get_inputs()
    shape = [size if isinstance(size, int) else 1 for size in port.shape]
    return session.run(None, {port.name: np.array(inputs, np.float32).reshape(shape)})[0].ravel()
