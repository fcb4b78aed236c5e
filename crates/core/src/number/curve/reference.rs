//! What the tests of every crate compare curves with.

use std::f64::consts::{PI, SQRT_2};

use super::Curve;

impl Curve {
    pub const EXAMPLES: [Self; 15] = [
        Curve::Tanh,
        Curve::Sigmoid,
        Curve::Elu { alpha: 1.0 },
        Curve::Elu { alpha: 1.75 },
        Curve::Silu,
        Curve::Softsign,
        Curve::Gelu,
        Curve::GeluTanh,
        Curve::Mish,
        Curve::Softplus,
        Curve::Erf,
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

    /// Those without a steepest slope, which only the CPU runs.
    pub const STEEP_EXAMPLES: [Self; 3] = [
        Curve::Square,
        Curve::InverseRoot { floor: 0.25 },
        Curve::InverseRoot { floor: 1e-5 },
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
            Curve::Gelu => z * (1.0 + erf(z / SQRT_2)) / 2.0,
            Curve::GeluTanh => {
                z * (1.0 + ((2.0 / PI).sqrt() * (z + 0.044_715 * z.powi(3))).tanh()) / 2.0
            }
            Curve::Mish => z * Curve::Softplus.reference(z).tanh(),
            Curve::Softplus if z > 40.0 => z,
            Curve::Softplus => z.exp().ln_1p(),
            Curve::Erf => erf(z),
            Curve::Square => z.powi(2),
            Curve::InverseRoot { floor } => z.max(floor).powf(-0.5),
        }
    }
}

/// By a series whose terms all have one sign.
fn erf(z: f64) -> f64 {
    if z.abs() > 6.0 {
        return z.signum();
    }
    let (mut term, mut sum, mut odd) = (z, 0.0, 1.0);
    while sum + term != sum {
        (sum, odd) = (sum + term, odd + 2.0);
        term *= 2.0 * z * z / odd;
    }
    sum * (-z * z).exp() * 2.0 / PI.sqrt()
}
