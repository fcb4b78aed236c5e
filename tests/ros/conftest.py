import itertools
import os

import pytest
import rclpy
from rclpy.signals import SignalHandlerOptions

pytest.register_assert_rewrite("ros_client", "ros_lidar")
namespaces = (f"/test{number}" for number in itertools.count())


@pytest.fixture(scope="session", autouse=True)
def ros(tmp_path_factory):
    if not os.environ.get("SAFECOUNT_ISOLATED"):
        pytest.fail("run the ROS tests with `make test`, or under scripts/isolated.sh")
    os.environ["ROS_LOG_DIR"] = str(tmp_path_factory.mktemp("ros_log"))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    yield
    rclpy.shutdown()


def open_client(folder):
    from ros_client import Client

    client = Client(next(namespaces), folder)
    yield client
    client.close()


@pytest.fixture
def client(tmp_path):
    """A client whose node is not started yet."""
    yield from open_client(tmp_path)


@pytest.fixture(scope="module")
def shared_client(tmp_path_factory):
    """Likewise, for all tests of a file."""
    yield from open_client(tmp_path_factory.mktemp("shared"))


@pytest.fixture
def node(client):
    """A client of a running node, whose counts end only when they are exact."""
    client.start(time_limit=3600, method="exact")
    return client
