//! A device that runs the kernels' own sources on the CPU. It needs g++.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use libloading::Library;

use super::device::{Address, Device, Failure, Kernel, Outcome, Plain, Traits};

/// Fresh memory holds this, which is NaN as a float and out of range as an index.
const POISON: u128 = u128::MAX;

/// So many words on both sides of an allocation must keep this value.
const FENCE: [u128; 16] = [u128::MAX - 0x5a5a; 16];

type Launch =
    unsafe extern "C" fn(*const c_char, u32, u32, *const u64, usize, bool) -> *const c_char;

/// The kernels' shared memory is static, so one launch runs at a time.
static KERNELS: LazyLock<Mutex<Library>> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let library = folder.path().join("kernels.so");
    let status = Command::new("g++")
        .args([
            "-std=c++17",
            "-O2",
            "-march=native",
            "-ffp-contract=off",
            "-fno-strict-aliasing",
        ])
        // A fortified longjmp refuses to change stacks.
        .args([
            "-U_FORTIFY_SOURCE",
            "-fcf-protection=none",
            "-fvisibility=hidden",
            "-shared",
            "-fPIC",
        ])
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../kernels/emulator/launch.cpp"))
        .arg("-o")
        .arg(&library)
        .status()
        .expect("the tests of the CUDA backend need g++");
    assert!(status.success(), "the kernels do not compile");
    // SAFETY: the library has no initialisers.
    Mutex::new(unsafe { Library::new(library) }.unwrap())
});

/// What goes wrong at one call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    /// The call fails, and later ones work.
    Passing,
    /// The call and all later ones fail.
    Lasting,
    /// No more memory can be allocated.
    Memory,
    /// Launches claim to succeed, and do nothing.
    Silent,
}

pub(crate) struct Emulator {
    traits: Traits,
    is_reversed: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Each allocation's length, and its words with their fences.
    memory: BTreeMap<Address, (usize, Vec<u128>)>,
    calls: usize,
    allocations: usize,
    peak_bytes: usize,
    fault: Option<(usize, Fault)>,
}

impl Emulator {
    /// A reversed one runs blocks, warps and threads from last to first, and has another size.
    pub(crate) fn new(is_reversed: bool) -> Arc<Self> {
        let traits = Traits {
            name: "the emulator".into(),
            multiprocessors: if is_reversed { 3 } else { 2 },
        };
        Arc::new(Self {
            traits,
            is_reversed,
            state: Mutex::default(),
        })
    }

    /// Makes a fault strike after this many more calls.
    pub(crate) fn fail_after(&self, calls: usize, fault: Fault) {
        let mut state = self.state();
        state.fault = Some((state.calls + calls, fault));
    }

    pub(crate) fn calls(&self) -> usize {
        self.state().calls
    }

    pub(crate) fn allocations(&self) -> usize {
        self.state().allocations
    }

    /// The bytes that are allocated now, and the most that ever were.
    pub(crate) fn bytes(&self) -> (usize, usize) {
        let state = self.state();
        (state.bytes(), state.peak_bytes)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(|it| it.into_inner())
    }

    /// Counts a call, and gives the fault that is in force.
    fn call(&self) -> Outcome<(MutexGuard<'_, State>, Option<Fault>)> {
        let mut state = self.state();
        let fault = state.fault.filter(|it| it.0 <= state.calls).map(|it| it.1);
        state.calls += 1;
        if fault == Some(Fault::Passing) {
            state.fault = None;
        }
        match fault {
            Some(Fault::Passing | Fault::Lasting) => {
                Err(Failure::Broken("an injected fault".into()))
            }
            _ => Ok((state, fault)),
        }
    }
}

impl State {
    fn bytes(&self) -> usize {
        self.memory.values().map(|it| it.0).sum()
    }

    fn place(&self, address: Address, bytes: usize) -> *mut u8 {
        let (start, (length, _)) = self.memory.range(..=address).next_back().unwrap();
        assert!(
            (address - start) as usize + bytes <= *length,
            "a copy is out of bounds"
        );
        address as *mut u8
    }
}

impl Device for Emulator {
    fn traits(&self) -> &Traits {
        &self.traits
    }

    fn allocate(&self, bytes: usize) -> Outcome<Address> {
        let (mut state, fault) = self.call()?;
        if fault == Some(Fault::Memory) {
            return Err(Failure::Memory("an injected lack of memory".into()));
        }
        assert!(bytes > 0, "the driver refuses empty allocations");
        let mut words = [&FENCE[..], &vec![POISON; bytes.div_ceil(16)], &FENCE].concat();
        let address = words.as_mut_ptr() as Address + size_of_val(&FENCE) as Address;
        state.memory.insert(address, (bytes, words));
        state.allocations += 1;
        state.peak_bytes = state.peak_bytes.max(state.bytes());
        Ok(address)
    }

    fn free(&self, address: Address) {
        self.state().memory.remove(&address).unwrap();
    }

    fn write(&self, address: Address, bytes: &[u8]) -> Outcome<()> {
        let place = self.call()?.0.place(address, bytes.len());
        // SAFETY: the place is within an allocation, which only its buffer's owner uses.
        unsafe { place.copy_from(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }

    fn read(&self, address: Address, bytes: &mut [u8]) -> Outcome<()> {
        let place = self.call()?.0.place(address, bytes.len());
        // SAFETY: as for `write`.
        unsafe { place.copy_to(bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }

    /// Panics on a kernel's mistake, which a fallback to the CPU would hide.
    fn launch(&self, kernel: Kernel, blocks: usize, threads: usize, job: &[u64]) -> Outcome<()> {
        let (state, fault) = self.call()?;
        if fault == Some(Fault::Silent) {
            return Ok(());
        }
        let (name, bytes) = (Kernel::NAMES[kernel as usize], u64::bytes(job).len());
        // SAFETY: this is the signature in launch.cpp, and it returns null or a static string.
        let complaint = unsafe {
            let library = KERNELS.lock().unwrap();
            let launch = library.get::<Launch>(b"launch").unwrap();
            let (blocks, threads) = (blocks as u32, threads as u32);
            let text = launch(
                name.as_ptr(),
                blocks,
                threads,
                job.as_ptr(),
                bytes,
                self.is_reversed,
            );
            (!text.is_null()).then(|| CStr::from_ptr(text))
        };
        assert_eq!(complaint, None, "in {kernel:?}");
        for (_, words) in state.memory.values() {
            assert!(
                words.starts_with(&FENCE) && words.ends_with(&FENCE),
                "{kernel:?} wrote out of bounds"
            );
        }
        Ok(())
    }

    fn wait(&self) -> Outcome<()> {
        self.call().map(drop)
    }
}
