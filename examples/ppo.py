"""Proximal policy optimisation of small ReLU networks, in numpy."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]

ROLLOUT_STEPS = 32
EPOCHS = 3
MINIBATCH = 1024
DISCOUNT = 0.98
TRACE_DECAY = 0.9
CLIP = 0.2
ENTROPY_BONUS = 0.01
LEARNING_RATE = 0.006
CRITIC_WIDTHS = (32, 32)


class Task(Protocol):
    """A batch of episodes, each of which restarts when it ends."""

    observation: Array

    def step(self, actions: NDArray[np.int64]) -> tuple[Array, NDArray[np.bool_]]:
        """Returns the rewards, and which episodes ended."""


class Network:
    """Dense layers with ReLUs between them, trained by Adam."""

    def __init__(self, rng: np.random.Generator, widths: Sequence[int]) -> None:
        self.weights = [
            rng.normal(0.0, np.sqrt(2 / inputs), (inputs, outputs)).astype(np.float32)
            for inputs, outputs in pairwise(widths)
        ]
        self.weights[-1] *= 0.1
        self.biases = [np.zeros(width, np.float32) for width in widths[1:]]
        self._moments = [np.zeros((2, *p.shape), np.float32) for p in self.weights + self.biases]
        self._updates = 0

    def __call__(self, inputs: Array) -> Array:
        return self.layers(inputs)[-1]

    def layers(self, inputs: Array) -> list[Array]:
        """The input, each hidden layer and the output."""
        values = [inputs]
        for weights, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            values.append(np.maximum(values[-1] @ weights + bias, 0))
        return [*values, values[-1] @ self.weights[-1] + self.biases[-1]]

    def descend(self, layers: list[Array], gradient: Array, rate: float) -> None:
        """One step, given the gradient of each sample's loss with respect to the output."""
        gradient = gradient / np.float32(len(gradient))
        of_weights: list[Array] = []
        of_biases: list[Array] = []
        for weights, inputs in zip(self.weights[::-1], layers[-2::-1], strict=True):
            of_weights.insert(0, inputs.T @ gradient)
            of_biases.insert(0, gradient.sum(axis=0))
            gradient = (gradient @ weights.T) * (inputs > 0)
        self._updates += 1
        rate *= (1 - 0.999**self._updates) ** 0.5 / (1 - 0.9**self._updates)
        for parameter, slope, (mean, square) in zip(
            self.weights + self.biases, of_weights + of_biases, self._moments, strict=True
        ):
            mean += 0.1 * (slope - mean)
            square += 0.001 * (slope**2 - square)
            parameter -= rate * mean / (np.sqrt(square) + 1e-8)


def train(rng: np.random.Generator, task: Task, widths: Sequence[int], rounds: int) -> Network:
    """Returns an actor with layers of those widths, whose outputs are the actions' logits."""
    actor = Network(rng, widths)
    critic = Network(rng, [widths[0], *CRITIC_WIDTHS, 1])
    for done in range(rounds):
        rate = LEARNING_RATE * (1 - done / rounds)
        seen, actions, advantages, returns = _rollout(rng, task, actor, critic)
        chosen = np.eye(widths[-1], dtype=np.float32)[actions]
        before = (_log_softmax(actor(seen)) * chosen).sum(axis=1)
        advantages = (advantages - advantages.mean()) / advantages.std()
        for _ in range(EPOCHS):
            for batch in rng.permutation(len(seen)).reshape(-1, MINIBATCH):
                layers = actor.layers(seen[batch])
                slope = _actor_gradient(layers[-1], chosen[batch], before[batch], advantages[batch])
                actor.descend(layers, slope, rate)
                layers = critic.layers(seen[batch])
                critic.descend(layers, layers[-1] - returns[batch, None], rate)
    return actor


def _rollout(
    rng: np.random.Generator, task: Task, actor: Network, critic: Network
) -> tuple[Array, NDArray[np.int64], Array, Array]:
    """Observations, sampled actions, generalised advantage estimates and returns."""
    steps = []
    for _ in range(ROLLOUT_STEPS):
        observation = task.observation
        logits = actor(observation)
        sampled = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
        steps.append((observation, sampled, *task.step(sampled)))
    seen, actions, rewards, ended = (np.stack(column) for column in zip(*steps, strict=True))
    values = critic(np.concatenate([seen, task.observation[None]]))[..., 0]
    advantages = np.zeros_like(values)
    for step in reversed(range(ROLLOUT_STEPS)):
        future = DISCOUNT * (values[step + 1] + TRACE_DECAY * advantages[step + 1])
        advantages[step] = rewards[step] + future * ~ended[step] - values[step]
    returns = advantages + values
    return np.concatenate(seen), actions.ravel(), advantages[:-1].ravel(), returns[:-1].ravel()


def _actor_gradient(logits: Array, chosen: Array, before: Array, advantages: Array) -> Array:
    """The gradient of the clipped surrogate loss, less the entropy bonus."""
    logs = _log_softmax(logits)
    chances = np.exp(logs)
    ratio = np.exp((logs * chosen).sum(axis=1) - before)
    unclipped = np.where(advantages > 0, ratio < 1 + CLIP, ratio > 1 - CLIP)
    surrogate = (ratio * advantages * unclipped)[:, None] * (chances - chosen)
    entropy = -(chances * logs).sum(axis=1, keepdims=True)
    gradient: Array = surrogate + ENTROPY_BONUS * chances * (logs + entropy)
    return gradient


def _log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(axis=1, keepdims=True)
    logs: Array = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return logs
