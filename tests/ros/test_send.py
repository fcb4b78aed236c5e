"""`safecount send`."""

import os
import subprocess

import onnx
import pytest
from ros_client import NODE, PATIENCE_S, ROOT
from ros_policies import sha256, wall

COMMAND = NODE.parents[2] / "bin/safecount"
EXAMPLES = ROOT / "examples"
CAREFUL = EXAMPLES / "policies/careful.onnx"


def run(*arguments, **options):
    command = [COMMAND, "send", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S, **options)


@pytest.fixture
def send(client, tmp_path):
    client.start(allowed_folders=[str(tmp_path)], time_limit=0.1)
    return lambda *arguments: run("--node", f"{client.namespace}/safecount", *arguments)


def test_files_are_accepted_and_withdrawn(client, send):
    policy, properties = EXAMPLES / "careful.policy.yaml", EXAMPLES / "obstacle_left.vnnlib"
    result = send("--policy", policy, "--deployed", "--properties", properties)
    assert result.returncode == 0, result.stderr
    assert result.stdout.splitlines() == [
        'source "obstacle_left.vnnlib" accepted: obstacle_left',
        f'policy "careful" accepted, sha256 {sha256(CAREFUL.read_bytes())}',
    ]
    assert [rate.property for rate in client.results()] == ["obstacle_left"]
    assert "deterministic action" in client.results()[0].note
    result = send("--withdraw-policy", "careful", "--withdraw-properties", "obstacle_left.vnnlib")
    assert (result.returncode, result.stdout.count("withdrawn"), client.results()) == (0, 2, [])


def test_a_refusal_is_an_error_and_a_misfit_a_warning(send, tmp_path):
    (tmp_path / "bad.yaml").write_text(wall().replace("never", "nevr"))
    result = send("--properties", tmp_path / "bad.yaml")
    assert result.returncode == 2 and "refused" in result.stderr and "nevr" in result.stderr

    # It goes by its path, because its weights lie beside it. It has no description.
    onnx.save(onnx.load(CAREFUL), tmp_path / "a.onnx", save_as_external_data=True)
    properties = EXAMPLES / "navigation.properties.yaml"
    result = send("--policy", tmp_path / "a.onnx", "--properties", properties)
    assert result.returncode == 0 and 'warning: policy "a"' in result.stderr


def test_statistics_beside_a_checkpoint_are_not_left_behind(send, tmp_path):
    (tmp_path / "a.onnx").write_bytes(CAREFUL.read_bytes())
    (tmp_path / "obs_rms.json").write_text('{"mean": [0.5], "var": [2]}')
    result = send("--policy", tmp_path / "a.onnx")
    assert result.returncode == 2 and "obs_rms.json" in result.stderr


def test_what_is_missing_is_named(tmp_path):
    (tmp_path / "empty.yaml").touch()
    without_ros = {"PATH": os.environ["PATH"]}
    for result, cause in [
        (run("--policy", CAREFUL, "--node", "/nobody", "--timeout", "1"), "no node offered"),
        (run("--policy", CAREFUL, env=without_ros), "needs ROS 2"),
        (run("--policy", tmp_path / "missing.onnx"), "missing.onnx"),
        (run("--properties", tmp_path / "empty.yaml"), "empty"),
    ]:
        assert result.returncode == 2 and cause in result.stderr
