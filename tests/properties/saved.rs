//! Files as editors, shells and people save them mean what the clean files do.

use std::fs;

use safecount::{Policy, Properties};

use crate::{assert_refused, tiny};

const DESCRIPTION: &str = "# Beams 90\u{b0} apart
checkpoint: robot.onnx
observation:
  - lidar: {beams: 2, angles_deg: [0, 90], range_m: [0, 0.5], encoded: [-0.5, 1]}
actions:
  discrete: [go, stop]
";

const YAML: &str = "properties:
  - name: near
    when:
      lidar:
        - {range_m: [0, 0.5]}
    never: [go]
";

const PROVE: &str = "input_area:
  - [-0.5, 1]
  - [-0.5, 1]
condition_a: [0]
condition_b: [1]
";

const VNNLIB: &str = "; A comment
(declare-const X_0 Real) (declare-const X_1 Real)
(declare-const Y_0 Real) (declare-const Y_1 Real)
(assert (and (>= X_0 -0.5) (<= X_0 1) (>= X_1 -0.5) (<= X_1 1)))
(assert (>= Y_0 Y_1))
";

fn variants(text: &str) -> Vec<Vec<u8>> {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let wide = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect();
    let negative = if text == VNNLIB { "(- 0.5)" } else { "-.5" };
    vec![
        text.into(),
        text.trim_end().into(),
        text.replace('\n', "\r").into(),
        text.replace('\n', "  \n\n").into(),
        text.replace("0.5", "5e-1").into(),
        text.replace("0.5", "5.0E-01").into(),
        text.replace("-0.5", negative).into(),
        text.replace(" (", "(").replace(", ", ",").into(),
        wide(u16::to_le_bytes),
        wide(u16::to_be_bytes),
        tiny::gzip(windows.as_bytes()),
        windows.into(),
    ]
}

#[test]
fn every_variant_of_every_format_is_the_same_problem() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, content: &[u8]| {
        fs::write(folder.path().join(name), content).unwrap();
        folder.path().join(name)
    };
    write("robot.onnx", &tiny::identity(2));
    let meaning = |description: &[u8], name, properties: &[u8]| {
        let policy = Policy::load(write("ROBOT.YML", description)).unwrap();
        let properties = Properties::load(write(name, properties)).unwrap();
        let first = properties.iter().next().unwrap();
        first.resolve(&policy).unwrap().fingerprint()
    };
    let clean = meaning(DESCRIPTION.as_bytes(), "a.yaml", YAML.as_bytes());
    for (name, text) in [("A.YAML", YAML), ("A.yml.txt", PROVE), ("A.VNNLIB", VNNLIB)] {
        for (description, properties) in variants(DESCRIPTION).iter().zip(variants(text)) {
            assert_eq!(meaning(description, name, &properties), clean);
        }
    }
}

#[test]
fn characters_pasted_from_a_document_are_named() {
    for (old, new, words) in [
        ("name: ", "name:\u{a0}", "no-break space"),
        ("[0,", "[\u{2212}1,", "long dash"),
        ("never", "\u{200b}never", "invisible character"),
        ("0.5", "\u{201c}0.5\u{201d}", "curly quotes"),
    ] {
        assert_refused(Properties::parse("rules", &YAML.replace(old, new)), words);
    }
}
