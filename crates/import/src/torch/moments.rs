//! Means and spreads that trainers save beside the weights, as tensors, arrays or lists.

use super::layer::{ModuleKind, WeightedModule};
use crate::pickle::{Array, Value};

/// No policy has more of them, or wider ones.
const MOST: usize = 64;
const WIDEST: usize = 1 << 17;

/// How the names of a mean and its spread end. skrl adds epsilon to its variance's root, and the others
/// that save a variance add it under the root.
const PAIRS: [(&str, &str, ModuleKind); 5] = [
    ("running_mean", "running_variance", ModuleKind::Normaliser),
    ("running_mean", "running_var", ModuleKind::BatchNorm),
    ("running_mean", "running_std", ModuleKind::Normaliser),
    ("mean", "var", ModuleKind::BatchNorm),
    ("mean", "std", ModuleKind::Normaliser),
];

#[derive(Default)]
pub(super) struct Moments(Vec<(String, Vec<f64>)>);

impl Moments {
    fn wants(&self, name: &str, count: usize) -> bool {
        let is_named = PAIRS
            .iter()
            .any(|it| name.ends_with(it.0) || name.ends_with(it.1));
        is_named && self.0.len() < MOST && (1..=WIDEST).contains(&count)
    }

    pub(super) fn add_array(&mut self, name: &str, array: &Array) {
        if matches!(array.shape(), [_] | [1, _]) && self.wants(name, array.len()) {
            self.0.push((name.into(), array.values()));
        }
    }

    pub(super) fn add_list(&mut self, name: &str, value: Value) {
        let items = value.items().filter(|it| self.wants(name, it.len()));
        let numbers = items.and_then(|all| all.map(Value::number).collect());
        self.0.extend(numbers.map(|it| (name.into(), it)));
    }

    /// Each is named by what comes before `mean`, as `obs_rms` or the `obs` of `obs_mean`.
    pub(super) fn paired<'a>(&self) -> Vec<WeightedModule<'a>> {
        let pair = |(name, mean): &(String, Vec<f64>)| {
            PAIRS.iter().find_map(|&(first, second, kind)| {
                let stem = name.strip_suffix(first)?;
                let (_, spread) = self
                    .0
                    .iter()
                    .find(|it| it.0.strip_prefix(stem) == Some(second))?;
                let is_squared = second == "running_variance";
                let spread = spread
                    .iter()
                    .map(|&it| if is_squared { it.sqrt() } else { it });
                let name = Some(stem.trim_end_matches(['.', '_'])).filter(|it| !it.is_empty());
                (spread.len() == mean.len()).then(|| {
                    WeightedModule::of_moments(
                        name.unwrap_or(first),
                        kind,
                        [mean.clone(), spread.collect()],
                    )
                })
            })
        };
        self.0.iter().filter_map(pair).collect()
    }
}
