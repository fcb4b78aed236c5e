"""The simulator is right, and the example policies are what training in it gives."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from graphs import session

EXAMPLES = Path(__file__).parents[2] / "examples"
sys.path.insert(0, str(EXAMPLES))

from simulator import LIDAR_RANGE, TIME_STEP, Scenes  # noqa: E402
from train import evaluate  # noqa: E402


def drive(path, **arena):
    runtime = session(path)
    return evaluate(lambda seen: runtime.run(None, {"observation": seen})[0], **arena)


def test_beams_run_from_right_to_left_and_stop_at_the_nearest_obstacle():
    scene = Scenes.single(
        walls=[[(1, -5), (1, 1)]], pillars=[(0, 1, 0.25), (3, 0, 1)], goal=(0, 3), pose=(0, 0, 0)
    )
    slanted = 1 / np.cos(np.radians(30))
    expected = [LIDAR_RANGE, 2, slanted, 1, slanted, LIDAR_RANGE, 0.75]
    np.testing.assert_allclose(scene.scan()[0], expected)
    np.testing.assert_allclose(scene.observe()[0], [*np.divide(expected, 2), 0.5, 0.6], rtol=1e-6)


def test_a_left_turn_follows_its_arc():
    scene = Scenes.single(walls=[], goal=(1, 1), pose=(0, 0, 0))
    quarter_circle = np.pi / 2 / TIME_STEP
    scene.drive(speed=quarter_circle, turn_rate=quarter_circle)
    np.testing.assert_allclose(scene.pose[0], [1, 1, np.pi / 2])
    assert scene.arrived()[0]


def test_driving_at_a_wall_collides():
    scene = Scenes.single(walls=[[(0.35, -1), (0.35, 1)]], goal=(3, 0), pose=(0, 0, 0))
    collided = []
    for _ in range(3):
        scene.act(np.array([0]))
        collided.append(scene.collided()[0])
    assert collided == [False, False, True]


@pytest.mark.parametrize(
    "name, arrives, collides",
    [
        ("reckless", 0.52, 0.48),
        ("hasty", 0.90, 0.10),
        ("steady", 0.96, 0.04),
        ("careful", 0.96, 0.04),
    ],
)
def test_the_policies_drive_as_documented(name, arrives, collides):
    measured = drive(EXAMPLES / "policies" / f"{name}.onnx")
    assert measured == pytest.approx((arrives, collides), abs=0.01)


def test_a_short_training_run_learns_to_reach_goals(tmp_path):
    options = ["--only", "reckless", "--rounds", "20", "--out", tmp_path]
    subprocess.run([sys.executable, EXAMPLES / "train.py", *options], check=True)
    arrives, _ = drive(tmp_path / "reckless.onnx", walls=0, pillars=0)
    assert arrives > 0.9
