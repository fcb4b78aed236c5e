"""Ranks a fleet on a Ray cluster, as shards that are merged. Ray schedules and retries them."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ray
from safecount import _jobs, _native
from safecount._api import Fleet, fleet
from safecount._inputs import Document, Files, Policy, several, words
from safecount.errors import Error, SettingsError
from safecount.results import Ranking

if TYPE_CHECKING:
    from safecount.options import ClusterOptions
    from typing_extensions import Unpack

# More shards than can run at once even out the load, and a lost one costs less.
SHARDS_FOR_EACH_SLOT = 4
INPUTS = ("properties", "describe", "baseline", "scans", "params")
OUTPUTS = ("html", "csv", "junit")


def rank(
    policies: Fleet,
    properties: Document | Sequence[Document],
    *,
    describe: Document | None = None,
    baseline: Policy | None = None,
    shards: int | None = None,
    progress: bool | None = None,
    **options: Unpack[ClusterOptions],
) -> Ranking:
    """Does what `safecount.rank` does, on the cluster that Ray is connected to or starts.

    Each shard is sent its own checkpoints, so the workers need safecount but no shared disk.
    A shard takes `threads` CPUs, 1 by default, and `store` is a folder on its worker.
    By default there are four `shards` for each that can run at once.
    """
    if shards is not None and shards < 1:
        raise SettingsError("shards: expected at least 1")
    files = Files()
    paths, given = fleet(files, policies, properties, describe, baseline)
    given |= {**options, "threads": options.get("threads") or 1}
    with files.naming_errors():
        manifest = json.loads(_native.manifest(["rank", *words(given), "--", *paths]))
    outputs = {name: given.pop(name, None) for name in OUTPUTS}
    if not ray.is_initialized():
        ray.init()
    slots = max(1, int(ray.cluster_resources().get("CPU", 0) // given["threads"]))
    others = sum(not it["baseline"] for it in manifest["policies"])
    count = max(1, min(others, shards or SHARDS_FOR_EACH_SLOT * slots))

    parts = _gather(_submit(manifest, given, count), progress)
    parts[0]["failed"][:0] = manifest["failed"]
    for part in parts:
        _restore(part, manifest["policies"], options.get("scans"))
    merged = [files.document(json.dumps(it).encode(), "shard") for it in parts]
    return Ranking._run(["rank", "--merge", *words(outputs), "--", *merged], files, progress)


def _submit(manifest: Mapping[str, Any], options: Mapping[str, Any], count: int) -> list[Any]:
    policies = manifest["policies"]
    first = [it for it in policies if it["baseline"]]
    others = policies[len(first) :]
    options = {**options, "baseline": first[0]["path"] if first else None}
    for name in INPUTS:
        options[name] = [os.path.abspath(it) for it in several(options.get(name) or [])]
    listed = ray.put([os.path.abspath(it["path"]) for it in policies if it["gated"]])
    shared = ray.put(_read([*manifest["shared"], *(path for it in first for path in it["files"])]))
    task = ray.remote(num_cpus=options["threads"])(_rank_shard)
    pending = []
    for index in range(count):
        own = ray.put(_read([path for it in others[index::count] for path in it["files"]]))
        pending.append(
            task.remote(listed, shared, own, {**options, "shard": f"{index + 1}/{count}"})
        )
    return pending


def _read(paths: Sequence[str]) -> dict[str, bytes]:
    return {os.path.abspath(path): Path(path).read_bytes() for path in paths}


def _gather(pending: list[Any], progress: bool | None) -> list[dict[str, Any]]:
    waiting = pending
    with _jobs.Line.showing(progress) as line:
        try:
            while waiting:
                done, waiting = ray.wait(waiting, timeout=0.5)
                ray.get(done)
                line.show("shards", len(pending) - len(waiting), len(pending))
        finally:
            for task in waiting:
                ray.cancel(task)
    return [json.loads(it) for it in ray.get(pending)]


def _rank_shard(
    listed: list[str], shared: dict[str, bytes], own: dict[str, bytes], options: dict[str, Any]
) -> str:
    """Runs on a worker, with the caller's files at their own paths below a temporary folder."""
    files = Files()
    root = str(files.folder)
    for path, content in (shared | own).items():
        Path(root + path).parent.mkdir(parents=True, exist_ok=True)
        Path(root + path).write_bytes(content)
    # Of the other shards' policies, only the names count.
    for missing in [Path(root + it) for it in listed if not os.path.exists(root + it)]:
        missing.parent.mkdir(parents=True, exist_ok=True)
        missing.touch()
    options = options | {name: [root + it for it in options[name]] for name in INPUTS}
    job = _jobs.start(["rank", *words(options), "--", *(root + it for it in listed)])
    return _jobs.finish(job, progress=False).replace(root, "")


def _restore(part: dict[str, Any], policies: list[dict[str, Any]], scans: Any) -> None:
    """Names the files as the caller does, and checks that the worker read what the caller would."""
    known = {os.path.abspath(it["path"]): it for it in policies}
    for line in part["ranking"]:
        own = known[line["policy"]["path"]]
        if line["policy"]["fingerprint"] != own["fingerprint"]:
            raise Error(f"{own['path']}: a worker read it otherwise; has it changed meanwhile?")
        line["policy"]["path"] = own["path"]
    for failure in part["failed"]:
        if own := known.get(failure["policy"]["path"], {}):
            failure["policy"]["path"] = own["path"]
            failure["error"] = own["error"] or failure["error"]
    if scans is not None:
        part["scans"]["path"] = os.fspath(scans)
