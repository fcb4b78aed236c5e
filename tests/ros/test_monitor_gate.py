"""What the gate lets through while the state is clear."""

import math
import shutil
import subprocess

import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Twist, TwistStamped, Vector3
from ros_client import PLAIN, ROOT
from ros_lidar import HEEDED_M, OPEN_M, Lidar, scan
from ros_policies import DESCRIPTION, dense, wall

ZERO = Twist()
# It stands still, so the state is always clear.
IDLE = dense([([[0] * 4] * 2, [0, 0])])
CONTINUOUS = DESCRIPTION.replace(
    "discrete: [forward, stop]",
    "continuous: [{name: speed, range: [0, 1]}, {name: turn, range: [-2, 2]}]",
)
SLOW = wall(1).replace("[forward]", "{speed: {above: 0.1}}")


def twist(speed=0.0, turn=0.0, **others):
    return Twist(linear=Vector3(x=speed, **others), angular=Vector3(z=turn))


class Gate(Lidar):
    def __init__(self, client, **parameters):
        super().__init__(client, gate_cmd_vel="true", cmd_vel_stamped="true", **parameters)
        self.sent = client.listen(TwistStamped, "cmd_vel", PLAIN)
        self.commands = client.node.create_publisher(TwistStamped, "cmd_vel", 1)

    def face(self, distance):
        assert not self.see(scan(distance)).locked

    def answer(self, command):
        """What the gate publishes for a command, and the status after that."""
        message = TwistStamped(twist=command)
        # Zeros keep the frame of the command that they replace.
        frame = message.header.frame_id = f"command{len(self.sent)}"

        def answers():
            self.commands.publish(message)
            return [it.twist for it in self.sent if it.header.frame_id == frame]

        sent, status = self.client.wait(answers)[0], self.skip(1)
        assert not status.locked
        return sent, status


@pytest.fixture(scope="module")
def gate(shared_client):
    return Gate(shared_client)


def test_a_forbidden_command_becomes_zeros_and_an_allowed_one_passes(gate):
    gate.deploy(IDLE, SLOW, description=CONTINUOUS)
    gate.face(0.2)
    sent, status = gate.answer(twist(5.0))
    assert (sent, status.command_forbidden) == (ZERO, True)
    assert "wall" in status.command_reason and "zeros" in status.reason
    for command in twist(0.1, 1.0), twist(-0.5):
        sent, status = gate.answer(command)
        assert (sent, status.command_forbidden) == (command, False)


@pytest.mark.parametrize(
    "command", [twist(math.nan), twist(turn=-math.inf), twist(0.05, z=math.nan)]
)
def test_a_command_that_is_not_finite_becomes_zeros_in_the_open(gate, command):
    gate.deploy()
    gate.face(OPEN_M)
    sent, status = gate.answer(command)
    assert (sent, status.command_forbidden) == (ZERO, True)
    assert "NaN" in status.command_reason


def test_a_command_that_was_passed_is_stopped_when_a_scan_forbids_it(gate):
    gate.deploy(IDLE, SLOW, description=CONTINUOUS)
    gate.face(OPEN_M)
    assert gate.answer(twist(0.5))[0] == twist(0.5)
    assert not gate.see(scan(0.2)).locked
    gate.client.wait(lambda: gate.sent[-1].twist == ZERO)


def test_diagnostics_show_a_forbidden_command_that_came_and_went(gate):
    gate.deploy()
    gate.face(OPEN_M)
    entries = []

    def hear(array):
        entries.append(array.status[0])

    gate.client.node.create_subscription(DiagnosticArray, "/diagnostics", hear, 10)
    gate.client.wait(lambda: entries and entries[-1].level == DiagnosticStatus.OK)
    entries.clear()
    gate.answer(twist(math.nan))
    gate.answer(twist(0.5))
    warning = gate.client.wait(lambda: [it for it in entries if it.level == DiagnosticStatus.WARN])
    assert "NaN" in warning[0].message


def test_a_command_that_cannot_be_judged_is_stopped_where_a_property_applies(gate):
    gate.deploy()
    gate.face(OPEN_M)
    assert gate.answer(twist(5.0))[0] == twist(5.0)
    gate.face(HEEDED_M)
    sent, status = gate.answer(twist(5.0))
    assert sent == ZERO and "action_velocities" in status.command_reason


def test_the_gate_can_be_told_to_pass_what_it_cannot_judge(client):
    gate = Gate(client, gate_passes_unjudged="true")
    gate.deploy()
    gate.face(HEEDED_M)
    assert gate.answer(twist(0.5))[0] == twist(0.5)
    assert gate.answer(twist(math.inf))[0] == ZERO


def test_twist_mux_keeps_to_the_wall_clock_and_to_the_nodes_message_type():
    def parameters(file):
        return yaml.safe_load((ROOT / "config" / file).read_text())["/**"]["ros__parameters"]

    mux, node = parameters("twist_mux.yaml"), parameters("safecount.yaml")
    assert (mux["use_sim_time"], mux["use_stamped"]) == (False, node["cmd_vel_stamped"])


@pytest.mark.skipif(not shutil.which("play_launch"), reason="only play_launch resolves a file")
@pytest.mark.parametrize(("gate", "topic"), [("true", "safecount/cmd_vel"), ("false", "policy")])
def test_with_the_gate_on_twist_mux_hears_the_policy_only_through_it(gate, topic):
    command = ["play_launch", "resolve", ROOT / "launch/robot.launch.xml", "twist_mux:=true"]
    command += [f"gate:={gate}", "policy_cmd_vel:=policy", "use_sim_time:=true", "-o", "-"]
    resolved = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    mux = yaml.safe_load(resolved)["structure"]["nodes"]["/twist_mux"]
    assert {"from": "cmd_vel_policy", "to": topic} in mux["remaps"]
    assert "use_sim_time" not in mux["params"]
