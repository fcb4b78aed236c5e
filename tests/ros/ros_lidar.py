"""Feeds a node under test with scans, in simulated time, and hears what its monitor says."""

import math

import numpy as np
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from ros_client import PLAIN
from ros_policies import sha256, wall, with_rate
from rosgraph_msgs.msg import Clock
from safecount.msg import Features, SafetyStatus
from safecount.srv import LoadPolicy, LoadProperties
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Bool

# Only simulated time can make these run out, however loaded the machine is.
PATIENT = {
    "use_sim_time": "true",
    "lock_hold": 0,
    "live_deadline": 60,
    "worker_timeout": 60,
    "scan_timeout": 1000,
    "feature_timeout": 500,
    "transform_timeout": 1000,
}

# It drives forward when it has more than 0.5 m, and must not with less than 1 m.
POLICY, RULES = with_rate(0.75), wall(1)
OPEN_M, RISKY_M, HEEDED_M = 1.5, 0.8, 0.3


def scan(distance=OPEN_M, direction_deg=0, first=0.0, increment=None, rays=360, mount=(0, 1)):
    """A straight wall. `mount` is the lidar's yaw in degrees, and -1 if it is upside down."""
    increment = math.tau / rays if increment is None else increment
    angles = math.radians(mount[0]) + mount[1] * (first + increment * np.arange(rays))
    facing = np.cos(angles - math.radians(direction_deg))
    ranges = np.where(facing > distance / 8, distance / np.maximum(facing, 1e-9), np.inf)
    message = LaserScan(angle_min=first, angle_increment=increment, range_min=0.1, range_max=8.0)
    message.angle_max, message.ranges = first + increment * (rays - 1), ranges.tolist()
    message.header.frame_id = "laser"
    return message


def nanoseconds(stamp):
    return Time.from_msg(stamp).nanoseconds


class Lidar:
    def __init__(self, client, **parameters):
        self.client, node = client, client.node
        self.statuses = client.listen(SafetyStatus, "status", PLAIN)
        self.locks = client.listen(Bool, "lock", PLAIN)
        self.scans = node.create_publisher(LaserScan, "scan", qos_profile_sensor_data)
        self.features = node.create_publisher(Features, "safecount/features", 1)
        self.clock = node.create_publisher(Clock, f"{client.namespace}/clock", 1)
        self.now = self.stamp = 0
        self.parameters = PATIENT | parameters
        self.start()

    def start(self):
        self.client.start(f"/clock:={self.client.namespace}/clock", **self.parameters)
        self.client.wait(lambda: self.scans.get_subscription_count() and self.locks)
        self.skip(1)

    def skip(self, seconds):
        """Moves simulated time, and waits until the node knows."""
        self.now = self.stamp = self.now + round(seconds * 1e9)
        tick = Clock(clock=Time(nanoseconds=self.now).to_msg())
        return self.repeat(
            lambda: self.clock.publish(tick),
            lambda status: nanoseconds(status.header.stamp) == self.now,
        )

    def repeat(self, send, wanted):
        """Waits for a new status that is `wanted`. Sends again now and then, against loss."""
        first, sent_at = len(self.statuses), -math.inf

        def found():
            nonlocal sent_at
            status = next(filter(wanted, self.statuses[first:]), None)
            if status is None and len(self.statuses) >= sent_at + 10:
                sent_at = len(self.statuses)
                send()
            return status

        return self.client.wait(found)

    def until(self, wanted):
        return self.repeat(lambda: None, wanted)

    def send(self, message, lead_s=0):
        self.stamp += 1000
        message.header.stamp = Time(nanoseconds=self.stamp + round(lead_s * 1e9)).to_msg()
        self.scans.publish(message)

    def see(self, message, **features):
        """The status for this scan."""

        def send():
            if features:
                self.features.publish(Features(names=[*features], values=[*features.values()]))
            self.send(message)

        before = self.stamp
        return self.repeat(send, lambda status: nanoseconds(status.scan_stamp) > before)

    def refused(self, message, cause, lead_s=0):
        """The status that gives `cause` for not counting this scan."""
        return self.repeat(lambda: self.send(message, lead_s), lambda it: cause in it.reason)

    def load(self, policy=POLICY, rules=RULES, **fields):
        """Deploys, and returns the node's answer for the policy."""
        source = {"source_id": "rules", "definition": rules}
        self.client.call(LoadProperties, "load_properties", source=self.client.source(**source))
        checkpoint = self.client.checkpoint(policy, deployed=True, **fields)
        return self.client.call(LoadPolicy, "load_policy", checkpoint=checkpoint)

    def deploy(self, policy=POLICY, rules=RULES, **fields):
        """Deploys, and waits until the monitor watches."""
        assert self.load(policy, rules, **fields).success
        # The node handles requests in order, so after this it has prepared the monitor.
        self.client.results()
        self.skip(1)
        assert self.statuses[-1].policy_sha256 == sha256(policy), self.statuses[-1].reason

    def unlock(self):
        assert not self.see(scan()).locked
        self.client.wait(lambda: not self.locks[-1].data)

    def assert_locked(self, status, state):
        assert (status.state, status.locked) == (state, True), status.reason
        self.client.wait(lambda: self.locks[-1].data)
