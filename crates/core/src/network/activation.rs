//! The functions that a network applies to single elements, and their names.

use std::fmt::{self, Display};

use crate::error::{Error, Result};
use crate::number::Curve;

/// A function applied to each element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Activation {
    Relu,
    Curved(Curve),
}

impl Activation {
    pub const TANH: Self = Self::Curved(Curve::Tanh);
    pub const SIGMOID: Self = Self::Curved(Curve::Sigmoid);
    pub const SILU: Self = Self::Curved(Curve::Silu);
    pub const SOFTSIGN: Self = Self::Curved(Curve::Softsign);
    pub const GELU: Self = Self::Curved(Curve::Gelu);
    pub const GELU_TANH: Self = Self::Curved(Curve::GeluTanh);
    pub const MISH: Self = Self::Curved(Curve::Mish);
    pub const SOFTPLUS: Self = Self::Curved(Curve::Softplus);
    pub const ERF: Self = Self::Curved(Curve::Erf);
    pub const SQUARE: Self = Self::Curved(Curve::Square);

    /// How descriptions write them.
    pub const NAMES: &str = "relu, leaky_relu(SLOPE), clip(LOW, HIGH), relu6, tanh, \
                                    sigmoid, elu, elu(ALPHA), silu, softsign, gelu, gelu_tanh, mish, softplus";

    pub fn leaky_relu(slope: f64) -> Self {
        match slope {
            0.0 => Self::Relu,
            slope => Self::Curved(Curve::LeakyRelu { slope }),
        }
    }

    pub fn elu(alpha: f64) -> Self {
        Self::Curved(Curve::Elu { alpha })
    }

    /// An end at the largest float32, which exporters write for "none", counts as infinite.
    pub fn clip(low: f64, high: f64) -> Self {
        let open = |end: f64| match end.abs() >= f64::from(f32::MAX) {
            true => f64::INFINITY.copysign(end),
            false => end,
        };
        match (open(low), open(high)) {
            (0.0, f64::INFINITY) => Self::Relu,
            (low, high) => Self::Curved(Curve::Clip { low, high }),
        }
    }

    /// Reads one of [`Activation::NAMES`], in any case.
    pub fn parse(text: &str) -> Result<Self> {
        let unknown = || {
            let names = Self::NAMES;
            Error::unsupported(format!("`{text}` is no activation; choose from {names}"))
        };
        let (name, numbers) = match text.trim().strip_suffix(')') {
            None => (text, Vec::new()),
            Some(call) => {
                let (name, list) = call.split_once('(').ok_or_else(unknown)?;
                let numbers = list.split(',').map(|number| number.trim().parse().ok());
                (name, numbers.collect::<Option<_>>().ok_or_else(unknown)?)
            }
        };
        let name = name.trim().to_lowercase().replace(['_', '-', ' '], "");
        let activation = match (&*name, &numbers[..]) {
            ("relu", []) => Self::Relu,
            ("leakyrelu", &[slope]) => Self::leaky_relu(slope),
            ("leakyrelu", []) => {
                return Err(Error::invalid(
                    "give the slope, as in leaky_relu(0.01): \
                     by default it is 0.01 in PyTorch, and 0.2 or 0.3 in Keras",
                ));
            }
            ("clip" | "hardtanh", &[low, high]) => Self::clip(low, high),
            ("relu6", []) => Self::clip(0.0, 6.0),
            ("tanh", []) => Self::TANH,
            ("sigmoid", []) => Self::SIGMOID,
            ("elu", []) => Self::elu(1.0),
            ("elu", &[alpha]) => Self::elu(alpha),
            ("silu" | "swish", []) => Self::SILU,
            ("softsign", []) => Self::SOFTSIGN,
            ("gelu", []) => Self::GELU,
            ("gelutanh", []) => Self::GELU_TANH,
            ("mish", []) => Self::MISH,
            ("softplus", []) => Self::SOFTPLUS,
            _ => return Err(unknown()),
        };
        activation.check().map(|()| activation)
    }

    pub(super) fn check(self) -> Result<()> {
        let is_sane = match self {
            Self::Curved(Curve::LeakyRelu { slope }) => slope.abs() < 1e30,
            Self::Curved(Curve::Clip { low, high }) => {
                low <= high && low < f64::INFINITY && high > -f64::INFINITY
            }
            Self::Curved(Curve::Elu { alpha }) => (1e-30..1e30).contains(&alpha),
            Self::Curved(Curve::InverseRoot { floor }) => (1e-35..1e30).contains(&floor),
            Self::Relu | Self::Curved(_) => true,
        };
        match is_sane {
            true => Ok(()),
            false => Err(Error::invalid(format!("{self} is no valid activation"))),
        }
    }
}

/// Parameters are shown as float32, so that a slope of 0.01 reads the same from any format.
impl Display for Activation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Relu => write!(out, "relu"),
            Self::Curved(Curve::LeakyRelu { slope }) => write!(out, "leaky_relu({})", slope as f32),
            Self::Curved(Curve::Clip { low, high }) => {
                write!(out, "clip({}, {})", low as f32, high as f32)
            }
            Self::Curved(Curve::Tanh) => write!(out, "tanh"),
            Self::Curved(Curve::Sigmoid) => write!(out, "sigmoid"),
            Self::Curved(Curve::Elu { alpha: 1.0 }) => write!(out, "elu"),
            Self::Curved(Curve::Elu { alpha }) => write!(out, "elu({})", alpha as f32),
            Self::Curved(Curve::Silu) => write!(out, "silu"),
            Self::Curved(Curve::Softsign) => write!(out, "softsign"),
            Self::Curved(Curve::Gelu) => write!(out, "gelu"),
            Self::Curved(Curve::GeluTanh) => write!(out, "gelu_tanh"),
            Self::Curved(Curve::Mish) => write!(out, "mish"),
            Self::Curved(Curve::Softplus) => write!(out, "softplus"),
            Self::Curved(Curve::Erf) => write!(out, "erf"),
            Self::Curved(Curve::Square) => write!(out, "square"),
            Self::Curved(Curve::InverseRoot { .. }) => write!(out, "inverse root"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_as_people_write_them() {
        for (written, shown) in [
            ("ReLU", "relu"),
            ("LeakyReLU(1e-2)", "leaky_relu(0.01)"),
            ("clip( -inf,2 )", "clip(-inf, 2)"),
            ("relu6", "clip(0, 6)"),
            ("elu(1)", "elu"),
            ("elu(0.5)", "elu(0.5)"),
            ("Swish", "silu"),
            ("GELU-tanh", "gelu_tanh"),
        ] {
            let activation = Activation::parse(written).unwrap();
            assert_eq!(activation.to_string(), shown);
            assert_eq!(Activation::parse(shown).unwrap(), activation);
        }
    }

    #[test]
    fn nothing_is_guessed() {
        let bad = [
            "leaky_relu",
            "glu",
            "tanh(2)",
            "clip(2, 1)",
            "elu(nan)",
            "clip(1",
        ];
        for text in bad {
            assert!(Activation::parse(text).is_err(), "{text}");
        }
    }
}
