use super::*;

#[test]
fn every_default_is_valid_and_documented() {
    let (mut settings, manual) = (
        Settings::default(),
        std::fs::read_to_string("docs/monitor.md").unwrap(),
    );
    for parameter in Settings::parameters() {
        if let Some(default) = &parameter.default {
            settings.set(parameter.name, default).unwrap();
        }
        assert!(
            manual.contains(&format!("`{}`", parameter.name)),
            "{}",
            parameter.name
        );
    }
    assert_eq!(settings, Settings::default());
}

#[test]
fn bad_values_are_refused_by_name() {
    for (name, value) in [
        ("max_live_rat", "0"),
        ("max_live_rate", "1.5"),
        ("max_live_rate", ".nan"),
        ("scan_timeout", "0"),
        ("scan_timeout", ".inf"),
        ("lock_hold", "-1"),
        ("range_noise_m", "wide"),
        ("scan_flipped", "1"),
        ("lidar_block", "-2"),
        ("reading_nan", "clear"),
        ("resampling", "mean"),
        ("action_velocities", "['forward 0.2']"),
        ("action_velocities", "['forward nan 0']"),
        ("action_velocities", "['a 1 0', 'a 0 1']"),
    ] {
        let error = Settings::default()
            .set(name, &Value::from_text(value))
            .unwrap_err();
        assert!(
            error.to_string().starts_with(&format!("{name}: ")),
            "{error}"
        );
    }
}
