"""The package's functions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from safecount import _native
from safecount._inputs import Document, Files, Policy, several, words
from safecount.errors import InvalidError, MismatchError
from safecount.options import Path
from safecount.results import Ranking, Replay, Report

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray
    from safecount.options import CountOptions, RankOptions, ReplayOptions, VerifyOptions
    from typing_extensions import Unpack

Fleet = Path | Sequence[Policy] | Mapping[str, Policy]


def count(
    policy: Policy,
    properties: Document,
    *,
    describe: Document | None = None,
    progress: bool | None = None,
    **options: Unpack[CountOptions],
) -> Report:
    """Counts each property's violation rate, and finds counterexamples.

    Args:
        policy: A checkpoint, as a path or as bytes; a description that names one, as a path or a
            dict; or a Stable-Baselines3 model. The model's own VecNormalize is applied, or another
            one if the two come as a tuple.
        properties: YAML or VNN-LIB, as a path or as bytes, or the YAML's content as a dict.
        describe: The checkpoint's inputs and actions, likewise.
        progress: Whether a long call shows a line on stderr. By default it does on a terminal and
            in a notebook.
        options: Those of `safecount count`, such as `time_limit=10` or `max_rate=0.01`.

    Raises:
        Error: For bad input. Running out of time is none: the bounds that were reached hold.
    """
    files = Files()
    return Report._run(
        ["count", *_pair(files, policy, properties, describe, options)], files, progress
    )


def verify(
    policy: Policy,
    properties: Document,
    *,
    describe: Document | None = None,
    progress: bool | None = None,
    **options: Unpack[VerifyOptions],
) -> Report:
    """Says `safe` or `unsafe` for each property, as soon as either is known.

    The arguments are as for `count`, with the options of `safecount verify`.
    """
    files = Files()
    return Report._run(
        ["verify", *_pair(files, policy, properties, describe, options)], files, progress
    )


def rank(
    policies: Fleet,
    properties: Document | Sequence[Document] = (),
    *,
    describe: Document | None = None,
    baseline: Policy | None = None,
    progress: bool | None = None,
    **options: Unpack[RankOptions],
) -> Ranking:
    """Orders policies, safest first, and gates them on limits or a baseline.

    Args:
        policies: A folder; or a list of folders and of policies as for `count`; or a dict of
            policies, whose keys name those that are not files.
        properties: As for `count`, or a list of such.
        describe: The description of every checkpoint that has none of its own.
        baseline: A policy than which no other may be worse.
        progress: As for `count`.
        options: Those of `safecount rank`. With `merge=True`, `policies` are rankings' JSON.

    A policy that cannot be counted raises nothing: it is logged, and listed in `failed`.
    """
    files = Files()
    paths, given = fleet(files, policies, properties, describe, baseline)
    return Ranking._run(["rank", *words({**given, **options}), "--", *paths], files, progress)


def replay(
    bag: Path,
    policy: Policy,
    properties: Document,
    *,
    describe: Document | None = None,
    progress: bool | None = None,
    **options: Unpack[ReplayOptions],
) -> Replay:
    """Runs the monitor over a rosbag2 folder, or one MCAP or SQLite file.

    The other arguments are as for `count`, with the options of `safecount replay`. `set` is a dict
    of the monitor's settings.
    """
    files = Files()
    *first, policy_path, properties_path = _pair(files, policy, properties, describe, options)
    line = ["replay", *first, files.document(bag, "bag"), policy_path, properties_path]
    return Replay._run(line, files, progress)


def evaluate(
    policy: Policy, inputs: ArrayLike, *, describe: Document | None = None
) -> NDArray[np.float32]:
    """Runs the network as safecount reads it, in float32 and in its own units.

    The last axis of `inputs` is one flat observation, and that of the result its outputs.
    """
    files = Files()
    with files.naming_errors():
        network = _native.Network(files.policy(policy), files.described(describe))
    with np.errstate(over="ignore"):
        rows = np.atleast_1d(np.asarray(inputs, np.float32))
    width, outputs = network.sizes()
    if rows.shape[-1] != width:
        raise MismatchError(
            f"inputs: the shape is {rows.shape}, but the network has {width} inputs"
        )
    if not np.isfinite(rows).all():
        raise InvalidError("inputs: a value is not finite in float32")
    flat = rows.reshape(-1, width)
    results = np.empty((len(flat), outputs), np.float32)
    # Between parts, Python hears Ctrl-C.
    for start in range(0, len(flat), 1024):
        part = network.run(flat[start : start + 1024].tobytes())
        results[start : start + 1024] = np.frombuffer(part, np.float32).reshape(-1, outputs)
    return results.reshape(*rows.shape[:-1], outputs)


def fleet(
    files: Files,
    policies: Fleet,
    properties: Document | Sequence[Document],
    describe: Document | None,
    baseline: Policy | None,
) -> tuple[list[str], dict[str, Any]]:
    """The paths of a ranking's policies, and its options that name files."""
    if isinstance(policies, Mapping):
        named = dict(policies)
    else:
        named = {f"policy_{index}": it for index, it in enumerate(several(policies))}
    paths = {name: files.policy(policy, name) for name, policy in named.items()}
    listed = [paths[name] for name, policy in named.items() if policy is baseline]
    documents = several(properties)
    names = (
        ["properties"]
        if len(documents) == 1
        else [f"properties_{it}" for it in range(len(documents))]
    )
    return list(paths.values()), {
        "properties": list(map(files.document, documents, names)),
        "describe": files.described(describe),
        "baseline": None
        if baseline is None
        else (listed or [files.policy(baseline, "baseline")])[0],
    }


def _pair(
    files: Files,
    policy: Policy,
    properties: Document,
    describe: Document | None,
    options: Mapping[str, Any],
) -> list[str]:
    given = words({"describe": files.described(describe), **options})
    return [*given, "--", files.policy(policy), files.document(properties, "properties")]
