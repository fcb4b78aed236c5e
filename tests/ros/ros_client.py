"""Runs the real node as a child process, and talks to it over DDS."""

import array
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
import rclpy
from ament_index_python.packages import get_package_prefix
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, HistoryPolicy, QoSProfile
from ros_policies import DESCRIPTION, sha256
from safecount.msg import (
    CounterexampleArray,
    ErrorReportArray,
    PolicyCheckpoint,
    PropertyDefinition,
    ViolationRateArray,
)
from safecount.srv import ListResults

ROOT = Path(__file__).resolve().parents[2]
NODE = Path(get_package_prefix("safecount")) / "lib/safecount/safecount_node"
PATIENCE_S = 120
LATCHED = QoSProfile(history=HistoryPolicy.KEEP_ALL, durability=DurabilityPolicy.TRANSIENT_LOCAL)
PLAIN = QoSProfile(history=HistoryPolicy.KEEP_ALL, durability=DurabilityPolicy.VOLATILE)


class Client:
    """One node under test, in a namespace of its own, and all that it has published."""

    def __init__(self, namespace, folder):
        self.namespace, self.log_file, self.process = namespace, folder / "node.log", None
        self.node = rclpy.create_node("client", namespace=namespace)
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self.publishers, self.services = {}, {}
        self.rate_history = self.listen(ViolationRateArray, "violation_rates")
        self.counterexample_history = self.listen(CounterexampleArray, "counterexamples")
        self.error_history = self.listen(ErrorReportArray, "errors")

    def listen(self, kind, topic, qos=LATCHED):
        history = []
        self.node.create_subscription(kind, f"safecount/{topic}", history.append, qos)
        return history

    @property
    def rates(self):
        return self.rate_history[-1].rates

    @property
    def counterexamples(self):
        return self.counterexample_history[-1].counterexamples

    @property
    def errors(self):
        return self.error_history[-1].errors

    @property
    def log(self):
        return self.log_file.read_text(errors="replace")

    def start(self, *remappings, params_file=None, **parameters):
        command = [NODE, "--ros-args", "-r", f"__ns:={self.namespace}"]
        for remapping in remappings:
            command += ["-r", remapping]
        if params_file:
            command += ["--params-file", params_file]
        # On a loaded machine, counts of a lower priority would hardly run.
        parameters.setdefault("niceness", 0)
        for name, value in parameters.items():
            command += ["-p", f"{name}:={value}"]
        self.run(command)

    def launch(self, file, *arguments):
        self.run([ROOT / "scripts/launch.sh", file, f"namespace:={self.namespace}", *arguments])

    def run(self, command):
        if self.process:
            self.forget()
        # The launch files keep their store in the home folder.
        options = {"env": os.environ | {"HOME": str(self.log_file.parent)}}
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(
                command, stdout=log, stderr=log, start_new_session=True, **options
            )
        self.wait(lambda: self.rate_history and self.counterexample_history and self.error_history)

    def forget(self):
        """Drops what a node that has ended sent, and the connections to it."""
        for _ in range(50):
            self.executor.spin_once(timeout_sec=0)
        for history in self.rate_history, self.counterexample_history, self.error_history:
            history.clear()
        for service in self.services.values():
            self.node.destroy_client(service)
        self.services = {}

    def stop(self, how=signal.SIGINT):
        if self.process.poll() is None:
            os.killpg(self.process.pid, how)
        try:
            return self.process.wait(PATIENCE_S)
        except subprocess.TimeoutExpired:
            os.killpg(self.process.pid, signal.SIGKILL)
            raise

    def close(self):
        self.executor.shutdown()
        self.node.destroy_node()
        if self.process:
            assert self.stop() == 0, self.log

    def wait(self, condition, may_stop=False):
        """Spins until `condition` returns something true, and returns that."""
        deadline = time.monotonic() + PATIENCE_S
        while not (result := condition()):
            assert may_stop or self.process.poll() is None, f"the node stopped:\n{self.log}"
            assert time.monotonic() < deadline, f"gave up at {self.rate_history[-1:]}\n{self.log}"
            self.executor.spin_once(timeout_sec=0.05)
        return result

    def publish(self, topic, message, qos):
        latched = qos.durability == DurabilityPolicy.TRANSIENT_LOCAL
        key = (topic, latched, qos.depth)
        if key not in self.publishers:
            self.publishers[key] = self.node.create_publisher(
                type(message), f"safecount/{topic}", qos
            )
        publisher = self.publishers[key]
        if self.process:
            # The node subscribes twice, and a plain publisher matches one of the two.
            self.wait(lambda: publisher.get_subscription_count() >= (2 if latched else 1))
        publisher.publish(message)

    def call(self, kind, name, /, **fields):
        if name not in self.services:
            self.services[name] = self.node.create_client(kind, f"safecount/{name}")
        self.wait(self.services[name].service_is_ready)
        response = self.services[name].call_async(kind.Request(**fields))
        self.wait(response.done)
        return response.result()

    def results(self):
        return self.call(ListResults, "list_results").rates

    source = staticmethod(PropertyDefinition)

    @staticmethod
    def checkpoint(data=b"", policy_id="robot", **fields):
        fields.setdefault("description", DESCRIPTION)
        return PolicyCheckpoint(policy_id=policy_id, data=array.array("B", data), **fields)

    def send_policy(self, data=b"", policy_id="robot", qos=PLAIN, **fields):
        self.publish("checkpoints", self.checkpoint(data, policy_id, **fields), qos)

    def send_properties(self, definition, source_id="rules", qos=PLAIN):
        self.publish("properties", self.source(source_id=source_id, definition=definition), qos)

    def rate(self, **fields):
        """Waits for a rate whose fields have these values."""
        return self.wait(lambda: next(matching(self.rates, fields), None))

    def error(self, **fields):
        """Waits for an error whose fields have these values."""
        return self.wait(lambda: next(matching(self.errors, fields), None))

    def finished(self, checkpoint, **fields):
        return self.rate(policy_sha256=sha256(checkpoint), finished=True, **fields)

    def counting(self, checkpoint):
        """Waits for figures from a count that has not ended."""
        return self.rate(policy_sha256=sha256(checkpoint), finished=False, backend="cpu")

    def counterexamples_of(self, rate):
        """Waits for as many counterexamples as a finished rate announces."""
        names = ["policy_id", "policy_sha256", "source_id", "property"]
        fields = {name: getattr(rate, name) for name in names}

        def found():
            return list(matching(self.counterexamples, fields))

        assert rate.counterexample_count > 0
        self.wait(lambda: len(found()) == rate.counterexample_count)
        return found()

    def every_rate(self):
        return [rate for message in self.rate_history for rate in message.rates]


def matching(messages, fields):
    return (m for m in messages if all(getattr(m, name) == fields[name] for name in fields))


def assert_exact(rate, expected):
    assert rate.finished and rate.exact
    assert rate.certified_lower <= expected <= rate.certified_upper
    assert rate.estimate == pytest.approx(expected, abs=1e-9)
