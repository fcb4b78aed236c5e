"""The shield, the judging service, and a node that is fed by stock topics alone."""

import math
import os
from pathlib import Path

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseStamped, Quaternion, TransformStamped, TwistStamped
from nav_msgs.msg import Odometry
from ros_client import LATCHED, PLAIN
from ros_lidar import OPEN_M, Lidar, scan
from ros_policies import DESCRIPTION, dense, wall
from safecount.msg import NamedValue, Obstacle, SafetyStatus
from safecount.srv import Judge
from test_monitor_gate import ZERO, twist
from tf2_msgs.msg import TFMessage

DATA = os.environ.get("SAFECOUNT_DATA")
FORWARD, LEFT, RIGHT = twist(0.5), twist(0.1, 1.5), twist(0.1, -1.5)
# It always drives forward.
HEEDLESS = dense([([[0] * 4] * 3, [1, 0, 0])])
STEERING = DESCRIPTION.replace(
    "[forward, stop]",
    "[{name: forward, speed: 0.5, turn: 0}, {name: left, speed: 0.1, turn: 1.5},"
    " {name: right, speed: 0.1, turn: -1.5}]",
)
SCENE = """
  - name: brakes
    when: {scene: [{wall: {distance_m: [0.2, 0.5], bearing_deg: 0}}]}
    never: [forward]
"""


def turned(yaw):
    return Quaternion(z=math.sin(yaw / 2), w=math.cos(yaw / 2))


def link(parent, child, x=0.0, yaw=0.0):
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id, message.transform.rotation = parent, turned(yaw)
    message.transform.translation.x = x
    return TFMessage(transforms=[message])


class Shield(Lidar):
    def __init__(self, client):
        flags = dict.fromkeys(["gate_cmd_vel", "shield", "cmd_vel_stamped"], "true")
        super().__init__(client, live_deadline=0.1, **flags)
        self.sent = client.listen(TwistStamped, "cmd_vel", PLAIN)
        self.commands = client.node.create_publisher(TwistStamped, "cmd_vel", 1)

    def answer(self, command):
        message = TwistStamped(twist=command)
        frame = message.header.frame_id = f"command{len(self.sent)}"

        def answers():
            found = [it.twist for it in self.sent if it.header.frame_id == frame]
            return found or self.commands.publish(message)

        return self.client.wait(answers)[0]


@pytest.fixture(scope="module")
def shared(shared_client):
    return Shield(shared_client)


@pytest.fixture
def shield(shared):
    shared.deploy(HEEDLESS, wall(1), description=STEERING)
    return shared


def test_it_steers_while_the_lock_is_closed_and_the_status_says_how(shield):
    assert shield.see(scan(0.5, 20)).locked
    assert shield.answer(FORWARD) == RIGHT
    status = shield.skip(1)
    assert (status.command_given, status.command_sent) == (FORWARD, RIGHT)
    assert status.command_changed and "the shield sends 0.100 m/s" in status.reason
    assert status.restrictions.applying == ["wall"]
    assert status.restrictions.allowed_actions == ["left", "right"]
    for command in LEFT, twist(turn=1.0), twist(-0.2):
        assert shield.answer(command) == command
        assert not shield.skip(1).command_changed
    assert shield.sent[-1].twist == twist(-0.2), "the lock's beats send no zeros"


def test_a_new_scan_changes_what_was_passed_and_a_stale_one_stops_it(shield):
    shield.see(scan(OPEN_M))
    assert shield.answer(FORWARD) == FORWARD
    shield.see(scan(0.5, -20))
    shield.client.wait(lambda: shield.sent[-1].twist == LEFT)
    assert not shield.skip(1001).restrictions.known
    shield.client.wait(lambda: shield.sent[-1].twist == ZERO)
    assert shield.answer(LEFT) == ZERO


def test_a_scene_property_and_other_weights_are_named(shield):
    shield.deploy(HEEDLESS, wall(1) + SCENE, description=STEERING)
    for _ in range(12):
        status = shield.see(scan(OPEN_M), goal_heading=0.0)
        shield.answer(LEFT)
    assert not status.locked and status.commands_differ
    assert [(it.watched, it.upper) for it in status.live_rates] == [(True, 0), (False, 1)]
    arrays = []
    shield.client.node.create_subscription(DiagnosticArray, "/diagnostics", arrays.append, 10)
    monitor = shield.client.wait(lambda: arrays)[0].status[0]
    assert monitor.level == DiagnosticStatus.WARN
    for words in "scenes: brakes", "other weights":
        assert all(words in it for it in (str(status.warnings), monitor.message, shield.client.log))

    shield.load(HEEDLESS, "properties:" + SCENE, description=STEERING)
    shield.assert_locked(shield.refused(scan(), "no property to watch"), SafetyStatus.UNKNOWN)
    assert shield.answer(LEFT) == ZERO


def test_the_service_judges_a_scan_or_a_scene_and_leaves_the_monitor_alone(shield):
    def judge(**fields):
        return shield.client.call(Judge, "judge", commands=[FORWARD, LEFT], **fields)

    def scene(**parameters):
        values = [NamedValue(name=name, value=value) for name, value in parameters.items()]
        return [Obstacle(kind="wall", parameters=values)]

    shield.unlock()
    for near in judge(scan=scan(0.5, 20)), judge(scene=scene(distance_m=0.5, bearing_deg=20.0)):
        assert near.success and "goal_heading" in near.message
        assert near.restrictions.allowed_actions == ["left", "right"]
        assert [(it.allowed, it.shielded) for it in near.commands] == [(False, RIGHT), (True, LEFT)]
    far = judge(scene=scene(distance_m=1.5, bearing_deg=0.0))
    assert (far.restrictions.applying, far.restrictions.max_speed) == ([], 0.5)
    for refused, cause in (judge(), "neither"), (judge(scene=scene(distance_m=1.0)), "bearing_deg"):
        assert not refused.success and cause in refused.message
    assert not shield.skip(1).locked


@pytest.mark.skipif(not DATA, reason="conformance test skipped: SAFECOUNT_DATA is not set")
@pytest.mark.parametrize(
    ("name", "checkpoint"), [("robotis", "robotis_dqn_2026.h5"), ("drlnav", "drlnav_ddpg_actor.pt")]
)
def test_a_public_policy_runs_from_scan_odometry_goal_and_transforms(shared, name, checkpoint):
    """The lidar faces backwards, and drops 2% of its rays. The goal is behind a wall."""
    rules = """
properties:
  - name: toward_goal
    when:
      lidar: [{sector_deg: [-20, 20], range_m: [0, 0.5], beams: any}]
      goal_heading: [-1, 1]
      goal_distance: [1.5, 3.1]
    never: {all: [{speed: {above: 0.05}}, {turn: {between: [-0.5, 0.5]}}]}
"""
    description = (Path(DATA) / f"scenes/{name}.policy.yaml").read_text()
    shared.deploy(
        (Path(DATA) / "policies" / checkpoint).read_bytes(), rules, description=description
    )
    # The features of earlier tests would go before the odometry.
    shared.skip(501)
    node, random = shared.client.node, np.random.default_rng(0)
    static = node.create_publisher(TFMessage, "/tf_static", LATCHED)
    static.publish(link("base_link", "rear_laser", yaw=math.pi))
    moving = node.create_publisher(TFMessage, "/tf", 10)
    odometry = node.create_publisher(Odometry, "odom", 1)
    goals = node.create_publisher(PoseStamped, "goal_pose", 1)

    def head_for(x, y, applying):
        """A new publisher's first message may be lost."""
        goal = PoseStamped()
        goal.header.frame_id, goal.pose.position.x, goal.pose.position.y = "map", x, y

        def has_heard():
            goals.publish(goal)
            status = see(0.6)
            return status.restrictions.applying == applying and "missing" not in status.reason

        shared.client.wait(has_heard)

    def see(x):
        """From (x, 0) in `odom`, which is (5, x) in `map`. The wall is at 1."""
        pose = Odometry(child_frame_id="base_link")
        pose.header.frame_id, pose.pose.pose.position.x = "odom", x
        pose.pose.pose.orientation = turned(0)
        moving.publish(link("map", "odom", 5.0, math.pi / 2))
        odometry.publish(pose)
        message = scan(1 - x, mount=(180, 1))
        message.header.frame_id = "rear_laser"
        for ray in random.choice(360, 7, replace=False):
            message.ranges[ray] = 0.0
        return shared.see(message)

    shared.client.wait(lambda: "yaw 180" in see(0.0).mounting)
    straight = twist(0.2)
    assert shared.answer(straight) == straight
    head_for(5.0, 3.0, ["toward_goal"])
    for x in np.linspace(0, 0.7, 15).tolist():
        status = see(x)
        is_near = x > 0.48
        assert status.restrictions.applying == ["toward_goal"] * is_near, status.reason
        assert "missing" not in status.reason, status.reason
        assert is_near or not status.locked, status.reason
        sent = shared.answer(straight)
        assert (sent != straight) == is_near and sent != ZERO

    # With the goal to one side, the same wall is outside the region.
    head_for(3.0, 2.0, [])
    for publisher in static, moving, odometry, goals:
        node.destroy_publisher(publisher)
