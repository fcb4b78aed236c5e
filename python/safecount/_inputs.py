"""Turns the functions' arguments into the words and the files of a subcommand."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from safecount.errors import Error, InvalidError, SettingsError


@runtime_checkable
class Model(Protocol):
    """A Stable-Baselines3 model."""

    num_timesteps: int

    def save(self, path: str, /) -> None: ...

    def get_vec_normalize_env(self) -> Any: ...


Stored = str | os.PathLike[str] | bytes
Policy = Stored | Mapping[str, Any] | Model | tuple[Model, Any]
Document = Stored | Mapping[str, Any]


def words(options: Mapping[str, Any]) -> list[str]:
    found = []
    for keyword, value in options.items():
        option = "--" + keyword.rstrip("_").replace("_", "-")
        if isinstance(value, Mapping):
            value = [f"{name}={_json(own)}" for name, own in value.items()]
        for one in value if isinstance(value, list | tuple) else [value]:
            if one is True:
                found.append(option)
            elif one is not None and one is not False:
                found.append(f"{option}={os.fspath(one) if isinstance(one, os.PathLike) else one}")
    return found


def several(given: Any) -> list[Any]:
    """One policy or document, or a sequence of them, as a list."""
    is_sequence = isinstance(given, Sequence) and not isinstance(given, str | bytes)
    return list(given) if is_sequence and not _is_pair(given) else [given]


def save_model(model: Model | tuple[Model, Any], stem: Path) -> list[Path]:
    """Saves a model and any VecNormalize as `CheckpointCallback` does, so they load as one."""
    own, statistics = model if isinstance(model, tuple) else (model, model.get_vec_normalize_env())
    paths = [Path(f"{stem}_{own.num_timesteps}_steps.zip")]
    own.save(str(paths[0]))
    if statistics is not None:
        paths.append(Path(f"{stem}_vecnormalize_{own.num_timesteps}_steps.pkl"))
        statistics.save(str(paths[1]))
    return paths


class Files:
    """A folder for the arguments that are not files. It lasts as long as this object."""

    def __init__(self) -> None:
        self._prefixes: list[str] = []

    @cached_property
    def folder(self) -> Path:
        folder = tempfile.mkdtemp(prefix="safecount-")
        weakref.finalize(self, _remove, folder, os.getpid())
        return Path(folder).resolve()

    def policy(self, policy: Policy, name: str = "policy") -> str:
        if isinstance(policy, tuple | Model) and (_is_pair(policy) or isinstance(policy, Model)):
            return str(save_model(policy, self._place(name))[0])
        return self.document(policy, name)

    def document(self, document: object, name: str) -> str:
        if isinstance(document, str | os.PathLike):
            return os.fsdecode(document)
        if isinstance(document, Mapping):
            path = self._place(f"{name}.yaml")
            path.write_text(_json(_moved(document, path.parent)), encoding="utf-8")
        elif isinstance(document, bytes | bytearray | memoryview):
            path = self._place(name)
            path.write_bytes(document)
        else:
            raise TypeError(
                f"{name}: expected a path, bytes or a dict, not {type(document).__name__}"
            )
        return str(path)

    def described(self, description: Document | None) -> str | None:
        return None if description is None else self.document(description, "description")

    def plain(self, text: str) -> str:
        """Without the folder's name, which means nothing to the caller."""
        for prefix in self._prefixes:
            text = text.replace(prefix, "")
        return text

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
        try:
            yield
        except Error as error:
            raise type(error)(self.plain(str(error))) from None

    def _place(self, name: str) -> Path:
        """Each has its own folder, since a checkpoint's neighbours can matter."""
        if name != Path(name).name or name in ("", ".."):
            raise SettingsError(f"{name!r} cannot name a policy")
        folder = self.folder / str(len(self._prefixes))
        folder.mkdir()
        self._prefixes.append(f"{folder}{os.sep}")
        return folder / name


def _remove(folder: str, owner: int) -> None:
    """A forked environment that ends must leave its parent's files."""
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


def _is_pair(given: object) -> bool:
    is_model_first = isinstance(given, tuple) and len(given) == 2 and isinstance(given[0], Model)
    return is_model_first and isinstance(given, tuple) and hasattr(given[1], "normalize_obs")


def _moved(document: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The paths of a description in `folder`, where they were given from the working directory."""
    moved = dict(document)
    if isinstance(moved.get("checkpoint"), str | os.PathLike):
        moved["checkpoint"] = os.path.relpath(moved["checkpoint"], folder)
    if isinstance(recorded := moved.get("recorded"), Mapping) and "file" in recorded:
        moved["recorded"] = {**recorded, "file": os.path.relpath(recorded["file"], folder)}
    return moved


def _json(value: object) -> str:
    """YAML reads JSON. Numpy's values and paths are written as Python's own."""

    def plain(other: Any) -> Any:
        if isinstance(other, Mapping):
            return dict(other)
        return other.tolist() if hasattr(other, "tolist") else os.fspath(other)

    try:
        return json.dumps(value, default=plain, allow_nan=False, ensure_ascii=False, indent=1)
    except ValueError as error:
        raise InvalidError(f"a dict holds a number that is not finite: {error}") from None
