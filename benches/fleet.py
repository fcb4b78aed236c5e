#!/usr/bin/env python3
"""Ranks the public fleet beside the baseline, then 100 and 1,000 checkpoints, and prints Markdown.

The baseline is charged only for its search; safecount is charged for its whole process.
"""

import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import common
import numpy as np
import onnx
from onnx import numpy_helper

# The large fleets repeat this many of the public checkpoints, so that both have the same mix.
ORIGINALS = 10

# A child's peak memory starts at its parent's, so a bare interpreter measures it, and not this one.
METER = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as file:
    print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Ranking:
    seconds: float
    cpu_seconds: float
    megabytes: float
    document: dict[str, Any]


def rank(binary: Path, policies: Path, store: Path, *options: str) -> Ranking:
    fleet = common.data() / "fleet"
    command = [str(binary.resolve()), "rank", str(policies), "--json", "--backend", "cpu", *options]
    command += ["--properties", str(fleet / "fleet.properties.yaml")]
    command += ["--describe", str(fleet / "fleet.policy.yaml"), "--store", str(store)]
    with tempfile.NamedTemporaryFile("r") as usage:
        metered = [sys.executable, "-S", "-c", METER, usage.name, *command]
        start = time.perf_counter()
        output = subprocess.run(metered, stdout=subprocess.PIPE, check=True).stdout
        seconds = time.perf_counter() - start
        cpu_seconds, kibibytes = map(float, usage.read().split())
    return Ranking(seconds, cpu_seconds, kibibytes * 1024 / 1e6, json.loads(output))


def check(ranking: Ranking, rows: list[common.Row]) -> None:
    rates = {(row.policy.stem, row.properties.stem): row.rate for row in rows}
    sums = []
    for line in ranking.document["ranking"]:
        sums.append(0.0)
        for result in line["results"]:
            rate = rates.pop((line["policy"]["name"], result["property"]))
            if not result["exact"] or abs(result["estimate"] - rate) > common.REFERENCE_ERROR:
                sys.exit(f"{line['policy']['name']} is wrong on {result['property']}")
            sums[-1] += rate
    if rates or sums != sorted(sums):
        sys.exit("the ranking is incomplete or out of order")


def against_baseline(binary: Path, script: Path | None, rounds: int) -> None:
    rows, baseline = common.expected("fleet"), []
    runs: dict[str, list[Ranking]] = {"One thread": [], "Two threads": [], "Again, stored": []}
    for _ in range(rounds):
        baseline.append(sum(common.run_baseline(script, row) for row in rows))
        with tempfile.TemporaryDirectory() as scratch:
            for results, threads in zip(runs.values(), "122", strict=True):
                store = Path(scratch) / threads
                results.append(rank(binary, common.data() / "fleet", store, "--threads", threads))
                check(results[-1], rows)
    common.print_titles(f"{len(rows)} pairs", "CPU time", "Share of the baseline's", "Time")
    common.print_cells("Baseline", f"{min(baseline):.2f} s", "1", "")
    for title, results in runs.items():
        cpu, wall = min(it.cpu_seconds for it in results), min(it.seconds for it in results)
        common.print_cells(title, f"{cpu:.2f} s", f"{cpu / min(baseline):.3f}", f"{wall:.2f} s")


def write_fleet(folder: Path, size: int) -> None:
    """Each checkpoint's weights get a little noise of their own, so the store spares no count."""
    folder.mkdir()
    paths = sorted((common.data() / "fleet").glob("*.onnx"))[:ORIGINALS]
    random = np.random.default_rng(0)
    for number in range(size):
        model = onnx.load(paths[number % len(paths)])
        for tensor in model.graph.initializer:
            values = numpy_helper.to_array(tensor)
            if values.dtype == np.float32:
                noisy = values * (1 + 1e-4 * random.normal(size=values.shape))
                tensor.CopyFrom(numpy_helper.from_array(noisy.astype(np.float32), tensor.name))
        onnx.save(model, folder / f"checkpoint_{number}.onnx")


def scaling(binary: Path, smaller: int) -> None:
    common.print_titles("Checkpoints", "CPU time", "Time", "Peak memory", "Again, stored")
    runs = []
    for size in (smaller, 10 * smaller):
        with tempfile.TemporaryDirectory() as scratch:
            fleet, store = Path(scratch) / "fleet", Path(scratch) / "store"
            write_fleet(fleet, size)
            first, again = (rank(binary, fleet, store, "--threads", "2") for _ in range(2))
        if (first.document["counts"]["made"], again.document["counts"]["made"]) != (3 * size, 0):
            sys.exit("each pair should be counted exactly once")
        times = (f"{first.cpu_seconds:.2f} s", f"{first.seconds:.2f} s")
        common.print_cells(
            f"{size:,}", *times, f"{first.megabytes:.0f} MB", f"{again.seconds:.2f} s"
        )
        runs.append(first)
    small, large = runs
    print(f"\n- Ten times the checkpoints take {large.cpu_seconds / small.cpu_seconds:.1f} times")
    print(f"  the CPU time, and {large.megabytes / small.megabytes:.2f} times the memory.")


def main() -> None:
    parser = common.baseline_parser(__doc__, rounds=3)
    parser.add_argument("--size", type=int, default=100, help="checkpoints in the smaller fleet")
    arguments = parser.parse_args()
    against_baseline(arguments.binary, arguments.baseline, arguments.rounds)
    scaling(arguments.binary, arguments.size)


if __name__ == "__main__":
    main()
