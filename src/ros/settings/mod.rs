//! The node's parameters: their names, defaults and valid values.

mod live;
#[cfg(test)]
mod tests;

use std::num::NonZero;
use std::path::PathBuf;
use std::thread::available_parallelism;
use std::time::Duration;

use r2r::ParameterValue::{Bool, Double, Integer, NotSet, String as Text, StringArray};
use r2r::indexmap::IndexMap;
use r2r::{Parameter, ParameterValue};
use safecount::unstable::fleet::Order;
use safecount::{Backend, Method, Options, RegionOptions};

pub use self::live::{LiveSettings, to_ros};
use crate::folders::AllowedFolders;

pub type Parameters = IndexMap<String, Parameter>;

/// A parameter's name, default and description.
type Declared = (&'static str, ParameterValue, &'static str);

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
    pub live: LiveSettings,
}

/// Every parameter, with the value in `given` or else its default. Other names are errors.
pub fn complete(given: &Parameters) -> Result<Parameters, String> {
    let (options, regions) = (Options::default(), RegionOptions::default());
    #[rustfmt::skip]
    let defaults = [
        ("threads", Integer(0), "Threads that count; 0 takes every core but one"),
        ("niceness", Integer(10), "How far those threads' priority is below the monitor's"),
        ("method", Text("auto".into()), "auto, exact, prove, counting or sample"),
        ("backend", Text("auto".into()), "auto, cpu or cuda"),
        ("time_limit", Double(options.time_limit.as_secs_f64()), "Seconds for each pair"),
        ("tolerance", Double(0.0), "Stop once the bounds are this close; 0 lets the method decide"),
        ("confidence", Double(options.confidence), "How surely all statistical bounds hold"),
        ("max_rate", NotSet, "A limit on every rate; a property's own holds if it is stricter"),
        ("seed", Integer(options.seed as i64), "Seeds the samples and the counterexamples"),
        ("counterexamples", Integer(options.counterexamples as i64), "The most for each pair"),
        ("memory_limit_mib", Integer(options.memory_limit as i64 >> 20), "The most for a count"),
        ("device_memory_limit_mib", Integer(options.device_memory_limit as i64 >> 20), "On a GPU"),
        ("ranking_order", Text("mean".into()), "mean or worst: how a policy's rates make its score"),
        ("regions", Integer(regions.most as i64), "The most unsafe regions of a pair, and safe ones"),
        ("region_time_limit", Double(regions.time_limit.as_secs_f64()), "Seconds to search for them"),
        ("store", Text(String::new()), "The folder that keeps inputs and results across restarts"),
        ("allowed_folders", StringArray(Vec::new()), "Where a checkpoint's path may lie"),
        ("scan_frame_id", Text("base_link".into()), "The frame of the counterexamples' scans"),
        ("use_sim_time", Bool(false), "Take the time from /clock"),
    ];
    let defaults: Vec<Declared> = defaults.into_iter().chain(live::defaults()).collect();
    let names: Vec<_> = defaults.iter().map(|(name, ..)| *name).collect();
    if let Some(unknown) = given.keys().find(|name| !names.contains(&name.as_str())) {
        let names = names.join(", ");
        return Err(format!("parameter {unknown}: unknown; there are {names}"));
    }
    let parameter = |(name, default, description): Declared| {
        let value = match (given.get(name).map(|given| &given.value), default) {
            (None | Some(NotSet), default) => default,
            // People write `time_limit:=10`.
            (Some(&Integer(whole)), Double(_) | NotSet) => Double(whole as f64),
            (Some(value), _) => value.clone(),
        };
        (name.to_owned(), Parameter { value, description })
    };
    Ok(defaults.into_iter().map(parameter).collect())
}

impl Settings {
    /// Validates what [`complete`] returned.
    pub fn new(parameters: &Parameters) -> Result<Self, String> {
        let reader = Reader(parameters);
        reader.flag("use_sim_time")?;
        let folders = reader.read("allowed_folders", "a list of folders", |value| {
            value.clone().try_into().ok()
        });
        let folders: Vec<String> = folders?;
        let cores = available_parallelism().map_or(1, NonZero::get);
        Ok(Self {
            threads: match reader.whole("threads", 0, 1024)? {
                0 => (cores - 1).max(1),
                threads => threads as usize,
            },
            niceness: reader.whole("niceness", 0, 19)? as i32,
            options: reader.options()?,
            order: reader.choice(
                "ranking_order",
                &[("mean", Order::Mean), ("worst", Order::Worst)],
            )?,
            regions: reader.regions()?,
            store: reader.read("store", "an absolute path, or ''", |value| match value {
                Text(path) if path.is_empty() => Some(None),
                Text(path) => Some(Some(PathBuf::from(path))).filter(|_| path.starts_with('/')),
                _ => None,
            })?,
            live: LiveSettings::new(&reader)?,
            allowed_folders: AllowedFolders::new(&folders)
                .map_err(|cause| format!("parameter allowed_folders: {cause}"))?,
            scan_frame_id: reader.read("scan_frame_id", "a frame's name", |value| match value {
                Text(name) if !name.is_empty() => Some(name.clone()),
                _ => None,
            })?,
        })
    }
}

struct Reader<'a>(&'a Parameters);

impl Reader<'_> {
    fn options(&self) -> Result<Options, String> {
        let mut options = Options::default();
        let methods = [
            ("auto", Method::Auto),
            ("exact", Method::Exact),
            ("prove", Method::Prove),
            ("counting", Method::Counting),
            ("sample", Method::Sample),
        ];
        options.method = self.choice("method", &methods)?;
        let backends = [
            ("auto", None),
            ("cpu", Some(Backend::Cpu)),
            ("cuda", Some(Backend::Cuda)),
        ];
        options.backend = self.choice("backend", &backends)?;
        options.confidence =
            self.read(
                "confidence",
                "a number above 0 and below 1",
                |value| match *value {
                    Double(level) if level > 0.0 && level < 1.0 => Some(level),
                    _ => None,
                },
            )?;
        options.time_limit = self.seconds("time_limit")?;
        options.tolerance = self.share("tolerance")?.filter(|&width| width > 0.0);
        options.max_rate = self.share("max_rate")?;
        options.seed = self.whole("seed", 0, i64::MAX)?;
        options.counterexamples = self.whole("counterexamples", 1, 1000)? as usize;
        options.memory_limit = self.mebibytes("memory_limit_mib")?;
        options.device_memory_limit = self.mebibytes("device_memory_limit_mib")?;
        Ok(options)
    }

    fn regions(&self) -> Result<RegionOptions, String> {
        let mut options = RegionOptions::default();
        options.most = self.whole("regions", 1, 1_000_000)? as usize;
        options.time_limit = self.seconds("region_time_limit")?;
        options.memory_limit = self.mebibytes("memory_limit_mib")?;
        Ok(options)
    }

    fn flag(&self, name: &str) -> Result<bool, String> {
        self.read(name, "true or false", |value| value.clone().try_into().ok())
    }

    fn seconds(&self, name: &str) -> Result<Duration, String> {
        let expected = "seconds, above 0 and up to 1e9";
        self.read(name, expected, |value| match *value {
            Double(s) if s > 0.0 && s <= 1e9 => Some(Duration::from_secs_f64(s)),
            _ => None,
        })
    }

    fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<T, String> {
        let words: Vec<&str> = choices.iter().map(|choice| choice.0).collect();
        self.read(
            name,
            &format!("one of {}", words.join(", ")),
            |value| match value {
                Text(word) => choices
                    .iter()
                    .find(|choice| choice.0 == word)
                    .map(|choice| choice.1),
                _ => None,
            },
        )
    }

    fn mebibytes(&self, name: &str) -> Result<usize, String> {
        Ok(usize::try_from(self.whole(name, 1, 1 << 30)? << 20).unwrap_or(usize::MAX))
    }

    fn whole(&self, name: &str, least: i64, most: i64) -> Result<u64, String> {
        let expected = format!("a whole number from {least} to {most}");
        self.read(name, &expected, |value| match *value {
            Integer(whole) if (least..=most).contains(&whole) => u64::try_from(whole).ok(),
            _ => None,
        })
    }

    fn share(&self, name: &str) -> Result<Option<f64>, String> {
        self.read(name, "a number from 0 to 1", |value| match *value {
            Double(share) if (0.0..=1.0).contains(&share) => Some(Some(share)),
            NotSet => Some(None),
            _ => None,
        })
    }

    fn read<T>(
        &self,
        name: &str,
        expected: &str,
        valid: impl FnOnce(&ParameterValue) -> Option<T>,
    ) -> Result<T, String> {
        let value = self.0.get(name).map_or(&NotSet, |given| &given.value);
        valid(value).ok_or_else(|| {
            let found = match value {
                Integer(whole) => whole.to_string(),
                Double(number) => format!("{number:?}"),
                Text(text) => format!("{text:?}"),
                other => format!("type {}", other.type_name()),
            };
            format!("parameter {name}: expected {expected}, found {found}")
        })
    }
}
