"""Runs `verify` on VNN-COMP 2021's instances, in two orders, and beside Marabou."""

import csv
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import common

FAMILIES = ("acasxu", "mnistfc", "oval21")
PARTS = (*FAMILIES, "orders", "marabou")
AUTO = "auto --backend cpu --threads 2"
ORDERS = ("abonn --no-attack --threads 2", "breadth-first --no-attack --threads 2")
MARABOU = Path(sys.executable).parent / "Marabou"


@dataclass(frozen=True)
class Job:
    solver: str
    instance: tuple[str, str]
    verdict: str
    known: str
    seconds: float


def main() -> None:
    parser = common.parser(__doc__)
    usage = f"any of {', '.join(PARTS)}; PART=SECONDS gives one its own time limit"
    parser.add_argument("parts", nargs="*", default=PARTS, help=usage)
    parser.add_argument("--time-limit", type=float, default=30, help="seconds for each instance")
    arguments = parser.parse_args()
    arenas = {
        name: Arena(arguments.binary.resolve(), float(limit or arguments.time_limit))
        for name, _, limit in (part.partition("=") for part in arguments.parts)
    }
    if not arenas.keys() <= set(PARTS):
        parser.error(f"the parts are {usage}")
    if families := [family for family in FAMILIES if family in arenas]:
        titles = ["Decided", "Known unsafe, found", "Time for the decided", "Slowest"]
        common.print_titles("Family", "Time limit", *titles)
        for family in families:
            print_family(arenas[family], family)
    if "orders" in arenas:
        print_orders(arenas["orders"])
    if "marabou" in arenas:
        print_marabou(arenas["marabou"])


def known(family: str) -> list[dict[str, str]]:
    folder = common.data() / family
    with (folder / "expected_verdicts.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    return [row | {key: str(folder / row[key]) for key in ("policy", "property")} for row in rows]


@dataclass(frozen=True)
class Arena:
    binary: Path
    time_limit: float

    def compete(self, instances: list[dict[str, str]], *solvers: str) -> list[Job]:
        """Exits on any contradiction, between solvers or with a known answer."""
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for title, last in [("list", None), ("expected_verdicts", "verdict")]:
                with (folder / f"{title}.csv").open("w", newline="") as file:
                    csv.writer(file).writerows(
                        [row["policy"], row["property"], row[last] if last else self.time_limit]
                        for row in instances
                    )
            command = [str(self.binary), "compete", str(folder / "list.csv"), "-o", name]
            command += [word for solver in solvers for word in ("--solver", solver)]
            subprocess.run(command, check=True, stdout=sys.stderr)
            with (folder / "results.csv").open(newline="") as file:
                return [job(row) for row in csv.DictReader(file)]


def job(row: dict[str, str]) -> Job:
    instance = row["policy"], row["property"]
    return Job(row["solver"], instance, row["verdict"], row["known"], float(row["wall_seconds"]))


def decided(jobs: list[Job]) -> list[Job]:
    return [job for job in jobs if job.verdict != "unknown"]


def share(jobs: list[Job]) -> str:
    return f"{len(decided(jobs))} of {len(jobs)}"


def print_family(arena: Arena, family: str) -> None:
    jobs = arena.compete(known(family), AUTO)
    seconds = [job.seconds for job in decided(jobs)]
    common.print_cells(
        family,
        f"{arena.time_limit:g} s",
        share(jobs),
        share([job for job in jobs if job.known == "unsafe"]),
        f"{sum(seconds):.0f} s",
        f"{max(seconds, default=0):.1f} s",
    )


def print_orders(arena: Arena) -> None:
    """Every unsafe instance, and the safe ones that took the best tool from 2 to 20 s."""
    rows = known("mnistfc") + known("oval21")
    safe = [row for row in rows if row["verdict"] == "safe" and 2 < float(row["best_seconds"]) < 20]
    jobs = arena.compete([row for row in rows if row["verdict"] == "unsafe"] + safe, *ORDERS)
    open_instances = {job.instance for job in jobs if job.verdict == "unknown"}
    common.print_titles("Instances", "Order", "Decided", "Time for those that both decide")
    for verdict in ("unsafe", "safe"):
        for order in ORDERS:
            own = [job for job in jobs if (job.known, job.solver) == (verdict, order)]
            seconds = sum(job.seconds for job in own if job.instance not in open_instances)
            common.print_cells(verdict, order.split()[0], share(own), f"{seconds:.1f} s")


def print_marabou(arena: Arena) -> None:
    """Every fifteenth instance. Marabou splits few inputs, and runs a portfolio on many."""
    common.print_titles("Family", "Solver", "Decided", "Median time", "Time, with the undecided")
    for family, mode in [("acasxu", "--snc --initial-divides 1"), ("mnistfc", "--poi")]:
        marabou = f"Marabou='{MARABOU}' {{onnx}} {{vnnlib}} --verbosity 0 --num-workers 2 {mode}"
        jobs = arena.compete(known(family)[::15], AUTO, marabou)
        for solver, title in [(AUTO, "safecount"), ("Marabou", "Marabou")]:
            own = [job for job in jobs if job.solver == solver]
            seconds = [job.seconds for job in own]
            times = f"{statistics.median(seconds):.2f} s", f"{sum(seconds):.1f} s"
            common.print_cells(family, title, share(own), *times)


if __name__ == "__main__":
    main()
