//! Which hardware a count runs on.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use safecount_core::error::{Error, Result};

use super::cuda::{self, Device, Failure, Gpu};
use super::{Backend, Bounding, Dispatcher, Program, Work};

/// Opening a GPU takes about as long as this many multiplications take the CPU.
const OPENING_WORK: f64 = 1e10;

type Opened = std::result::Result<Arc<dyn Device>, Failure>;

/// The hardware of one count.
pub(crate) struct Devices {
    demanded: Option<Backend>,
    memory_limit: usize,
    /// Unless a backend is demanded, work of at least this many multiplications goes to the GPU.
    threshold: f64,
    find: Box<dyn Fn() -> Opened + Send + Sync>,
    gpu: OnceLock<Option<Gpu>>,
    boxes: AtomicU64,
    samples: AtomicU64,
    nodes: AtomicU64,
}

impl Devices {
    /// An error if a backend is demanded and not there. `None` takes a GPU where it helps.
    pub(crate) fn open(demanded: Option<Backend>, memory_limit: usize) -> Result<Self> {
        Self::new(demanded, memory_limit, OPENING_WORK, cuda::first_device)
    }

    /// Like [`Devices::open`] on a machine whose GPU is `emulator`, and repays any `threshold` work.
    #[cfg(test)]
    pub(crate) fn emulated(
        emulator: &Arc<cuda::Emulator>,
        demanded: Option<Backend>,
        memory_limit: usize,
        threshold: f64,
    ) -> Result<Self> {
        let device: Arc<dyn Device> = emulator.clone();
        Self::new(
            demanded,
            memory_limit,
            threshold,
            move || Ok(device.clone()),
        )
    }

    fn new(
        demanded: Option<Backend>,
        memory_limit: usize,
        threshold: f64,
        find: impl Fn() -> Opened + Send + Sync + 'static,
    ) -> Result<Self> {
        let refuse = |failure| Error::unsupported(format!("CUDA cannot be used: {failure}"));
        let open = || find().and_then(|device| Gpu::new(device, memory_limit));
        let gpu = match demanded {
            Some(Backend::Cuda) => Some(open().map_err(refuse)?).into(),
            Some(Backend::Cpu) => None.into(),
            None => OnceLock::new(),
        };
        Ok(Self {
            demanded,
            memory_limit,
            threshold,
            find: Box::new(find),
            gpu,
            boxes: AtomicU64::new(0),
            samples: AtomicU64::new(0),
            nodes: AtomicU64::new(0),
        })
    }

    /// Where the work has run.
    pub(crate) fn used(&self) -> Backend {
        match self.gpu.get() {
            Some(Some(gpu)) if gpu.has_worked() => Backend::Cuda,
            _ => Backend::Cpu,
        }
    }

    /// What all dispatchers have done.
    pub(crate) fn work(&self) -> Work {
        Work {
            boxes: self.boxes.load(Relaxed),
            samples: self.samples.load(Relaxed),
            nodes: self.nodes.load(Relaxed),
        }
    }

    pub(crate) fn add_nodes(&self, nodes: u64) {
        self.nodes.fetch_add(nodes, Relaxed);
    }

    pub(super) fn add_work(&self, boxes: u64, samples: u64) {
        self.boxes.fetch_add(boxes, Relaxed);
        self.samples.fetch_add(samples, Relaxed);
    }

    /// Whether any work has moved from the GPU to the CPU.
    #[cfg(test)]
    pub(crate) fn has_fallen_back(&self) -> bool {
        matches!(self.gpu.get(), Some(Some(gpu)) if gpu.has_failed())
    }

    /// How many samples the GPU has left to the CPU.
    #[cfg(test)]
    pub(crate) fn rechecked(&self) -> usize {
        self.gpu
            .get()
            .and_then(Option::as_ref)
            .map_or(0, |gpu| gpu.rechecked.load(Relaxed))
    }

    /// `frontier_bytes` is the most host memory that the open boxes may take.
    pub(crate) fn dispatcher(
        &self,
        program: Arc<Program>,
        bounding: Bounding,
        frontier_bytes: usize,
    ) -> Dispatcher<'_> {
        Dispatcher::new(self, program, bounding, frontier_bytes)
    }

    /// The GPU, if it should take this many multiplications. The choice depends on
    /// neither the clock nor earlier choices, so that results do not.
    pub(super) fn gpu_for(&self, work: f64) -> Option<&Gpu> {
        if self.demanded.is_none() && work < self.threshold {
            return None;
        }
        let open = || {
            let gpu = (self.find)().and_then(|device| Gpu::new(device, self.memory_limit));
            gpu.inspect_err(Failure::log_once).ok()
        };
        self.gpu
            .get_or_init(open)
            .as_ref()
            .filter(|gpu| gpu.is_usable())
    }
}
