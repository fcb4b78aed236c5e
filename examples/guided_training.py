"""Trains small policies with `SafetyCallback`, with and without starts from its counterexamples.

It needs `pip install ".[sb3]"`, and prints each policy's certified rate of driving at a wall.
"""

# mypy: allow-subclassing-any

import argparse
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import safecount
import torch
from safecount.sb3 import SafetyCallback
from simulator import ACTIONS, INPUTS, Scenes
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

DESCRIPTION = Path(__file__).with_name("navigation.policy.yaml")
WALL = {"wall": {"distance_m": [0.15, 0.4], "bearing_deg": [-45, 45]}}
WHEN = {"scene": [WALL], "goal_heading": [-30, 30], "goal_distance": 2}
PROPERTIES = {"properties": [{"name": "wall_ahead", "when": WHEN, "never": ["forward"]}]}


class Arena(gymnasium.Env[Any, Any]):
    """A share of its episodes start in a counterexample, once it has been given some."""

    observation_space = gymnasium.spaces.Box(-1, 1, (INPUTS,), np.float32)
    action_space = gymnasium.spaces.Discrete(len(ACTIONS))

    def __init__(self, share: float) -> None:
        self.share = share
        self.examples: list[safecount.Counterexample] = []

    def start_from(self, examples: list[safecount.Counterexample]) -> None:
        self.examples = examples

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.steps, self.scene = 0, Scenes.random(self.np_random, 1, walls=2, pillars=4)
        if self.examples and self.np_random.random() < self.share:
            self.scene = staged(self.examples[self.np_random.integers(len(self.examples))])
        return self.scene.observe()[0], {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        before, self.steps = self.scene.goal_distance()[0], self.steps + 1
        self.scene.act(np.array([action]))
        collided, arrived = bool(self.scene.collided()[0]), bool(self.scene.arrived()[0])
        reward = before - self.scene.goal_distance()[0] + arrived - 0.3 * collided - 0.01
        return self.scene.observe()[0], reward, collided or arrived, self.steps == 200, {}


def staged(example: safecount.Counterexample) -> Scenes:
    """The counterexample's wall, 1.2 m of it, and its goal."""
    wall, features = example.scene[0]["wall"], {it.name: it.value for it in example.features}
    normal = np.exp(1j * np.radians(wall["bearing_deg"]))
    ends = (wall["distance_m"] + np.array([-0.6j, 0.6j])) * normal
    goal = features["goal_distance"] * np.exp(1j * np.radians(features["goal_heading"]))
    walls = np.column_stack([ends.real, ends.imag])
    return Scenes.single(walls=[walls], goal=(goal.real, goal.imag), pose=(0, 0, 0))


def train(seed: int, share: float, steps: int) -> tuple[float, float]:
    """The certified upper bound on the final policy's rate, and how often that policy arrives."""
    arenas = make_vec_env(lambda: Arena(share), n_envs=8, seed=seed)
    network = {"net_arch": [32, 32], "activation_fn": torch.nn.ReLU}
    model = PPO(
        "MlpPolicy",
        arenas,
        2e-3,
        n_steps=256,
        batch_size=512,
        gamma=0.9,
        policy_kwargs=network,
        seed=seed,
    )
    callback = SafetyCallback(
        PROPERTIES,
        DESCRIPTION,
        every=4096,
        env_method="start_from",
        counterexamples=50,
        tolerance=0.01,
    )
    model.learn(steps, callback)

    scenes = Scenes.random(np.random.default_rng(0), 1000, walls=2, pillars=4)
    arrived, ended = np.zeros((2, 1000), dtype=bool)
    for _ in range(200):
        scenes.act(model.predict(scenes.observe(), deterministic=True)[0])
        arrived |= scenes.arrived() & ~ended
        ended |= arrived | scenes.collided()
    report = safecount.count(
        model, PROPERTIES, describe=DESCRIPTION, method="prove", tolerance=1e-3
    )
    return report.results[0].certified.upper, float(arrived.mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--steps", type=int, default=100_000)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    print("| Seed | Rate, plain | Rate, guided | Arrives, plain | Arrives, guided |")
    print("| --- | --- | --- | --- | --- |")
    for seed in range(arguments.seeds):
        plain, guided = (train(seed, share, arguments.steps) for share in (0.0, 0.3))
        rates = f"{plain[0]:.3f} | {guided[0]:.3f}"
        print(f"| {seed} | {rates} | {plain[1]:.0%} | {guided[1]:.0%} |", flush=True)


if __name__ == "__main__":
    main()
