"""Violation rates and counterexamples for neural robot policies.

>>> report = count("examples/careful.policy.yaml", "examples/scenes.properties.yaml")
>>> report.results[1].verdict
'safe'

The functions do what the subcommands of `safecount` do, with their options as keywords.
`safecount.sb3` has a callback for Stable-Baselines3, and `safecount.ray` ranks on a cluster.
"""

import pkgutil

from safecount._api import count, evaluate, rank, replay, verify
from safecount._native import VERSION
from safecount.errors import (
    Error,
    FileError,
    InvalidError,
    MismatchError,
    SettingsError,
    UnsupportedError,
)
from safecount.results import Counterexample, Ranking, Replay, Report, Result

# ROS generates `safecount.msg` and `safecount.srv` in a folder of its own.
__path__ = pkgutil.extend_path(__path__, __name__)
__version__ = VERSION
__all__ = [
    "Counterexample",
    "Error",
    "FileError",
    "InvalidError",
    "MismatchError",
    "Ranking",
    "Replay",
    "Report",
    "Result",
    "SettingsError",
    "UnsupportedError",
    "count",
    "evaluate",
    "rank",
    "replay",
    "verify",
]
