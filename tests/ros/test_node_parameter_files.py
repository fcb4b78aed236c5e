"""The node reads parameter files as rclpy does, whose rules are rclcpp's."""

import os
import subprocess

import rclpy
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from ros_client import NODE, PATIENCE_S
from ros_lidar import Lidar, scan
from safecount.msg import SafetyStatus

SITE = """
/**:
  ros__parameters: {seed: 1, regions: 1, scan_flipped: yes, lock_hold: 1e-2}
/**/safecount:
  ros__parameters: {scan_yaw_deg: 180.0, seed: 2}
/*/safecount:
  ros__parameters: {counterexamples: 3, resampling: minimum}
/*:
  ros__parameters: {counterexamples: 4, max_live_rate: 1.0}
NAMESPACE:
  "*":
    ros__parameters: {range_noise_m: 0.5, action_velocities: [forward 1 0, stop 0 0]}
  safecount:
    ros__parameters: {regions: 5, scan_timeout: 2.0}
  other:
    ros__parameters: {regions: 6, unknown: {nested: [1, 2]}}
/elsewhere/safecount:
  ros__parameters: {regions: 7}
safecount:
  ros__parameters: {regions: 8}
/**:
  ros__parameters: {regions: 9, niceness: 3}
"""
LATER = "NAMESPACE/**: {ros__parameters: {scan_timeout: 3.0}}"


def test_every_section_and_rule_has_the_effect_that_it_has_on_rclpy(client, tmp_path):
    arguments = ["--ros-args", "-r", f"__ns:={client.namespace}", "-p", "threads:=2"]
    for name, text in ("site.yaml", SITE), ("later.yaml", LATER), ("empty.yaml", ""):
        (tmp_path / name).write_text(text.replace("NAMESPACE", client.namespace))
        arguments += ["--params-file", str(tmp_path / name)]
    arguments += ["-p", "seed:=10", "--param", "niceness:=4", "-p", "other:threads:=3"]
    oracle = rclpy.create_node(
        "safecount",
        cli_args=arguments,
        start_parameter_services=False,
        automatically_declare_parameters_from_overrides=True,
    )
    expected = {name: it.value for name, it in oracle.get_parameters_by_prefix("").items()}
    oracle.destroy_node()
    expected.pop("start_type_description_service", None)
    assert (expected["scan_yaw_deg"], expected["counterexamples"]) == (180, 3)

    client.run([NODE, *arguments])
    names = [*expected, "max_live_rate"]
    values = client.call(GetParameters, "get_parameters", names=names).values
    found = dict(zip(names, map(parameter_value_to_python, values), strict=True))
    assert found == expected | {"max_live_rate": 0}
    assert "/elsewhere/safecount" in client.log


def test_a_wildcard_section_turns_a_backwards_lidar_round(client, tmp_path):
    (tmp_path / "site.yaml").write_text("/*/safecount: {ros__parameters: {scan_yaw_deg: 180.0}}")
    lidar = Lidar(client, params_file=tmp_path / "site.yaml")
    lidar.deploy()
    lidar.assert_locked(lidar.see(scan(0.8, mount=(180, 1))), SafetyStatus.AT_RISK)


def test_a_pipe_is_refused_since_it_cannot_be_read_twice():
    output, source = os.pipe()
    os.write(source, b"/**: {ros__parameters: {scan_yaw_deg: 180.0}}")
    os.close(source)
    command = [NODE, "--ros-args", "--params-file", "/dev/stdin"]
    with open(output) as pipe:
        result = subprocess.run(command, stdin=pipe, capture_output=True, timeout=PATIENCE_S)
    assert result.returncode == 2 and b"pipe" in result.stderr
