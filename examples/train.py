"""Trains the example navigation policies, and reports how well they drive."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import ppo
from onnx import helper, numpy_helper
from simulator import ACTIONS, INPUTS, LIDAR_RANGE, Flags, Indices, Scenes

WIDTHS = (INPUTS, 16, 16, len(ACTIONS))
ROBOTS = 256
ROUNDS = 200
EPISODE_STEPS = 200
TRAINING_SCENES = 20_000
TEST_SCENES = 2_000
TEST_SEED = 1_000
WALLS, PILLARS = 2, 4
NEAR = 0.4


@dataclass(frozen=True)
class Recipe:
    """The worlds that a policy learns in, and what it is punished for."""

    collision_penalty: float
    # For each step toward something closer than NEAR metres.
    approach_penalty: float = 0.0
    walls: int = WALLS
    pillars: int = PILLARS


RECIPES = {
    "reckless": Recipe(collision_penalty=0.0, walls=0, pillars=0),
    "hasty": Recipe(collision_penalty=0.0, walls=1, pillars=1),
    "steady": Recipe(collision_penalty=3.0),
    "careful": Recipe(collision_penalty=3.0, approach_penalty=0.5),
}


class Navigation:
    """Rewards progress toward the goal and arrival, less time spent and the recipe's penalties."""

    def __init__(self, rng: np.random.Generator, recipe: Recipe) -> None:
        self._rng, self._recipe = rng, recipe
        self._starts = Scenes.random(rng, TRAINING_SCENES, recipe.walls, recipe.pillars)
        self._scenes = Scenes.random(rng, ROBOTS, recipe.walls, recipe.pillars)
        self._steps = np.zeros(ROBOTS, dtype=int)
        self.observation = self._scenes.observe()

    def step(self, actions: Indices) -> tuple[ppo.Array, Flags]:
        scenes, recipe = self._scenes, self._recipe
        distance = scenes.goal_distance()
        scenes.act(actions)
        self._steps += 1
        collided, arrived = scenes.collided(), scenes.arrived()
        reward = distance - scenes.goal_distance() + arrived - 0.01
        reward -= recipe.collision_penalty * collided
        reward -= recipe.approach_penalty * self._approaches(actions)

        ended = collided | arrived | (self._steps >= EPISODE_STEPS)
        self._steps[ended] = 0
        scenes.overwrite(ended, self._starts, self._rng.integers(TRAINING_SCENES, size=ended.sum()))
        self.observation = scenes.observe()
        return reward.astype(np.float32), ended

    def _approaches(self, actions: Indices) -> Flags:
        """Whether each action heads for something near: ahead, or on the closer side."""
        ranges = self.observation[:, :7] * LIDAR_RANGE
        right, ahead, left = ranges[:, :3].min(axis=1), ranges[:, 3], ranges[:, 4:].min(axis=1)
        risky = [ahead < NEAR, left < np.minimum(right, NEAR), right < np.minimum(left, NEAR)]
        approaches: Flags = np.choose(actions, risky)
        return approaches


def evaluate(
    policy: Callable[[ppo.Array], ppo.Array], walls: int = WALLS, pillars: int = PILLARS
) -> tuple[float, float]:
    """The shares of unseen arenas in which taking the best action arrives, and collides."""
    scenes = Scenes.random(np.random.default_rng(TEST_SEED), TEST_SCENES, walls, pillars)
    arrived, collided = np.zeros((2, TEST_SCENES), dtype=bool)
    for _ in range(EPISODE_STEPS):
        scenes.act(policy(scenes.observe()).argmax(axis=1))
        collided |= scenes.collided() & ~arrived
        arrived |= scenes.arrived() & ~collided
    return float(arrived.mean()), float(collided.mean())


def to_onnx(name: str, actor: ppo.Network) -> onnx.ModelProto:
    nodes, stored, value = [], [], "observation"
    for index, (weights, bias) in enumerate(zip(actor.weights, actor.biases, strict=True)):
        stored.append(numpy_helper.from_array(weights, f"weights{index}"))
        stored.append(numpy_helper.from_array(bias, f"bias{index}"))
        operands = [value, f"weights{index}", f"bias{index}"]
        nodes.append(helper.make_node("Gemm", operands, [f"dense{index}"]))
        last = index == len(actor.weights) - 1
        operator, value = ("Softmax", "actions") if last else ("Relu", f"hidden{index}")
        nodes.append(helper.make_node(operator, [f"dense{index}"], [value]))
    inputs, outputs = (
        [helper.make_tensor_value_info(tensor, onnx.TensorProto.FLOAT, ["batch", width])]
        for tensor, width in [("observation", WIDTHS[0]), ("actions", WIDTHS[-1])]
    )
    graph = helper.make_graph(nodes, name, inputs, outputs, stored)
    return helper.make_model(graph, ir_version=7, opset_imports=[helper.make_opsetid("", 13)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=RECIPES, help="train just this policy")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "policies")
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="rounds of PPO")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name in [arguments.only] if arguments.only else RECIPES:
        rng = np.random.default_rng(arguments.seed)
        actor = ppo.train(rng, Navigation(rng, RECIPES[name]), WIDTHS, arguments.rounds)
        onnx.save(to_onnx(name, actor), arguments.out / f"{name}.onnx")
        for arenas, obstacles in [("empty", (0, 0)), ("cluttered", (WALLS, PILLARS))]:
            arrived, collided = evaluate(actor, *obstacles)
            print(f"{name:<9} {arenas:<9}  arrives {arrived:7.2%}  collides {collided:6.2%}")


if __name__ == "__main__":
    main()
