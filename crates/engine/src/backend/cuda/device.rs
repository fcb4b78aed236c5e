//! The few calls that the backend needs of a GPU.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::fmt;
use std::sync::Once;

use super::formula::{Branch, Node};
use crate::backend::frontier::Record;

/// A place in device memory. 0 is none.
pub(in crate::backend) type Address = u64;

pub(super) type Outcome<T> = Result<T, Failure>;

/// Blocks are whole warps, and at most this large.
pub(super) const WARP: usize = 32;
pub(super) const MAX_THREADS: usize = 256;

/// Calls take effect in the order in which they are made. A launch may return before it has run,
/// and then its failure is that of a later call.
pub(in crate::backend) trait Device: Send + Sync {
    fn traits(&self) -> &Traits;
    fn allocate(&self, bytes: usize) -> Outcome<Address>;
    fn free(&self, address: Address);
    fn write(&self, address: Address, bytes: &[u8]) -> Outcome<()>;
    fn read(&self, address: Address, bytes: &mut [u8]) -> Outcome<()>;
    /// `job` holds the fields of the kernel's one argument.
    fn launch(&self, kernel: Kernel, blocks: usize, threads: usize, job: &[u64]) -> Outcome<()>;
    fn wait(&self) -> Outcome<()>;
}

/// These decide how work is spread over launches, and never its results.
pub(in crate::backend) struct Traits {
    pub name: String,
    pub multiprocessors: usize,
}

#[derive(Clone, Copy, Debug)]
pub(in crate::backend) enum Kernel {
    Bound,
    Tally,
    Choose,
    Split,
    Survey,
    ScreenNarrow,
    ScreenWide,
    Drive,
    Recheck,
    Probe,
}

impl Kernel {
    /// In the order of the variants.
    pub(super) const NAMES: [&CStr; 10] = [
        c"bound",
        c"tally",
        c"choose",
        c"split",
        c"survey",
        c"screen_narrow",
        c"screen_wide",
        c"drive",
        c"recheck",
        c"probe",
    ];
}

#[derive(Clone, Debug)]
pub(in crate::backend) enum Failure {
    /// There is no GPU to use.
    Absent(String),
    /// Other work may still fit.
    Memory(String),
    /// No more work should go to this GPU.
    Broken(String),
}

impl Failure {
    /// Says why no GPU is taken, once in a process.
    pub(in crate::backend) fn log_once(&self) {
        static LOGGED: [Once; 2] = [Once::new(), Once::new()];
        match self {
            Self::Absent(_) => LOGGED[0].call_once(|| log::info!("using the CPU: {self}")),
            _ => LOGGED[1].call_once(|| log::warn!("using the CPU: {self}")),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Absent(reason) | Self::Memory(reason) | Self::Broken(reason)) = self;
        f.write_str(reason)
    }
}

/// A type that is copied to and from a device as it is.
///
/// # Safety
///
/// It has no padding, and any bytes are a valid value.
pub(super) unsafe trait Plain: Copy {
    fn bytes(values: &[Self]) -> &[u8] {
        // SAFETY: without padding, every byte is initialised.
        unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }
    }

    fn bytes_mut(values: &mut [Self]) -> &mut [u8] {
        // SAFETY: as above, and whatever is written is a valid value.
        unsafe { std::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(values)) }
    }
}

/// One layer of a program, as `kernels/program.cuh` reads it.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct LayerEntry {
    pub reads: [u32; 2],
    pub first: u32,
    pub outputs: u32,
    pub weights: u64,
    pub stride: u64,
    pub curve: [u32; 6],
    pub precise_curve: [u64; 5],
}

// SAFETY: these are numbers, and `repr(C)` structs of numbers whose sizes add up to their own.
unsafe impl Plain for u8 {}
unsafe impl Plain for u32 {}
unsafe impl Plain for u64 {}
unsafe impl Plain for i64 {}
unsafe impl Plain for f32 {}
unsafe impl Plain for f64 {}
unsafe impl Plain for Record {}
unsafe impl Plain for LayerEntry {}
unsafe impl Plain for Node {}
unsafe impl Plain for Branch {}

const _: () = assert!(size_of::<Record>() == 24 && size_of::<LayerEntry>() == 96);
