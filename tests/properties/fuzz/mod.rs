//! The fuzz targets on their seeds and on a few mutations, and what fuzzing them has found.

mod harness;
mod hdf5;
mod tensorflow;
mod torch;

use std::path::Path;

use harness::{KERAS, Mutator, ONNX, PICKLE, Parcel, SAVED_MODEL, TFLITE, Target, VNNLIB, YAML};

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// A fixture, with what it wraps as parts of their own.
fn fixture(name: &str) -> Parcel {
    let path = repository().join("tests/fixtures").join(name);
    harness::seeds::opened(&path)
}

#[track_caller]
fn refused(target: &Target, parcel: &Parcel, words: &str) {
    crate::assert_refused(target.run(&parcel.pack()), words);
}

/// Most seeds load, and many of their mutations do. Otherwise the target would reach little.
fn reaches_the_parser(target: &Target, least_seeds: usize) {
    let (seeds, words) = ((target.seeds)(repository()), target.words(repository()));
    let loads = |input: &&Vec<u8>| target.run(input).is_ok();
    let sound: Vec<_> = seeds.iter().filter(loads).collect();
    assert!(sound.len() >= least_seeds, "{} seeds load", sound.len());
    let mut mutator = Mutator::new(1, &words, |bytes| bytes.truncate(bytes.len() / 2));
    let changed = sound.iter().cycle().take(200).map(|it| mutator.input(it));
    let loaded = changed.filter(|input| loads(&input)).count();
    assert!((10..190).contains(&loaded), "{loaded} mutations load");
}

#[test]
fn onnx() {
    reaches_the_parser(&ONNX, 13);
}

#[test]
fn pickle() {
    reaches_the_parser(&PICKLE, 39);
}

#[test]
fn keras() {
    reaches_the_parser(&KERAS, 18);
}

#[test]
fn saved_model() {
    reaches_the_parser(&SAVED_MODEL, 5);
}

#[test]
fn tflite() {
    reaches_the_parser(&TFLITE, 3);
}

#[test]
fn vnnlib() {
    reaches_the_parser(&VNNLIB, 4);
}

#[test]
fn yaml() {
    reaches_the_parser(&YAML, 6);
}
