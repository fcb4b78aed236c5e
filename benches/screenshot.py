#!/usr/bin/env python3
"""Ranks the example policies, and pictures the top of that page in docs/report.png."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import common
from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
WIDTH, HEIGHT = 1200, 996
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --hide-scrollbars --blink-settings=preferredColorScheme=1
"""


def main() -> None:
    binary = common.parser(__doc__).parse_args().binary.resolve()
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        sys.exit("install chromium")
    with tempfile.TemporaryDirectory() as name:
        page, shot = Path(name) / "report.html", Path(name) / "report.png"
        rank = [str(binary), "rank", "policies", "--no-store", "--html", str(page)]
        rank += ["--describe", "navigation.policy.yaml"]
        rank += ["--properties", "scenes.properties.yaml"]
        subprocess.run(rank, cwd=ROOT / "examples", stdout=sys.stderr, check=True)
        # The window's frame may take some of its height.
        flags = [*FLAGS.split(), f"--user-data-dir={name}", f"--window-size={WIDTH},{2 * HEIGHT}"]
        flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        command = [chromium, *flags, f"--screenshot={shot}", page.as_uri()]
        subprocess.run(command, capture_output=True, check=True)
        # A palette makes the file a third of the size.
        top = Image.open(shot).convert("RGB").crop((0, 0, WIDTH, HEIGHT))
        top.quantize(method=Image.Quantize.MAXCOVERAGE).save(
            ROOT / "docs/report.png", optimize=True
        )


if __name__ == "__main__":
    main()
