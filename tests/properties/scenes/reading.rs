use std::collections::HashSet;

use safecount::{Cancel, Problem, Properties, RegionOptions, Situation};
use serde_json::json;

use super::{LINEAR, robot};
use crate::{assert_refused, identity, resolve, rule, summary};

const WALL: &str = "wall: {distance_m: [0.5, 1.5], bearing_deg: [-45, 45]}";

fn text(when: &str) -> String {
    rule(&format!("when: {{{when}}}, never: {{ahead: {{below: 1}}}}"))
}

fn problem(when: &str) -> Problem {
    resolve(&robot(LINEAR), &text(when)).unwrap()
}

#[test]
fn a_scene_that_may_hold_the_lidar_is_refused() {
    for (shape, words) in [
        (
            "wall: {distance_m: [0, 1], bearing_deg: 0}",
            "scene[0].wall: distance_m: [0, 1] may put the lidar on or inside",
        ),
        (
            "corridor: {bearing_deg: 0, left_m: 1, right_m: [-1, 1]}",
            "right_m: [-1, 1] may put the lidar",
        ),
        (
            "corridor: {bearing_deg: 0, left_m: 1, right_m: 1, end_m: 0}",
            "end_m: 0 may put the lidar",
        ),
        (
            "doorway: {distance_m: 0, bearing_deg: 0, offset_m: 0, width_m: 1}",
            "distance_m: 0 may put",
        ),
        (
            "post: {x_m: [0.3, 1], y_m: [-1, -0.4], radius_m: [0.1, 0.5]}",
            "as at x_m 0.3, y_m -0.4 and radius_m 0.5",
        ),
        (
            "post: {x_m: [-1, 1], y_m: [-1, 1], radius_m: 0}",
            "on or inside the post",
        ),
    ] {
        let parsed = Properties::parse("rules", &text(&format!("scene: [{shape}]")));
        assert_refused(parsed.clone(), "rules: property `p`: when.scene[0]");
        assert_refused(parsed, words);
    }
    // The box around this disc holds the lidar, but the disc does not.
    problem("scene: [post: {x_m: [0.3, 1], y_m: [-1, -0.4], radius_m: [0.1, 0.4999999]}]");
}

#[test]
fn other_faults_are_found_on_reading() {
    for (when, words) in [
        ("scene: []", "it has no shapes"),
        ("scene: ", "scene"),
        ("scene: [wall]", "expected a shape such as"),
        ("scene: [wall: ]", "missing field `distance_m`"),
        ("scene: [wal: {}]", "did you mean `wall`?"),
        (
            "scene: [any: [WALL]]",
            "each alternative is a property of its own",
        ),
        ("scene: [wall: {distance: 1}]", "did you mean `distance_m`?"),
        (
            "scene: [wall: {distance_m: 1}]",
            "missing field `bearing_deg`",
        ),
        (
            "scene: [wall: {distance_m: 1, distance_m: 2}]",
            "duplicate field `distance_m`",
        ),
        ("scene: [wall: {distance_m: [2, 1]}]", "line 2, column 47"),
        (
            "scene: [wall: {distance_m: [1, .inf]}]",
            "not a finite number",
        ),
        (
            "scene: [wall: {distance_m: 1e30, bearing_deg: 0}]",
            "reaches past 1000000 m",
        ),
        (
            "scene: [wall: {distance_m: 1, bearing_deg: [-200, 200]}]",
            "at most a full turn",
        ),
        (
            "scene: [wall: {distance_m: 1, bearing_deg: [200, -100]}]",
            "a range that wraps lies",
        ),
        (
            "scene: [wall: {distance_m: 1, bearing_deg: [180, -180]}]",
            "the whole circle is",
        ),
        (
            "scene: [post: {x_m: 1, y_m: 0, radius_m: -0.1}]",
            "radius_m: -0.1 reaches below 0",
        ),
        (
            "scene: [doorway: {distance_m: 1, bearing_deg: 0, offset_m: 0, width_m: [-1, 1]}]",
            "width_m: [-1, 1] reaches below 0",
        ),
        ("scene: [{WALL, name: a}]", "`name` stands beside `wall`"),
        (
            "scene: [WALL, WALL]",
            "scene[1].wall: two shapes are called `wall`",
        ),
        (
            "scene: [WALL, noise_m: 0.1]",
            "`noise_m` goes beside `scene`",
        ),
        (
            "scene: [WALL], noise_m: -0.1",
            "when.noise_m: -0.1 is not a distance",
        ),
        ("scene: [WALL], noise_m: [0, 0.1]", "expected a number"),
        ("noise_m: 0.1", "`noise_m` needs a `scene`"),
        (
            "scene: [WALL], lidar: [range_m: 1]",
            "`lidar` cannot stand beside it",
        ),
        ("scene: [WALL], inputs: [0, 0, 0, 0]", "no other key"),
    ] {
        assert_refused(
            Properties::parse("rules", &text(&when.replace("WALL", WALL))),
            words,
        );
    }
}

#[test]
fn a_scene_must_fit_the_policy() {
    let scene = format!("scene: [{WALL}]");
    let blind = identity(1, Some("observation: [{name: a, range: [0, 1]}]")).unwrap();
    assert_refused(
        resolve(&blind, &text(&scene)),
        "when.scene: the description of robot has no lidar",
    );
    assert_refused(
        resolve(&identity(1, None).unwrap(), &text(&scene)),
        "nothing says what the inputs",
    );
    let misspelt = rule(&format!(
        "when: {{{scene}}}, never: {{sum: {{ahead: 1, wall.distance: 1}}, above: 0}}"
    ));
    assert_refused(
        resolve(&robot(LINEAR), &misspelt),
        "did you mean `wall.distance_m`?",
    );
    let noise = text(&format!("{scene}, noise: 0.1"));
    assert_refused(resolve(&robot(LINEAR), &noise), "did you mean `noise_m`?");
    let regions = safecount::regions(
        &problem(&scene),
        &RegionOptions::default(),
        &Cancel::default(),
    );
    assert_refused(regions, "property `p`: it is a scene");
}

#[test]
fn the_parameters_follow_the_inputs() {
    let problem = problem(
        "scene: [post: {name: leg, radius_m: 0.1, y_m: [-1, 1], x_m: 2}, \
         corridor: {bearing_deg: [170, -175], left_m: 1, right_m: 2}], heading: [150, -150], noise_m: 0.01",
    );
    let variables = problem.variables();
    let listed: Vec<_> = variables
        .iter()
        .map(|it| (it.index, &*it.name, it.unit, it.range))
        .collect();
    let expected = [
        (0, "heading", "deg", [-180.0, 180.0]),
        (4, "leg.x_m", "m", [2.0, 2.0]),
        (5, "leg.y_m", "m", [-1.0, 1.0]),
        (6, "leg.radius_m", "m", [0.1, 0.1]),
        (7, "corridor.bearing_deg", "deg", [-180.0, 180.0]),
        (8, "corridor.left_m", "m", [1.0, 1.0]),
        (9, "corridor.right_m", "m", [2.0, 2.0]),
    ];
    assert_eq!(listed, expected);
    assert_eq!([0, 2].map(|it| variables[it].physical(0.5)), [90.0, 0.5]);

    let summary = summary(&problem);
    assert_eq!(summary["free_inputs"], 3);
    assert_eq!(
        summary["scene"],
        json!({"shapes": ["leg", "corridor"], "noise_m": 0.01})
    );
    let weights: Vec<_> = (0..4)
        .map(|it| summary["boxes"][it]["weight"].clone())
        .collect();
    assert_eq!(weights, [1.0 / 3.0, 1.0 / 6.0, 1.0 / 3.0, 1.0 / 6.0]);
    assert_eq!(
        summary["statement"],
        "When the post leg of radius 0.1 m stands 2 m ahead and -1 to 1 m to the left, a corridor runs \
         at a bearing of 170 through 180 to -175 deg with walls 1 m to the left and 2 m to the right \
         and heading is 150 through 180 to -150 deg, it must never be that ahead is below 1. \
         Each reading may be off by 0.01 m."
    );

    let values = [0.0, 0.0, 0.0, 0.0, 2.0, 0.5, 0.1, 175.0, 1.0, 2.0];
    let situation = problem.situation(&values, &[0.0; 4]);
    let json = serde_json::to_value(&situation).unwrap();
    let scene = json!([
        {"post": {"name": "leg", "x_m": 2.0, "y_m": 0.5, "radius_m": 0.1}},
        {"corridor": {"bearing_deg": 175.0, "left_m": 1.0, "right_m": 2.0}},
    ]);
    assert_eq!(json["scene"], scene);
    let post = &situation.scene[0];
    assert_eq!((post.kind(), post.label()), ("post", "leg"));
    assert_eq!(
        post.to_string(),
        "leg: x_m 2.000, y_m 0.500, radius_m 0.100"
    );
    assert_eq!(
        serde_json::from_value::<Situation>(json).unwrap(),
        situation
    );
    // A counterexample's scene is itself a property's.
    assert_eq!(
        self::problem(&format!("scene: {scene}, heading: 0"))
            .variables()
            .len(),
        7
    );
    let unplaced = problem.situation(&values[..4], &[0.0; 4]);
    assert_eq!(serde_json::to_value(unplaced).unwrap().get("scene"), None);
}

#[test]
fn fingerprints_tell_scenes_apart() {
    let whens = [
        "heading: 0",
        "scene: [wall: {distance_m: 1, bearing_deg: 2}]",
        "scene: [wall: {distance_m: 2, bearing_deg: 1}]",
        "scene: [wall: {distance_m: 1, bearing_deg: 2, name: a}]",
        "scene: [wall: {distance_m: 1, bearing_deg: 2, name: b}]",
        "scene: [wall: {distance_m: 1, bearing_deg: 2}], noise_m: 0.01",
        "scene: [post: {x_m: 3, y_m: 2, radius_m: 1}]",
        "scene: [corridor: {bearing_deg: 3, left_m: 2, right_m: 1}]",
    ];
    let distinct: HashSet<_> = whens.iter().map(|it| problem(it).fingerprint()).collect();
    assert_eq!(distinct.len(), whens.len());
    let reworded = problem("noise_m: 0, scene: [wall: {bearing_deg: [2, 2], distance_m: 1.0}]");
    assert_eq!(reworded.fingerprint(), problem(whens[1]).fingerprint());
}
