//! The monitor's parameters: the library's, and those of its edge.

use std::time::Duration;

use r2r::ParameterValue::{self, Bool, Double, Integer, String as Text, StringArray};
use safecount::unstable::monitor::{self, Value};

use super::{Declared, Reader};

/// The monitor's parameters, validated.
#[derive(Debug)]
pub struct LiveSettings {
    pub is_on: bool,
    pub threads: usize,
    pub lock_period: Duration,
    pub stamped: bool,
    pub gate: bool,
    pub passes_unjudged: bool,
    pub monitor: monitor::Settings,
}

pub fn defaults() -> impl Iterator<Item = Declared> {
    #[rustfmt::skip]
    let own = [
        ("monitor", Bool(true), "Watch scans, and publish the status and the lock"),
        ("monitor_threads", Integer(1), "Threads that count scans"),
        ("lock_rate", Double(20.0), "How often a second the lock and the status are repeated"),
        ("cmd_vel_stamped", Bool(false), "Velocities are TwistStamped instead of Twist"),
        ("gate_cmd_vel", Bool(false), "Pass cmd_vel on to ~/cmd_vel, or zeros if it is locked or forbidden"),
        ("gate_passes_unjudged", Bool(false), "The gate passes a command that a property cannot judge"),
    ];
    let library = monitor::Settings::parameters().into_iter();
    let library = library.map(|it| (it.name, to_ros(it.default), it.description));
    own.into_iter().chain(library)
}

impl LiveSettings {
    pub(super) fn new(reader: &Reader) -> Result<Self, String> {
        let mut monitor = monitor::Settings::default();
        for name in monitor::Settings::parameters().iter().map(|it| it.name) {
            let value = reader.read(name, "a number, a word or a list of strings", value)?;
            (monitor.set(name, &value)).map_err(|error| format!("parameter {error}"))?;
        }
        let rate = reader.read(
            "lock_rate",
            "a number from 1 to 1000",
            |value| match *value {
                Double(rate) if (1.0..=1000.0).contains(&rate) => Some(rate),
                _ => None,
            },
        )?;
        let (is_on, gate) = (reader.flag("monitor")?, reader.flag("gate_cmd_vel")?);
        if gate && !is_on {
            return Err("parameter gate_cmd_vel: it needs the parameter monitor".into());
        }
        Ok(Self {
            is_on,
            threads: reader.whole("monitor_threads", 1, 1024)? as usize,
            lock_period: Duration::from_secs_f64(rate.recip()),
            stamped: reader.flag("cmd_vel_stamped")?,
            gate,
            passes_unjudged: reader.flag("gate_passes_unjudged")?,
            monitor,
        })
    }
}

pub fn to_ros(value: Value) -> ParameterValue {
    match value {
        Value::Bool(flag) => Bool(flag),
        Value::Integer(whole) => Integer(whole),
        Value::Number(number) => Double(number),
        Value::Text(text) => Text(text),
        Value::Texts(texts) => StringArray(texts),
    }
}

fn value(given: &ParameterValue) -> Option<Value> {
    Some(match given.clone() {
        Bool(flag) => Value::Bool(flag),
        Integer(whole) => Value::Integer(whole),
        Double(number) => Value::Number(number),
        Text(text) => Value::Text(text),
        StringArray(texts) => Value::Texts(texts),
        _ => return None,
    })
}
