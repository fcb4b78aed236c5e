//! Floats of either precision that share a cache line.

use fearless_simd::{Simd, SimdFloatElement, f32x16, f64x8, prelude::*};

use crate::backend::screen::Precision;
use crate::backend::single::narrow;

pub(super) trait Float:
    SimdFloatElement + Copy + Default + Into<f64> + Send + Sync + 'static
{
    const LANES: usize;
    const PRECISION: Precision;
    type Array: Copy + Default + AsRef<[Self]> + AsMut<[Self]> + Send + Sync;
    type Vector<S: Simd>: SimdFloat<S, Element = Self>;

    fn nearest(value: f64) -> Self;
}

impl Float for f32 {
    const LANES: usize = 16;
    const PRECISION: Precision = Precision::SINGLE;
    type Array = [f32; 16];
    type Vector<S: Simd> = f32x16<S>;

    #[inline(always)]
    fn nearest(value: f64) -> Self {
        narrow(value)
    }
}

impl Float for f64 {
    const LANES: usize = 8;
    const PRECISION: Precision = Precision::DOUBLE;
    type Array = [f64; 8];
    type Vector<S: Simd> = f64x8<S>;

    #[inline(always)]
    fn nearest(value: f64) -> Self {
        value
    }
}

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Line<F: Float = f32>(pub F::Array);

impl<F: Float> Line<F> {
    #[inline(always)]
    pub(super) fn load<S: Simd>(&self, simd: S) -> F::Vector<S> {
        F::Vector::<S>::from_slice(simd, self.0.as_ref())
    }

    #[inline(always)]
    pub(super) fn store<S: Simd>(&mut self, values: F::Vector<S>) {
        values.store_slice(self.0.as_mut());
    }
}
