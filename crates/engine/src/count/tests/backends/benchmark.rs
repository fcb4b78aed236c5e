//! Boxes, cells and samples a second on a GPU and on one CPU core. `scripts/gpu-check` runs it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use safecount_core::network::Activation;
use safecount_core::number::Interval;
use safecount_core::query::Query;
use safecount_spec::policy::Policy;
use safecount_spec::property::Properties;

use super::super::cases::{Case, program_of};
use super::scenes::scene_program;
use super::{MEMORY, Target};
use crate::backend::{Backend, Bounding, Devices, Program, SceneSearch, Strata};

/// Rows of `table1/expected.csv`, whose rates are good to this much.
const POLICIES: [&str; 3] = ["model_9_1", "model_13_64", "ACASXU_run2a_4_3"];
const REFERENCE_ERROR: f64 = 1e-9;

const TIME: Duration = Duration::from_secs(2);

/// Rows of `scenes/expected.csv`. The last is a drive, of which a GPU only takes the samples.
const SCENES: [[&str; 3]; 3] = [
    ["robotis", "properties", "wall_any_goal"],
    ["drlnav", "properties", "post_any_size"],
    ["robotis", "drive.properties", "hits_post"],
];

fn data(folder: &str) -> PathBuf {
    let data = std::env::var_os("SAFECOUNT_DATA").expect("SAFECOUNT_DATA is not set");
    PathBuf::from(data).join(folder)
}

fn scene([policy, file, name]: [&str; 3]) -> Query {
    let path = |kind: &str| data("scenes").join(format!("{policy}.{kind}.yaml"));
    let (policy, properties) = (
        Policy::load(path("policy")).unwrap(),
        Properties::load(path(file)).unwrap(),
    );
    let queries = properties
        .iter()
        .map(|it| it.resolve(&policy).unwrap().query);
    queries.into_iter().find(|it| it.name == name).unwrap()
}

/// Cells a second, and the bounds that one backend reaches by itself.
fn cells(devices: &Devices, program: &Arc<Program>) -> (f64, Interval) {
    let mut search = SceneSearch::new(devices, program.clone(), 1 << 30).unwrap();
    let start = Instant::now();
    loop {
        let refinement = search.refine_alone();
        if start.elapsed() > TIME || refinement.open == 0 {
            return (
                refinement.bounded as f64 / start.elapsed().as_secs_f64(),
                refinement.share,
            );
        }
    }
}

fn published(name: &str) -> (Query, f64) {
    let folder = data("table1");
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
    let (cube, start) = (Arc::new(Strata::cube(program.axes())), Instant::now());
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
    let policies = POLICIES.map(|name| (name, published(name))).into_iter();
    let policies = policies.chain(random.map(|(name, case)| (name, (case.query(), f64::NAN))));
    let policies = policies.map(|(name, (query, rate))| (name, program_of(&query), rate));
    let scenes = SCENES.map(|row| (row[2], scene_program(&scene(row)), f64::NAN));
    println!(
        "\n{target:?} beside one CPU core: boxes, cells or samples a second, and the widths reached"
    );
    println!("{:<26}{:>22}{:>22}{:>10}", "", "GPU", "one core", "ratio");
    for (name, program, rate) in policies.chain(scenes) {
        type Measure = fn(&Devices, &Arc<Program>) -> (f64, Interval);
        let bounds: Option<(&str, Measure)> = match &program.caster {
            None => Some(("boxes", boxes)),
            Some(caster) => caster.driver.is_none().then_some(("cells", cells)),
        };
        for (what, measure) in bounds.into_iter().chain([("samples", samples as Measure)]) {
            let (fast, own) = measure(&gpu, &program);
            let (slow, reference) = one_core.install(|| measure(&cpu, &program));
            println!(
                "{name:<18}{what:<8}{fast:>12.3e}{:>10.1e}{slow:>12.3e}{:>10.1e}{:>10.2}",
                own.width(),
                reference.width(),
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
