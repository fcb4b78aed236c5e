"""What the node's benchmarks share. Run them with ROS sourced, under scripts/isolated.sh."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import rclpy
from ament_index_python.packages import get_package_prefix
from rclpy.signals import SignalHandlerOptions

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
sys.path.append(str(EXAMPLES))


@contextmanager
def node(*arguments: str, prefix: Sequence[str] = ()) -> Iterator[int]:
    """Starts ROS and the node, with these ROS arguments, and yields the node's process id."""
    if not os.environ.get("SAFECOUNT_ISOLATED"):
        sys.exit("run this under scripts/isolated.sh")
    program = Path(get_package_prefix("safecount")) / "lib/safecount/safecount_node"
    with tempfile.TemporaryDirectory() as logs, tempfile.TemporaryFile("w+") as log:
        os.environ["ROS_LOG_DIR"] = logs
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        process = subprocess.Popen([*prefix, program, "--ros-args", *arguments], stderr=log)
        try:
            yield process.pid
        finally:
            process.send_signal(signal.SIGINT)
            rclpy.shutdown()
            if process.wait() != 0:
                log.seek(0)
                sys.exit(f"the node failed:\n{log.read()}")
