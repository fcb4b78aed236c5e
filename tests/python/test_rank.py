"""`rank` as other programs see it: real CSV and XML parsers, and the manual's Slurm recipe."""

import csv
import io
import json
import os
import re
import shutil
import subprocess
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
PROPERTIES = ["--properties", EXAMPLES / "navigation.properties.yaml"]
DESCRIBED = [*PROPERTIES, "--describe", EXAMPLES / "navigation.policy.yaml", "--no-store"]

# Each name, and how it must read in CSV and in XML.
NAMES = {
    "<b>=1+1": ("<b>=1+1", "<b>=1+1"),
    "=1+1": ("'=1+1", "=1+1"),
    " @SUM(1;2)": ("' @SUM(1;2)", " @SUM(1;2)"),
    'a,"b"&]]>': ('a,"b"&]]>', 'a,"b"&]]>'),
    "two\nlines\x1b\uffff": ("two\\u000alines\\u001b\uffff", "two\\u000alines\\u001b\ufffd"),
}


def test_names_stay_text_in_csv_and_xml(safecount, tmp_path):
    fleet, table, suites = tmp_path / "fleet", tmp_path / "rank.csv", tmp_path / "rank.xml"
    fleet.mkdir()
    for name in NAMES:
        shutil.copy(EXAMPLES / "policies/reckless.onnx", fleet / f"{name}.onnx")
    (fleet / "+<i>.onnx").write_text("damaged")
    done = safecount.run("rank", fleet, *DESCRIBED, "--csv", table, "--junit", suites, "--json")
    assert done.returncode == 2
    assert {line["policy"]["name"] for line in json.loads(done.stdout)["ranking"]} == set(NAMES)

    rows = list(csv.DictReader(io.StringIO(table.read_text()), strict=True))
    assert len(rows) == 3 * len(NAMES) + 1
    assert {row["policy"] for row in rows[:-1]} == {shown for shown, _ in NAMES.values()}
    assert (rows[-1]["policy"], rows[-1]["rank"]) == ("'+<i>", "")
    assert "+<i>.onnx" in rows[-1]["error"]

    *ranked, failed = root = ET.parse(suites).getroot()
    assert {suite.get("name") for suite in ranked} == {shown for _, shown in NAMES.values()}
    assert "+<i>.onnx" in failed.find("testcase/error").text
    tags = {element.tag for element in root.iter()}
    assert tags == {"testsuites", "testsuite", "testcase", "skipped", "error"}


def test_csv_and_junit_agree_with_the_json(safecount, tmp_path):
    table = tmp_path / "rank.csv"
    line = ["rank", EXAMPLES / "policies", *DESCRIBED, "--max-rate", "0.5"]
    ranking = json.loads(safecount.run(*line, "--json", "--csv", table).stdout)["ranking"]
    pairs = [(policy, result) for policy in ranking for result in policy["results"]]
    rows = csv.DictReader(io.StringIO(table.read_text()))
    for row, (policy, result) in zip(rows, pairs, strict=True):
        assert (row["policy"], row["property"]) == (policy["policy"]["name"], result["property"])
        assert (int(row["rank"]), row["gate"]) == (policy["rank"], result["limit"]["outcome"])
        assert float(row["score_upper"]) == policy["score"]["upper"]
        assert float(row["certified_lower"]) == result["certified"]["lower"]

    done = safecount.run(*line, "--junit", "-")
    assert done.returncode == 1
    root = ET.fromstring(done.stdout)
    exceeded = [result["limit"]["outcome"] == "exceeded" for _, result in pairs]
    assert [case.find("failure") is not None for case in root.iter("testcase")] == exceeded
    assert 0 < int(root.get("failures")) == sum(exceeded) < int(root.get("tests")) == len(pairs)


def test_the_slurm_recipe_of_the_manual(safecount, tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/fleet.md").read_text(), re.DOTALL)
    (task,) = (block for block in blocks if "#SBATCH" in block)
    (merge,) = (block for block in blocks if block.startswith("safecount rank --merge"))
    tasks = int(re.search(r"--array=1-(\d+)", task)[1])
    shutil.copytree(EXAMPLES / "policies", tmp_path / "checkpoints")
    shutil.copy(EXAMPLES / "navigation.properties.yaml", tmp_path / "robot.properties.yaml")
    shutil.copy(EXAMPLES / "navigation.policy.yaml", tmp_path / "robot.policy.yaml")

    def start(script, **variables):
        path = f"{Path(safecount.binary).resolve().parent}:{os.environ['PATH']}"
        return subprocess.Popen(
            ["sh", "-ec", script], cwd=tmp_path, env={"PATH": path, **variables}
        )

    slurm = {"SLURM_ARRAY_TASK_COUNT": str(tasks), "SLURM_CPUS_PER_TASK": "1"}
    jobs = [start(task, SLURM_ARRAY_TASK_ID=str(n + 1), **slurm) for n in range(tasks)]
    assert [job.wait() for job in jobs] == [0] * tasks
    assert start(merge).wait() == 0

    def summary(document):
        return [(it["rank"], it["policy"]["name"], it["results"]) for it in document["ranking"]]

    merged = json.loads((tmp_path / "ranking.json").read_text())
    store = ["--store", tmp_path / "store"]
    whole = safecount.json("rank", tmp_path / "checkpoints", *DESCRIBED[:-1], *store, "--json")
    assert summary(merged) == summary(whole)
    assert whole["counts"] == {"made": 0, "reused": 12}


def test_the_public_fleet_is_ranked_exactly(safecount, data):
    folder = data / "fleet"
    expected = {}
    with (folder / "expected.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            rates = expected.setdefault(Path(row["policy"]).stem, {})
            rates[Path(row["property"]).stem] = float(row["rate"])
    files = ["--properties", folder / "fleet.properties.yaml"]
    files += ["--describe", folder / "fleet.policy.yaml"]
    ranking = safecount.json("rank", folder, *files, "--no-store", "--json")["ranking"]
    means = []
    for line in ranking:
        rates = expected.pop(line["policy"]["name"])
        assert all(result["exact"] for result in line["results"])
        found = {result["property"]: result["estimate"] for result in line["results"]}
        assert found == pytest.approx(rates, abs=1e-9)
        means.append(sum(rates.values()) / 3)
    assert not expected
    assert means == sorted(means)
