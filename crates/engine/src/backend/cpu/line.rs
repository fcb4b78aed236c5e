//! Float32 values that share a cache line.

use fearless_simd::{Simd, f32x16, prelude::*};

pub(super) const LANES: usize = 16;

#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub(super) struct Line(pub [f32; LANES]);

impl Line {
    #[inline(always)]
    pub(super) fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::from_slice(simd, &self.0)
    }
}
