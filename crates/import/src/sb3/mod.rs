//! Stable-Baselines3 archives: the deterministic action of `predict`, before it is clipped or
//! unscaled to the action space.

mod actor;
mod candidates;
mod data;
mod normalize;
mod options;
mod space;
mod statistics;
#[cfg(test)]
mod tests;
mod zoo;

use safecount_core::error::{Error, Result};

use super::archive::Archive;
use super::pickle::Pickle;
use super::torch::{File, operators};
use super::{ActionSpace, Companions, Hints, Imported};
use actor::Actor;
use data::DataMember;
use space::Space;

const FORMAT: &str = "Stable-Baselines3";

pub(super) fn read(bytes: &[u8], hints: &Hints, companions: &mut Companions) -> Result<Imported> {
    let mut archive = Archive::open(bytes)?;
    let data = DataMember::parse(&archive.read("data")?)?;
    let weights = File::read(&archive.read("policy.pth")?);
    let weights = weights.map_err(|error| error.at("member `policy.pth`"))?;
    let actions = space::actions(&data)?;
    let actor = Actor::find(&data, &weights, &actions)?;
    let parts = space::observations(&data)?;
    let zoo = zoo::Run::beside(companions);
    let (statistics, choice) = normalize::find(&data, &parts, zoo.as_ref(), hints, companions)?;

    let width = parts.iter().map(|it| it.space.width()).sum();
    let (mut builder, mut observation) = operators::start(&[1, width])?;
    if let Some(statistics) = &statistics {
        observation = statistics.apply(&mut builder, &observation)?;
    }
    let output = actor.lower(&mut builder, observation, hints, actions.width())?;
    if output.elements() != actions.width() {
        return Err(Error::mismatch(
            "the last layer does not fit the action space",
        ));
    }
    let network = match &actions {
        Space::Choices(counts) => builder.finish_branched(&output, counts)?,
        _ => builder.finish(&output, &mut Vec::new())?,
    };

    let mut imported = Imported::new(network, FORMAT);
    imported.is_normalised = statistics.is_some();
    if statistics.is_none() {
        imported.pass_over(data.keys().chain(archive.names()));
    }
    let notes = &mut imported.notes;
    notes.extend(
        actor
            .notes()
            .into_iter()
            .chain(space::layout(&parts))
            .chain([choice])
            .chain(zoo.and_then(|it| it.note())),
    );
    imported.actions = match actions {
        Space::Box(ends) if actor.is_unscaled => {
            if !ends
                .as_flattened()
                .iter()
                .all(|&end| (end as f32).is_finite())
            {
                let cause = "the actions are scaled to it, so its ends must be finite";
                return Err(Error::invalid(cause).at("action_space"));
            }
            let ranges = space::ranges(&ends);
            notes.push(format!("outputs from -1 to 1 stand for {ranges}"));
            ActionSpace::Unscaled(ends)
        }
        Space::Box(ends) => ActionSpace::Clipped(ends),
        Space::Switches(_) => {
            notes.push("each output above 0 turns its switch on".into());
            ActionSpace::Switches
        }
        Space::Choices(_) => {
            if space::has_offset(&data)? {
                notes.push("`predict` numbers actions from 0, whatever the space's `start`".into());
            }
            ActionSpace::Choices
        }
    };
    let key = |part: &space::Part| Some((part.key.clone()?, part.space.width()));
    imported.input_keys = parts.iter().filter_map(key).collect();
    imported.is_stochastic = actor.is_stochastic;
    Ok(imported)
}

/// Whether the file `name` needs no question: it is a `VecNormalize` that this importer has judged, or
/// that normalises no observation of the network's width, or it is some other pickle that is cut short.
pub(super) fn is_settled(name: &str, imported: &Imported, companions: &Companions) -> bool {
    let start = companions.start(name);
    if !candidates::holds_vec_normalize(&start) {
        let is_short = start.len() < Companions::START && start.starts_with(b"\x80");
        return is_short && Pickle::read_small(&start).is_err();
    }
    let is_idle = || {
        let bytes = companions.peek(name).ok()?;
        let width = statistics::normalised_width(&bytes)?;
        Some(width == 0 || !imported.network.inputs().is_multiple_of(width))
    };
    imported.format == FORMAT || is_idle() == Some(true)
}
