"""The example policies' counted rates agree with sampling in onnxruntime."""

from pathlib import Path

import numpy as np
import pytest
from graphs import session

EXAMPLES = Path(__file__).parents[2] / "examples"
DESCRIPTION = EXAMPLES / "navigation.policy.yaml"
PROPERTIES = EXAMPLES / "navigation.properties.yaml"
SAMPLES = 200_000

CLEAR, NEAR, DISTANCE = (0.5, 1.0), (0.075, 0.125), (0.1, 1.0)
# Each property's box and forbidden output, worked out without the YAML reader.
QUESTIONS = {
    "obstacle_ahead": ([*[CLEAR] * 3, (0.075, 0.15), *[CLEAR] * 3, (-1 / 6, 1 / 6), DISTANCE], 0),
    "obstacle_left": ([*[CLEAR] * 5, NEAR, NEAR, (0.0, 0.5), DISTANCE], 1),
    "obstacle_right": ([NEAR, NEAR, *[CLEAR] * 5, (-0.5, 0.0), DISTANCE], 2),
}
SAFE = {("careful", "obstacle_left"), ("careful", "obstacle_right")}


def checkpoint(name):
    return EXAMPLES / "policies" / f"{name}.onnx"


def count(safecount, *arguments):
    results = safecount.json("count", *arguments, "--json")["results"]
    assert all(result["exact"] for result in results)
    return results


@pytest.mark.parametrize("name", ["reckless", "hasty", "steady", "careful"])
def test_rates_and_counterexamples(safecount, name):
    results = count(safecount, checkpoint(name), PROPERTIES, "--describe", DESCRIPTION)
    assert [result["property"] for result in results] == list(QUESTIONS)
    runtime, rng = session(checkpoint(name)), np.random.default_rng(0)

    def run(inputs):
        return runtime.run(None, {"observation": np.float32(inputs)})[0]

    for result, (box, forbidden) in zip(results, QUESTIONS.values(), strict=True):
        low, high = np.transpose(box)
        outputs = run(rng.uniform(low, high, (SAMPLES, len(box))))
        hits, rate = (outputs[:, forbidden] == outputs.max(axis=1)).sum(), result["estimate"]
        assert abs(hits - rate * SAMPLES) <= 5 * np.sqrt(SAMPLES * rate * (1 - rate)) + 2

        if (name, result["property"]) in SAFE:
            assert (result["verdict"], hits, result["counterexamples"]) == ("safe", 0, [])
            continue
        assert result["verdict"] == "unsafe"
        assert result["counterexamples"]
        inputs = np.array([found["input"] for found in result["counterexamples"]])
        assert ((low <= np.float32(inputs)) & (np.float32(inputs) <= high)).all()
        outputs = run(inputs)
        assert (outputs[:, forbidden] == outputs.max(axis=1)).all()
        reported = [found["output"] for found in result["counterexamples"]]
        np.testing.assert_allclose(reported, outputs, atol=1e-5)


@pytest.mark.parametrize("name", ["reckless", "careful"])
def test_descriptions_that_name_a_checkpoint_equal_the_shared_one(name):
    first, *rest = (EXAMPLES / f"{name}.policy.yaml").read_text().splitlines()
    assert first == f"checkpoint: policies/{name}.onnx"
    assert rest == DESCRIPTION.read_text().splitlines()[1:]


def test_the_vnnlib_twin_gives_the_same_rate(safecount):
    _, yaml, _ = count(safecount, EXAMPLES / "reckless.policy.yaml", PROPERTIES)
    (twin,) = count(safecount, checkpoint("reckless"), EXAMPLES / "obstacle_left.vnnlib")
    assert twin["estimate"] == pytest.approx(yaml["estimate"], abs=1e-9)
