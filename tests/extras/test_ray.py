"""A ranking on a Ray cluster of two nodes equals the local one."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest
import ray
import safecount
import safecount.ray
from ray.cluster_utils import Cluster

EXAMPLES = Path(__file__).parents[2] / "examples"
RULES = EXAMPLES / "navigation.properties.yaml"
OPTIONS = {"describe": EXAMPLES / "navigation.policy.yaml", "threads": 1, "no_store": True}


@pytest.fixture(scope="module", autouse=True)
def cluster():
    assert os.environ.get("SAFECOUNT_ISOLATED"), "run this under scripts/isolated.sh"
    os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 100 << 20}
    cluster = Cluster(initialize_head=True, head_node_args={**node, "include_dashboard": False})
    cluster.add_node(**node)
    ray.init(address=cluster.address, _node_ip_address="127.0.0.1")
    yield cluster
    ray.shutdown()
    cluster.shutdown()


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    """With two policies of one name, and a broken one."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(EXAMPLES / "policies", "fleet")
    Path("older").mkdir()
    shutil.copy("fleet/hasty.onnx", "older/careful.onnx")
    Path("older/broken.onnx").write_bytes(b"PK")
    return ["fleet", "older"]


def content(ranking):
    def untimed(value):
        if isinstance(value, dict):
            return {
                key: untimed(own) for key, own in value.items() if key not in ("seconds", "counts")
            }
        if isinstance(value, list):
            return list(map(untimed, value))
        return pytest.approx(value, abs=1e-13) if isinstance(value, float) else value

    return untimed(json.loads(ranking.to_json())), ranking.status


@pytest.mark.parametrize(
    "options", [{}, {"baseline": "fleet/steady.onnx", "by": "worst"}, {"max_rate": 0.1}]
)
def test_it_equals_the_local_ranking(fleet, options):
    ranking = safecount.ray.rank(fleet, RULES, **OPTIONS, **options)
    assert content(ranking) == content(safecount.rank(fleet, RULES, **OPTIONS, **options))
    assert (len(ranking.ranking), len(ranking.failed)) == (5, 1)


def test_the_workers_need_none_of_the_callers_files(fleet, monkeypatch):
    expected, gather = safecount.rank(fleet[0], RULES, **OPTIONS), safecount.ray._gather

    def without_files(*arguments):
        shutil.rmtree(fleet[0])
        return gather(*arguments)

    monkeypatch.setattr(safecount.ray, "_gather", without_files)
    assert content(safecount.ray.rank(fleet[0], RULES, **OPTIONS)) == content(expected)


def test_a_worker_is_killed_halfway(fleet, tmp_path, monkeypatch):
    work, mark = safecount.ray._rank_shard, tmp_path / "killed"

    def dying(listed, shared, own, options):
        (tmp_path / f"node-{ray.get_runtime_context().get_node_id()}").touch()
        result = work(listed, shared, own, options)
        if options["shard"].startswith("3/") and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return result

    monkeypatch.setattr(safecount.ray, "_rank_shard", dying)
    ranking = safecount.ray.rank(fleet, RULES, **OPTIONS)
    assert mark.exists() and len(list(tmp_path.glob("node-*"))) == 2
    assert content(ranking) == content(safecount.rank(fleet, RULES, **OPTIONS))
