//! The monitor's settings: their names, defaults and valid values, for the node and for replay.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::{ActionVelocity, Mounting};
use crate::parameters::{Field, Fields, Parameters, Value};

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

/// Validated settings. [`Parameters::parameters`] describes each, and [`Parameters::set`] checks it.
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
    pub transform_timeout: Duration,
    pub worker_timeout: Duration,
    pub future_tolerance: Duration,
    pub range_noise_m: f64,
    pub range_noise_ratio: f64,
    pub feature_noise_ratio: f64,
    pub max_gap_deg: f64,
    pub robot_frame: String,
    pub scan_yaw_deg: Option<f64>,
    pub scan_flipped: Option<bool>,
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
            transform_timeout: Duration::from_secs(2),
            worker_timeout: Duration::from_millis(250),
            future_tolerance: Duration::from_millis(100),
            range_noise_m: 0.02,
            range_noise_ratio: 0.0,
            feature_noise_ratio: 0.0,
            max_gap_deg: 3.5,
            robot_frame: String::new(),
            scan_yaw_deg: None,
            scan_flipped: None,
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

impl Parameters for Settings {
    #[rustfmt::skip]
    fn fields(&mut self) -> Fields<'_> {
        const WAIT: RangeInclusive<f64> = 0.001..=3600.0;
        vec![
            ("max_live_rate", Field::number(&mut self.max_live_rate, 0.0..=1.0), "The highest live rate that unlocks; 0 demands a proof"),
            ("live_deadline", Field::seconds(&mut self.live_deadline, WAIT), "Seconds to count one scan, for all properties together"),
            ("live_tolerance", Field::number(&mut self.live_tolerance, 0.0..=1.0), "Stop narrowing a decided live rate at this width"),
            ("lock_hold", Field::seconds(&mut self.lock_hold, 0.0..=3600.0), "Seconds that all must be clear before the lock opens"),
            ("scan_timeout", Field::seconds(&mut self.scan_timeout, WAIT), "Seconds after which a scan or a command is too old"),
            ("feature_timeout", Field::seconds(&mut self.feature_timeout, WAIT), "Seconds after which a feature has its whole range"),
            ("transform_timeout", Field::seconds(&mut self.transform_timeout, WAIT), "Seconds after which a transform that is not static is too old"),
            ("worker_timeout", Field::seconds(&mut self.worker_timeout, WAIT), "Seconds that a count may be late"),
            ("future_tolerance", Field::seconds(&mut self.future_tolerance, 0.0..=3600.0), "Seconds that a stamp may be ahead, or the clock step back"),
            ("range_noise_m", Field::number(&mut self.range_noise_m, 0.0..=1000.0), "The most that a reading is off, in metres"),
            ("range_noise_ratio", Field::number(&mut self.range_noise_ratio, 0.0..=1.0), "More noise, as a share of the reading"),
            ("feature_noise_ratio", Field::number(&mut self.feature_noise_ratio, 0.0..=1.0), "The most that a feature is off, as a share of its range"),
            ("max_gap_deg", Field::number(&mut self.max_gap_deg, 0.0..=45.0), "The widest run of invalid rays that takes its nearer neighbour's reading"),
            ("robot_frame", frame(&mut self.robot_frame), "The frame whose x axis is ahead; '' finds it, and does without transforms if there are none"),
            ("scan_yaw_deg", yaw(&mut self.scan_yaw_deg), "Where the scan's angle 0 points, counter-clockwise from ahead; unset, TF says"),
            ("scan_flipped", flipped(&mut self.scan_flipped), "The lidar is upside down, so its angles run clockwise; unset, TF says"),
            ("resampling", Field::choice(&mut self.resampling, &RESAMPLINGS), "nearest or minimum: how rays become the policy's beams"),
            ("lidar_block", index(&mut self.lidar_block), "Which lidar block the scan fills, from 0; -1 if there is no choice"),
            ("reading_zero", Field::choice(&mut self.reading_zero, &RULES), "any, far or near: what 0 means"),
            ("reading_nan", Field::choice(&mut self.reading_nan, &RULES), "any, far or near: what NaN means"),
            ("reading_positive_inf", Field::choice(&mut self.reading_positive_inf, &RULES), "any, far or near: what +inf means"),
            ("reading_negative_inf", Field::choice(&mut self.reading_negative_inf, &RULES), "any, far or near: what -inf means"),
            ("reading_below_min", Field::choice(&mut self.reading_below_min, &RULES), "any, far or near: what less than range_min means"),
            ("reading_above_max", Field::choice(&mut self.reading_above_max, &RULES), "any, far or near: what more than range_max means"),
            ("open_ground", Field::flag(&mut self.open_ground), "Nothing need be within reach, so a scan without a distance is no fault"),
            ("action_velocities", velocities(&mut self.action_velocities), "'NAME LINEAR ANGULAR' for each action, to check commands"),
        ]
    }
}

fn index(place: &mut Option<usize>) -> Field<'_> {
    let value = Value::Integer(place.map_or(-1, |index| index as i64));
    Field::new(
        place,
        value,
        "a whole number from -1",
        |value| match *value {
            Value::Integer(index @ -1..) => Some(index.try_into().ok()),
            _ => None,
        },
    )
}

fn frame(place: &mut String) -> Field<'_> {
    let value = Value::Text(place.clone());
    Field::new(place, value, "a frame's name, or ''", |value| match value {
        Value::Text(name) => Some(name.clone()),
        _ => None,
    })
}

fn yaw(place: &mut Option<f64>) -> Field<'_> {
    let value = place.map(Value::Number);
    Field::new(place, value, "a number from -360 to 360", |value| {
        value.number().filter(|it| it.abs() <= 360.0).map(Some)
    })
}

fn flipped(place: &mut Option<bool>) -> Field<'_> {
    let value = place.map(Value::Bool);
    Field::new(place, value, "true or false", |value| match *value {
        Value::Bool(flag) => Some(Some(flag)),
        _ => None,
    })
}

fn velocities(place: &mut Vec<ActionVelocity>) -> Field<'_> {
    let value = Value::Texts(place.iter().map(ToString::to_string).collect());
    let expected = "a list such as ['forward 0.2 0', 'left 0 1.5'], no name twice";
    Field::new(place, value, expected, ActionVelocity::list)
}

impl Settings {
    /// Where `scan_yaw_deg` and `scan_flipped` put the lidar if no transform does.
    pub fn mounting(&self) -> Mounting {
        Mounting::new(
            self.scan_yaw_deg.unwrap_or(0.0),
            self.scan_flipped == Some(true),
        )
    }
}
