"""The `safecount` command of a wheel."""

import os
import signal
import sys

from safecount import _native


def main() -> int:
    # Python's handler would only run after the command.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(os.path.abspath(sys.argv[0]), sys.argv[1:])
