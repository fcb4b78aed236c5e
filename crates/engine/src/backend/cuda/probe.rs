//! Checks a device with a kernel whose answer is known.

use safecount_core::number::ROUNDOFF;

use super::device::{Failure, Kernel, Outcome};
use super::memory::Memory;
use crate::backend::Strata;

const BLOCKS: usize = 3;
const THREADS: usize = 96;

/// `Strata::derive(0, n)` is the generator's word `n` from this seed.
const SEED: u64 = 0xe220_a839_7b1d_cdaf;

pub(super) fn check(memory: &Memory) -> Outcome<()> {
    let mut answer = [0u64];
    let buffer = memory.upload(&answer)?;
    memory
        .device
        .launch(Kernel::Probe, BLOCKS, THREADS, &[SEED, buffer.address])?;
    buffer.read(&mut answer)?;
    if answer == [expected()] {
        return Ok(());
    }
    let name = &memory.device.traits().name;
    Err(Failure::Broken(format!("{name} gets a known answer wrong")))
}

/// What `kernels/probe.cu` computes.
fn expected() -> u64 {
    let mut sum = 0u64;
    for block in 0..BLOCKS {
        let mut place = 0;
        for thread in 0..THREADS {
            let bits = Strata::derive(0, (block * THREADS + thread) as u64);
            let x = (bits >> 11) as f64 * ROUNDOFF + 0.5;
            let wide = x.mul_add(x, -(x * x)) + ROUNDOFF * x.sqrt() / (x + 1.0);
            let y = x as f32;
            let own = wide.to_bits() ^ f64::from(y.mul_add(y, -(y * y))).to_bits();
            sum = sum.wrapping_add(own.wrapping_mul(2 * place + 1));
            place += bits % 2;
        }
    }
    sum
}
