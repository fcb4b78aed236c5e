//! How a method's work ended.

use super::Stop;

pub(super) struct Ending {
    pub stop: Stop,
    pub note: Option<String>,
}

impl Ending {
    pub(super) fn too_large(note: String) -> Self {
        Self {
            stop: Stop::TooLarge,
            note: Some(note),
        }
    }
}

impl From<Stop> for Ending {
    fn from(stop: Stop) -> Self {
        Self { stop, note: None }
    }
}
