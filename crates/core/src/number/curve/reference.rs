//! What the tests of every crate compare curves with.

use super::Curve;

impl Curve {
    pub const EXAMPLES: [Self; 10] = [
        Curve::Tanh,
        Curve::Sigmoid,
        Curve::Elu { alpha: 1.0 },
        Curve::Elu { alpha: 1.75 },
        Curve::Silu,
        Curve::Softsign,
        Curve::LeakyRelu { slope: 0.25 },
        Curve::LeakyRelu { slope: -2.0 },
        Curve::Clip {
            low: -0.5,
            high: 0.75,
        },
        Curve::Clip {
            low: f64::NEG_INFINITY,
            high: 0.25,
        },
    ];

    /// The value by its textbook formula.
    pub fn reference(self, z: f64) -> f64 {
        match self {
            Curve::LeakyRelu { slope } => z.max(0.0) + slope * z.min(0.0),
            Curve::Clip { low, high } => z.clamp(low, high),
            Curve::Tanh => z.tanh(),
            Curve::Sigmoid => 1.0 / (1.0 + (-z).exp()),
            Curve::Elu { alpha } => z.max(0.0) + alpha * z.min(0.0).exp_m1(),
            Curve::Silu => z / (1.0 + (-z).exp()),
            Curve::Softsign => z / (1.0 + z.abs()),
        }
    }
}
