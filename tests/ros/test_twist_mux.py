"""robot.launch.xml with the real twist_mux, where that is installed."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from ament_index_python.packages import get_packages_with_prefixes
from geometry_msgs.msg import Twist
from rclpy.qos import qos_profile_sensor_data
from ros_lidar import OPEN_M, scan
from ros_policies import wall
from sensor_msgs.msg import LaserScan
from test_monitor_gate import twist
from test_monitor_shield import FORWARD, HEEDLESS, RIGHT, STEERING

pytestmark = pytest.mark.skipif(
    "twist_mux" not in get_packages_with_prefixes(), reason="twist_mux is not installed"
)
BACK = twist(-0.1)


class Robot:
    """Scans a wall and commands `FORWARD`, twenty times a second."""

    def __init__(self, client, *arguments):
        self.client, self.base, self.distance = client, [], OPEN_M
        node = client.node
        node.create_subscription(Twist, "cmd_vel", self.base.append, 100)
        self.scans = node.create_publisher(LaserScan, "scan", qos_profile_sensor_data)
        self.policy = node.create_publisher(Twist, "cmd_vel_policy", 1)
        self.teleop = node.create_publisher(Twist, "cmd_vel_teleop", 1)
        self.ticks = 0
        node.create_timer(0.05, self.tick)
        client.launch("robot.launch.xml", "twist_mux:=true", *arguments)
        client.send_properties(wall(1))
        client.send_policy(HEEDLESS, description=STEERING, deployed=True)

    def tick(self):
        message = scan(self.distance, 20)
        message.header.stamp = self.client.node.get_clock().now().to_msg()
        self.scans.publish(message)
        self.policy.publish(FORWARD)
        self.ticks += 1

    def drives(self, command):
        self.base.clear()
        self.client.wait(lambda: command in self.base)

    def settled(self):
        """What the base gets for half a second, a second from now."""
        for ticks in 20, 10:
            self.base.clear()
            end = self.ticks + ticks
            self.client.wait(lambda end=end: self.ticks >= end)
        return self.base

    def node(self):
        pattern = ["pgrep", "--session", str(self.client.process.pid), "safecount_node"]
        return int(subprocess.run(pattern, capture_output=True, check=True).stdout)


def test_the_lock_masks_the_policy_but_not_the_operator_and_a_dead_node_locks(client):
    robot = Robot(client)
    robot.drives(FORWARD)
    robot.distance = 0.5
    assert robot.settled() == []
    client.wait(lambda: robot.teleop.publish(BACK) or BACK in robot.base)
    robot.distance = OPEN_M
    robot.drives(FORWARD)
    os.kill(robot.node(), signal.SIGKILL)
    assert robot.settled() == []


def test_the_shield_steers_past_the_lock(client):
    robot = Robot(client, "shield:=true")
    robot.drives(FORWARD)
    robot.distance = 0.5
    robot.drives(RIGHT)
    assert FORWARD not in robot.settled()


def test_only_messages_pass_at_a_real_time_priority(client):
    if subprocess.run(["chrt", "--fifo", "1", "true"], check=False).returncode != 0:
        pytest.skip("real-time priorities are not allowed")
    robot = Robot(client, "real_time:=true")
    robot.drives(FORWARD)
    for thread in Path(f"/proc/{robot.node()}/task").iterdir():
        computes = (thread / "comm").read_text().startswith(("count-", "monitor-", "coordinator"))
        assert (os.sched_getscheduler(int(thread.name)) == os.SCHED_FIFO) != computes
