#!/usr/bin/env python3
"""Measures the methods that scale, on two CPU threads, and prints Markdown."""

import itertools
import math
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import common
import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

THREADS = 2
WIDE = [44, 512, 512, 2]

Layer = tuple[NDArray[np.float64], NDArray[np.float64]]


def write_problem(folder: Path, name: str, layers: list[Layer]) -> tuple[Path, Path]:
    """A ReLU network that must never choose output 0, with every input from -1 to 1."""
    nodes, tensors, value = [], [], "x"
    for index, (weights, bias) in enumerate(layers):
        tensors.append(numpy_helper.from_array(weights.astype(np.float32), f"w{index}"))
        tensors.append(numpy_helper.from_array(bias.astype(np.float32), f"b{index}"))
        nodes.append(helper.make_node("Gemm", [value, f"w{index}", f"b{index}"], [f"z{index}"]))
        value = f"z{index}"
        if index + 1 < len(layers):
            nodes.append(helper.make_node("Relu", [value], [f"h{index}"]))
            value = f"h{index}"
    inputs, outputs = layers[0][0].shape[0], layers[-1][0].shape[1]
    ends = [
        [helper.make_tensor_value_info(end, TensorProto.FLOAT, ["batch", size])]
        for end, size in [("x", inputs), (value, outputs)]
    ]
    graph = helper.make_graph(nodes, name, ends[0], ends[1], tensors)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    policy, properties = folder / f"{name}.onnx", folder / f"{name}.yaml"
    onnx.save(model, policy)
    when = f"when: {{inputs: {[[-1, 1]] * inputs}}}"
    properties.write_text(f"properties: [{{name: {name}, {when}, never: [0]}}]")
    return policy, properties


def prove(binary: Path, folder: Path) -> None:
    options = f"--method prove --time-limit 5 --threads {THREADS}"
    common.print_titles("Policy", "Default", "`slr`, whole boxes", "Ratio")
    for row in common.table_1():
        ours = common.count_row(binary, row, options).width()
        theirs = common.count_row(binary, row, f"{options} --propagation slr --whole-boxes").width()
        common.print_cells(common.name(row), f"{ours:.2g}", f"{theirs:.2g}", f"{theirs / ours:.0f}")

    weights = np.column_stack([np.random.default_rng(0).normal(size=20), np.zeros(20)])
    files = write_problem(folder, "half_space", [(weights, np.array([0.0, 1.0]))])
    run = common.count(binary, *files, options)
    print(f"\n- One half-space over 20 inputs: a width of {run.width():.0e}.")


def counting(binary: Path, _: Path) -> None:
    common.print_titles("Policy", "Rate", "The paper's lower bound", "Automatic", "`--cuts 10`")
    options = f"--method counting --time-limit 55 --threads {THREADS}"
    for row in common.table_1():
        cells = []
        for cuts in ("", "--cuts 10"):
            run = common.count_row(binary, row, f"{options} {cuts}")
            run.check(row.rate, "statistical")
            lower, upper = (run.result["statistical"][end] * 1e5 for end in ("lower", "upper"))
            bounds = f"{math.floor(lower) / 1e5:.5f} to {math.ceil(upper) / 1e5:.5f}"
            cells.append(f"{bounds} in {run.seconds:.1f} s")
        published = f"{row.paper_counting_lower:.4f}"
        common.print_cells(common.name(row), f"{row.rate:.5f}", published, *cells)


def wide_layers() -> list[Layer]:
    """Random weights, with the last bias set so that the rate is near a half: the hardest case."""
    random = np.random.default_rng(0)
    layers = [
        (random.normal(0, math.sqrt(2 / inputs), (inputs, outputs)), random.normal(0, 0.1, outputs))
        for inputs, outputs in itertools.pairwise(WIDE)
    ]
    values = random.uniform(-1, 1, (2000, WIDE[0]))
    for weights, bias in layers[:-1]:
        values = np.maximum(values @ weights + bias, 0)
    return [*layers[:-1], (layers[-1][0], -np.mean(values @ layers[-1][0], axis=0))]


def onnxruntime_speed(policy: Path, inputs: int, batch: int) -> float:
    """Runs a second on one thread, on inputs that are made beforehand."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(policy, options, providers=["CPUExecutionProvider"])
    feed = {"x": np.random.default_rng(1).uniform(-1, 1, (batch, inputs)).astype(np.float32)}
    session.run(None, feed)
    start, runs = time.perf_counter(), 0
    while (seconds := time.perf_counter() - start) < 1.5:
        session.run(None, feed)
        runs += batch
    return runs / seconds


def like_tinylidarnet(path: Path) -> Path:
    """Its shapes with random weights, which take onnxruntime as long as any."""
    random, constants = np.random.default_rng(0), []
    nodes: list[onnx.NodeProto] = []

    def add(operator: str, *shapes: tuple[int, ...], **attributes: Any) -> None:
        names = [f"w{len(nodes)}_{index}" for index in range(len(shapes))]
        for name, shape in zip(names, shapes, strict=True):
            weights = random.normal(0, 0.1, shape).astype(np.float32)
            constants.append(onnx.numpy_helper.from_array(weights, name))
        reads, writes = [f"v{len(nodes)}", *names], [f"v{len(nodes) + 1}"]
        nodes.append(onnx.helper.make_node(operator, reads, writes, None, None, None, **attributes))

    constants.append(onnx.numpy_helper.from_array(np.array([1]), "axis"))
    nodes.append(onnx.helper.make_node("Unsqueeze", ["x", "axis"], ["v1"]))
    for *shape, stride in (
        (24, 1, 10, 4),
        (36, 24, 8, 4),
        (48, 36, 4, 2),
        (64, 48, 3, 1),
        (64, 64, 3, 1),
    ):
        add("Conv", tuple(shape), (shape[0],), strides=[stride])
        add("Relu")
    add("Flatten")
    for sizes in itertools.pairwise((1792, 100, 50, 10, 2)):
        add("Gemm", sizes, sizes[1:])
        add("Relu")
    ends = [
        [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", width])]
        for name, width in (("x", 1081), (f"v{len(nodes)}", 2))
    ]
    graph = onnx.helper.make_graph(nodes, "convolutions", ends[0], ends[1], constants)
    opsets = [onnx.helper.make_opsetid("", 17)]
    onnx.save(onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return path


def wide(binary: Path, folder: Path) -> None:
    files = write_problem(folder, "wide", wide_layers())
    stem = common.data() / "policies/tinylidarnet_conv1d"
    tiny = stem.with_suffix(".h5"), stem.with_suffix(".wall_ahead.vnnlib")
    common.print_titles("Network", "`sample`", f"onnxruntime {onnxruntime.__version__}", "Ratio")
    for name, problem, twin, inputs in [
        ("44-512-512-2", files, files[0], WIDE[0]),
        ("tinylidarnet", tiny, like_tinylidarnet(folder / "tiny.onnx"), 1081),
    ]:
        sample = common.count(binary, *problem, "--method sample --time-limit 20 --threads 1")
        ours = sample.result["work"]["samples"] / sample.seconds
        theirs = max(onnxruntime_speed(twin, inputs, batch) for batch in (4, 32, 256, 2048))
        common.print_cells(name, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.2f}")
    auto = common.count(binary, *files, f"--time-limit 10 --threads {THREADS}")
    width, estimate = auto.width("statistical"), auto.result["estimate"]
    print(f"\n- On the first, with two threads, `auto` gives a 99% interval {width:.4f} wide")
    print(f"  around {estimate:.3f} in {auto.seconds:.1f} s.")


PARTS: dict[str, Callable[[Path, Path], None]] = {
    "prove": prove,
    "counting": counting,
    "wide": wide,
}


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--only", choices=PARTS)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name, part in PARTS.items():
            if arguments.only in (None, name):
                part(arguments.binary, Path(folder))


if __name__ == "__main__":
    main()
