#!/usr/bin/env python3
"""Regenerates the manual's figures: runs each page's benchmarks, and rewrites their tables.

A page marks a table with its section, and with the script and the options that print it:

    <!-- exact: exact.py --rounds 5 -->
    ...
    <!-- end -->
"""

import argparse
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MARKER = re.compile(r"^<!-- ([a-z-]+): (\w+\.py.*?) -->$", re.MULTILINE)
END = "<!-- end -->"
WITH_ROS = ["bash", "-c", '. scripts/ros-env.sh && exec scripts/isolated.sh python3 "$@"', "bash"]


@dataclass(frozen=True)
class Figure:
    page: Path
    section: str
    command: str

    def words(self) -> list[str]:
        return shlex.split(f"benches/{self.command}")

    def needs_ros(self) -> bool:
        return "\nimport running\n" in (ROOT / self.words()[0]).read_text()

    def replace(self, text: str, output: str) -> str:
        """A script that prints nothing has written a file of its own."""
        marker = f"<!-- {self.section}: {self.command} -->\n"
        before, found, rest = text.partition(marker)
        old, end, after = rest.partition(END)
        if not (found and end) or MARKER.search(old):
            sys.exit(f"{self.page}: {marker.strip()} is gone, or lacks its {END}")
        new = f"`benches/{self.command}`:\n\n{output.strip()}\n\n" if output.strip() else old
        return before + marker + new + END + after


def figures(folder: Path) -> list[Figure]:
    return [
        Figure(page, *marker)
        for page in sorted(folder.glob("*.md"))
        for marker in MARKER.findall(page.read_text())
    ]


def build(chosen: list[Figure], binary: Path | None) -> Path:
    """The package's build includes the command."""
    if any(figure.needs_ros() for figure in chosen):
        subprocess.run(["scripts/build-ros.sh"], cwd=ROOT, check=True)
    elif binary is None:
        command = ["cargo", "build", "--locked", "--release", "--target-dir", "target"]
        subprocess.run(command, cwd=ROOT, check=True)
    return (binary or ROOT / "target/release/safecount").resolve()


def measure(figure: Figure, binary: Path) -> str | None:
    """What the benchmark prints, which is also shown as it comes. None if it fails."""
    command = [sys.executable, *figure.words(), "--binary", str(binary)]
    if figure.needs_ros():
        command = [*WITH_ROS, *figure.words()]
    print(f"\n## {figure.section}: {figure.command}", flush=True)
    output = ""
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout or ():
            print(line, end="", flush=True)
            output += line
    return output if process.returncode == 0 else None


def main() -> None:
    known = figures(ROOT / "docs")
    names = dict.fromkeys(figure.section for figure in known)
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(names)}; default: all")
    parser.add_argument("--binary", type=Path, help="default: a release build, which is made")
    parser.add_argument("--ros", choices=["with", "without", "only"], default="with")
    parser.add_argument("--print", action="store_true", help="leave the pages as they are")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.sections if name not in names]:
        parser.error(f"no section is called {unknown[0]}; there are {', '.join(names)}")

    chosen = [
        figure
        for figure in known
        if figure.section in (arguments.sections or names)
        and arguments.ros != ("without" if figure.needs_ros() else "only")
        and not (arguments.print and figure.section == "screenshot")
    ]
    for figure in chosen:
        figure.replace(figure.page.read_text(), "")
    binary, failed = build(chosen, arguments.binary), []
    for figure in chosen:
        output = measure(figure, binary)
        if output is None:
            failed.append(figure.command)
        elif not arguments.print:
            figure.page.write_text(figure.replace(figure.page.read_text(), output))
    if failed:
        sys.exit(f"these failed, and their tables are unchanged: {'; '.join(failed)}")


if __name__ == "__main__":
    main()
