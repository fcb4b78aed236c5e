//! The monitor's settings: their names, defaults and valid values, for the node and for replay.

use std::fmt;
use std::ops::RangeInclusive;
use std::time::Duration;

use safecount_core::error::{Error, Result};
use safecount_core::source::yaml;
use serde::Deserialize;

use super::ActionVelocity;

/// What a reading that is no distance stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// Any distance.
    Any,
    /// The scan's `range_max` or more.
    Far,
    /// The scan's `range_min` or less.
    Near,
}

/// How a scan's rays become a policy's beams.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resampling {
    /// The ray nearest in angle.
    Nearest,
    /// The shortest ray that is nearer to this beam than to its neighbours.
    Minimum,
}

/// A value as ROS parameters have them.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "a number, a word or a list of strings")]
#[allow(missing_docs)]
pub enum Value {
    Bool(bool),
    Integer(i64),
    Number(f64),
    Text(String),
    Texts(Vec<String>),
}

/// One setting, for declaring it.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Parameter {
    pub name: &'static str,
    pub default: Value,
    pub description: &'static str,
}

/// Validated settings. [`Settings::parameters`] describes each.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Settings {
    pub max_live_rate: f64,
    pub live_deadline: Duration,
    pub live_tolerance: f64,
    pub lock_hold: Duration,
    pub scan_timeout: Duration,
    pub feature_timeout: Duration,
    pub worker_timeout: Duration,
    pub future_tolerance: Duration,
    pub range_noise_m: f64,
    pub range_noise_ratio: f64,
    pub feature_noise_ratio: f64,
    pub scan_yaw_deg: f64,
    pub scan_flipped: bool,
    pub resampling: Resampling,
    pub lidar_block: Option<usize>,
    pub reading_zero: Rule,
    pub reading_nan: Rule,
    pub reading_positive_inf: Rule,
    pub reading_negative_inf: Rule,
    pub reading_below_min: Rule,
    pub reading_above_max: Rule,
    pub open_ground: bool,
    pub action_velocities: Vec<ActionVelocity>,
}

/// A setting's place, and the values that it takes.
enum Slot<'a> {
    Number(&'a mut f64, RangeInclusive<f64>),
    Seconds(&'a mut Duration, RangeInclusive<f64>),
    Flag(&'a mut bool),
    Index(&'a mut Option<usize>),
    Rule(&'a mut Rule),
    Resampling(&'a mut Resampling),
    Velocities(&'a mut Vec<ActionVelocity>),
}

const RULES: [(&str, Rule); 3] = [("any", Rule::Any), ("far", Rule::Far), ("near", Rule::Near)];
const RESAMPLINGS: [(&str, Resampling); 2] = [
    ("nearest", Resampling::Nearest),
    ("minimum", Resampling::Minimum),
];

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_live_rate: 0.0,
            live_deadline: Duration::from_millis(20),
            live_tolerance: 0.01,
            lock_hold: Duration::from_millis(250),
            scan_timeout: Duration::from_millis(500),
            feature_timeout: Duration::from_millis(500),
            worker_timeout: Duration::from_millis(250),
            future_tolerance: Duration::from_millis(100),
            range_noise_m: 0.02,
            range_noise_ratio: 0.0,
            feature_noise_ratio: 0.0,
            scan_yaw_deg: 0.0,
            scan_flipped: false,
            resampling: Resampling::Nearest,
            lidar_block: None,
            reading_zero: Rule::Any,
            reading_nan: Rule::Any,
            reading_positive_inf: Rule::Far,
            reading_negative_inf: Rule::Any,
            reading_below_min: Rule::Any,
            reading_above_max: Rule::Any,
            open_ground: false,
            action_velocities: Vec::new(),
        }
    }
}

impl Settings {
    #[rustfmt::skip]
    fn slots(&mut self) -> Vec<(&'static str, Slot<'_>, &'static str)> {
        use Slot::{Flag, Index, Number, Resampling, Rule, Seconds, Velocities};
        const WAIT: RangeInclusive<f64> = 0.001..=3600.0;
        vec![
            ("max_live_rate", Number(&mut self.max_live_rate, 0.0..=1.0), "The highest live rate that unlocks; 0 demands a proof"),
            ("live_deadline", Seconds(&mut self.live_deadline, WAIT), "Seconds to count one scan, for all properties together"),
            ("live_tolerance", Number(&mut self.live_tolerance, 0.0..=1.0), "Stop narrowing a decided live rate at this width"),
            ("lock_hold", Seconds(&mut self.lock_hold, 0.0..=3600.0), "Seconds that all must be clear before the lock opens"),
            ("scan_timeout", Seconds(&mut self.scan_timeout, WAIT), "Seconds after which a scan or a command is too old"),
            ("feature_timeout", Seconds(&mut self.feature_timeout, WAIT), "Seconds after which a feature has its whole range"),
            ("worker_timeout", Seconds(&mut self.worker_timeout, WAIT), "Seconds that a count may be late"),
            ("future_tolerance", Seconds(&mut self.future_tolerance, 0.0..=3600.0), "Seconds that a stamp may be ahead, or the clock step back"),
            ("range_noise_m", Number(&mut self.range_noise_m, 0.0..=1000.0), "The most that a reading is off, in metres"),
            ("range_noise_ratio", Number(&mut self.range_noise_ratio, 0.0..=1.0), "More noise, as a share of the reading"),
            ("feature_noise_ratio", Number(&mut self.feature_noise_ratio, 0.0..=1.0), "The most that a feature is off, as a share of its range"),
            ("scan_yaw_deg", Number(&mut self.scan_yaw_deg, -360.0..=360.0), "Where the scan's angle 0 points, counter-clockwise from ahead"),
            ("scan_flipped", Flag(&mut self.scan_flipped), "The lidar is upside down, so its angles run clockwise"),
            ("resampling", Resampling(&mut self.resampling), "nearest or minimum: how rays become the policy's beams"),
            ("lidar_block", Index(&mut self.lidar_block), "Which lidar block the scan fills, from 0; -1 if there is no choice"),
            ("reading_zero", Rule(&mut self.reading_zero), "any, far or near: what 0 means"),
            ("reading_nan", Rule(&mut self.reading_nan), "any, far or near: what NaN means"),
            ("reading_positive_inf", Rule(&mut self.reading_positive_inf), "any, far or near: what +inf means"),
            ("reading_negative_inf", Rule(&mut self.reading_negative_inf), "any, far or near: what -inf means"),
            ("reading_below_min", Rule(&mut self.reading_below_min), "any, far or near: what less than range_min means"),
            ("reading_above_max", Rule(&mut self.reading_above_max), "any, far or near: what more than range_max means"),
            ("open_ground", Flag(&mut self.open_ground), "Nothing need be within reach, so a scan without a distance is no fault"),
            ("action_velocities", Velocities(&mut self.action_velocities), "'NAME LINEAR ANGULAR' for each action, to check commands"),
        ]
    }

    /// Every setting.
    pub fn parameters() -> Vec<Parameter> {
        let describe = |(name, slot, description): (_, Slot, _)| Parameter {
            name,
            default: slot.get(),
            description,
        };
        Self::default().slots().into_iter().map(describe).collect()
    }

    /// Changes one setting. A whole number serves as a real one. Errors start with the name.
    pub fn set(&mut self, name: &str, value: &Value) -> Result<()> {
        let mut slots = self.slots();
        let result = match slots.iter().position(|slot| slot.0 == name) {
            Some(index) => (slots.swap_remove(index).1.set(value))
                .map_err(|expected| format!("expected {expected}, found {value}")),
            None => {
                let names: Vec<_> = slots.iter().map(|slot| slot.0).collect();
                Err(format!("unknown; there are {}", names.join(", ")))
            }
        };
        result.map_err(|cause| Error::invalid(cause).at(name).in_settings())
    }

    /// The angle in the scan's frame, in radians, of a direction counter-clockwise from ahead.
    pub fn scan_angle(&self, degrees: f64) -> f64 {
        let angle = (degrees - self.scan_yaw_deg).to_radians();
        if self.scan_flipped { -angle } else { angle }
    }
}

impl Slot<'_> {
    fn get(&self) -> Value {
        match self {
            Slot::Number(number, _) => Value::Number(**number),
            Slot::Seconds(time, _) => Value::Number(time.as_secs_f64()),
            Slot::Flag(flag) => Value::Bool(**flag),
            Slot::Index(index) => Value::Integer(index.map_or(-1, |index| index as i64)),
            Slot::Rule(rule) => word(&RULES, rule),
            Slot::Resampling(resampling) => word(&RESAMPLINGS, resampling),
            Slot::Velocities(all) => Value::Texts(all.iter().map(ToString::to_string).collect()),
        }
    }

    /// The error is what was expected.
    fn set(self, value: &Value) -> std::result::Result<(), String> {
        match (self, value) {
            (Slot::Number(slot, range), _) => *slot = number(value, range, "a number")?,
            (Slot::Seconds(slot, range), _) => {
                *slot = Duration::from_secs_f64(number(value, range, "seconds")?.abs());
            }
            (Slot::Flag(slot), Value::Bool(flag)) => *slot = *flag,
            (Slot::Flag(_), _) => return Err("true or false".into()),
            (Slot::Index(slot), &Value::Integer(index @ -1..)) => *slot = index.try_into().ok(),
            (Slot::Index(_), _) => return Err("a whole number from -1".into()),
            (Slot::Rule(slot), _) => *slot = choice(&RULES, value)?,
            (Slot::Resampling(slot), _) => *slot = choice(&RESAMPLINGS, value)?,
            (Slot::Velocities(slot), _) => {
                let expected = "a list such as ['forward 0.2 0', 'left 0 1.5'], no name twice";
                *slot = ActionVelocity::list(value).ok_or(expected)?;
            }
        }
        Ok(())
    }
}

fn number(
    value: &Value,
    range: RangeInclusive<f64>,
    what: &str,
) -> std::result::Result<f64, String> {
    let number = value.number().filter(|it| range.contains(it));
    number.ok_or_else(|| format!("{what} from {} to {}", range.start(), range.end()))
}

fn word<T: PartialEq>(choices: &[(&str, T)], chosen: &T) -> Value {
    let found = choices.iter().find(|choice| choice.1 == *chosen);
    Value::Text(found.map_or("", |choice| choice.0).into())
}

fn choice<T: Copy>(choices: &[(&str, T)], value: &Value) -> std::result::Result<T, String> {
    let is_named = |choice: &&(&str, T)| matches!(value, Value::Text(word) if word == choice.0);
    let words: Vec<_> = choices.iter().map(|choice| choice.0).collect();
    let found = choices.iter().find(is_named).map(|choice| choice.1);
    found.ok_or_else(|| format!("one of {}", words.join(", ")))
}

impl Value {
    /// What a piece of YAML stands for. Any other text stands for itself.
    pub fn from_text(text: &str) -> Self {
        yaml::parse(text).map_or_else(|_| Self::Text(text.into()), Self::with_flags)
    }

    /// ROS reads YAML 1.1, which has more words for true and false.
    pub(super) fn with_flags(self) -> Self {
        let Self::Text(text) = &self else {
            return self;
        };
        match text.as_str() {
            "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Self::Bool(true),
            "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Self::Bool(false),
            _ => self,
        }
    }

    /// A whole number serves as a real one.
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Integer(whole) => Some(whole as f64),
            Self::Number(number) => Some(number),
            _ => None,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Bool(flag) => write!(f, "{flag}"),
            Value::Integer(whole) => write!(f, "{whole}"),
            Value::Number(number) => write!(f, "{number:?}"),
            Value::Text(text) => write!(f, "{text:?}"),
            Value::Texts(texts) => write!(f, "{texts:?}"),
        }
    }
}
