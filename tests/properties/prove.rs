//! Job files of the original ProVe.

use crate::{assert_rate, assert_refused, identity, resolve};

const JOB: &str = "
job_name: four
model_name:
input_area:
  - [0, 1]
  - [0, 1]
  - [0, 1]
  - [0, 1]
input_means: [9, 9, 9, 9]
round:
condition_a: [0]
condition_b: [2, 3]
";

#[test]
fn each_mode_has_its_own_rate() {
    let policy = identity(4, None).unwrap();
    let pair = JOB.replace("a: [0]", "a: [0, 1]");
    for (job, mode, rate) in [
        (JOB, "", 1.0 / 3.0),
        (JOB, "property_mode: 1", 2.0 / 3.0),
        (&pair, "property_mode: 0", 0.5),
        (&pair, "property_mode: 1", 0.5),
    ] {
        let report = assert_rate(&policy, &format!("{job}{mode}"), rate);
        assert_eq!(report.property, "four");
    }
    let one_rival = pair.replace("[2, 3]", "[2]");
    assert_rate(&policy, &one_rival, 2.0 / 3.0);
    assert_rate(&policy, &format!("{one_rival}property_mode: 1"), 1.0 / 3.0);
    assert_rate(&policy, &JOB.replace("[0, 1]", "[1, 1]"), 1.0);
}

#[test]
fn faults_are_named() {
    let policy = identity(4, None).unwrap();
    for (old, new, words) in [
        (
            "round:",
            "property_mode: 2",
            "property_mode: it must be 0 or 1",
        ),
        ("round:", "property_mode:", "property_mode"),
        ("round:", "mode: 1", "unknown field `mode`"),
        ("[2, 3]", "[2, 4]", "condition_b: there is no output 4"),
        ("[2, 3]", "[0]", "in `condition_a` too"),
        ("[2, 3]", "[]", "condition_b: the list is empty"),
        ("area:", "area:\n  - 0", "input_area: 5 ranges given"),
    ] {
        assert_refused(resolve(&policy, &JOB.replace(old, new)), words);
    }
}
