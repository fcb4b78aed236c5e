#!/usr/bin/env python3
"""Measures the methods that scale, on two CPU threads, and prints Markdown."""

import itertools
import math
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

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


def onnxruntime_speed(policy: Path, batch: int) -> float:
    """Runs a second, on inputs that are made beforehand."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(policy, options, providers=["CPUExecutionProvider"])
    feed = {"x": np.random.default_rng(1).uniform(-1, 1, (batch, WIDE[0])).astype(np.float32)}
    session.run(None, feed)
    start, runs = time.perf_counter(), 0
    while (seconds := time.perf_counter() - start) < 2:
        session.run(None, feed)
        runs += batch
    return runs / seconds


def wide(binary: Path, folder: Path) -> None:
    files = write_problem(folder, "wide", wide_layers())
    auto = common.count(binary, *files, f"--time-limit 10 --threads {THREADS}")
    width, estimate = auto.width("statistical"), auto.result["estimate"]
    print(f"\n- `auto` gives a 99% interval {width:.4f} wide around {estimate:.3f}", end=" ")
    print(f"in {auto.seconds:.1f} s.")
    sample = common.count(binary, *files, f"--method sample --time-limit 6 --threads {THREADS}")
    ours = sample.result["work"]["samples"] / sample.seconds
    theirs = max(onnxruntime_speed(files[0], batch) for batch in (256, 1024, 8192))
    print(f"- `sample` decides {ours:,.0f} samples a second. onnxruntime {onnxruntime.__version__}")
    print(f"  runs {theirs:,.0f} at its best batch size, so the ratio is {ours / theirs:.2f}.")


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
