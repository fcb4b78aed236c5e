"""Measures how often the live count decides within its deadline, on one thread, through replay.

Every scan is drawn from a property's region, so every scan needs a count.
"""

import json
import math
import random
import sqlite3
import struct
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

import common
import yaml

RAYS = 720
PERIOD = 25_000_000
TABLES = """
CREATE TABLE topics(id INTEGER PRIMARY KEY, name, type, serialization_format);
CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id, timestamp, data);
INSERT INTO topics VALUES (1, '/scan', 'sensor_msgs/msg/LaserScan', 'cdr'),
                          (2, '/features', 'safecount/msg/Features', 'cdr');
"""
LITTLE_ENDIAN = b"\0\1\0\0"


def draw(span: Any) -> float:
    return random.uniform(*span) if isinstance(span, list) else float(span)


def scan(when: dict[str, Any], time: int) -> bytes:
    ranges = [draw([0.5, 3.5]) for _ in range(RAYS)]
    for entry in when["lidar"]:
        first, last = entry.get("sector_deg", [0, 360])
        for ray in range(round(first * RAYS / 360), round(last * RAYS / 360) + 1):
            ranges[ray % RAYS] = draw(entry["range_m"])
    header = struct.pack("<iII4x", *divmod(time, 10**9), 1)
    limits = struct.pack("<7f", 0, math.tau, math.tau / RAYS, 0, 0, 0.01, 8)
    return LITTLE_ENDIAN + header + limits + struct.pack(f"<I{RAYS}fI", RAYS, *ranges, 0)


def features(when: dict[str, Any], observation: list[dict[str, Any]]) -> bytes:
    spans = {it["name"]: when.get(it["name"], it["range"]) for it in observation if "name" in it}
    body = struct.pack("<I", len(spans))
    for name in spans:
        body += struct.pack("<I", len(name) + 1) + name.encode() + b"\0"
        body += bytes(-len(body) % 4)
    body += struct.pack("<I", len(spans))
    body += bytes(-len(body) % 8) + struct.pack(f"<{len(spans)}d", *map(draw, spans.values()))
    return LITTLE_ENDIAN + body


def record(bag: Path, stem: Path, scans: int, with_features: bool) -> None:
    observation = yaml.safe_load(stem.with_suffix(".policy.yaml").read_text())["observation"]
    properties = yaml.safe_load(stem.with_suffix(".properties.yaml").read_text())["properties"]
    random.seed(0)
    with closing(sqlite3.connect(bag)) as database, database:
        database.executescript(TABLES)
        for index in range(scans):
            when, time = properties[index % len(properties)]["when"], index * PERIOD
            rows = [(2, time, features(when, observation)), (1, time, scan(when, time))]
            query = "INSERT INTO messages VALUES (NULL, ?, ?, ?)"
            database.executemany(query, rows if with_features else rows[1:])


def replay(binary: Path, bag: Path, policy: Path, stem: Path, *settings: str) -> Any:
    files = [bag, policy, stem.with_suffix(".properties.yaml")]
    command = [str(binary.resolve()), "replay", *map(str, files), "--json", "--threads", "1"]
    command += ["--describe", str(stem.with_suffix(".policy.yaml"))]
    command += [f"--set={setting}" for setting in settings]
    ran = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if ran.returncode not in (0, 1, 3):
        sys.exit(f"safecount failed on {policy}")
    return json.loads(ran.stdout)


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--scans", type=int, default=400)
    arguments, data = parser.parse_args(), common.data()
    cases = [
        (data / "table1/model_9_1.onnx", data / "table1/model_9"),
        (data / "fleet/seed1_epoch6988_success96.onnx", data / "fleet/fleet"),
        (data / "policies/robotis_dqn_2026.h5", Path(__file__).parent / "live/robotis_dqn"),
    ]
    titles = "Policy", "Features", "At risk", "Decided in 20 ms"
    common.print_titles(*titles, "Mean to decide", "Mean with narrowing", "Longest")
    for policy, stem in cases:
        for with_features in (True, False):
            with tempfile.TemporaryDirectory() as folder:
                bag = Path(folder) / "bag.db3"
                record(bag, stem, arguments.scans, with_features)
                quick = replay(arguments.binary, bag, policy, stem, "live_tolerance=1")
                full = replay(arguments.binary, bag, policy, stem)
            common.print_cells(
                policy.stem,
                "fresh" if with_features else "missing",
                f"{full['at_risk'] / full['overlapping']:.1%}",
                f"{1 - full['undecided'] / full['overlapping']:.1%}",
                *(f"{1e3 * it['count_seconds'] / it['scans']:.2f} ms" for it in (quick, full)),
                f"{1e3 * full['longest_count_seconds']:.1f} ms",
            )


if __name__ == "__main__":
    main()
