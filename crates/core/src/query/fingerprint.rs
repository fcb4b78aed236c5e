//! A hash of a region and its forbidden set that no formatting, and no order of alternatives, changes.

use sha2::{Digest, Sha256};

use super::{Comparison, Condition, Formula, Piece};
use crate::number::Rational;
use crate::scene::{Command, Drive, Move, Scene};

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
    let parts = parts.chain(scene.drive.as_ref().map(drive));
    unordered(&format!("scene {}", number(&scene.noise_m)), parts)
}

fn drive(drive: &Drive) -> Hash {
    let ends = |ends: &[Option<Rational>; 2]| ends.each_ref().map(|it| it.as_ref().map(number));
    let command = |it: &Command| {
        let terms: Vec<_> = it.terms.iter().map(|it| (it.0, number(&it.1))).collect();
        format!("{terms:?} {}", number(&it.constant))
    };
    let own = |it: &Move| {
        let label = format!("{:?}", it.command.each_ref().map(command));
        unordered(&label, [condition(&it.condition)].into_iter())
    };
    let feeds = drive.feeds.iter().map(|it| {
        let ends = [
            &it.encoded.low,
            &it.encoded.high,
            &it.physical[0],
            &it.physical[1],
        ];
        Sha256::digest(format!(
            "{} {:?} {:?}",
            it.input,
            it.signal,
            ends.map(number)
        ))
        .into()
    });
    let (times, clips) = (
        [&drive.step_s, &drive.clearance_m].map(number),
        drive.clips.iter().map(ends),
    );
    let label = format!(
        "drive {} {times:?} {:?}",
        drive.steps,
        Vec::from_iter(clips)
    );
    let shield = drive
        .shield
        .iter()
        .map(|it| Sha256::digest(&it.fingerprint).into());
    unordered(
        &label,
        drive.moves.iter().map(own).chain(feeds).chain(shield),
    )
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
