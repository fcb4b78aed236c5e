"""Live Stable-Baselines3 models, and the callback."""

import csv
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import safecount
from safecount.sb3 import SafetyCallback
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

DESCRIPTION = {
    "observation": [{"lidar": {"beams": 3, "angles_deg": [-30, 30], "range_m": [0, 4]}}],
    "actions": {"continuous": [{"name": "speed", "range": [-1, 1]}]},
}
WHEN = {"scene": [{"wall": {"distance_m": [0.2, 3], "bearing_deg": [-45, 45]}}]}
RULES = {"properties": [{"name": "wall", "when": WHEN, "never": {"speed": {"above": 0}}}]}


class Hasty(gymnasium.Env):
    """Rewards speed, so that training makes the policy less safe."""

    observation_space = gymnasium.spaces.Box(0, 4, (3,), np.float32)
    action_space = gymnasium.spaces.Box(-1, 1, (1,), np.float32)

    def __init__(self):
        self.given = []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.uniform(0, 4, 3).astype(np.float32), {}

    def step(self, action):
        return self.reset()[0], float(action[0]), True, False, {}

    def take(self, examples):
        self.given.append(examples)


def trainer(algorithm=PPO):
    env = VecNormalize(DummyVecEnv([Hasty]))
    options = {"n_steps": 128} if algorithm is PPO else {"buffer_size": 200}
    return algorithm("MlpPolicy", env, 0.003, policy_kwargs={"net_arch": [8]}, seed=0, **options)


@pytest.mark.parametrize("algorithm", [PPO, SAC])
def test_a_live_model_is_read_with_its_statistics(algorithm):
    model = trainer(algorithm).learn(128)
    inputs = np.random.default_rng(0).uniform(0, 4, (20, 3)).astype(np.float32)
    own, other = model.get_vec_normalize_env(), VecNormalize(DummyVecEnv([Hasty]))
    for policy, statistics in [(model, own), ((model, other), other)]:
        expected, _ = model.predict(statistics.normalize_obs(inputs), deterministic=True)
        np.testing.assert_allclose(
            safecount.evaluate(policy, inputs).clip(-1, 1), expected, atol=1e-5
        )


def test_the_callback_logs_keeps_and_hands_out(tmp_path):
    model = trainer()
    model.set_logger(configure(str(tmp_path), ["csv"]))
    folder = tmp_path / "kept"
    callback = SafetyCallback(
        RULES, DESCRIPTION, every=256, folder=folder, env_method="take", tolerance=1e-3
    )
    model.learn(1024, callback)

    rows = csv.DictReader((tmp_path / "progress.csv").read_text().splitlines())
    rates = [float(row["safety/wall_certified"]) for row in rows if row["safety/wall_certified"]]
    assert len(rates) == 5 and rates[-1] > 0.9 > min(rates)
    assert len(list(folder.iterdir())) == 2
    (kept,) = safecount.count(
        callback.safest_path, RULES, describe=DESCRIPTION, tolerance=1e-3
    ).results
    assert kept.certified.upper == pytest.approx(min(rates), abs=1e-3)

    given = model.get_env().get_attr("given")[0]
    assert len(given) == 5 and given[-1]
    for example in given[-1]:
        seen = model.get_vec_normalize_env().normalize_obs(example.input)
        assert "wall" in example.scene[0] and model.predict(seen, deterministic=True)[0] > 0


def test_a_description_that_does_not_fit_stops_the_training_at_once():
    model, description = (
        trainer(),
        {**DESCRIPTION, "observation": DESCRIPTION["observation"] + [{"name": "x"}]},
    )
    with pytest.raises(safecount.Error):
        model.learn(1024, SafetyCallback(RULES, description))
    assert model.num_timesteps == 0


def test_the_example_prints_a_row_for_each_seed():
    script = Path(__file__).parents[2] / "examples/guided_training.py"
    printed = subprocess.check_output(
        [sys.executable, script, "--seeds=1", "--steps=5000"], text=True
    )
    seed, *rates = map(float, printed.splitlines()[2].split("|")[1:4])
    assert seed == 0 and all(0 <= rate <= 1 for rate in rates)
