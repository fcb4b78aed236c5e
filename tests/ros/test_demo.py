"""The program behind `make demo`."""

import subprocess
import sys

from ros_client import ROOT


def test_the_demo_prints_each_policy_and_a_counterexample_and_ends():
    command = [sys.executable, ROOT / "examples/demo.py"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stderr
    policies = {checkpoint.stem for checkpoint in (ROOT / "examples/policies").glob("*.onnx")}
    rows = [line.split() for line in result.stdout.splitlines() if "%" in line]
    assert {row[0] for row in rows} == policies
    assert {row[2] for row in rows} == {"safe", "unsafe"}
    assert "There the policy chooses" in result.stdout
    drives = [line.split()[:3] for line in result.stdout.splitlines()[-6:]]
    assert drives == [
        ["reckless", "none", "collided"],
        ["reckless", "lock", "stopped"],
        ["reckless", "shield", "arrived"],
        ["careful", "none", "arrived"],
        ["careful", "lock", "arrived"],
        ["careful", "shield", "arrived"],
    ]
