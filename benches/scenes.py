#!/usr/bin/env python3
"""Certified widths for published policies in scenes and drives, and the time that a cell takes."""

import csv
import itertools
import os
import sys
import tempfile
import time
from pathlib import Path

# The plain product gets one thread, as the cells do.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import common
import methods
import numpy as np
import onnx

# A cell's rows in the forward and the backward pass, and the cells in one plain product.
ROWS, BATCH = 15, 128
WIDE = (44, 512, 512, 2)
WIDTHS = {"robotis": (26, 512, 256, 128, 5), "drlnav": WIDE}
TANH = """
observation:
  - lidar: {beams: 42, angles_deg: [-90, 90], range_m: [0, 3.5], encoded: [0, 1]}
  - {name: goal_heading, range: [-180, 180], encoded: [-1, 1]}
  - {name: goal_distance, range: [0, 5], encoded: [0, 1]}
actions: {discrete: [straight, turn]}
"""


def single(folder: Path, file: str, name: str, more: str = "") -> Path:
    """A file of just that property, with `more` at the start of its `when`."""
    entries = (common.data() / "scenes" / file).read_text().split("  - name: ")[1:]
    [entry] = [it for it in entries if it.split()[0] == name]
    path = folder / "one.yaml"
    path.write_text("properties:\n  - name: " + entry.replace("when:", f"when:\n      {more}"))
    return path


def print_row(binary: Path, policy: str, properties: Path, title: str, sampled: str) -> common.Run:
    run = common.count(binary, common.data() / "scenes" / policy, properties, "--threads 2")
    bounds, speed = run.result["certified"], run.result["work"]["boxes"] / run.result["seconds"]
    free = properties.read_text().split("never:")[0].count("[")
    common.print_cells(
        f"{policy.split('.')[0]} {title}",
        str(free),
        sampled,
        f"{bounds['lower']:.5f} to {bounds['upper']:.5f}",
        f"{run.width():.2g}",
        f"{run.seconds:.1f} s",
        f"{float(f'{speed:.2g}'):,.0f}",
    )
    return run


def rows(binary: Path, folder: Path) -> None:
    with (common.data() / "scenes/expected.csv").open(newline="") as file:
        expected = sorted(csv.DictReader(file), key=lambda row: ".drive." in row["properties"])
    common.print_titles(
        "Policy and property",
        "Parameters",
        "Sampled",
        "Certified",
        "Width",
        "Time",
        "Cells a second",
    )
    noisy = single(folder, "robotis.properties.yaml", "wall", "noise_m: 0.01")
    print_row(binary, "robotis.policy.yaml", noisy, "`wall`, `noise_m: 0.01`", "")
    likely = []
    for row in expected:
        properties = single(folder, row["properties"], row["property"])
        run = print_row(binary, row["policy"], properties, f"`{row['property']}`", row["sampled"])
        # The file rounds both figures to four places.
        rate, room = float(row["sampled"]), 4 * float(row["standard_error"]) + 2.5e-4
        bounds = run.result["certified"]
        if not bounds["lower"] - room <= rate <= bounds["upper"] + room:
            sys.exit(f"the bounds {bounds} miss the sampled rate {rate}")
        if ".drive." in row["properties"]:
            policy = common.data() / "scenes" / row["policy"]
            run = common.count(binary, policy, properties, "--threads 2 --time-limit 10")
            likely.append(run.width("statistical"))
    print(f"\n- The last {len(likely)} are drives. After 10 s their 99% intervals are", end=" ")
    print(f"at most {max(likely):.2g} wide.")


def product_seconds(widths: tuple[int, ...]) -> float:
    """For one cell's rows."""
    layers = [np.ones(shape) / shape[0] for shape in itertools.pairwise(widths)]

    def once() -> float:
        start, values = time.perf_counter(), np.ones((ROWS * BATCH, widths[0]))
        for weights in layers:
            values = values @ weights
        return time.perf_counter() - start

    return min(once() for _ in range(10)) / BATCH


def tanh_policy(folder: Path) -> Path:
    """Its hidden layers are those of the wide ReLU network, and its two outputs nearly tie."""
    layers = methods.wide_layers()
    weights, bias = layers[-1]
    layers[-1] = (weights @ np.array([[1, 1], [0, 0.01]]), 0 * bias)
    path, _ = methods.write_problem(folder, "tanh", layers)
    model = onnx.load(path)
    for node in model.graph.node:
        node.op_type = node.op_type.replace("Relu", "Tanh")
    onnx.save(model, path)
    (folder / "tanh.yaml").write_text(f"checkpoint: {path.name}{TANH}")
    return folder / "tanh.yaml"


def cells(binary: Path, folder: Path) -> None:
    common.print_titles("Network", "A cell", "The plain product", "Ratio")
    policies = {name: common.data() / f"scenes/{name}.policy.yaml" for name in WIDTHS}
    for name, policy in (policies | {"tanh": tanh_policy(folder)}).items():
        file = f"{name if name in WIDTHS else 'robotis'}.properties.yaml"
        options = "--method prove --arithmetic real --threads 1 --time-limit 8"
        run = common.count(binary, policy, single(folder, file, "wall_any_goal"), options)
        own = run.result["seconds"] / run.result["work"]["boxes"]
        plain = product_seconds(WIDTHS.get(name, WIDE))
        common.print_cells(
            name, f"{1e6 * own:.0f} µs", f"{1e6 * plain:.0f} µs", f"{own / plain:.2f}"
        )


def main() -> None:
    parts = {"rows": rows, "cells": cells}
    parser = common.parser(__doc__)
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in [arguments.only] if arguments.only else parts:
            parts[name](arguments.binary, Path(folder))


if __name__ == "__main__":
    main()
