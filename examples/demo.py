"""Launches the node, sends it the example policies and properties, and prints what it finds.

Then it drives a bad and a good policy toward a wall, with and without the node's lock.

Run it with `make demo`. `Client` is also a model for a program of your own.
"""

import array
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import rclpy
from ament_index_python.packages import get_package_prefix
from rclpy.qos import DurabilityPolicy, HistoryPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from robot import Robot, drive
from safecount.msg import (
    Counterexample,
    CounterexampleArray,
    ErrorReport,
    ErrorReportArray,
    PolicyCheckpoint,
    PropertyDefinition,
    ViolationRate,
    ViolationRateArray,
)
from simulator import Scenes

EXAMPLES = Path(__file__).resolve().parent
PATIENCE_S = 600
VERDICTS = {
    ViolationRate.UNKNOWN: "unknown",
    ViolationRate.SAFE: "safe",
    ViolationRate.UNSAFE: "unsafe",
}


class Client:
    """Sends to the node, and keeps the last set that it published on each topic."""

    def __init__(self) -> None:
        self.rates: list[ViolationRate] = []
        self.counterexamples: list[Counterexample] = []
        self.errors: list[ErrorReport] = []
        self.node = node = rclpy.create_node("safecount_demo")

        # Latched with their whole history, so it does not matter whether the node is up yet.
        latched = DurabilityPolicy.TRANSIENT_LOCAL
        inputs = QoSProfile(history=HistoryPolicy.KEEP_ALL, durability=latched)
        self.checkpoints = node.create_publisher(PolicyCheckpoint, "safecount/checkpoints", inputs)
        self.properties = node.create_publisher(PropertyDefinition, "safecount/properties", inputs)

        def keep(kind: type, topic: str, field: str) -> None:
            node.create_subscription(
                kind,
                f"safecount/{topic}",
                lambda message: setattr(self, field, list(getattr(message, field))),
                QoSProfile(depth=1, durability=latched),
            )

        keep(ViolationRateArray, "violation_rates", "rates")
        keep(CounterexampleArray, "counterexamples", "counterexamples")
        keep(ErrorReportArray, "errors", "errors")

    def send_policy(self, checkpoint: Path, description: Path) -> None:
        message = PolicyCheckpoint(policy_id=checkpoint.stem, description=description.read_text())
        message.data = array.array("B", checkpoint.read_bytes())
        self.checkpoints.publish(message)

    def send_properties(self, source_id: str, file: Path) -> None:
        self.properties.publish(
            PropertyDefinition(source_id=source_id, definition=file.read_text())
        )

    def wait(self, done: Callable[[], bool], running: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while not done():
            if self.errors:
                raise RuntimeError("; ".join(error.message for error in self.errors))
            if not running():
                raise RuntimeError("the node stopped")
            if time.monotonic() > deadline:
                raise RuntimeError(f"no answer within {PATIENCE_S} s")
            rclpy.spin_once(self.node, timeout_sec=0.1)

    def has_counted(self, policies: int) -> bool:
        return (
            len({rate.policy_id for rate in self.rates}) == policies
            and all(rate.finished and rate.stopped != "error" for rate in self.rates)
            and len(self.counterexamples) == sum(rate.counterexample_count for rate in self.rates)
        )


@contextmanager
def launched() -> Iterator[Callable[[], bool]]:
    """Runs the node, and yields a test for its still running. Shows its log on failure."""
    node = Path(get_package_prefix("safecount")) / "lib/safecount/safecount_node"
    command = [str(node), "--ros-args", "--params-file", str(EXAMPLES / "simulation.yaml")]
    with tempfile.TemporaryFile("w+") as log:
        launch = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
        try:
            yield lambda: launch.poll() is None
        except RuntimeError:
            log.seek(0)
            sys.stderr.write(log.read())
            raise
        finally:
            if launch.poll() is None:
                os.killpg(launch.pid, signal.SIGINT)
            launch.wait()


def print_rates(rates: list[ViolationRate]) -> None:
    rows = [("policy", "property", "verdict", "violation rate", "time")]
    for rate in rates:
        share = f"{rate.estimate:11.6%}"
        if not rate.exact:
            share = f"{rate.certified_lower:.4%} to {rate.certified_upper:.4%}"
        verdict = VERDICTS[rate.verdict]
        rows.append((rate.policy_id, rate.property, verdict, share, f"{rate.seconds:.2f} s"))
    print_table(rows)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def print_counterexample(found: Counterexample) -> None:
    print(f"One situation in which {found.policy_id} violates {found.property}:\n")
    scan = found.scan
    for index, reading in reversed(list(enumerate(scan.ranges))):
        angle = round(math.degrees(scan.angle_min + index * scan.angle_increment))
        side = "left" if angle > 0 else "right" if angle < 0 else "ahead"
        bar = "-" * round(40 * reading / scan.range_max)
        print(f"  {abs(angle):3} deg {side:5} {reading:5.2f} m  {bar}|")
    for feature in found.features:
        print(f"  {feature.name}: {feature.value:.4g}")
    commands = [f"{command.name} {command.value:.4g}" for command in found.commands]
    print(f"\nThere the policy chooses: {', '.join([*found.actions, *commands])}")


def print_findings(client: Client) -> None:
    print_rates(client.rates)
    if client.counterexamples:
        rate_of = {(rate.policy_id, rate.property): rate.estimate for rate in client.rates}
        print()
        print_counterexample(
            max(client.counterexamples, key=lambda found: rate_of[found.policy_id, found.property])
        )


def drive_toward_a_wall() -> list[tuple[str, ...]]:
    robot = Robot()
    robot.require("collision", (EXAMPLES / "collision.properties.yaml").read_text())
    rows: list[tuple[str, ...]] = [("policy", "monitor", "outcome", "")]
    for name in "reckless", "careful":
        checkpoint = EXAMPLES / "policies" / f"{name}.onnx"
        robot.deploy(checkpoint, (EXAMPLES / "navigation.policy.yaml").read_text())
        for monitor, monitored in ("none", None), ("lock", robot), ("shield", robot):
            scene = Scenes.single(walls=[[(1.5, -0.6), (1.5, 0.6)]], goal=(3, 0), pose=(0, 0, 0))
            (end,) = drive(checkpoint, scene, monitored, shield=monitor == "shield")
            detail = ""
            if end == "stopped":
                risks = [rate.property for rate in robot.status.live_rates if rate.upper > 0]
                room = scene.clearance(scene.position)[0]
                detail = f"{room:.2f} m from the wall, at risk of {', '.join(risks)}"
            rows.append((name, monitor, end, detail))
    return rows


def main() -> None:
    checkpoints = sorted((EXAMPLES / "policies").glob("*.onnx"))
    print(f"Launching the node, and sending it {len(checkpoints)} policies.\n", flush=True)
    with launched() as running:
        client = Client()
        client.send_properties("navigation", EXAMPLES / "navigation.properties.yaml")
        for checkpoint in checkpoints:
            client.send_policy(checkpoint, EXAMPLES / "navigation.policy.yaml")
        client.wait(lambda: client.has_counted(len(checkpoints)), running)

        print_findings(client)
        print("\nDriving toward a wall 1.5 m ahead, with the goal behind it.\n", flush=True)
        print_table(drive_toward_a_wall())


if __name__ == "__main__":
    # Either signal raises KeyboardInterrupt, which stops the node on its way out.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        main()
    except RuntimeError as error:
        sys.exit(f"demo: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        rclpy.shutdown()
