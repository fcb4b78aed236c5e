"""Fixtures that run the built command."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from graphs import run_each, session


class Command:
    def __init__(self, binary, folder):
        self.binary, self.folder = binary, folder

    def run(self, *arguments):
        command = [self.binary, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def json(self, *arguments):
        done = self.run(*arguments)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def eval(self, policy, inputs):
        """The outputs, with one flat row for each input."""
        return np.array(self.json("eval", policy, "--inputs", self._save(inputs))["outputs"])

    def refusal(self, policy, inputs):
        """The message with which the policy is refused."""
        done = self.run("eval", policy, "--inputs", self._save(inputs))
        assert done.returncode == 2, done.stdout + done.stderr
        return done.stderr

    def _save(self, inputs):
        path = self.folder / "inputs.json"
        path.write_text(json.dumps({"inputs": [np.ravel(row).tolist() for row in inputs]}))
        return path


@pytest.fixture
def safecount(tmp_path):
    binary = os.environ.get("SAFECOUNT_BIN")
    if not binary:
        pytest.fail("set SAFECOUNT_BIN to the safecount command, or use `make test`", pytrace=False)
    return Command(binary, tmp_path)


@pytest.fixture
def data():
    folder = os.environ.get("SAFECOUNT_DATA")
    if not folder:
        pytest.skip("SAFECOUNT_DATA is not set")
    return Path(folder)


@pytest.fixture
def agrees(safecount, tmp_path):
    """Compares with onnxruntime, or with `expected(input)` for forms that it does not run."""

    def check(graph, output, expected=None, tolerance=2e-5):
        path = tmp_path / "model.onnx"
        onnx.save(graph.model(output), path)
        inputs = graph.samples()
        if expected:
            wanted = np.array([expected(one).ravel() for one in inputs])
        else:
            wanted = run_each(session(path), inputs)
        outputs = safecount.eval(path, inputs)
        assert outputs.shape == wanted.shape
        np.testing.assert_allclose(outputs, wanted, rtol=tolerance, atol=tolerance)

    return check
