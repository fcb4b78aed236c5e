"""Counts every property of the published policies, and checks each rate against sampled hits."""

import json
import math
import sys
from pathlib import Path

import common

DESCRIPTIONS = Path(__file__).resolve().parents[1] / "tests" / "policies"

# The hits may be this many standard errors from our bounds.
ERRORS = 4


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--time-limit", type=float, default=60, help="seconds for each property")
    parser.add_argument("--only", default="", help="part of the names of the properties to count")
    parser.add_argument("--method", default="auto", help="prove gives the closest certified bounds")
    parser.add_argument("--threads", type=int, help="default: every core")
    arguments = parser.parse_args()
    options = f"--time-limit {arguments.time_limit} --method {arguments.method}"
    if arguments.threads:
        options += f" --threads {arguments.threads}"
    folder = common.data() / "policies"
    titles = ["Sampled", "Certified", "Width", "Statistical, 99%", "Verdict", "Time"]
    common.print_titles("Policy and property", "Activations", "Free inputs", *titles)
    for policy in json.loads((folder / "manifest.json").read_text()):
        description = DESCRIPTIONS / f"{policy['file']}.policy.yaml"
        described = ["--describe", str(description)] if description.exists() else []
        for rule in policy["properties"]:
            if arguments.only not in rule["file"]:
                continue
            files = folder / policy["file"], folder / rule["file"]
            run = common.count(arguments.binary, *files, options, *described)
            check(run, rule["hits"], rule["samples"])
            common.print_cells(
                rule["file"].removesuffix(".vnnlib"),
                ", ".join(dict.fromkeys(policy["architecture"]["activations"])),
                str(rule["free_inputs"]),
                f"{rule['hits'] / rule['samples']:.5f}",
                bounds(run, "certified"),
                "" if run.result["exact"] else f"{run.width():.3g}",
                "" if run.result["exact"] else bounds(run, "statistical"),
                run.result["verdict"],
                f"{run.seconds:.1f} s",
            )


def check(run: common.Run, hits: int, samples: int) -> None:
    rate = hits / samples
    error = ERRORS * math.sqrt(rate * (1 - rate) / samples) + 2 * ERRORS / samples
    for own in run.result["certified"], run.result["statistical"]:
        if own and not own["lower"] - error <= rate <= own["upper"] + error:
            sys.exit(f"{run.result['property']}: the bounds {own} miss the sampled rate {rate}")


def bounds(run: common.Run, kind: str) -> str:
    own = run.result[kind]
    if own is None:
        return ""
    if run.result["exact"]:
        return f"exactly {run.result['estimate']:.9g}"
    return f"{math.floor(own['lower'] * 1e5) / 1e5:g} to {math.ceil(own['upper'] * 1e5) / 1e5:g}"


if __name__ == "__main__":
    main()
