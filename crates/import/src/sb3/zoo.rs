//! RL Baselines3 Zoo keeps a run's settings and statistics in a folder beside all of its models.

use safecount_core::source::{file, yaml};
use serde_yaml::Value;

use crate::Companions;
use crate::torch::shown;

pub(super) struct Run {
    /// Where the statistics are, if there are any.
    pub statistics: String,
    /// The pairs of `config.yml`.
    settings: Vec<(String, Value)>,
}

impl Run {
    /// `None` unless there is exactly one.
    pub(super) fn beside(companions: &Companions) -> Option<Self> {
        let read = |folder: String| {
            let bytes = companions.peek(&format!("{folder}/config.yml")).ok()?;
            let settings = settings(yaml::parse(&file::text(&bytes).ok()?).ok()?)?;
            let is_zoo = companions.has(&format!("{folder}/args.yml"))
                || settings.iter().any(|it| it.0 == "policy");
            let statistics = format!("{folder}/vecnormalize.pkl");
            // A folder with models of its own is another run's.
            let has_models = companions
                .names(&folder)
                .iter()
                .any(|it| it.ends_with(".zip"));
            (is_zoo && !has_models).then_some(Self {
                statistics,
                settings,
            })
        };
        let mut runs = companions.folders().into_iter().filter_map(read);
        runs.next().filter(|_| runs.next().is_none())
    }

    fn get(&self, key: &str) -> Option<&Value> {
        let value = self.settings.iter().find(|it| it.0 == key).map(|it| &it.1);
        value.filter(|it| !it.is_null() && **it != false)
    }

    /// Whether it used `VecNormalize`, if only for the rewards.
    pub(super) fn is_wrapped(&self) -> bool {
        self.get("normalize").is_some()
    }

    /// The setting is a flag, a mapping, or the Python code of one.
    pub(super) fn normalises_observations(&self) -> bool {
        self.get("normalize").is_some_and(|setting| {
            let code = setting
                .as_str()
                .unwrap_or_default()
                .replace([' ', '"', '\''], "");
            setting["norm_obs"] != false
                && !code.contains("norm_obs:False")
                && !code.contains("norm_obs=False")
        })
    }

    /// The settings that put code between the environment and the model, each with its value.
    pub(super) fn wrappers(&self) -> Vec<String> {
        let show = |key: &&str| {
            let value = serde_json::to_string(self.get(key)?).unwrap_or_default();
            Some(format!("{key}: {value}"))
        };
        ["env_wrapper", "vec_env_wrapper", "frame_stack"]
            .iter()
            .filter_map(show)
            .collect()
    }

    pub(super) fn note(&self) -> Option<String> {
        let wrappers = shown(&self.wrappers().join(", "));
        (!wrappers.is_empty()).then(|| {
            format!(
                "RL Zoo trained it with {wrappers}; describe what the model itself sees and gives"
            )
        })
    }
}

/// It is a dumped `OrderedDict`, which is a list that holds a list of pairs, or a plain mapping.
fn settings(document: Value) -> Option<Vec<(String, Value)>> {
    let pair = |key: &Value, value: &Value| Some((key.as_str()?.into(), value.clone()));
    match document.as_mapping() {
        Some(mapping) => mapping.iter().map(|it| pair(it.0, it.1)).collect(),
        None => document[0]
            .as_sequence()?
            .iter()
            .map(|it| pair(&it[0], &it[1]))
            .collect(),
    }
}
