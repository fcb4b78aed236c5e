use safecount::parameters::Value::{Integer, Number, Text, Texts};

use super::*;

fn settings(name: &str, value: Value) -> Result<Settings, String> {
    Settings::new([(name, &value)])
}

#[test]
fn the_defaults_are_the_librarys_and_leave_a_core() {
    let settings = Settings::new([]).unwrap();
    assert_eq!(settings.options, Options::default());
    let cores = available_parallelism().unwrap().get();
    assert_eq!(settings.threads, (cores - 1).max(1));
}

#[test]
fn the_declared_defaults_change_nothing() {
    let declared = Settings::parameters();
    let given = (declared.iter()).filter_map(|it| Some((it.name, it.default.as_ref()?)));
    let [given, none] = [Settings::new(given), Settings::new([])].map(Result::unwrap);
    assert_eq!(format!("{given:?}"), format!("{none:?}"));
}

#[test]
fn a_whole_number_serves_as_a_real_one() {
    let options = |name| settings(name, Integer(1)).unwrap().options;
    assert_eq!(options("time_limit").time_limit, Duration::from_secs(1));
    assert_eq!(options("max_rate").max_rate, Some(1.0));
}

#[test]
fn bad_values_are_refused_by_name() {
    for (name, value) in [
        ("time_limt", Number(1.0)),
        ("time_limit", Number(0.0)),
        ("time_limit", Number(f64::INFINITY)),
        ("tolerance", Number(f64::NAN)),
        ("max_rate", Number(1.5)),
        ("threads", Integer(-1)),
        ("threads", Number(1.5)),
        ("seed", Integer(-1)),
        ("counterexamples", Integer(0)),
        ("memory_limit_mib", Integer(i64::MAX)),
        ("counterexamples", Integer(1001)),
        ("method", Text("guess".into())),
        ("backend", Text("tpu".into())),
        ("confidence", Number(1.0)),
        ("allowed_folders", Text("/".into())),
        ("allowed_folders", Texts(vec![".".into()])),
        ("allowed_folders", Texts(vec![String::new()])),
        ("scan_frame_id", Text(String::new())),
        ("use_sim_time", Integer(1)),
        ("niceness", Integer(-1)),
        ("store", Text("relative".into())),
        ("ranking_order", Text("best".into())),
        ("regions", Integer(0)),
        ("lock_rate", Number(0.0)),
        ("monitor_threads", Integer(0)),
        ("gate_cmd_vel", Text("yes".into())),
        ("shield", Value::Bool(true)),
        ("max_live_rate", Number(f64::NAN)),
        ("scan_timeout", Integer(0)),
        ("reading_nan", Text("clear".into())),
        ("action_velocities", Number(1.0)),
    ] {
        let error = settings(name, value).unwrap_err();
        assert!(error.starts_with(&format!("parameter {name}:")), "{error}");
    }
}
