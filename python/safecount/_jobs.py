"""Waits for the native code, with Ctrl-C and a line of progress."""

import contextlib
import sys
import time
from collections.abc import Iterator
from typing import TextIO

from safecount import _native
from safecount.errors import Error

POLL_MILLISECONDS = 100
QUIET_SECONDS = 1.0


def start(words: list[str]) -> _native.Job:
    return _native.Job(_native.__file__, words)


def finish(job: _native.Job, progress: bool | None) -> str:
    """The job's result. An interrupt stops the job, and goes on to the caller."""
    with Line.showing(progress) as line:
        try:
            while (result := job.wait(POLL_MILLISECONDS)) is None:
                if state := job.progress():
                    line.show(*state)
        except Error:
            raise
        except BaseException:
            job.cancel()
            # Its threads must not outlive the interpreter.
            with contextlib.suppress(Error):
                while job.wait(POLL_MILLISECONDS) is None:
                    pass
            raise
    return result


class Line:
    """One line on stderr that is written over. A short call shows none."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream, self._width, self._start = stream, 0, time.monotonic()

    @classmethod
    @contextlib.contextmanager
    def showing(cls, progress: bool | None) -> Iterator["Line"]:
        """Unless `progress` says otherwise, it shows on a terminal and in a notebook."""
        if progress is None:
            progress = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        line = cls(sys.stderr if progress else None)
        try:
            yield line
        finally:
            line._write("")

    def show(self, title: str, done: int, steps: int | None, known: str = "") -> None:
        if (seconds := time.monotonic() - self._start) >= QUIET_SECONDS:
            figure = f"{done / steps:.0%}" if steps else str(done)
            self._write(f"{title} {figure} {seconds:.0f} s  {known}"[:79])

    def _write(self, text: str) -> None:
        if self._stream and (text or self._width):
            self._stream.write(f"\r{text:{self._width}}" + ("" if text else "\r"))
            self._stream.flush()
            self._width = len(text)
