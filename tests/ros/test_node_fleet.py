"""The ranking, the services and the store."""

import signal

import numpy as np
import onnx
import pytest
from ros_client import ROOT, assert_exact
from ros_policies import endless, replay, sha256, wall, with_rate
from safecount.msg import PolicyRanking, ViolationRate
from safecount.srv import GetRegions, ListResults, LoadPolicy, WithdrawPolicy

FAR_AND_NEAR = wall(2, "far", "weight: 3") + wall(1, "near").replace("properties:", "")
SHARES = {"bold": 0.75, "careful": 0.25, "twin": 0.25}


def ranking(client, policies):
    """The latched ranking, once it is final for so many policies."""
    rankings = client.listen(PolicyRanking, "ranking")

    def final():
        last = rankings[-1] if rankings else PolicyRanking()
        return last.finished and last.complete and len(last.policies) == policies and last

    return client.wait(final)


def load(client, data=b"", policy_id="robot", **fields):
    checkpoint = client.checkpoint(data, policy_id, **fields)
    return client.call(LoadPolicy, "load_policy", checkpoint=checkpoint)


@pytest.fixture(scope="module")
def fleet(shared_client):
    shared_client.start(monitor="false", region_time_limit=1)
    shared_client.send_properties(FAR_AND_NEAR)
    for policy_id, share in SHARES.items():
        shared_client.send_policy(with_rate(share), policy_id)
    ranking(shared_client, 3)
    return shared_client


def test_the_ranking_is_by_weighted_mean_and_marks_ties(fleet):
    table = ranking(fleet, 3)
    assert table.policy_ids == ["careful", "twin", "bold"]
    assert (table.order, table.confidence) == ("mean", 1)
    assert [(it.rank, it.tied) for it in table.policies] == [(1, True), (1, True), (3, False)]
    for place, score in zip(table.policies, [3 / 16, 3 / 16, 11 / 16], strict=True):
        assert place.lower <= score <= place.upper <= place.lower + 1e-9
        assert place.limit_outcome == ViolationRate.LIMIT_NONE


def test_results_are_listed_by_filter_and_page(fleet):
    def listed(**fields):
        answer = fleet.call(ListResults, "list_results", **fields)
        return answer.total, [f"{rate.policy_id} {rate.property}" for rate in answer.rates]

    assert listed(offset=1, limit=2) == (6, ["bold near", "careful far"])
    assert listed(policy_id="twin", property="near") == (1, ["twin near"])
    assert listed(source_id="other") == (0, [])
    assert listed(offset=2**32 - 1, limit=2**32 - 1) == (6, [])


@pytest.mark.parametrize("safe", [False, True], ids=["unsafe", "safe"])
@pytest.mark.parametrize("kind", ["BOXES", "HALF_SPACES"])
def test_regions_come_a_page_at_a_time_and_hold_what_they_claim(fleet, kind, safe):
    def page(**fields):
        pair = {"policy_id": "bold", "property": "far", "safe": safe}
        return fleet.call(GetRegions, "get_regions", kind=number, **pair, **fields)

    number = getattr(GetRegions.Request, kind)
    whole = page(limit=1000)
    assert whole.success and whole.policy_sha256 == sha256(with_rate(0.75))
    assert 0.2 < whole.share <= (0.25 if safe else 0.75)
    assert len(whole.regions) == whole.total > 0
    for offset in range(min(whole.total + 1, 3)):
        one = page(offset=offset, limit=1)
        assert (one.search_id, one.regions) == (whole.search_id, whole.regions[offset : offset + 1])

    shape, physical = whole.regions[0].network, whole.regions[0].physical
    assert physical.upper[0] == pytest.approx(2 * shape.upper[0])
    points = np.random.default_rng(0).uniform(shape.lower, shape.upper, (20, 4))
    inside = (points @ np.reshape(shape.coefficients, (-1, 4)).T <= shape.bounds).all(axis=1)
    outputs = [replay(with_rate(0.75), point) for point in points[inside]]
    assert {forward < stop for forward, stop in outputs} == {safe}


def test_a_page_without_regions_says_why(fleet):
    for fields, words in [
        ({"policy_id": "careful", "property": "near"}, "since all is proved safe"),
        ({"policy_id": "bold", "property": "far", "offset": 10**6}, "past the last"),
    ]:
        answer = fleet.call(GetRegions, "get_regions", **fields)
        assert not answer.regions and words in answer.message


def test_editing_one_property_keeps_the_result_of_another(node):
    node.send_properties(FAR_AND_NEAR)
    node.send_policy(with_rate(0.75))
    before = node.finished(with_rate(0.75), property="near")
    node.send_properties(wall(1, "near") + wall(1.5, "far").replace("properties:", ""))
    node.wait(lambda: node.rates[0].property == "near")
    assert (node.rates[0].finished, node.rates[0].seconds) == (True, before.seconds)
    assert_exact(node.finished(with_rate(0.75), property="far"), 2 / 3)


def test_a_request_for_what_is_not_there_is_refused(fleet):
    answers = [
        (fleet.call(GetRegions, "get_regions", policy_id="bold", property="door"), "door"),
        (fleet.call(GetRegions, "get_regions", kind=9), "kind 9"),
        (fleet.call(WithdrawPolicy, "withdraw_policy", policy_id="nobody"), "nobody"),
    ]
    assert all(not answer.success and cause in answer.message for answer, cause in answers)


def test_a_hard_pair_starves_neither_other_pairs_nor_regions_and_can_be_withdrawn(node):
    node.send_properties(wall())
    node.send_policy(endless(), "hard")
    node.counting(endless())
    node.send_policy(with_rate(0.25), "easy")
    assert_exact(node.finished(with_rate(0.25)), 0.25)
    assert node.call(GetRegions, "get_regions", policy_id="easy", property="wall").total > 0
    node.send_policy(with_rate(0.5), "robot", deployed=True)
    assert_exact(node.finished(with_rate(0.5)), 0.5)

    assert node.call(WithdrawPolicy, "withdraw_policy", policy_id="hard").success
    assert ranking(node, 2).policy_ids == ["easy", "robot"]


def test_the_confidence_holds_for_the_table_as_it_grows(client):
    client.start(method="sample", tolerance=0.05, confidence=0.9, ranking_order="worst")
    client.send_properties(wall())
    for count, (policy_id, share) in enumerate(SHARES.items(), 1):
        client.send_policy(with_rate(share), policy_id)
        table = ranking(client, count)
        assert (table.confidence, table.order) == (0.9, "worst")
        assert sum(1 - rate.statistical_confidence for rate in client.results()) <= 0.1 + 1e-12
    assert table.policy_ids[-1] == "bold" and table.policies[0].tied


def test_a_restart_after_sigkill_gives_the_same_results_without_recounting(client, tmp_path):
    parameters = {"store": tmp_path / "store", "method": "exact"}
    client.start(time_limit=3600, **parameters)
    client.send_properties(wall())
    client.send_properties(wall(1), "withdrawn")
    client.send_properties("", "withdrawn")
    for policy_id, share in SHARES.items():
        load(client, with_rate(share, len(policy_id)), policy_id)
    load(client, b"junk", "broken")
    client.call(WithdrawPolicy, "withdraw_policy", policy_id="twin")
    client.wait(lambda: [rate.finished for rate in client.results()] == [True, True])
    client.send_policy(endless(), "slow")
    client.counting(endless())
    before, counterexamples = client.results()[:2], client.counterexamples_of(client.rates[0])
    assert client.stop(signal.SIGKILL) == -signal.SIGKILL

    client.start(time_limit=0.2, **parameters)
    *after, slow = client.wait(lambda: client.finished(endless()) and client.results())
    assert [rate.restored for rate in [*after, slow]] == [True, True, False]
    for old, new in zip(before, after, strict=True):
        old.restored = True
        assert repr(old) == repr(new)
    assert client.counterexamples_of(after[0]) == counterexamples
    assert client.log.count("rate from") == 1
    assert [error.policy_id for error in client.errors] == ["broken"]
    assert ranking(client, 3).policy_ids[0] == "careful"


def test_a_restart_keeps_the_weights_that_were_sent_by_path(client, tmp_path):
    parameters = {"store": tmp_path / "store", "allowed_folders": [str(tmp_path)]}
    client.start(**parameters)
    (tmp_path / "best.onnx").write_bytes(with_rate(0.25))
    client.send_properties(wall())
    client.send_policy(path=str(tmp_path / "best.onnx"))
    client.finished(with_rate(0.25))
    client.stop(signal.SIGKILL)
    (tmp_path / "best.onnx").write_bytes(with_rate(0.75))
    client.start(**parameters)
    assert client.finished(with_rate(0.25)).restored


def test_companion_files_are_read_only_inside_the_allowed_folders(client, tmp_path):
    allowed, outside = tmp_path / "allowed", tmp_path / "outside"
    for folder in allowed / "folder", outside:
        folder.mkdir(parents=True)
    model = onnx.load(ROOT / "examples/policies/careful.onnx")
    onnx.save(model, allowed / "a.onnx", save_as_external_data=True, location="a.bin")
    parameters = {"store": tmp_path / "store", "allowed_folders": [str(allowed)]}
    client.start(**parameters)
    assert load(client, path=str(allowed / "a.onnx"), description="").success

    (allowed / "a.bin").rename(outside / "a.bin")
    (allowed / "a.bin").symlink_to(outside / "a.bin")
    (allowed / "folder/saved_model.pb").symlink_to(outside / "a.bin")
    for name in "a.onnx", "folder":
        answer = load(client, policy_id=name, path=str(allowed / name), description="")
        assert not answer.success and "outside" in answer.message

    (allowed / "a.bin").unlink()
    (allowed / "a.bin").write_bytes(bytes((outside / "a.bin").stat().st_size))
    client.stop(signal.SIGKILL)
    client.start(**parameters)
    assert "changed" in client.error(policy_id="robot").message
