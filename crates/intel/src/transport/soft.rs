//! The transport to the software GPU.

#![allow(unsafe_code)]

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use cruller_hw::cache::L3Atomics;
use cruller_hw::errata::Scrutiny;
use cruller_runtime::HostMemory;
use cruller_runtime::device::Failure;
use cruller_softgpu::{Access, AddressSpace, Cancel, CodeMemory, Config, Context, Gpu, Observer};
use parking_lot::Mutex;

use super::addresses::Addresses;
use super::{Batch, Capabilities, Object, PAGE, Purpose, Ticket, Transport, Usage};

/// What OpenCL promises for the start of a buffer: the size of its largest type.
const ALIGNMENT: usize = 128;
const HUGE_PAGE: usize = 2 << 20;

pub(crate) struct Soft {
    gpu: Gpu,
    cancel: Option<Arc<Cancel>>,
    /// One for each batch that has ever run at the same time as others.
    idle_contexts: Mutex<Vec<Context>>,
    addresses: Addresses,
    address_bits: u32,
    large_buffers: AtomicUsize,
}

impl Soft {
    pub fn new(config: Config, cancel: Option<Arc<Cancel>>) -> Self {
        let address_bits = config.part.generation().pointer_bits().min(48);
        Self {
            gpu: Gpu::new(config),
            cancel,
            idle_contexts: Mutex::default(),
            addresses: Addresses::new(address_bits),
            address_bits,
            large_buffers: 0.into(),
        }
    }

    fn execute(&self, context: &mut Context, batch: &Batch<'_>) -> Result<Ticket, Failure> {
        let mut space = AddressSpace::new();
        for used in batch.uses {
            let (host, access) =
                (&used.object.host, if used.usage == Usage::Write { Access::ReadWrite } else { Access::Read });
            // SAFETY: the batch borrows its objects until this returns, and `HostMemory` makes no references.
            unsafe { space.map(used.address, host.as_ptr(), host.len(), access) }
                .map_err(|fault| Failure::Fault(fault.to_string()))?;
        }
        let cancel = match &batch.observer {
            Some(Observer::Probes(probes)) => Some(probes.cancel()),
            _ => self.cancel.as_deref(),
        };
        let heap = batch.uses[0].address;
        if let Err(fault) = self.gpu.run(context, &space, heap, cancel.unwrap_or(&Cancel::new())) {
            let offset = fault.command.map_or(0, |address| address.saturating_sub(heap));
            return Ok(Ticket::Stopped(offset as usize, Failure::Fault(fault.to_string())));
        }
        Ok(Ticket::Done(context.take_running_time()))
    }

    /// Memory in huge pages, which spare a kernel most of its page faults and TLB misses.
    fn allocate_large(&self, size: usize) -> Result<HostMemory, Failure> {
        // Buffers that all started a huge page would fight over the same cache sets in every streaming kernel.
        let stagger = (self.large_buffers.fetch_add(1, Ordering::Relaxed) % 16 + 1) * (2 * PAGE + 2 * ALIGNMENT);
        let memory = HostMemory::allocate(stagger + size, HUGE_PAGE)?;
        // Programs that probe for free memory touch just the ends of their buffers, so those stay in small pages.
        let skipped = if size >= 16 * HUGE_PAGE { HUGE_PAGE } else { 0 };
        let huge = memory.slice(skipped, memory.len() / HUGE_PAGE * HUGE_PAGE - skipped);
        // SAFETY: the advice covers memory that was just allocated, and changes none of its contents.
        unsafe { libc::madvise(huge.as_ptr().cast(), huge.len(), libc::MADV_HUGEPAGE) };
        Ok(memory.slice(stagger, size))
    }
}

impl Transport for Soft {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            address_bits: self.address_bits,
            relocates: false,
            l3_atomics: L3Atomics::WithDataCache,
            tiles_images: false,
            has_clock: false,
            imports_descriptors: false,
            queues_batches: false,
            limits_time: false,
            translates: true,
        }
    }

    fn allocate(&self, size: usize, purpose: Purpose) -> Result<Object, Failure> {
        let lease = self.addresses.lease(size, purpose)?;
        let is_large = purpose == Purpose::Data && size >= 2 * HUGE_PAGE;
        let host = if is_large { self.allocate_large(size) } else { HostMemory::allocate(size, ALIGNMENT) }?;
        let code = (purpose == Purpose::Driver).then(|| CodeMemory(host.address()..host.address() + host.len()));
        Ok(Object::new(host, lease.start(), (code, lease)))
    }

    fn import(&self, host: &HostMemory) -> Option<Object> {
        // Surfaces are whole dwords, and atomics need their natural alignment on the host.
        if !host.address().is_multiple_of(8) || !host.len().is_multiple_of(4) {
            return None;
        }
        let lease = self.addresses.lease(host.len(), Purpose::Data).ok()?;
        Some(Object::new(host.clone(), lease.start(), lease))
    }

    fn share(&self, host: &HostMemory) -> Result<Object, Failure> {
        let lease = self.addresses.lease_at(host.address() as u64, host.len())?;
        Ok(Object::new(host.clone(), lease.start(), lease))
    }

    fn submit(&self, batch: &Batch<'_>) -> Result<Ticket, Failure> {
        let mut context = self.idle_contexts.lock().pop().unwrap_or_default();
        context.scrutiny = self.gpu.config().verifies.then_some(Scrutiny::Full);
        context.observer.clone_from(&batch.observer);
        let ticket = self.execute(&mut context, batch)?;
        if let Ticket::Done(_) = ticket {
            context.observer = None;
            self.idle_contexts.lock().push(context);
        }
        Ok(ticket)
    }

    fn rehearse(&self, batch: &Batch<'_>) {
        let mut context = Context::new();
        context.rehearses = true;
        // The launch itself will meet any fault again, and report it.
        _ = self.execute(&mut context, batch);
    }
}
