//! The node's parameters: their names, defaults and valid values.

#[cfg(test)]
mod tests;

use std::num::NonZero;
use std::path::PathBuf;
use std::thread::available_parallelism;
use std::time::Duration;

use safecount::fleet::Order;
use safecount::parameters::{BACKENDS, Field, Fields, METHODS, Parameters, Value};
use safecount::{Options, RegionOptions, monitor};

use crate::folders::AllowedFolders;

const ORDERS: &[(&str, Order)] = &[("mean", Order::Mean), ("worst", Order::Worst)];

/// The parameters, validated.
#[derive(Debug)]
pub struct Settings {
    pub threads: usize,
    pub niceness: i32,
    pub options: Options,
    pub order: Order,
    pub regions: RegionOptions,
    pub store: Option<PathBuf>,
    pub allowed_folders: AllowedFolders,
    pub scan_frame_id: String,
    /// r2r acts on this one.
    use_sim_time: bool,
    pub live: LiveSettings,
}

/// The monitor's parameters: the library's, and those of its edge.
#[derive(Debug)]
pub struct LiveSettings {
    pub is_on: bool,
    pub threads: usize,
    pub lock_rate: f64,
    pub stamped: bool,
    pub gate: bool,
    pub shield: bool,
    pub passes_unjudged: bool,
    pub monitor: monitor::Settings,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            threads: 0,
            niceness: 10,
            options: Options::default(),
            order: Order::Mean,
            regions: RegionOptions::default(),
            store: None,
            allowed_folders: AllowedFolders::default(),
            scan_frame_id: "base_link".into(),
            use_sim_time: false,
            live: LiveSettings {
                is_on: true,
                threads: 1,
                lock_rate: 20.0,
                stamped: false,
                gate: false,
                shield: false,
                passes_unjudged: false,
                monitor: monitor::Settings::default(),
            },
        }
    }
}

impl Parameters for Settings {
    #[rustfmt::skip]
    fn fields(&mut self) -> Fields<'_> {
        let Self { options, regions, live, .. } = self;
        let mut fields = vec![
            ("threads", Field::whole(&mut self.threads, 0..=1024), "Threads that count; 0 takes every core but one"),
            ("niceness", Field::whole(&mut self.niceness, 0..=19), "How far those threads' priority is below the monitor's"),
            ("method", Field::choice(&mut options.method, METHODS), "auto, exact, prove, counting or sample"),
            ("backend", Field::choice(&mut options.backend, BACKENDS), "auto, cpu or cuda"),
            ("time_limit", time_limit(&mut options.time_limit), "Seconds for each pair"),
            ("tolerance", tolerance(&mut options.tolerance), "Stop once the bounds are this close; 0 lets the method decide"),
            ("confidence", confidence(&mut options.confidence), "How surely all statistical bounds hold"),
            ("max_rate", Field::rate(&mut options.max_rate), "A limit on every rate; a property's own holds if it is stricter"),
            ("seed", Field::whole(&mut options.seed, 0..=i64::MAX), "Seeds the samples and the counterexamples"),
            ("counterexamples", Field::whole(&mut options.counterexamples, 1..=1000), "The most for each pair"),
            ("memory_limit_mib", mebibytes(&mut options.memory_limit), "The most for a count"),
            ("device_memory_limit_mib", mebibytes(&mut options.device_memory_limit), "On a GPU"),
            ("ranking_order", Field::choice(&mut self.order, ORDERS), "mean or worst: how a policy's rates make its score"),
            ("regions", Field::whole(&mut regions.most, 1..=1_000_000), "The most unsafe regions of a pair, and safe ones"),
            ("region_time_limit", time_limit(&mut regions.time_limit), "Seconds to search for them"),
            ("store", store(&mut self.store), "The folder that keeps inputs and results across restarts"),
            ("allowed_folders", folders(&mut self.allowed_folders), "Where a checkpoint's path may lie"),
            ("scan_frame_id", frame(&mut self.scan_frame_id), "The frame of the counterexamples' scans"),
            ("use_sim_time", Field::flag(&mut self.use_sim_time), "Take the time from /clock"),
            ("monitor", Field::flag(&mut live.is_on), "Watch scans, and publish the status and the lock"),
            ("monitor_threads", Field::whole(&mut live.threads, 1..=1024), "Threads that count scans"),
            ("lock_rate", Field::number(&mut live.lock_rate, 1.0..=1000.0), "How often a second the lock and the status are repeated"),
            ("cmd_vel_stamped", Field::flag(&mut live.stamped), "Velocities are TwistStamped instead of Twist"),
            ("gate_cmd_vel", Field::flag(&mut live.gate), "Pass cmd_vel on to ~/cmd_vel, or zeros if it is locked or forbidden"),
            ("shield", Field::flag(&mut live.shield), "The gate sends the nearest allowed command, whatever the lock says"),
            ("gate_passes_unjudged", Field::flag(&mut live.passes_unjudged), "The gate passes a command that a property cannot judge"),
        ];
        fields.extend(live.monitor.fields());
        fields
    }
}

impl Settings {
    /// The defaults, but for what is `given`.
    pub fn new<'a>(given: impl IntoIterator<Item = (&'a str, &'a Value)>) -> Result<Self, String> {
        let mut settings = Self::default();
        for (name, value) in given {
            (settings.set(name, value)).map_err(|error| format!("parameter {error}"))?;
        }
        if settings.live.gate && !settings.live.is_on {
            return Err("parameter gate_cmd_vel: it needs the parameter monitor".into());
        }
        if settings.live.shield && !settings.live.gate {
            return Err("parameter shield: it needs the parameter gate_cmd_vel".into());
        }
        if settings.threads == 0 {
            settings.threads = (available_parallelism().map_or(1, NonZero::get) - 1).max(1);
        }
        settings.regions.memory_limit = settings.options.memory_limit;
        Ok(settings)
    }
}

fn tolerance(place: &mut Option<f64>) -> Field<'_> {
    let value = Value::Number(place.unwrap_or(0.0));
    Field::new(place, value, "a number from 0 to 1", |value| {
        let width = value.number().filter(|it| (0.0..=1.0).contains(it))?;
        Some((width > 0.0).then_some(width))
    })
}

fn time_limit(place: &mut Duration) -> Field<'_> {
    let value = Value::Number(place.as_secs_f64());
    Field::new(place, value, "seconds, above 0 and up to 1e9", |value| {
        let seconds = value.number().filter(|&it| it > 0.0 && it <= 1e9);
        seconds.map(Duration::from_secs_f64)
    })
}

fn confidence(place: &mut f64) -> Field<'_> {
    let value = Value::Number(*place);
    Field::new(place, value, "a number above 0 and below 1", |value| {
        value.number().filter(|&it| it > 0.0 && it < 1.0)
    })
}

fn mebibytes(place: &mut usize) -> Field<'_> {
    let (value, expected) = (*place as i64 >> 20, "a whole number from 1 to 1073741824");
    Field::new(place, Value::Integer(value), expected, |it| match *it {
        Value::Integer(it @ 1..=0x4000_0000) => Some((it << 20).try_into().unwrap_or(usize::MAX)),
        _ => None,
    })
}

fn store(place: &mut Option<PathBuf>) -> Field<'_> {
    let none = Value::Text(String::new());
    Field::new(place, none, "an absolute path, or ''", |it| match it {
        Value::Text(path) if path.is_empty() => Some(None),
        Value::Text(path) if path.starts_with('/') => Some(Some(path.into())),
        _ => None,
    })
}

fn folders(place: &mut AllowedFolders) -> Field<'_> {
    Field::checked(place, Value::Texts(Vec::new()), |value| match value {
        Value::Texts(folders) => AllowedFolders::new(folders),
        _ => Err(format!("expected a list of folders, found {value}")),
    })
}

fn frame(place: &mut String) -> Field<'_> {
    let value = Value::Text(place.clone());
    Field::new(place, value, "a frame's name", |value| match value {
        Value::Text(name) if !name.is_empty() => Some(name.clone()),
        _ => None,
    })
}
