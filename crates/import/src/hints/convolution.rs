//! How a convolution's kernel moves, which a state dict does not record.

use serde::Deserialize;

/// Each list has a number for each axis, or one for all.
#[derive(Clone, Deserialize)]
#[serde(from = "Written")]
pub(crate) struct ConvolutionSettings {
    pub stride: Vec<usize>,
    /// `None` keeps the size.
    pub padding: Option<Vec<usize>>,
    pub dilation: Vec<usize>,
}

/// One number for all, or one for each.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a number, or a list of numbers")]
pub(crate) enum Each<T> {
    One(T),
    Many(Vec<T>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "{stride: 1, padding: 0}")]
struct Written {
    stride: Each<usize>,
    padding: Padding,
    dilation: Option<Each<usize>>,
}

#[derive(Deserialize)]
#[serde(
    rename_all = "lowercase",
    expecting = "a number, a list, same or valid"
)]
enum Padding {
    Same,
    Valid,
    #[serde(untagged)]
    Zeros(Each<usize>),
}

impl<T: Clone> Each<T> {
    pub(crate) fn spread(&self, count: usize) -> Vec<T> {
        match self {
            Self::One(one) => vec![one.clone(); count],
            Self::Many(many) => many.clone(),
        }
    }
}

impl From<Written> for ConvolutionSettings {
    fn from(written: Written) -> Self {
        Self {
            stride: written.stride.spread(1),
            padding: match written.padding {
                Padding::Same => None,
                Padding::Valid => Some(vec![0]),
                Padding::Zeros(zeros) => Some(zeros.spread(1)),
            },
            dilation: written.dilation.map_or(vec![1], |it| it.spread(1)),
        }
    }
}

impl ConvolutionSettings {
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let ends = |all: &Vec<usize>| (all.first().copied(), all.last().copied());
        let key = |it: &Self| {
            (
                ends(&it.stride),
                it.padding.as_ref().map(ends),
                ends(&it.dilation),
            )
        };
        key(self) == key(other)
    }
}
