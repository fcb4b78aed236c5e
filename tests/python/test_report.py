"""Opens the HTML report in headless Chromium, and asks the live page what it shows."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import onnx
import pytest
from graphs import Graph

EXAMPLES = Path(__file__).parents[2] / "examples"
DESCRIPTION = EXAMPLES / "navigation.policy.yaml"
PROPERTIES = EXAMPLES / "navigation.properties.yaml"
MARKUP = "<b>=1+1"
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--allow-file-access-from-files",
]
# The report allows no script, so the questions come from a page around it.
FRAME = """<!doctype html><pre id="answer"></pre>
<iframe src="report.html" width="WIDTH" height="800" onload="ask(this.contentWindow)"></iframe>
<script>function ask(view) {
  const page = view.document, root = page.documentElement;
  const all = (selector) => [...page.querySelectorAll(selector)];
  const texts = (selector) => all(selector).map((it) => it.textContent);
  const shown = (selector) => all(selector).filter((it) => it.checkVisibility());
  const answers = {
    overflows: root.scrollWidth > root.clientWidth,
    fetched: view.performance.getEntriesByType("resource").length,
    scripts: all("script").length,
    background: view.getComputedStyle(page.body).backgroundColor,
    ...(() => { QUESTIONS })(),
  };
  document.getElementById("answer").textContent = JSON.stringify(answers);
}</script>"""


@pytest.fixture
def ask(tmp_path):
    """Runs JavaScript on `report.html`, and returns the object that it returns."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.fail("install chromium, or use `make test-python`", pytrace=False)

    def run(questions, width=1200, dark=False):
        frame = tmp_path / "frame.html"
        frame.write_text(FRAME.replace("WIDTH", str(width)).replace("QUESTIONS", questions))
        flags = [*FLAGS, f"--user-data-dir={tmp_path / 'profile'}"]
        flags += [f"--blink-settings=preferredColorScheme={int(not dark)}"]
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            flags.append("--no-sandbox")
        command = [chromium, *flags, "--dump-dom", frame.as_uri()]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True)
        answer = re.search('<pre id="answer">(.+?)</pre>', done.stdout, re.DOTALL)
        assert answer, done.stdout + done.stderr
        answers = json.loads(html.unescape(answer[1]))
        assert (answers["overflows"], answers["fetched"], answers["scripts"]) == (False, 0, 0)
        return answers

    return run


def rank(safecount, *arguments):
    page = safecount.folder / "report.html"
    return safecount.run("rank", "--no-store", "--json", "--html", page, *arguments)


def test_a_ranking_shows_its_rates_and_keeps_names_as_text(safecount, tmp_path, ask):
    fleet = tmp_path / "fleet"
    fleet.mkdir()
    shutil.copy(EXAMPLES / "policies/hasty.onnx", fleet / f"{MARKUP}.onnx")
    shutil.copy(EXAMPLES / "policies/careful.onnx", fleet)
    (fleet / "<u>broken.onnx").write_text("no checkpoint")
    description, properties = tmp_path / "robot.yaml", tmp_path / "rules.yaml"
    for source, target in [(DESCRIPTION, description), (PROPERTIES, properties)]:
        text = source.read_text().replace("forward", "'<i>\"&amp;'")
        text = text.replace("obstacle_ahead", "'</title><script>'")
        target.write_text(text.replace("goal_distance", "'<s>'"))
    done = rank(safecount, "--properties", properties, "--describe", description, fleet)
    assert done.returncode == 2, done.stderr
    ranking = json.loads(done.stdout)["ranking"]

    page = ask(
        """return {
          names: texts("tbody .name"), cells: texts("td.rate"), headings: texts("h2"),
          failed: texts(".failures .name"), actions: texts(".action"),
          markup: all("i, u, s, bdi *, b *").length, polars: shown(".polar").length,
          intervals: all(".interval .certified").length, statistical: all(".statistical").length,
        };""",
        width=360,
    )
    assert page["names"] == [row["policy"]["name"] for row in ranking] == ["careful", MARKUP]
    assert page["markup"] == 0
    assert page["headings"][0] == "</title><script>"
    assert 'chooses <i>"&amp;' in page["actions"]
    assert page["failed"] == [str(fleet / "<u>broken.onnx")]
    assert (page["polars"], page["intervals"], page["statistical"]) == (3, 2, 0)
    results = [result for row in ranking for result in row["results"]]
    for cell, result in zip(page["cells"], results, strict=True):
        if result["verdict"] == "safe":
            assert cell == "✓ safe"
        else:
            assert float(cell.rstrip("%")) == pytest.approx(100 * result["estimate"], rel=5e-3)


def test_a_dense_lidar_is_drawn_where_its_beams_point(safecount, tmp_path, ask):
    # The speed is the reading of the beam at 90 degrees, and nothing else matters.
    graph = Graph([1, 1081])
    weights = 0 * graph.weights(1081, 1)
    weights[900] = 1
    onnx.save(graph.model(graph.MatMul(graph.input, weights)), tmp_path / f"{MARKUP}.onnx")
    (tmp_path / "robot.yaml").write_text(
        f"checkpoint: '{MARKUP}.onnx'\n"
        "observation: [lidar: {beams: 1081, angles_deg: [-135, 135], range_m: [0, 4]}]\n"
        "actions: {continuous: [{name: speed, range: [0, 4]}]}"
    )
    (tmp_path / "rules.yaml").write_text(
        "properties: [{name: wall, never: {speed: {above: 1.75}}, when: {lidar: "
        "[{range_m: [3, 4]}, {sector_deg: [80, 100], range_m: [1, 2]}]}}]"
    )
    files = [tmp_path / "robot.yaml", tmp_path / "rules.yaml", "--html", tmp_path / "report.html"]
    counted = safecount.json("count", *files, "--method", "sample", "--tolerance", 0.1, "--json")
    speeds = [it["commands"][0]["value"] for it in counted["results"][0]["counterexamples"]]

    page = ask(
        """const before = shown(".action").map((it) => it.textContent);
        page.querySelector("label.of2").click();
        const near = page.querySelector(".band.near").getBBox();
        return {
          title: texts("h1"), before, after: shown(".action").map((it) => it.textContent),
          near: [near.x + near.width, near.y + near.height / 2], rule: texts(".statement"),
          dots: page.querySelector(".polar .dots").getAttribute("d").split("M").length - 1,
          statistical: all(".interval .statistical").length, charts: texts(".profile b"),
        };""",
        dark=True,
    )
    assert page["title"] == [MARKUP]
    assert "never be that speed is above 1.75" in page["rule"][0]
    for [action], speed in zip([page["before"], page["after"]], speeds, strict=False):
        assert float(action.removeprefix("commands speed ")) == pytest.approx(speed, abs=1e-3)
    assert page["near"][0] < -30, "the wall is on the left"
    assert page["near"][1] == pytest.approx(0, abs=1)
    assert (page["dots"], page["statistical"]) == (1081, 1)
    assert page["charts"][0] == "lidar at 90°"
    assert max(map(int, re.findall(r"\d+", page["background"]))) < 50


def test_a_scene_is_drawn_from_above_and_mapped(safecount, tmp_path, ask):
    (tmp_path / "rules.yaml").write_text(
        "properties: [{name: p, drive: {steps: 8, step_s: 0.2}, never: {clearance_m: {below: 0.1}},"
        "when: {goal_heading: 0, goal_distance: 2, scene: "
        "[post: {name: '<i>', x_m: [0.5, 0.6], y_m: [0.05, 0.35], radius_m: 0.1}]}}]"
    )
    files = [EXAMPLES / "reckless.policy.yaml", tmp_path / "rules.yaml"]
    options = ["--html", tmp_path / "report.html", "--tolerance", 0.01, "--json"]
    [result] = safecount.json("count", *files, *options)["results"]

    page = ask(
        """const box = (part) => page.querySelector(`.plan .of1 ${part}`).getBBox();
        const [post, path, map] = [box(".shapes"), box(".motion"), page.querySelector(".map")];
        const at = (part, y) => map.querySelector(part).isPointInFill(new DOMPoint(101, y));
        return {
          post: [post.x + post.width / 2, post.y + post.height / 2, post.width / 2], top: path.y,
          ends: [at(".all", 251), at(".is-proved", 5)], key: texts(".scene .key li"),
          labels: texts(".map text"), markup: all("i").length, polars: all(".polar").length,
        };""",
        width=360,
    )
    example = result["counterexamples"][0]
    post, scale = example["scene"][0]["post"], page["post"][2] / 0.1
    assert page["post"][:2] == pytest.approx([-scale * post["y_m"], -scale * post["x_m"]], abs=1)
    assert page["top"] == pytest.approx(-scale * example["path"][-1]["x_m"], abs=1)
    assert page["ends"] == [True, True], "it hits a post ahead, and passes one far to the left"
    [violating] = [it for it in page["key"] if it.startswith("proved to violate")]
    assert float(violating.split()[-1][:-1]) == pytest.approx(100 * result["estimate"], abs=10)
    assert {"<i>.x_m", "<i>.y_m"} <= set(page["labels"])
    assert (page["markup"], page["polars"]) == (0, 0)


def test_a_thousand_policies_without_a_description_make_a_small_page(safecount, tmp_path, ask):
    fleet = tmp_path / "fleet"
    fleet.mkdir()
    for index in range(1000):
        graph = Graph([1, 2])
        shift = 0 * graph.weights(2) + graph.dtype.type(index / 1000) * graph.dtype.type([1, 0])
        model = graph.model(graph.Add(graph.input, shift))
        onnx.save(model, fleet / f"{'long_' * 20}{index:04}.onnx")
    rules = tmp_path / "rules.yaml"
    rules.write_text("properties: [{name: first, when: {inputs: [[0, 1], [0, 1]]}, never: [0]}]")
    done = rank(safecount, "--properties", rules, fleet)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "report.html").stat().st_size < 1_500_000

    questions = """return {
      rows: all(".scroll tbody tr").length, height: root.scrollHeight,
      tracks: shown(".tracks th").map((it) => it.textContent),
    };"""
    page = ask(questions, width=400)
    assert page["rows"] == 1000
    assert page["height"] < 3000, "the table scrolls by itself, so the diagrams stay in reach"
    assert sorted(page["tracks"]) == ["X_0", "X_1", "Y_0", "Y_1"]

    (tmp_path / "run.json").write_text(done.stdout)
    merged = safecount.run("rank", "--merge", tmp_path / "run.json", "--html", "-")
    assert merged.stdout.count("Y_0 is the highest output") >= 2, merged.stderr
