//! A hash of a region and its forbidden set that no formatting, and no order of alternatives, changes.

use sha2::{Digest, Sha256};

use super::{Comparison, Condition, Formula, Piece};
use crate::number::Rational;
use crate::scene::Scene;

type Hash = [u8; 32];

pub fn of(pieces: &[Piece], scene: Option<&Scene>) -> String {
    let parts = pieces.iter().map(piece).chain(scene.map(surroundings));
    crate::digest::hex(&unordered("safecount problem 1", parts))
}

fn surroundings(scene: &Scene) -> Hash {
    let shapes = scene.shapes.iter().map(|it| format!("{:?}", it.parts()));
    let lidars = scene.lidars.iter().map(|it| {
        let numbers: Vec<_> = it
            .range_m
            .iter()
            .chain(&it.angles_deg)
            .map(number)
            .collect();
        format!(
            "{} {} {} {numbers:?}",
            it.first, it.is_inverted, it.is_reciprocal
        )
    });
    let parts = shapes.chain(lidars).map(|it| Sha256::digest(it).into());
    unordered(&format!("scene {}", number(&scene.noise_m)), parts)
}

fn piece(piece: &Piece) -> Hash {
    let mut hasher = Sha256::new();
    for side in &piece.sides {
        let (low, high) = (number(&side.low), number(&side.high));
        hasher.update(format!(
            "{low} {high} {} {};",
            side.low_open, side.high_open
        ));
    }
    hasher.update(condition(&piece.within));
    hasher.update(condition(&piece.forbidden));
    hasher.finalize().into()
}

fn condition(formula: &Condition) -> Hash {
    match formula {
        Formula::Atom(atom) => comparison(atom),
        Formula::All(parts) => unordered("all", parts.iter().map(condition)),
        Formula::Any(parts) => unordered("any", parts.iter().map(condition)),
    }
}

fn comparison(comparison: &Comparison) -> Hash {
    let inputs = comparison.inputs.iter().map(|term| ('X', term));
    let outputs = comparison.outputs.iter().map(|term| ('Y', term));
    let terms = inputs.chain(outputs).map(|(letter, (index, factor))| {
        Sha256::digest(format!("{} {letter}_{index}", number(factor))).into()
    });
    let label = format!("{} {}", number(&comparison.constant), comparison.strict);
    unordered(&label, terms)
}

fn unordered(label: &str, parts: impl Iterator<Item = Hash>) -> Hash {
    let mut parts: Vec<_> = parts.collect();
    parts.sort_unstable();
    let hasher = Sha256::new().chain_update(label).chain_update(";");
    hasher.chain_update(parts.concat()).finalize().into()
}

fn number(value: &Rational) -> String {
    format!("{}/{}", value.numerator(), value.denominator())
}
