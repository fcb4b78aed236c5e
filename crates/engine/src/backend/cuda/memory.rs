//! Device memory under a limit. Buffers are reused, because allocating takes longer than a launch.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::device::{Address, Device, Failure, Outcome, Plain};

/// Sizes are multiples of this, which suits every type and vector load.
pub(super) const ALIGNMENT: usize = 16;

const MOST_SPARES: usize = 32;

pub(super) struct Memory {
    pub device: Arc<dyn Device>,
    pub limit: usize,
    pool: Mutex<Pool>,
}

#[derive(Default)]
struct Pool {
    /// The bytes of all buffers in use.
    lent: usize,
    /// The address and size of each allocation that is not in use, oldest first.
    spares: Vec<(Address, usize)>,
}

/// It holds whatever was there before.
pub(super) struct Buffer<'a> {
    memory: &'a Memory,
    pub address: Address,
    size: usize,
}

impl Memory {
    pub(super) fn new(device: Arc<dyn Device>, limit: usize) -> Self {
        Self {
            device,
            limit,
            pool: Mutex::default(),
        }
    }

    fn pool(&self) -> MutexGuard<'_, Pool> {
        self.pool.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn take(&self, bytes: usize) -> Outcome<Buffer<'_>> {
        let bytes = bytes.max(1).next_multiple_of(ALIGNMENT);
        let mut pool = self.pool();
        let fits = |spare: &(Address, usize)| (bytes..=bytes + bytes / 2).contains(&spare.1);
        let (address, size) = match pool.spares.iter().rposition(fits) {
            Some(index) => pool.spares.remove(index),
            None => (self.allocate(&mut pool, bytes)?, bytes),
        };
        pool.lent += size;
        Ok(Buffer {
            memory: self,
            address,
            size,
        })
    }

    fn allocate(&self, pool: &mut Pool, bytes: usize) -> Outcome<Address> {
        let Some(room) = (self.limit - pool.lent).checked_sub(bytes) else {
            let (needed, limit) = (pool.lent.saturating_add(bytes), self.limit);
            return Err(Failure::Memory(format!(
                "{needed} bytes of GPU memory are needed, and the limit is {limit}"
            )));
        };
        while pool.spares.len() > MOST_SPARES
            || pool.spares.iter().map(|it| it.1).sum::<usize>() > room
        {
            self.device.free(pool.spares.remove(0).0);
        }
        self.device.allocate(bytes)
    }

    /// Scratch for up to `blocks` blocks, and how many it serves. It leaves room for other work.
    pub(super) fn scratch(&self, blocks: usize, bytes_each: usize) -> Outcome<(Buffer<'_>, usize)> {
        let room = (self.limit - self.pool().lent).min(self.limit / 2);
        let blocks = blocks.min(room / bytes_each).max(1);
        Ok((self.take(blocks * bytes_each)?, blocks))
    }

    pub(super) fn upload<T: Plain>(&self, values: &[T]) -> Outcome<Buffer<'_>> {
        let buffer = self.take(size_of_val(values))?;
        buffer.write(values).map(|()| buffer)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        for (address, _) in self.pool().spares.drain(..) {
            self.device.free(address);
        }
    }
}

impl Buffer<'_> {
    pub(super) fn write<T: Plain>(&self, values: &[T]) -> Outcome<()> {
        match T::bytes(values) {
            [] => Ok(()),
            bytes => self.memory.device.write(self.address, bytes),
        }
    }

    pub(super) fn read<T: Plain>(&self, values: &mut [T]) -> Outcome<()> {
        match T::bytes_mut(values) {
            [] => Ok(()),
            bytes => self.memory.device.read(self.address, bytes),
        }
    }
}

impl Drop for Buffer<'_> {
    fn drop(&mut self) {
        let mut pool = self.memory.pool();
        pool.lent -= self.size;
        pool.spares.push((self.address, self.size));
    }
}
