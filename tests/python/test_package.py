"""The Python package gives what the command gives."""

import csv
import json
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import safecount as package
import yaml
from graphs import session
from safecount import options

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
CAREFUL, RECKLESS = EXAMPLES / "careful.policy.yaml", EXAMPLES / "reckless.policy.yaml"
CHECKPOINT, DESCRIPTION = EXAMPLES / "policies/reckless.onnx", EXAMPLES / "navigation.policy.yaml"
BOXES, SCENES = EXAMPLES / "navigation.properties.yaml", EXAMPLES / "scenes.properties.yaml"
BAG = ROOT / "tests/bags/mcap"
NEAR = {"lidar": [{"sector_deg": [-20, 20], "range_m": [0, 0.4]}]}
WALL = {"properties": [{"name": "wall", "when": NEAR, "never": ["forward"]}]}
# Runs until its time limit.
ENDLESS = {"method": "prove", "propagation": "interval", "tolerance": 1e-12, "time_limit": 600}


def untimed(value):
    """The last digits of a sum depend on when progress was reported."""
    if isinstance(value, dict):
        return {key: untimed(own) for key, own in value.items() if "seconds" not in key}
    if isinstance(value, list):
        return list(map(untimed, value))
    return pytest.approx(value, abs=1e-13) if isinstance(value, float) else value


def assert_same(document, safecount, *arguments):
    done = safecount.run(*arguments, "--json")
    assert untimed(json.loads(document.to_json())) == untimed(json.loads(done.stdout))
    assert document.status == done.returncode


def python(code, **environment):
    paths = os.pathsep.join(
        [os.environ.get("PYTHONPATH", ""), str(Path(package.__file__).parents[1])]
    )
    command, environment = (
        [sys.executable, "-c", code],
        {**os.environ, "PYTHONPATH": paths, **environment},
    )
    return subprocess.Popen(
        command,
        cwd=ROOT,
        env=environment,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )


def test_table_1(safecount, data):
    rows = list(csv.DictReader((data / "table1/expected.csv").read_text().splitlines()))
    assert len(rows) == 7
    for row in rows:
        paths = [data / "table1" / row[name] for name in ("policy", "property")]
        report = package.count(*paths, method="exact", threads=1)
        assert_same(report, safecount, "count", *paths, "--method=exact", "--threads=1")
        assert report.results[0].exact
        assert report.results[0].certified.upper == pytest.approx(float(row["rate"]), abs=1e-9)


@pytest.mark.parametrize("function", ["count", "verify"])
def test_scenes(safecount, function):
    report = getattr(package, function)(CAREFUL, SCENES, threads=1)
    assert_same(report, safecount, function, CAREFUL, SCENES, "--threads=1")
    assert [result.verdict for result in report.results] == ["unsafe", "safe"]
    example = report.results[0].counterexamples[0]
    assert 0.15 <= example.scene[0]["wall"]["distance_m"] <= 0.3
    assert example.input.dtype == np.float32 and example.scans[0].ranges_m.shape == (7,)
    np.testing.assert_array_equal(package.evaluate(CAREFUL, example.input), example.output)


def test_a_drive_has_its_path():
    report = package.count(RECKLESS, EXAMPLES / "drive.properties.yaml", tolerance=0.2)
    assert report.results[0].counterexamples[0].path[-1].clearance_m < 0.1


def test_bytes_and_dicts_stand_for_files(monkeypatch):
    def rates(*arguments, **keywords):
        return [it.estimate for it in package.count(*arguments, **keywords, threads=1).results]

    expected, content = rates(RECKLESS, BOXES), CHECKPOINT.read_bytes()
    description, properties = (yaml.safe_load(it.read_text()) for it in (DESCRIPTION, BOXES))
    description["observation"][0]["lidar"]["range_m"] = np.array([0, 2])
    assert rates(content, properties, describe=description) == expected
    assert rates(content, BOXES.read_bytes(), describe=DESCRIPTION.read_bytes()) == expected
    monkeypatch.chdir(EXAMPLES)
    assert rates({"checkpoint": "policies/reckless.onnx", **description}, BOXES) == expected
    (twin,) = rates(content, (EXAMPLES / "obstacle_left.vnnlib").read_bytes())
    assert twin == pytest.approx(expected[1], abs=1e-9)


def test_a_ranking(safecount):
    folder, given = EXAMPLES / "policies", {"describe": DESCRIPTION, "threads": 1, "no_store": True}
    ranking = package.rank(folder, BOXES, baseline=folder / "hasty.onnx", **given)
    files = ["--describe", DESCRIPTION, "--properties", BOXES, "--baseline", folder / "hasty.onnx"]
    assert_same(ranking, safecount, "rank", folder, *files, "--threads=1", "--no-store")
    assert ranking.status == 1

    named = {path.stem: path.read_bytes() for path in folder.iterdir()} | {"broken": b"PK"}
    again = package.rank(named, [BOXES], **given)
    assert [it.policy.name for it in again.ranking] == [it.policy.name for it in ranking.ranking]
    assert [it.policy.name for it in again.failed] == ["broken"]


def test_a_recording(safecount, tmp_path):
    (rules := tmp_path / "wall.yaml").write_text(json.dumps(WALL))
    settings = {"open_ground": True, "live_deadline": 5}
    words = ["--set=open_ground=true", "--set=live_deadline=5", "--threads=1"]
    replay = package.replay(BAG, RECKLESS, WALL, set=settings, threads=1)
    assert_same(replay, safecount, "replay", BAG, RECKLESS, rules, *words)
    assert replay.moments[0].from_ <= replay.moments[0].to and replay.scans > replay.locked > 0
    report = package.count(RECKLESS, WALL, scans=BAG, set=settings)
    assert report.results[0].scans.applied == replay.properties[0].applied


def test_evaluate_agrees_with_onnxruntime():
    inputs = np.random.default_rng(0).random((2, 700, 9), np.float32)
    (expected,) = session(CHECKPOINT).run(None, {"observation": inputs.reshape(-1, 9)})
    outputs = package.evaluate(CHECKPOINT, inputs)
    np.testing.assert_allclose(outputs, expected.reshape(2, 700, 3), atol=1e-5)


def test_a_report_shows_as_its_table_and_its_page():
    name = "<b>wall</b>"
    report = package.count(
        RECKLESS, {"properties": [{**WALL["properties"][0], "name": name}]}, tolerance=0.1
    )
    assert name in repr(report) and "certified bounds" in repr(report)
    assert "<svg" in report.to_html() and name not in report.to_html()
    assert report._repr_html_().count("<") == 2
    copy = pickle.loads(pickle.dumps(report))
    assert (copy.to_html(), copy.results[0].estimate) == (
        report.to_html(),
        report.results[0].estimate,
    )


@pytest.mark.parametrize(
    "call, error, start",
    [
        (lambda: package.count("none.onnx", BOXES), package.FileError, "none.onnx: "),
        (lambda: package.count(b"", BOXES), package.InvalidError, "policy: "),
        (
            lambda: package.count(CAREFUL, {"properties": [{"nme": 1}]}),
            package.InvalidError,
            "properties.yaml",
        ),
        (lambda: package.count(CAREFUL, BOXES, time_limit=-1), package.SettingsError, ""),
        (
            lambda: package.count(CAREFUL, BOXES, limit=1),
            TypeError,
            "unexpected keyword argument 'limit'",
        ),
        (lambda: package.count(CAREFUL, 3), TypeError, "properties: "),
        (lambda: package.evaluate(CAREFUL, [1, 2]), package.MismatchError, "inputs: "),
        (lambda: package.evaluate(CAREFUL, [1e39] * 9), package.InvalidError, "inputs: "),
        (
            lambda: package.evaluate(ROOT / "tests/refused/sb3/lstm.zip", [1]),
            package.UnsupportedError,
            "",
        ),
    ],
)
def test_bad_input_raises(call, error, start):
    with pytest.raises(error) as caught:
        call()
    assert str(caught.value).startswith(start)


@pytest.mark.parametrize("name", ["count", "verify", "rank", "replay"])
def test_the_keywords_are_the_commands_options(safecount, name):
    listed = re.findall(r"^ {2,6}(?:-\w, )?--([a-z-]+)", safecount.run(name, "--help").stdout, re.M)
    own = {"help", "verbose", "json", "describe", "properties", "baseline"}
    keywords = getattr(options, f"{name.title()}Options").__annotations__
    assert {it.rstrip("_").replace("_", "-") for it in keywords} == set(listed) - own


def test_other_threads_run_during_a_count():
    ticks, done = [], threading.Event()

    def tick():
        while not done.wait(0.001):
            ticks.append(1)

    threading.Thread(target=tick).start()
    report = package.count(RECKLESS, WALL, **ENDLESS | {"time_limit": 1}, threads=1)
    done.set()
    assert report.results[0].stopped == "time_limit" and len(ticks) > 20


def test_progress_shows_and_ctrl_c_raises():
    call = f"safecount.count({str(RECKLESS)!r}, {WALL}, progress=True, threads=1, **{ENDLESS})"
    code = f"""
import safecount, signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits none.
try: {call}
except KeyboardInterrupt: print('stopped')"""
    with python(code) as child:
        shown = child.stderr.read(10)
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=60)[0] == "stopped\n"
    assert "wall" in shown and child.returncode == 0


def test_the_entry_point_is_the_command(safecount):
    code = (
        "import sys, safecount._command as c; sys.argv = ['safecount', 'count']; sys.exit(c.main())"
    )
    with python(code) as child:
        assert (child.communicate()[1], child.returncode) == (safecount.run("count").stderr, 2)


def test_the_readmes_example():
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    with python(code) as child:
        printed, errors = child.communicate()
    assert printed.startswith("unsafe 0.00"), errors


@pytest.mark.skipif("SAFECOUNT_WORKSPACE" not in os.environ, reason="needs the built ROS package")
def test_the_ros_messages_share_the_name():
    code = """
import safecount, safecount.msg, rclpy.serialization
sent = rclpy.serialization.serialize_message(safecount.msg.ViolationRate())
print(bool(sent), safecount.count.__name__)"""
    with python(code) as child:
        assert child.communicate() == ("True count\n", "")
