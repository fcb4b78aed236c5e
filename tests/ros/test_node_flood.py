"""Past its limits the node refuses, says so, and locks for whatever it should have watched."""

from diagnostic_msgs.msg import DiagnosticArray
from ros_lidar import POLICY, RISKY_M, RULES, Lidar, scan
from ros_policies import with_rate
from ros_threads import frozen, threads
from safecount.msg import SafetyStatus
from safecount.srv import LoadPolicy, LoadProperties

WAITING, SOURCES = 4096, 1024


def listen_for_drops(client):
    """Returns a function for how many messages the node says that it has dropped."""
    heard = []
    client.node.create_subscription(DiagnosticArray, "/diagnostics", heard.append, 10)

    def dropped():
        values = (it for message in heard for status in message.status for it in status.values)
        return max((int(it.value) for it in values if it.key == "dropped"), default=0)

    return dropped


def load_source(client, source_id, definition):
    source = client.source(source_id=source_id, definition=definition)
    return client.call(LoadProperties, "load_properties", source=source)


def test_a_full_queue_drops_checkpoints_and_locks_only_for_the_deployed_one(client):
    lidar, dropped = Lidar(client), listen_for_drops(client)
    lidar.deploy()
    lidar.unlock()
    candidate = with_rate(0.5)
    # A plain publisher's messages are lost until the node has discovered it.
    client.send_policy(candidate, "candidate0")
    client.rate(policy_id="candidate0")
    with frozen(*threads(client, "coordinator")):
        for number in range(WAITING + 100):
            client.send_policy(candidate, f"candidate{number % 4}")
        client.wait(lambda: dropped() == 100)
        assert lidar.see(scan(RISKY_M)).locked and not lidar.see(scan()).locked

        late = client.checkpoint(candidate, "late")
        answer = client.call(LoadPolicy, "load_policy", checkpoint=late)
        assert not answer.success and "more than 4096 messages" in answer.message
        client.send_policy(with_rate(0.25), deployed=True)
        lidar.assert_locked(lidar.refused(scan(), "past a limit"), SafetyStatus.UNKNOWN)
        first_locked = len(lidar.locks) - 1

    assert "more than 4096 messages" in client.error(policy_id="robot").message
    # The last message under each id was dropped, so no earlier one may stand.
    client.wait(lambda: len(client.errors) == 6 and not client.rates)
    lidar.assert_locked(lidar.refused(scan(), "was refused"), SafetyStatus.UNKNOWN)
    assert all(lock.data for lock in lidar.locks[first_locked:])
    assert client.log.count("dropped so far") == 7
    lidar.deploy(POLICY)
    lidar.unlock()


def test_a_source_without_room_locks_until_its_error_is_withdrawn(client):
    lidar, dropped = Lidar(client), listen_for_drops(client)
    for number in range(SOURCES + 50):
        client.send_properties("junk", f"source{number}")
    assert "more than 1024 sources" in client.error(source_id="").message
    client.wait(lambda: dropped() == 50 and len(client.errors) == SOURCES + 1)
    for number in range(SOURCES):
        client.send_properties("", f"source{number}")
    client.wait(lambda: len(client.errors) == 1)
    assert lidar.load().success
    lidar.assert_locked(lidar.refused(scan(), '"source1024" was dropped'), SafetyStatus.UNKNOWN)
    assert load_source(client, "", "").success
    lidar.deploy()
    lidar.unlock()


def test_a_source_that_was_too_much_is_watched_when_it_is_sent_again(client):
    lidar, padded = Lidar(client), RULES + "#" * (11 << 20)
    lidar.deploy()
    assert all(load_source(client, name, padded).success for name in "ab")
    assert "more than 32 MiB" in load_source(client, "c", padded).message
    assert load_source(client, "a", "").success
    lidar.assert_locked(lidar.refused(scan(), "more than 32 MiB"), SafetyStatus.UNKNOWN)
    assert load_source(client, "c", padded).success
    lidar.skip(1)
    lidar.unlock()


def test_the_newest_scan_of_a_flood_decides_and_a_huge_one_locks(client):
    lidar, clear = Lidar(client), scan()
    lidar.deploy()
    for _ in range(3000):
        lidar.send(clear)
    lidar.assert_locked(lidar.see(scan(RISKY_M)), SafetyStatus.AT_RISK)
    lidar.unlock()
    assert lidar.refused(scan(rays=65_537), "more than 65536 rays").locked
