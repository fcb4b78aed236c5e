"""The JSON Schemas agree with the loader."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

ROOT = Path(__file__).parents[2]
NETWORK = ROOT / "examples/policies/steady.onnx"
SCHEMAS = {
    kind: json.loads((ROOT / f"schema/{kind}.schema.json").read_text())
    for kind in ("policy", "properties")
}

LIDAR = "lidar: {beams: 7, angles_deg: [-90, 90], range_m: [0, 2]}"
GOAL = "{name: goal, size: 2, range: [0, 1]}"
ODOMETRY = "{name: v, from: odom.speed, range: [0, 1]}"
SPEEDS = "continuous: [{name: a, range: [0, 1]}, {name: b, range: [0, 1]}, "
SPEEDS += "{name: c, range: [0, 1], clip: true}]"
ROBOT = f"observation: [{LIDAR}, {GOAL}]\nactions: {{{SPEEDS}}}"
WALL = "wall: {distance_m: [1, 2], bearing_deg: [170, -170]}"
JOB = f"input_area: {[[0, 1]] * 9}\ncondition_a: [0]\ncondition_b: [1, 2]\n"


def lidar(keys):
    return "policy", f"observation: [lidar: {{range_m: [1, 2], {keys}}}, {GOAL}]"


def feature(keys):
    return "policy", f"observation: [{LIDAR}, {{range: [1, 2], {keys}}}]"


def actions(keys):
    return "policy", f"actions: {{{keys}}}"


def rule(keys):
    return "properties", f"properties: [{{name: p, {keys}}}]"


def when(keys):
    return rule(f"when: {{{keys}}}, never: {{a: {{above: 0}}}}")


GOOD = [
    ("policy", "# empty"),
    ("policy", "network: {activations: [ReLU, relu, softmax]}"),
    lidar("angles_deg: [0, 1, 2, 3, 4, 5, 9], name: front, encoding: reciprocal"),
    lidar("beams: 7, angles_deg: 0, full_circle: clockwise"),
    lidar("angles_deg: 0, frames_ago: [6, 5, 4, 3, 2, 1, 0]"),
    feature("name: g, parts: [x, y], clip: true, encoded: [1, 0]"),
    actions("branches: [{name: all, discrete: [a, b, c]}]"),
    actions(f"{SPEEDS}, derived: [{{name: d, sum: {{a: 1, b: -1}}}}]"),
    rule("always: {any: [{a: {between: [0, 1]}}, {all: [{sum: {a: 1, c: 2}, below: 1}]}]}"),
    rule("never: [{a: {at_most: 0}}], always: {b: {at_least: 1}}, weight: 2, max_rate: 0"),
    when("lidar: [{sector_deg: 0, range_m: [1, .inf], beams: any, frames_ago: 0}], goal.1: 0"),
    when(f"inputs: {[0] * 9}"),
    when(f"scene: [{WALL}, post: {{name: a, x_m: 1, y_m: [0, 1], radius_m: 0.1}}], noise_m: 0.1"),
    when("scene: [corridor: {bearing_deg: 0, left_m: 1, right_m: 1}]"),
    when("scene: [doorway: {distance_m: 1, bearing_deg: 0, offset_m: 0, width_m: 1}]"),
    rule("nearest: {r: {sector_deg: [0, 90]}, s: }, never: {sum: {a: 1, r: 1, s: 1}, above: 0}"),
    actions("discrete: [a, {name: b, speed: 1}, {name: c, speed: 0, turn: -1}]"),
    ("policy", f"observation: [{LIDAR}, {ODOMETRY}, {{name: g, range: [0, 1]}}]"),
    ("properties", f"{JOB}job_name:\nround:\nproperty_mode: 1"),
]

BAD = [
    ("policy", "observation:"),
    ("policy", "network: {head: double}"),
    ("policy", "network: {layers: {a: b}}"),
    ("policy", "recorded: {inputs: [[0]]}"),
    ("policy", "recorded: {file: a.json, inputs: [[0]], outputs: [[0]]}"),
    lidar("beams: 7"),
    lidar("angles_deg: [0, 9]"),
    lidar("beams: 7.5, angles_deg: [0, 9]"),
    lidar("angles_deg: 0, full_circle: clockwise"),
    lidar("beams: 7, angles_deg: 0, full_circle: true"),
    lidar("beams: 7, angles_deg: [0, 9], frames_ago: -1"),
    lidar("beams: 7, angles_deg: [0, 9], encoded: [0, 1, 2]"),
    feature("name: inputs, size: 2"),
    feature("name: g, size: 2, parts: [x, y]"),
    feature("name: g, size: 2, clip: [0, 1]"),
    feature("size: 2"),
    actions(""),
    actions(f"discrete: [a, b, c], {SPEEDS}"),
    actions("discrete: [a, a, b]"),
    actions("discrete: [a, b, c], derived: [{name: d, sum: {a: 1}}]"),
    ("properties", "properties: []"),
    ("properties", f"{JOB}property_mode: 2"),
    rule("when: {}"),
    rule("never: []"),
    rule("never: -1"),
    rule("never: {all: []}"),
    rule("never: {a: {}}"),
    rule("never: {a: {above: 0, below: 1}}"),
    rule("never: {a: {above: 0}, b: {above: 0}}"),
    rule("never: {sum: {a: 1}}"),
    rule("never: {sum: {}, above: 0}"),
    rule("never: {a: {above: 0}}, max_rate: 5"),
    rule("never: {a: {above: 0}}, weight: 0"),
    feature("name: g, size: 2, from: goal.x_m"),
    feature("name: scene, size: 2"),
    actions("discrete: [a, b, {speed: 1}]"),
    when("scene: []"),
    when("scene: [wall: {distance_m: 1}]"),
    when(f"scene: [{{{WALL}, name: a}}]"),
    when(f"scene: [{WALL}], noise_m: -1"),
    when(f"scene: [{WALL}], lidar: [range_m: 1]"),
    when("noise_m: 0.1"),
    when("lidar: []"),
    when("lidar: [{sector_deg: 0}]"),
    when("lidar: [{range_m: 1, beams: 3}]"),
    when("goal: '0'"),
    when(f"inputs: {[0] * 9}, goal: 0"),
]

# A file with the unknown key `zz`, and where the schema lists the keys that may stand there.
KEYS = [
    (("policy", "zz: 0"), ""),
    (("policy", "network: {zz: 0}"), "properties/network"),
    (("policy", "recorded: {zz: 0}"), "properties/recorded"),
    (lidar("zz: 0"), "definitions/lidar"),
    (feature("zz: 0"), "definitions/feature"),
    (actions("zz: 0"), "properties/actions"),
    (actions("continuous: [zz: 0]"), "properties/actions/properties/continuous/items"),
    (actions("branches: [zz: 0]"), "properties/actions/properties/branches/items"),
    (actions("derived: [zz: 0]"), "properties/actions/properties/derived/items"),
    (rule("zz: 0"), "definitions/property"),
    (rule("never: {a: {zz: 0}}"), "definitions/limit"),
    (when("lidar: [zz: 0]"), "definitions/beams"),
    (actions("discrete: [zz: 0]"), "definitions/moving"),
    (rule("nearest: {r: {zz: 0}}"), "definitions/nearest"),
    *[
        (when(f"scene: [{shape}: {{zz: 0}}]"), f"definitions/{shape}")
        for shape in ("wall", "post", "corridor", "doorway")
    ],
    (("properties", f"{JOB}zz: 0"), "definitions/prove"),
]


class Loader(yaml.SafeLoader):
    """Reads `1e-4` as a number, as YAML 1.2 and editors do."""


Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?[\d.]+[eE][-+]?\d+$"), list("-+.0123456789")
)


def faults(kind, text):
    document = json.loads(json.dumps(yaml.load(text, Loader)))
    validator = jsonschema.Draft7Validator(SCHEMAS[kind])
    return [error.message for error in validator.iter_errors(document)]


def load(safecount, kind, text):
    given, robot = safecount.folder / "given.yaml", safecount.folder / "robot.yaml"
    given.write_text(text)
    robot.write_text(ROBOT)
    files = ["--describe", given] if kind == "policy" else [given, "--describe", robot]
    return safecount.run("inspect", NETWORK, *files)


def published():
    """Every description and property file of the project, and every one in its documentation."""
    for folder in ("examples", "tests"):
        for kind in SCHEMAS:
            for path in (ROOT / folder).rglob(f"*.{kind}.yaml"):
                yield path, kind, path.read_text()
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for text in re.findall(r"^```yaml\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE):
            keys = set(re.findall(r"^(\w+):", text, re.MULTILINE))
            if keys & {"properties", "input_area"}:
                yield page, "properties", text
            elif keys & set(SCHEMAS["policy"]["properties"]):
                yield page, "policy", text


def test_the_schemas_are_schemas():
    for schema in SCHEMAS.values():
        jsonschema.Draft7Validator.check_schema(schema)


def test_every_example_and_documented_file_is_accepted(safecount):
    files = list(published())
    assert len(files) >= 10
    for path, kind, text in files:
        assert not faults(kind, text), f"{path}\n{text}"
        # It need not fit this network, but it must parse.
        assert ", column " not in load(safecount, kind, text).stderr, f"{path}\n{text}"


@pytest.mark.parametrize(("kind", "text"), GOOD)
def test_both_accept(safecount, kind, text):
    done = load(safecount, kind, text)
    assert done.returncode == 0, done.stderr
    assert not faults(kind, text)


@pytest.mark.parametrize(("kind", "text"), BAD)
def test_both_reject(safecount, kind, text):
    assert load(safecount, kind, text).returncode == 2
    assert faults(kind, text)


@pytest.mark.parametrize(("file", "place"), KEYS)
def test_both_know_the_same_keys(safecount, file, place):
    expected = load(safecount, *file).stderr.split("unknown field `zz`, expected")[1]
    schema = SCHEMAS[file[0]]
    for step in filter(None, place.split("/")):
        schema = schema[step]
    known = set(re.findall(r"`(\w+)`", expected))
    assert known - {"lidar"} == set(schema["properties"])
    assert faults(*file)
