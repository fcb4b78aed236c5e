//! The values of a study's counterexamples that are no beams, each along its range.

use safecount_spec::property::Situation;

use crate::count::Counterexample;
use crate::figures::rounded;

pub(super) const MOST_TRACKS: usize = 12;

/// An input that is no beam, and each example's value of it.
pub(super) struct Track {
    pub name: String,
    pub ends: [String; 2],
    /// A percentage of the way from one end to the other, and the value.
    pub values: Vec<(f64, String)>,
}

/// The features or, without a description, the network's inputs. Where they are too many to show,
/// those of `order` come first, and the fixed ones last.
pub(super) fn tracks(
    ends: &[(Vec<f64>, Situation)],
    examples: &[Counterexample],
    order: &[usize],
) -> Vec<Track> {
    let ends = ends.iter().map(|it| (&it.0, &it.1));
    let points: Vec<_> = (examples.iter().map(|it| (&it.input, &it.situation)))
        .chain(ends)
        .collect();
    let Some(&(input, first)) = points.first() else {
        return Vec::new();
    };
    let is_bare = first.scans.is_empty() && first.features.is_empty();
    let features = named(first);
    let points: Vec<Vec<f64>> = match is_bare {
        true => points.iter().map(|it| it.0.clone()).collect(),
        false => Vec::from_iter(
            points
                .iter()
                .map(|it| named(it.1).iter().map(|it| it.1).collect()),
        ),
    };
    let track = |index: usize| {
        let values: Vec<f64> = points
            .iter()
            .map(|it| it.get(index).copied().unwrap_or(0.0))
            .collect();
        let low = values.iter().copied().fold(f64::INFINITY, f64::min);
        let high = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let marks = values[..examples.len()].iter();
        Track {
            name: features
                .get(index)
                .map_or(format!("X_{index}"), |it| it.0.clone()),
            ends: [low, high].map(|end| rounded(end, 4)),
            values: marks
                .map(|&it| (place(it, low, high), rounded(it, 4)))
                .collect(),
        }
    };
    let count = if is_bare { input.len() } else { features.len() };
    let mut tracks: Vec<(usize, Track)> = (0..count).map(|index| (index, track(index))).collect();
    if count > MOST_TRACKS {
        let rank = |index| {
            order
                .iter()
                .take(MOST_TRACKS)
                .position(|&it| it == index && is_bare)
        };
        tracks.sort_by_key(|(index, it)| (rank(*index).unwrap_or(MOST_TRACKS), it.is_fixed()));
    }
    tracks.into_iter().map(|it| it.1).collect()
}

pub(super) fn place(value: f64, low: f64, high: f64) -> f64 {
    let share = (value - low) / (high - low);
    if share.is_finite() {
        (1e3 * share).round() / 10.0
    } else {
        50.0
    }
}

impl Track {
    pub(super) fn is_fixed(&self) -> bool {
        self.ends[0] == self.ends[1]
    }
}

/// A scene's parameters, and then the features.
fn named(situation: &Situation) -> Vec<(String, f64)> {
    let parameters = situation.scene.iter().flat_map(|shape| {
        let own = shape.parameters().into_iter();
        own.map(|(key, value)| (format!("{}.{key}", shape.label()), value))
    });
    let features = situation
        .features
        .iter()
        .map(|it| (it.name.clone(), it.value));
    parameters.chain(features).collect()
}
