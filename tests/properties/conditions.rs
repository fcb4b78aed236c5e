//! `never` and `always`: sums, clips, nesting and ties.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use safecount::{Policy, Properties, Verdict};

use crate::{assert_rate, assert_refused, count, identity, resolve, rule};

const BRANCHES: &str = "actions: {branches: [
    {name: drive, discrete: [stop, slow, fast]}, {name: steer, discrete: [stop, turn]}]}";

/// Each wheel turns at 0 to 1 m/s for outputs from -1 to 1.
fn wheels(clip: bool) -> Policy {
    let description = format!(
        "actions:
  continuous:
    - {{name: left, range: [0, 1], encoded: [-1, 1], clip: {clip}}}
    - {{name: right, range: [0, 1], encoded: [1, -1], clip: {clip}}}
  derived: [{{name: speed, sum: {{left: 0.5, right: 0.5}}}}]"
    );
    identity(2, Some(&description)).unwrap()
}

fn violates(policy: &Policy, point: &[i32], keys: &str) -> bool {
    let verdict = count(
        policy,
        &rule(&format!("when: {{inputs: {point:?}}}, {keys}")),
    )
    .verdict;
    assert_ne!(verdict, Verdict::Unknown);
    verdict == Verdict::Unsafe
}

#[test]
fn sums_are_judged_after_a_clip_only_where_there_is_one() {
    // Each wheel is asked for -0.5 to 1.5 m/s. A clip puts a quarter of that on either end.
    let text = |never| {
        rule(&format!(
            "when: {{inputs: [[-2, 2], [-2, 2]]}}, never: {never}"
        ))
    };
    for fast in [
        "{speed: {above: 0.75}}",
        "{sum: {left: 1, right: 1}, above: 1.5}",
        "{below: -3, sum: {speed: -2, left: -1, right: -1}}",
    ] {
        assert_rate(&wheels(false), &text(fast), 1.5 * 1.5 / 8.0);
        let clipped = 1.0 / 16.0 + 2.0 / 16.0 + 1.0 / 32.0;
        let report = assert_rate(&wheels(true), &text(fast), clipped);
        for example in &report.counterexamples {
            let values: Vec<_> = (example.situation.commands.iter().map(|it| it.value)).collect();
            assert!(values[0] <= 1.0 && values[1] <= 1.0 && values[2] > 0.75);
        }
    }
    assert_rate(&wheels(false), &text("{left: {above: 1}}"), 0.25);
    assert_rate(&wheels(true), &text("{left: {at_least: 1}}"), 0.25);
    let beyond = text("{left: {above: 1}}");
    assert_eq!(count(&wheels(true), &beyond).verdict, Verdict::Safe);
    let problem = resolve(&wheels(true), &beyond).unwrap();
    assert!(problem.notices()[0].starts_with("no action that the robot can take"));
}

#[test]
fn outputs_without_a_description_go_by_number() {
    let policy = identity(2, None).unwrap();
    let rate = |keys, rate| {
        let text = rule(&format!("when: {{inputs: [[0, 1], [0, 1]]}}, {keys}"));
        assert_rate(&policy, &text, rate);
    };
    rate("never: {0: {above: 0.75}}", 0.25);
    rate("never: {sum: {0: 1, 1: 1}, below: 0.5}", 0.125);
    rate("never: {all: [0, {1: {above: 0.5}}]}", 0.125);
    rate("always: {1: {between: [0.25, 0.5]}}", 0.75);
    rate("always: {0: {above: 0.5}}, never: {1: {above: 0.5}}", 0.75);
}

#[test]
fn standing_still_fails_a_property_that_asks_for_movement() {
    let (policy, still) = (wheels(true), [-5, 5]);
    assert!(!violates(&policy, &still, "never: {speed: {above: 0}}"));
    assert!(violates(&policy, &still, "always: {speed: {above: 0}}"));
    assert!(!violates(&policy, &still, "always: {speed: {at_least: 0}}"));
}

type Judge<T> = Box<dyn Fn(T) -> bool>;

/// A random nest of `all` and `any`, as text and as a function.
fn nest<T: Copy + 'static>(
    random: &mut Pcg64,
    depth: u32,
    leaf: fn(&mut Pcg64) -> (String, Judge<T>),
) -> (String, Judge<T>) {
    if depth == 0 || random.random_ratio(1, 4) {
        return leaf(random);
    }
    let [(a, first), (b, second)] = [(); 2].map(|()| nest(random, depth - 1, leaf));
    match random.random() {
        true => (
            format!("{{all: [{a}, {b}]}}"),
            Box::new(move |it| first(it) && second(it)),
        ),
        false => (
            format!("{{any: [{a}, {b}]}}"),
            Box::new(move |it| first(it) || second(it)),
        ),
    }
}

fn limit(random: &mut Pcg64) -> (String, Judge<[f64; 2]>) {
    let [left, right, level] = [(); 3].map(|()| f64::from(random.random_range(-2..=2)));
    let (word, holds): (_, fn(&f64, &f64) -> bool) = match random.random_range(0..4) {
        0 => ("above", f64::gt),
        1 => ("below", f64::lt),
        2 => ("at_least", f64::ge),
        _ => ("at_most", f64::le),
    };
    (
        format!("{{sum: {{left: {left}, right: {right}}}, {word}: {level}}}"),
        Box::new(move |[l, r]| holds(&(left * l + right * r), &level)),
    )
}

#[test]
fn random_limits_agree_with_clipping_and_comparing() {
    let mut random = Pcg64::seed_from_u64(1);
    let policies = [wheels(false), wheels(true)];
    for round in 0..400 {
        let (text, holds) = nest(&mut random, 2, limit);
        let point = [(); 2].map(|()| random.random_range(-3..=3));
        let asked = [1 + point[0], 1 - point[1]].map(|it| f64::from(it) / 2.0);
        let speeds = [asked, asked.map(|it| it.clamp(0.0, 1.0))][round % 2];
        for (key, expected) in [("never", holds(speeds)), ("always", !holds(speeds))] {
            let found = violates(&policies[round % 2], &point, &format!("{key}: {text}"));
            assert_eq!(found, expected, "{key}: {text} at {point:?}");
        }
    }
}

fn action(random: &mut Pcg64) -> (String, Judge<[usize; 2]>) {
    let output = random.random_range(0..5);
    let name = ["drive.stop", "slow", "2", "steer.stop", "turn"][output];
    (name.into(), Box::new(move |picks| picks.contains(&output)))
}

#[test]
fn always_fails_if_some_way_of_breaking_ties_does() {
    let (mut random, policy) = (
        Pcg64::seed_from_u64(2),
        identity(5, Some(BRANCHES)).unwrap(),
    );
    for _ in 0..400 {
        let (text, holds) = nest(&mut random, 3, action);
        let scores = [(); 5].map(|()| random.random_range(0..2));
        let best = |branch: std::ops::Range<usize>| {
            let top = scores[branch.clone()].iter().max().copied();
            branch.filter(move |&output| Some(scores[output]) == top)
        };
        let fails = best(0..3).any(|drive| best(3..5).any(|steer| !holds([drive, steer])));
        let found = violates(&policy, &scores, &format!("always: {text}"));
        assert_eq!(found, fails, "{text} at {scores:?}");
    }
}

#[test]
fn each_branch_makes_its_own_choice() {
    let policy = identity(5, Some(BRANCHES)).unwrap();
    let text = |keys| rule(&format!("when: {{inputs: {:?}}}, {keys}", [[0, 1]; 5]));
    assert_rate(&policy, &text("always: [slow, fast]"), 1.0 / 3.0);
    let report = assert_rate(&policy, &text("never: {all: [fast, turn]}"), 1.0 / 6.0);
    let actions = &report.counterexamples[0].situation.actions;
    assert_eq!(*actions, ["drive.fast", "steer.turn"]);
    let ambiguous = resolve(&policy, &text("never: stop"));
    assert_refused(ambiguous, "write `drive.stop` or `steer.stop`");
}

#[test]
fn malformed_conditions_are_named() {
    for (keys, words) in [
        ("always: {all: []}", "no action is named"),
        ("always: ", "no action is named"),
        ("never: {all: [0], any: [1]}", "all of them or any"),
        ("never: {sum: {}, above: 0}", "no terms"),
        (
            "never: {sum: {a: 1, a: 1}, above: 0}",
            "duplicate field `a`",
        ),
        (
            "never: {sum: {a: 1}, above: 0, above: 1}",
            "duplicate field",
        ),
        ("never: {sum: {a: 1}, over: 0}", "unknown field `over`"),
        ("never: {sum: {a: 1}}", "the sum needs `above`"),
        ("never: {above: 1}", "the limit is on nothing"),
        ("never: {a: {between: [1, 0]}}", "reversed"),
        (
            "never: 0, weight: 0",
            "weight: 0 is not a finite number above 0",
        ),
        ("never: 0, weight: .inf", "not a finite number"),
    ] {
        assert_refused(Properties::parse("rules", &rule(keys)), words);
    }
}

#[test]
fn a_fingerprint_follows_the_meaning_and_not_the_words() {
    let policy = wheels(false);
    let problem = |keys: &str| resolve(&policy, &rule(keys)).unwrap();
    let plain = problem("when: {inputs: [[0, 1], 0]}, never: {speed: {above: 0.5}}");
    assert_eq!(plain.max_rate(), None);
    let same = problem(
        "always: {sum: {right: 2, left: 2}, at_most: 2}, when: {inputs: [[0.0, 1e0], [0, 0]]}, \
         weight: 2.5, max_rate: 0.5",
    );
    assert_eq!(same.max_rate(), Some(0.5));
    assert_eq!(crate::summary(&same)["weight"], 2.5);
    assert_eq!(plain.fingerprint(), same.fingerprint());
    for other in [
        "when: {inputs: [[0, 1], 0]}, never: {speed: {at_least: 0.5}}",
        "when: {inputs: [[0, 1], 0]}, never: {speed: {below: 0.5}}",
        "when: {inputs: [0, [0, 1]]}, never: {speed: {above: 0.5}}",
    ] {
        assert_ne!(plain.fingerprint(), problem(other).fingerprint());
    }
}

#[test]
fn a_checkpoints_own_clip_comes_before_the_descriptions() {
    // Its action space is [0, 0.25] by [-2, 2].
    let stored = std::fs::read("tests/fixtures/sb3/ppo.zip").unwrap();
    let described = "actions: {continuous: [
        {name: 0, range: [-1, 1]}, {name: 1, range: [0, 9], clip: true}]}";
    let (mut random, mut clipped) = (Pcg64::seed_from_u64(3), 0);
    for (description, least_turn) in [(None, -2.0), (Some(described), 0.0)] {
        let policy = Policy::from_bytes("ppo", &stored, description).unwrap();
        for _ in 0..20 {
            let point = [(); 4].map(|()| random.random_range(-9..9));
            let output = policy.eval(&point.map(|it| it as f32)).unwrap();
            let sum = output[0].clamp(0.0, 0.25) - output[1].clamp(least_turn, 2.0);
            clipped += usize::from((sum - (output[0] - output[1])).abs() > 0.01);
            let (low, high) = (sum - 0.001, sum + 0.001);
            let keys = format!("always: {{sum: {{0: 1, 1: -1}}, between: [{low}, {high}]}}");
            assert!(!violates(&policy, &point, &keys), "{keys} at {point:?}");
        }
        let choice = resolve(&policy, &rule("when: {inputs: [0, 0, 0, 0]}, never: 0"));
        assert_refused(choice, "are continuous");
    }
    assert!(clipped >= 10, "{clipped}");
}
