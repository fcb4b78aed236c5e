"""The keywords of each function: its subcommand's options, with `_` for `-`.

`None` leaves an option at its default. Sizes are text, such as "512M", and times are seconds.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

Path = str | os.PathLike[str]


class Resources(TypedDict, total=False):
    arithmetic: Literal["float32", "real"] | None
    time_limit: float | None
    threads: int | None
    seed: int | None
    counterexamples: int | None
    memory_limit: str | None
    backend: Literal["auto", "cpu", "cuda"] | None
    device_memory_limit: str | None


class Counting(Resources, total=False):
    tolerance: float | None
    confidence: float | None
    max_rate: float | None
    method: Literal["auto", "exact", "prove", "counting", "sample"] | None
    propagation: Literal["affine", "interval", "symbolic", "slr"] | None
    whole_boxes: bool
    cuts: int | None
    beta: float | None
    trials: int | None
    cut_samples: int | None


class ReplayOptions(Counting, total=False):
    params: Path | Sequence[Path] | None
    node: str | None
    set: Mapping[str, object] | None
    scan: str | None
    features: str | None
    command: str | None
    odom: str | None
    goal: str | None
    trust_stamps: bool
    html: Path | None


class CountOptions(ReplayOptions, total=False):
    scans: Path | None
    export_counterexamples: Path | None
    export_regions: Path | None
    export_count: int | None
    export_time: float | None
    region_kind: Literal["auto", "boxes", "half-spaces"] | None


class VerifyOptions(Resources, total=False):
    result_file: Path | None
    search: Literal["auto", "attack", "polytopes", "inputs", "abonn", "breadth-first"] | None
    no_attack: bool
    lambda_: float | None
    exploration: float | None


class ClusterOptions(ReplayOptions, total=False):
    scans: Path | None
    by: Literal["mean", "worst"] | None
    compare: Literal["each", "score"] | None
    margin: float | None
    spare_time: float | None
    store: Path | None
    no_store: bool
    csv: Path | None
    junit: Path | None


class RankOptions(ClusterOptions, total=False):
    shard: str | None
    merge: bool
