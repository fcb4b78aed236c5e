"""A 2-D simulator of a round differential-drive robot with a lidar and a goal.

It runs a batch of independent scenes at once, so every array's first axis is the scene.
Lengths are in metres and angles in radians, counter-clockwise. The constants here are the ones
that navigation.policy.yaml describes.
"""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.int64]

BEAM_ANGLES = np.radians(np.linspace(-90.0, 90.0, 7))
LIDAR_RANGE = 2.0
GOAL_RANGE = 5.0
ROBOT_RADIUS = 0.1
GOAL_RADIUS = 0.25
ARENA_SIDE = 5.0
TIME_STEP = 0.2

ACTIONS = ("forward", "left", "right")
SPEEDS = np.array([0.5, 0.1, 0.1])
TURN_RATES = np.array([0.0, 1.5, -1.5])
INPUTS = len(BEAM_ANGLES) + 2


@dataclass
class Scenes:
    """Robots, each in a world of its own."""

    walls: Floats  # [scene, wall, end, (x, y)]
    pillars: Floats  # [scene, pillar, (x, y, radius)]
    goal: Floats  # [scene, (x, y)]
    pose: Floats  # [scene, (x, y, heading)]

    @classmethod
    def single(
        cls, *, walls: ArrayLike, goal: ArrayLike, pose: ArrayLike, pillars: ArrayLike = ()
    ) -> Scenes:
        """One scene, for example `walls=[[(1, -2), (1, 2)]], goal=(3, 0), pose=(0, 0, 0)`."""
        return cls(
            walls=np.array(walls, dtype=float).reshape(1, -1, 2, 2),
            pillars=np.array(pillars, dtype=float).reshape(1, -1, 3),
            goal=np.array(goal, dtype=float).reshape(1, 2),
            pose=np.array(pose, dtype=float).reshape(1, 3),
        )

    @classmethod
    def random(cls, rng: np.random.Generator, count: int, walls: int, pillars: int) -> Scenes:
        """Square arenas with that many obstacles, and a start and a goal clear of them."""
        corners = ARENA_SIDE * np.array([(0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0)])
        border = np.stack([corners, np.roll(corners, 1, axis=0)], axis=1)
        middles = rng.uniform(1.0, ARENA_SIDE - 1.0, (count, walls, 2))
        halves = rng.uniform(0.3, 0.6, (count, walls, 1)) * _unit(
            rng.uniform(0.0, np.pi, (count, walls))
        )
        inner = np.stack([middles - halves, middles + halves], axis=2)
        far = ARENA_SIDE - 0.8
        scenes = cls(
            walls=np.concatenate([np.tile(border, (count, 1, 1, 1)), inner], axis=1),
            pillars=rng.uniform((0.8, 0.8, 0.2), (far, far, 0.4), (count, pillars, 3)),
            goal=np.zeros((count, 2)),
            pose=rng.uniform(-np.pi, np.pi, (count, 3)),
        )
        redraw = np.ones(count, dtype=bool)
        while redraw.any():
            scenes.goal[redraw] = rng.uniform(0.0, ARENA_SIDE, (redraw.sum(), 2))
            scenes.pose[redraw, :2] = rng.uniform(0.0, ARENA_SIDE, (redraw.sum(), 2))
            room = np.minimum(scenes.clearance(scenes.goal), scenes.clearance(scenes.position))
            redraw = (room < 0.4) | (scenes.goal_distance() < 1.5)
        return scenes

    @property
    def position(self) -> Floats:
        return self.pose[:, :2]

    def overwrite(self, which: Flags, others: Scenes, picks: Indices) -> None:
        """Replaces the flagged scenes by copies of `others[picks]`."""
        for field in fields(self):
            getattr(self, field.name)[which] = getattr(others, field.name)[picks]

    def scan(self, angles: Floats = BEAM_ANGLES) -> Floats:
        """The distance along each beam, up to LIDAR_RANGE."""
        rays = _unit(self.pose[:, 2:] + angles)[:, :, None]
        origin = self.position[:, None, None]

        start = self.walls[:, None, :, 0] - origin
        span = self.walls[:, None, :, 1] - self.walls[:, None, :, 0]
        crossing = _cross(rays, span)
        with np.errstate(divide="ignore", invalid="ignore"):
            distance, along = _cross(start, span) / crossing, _cross(start, rays) / crossing
        to_walls = np.where((distance >= 0) & (along >= 0) & (along <= 1), distance, np.inf)

        centre = self.pillars[:, None, :, :2] - origin
        inside = self.pillars[:, None, :, 2] ** 2 - _cross(rays, centre) ** 2
        distance = _dot(rays, centre) - np.sqrt(np.maximum(inside, 0.0))
        to_pillars = np.where((inside >= 0) & (distance >= 0), distance, np.inf)

        nearest: Floats = np.concatenate([to_walls, to_pillars], 2).min(2, initial=LIDAR_RANGE)
        return nearest

    def goal_distance(self) -> Floats:
        return _length(self.goal - self.position)

    def goal_heading(self) -> Floats:
        """The goal's bearing from straight ahead, between -pi and pi."""
        ahead, offset = _unit(self.pose[:, 2]), self.goal - self.position
        return np.arctan2(_cross(ahead, offset), _dot(ahead, offset))

    def observe(self) -> NDArray[np.float32]:
        """The policies' input: the beams from right to left, goal heading and goal distance."""
        distance = np.minimum(self.goal_distance() / GOAL_RANGE, 1.0)
        columns = [self.scan() / LIDAR_RANGE, self.goal_heading() / np.pi, distance]
        return np.column_stack(columns).astype(np.float32)

    def drive(self, speed: ArrayLike, turn_rate: ArrayLike) -> None:
        """Moves each robot along its arc for one TIME_STEP."""
        turn = np.asarray(turn_rate) * TIME_STEP
        chord = np.asarray(speed) * TIME_STEP * np.sinc(turn / (2 * np.pi))
        self.pose[:, :2] += chord[..., None] * _unit(self.pose[:, 2] + turn / 2)
        self.pose[:, 2] += turn

    def act(self, actions: Indices) -> None:
        """Drives by indices into ACTIONS."""
        self.drive(SPEEDS[actions], TURN_RATES[actions])

    def clearance(self, points: Floats) -> Floats:
        """The distance from one point in each scene to the nearest obstacle."""
        offset = points[:, None] - self.walls[:, :, 0]
        span = self.walls[:, :, 1] - self.walls[:, :, 0]
        along = np.clip(_dot(offset, span) / _dot(span, span), 0.0, 1.0)
        to_walls = _length(offset - along[..., None] * span)
        to_pillars = _length(points[:, None] - self.pillars[..., :2]) - self.pillars[..., 2]
        nearest: Floats = np.concatenate([to_walls, to_pillars], 1).min(1, initial=np.inf)
        return nearest

    def collided(self) -> Flags:
        return self.clearance(self.position) < ROBOT_RADIUS

    def arrived(self) -> Flags:
        return self.goal_distance() < GOAL_RADIUS


def _unit(angles: Floats) -> Floats:
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


def _dot(a: Floats, b: Floats) -> Floats:
    return a[..., 0] * b[..., 0] + a[..., 1] * b[..., 1]


def _cross(a: Floats, b: Floats) -> Floats:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def _length(a: Floats) -> Floats:
    return np.sqrt(_dot(a, a))
