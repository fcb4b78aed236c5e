"""What must lock, and what must not. The tests share one node."""

import math

import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Twist
from ros_client import PLAIN
from ros_lidar import HEEDED_M, OPEN_M, POLICY, RISKY_M, Lidar, scan
from ros_policies import DESCRIPTION, dense, sha256, wall, with_rate
from safecount.msg import Features, SafetyStatus, ViolationRate
from safecount.srv import LoadPolicy, WithdrawPolicy
from visualization_msgs.msg import Marker, MarkerArray

ON_THE_LEFT = """
properties:
  - {name: left, when: {lidar: [{sector_deg: 90, range_m: [0, 0.5]}]}, never: [forward]}
"""
TOWARD_THE_GOAL = wall(1).replace("when:", "when:\n      goal_heading: [-30, 30]")
CONVENTIONS = {
    "0_to_2pi": {},
    "minus_pi_to_pi": {"first": -math.pi, "increment": math.tau / 360, "rays": 361},
    "negative_increment": {"first": math.pi, "increment": -math.tau / 360},
    "247_beams": {"rays": 247},
    "248_beams": {"rays": 248},
    "fan_of_270_degrees": {"first": -0.75 * math.pi, "increment": math.tau / 1440, "rays": 1081},
}


@pytest.fixture(scope="module")
def shared(shared_client):
    return Lidar(shared_client, gate_cmd_vel="true", action_velocities=["forward 1 0", "stop 0 0"])


@pytest.fixture
def lidar(shared):
    """A monitor that is unlocked."""
    shared.deploy()
    shared.unlock()
    return shared


def assert_sees_the_wall(lidar, **convention):
    lidar.deploy(rules=ON_THE_LEFT)
    left = lidar.see(scan(0.4, 90, **convention))
    assert (left.state, left.live_lower) == (SafetyStatus.AT_RISK, pytest.approx(1))
    for distance, direction in (0.4, -90), (0.6, 90), (0.4, 0):
        assert lidar.see(scan(distance, direction, **convention)).state == SafetyStatus.CLEAR


def test_no_overlap_means_no_risk(lidar):
    status = lidar.see(scan(OPEN_M))
    assert (status.state, status.decided, status.live_upper) == (SafetyStatus.CLEAR, True, 0)
    assert (status.policy_id, status.policy_sha256) == ("robot", sha256(POLICY))
    (rate,) = status.live_rates
    assert (rate.source_id, rate.property, rate.overlaps) == ("rules", "wall", False)


def test_a_wall_that_the_policy_would_hit_locks(lidar):
    status = lidar.see(scan(RISKY_M))
    lidar.assert_locked(status, SafetyStatus.AT_RISK)
    assert "wall" in status.reason and status.live_rates[0].verdict == ViolationRate.UNSAFE


def test_a_wall_that_the_policy_heeds_does_not_lock(lidar):
    status = lidar.see(scan(HEEDED_M))
    (rate,) = status.live_rates
    assert (status.locked, rate.overlaps, rate.verdict) == (False, True, ViolationRate.SAFE)


def test_sensor_noise_widens_the_reading(lidar):
    # The policy drives forward on a quarter of 0.47 to 0.51.
    status = lidar.see(scan(0.49))
    lidar.assert_locked(status, SafetyStatus.AT_RISK)
    assert status.live_lower - 1e-4 <= 0.25 <= status.live_upper + 1e-4 <= 0.27


def test_a_missing_or_stale_feature_has_its_whole_range(lidar):
    lidar.deploy(rules=TOWARD_THE_GOAL)
    lidar.assert_locked(lidar.see(scan(RISKY_M)), SafetyStatus.AT_RISK)
    lidar.client.wait(lambda: not lidar.see(scan(RISKY_M), goal_heading=90.0).locked)
    lidar.skip(501)
    lidar.assert_locked(lidar.see(scan(RISKY_M)), SafetyStatus.AT_RISK)


def test_malformed_features_are_forgotten(lidar):
    lidar.deploy(rules=TOWARD_THE_GOAL)
    lidar.client.wait(lambda: not lidar.see(scan(RISKY_M), goal_heading=90.0).locked)
    lidar.features.publish(Features(names=["goal_heading"], values=[]))
    lidar.client.wait(lambda: lidar.see(scan(RISKY_M)).locked)


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_the_same_wall_gives_the_same_decision_in_every_convention(shared, convention):
    assert_sees_the_wall(shared, **CONVENTIONS[convention])


@pytest.mark.parametrize("mount", [(180, 1), (90, -1)], ids=["mounting_yaw", "flipped"])
def test_the_same_wall_gives_the_same_decision_in_every_mounting(client, mount):
    lidar = Lidar(client, scan_yaw_deg=mount[0], scan_flipped=str(mount[1] < 0).lower())
    for convention in CONVENTIONS["0_to_2pi"], CONVENTIONS["negative_increment"]:
        assert_sees_the_wall(lidar, mount=mount, **convention)


def test_the_beam_count_may_change_between_messages(lidar):
    for rays in 247, 248, 247:
        assert lidar.see(scan(RISKY_M, rays=rays)).locked
        assert not lidar.see(scan(OPEN_M, rays=rays)).locked


@pytest.mark.parametrize("reading", [0.0, math.nan, -math.inf, 0.05, 9.0])
def test_a_wide_gap_of_invalid_readings_is_never_clear(lidar, reading):
    message = scan()
    message.ranges[0] = reading
    assert lidar.see(message).locked == (reading == -math.inf)
    for ray in range(4):
        message.ranges[ray] = reading
    lidar.assert_locked(lidar.see(message), SafetyStatus.AT_RISK)


def test_no_return_means_far(lidar):
    assert not lidar.see(scan(0.5, 180)).locked


def test_a_scan_without_any_return_locks(lidar):
    blind = scan()
    blind.ranges = [math.inf] * 360
    status = lidar.see(blind)
    lidar.assert_locked(status, SafetyStatus.UNKNOWN)
    assert "open_ground" in status.reason


def test_a_wall_nearer_than_a_proved_property_locks(lidar):
    # This policy drives forward only within 0.5 m.
    rules = wall(1).replace("[0, 1]", "[0.6, 1]")
    lidar.deploy(dense([([[0, -1, 0, 0], [0, 0, 0, 0]], [0.25, 0])]), rules)
    lidar.client.rate(verdict=ViolationRate.SAFE)
    assert not lidar.see(scan(0.8)).locked
    lidar.assert_locked(lidar.see(scan(0.2)), SafetyStatus.AT_RISK)


def test_rules_for_readings_and_the_sector_minimum_are_parameters(client):
    rules = {"reading_zero": "far", "reading_nan": "near", "reading_negative_inf": "near"}
    lidar = Lidar(client, resampling="minimum", reading_positive_inf="any", max_gap_deg=0, **rules)
    lidar.deploy()
    for ray, reading, locked in [
        (0, 0.0, False),
        (0, math.nan, False),
        (0, -math.inf, False),
        (0, math.inf, True),
        (20, RISKY_M, True),
    ]:
        message = scan()
        message.ranges[ray] = reading
        assert lidar.see(message).locked == locked, reading


def test_a_thin_post_between_beams_is_seen_within_the_sector(lidar):
    for ray, locked in (8, True), (20, False):
        message = scan()
        message.ranges[ray] = HEEDED_M
        assert lidar.see(message).locked == locked


def test_a_scan_without_rays_locks(lidar):
    empty = scan()
    empty.ranges = []
    lidar.assert_locked(lidar.refused(empty, "no rays"), SafetyStatus.UNKNOWN)


def test_silence_in_simulated_time_locks(lidar):
    status = lidar.skip(1001)
    lidar.assert_locked(status, SafetyStatus.STALE)
    assert (status.live_upper, status.decided, len(status.live_rates)) == (1, False, 0)


def test_a_future_stamp_locks(lidar):
    lidar.assert_locked(lidar.refused(scan(), "future", lead_s=5), SafetyStatus.STALE)


def test_an_old_stamp_locks(lidar):
    lidar.skip(2000)
    lidar.unlock()
    lidar.assert_locked(lidar.refused(scan(), "old", lead_s=-1001), SafetyStatus.STALE)


def test_time_that_jumps_back_locks(lidar):
    lidar.assert_locked(lidar.skip(-0.5), SafetyStatus.STALE)
    lidar.unlock()


def test_a_swap_of_policies_locks_until_the_new_one_is_counted(lidar):
    first = len(lidar.statuses)
    lidar.client.send_policy(with_rate(0.25), deployed=True)
    lidar.until(lambda status: status.policy_sha256 == sha256(with_rate(0.25)))
    swap = [status for status in lidar.statuses[first:] if status.policy_sha256 != sha256(POLICY)]
    assert all(status.locked for status in swap)
    lidar.assert_locked(swap[-1], SafetyStatus.STALE)
    assert not lidar.see(scan(RISKY_M)).locked


def test_a_repeat_and_another_policy_do_not_lock(lidar):
    first, client = len(lidar.statuses), lidar.client
    lidar.load()
    client.call(LoadPolicy, "load_policy", checkpoint=client.checkpoint(b"junk", "candidate"))
    assert client.call(WithdrawPolicy, "withdraw_policy", policy_id="candidate").success
    lidar.skip(1)
    assert not any(status.locked for status in lidar.statuses[first:])


def test_the_last_deployed_policy_is_watched_and_none_takes_its_place(lidar):
    lidar.deploy(with_rate(0.25), policy_id="next")
    assert lidar.see(scan(RISKY_M)).policy_id == "next"
    assert lidar.client.call(WithdrawPolicy, "withdraw_policy", policy_id="next").success
    lidar.assert_locked(lidar.refused(scan(), "no policy is deployed"), SafetyStatus.UNKNOWN)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"policy": b"junk"}, 'policy "robot" was refused'),
        ({"rules": "junk"}, 'properties "rules" were refused'),
        ({"rules": ""}, "no property"),
        ({"description": DESCRIPTION.replace("forward", "ahead")}, "forward"),
    ],
    ids=["bad_policy", "bad_properties", "no_properties", "misfit"],
)
def test_what_cannot_be_watched_locks(lidar, fault, cause):
    lidar.load(**fault)
    lidar.assert_locked(lidar.refused(scan(), cause), SafetyStatus.UNKNOWN)


def test_a_policy_over_its_max_rate_locks_even_in_the_open(lidar):
    lidar.deploy(rules=wall(1, extra="max_rate: 0.25"))
    lidar.assert_locked(lidar.refused(scan(), "exceeds the max_rate"), SafetyStatus.OVER_LIMIT)
    lidar.deploy(rules=wall(1, extra="max_rate: 0.75"))
    lidar.client.rate(limit_outcome=ViolationRate.LIMIT_MET, max_rate=0.75)
    lidar.unlock()


def test_a_forbidden_command_is_flagged_and_the_gate_repeats_zeros_while_locked(lidar):
    client, forward = lidar.client, Twist()
    forward.linear.x, forward.linear.y = 1.0, 0.125
    gated = client.listen(Twist, "cmd_vel", PLAIN)
    commands = client.node.create_publisher(Twist, "cmd_vel", 1)
    client.wait(lambda: commands.publish(forward) or forward in gated)
    assert not lidar.statuses[-1].command_forbidden

    status = lidar.see(scan(HEEDED_M))
    assert (status.locked, status.command_forbidden) == (False, True)
    assert "wall" in status.command_reason
    lidar.repeat(lambda: commands.publish(Twist()), lambda it: not it.command_forbidden)

    lidar.see(scan(RISKY_M))
    gated.clear()
    client.wait(lambda: len(gated) >= 3)
    gated.clear()
    lidar.repeat(lambda: commands.publish(forward), lambda it: it.command_forbidden)
    client.wait(lambda: len(gated) >= 3)
    assert all(command == Twist() for command in gated)


def test_diagnostics_give_the_reason(lidar):
    client, arrays = lidar.client, []
    reason = lidar.see(scan(RISKY_M)).reason
    client.node.create_subscription(DiagnosticArray, "/diagnostics", arrays.append, 10)
    monitor, counting = client.wait(lambda: arrays)[0].status
    assert monitor.name == f"{client.namespace[1:]}/safecount: monitor"
    assert (monitor.level, monitor.message) == (DiagnosticStatus.WARN, reason)
    assert counting.level == DiagnosticStatus.OK


def test_markers_show_the_sector_and_a_counterexample_where_they_are(lidar):
    lidar.deploy(rules=ON_THE_LEFT)
    lidar.see(scan(0.4, 90))
    arrays = lidar.client.listen(MarkerArray, "markers", PLAIN)
    erase, *drawn = lidar.client.wait(lambda: arrays)[0].markers
    assert erase.action == Marker.DELETEALL
    assert all(it.header.frame_id == "laser" and it.lifetime.sec and it.color.a for it in drawn)
    drawn = {marker.ns: marker for marker in drawn}
    assert "at risk" in drawn["status"].text
    outline = drawn["sectors"].points
    assert max(math.hypot(it.x, it.y) for it in outline) == pytest.approx(0.5)
    assert all(it.y >= max(it.x, 0) - 1e-9 for it in outline)
    left = drawn["counterexamples"].points[0]
    assert (left.x, left.y) == pytest.approx((0, 0.4), abs=0.021)
