"""What the benchmarks share: the rows of Table 1, and timed runs of the command."""

import argparse
import csv
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# The expected rates come without error bounds.
REFERENCE_ERROR = 1e-9


@dataclass(frozen=True)
class Row:
    policy: Path
    properties: Path
    rate: float
    paper_counting_lower: float


@dataclass(frozen=True)
class Run:
    """The first result of one whole process."""

    seconds: float
    megabytes: float
    result: dict[str, Any]

    def width(self, kind: str = "certified") -> float:
        return float(self.result[kind]["upper"] - self.result[kind]["lower"])

    def check(self, rate: float, kind: str = "certified") -> None:
        bounds = self.result[kind]
        if not bounds["lower"] - REFERENCE_ERROR <= rate <= bounds["upper"] + REFERENCE_ERROR:
            sys.exit(f"the {kind} bounds {bounds} miss the rate {rate}")


def parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--binary", type=Path, required=True, help="a release build of safecount")
    return parser


def baseline_parser(description: str | None, rounds: int) -> argparse.ArgumentParser:
    """For a benchmark that takes turns with the baseline."""
    own = parser(description)
    own.add_argument("--baseline", type=Path, help="default: ../baseline/baseline.py of the data")
    own.add_argument("--rounds", type=int, default=rounds, help="times are the best of this many")
    return own


def run_baseline(script: Path | None, row: Row) -> float:
    """The CPU time of its search."""
    script = script or data().parent / "baseline" / "baseline.py"
    command = [sys.executable, str(script), str(row.policy), str(row.properties)]
    result = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    if abs(result["rate"] - row.rate) > REFERENCE_ERROR:
        sys.exit(f"the baseline is wrong on {row.policy}")
    return float(result["cpu_seconds"])


def data() -> Path:
    if not os.environ.get("SAFECOUNT_DATA"):
        sys.exit("SAFECOUNT_DATA must name the folder of public networks")
    return Path(os.environ["SAFECOUNT_DATA"]).resolve()


def table_1() -> list[Row]:
    return expected("table1")


def expected(name: str) -> list[Row]:
    folder = data() / name
    with (folder / "expected.csv").open(newline="") as file:
        return [
            Row(
                folder / row["policy"],
                folder / row["property"],
                float(row["rate"]),
                float(row.get("paper_counting_lower", 0)),
            )
            for row in csv.DictReader(file)
        ]


def count(binary: Path, policy: Path, properties: Path, options: str, *more: str) -> Run:
    command = [str(binary.resolve()), "count", str(policy), str(properties), "--json"]
    command += ["--backend", "cpu", *options.split(), *more]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status != 0:
        sys.exit(f"safecount failed on {policy}")
    return Run(seconds, usage.ru_maxrss * 1024 / 1e6, json.loads(output)["results"][0])


def count_row(binary: Path, row: Row, options: str) -> Run:
    run = count(binary, row.policy, row.properties, options)
    run.check(row.rate)
    return run


def name(row: Row) -> str:
    return row.policy.stem.replace("ACASXU_run2a_", "ACAS Xu ").removesuffix("_batch_2000")


def fastest(runs: Iterable[Run]) -> Run:
    return min(runs, key=lambda run: run.seconds)


def print_titles(*titles: str) -> None:
    print()
    print_cells(*titles)
    print_cells(*["---"] * len(titles))


def print_cells(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)
