//! The node's parameters: their names, defaults and valid values.

use std::num::NonZero;
use std::thread::available_parallelism;
use std::time::Duration;

use r2r::ParameterValue::{Bool, Double, Integer, NotSet, String as Text, StringArray};
use r2r::indexmap::IndexMap;
use r2r::{Parameter, ParameterValue};
use safecount::{Backend, Method, Options};

use crate::folders::AllowedFolders;

pub type Parameters = IndexMap<String, Parameter>;

/// The parameters, validated.
#[derive(Debug)]
pub struct Settings {
    pub threads: usize,
    pub options: Options,
    pub allowed_folders: AllowedFolders,
    pub scan_frame_id: String,
}

/// Every parameter, with the value in `given` or else its default. Other names are errors.
pub fn complete(given: &Parameters) -> Result<Parameters, String> {
    let options = Options::default();
    #[rustfmt::skip]
    let defaults = [
        ("threads", Integer(0), "Threads that count; 0 takes every core but one"),
        ("method", Text("auto".into()), "auto, exact, prove, counting or sample"),
        ("backend", Text("auto".into()), "auto, cpu or cuda"),
        ("time_limit", Double(options.time_limit.as_secs_f64()), "Seconds for each pair"),
        ("tolerance", Double(0.0), "Stop once the bounds are this close; 0 lets the method decide"),
        ("confidence", Double(options.confidence), "How surely statistical bounds hold"),
        ("max_rate", NotSet, "A limit on every rate; a property's own holds if it is stricter"),
        ("seed", Integer(options.seed as i64), "Seeds the samples and the counterexamples"),
        ("counterexamples", Integer(options.counterexamples as i64), "The most for each pair"),
        ("memory_limit_mib", Integer(options.memory_limit as i64 >> 20), "The most for a count"),
        ("device_memory_limit_mib", Integer(options.device_memory_limit as i64 >> 20), "On a GPU"),
        ("allowed_folders", StringArray(Vec::new()), "Where a checkpoint's path may lie"),
        ("scan_frame_id", Text("base_link".into()), "The frame of the counterexamples' scans"),
        ("use_sim_time", Bool(false), "Stamp messages with the time on /clock"),
    ];
    let names = defaults.each_ref().map(|(name, ..)| *name);
    if let Some(unknown) = given.keys().find(|name| !names.contains(&name.as_str())) {
        let names = names.join(", ");
        return Err(format!("parameter {unknown}: unknown; there are {names}"));
    }
    let parameter = |(name, default, description): (&str, ParameterValue, &'static str)| {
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
        reader.read("use_sim_time", "true or false", |value| {
            matches!(value, Bool(_)).then_some(())
        })?;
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
            options: reader.options()?,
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
        let expected = "seconds, above 0 and up to 1e9";
        options.time_limit = self.read("time_limit", expected, |value| match *value {
            Double(s) if s > 0.0 && s <= 1e9 => Some(Duration::from_secs_f64(s)),
            _ => None,
        })?;
        options.tolerance = self.share("tolerance")?.filter(|&width| width > 0.0);
        options.max_rate = self.share("max_rate")?;
        options.seed = self.whole("seed", 0, i64::MAX)?;
        options.counterexamples = self.whole("counterexamples", 1, 1000)? as usize;
        options.memory_limit = self.mebibytes("memory_limit_mib")?;
        options.device_memory_limit = self.mebibytes("device_memory_limit_mib")?;
        Ok(options)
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

#[cfg(test)]
mod tests {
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
        ] {
            let error = settings(name, value).unwrap_err();
            assert!(error.starts_with(&format!("parameter {name}:")), "{error}");
        }
    }
}
