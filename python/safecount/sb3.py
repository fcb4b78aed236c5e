"""A Stable-Baselines3 callback that counts the policy while it is trained."""

# mypy: allow-subclassing-any

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from safecount._api import rank
from safecount._inputs import Document, save_model
from safecount.errors import Error
from safecount.results import Counterexample, Entry
from stable_baselines3.common.callbacks import BaseCallback

if TYPE_CHECKING:
    from safecount import options as typed
    from typing_extensions import Unpack


class SafetyCallback(BaseCallback):
    """Logs violation rates, keeps the safest checkpoint, and hands out counterexamples.

    It counts before the first rollout, then before each one that starts `every` steps or more after
    the last count, and at the end. The trainer's logger gets `safety/NAME` for each property and
    `safety/mean`, each also with `_certified` for its certified upper bound.

    Args:
        properties: As for `safecount.rank`.
        describe: The policy's inputs and actions.
        every: The steps between counts, over all environments.
        folder: Where the safest checkpoint is kept, with its VecNormalize. That is the one with
            the lowest upper bound on its weighted mean rate, and the later of two equal ones.
        keep_after: No checkpoint before this many steps is kept. A policy that has not yet learnt
            to drive can be very safe.
        env_method: A method of the training environments, which gets each count's counterexamples.
        options: Those of counting. `time_limit` is for each property, and 5 s unless it is given.

    Attributes:
        latest: The latest count, with its `score` and `results`.
        safest: That of the safest checkpoint so far.
        safest_path: Its file, if there is a `folder`.
    """

    def __init__(
        self,
        properties: Document | Sequence[Document],
        describe: Document | None = None,
        *,
        every: int = 10_000,
        folder: typed.Path | None = None,
        keep_after: int = 0,
        env_method: str | None = None,
        verbose: int = 0,
        **options: Unpack[typed.Counting],
    ) -> None:
        super().__init__(verbose)
        self.properties, self.describe = properties, describe
        self.every, self.keep_after, self.env_method = every, keep_after, env_method
        self.folder = None if folder is None else Path(folder)
        self.options: typed.Counting = {"time_limit": 5, **options}
        self.latest: Entry | None = None
        self.safest: Entry | None = None
        self._kept: list[Path] = []
        self._counted_at: int | None = None

    @property
    def safest_path(self) -> Path | None:
        return self._kept[0] if self._kept else None

    @property
    def counterexamples(self) -> list[Counterexample]:
        """Those of the latest count. For a scene, each has its shapes in `scene`."""
        results = self.latest.results if self.latest else []
        return [example for result in results for example in result.counterexamples]

    def _on_training_start(self) -> None:
        self._counted_at = None

    def _on_rollout_start(self) -> None:
        if self._counted_at is None or self.model.num_timesteps - self._counted_at >= self.every:
            self._count()

    def _on_step(self) -> bool:
        return True

    def _on_training_end(self) -> None:
        self._count()
        self.logger.dump(self.model.num_timesteps)

    def _count(self) -> None:
        ranking = rank(
            {"policy": self.model},
            self.properties,
            describe=self.describe,
            progress=False,
            no_store=True,
            spare_time=0,
            **self.options,
        )
        if ranking.failed:
            raise Error(ranking.failed[0].error)
        self.latest, self._counted_at = ranking.ranking[0], self.model.num_timesteps
        score = self.latest.score
        rates = [(it.property, it.estimate, it.certified) for it in self.latest.results]
        for name, estimate, certified in [*rates, ("mean", score.estimate, score.certified)]:
            self.logger.record(f"safety/{name}", estimate)
            self.logger.record(f"safety/{name}_certified", certified.upper)
        if self.verbose:
            print(f"Step {self._counted_at}: the mean violation rate is at most {score.upper:.4g}")
        is_safest = self.safest is None or score.upper <= self.safest.score.upper
        if is_safest and self._counted_at >= self.keep_after:
            self.safest = self.latest
            self._keep()
        if self.env_method:
            self.training_env.env_method(self.env_method, self.counterexamples)

    def _keep(self) -> None:
        """The earlier files go only once the new ones are written."""
        if self.folder is not None:
            self.folder.mkdir(parents=True, exist_ok=True)
            earlier, self._kept = self._kept, save_model(self.model, self.folder / "safest")
            for path in set(earlier) - set(self._kept):
                path.unlink(missing_ok=True)
