//! Turns one launch into one batch, or into several if its private memory is large.
//!
//! Everything that the batch is made of lies in one object, the heap: a page of commands, then the states and
//! payloads. The heap is the base of both surface and dynamic state, so an offset into it serves as either.

mod builder;
mod commands;
mod grid;
mod payload;
mod private;
mod tables;
#[cfg(test)]
mod tests;

use std::time::Duration;

use cruller_hw::abi;
use cruller_hw::cmd::ScratchSize;
use cruller_runtime::device::{Failure, Launch};
use cruller_softgpu::Observer;

use self::builder::{Builder, Staging};
use self::grid::Piece;
pub(crate) use self::payload::max_payload_threads;
use self::private::Shares;
pub(crate) use self::private::max_private_threads;
use crate::device::Shared;
use crate::program::Kernel;
use crate::transport::{Object, PAGE, Purpose};

/// The memory that a launch needs for itself. It only grows, so a launch like an earlier one allocates nothing.
#[derive(Default)]
pub(crate) struct Workspace {
    heap: Option<Object>,
    scratch: Option<Object>,
    private: Option<Object>,
    timestamps: Option<Object>,
    staging: Staging,
}

/// What a [`Workspace`] provides for one launch.
#[derive(Clone, Copy)]
struct Resources<'a> {
    heap: &'a Object,
    scratch: Option<(&'a Object, ScratchSize)>,
    private: Option<(&'a Object, Shares)>,
    /// Two `u64`s: the clock before the work and after it.
    timestamps: Option<&'a Object>,
}

impl Workspace {
    pub fn run(
        &mut self,
        kernel: &Kernel,
        launch: &Launch<'_>,
        observer: Option<Observer>,
    ) -> Result<Option<Duration>, Failure> {
        let abi = kernel.abi();
        let pieces = grid::pieces(&launch.range, abi.simd_width)?;
        let shares = Shares::by_thread_id(abi, kernel.program.device.part.thread_ids());
        if !abi::has_large_private(kernel.info().private_size) || !shares.are_wasteful(abi, &pieces) {
            return self.run_batch(kernel, launch, &pieces, shares, observer);
        }
        let mut total = Some(Duration::ZERO);
        for part in pieces.into_iter().flat_map(|piece| private::parts(abi, piece)) {
            let time = self.run_batch(kernel, launch, &[part], Shares::by_place(abi, &part), observer.clone())?;
            total = total.zip(time).map(|(total, time)| total + time);
        }
        Ok(total)
    }

    fn run_batch(
        &mut self,
        kernel: &Kernel,
        launch: &Launch<'_>,
        pieces: &[Piece],
        shares: Shares,
        observer: Option<Observer>,
    ) -> Result<Option<Duration>, Failure> {
        let (device, abi) = (&*kernel.program.device, kernel.abi());
        let (generation, thread_ids) = (device.part.generation(), device.part.thread_ids() as usize);
        let too_much = || Failure::OutOfResources(format!("kernel `{}` needs too much scratch", kernel.info().name));
        let scratch_size = ScratchSize::at_least(generation, abi.scratch_bytes).ok_or_else(too_much)?;
        let scratch_bytes =
            if abi.scratch_bytes == 0 { 0 } else { scratch_size.bytes(generation) as usize * thread_ids };
        let heap_bytes = builder::heap_bound(generation, abi, pieces);
        let resources = Resources {
            heap: reserve(device, &mut self.heap, heap_bytes.next_power_of_two())?.expect("a heap is never empty"),
            scratch: reserve(device, &mut self.scratch, scratch_bytes)?.map(|object| (object, scratch_size)),
            private: reserve(device, &mut self.private, shares.bytes)?.map(|object| (object, shares)),
            timestamps: reserve(device, &mut self.timestamps, if device.traits.has_clock { PAGE } else { 0 })?,
        };

        let mut builder = Builder::new(kernel, launch, resources, &mut self.staging);
        let tables = builder.tables(&pieces[0]);
        builder.commands(pieces, tables)?;
        let told = builder.submit(observer)?;
        Ok(resources.timestamps.map(|timestamps| elapsed(device, timestamps)).or(told))
    }
}

/// An object of at least `size` bytes in `slot`, unless `size` is 0.
fn reserve<'a>(device: &Shared, slot: &'a mut Option<Object>, size: usize) -> Result<Option<&'a Object>, Failure> {
    if size == 0 {
        return Ok(None);
    }
    if slot.as_ref().is_none_or(|object| object.host.len() < size) {
        // The old one goes first: both may not fit.
        *slot = None;
        *slot = Some(device.allocate(size, Purpose::Driver)?);
    }
    Ok(slot.as_ref())
}

fn elapsed(device: &Shared, timestamps: &Object) -> Duration {
    /// The clock has 36 bits. Source: `TIMESTAMP_BITS` in Mesa's `crocus_query.c`.
    const CLOCK_MASK: u64 = (1 << 36) - 1;
    let [start, end] = [0, 8].map(|offset| {
        let mut bytes = [0; 8];
        timestamps.host.read(offset, &mut bytes);
        u64::from_le_bytes(bytes)
    });
    Duration::from_secs_f64((end.wrapping_sub(start) & CLOCK_MASK) as f64 / device.part.model.timestamp_hz() as f64)
}
