use safecount::{Policy, Properties, Verdict};

use crate::{assert_rate, assert_refused, count, identity, resolve, summary};

const SQUARE: &str = "(assert (<= 0 X_0 1)) (assert (<= 0 X_1 1))";

fn policy() -> Policy {
    identity(2, None).unwrap()
}

/// `commands` from the second line on, after the declarations.
fn file(width: usize, commands: &str) -> String {
    let declare = |index| format!("(declare-const X_{index} Real)(declare-const Y_{index} Real)");
    format!(
        "{}\n{commands}",
        (0..width).map(declare).collect::<String>()
    )
}

fn on_square(claim: &str) -> String {
    file(2, &format!("(assert {claim}) {SQUARE}"))
}

#[test]
fn every_way_to_write_a_comparison_has_its_rate() {
    for claim in [
        "(<= Y_0 0.25)",
        "(< Y_0 25E-2)",
        "(>= (/ 1 4) Y_0)",
        "(>= (- Y_0) (- .25))",
        "(>= (* Y_0 -4) -1.)",
        "(<= (+ Y_0 Y_0 (* 2 X_0) (- Y_1 X_1)) (- 3 1 1))",
        "(<= (/ |Y_0| 2 -0.5 (- 1)) +0.25)",
        "(not (> Y_0 0.25))",
        "(=> (> Y_0 0.25) false)",
        "(<= 0.5 Y_0 0.75)",
        "(and(<= Y_0 0.5)true(not(= Y_0 0.1)); a comment (\r\n(<= Y_1 0.5))",
        "(not (or (> Y_0 0.5) (not (< Y_1 0.5))))",
    ] {
        assert_rate(&policy(), &on_square(claim), 0.25);
    }
}

#[test]
fn harmless_commands_are_passed_over() {
    let text = format!(
        "(set-logic QF_LRA) (set-info :source |a ) b|) (set-info :note \"; \"\"(\")
         (declare-fun Y_1 () Real) (declare-const X_1 Real) {}
         {SQUARE} (assert (>= Y_0 Y_1)) (check-sat) (get-model) (exit)",
        file(1, "")
    );
    assert_rate(&policy(), &text, 0.5);
}

#[test]
fn overlapping_boxes_count_once() {
    // The union has the area 7. Of it, 2 violate in the first box, 2 in the second, and 1 in both.
    let union = "(assert (or (and (<= 0 X_0 2) (<= 0 X_1 2) (>= Y_0 1))
                             (and (<= 1 X_0 3) (<= 1 X_1 3) (<= Y_1 2))))";
    assert_rate(&policy(), &file(2, union), 3.0 / 7.0);
}

#[test]
fn a_slanted_constraint_narrows_the_region() {
    assert_rate(
        &policy(),
        &on_square("(and (<= (+ X_0 X_1) 1) (>= Y_0 0.5))"),
        0.25,
    );
}

#[test]
fn a_flat_box_adds_no_volume_but_can_be_unsafe() {
    let text = file(
        2,
        "(assert (or (<= 0 X_0 1) (= X_0 2))) (assert (<= 0 X_1 1)) (assert (> Y_0 1.5))",
    );
    let report = assert_rate(&policy(), &text, 0.0);
    assert_eq!(report.verdict, Verdict::Unsafe);
    assert_eq!(report.counterexamples[0].input[0], 2.0);
}

#[test]
fn an_open_end_holds_no_counterexample() {
    let report = count(&policy(), &on_square("(and (< X_0 1) (>= Y_0 1))"));
    assert_ne!(report.verdict, Verdict::Unsafe);
    let merged = "(or (and (< X_0 1) (>= Y_0 1)) (and (<= X_0 1) (>= Y_1 2)))";
    assert_ne!(
        count(&policy(), &on_square(merged)).verdict,
        Verdict::Unsafe
    );
    let closed = "(or (and (< X_0 1) (>= Y_1 2)) (and (<= X_0 1) (>= Y_0 1)))";
    assert_ne!(count(&policy(), &on_square(closed)).verdict, Verdict::Safe);
}

#[test]
fn conditions_on_outputs_are_not_multiplied_out() {
    let clauses = (0..200).map(|limit| format!("(or (> Y_0 {limit}) (< Y_1 {limit}))"));
    let text = on_square(&format!("(and {})", clauses.collect::<String>()));
    let summary = summary(&resolve(&policy(), &text).unwrap());
    let forbidden = summary["boxes"][0]["forbidden"].as_str().unwrap();
    assert_eq!(forbidden.matches(" or ").count(), 200);
}

#[test]
fn faults_are_named_with_their_line_and_column() {
    for (claim, words) in [
        (
            "(<= Y_2 0)",
            "rules: line 2, column 13: `Y_2` is not declared",
        ),
        ("(<= Y_0 0,5)", "line 2, column 17: `0,5` is not a number"),
        ("(<= Y_0 1e999999999)", "exponent"),
        ("(<= Y_0 1e400)", "double precision"),
        (
            "(<= Y_0 (* 1e999 1e999 1e999 1e999 1e999 1e999))",
            "too many digits",
        ),
        ("(<= (* Y_0 X_0) 1)", "not linear"),
        ("(<= (/ 1 X_0) 1)", "not linear"),
        ("(<= Y_0 (/ 1 0))", "division by zero"),
        ("(<= Y_0 (-0.5))", "as in `(- 0.5)`"),
        ("(<= Y_0)", "too few operands"),
        ("(or)", "too few operands"),
        ("(xor true false)", "`xor` is not supported"),
        ("Y_0", "expected a formula"),
        ("(<= Y_0 1", "line 2, column 1: this `(` is never closed"),
        ("(<= Y_0 1))", "closes nothing"),
        ("(<= Y_0 1) (<= Y_1 1)", "takes one formula"),
        (
            "(>= X_0 2)",
            "reversed: X_0 <= 1 contradicts X_0 >= 2 at line 2, column 9",
        ),
        ("(> X_0 1)", "reversed"),
        ("(or (<= 0.6 X_0 0.4) (<= X_0 0.1))", "reversed"),
        ("(or (< X_0 0) (> X_0 1))", "the region is empty"),
        ("(> (+ X_0 X_1) 2)", "the region is empty"),
        ("false", "the region is empty"),
    ] {
        assert_refused(resolve(&policy(), &on_square(claim)), words);
    }
    for (commands, words) in [
        ("(assert (<= 0 X_0 1))", "X_1 has no lower bound"),
        (
            "(assert (<= 0 X_0 1)) (assert (>= X_1 0))",
            "line 2, column 31: X_1 has no upper bound",
        ),
        (
            "(assert (<= 0 X_0 1)) (assert (or (= X_1 0) (> Y_0 0)))",
            "in one of the alternatives",
        ),
        ("(assert (<= 0 X_0 1e39)) (assert (= X_1 0))", "float32"),
        ("(declare-const X_1 Real)", "X_1 is declared twice"),
        (
            "(declare-const X_99999999999 Real)",
            "X_2 is never declared",
        ),
        ("(declare-const X_01 Real)", "named X_0"),
        ("(declare-const X_2 Int)", "must be `Real`"),
        ("(push 1)", "`push` is not supported"),
        ("(check-sat) (assert false)", "follows `check-sat`"),
    ] {
        assert_refused(resolve(&policy(), &file(2, commands)), words);
    }
    let words = "this declares 2 inputs and 2 outputs, but robot has 3 inputs and 3 outputs";
    assert_refused(
        resolve(&identity(3, None).unwrap(), &on_square("true")),
        words,
    );
}

#[test]
fn nesting_is_bounded_but_plain_chains_are_not() {
    let nest = |open: &str, close: &str, depth| {
        on_square(&format!(
            "{}(< Y_0 0.25){}",
            open.repeat(depth),
            close.repeat(depth)
        ))
    };
    let alternating = "(and (> Y_1 -1) (or (> Y_1 2) ";
    assert_rate(&policy(), &nest(alternating, "))", 99), 0.25);
    assert_rate(&policy(), &nest("(and (<= X_0 1) ", ")", 20_000), 0.25);
    assert_refused(
        resolve(&policy(), &nest(alternating, "))", 20_000)),
        "200 deep",
    );
    assert_refused(Properties::parse("rules", &"(".repeat(1 << 20)), "200 deep");
}

#[test]
fn a_short_file_cannot_ask_for_endless_boxes() {
    let two = |input| format!("(assert (or (<= 0 X_{input} 1) (<= 2 X_{input} 3)))");
    let split = |width| file(width, &(0..width).map(two).collect::<String>());
    let problem = resolve(&identity(10, None).unwrap(), &split(10)).unwrap();
    assert_eq!(summary(&problem)["boxes"][1023]["weight"], 1.0 / 1024.0);
    assert_refused(
        Properties::parse("rules", &split(60)),
        "more than 4096 boxes",
    );

    let shifted = |by: usize| {
        let side = |input| format!("(<= {by} X_{input} {})", by + 9);
        format!("(and {})", (0..3000).map(side).collect::<String>())
    };
    let wide = file(
        3000,
        &format!("(assert (or {} {}))", shifted(0), shifted(1)),
    );
    assert_refused(Properties::parse("rules", &wide), "split the property");
}

#[test]
fn a_file_cut_anywhere_is_refused_or_read_without_panic() {
    let text = on_square("(or (and (< X_0 .5e0) (= |Y_0| (/ 1 3))) ; é\n (not (> Y_1 (- 1))))");
    let cuts = text.char_indices().map(|(end, _)| &text[..end]);
    assert_eq!(
        cuts.filter(|cut| Properties::parse("rules", cut).is_ok())
            .count(),
        0
    );
    assert!(Properties::parse("rules", &text).is_ok());
}

#[test]
fn constant_factors_may_stand_anywhere_in_a_product() {
    for term in [
        "(* 8 0.5 Y_0 3 (/ 1 3))",
        "(/ Y_0 2 0.125)",
        "(* Y_0 (/ 24 2 3))",
    ] {
        assert_rate(&policy(), &on_square(&format!("(< {term} 1)")), 0.25);
    }
}

fn in_version_2(declarations: &str, claim: &str) -> String {
    format!(
        "(vnnlib-version <2.0>)\n(declare-network f {declarations})\n\
         (assert (and (<= 0 A[0, 0] 1) (<= 0 B 2)))\n(assert {claim})"
    )
}

const TENSORS: &str =
    "(declare-input A float32 [1, 1]) (declare-input B real []) (declare-output Y float32 [2,1])";

#[test]
fn version_2_numbers_the_elements_of_its_tensors_in_order() {
    for (claim, rate) in [
        ("(>= Y[0,0] 0.5)", 0.5),
        ("(>= Y[ 1, 0 ] 0.5)", 0.75),
        (
            "(and (!= Y[1,0] 1.0) (== Y[0,0] A[0,0]) (< Y[1,0] Y[0,0]))",
            0.25,
        ),
    ] {
        assert_rate(&policy(), &in_version_2(TENSORS, claim), rate);
    }
}

#[test]
fn version_2_refuses_what_one_network_cannot_answer() {
    let hidden = TENSORS.replace(
        "(declare-output",
        "(declare-hidden H float32 [2] \"h\") (declare-output",
    );
    for (declarations, claim, cause) in [
        (
            TENSORS.into(),
            "(> Y[2,0] 0)",
            "is no element of `Y float32 [2,1]`",
        ),
        (TENSORS.into(), "(> Y[0] 0)", "is no element"),
        (TENSORS.replace("real", "int8"), "true", "the type must be"),
        (
            TENSORS.replace("B real", "A real"),
            "true",
            "declared twice",
        ),
        (
            format!("{TENSORS}) (declare-network g {TENSORS}"),
            "true",
            "only one network",
        ),
        (hidden, "true", "only inputs like"),
    ] {
        assert_refused(
            resolve(&policy(), &in_version_2(&declarations, claim)),
            cause,
        );
    }
}
