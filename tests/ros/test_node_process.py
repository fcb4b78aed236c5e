"""Parameters, signals and launch files."""

import signal
import subprocess
from functools import partial
from pathlib import Path

import pytest
import yaml
from rcl_interfaces.srv import GetParameters, ListParameters, SetParameters
from rclpy.parameter import Parameter, parameter_value_to_python
from ros_client import NODE, PATIENCE_S, ROOT, assert_exact
from ros_policies import endless, wall, with_rate
from rosgraph_msgs.msg import Clock
from safecount.msg import ViolationRate


def parameters(client):
    names = client.call(ListParameters, "list_parameters").result.names
    values = client.call(GetParameters, "get_parameters", names=names).values
    return dict(zip(names, map(parameter_value_to_python, values), strict=True))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-p", "time_limt:=1.0"], "parameter time_limt: unknown"),
        (["-p", "time_limit:=-1.0"], "parameter time_limit: expected"),
        (["-p", "allowed_folders:=[/no/such/folder]"], "/no/such/folder"),
        (["-p", "reading_nan:=clear"], "parameter reading_nan: expected"),
        (["-p", "store:=/dev/null/store"], "parameter store"),
        (["--params-file", "missing.yaml"], "missing.yaml"),
    ],
)
def test_a_bad_parameter_stops_the_start(arguments, cause):
    command = [NODE, "--ros-args", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S)
    assert result.returncode == 2
    assert cause in result.stderr and "panicked" not in result.stderr


def test_the_shipped_parameters_are_the_defaults(client):
    client.run([NODE, "--ros-args", "-r", f"__ns:={client.namespace}"])
    config = yaml.safe_load((ROOT / "config/safecount.yaml").read_text())
    unlisted = {"max_rate": None, "allowed_folders": [], "use_sim_time": False}
    unlisted |= {"action_velocities": [], "scan_yaw_deg": None, "scan_flipped": None}
    assert parameters(client) == config["/**"]["ros__parameters"] | unlisted


def test_a_parameter_change_is_refused_rather_than_ignored(node):
    change = Parameter("time_limit", value=1.0).to_parameter_msg()
    (result,) = node.call(SetParameters, "set_parameters", parameters=[change]).results
    assert not result.successful and "start-up" in result.reason
    assert parameters(node)["time_limit"] == 3600


def test_counting_keeps_to_its_threads(client):
    def threads(prefix):
        names = Path(f"/proc/{client.process.pid}/task").glob("*/comm")
        return sum(name.read_text().startswith(prefix) for name in names)

    client.start(threads=3)
    client.send_properties(wall())
    client.send_policy(endless())
    client.counting(endless())
    # A thread of rayon's global pool would have taken the name of the one that started it.
    assert threads("count-") == 3


def test_stamps_follow_simulated_time(client):
    client.start(use_sim_time="true")
    clock = client.node.create_publisher(Clock, "/clock", 1)
    tick = Clock()
    tick.clock.sec = 42
    client.node.create_timer(0.05, lambda: clock.publish(tick))
    client.send_properties(wall())
    client.send_policy(endless())
    client.wait(lambda: client.rate_history[-1].header.stamp.sec == 42)
    assert {message.header.stamp.sec for message in client.rate_history} <= {0, 42}


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_a_count_is_a_clean_exit(node, how):
    node.send_properties(wall())
    node.send_policy(endless())
    node.counting(endless())
    assert node.stop(how) == 0
    assert "panicked" not in node.log


@pytest.mark.parametrize("file", sorted(file.name for file in (ROOT / "launch").iterdir()))
def test_each_launch_file_starts_a_working_node(client, file):
    client.launch(file)
    client.send_properties(wall())
    client.send_policy(with_rate(0.25))
    assert_exact(client.rate(finished=True), 0.25)


def test_the_launch_file_passes_on_a_parameter_file(client, tmp_path):
    (tmp_path / "site.yaml").write_text("/**: {ros__parameters: {max_rate: 0.125}}")
    client.launch("safecount.launch.xml", f"params_file:={tmp_path}/site.yaml")
    client.send_properties(wall())
    client.send_policy(with_rate(0.25))
    rate = client.rate(finished=True)
    assert (rate.max_rate, rate.limit_outcome) == (0.125, ViolationRate.LIMIT_EXCEEDED)


def test_the_robot_launch_file_connects_the_topics_that_twist_mux_is_given(client):
    client.launch("robot.launch.xml", "scan:=front/scan", "gate:=true")
    mux = yaml.safe_load((ROOT / "config/twist_mux.yaml").read_text())["/**"]["ros__parameters"]
    lock, topics = mux["locks"]["safecount"], mux["topics"]
    assert topics["policy"]["priority"] < lock["priority"] <= topics["gate"]["priority"]
    assert lock["timeout"] > 0
    for topic in lock["topic"], topics["gate"]["topic"]:
        client.wait(partial(client.node.count_publishers, topic))
    for topic in "front/scan", topics["policy"]["topic"]:
        client.wait(partial(client.node.count_subscribers, topic))
