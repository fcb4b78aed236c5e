use super::TestDir;

const SPEEDS: &str = "
checkpoint: robot.onnx
observation:
  - lidar: {beams: 2, angles_deg: [30, -30], range_m: [0, 3], encoded: [0, 1]}
  - {name: goal, range: [-180, 180], encoded: [-1, 1]}
actions:
  continuous: [{name: a, range: [0, 7], encoded: [0, 1]}, {name: b, range: [0, 1]}, {name: c, range: [-1, 1]}]";

#[test]
fn exported_vnnlib_has_the_same_rate() {
    let dir = TestDir::new();
    dir.write("speeds.yaml", SPEEDS);
    for (policy, property) in [
        ("robot.yaml", "when: {goal: [0, 180]}, never: [ahead, left]"),
        ("robot.yaml", "when: {goal: 60}, always: [right]"),
        (
            "robot.yaml",
            "when: {goal: [90, -150]}, never: {all: [ahead, {goal: {above: 120}}]}",
        ),
        (
            "speeds.yaml",
            "when: {lidar: [{range_m: [1, 2], beams: any}]}, nearest: {r: {}}, \
             never: {all: [{r: {below: 0.5}}, {sum: {c: 1, r: -1}, above: 0}]}",
        ),
        (
            "speeds.yaml",
            "when: {lidar: [{range_m: [1, 2]}]}, never: {a: {above: 3}}",
        ),
        (
            "speeds.yaml",
            "when: {goal: [0, 7]}, never: {all: [{a: {above: 2}}, {b: {below: 0.5}}]}",
        ),
    ] {
        dir.write(
            "one.yaml",
            format!("properties: [{{name: one, {property}}}]"),
        );
        dir.run(&format!(
            "export {policy} one.yaml --format vnnlib -o one.vnnlib"
        ))
        .exits(0);
        let [own, exported] = ["one.yaml", "one.vnnlib"].map(|file| {
            let ran = dir.run(&format!("count {policy} {file} --json")).exits(0);
            ran.json()["results"][0]["estimate"].as_f64().unwrap()
        });
        assert!(
            own > 0.01 && (own - exported).abs() < 1e-9,
            "{property}: {own}, {exported}"
        );
    }
}

#[test]
fn one_of_several_properties_must_be_chosen() {
    let dir = TestDir::new();
    let line = "export robot.yaml rules.yaml --format chc";
    dir.assert_refused(line, "--property from: third, clear");
    dir.assert_refused(&format!("{line} --property x"), "no property is named `x`");
    let ran = dir.run(&format!("{line} --property clear")).exits(0);
    ran.assert_says("(set-logic HORN)");
    assert_eq!(ran.stdout.matches("(assert (forall").count(), 3);
}

#[test]
fn a_name_stays_in_its_comment() {
    let dir = TestDir::new();
    let name = "a\n(assert false)\r(exit).onnx";
    dir.write(name, super::tiny::identity(3));
    for format in ["vnnlib", "chc"] {
        let mut command = dir.command("export --describe robot.yaml --property third --format");
        let output = command.args([format, name, "rules.yaml"]).output().unwrap();
        let text = super::Ran::from(output).exits(0).stdout;
        let holders = text
            .split(['\n', '\r'])
            .filter(|line| line.contains("assert false"));
        assert_eq!(holders.map(|line| &line[..1]).collect::<Vec<_>>(), [";"]);
    }
}
