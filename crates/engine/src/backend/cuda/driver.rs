//! A real GPU, through NVIDIA's driver, which is loaded on first use.
#![allow(unsafe_code)]

use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use cudarc::driver::result::{self as cuda, DriverError};
use cudarc::driver::sys::{self, CUdevice_attribute::*, CUresult};

use super::device::{Address, Device, Failure, Kernel, Outcome, Traits};

const PTX: &str = include_str!("module.ptx");

/// The compute capability that the PTX is written for.
const OLDEST: (usize, usize) = (7, 2);

/// The context and the kernels are kept until the process ends.
struct Driver {
    traits: Traits,
    context: sys::CUcontext,
    kernels: Vec<sys::CUfunction>,
}

// SAFETY: the driver's handles may be used from any thread on which the context is current.
unsafe impl Send for Driver {}
unsafe impl Sync for Driver {}

/// The first GPU, opened once in a process.
pub(in crate::backend) fn first_device() -> Outcome<Arc<dyn Device>> {
    static FIRST: OnceLock<Outcome<Arc<dyn Device>>> = OnceLock::new();
    FIRST.get_or_init(|| Ok(Arc::new(Driver::open()?))).clone()
}

/// Makes driver calls. cudarc panics on a function that the installed driver lacks.
fn guarded<T>(doing: &str, calls: impl FnOnce() -> Result<T, DriverError>) -> Outcome<T> {
    let DriverError(code) = match catch_unwind(AssertUnwindSafe(calls)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => error,
        Err(_) => {
            return Err(Failure::Broken(format!(
                "the NVIDIA driver lacks a function for {doing}"
            )));
        }
    };
    let reason = format!("{doing} failed with {code:?}");
    Err(match code {
        CUresult::CUDA_ERROR_NO_DEVICE | CUresult::CUDA_ERROR_STUB_LIBRARY => {
            Failure::Absent("the NVIDIA driver finds no GPU".into())
        }
        CUresult::CUDA_ERROR_OUT_OF_MEMORY => Failure::Memory(reason),
        _ => Failure::Broken(reason),
    })
}

impl Driver {
    fn open() -> Outcome<Self> {
        // SAFETY: this loads the system's driver library, whose initialisers are harmless.
        if !guarded("loading", || Ok(unsafe { sys::is_culib_present() }))? {
            return Err(Failure::Absent("no NVIDIA driver is installed".into()));
        }
        let device = guarded("starting CUDA", || {
            cuda::init().and_then(|()| cuda::device::get(0))
        })?;
        let name = guarded("describing the GPU", || cuda::device::get_name(device))?;
        let attribute = |which| {
            // SAFETY: the device comes from the driver.
            let get = || unsafe { cuda::device::get_attribute(device, which) };
            guarded("describing the GPU", get).map(|value| value.max(0) as usize)
        };
        let capability = (
            attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
            attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        );
        if capability < OLDEST {
            return Err(Failure::Broken(format!(
                "{name} has compute capability {}.{}, and {}.{} is needed",
                capability.0, capability.1, OLDEST.0, OLDEST.1
            )));
        }
        let traits = Traits {
            name,
            multiprocessors: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?.max(1),
        };
        let ptx = CString::new(PTX).map_err(|error| Failure::Broken(error.to_string()))?;
        // SAFETY: each handle comes from the call before it, and the PTX ends in a zero byte.
        guarded("loading the kernels", || unsafe {
            let context = cuda::primary_ctx::retain(device)?;
            cuda::ctx::set_current(context)?;
            let module = cuda::module::load_data(ptx.as_ptr().cast())?;
            let find = Kernel::NAMES.map(|name| cuda::module::get_function(module, name.into()));
            Ok(Self {
                traits,
                context,
                kernels: find.into_iter().collect::<Result<_, _>>()?,
            })
        })
    }

    fn call<T>(&self, doing: &str, call: impl FnOnce() -> Result<T, DriverError>) -> Outcome<T> {
        // SAFETY: the context is never released.
        guarded(doing, || {
            unsafe { cuda::ctx::set_current(self.context) }.and_then(|()| call())
        })
    }
}

// SAFETY of every call: copies are synchronous and stay within the host's slice, a launch copies its
// argument before it returns, and a bad device address is an error that the driver reports.
impl Device for Driver {
    fn traits(&self) -> &Traits {
        &self.traits
    }

    fn allocate(&self, bytes: usize) -> Outcome<Address> {
        self.call("allocating GPU memory", || unsafe {
            cuda::malloc_sync(bytes)
        })
    }

    fn free(&self, address: Address) {
        // This fails only if the context is lost, and its memory with it.
        _ = self.call("freeing GPU memory", || unsafe { cuda::free_sync(address) });
    }

    fn write(&self, address: Address, bytes: &[u8]) -> Outcome<()> {
        self.call("copying to the GPU", || unsafe {
            cuda::memcpy_htod_sync(address, bytes)
        })
    }

    fn read(&self, address: Address, bytes: &mut [u8]) -> Outcome<()> {
        self.call("copying from the GPU", || unsafe {
            cuda::memcpy_dtoh_sync(bytes, address)
        })
    }

    fn launch(&self, kernel: Kernel, blocks: usize, threads: usize, job: &[u64]) -> Outcome<()> {
        let (grid, block) = ((blocks as u32, 1, 1), (threads as u32, 1, 1));
        let (function, stream) = (self.kernels[kernel as usize], cuda::stream::null());
        let mut arguments = [job.as_ptr().cast_mut().cast()];
        self.call("launching a kernel", || unsafe {
            cuda::launch_kernel(function, grid, block, 0, stream, &mut arguments)
        })
    }

    fn wait(&self) -> Outcome<()> {
        self.call("running a kernel", || unsafe {
            cuda::stream::synchronize(cuda::stream::null())
        })
    }
}
