//! A network and a property as Horn clauses: CHC-COMP's transition system in linear real arithmetic.
//!
//! The state is a stage, the inputs and the outputs. It starts in the region at stage 0, and the one
//! transition runs the network. The clauses come from the network as read, not from our circuit.

use dashu_base::UnsignedAbs;
use safecount_core::error::{Error, Result};
use safecount_core::network::{Activation, Domain};
use safecount_core::number::{Curve, Rational, rational::from_float};
use safecount_core::query::{Comparison, Piece};

use super::{formula, header, join};
use crate::property::Problem;

/// A longer term gets a variable, so that using it twice does not double the text.
const LONGEST_TERM: usize = 60;

const ZERO: &str = "0.0";

/// Clauses that are satisfiable exactly if the policy is safe.
pub fn chc(problem: &Problem) -> Result<String> {
    problem.check_boxes("Horn clauses")?;
    let network = problem.policy.network();
    problem.query.check_head()?;
    let names = |letter: &str, count| {
        (0..count)
            .map(|it| format!("{letter}_{it}"))
            .collect::<Vec<_>>()
    };
    let (inputs, outputs) = (names("X", network.inputs()), names("Y", network.outputs()));
    let mut writer = Writer::default();
    let results = network.run(&mut writer, inputs.clone());
    if let Some(activation) = writer.refused {
        let cause = format!("{activation} is not piecewise linear, so Horn clauses cannot hold it");
        return Err(Error::unsupported(cause).at(problem.policy.name()));
    }

    let state = [vec!["stage".into()], inputs.clone(), outputs].concat();
    let next: Vec<_> = state.iter().map(|name| format!("next_{name}")).collect();
    let holds = |variables: &[String]| format!("(state {})", variables.join(" "));
    let region = join(
        "or",
        "false",
        problem
            .query
            .pieces
            .iter()
            .map(|it| join("and", "true", bounds(it))),
    );
    let violation = |piece: &Piece| {
        let forbidden = formula(&piece.forbidden, ["false", "true"], &comparison);
        join("and", "true", bounds(piece).chain([forbidden]))
    };
    let violation = join("or", "false", problem.query.pieces.iter().map(violation));
    let values = [vec!["1.0".into()], inputs, results].concat();
    let updates = next
        .iter()
        .zip(values)
        .map(|(name, value)| format!("(= {name} {value})"));
    let step = [holds(&state), "(= stage 0.0)".into()].into_iter();
    let step: Vec<_> = step.chain(writer.equations).chain(updates).collect();

    let sorts = vec!["Real"; state.len()].join(" ");
    Ok([
        header(problem),
        "; sat means safe, and unsat means unsafe.\n(set-logic HORN)\n\n".into(),
        format!("(declare-fun state ({sorts}) Bool)\n"),
        clause(&state, &["(= stage 0.0)".into(), region], &holds(&state)),
        clause(
            &[&state[..], &next, &writer.variables].concat(),
            &step,
            &holds(&next),
        ),
        clause(
            &state,
            &[holds(&state), "(= stage 1.0)".into(), violation],
            "false",
        ),
        "\n(check-sat)\n(exit)\n".into(),
    ]
    .concat())
}

fn clause(variables: &[String], body: &[String], head: &str) -> String {
    let declared: Vec<_> = variables
        .iter()
        .map(|name| format!("({name} Real)"))
        .collect();
    let (declared, body) = (declared.join(" "), body.join("\n      "));
    format!("\n(assert (forall ({declared})\n  (=>\n    (and\n      {body})\n    {head})))\n")
}

fn bounds(piece: &Piece) -> impl Iterator<Item = String> {
    piece.sides.iter().enumerate().flat_map(|(index, side)| {
        let order = |is_open| if is_open { "<" } else { "<=" };
        [
            format!("({} {} X_{index})", order(side.low_open), number(&side.low)),
            format!(
                "({} X_{index} {})",
                order(side.high_open),
                number(&side.high)
            ),
        ]
    })
}

fn comparison(own: &Comparison) -> String {
    let product = |letter| {
        move |(index, factor): &(usize, Rational)| {
            format!("(* {} {letter}_{index})", number(factor))
        }
    };
    let terms = own
        .inputs
        .iter()
        .map(product('X'))
        .chain(own.outputs.iter().map(product('Y')));
    let order = if own.strict { ">" } else { ">=" };
    format!(
        "({order} {} {})",
        join("+", ZERO, terms),
        number(&-&own.constant)
    )
}

fn number(value: &Rational) -> String {
    let (top, bottom) = (value.numerator().unsigned_abs(), value.denominator());
    let size = match bottom.is_one() {
        true => format!("{top}.0"),
        false => format!("(/ {top}.0 {bottom}.0)"),
    };
    if *value < Rational::ZERO {
        format!("(- {size})")
    } else {
        size
    }
}

/// Runs a network on terms.
#[derive(Default)]
struct Writer {
    variables: Vec<String>,
    equations: Vec<String>,
    refused: Option<Activation>,
}

impl Writer {
    fn named(&mut self, term: String) -> String {
        if !term.starts_with('(') {
            return term;
        }
        let name = format!("n_{}", self.variables.len());
        self.equations.push(format!("(= {name} {term})"));
        self.variables.push(name.clone());
        name
    }

    fn short(&mut self, term: String) -> String {
        if term.len() > LONGEST_TERM {
            self.named(term)
        } else {
            term
        }
    }
}

impl Domain for Writer {
    type Value = String;

    fn constant(&mut self, value: f64) -> String {
        number(&from_float(value))
    }

    fn add(&mut self, left: &String, right: &String) -> String {
        self.short(format!("(+ {left} {right})"))
    }

    fn scale(&mut self, value: &String, factor: f64) -> String {
        self.short(format!("(* {} {value})", number(&from_float(factor))))
    }

    fn divide(&mut self, value: &String, divisor: f64) -> String {
        let factor = Rational::ONE / from_float(divisor);
        self.short(format!("(* {} {value})", number(&factor)))
    }

    fn activate(&mut self, value: &String, activation: Activation) -> String {
        let z = self.named(value.clone());
        let term = match activation {
            Activation::Relu => format!("(ite (< {z} 0.0) 0.0 {z})"),
            Activation::Curved(Curve::LeakyRelu { slope }) => {
                format!("(ite (< {z} 0.0) (* {} {z}) {z})", self.constant(slope))
            }
            Activation::Curved(Curve::Clip { low, high }) => {
                let ends = [('<', low), ('>', high)].into_iter();
                ends.filter(|end| end.1.is_finite())
                    .fold(z.clone(), |inner, (order, end)| {
                        let end = self.constant(end);
                        format!("(ite ({order} {z} {end}) {end} {inner})")
                    })
            }
            Activation::Curved(_) => {
                self.refused = Some(activation);
                z
            }
        };
        self.named(term)
    }

    fn dense(&mut self, weights: &[f64], input: &[String]) -> Vec<String> {
        let input: Vec<_> = input.iter().map(|term| self.named(term.clone())).collect();
        let product = |row: &[f64]| {
            let terms = row
                .iter()
                .zip(&input)
                .filter(|it| *it.0 != 0.0 && it.1 != ZERO);
            let terms =
                terms.map(|(&weight, name)| format!("(* {} {name})", number(&from_float(weight))));
            self.named(join("+", ZERO, terms))
        };
        weights.chunks_exact(input.len()).map(product).collect()
    }
}
