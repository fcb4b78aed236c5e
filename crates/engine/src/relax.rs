//! The lines between which a ReLU lies. `kernels/propagate.cuh` has the same for the GPU, and
//! `Curve::band` the lines of all other activations.

/// On a range from below 0 to above it, `slope * z <= relu(z) <= slope * z + gap`. The gap is
/// rounded twice, which its user allows for together with its own rounding.
#[derive(Clone, Copy)]
pub(crate) struct ReluLines {
    pub slope: f64,
    pub gap: f64,
}

impl ReluLines {
    /// The upper line through both ends, which is the closest.
    #[inline(always)]
    pub(crate) fn chord(low: f64, high: f64) -> Self {
        Self::with_slope(high / (high - low), low, high)
    }

    /// Any slope from 0 to 1 holds with the gap that it leaves at the worse end.
    #[inline(always)]
    pub(crate) fn with_slope(slope: f64, low: f64, high: f64) -> Self {
        let gap = (-slope * low).max((1.0 - slope) * high);
        Self { slope, gap }
    }

    /// The slope of the lower line that leaves the least area, as in DeepPoly and CROWN.
    #[inline(always)]
    pub(crate) fn lower_slope(low: f64, high: f64) -> f64 {
        if high > -low { 1.0 } else { 0.0 }
    }
}
