//! Which sections of a parameter file are a node's. The node's tests compare that with rclpy.

use super::*;

fn read(text: &str) -> safecount_core::error::Result<Overrides> {
    let (file, mut overrides) = (
        tempfile::NamedTempFile::new().unwrap(),
        Overrides::default(),
    );
    std::fs::write(&file, text).unwrap();
    overrides.read_file(file.path()).map(|()| overrides)
}

/// Each key gives `x` its own position.
fn numbered(keys: &[&str]) -> Overrides {
    let section = |(x, key)| format!("'{key}': {{ros__parameters: {{x: {x}}}}}\n");
    read(&String::from_iter(keys.iter().enumerate().map(section))).unwrap()
}

fn x(overrides: &Overrides, node: &str) -> Option<Value> {
    Some(overrides.of(node)?["x"].value().unwrap().clone())
}

#[test]
fn a_star_is_one_part_of_a_name_and_two_are_any_number() {
    for (key, expected) in [
        ("/**", [true, true, true]),
        ("/*", [true, false, false]),
        ("/**/safecount", [true, true, true]),
        ("/*/safecount", [false, true, false]),
        ("/a/*", [false, true, false]),
        ("/a/**", [false, true, true]),
        ("a/safecount", [false, true, false]),
        ("/**/b/*", [false, false, true]),
        ("/safecount", [true, false, false]),
        ("/**/other", [false, false, false]),
    ] {
        let overrides = numbered(&[key]);
        let nodes = ["/safecount", "/a/safecount", "/a/b/safecount"];
        assert_eq!(
            nodes.map(|it| overrides.of(it).is_some()),
            expected,
            "{key}"
        );
    }
}

#[test]
fn the_last_section_wins_and_a_repeated_key_keeps_its_place() {
    for (keys, winner) in [
        (&["/**", "/a/safecount"][..], 1),
        (&["/a/safecount", "/**"], 1),
        (&["/**", "/*/safecount", "/**"], 1),
        (&["/a/safecount", "safecount"], 0),
        (&["/**", "safecount", "/b/safecount"], 1),
    ] {
        let found = x(&numbered(keys), "/a/safecount");
        assert_eq!(found, Some(Value::Integer(winner)), "{keys:?}");
    }
}

#[test]
fn namespaces_nest_documents_follow_each_other_and_rules_join_in() {
    let text = "# A site.\n---\n/a: {b: {safecount: {ros__parameters: {x: on, y: {z: [1, 2]}}}}}\n\
                ---\n/c: {'*': {ros__parameters: {x: 1e-2}}}";
    let mut overrides = read(text).unwrap();
    assert_eq!(x(&overrides, "/a/b/safecount"), Some(Value::Bool(true)));
    assert_eq!(x(&overrides, "/c/safecount"), Some(Value::Number(0.01)));
    assert!(
        overrides.of("/a/b/safecount").unwrap()["y.z"]
            .value()
            .is_err()
    );
    overrides.read_rule("x:=a:b");
    overrides.read_rule("other:x:=2");
    assert_eq!(
        x(&overrides, "/c/safecount"),
        Some(Value::Text("a:b".into()))
    );
    assert_eq!(x(&overrides, "/other"), Some(Value::Integer(2)));
    let error = read(&format!("{text}\n---\n\tx")).unwrap_err().to_string();
    assert!(error.contains("line 7"), "{error}");
    let error = read("safecount: {ros_parameters: {x: 1}}")
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("safecount/ros_parameters/x: expected"),
        "{error}"
    );
}

#[test]
fn the_nodes_that_a_file_may_mean_are_those_with_different_sections() {
    for (keys, expected) in [
        (&["/**", "/**/safecount", "/other"][..], &["/safecount"][..]),
        (&["/**", "/a/safecount", "/*/safecount"], &["/a/safecount"]),
        (
            &["/**", "/a/safecount", "/b/**"],
            &["/a/safecount", "/b/safecount"],
        ),
        (
            &["safecount", "/a/safecount"],
            &["/safecount", "/a/safecount"],
        ),
        (&["/*", "/*/safecount"], &["/safecount", "/*/safecount"]),
    ] {
        assert_eq!(numbered(keys).nodes("safecount", &|_| true), expected);
    }
    let unrelated = numbered(&["/safecount", "/camera/**"]);
    assert_eq!(unrelated.nodes("safecount", &|_| false), ["/safecount"]);
}
