#!/usr/bin/env python3
"""Measures the time from publishing a scan to hearing its status, while the node counts.

Every scan lies in a property's region. Where the actions have velocities, a forbidden command
follows each scan at once, and is timed until the shield's answer leaves the node. A scan's time
includes both trips through the middleware and rclpy, and a command's the first.
"""

import argparse
import os
import subprocess
import time
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import common
import numpy as np
import running
from geometry_msgs.msg import TwistStamped
from rclpy.time import Time
from safecount.msg import SafetyStatus
from safecount.srv import ListResults

# isort: split
from robot import Robot
from simulator import Floats

RATE_HZ = 40
WARM_UP_SCANS = 20
REAL_TIME = ["chrt", "--fifo", "1"]

# The front 24 of 48 beams, in metres.
TURTLEBOT_ANGLES = [7.5 * beam for beam in [*range(12), *range(-12, 0)]]
TURTLEBOT = f"""
observation:
  - {{name: goal_distance, range: [0, 5]}}
  - {{name: goal_heading, range: [-180, 180], encoded: [-3.141593, 3.141593]}}
  - lidar: {{beams: 24, angles_deg: {TURTLEBOT_ANGLES}, range_m: [0, 3.5]}}
actions:
  discrete:
    - {{name: hard_left, speed: 0.2, turn: 1.5}}
    - {{name: left, speed: 0.2, turn: 0.75}}
    - {{name: straight, speed: 0.2, turn: 0}}
    - {{name: right, speed: 0.2, turn: -0.75}}
    - {{name: hard_right, speed: 0.2, turn: -1.5}}
"""
TURTLEBOT_PROPERTIES = """
properties:
  - name: obstacle_ahead
    when:
      lidar: [{range_m: [0.5, 3.5]}, {sector_deg: [-16, 8], range_m: [0.05, 0.2]}]
    never: [straight]
"""
ROOM_PROPERTIES = """
properties:
  - name: blocked_ahead
    when:
      lidar: [{sector_deg: [-20, 20], range_m: [0, 0.5], beams: any}]
    never: [straight]
"""


@dataclass(frozen=True)
class Case:
    checkpoint: Path
    description: str
    properties: str
    range_max: float
    # Later entries override earlier ones: degrees from and to, and metres from and to. Each ray is
    # drawn by itself. Without any, scans are cast in a room.
    sectors: list[tuple[int, int, float, float]]
    features: dict[str, tuple[float, float]]
    # The speed and the turn.
    command: tuple[float, float] | None = None
    # Whether the node and the controller have a real-time priority.
    is_real_time: bool = False

    def scan(self, rng: np.random.Generator) -> Floats:
        if not self.sectors:
            return np.minimum(room(rng), self.range_max)
        ranges = np.empty(360)
        for first, last, near, far in self.sectors:
            ranges[np.arange(first, last + 1)] = rng.uniform(near, far, last + 1 - first)
        return ranges


def room(rng: np.random.Generator) -> Floats:
    """A turned rectangular room, with a wall or a post 0.2 to 0.5 m ahead, and 5 mm of noise."""
    angles, near = np.radians(np.arange(360.0)), rng.uniform(0.2, 0.5)
    bearing, walls = np.radians(rng.uniform(-20, 20)), rng.uniform(0.6, 3, 4)
    has_post = rng.random() < 0.5
    walls[0] = walls[0] if has_post else near
    normals = (rng.uniform(0, np.pi) if has_post else bearing) + np.arange(4) * np.pi / 2
    ranges: Floats = (walls / np.maximum(np.cos(angles[:, None] - normals), 1e-9)).min(axis=1)
    if has_post:
        radius = rng.uniform(0.03, 0.15)
        along, across = (near + radius) * np.array(
            [np.cos(angles - bearing), np.sin(angles - bearing)]
        )
        hits = along - np.sqrt(np.maximum(radius**2 - across**2, 0))
        ranges = np.where((abs(across) < radius) & (along > 0), np.minimum(hits, ranges), ranges)
    return ranges + rng.normal(0, 0.005, 360)


def cases() -> list[Case]:
    table, fleet = common.data() / "table1", common.data() / "fleet"
    drawn = [
        Case(
            table / "model_9_1.onnx",
            (table / "model_9.policy.yaml").read_text(),
            (table / "model_9.properties.yaml").read_text(),
            1.0,
            [(0, 359, 0.95, 1), (-10, 10, 0.135, 0.185)],
            {"goal_heading": (-180, 180), "goal_distance": (0.8, 4)},
        ),
        Case(
            min(fleet.glob("*.onnx")),
            (fleet / "fleet.policy.yaml").read_text(),
            (fleet / "fleet.properties.yaml").read_text(),
            2.0,
            [(0, 359, 1, 2), (-15, 15, 0.7, 0.7), (15, 90, 0.48, 0.48)],
            {"goal_heading": (-54, 54), "goal_distance": (10, 10)},
        ),
        Case(
            common.data() / "policies/robotis_dqn_2026.h5",
            TURTLEBOT,
            TURTLEBOT_PROPERTIES,
            3.5,
            [(0, 359, 0.5, 3.5), (-18, 11, 0.05, 0.2)],
            {"goal_heading": (-180, 180), "goal_distance": (0.3, 3)},
            (0.2, 0.0),
        ),
    ]
    rooms = replace(drawn[-1], properties=ROOM_PROPERTIES, sectors=[])
    may_hurry = subprocess.run([*REAL_TIME, "true"], check=False).returncode == 0
    return [*drawn, rooms, *[replace(rooms, is_real_time=True)] * may_hurry]


def note_time(times: dict[str, float], message: TwistStamped, details: dict[str, int]) -> None:
    times.setdefault(message.header.frame_id, details["source_timestamp"] / 1e9)


class Stopwatch(Robot):
    """Keeps the first status for each scan, and how long it took."""

    def __init__(self) -> None:
        super().__init__()
        self.sent: dict[int, float] = {}
        self.heard: dict[int, tuple[float, SafetyStatus]] = {}
        # When the middleware took each command and its answer, in seconds.
        self.commanded: dict[str, float] = {}
        self.answered: dict[str, float] = {}
        for topic, times in ("cmd_vel", self.commanded), ("safecount/cmd_vel", self.answered):
            self.node.create_subscription(TwistStamped, topic, partial(note_time, times), 100)

    def hear(self, status: SafetyStatus) -> None:
        super().hear(status)
        stamp = Time.from_msg(status.scan_stamp).nanoseconds
        if stamp in self.sent:
            self.heard.setdefault(stamp, (time.perf_counter() - self.sent[stamp], status))

    def run(self, case: Case, scans: int) -> None:
        self.sent, self.heard = {}, {}
        self.commanded.clear()
        rng, start = np.random.default_rng(0), time.monotonic()
        for number in range(1, scans + 1):
            ranges = case.scan(rng)
            features = {name: rng.uniform(*ends) for name, ends in case.features.items()}
            now = self.node.get_clock().now()
            self.sent[now.nanoseconds] = time.perf_counter()
            self.sense(now.to_msg(), ranges, case.range_max, features)
            if case.command:
                self.command(f"at{now.nanoseconds}", *case.command)
            self.spin_until(lambda: False, start + number / RATE_HZ - time.monotonic())
        self.spin_until(lambda: False, 0.5)


def measure(case: Case, scans: int) -> None:
    # `prove` goes on until its time limit, which keeps the counting threads busy.
    settings = ["method:=prove", "time_limit:=3600"]
    settings += ["gate_cmd_vel:=true", "shield:=true", "cmd_vel_stamped:=true"]
    arguments = [word for setting in settings for word in ("-p", setting)]
    with running.node(*arguments, prefix=REAL_TIME if case.is_real_time else []):
        policy = os.SCHED_FIFO if case.is_real_time else os.SCHED_OTHER
        os.sched_setscheduler(0, policy, os.sched_param(int(case.is_real_time)))
        robot = Stopwatch()
        robot.require("bench", case.properties)
        robot.deploy(case.checkpoint, case.description)
        robot.run(case, WARM_UP_SCANS)
        robot.run(case, scans)
        service = robot.node.create_client(ListResults, "safecount/list_results")
        robot.spin_until(service.service_is_ready)
        results = service.call_async(ListResults.Request())
        robot.spin_until(results.done)
        is_counting = not all(rate.finished for rate in results.result().rates)

    # A scan that a newer one overtook has no status, and counts as infinitely late.
    seconds = [robot.heard.get(stamp, (np.inf, None))[0] for stamp in robot.sent]
    statuses = [status for _, status in robot.heard.values()]
    quantiles = np.quantile(seconds, [0.5, 0.99, 1], method="inverted_cdf")
    shares = [
        sum(any(rate.overlaps for rate in status.live_rates) for status in statuses),
        sum(status.decided for status in statuses),
        sum(status.state == SafetyStatus.AT_RISK for status in statuses),
    ]
    answers = [robot.answered.get(label, np.inf) - at for label, at in robot.commanded.items()]
    shield = [np.quantile(answers, it, method="inverted_cdf") for it in (0.5, 0.99) if answers]
    common.print_cells(
        case.checkpoint.stem,
        "independent rays" if case.sectors else "rooms" + ", real-time" * case.is_real_time,
        *(f"{quantile * 1000:.1f} ms" for quantile in quantiles),
        *(f"{share / scans:.1%}" for share in shares),
        ", ".join(f"{quantile * 1000:.2f} ms" for quantile in shield),
        "throughout" if is_counting else "ended early",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30, help="for each policy")
    arguments = parser.parse_args()
    times = ["Median", "99th percentile", "Longest"]
    shares = ["In a region", "Decided in time", "At risk"]
    common.print_titles(
        "Policy", "Scans", *times, *shares, "Shield: median, 99th", "Background count"
    )
    for case in cases():
        measure(case, round(arguments.seconds * RATE_HZ))


if __name__ == "__main__":
    main()
