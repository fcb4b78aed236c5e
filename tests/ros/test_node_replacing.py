"""Results follow what was sent last."""

import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile
from ros_client import LATCHED, PLAIN, assert_exact
from ros_policies import DESCRIPTION, endless, sha256, wall, with_rate

either_qos = pytest.mark.parametrize("qos", [PLAIN, LATCHED], ids=["plain", "latched"])


def settle(node, qos):
    """Returns once all that the publisher has sent is counted."""
    node.send_policy(with_rate(0.5), "last", qos)
    node.rate(policy_id="last")
    node.wait(lambda: all(rate.finished for rate in node.rates))


def test_new_weights_cancel_the_old_count(node):
    node.send_properties(wall())
    node.send_policy(endless())
    node.counting(endless())
    node.send_policy(with_rate(0.25))
    assert_exact(node.finished(with_rate(0.25)), 0.25)
    assert len(node.rates) == 1
    assert not any(r.finished for r in node.every_rate() if r.policy_sha256 == sha256(endless()))


def test_a_new_definition_replaces_the_whole_source(node):
    node.send_policy(with_rate(0.75))
    node.send_properties(wall(2, "far"))
    assert_exact(node.rate(property="far", finished=True), 0.75)
    node.send_properties(wall(1, "near"))
    assert_exact(node.rate(property="near", finished=True), 0.5)
    assert len(node.rates) == 1


def test_a_new_description_of_the_same_weights_is_counted_again(node):
    node.send_properties(wall())
    node.send_policy(with_rate(0.25))
    node.rate(finished=True)
    swapped = DESCRIPTION.replace("[forward, stop]", "[stop, forward]")
    node.send_policy(with_rate(0.25), description=swapped)
    assert_exact(node.rate(finished=True, estimate=pytest.approx(0.75)), 0.75)


def test_an_old_result_never_appears_under_new_weights(node):
    node.send_properties(wall())
    shares = {}
    for step in range(1, 64):
        checkpoint = with_rate(step / 64)
        shares[sha256(checkpoint)] = step / 64
        node.send_policy(checkpoint, qos=LATCHED)
        if step % 4 == 0:
            node.rate(policy_sha256=sha256(checkpoint))
    node.counterexamples_of(node.finished(checkpoint))

    for rate in node.every_rate():
        assert rate.certified_lower <= shares[rate.policy_sha256] <= rate.certified_upper
    published = [shares[rate.policy_sha256] for rate in node.every_rate()]
    assert published == sorted(published)
    for message in node.counterexample_history:
        for found in message.counterexamples:
            assert found.output[1] == 1 - shares[found.policy_sha256]


@either_qos
def test_going_back_to_earlier_weights_ends_there(node, qos):
    node.send_properties(wall())
    node.send_policy(with_rate(0.125), "first", qos)
    node.rate(policy_id="first")
    for share in [0.25, 0.75, 0.25]:
        node.send_policy(with_rate(share), qos=qos)
    settle(node, qos)
    assert_exact(node.rate(policy_id="robot"), 0.25)


def test_plain_and_latched_publishers_replace_each_other(client):
    client.send_properties(wall(), qos=LATCHED)
    client.send_policy(with_rate(0.25), qos=LATCHED)
    client.start()
    client.finished(with_rate(0.25))
    for share, qos in [(0.75, PLAIN), (0.25, PLAIN), (0.75, LATCHED), (0.25, PLAIN)]:
        client.send_policy(with_rate(share), qos=qos)
        assert_exact(client.finished(with_rate(share)), share)


@pytest.mark.parametrize("depth", [1, 10])
def test_what_was_latched_before_the_node_started_is_heard(client, depth):
    qos = QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    client.send_properties(wall(), qos=qos)
    for share in [0.25, 0.75, 0.25]:
        client.send_policy(with_rate(share), qos=qos)
    client.start()
    client.finished(with_rate(0.25))
    settle(client, qos)
    assert_exact(client.rate(policy_id="robot"), 0.25)


@either_qos
def test_an_identical_repeat_does_not_restart_work(node, qos):
    node.send_properties(wall(), qos=qos)
    node.send_policy(with_rate(0.25), qos=qos)
    first = node.rate(finished=True)
    node.send_properties(wall(), qos=qos)
    node.send_properties(wall(), "later", qos)
    node.send_policy(with_rate(0.25), qos=qos, deployed=True)
    node.rate(source_id="later")
    settle(node, qos)
    assert node.rate(policy_id="robot", source_id="rules").seconds == first.seconds


@either_qos
def test_a_burst_of_checkpoints_is_not_dropped(node, qos):
    shares = {f"policy{step:03}": step / 128 for step in range(1, 101)}
    checkpoints = {name: with_rate(share, idle_neurons=500) for name, share in shares.items()}
    node.send_properties(wall())
    for policy_id, checkpoint in checkpoints.items():
        node.send_policy(checkpoint, policy_id, qos)
    node.wait(lambda: sum(rate.finished for rate in node.rates) == len(shares))
    for rate in node.rates:
        assert_exact(rate, shares[rate.policy_id])


def test_an_empty_definition_withdraws_its_source_and_cancels_its_count(node):
    node.send_policy(endless())
    node.send_properties(wall())
    node.counting(endless())
    node.send_properties("")
    node.wait(lambda: not node.rates and not node.counterexamples)
    node.send_properties("""
properties:
  - {name: one_line, when: {lidar: [{range_m: 1}]}, never: [forward]}
""")
    assert node.rate(property="one_line", finished=True).stopped == "finished"
    assert not node.errors


def test_one_name_in_two_sources_is_two_properties(node):
    node.send_policy(with_rate(0.75))
    node.send_properties(wall(2), "maker")
    node.send_properties(wall(1), "site")
    assert_exact(node.rate(property="wall", source_id="maker", finished=True), 0.75)
    assert_exact(node.rate(property="wall", source_id="site", finished=True), 0.5)
    node.send_properties("", "site")
    node.wait(lambda: [rate.source_id for rate in node.rates] == ["maker"])
