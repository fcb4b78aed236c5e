//! Decides which `VecNormalize` file, if any, belongs to a model.
//!
//! Nothing in the model names that file, and a folder often holds those of many runs and steps.
//! Unasked, statistics are applied only where the trainer's own layout pairs them with the model, or
//! where they turn the file's last observation of training into the model's. Any doubt is an error.

use safecount_core::error::{Error, ErrorKind, Result};

use super::candidates;
use super::data::DataMember;
use super::space::{Part, Space};
use super::statistics::{Observations, Saved, Statistics, observations};
use super::zoo::Run;
use crate::hints::{Normalize, fill_in};
use crate::torch::shown;
use crate::{Companions, Hints};

/// What a model shows of how it was trained.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Training {
    Unknown,
    Unwrapped,
    /// Under `VecNormalize`, which may have normalised the rewards alone.
    Wrapped,
    Normalised,
}

/// The statistics to apply, if any, and a note on the choice.
pub(super) fn find(
    data: &DataMember,
    parts: &[Part],
    zoo: Option<&Run>,
    hints: &Hints,
    companions: &mut Companions,
) -> Result<(Option<Statistics>, String)> {
    let own = candidates::of_checkpoint(companions).filter(|it| data.json("num_timesteps") == it.1);
    let name = match hints.normalize() {
        Some(Normalize::None) => None,
        Some(Normalize::File(name)) => Some(named(companions.relative(name), own)?),
        None => discover(data, parts, own.map(|it| it.0), zoo, companions)?,
    };
    let Some(name) = name else {
        return Ok((None, "no VecNormalize statistics are applied".into()));
    };
    let file = shown(&name);
    let statistics = |bytes: &[u8]| match Saved::read(bytes, parts) {
        Ok(saved) => Ok(saved.statistics),
        Err(error) => Err(error.at(format!("file `{file}`"))),
    };
    Ok(match statistics(&companions.peek(&name)?)? {
        None => (
            None,
            format!("{file} has norm_obs off, so it is not applied"),
        ),
        Some(found) => {
            let what = if found.is_stacked {
                "the stacked frames"
            } else {
                "observations"
            };
            let note = format!("{what} are normalised and clipped by {file}");
            (statistics(&companions.read(&name)?)?, note)
        }
    })
}

/// A description that many checkpoints share must not give all of them one step's statistics.
fn named(name: String, own: Option<(String, u64)>) -> Result<String> {
    match (candidates::step(&name), own) {
        (Some(step), Some((own, own_step))) if step != own_step => Err(Error::mismatch(format!(
            "{} holds the statistics of step {step}, and this checkpoint's own are in {}; \
             remove the key, and each checkpoint takes its own",
            shown(&name),
            shown(&own)
        ))
        .at("network.normalize")),
        _ => Ok(name),
    }
}

/// The file near the model that settles the matter. `paired` is the one that was saved with it.
fn discover(
    data: &DataMember,
    parts: &[Part],
    paired: Option<String>,
    zoo: Option<&Run>,
    companions: &Companions,
) -> Result<Option<String>> {
    let seen = recorded(data, "_last_obs", parts);
    let training = training(data, seen.as_ref(), parts);
    let read = |name: &str| Saved::read(&companions.peek(name)?, parts);
    // A file may be left over from an earlier run in the same folder.
    let is_plausible = |name: &String| {
        read(name).is_ok_and(|saved| match saved.statistics {
            Some(_) => training != Training::Unwrapped,
            None => training != Training::Normalised,
        })
    };
    if let Some(name) = paired.filter(is_plausible) {
        return Ok(Some(name));
    }
    if zoo.is_some_and(|it| it.wrappers().concat().contains("NormalizeObs")) {
        let cause =
            "RL Zoo trained the model under NormalizeObservation, whose statistics are not saved";
        return Err(ask(cause, "a VecNormalize file"));
    }
    let (mut own_doubt, mut other_doubt, mut own_without) = (None, None, None);
    for candidate in candidates::near(companions) {
        let normalises = match read(&candidate.name) {
            Ok(saved) if seen.as_ref().is_some_and(|it| saved.explains(it)) => {
                return Ok(Some(candidate.name));
            }
            Ok(saved) => saved.statistics.is_some(),
            // Those of single frames do not fit a stack of them with several axes.
            Err(error) if candidate.is_evident || error.kind() == ErrorKind::Mismatch => true,
            Err(_) => continue,
        };
        match (normalises, candidate.is_own) {
            (true, true) => own_doubt = Some(candidate.name),
            (true, false) if training != Training::Unwrapped => other_doubt = Some(candidate.name),
            (false, true) if training != Training::Normalised => own_without = Some(candidate.name),
            _ => {}
        }
    }
    // The Zoo runs every model of a run with these.
    if let Some(run) = zoo.filter(|it| it.is_wrapped() && is_plausible(&it.statistics))
        && own_doubt.as_ref().is_none_or(|it| *it == run.statistics)
    {
        return Ok(Some(run.statistics.clone()));
    }
    if own_without.is_some() && own_doubt.is_none() {
        return Ok(own_without);
    }
    let is_wrapped = matches!(training, Training::Wrapped | Training::Normalised)
        || training != Training::Unwrapped && zoo.is_some_and(Run::normalises_observations);
    let above = candidates::above(companions).filter(|_| training != Training::Unwrapped);
    match (own_doubt.or(other_doubt), above) {
        (Some(name), _) if candidates::step(&name).is_some() => Err(ask(
            "VecNormalize statistics of checkpoints lie beside the model, and none is shown to be its own",
            "the file of its step",
        )),
        (Some(name), _) => Err(ask(
            "VecNormalize statistics lie beside the model, and may not be its own",
            &name,
        )),
        (None, Some(name)) => Err(ask(
            "VecNormalize statistics lie in the folder above the model, which is not read",
            &format!("a copy of {name} beside the model"),
        )),
        (None, None) if is_wrapped => Err(ask(
            "the model was trained under VecNormalize, whose statistics are not in it",
            "their file beside the model",
        )),
        (None, None) => Ok(None),
    }
}

fn ask(cause: &str, file: &str) -> Error {
    let key = format!("normalize: ?  # {file}, or none to feed the network directly");
    fill_in(cause, &[key])
}

fn recorded(data: &DataMember, key: &str, parts: &[Part]) -> Option<Observations> {
    observations(data.pickle(key).ok()??.root(), parts)
}

fn training(data: &DataMember, seen: Option<&Observations>, parts: &[Part]) -> Training {
    // On-policy algorithms keep a raw observation only under VecNormalize; the others always do.
    let is_on_policy = !data.json("n_steps").is_null() && data.json("buffer_size").is_null();
    let has_raw = !data.json("_last_original_obs").is_null();
    match (seen, recorded(data, "_last_original_obs", parts)) {
        (Some(seen), Some(raw)) if is_inside(&raw, parts) && !is_inside(seen, parts) => {
            Training::Normalised
        }
        _ if is_on_policy && has_raw => Training::Wrapped,
        (Some(_), _) if is_on_policy => Training::Unwrapped,
        _ => Training::Unknown,
    }
}

fn is_inside(observations: &Observations, parts: &[Part]) -> bool {
    observations
        .iter()
        .zip(parts)
        .all(|(values, part)| match &part.space {
            Space::Box(ends) => {
                let mut pairs = values.iter().zip(ends.iter().cycle());
                pairs.all(|(value, [low, high])| (low..=high).contains(&value))
            }
            _ => true,
        })
}
