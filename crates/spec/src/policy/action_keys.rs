//! A description's `actions`, as written in YAML.

use safecount_core::error::{Error, Result};
use safecount_core::number::rational::nearest;
use safecount_core::source::yaml::{self, Name, Pair, Span, Terms, present};
use safecount_import::{ActionSpace, Imported};
use serde::Deserialize;

use super::checks::{each, same_size};
use super::description::{Branch, Derived};
use super::discrete_keys::DiscreteKeys;
use super::scale::Encoding;
use super::{Actions, Description, Quantity, Scale, unscaling};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[serde(expecting = "`discrete: [...]`, `branches: [...]` or `continuous: [...]`")]
pub(super) struct ActionKeys {
    discrete: Option<Vec<DiscreteKeys>>,
    branches: Option<Vec<BranchKeys>>,
    continuous: Option<Vec<QuantityKeys>>,
    #[serde(default)]
    derived: Vec<DerivedKeys>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "{name, discrete}")]
struct BranchKeys {
    name: Name,
    discrete: Vec<DiscreteKeys>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "{name, range, encoded}")]
struct QuantityKeys {
    name: Name,
    range: Span,
    #[serde(default, deserialize_with = "present")]
    encoded: Option<Pair>,
    #[serde(default)]
    clip: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "{name, sum}")]
struct DerivedKeys {
    name: Name,
    sum: Terms,
}

impl ActionKeys {
    /// Adds the actions to the description of a checkpoint, which errors call `name`.
    pub(super) fn fit(self, into: &mut Description, imported: &Imported, name: &str) -> Result<()> {
        let network = &imported.network;
        let placed = |error: Error| error.at("actions");
        let actions = match (self.discrete, self.branches, self.continuous) {
            (Some(actions), None, None) => {
                let names;
                (names, into.velocities) =
                    actions.into_iter().map(|it| (it.name, it.velocity)).unzip();
                Actions::Discrete(names)
            }
            (None, Some(branches), None) => Actions::Discrete(flatten(branches, into)?),
            (None, None, Some(entries)) => {
                let entries = entries.into_iter().enumerate().collect();
                let check = |(output, keys): (usize, QuantityKeys)| {
                    keys.check(output, &imported.actions, name)
                };
                let (actions, unscaled): (_, Vec<_>) = each("actions.continuous", entries, check)?
                    .into_iter()
                    .unzip();
                into.is_unscaled = unscaled.contains(&true);
                Actions::Continuous(actions)
            }
            _ => {
                let cause = "give either `discrete`, `branches` or `continuous`";
                return Err(placed(Error::invalid(cause)));
            }
        };
        into.derived = each("actions.derived", self.derived, |keys| keys.check(&actions))?;
        let derived = into.derived.iter().map(|derived| &*derived.name);
        if let Some((_, name)) = yaml::first_repeat(actions.names().into_iter().chain(derived)) {
            let cause = format!("two actions are named `{name}`");
            return Err(placed(Error::invalid(cause)));
        }
        same_size(actions.names().len(), network.outputs(), "output", name).map_err(placed)?;
        check_branches(&into.branches, imported, name).map_err(placed)?;
        into.actions = Some(actions);
        Ok(())
    }
}

/// The actions of all branches in one list, each named `branch.action`.
fn flatten(branches: Vec<BranchKeys>, into: &mut Description) -> Result<Vec<String>> {
    let fault = |cause: String| Err(Error::invalid(cause).at("actions.branches"));
    if let Some((_, name)) = yaml::first_repeat(branches.iter().map(|branch| &*branch.name.0)) {
        return fault(format!("two branches are named `{name}`"));
    }
    let mut names = Vec::new();
    for BranchKeys { name, discrete } in branches {
        let (Name(name), start) = (name, names.len());
        if discrete.is_empty() {
            return fault(format!("`{name}` has no actions"));
        }
        names.extend(
            discrete
                .iter()
                .map(|action| format!("{name}.{}", action.name)),
        );
        (into.velocities).extend(discrete.into_iter().map(|action| action.velocity));
        let outputs = start..names.len();
        into.branches.push(Branch { name, outputs });
    }
    Ok(names)
}

fn check_branches(given: &[Branch], imported: &Imported, name: &str) -> Result<()> {
    let network = &imported.network;
    let given: Vec<_> = given.iter().map(|branch| branch.outputs.len()).collect();
    let actual: Vec<_> = network.branches().iter().map(|it| it.len()).collect();
    let is_open = actual.len() == 1 && imported.actions != ActionSpace::Choices;
    if given.is_empty() || is_open || given == actual {
        return Ok(());
    }
    Err(Error::mismatch(format!(
        "these branches have {given:?} actions, but those of {name} have {actual:?}"
    )))
}

impl QuantityKeys {
    /// Also says whether the checkpoint's action space made it differ from what is written.
    fn check(self, output: usize, space: &ActionSpace, policy: &str) -> Result<(Quantity, bool)> {
        let written = Scale::new(self.range, self.encoded.clone(), Encoding::Linear)?;
        let Name(name) = self.name;
        let unscaled = match space {
            ActionSpace::Unscaled(all) if output < all.len() => {
                unscaling::described(all[output], &written, self.encoded.is_some())?
            }
            ActionSpace::Clipped(all)
                if all.get(output).is_some_and(|it| squashes(&written, it)) =>
            {
                log::warn!(
                    "{policy}: `encoded: [-1, 1]` rescales `{name}`, which this policy already \
                     gives in the units of its `range`; remove the key, unless the robot rescales it"
                );
                None
            }
            _ => None,
        };
        let is_unscaled = unscaled.is_some();
        let action = Quantity {
            name,
            group: None,
            scale: unscaled.unwrap_or(written),
            is_clipped: self.clip,
            source: None,
        };
        Ok((action, is_unscaled))
    }
}

/// Whether `scale` was written for a policy that maps [-1, 1] to an action space with these `ends`.
fn squashes(scale: &Scale, ends: &[f64; 2]) -> bool {
    let narrow = |pair: [_; 2]| pair.map(|it| nearest(it) as f32);
    let range = narrow([&scale.range.low, &scale.range.high]);
    let encoded = narrow([&scale.encoded.0, &scale.encoded.1]);
    encoded == [-1.0, 1.0] && range != encoded && range == ends.map(|it| it as f32)
}

impl DerivedKeys {
    fn check(self, actions: &Actions) -> Result<Derived> {
        if matches!(actions, Actions::Discrete(_)) {
            return Err(Error::invalid("only continuous actions can be added up"));
        }
        let names = actions.names();
        let term = |(name, factor): (String, _)| match names.iter().position(|it| *it == name) {
            Some(output) => Ok((output, factor)),
            None => Err(Error::invalid(format!(
                "`{name}` is not among the continuous actions {}",
                names.join(", ")
            ))),
        };
        Ok(Derived {
            name: self.name.0,
            terms: self.sum.0.into_iter().map(term).collect::<Result<_>>()?,
        })
    }
}
