//! Stable-Baselines3 archives: the deterministic action of `predict`, before it is clipped or
//! unscaled to the action space.

mod actor;
mod data;
mod normalize;
mod space;
mod statistics;
#[cfg(test)]
mod tests;

use super::archive::Archive;
use super::torch::{File, Flow};
use super::{Companions, Hints, Imported};
use crate::error::{Error, Result};
use crate::network::Head;
use actor::Actor;
use data::Data;
use space::Space;

pub(super) fn read(bytes: &[u8], hints: &Hints, companions: &mut Companions) -> Result<Imported> {
    let mut archive = Archive::open(bytes)?;
    let data = Data::parse(&archive.read("data")?)?;
    let weights = File::read(&archive.read("policy.pth")?);
    let weights = weights.map_err(|error| error.at("member `policy.pth`"))?;
    let actor = Actor::find(&data, &weights)?;
    let parts = space::observations(&data)?;
    let actions = space::actions(&data)?;
    let (statistics, choice) = normalize::find(&data, &parts, hints, companions)?;

    let width = parts.iter().map(|it| it.space.width()).sum();
    let (mut flow, mut observation) = Flow::new(vec![1, width])?;
    if let Some(statistics) = statistics {
        observation = statistics.apply(&mut flow, &observation)?;
    }
    let output = actor.lower(&mut flow, observation, hints)?;
    let output = flow.vector(&output)?;
    if flow.builder.width(output) != actions.width() {
        return Err(Error::mismatch(
            "the last layer does not fit the action space",
        ));
    }
    let network = match &actions {
        Space::Choices(counts) => flow.builder.finish_branched(output, Head::None, counts)?,
        _ => flow.builder.finish(output, Head::None),
    };

    let mut imported = Imported::new(network, "Stable-Baselines3");
    let notes = &mut imported.notes;
    notes.extend(
        actor
            .notes()
            .into_iter()
            .chain(space::layout(&parts))
            .chain([choice]),
    );
    match actions {
        Space::Box(ends) if actor.is_unscaled => notes.push(format!(
            "outputs from -1 to 1 stand for {}",
            space::ranges(&ends)
        )),
        Space::Box(ends) => imported.output_clips = Some(ends),
        Space::Switches(_) => notes.push("each output above 0 turns its switch on".into()),
        Space::Choices(_) => {}
    }
    Ok(imported)
}
