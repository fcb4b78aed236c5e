"""Our verdicts against those of z3's Spacer and Marabou, and counterexamples in onnxruntime."""

import csv
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from graphs import Graph, run_each, session

TOOLS = Path(sys.executable).parent
ROOT = Path(__file__).parents[2]


def compete(safecount, folder, instances, *solvers):
    """Each solver's verdicts. The command fails on any contradiction."""
    (folder / "list.csv").write_text("".join(f"{one},{other},120\n" for one, other in instances))
    options = [word for solver in solvers for word in ("--solver", solver)]
    safecount.json("compete", folder / "list.csv", "-o", folder / "out", "--json", *options)
    verdicts = {}
    with (folder / "out/results.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            verdicts.setdefault(row["solver"], []).append(row["verdict"])
    return verdicts


def small_network(seed):
    g = Graph([1, 2])
    g.rng = np.random.default_rng(seed)
    hidden = g.dense(g.Div(g.input, np.float32(3)), 2, 3)
    ends = np.float32(-0.25), np.float32(0.5)
    activate = [g.Relu, lambda it: g.LeakyRelu(it, alpha=0.1), lambda it: g.Clip(it, *ends)]
    hidden = g.Relu(g.dense(activate[seed % 3](hidden), 3, 2))
    return g.model(g.dense(hidden, 2, 2))


def test_spacer_agrees_on_exported_clauses(safecount, tmp_path):
    steps = np.linspace(-3, 3, 41, dtype=np.float32)
    grid = np.array([[[x, y]] for x in steps for y in steps])
    box = "".join(
        f"(declare-const X_{i} Real)(declare-const Y_{i} Real)"
        f"(assert (>= X_{i} -3))(assert (<= X_{i} 3))"
        for i in range(2)
    )
    instances = []
    for seed in range(6):
        onnx.save(small_network(seed), tmp_path / f"{seed}.onnx")
        outputs = run_each(session(tmp_path / f"{seed}.onnx"), grid)
        top, least = (outputs[:, 0] - outputs[:, 1]).max(), outputs[:, 1].min()
        for gap in (-0.01, 0.15):
            either = f"(or (>= (- Y_0 Y_1) {top + gap:.6f}) (< Y_1 {least - 0.15:.6f}))"
            (tmp_path / f"{seed}_{gap}.vnnlib").write_text(f"{box}(assert {either})")
            instances.append((f"{seed}.onnx", f"{seed}_{gap}.vnnlib"))
    spacer = f"spacer='{TOOLS}/z3' fp.engine=spacer {{chc}}"
    verdicts = compete(safecount, tmp_path, instances, "auto", "abonn --no-attack", spacer)
    assert list(verdicts.values()) == [["unsafe", "safe"] * 6] * 3


def test_a_smooth_network_has_no_clauses(safecount, tmp_path):
    g = Graph([1, 1])
    onnx.save(g.model(g.Tanh(g.input)), tmp_path / "a.onnx")
    rule = "properties: [{name: a, when: {inputs: [[0, 1]]}, never: {0: {above: 0.5}}}]"
    (tmp_path / "a.yaml").write_text(rule)
    done = safecount.run("export", tmp_path / "a.onnx", tmp_path / "a.yaml", "--format", "chc")
    assert done.returncode == 2
    assert "tanh is not piecewise linear" in done.stderr


@pytest.mark.skipif(not (TOOLS / "Marabou").exists(), reason="maraboupy has no wheel here")
def test_marabou_agrees_on_exported_acas_xu_properties(safecount, tmp_path, data):
    instances = []
    for network, number in [("1_7", 3), ("1_9", 4), ("2_9", 3), ("3_7", 4)]:
        policy = data / f"acasxu/ACASXU_run2a_{network}_batch_2000.onnx"
        exported = tmp_path / f"{number}.vnnlib"
        original = data / f"acasxu/prop_{number}.vnnlib"
        done = safecount.run("export", policy, original, "--format", "vnnlib", "-o", exported)
        assert done.returncode == 0, done.stderr
        instances.append((policy, exported))
    marabou = f"marabou='{TOOLS}/Marabou' {{onnx}} {{vnnlib}} --verbosity 0"
    verdicts = compete(safecount, tmp_path, instances, "auto", marabou)
    assert list(verdicts.values()) == [["unsafe", "unsafe", "safe", "safe"]] * 2


@pytest.mark.parametrize(
    ("network", "rule", "label"),
    [
        ("mnistfc/mnist-net_256x2.onnx", "prop_7_0.03", 9),
        ("oval21/cifar_base_kw.onnx", "cifar_base_kw-img1697-eps0.0014379084967320263", 9),
    ],
)
def test_the_competition_scripts_give_a_counterexample(
    safecount, tmp_path, data, network, rule, label
):
    policy, result = data / network, tmp_path / "result"
    instance = ["v1", "any", policy, policy.with_name(f"{rule}.vnnlib.gz")]
    environment = {**os.environ, "SAFECOUNT_BIN": safecount.binary}
    for script, more in [("prepare", []), ("run", [result, "120"])]:
        command = [ROOT / f"vnncomp/{script}_instance.sh", *instance, *more]
        subprocess.run(command, check=True, env=environment)
    text = result.read_text()
    assert text.startswith("sat\n")
    inputs, outputs = (
        np.array(re.findall(rf"\({letter}_\d+ ([^)]+)\)", text), np.float32) for letter in "XY"
    )
    runtime = session(policy)
    replayed = run_each(runtime, [inputs.reshape(runtime.get_inputs()[0].shape)])[0]
    np.testing.assert_allclose(outputs, replayed, atol=1e-4)
    assert replayed.argmax() != label
