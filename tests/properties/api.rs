//! A program that uses every item of the public API. A change that breaks it breaks users too.

use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use safecount::{
    Arithmetic, Backend, Bounds, Cancel, Counterexample, Cover, Error, ErrorKind, Evidence,
    Inequality, Limit, LimitOutcome, Method, NamedValue, Options, Policy, Problem, Properties,
    Property, Region, RegionKind, RegionOptions, Regions, Report, Scan, Search, Shape, Situation,
    StatisticalBounds, Stop, Verdict, Work, count, count_with_progress, regions,
};

const DESCRIPTION: &str = "
observation:
  - lidar: {beams: 1, angles_deg: [0, 0], range_m: [0, 2], encoded: [0, 1]}
  - {name: goal, range: [0, 1]}
actions: {discrete: [ahead, turn]}";

/// The outputs are the inputs, so half of the square violates.
const PROPERTIES: &str = "
properties: [{name: half, when: {goal: [0, 1]}, never: [ahead], max_rate: 0.25, weight: 2}]";

fn half() -> Result<Problem, Error> {
    let policy = Policy::from_bytes("robot", &crate::tiny::identity(2), Some(DESCRIPTION))?;
    let properties = Properties::parse("rules", PROPERTIES)?;
    let property: &Property = properties.iter().next().unwrap();
    assert_eq!(property.name(), "half");
    assert_eq!((property.max_rate(), property.weight()), (Some(0.25), 2.0));
    property.resolve(&policy)
}

fn options(method: Method) -> Options {
    let mut options = Options::default();
    (options.method, options.backend) = (method, Some(Backend::Cpu));
    (options.time_limit, options.tolerance) = (Duration::from_secs(600), Some(0.05));
    (options.max_rate, options.confidence) = (None, 0.999);
    (options.seed, options.counterexamples) = (1_u64, 2_usize);
    (options.memory_limit, options.device_memory_limit) = (1_usize << 28, 1_usize << 20);
    options
}

#[test]
fn loading() -> Result<(), Error> {
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
    let policy = Policy::load(examples.join("careful.policy.yaml"))?;
    let described = Policy::load_described(
        examples.join("policies/careful.onnx"),
        examples.join("navigation.policy.yaml"),
    )?;
    assert_eq!(
        (policy.name(), policy.sha256()),
        ("careful", described.sha256())
    );
    assert_eq!(policy.notes(), described.notes());
    let outputs: Vec<f32> = policy.eval(&[0.5_f32; 9])?;
    assert_eq!(outputs.len(), 3);
    let properties = Properties::load(examples.join("navigation.properties.yaml"))?;
    assert_eq!(properties.iter().len(), 3);

    let problem = half()?;
    let notices: &[String] = problem.notices();
    assert_eq!(
        (problem.name(), problem.max_rate(), notices.len()),
        ("half", Some(0.25), 0)
    );
    Ok(())
}

#[test]
fn errors() {
    let mut options = Options::default();
    options.confidence = 2.0;
    let policy = crate::identity(2, None).unwrap();
    let error = Policy::load("absent.onnx").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Io);
    let boxed: Box<dyn std::error::Error + Send + Sync> = error.into();
    assert!(boxed.to_string().starts_with("absent.onnx: "));
    assert_eq!(
        Properties::parse("rules", "[").unwrap_err().kind(),
        ErrorKind::Invalid
    );
    assert_eq!(policy.eval(&[]).unwrap_err().kind(), ErrorKind::Mismatch);
    assert_eq!(
        count(&half().unwrap(), &options).unwrap_err().kind(),
        ErrorKind::Settings
    );
}

#[test]
fn a_report() -> Result<(), Error> {
    let report: Report = count(&half()?, &options(Method::Exact))?;
    let Bounds { lower, upper } = report.certified;
    assert!(report.exact && lower <= 0.5 && 0.5 <= upper && (report.estimate - 0.5).abs() < 1e-9);
    assert_eq!(
        (report.property.as_str(), report.verdict),
        ("half", Verdict::Unsafe)
    );
    assert_eq!(
        (report.method, report.backend),
        (Method::Exact, Backend::Cpu)
    );
    assert!(report.seconds >= 0.0 && report.note.is_none() && report.stopped.is_some());

    let Limit {
        max_rate,
        outcome,
        decided_by,
        ..
    } = report.limit.unwrap();
    assert_eq!((max_rate, decided_by), (0.25, Some(Evidence::Certified)));
    assert_eq!(format!("{} {outcome}", report.verdict), "unsafe exceeded");

    let Counterexample {
        input,
        output,
        situation,
        ..
    } = &report.counterexamples[0];
    let Situation {
        scans,
        features,
        actions,
        commands,
        ..
    } = situation;
    let Scan {
        name,
        frames_ago,
        angles_deg,
        ranges_m,
        range_min_m,
        range_max_m,
        ..
    } = &scans[0];
    assert!(input == output && actions[0] == "ahead" && commands.is_empty());
    assert_eq!(
        (name.as_deref(), *frames_ago, angles_deg[0]),
        (None, 0_usize, 0.0)
    );
    assert_eq!((*range_min_m, *range_max_m), (0.0, 2.0));
    let NamedValue { name, value, .. } = &features[0];
    assert!(name == "goal" && 2.0 * value <= ranges_m[0]);

    let json = serde_json::to_string(&report).unwrap();
    assert_eq!(serde_json::from_str::<Report>(&json).unwrap(), report);
    Ok(())
}

#[test]
fn sampling_verifying_and_cancelling() -> Result<(), Error> {
    let problem = half()?;
    let sampled = count(&problem, &options(Method::Sample))?;
    let StatisticalBounds {
        lower,
        upper,
        confidence,
        ..
    } = sampled.statistical.unwrap();
    assert!(lower < 0.5 && 0.5 < upper && confidence == 0.999);
    let Work {
        boxes,
        samples,
        nodes,
        ..
    } = sampled.work;
    let _: [u64; 3] = [boxes, samples, nodes];
    assert!(samples > 0);

    let verified = count(&problem, &options(Method::Verify))?;
    assert_eq!(
        (verified.verdict, verified.search),
        (Verdict::Unsafe, Some(Search::Attack))
    );

    let (cancel, seen) = (Cancel::default(), Mutex::new(Vec::new()));
    cancel.clone().cancel();
    let progress = |report: &Report| seen.lock().unwrap().push(report.stopped);
    let report = count_with_progress(&problem, &options(Method::Prove), &cancel, &progress)?;
    assert!(cancel.is_cancelled() && report.stopped == Some(Stop::Cancelled));
    assert!(seen.into_inner().unwrap().iter().all(Option::is_none));
    Ok(())
}

#[test]
fn certified_regions() -> Result<(), Error> {
    let mut options = RegionOptions::default();
    (options.kind, options.most) = (Some(RegionKind::HalfSpaces), 4_usize);
    (options.time_limit, options.memory_limit) = (Duration::from_secs(600), 1_usize << 28);
    let found = regions(&half()?, &options, &Cancel::default())?;
    let Regions {
        property,
        violating,
        safe,
        stopped,
        note,
        ..
    } = found;
    assert_eq!(
        (property.as_str(), stopped, note),
        ("half", Stop::Finished, None)
    );
    let Cover { share, regions, .. } = violating;
    assert!(share > 0.499 && safe.share > 0.499);
    let Region {
        share,
        network,
        physical,
        ..
    } = &regions[0];
    let Shape {
        lower,
        upper,
        half_spaces,
        ..
    } = network;
    assert!(*share > 0.499 && *lower == [0.0; 2] && *upper == [1.0; 2] && physical.is_some());
    let Inequality {
        coefficients,
        bound,
        ..
    } = &half_spaces[0];
    assert!(coefficients[0] <= *bound && coefficients[1] > *bound);
    Ok(())
}

#[test]
fn shards_merge_into_the_whole_ranking_and_bad_options_are_errors() {
    use safecount::fleet::{RankOptions, Ranking, Shard, Store, merge, rank};

    let folder = tempfile::tempdir().unwrap();
    let mut options = RankOptions::default();
    options.describe = Some("examples/navigation.policy.yaml".into());
    options.store = Some(Store::open(folder.path()).unwrap());
    let properties = ["examples/navigation.properties.yaml"];
    let ranked = |options: &RankOptions| rank(&["examples/policies"], &properties, options);
    let whole = ranked(&options).unwrap();
    let files = [1, 2].map(|number| {
        options.shard = Some(Shard { number, of: 2 });
        let (shard, file) = (ranked(&options), folder.path().join(number.to_string()));
        std::fs::write(&file, serde_json::to_vec(&shard.unwrap()).unwrap()).unwrap();
        file
    });
    let rows = |it: &Ranking| serde_json::to_value(it).unwrap()["ranking"].take();
    assert_eq!(whole.rows().len(), 4);
    assert_eq!(rows(&merge(&files, &options).unwrap()), rows(&whole));

    let refusal = |result: Result<Ranking, Error>| result.err().unwrap().kind();
    assert_eq!(refusal(merge(&files[..1], &options)), ErrorKind::Mismatch);
    options.shard = Some(Shard { number: 1, of: 0 });
    assert_eq!(refusal(ranked(&options)), ErrorKind::Settings);
    (options.shard, options.counting.confidence) = (None, f64::NAN);
    assert_eq!(refusal(ranked(&options)), ErrorKind::Settings);
}

/// The compiler checks these.
const _: () = {
    const fn shared<T: Clone + std::fmt::Debug + Send + Sync + 'static>() {}
    shared::<(Policy, Properties, Property, Problem, Options, Cancel)>();
    shared::<(Report, RegionOptions, Regions, Error)>();

    let _ = [Method::Auto, Method::Counting];
    let _ = [
        Search::Polytopes,
        Search::Inputs,
        Search::Abonn,
        Search::BreadthFirst,
    ];
    let _ = [Stop::Tolerance, Stop::TimeLimit, Stop::TooLarge];
    let _ = (
        Arithmetic::Real,
        Backend::Cuda,
        Evidence::Statistical,
        ErrorKind::Unsupported,
        RegionKind::Boxes,
    );
    // These two will never grow.
    let (Verdict::Safe | Verdict::Unsafe | Verdict::Unknown) = Verdict::Safe;
    let (LimitOutcome::Met | LimitOutcome::Exceeded | LimitOutcome::Undecided) = LimitOutcome::Met;
};
