#!/usr/bin/env python3
"""Drives the example policies through seeded arenas, alone, under the lock and under the shield.

The simulator waits for each decision, so the counts do not depend on the machine's load.
"""

import argparse
import copy

import common
import numpy as np
import running
from running import EXAMPLES

# isort: split
from robot import Robot, drive
from simulator import Scenes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--policies", nargs="+", default=["reckless", "careful"])
    arguments = parser.parse_args()
    scenes = Scenes.random(np.random.default_rng(arguments.seed), arguments.episodes, 2, 4)

    common.print_titles("Policy", "Monitor", "Collided", "Arrived", "Stopped", "Stopped needlessly")
    # The counts of whole regions decide nothing here, because no property has a max_rate.
    with running.node("--params-file", str(EXAMPLES / "simulation.yaml"), "-p", "time_limit:=1"):
        robot = Robot()
        robot.require("collision", (EXAMPLES / "collision.properties.yaml").read_text())
        for name in arguments.policies:
            checkpoint = EXAMPLES / "policies" / f"{name}.onnx"
            robot.deploy(checkpoint, (EXAMPLES / "navigation.policy.yaml").read_text())
            free = drive(checkpoint, copy.deepcopy(scenes), None)
            for monitor, ends in (
                ("none", free),
                ("lock", drive(checkpoint, copy.deepcopy(scenes), robot)),
                ("shield", drive(checkpoint, copy.deepcopy(scenes), robot, shield=True)),
            ):
                needless = sum(
                    end == "stopped" and unlocked != "collided"
                    for end, unlocked in zip(ends, free, strict=True)
                )
                counts = [*map(ends.count, ["collided", "arrived", "stopped"]), needless]
                common.print_cells(f"`{name}`", monitor, *map(str, counts))


if __name__ == "__main__":
    main()
