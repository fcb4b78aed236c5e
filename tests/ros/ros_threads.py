"""Finds and holds the threads of a node under test."""

import ctypes
import os
import platform
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT, WAIT_FOR_THREADS = 17, 0x4206, 0x4207, 0x40000000
FUTEX = {"x86_64": "202", "aarch64": "98"}


def threads(client, prefix):
    names = Path(f"/proc/{client.process.pid}/task").glob("*/comm")
    return [int(name.parent.name) for name in names if name.read_text().startswith(prefix)]


@contextmanager
def frozen(thread, is_busy=False):
    """Holds one thread of the node, as a debugger does, when it waits and so holds no lock."""
    ptrace = ctypes.CDLL(None, use_errno=True).ptrace
    ptrace.argtypes = [ctypes.c_long] * 4
    while True:
        if ptrace(PTRACE_SEIZE, thread, 0, 0) != 0:
            pytest.skip(f"ptrace is refused: {os.strerror(ctypes.get_errno())}")
        ptrace(PTRACE_INTERRUPT, thread, 0, 0)
        os.waitpid(thread, WAIT_FOR_THREADS)
        call = Path(f"/proc/{thread}/syscall").read_text().split()[0]
        if is_busy or call == FUTEX[platform.machine()]:
            break
        ptrace(PTRACE_DETACH, thread, 0, 0)
        time.sleep(0.01)
    try:
        yield
    finally:
        ptrace(PTRACE_DETACH, thread, 0, 0)
