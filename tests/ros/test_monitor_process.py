"""Hazards that need a node of their own: its start, its clocks, its threads and its end."""

import os
import signal

from geometry_msgs.msg import TwistStamped
from ros_client import PLAIN
from ros_lidar import POLICY, RISKY_M, Lidar, scan
from ros_policies import DESCRIPTION, endless, sha256, wall
from ros_threads import frozen, threads
from safecount.msg import SafetyStatus


def test_start_up_is_locked_and_shutdown_locks_last(client):
    lidar = Lidar(client, gate_cmd_vel="true", cmd_vel_stamped="true")
    lidar.assert_locked(lidar.refused(scan(), "no policy is deployed"), SafetyStatus.UNKNOWN)
    lidar.deploy()
    assert all(lock.data for lock in lidar.locks)
    lidar.unlock()

    command = TwistStamped()
    command.header.frame_id, command.twist.angular.z = "base", 0.5
    gated = client.listen(TwistStamped, "cmd_vel", PLAIN)
    commands = client.node.create_publisher(TwistStamped, "cmd_vel", 1)
    client.wait(lambda: commands.publish(command) or command in gated)

    def has_locked():
        last = gated[-1]
        is_halted = (last.twist.angular.z, last.header.frame_id) == (0, "base")
        return is_halted and lidar.locks[-1].data and "shutting down" in lidar.statuses[-1].reason

    client.process.send_signal(signal.SIGTERM)
    client.wait(has_locked, may_stop=True)
    assert client.process.wait() == 0


def test_silence_locks_though_simulated_time_stands_still(client):
    lidar = Lidar(client, scan_timeout=1)
    lidar.deploy()
    client.wait(lambda: not lidar.see(scan()).locked)
    lidar.assert_locked(lidar.until(lambda status: status.locked), SafetyStatus.STALE)
    beats = len(lidar.locks)
    client.wait(lambda: len(lidar.locks) > beats + 5)


def test_a_hold_keeps_the_lock_from_flickering(client):
    lidar = Lidar(client, lock_hold=3600)
    lidar.deploy()
    lidar.see(scan(RISKY_M))
    status = lidar.see(scan())
    lidar.assert_locked(status, SafetyStatus.AT_RISK)
    assert "holding" in status.reason and status.live_upper == 0


def test_a_stalled_worker_locks(client):
    lidar = Lidar(client, live_deadline=0.2, worker_timeout=0.2)
    lidar.deploy()
    client.wait(lambda: not lidar.see(scan()).locked)
    # After another beat, the worker is asleep.
    lidar.skip(1)
    with frozen(*threads(client, "monitor-")):
        lidar.assert_locked(lidar.refused(scan(), "stalled"), SafetyStatus.STALE)
    client.wait(lambda: not lidar.see(scan()).locked)


def test_a_passed_deadline_publishes_the_bounds_reached_and_locks(client):
    lidar = Lidar(client, live_deadline=0.001, range_noise_m=2, max_live_rate=0.5, time_limit=0.01)
    lidar.deploy(endless(), wall())
    status = lidar.see(scan(1))
    lidar.assert_locked(status, SafetyStatus.UNKNOWN)
    assert not status.decided and status.live_lower <= 0.5 < status.live_upper


def test_a_max_rate_that_is_not_yet_shown_to_be_met_locks(client):
    lidar = Lidar(client, method="prove", max_rate=0.5, time_limit=0.001)
    lidar.deploy(endless(), wall(1))
    lidar.assert_locked(lidar.refused(scan(), "not yet shown"), SafetyStatus.UNKNOWN)


def test_background_counting_does_not_hold_up_the_monitor(client):
    lidar = Lidar(client, threads=2, monitor_threads=1, niceness=5, method="exact", time_limit=3600)
    lidar.deploy()
    client.send_policy(endless(), "candidate")
    client.counting(endless())
    counters = threads(client, "count-")
    first, second = (frozen(thread, is_busy=True) for thread in counters)
    with first, second, frozen(*threads(client, "coordinator")):
        assert lidar.see(scan(RISKY_M)).locked and not lidar.see(scan()).locked
        # A swap locks on arrival, however busy the node is.
        client.send_policy(endless(), deployed=True)
        lidar.assert_locked(lidar.refused(scan(), "being loaded"), SafetyStatus.UNKNOWN)

    (monitor,) = threads(client, "monitor-")
    own = os.getpriority(os.PRIO_PROCESS, monitor)
    assert [os.getpriority(os.PRIO_PROCESS, it) for it in counters] == [min(own + 5, 19)] * 2


def test_a_restart_watches_the_same_policy_and_a_damaged_source_locks(client, tmp_path):
    lidar = Lidar(client, store=tmp_path / "store")
    lidar.deploy(endless(), policy_id="zeta", description=DESCRIPTION)
    lidar.deploy()
    client.stop(signal.SIGKILL)
    lidar.start()
    lidar.until(lambda status: status.policy_sha256 == sha256(POLICY))
    assert lidar.see(scan(RISKY_M)).locked and not lidar.see(scan()).locked

    client.stop(signal.SIGKILL)
    (record,) = tmp_path.glob("store/nodes-v1/*/sources/rules")
    record.write_bytes(record.read_bytes()[:-1])
    lidar.start()
    lidar.assert_locked(lidar.refused(scan(), "damaged"), SafetyStatus.UNKNOWN)
    lidar.deploy()
    lidar.unlock()
