//! Keeps a frontier on the device, and halves its boxes, or its cells of a scene, in rounds.
//!
//! The host lends the device the boxes with the most undecided volume, and keeps a copy. Now and
//! then it takes back what has become of them and lends again. That one exchange renews the copy,
//! lets the device's array grow, and moves to the host what no longer fits.

use std::sync::Arc;

use super::bound::BoundKernel;
use super::device::Outcome;
use super::gpu::Gpu;
use super::reserve::Reserve;
use super::resident::{MOST_PARENTS, Resident};
use crate::backend::frontier::share;
use crate::backend::traits::{Abort, Bounder};
use crate::backend::{Backend, Bounding, Frontier, Program, Refinement};

/// A round costs about this many multiplications, and has at least this many parents if as many are
/// open. It does not depend on the GPU, so that the frontier does not.
const ROUND_WORK: usize = 20_000_000_000;
const FEWEST_PARENTS: usize = 256;

/// A GPU bounds about this many boxes while the CPU beside it bounds one.
const SPEED: f64 = 32.0;

const FEWEST_SLOTS: usize = 1024;

/// The copy is renewed after this many multiplications, and this many more for each byte of it.
const EXCHANGE_WORK: f64 = 1e9;
const EXCHANGE_WORK_PER_BYTE: f64 = 5e4;

pub(in crate::backend) struct Boxes<'a> {
    gpu: &'a Gpu,
    program: Arc<Program>,
    bounding: Bounding,
    /// The most open boxes, on the host and the device together.
    capacity: usize,
    reserve: Reserve,
    /// The boxes that the device was given, as they were then.
    lent: Frontier,
    kernel: Option<BoundKernel<'a>>,
    resident: Option<Resident<'a>>,
    bounded: u64,
    bounded_at_exchange: u64,
    is_coarse: bool,
}

impl<'a> Boxes<'a> {
    pub(in crate::backend) fn new(
        gpu: &'a Gpu,
        program: Arc<Program>,
        bounding: Bounding,
        bytes: usize,
    ) -> Self {
        let dimension = program.axes();
        Self {
            gpu,
            program,
            bounding,
            capacity: (bytes / 2 / Frontier::box_bytes(dimension)).max(4),
            reserve: Reserve::new(dimension),
            lent: Frontier::whole(dimension),
            kernel: None,
            resident: None,
            bounded: 0,
            bounded_at_exchange: 0,
            is_coarse: false,
        }
    }

    fn round(&mut self, kernel: &BoundKernel, abort: &dyn Fn() -> bool) -> Outcome<Refinement> {
        if let Some(resident) = self.resident.as_ref().filter(|it| self.is_exchange_due(it)) {
            self.lent = resident.download()?;
            self.resident = None;
        }
        let resident = match self.resident.take() {
            Some(resident) => resident,
            None => self.lend()?,
        };
        let resident = self.resident.insert(resident);
        let open = resident.open();
        if self.bounded == 0 {
            self.is_coarse = resident.bound_cube(kernel)?.is_coarse;
            self.bounded = 1;
        } else if open > 0 {
            let most = (ROUND_WORK / self.program.box_work()).clamp(FEWEST_PARENTS, MOST_PARENTS);
            let count = most.min(open / 2 + 1).min(resident.slots - open);
            let round = resident.halve(kernel, count, abort)?;
            self.bounded += 2 * round.parents as u64;
            self.is_coarse = round.is_coarse;
        }
        Ok(Refinement {
            share: share([0, 1].map(|end| self.reserve.total[end] + resident.total()[end])),
            open: self.reserve.open() + resident.open(),
            bounded: self.bounded,
        })
    }

    fn is_exchange_due(&self, resident: &Resident) -> bool {
        let bytes = resident.used * Frontier::box_bytes(self.program.axes());
        let work =
            (self.bounded - self.bounded_at_exchange) as f64 * self.program.box_work() as f64;
        resident.slots - resident.open() <= resident.slots / 8
            || resident.top_bucket() < self.reserve.top_bucket()
            || work > EXCHANGE_WORK + EXCHANGE_WORK_PER_BYTE * bytes as f64
    }

    /// Merges `lent` into the reserve, unless it is the unbounded cube, and lends the best again.
    fn lend(&mut self) -> Outcome<Resident<'a>> {
        let on_device = self.gpu.memory.limit / 4 / Frontier::box_bytes(self.program.axes());
        let wanted = (4 * (self.reserve.open() + self.lent.records.len())).next_power_of_two();
        let most = on_device.min(self.capacity / 2).clamp(2, 1 << 30);
        let slots = wanted.max(FEWEST_SLOTS).min(most);
        if self.bounded > 0 {
            let nothing = self.reserve.lend(0);
            self.reserve
                .absorb(std::mem::replace(&mut self.lent, nothing));
            self.reserve.shrink_to(self.capacity - slots.div_ceil(2));
            self.lent = self.reserve.lend(slots / 2);
        }
        self.bounded_at_exchange = self.bounded;
        Resident::upload(self.gpu, &self.lent, slots)
    }
}

impl Bounder for Boxes<'_> {
    fn backend(&self) -> Backend {
        Backend::Cuda
    }

    fn needs_float64(&self) -> bool {
        self.is_coarse
    }

    fn resume(&mut self, frontier: Frontier, bounded: u64) {
        (self.lent, self.bounded) = (frontier, bounded);
    }

    fn refine(&mut self, abort: Abort) -> Option<(Refinement, f64)> {
        let before = self.bounded;
        let refinement = self.gpu.attempt(|| {
            let kernel = match self.kernel.take() {
                Some(kernel) => kernel,
                None => BoundKernel::new(self.gpu, &self.program, self.bounding)?,
            };
            let refinement = self.round(&kernel, abort);
            self.kernel = Some(kernel);
            refinement
        })?;
        let boxes = refinement.bounded.saturating_sub(before) as f64;
        Some((refinement, boxes * self.program.box_work() as f64 / SPEED))
    }

    /// If the device cannot say, it is as it was at the last exchange.
    fn into_frontier(mut self: Box<Self>) -> Frontier {
        if let Some(resident) = self.resident.take() {
            match resident.download() {
                Ok(boxes) => self.lent = boxes,
                Err(failure) => self.gpu.report(&failure),
            }
        }
        self.reserve.absorb(self.lent);
        self.reserve.into_frontier()
    }
}
