"""Results, under the names of the command's JSON. Rates are fractions from 0 to 1."""

from __future__ import annotations

import dataclasses
import functools
import html
import json
import types
import typing
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray
from safecount import _jobs, _native
from safecount._inputs import Files
from safecount.errors import Error

Outcome = Literal["met", "exceeded", "undecided"]
Evidence = Literal["certified", "statistical"]
State = Literal["unknown", "clear", "at_risk", "over_limit", "stale"]
Inputs = NDArray[np.float32]
Floats = NDArray[np.float64]
D = TypeVar("D", bound="Document")


@dataclass(frozen=True)
class Bounds:
    lower: float
    upper: float


@dataclass(frozen=True)
class StatisticalBounds(Bounds):
    confidence: float


@dataclass(frozen=True)
class Limit:
    max_rate: float
    outcome: Outcome
    decided_by: Evidence | None


@dataclass(frozen=True)
class NamedValue:
    name: str
    value: float


@dataclass(frozen=True, eq=False)
class Scan:
    """One lidar's beams, in the order of the network's inputs."""

    angles_deg: Floats
    ranges_m: Floats
    range_min_m: float
    range_max_m: float
    name: str | None = None
    frames_ago: int = 0


@dataclass(frozen=True)
class Waypoint:
    time_s: float
    x_m: float
    y_m: float
    heading_deg: float
    speed: float
    turn: float
    clearance_m: float


@dataclass(frozen=True, eq=False)
class Counterexample:
    """An input on which the network violates in float32, and what it means by the description."""

    input: Inputs
    output: Inputs
    scene: list[dict[str, dict[str, Any]]] = field(default_factory=list)
    """Each shape as a property writes it, such as `{"wall": {"distance_m": 0.2, ...}}`."""
    scans: list[Scan] = field(default_factory=list)
    features: list[NamedValue] = field(default_factory=list)
    actions: list[str] = field(default_factory=list)
    commands: list[NamedValue] = field(default_factory=list)
    path: list[Waypoint] = field(default_factory=list)
    time_s: float | None = None


@dataclass(frozen=True)
class Work:
    boxes: int
    samples: int
    nodes: int


@dataclass(frozen=True)
class ScanCounts:
    total: int
    applied: int
    stale: int
    blind: int
    damaged: int
    unreached: int
    complete: bool


@dataclass(frozen=True, eq=False)
class Result:
    """What is known about one policy and one property."""

    property: str
    verdict: Literal["safe", "unsafe", "unknown"]
    exact: bool
    estimate: float
    certified: Bounds
    statistical: StatisticalBounds | None
    limit: Limit | None
    counterexamples: list[Counterexample]
    stopped: Literal["finished", "tolerance", "time_limit", "cancelled", "too_large"]
    arithmetic: Literal["float32", "real"]
    method: str
    backend: Literal["cpu", "cuda"]
    work: Work
    seconds: float
    note: str | None = None
    search: str | None = None
    scans: ScanCounts | None = None


@dataclass(frozen=True)
class Identity:
    name: str
    sha256: str
    note: str | None = None


@dataclass(frozen=True, kw_only=True)
class RankedIdentity(Identity):
    path: str
    label: str
    fingerprint: str


@dataclass(frozen=True)
class Score(Bounds):
    """The outer bounds are statistical where any are."""

    estimate: float
    certified: Bounds


@dataclass(frozen=True)
class Comparison:
    outcome: Outcome
    decided_by: Evidence | None


@dataclass(frozen=True, eq=False)
class Entry:
    """One policy of a ranking."""

    rank: int
    tied: bool
    possible_ranks: list[int]
    policy: RankedIdentity
    score: Score
    baseline: bool
    gated: bool
    gate: Outcome | None
    against_baseline: list[Comparison]
    results: list[Result]


@dataclass(frozen=True)
class Unloaded:
    name: str
    path: str


@dataclass(frozen=True)
class Failure:
    policy: Unloaded
    error: str


@dataclass(frozen=True)
class Criterion:
    name: str
    weight: float
    sha256: str | None


@dataclass(frozen=True)
class Baseline:
    fingerprint: str
    compare: Literal["each", "score"]
    margin: float


@dataclass(frozen=True)
class Shard:
    number: int
    of: int
    fleet: str


@dataclass(frozen=True)
class Recording:
    path: str
    fingerprint: str


@dataclass(frozen=True)
class Counts:
    made: int
    reused: int


@dataclass(frozen=True)
class PropertyTotals:
    property: str
    watched: bool
    applied: int
    at_risk: int


@dataclass(frozen=True)
class PropertyLimit(Limit):
    property: str


@dataclass(frozen=True, eq=False)
class Risk:
    property: str
    certified: Bounds
    estimate: float
    state: State
    counterexample: Counterexample | None


@dataclass(frozen=True, eq=False)
class Moment:
    """A stretch of a recording in which all was not clear. `from_` is the JSON's `from`."""

    from_: float
    to: float
    scans: int
    state: State
    reason: str
    risk: Risk | None
    command_forbidden_by: list[str]
    command_not_finite: bool


@dataclass(eq=False, repr=False)
class Document:
    """It prints as the command's table, and shows as the command's page in a notebook."""

    schema: int
    status: int = field(init=False)
    """The command's exit status, which is 0 if all that it gates on has passed."""
    _json: str = field(init=False)
    _table: str = field(init=False)
    _page: str | None = field(init=False, default=None)
    _source: tuple[_native.Job, Files] | None = field(init=False, default=None)

    @classmethod
    def _run(cls: type[D], words: list[str], files: Files, progress: bool | None) -> D:
        with files.naming_errors():
            job = _jobs.start(words)
            text = files.plain(_jobs.finish(job, progress))
        document: D = _read(cls, json.loads(text))
        document.status, document._source = job.status() or 0, (job, files)
        document._json, document._table = text, files.plain(job.table() or "")
        return document

    def to_json(self) -> str:
        """What the command prints with `--json`."""
        return self._json

    def to_html(self, progress: bool | None = None) -> str:
        """The page of `--html`. The first call can take seconds for each property."""
        if self._page is None:
            if self._source is None:
                raise Error("a copy has no page, unless `to_html` was called before it was made")
            job, files = self._source
            with files.naming_errors():
                self._page = files.plain(_jobs.finish(job.page(), progress))
        return self._page

    def __repr__(self) -> str:
        return self._table.rstrip()

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_source": None}

    def _repr_html_(self) -> str | None:
        if self._page is None and self._source is None:
            return None
        # In a frame, its styles stay apart from the notebook's.
        style = "width: 100%; height: 40em; border: 0; resize: vertical"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(self.to_html())}"></iframe>'


@dataclass(eq=False, repr=False)
class Report(Document):
    """What `count` or `verify` found: one result for each property, in order."""

    policy: Identity
    results: list[Result]


@dataclass(eq=False, repr=False)
class Ranking(Document):
    """Policies, safest first. Those that could not be counted are in `failed`."""

    ranking: list[Entry]
    failed: list[Failure]
    interrupted: list[str]
    version: str
    order: Literal["mean", "worst"]
    properties: list[Criterion]
    baseline: Baseline | None
    confidence: float
    risk: float
    shard: Shard | None
    counts: Counts
    scans: Recording | None = None


@dataclass(eq=False, repr=False)
class Replay(Document):
    """What the monitor would have done in a recording."""

    policy: Identity
    scan_topic: str
    start: float
    duration: float
    scans: int
    locked: int
    at_risk: int
    stale: int
    overlapping: int
    undecided: int
    properties: list[PropertyTotals]
    commands: int
    forbidden_commands: int
    commands_differ: bool
    bad_features: int
    count_seconds: float
    longest_count_seconds: float
    limits: list[PropertyLimit]
    moments: list[Moment]
    damage: list[str]
    mounting: str
    warnings: list[str]


def _read(kind: Any, value: Any) -> Any:
    """A value of JSON as the type that a field is annotated with."""
    arguments = typing.get_args(kind)
    if value is None:
        return None
    if kind in (Inputs, Floats):
        return np.array(value, np.float32 if kind == Inputs else np.float64)
    if typing.get_origin(kind) in (types.UnionType, typing.Union):
        return _read(arguments[0], value)
    if typing.get_origin(kind) is list:
        return [_read(arguments[0], item) for item in value]
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        fields = _fields(kind)
        return kind(**{fields[key][0]: _read(fields[key][1], own) for key, own in value.items()})
    return value


@functools.cache
def _fields(kind: type) -> dict[str, tuple[str, Any]]:
    return {name.rstrip("_"): (name, own) for name, own in typing.get_type_hints(kind).items()}
