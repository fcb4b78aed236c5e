import itertools
import os

import pytest
import rclpy
from rclpy.signals import SignalHandlerOptions

pytest.register_assert_rewrite("ros_client")
namespaces = (f"/test{number}" for number in itertools.count())


@pytest.fixture(scope="session", autouse=True)
def ros(tmp_path_factory):
    if not os.environ.get("SAFECOUNT_ISOLATED"):
        pytest.fail("run the ROS tests with `make test`, or under scripts/isolated.sh")
    os.environ["ROS_LOG_DIR"] = str(tmp_path_factory.mktemp("ros_log"))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    yield
    rclpy.shutdown()


@pytest.fixture
def client(tmp_path):
    """A client whose node is not started yet."""
    from ros_client import Client

    client = Client(next(namespaces), tmp_path)
    yield client
    client.close()


@pytest.fixture
def node(client):
    """A client of a running node, whose counts end only when they are exact."""
    client.start(time_limit=3600, method="exact")
    return client
