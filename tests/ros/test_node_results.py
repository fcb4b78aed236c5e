"""What the node says about a policy and a property."""

import itertools
import math

import pytest
from ros_client import assert_exact
from ros_policies import DESCRIPTION, dense, endless, replay, sha256, wall, with_rate
from safecount.msg import CounterexampleArray, ErrorReportArray, ViolationRate, ViolationRateArray
from visualization_msgs.msg import Marker, MarkerArray

VNNLIB = """
(declare-const X_0 Real) (declare-const X_1 Real) (declare-const X_2 Real) (declare-const X_3 Real)
(declare-const Y_0 Real) (declare-const Y_1 Real)
(assert (and (>= X_0 0) (<= X_0 1) (>= X_1 0.5) (<= X_1 1)))
(assert (and (>= X_2 0) (<= X_2 1) (>= X_3 0) (<= X_3 1)))
(assert (>= Y_0 Y_1))
"""


def test_every_pair_gets_its_own_rate_and_verdict(node):
    node.send_policy(with_rate(0.25), "careful")
    node.send_properties(wall(2, "far") + wall(1, "near").replace("properties:", ""))
    node.send_policy(with_rate(0.75), "bold")
    expected = {
        ("bold", "far"): (0.75, ViolationRate.UNSAFE),
        ("bold", "near"): (0.5, ViolationRate.UNSAFE),
        ("careful", "far"): (0.25, ViolationRate.UNSAFE),
        ("careful", "near"): (0, ViolationRate.SAFE),
    }
    for (policy_id, name), (share, verdict) in expected.items():
        rate = node.rate(policy_id=policy_id, property=name, finished=True)
        assert_exact(rate, share)
        assert (rate.verdict, rate.source_id, rate.stopped) == (verdict, "rules", "finished")
        assert (rate.method, rate.backend, rate.statistical_confidence) == ("exact", "cpu", 0)
        assert rate.limit_outcome == ViolationRate.LIMIT_NONE and math.isnan(rate.max_rate)
    assert [(rate.policy_id, rate.property) for rate in node.rates] == list(expected)


@pytest.mark.parametrize(
    ("share", "outcome"), [(0.25, ViolationRate.LIMIT_MET), (0.75, ViolationRate.LIMIT_EXCEEDED)]
)
def test_a_limit_is_judged(node, share, outcome):
    node.send_policy(with_rate(share))
    node.send_properties(wall(extra="max_rate: 0.5"))
    rate = node.rate(finished=True)
    assert (rate.limit_outcome, rate.max_rate, rate.limit_decided_by) == (outcome, 0.5, "certified")


def test_a_drive_comes_with_its_scene_and_path(node):
    history = node.listen(MarkerArray, "scene_markers")
    moves = "[{name: forward, speed: 0.5, turn: 0}, {name: stop, speed: 0, turn: 0}]"
    node.send_policy(with_rate(2), description=DESCRIPTION.replace("[forward, stop]", moves))
    node.send_properties(
        "properties: [{name: crash, drive: {steps: 4, step_s: 0.25},"
        "when: {scene: [wall: {name: end, distance_m: [0.5, 1.5], bearing_deg: 0}]},"
        "never: {clearance_m: {below: 0.25}}}]"
    )
    rate = node.rate(finished=True)
    assert rate.certified_lower <= 0.25 <= rate.certified_upper < rate.certified_lower + 1e-3

    def drawn():
        """The walls' and the path's markers, once they show the first counterexample."""
        markers = {it.type: it for it in history[-1].markers[1:]} if history else {}
        wall, first = markers.get(Marker.LINE_LIST), node.counterexamples[:1]
        is_same = wall and first and wall.points[0].x == first[0].scene[0].parameters[0].value
        return is_same and (first[0], markers[Marker.LINE_STRIP])

    found, line = node.wait(drawn)
    [wall_ahead], end = found.scene, found.path[-1]
    assert (wall_ahead.kind, wall_ahead.name) == ("wall", "end")
    assert 0.125 <= wall_ahead.parameters[0].value - end.pose.position.x < 0.25
    seconds = end.header.stamp.sec + end.header.stamp.nanosec / 1e9
    assert end.pose.position.x == pytest.approx(0.5 * seconds) == line.points[-1].x
    assert len(line.points) == len(found.path) + 1


def test_a_waiting_pair_claims_nothing(node):
    node.send_properties(wall())
    node.send_policy(endless(), "slow")
    node.counting(endless())
    node.send_policy(with_rate(0.25), "waiting")
    rate = node.rate(policy_id="waiting")
    assert (rate.finished, rate.exact, rate.verdict) == (False, False, ViolationRate.UNKNOWN)
    assert (rate.certified_lower, rate.certified_upper) == (0, 1)
    assert rate.limit_outcome == ViolationRate.LIMIT_UNDECIDED


def test_bounds_are_published_as_they_narrow(node):
    def bounds():
        return [(rate.certified_lower, rate.certified_upper) for rate in node.every_rate()]

    node.send_properties(wall())
    node.send_policy(endless())
    node.wait(lambda: len(set(bounds())) >= 3)
    assert not any(rate.finished for rate in node.every_rate())
    for (lower, upper), (next_lower, next_upper) in itertools.pairwise(bounds()):
        assert lower <= next_lower <= next_upper <= upper


def test_running_out_of_time_is_not_safe(client):
    client.start(time_limit=0.3)
    client.send_properties(wall())
    client.send_policy(endless())
    rate = client.rate(finished=True)
    assert (rate.stopped, rate.exact) == ("time_limit", False)
    assert rate.verdict != ViolationRate.SAFE


def test_a_late_subscriber_gets_the_whole_set(node):
    node.send_properties(wall())
    node.send_policy(b"junk", "broken")
    for policy_id in "ab":
        node.send_policy(with_rate(0.25), policy_id)
        node.counterexamples_of(node.rate(policy_id=policy_id, finished=True))
    rates = node.listen(ViolationRateArray, "violation_rates")
    counterexamples = node.listen(CounterexampleArray, "counterexamples")
    errors = node.listen(ErrorReportArray, "errors")
    node.wait(lambda: rates and counterexamples and errors)
    assert [(rate.policy_id, rate.finished) for rate in rates[0].rates] == [("a", 1), ("b", 1)]
    assert {found.policy_id for found in counterexamples[0].counterexamples} == {"a", "b"}
    assert [error.policy_id for error in errors[0].errors] == ["broken"]


def test_a_scan_of_beams_from_left_to_right_is_not_mirrored(client):
    client.start(scan_frame_id="laser", counterexamples=3)
    checkpoint = with_rate(0.25)
    client.send_policy(checkpoint)
    client.send_properties("""
properties:
  - name: wall_on_the_left
    when:
      lidar: [{range_m: [1, 2]}, {sector_deg: [80, 100], range_m: [0.1, 0.2]}]
    never: [forward]
""")
    counterexamples = client.counterexamples_of(client.finished(checkpoint))
    assert len(counterexamples) <= 3
    for found in counterexamples:
        forward, stop = replay(checkpoint, found.input)
        assert forward >= stop
        assert list(found.output) == pytest.approx([forward, stop])
        assert (found.policy_sha256, found.actions) == (sha256(checkpoint), ["forward"])

        left, ahead, right, heading = found.input
        scan = found.scan
        assert list(scan.ranges) == pytest.approx([2 * right, 2 * ahead, 2 * left])
        assert scan.ranges[2] < 0.21 < scan.ranges[0]
        angles = [scan.angle_min, scan.angle_increment, scan.angle_max]
        assert angles == pytest.approx([-math.pi / 2, math.pi / 2, math.pi / 2])
        assert (scan.range_min, scan.range_max, scan.header.frame_id) == (0, 2, "laser")
        (feature,) = found.features
        assert (feature.name, feature.value) == ("goal_heading", pytest.approx(360 * heading - 180))


def test_single_beams_in_two_lidar_blocks_make_two_scans(node):
    description = """
observation:
  - lidar: {beams: 1, angles_deg: [0, 0], range_m: [0, 1]}
  - lidar: {beams: 1, angles_deg: [180, 180], range_m: [0, 1]}
actions:
  continuous: [{name: speed, range: [0, 2], encoded: [0, 1]}]
"""
    node.send_policy(dense([([[1, 0]], [0])]), description=description)
    node.send_properties("properties: [{name: fast, when: {}, never: {speed: {above: 1.5}}}]")
    rate = node.rate(finished=True)
    assert_exact(rate, 0.25)
    for found in node.counterexamples_of(rate):
        scans = [found.scan, *found.extra_scans]
        for scan, angle, reading in zip(scans, [0, math.pi], found.input, strict=True):
            assert scan.angle_min == scan.angle_max == pytest.approx(angle)
            assert scan.angle_increment > 0 and list(scan.ranges) == [reading]
        (command,) = found.commands
        assert (command.name, command.value) == ("speed", pytest.approx(2 * found.output[0]))


def test_vnnlib_needs_no_description_and_gives_an_empty_scan(node):
    node.send_policy(with_rate(0.25), description="")
    node.send_properties(VNNLIB, "upper_half")
    rate = node.rate(property="upper_half", finished=True)
    assert_exact(rate, 0.5)
    for found in node.counterexamples_of(rate):
        assert found.input[1] >= 0.75 and len(found.scan.ranges) == 0


@pytest.mark.parametrize("method", ["auto", "sample"])
def test_statistical_bounds_have_fields_of_their_own(client, method):
    client.start(method=method, tolerance=0.02, confidence=0.999, max_rate=0.5)
    client.send_properties(wall())
    client.send_policy(with_rate(0.25))
    rate = client.rate(finished=True)
    assert rate.statistical_lower < 0.25 < rate.statistical_upper <= rate.statistical_lower + 0.02
    assert (rate.statistical_confidence, rate.stopped) == (0.999, "tolerance")
    assert rate.samples > 1000 and rate.boxes == 0
    assert (rate.certified_lower, rate.certified_upper) == (0, 1)
    assert (rate.limit_outcome, rate.limit_decided_by) == (ViolationRate.LIMIT_MET, "statistical")
