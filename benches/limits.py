"""Measures how loading grows with each size of the job, and how soon bad files are refused.

Every run has 2 GiB of address space. It fails if a refusal takes over 5 s or is no exit status 2.
"""

import gzip
import io
import json
import math
import os
import random
import sqlite3
import struct
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import common
import live
import numpy as np
from onnx import TensorProto, helper, numpy_helper

FIXTURES = Path(__file__).resolve().parents[1] / "tests/fixtures"
PATIENCE_S = 5
DEEP = 1_000_000
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"

# A child's peak memory starts at its parent's, so a small process stands between.
STARTER = """
import os, resource, sys, time
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
quiet, start = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)], time.monotonic()
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, used = os.wait4(child, 0)
cpu, wall = used.ru_utime + used.ru_stime, time.monotonic() - start
print([os.waitstatus_to_exitcode(status), wall, cpu, used.ru_maxrss * 1024 / 1e6])
"""


@dataclass(frozen=True)
class Cost:
    status: int
    seconds: float
    cpu_seconds: float
    megabytes: float
    said: str


def run(binary: Path, line: str) -> Cost:
    command = [sys.executable, "-IS", "-c", STARTER, str(binary), *line.split()]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    status, seconds, cpu_seconds, megabytes = json.loads(ran.stdout)
    return Cost(status, seconds, cpu_seconds, megabytes, ran.stderr)


def network(*widths: int) -> None:
    """Writes net.onnx, and net.yaml, by which every input is a beam."""
    nodes, tensors, value = [], [], "x"
    for index, shape in enumerate(pairwise(widths)):
        weights = np.random.default_rng(index).normal(size=shape) / math.sqrt(shape[0])
        tensors.append(numpy_helper.from_array(weights.astype(np.float32), f"w{index}"))
        nodes.append(helper.make_node("MatMul", [value, f"w{index}"], [f"z{index}"]))
        nodes.append(helper.make_node("Relu", [f"z{index}"], [value := f"a{index}"]))
    ends = [("x", widths[0]), (value, widths[-1])]
    first, last = ([helper.make_tensor_value_info(n, TensorProto.FLOAT, [1, w])] for n, w in ends)
    graph = helper.make_graph(nodes, "policy", first, last, tensors)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)])
    Path("net.onnx").write_bytes(model.SerializeToString())
    lidar = {"beams": widths[0], "angles_deg": [-135, 135], "range_m": [0, 4]}
    describe([{"lidar": lidar}])


def describe(observation: list[dict[str, object]]) -> None:
    Path("net.yaml").write_text(json.dumps({"checkpoint": "net.onnx", "observation": observation}))


def rules(*whens: object) -> str:
    each = [{"name": f"p{index}", "when": it, "never": [0]} for index, it in enumerate(whens)]
    Path("rules.yaml").write_text(json.dumps({"properties": each}))
    return "inspect net.yaml rules.yaml"


def vnnlib(inputs: int, region: str) -> str:
    names = [f"X_{index}" for index in range(inputs)] + ["Y_0", "Y_1"]
    head = "".join(f"(declare-const {name} Real)\n" for name in names)
    Path("rule.vnnlib").write_text(f"{head}(assert {region})\n(assert (>= Y_0 Y_1))\n")
    return "inspect net.onnx rule.vnnlib"


def ahead(**more: object) -> dict[str, object]:
    return {"lidar": [{"range_m": [1, 4]}, {"sector_deg": [-30, 30], "range_m": [0, 1], **more}]}


def box(inputs: int) -> str:
    lows = (round(random.random(), 6) for _ in range(inputs))
    return " ".join(f"(>= X_{at} {low}) (<= X_{at} {low + 1:f})" for at, low in enumerate(lows))


def weights(size: int) -> str:
    network(64, size // 66, 2)
    return "inspect net.onnx"


def layers(size: int) -> str:
    network(*[64] * size, 2)
    return "inspect net.onnx"


def beams(size: int) -> str:
    network(size, 2)
    return rules(ahead())


def any_beam(size: int) -> str:
    network(size, 2)
    return rules(ahead(beams="any"))


def sectors(size: int) -> str:
    network(size, 2)
    starts = (270 * index / size - 135 for index in range(size - 1))
    return rules({"lidar": [{"sector_deg": [at, at + 540 / size], "range_m": 1} for at in starts]})


def features(size: int) -> str:
    network(size, 2)
    describe([{"name": f"f{index}", "range": [0, 2]} for index in range(size)])
    return rules({f"f{index}": [0, 1] for index in range(size)})


def properties(size: int) -> str:
    network(24, 2)
    return rules(*[ahead()] * size)


def alternatives(size: int) -> str:
    network(24, 2)
    slabs = " ".join(f"(<= {2 * index} X_23 {2 * index + 1})" for index in range(size))
    return vnnlib(24, f"(and {box(23)} (or {slabs}))")


def bounds(size: int) -> str:
    network(size, 2)
    return vnnlib(size, f"(and {box(size)})")


def members(size: int) -> str:
    Path("net.pt").write_bytes((FIXTURES / "torch/sequential.pt").read_bytes())
    with zipfile.ZipFile("net.pt", "a") as archive:
        folder = archive.namelist()[0].split("/")[0]
        for index in range(size):
            archive.writestr(f"{folder}/data/more{index}", bytes(64))
    return "inspect net.pt"


def scans(size: int) -> str:
    network(24, 2)
    rules(ahead())
    Path("bag.db3").unlink(missing_ok=True)
    whole = live.scan({"lidar": [{"range_m": 3}]}, 0)
    with closing(sqlite3.connect("bag.db3")) as database, database:
        database.executescript(live.TABLES)
        for time in range(0, size * live.PERIOD, live.PERIOD):
            scan = whole[:4] + struct.pack("<iI", *divmod(time, 10**9)) + whole[12:]
            database.execute("INSERT INTO messages VALUES (NULL, 1, ?, ?)", (time, scan))
    return "replay bag.db3 net.yaml rules.yaml --threads 1"


AXES: list[tuple[str, int, Callable[[int], str]]] = [
    ("Weights", 600_000, weights),
    ("Layers", 30, layers),
    ("Inputs, as beams", 1080, beams),
    ("Beams, with `beams: any`", 1080, any_beam),
    ("Beams, each with an entry", 360, sectors),
    ("Named inputs, each with a range", 300, features),
    ("Properties in a file", 100, properties),
    ("Alternatives in VNN-LIB", 400, alternatives),
    ("Inputs in VNN-LIB", 3072, bounds),
    ("Zip members", 1000, members),
    ("Scans in a bag", 3000, scans),
]


def growth(binary: Path) -> None:
    def measure(line: str) -> Cost:
        cost = min((run(binary, line) for _ in range(3)), key=lambda it: it.cpu_seconds)
        if cost.status != 0:
            sys.exit(f"`{line}` failed: {cost.said}")
        return cost

    common.print_titles("Size of", "Usual", "Cost", "At ten times", "CPU ratio", "Memory ratio")
    for title, size, prepare in AXES:
        usual, large = (measure(prepare(size * factor)) for factor in (1, 10))
        common.print_cells(
            title,
            f"{size:,}",
            *(f"{1e3 * it.cpu_seconds:.0f} ms, {it.megabytes:.0f} MB" for it in (usual, large)),
            f"{large.cpu_seconds / usual.cpu_seconds:.1f}",
            f"{large.megabytes / usual.megabytes:.1f}",
        )


def zip_bomb() -> bytes:
    packed = io.BytesIO()
    with (
        zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("config.json", "w") as member,
    ):
        member.writelines(bytes(1 << 20) for _ in range(513))
    return packed.getvalue()


def bad_runs() -> Iterator[tuple[str, str]]:
    """Writes each bad file in turn, and gives its kind and the command line that takes it."""
    scans(10)
    vnnlib(24, f"(and {box(24)})")
    Path("io.json").write_text(json.dumps({"inputs": [[0] * 24]}))
    Path("list.csv").write_text("net.onnx,rule.vnnlib,1\n")
    kinds = {
        "net.onnx": "count {} rule.vnnlib",
        "net.yaml": "count net.onnx rules.yaml --describe {}",
        "rules.yaml": "count net.yaml {}",
        "rule.vnnlib": "verify net.onnx {}",
        "io.json": "eval net.onnx --inputs {}",
        "list.csv": "compete {}",
        "bag.db3": "replay {} net.yaml rules.yaml",
    }
    contents = {
        "Empty": [b""],
        "Git LFS pointer": [POINTER],
        "Deeply nested": [start * DEEP for start in (b"[", b"(", b"{a: ", b"- ")],
        "Bomb": [gzip.compress(bytes(1 << 20)) * 4096, zip_bomb()],
        "Just below the size limit": [gzip.compress(b"0, " * 349_525) * 255],
    }
    for file, line in kinds.items():
        whole, bad = Path(file).read_bytes(), Path(f"bad.{file}")
        for kind, each in {"Truncated": [whole[: min(len(whole) // 2, 200)]], **contents}.items():
            for content in each:
                bad.write_bytes(content)
                yield kind, line.format(bad)
        yield from (("Swapped", line.format(it)) for it in kinds if it[:2] != file[:2])
        yield "Folder", line.format(FIXTURES)
        yield "`/dev/zero`", line.format("/dev/zero")
    for recording in FIXTURES.glob("*/*.io.json"):
        checkpoint = recording.with_name(recording.name.removesuffix(".io.json"))
        if checkpoint.is_file():
            Path("cut").write_bytes(checkpoint.read_bytes()[: checkpoint.stat().st_size // 2])
            yield "Truncated", "inspect cut"


def refusals(binary: Path) -> None:
    costs: dict[str, list[Cost]] = {}
    for kind, line in bad_runs():
        cost = run(binary, line)
        if cost.status != 2 or cost.seconds > PATIENCE_S:
            sys.exit(f"{kind}: `{line}` gave {cost}")
        costs.setdefault(kind, []).append(cost)
    common.print_titles("Bad file", "Runs", "Slowest refusal", "Most memory")
    for kind, each in costs.items():
        seconds, megabytes = max(it.seconds for it in each), max(it.megabytes for it in each)
        common.print_cells(kind, str(len(each)), f"{seconds:.2f} s", f"{megabytes:.0f} MB")


def main() -> None:
    binary = common.parser(__doc__).parse_args().binary.resolve()
    random.seed(0)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        growth(binary)
        refusals(binary)


if __name__ == "__main__":
    main()
