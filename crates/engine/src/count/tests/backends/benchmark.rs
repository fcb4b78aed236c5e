//! Boxes and samples a second on a GPU and on one CPU core. `scripts/gpu-check` runs it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use safecount_core::network::Activation;
use safecount_core::number::Interval;
use safecount_core::query::Query;
use safecount_spec::policy::Policy;
use safecount_spec::property::Properties;

use super::super::cases::{Case, program_of};
use super::{MEMORY, Target};
use crate::backend::{Backend, Bounding, Devices, Program, Strata};

/// Rows of `table1/expected.csv`, whose rates are good to this much.
const POLICIES: [&str; 3] = ["model_9_1", "model_13_64", "ACASXU_run2a_4_3"];
const REFERENCE_ERROR: f64 = 1e-9;

const TIME: Duration = Duration::from_secs(3);

fn published(name: &str) -> (Query, f64) {
    let data = std::env::var_os("SAFECOUNT_DATA").expect("SAFECOUNT_DATA is not set");
    let folder = PathBuf::from(data).join("table1");
    let table = std::fs::read_to_string(folder.join("expected.csv")).unwrap();
    let row: Vec<&str> = table
        .lines()
        .find(|line| line.contains(name))
        .unwrap()
        .split(',')
        .collect();
    let policy = Policy::load(folder.join(row[0])).unwrap();
    let properties = Properties::load(folder.join(row[1])).unwrap();
    (
        properties
            .iter()
            .next()
            .unwrap()
            .resolve(&policy)
            .unwrap()
            .query,
        row[2].parse().unwrap(),
    )
}

/// Boxes a second, and the bounds reached.
fn boxes(devices: &Devices, program: &Arc<Program>) -> (f64, Interval) {
    let mut dispatcher = devices.dispatcher(program.clone(), Bounding::default(), 1 << 30);
    let start = Instant::now();
    let is_over = || start.elapsed() > TIME;
    loop {
        let refinement = dispatcher.refine(&is_over);
        if is_over() || refinement.open == 0 {
            return (
                refinement.bounded as f64 / start.elapsed().as_secs_f64(),
                refinement.share,
            );
        }
    }
}

/// Samples a second, and bounds on the rate that are six standard errors wide on each side.
fn samples(devices: &Devices, program: &Arc<Program>) -> (f64, Interval) {
    let mut dispatcher = devices.dispatcher(program.clone(), Bounding::default(), 0);
    let (cube, start) = (Arc::new(Strata::cube(program.dimension)), Instant::now());
    let (mut drawn, mut violating, mut undecided) = (0, 0, 0);
    while start.elapsed() < TIME {
        let end = drawn + drawn / 2 + 1024;
        let hits = dispatcher
            .sample(&cube, 0, drawn..end, 0, &|| false)
            .unwrap();
        (drawn, violating, undecided) =
            (end, violating + hits.violating, undecided + hits.undecided);
    }
    let [drawn, low, high] = [drawn, violating, violating + undecided].map(|count| count as f64);
    let error = 3.0 / drawn.sqrt();
    (
        drawn / start.elapsed().as_secs_f64(),
        Interval::new(low / drawn - error, high / drawn + error),
    )
}

#[test]
#[ignore = "it measures speed, and needs SAFECOUNT_DATA"]
fn gpu_beside_one_core() {
    let one_core = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .build()
        .unwrap();
    let target = Target::cuda()[0];
    let (cpu, gpu) = (Target::Cpu.open(0), target.open(MEMORY));
    let smooth = Case {
        activation: Activation::TANH,
        ..Case::dense(&[362, 64, 64, 2], 1)
    };
    let random = [
        ("44-512-512-2", Case::dense(&[44, 512, 512, 2], 1)),
        ("362-64-64-2, tanh", smooth),
    ];
    println!("\n{target:?} beside one CPU core, in boxes or samples a second");
    println!("{:<26}{:>12}{:>12}{:>10}", "", "GPU", "one core", "ratio");
    for (name, (query, rate)) in POLICIES
        .map(|name| (name, published(name)))
        .into_iter()
        .chain(random.map(|(name, case)| (name, (case.query(), f64::NAN))))
    {
        let program = program_of(&query);
        let measures = [boxes, samples];
        for (what, measure) in ["boxes", "samples"].into_iter().zip(measures) {
            let (fast, own) = measure(&gpu, &program);
            let (slow, reference) = one_core.install(|| measure(&cpu, &program));
            println!(
                "{name:<18}{what:<8}{fast:>12.3e}{slow:>12.3e}{:>10.2}",
                fast / slow
            );
            assert!(
                gpu.used() == Backend::Cuda && !gpu.has_fallen_back(),
                "the GPU fell back"
            );
            let both = own.intersect(reference);
            let is_right = rate.is_nan()
                || (both.low - REFERENCE_ERROR..=both.high + REFERENCE_ERROR).contains(&rate);
            assert!(
                both.low <= both.high && is_right,
                "{own:?} and {reference:?} for {rate}"
            );
        }
    }
}
