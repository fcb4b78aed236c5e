//! Decides which `VecNormalize` file, if any, belongs to a model.
//!
//! Nothing in the model names that file, and a folder often holds those of many runs and steps.
//! But both keep the last observation of training, the model after normalisation and the file
//! before it. Unasked, statistics are applied only if they turn the one into the other.

use super::data::Data;
use super::space::{Part, Space};
use super::statistics::{Observations, Saved, Statistics, observations};
use crate::error::Result;
use crate::import::hints::{Normalize, fill_in};
use crate::import::torch::shown;
use crate::import::{Companions, Hints};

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
    data: &Data,
    parts: &[Part],
    hints: &Hints,
    companions: &mut Companions,
) -> Result<(Option<Statistics>, String)> {
    let name = match hints.normalize() {
        Some(Normalize::None) => None,
        Some(Normalize::File(name)) => Some(name.to_string()),
        None => discover(data, parts, companions)?,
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
        Some(_) => (
            statistics(&companions.read(&name)?)?,
            format!("observations are normalised and clipped by {file}"),
        ),
    })
}

/// The file beside the model that settles the matter. Doubt is an error.
fn discover(data: &Data, parts: &[Part], companions: &Companions) -> Result<Option<String>> {
    let seen = recorded(data, "_last_obs", parts);
    let training = training(data, seen.as_ref(), parts);
    let (mut own_doubt, mut other_doubt, mut own_without) = (None, None, None);
    for (name, is_own) in candidates(companions) {
        match companions
            .peek(&name)
            .and_then(|it| Saved::read(&it, parts))
        {
            Ok(saved) if seen.as_ref().is_some_and(|it| saved.explains(it)) => {
                return Ok(Some(name));
            }
            Ok(saved) => match (saved.statistics.is_some(), is_own) {
                (true, true) => own_doubt = Some(name),
                (true, false) if training != Training::Unwrapped => other_doubt = Some(name),
                (false, true) if training != Training::Normalised => own_without = Some(name),
                _ => {}
            },
            Err(_) if is_own && name.to_lowercase().contains("norm") => own_doubt = Some(name),
            Err(_) => {}
        }
    }
    if own_without.is_some() && own_doubt.is_none() {
        return Ok(own_without);
    }
    let (cause, file) = match (own_doubt.or(other_doubt), training) {
        (Some(name), _) => (
            "VecNormalize statistics lie beside the model, and may not be its own",
            name,
        ),
        (None, Training::Wrapped | Training::Normalised) => (
            "the model was trained under VecNormalize, whose statistics are not in it",
            "their file beside the model".into(),
        ),
        (None, Training::Unknown | Training::Unwrapped) => return Ok(None),
    };
    let key = format!("normalize: ?  # {file}, or none to feed the network directly");
    Err(fill_in(cause, &[key]))
}

fn recorded(data: &Data, key: &str, parts: &[Part]) -> Option<Observations> {
    observations(data.pickle(key).ok()??.root(), parts)
}

fn training(data: &Data, seen: Option<&Observations>, parts: &[Part]) -> Training {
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

/// The likely files, and whether each is named after the model. Others may be huge replay buffers.
fn candidates(companions: &Companions) -> Vec<(String, bool)> {
    let Some(stem) = companions.checkpoint().map(crate::source::stem) else {
        return Vec::new();
    };
    let core = |name: &str| {
        let letters = name
            .to_lowercase()
            .replace(|it: char| !it.is_alphanumeric(), "");
        let words = ["vecnormalize", "vecnorm", "stats"];
        words
            .iter()
            .fold(letters, |rest, word| rest.replace(word, ""))
    };
    let mut found = Vec::new();
    for name in companions.names() {
        let lower = name.to_lowercase();
        if let Some(base) = lower.strip_suffix(".pkl").or(lower.strip_suffix(".pickle")) {
            let is_own = core(base) == core(&stem);
            let is_likely = ["norm", "stats", "env"].iter().any(|it| base.contains(it));
            found.extend(
                (is_own || is_likely && !base.contains("buffer")).then_some((name, is_own)),
            );
        }
    }
    // RL Zoo keeps them in a folder that is named after the environment, as the model is.
    let zoo = format!("{stem}/vecnormalize.pkl");
    found.extend(companions.has(&zoo).then_some((zoo, true)));
    found
}
