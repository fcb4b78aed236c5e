#!/usr/bin/env python3
"""How well a box, a scene and a drive rank twelve policies by their crashes in the simulator."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import common
import numpy as np
import onnxruntime

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
SEEDS = (11, 12)
# The first property of each file is counted.
KINDS = {"Box": "navigation", "Scene": "scenes", "Drive": "drive"}


def collisions(policy: Path) -> float:
    sys.path.insert(0, str(EXAMPLES))
    import train

    session = onnxruntime.InferenceSession(policy)
    return train.evaluate(lambda seen: session.run(None, {"observation": seen})[0])[1]


def retrained(folder: Path) -> dict[str, Path]:
    """Trains the policies that `folder` lacks."""
    command = [sys.executable, str(EXAMPLES / "train.py")]
    trainings = [
        subprocess.Popen(
            [*command, "--seed", str(seed), "--out", str(folder / f"seed{seed}")],
            stdout=sys.stderr,
            env=os.environ | {"OMP_NUM_THREADS": "1"},
        )
        for seed in SEEDS
        if not (folder / f"seed{seed}/careful.onnx").exists()
    ]
    if any(training.wait() for training in trainings):
        sys.exit("the training failed")
    return {
        f"`{path.stem}`, seed {seed}": path
        for seed in SEEDS
        for path in (folder / f"seed{seed}").glob("*.onnx")
    }


def ranks(values: list[float]) -> list[float]:
    """Ties share the mean of their ranks."""
    return [sum((other < value) + (other <= value) for other in values) / 2 for value in values]


def table(binary: Path, folder: Path) -> None:
    policies = {f"`{path.stem}`": path for path in (EXAMPLES / "policies").glob("*.onnx")}
    policies |= retrained(folder)
    crashes = {name: collisions(path) for name, path in policies.items()}
    describe = ["--describe", str(EXAMPLES / "navigation.policy.yaml")]
    rates: dict[str, list[float]] = {kind: [] for kind in KINDS}
    names = sorted(policies, key=crashes.__getitem__)
    common.print_titles("Policy", "Collides", *(f"{kind}: `{KINDS[kind]}`" for kind in KINDS))
    for name in names:
        for kind, stem in KINDS.items():
            properties = EXAMPLES / f"{stem}.properties.yaml"
            run = common.count(binary, policies[name], properties, "--time-limit 3", *describe)
            rates[kind].append(run.result["estimate"])
        shares = [crashes[name], *(own[-1] for own in rates.values())]
        common.print_cells(name, *(f"{100 * share:.3g}%" for share in shares))
    truth = ranks([crashes[name] for name in names])
    agreements = (np.corrcoef(truth, ranks(own))[0, 1] for own in rates.values())
    common.print_cells("Rank correlation", "", *(f"{it:.2f}" for it in agreements))


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--keep", type=Path, help="a folder for the retrained policies")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        table(arguments.binary, arguments.keep or Path(folder))


if __name__ == "__main__":
    main()
