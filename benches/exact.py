#!/usr/bin/env python3
"""Times exact counting on Table 1 beside the single-threaded baseline, and prints Markdown.

SAFECOUNT_DATA names the folder of public networks. The baseline is charged only for its search;
safecount is charged for its whole process. Each figure is the best of several rounds.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

# The baseline is too slow for the last row, which has 13 free inputs.
BASELINE_ROWS = 6
ACAS_ROWS = 3


@dataclass(frozen=True)
class Row:
    policy: Path
    properties: Path
    rate: float


@dataclass(frozen=True, order=True)
class Run:
    seconds: float
    megabytes: float
    width: float


def read_rows(folder: Path) -> list[Row]:
    with (folder / "expected.csv").open(newline="") as file:
        return [
            Row(folder / row["policy"], folder / row["property"], float(row["rate"]))
            for row in csv.DictReader(file)
        ]


def check_rate(row: Row, rate: float) -> None:
    if abs(rate - row.rate) > 1e-9:
        sys.exit(f"{row.policy}: the rate is {rate}, but {row.rate} was expected")


def run_baseline(script: Path, row: Row) -> float:
    command = [sys.executable, str(script), str(row.policy), str(row.properties)]
    result = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    check_rate(row, result["rate"])
    return float(result["cpu_seconds"])


def run_safecount(binary: Path, row: Row, threads: int) -> Run:
    command = [str(binary.resolve()), "count", str(row.policy), str(row.properties)]
    command += ["--method", "exact", "--threads", str(threads), "--json"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status != 0:
        sys.exit(f"{row.policy}: safecount failed")
    bounds = json.loads(output)["results"][0]["certified"]
    check_rate(row, bounds["lower"])
    check_rate(row, bounds["upper"])
    return Run(seconds, usage.ru_maxrss * 1024 / 1e6, bounds["upper"] - bounds["lower"])


def report(rows: list[Row], baseline: list[float], one: list[Run], two: list[Run]) -> None:
    print("| Policy | Rate | Width | Baseline | One thread | Two threads | Peak memory |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for index, row in enumerate(rows):
        theirs = f"{baseline[index]:.3f} s" if index < len(baseline) else "not run"
        print(
            f"| {row.policy.stem} | {row.rate:.11f} | {one[index].width:.0e} | {theirs} "
            f"| {one[index].seconds:.3f} s | {two[index].seconds:.3f} s "
            f"| {two[index].megabytes:.0f} MB |"
        )
    single, double = (sum(run.seconds for run in runs[:BASELINE_ROWS]) for runs in (one, two))
    last = one[-1].seconds / sum(baseline[:ACAS_ROWS])
    memory = max(run.megabytes for run in one[:ACAS_ROWS] + two[:ACAS_ROWS])
    print(f"\n- First six rows, one thread: {sum(baseline) / single:.1f} times as fast as the baseline")
    print(f"- First six rows, two threads: {single / double:.2f} times as fast as one")
    print(f"- {rows[-1].policy.stem}, one thread: {last:.2f} of the baseline's time on ACAS Xu")
    print(f"- All rows, two threads: {sum(run.seconds for run in two):.2f} s")
    print(f"- Peak memory on ACAS Xu: {memory:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True, help="a release build of safecount")
    parser.add_argument("--baseline", type=Path, help="default: SAFECOUNT_DATA/../baseline/baseline.py")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if not os.environ.get("SAFECOUNT_DATA"):
        parser.error("SAFECOUNT_DATA must name the folder of public networks")
    data = Path(os.environ["SAFECOUNT_DATA"])
    script = arguments.baseline or data.resolve().parent / "baseline" / "baseline.py"

    rows = read_rows(data / "table1")
    rounds = range(arguments.rounds)
    baseline = [min(run_baseline(script, row) for _ in rounds) for row in rows[:BASELINE_ROWS]]
    one, two = (
        [min(run_safecount(arguments.binary, row, threads) for _ in rounds) for row in rows]
        for threads in (1, 2)
    )
    report(rows, baseline, one, two)


if __name__ == "__main__":
    main()
