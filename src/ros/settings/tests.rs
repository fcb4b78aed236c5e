use super::*;

fn settings(name: &str, value: ParameterValue) -> Result<Settings, String> {
    let given = Parameters::from([(name.to_owned(), Parameter::new(value))]);
    Settings::new(&complete(&given)?)
}

#[test]
fn the_defaults_are_the_librarys_and_leave_a_core() {
    let settings = settings("threads", NotSet).unwrap();
    assert_eq!(settings.options, Options::default());
    let cores = available_parallelism().unwrap().get();
    assert_eq!(settings.threads, (cores - 1).max(1));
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
        ("time_limt", Double(1.0)),
        ("time_limit", Double(0.0)),
        ("time_limit", Double(f64::INFINITY)),
        ("tolerance", Double(f64::NAN)),
        ("max_rate", Double(1.5)),
        ("threads", Integer(-1)),
        ("threads", Double(1.5)),
        ("seed", Integer(-1)),
        ("counterexamples", Integer(0)),
        ("memory_limit_mib", Integer(i64::MAX)),
        ("counterexamples", Integer(1001)),
        ("method", Text("guess".into())),
        ("backend", Text("tpu".into())),
        ("confidence", Double(1.0)),
        ("allowed_folders", Text("/".into())),
        ("allowed_folders", StringArray(vec![".".into()])),
        ("allowed_folders", StringArray(vec![String::new()])),
        ("scan_frame_id", Text(String::new())),
        ("use_sim_time", Integer(1)),
        ("niceness", Integer(-1)),
        ("store", Text("relative".into())),
        ("ranking_order", Text("best".into())),
        ("regions", Integer(0)),
        ("lock_rate", Double(0.0)),
        ("monitor_threads", Integer(0)),
        ("gate_cmd_vel", Text("yes".into())),
        ("max_live_rate", Double(f64::NAN)),
        ("scan_timeout", Integer(0)),
        ("reading_nan", Text("clear".into())),
        ("action_velocities", ParameterValue::DoubleArray(vec![1.0])),
    ] {
        let error = settings(name, value).unwrap_err();
        assert!(error.starts_with(&format!("parameter {name}:")), "{error}");
    }
}
