"""The simulator as a ROS 2 robot, which obeys the node's lock or its shield.

It runs in lock-step with a node that has the parameters in simulation.yaml.
"""

import array
import json
import math
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from geometry_msgs.msg import TwistStamped
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from safecount.msg import Features, PolicyCheckpoint, PropertyDefinition, SafetyStatus
from safecount.srv import LoadPolicy, LoadProperties
from sensor_msgs.msg import LaserScan
from simulator import LIDAR_RANGE, SPEEDS, TIME_STEP, TURN_RATES, Floats, Indices, Scenes

EXAMPLES = Path(__file__).resolve().parent
RAY_ANGLES = np.radians(np.arange(360.0))
MOST_STEPS = 200
PATIENCE_S = 120


class Robot:
    """Deploys a policy, publishes scans and features, and keeps the node's last status."""

    def __init__(self) -> None:
        self.node = node = rclpy.create_node("robot")
        self.status = SafetyStatus()
        self.nanoseconds = 0
        self.clock = node.create_publisher(Clock, "/clock", 1)
        self.scans = node.create_publisher(LaserScan, "scan", qos_profile_sensor_data)
        self.features = node.create_publisher(Features, "safecount/features", 1)
        self.load_policy = node.create_client(LoadPolicy, "safecount/load_policy")
        self.load_properties = node.create_client(LoadProperties, "safecount/load_properties")
        node.create_subscription(SafetyStatus, "safecount/status", self.hear, 100)
        self.answer = TwistStamped()
        self.commands = node.create_publisher(TwistStamped, "cmd_vel", 1)
        node.create_subscription(TwistStamped, "safecount/cmd_vel", self.hear_answer, 100)

    def hear_answer(self, answer: TwistStamped) -> None:
        self.answer = answer

    def hear(self, status: SafetyStatus) -> None:
        self.status = status

    def spin_until(self, done: Callable[[], object], seconds: float = PATIENCE_S) -> bool:
        deadline = time.monotonic() + seconds
        while not done():
            if (left := deadline - time.monotonic()) <= 0:
                return False
            rclpy.spin_once(self.node, timeout_sec=min(left, 0.1))
        return True

    def call(self, service: Any, request: Any) -> Any:
        if not self.spin_until(service.service_is_ready):
            raise RuntimeError(f"no node offers {service.srv_name}")
        future = service.call_async(request)
        if not self.spin_until(future.done):
            raise RuntimeError(f"{service.srv_name} did not answer")
        if not future.result().success:
            raise RuntimeError(future.result().message)
        return future.result()

    def require(self, source_id: str, definition: str) -> None:
        source = PropertyDefinition(source_id=source_id, definition=definition)
        self.call(self.load_properties, LoadProperties.Request(source=source))

    def deploy(self, checkpoint: Path, description: str) -> None:
        """Returns once the monitor watches the policy, so the properties must come first."""
        message = PolicyCheckpoint(policy_id=checkpoint.stem, description=description)
        message.data, message.deployed = array.array("B", checkpoint.read_bytes()), True
        sha256 = self.call(self.load_policy, LoadPolicy.Request(checkpoint=message)).policy_sha256
        if not self.spin_until(lambda: self.status.policy_sha256 == sha256):
            raise RuntimeError(self.status.reason)

    def sense(self, stamp: Any, ranges: Floats, range_max: float, values: dict[str, float]) -> None:
        """Publishes the features, and a scan that runs once around from straight ahead."""
        self.features.publish(Features(names=list(values), values=list(values.values())))
        step = math.tau / len(ranges)
        scan = LaserScan(angle_increment=step, angle_max=math.tau - step, range_max=range_max)
        scan.header.stamp, scan.header.frame_id = stamp, "base_link"
        scan.ranges = array.array("f", ranges.astype(np.float32).tobytes())
        self.scans.publish(scan)

    def is_locked(self, ranges: Floats, features: dict[str, float]) -> bool:
        """Advances simulated time by a step, and waits for the node's decision on this scan."""
        # Scans are best effort, so the first ones may be lost while the two sides find each other.
        for _ in range(PATIENCE_S):
            self.nanoseconds += round(TIME_STEP * 1e9)
            stamp = Time(nanoseconds=self.nanoseconds).to_msg()
            self.clock.publish(Clock(clock=stamp))
            self.sense(stamp, ranges, LIDAR_RANGE, features)
            if self.spin_until(self.has_decided, 1):
                return bool(self.status.locked)
        raise RuntimeError(f"no decision: {self.status.reason}")

    def command(self, label: str, speed: float, turn: float) -> None:
        """The answer has the same `label` as its frame."""
        message = TwistStamped()
        message.header.frame_id = label
        message.twist.linear.x, message.twist.angular.z = speed, turn
        self.commands.publish(message)

    def shielded(self, speed: float, turn: float) -> tuple[float, float]:
        """What the shield sends for a command, on the last scan."""
        label = f"at{self.nanoseconds}"
        for _ in range(PATIENCE_S):
            self.command(label, speed, turn)
            if self.spin_until(lambda: self.answer.header.frame_id == label, 1):
                return self.answer.twist.linear.x, self.answer.twist.angular.z
        raise RuntimeError("the shield does not answer")

    def has_decided(self) -> bool:
        return bool(Time.from_msg(self.status.scan_stamp).nanoseconds == self.nanoseconds)


def choose(checkpoint: Path, scenes: Scenes) -> Indices:
    """The policy's action in each scene. `safecount eval` spares the demo an ONNX runtime."""
    command = ["safecount", "eval", str(checkpoint), "--inputs", "/dev/stdin"]
    inputs = json.dumps({"inputs": scenes.observe().tolist()})
    result = subprocess.run(command, input=inputs, stdout=subprocess.PIPE, text=True, check=True)
    actions: Indices = np.argmax(json.loads(result.stdout)["outputs"], axis=1)
    return actions


def drive(checkpoint: Path, scenes: Scenes, robot: Robot | None, shield: bool = False) -> list[str]:
    """Runs each scene to its end, and names the ends. A `robot` obeys the lock, or the `shield`.

    Nothing else moves in these scenes, so a robot that is stopped stays stopped.
    """
    ends = np.full(len(scenes.pose), "", dtype=object)
    for _ in range(MOST_STEPS):
        actions = choose(checkpoint, scenes)
        speeds, turns = SPEEDS[actions], TURN_RATES[actions]
        if robot:
            scans, distances = scenes.scan(RAY_ANGLES), scenes.goal_distance()
            headings = np.degrees(scenes.goal_heading())
            for index in np.flatnonzero(ends == ""):
                features = {"goal_heading": headings[index], "goal_distance": distances[index]}
                is_stopped = robot.is_locked(scans[index], features)
                if shield:
                    speeds[index], turns[index] = robot.shielded(speeds[index], turns[index])
                    is_stopped = speeds[index] == turns[index] == 0
                if is_stopped:
                    ends[index] = "stopped"
        before, has_ended = scenes.pose.copy(), ends != ""
        scenes.drive(speeds, turns)
        scenes.pose[has_ended] = before[has_ended]
        ends[(ends == "") & scenes.collided()] = "collided"
        ends[(ends == "") & scenes.arrived()] = "arrived"
        if (ends != "").all():
            break
    return [end or "wandered" for end in ends]
