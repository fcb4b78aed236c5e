"""A published network with a known rate, through the launched node."""

import os
from pathlib import Path

import pytest
from ros_policies import replay
from safecount.msg import ViolationRate

DATA = os.environ.get("SAFECOUNT_DATA")
# Seven beams, the goal's heading and its distance, as the network sees them.
REGION = [(0.95, 1)] * 3 + [(0.135, 0.185)] + [(0.95, 1)] * 3 + [(0, 1), (0.2, 1)]


@pytest.mark.skipif(not DATA, reason="conformance test skipped: SAFECOUNT_DATA is not set")
def test_model_9_1_has_its_known_rate_and_real_counterexamples(client):
    table1 = Path(DATA) / "table1"
    checkpoint = (table1 / "model_9_1.onnx").read_bytes()
    client.launch("safecount.launch.xml")
    client.send_policy(checkpoint, description=(table1 / "model_9.policy.yaml").read_text())
    client.send_properties((table1 / "model_9.properties.yaml").read_text())

    rate = client.finished(checkpoint, property="wall_ahead")
    assert rate.exact and rate.verdict == ViolationRate.UNSAFE
    for figure in [rate.certified_lower, rate.estimate, rate.certified_upper]:
        assert figure == pytest.approx(0.28018398186, abs=1e-9)

    counterexamples = client.counterexamples_of(rate)
    assert len({tuple(found.input) for found in counterexamples}) > 1
    for found in counterexamples:
        for value, (low, high) in zip(found.input, REGION, strict=True):
            assert low <= value <= high
        output = replay(checkpoint, found.input)
        assert output[0] == output.max()
        assert list(found.output) == pytest.approx(output, abs=1e-4)
        assert list(found.scan.ranges) == list(found.input[:7])
