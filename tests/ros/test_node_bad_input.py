"""Bad input is reported, and the node carries on."""

import os

import pytest
from ros_client import assert_exact
from ros_policies import DESCRIPTION, wall, with_rate
from safecount.msg import ViolationRate

GOOD = with_rate(0.25)


def assert_carries_on(node):
    node.send_properties(wall(), "good")
    node.send_policy(GOOD, "good")
    assert_exact(node.rate(policy_id="good", source_id="good", finished=True), 0.25)


def test_bad_checkpoints_are_reported_by_id(node):
    cases = {
        "truncated": ({"data": GOOD[:-40]}, ""),
        "nothing": ({}, "neither data nor path"),
        "both": ({"data": GOOD, "path": "/policy.onnx"}, "both data and path"),
        "misspelt": ({"data": GOOD, "description": "observaton: []"}, "observaton"),
        "nul_in_operator": ({"data": GOOD.replace(b"Relu", b"Re\0u")}, ""),
        "": ({"data": GOOD}, "policy_id is empty"),
    }
    for policy_id, (fields, cause) in cases.items():
        node.send_policy(policy_id=policy_id, **fields)
        message = node.error(policy_id=policy_id).message
        assert message and cause in message and "internal" not in message
        assert f'policy "{policy_id}" refused' in node.log
    assert_carries_on(node)
    assert len(node.rates) == 1


def test_bad_properties_are_reported_by_id(node):
    cases = {
        "misspelt": (wall().replace("never", "nevr"), "nevr"),
        "unclosed": ("(declare-const X_0 Real", ""),
        # Withdrawing by accident would lift a limit unnoticed.
        "blank": ("\n", ""),
        "": (wall(), "source_id is empty"),
    }
    for source_id, (definition, cause) in cases.items():
        node.send_properties(definition, source_id)
        message = node.error(source_id=source_id).message
        assert message and cause in message and "internal" not in message
        assert f'source "{source_id}" refused' in node.log
    assert_carries_on(node)
    node.send_properties("", "misspelt")
    node.wait(lambda: len(node.errors) == len(cases) - 1)


def test_a_nul_in_a_name_does_not_stop_the_node(node):
    node.send_policy(GOOD)
    node.send_properties(wall(name=r'"a\0b"'))
    node.wait(lambda: node.errors or any(rate.finished for rate in node.rates))
    assert_carries_on(node)


@pytest.mark.parametrize("bad", ["policy", "properties"])
def test_a_bad_replacement_takes_the_old_results_away_until_it_is_mended(node, bad):
    node.send_properties(wall())
    node.send_policy(GOOD)
    node.counterexamples_of(node.finished(GOOD))
    if bad == "policy":
        node.send_policy(b"junk")
    else:
        node.send_properties("junk")
    node.wait(lambda: node.errors and not node.rates and not node.counterexamples)
    node.send_properties(wall())
    node.send_policy(GOOD)
    assert_exact(node.finished(GOOD), 0.25)
    node.wait(lambda: not node.errors)


def test_a_pair_that_does_not_fit_stays_listed_as_unknown(node):
    node.send_properties(wall())
    node.send_policy(GOOD, description=DESCRIPTION.replace("forward", "ahead"))
    error = node.error(policy_id="robot", source_id="rules", property="wall")
    assert "forward" in error.message and error.message in node.log
    rate = node.rate(finished=True)
    assert (rate.verdict, rate.stopped, rate.note) == (
        ViolationRate.UNKNOWN,
        "error",
        error.message,
    )
    assert (rate.certified_lower, rate.certified_upper, rate.exact) == (0, 1, False)
    assert_carries_on(node)


def test_no_path_is_read_by_default(node, tmp_path):
    (tmp_path / "policy.onnx").write_bytes(GOOD)
    node.send_policy(path=str(tmp_path / "policy.onnx"))
    assert "allowed_folders" in node.error(policy_id="robot").message


def test_a_path_does_not_escape_the_allowed_folders(client, tmp_path):
    allowed, outside = tmp_path / "allowed", tmp_path / "allowed_not/policy.onnx"
    allowed.mkdir()
    outside.parent.mkdir()
    outside.write_bytes(GOOD)
    (allowed / "link.onnx").symlink_to(outside)
    (allowed / "policy.yaml").write_text(f"checkpoint: {outside}\n{DESCRIPTION}")
    os.mkfifo(allowed / "pipe.onnx")
    client.start(allowed_folders=[str(allowed)])
    client.send_properties(wall())

    cases = {
        "outside": ({"path": str(outside)}, "outside"),
        "dots": ({"path": f"{allowed}/../allowed_not/policy.onnx"}, "outside"),
        "link": ({"path": f"{allowed}/link.onnx"}, "outside"),
        "pipe": ({"path": f"{allowed}/pipe.onnx"}, "not a regular file"),
        "relative": ({"path": "policy.onnx"}, "not an absolute path"),
        "description_file": ({"path": f"{allowed}/policy.yaml"}, ""),
        "description_text": ({"description": f"checkpoint: {outside}"}, ""),
        "description_and_junk": ({"data": b"junk", "description": f"checkpoint: {outside}"}, ""),
    }
    for policy_id, (fields, cause) in cases.items():
        client.send_policy(policy_id=policy_id, **fields)
        assert cause in client.error(policy_id=policy_id).message
    assert_carries_on(client)
    assert {rate.policy_id for rate in client.every_rate()} == {"good"}


def test_an_overwritten_file_is_read_again(client, tmp_path):
    client.start(allowed_folders=[str(tmp_path)])
    client.send_properties(wall())
    for share in [0.25, 0.75]:
        (tmp_path / "best.onnx").write_bytes(with_rate(share))
        client.send_policy(path=str(tmp_path / "best.onnx"))
        assert_exact(client.finished(with_rate(share)), share)
