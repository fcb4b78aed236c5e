//! What follows a layer, as a description or a module names it.

use std::fmt::{self, Display};

use safecount_core::error::{Error, ErrorKind, Result};
use safecount_core::network::{Activation, Head};
use safecount_core::source::{counted, yaml::Name};
use serde::Deserialize;

use crate::tensor::{Index, SELU, Tensor, TensorBuilder};

/// What follows one layer.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Written")]
pub enum LayerEnd {
    Linear,
    Activation(Activation),
    Selu,
    /// Softmax or log-softmax, which only the last layer may have.
    Head(Head),
    /// One for each output. None of them is a head or another list.
    Each(Vec<Self>),
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "an activation, or a list with one for each output"
)]
enum Written {
    One(Name),
    Each(Vec<Name>),
}

impl LayerEnd {
    /// Those that are no [`Activation`].
    pub(crate) const NAMES: &str = "selu, linear, softmax, log_softmax";

    fn parse(Name(text): &Name) -> Result<Self> {
        match &*text.trim().to_lowercase().replace(['_', '-', ' '], "") {
            "linear" | "identity" | "none" => Ok(Self::Linear),
            "selu" => Ok(Self::Selu),
            "softmax" => Ok(Self::Head(Head::Softmax)),
            "logsoftmax" => Ok(Self::Head(Head::LogSoftmax)),
            _ => Activation::parse(text).map(Self::Activation),
        }
        .map_err(|error| match error.kind() {
            ErrorKind::Unsupported => Error::unsupported(format!("{error}, {}", Self::NAMES)),
            _ => error,
        })
    }

    /// The activations that it puts into a network.
    pub fn activations(&self) -> Vec<Activation> {
        match self {
            Self::Linear | Self::Head(_) => Vec::new(),
            Self::Activation(activation) => vec![*activation],
            Self::Selu => vec![Activation::elu(SELU[0])],
            Self::Each(each) => each.iter().flat_map(Self::activations).collect(),
        }
    }

    /// Along the last axis.
    pub(crate) fn apply(&self, builder: &mut TensorBuilder, value: &Tensor) -> Result<Tensor> {
        match self {
            Self::Linear => Ok(value.clone()),
            Self::Activation(activation) => builder.activate(value, *activation),
            Self::Selu => builder.selu(value, SELU),
            Self::Head(head) => builder.softmax(value, *head, -1),
            Self::Each(each) => {
                if *value.shape != [1, each.len()] {
                    let outputs = counted(value.elements(), "output");
                    let cause = format!("{self} lists {}, for {outputs}", each.len());
                    return Err(Error::mismatch(cause).at("network.activations"));
                }
                let (mut parts, mut start) = (Vec::new(), 0);
                for run in each.chunk_by(PartialEq::eq) {
                    let stop = start + run.len() as i64;
                    let part = builder.along(value, 1, Index::range(start, stop))?;
                    parts.push(run[0].apply(builder, &part)?);
                    start = stop;
                }
                builder.concatenate(&parts, 1)
            }
        }
    }
}

impl TryFrom<Written> for LayerEnd {
    type Error = Error;

    fn try_from(written: Written) -> Result<Self> {
        let single = |name: &Name| match Self::parse(name)? {
            Self::Head(_) => Err(Error::invalid("a softmax is over all of a layer's outputs")),
            end => Ok(end),
        };
        match written {
            Written::One(name) => Self::parse(&name),
            Written::Each(names) => names
                .iter()
                .map(single)
                .collect::<Result<_>>()
                .map(Self::Each),
        }
    }
}

impl Display for LayerEnd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Linear | Self::Head(Head::None) => f.write_str("linear"),
            Self::Activation(activation) => activation.fmt(f),
            Self::Selu => f.write_str("selu"),
            Self::Head(Head::Softmax) => f.write_str("softmax"),
            Self::Head(Head::LogSoftmax) => f.write_str("log_softmax"),
            Self::Each(each) => {
                let names: Vec<_> = each.iter().map(Self::to_string).collect();
                write!(f, "[{}]", names.join(", "))
            }
        }
    }
}
