"""Exported counterexamples and regions, checked with onnxruntime."""

import csv
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from graphs import run_each, session

EXAMPLES = Path(__file__).parents[2] / "examples"
POLICY = EXAMPLES / "policies/hasty.onnx"
DESCRIPTION = EXAMPLES / "navigation.policy.yaml"
PROPERTIES = EXAMPLES / "navigation.properties.yaml"
FORBIDDEN = {"obstacle_ahead": 0, "obstacle_left": 1, "obstacle_right": 2}
# Memory rather than the clock ends the search for boxes, so it does not depend on the machine.
BOXES = ["--region-kind", "boxes", "--memory-limit", "2M", "--method", "sample", "--tolerance", 0.5]
CELLS = ["--region-kind", "half-spaces"]
SCALES = np.array([2] * 7 + [180, 5])


def count(safecount, *options, policy=POLICY, description=DESCRIPTION, properties=PROPERTIES):
    return safecount.run("count", policy, properties, "--describe", description, "--json", *options)


def exported(safecount, option, *options, **files):
    path = safecount.folder / "export.json"
    done = count(safecount, option, path, "--export-time", 600, *options, **files)
    assert done.returncode == 0, done.stderr
    return json.loads(path.read_text())


def margins(runtime, inputs, action):
    """By how much the action beats the best other one."""
    outputs = run_each(runtime, np.asarray(inputs, np.float32)[:, None])
    return outputs[:, action] - np.delete(outputs, action, axis=1).max(axis=1)


def points(shape, rng, wanted=12):
    """Corners of a box. For half-spaces, the ends of random chords through the polytope."""
    lower, upper = np.array(shape["lower"]), np.array(shape["upper"])
    if "half_spaces" not in shape:
        return np.where(rng.random((wanted, len(lower))) < 0.5, lower, upper)
    rows = np.array([it["coefficients"] for it in shape["half_spaces"]])
    bounds = np.array([it["bound"] for it in shape["half_spaces"]])
    samples = rng.uniform(lower, upper, (4000, len(lower)))
    inside = samples[(samples @ rows.T <= bounds).all(axis=1)][:wanted]
    ends = []
    for start, target in zip(inside, samples, strict=False):
        slopes = rows @ (target - start)
        room = (bounds - rows @ start)[slopes > 0] / slopes[slopes > 0]
        ends.append(start + room.min(initial=1) * (target - start))
    return np.array([*inside, *ends])


@pytest.mark.parametrize(
    "kind, lost",
    [([*CELLS, "--arithmetic", "real"], 1e-9), (CELLS, 0.03), (BOXES, 1)],
    ids=["real half-spaces", "half-spaces", "boxes"],
)
def test_regions_hold_at_their_corners_and_faces(safecount, kind, lost):
    results = json.loads(count(safecount).stdout)["results"]
    document = exported(safecount, "--export-regions", *kind)
    runtime, rng, checked = session(POLICY), np.random.default_rng(0), 0
    for result, found in zip(results, document["results"], strict=True):
        rate = result["estimate"]
        for cover, sign, share in [(found["unsafe"], 1, rate), (found["safe"], -1, 1 - rate)]:
            assert share - lost <= cover["share"] <= share + 1e-9
            for region in cover["regions"][:15]:
                for units, scales in [("network", 1), ("physical", SCALES)]:
                    inputs = points(region[units], rng)
                    if len(inputs):
                        margin = margins(runtime, inputs / scales, FORBIDDEN[found["property"]])
                        assert (sign * margin).min() > -1e-5
                        checked += len(inputs)
    assert checked > 200


def test_a_reciprocal_encoding_has_physical_boxes_but_no_physical_half_spaces(safecount, tmp_path):
    description = tmp_path / "robot.yaml"
    encoding = "range_m: [0.1, 2], encoded: [0, 1], encoding: reciprocal"
    description.write_text(
        DESCRIPTION.read_text().replace("range_m: [0, 2], encoded: [0, 1]", encoding)
    )

    def regions(*options):
        document = exported(safecount, "--export-regions", *options, description=description)
        covers = [it[kind] for it in document["results"] for kind in ("safe", "unsafe")]
        return [region for cover in covers for region in cover["regions"]]

    cells = regions(*CELLS, "--export-count", 3)
    assert cells
    assert not any("physical" in region for region in cells)
    boxes = regions(*BOXES, "--export-count", 3)
    assert boxes
    for region in boxes:
        for end in ("lower", "upper"):
            encoded = (10 - 1 / np.array(region["physical"][end][:7])) / 9.5
            np.testing.assert_allclose(encoded, region["network"][end][:7], rtol=1e-12)


def test_counterexamples_replay_and_names_stay_text(safecount, tmp_path):
    policy, properties, table = (tmp_path / it for it in ("=1+1.onnx", "rules.yaml", "out.csv"))
    shutil.copy(POLICY, policy)
    properties.write_text(PROPERTIES.read_text().replace("name: obstacle_", "name: -obstacle_"))
    options = ["--export-counterexamples", table, "--export-count", 2000, "--export-time", 600]
    done = count(safecount, *options, policy=policy, properties=properties)
    assert (done.returncode, done.stderr) == (0, "")
    rows = list(csv.DictReader(table.open()))
    physical = [f"range_m@{angle}" for angle in range(-90, 91, 30)]
    physical += ["feature.goal_heading", "feature.goal_distance"]
    for name, action in FORBIDDEN.items():
        own = [row for row in rows if (row["policy"], row["property"]) == ("'=1+1", f"'-{name}")]
        inputs = np.array([[float(row[f"X_{index}"]) for index in range(9)] for row in own])
        sensed = np.array([[float(row[column]) for column in physical] for row in own])
        assert len(np.unique(inputs, axis=0)) == len(own) == 2000
        assert (inputs == inputs.astype(np.float32)).all()
        assert margins(session(POLICY), inputs, action).min() > 0
        assert {row["action"] for row in own} == {["forward", "left", "right"][action]}
        np.testing.assert_allclose(sensed, inputs * SCALES, rtol=1e-12)


def outline(value):
    """The keys and types, without the values."""
    if isinstance(value, dict):
        return {key: outline(inner) for key, inner in value.items()}
    return [outline(value[0])] if isinstance(value, list) else type(value)


@pytest.mark.parametrize("name", ["counterexamples", "regions"])
def test_the_files_keep_the_form_of_their_version(safecount, name):
    document = exported(safecount, f"--export-{name}", "--export-count", 1)
    kept = json.loads((Path(__file__).parent / f"exports/{name}.1.json").read_text())
    assert document["schema"] == kept["schema"]
    assert outline(document) == outline(kept)


def test_a_bad_path_fails_before_anything_is_counted_or_lost(safecount, tmp_path):
    policy, old = shutil.copy(POLICY, tmp_path), tmp_path / "old.json"
    old.write_text("kept")
    for options, words in [
        (["--html", tmp_path / "missing/report.html"], "cannot write"),
        (["--export-regions", tmp_path], "cannot write"),
        (["--html", policy], "not overwritten"),
        (["--export-regions", old, "--export-counterexamples", old], "not overwritten"),
        (["--html", tmp_path / "new", "--export-regions", tmp_path / "new"], "not overwritten"),
        (["--export-counterexamples", tmp_path / "out.txt"], ".csv or .json"),
        (["--export-regions", tmp_path / "out.csv"], "JSON only"),
        (["--export-count", 5], "required"),
    ]:
        done = count(safecount, *options, policy=policy)
        assert (done.returncode, done.stdout) == (2, "")
        assert words in done.stderr
    assert sorted(os.listdir(tmp_path)) == ["hasty.onnx", "old.json"]
    assert old.read_text() == "kept"


def test_a_file_is_replaced_whole_and_a_link_stays(safecount, tmp_path):
    target, link = tmp_path / "target.json", tmp_path / "link.json"
    target.write_text("old")
    link.symlink_to(target)
    with target.open() as reader:
        assert count(safecount, "--export-regions", link, "--export-count", 1).returncode == 0
        assert reader.read() == "old"
    assert link.is_symlink()
    assert json.loads(target.read_text())["schema"] == 1
