#!/usr/bin/env python3
"""Sends scans at 40 Hz while it replaces checkpoints, and watches the node's memory and its lock.

It fails if the lock is ever silent for as long as config/twist_mux.yaml allows, or if the memory
of the last third exceeds that of the middle third by more than a tenth.
"""

import argparse
import array
import itertools
import sys
import tempfile
import time
from pathlib import Path

import common
import numpy as np
import running
from rclpy.qos import HistoryPolicy, QoSProfile
from running import EXAMPLES
from safecount.msg import PolicyCheckpoint
from std_msgs.msg import Bool

# isort: split
from robot import Robot

SCAN_HZ, LOCK_HZ = 40, 20
LOCK_TIMEOUT_S = 0.25
SCANS_PER_CHECKPOINT = 40


def megabytes(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmRSS")) * 1024 / 1e6


def checkpoint(number: int) -> PolicyCheckpoint:
    """Never the same twice, so that each is counted. They take turns as deployed and candidate."""
    files = sorted((EXAMPLES / "policies").glob("*.onnx"))
    note = str(number).encode()
    # Field 6 of an ONNX model is its doc_string.
    data = files[number // 2 % len(files)].read_bytes() + bytes([6 << 3 | 2, len(note)]) + note
    return PolicyCheckpoint(
        policy_id=["robot", "candidate"][number % 2],
        data=array.array("B", data),
        description=(EXAMPLES / "navigation.policy.yaml").read_text(),
        deployed=number % 2 == 0,
    )


def soak(pid: int, scans: int) -> tuple[list[float], list[tuple[float, bool]]]:
    """The memory at each checkpoint, and each lock message with its time."""
    robot, rng = Robot(), np.random.default_rng(0)
    memory: list[float] = []
    locks: list[tuple[float, bool]] = []
    everything = QoSProfile(history=HistoryPolicy.KEEP_ALL)
    publisher = robot.node.create_publisher(PolicyCheckpoint, "safecount/checkpoints", everything)
    robot.node.create_subscription(
        Bool, "safecount/lock", lambda lock: locks.append((time.monotonic(), lock.data)), everything
    )
    for name in "navigation", "collision":
        robot.require(name, (EXAMPLES / f"{name}.properties.yaml").read_text())
    robot.spin_until(lambda: locks and publisher.get_subscription_count())
    locks.clear()

    start = time.monotonic()
    for number in range(scans):
        if number % SCANS_PER_CHECKPOINT == 0:
            publisher.publish(checkpoint(number // SCANS_PER_CHECKPOINT))
            memory.append(megabytes(pid))
        # An obstacle comes and goes, so that the lock opens and closes.
        ranges = rng.uniform(1, 2, 360)
        ranges[0] = 0.15 + abs(number % 140 - 70) / 70
        features = {"goal_heading": rng.uniform(-30, 30), "goal_distance": rng.uniform(1, 5)}
        robot.sense(robot.node.get_clock().now().to_msg(), ranges, 2.0, features)
        robot.spin_until(lambda: False, start + (number + 1) / SCAN_HZ - time.monotonic())
    return memory, [(start, True), *locks, (time.monotonic(), True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=600)
    seconds = max(parser.parse_args().seconds, 3)
    with tempfile.TemporaryDirectory() as store, running.node("-p", f"store:={store}") as pid:
        memory, locks = soak(pid, seconds * SCAN_HZ)

    thirds = [float(np.median(third)) for third in np.array_split(memory, 3)]
    gap = max(later[0] - earlier[0] for earlier, later in itertools.pairwise(locks))
    common.print_titles(
        "Length", "Checkpoints", "Memory in each third", "Lock messages", "Open", "Longest gap"
    )
    common.print_cells(
        f"{seconds} s",
        str(len(memory)),
        ", ".join(f"{third:.0f} MB" for third in thirds),
        f"{len(locks) - 2} ({seconds * LOCK_HZ} due, and one for each change)",
        f"{sum(not locked for _, locked in locks) / len(locks):.0%}",
        f"{gap * 1000:.0f} ms",
    )
    if gap >= LOCK_TIMEOUT_S or thirds[2] > 1.1 * thirds[1]:
        sys.exit("the lock fell silent, or the memory grew")


if __name__ == "__main__":
    main()
