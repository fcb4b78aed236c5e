#!/usr/bin/env python3
"""Times exact counting on Table 1 beside the single-threaded baseline, and prints Markdown.

The baseline is charged only for its search; safecount is charged for its whole process.
"""

import sys
from pathlib import Path

import common
from common import Row, Run

# The baseline is too slow for the last row, which has 13 free inputs.
BASELINE_ROWS = 6
ACAS_ROWS = 3


def run_exact(binary: Path, row: Row, options: str) -> Run:
    run = common.count_row(binary, row, options)
    if not run.result["exact"]:
        sys.exit(f"{options} is not exact on {row.policy}")
    return run


def summarise(baseline: list[float], one: list[Run], two: list[Run], auto: list[Run]) -> None:
    def total(runs: list[Run]) -> float:
        return sum(run.seconds for run in runs)

    single, double = total(one[:BASELINE_ROWS]), total(two[:BASELINE_ROWS])
    last = one[-1].seconds / sum(baseline[:ACAS_ROWS])
    memory = max(run.megabytes for run in one[:ACAS_ROWS] + two[:ACAS_ROWS])
    print(f"\n- First six rows: one thread is {sum(baseline) / single:.1f} times as fast as the")
    print(f"  baseline, and two threads are {single / double:.2f} times as fast as one.")
    print(f"- The last row on one thread takes {last:.2f} of the baseline's time for ACAS Xu.")
    print(f"- All rows on two threads take {total(two):.2f} s.")
    print(f"- `auto` takes {total(auto) / total(two):.2f} times as long as `exact`.")
    print(f"- Peak memory on ACAS Xu is {memory:.0f} MB.")


def main() -> None:
    arguments = common.baseline_parser(__doc__, rounds=5).parse_args()
    baseline: list[float] = []
    columns: dict[str, list[Run]] = {
        "--method exact --threads 1": [],
        "--method exact --threads 2": [],
        "--method auto --threads 2": [],
    }
    common.print_titles(
        "Policy", "Rate", "Width", "Baseline", "One thread", "Two threads", "`auto`", "Peak memory"
    )
    for index, row in enumerate(common.table_1()):
        # The rounds take turns, so that a busy spell of the machine slows every column alike.
        theirs: list[float] = []
        ours: dict[str, list[Run]] = {options: [] for options in columns}
        for _ in range(arguments.rounds):
            theirs += (
                [common.run_baseline(arguments.baseline, row)] if index < BASELINE_ROWS else []
            )
            for options, runs in ours.items():
                runs.append(run_exact(arguments.binary, row, options))
        baseline += sorted(theirs)[:1]
        for options, runs in columns.items():
            runs.append(common.fastest(ours[options]))
        latest = [runs[-1] for runs in columns.values()]
        common.print_cells(
            common.name(row),
            f"{row.rate:.11f}",
            f"{latest[0].width():.0e}",
            f"{baseline[-1]:.3f} s" if index < BASELINE_ROWS else "not run",
            *(f"{run.seconds:.3f} s" for run in latest),
            f"{latest[1].megabytes:.0f} MB",
        )
    summarise(baseline, *columns.values())


if __name__ == "__main__":
    main()
